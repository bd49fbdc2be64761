/* SPDX-License-Identifier: BSD-2-Clause */
/* The one thread of an IA. It holds the IA's lock except while it sleeps. */
#ifndef DAPL_CORE_THREAD_H
#define DAPL_CORE_THREAD_H

#include <pthread.h>

#include "dapl/os/list.h"
#include "dapl/os/lock.h"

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

/* These two return 0 or an errno. The first makes any thread, with all signals blocked. */
int thread_spawn(pthread_t *id, void *(*run)(void *argument), void *argument);
int thread_start(struct ia *ia);
void thread_join_or_detach(pthread_t id, int64_t time_limit);
/* Under the IA's lock: runs one task, or else sleeps and serves the transport. */
void thread_serve_once(struct ia *ia);
/* Call with ia->closing set and the IA's lock held, which is released meanwhile. */
void thread_stop(struct ia *ia);
bool thread_is_caller(const struct ia *ia);

/* A task that is already queued runs once. */
void thread_defer(struct ia *ia, struct task *task, void (*run)(struct task *task));
/* True if the task was queued. */
bool thread_cancel(struct ia *ia, struct task *task);
void thread_wake(struct ia *ia);

enum woken {
	WOKEN_BY_BELL = 1,
	WOKEN_BY_POLLER = 2, /* the IA's */
	WOKEN_BY_OTHER = 4,
};

/*
 * For transport.serve(), which releases the IA's lock around it. The other descriptor may be -1,
 * and the timeout NEVER. Returns a set of enum woken, which is empty after the timeout.
 */
unsigned thread_sleep(struct ia *ia, int other_fd, int64_t timeout);

#endif
