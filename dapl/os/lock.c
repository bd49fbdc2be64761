// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/lock.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/os/bias.h"
#include "dapl/os/sys.h"

#define STARVING_TIME (200 * MICROSECONDS)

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

/* A sleeper wakes too late for a thread that takes the lock again at once, so it says when it
 * starves. */
static void lock_sleep(struct lock *lock)
{
	const int64_t starves_at = clock_now() + STARVING_TIME;
	bool starves = false;

	while (atomic_exchange(&lock->state, LOCK_HELD_WITH_SLEEPERS) != LOCK_FREE) {
		if (!starves && clock_now() >= starves_at) {
			starves = true;
			lock->starving++;
		}
		futex(&lock->state, FUTEX_WAIT, LOCK_HELD_WITH_SLEEPERS);
	}
	lock->starving -= starves;
}

void lock_acquire_contended(struct lock *lock)
{
	lock->contenders++;
	if (!bias_revoke(lock) && !lock_spin(lock))
		lock_sleep(lock);
	lock->contenders--;
	lock_note_holder(lock, this_thread());
}

bool lock_acquire_by(struct lock *lock, int64_t deadline)
{
	bool acquired = false;

	lock->contenders++;
	for (unsigned tries = 0; !acquired && (!tries || clock_now() < deadline); back_off(tries++))
		acquired = lock_try(lock) || (!bias_is_in_use(lock) && bias_revoke(lock));
	lock->contenders--;
	if (acquired)
		lock_note_holder(lock, this_thread());
	return acquired;
}

void lock_enter(struct lock *lock)
{
	if (atomic_load_explicit(&lock->holder, memory_order_relaxed) == this_thread()) {
		assert(lock->depth);
	} else {
		lock_acquire(lock);
		atomic_store_explicit(&lock->holder, this_thread(), memory_order_relaxed);
	}
	lock->depth++;
}

void lock_leave(struct lock *lock)
{
	if (--lock->depth)
		return;
	atomic_store_explicit(&lock->holder, NULL, memory_order_relaxed);
	lock_release(lock);
}

void lock_release_to_sleeper(struct lock *lock)
{
	/* The release of a free lock comes here too. To go on would risk the consumer's data. */
	assert(lock->state <= LOCK_HELD_WITH_SLEEPERS);
	atomic_store_explicit(&lock->state, LOCK_FREE, memory_order_release);
	futex(&lock->state, FUTEX_WAKE, 1);
	if (lock->starving)
		lock_wait_for_contenders(lock);
}

void lock_wait_for_contenders(struct lock *lock)
{
	for (int yields = 0; yields < YIELDS_TO_CONTENDERS; yields++) {
		if (!lock->contenders || lock->state != LOCK_FREE)
			return;
		sched_yield();
	}
}
