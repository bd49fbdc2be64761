/* SPDX-License-Identifier: BSD-2-Clause */
/* The one thread of an IA. It holds the IA's lock except while it sleeps. */
#ifndef DAPL_CORE_THREAD_H
#define DAPL_CORE_THREAD_H

#include <pthread.h>

#include "dapl/core/list.h"
#include "dapl/core/lock.h"

struct ia;

/* Work for the thread, from code that holds an inner lock and so may not take the IA's. */
struct task {
	struct list link;
	void (*run)(struct task *task);
};

struct thread {
	pthread_t id;
	bool started;
	int bell;
	struct lock tasks_lock; /* innermost */
	struct list tasks;
};

/* Returns 0 or an errno. */
int thread_start(struct ia *ia);
/* Call with ia->closing set and the IA's lock held, which is released meanwhile. */
void thread_stop(struct ia *ia);
bool thread_is_caller(const struct ia *ia);

/* A task that is already queued runs once. */
void thread_defer(struct ia *ia, struct task *task, void (*run)(struct task *task));
void thread_cancel(struct ia *ia, struct task *task);
void thread_wake(struct ia *ia);

/*
 * For transport.serve(): releases the IA's lock and sleeps until woken, until the timeout
 * (or NEVER) or, if asked, until the IA's poller has something ready.
 */
void thread_sleep(struct ia *ia, bool on_poller, int64_t timeout);

#endif
