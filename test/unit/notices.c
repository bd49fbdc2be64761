// SPDX-License-Identifier: BSD-2-Clause
/* The notices between two Dapple ends on TCP. Their bytes are fixed here, for later releases to
 * meet. */
#include <sys/socket.h>
#include <unistd.h>

#include "test/unit/raw_peer.h"

enum notice {
	WINDOW,
	REPORT,
	ACTED,
	DRAINING,
	ASK,
	END,
	GOODBYE,
	HELLO,
};

enum {
	CHARGE = 96,
	LATEST = 2,
	WIDE_WINDOW = 1,
};

#define NOTICE_STAG 0xda9e0000U

static struct rig rig;
static struct frame frame;

static int establish(void)
{
	struct depths depths = { PEER_TO_PEER | EXTENDED_IRD, RTR_WRITE | RTR_READ | 8 };

	rig_open(&rig, "lo");

	const int fd = raw_request(&rig, &depths);

	CU_ASSERT(depths.ord == (RTR_WRITE | 0x3d00 | LATEST << 1 | WIDE_WINDOW));
	raw_send_ready(fd);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	return fd;
}

static void tell(int fd, enum notice kind, uint64_t value)
{
	frame_begin_tagged(&frame, TAGGED | LAST, RDMA_WRITE, NOTICE_STAG + kind, value);
	raw_send_frame(fd, &frame);
}

/* Passes over sends, and gives the value. */
static uint64_t hear(int fd, enum notice kind)
{
	do
		REQUIRE(raw_receive_frame(fd, &frame));
	while (frame.bytes[3] == SEND);
	REQUIRE(frame.size == TAGGED_HEADER && frame_get(&frame, 4, 4) == NOTICE_STAG + kind);
	return frame_get(&frame, 8, 8);
}

static int drain_one_send(void)
{
	const int fd = establish();

	rig_post_send(&rig, 8);
	MUST(dat_ep_disconnect(rig.ep, DAT_CLOSE_GRACEFUL_FLAG));
	hear(fd, DRAINING);
	CU_ASSERT(hear(fd, END) == 8 + CHARGE);
	return fd;
}

TEST(notice, graceful_disconnect_needs_the_peers_word)
{
	const int fd = drain_one_send();

	tell(fd, ACTED, 8 + CHARGE);
	tell(fd, END, 0);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST(notice, goodbye_short_of_the_end_is_broken)
{
	const int fd = drain_one_send();

	tell(fd, ACTED, 8 + CHARGE - 1);
	tell(fd, GOODBYE, 0);
	close(fd);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_BROKEN);
}

TEST(notice, close_says_what_was_acted_on)
{
	const int fd = establish();

	rig_post_receive(&rig, 0, 8);
	for (uint32_t number = 1; number <= 2; number++) {
		frame_begin_untagged(&frame, UNTAGGED | LAST, SEND, 0, number, 0);
		frame_fill(&frame, 8);
		raw_send_frame(fd, &frame);
	}
	next_completion(&rig);
	MUST(dat_ep_free(rig.ep));
	CU_ASSERT(hear(fd, ACTED) == 8 + CHARGE);
	CU_ASSERT(hear(fd, GOODBYE) == 0);
}

TEST(notice, sender_stops_at_the_window)
{
	const int fd = establish();

	rig_post_send(&rig, RIG_MEMORY);
	while (!hear(fd, ASK))
		tell(fd, REPORT, 0);
	CU_ASSERT(raw_is_silent(fd, 50) && is_empty(rig.completions));
	tell(fd, WINDOW, 4 * (uint64_t)RIG_MEMORY);
	tell(fd, REPORT, 0);
	while (raw_receive_frame(fd, &frame) &&
	       !(frame.bytes[3] == SEND && (frame.bytes[2] & LAST)))
		;
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_SUCCESS);
}

TEST(notice, peer_cannot_confirm_what_was_not_sent)
{
	const int fd = establish();

	rig_post_send(&rig, RIG_MEMORY);
	hear(fd, ASK);
	tell(fd, ACTED, UINT64_MAX);
	tell(fd, GOODBYE, 0);
	shutdown(fd, SHUT_WR);
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_ERR_FLUSHED);
}

/* The peer has our word that nothing more is to be delivered, and may close at any time. */
TEST(notice, send_after_yielding_needs_the_peers_word)
{
	const int fd = establish();

	tell(fd, DRAINING, 0);
	tell(fd, END, 0);
	hear(fd, ACTED);
	CU_ASSERT(hear(fd, END) == 0);
	rig_post_send(&rig, 8);
	MUST(dat_ep_disconnect(rig.ep, DAT_CLOSE_GRACEFUL_FLAG));
	hear(fd, DRAINING);
	tell(fd, GOODBYE, 0);
	shutdown(fd, SHUT_WR);
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_ERR_FLUSHED);
}

TEST(notice, initiator_chooses_the_version_that_both_know)
{
	DAT_CONN_QUAL port;
	const int listener = raw_listen(&port);

	rig_open(&rig, "lo shm=off crc=on");
	connect_to_port(rig_new_ep(&rig), port);

	const int fd = accept(listener, NULL, NULL);

	raw_receive_start(fd, "Req");
	raw_send_start(fd, "Rep",
		       (struct depths){ PEER_TO_PEER | EXTENDED_IRD,
					RTR_WRITE | 0x3d00 | (LATEST + 5) << 1 });
	CU_ASSERT(hear(fd, HELLO) == ((uint64_t)LATEST << 32 | 1 << 20));
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
}

TEST(notice, unknown_kind_is_passed_over)
{
	const int fd = establish();

	tell(fd, HELLO + 1, 1);
	tell(fd, ASK, 0);
	CU_ASSERT(hear(fd, REPORT) == 0);
}
