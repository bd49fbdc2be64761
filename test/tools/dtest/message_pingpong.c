/* SPDX-License-Identifier: BSD-2-Clause */
/* A message goes to and fro, by send and receive. */
#include "test/tools/dtest/dtest.h"

/* Both are fixed by a classic peer, which posts its receives only when this phase begins. */
#define EXCHANGE_COUNT 100
#define CLASSIC_PREPARATION_MS 1000

static const char what[] = "a ping-pong message";

static bool message_send(struct run *run, uint32_t number)
{
	if (!request_settle(run))
		return false;
	data_fill(run, run->local.bytes, "message", own_seed(run, PURPOSE_MESSAGE, number));
	return request_post(
		run, (struct request){ .purpose = PURPOSE_MESSAGE, .length = run->plan.size });
}

static bool message_receive(struct run *run, uint32_t number)
{
	DAT_EVENT event;

	return receive_next(run, what, run->plan.size, &event) &&
	       data_verify(run, run->inbox.bytes, run->plan.size, what,
			   peer_seed(run, PURPOSE_MESSAGE, number));
}

bool phase_message_pingpong(struct run *run)
{
	uint64_t start = 0;

	if (run->classic_peer && !run->server)
		sleep_ms(CLASSIC_PREPARATION_MS);
	for (uint32_t i = 0; i < EXCHANGE_COUNT; i++) {
		bool exchanged = run->server ? message_receive(run, i) && message_send(run, i)
					     : message_send(run, i) && message_receive(run, i);

		if (!exchanged)
			return false;
		/* The first exchange includes the wait for the peer to begin. */
		if (i == 0)
			start = clock_ns();
	}
	tally_add(&run->tallies[PURPOSE_MESSAGE], UINT64_C(2) * (EXCHANGE_COUNT - 1),
		  run->plan.size, start);
	return true;
}
