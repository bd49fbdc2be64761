// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/os/loan.h"
#include "dapl/os/sys.h"

enum {
	SPINS_BEFORE_SLEEP = 100,
	YIELDS_TO_CONTENDERS = 64
};

static void futex(atomic_uint *word, int operation, unsigned value)
{
	const int saved_errno = errno;

	syscall(SYS_futex, word, operation | FUTEX_PRIVATE_FLAG, value, NULL, NULL, 0);
	errno = saved_errno;
}

static bool lock_spin(struct lock *lock)
{
	for (int spin = 0; spin < SPINS_BEFORE_SLEEP; spin++) {
		unsigned expected = LOCK_FREE;

		if (atomic_load_explicit(&lock->state, memory_order_relaxed) == LOCK_FREE &&
		    atomic_compare_exchange_strong(&lock->state, &expected, LOCK_HELD))
			return true;
		cpu_relax();
	}
	return false;
}

void lock_acquire_contended(struct lock *lock)
{
	lock->contenders++;
	if (!loan_recall(lock) && !lock_spin(lock))
		while (atomic_exchange(&lock->state, LOCK_HELD_WITH_SLEEPERS) != LOCK_FREE)
			futex(&lock->state, FUTEX_WAIT, LOCK_HELD_WITH_SLEEPERS);
	lock->contenders--;
}

bool lock_acquire_by(struct lock *lock, int64_t deadline)
{
	bool acquired;

	lock->contenders++;
	while (!(acquired = lock_try(lock) || (!loan_is_busy(lock) && loan_recall(lock))) &&
	       clock_now() < deadline)
		sched_yield();
	lock->contenders--;
	return acquired;
}

void lock_release_to_sleeper(struct lock *lock)
{
	atomic_store_explicit(&lock->state, LOCK_FREE, memory_order_release);
	futex(&lock->state, FUTEX_WAKE, 1);
}

void lock_wait_for_contenders(struct lock *lock)
{
	for (int yields = 0; yields < YIELDS_TO_CONTENDERS; yields++) {
		if (!lock->contenders || lock->state != LOCK_FREE)
			return;
		sched_yield();
	}
}
