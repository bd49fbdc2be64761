// SPDX-License-Identifier: BSD-2-Clause
/* The figures, as a table or as JSON. Each line is printed as soon as it is known. */
#include <ctype.h>

#include "test/tools/datperf/perf.h"

static bool moves_data(const struct job *job)
{
	return job->test == TEST_LATENCY || job->test == TEST_STREAM;
}

void report_begin(const struct options *options, const char *ia_name)
{
	if (!options->json) {
		printf("datperf on %s, waiting by %s. A ping-pong's times are one way.\n\n",
		       ia_name, waiting_names[options->job.waiting]);
		printf("%-9s%-7s%10s%12s%12s%12s%12s%11s\n", "Test", "Op", "Bytes", "Mean us",
		       "Median us", "99% us", "Per second", "MB/s");
		return;
	}
	fputs("{\"provider\": \"", stdout);
	for (const unsigned char *letter = (const void *)ia_name; *letter; letter++)
		printf(isprint(*letter) && *letter != '"' && *letter != '\\' ? "%c" : "\\u%04x",
		       *letter);
	fputs("\", \"results\": [", stdout);
}

static void print_column(int width, int decimals, double value)
{
	if (value > 0)
		printf("%*.*f", width, decimals, value);
	else
		printf("%*s", width, "-");
}

static void print_row(const struct job *job, const struct result *result)
{
	const double per_second = result->skipped ? 0 : NS_PER_SECOND / result->mean_ns;

	printf("%-9s%-7s", test_names[job->test], moves_data(job) ? op_names[job->op] : "-");
	print_column(10, 0, job->test == TEST_CONNECT ? 0 : job->size);
	if (result->skipped) {
		printf("  skipped: %s\n", result->skipped);
		return;
	}
	print_column(12, 3, result->mean_ns / NS_PER_US);
	print_column(12, 3, result->median_ns / NS_PER_US);
	print_column(12, 3, result->p99_ns / NS_PER_US);
	print_column(12, 0, per_second);
	print_column(11, 1, moves_data(job) ? per_second * job->size / 1e6 : 0);
	if (job->test == TEST_CONNECT)
		printf("  %u connections, %.1f KiB resident each", job->connections + job->idle,
		       result->resident_bytes / 1024);
	putchar('\n');
}

static void print_json(const struct job *job, const struct result *result)
{
	static bool follows;

	printf("%s\n  {\"test\": \"%s\", \"wait\": \"%s\", \"connections\": %u, \"idle\": %u",
	       follows ? "," : "", test_names[job->test], waiting_names[job->waiting],
	       job->connections, job->idle);
	follows = true;
	if (job->threads)
		printf(", \"threads\": %u, \"separate\": %s, \"beside\": %u", job->threads,
		       job->separate ? "true" : "false", job->beside);
	if (job->mapped)
		fputs(", \"mapped\": true", stdout);
	if (job->pause_us)
		printf(", \"pause_us\": %u", job->pause_us);
	if (moves_data(job))
		printf(", \"op\": \"%s\"", op_names[job->op]);
	if (job->test != TEST_CONNECT)
		printf(", \"bytes\": %u", job->size);
	if (result->skipped) {
		printf(", \"skipped\": \"%s\"}", result->skipped);
		return;
	}
	printf(", \"operations\": %llu, \"mean_us\": %.4f, \"per_second\": %.1f",
	       (unsigned long long)result->operations, result->mean_ns / NS_PER_US,
	       NS_PER_SECOND / result->mean_ns);
	if (job->test == TEST_LATENCY)
		printf(", \"median_us\": %.4f, \"p99_us\": %.4f", result->median_ns / NS_PER_US,
		       result->p99_ns / NS_PER_US);
	if (moves_data(job))
		printf(", \"mb_per_second\": %.1f", job->size * 1e3 / result->mean_ns);
	if (job->test == TEST_CONNECT)
		printf(", \"resident_bytes\": %.0f", result->resident_bytes);
	putchar('}');
}

void report_result(const struct options *options, const struct job *job,
		   const struct result *result)
{
	(options->json ? print_json : print_row)(job, result);
	fflush(stdout);
}

void report_end(const struct options *options)
{
	if (options->json)
		puts("\n]}");
}
