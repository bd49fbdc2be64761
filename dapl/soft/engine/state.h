/* SPDX-License-Identifier: BSD-2-Clause */
/* The inside of an engine, for the files of this folder and for the posts. */
#ifndef DAPL_SOFT_ENGINE_STATE_H
#define DAPL_SOFT_ENGINE_STATE_H

#include "dapl/os/doorbell.h"
#include "dapl/soft/engine/policy.h"
#include "dapl/soft/soft.h"

/* What the thread uses while it stands by, without the lock. */
struct standby {
	atomic_uint polls;    /* by callers; written under the lock */
	atomic_bool look_due; /* a period has passed, so callers should look at the descriptors */
	_Atomic int64_t end;  /* of a period that may be postponed, else 0 */
	int alarm;	      /* rings then */
	struct doorbell doorbell;
	bool is_nudged; /* the thread's own */
};

struct engine {
	struct lock *lock;
	_Atomic enum mover mover;
	struct key_cache keys;

	/* The links in memory that are polled. The others are armed: their peers signal. */
	struct list active;
	uint32_t active_count, rounds;
	/* A socket that has had the latest traffic to itself is hot, and is polled by itself. */
	struct link *hot, *latest;
	struct looks looks;
	uint32_t idleness; /* the cost of the empty polls in a row */
	struct standby standby;

	struct link *latest_poster;
	bool is_corked; /* that link holds back output */
	unsigned polls_at_post;
	int64_t time_at_post;
	struct link *deferring; /* owes a receipt, which waits for a post */
	unsigned polls_at_deferral;
	struct timer receipt_timer;

	struct handover handover;
	uint32_t rdma_served; /* since callers took over */
	int64_t spin_until;
	struct timer lull;     /* while it runs, receipts alone do not wake the thread */
	struct list sleepers;  /* waiters for completions */
	struct waiter *waiter; /* the one of them that sleeps on the descriptors, if any */

	bool thread_asleep; /* as the mover, and not yet signalled */
	atomic_bool stopping;
	int bell;
	pthread_t thread;

	struct soft_ia *sia;
	unsigned evds; /* under the IA's lock */
	struct tcp_buffers tcp;
	struct timers timers;
	struct poller poller;
};

/* The engine of an EVD, SRQ or CNO that has this lock, or NULL if it has none yet. */
static inline struct engine *engine_with_lock(struct ia *ia, struct lock *lock)
{
	const struct engine_pool *pool = &soft_ia(ia)->engines;

	return (uintptr_t)lock - (uintptr_t)pool->slots < sizeof(pool->slots)
		       ? engine_slot_of(lock)->engine
		       : NULL;
}

/* One call's stay in an engine, on the data path. */
struct visit {
	struct engine_slot *slot;
	struct owner_slot *owner;
};

/* As lock_follow(), for an object that has an engine. */
static ALWAYS_INLINE struct visit visit_begin(struct lock *_Atomic const *pointer)
{
	for (;;) {
		struct lock *lock = atomic_load_explicit(pointer, memory_order_acquire);
		const struct visit visit = { engine_slot_of(lock), bias_acquire(lock) };

		if (likely(lock == atomic_load_explicit(pointer, memory_order_relaxed)))
			return visit;
		bias_release(&visit.slot->lock, visit.owner);
	}
}

static ALWAYS_INLINE void visit_end(struct visit visit)
{
	bias_release(&visit.slot->lock, visit.owner);
}

/* mover.c */
void mover_apply(struct engine *engine, enum mover_input input);
bool mover_is_asleep(const struct engine *engine);
void mover_wake(struct engine *engine);
/* For whoever has disturbed the arming, or wants more of it, while the mover may be asleep. */
void mover_rearm(struct engine *engine);
/* For a mover: arms the links unless there is more to do, and returns how long it may sleep. */
int64_t mover_prepare_sleep(struct engine *engine);

/* background.c: the first returns 0 or an errno. */
int engine_thread_start(struct engine *engine);
void engine_thread_stop(struct engine *engine);
/* For a caller that has looked at the descriptors. */
void standby_note_look(struct standby *standby);

/* output.c: lets go of what links hold back, as far as the reason demands. */
void output_release(struct engine *engine, enum uncork_reason reason);
void output_forget(struct engine *engine, struct link *link);

/* poll.c: a poll that does not count towards taking over. */
void poll_beside_mover(struct engine *engine);

static ALWAYS_INLINE unsigned polls_of(const struct engine *engine)
{
	return atomic_load_explicit(&engine->standby.polls, memory_order_relaxed);
}

/* Shows the thread that callers are at work. */
static ALWAYS_INLINE void count_poll(struct engine *engine)
{
	atomic_store_explicit(&engine->standby.polls, polls_of(engine) + 1, memory_order_relaxed);
}

/* active.c */
void active_add(struct engine *engine, struct link *link);
void active_remove(struct engine *engine, struct link *link);
/* Arms them all and looks again. Returns how long a sleep may last: 0 if there may be more. */
int64_t active_arm(struct engine *engine);
void active_disarm(struct engine *engine);
/* Arms and removes those that have long been idle. */
void active_sweep(struct engine *engine);

/* True if anything moved. */
static ALWAYS_INLINE bool active_poll(struct engine *engine)
{
	bool moved = false;

	engine->rounds++;
	list_for_each(struct link, link, &engine->active, polling.active) {
		if (link->ops->receive(link)) {
			link->polling.moved_at = engine->rounds;
			moved = true;
		}
	}
	return moved;
}

#endif
