/* SPDX-License-Identifier: BSD-2-Clause */
/* The lines that scripts written for DAPL's dtest wait for, or cut their figures from. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "test/tools/dtest/dtest.h"

static double microseconds(uint64_t ns)
{
	return (double)ns / (double)NS_PER_US;
}

void classic_print_listening(void)
{
	printf("%d Server is waiting for client connection to send server info\n", getpid());
}

void classic_print_connected(void)
{
	printf("%d CONNECTED!\n", getpid());
}

static void print_pingpong(const char *kind, const struct tally *tally)
{
	const double total = microseconds(tally->ns);

	if (tally->transfers)
		printf("%d: %s PingPong: (%" PRIu64 " x %" PRIu64
		       ") Total %6.2f us: latency %3.2f us, BW %4.2f MB/s\n",
		       getpid(), kind, tally->transfers / 2, tally->bytes / tally->transfers, total,
		       total / (double)tally->transfers, (double)tally->bytes / total);
}

static void print_stream(const struct run *run, const struct tally *tally)
{
	const double total = microseconds(tally->ns);

	if (tally->transfers && !(run->server && run->plan.one_way))
		printf("%d: RDMA write (%s-direction): Total=%6.2f usec, itime=%6.2f us, poll=0, %" PRIu64
		       " x %u, %4.2f MB/sec\n",
		       getpid(), run->plan.one_way ? "uni" : "bi", total,
		       total / (double)tally->transfers, tally->transfers, run->plan.size,
		       (double)tally->bytes / total);
}

void classic_print_results(const struct run *run)
{
	print_pingpong("Message", &run->tallies[PURPOSE_MESSAGE]);
	if (run->plan.sweep_step == UNSET)
		print_pingpong("RDMA write", &run->tallies[PURPOSE_WRITE_PINGPONG]);
	print_stream(run, &run->tallies[PURPOSE_WRITE]);
	print_stream(run, &run->tallies[PURPOSE_WRITE_IMMEDIATE]);
}

void classic_print_size(const struct tally *tally)
{
	print_pingpong("RDMA write", tally);
}

static uint64_t time_in(const struct run *run, const char *call)
{
	for (size_t i = 0; i < MAX_TIMED_CALLS && run->call_times[i].name; i++)
		if (!strcmp(run->call_times[i].name, call))
			return run->call_times[i].ns;
	return 0;
}

void classic_print_times(const struct run *run)
{
	static const struct {
		const char *label, *call;
	} steps[] = {
		{ "open:", "dat_ia_open" },	     { "close:", "dat_ia_close" },
		{ "PZ create:", "dat_pz_create" },   { "PZ free:", "dat_pz_free" },
		{ "LMR create:", "dat_lmr_create" }, { "LMR free:", "dat_lmr_free" },
		{ "EVD create:", "dat_evd_create" }, { "EVD free:", "dat_evd_free" },
		{ "EP create:", "dat_ep_create" },   { "EP free:", "dat_ep_free" },
	};
	const struct tally *reads = &run->tallies[PURPOSE_READ];
	const uint64_t connecting = time_in(run, "connecting");
	uint64_t total = 0;

	if (reads->transfers)
		printf("%d: RDMA read:   Total=%10.2f usec,   %" PRIu64
		       " bursts, itime=%10.2f usec, pc=0\n",
		       getpid(), microseconds(reads->ns), reads->transfers,
		       microseconds(reads->ns) / (double)reads->transfers);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		const uint64_t ns = time_in(run, steps[i].call);

		printf("%d: %-11s%10.2f usec\n", getpid(), steps[i].label, microseconds(ns));
		total += ns;
	}
	if (connecting)
		printf("%d: connect:   %10.2f usec, poll_cnt=0\n", getpid(),
		       microseconds(connecting));
	printf("%d: TOTAL:     %10.2f usec\n", getpid(), microseconds(total));
}

void classic_print_verdict(const struct run *run)
{
	printf("%d: DAPL Test Complete. %s\n", getpid(), run->failed ? "FAILED" : "PASSED");
}
