// SPDX-License-Identifier: BSD-2-Clause
/*
 * A large payload is announced by its address, and copied once: the receiver pulls the first half
 * while the sender, if it is polling, pushes the second. The sender's output waits for the result.
 */
#include "dapl/soft/shm/channel.h"

enum {
	PAGE = 4096
};

static uint32_t body_of(uint32_t length)
{
	return length - TAIL_SIZE;
}

static uint32_t first_half(uint32_t length)
{
	return body_of(length) / 2 / PAGE * PAGE;
}

static bool expose(struct channel *channel, const struct span *span)
{
	return span->count == 1 && exposure_add(channel, span->region);
}

/* The sender. */

bool rendezvous_begin(struct channel *channel, const struct fragment *fragment,
		      const struct span *payload, struct descriptor *out)
{
	if (!expose(channel, payload))
		return false;
	channel->rendezvous_source = payload->parts[0];
	channel->rendezvous_is_response = fragment->verb == VERB_READ_RESPONSE;
	*out = (struct descriptor){ .memory = (uintptr_t)channel->rendezvous_source.iov_base,
				    .key = payload->region->key,
				    .length = fragment->length };
	place(out->tail, (char *)channel->rendezvous_source.iov_base + body_of(fragment->length),
	      TAIL_SIZE);
	channel->own->rendezvous.state = RENDEZVOUS_OPEN;
	channel->own->rendezvous.key = out->key;
	return true;
}

static void push_second_half(struct channel *channel, struct rendezvous *rendezvous)
{
	const uint32_t length = (uint32_t)channel->rendezvous_source.iov_len,
		       half = first_half(length);
	uint32_t invited = RENDEZVOUS_INVITED;
	struct span rest;

	span_set(&rest, (char *)channel->rendezvous_source.iov_base + half, body_of(length) - half);
	direct_begin(channel, rendezvous->landing_key, rendezvous->landing);
	if (atomic_compare_exchange_strong(&rendezvous->state, &invited, RENDEZVOUS_PUSHING))
		rendezvous->state = direct_copy(channel, true, &rest) ? RENDEZVOUS_PUSHED
								      : RENDEZVOUS_NOT_PUSHED;
	direct_end(channel);
	channel_notify(channel, INTEREST_INPUT);
	engine_expect_more(&channel->link);
}

void rendezvous_tend(struct channel *channel)
{
	struct rendezvous *rendezvous = &channel->own->rendezvous;
	const enum rendezvous_state state = rendezvous->state;

	if (state == RENDEZVOUS_INVITED && rendezvous->key && channel->may_copy) {
		push_second_half(channel, rendezvous);
	} else if (state == RENDEZVOUS_TAKEN || state == RENDEZVOUS_DECLINED) {
		channel->rendezvous_source.iov_len = 0;
		channel->declined = state == RENDEZVOUS_DECLINED;
		if (state == RENDEZVOUS_TAKEN) {
			channel->link.cursor = channel->past_rendezvous;
			flow_confirm(&channel->link, channel->peer->acted);
		}
		outbound_sent(&channel->link);
	}
}

void rendezvous_withdraw(struct channel *channel, uint32_t key)
{
	struct link *link = &channel->link;

	if (!channel_in_rendezvous(channel) || channel->own->rendezvous.key != key)
		return;
	channel->own->rendezvous.key = 0;
	rendezvous_tend(channel);
	if (!channel_in_rendezvous(channel))
		return;
	if (channel->rendezvous_is_response) {
		link_fail(link, FAULT_FETCH_KEY);
		return;
	}

	const struct cursor *past = &channel->past_rendezvous;

	queue_at(&link->ep->requests, past->request - (past->stage == STAGE_BETWEEN))->failure =
		DAT_DTO_ERR_LOCAL_PROTECTION;
	link_fail(link, FAULT_LOCAL_BUFFER);
}

/* The receiver. */

static bool pull(struct channel *channel, const struct descriptor *descriptor,
		 const struct span *sink, uint32_t offset, uint32_t length)
{
	const struct rendezvous *rendezvous = &channel->peer->rendezvous;
	const struct iovec source = { (void *)(uintptr_t)(descriptor->memory + offset), length };
	struct span part;

	if (sink->count == 1)
		span_set(&part, (char *)sink->parts[0].iov_base + offset, length);
	direct_begin(channel, descriptor->key, source);

	/* Pairs with shm_revoke(). The second look is for a sender that has lost patience. */
	const bool copied = rendezvous->key == descriptor->key &&
			    direct_copy(channel, false, sink->count == 1 ? &part : sink) &&
			    rendezvous->key == descriptor->key;

	direct_end(channel);
	return copied;
}

/* No invitation stays open once the lock is released, so the landing is then known to be in use. */
static void pull_first_half(struct channel *channel, const struct descriptor *descriptor,
			    const struct span *sink, uint32_t length)
{
	struct rendezvous *rendezvous = &channel->peer->rendezvous;
	const uint32_t half = first_half(length);
	uint32_t invited = RENDEZVOUS_INVITED;

	rendezvous->landing =
		(struct iovec){ (char *)sink->parts[0].iov_base + half, body_of(length) - half };
	rendezvous->landing_key = sink->region->key;
	rendezvous->state = RENDEZVOUS_INVITED;
	channel->pulled = pull(channel, descriptor, sink, 0, half) ? half : 0;
	atomic_compare_exchange_strong(&rendezvous->state, &invited, RENDEZVOUS_NOT_PUSHED);
}

static bool give_result(struct channel *channel, enum rendezvous_state result)
{
	channel->pulled = 0;
	channel->peer->rendezvous.state = result;
	channel_notify(channel, INTEREST_ROOM);
	engine_expect_more(&channel->link);
	return true;
}

bool rendezvous_take(struct channel *channel, const struct fragment *fragment,
		     const struct descriptor *descriptor)
{
	struct link *link = &channel->link;
	const struct rendezvous *rendezvous = &channel->peer->rendezvous;
	const uint32_t body = body_of(fragment->length);
	struct span sink;

	if (rendezvous->state == RENDEZVOUS_PUSHING)
		return false;
	if (fragment->length < RENDEZVOUS_MIN || !channel->may_copy ||
	    inbound_would_hold(link, fragment))
		return give_result(channel, RENDEZVOUS_DECLINED);
	if (!inbound_begin(link, fragment) || !inbound_locate(link, fragment, 0, body, &sink))
		return true;
	if (rendezvous->state == RENDEZVOUS_OPEN && expose(channel, &sink))
		pull_first_half(channel, descriptor, &sink, fragment->length);

	const enum rendezvous_state state = rendezvous->state;
	const uint32_t pulled = sink.count == 1 ? MIN(channel->pulled, body) : 0;

	if (state == RENDEZVOUS_PUSHING) {
		engine_expect_more(link);
		return false;
	}
	if (!(state == RENDEZVOUS_PUSHED && pulled) &&
	    !pull(channel, descriptor, &sink, pulled, body - pulled))
		return give_result(channel, RENDEZVOUS_DECLINED);
	inbound_end(link, fragment, descriptor->tail, TAIL_SIZE);
	ring_tell_acted(channel);
	return give_result(channel, RENDEZVOUS_TAKEN);
}
