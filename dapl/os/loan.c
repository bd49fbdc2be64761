// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/loan.h"

#include <sched.h>

#include "dapl/os/barrier.h"

enum {
	/* A recall costs about as much as this many turns with the lock. */
	STREAK_FOR_LOAN = 256
};

static struct seat *find_seat(struct lender *lender, void *thread)
{
	for (struct seat *seat = lender->seats; seat < lender->seats + SEATS; seat++) {
		if (!seat->thread)
			seat->thread = thread;
		if (seat->thread == thread)
			return seat;
	}
	return NULL;
}

void loan_release_or_lend(struct lock *lock, struct lender *lender)
{
	void *self = __builtin_thread_pointer();
	struct seat *seat = NULL;

	lender->streak = lender->latest == self ? lender->streak + 1 : 0;
	lender->latest = self;
	if (lender->streak >= STREAK_FOR_LOAN) {
		lender->streak = 0;
		seat = lender->willing ? find_seat(lender, self) : NULL;
	}
	if (seat) {
		/* A contender counts itself and then looks for a loan, so one sees the other. */
		lock->borrower = seat;
		if (!lock->contenders || !atomic_exchange(&lock->borrower, NULL))
			return;
	}
	lock_release(lock);
}

bool loan_recall(struct lock *lock)
{
	const struct seat *seat = lock->borrower ? atomic_exchange(&lock->borrower, NULL) : NULL;

	if (!seat || seat->thread == __builtin_thread_pointer())
		return seat != NULL;
	barrier_in_this_process();
	while (atomic_load_explicit(&seat->busy, memory_order_acquire))
		sched_yield();
	return true;
}
