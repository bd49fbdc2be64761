/* SPDX-License-Identifier: BSD-2-Clause */
/* Saying what will be done, and what was. */
#include <inttypes.h>

#include "test/tools/dtest/dtest.h"

void tally_add(struct tally *tally, uint64_t transfers, uint32_t size, uint64_t start_ns)
{
	tally->transfers += transfers;
	tally->bytes += transfers * size;
	tally->ns += clock_ns() - start_ns;
}

void print_tally(const char *name, const struct tally *tally)
{
	double microseconds = (double)tally->ns / (double)NS_PER_US;

	if (!tally->transfers)
		return;
	printf("%s: %" PRIu64 " transfers, %" PRIu64 " bytes, %.2f us each, %.2f MB/s\n", name,
	       tally->transfers, tally->bytes, microseconds / (double)tally->transfers,
	       (double)tally->bytes / microseconds);
}

static void print_omissions(const struct run *run)
{
	const struct plan *plan = &run->plan;

	if (plan->mode == MODE_WRITE && plan->lacks_immediate)
		puts("Immediate data is skipped: an IA lacks DAT_IB_IMMED_DATA, so plain writes are used");
	if (plan->mode == MODE_ALL && plan->lacks_read)
		printf("RDMA read is skipped%s: an IA lacks DAT_IB_RDMA_READ\n",
		       run->classic_peer ? ", and so is the message ping-pong" : "");
	if (run->classic_peer && run->options.wanted.seconds != UNSET && plan->seconds == UNSET)
		puts("--seconds is skipped: DAPL's dtest sets the length of this run");
}

void print_plan(const struct run *run)
{
	static const char *const modes[] = {
		[MODE_ALL] = "RDMA write, RDMA read and message ping-pong",
		[MODE_WRITE] = "RDMA write",
		[MODE_WRITE_PINGPONG] = "RDMA write ping-pong",
	};
	const struct plan *plan = &run->plan;
	struct text duration = { "" };

	if (plan->seconds == 0)
		duration = text_format(", until interrupted");
	else if (plan->seconds != UNSET)
		duration = text_format(", for %u s", plan->seconds);
	print_omissions(run);
	printf("Running %s: size %u, burst %u%s%s\n", modes[plan->mode], plan->size, plan->burst,
	       plan->one_way ? ", one way" : "", duration.text);
}

void print_results(const struct run *run)
{
	print_tally("RDMA write", &run->tallies[PURPOSE_WRITE]);
	print_tally("RDMA write with immediate data", &run->tallies[PURPOSE_WRITE_IMMEDIATE]);
	print_tally("RDMA read", &run->tallies[PURPOSE_READ]);
	print_tally("Message ping-pong", &run->tallies[PURPOSE_MESSAGE]);
	print_tally("RDMA write ping-pong", &run->tallies[PURPOSE_WRITE_PINGPONG]);
	if (run->classic_peer && !run->verified_bytes)
		puts("The data was not verified: the peer is DAPL's dtest");
	else
		printf("%" PRIu64 " bytes verified at this end\n", run->verified_bytes);
}

void print_call_times(const struct run *run)
{
	for (size_t i = 0; i < MAX_TIMED_CALLS && run->call_times[i].name; i++) {
		const struct call_time *entry = &run->call_times[i];

		printf("%-20s %2u x %12.2f us\n", entry->name, entry->calls,
		       (double)entry->ns / (double)NS_PER_US / entry->calls);
	}
}
