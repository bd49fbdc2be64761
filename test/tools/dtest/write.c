/* SPDX-License-Identifier: BSD-2-Clause */
/* A stream of RDMA writes, most of them without a completion event. */
#include <string.h>

#include "test/tools/dtest/dtest.h"

/* What a classic peer sends and expects; ours add the number of the batch's first write. */
#define IMMEDIATE_BASE 0x7777U

static const char what[] = "RDMA write";

static bool uses_immediate(const struct run *run)
{
	return run->plan.mode == MODE_WRITE && !run->plan.lacks_immediate;
}

static bool we_write(const struct run *run)
{
	return !run->plan.one_way || !run->server;
}

static bool peer_writes(const struct run *run)
{
	return !run->plan.one_way || run->server;
}

static bool write_post(struct run *run, uint64_t number, uint32_t slot, bool last,
		       uint32_t immediate)
{
	const struct request request = {
		.purpose = last && uses_immediate(run) ? PURPOSE_WRITE_IMMEDIATE : PURPOSE_WRITE,
		.slot = slot,
		.length = run->plan.size,
		.immediate = immediate,
		.suppress = (number + 1) % run->options.signal_rate != 0,
	};

	return request_post(run, request);
}

static bool receive_immediate(struct run *run, uint32_t expected)
{
	DAT_IB_EXTENSION_EVENT_DATA extension;
	DAT_EVENT event;

	if (!receive_next(run, "immediate data", run->plan.size, &event))
		return false;
	memcpy(&extension, event.event_extension_data,
	       offsetof(DAT_IB_EXTENSION_EVENT_DATA, remote_ah));
	if ((int)event.event_number != DAT_IB_DTO_EVENT ||
	    extension.type != DAT_IB_RDMA_WRITE_IMMED_DATA)
		return fail_on_event(run, "immediate data", run->receive_evd, &event);
	if (extension.val.immed.data != expected)
		return fail(run, "the immediate data is 0x%x, not 0x%x", extension.val.immed.data,
			    expected);
	return true;
}

/* Returns once the writes of both ends are in place. */
static bool finish_writes(struct run *run, uint32_t immediate)
{
	if (uses_immediate(run) && peer_writes(run) && !receive_immediate(run, immediate))
		return false;
	return control_take_turn(run);
}

static struct tally *write_tally(struct run *run)
{
	return &run->tallies[uses_immediate(run) ? PURPOSE_WRITE_IMMEDIATE : PURPOSE_WRITE];
}

/* Each write of a batch has a slot of its own, so that the peer can verify all of them. */
static bool write_batch(struct run *run, uint32_t first, uint32_t count)
{
	uint32_t outgoing = we_write(run) ? count : 0;
	uint32_t incoming = peer_writes(run) ? count : 0;

	if (!request_settle(run))
		return false;
	for (uint32_t i = 0; i < outgoing; i++)
		data_fill(run, slot_at(run, &run->local, i), what,
			  own_seed(run, PURPOSE_WRITE, first + i));

	uint64_t start = clock_ns();

	for (uint32_t i = 0; i < outgoing; i++)
		if (!write_post(run, first + i, i, i + 1 == count, IMMEDIATE_BASE + first))
			return false;
	if (!finish_writes(run, IMMEDIATE_BASE + first))
		return false;
	tally_add(write_tally(run), outgoing + incoming, run->plan.size, start);

	for (uint32_t i = 0; i < incoming; i++)
		if (!data_verify(run, slot_at(run, &run->exposed, i), run->plan.size, what,
				 peer_seed(run, PURPOSE_WRITE, first + i)))
			return false;
	return control_take_turn(run);
}

/* A classic peer takes any number of writes to one place, and then waits to be told. */
static bool write_to_classic_peer(struct run *run)
{
	bool timed = run->plan.seconds != UNSET;
	bool last = !we_write(run) || (!run->plan.burst && !timed && !uses_immediate(run));
	uint64_t start = clock_ns();
	uint64_t count = 0;

	data_fill(run, run->local.bytes, what, 0);
	for (; !last; count++) {
		last = timed ? wants_to_stop(run) : count + 1 >= run->plan.burst;
		if (!write_post(run, count, 0, last, IMMEDIATE_BASE))
			return false;
	}
	if (!finish_writes(run, IMMEDIATE_BASE))
		return false;
	tally_add(write_tally(run), count, run->plan.size, start);
	return true;
}

bool phase_write(struct run *run)
{
	if (run->classic_peer)
		return write_to_classic_peer(run);
	for (uint32_t done = 0; done < run->plan.burst && !run->stopping; done += run->slot_count) {
		uint32_t left = run->plan.burst - done;

		if (!write_batch(run, done, left < run->slot_count ? left : run->slot_count))
			return false;
	}
	return true;
}
