/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The IA's thread finds out that callers have stopped polling, without the lock. Each of its looks
 * costs a caller some microseconds, so one that polls steadily keeps putting the next look off.
 */
#ifndef DAPL_SOFT_STANDBY_H
#define DAPL_SOFT_STANDBY_H

#include "dapl/core/ia.h"

struct standby {
	atomic_uint polls;	    /* by callers */
	atomic_bool look_due;	    /* time has passed: they should look at the descriptors */
	_Atomic int64_t alarm_time; /* 0 unless the thread is asleep on the alarm */
	int alarm;
};

/* Returns 0 or an errno. */
int standby_init(struct standby *standby);
void standby_fini(struct standby *standby);

/* For the thread. Returns as thread_sleep() does; 0 once a whole period has seen no poll. */
unsigned standby_sleep(struct standby *standby, struct ia *ia);
/* For a caller that has looked at the descriptors. */
void standby_note_look(struct standby *standby);

static inline void standby_note_poll(struct standby *standby)
{
	atomic_store_explicit(&standby->polls,
			      atomic_load_explicit(&standby->polls, memory_order_relaxed) + 1,
			      memory_order_relaxed);
}

#endif
