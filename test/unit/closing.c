// SPDX-License-Identifier: BSD-2-Clause
/* The end of a TCP connection: its closing event, and the frames that were still on their way. */
#include <fcntl.h>
#include <unistd.h>

#include "test/unit/talk.h"

#define DISCONNECTED DAT_CONNECTION_EVENT_DISCONNECTED
#define BROKEN DAT_CONNECTION_EVENT_BROKEN

enum step {
	DONE,
	WE_SEND,
	WE_READ,
	WE_DRAIN,
	PEER_ACTS,
	PEER_SAYS_GOODBYE,
	PEER_WRITES,
	PEER_CLOSES,
	PEER_RESETS,
};

static void take_step(enum step step)
{
	switch (step) {
	case WE_SEND:
		post(SEND, 8, DAT_COMPLETION_SUPPRESS_FLAG);
		hear_frame(SEND);
		break;
	case WE_READ:
		post(READ_REQUEST, 8, 0);
		hear_frame(READ_REQUEST);
		break;
	case WE_DRAIN:
		MUST(dat_ep_disconnect(rig.ep, DAT_CLOSE_GRACEFUL_FLAG));
		break;
	case PEER_ACTS:
		tell(ACTED, 8 + CHARGE);
		break;
	case PEER_SAYS_GOODBYE:
		tell(GOODBYE, 0);
		break;
	case PEER_WRITES:
		say_write(0, 8);
		break;
	case PEER_CLOSES:
		shutdown(peer, SHUT_WR);
		break;
	default:
		settle();
		reset_connection();
	}
}

TEST(closing, event_tells_whether_anything_may_be_lost)
{
	static const struct {
		enum peer_kind kind;
		enum step steps[5];
		DAT_EVENT_NUMBER event;
	} endings[] = {
		{ ADAPTER, { PEER_CLOSES }, DISCONNECTED },
		{ ADAPTER, { PEER_RESETS }, BROKEN },
		/* An adapter that has closed too answers the last read with a reset. */
		{ ADAPTER, { WE_SEND, WE_DRAIN, PEER_RESETS }, DISCONNECTED },
		{ ADAPTER, { WE_READ, WE_DRAIN, PEER_RESETS }, BROKEN },
		{ FIRST_RELEASE, { WE_SEND, WE_DRAIN, PEER_RESETS }, BROKEN },
		{ DAPPLE, { PEER_RESETS }, BROKEN },
		{ DAPPLE, { PEER_SAYS_GOODBYE, PEER_RESETS }, DISCONNECTED },
		{ DAPPLE, { PEER_SAYS_GOODBYE, PEER_WRITES, PEER_RESETS }, BROKEN },
		/* A FIN shows that a send was taken in, unless a drain or a goodbye must say so. */
		{ DAPPLE, { WE_SEND, PEER_CLOSES }, DISCONNECTED },
		{ DAPPLE, { WE_SEND, WE_DRAIN, PEER_CLOSES }, BROKEN },
		{ DAPPLE, { WE_SEND, PEER_SAYS_GOODBYE, PEER_CLOSES }, BROKEN },
		{ DAPPLE, { WE_SEND, PEER_ACTS, PEER_SAYS_GOODBYE, PEER_CLOSES }, DISCONNECTED },
		{ DAPPLE, { WE_READ, PEER_CLOSES }, BROKEN },
		{ DAPPLE, { WE_READ, PEER_SAYS_GOODBYE, PEER_CLOSES }, DISCONNECTED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		meet(endings[i].kind);
		for (const enum step *step = endings[i].steps; *step; step++)
			take_step(*step);
		fprintf(stderr, "ending %zu\n", i);
		expect_end(endings[i].event);
		CU_ASSERT(is_empty(rig.connections));
	}
}

TEST(closing, goodbye_completes_what_was_placed_up_to_a_read)
{
	static const struct {
		uint64_t acted;
		int successes;
	} goodbyes[] = { { 8 + CHARGE - 1, 0 }, { 8 + CHARGE, 1 }, { UINT32_MAX, 1 } };
	static const uint8_t requests[] = { RDMA_WRITE, READ_REQUEST, RDMA_WRITE };

	for (size_t i = 0; i < ARRAY_SIZE(goodbyes); i++) {
		meet(DAPPLE);
		for (int j = 0; j < 3; j++)
			post(requests[j], 8, 0);
		tell(ACTED, goodbyes[i].acted);
		tell(GOODBYE, 0);
		shutdown(peer, SHUT_WR);
		expect_end(DISCONNECTED);
		for (int j = 0; j < 3; j++)
			CU_ASSERT(next_status() == (j < goodbyes[i].successes
							    ? DAT_DTO_SUCCESS
							    : DAT_DTO_ERR_FLUSHED));
	}
}

TEST(closing, drain_to_an_adapter_is_a_read_and_then_a_fin)
{
	meet(ADAPTER);
	take_step(WE_READ);
	take_step(WE_DRAIN);
	CU_ASSERT(is_quiet());
	say_response(LAST, 0, 8);
	hear_frame(READ_REQUEST);
	CU_ASSERT(frame_get(&heard, READ_LENGTH_AT, 4) == 0 && is_quiet());
	say_response(LAST, 0, 0);
	CU_ASSERT(raw_is_closed(peer) && is_empty(rig.connections));
	close(peer);
	expect_end(DISCONNECTED);
}

static void stop_a_send_at_the_window(void)
{
	meet(DAPPLE);
	post(SEND, RIG_MEMORY, 0);
	hear(ASK);
	hear_frame(SEND);
}

TEST(closing, end_of_a_drain_follows_the_last_request)
{
	stop_a_send_at_the_window();
	take_step(WE_DRAIN);
	hear(DRAINING);
	CU_ASSERT(is_quiet());
	tell(WINDOW, 4 * (uint64_t)RIG_MEMORY);
	CU_ASSERT(hear(END) == RIG_MEMORY + CHARGE);
}

TEST(closing, peers_drain_gives_up_a_send_that_has_begun)
{
	stop_a_send_at_the_window();
	tell(END, 0);
	hear(ACTED);
	CU_ASSERT(hear(END) == 0);
	tell(WINDOW, 4 * (uint64_t)RIG_MEMORY);
	CU_ASSERT(is_quiet());
}

static void meet_with_a_frame_half_sent(enum peer_kind kind)
{
	meet(kind);
	choke();
	tell(WINDOW, 4 * (uint64_t)RIG_MEMORY);
	settle();
	post(SEND, RIG_MEMORY, 0);
	CU_ASSERT(has_no_event());
}

TEST(closing, adapter_that_has_shut_down_gets_the_rest_of_a_drain)
{
	meet_with_a_frame_half_sent(ADAPTER);
	take_step(WE_DRAIN);
	shutdown(peer, SHUT_WR);
	CU_ASSERT(has_no_event());
	CU_ASSERT(hear_message(SEND) == RIG_MEMORY && next_status() == DAT_DTO_SUCCESS);
	expect_end(DISCONNECTED);
}

TEST(closing, peer_that_leaves_ends_a_send_that_is_stuck)
{
	for (enum peer_kind kind = ADAPTER; kind <= DAPPLE; kind += DAPPLE) {
		meet_with_a_frame_half_sent(kind);
		if (kind == DAPPLE)
			take_step(WE_DRAIN);
		shutdown(peer, SHUT_WR);
		CU_ASSERT(next_status() == DAT_DTO_ERR_FLUSHED);
		expect_end(kind == DAPPLE ? BROKEN : DISCONNECTED);
	}
}

TEST(closing, terminate_follows_the_frame_under_way)
{
	meet_with_a_frame_half_sent(ADAPTER);
	say_send(8);
	say_response(LAST, 0, 8);
	expect_end(BROKEN);
	CU_ASSERT(!death_would_reset());
	do
		REQUIRE(raw_receive_frame(peer, &heard));
	while (heard.bytes[3] == SEND);
	CU_ASSERT(heard.bytes[3] == TERMINATE && raw_is_closed(peer));
}

/* A socket that is closed answers input with a reset, and drops what it has yet to send. */
TEST(closing, freed_ep_finishes_its_frame_whatever_comes_in)
{
	meet_with_a_frame_half_sent(DAPPLE);

	const int fd = far_end();

	say_send(8);
	MUST(dat_ep_free(rig.ep));
	CU_ASSERT(!death_would_reset());
	for (int i = 0; i < 20; i++)
		say_send(60000);
	CU_ASSERT(hear(ACTED) == 0 && hear(GOODBYE) == 0);
	CU_ASSERT(recv(peer, heard.bytes, 1, 0) == 0);
	close(peer);
	while (fcntl(fd, F_GETFD) >= 0)
		usleep(100);
}
