// SPDX-License-Identifier: BSD-2-Clause
/* Flow control between two Dapple ends, at the exact positions where it asks, stops and reports. */
#include "test/unit/talk.h"

enum {
	HALF = SMALL_WINDOW / 2,
	AT_ONCE = 0, /* the values of an ask */
	WHEN_THERE_IS_ROOM = 1,
};

/* A send that takes up this much of the window. */
static void post_costing(uint32_t cost)
{
	post(SEND, cost - CHARGE, 0);
}

static void expect_send(void)
{
	hear_frame(SEND);
	CU_ASSERT(is_quiet());
}

TEST(window, sender_asks_at_half_and_stops_when_full)
{
	meet(DAPPLE);
	/* None is smaller than the smallest. */
	tell(WINDOW, 1);
	settle();
	post_costing(HALF);
	expect_send();
	CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
	post_costing(HALF);
	hear_frame(RDMA_WRITE);
	CU_ASSERT(frame_get(&heard, 4, 4) == NOTICE_STAG + ASK &&
		  frame_get(&heard, 8, 8) == AT_ONCE);
	expect_send();
	post_costing(CHARGE);
	CU_ASSERT(is_quiet());

	/* Were the consumer to exit now, our report would destroy what is behind the ask. */
	tell(ACTED, 0);
	CU_ASSERT(has_no_event() && is_quiet());
	tell(REPORT, 0);
	CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
	CU_ASSERT(hear(ASK) == WHEN_THERE_IS_ROOM && is_quiet());

	/* It has said that it is blocked, so only the report lets it go on. */
	tell(ACTED, 1);
	CU_ASSERT(is_quiet());
	tell(REPORT, 0);
	expect_send();
	CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
}

TEST(window, send_behind_an_ask_completes_once_acted_on)
{
	meet(DAPPLE);
	post_costing(HALF);
	post_costing(CHARGE);
	CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
	tell(ACTED, HALF + CHARGE - 1);
	CU_ASSERT(has_no_event());
	tell(ACTED, HALF + CHARGE);
	CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
}

TEST(window, response_shows_that_earlier_sends_were_acted_on)
{
	meet(DAPPLE);
	post_costing(HALF);
	post_costing(CHARGE);
	post(READ_REQUEST, 8, 0);
	hear(ASK);
	hear_frame(SEND);
	hear_frame(READ_REQUEST);
	say_response(LAST, 0, 8);
	for (int i = 0; i < 3; i++)
		CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
}

TEST(window, hello_gives_the_initiators)
{
	meet(DAPPLE);
	/* A version from before notices cannot take the extensions away. */
	tell(HELLO, 2 * (uint64_t)SMALL_WINDOW);
	settle();
	post_costing(SMALL_WINDOW - HALF / 2);
	hear_frame(SEND);
	post(ATOMIC_REQUEST, 8, 0);
	hear_frame(ATOMIC_REQUEST);
	CU_ASSERT(is_quiet());
}

TEST(window, writes_count_only_behind_a_message)
{
	meet(DAPPLE);
	post(RDMA_WRITE, 2 * SMALL_WINDOW, DAT_COMPLETION_SUPPRESS_FLAG);
	CU_ASSERT(hear_message(RDMA_WRITE) == 2 * SMALL_WINDOW);
	post_costing(CHARGE);
	expect_send();
	post(RDMA_WRITE, HALF, DAT_COMPLETION_SUPPRESS_FLAG);
	hear_message(RDMA_WRITE);
	post(RDMA_WRITE, 8, DAT_COMPLETION_SUPPRESS_FLAG);
	CU_ASSERT(hear(ASK) == AT_ONCE);
}

TEST(window, responses_pass_a_send_that_waits)
{
	meet(DAPPLE);
	post(SEND, RIG_MEMORY, 0);
	hear(ASK);
	hear_frame(SEND);
	say_read(rig.key, 0, 8);
	CU_ASSERT(hear_message(READ_RESPONSE) == 8 && is_quiet());
}

TEST(window, both_ends_count_the_same_positions)
{
	meet(DAPPLE);
	rig_post_receive(&rig, 0, 8);
	rig_post_receive(&rig, 0, 8);
	say_send(0);
	say_write(0, 0);
	say_write(0, 10);
	say_immediate(10);
	tell(ASK, AT_ONCE);
	CU_ASSERT(hear(REPORT) == 10 + 3 * CHARGE);

	post(SEND, 0, 0);
	post(RDMA_WRITE, 0, DAT_COMPLETION_SUPPRESS_FLAG);
	post(IMMEDIATE, 10, 0);
	post(IMMEDIATE, 0, 0);
	MUST(dat_ep_free(rig.ep));
	do
		REQUIRE(raw_receive_frame(peer, &heard));
	while (frame_get(&heard, 4, 4) != NOTICE_STAG + GOODBYE);
	CU_ASSERT(frame_get(&heard, 8, 8) == 10 + 4 * CHARGE);
}

TEST(window, blocked_sender_hears_once_a_quarter_is_free)
{
	meet(DAPPLE);
	say_send(0);
	for (int i = 0; i < LARGE_WINDOW / 4 * 3 / HALF; i++)
		say_send(HALF - CHARGE);
	tell(ASK, AT_ONCE);
	CU_ASSERT(hear(REPORT) == 0);
	tell(ASK, WHEN_THERE_IS_ROOM);
	CU_ASSERT(is_quiet());
	rig_post_receive(&rig, 0, HALF);
	CU_ASSERT(hear(REPORT) == CHARGE);
	rig_post_receive(&rig, 0, HALF);
	CU_ASSERT(is_quiet());
	tell(ASK, WHEN_THERE_IS_ROOM);
	CU_ASSERT(hear(REPORT) == CHARGE + HALF);
}

TEST(window, large_ones_come_from_a_pool)
{
	enum {
		POOL = (128 << 20) / (LARGE_WINDOW - SMALL_WINDOW)
	};
	DAT_EP_HANDLE first = DAT_HANDLE_NULL;

	/* Half are given out at once, and the others to links that ask. */
	for (int links = 0; links <= POOL; links++) {
		const bool is_wide = meet(DAPPLE).ord & WIDE_WINDOW;

		CU_ASSERT(is_wide == (links < POOL / 2));
		tell(ASK, AT_ONCE);
		if (!is_wide && links < POOL)
			CU_ASSERT(hear(WINDOW) == LARGE_WINDOW);
		hear(REPORT);
		first = first ? first : rig.ep;
	}
	MUST(dat_ep_free(first));
	tell(ASK, AT_ONCE);
	CU_ASSERT(hear(WINDOW) == LARGE_WINDOW);
}

TEST(window, notices_mean_nothing_from_other_peers)
{
	meet(FIRST_RELEASE);
	tell(ASK, AT_ONCE);
	tell(END, 0);
	CU_ASSERT(is_quiet() && has_no_event());
}
