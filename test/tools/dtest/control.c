/* SPDX-License-Identifier: BSD-2-Clause */
/* Control messages: the first names each end's buffer, and the rest keep the ends in step. */
#include <endian.h>
#include <string.h>

#include "test/tools/dtest/dtest.h"

static uint32_t control_length(const struct run *run)
{
	return run->classic_peer ? offsetof(struct control_message, stop)
				 : sizeof(struct control_message);
}

bool wants_to_stop(const struct run *run)
{
	uint32_t seconds = run->plan.seconds;

	if (!run->start_ns || seconds == UNSET)
		return false;
	return interrupts_seen() ||
	       (seconds && clock_ns() - run->start_ns >= seconds * NS_PER_SECOND);
}

static bool control_send(struct run *run)
{
	run->stopping = run->stopping || wants_to_stop(run);

	const struct control_message message = {
		.address = htobe64((uintptr_t)run->exposed.bytes),
		.length = htobe32(run->slot_count * run->slot_size),
		.rmr_context = htobe32(run->exposed.rmr_context),
		.stop = htobe64(run->stopping),
	};

	if (!request_settle(run))
		return false;
	memcpy(run->control.bytes + sizeof(message), &message, sizeof(message));
	return request_post(
		run, (struct request){ .purpose = PURPOSE_CONTROL, .length = control_length(run) });
}

static bool control_receive(struct run *run)
{
	struct control_message message = { 0 };
	DAT_EVENT event;

	if (!receive_next(run, "the peer's control message", control_length(run), &event))
		return false;
	if (event.event_number != DAT_DTO_COMPLETION_EVENT)
		return fail_on_event(run, "the peer's control message", run->receive_evd, &event);
	memcpy(&message, run->inbox.bytes, control_length(run));
	run->stopping = run->stopping || message.stop;
	return true;
}

/*
 * The client speaks and the server answers. Afterwards everything that the peer wrote before its
 * turn is in place, and the ends agree on run->stopping.
 */
bool control_take_turn(struct run *run)
{
	if (run->server)
		return control_receive(run) && control_send(run);
	return control_send(run) && control_receive(run);
}

static bool learn_remote_buffer(struct run *run)
{
	struct control_message message;
	DAT_EVENT event;

	if (!receive_complete(run, "the address of the peer's buffer", control_length(run), &event))
		return false;
	memcpy(&message, run->control.bytes, sizeof(message));
	run->remote = (DAT_RMR_TRIPLET){
		.virtual_address = be64toh(message.address),
		.segment_length = be32toh(message.length),
		.rmr_context = be32toh(message.rmr_context),
	};
	return true;
}

static bool offer_own_buffer(struct run *run)
{
	plan_apply_defaults(&run->plan);
	if (run->plan.mode == MODE_WRITE_PINGPONG && run->plan.sweep_step != UNSET &&
	    run->plan.sweep_step > run->plan.size)
		return fail(run, "the increment (-i %u) is larger than the size (-b %u)",
			    run->plan.sweep_step, run->plan.size);
	if (!buffers_create(run))
		return false;
	for (int i = 0; i < RECEIVE_DEPTH; i++)
		if (!receive_post(run, &run->inbox, inbox_size(run)))
			return false;
	return control_send(run);
}

/* A classic peer moves its own size whatever we offer, and counts exchanges by its own flags. */
static bool follow_classic_peer(struct run *run)
{
	struct plan *plan = &run->plan;
	uint32_t size = run->remote.segment_length;

	if (size < 1 || size > MAX_SIZE)
		return fail(run, "the peer's size, %u, is not from 1 to %u", size, MAX_SIZE);
	if (plan->size != UNSET && plan->size != size)
		printf("Using the peer's size, %u, in place of %u\n", size, plan->size);
	plan->size = size;
	if (plan->mode == MODE_WRITE_PINGPONG)
		plan->burst = run->options.classic_exchanges;
	/* Only our own stream of writes can be drawn out. */
	if (plan->mode == MODE_WRITE_PINGPONG || (run->server && plan->one_way != UNSET))
		plan->seconds = UNSET;
	return true;
}

bool control_exchange_buffers(struct run *run)
{
	if (run->classic_peer)
		return learn_remote_buffer(run) && follow_classic_peer(run) &&
		       offer_own_buffer(run);
	/* The client goes first, as iWARP prefers. */
	if (run->server)
		return learn_remote_buffer(run) && offer_own_buffer(run);
	return offer_own_buffer(run) && learn_remote_buffer(run);
}
