/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A lock that is biased towards the one thread that keeps taking it. The lock then stays held, and
 * that thread comes and goes with plain stores. An atomic instruction would wait for the message
 * just written to shared memory, and cost more than the rest of a post. Any other thread revokes
 * the bias in lock_acquire(), by a membarrier() that interrupts this process alone.
 */
#ifndef DAPL_OS_BIAS_H
#define DAPL_OS_BIAS_H

#include "dapl/os/lock.h"

/* A slot is one thread's for good, as a thread that has lost the bias may still write to it. */
struct owner_slot {
	_Atomic(void *) thread;
	atomic_bool inside;
};

enum {
	OWNER_SLOTS = 12
};

/* Ready when zeroed. */
struct biased_lock {
	struct lock lock;

	/* Under the lock. */
	bool may_bias;
	unsigned streak; /* of acquisitions by the latest thread */
	void *latest;
	struct owner_slot slots[OWNER_SLOTS];
};

/* Whether this process can revoke a bias, which may_bias demands. */
bool bias_is_available(void);

/* Takes the lock. Returns the caller's slot if the lock is biased towards it, else NULL. */
static ALWAYS_INLINE struct owner_slot *bias_acquire(struct lock *lock)
{
	struct owner_slot *slot = atomic_load_explicit(&lock->bias, memory_order_relaxed);

	if (likely(slot &&
		   atomic_load_explicit(&slot->thread, memory_order_relaxed) == this_thread())) {
		atomic_store_explicit(&slot->inside, true, memory_order_relaxed);
		/* Pairs with bias_revoke(): it sees us inside, or we see that the bias is gone. */
		atomic_signal_fence(memory_order_seq_cst);
		if (likely(atomic_load_explicit(&lock->bias, memory_order_relaxed) == slot)) {
			lock_note_holder(lock, this_thread());
			return slot;
		}
		atomic_store_explicit(&slot->inside, false, memory_order_release);
	}
	lock_acquire(lock);
	return NULL;
}

void bias_release_or_grant(struct biased_lock *biased);

static ALWAYS_INLINE void bias_release(struct biased_lock *biased, struct owner_slot *slot)
{
	if (likely(slot)) {
		lock_note_holder(&biased->lock, NULL);
		atomic_store_explicit(&slot->inside, false, memory_order_release);
	} else {
		bias_release_or_grant(biased);
	}
}

/* For its holder: another thread will probably want the lock before a bias has paid. */
static inline void bias_put_off(struct biased_lock *biased)
{
	biased->streak = 0;
}

static inline bool bias_is_in_use(const struct lock *lock)
{
	const struct owner_slot *slot = lock->bias;

	return slot && slot->inside;
}

/* For a contender: true if the lock was biased, and is now the caller's. */
bool bias_revoke(struct lock *lock);

#endif
