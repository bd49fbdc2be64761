/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A mutex that is ready when zeroed and needs no destroying, so that a stale handle can still
 * take the lock of the object it named, and find out there that the object is gone.
 */
#ifndef DAPL_OS_LOCK_H
#define DAPL_OS_LOCK_H

#include <assert.h>
#include <stdatomic.h>

#include "dat/common/compat.h"
#include "dat/common/util.h"

enum lock_state {
	LOCK_FREE,
	LOCK_HELD,
	LOCK_HELD_WITH_SLEEPERS
};

struct lock {
	atomic_uint state;
	atomic_uint contenders;
	atomic_uint starving;		 /* those of them that have waited for long */
	unsigned depth;			 /* of lock_enter() */
	struct owner_slot *_Atomic bias; /* see bias.h */
	_Atomic(void *) holder;		 /* by lock_enter(); in a test build, by any means */
};

#ifdef CHECK_LOCKS
#define lock_note_holder(lock, thread) \
	atomic_store_explicit(&(lock)->holder, thread, memory_order_relaxed)
#define assert_held(lock) assert((lock)->holder == this_thread())
#else
#define lock_note_holder(lock, thread) ((void)0)
#define assert_held(lock) ((void)(lock))
#endif

void lock_acquire_contended(struct lock *lock);
/*
 * False if it cannot by then, as when a signal has interrupted this thread while it had the lock.
 */
bool lock_acquire_by(struct lock *lock, int64_t deadline);
void lock_release_to_sleeper(struct lock *lock);
void lock_wait_for_contenders(struct lock *lock);

/* Off the data path, where two objects may have one lock: a thread may enter it again. */
void lock_enter(struct lock *lock);
void lock_leave(struct lock *lock);

static inline bool lock_try(struct lock *lock)
{
	unsigned expected = LOCK_FREE;

	if (unlikely(!atomic_compare_exchange_strong_explicit(&lock->state, &expected, LOCK_HELD,
							      memory_order_acquire,
							      memory_order_relaxed)))
		return false;
	lock_note_holder(lock, this_thread());
	return true;
}

static inline void lock_acquire(struct lock *lock)
{
	if (!lock_try(lock))
		lock_acquire_contended(lock);
}

/*
 * False if the caller must go on to lock_release_to_sleeper(), which a hot path does out of line.
 */
static inline bool lock_release_if_unwanted(struct lock *lock)
{
	lock_note_holder(lock, NULL);
	return likely(atomic_fetch_sub_explicit(&lock->state, 1, memory_order_release) ==
		      LOCK_HELD);
}

static inline void lock_release(struct lock *lock)
{
	if (!lock_release_if_unwanted(lock))
		lock_release_to_sleeper(lock);
}

/* Takes and returns the lock that a pointer leads to. The pointer changes only under that lock. */
static inline struct lock *lock_follow(struct lock *_Atomic const *pointer)
{
	for (;;) {
		struct lock *lock = *pointer;

		lock_acquire(lock);
		if (likely(lock == *pointer))
			return lock;
		lock_release(lock);
	}
}

/* For a thread that polls, and would otherwise have the lock again before anyone else could. */
static inline void lock_give_way(struct lock *lock)
{
	if (unlikely(atomic_load_explicit(&lock->contenders, memory_order_relaxed)))
		lock_wait_for_contenders(lock);
}

static inline void lock_release_and_give_way(struct lock *lock)
{
	lock_release(lock);
	lock_give_way(lock);
}

/* Takes inner while holding outer; a transport may have made the two one lock. */
static inline void lock_acquire_inner(struct lock *inner, const struct lock *outer)
{
	if (inner != outer)
		lock_acquire(inner);
}

static inline void lock_release_inner(struct lock *inner, const struct lock *outer)
{
	if (inner != outer)
		lock_release(inner);
}

#endif
