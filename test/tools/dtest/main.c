/* SPDX-License-Identifier: BSD-2-Clause */
/* dtest: RDMA write, RDMA read and ping-pong between two DAT endpoints. */
#include <inttypes.h>
#include <stdlib.h>

#include "test/tools/dtest/dtest.h"

#define PROGRESS_INTERVAL_NS (5 * NS_PER_SECOND)

static bool run_round(struct run *run)
{
	if (run->plan.mode == MODE_WRITE_PINGPONG)
		return phase_write_pingpong(run);
	if (!phase_write(run))
		return false;
	if (run->plan.mode == MODE_WRITE)
		return true;
	/* Without RDMA read, a classic peer leaves out the messages as well. */
	if (run->plan.lacks_read)
		return run->classic_peer || phase_message_pingpong(run);
	return phase_read(run) && phase_message_pingpong(run);
}

static bool run_rounds(struct run *run)
{
	uint64_t last_progress = run->start_ns = clock_ns();

	if (run->classic_peer)
		return run_round(run);
	do {
		/* The turn also tells each end that the other found its data right. */
		if (!run_round(run) || !control_take_turn(run))
			return false;
		run->round++;
		if (clock_ns() - last_progress >= PROGRESS_INTERVAL_NS) {
			last_progress = clock_ns();
			printf("%" PRIu64 " s: %" PRIu64 " rounds, %" PRIu64 " bytes verified\n",
			       (last_progress - run->start_ns) / NS_PER_SECOND, run->round,
			       run->verified_bytes);
		}
	} while (run->plan.seconds != UNSET && !run->stopping);
	return true;
}

static bool run_test(struct run *run)
{
	bool connected = run->server ? resources_create(run) && connection_accept(run)
				     : greeting_receive(run) && resources_create(run) &&
					       connection_request(run);

	if (!connected || !control_exchange_buffers(run))
		return false;
	classic_print_connected();
	print_plan(run);
	return run_rounds(run) && connection_close(run);
}

int main(int argc, char **argv)
{
	static struct run run;

	options_parse(&run.options, argc, argv);
	run.server = !run.options.host;
	run.plan = run.options.wanted;
	setvbuf(stdout, NULL, _IOLBF, 0);
	interrupts_catch();

	if (run_test(&run)) {
		print_results(&run);
		classic_print_results(&run);
	} else {
		connection_abort(&run);
		report_evds(&run);
	}
	resources_release(&run);
	if (run.options.show_times) {
		print_call_times(&run);
		classic_print_times(&run);
	}
	classic_print_verdict(&run);
	printf("Test Complete. %s\n", run.failed ? "FAILED" : "PASSED");
	return run.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
