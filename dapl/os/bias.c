// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/bias.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/os/sys.h"

enum {
	/* A revocation costs about as much as this many plain acquisitions. */
	STREAK_FOR_BIAS = 256
};

/* Since Linux 4.14. Older headers lack them, which #ifdef cannot tell of an enum. */
enum {
	MEMBARRIER_CMD_PRIVATE_EXPEDITED = 8,
	MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED = 16
};

bool bias_is_available(void)
{
	return !syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0);
}

static struct owner_slot *find_slot(struct biased_lock *biased, void *thread)
{
	for (struct owner_slot *slot = biased->slots; slot < biased->slots + OWNER_SLOTS; slot++) {
		if (!slot->thread)
			slot->thread = thread;
		if (slot->thread == thread)
			return slot;
	}
	return NULL;
}

void bias_release_or_grant(struct biased_lock *biased)
{
	struct lock *lock = &biased->lock;
	struct owner_slot *slot = NULL;

	biased->streak = biased->latest == this_thread() ? biased->streak + 1 : 0;
	biased->latest = this_thread();
	if (biased->streak >= STREAK_FOR_BIAS) {
		biased->streak = 0;
		slot = biased->may_bias ? find_slot(biased, this_thread()) : NULL;
	}
	if (slot) {
		lock_note_holder(lock, NULL);
		/* A contender counts itself and then looks for a bias, so one sees the other. */
		lock->bias = slot;
		if (!lock->contenders || !atomic_exchange(&lock->bias, NULL))
			return;
	}
	lock_release(lock);
}

bool bias_revoke(struct lock *lock)
{
	const struct owner_slot *slot = lock->bias ? atomic_exchange(&lock->bias, NULL) : NULL;

	if (!slot || slot->thread == this_thread())
		return slot != NULL;
	/*
	 * The program may have forbidden the call since. Stores drain far sooner than a nap ends.
	 */
	if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0))
		sleep_for(NAP);
	for (unsigned tries = 0; atomic_load_explicit(&slot->inside, memory_order_acquire); tries++)
		back_off(tries);
	return true;
}
