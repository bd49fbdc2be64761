// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/talk.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
	SENDS,
	FETCHES,
	TERMINATES,
	ATOMIC_RESPONSES,
	QUEUES
};

struct rig rig;
struct frame said, heard;
int peer;
static uint32_t finished[QUEUES];

struct depths meet(enum peer_kind kind)
{
	struct depths depths = { PEER_TO_PEER | (kind == ADAPTER ? 8 : EXTENDED_IRD),
				 RTR_WRITE | (kind == DAPPLE ? RTR_READ : 0) | 8 };

	if (!rig.ia)
		rig_open(&rig, "lo");
	memset(finished, 0, sizeof(finished));
	peer = raw_request(&rig, &depths);
	raw_send_ready(peer);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	settle();
	return depths;
}

void get_called(int listener, DAT_CONN_QUAL port)
{
	memset(finished, 0, sizeof(finished));
	connect_to_port(rig_new_ep(&rig), port);
	peer = accept(listener, NULL, NULL);
	REQUIRE(peer >= 0);
}

static bool is_far_end(int fd)
{
	struct sockaddr_in names[4] = { { 0 } };
	socklen_t size = sizeof(names[0]);

	return !getsockname(peer, (struct sockaddr *)&names[0], &size) &&
	       !getpeername(peer, (struct sockaddr *)&names[1], &size) &&
	       !getpeername(fd, (struct sockaddr *)&names[2], &(socklen_t){ size }) &&
	       !getsockname(fd, (struct sockaddr *)&names[3], &(socklen_t){ size }) &&
	       !memcmp(names, names + 2, sizeof(names) / 2);
}

int far_end(void)
{
	int fd = 0;

	while (!is_far_end(fd))
		REQUIRE(++fd < 1024);
	return fd;
}

static void set_option(int fd, int level, int name, int value)
{
	REQUIRE(!setsockopt(fd, level, name, &value, sizeof(value)));
}

void choke(void)
{
	set_option(far_end(), SOL_SOCKET, SO_SNDBUF, 64 << 10);
	set_option(peer, SOL_SOCKET, SO_RCVBUF, 64 << 10);
}

static int queued(int fd, int request)
{
	int count;

	if (ioctl(fd, request, &count))
		unit_skip("the queues of a socket cannot be measured here");
	return count;
}

void settle(void)
{
	const int fd = far_end();

	while (queued(peer, SIOCOUTQ) || queued(fd, SIOCINQ)) {
		set_option(fd, IPPROTO_TCP, TCP_QUICKACK, true);
		usleep(50);
	}
	/* This waits for the lock of whoever has read it. */
	MUST(dat_ep_recv_query(rig.ep, &(DAT_COUNT){ 0 }, &(DAT_COUNT){ 0 }));
}

bool death_would_reset(void)
{
	struct linger linger;

	REQUIRE(!getsockopt(far_end(), SOL_SOCKET, SO_LINGER, &linger,
			    &(socklen_t){ sizeof(linger) }));
	return linger.l_onoff && !linger.l_linger;
}

void reset_connection(void)
{
	REQUIRE(!setsockopt(peer, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = true },
			    sizeof(struct linger)));
	close(peer);
}

void say(void)
{
	raw_send_frame(peer, &said);
}

void begin_message(uint8_t ddp, uint8_t opcode, uint32_t offset)
{
	frame_begin_untagged(&said, UNTAGGED | ddp, opcode, SENDS, finished[SENDS] + 1, offset);
	finished[SENDS] += ddp == LAST;
}

void begin_atomic(uint32_t code, uint64_t address)
{
	frame_begin_atomic(&said, ++finished[FETCHES], code, rig.key, address);
}

static void say_filled(uint32_t length)
{
	frame_fill(&said, length);
	say();
}

void say_send(uint32_t length)
{
	begin_message(LAST, SEND, 0);
	say_filled(length);
}

void say_write(uint64_t address, uint32_t length)
{
	frame_begin_tagged(&said, TAGGED | LAST, RDMA_WRITE, rig.key, address);
	say_filled(length);
}

void say_immediate(uint32_t written)
{
	begin_message(LAST, IMMEDIATE, 0);
	frame_put(&said, 4, POSTED_DATA);
	frame_put(&said, 4, written);
	say();
}

void say_read(uint32_t key, uint64_t address, uint32_t length)
{
	frame_begin_read(&said, ++finished[FETCHES], key, address, length);
	say();
}

void say_response(uint8_t ddp, uint64_t offset, uint32_t length)
{
	frame_begin_tagged(&said, TAGGED | ddp, READ_RESPONSE, 1, offset);
	say_filled(length);
}

void say_atomic_response(uint32_t id, uint64_t original)
{
	frame_begin_untagged(&said, UNTAGGED | LAST, ATOMIC_RESPONSE, ATOMIC_RESPONSES,
			     ++finished[ATOMIC_RESPONSES], 0);
	frame_put(&said, 4, id);
	frame_put(&said, 8, original);
	say();
}

void say_terminate(uint16_t code)
{
	frame_begin_untagged(&said, UNTAGGED | LAST, TERMINATE, TERMINATES, 1, 0);
	frame_put(&said, 4, (uint32_t)code << 16);
	say();
}

void tell(enum notice kind, uint64_t value)
{
	frame_begin_tagged(&said, TAGGED | LAST, RDMA_WRITE, NOTICE_STAG + kind, value);
	say();
}

static void hear_any(void)
{
	/* A choked sender would wait for each delayed acknowledgement. */
	set_option(peer, IPPROTO_TCP, TCP_QUICKACK, true);
	REQUIRE(raw_receive_frame(peer, &heard));
}

void hear_frame(uint8_t opcode)
{
	hear_any();
	REQUIRE(heard.bytes[3] == opcode);
}

uint32_t hear_message(uint8_t opcode)
{
	uint32_t length = 0;

	do {
		hear_frame(opcode);

		const bool tagged = (heard.bytes[2] & TAGGED) == TAGGED;
		const size_t header = tagged ? TAGGED_HEADER : UNTAGGED_HEADER;

		REQUIRE(frame_get(&heard, header - 4, 4) == length);
		length += heard.size - header;
	} while (!(heard.bytes[2] & LAST));
	return length;
}

uint64_t hear(enum notice kind)
{
	do
		hear_any();
	while (heard.bytes[3] == SEND);
	REQUIRE(heard.size == TAGGED_HEADER && frame_get(&heard, 4, 4) == NOTICE_STAG + kind);
	return frame_get(&heard, 8, 8);
}

bool is_quiet(void)
{
	settle();
	return !queued(far_end(), SIOCOUTQNSD) && raw_is_silent(peer, 0);
}

DAT_LMR_HANDLE register_again(DAT_LMR_CONTEXT *key)
{
	DAT_LMR_HANDLE lmr;

	MUST(dat_lmr_create(rig.ia, DAT_MEM_TYPE_VIRTUAL,
			    (DAT_REGION_DESCRIPTION){ .for_va = rig.memory }, RIG_MEMORY, rig.pz,
			    EVERY_RIGHT, DAT_VA_TYPE_ZB, &lmr, key, NULL, NULL, NULL));
	return lmr;
}

void post(uint8_t opcode, uint32_t length, DAT_COMPLETION_FLAGS flags)
{
	DAT_LMR_TRIPLET local = { 0, length, rig.key };
	DAT_RMR_TRIPLET remote = { 0, length, REMOTE_KEY };
	const DAT_DTO_COOKIE cookie = { 0 };

	if (opcode == RDMA_WRITE)
		MUST(dat_ep_post_rdma_write(rig.ep, 1, &local, cookie, &remote, flags));
	else if (opcode == READ_REQUEST)
		MUST(dat_ep_post_rdma_read(rig.ep, 1, &local, cookie, &remote, flags));
	else if (opcode == IMMEDIATE)
		MUST(dat_ib_post_rdma_write_immed(rig.ep, 1, &local, cookie, &remote, POSTED_DATA,
						  flags));
	else if (opcode == ATOMIC_REQUEST)
		MUST(dat_ib_post_fetch_and_add(rig.ep, POSTED_DATA, &local, cookie, &remote,
					       flags));
	else
		MUST(dat_ep_post_send_with_invalidate(rig.ep, 1, &local, cookie, flags,
						      opcode == SEND_INVALIDATE, REMOTE_KEY));
}

DAT_DTO_COMPLETION_STATUS next_status(void)
{
	DAT_EVENT event;

	MUST(dat_evd_wait(rig.completions, PATIENCE_MS * 1000, 1, &event, &(DAT_COUNT){ 0 }));
	return event.event_data.dto_completion_event_data.status;
}

bool has_no_event(void)
{
	settle();
	return is_empty(rig.completions) && is_empty(rig.connections);
}

void expect_end(DAT_EVENT_NUMBER number)
{
	expect_next(rig.connections, number);
}

void expect_terminate(uint16_t code)
{
	CU_ASSERT(raw_receive_terminate(peer, &heard) == code);
	expect_end(DAT_CONNECTION_EVENT_BROKEN);
}
