// SPDX-License-Identifier: BSD-2-Clause
/* One job: its rounds, the check of the data that each has moved, and its figures. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test/tools/datperf/perf.h"
#include "test/tools/support/pattern.h"

enum {
	FIRST_COUNT = 4,
};

static uint32_t samples[SAMPLES_MAX];

static bool has_pauses(const struct job *job)
{
	return job->test == TEST_LATENCY && job->pause_us;
}

static bool is_ping_pong(const struct job *job)
{
	return job->test == TEST_LATENCY &&
	       (job->op == OP_SEND || (job->op == OP_WRITE && !job->pause_us));
}

static void verify(const struct end *end, uint64_t count, uint64_t seed)
{
	const struct job *job = &end->job;
	size_t wrong;

	if (job->op == OP_ATOMIC) {
		if (!end->is_client && end->memory->counter != count)
			errx(EXIT_FAILURE, "%llu additions came to %llu", (unsigned long long)count,
			     (unsigned long long)end->memory->counter);
	} else if ((is_ping_pong(job) || end->is_client == (job->op == OP_READ)) &&
		   !pattern_verify(end->sink, job->size - is_ping_pong(job), seed, &wrong)) {
		errx(EXIT_FAILURE, "byte %zu of %u is wrong", wrong, job->size);
	}
}

static void register_often(const struct end *end, uint64_t count)
{
	DAT_LMR_CONTEXT key;
	DAT_LMR_HANDLE lmr;

	while (end->is_client && count--) {
		must(dat_lmr_create(end->adapter.ia, DAT_MEM_TYPE_VIRTUAL,
				    (DAT_REGION_DESCRIPTION){ .for_va = end->sink }, end->job.size,
				    end->pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, &key,
				    NULL, NULL, NULL));
		must(dat_lmr_free(lmr));
	}
}

/* Gives the time that it took. */
static uint64_t run_round(const struct end *end, uint64_t count, uint64_t seed)
{
	pattern_fill(end->source, end->job.size, seed);
	memset(end->sink, 0, end->job.size);
	end->memory->counter = 0;
	end_swap(end, 0);

	const uint64_t start = clock_ns();

	if (has_pauses(&end->job))
		run_after_pauses(end, count, samples);
	else if (end->job.test == TEST_LATENCY)
		run_latency(end, count, samples);
	else if (end->job.test == TEST_STREAM)
		run_stream(end, count);
	else
		register_often(end, count);

	const uint64_t elapsed = clock_ns() - start;

	if (end->job.test != TEST_REGISTER)
		verify(end, count, seed);
	return elapsed;
}

static int compare_times(const void *left, const void *right)
{
	const uint32_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

void set_percentiles(struct result *result, uint32_t *times, uint64_t count, double ways)
{
	const uint64_t median = count / 2, p99 = count * 99 / 100;

	qsort(times, count, sizeof(times[0]), compare_times);
	result->median_ns = times[median] / ways;
	result->p99_ns = times[p99] / ways;
}

static double mean_of(const uint32_t *times, uint64_t count)
{
	double sum = 0;

	for (uint64_t i = 0; i < count; i++)
		sum += times[i];
	return sum / (double)count;
}

static struct result summarise(const struct job *job, uint64_t count, uint64_t elapsed)
{
	const double ways = is_ping_pong(job) ? 2 : 1;
	struct result result = { .operations = count,
				 .mean_ns = (double)elapsed / (double)(count + is_ping_pong(job)) /
					    ways };

	if (has_pauses(job))
		result.mean_ns = mean_of(samples, count) / ways;
	if (job->test == TEST_LATENCY)
		set_percentiles(&result, samples, count, ways);
	return result;
}

/* Rounds grow until one is long enough to size the last, which alone counts. */
static struct result run_rounds(const struct end *end, uint64_t duration)
{
	const uint64_t most = end->job.test == TEST_LATENCY ? SAMPLES_MAX : UINT32_MAX;
	uint64_t count = FIRST_COUNT, seed = 0, elapsed;

	if (!end->is_client) {
		while ((count = end_swap(end, 0)))
			run_round(end, count, ++seed);
		return (struct result){ 0 };
	}
	for (bool is_last = false;;) {
		end_swap(end, count);
		elapsed = run_round(end, count, ++seed);
		if (is_last)
			break;
		is_last = elapsed > duration / 16 || count == most;
		count = is_last ? (uint64_t)((double)count * (double)duration / (double)elapsed)
				: 4 * count;
		count = count < FIRST_COUNT ? FIRST_COUNT : count > most ? most : count;
	}
	end_swap(end, 0);
	return summarise(&end->job, count, elapsed);
}

static double resident_bytes(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128], *resident = NULL;

	if (file && fgets(line, sizeof(line), file))
		resident = strchr(line, ' ');
	if (file)
		fclose(file);
	return resident ? strtod(resident, NULL) * getpagesize() : 0;
}

static struct result connect_many(struct end *end)
{
	const double count = end->job.connections + end->job.idle, before = resident_bytes();
	const uint64_t start = clock_ns();

	end_connect(end);

	const uint64_t elapsed = clock_ns() - start;

	greet_all(end);
	return (struct result){ .operations = (uint64_t)count,
				.mean_ns = (double)elapsed / count,
				.resident_bytes = (resident_bytes() - before) / count };
}

struct result measure(struct end *end, uint64_t duration_ms)
{
	struct result result;

	if (end->job.op == OP_ATOMIC && !end->has_atomics)
		return (struct result){ .skipped = "an end does not offer atomics" };
	end_prepare(end);
	if (end->job.test == TEST_CONNECT) {
		result = connect_many(end);
	} else {
		end_connect(end);
		greet_all(end);
		result = run_rounds(end, duration_ms * NS_PER_MS);
	}
	end_release(end);
	return result;
}
