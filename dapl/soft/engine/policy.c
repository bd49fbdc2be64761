// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/engine/policy.h"

#define PENALTY_MIN (250 * MICROSECONDS)
#define PENALTY_MAX (64 * MILLISECONDS)

/* Input that callers have stopped polling for waits 0.8 ms at most. */
#define PERIOD_MIN (50 * MICROSECONDS)
#define PERIOD_MAX (400 * MICROSECONDS)
#define POSTPONEMENT (700 * MICROSECONDS)
#define POSTPONE_WITHIN (250 * MICROSECONDS)

/* A processor takes a microsecond or so to drain its stores. */
#define SETTLING_TIME (200 * MICROSECONDS)

#define ANSWER_TIME (30 * MICROSECONDS)
#define RECEIPT_PATIENCE (400 * MICROSECONDS)
/* A nudge that was not needed costs the target about as much. */
#define STALL_PATIENCE (8 * MICROSECONDS)
#define WAKING_TIME (100 * MICROSECONDS)
#define LULL (32 * MILLISECONDS)

enum {
	ANSWERS_TO_EXPECT_ONE = 4,
	PROMPT_ANSWERS_TO_TRUST = 1024,
	POLLS_BEFORE_ANSWER = 4,
	POLLS_PER_STALL_CHECK = 64,

	/* Taking over wakes the sleeper, which is not worth it for one exchange in memory. */
	COST_TO_TAKE_OVER = 16 * IDLENESS_OF_SYSTEM_CALL,
	/* Fewer than this may have come along with the answers to the callers' own requests. */
	SERVED_TO_BE_TRUSTED = 16,

	POLLS_OF_HOT_SOCKET = 16,
	LOOK_INTERVAL_MAX = 2048,

	/* Polling this many idle links costs nothing, or less than a wake-up now and then would. */
	LINKS_NEVER_ARMED = 2,
	FEW_LINKS = 16,
	IDLE_POLLS_AMONG_FEW = 1 << 17,
	IDLE_POLLS_AMONG_MANY = 512,
};

enum mover mover_next(enum mover mover, enum mover_input input)
{
	/* clang-format off */
	static const enum mover transitions[MOVER_INPUTS][MOVERS] = {
		/* From:			    THREAD	   CALLERS	  WAITER */
		[CALLERS_PERSIST]		= { MOVER_CALLERS, MOVER_CALLERS, MOVER_CALLERS },
		[CALLERS_STOP]			= { MOVER_THREAD,  MOVER_THREAD,  MOVER_THREAD },
		[OUTPUT_CORKED]			= { MOVER_CALLERS, MOVER_CALLERS, MOVER_WAITER },
		[WAITER_SLEEPS]			= { MOVER_THREAD,  MOVER_WAITER,  MOVER_WAITER },
		[WAITER_LEAVES]			= { MOVER_THREAD,  MOVER_CALLERS, MOVER_CALLERS },
		[WAITER_LEAVES_OTHERS_ASLEEP]	= { MOVER_THREAD,  MOVER_THREAD,  MOVER_THREAD },
	};
	/* clang-format on */

	return transitions[input][mover];
}

bool handover_note_poll(struct handover *handover, uint32_t cost)
{
	handover->polls += cost;
	if (handover->polls < COST_TO_TAKE_OVER)
		return false;
	handover->polls = 0;
	return true;
}

bool handover_is_due(const struct handover *handover, int64_t now)
{
	return now >= handover->not_before;
}

void handover_end(struct handover *handover, uint32_t served, uint32_t neglected, int64_t now)
{
	handover->polls = 0;
	if (served >= SERVED_TO_BE_TRUSTED) {
		handover->penalty = 0;
	} else if (neglected) {
		handover->penalty = MIN(MAX(4 * handover->penalty, PENALTY_MIN), PENALTY_MAX);
		handover->not_before = now + handover->penalty;
	}
}

int64_t standby_next_period(int64_t previous)
{
	return MIN(MAX(2 * previous, PERIOD_MIN), PERIOD_MAX);
}

bool standby_may_be_postponed(int64_t period)
{
	return period == PERIOD_MAX;
}

int64_t standby_postpone(int64_t end, int64_t now)
{
	return now > end - POSTPONE_WITHIN ? now + POSTPONEMENT : end;
}

void looks_plan(struct looks *looks, bool found, uint32_t links_in_memory, bool has_hot_socket)
{
	looks->interval =
		found || !links_in_memory ? 0 : MIN(2 * looks->interval + 1, LOOK_INTERVAL_MAX);
	looks->polls_left = has_hot_socket ? POLLS_OF_HOT_SOCKET : looks->interval;
}

uint32_t idle_polls_to_arm(uint32_t links_in_memory)
{
	if (links_in_memory <= LINKS_NEVER_ARMED)
		return UINT32_MAX;
	return links_in_memory <= FEW_LINKS ? IDLE_POLLS_AMONG_FEW : IDLE_POLLS_AMONG_MANY;
}

bool sleeper_keeps_links(uint32_t links_in_memory)
{
	return links_in_memory <= FEW_LINKS;
}

bool conversation_note_write(struct conversation *conversation, int64_t now)
{
	if (conversation->written_at)
		conversation->answers = 0;
	conversation->written_at = now;
	return conversation->answers == ANSWERS_TO_EXPECT_ONE;
}

void conversation_note_post(struct conversation *conversation, int64_t now)
{
	conversation->answers = now - conversation->written_at <= ANSWER_TIME
					? MIN(conversation->answers + 1, ANSWERS_TO_EXPECT_ONE)
					: 0;
	conversation->written_at = 0;
}

bool conversation_survives_polls(unsigned polls)
{
	return polls <= POLLS_BEFORE_ANSWER;
}

int64_t conversation_patience(void)
{
	return RECEIPT_PATIENCE;
}

int64_t lull_duration(void)
{
	return LULL;
}

static bool is_trusted(const struct stall *stall)
{
	return stall->prompt_answers >= PROMPT_ANSWERS_TO_TRUST;
}

void stall_note_answer(struct stall *stall)
{
	stall->prompt_answers += !stall->nudge_at && !is_trusted(stall);
	stall->polls = 0;
	stall->nudge_at = 0;
}

bool stall_note_poll(struct stall *stall)
{
	return ++stall->polls % POLLS_PER_STALL_CHECK == 0;
}

void stall_note_signal(struct stall *stall, int64_t now)
{
	stall->nudge_at = now + WAKING_TIME;
}

bool stall_is_long(struct stall *stall, int64_t now)
{
	if (!stall->nudge_at)
		stall->nudge_at = now + (is_trusted(stall) ? WAKING_TIME : STALL_PATIENCE);
	if (now < stall->nudge_at)
		return false;
	stall->nudge_at = NEVER;
	if (is_trusted(stall))
		stall->prompt_answers = 0;
	return true;
}

int64_t arming_settles(int64_t now)
{
	return now + SETTLING_TIME;
}
