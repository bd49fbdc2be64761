// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/spawn.h"

#include "dapl/os/sys.h"

int thread_spawn_with(pthread_t *id, const pthread_attr_t *attributes, void *(*run)(void *argument),
		      void *argument)
{
	sigset_t all, saved;

	/* Signals are the program's: the thread inherits a full mask. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	const int error = pthread_create(id, attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return error;
}

int thread_spawn(pthread_t *id, void *(*run)(void *argument), void *argument)
{
	return thread_spawn_with(id, NULL, run, argument);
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
