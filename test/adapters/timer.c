// SPDX-License-Identifier: BSD-2-Clause
/* Timers. Their thread lives only while one runs, as some tests count threads. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>

#include "test/adapters/shim.h"

#define SECONDS (1000 * MILLISECONDS)

static LIST_HEAD(, timer) timers;
static bool thread_runs;
static sem_t changed;

int64_t time_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECONDS + now.tv_nsec;
}

int64_t time_after(unsigned long ms)
{
	return time_now() + (int64_t)ms * MILLISECONDS;
}

static struct timespec as_timespec(int64_t time)
{
	return (struct timespec){ time / SECONDS, time % SECONDS };
}

void sleep_until(int64_t due)
{
	const struct timespec end = as_timespec(due);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
		;
}

/* Returns when the next timer is due, or 0 if the thread is to end. */
static int64_t fire_due_timers(void)
{
	LOCK_SCOPE();

	while (!LIST_EMPTY(&timers)) {
		struct timer *first = LIST_FIRST(&timers);

		for (struct timer *timer = first; timer; timer = LIST_NEXT(timer, link))
			if (timer->due < first->due)
				first = timer;
		if (first->due > time_now())
			return first->due;
		timer_cancel(first);
		first->fire(first->subject);
	}
	thread_runs = false;
	return 0;
}

static void *run_timers(void *unused)
{
	for (int64_t due; (due = fire_due_timers());) {
		const struct timespec end = as_timespec(due);

		sem_clockwait(&changed, CLOCK_MONOTONIC, &end);
	}
	return unused;
}

static void start_thread(void)
{
	sigset_t all, former;
	pthread_t thread;

	sem_init(&changed, 0, 0);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &former);
	if (pthread_create(&thread, NULL, run_timers, NULL))
		fatal("cannot go on after", "pthread_create");
	pthread_sigmask(SIG_SETMASK, &former, NULL);
	pthread_detach(thread);
	thread_runs = true;
}

void timer_set(struct timer *timer, int64_t due, void (*fire)(void *), void *subject)
{
	timer_cancel(timer);
	*timer = (struct timer){ .due = due, .fire = fire, .subject = subject };
	LIST_INSERT_HEAD(&timers, timer, link);
	if (thread_runs)
		sem_post(&changed);
	else
		start_thread();
}

void timer_cancel(struct timer *timer)
{
	if (!timer->due)
		return;
	LIST_REMOVE(timer, link);
	timer->due = 0;
	if (thread_runs)
		sem_post(&changed);
}

/* A forked child has no thread, and must not act on its parent's objects. */
void timers_forget(void)
{
	thread_runs = false;
	while (!LIST_EMPTY(&timers))
		timer_cancel(LIST_FIRST(&timers));
}
