// SPDX-License-Identifier: BSD-2-Clause
/* Reads and atomics: their bytes, their limits, and their order among other frames. */
#include <string.h>

#include "test/unit/talk.h"

enum {
	FETCH_ADD = 0,
	COMPARE_SWAP = 2,
	ID_AT = UNTAGGED_HEADER + 4,
	OPERANDS_AT = UNTAGGED_HEADER + 20,
	FETCHES_MAX = 128,
	BAD_RESPONSE = 0x0207,
	TOO_MANY = 0x1202,
};

TEST(fetch, atomics_obey_their_masks)
{
	static const struct {
		uint32_t code;
		uint64_t before, operands[4], after; /* an operand and a comparand, with masks */
	} atomics[] = {
		{ FETCH_ADD, 0x01ff, { 0x0101, 0, 0, 0 }, 0x0300 },
		{ FETCH_ADD, 0x01ff, { 0x0101, 0x80, 0, 0 }, 0x0200 },
		{ FETCH_ADD, 0x0180, { 0x0180, 0x80, 0, 0 }, 0x0200 },
		{ COMPARE_SWAP, 0x1234, { 0xabcd, 0x00ff, 0x12ff, 0xff00 }, 0x12cd },
		{ COMPARE_SWAP, 0x1234, { 0xabcd, 0x00ff, 0x1334, 0xff00 }, 0x1234 },
	};

	meet(FIRST_RELEASE);
	for (size_t i = 0; i < ARRAY_SIZE(atomics); i++) {
		memcpy(rig.memory + 8 * i, &atomics[i].before, 8);
		begin_atomic(atomics[i].code, 8 * i);
		said.size = OPERANDS_AT;
		for (int operand = 0; operand < 4; operand++)
			frame_put(&said, 8, atomics[i].operands[operand]);
		say();
		hear_frame(ATOMIC_RESPONSE);
		CU_ASSERT(frame_get(&heard, UNTAGGED_HEADER, 4) == frame_get(&said, ID_AT, 4));
		CU_ASSERT(frame_get(&heard, ID_AT, 8) == atomics[i].before);
		CU_ASSERT(!memcmp(rig.memory + 8 * i, &atomics[i].after, 8));
	}
}

static uint32_t post_atomic(void)
{
	post(ATOMIC_REQUEST, 8, 0);
	hear_frame(ATOMIC_REQUEST);
	return (uint32_t)frame_get(&heard, ID_AT, 4);
}

TEST(fetch, atomic_is_answered_only_by_its_own_response)
{
	const uint64_t original = 0x0102030405060708;

	meet(FIRST_RELEASE);
	say_atomic_response(post_atomic(), original);
	CU_ASSERT(next_status() == DAT_DTO_SUCCESS && !memcmp(rig.memory, &original, 8));
	memset(rig.memory, UNTOUCHED, 8);
	say_atomic_response(post_atomic() + 1, 0);
	expect_terminate(BAD_RESPONSE);

	meet(FIRST_RELEASE);
	post_atomic();
	say_response(LAST, 0, 0);
	expect_terminate(BAD_RESPONSE);

	meet(FIRST_RELEASE);
	post(READ_REQUEST, 8, 0);
	hear_frame(READ_REQUEST);
	say_atomic_response(0, 0);
	expect_terminate(BAD_RESPONSE);
	CU_ASSERT(is_untouched(&rig, 0, RIG_MEMORY));
}

TEST(fetch, response_may_end_with_an_empty_frame_but_not_overrun)
{
	meet(ADAPTER);
	post(READ_REQUEST, 100, 0);
	hear_frame(READ_REQUEST);
	say_response(0, 0, 40);
	say_response(0, 40, 60);
	CU_ASSERT(has_no_event());
	say_response(LAST, 12345, 0);
	CU_ASSERT(next_status() == DAT_DTO_SUCCESS && rig.memory[99] == FILLER);

	post(READ_REQUEST, 100, 0);
	hear_frame(READ_REQUEST);
	say_response(0, 0, 40);
	say_response(0, 40, 61);
	expect_terminate(BAD_RESPONSE);
	CU_ASSERT(is_untouched(&rig, 100, RIG_MEMORY));
}

/* Dapple's own sink is always at 0, and an adapter's is not. */
TEST(fetch, response_goes_to_the_sink_of_its_read)
{
	const uint64_t address = 0x1122334455667788;

	meet(ADAPTER);
	frame_begin_read(&said, 1, rig.key, 0, 8);
	for (int i = 0; i < 8; i++)
		said.bytes[UNTAGGED_HEADER + 4 + i] = (uint8_t)(address >> (56 - 8 * i));
	say();
	hear_frame(READ_RESPONSE);
	CU_ASSERT(frame_get(&heard, 4, 4) == SINK && frame_get(&heard, 8, 8) == address);
}

TEST(fetch, empty_response_to_nothing_is_refused)
{
	meet(ADAPTER);
	say_response(LAST, 0, 0);
	expect_terminate(BAD_RESPONSE);
}

TEST(fetch, fence_waits_for_earlier_reads)
{
	meet(ADAPTER);
	post(READ_REQUEST, 8, 0);
	post(SEND, 8, DAT_COMPLETION_BARRIER_FENCE_FLAG);
	hear_frame(READ_REQUEST);
	CU_ASSERT(is_quiet());
	say_response(LAST, 0, 8);
	hear_frame(SEND);
	CU_ASSERT(heard.bytes[UNTAGGED_HEADER] == FILLER);
}

TEST(fetch, receipts_keep_to_what_a_peer_takes)
{
	meet(FIRST_RELEASE);
	for (int i = 0; i < FETCHES_MAX; i++) {
		post(RDMA_WRITE, 8, 0);
		hear_frame(RDMA_WRITE);
		hear_frame(READ_REQUEST);
	}
	post(RDMA_WRITE, 8, 0);
	CU_ASSERT(is_quiet());
	say_response(LAST, 0, 0);
	hear_frame(RDMA_WRITE);
}

/* Reads that wait behind a send are all owed at once when it gets its receive. */
static void read_at_once(int count, int empty_ones)
{
	say_send(0);
	for (int i = 0; i < count + empty_ones; i++)
		say_read(rig.key, 0, i < empty_ones ? 0 : 1 + i);
	settle();
	rig_post_receive(&rig, 0, 8);
}

static void expect_limit(int limit, int empty_ones)
{
	for (int excess = 0; excess <= 1; excess++) {
		read_at_once(limit + excess, empty_ones);
		for (int i = 0; i < limit + empty_ones; i++)
			CU_ASSERT(hear_message(READ_RESPONSE) == (i < empty_ones ? 0U : 1U + i));
	}
	expect_terminate(TOO_MANY);
}

TEST(fetch, responder_takes_the_most_that_any_ep_makes)
{
	meet(ADAPTER);
	/* So that the queue of responses has wrapped round when it grows. */
	say_read(rig.key, 0, 8);
	hear_frame(READ_RESPONSE);
	expect_limit(FETCHES_MAX, 0);
}

TEST(fetch, responder_takes_as_many_as_it_has_said)
{
	rig_open(&rig, "lo");
	peer = raw_establish_with(&rig, (struct depths){ PEER_TO_PEER | 8, RTR_WRITE | 200 });
	expect_limit(200, 0);
}

TEST(fetch, strict_responder_counts_all_but_empty_reads)
{
	rig_open(&rig, "lo strict=on");
	meet(FIRST_RELEASE);
	expect_limit(8, 3);
}

TEST(fetch, atomic_waits_for_a_read_that_is_half_sent)
{
	meet(FIRST_RELEASE);
	choke();
	say_read(rig.key, 0, RIG_MEMORY);
	begin_atomic(FETCH_ADD, RIG_MEMORY - 8);
	say();
	settle();
	CU_ASSERT(is_untouched(&rig, 0, RIG_MEMORY));
	CU_ASSERT(hear_message(READ_RESPONSE) == RIG_MEMORY);
	CU_ASSERT(heard.bytes[heard.size - 1] == UNTOUCHED);
	hear_frame(ATOMIC_RESPONSE);
}

/* An adapter takes no frame between those of a message. */
TEST(fetch, whole_requests_and_responses_take_turns)
{
	meet(ADAPTER);
	choke();
	for (int i = 0; i < 2; i++) {
		post(SEND, RIG_MEMORY, 0);
		say_read(rig.key, 0, RIG_MEMORY);
	}
	settle();
	for (int i = 0; i < 2; i++)
		CU_ASSERT(hear_message(SEND) == RIG_MEMORY &&
			  hear_message(READ_RESPONSE) == RIG_MEMORY);
}
