/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Lending a lock to the one thread that keeps taking it. The lock then stays held, and that thread
 * comes and goes with plain stores. An atomic instruction would wait for the message just written
 * to shared memory, and cost more than the rest of a post. Whoever else wants the lock, by
 * lock_acquire(), takes it back.
 */
#ifndef DAPL_OS_LOAN_H
#define DAPL_OS_LOAN_H

#include "dapl/os/lock.h"

/* A seat is one thread's for good: a thread that has lost the loan may still write to it. */
struct seat {
	_Atomic(void *) thread;
	atomic_bool busy;
};

enum {
	SEATS = 16
};

/* Ready when zeroed, and under the lock. */
struct lender {
	bool willing; /* barriers_enrol() has succeeded */
	unsigned streak;
	void *latest;
	struct seat seats[SEATS];
};

/* Takes the lock, and returns a seat if it is the caller's on loan. */
static ALWAYS_INLINE struct seat *loan_enter(struct lock *lock)
{
	struct seat *seat = atomic_load_explicit(&lock->borrower, memory_order_relaxed);

	if (likely(seat && atomic_load_explicit(&seat->thread, memory_order_relaxed) ==
				   __builtin_thread_pointer())) {
		atomic_store_explicit(&seat->busy, true, memory_order_relaxed);
		/* Pairs with loan_recall(): it sees us busy, or we see the recall. */
		atomic_signal_fence(memory_order_seq_cst);
		if (likely(atomic_load_explicit(&lock->borrower, memory_order_relaxed) == seat))
			return seat;
		atomic_store_explicit(&seat->busy, false, memory_order_release);
	}
	lock_acquire(lock);
	return NULL;
}

void loan_release_or_lend(struct lock *lock, struct lender *lender);

static ALWAYS_INLINE void loan_leave(struct lock *lock, struct lender *lender, struct seat *seat)
{
	if (likely(seat))
		atomic_store_explicit(&seat->busy, false, memory_order_release);
	else
		loan_release_or_lend(lock, lender);
}

static inline bool loan_is_busy(const struct lock *lock)
{
	const struct seat *seat = lock->borrower;

	return seat && seat->busy;
}

/* For a contender: true if the lock was on loan, and is now the caller's. */
bool loan_recall(struct lock *lock);

#endif
