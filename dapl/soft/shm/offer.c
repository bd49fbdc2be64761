// SPDX-License-Identifier: BSD-2-Clause
/*
 * A large payload is offered by its address, and copied once: the receiver pulls the first half
 * while the sender, if it is polling, pushes the second. The sender's output waits for the verdict.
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

/* An RMR's key dies in calls that cannot wait for a copy. */
static bool can_be_lent(const struct span *span)
{
	return span->count == 1 && (span->region->rights & RIGHT_LOCAL);
}

/* The sender. */

bool offer_make(struct channel *channel, const struct fragment *fragment,
		const struct span *payload, struct terms *out)
{
	if (fragment->length < OFFER_MIN || !can_be_lent(payload))
		return false;
	channel->offered = payload->parts[0];
	channel->offers_response = fragment->verb == VERB_READ_RESPONSE;
	*out = (struct terms){ .memory = (uintptr_t)channel->offered.iov_base,
			       .key = payload->region->key };
	place(out->tail, (char *)channel->offered.iov_base + body_of(fragment->length), TAIL_SIZE);
	direct_lend(channel, payload->region);
	channel->own->offer.state = OFFER_OPEN;
	channel->own->offer.key = out->key;
	return true;
}

static void help(struct channel *channel, struct offer *offer)
{
	const uint32_t length = (uint32_t)channel->offered.iov_len, half = first_half(length);
	uint32_t invited = OFFER_INVITED;
	struct span rest;

	span_set(&rest, (char *)channel->offered.iov_base + half, body_of(length) - half);
	direct_begin(channel, offer->landing_key, offer->landing);
	if (atomic_compare_exchange_strong(&offer->state, &invited, OFFER_HELPING))
		offer->state = direct_copy(channel, true, &rest) ? OFFER_HELPED : OFFER_UNHELPED;
	direct_end(channel);
	channel_notify(channel, INTEREST_INPUT);
	progress_expect_more(channel->link.sia);
}

void offer_tend(struct channel *channel)
{
	struct offer *offer = &channel->own->offer;
	const enum offer_state state = offer->state;

	if (state == OFFER_INVITED && offer->key && channel->may_copy) {
		help(channel, offer);
	} else if (state == OFFER_TAKEN || state == OFFER_DECLINED) {
		channel->offered.iov_len = 0;
		channel->declined = state == OFFER_DECLINED;
		if (state == OFFER_TAKEN) {
			channel->link.cursor = channel->past_offer;
			flow_confirm(&channel->link, channel->peer->acted);
		}
		outbound_sent(&channel->link);
	}
}

void offer_withdraw(struct channel *channel, uint32_t key)
{
	struct link *link = &channel->link;

	if (!channel_is_offering(channel) || channel->own->offer.key != key)
		return;
	channel->own->offer.key = 0;
	offer_tend(channel);
	if (!channel_is_offering(channel))
		return;
	if (channel->offers_response) {
		link_fail(link, FAULT_FETCH_KEY);
		return;
	}

	const struct cursor *past = &channel->past_offer;

	queue_at(&link->ep->requests, past->request - (past->stage == STAGE_BETWEEN))->failure =
		DAT_DTO_ERR_LOCAL_PROTECTION;
	link_fail(link, FAULT_LOCAL_BUFFER);
}

/* The receiver. */

static bool pull(struct channel *channel, const struct terms *terms, const struct span *sink,
		 uint32_t offset, uint32_t length)
{
	const struct offer *offer = &channel->peer->offer;
	const struct iovec source = { (void *)(uintptr_t)(terms->memory + offset), length };
	struct span part;

	if (sink->count == 1)
		span_set(&part, (char *)sink->parts[0].iov_base + offset, length);
	direct_begin(channel, terms->key, source);

	/* Pairs with shm_revoke(). The second look is for a sender that has lost patience. */
	const bool copied = offer->key == terms->key &&
			    direct_copy(channel, false, sink->count == 1 ? &part : sink) &&
			    offer->key == terms->key;

	direct_end(channel);
	return copied;
}

/* No invitation stays open once the lock is released, so the landing is then known to be in use. */
static void pull_first_half(struct channel *channel, const struct terms *terms,
			    const struct span *sink, uint32_t length)
{
	struct offer *offer = &channel->peer->offer;
	const uint32_t half = first_half(length);
	uint32_t invited = OFFER_INVITED;

	direct_lend(channel, sink->region);
	offer->landing =
		(struct iovec){ (char *)sink->parts[0].iov_base + half, body_of(length) - half };
	offer->landing_key = sink->region->key;
	offer->state = OFFER_INVITED;
	channel->pulled = pull(channel, terms, sink, 0, half) ? half : 0;
	atomic_compare_exchange_strong(&offer->state, &invited, OFFER_UNHELPED);
}

static bool give_verdict(struct channel *channel, enum offer_state verdict)
{
	channel->pulled = 0;
	channel->peer->offer.state = verdict;
	channel_notify(channel, INTEREST_ROOM);
	progress_expect_more(channel->link.sia);
	return true;
}

bool offer_take(struct channel *channel, const struct fragment *fragment, const struct terms *terms)
{
	struct link *link = &channel->link;
	const struct offer *offer = &channel->peer->offer;
	const uint32_t body = body_of(fragment->length);
	struct span sink;

	if (offer->state == OFFER_HELPING)
		return false;
	if (fragment->length < OFFER_MIN || !channel->may_copy ||
	    inbound_would_hold(link, fragment))
		return give_verdict(channel, OFFER_DECLINED);
	if (!inbound_begin(link, fragment) || !inbound_locate(link, fragment, 0, body, &sink))
		return true;
	if (offer->state == OFFER_OPEN && can_be_lent(&sink))
		pull_first_half(channel, terms, &sink, fragment->length);

	const enum offer_state state = offer->state;
	const uint32_t pulled = sink.count == 1 ? MIN(channel->pulled, body) : 0;

	if (state == OFFER_HELPING) {
		progress_expect_more(link->sia);
		return false;
	}
	if (!(state == OFFER_HELPED && pulled) &&
	    !pull(channel, terms, &sink, pulled, body - pulled))
		return give_verdict(channel, OFFER_DECLINED);
	inbound_end(link, fragment, terms->tail, TAIL_SIZE);
	channel_tell_acted(channel);
	return give_verdict(channel, OFFER_TAKEN);
}
