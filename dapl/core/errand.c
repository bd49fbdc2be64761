// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/errand.h"

static void finish(struct task *task)
{
	struct errand *errand = container_of(task, struct errand, task);

	pthread_join(errand->thread, NULL);
	errand->running = false;
	errand->done(errand, errand->result);
}

static void *errand_main(void *argument)
{
	struct errand *errand = argument;

	errand->result = errand->call(errand);
	thread_defer(errand->ia, &errand->task, finish);
	return NULL;
}

int errand_start(struct ia *ia, struct errand *errand)
{
	errand->ia = ia;

	const int error = thread_spawn(&errand->thread, errand_main, errand);

	errand->running = !error;
	return error;
}
