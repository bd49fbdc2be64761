// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/thread.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/core/ia.h"

static struct task *next_task(struct thread *thread, void (**run)(struct task *))
{
	struct task *task = NULL;

	lock_acquire(&thread->tasks_lock);
	if (!list_empty(&thread->tasks)) {
		task = list_first(&thread->tasks, struct task, link);
		list_remove(&task->link);
		*run = task->run;
	}
	lock_release(&thread->tasks_lock);
	return task;
}

/* The kernel's struct sched_attr, which libc may or may not declare. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

/*
 * Consumers spin on every processor. Since Linux 6.12, a thread that asks for a short slice runs
 * as soon as it is woken, and not at the next tick.
 */
void thread_ask_for_short_slices(void)
{
	struct scheduling scheduling = { 0 };

	if (syscall(SYS_sched_getattr, 0, &scheduling, sizeof(scheduling), 0) ||
	    scheduling.policy != SCHED_OTHER)
		return;
	scheduling.runtime = 100 * MICROSECONDS;
	syscall(SYS_sched_setattr, 0, &scheduling, 0);
}

static void serve_poller(struct ia *ia)
{
	struct pollfd fds[] = {
		{ .fd = ia->thread.bell, .events = POLLIN },
		{ .fd = ia->poller.fd, .events = POLLIN },
	};

	lock_release_and_give_way(&ia->lock);
	fds_await(fds, ARRAY_SIZE(fds), NEVER, NULL);
	if (fds[0].revents)
		bell_clear(ia->thread.bell);
	lock_acquire(&ia->lock);
	if (fds[1].revents)
		poller_dispatch(&ia->poller);
}

void thread_serve_once(struct ia *ia)
{
	void (*run)(struct task *);
	struct task *task = next_task(&ia->thread, &run);

	if (task)
		run(task);
	else
		serve_poller(ia);
}

/* Only the thread itself can do this. With the list in place, any other can add a futex to it. */
static void register_futexes(struct thread *thread)
{
	thread->futexes.list.next = &thread->futexes.list;
	if (!syscall(SYS_set_robust_list, &thread->futexes, sizeof(thread->futexes)))
		thread->futex_owner = (uint32_t)gettid();
}

void thread_hold_word(struct ia *ia, _Atomic uint32_t *word)
{
	ia->thread.futexes.list_op_pending = (void *)word;
	*word = ia->thread.futex_owner;
}

static void *thread_main(void *argument)
{
	struct ia *ia = argument;

	pthread_setname_np(pthread_self(), "dapple");
	thread_ask_for_short_slices();
	register_futexes(&ia->thread);
	pthread_barrier_wait(&ia->thread.begun);
	lock_acquire(&ia->lock);
	while (!ia->closing)
		thread_serve_once(ia);
	lock_release(&ia->lock);
	return NULL;
}

int thread_spawn_for(const struct ia *ia, pthread_t *id, void *(*run)(void *argument),
		     void *argument)
{
	pthread_attr_t attributes;
	struct sched_param priority;
	cpu_set_t processors;
	int policy;

	if (!ia->thread.started)
		return thread_spawn(id, run, argument);
	pthread_attr_init(&attributes);
	if (!pthread_getschedparam(ia->thread.id, &policy, &priority) &&
	    !pthread_attr_setschedpolicy(&attributes, policy) &&
	    !pthread_attr_setschedparam(&attributes, &priority))
		pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);

	int error = thread_spawn_with(id, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	/* The process may since have lost the right to set those. */
	if (error == EPERM || error == EINVAL)
		error = thread_spawn(id, run, argument);
	/* Afterwards, as musl has no attribute for it. */
	if (!error && !pthread_getaffinity_np(ia->thread.id, sizeof(processors), &processors))
		pthread_setaffinity_np(*id, sizeof(processors), &processors);
	return error;
}

int thread_start(struct ia *ia)
{
	struct thread *thread = &ia->thread;

	thread->bell = bell_create();
	if (thread->bell < 0)
		return errno;
	pthread_barrier_init(&thread->begun, NULL, 2);

	const int error = thread_spawn(&thread->id, thread_main, ia);

	thread->started = !error;
	if (!error)
		pthread_barrier_wait(&thread->begun);
	return error;
}

void thread_stop(struct ia *ia)
{
	if (!ia->thread.started)
		return;
	thread_wake(ia);
	lock_release(&ia->lock);
	pthread_join(ia->thread.id, NULL);
	pthread_barrier_destroy(&ia->thread.begun);
	lock_acquire(&ia->lock);
	ia->thread.started = false;
}

void thread_wake(struct ia *ia)
{
	bell_signal(ia->thread.bell);
}

void thread_defer(struct ia *ia, struct task *task, void (*run)(struct task *task))
{
	struct thread *thread = &ia->thread;

	lock_acquire(&thread->tasks_lock);
	const bool was_idle = list_empty(&thread->tasks);

	task->run = run;
	if (!list_linked(&task->link))
		list_append(&thread->tasks, &task->link);
	lock_release(&thread->tasks_lock);
	if (was_idle)
		thread_wake(ia);
}

bool thread_cancel(struct ia *ia, struct task *task)
{
	lock_acquire(&ia->thread.tasks_lock);
	const bool was_queued = list_linked(&task->link);

	list_remove(&task->link);
	lock_release(&ia->thread.tasks_lock);
	return was_queued;
}
