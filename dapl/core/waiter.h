/* SPDX-License-Identifier: BSD-2-Clause */
/* A thread inside dat_evd_wait() or dat_cno_wait(). */
#ifndef DAPL_CORE_WAITER_H
#define DAPL_CORE_WAITER_H

#include "dapl/core/ia.h"

/* The waiters of one object. Under the lock that guards the object's events. */
struct waiters {
	struct list list;
};

enum waiter_state {
	WAITER_AWAKE,
	WAITER_ASLEEP,
	WAITER_WOKEN
};

struct waiter {
	/* Set by the caller of waiter_run(). */
	struct ia *ia;
	struct evd *evd; /* one of these two */
	struct cno *cno;
	struct lock *_Atomic lock; /* held except while asleep, when the object may get another */
	struct lock *waiters_lock; /* NULL, or one inside it that guards the list */
	struct waiters *waiters;
	bool for_completions; /* false if the transport has nothing to do with it */
	void (*poll)(struct waiter *waiter);
	bool (*satisfied)(struct waiter *waiter);
	void (*leave)(struct waiter *waiter); /* optional: on every way out but an abort */

	/* For the transport. */
	bool armed;	      /* wait_arm has been called */
	bool transport_ready; /* its descriptor ended the last sleep */
	struct list transport_link;

	struct list link;
	_Atomic enum waiter_state state;
	int bell;
	bool aborted;
};

/* Returns 0 or an errno. */
int spare_bells_init(struct spare_bells *spares);
void spare_bells_fini(struct spare_bells *spares);

void waiters_init(struct waiters *waiters);
void waiter_wake(struct waiter *waiter);
void waiters_wake(struct waiters *waiters);
/* Under both of the waiters' locks, and the one that replaces the outer. */
void waiters_set_lock(struct waiters *waiters, struct lock *lock);
/*
 * For an object that is going away, under both of its waiters' locks. They return DAT_ABORT,
 * and touch nothing of the object again but its lock.
 */
void waiters_abort(struct waiters *waiters);

/*
 * Returns SUCCESS once satisfied, else TIMEOUT_EXPIRED, INTERRUPTED_CALL or ABORT.
 * The thread may be cancelled meanwhile, which releases waiter->lock.
 */
DAT_RETURN waiter_run(struct waiter *waiter, DAT_TIMEOUT timeout);

#endif
