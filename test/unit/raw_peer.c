// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/raw_peer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "dapl/soft/tcp/crc32c.h"

bool raw_uses_crc = true;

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

void frame_begin_read(struct frame *frame, uint32_t sequence, uint32_t key, uint64_t address,
		      uint32_t length)
{
	frame_begin_untagged(frame, UNTAGGED | LAST, READ_REQUEST, 1, sequence, 0);
	frame_put(frame, 4, SINK);
	frame_put(frame, 8, 0);
	frame_put(frame, 4, length);
	frame_put(frame, 4, key);
	frame_put(frame, 8, address);
}

void frame_begin_atomic(struct frame *frame, uint32_t sequence, uint32_t code, uint32_t key,
			uint64_t address)
{
	frame_begin_untagged(frame, UNTAGGED | LAST, ATOMIC_REQUEST, 1, sequence, 0);
	frame_put(frame, 4, code);
	frame_put(frame, 4, 7);
	frame_put(frame, 4, key);
	frame_put(frame, 8, address);
	frame_fill(frame, 4 * sizeof(uint64_t));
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

static socklen_t local_name(DAT_CONN_QUAL port, struct sockaddr_un *name)
{
	*name = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(name->sun_path + 1, sizeof(name->sun_path) - 1,
			"dapple/2.%zu/%u/127.0.0.1:%u/0", sizeof(void *), geteuid(),
			(unsigned)port);
}

int raw_dial_shared_memory(DAT_CONN_QUAL port)
{
	struct sockaddr_un name;
	const socklen_t size = local_name(port, &name);
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	REQUIRE(!connect(fd, (struct sockaddr *)&name, size));
	return fd;
}

int raw_listen_shared_memory(DAT_CONN_QUAL port)
{
	struct sockaddr_un name;
	const socklen_t size = local_name(port, &name);
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	REQUIRE(!bind(fd, (struct sockaddr *)&name, size) && !listen(fd, 1));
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
		(raw_uses_crc ? crc32c_portable(0, frame->bytes, padded) : 0));
	return true;
}

uint16_t raw_receive_terminate(int fd, struct frame *frame)
{
	REQUIRE(raw_receive_frame(fd, frame) && frame->bytes[3] == TERMINATE);
	/* All of the first message of queue 2. */
	REQUIRE((frame->bytes[2] & LAST) && frame_get(frame, 8, 8) == ((uint64_t)2 << 32 | 1));
	return (uint16_t)frame_get(frame, UNTAGGED_HEADER, 2);
}

bool raw_is_silent(int fd, int milliseconds)
{
	return !poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, milliseconds);
}

struct start {
	char key[16];
	uint8_t flags, revision;
	uint16_t size;
	struct depths depths;
};

static struct start start_of(const char *kind, struct depths depths)
{
	struct start start = { "MPA ID ___ Frame",
			       raw_uses_crc ? 0x50 : 0x10,
			       2,
			       htons(sizeof(depths)),
			       { htons(depths.ird), htons(depths.ord) } };

	memcpy(start.key + strlen("MPA ID "), kind, 3);
	return start;
}

void raw_send_start(int fd, const char *kind, struct depths depths)
{
	const struct start start = start_of(kind, depths);

	raw_send(fd, &start, sizeof(start));
}

struct depths raw_receive_start(int fd, const char *kind)
{
	const struct start expected = start_of(kind, (struct depths){ 0 });
	struct start start;

	REQUIRE(raw_receive(fd, &start, sizeof(start)));
	REQUIRE(!memcmp(&start, &expected, offsetof(struct start, depths)));
	return (struct depths){ ntohs(start.depths.ird), ntohs(start.depths.ord) };
}

int raw_request(struct rig *rig, struct depths *depths)
{
	const int fd = raw_dial(rig->port);

	raw_send_start(fd, "Req", *depths);
	rig_accept(rig);
	*depths = raw_receive_start(fd, "Rep");
	return fd;
}

static int get_accepted(struct rig *rig, uint16_t ird)
{
	struct depths depths = { PEER_TO_PEER | ird, RTR_WRITE | 8 };
	const int fd = raw_request(rig, &depths);

	REQUIRE(depths.ird == (PEER_TO_PEER | ird) && depths.ord == (RTR_WRITE | 8));
	return fd;
}

int raw_get_accepted(struct rig *rig)
{
	return get_accepted(rig, 8);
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
	return finish_handshake(rig, get_accepted(rig, EXTENDED_IRD));
}

int raw_establish_with(struct rig *rig, struct depths depths)
{
	return finish_handshake(rig, raw_request(rig, &depths));
}
