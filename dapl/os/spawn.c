// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/spawn.h"

#include "dapl/os/sys.h"

/* musl's default is 128 KiB, and a consumer's proxy agent runs on a thread of ours. */
#define SMALLEST_STACK ((size_t)1 << 20)

int thread_spawn_with(pthread_t *id, pthread_attr_t *attributes, void *(*run)(void *argument),
		      void *argument)
{
	sigset_t all, saved;
	size_t stack;

	if (!pthread_attr_getstacksize(attributes, &stack) && stack < SMALLEST_STACK)
		pthread_attr_setstacksize(attributes, SMALLEST_STACK);
	/* Signals are the program's: the thread inherits a full mask. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	const int error = pthread_create(id, attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return error;
}

int thread_spawn(pthread_t *id, void *(*run)(void *argument), void *argument)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);

	const int error = thread_spawn_with(id, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	return error;
}

void thread_join_or_detach(pthread_t id, int64_t time_limit)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);

	const struct timespec deadline =
		timespec_from(now.tv_sec * SECONDS + now.tv_nsec + time_limit);

	if (pthread_timedjoin_np(id, NULL, &deadline))
		pthread_detach(id);
}
