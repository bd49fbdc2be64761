// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/raw_peer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "dapl/soft/tcp/crc32c.h"

void frame_put(struct frame *frame, size_t size, uint64_t value)
{
	while (size--)
		frame->bytes[frame->size++] = (uint8_t)(value >> 8 * size);
}

uint64_t frame_get(const struct frame *frame, size_t offset, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | frame->bytes[offset++];
	return value;
}

void frame_fill(struct frame *frame, size_t size)
{
	memset(frame->bytes + frame->size, FILLER, size);
	frame->size += size;
}

void frame_begin_tagged(struct frame *frame, uint8_t ddp, uint8_t rdmap, uint32_t key,
			uint64_t address)
{
	frame->size = 0;
	frame_put(frame, 4, ddp << 8 | rdmap);
	frame_put(frame, 4, key);
	frame_put(frame, 8, address);
}

void frame_begin_untagged(struct frame *frame, uint8_t ddp, uint8_t rdmap, uint32_t queue,
			  uint32_t sequence, uint32_t offset)
{
	frame_begin_tagged(frame, ddp, rdmap, 0, (uint64_t)queue << 32 | sequence);
	frame_put(frame, 4, offset);
}

void frame_seal(struct frame *frame)
{
	const uint16_t length = htons((uint16_t)(frame->size - sizeof(length)));

	memcpy(frame->bytes, &length, sizeof(length));
	frame_put(frame, -frame->size % 4, 0);
	frame_put(frame, 4, __builtin_bswap32(crc32c_portable(0, frame->bytes, frame->size)));
}

static int new_socket(void)
{
	const struct timeval patience = { .tv_sec = PATIENCE_MS / 1000 };
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	REQUIRE(!setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)));
	REQUIRE(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ true }, sizeof(int)));
	return fd;
}

static struct sockaddr_in loopback(DAT_CONN_QUAL port)
{
	return (struct sockaddr_in){ AF_INET, htons((uint16_t)port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

int raw_dial(DAT_CONN_QUAL port)
{
	const struct sockaddr_in address = loopback(port);
	const int fd = new_socket();

	REQUIRE(!connect(fd, (const struct sockaddr *)&address, sizeof(address)));
	return fd;
}

int raw_dial_shared_memory(DAT_CONN_QUAL port)
{
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	const int length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1,
				    "dapple/1.%zu/%u/127.0.0.1:%u/0", sizeof(void *), geteuid(),
				    (unsigned)port);

	REQUIRE(!connect(fd, (struct sockaddr *)&name,
			 offsetof(struct sockaddr_un, sun_path) + 1 + length));
	return fd;
}

int raw_listen(DAT_CONN_QUAL *port)
{
	struct sockaddr_in address = loopback(0);
	socklen_t size = sizeof(address);
	const int fd = new_socket();

	REQUIRE(!bind(fd, (struct sockaddr *)&address, size) && !listen(fd, 1));
	REQUIRE(!getsockname(fd, (struct sockaddr *)&address, &size));
	*port = ntohs(address.sin_port);
	return fd;
}

void raw_send(int fd, const void *bytes, size_t size)
{
	REQUIRE(send(fd, bytes, size, MSG_NOSIGNAL) == (ssize_t)size);
}

bool raw_receive(int fd, void *bytes, size_t size)
{
	const ssize_t count = recv(fd, bytes, size, MSG_WAITALL);

	REQUIRE(count >= 0 || errno == ECONNRESET);
	return count == (ssize_t)size;
}

bool raw_is_closed(int fd)
{
	char byte;

	return !raw_receive(fd, &byte, 1);
}

void raw_send_frame(int fd, struct frame *frame)
{
	frame_seal(frame);
	raw_send(fd, frame->bytes, frame->size);
}

bool raw_receive_frame(int fd, struct frame *frame)
{
	if (!raw_receive(fd, frame->bytes, 2))
		return false;
	frame->size = 2 + frame_get(frame, 0, 2);

	const size_t padded = frame->size + -frame->size % 4;

	REQUIRE(raw_receive(fd, frame->bytes + 2, padded + 2));
	REQUIRE(__builtin_bswap32((uint32_t)frame_get(frame, padded, 4)) ==
		crc32c_portable(0, frame->bytes, padded));
	return true;
}

/* Enhanced, with CRCs, revision 2; peer to peer, ready by a write; takes so many reads, makes 8. */
#define START(key, reads) "MPA ID " key " Frame\x50\x02\x00\x04" reads "\x80\x08"
#define EIGHT_READS "\x80\x08"
#define READS_OF_EXTENDED "\xbd\xa7"

static int get_accepted(struct rig *rig, const char *request, const char *accepted)
{
	const int fd = raw_dial(rig->port);
	char reply[sizeof(START("Rep", EIGHT_READS)) - 1];

	raw_send(fd, request, sizeof(reply));
	rig_accept(rig);
	REQUIRE(raw_receive(fd, reply, sizeof(reply)) && !memcmp(reply, accepted, sizeof(reply)));
	return fd;
}

int raw_get_accepted(struct rig *rig)
{
	return get_accepted(rig, START("Req", EIGHT_READS), START("Rep", EIGHT_READS));
}

void raw_send_ready(int fd)
{
	static struct frame ready;

	frame_begin_tagged(&ready, TAGGED | LAST, RDMA_WRITE, 0, 0);
	raw_send_frame(fd, &ready);
}

static int finish_handshake(const struct rig *rig, int fd)
{
	raw_send_ready(fd);
	expect_next(rig->connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	return fd;
}

int raw_establish(struct rig *rig)
{
	return finish_handshake(rig, raw_get_accepted(rig));
}

int raw_establish_extended(struct rig *rig)
{
	return finish_handshake(rig, get_accepted(rig, START("Req", READS_OF_EXTENDED),
						  START("Rep", READS_OF_EXTENDED)));
}
