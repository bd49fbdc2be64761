/* SPDX-License-Identifier: BSD-2-Clause */
/* One-shot timers on one timerfd. Starting one never fails. All under the lock of their poller. */
#ifndef DAPL_OS_TIMER_H
#define DAPL_OS_TIMER_H

#include "dapl/os/poller.h"

/* Stopped when zeroed. */
struct timer {
	int64_t deadline;
	void (*expired)(struct timer *timer); /* NULL while stopped */
	/* A pairing heap: previous is the elder sibling or, for a first child, the parent. */
	struct timer *child, *sibling, *previous;
};

struct timers {
	struct watch watch;
	struct timer *earliest;
	int64_t alarm; /* when the timerfd will fire */
};

/* Returns 0 or an errno. */
int timers_init(struct timers *timers, struct poller *poller);
void timers_fini(struct timers *timers);

/* Restarts a timer that is running. */
void timer_start(struct timers *timers, struct timer *timer, int64_t delay,
		 void (*expired)(struct timer *timer));
void timer_stop(struct timers *timers, struct timer *timer);

/* Hands all that are running to another set. */
void timers_move(struct timers *from, struct timers *to);

static inline bool timer_running(const struct timer *timer)
{
	return timer->expired != NULL;
}

#endif
