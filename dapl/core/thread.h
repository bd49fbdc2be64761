/* SPDX-License-Identifier: BSD-2-Clause */
/* The thread that serves an IA's connection events and timers. It holds the IA's lock except while
 * it sleeps. */
#ifndef DAPL_CORE_THREAD_H
#define DAPL_CORE_THREAD_H

#include <linux/futex.h>

#include "dapl/os/list.h"
#include "dapl/os/lock.h"
#include "dapl/os/spawn.h"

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
	pthread_barrier_t begun;
	struct robust_list_head futexes; /* see thread_hold_word() */
	uint32_t futex_owner;		 /* its id, or 0 if the kernel has refused that list */
};

/* As thread_spawn(), on the processors and with the policy of the IA's thread. */
int thread_spawn_for(const struct ia *ia, pthread_t *id, void *(*run)(void *argument),
		     void *argument);
/* For a thread that must run as soon as it is woken. */
void thread_ask_for_short_slices(void);
/* Returns 0 once the thread runs, or an errno. */
int thread_start(struct ia *ia);
/* Puts the thread's id in that word, which the kernel clears at an exit, a kill or an exec. */
void thread_hold_word(struct ia *ia, _Atomic uint32_t *word);
/* Under the IA's lock: runs one task, or else sleeps and serves the IA's poller. */
void thread_serve_once(struct ia *ia);
/* Call with ia->closing set and the IA's lock held, which is released meanwhile. */
void thread_stop(struct ia *ia);

/* A task that is already queued runs once. */
void thread_defer(struct ia *ia, struct task *task, void (*run)(struct task *task));
/* True if the task was queued. */
bool thread_cancel(struct ia *ia, struct task *task);
void thread_wake(struct ia *ia);

#endif
