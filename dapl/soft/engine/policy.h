/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Every decision of an engine about who moves the data, and when to look, spin or sleep. These are
 * pure functions: the time is an argument. test/model/handover.pml is a model of their use.
 */
#ifndef DAPL_SOFT_ENGINE_POLICY_H
#define DAPL_SOFT_ENGINE_POLICY_H

#include "dapl/os/sys.h"

enum mover {
	MOVER_THREAD,  /* the engine's thread, which sleeps on the descriptors */
	MOVER_CALLERS, /* whoever polls. The thread stands by, to notice when they stop. */
	MOVER_WAITER,  /* a caller that sleeps on the descriptors. The thread stands by here too. */
	MOVERS,
};

enum mover_input {
	CALLERS_PERSIST,
	CALLERS_STOP, /* a whole period of standing by has seen no poll */
	OUTPUT_CORKED,
	WAITER_SLEEPS,
	WAITER_LEAVES,
	WAITER_LEAVES_OTHERS_ASLEEP,
	MOVER_INPUTS,
};

enum mover mover_next(enum mover mover, enum mover_input input);

/*
 * When callers take over from a sleeper, which is woken for each message even if they get it first.
 * If they then leave the peer's RDMA unserved, the thread keeps the engine for longer each time.
 */
struct handover {
	uint32_t polls;
	int64_t penalty, not_before;
};

/* Counts a poll beside a sleeper, by its enum idleness. True if it is time for handover_is_due().
 */
bool handover_note_poll(struct handover *handover, uint32_t cost);
bool handover_is_due(const struct handover *handover, int64_t now);
/* The callers have stopped. They had served so many RDMA requests, and left so many waiting. */
void handover_end(struct handover *handover, uint32_t served, uint32_t neglected, int64_t now);

/* The periods for which the thread stands by. A previous one of 0 gives the first. */
int64_t standby_next_period(int64_t previous);
/*
 * A look by the thread costs a caller microseconds, so one that polls may put off a long period's.
 */
bool standby_may_be_postponed(int64_t period);
/* Returns a later time for the end of such a period, or the same. */
int64_t standby_postpone(int64_t end, int64_t now);

/* When a caller looks at all the descriptors, which takes a system call. */
struct looks {
	uint32_t interval, polls_left;
};

/* After a look. The hot socket is one that is polled by itself meanwhile. */
void looks_plan(struct looks *looks, bool found, uint32_t links_in_memory, bool has_hot_socket);

/* After how many empty polls a link in memory is armed, and no longer polled. */
uint32_t idle_polls_to_arm(uint32_t links_in_memory);
/* Whether a sleeper leaves the links that it arms on the list, to be polled again once it wakes. */
bool sleeper_keeps_links(uint32_t links_in_memory);
/* When a store that the peer made with no fence, as a link was armed, is sure to have been seen. */
int64_t arming_settles(int64_t now);

/*
 * When the receipt for a peer's write waits, to ride on the consumer's answer to that write. It
 * does only once several writes in a row have been answered at once, and then only briefly.
 */
struct conversation {
	int64_t written_at; /* 0 once that write has been answered */
	uint32_t answers;
};

/* True if the receipt that is now owed may wait. */
bool conversation_note_write(struct conversation *conversation, int64_t now);
void conversation_note_post(struct conversation *conversation, int64_t now);
/* A consumer empties its EVDs before it looks at memory, so the first polls do not end the wait. */
bool conversation_survives_polls(unsigned polls);
/* The longest that it waits. */
int64_t conversation_patience(void);

/*
 * A program whose writes the thread serves is probably spinning on memory, and polls for its own
 * completions. Waking the thread for those as well would cost it the scheduler's favour, so for
 * this long it is not woken for them.
 */
int64_t lull_duration(void);

/*
 * When an initiator that polls in vain for its RDMA nudges the target's thread, which would
 * otherwise stand by until its period ends. The clock is read only now and then.
 */
struct stall {
	uint32_t polls;
	uint32_t prompt_answers; /* after many, a delay is probably just an interruption */
	int64_t nudge_at;
};

void stall_note_answer(struct stall *stall);
/* Counts a poll that found nothing. True if it is time to ask stall_is_long(). */
bool stall_note_poll(struct stall *stall);
/* The peer has been signalled, and its thread takes a while to wake up. */
void stall_note_signal(struct stall *stall, int64_t now);
/* True only once. */
bool stall_is_long(struct stall *stall, int64_t now);

/* With more pollers than processors, the peer may need ours in order to answer. */
enum idleness {
	IDLENESS_OF_POLL = 1,
	IDLENESS_OF_SYSTEM_CALL = 16,
	IDLENESS_TO_YIELD = 4096,
};

#endif
