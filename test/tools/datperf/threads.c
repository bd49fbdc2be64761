// SPDX-License-Identifier: BSD-2-Clause
/*
 * Threads that have nothing in common but, at most, their IA. Each is an end that talks to itself.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "test/tools/datperf/perf.h"
#include "test/tools/support/pattern.h"

enum phase {
	WARMING_UP,
	MEASURING,
	OVER
};

struct worker {
	_Alignas(128) struct end end;
	pthread_t thread;
	int cpu;
	uint32_t *times;
	uint64_t room, count, elapsed;
};

static _Atomic enum phase phase;

static void *work(void *argument)
{
	struct worker *worker = argument;
	const struct end *end = &worker->end;
	uint64_t count = 0;

	if (worker->cpu >= 0)
		pin_to_cpu(worker->cpu);
	pattern_fill(end->source, end->job.size, 1);
	while (phase == WARMING_UP)
		move_within(end);

	const uint64_t start = clock_ns();
	uint64_t then = start;

	do {
		move_within(end);

		const uint64_t now = clock_ns();

		if (count < worker->room)
			worker->times[count] = (uint32_t)(now - then);
		count++;
		then = now;
	} while (phase == MEASURING);
	worker->count = count;
	worker->elapsed = then - start;
	/* On iWARP a write may complete before it has landed. */
	if (end->job.op == OP_SEND && !pattern_verify(end->sink, end->job.size, 1, NULL))
		errx(EXIT_FAILURE, "a message of %u bytes came wrong", end->job.size);
	return NULL;
}

static struct result summarise(const struct worker *workers, uint32_t threads)
{
	struct result result = { 0 };
	uint32_t *kept = workers->times;
	uint64_t elapsed = 0;

	for (const struct worker *worker = workers; worker < workers + threads; worker++) {
		for (uint64_t i = 0; i < worker->count && i < worker->room; i++)
			*kept++ = worker->times[i];
		result.operations += worker->count;
		elapsed += worker->elapsed;
	}
	result.mean_ns = (double)elapsed / (double)result.operations;
	set_percentiles(&result, workers->times, (uint64_t)(kept - workers->times), 1);
	return result;
}

static struct result measure_threads(struct worker *workers, uint32_t total, const struct job *job,
				     uint64_t duration_ms)
{
	phase = WARMING_UP;
	for (uint32_t i = 0; i < total; i++) {
		struct end *end = &workers[i].end;

		end->job = (struct job){ .op = i < job->threads ? OP_SEND : OP_WRITE,
					 .waiting = job->waiting,
					 .size = i < job->threads ? job->size : job->beside,
					 .window = 1,
					 .connections = 2 };
		end_prepare(end);
		end_connect_within(end);
	}
	for (uint32_t i = 0; i < total; i++)
		if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
			errx(EXIT_FAILURE, "cannot start thread %u of %u", i + 1, total);
	sleep_ms(duration_ms / 8);
	phase = MEASURING;
	sleep_ms(duration_ms);
	phase = OVER;
	for (uint32_t i = 0; i < total; i++)
		pthread_join(workers[i].thread, NULL);
	for (uint32_t i = 0; i < total; i++)
		end_release(&workers[i].end);
	return summarise(workers, job->threads);
}

void run_threads(const struct options *options)
{
	struct job job = options->job;
	const uint32_t total = job.threads + (job.beside != 0);
	struct worker *workers = aligned_alloc(_Alignof(struct worker), total * sizeof(*workers));
	uint32_t *times = malloc(SAMPLES_MAX * sizeof(*times));

	if (!workers || !times)
		errx(EXIT_FAILURE, "no memory for %u threads", total);
	for (uint32_t i = 0; i < total; i++) {
		const uint64_t room = i < job.threads ? SAMPLES_MAX / job.threads : 0;

		memset(&workers[i], 0, sizeof(*workers));
		workers[i].end.channel = -1;
		workers[i].cpu = options->cpus[i % 2];
		workers[i].times = times + i * room;
		workers[i].room = room;
		if (!i || job.separate)
			end_open(&workers[i].end, options->ia_name);
		else
			end_open_on(&workers[i].end, &workers->end.adapter);
		end_meet(&workers[i].end);
	}
	job.test = TEST_LATENCY;
	job.connections = 1;
	report_begin(options, workers->end.adapter.name);
	for (size_t i = 0; i < options->size_count; i++) {
		job.size = options->sizes[i];

		const struct result result =
			measure_threads(workers, total, &job, options->duration_ms);

		report_result(options, &job, &result);
	}
	report_end(options);
	for (uint32_t i = 0; i < (job.separate ? total : 1); i++)
		must(dat_ia_close(workers[i].end.adapter.ia, DAT_CLOSE_ABRUPT_FLAG));
	free(times);
	free(workers);
}
