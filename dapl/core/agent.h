/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The thread on which an IA's proxy agents are called, one at a time. It does nothing else, so an
 * agent that runs for long holds up no event.
 */
#ifndef DAPL_CORE_AGENT_H
#define DAPL_CORE_AGENT_H

#include <pthread.h>
#include <semaphore.h>

#include <dat2/udat.h>

#include "dapl/os/list.h"
#include "dapl/os/lock.h"

struct cno;
struct evd;
struct ia;

/* An agent that has been triggered, and is about to be called. */
struct agent_call {
	struct list link;
	struct cno *cno;
	DAT_OS_WAIT_PROXY_AGENT agent;
	struct evd *evd; /* may be NULL, or be freed before the call */
	uint32_t evd_serial;
};

struct agents {
	/* Under the IA's lock. */
	bool started;
	pthread_t thread;
	const struct cno *releasing; /* its agent is being called with a null EVD */

	sem_t calls;
	struct lock lock; /* innermost */
	struct list due;  /* of struct agent_call */
};

/* Under the IA's lock. */
DAT_RETURN agents_start(struct ia *ia);
bool agents_is_caller(const struct ia *ia);
/* Releases that meanwhile, and needs ia->closing set. It calls each agent that is left. */
void agents_stop(struct ia *ia);

/*
 * Under no lock. A program frees its last EVD, the CNO and then the agent's data. So the call that
 * the first of those asks for must be over before the second.
 */
void agent_await_release(DAT_CNO_HANDLE cno_handle);

/* Under the CNO's lock: has its agent called. False if there is no memory for that. */
bool agent_schedule(struct cno *cno, struct evd *evd);
/* Under the IA's lock: the CNO's calls that are due get a null EVD, or are dropped. */
void agent_forget_evds(struct cno *cno);
void agent_cancel(struct cno *cno);

#endif
