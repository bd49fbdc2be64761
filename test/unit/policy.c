// SPDX-License-Identifier: BSD-2-Clause
/* The software provider's decisions, against a clock of our own. */
#include "dapl/soft/engine/policy.h"
#include "dapl/soft/shm/method.h"
#include "dapl/soft/tcp/cork.h"
#include "test/unit/unit.h"

static int64_t now = 5 * SECONDS;

TEST(policy, thread_can_always_take_over)
{
	for (enum mover mover = 0; mover < MOVERS; mover++) {
		CU_ASSERT(mover_next(mover, CALLERS_STOP) == MOVER_THREAD);
		CU_ASSERT(mover_next(mover, WAITER_LEAVES_OTHERS_ASLEEP) == MOVER_THREAD);
		CU_ASSERT(mover_next(mover, WAITER_LEAVES) != MOVER_WAITER);
		/* Only a thread that stands by would uncork it. */
		CU_ASSERT(mover_next(mover, OUTPUT_CORKED) != MOVER_THREAD);
	}
}

TEST(policy, waiter_takes_over_only_from_callers)
{
	CU_ASSERT(mover_next(MOVER_THREAD, WAITER_SLEEPS) == MOVER_THREAD);
	CU_ASSERT(mover_next(MOVER_CALLERS, WAITER_SLEEPS) == MOVER_WAITER);
	CU_ASSERT(mover_next(MOVER_WAITER, CALLERS_PERSIST) == MOVER_CALLERS);
}

/* Polls once a microsecond, and gives the time until the callers take over. */
static int64_t time_to_take_over(struct handover *handover)
{
	const int64_t start = now;

	do
		now += MICROSECONDS;
	while (!handover_note_poll(handover, IDLENESS_OF_SYSTEM_CALL) ||
	       !handover_is_due(handover, now));
	return now - start;
}

TEST(policy, callers_take_over_after_a_few_polls)
{
	struct handover handover = { 0 };

	CU_ASSERT(time_to_take_over(&handover) == 16 * MICROSECONDS);
	handover_end(&handover, 0, 0, now);
	CU_ASSERT(time_to_take_over(&handover) == 16 * MICROSECONDS);
}

TEST(policy, neglect_keeps_callers_waiting_ever_longer_up_to_a_bound)
{
	struct handover handover = { 0 };
	int64_t former = time_to_take_over(&handover);

	for (int round = 0; round < 20; round++) {
		handover_end(&handover, 1, 1, now);

		const int64_t time = time_to_take_over(&handover);

		CU_ASSERT(round < 5 ? time > former * 3 / 2 : time >= former);
		former = time;
	}
	CU_ASSERT(former <= 65 * MILLISECONDS);
}

TEST(policy, callers_that_serve_are_forgiven)
{
	struct handover handover = { 0 };

	for (int round = 0; round < 5; round++)
		handover_end(&handover, 0, 1, now);
	time_to_take_over(&handover);
	handover_end(&handover, 100, 1, now);
	CU_ASSERT(time_to_take_over(&handover) == 16 * MICROSECONDS);
	handover_end(&handover, 0, 1, now);
	CU_ASSERT(time_to_take_over(&handover) < MILLISECONDS);
}

/*
 * Callers look at the descriptors every 10 us until then. Gives how much later the thread notices.
 */
static int64_t time_to_notice(int64_t last_poll, unsigned *wake_ups)
{
	int64_t start = 0, period = 0;

	for (*wake_ups = 0;; ++*wake_ups) {
		period = standby_next_period(period);

		const int64_t planned = start + period;
		int64_t end = planned;

		for (int64_t look = start; standby_may_be_postponed(period) && look <= last_poll;
		     look += 10 * MICROSECONDS)
			end = standby_postpone(end, look);
		if (start > last_poll)
			return end - last_poll;
		period = end == planned ? period : 0;
		start = end;
	}
}

TEST(policy, stop_of_polls_is_noticed_within_800_us)
{
	unsigned wake_ups;

	for (int64_t last_poll = 0; last_poll < 5 * MILLISECONDS; last_poll += 7 * MICROSECONDS)
		CU_ASSERT(time_to_notice(last_poll, &wake_ups) <= 800 * MICROSECONDS);
	time_to_notice(SECONDS, &wake_ups);
	CU_ASSERT(wake_ups < 10);
}

TEST(policy, descriptors_get_fewer_looks_only_beside_links_in_memory)
{
	struct looks looks = { 0 };

	for (int i = 0; i < 100; i++)
		looks_plan(&looks, false, 1, false);
	CU_ASSERT(looks.polls_left == 2048);
	looks_plan(&looks, true, 1, false);
	CU_ASSERT(looks.polls_left == 0);
	looks_plan(&looks, false, 0, false);
	CU_ASSERT(looks.polls_left == 0);
	looks_plan(&looks, false, 0, true);
	CU_ASSERT(looks.polls_left == 16);
}

TEST(policy, more_links_are_armed_sooner)
{
	CU_ASSERT(idle_polls_to_arm(1) == UINT32_MAX);
	for (uint32_t links = 1; links < 100; links++)
		CU_ASSERT(idle_polls_to_arm(links + 1) <= idle_polls_to_arm(links));
	CU_ASSERT(idle_polls_to_arm(1000) < 1000 && sleeper_keeps_links(1) &&
		  !sleeper_keeps_links(1000));
}

/* A write, and an answer after that time. Gives whether the receipt was to wait for it. */
static bool converse(struct conversation *conversation, int64_t time_to_answer)
{
	const bool waits = conversation_note_write(conversation, now);

	now += time_to_answer;
	conversation_note_post(conversation, now);
	return waits;
}

TEST(policy, receipt_waits_only_in_a_brisk_conversation)
{
	struct conversation conversation = { 0 };

	for (int round = 0; round < 10; round++)
		CU_ASSERT(converse(&conversation, MICROSECONDS) == (round >= 4));
	CU_ASSERT(converse(&conversation, MILLISECONDS));
	for (int round = 0; round < 10; round++)
		CU_ASSERT(converse(&conversation, MICROSECONDS) == (round >= 4));
	CU_ASSERT(conversation_note_write(&conversation, now));
	CU_ASSERT(!conversation_note_write(&conversation, now));
}

/* Gives how many of so many requests were corked. */
static unsigned post(struct burst *burst, unsigned count, uint32_t bytes, unsigned polls,
		     int64_t gap)
{
	unsigned corked = 0;

	while (count--)
		corked += burst_add(burst, bytes, polls, gap);
	return corked;
}

TEST(policy, only_a_close_burst_of_small_requests_is_corked)
{
	CU_ASSERT(post(&(struct burst){ 0 }, 7, 8, 0, MICROSECONDS) == 0);
	CU_ASSERT(post(&(struct burst){ 0 }, 128, 8, 1, MICROSECONDS) == 128 - 7 - 2);
	CU_ASSERT(post(&(struct burst){ 0 }, 128, 2000, 0, MICROSECONDS) == 0);
	CU_ASSERT(post(&(struct burst){ 0 }, 128, 8, 2, MICROSECONDS) == 0);
	CU_ASSERT(post(&(struct burst){ 0 }, 128, 8, 0, 10 * MICROSECONDS) == 0);
	CU_ASSERT(burst_survives_poll(0) && !burst_survives_poll(1));
}

TEST(policy, abandoned_burst_raises_the_bar_until_a_long_one)
{
	struct burst burst = { 0 };

	burst_end(&burst, true);
	CU_ASSERT(post(&burst, 100, 8, 0, MICROSECONDS) == 0);
	CU_ASSERT(post(&burst, 200, 8, 0, MICROSECONDS) > 0);
	burst_end(&burst, false);
	CU_ASSERT(post(&burst, 10, 8, 0, MICROSECONDS) == 3);
}

/* Gives the time until a nudge, or 0 if there is none in that many polls. */
static int64_t time_to_nudge(struct stall *stall, int64_t poll_time, int polls)
{
	const int64_t start = now;

	while (polls--) {
		now += poll_time;
		if (stall_note_poll(stall) && stall_is_long(stall, now))
			return now - start;
	}
	return 0;
}

TEST(policy, stalled_initiator_nudges_soon_and_once)
{
	struct stall stall = { 0 };
	const int64_t time = time_to_nudge(&stall, 10, 100000);

	CU_ASSERT(time > 5 * MICROSECONDS && time < 15 * MICROSECONDS);
	CU_ASSERT(!time_to_nudge(&stall, 10, 100000));
	stall = (struct stall){ 0 };
	stall_note_signal(&stall, now);
	CU_ASSERT(time_to_nudge(&stall, 10, 100000) > 50 * MICROSECONDS);
	/* One that yields between its polls has let the target run too. */
	CU_ASSERT(!time_to_nudge(&(struct stall){ 0 }, 5 * MICROSECONDS, 100));
}

TEST(policy, prompt_target_is_given_longer_until_it_stops)
{
	struct stall stall = { 0 };

	for (int answers = 0; answers < 10000; answers++)
		stall_note_answer(&stall);
	CU_ASSERT(time_to_nudge(&stall, 10, 100000) > 50 * MICROSECONDS);
	for (int stops = 0; stops < 10000; stops++) {
		stall_note_answer(&stall);
		REQUIRE(time_to_nudge(&stall, 10, 1500));
	}
}

TEST(policy, second_look_outlasts_a_peers_stores)
{
	const int64_t wait = arming_settles(now) - now;

	CU_ASSERT(wait >= 10 * MICROSECONDS && wait <= MILLISECONDS);
}

TEST(policy, method_in_shared_memory)
{
	enum {
		POLLS = 0,
		SLEEPS = INTEREST_INPUT,
		POLLS_OTHERS = INTEREST_INPUT | INTEREST_WHILE_POLLING,
		MIB = 1 << 20
	};
	static const struct {
		enum verb verb;
		uint32_t bytes;
		struct means means;
		enum method best, next;
	} rows[] = {
		{ VERB_SEND, 40, { true, true, SLEEPS, false }, METHOD_INLINE, METHOD_INLINE },
		{ VERB_SEND, 41, { true, true, POLLS, false }, METHOD_RING, METHOD_RING },
		{ VERB_SEND, MIB, { true, true, SLEEPS, false }, METHOD_RENDEZVOUS, METHOD_RING },
		{ VERB_SEND, MIB, { true, false, POLLS, false }, METHOD_RING, METHOD_RING },
		{ VERB_WRITE, 8, { true, true, POLLS, false }, METHOD_INLINE, METHOD_INLINE },
		{ VERB_WRITE,
		  8,
		  { true, true, SLEEPS, false },
		  METHOD_CROSS_MEMORY,
		  METHOD_INLINE },
		{ VERB_WRITE, 8, { false, true, SLEEPS, false }, METHOD_INLINE, METHOD_INLINE },
		{ VERB_WRITE, 0, { true, true, SLEEPS, false }, METHOD_INLINE, METHOD_INLINE },
		{ VERB_WRITE,
		  MIB,
		  { true, true, SLEEPS, false },
		  METHOD_CROSS_MEMORY,
		  METHOD_RENDEZVOUS },
		{ VERB_WRITE,
		  MIB,
		  { true, true, POLLS_OTHERS, false },
		  METHOD_RENDEZVOUS,
		  METHOD_RING },
		{ VERB_READ,
		  MIB,
		  { true, true, SLEEPS, false },
		  METHOD_CROSS_MEMORY,
		  METHOD_INLINE },
		{ VERB_READ, 5 * MIB, { true, true, SLEEPS, false }, METHOD_INLINE, METHOD_INLINE },
		{ VERB_WRITE,
		  MIB,
		  { true, true, SLEEPS, true },
		  METHOD_MAPPED,
		  METHOD_CROSS_MEMORY },
		{ VERB_FETCH_ADD, 0, { false, false, POLLS, true }, METHOD_MAPPED, METHOD_INLINE },
		{ VERB_SEND, 8, { true, true, POLLS, true }, METHOD_INLINE, METHOD_INLINE },
		{ VERB_READ_RESPONSE,
		  MIB,
		  { true, true, SLEEPS, false },
		  METHOD_RENDEZVOUS,
		  METHOD_RING },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const bool reads = rows[i].verb == VERB_READ;
		const struct fragment fragment = { rows[i].verb, true,
						   .length = reads ? 0 : rows[i].bytes,
						   .read.length = reads ? rows[i].bytes : 0 };

		CU_ASSERT(method_choose(&fragment, rows[i].means, 0) == rows[i].best);
		CU_ASSERT(method_choose(&fragment, rows[i].means, rows[i].best + 1) ==
			  rows[i].next);
	}
}
