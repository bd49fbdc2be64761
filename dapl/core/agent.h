/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The thread on which an IA's proxy agents are called, one at a time. It does nothing else, so an
 * agent that runs for long holds up no event.
 */
#ifndef DAPL_CORE_AGENT_H
#define DAPL_CORE_AGENT_H

#include <pthread.h>
#include <semaphore.h>

#include "dapl/os/list.h"
#include "dapl/os/lock.h"

struct cno;
struct ia;

struct agents {
	/* Under the IA's lock. */
	bool started;
	pthread_t thread;

	sem_t calls;
	struct lock lock; /* innermost */
	struct list due;  /* CNOs */
};

/* Under the IA's lock, which the second releases meanwhile. It needs ia->closing set. */
DAT_RETURN agents_start(struct ia *ia);
void agents_stop(struct ia *ia);
bool agents_is_caller(const struct ia *ia);

/* Under any lock: has the CNO's due_agent called, or no longer. */
void agent_schedule(struct cno *cno);
void agent_cancel(struct cno *cno);

#endif
