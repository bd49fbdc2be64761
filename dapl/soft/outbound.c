// SPDX-License-Identifier: BSD-2-Clause
/* From an EP's requests, and the responses that it owes, to fragments. */
#include <stdlib.h>

#include "dapl/soft/soft.h"

#define FENCES (DAT_COMPLETION_BARRIER_FENCE_FLAG | DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG)

enum {
	FIRST_RESPONSES = 8
};

static struct response *response_at(const struct link *link, uint32_t position)
{
	return &link->responses[position & (link->responses_size - 1)];
}

static bool responses_grow(struct link *link)
{
	const uint32_t size = MAX(2 * link->responses_size, FIRST_RESPONSES);
	struct response *grown = malloc(size * sizeof(*grown));

	if (!grown)
		return false;
	for (uint32_t at = link->cursor.response; at != link->responses_tail; at++)
		grown[at & (size - 1)] = *response_at(link, at);
	free(link->responses);
	link->responses = grown;
	link->responses_size = size;
	return true;
}

enum fault outbound_owe(struct link *link, const struct response *response)
{
	const uint32_t owed = link->responses_tail - link->cursor.response;

	if (owed >= link->response_limit)
		return FAULT_TOO_MANY_FETCHES;
	if (owed == link->responses_size && !responses_grow(link))
		return FAULT_NO_MEMORY;
	*response_at(link, link->responses_tail++) = *response;
	return FAULT_NONE;
}

/* Sizes the next fragment of a message, so that the tail is never split between two. */
static void cut(struct fragment *fragment, uint32_t rest, uint32_t limit)
{
	fragment->last = rest <= limit;
	fragment->length = fragment->last ? rest : MIN(limit, rest - TAIL_SIZE);
}

static bool next_response(struct link *link, struct cursor *cursor, uint32_t limit,
			  struct fragment *fragment, struct span *payload)
{
	const struct response *response = response_at(link, cursor->response);

	if (response->is_atomic) {
		fragment->verb = VERB_ATOMIC_RESPONSE;
		fragment->atomic.id = response->sink_key;
		fragment->atomic.operand = response->address;
	} else {
		fragment->verb = VERB_READ_RESPONSE;
		fragment->key = response->sink_key;
		fragment->address = response->sink_address + cursor->offset;
		cut(fragment, response->length - cursor->offset, limit);
	}
	if (fragment->length) {
		struct region *region = keys_find(&link->sia->keys, response->key);
		const enum denial denial =
			region_check(region, link->ep->pz, DAT_MEM_PRIV_REMOTE_READ_FLAG,
				     response->address, response->length);

		if (denial) {
			link_fail(link, fault_of_denial(denial, false));
			return false;
		}
		span_set(payload, region_at(region, response->address + cursor->offset),
			 fragment->length);
		payload->region = region;
	}
	cursor->stage = fragment->last ? STAGE_BETWEEN : STAGE_RESPONSE;
	cursor->offset = fragment->last ? 0 : cursor->offset + fragment->length;
	cursor->response += fragment->last;
	cursor->favours_request = true;
	return true;
}

static void describe_fetch(const struct work *work, struct cursor *cursor,
			   struct fragment *fragment)
{
	fragment->key = work->key;
	fragment->address = work->remote_address;
	if (work->op == OP_READ) {
		fragment->verb = VERB_READ;
		fragment->read.length = work->length;
		fragment->read.sink_key = SINK_KEY;
	} else {
		const bool adds = work->op == OP_FETCH_ADD;

		fragment->verb = adds ? VERB_FETCH_ADD : VERB_COMPARE_SWAP;
		fragment->atomic.id = cursor->fetches;
		fragment->atomic.operand = work->operand;
		fragment->atomic.operand_mask = adds ? 0 : UINT64_MAX;
		fragment->atomic.compare = adds ? 0 : work->compare;
		fragment->atomic.compare_mask = UINT64_MAX;
	}
	cursor->fetches++;
}

/* Its answer shows that the peer has acted on everything before it. */
static void describe_empty_read(struct cursor *cursor, struct fragment *fragment)
{
	describe_fetch(&(struct work){ .op = OP_READ, .key = SINK_KEY }, cursor, fragment);
}

static void describe_transfer(const struct work *work, uint32_t offset, uint32_t limit,
			      struct fragment *fragment)
{
	cut(fragment, work->length - offset, limit);
	if (work->op == OP_SEND) {
		fragment->verb = VERB_SEND;
		fragment->address = offset;
		fragment->solicited = work->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG;
		fragment->invalidates = work->flags & WORK_INVALIDATE;
		fragment->key = fragment->invalidates ? work->key : 0;
	} else {
		fragment->verb = VERB_WRITE;
		fragment->address = work->remote_address + offset;
		fragment->key = work->key;
	}
}

static bool next_request(struct link *link, struct cursor *cursor, uint32_t limit,
			 struct fragment *fragment, struct span *payload)
{
	struct work *work = queue_at(&link->ep->requests, cursor->request);
	enum stage following = STAGE_BETWEEN;

	if (cursor->stage == STAGE_IMMEDIATE) {
		fragment->verb = VERB_IMMEDIATE;
		fragment->solicited = work->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG;
		fragment->immediate.data = work->immediate;
		fragment->immediate.written = work->length;
	} else if (cursor->stage == STAGE_RECEIPT) {
		describe_empty_read(cursor, fragment);
	} else if (op_traits[work->op].fetches) {
		describe_fetch(work, cursor, fragment);
	} else {
		describe_transfer(work, cursor->offset, limit, fragment);
		if (!span_of_work(payload, &link->sia->keys, link->ep->pz, RIGHT_LOCAL, work,
				  cursor->offset, fragment->length)) {
			work->failure = DAT_DTO_ERR_LOCAL_PROTECTION;
			link_fail(link, FAULT_LOCAL_BUFFER);
			return false;
		}
		if (!fragment->last)
			following = STAGE_REQUEST;
		else if (work->op == OP_WRITE_IMMEDIATE)
			following = STAGE_IMMEDIATE;
		else if (needs_receipt(link, work->op, work->flags))
			following = STAGE_RECEIPT;
	}
	cursor->stage = following;
	cursor->offset = fragment->last ? 0 : cursor->offset + fragment->length;
	cursor->request += following == STAGE_BETWEEN;
	cursor->favours_request = false;
	return true;
}

static bool needs_answer(const struct link *link, const struct work *work)
{
	return op_traits[work->op].fetches || needs_receipt(link, work->op, work->flags);
}

/* Passes over binds, which took effect when they were posted. */
static bool request_is_ready(const struct link *link, struct cursor *cursor)
{
	const struct work_queue *requests = &link->ep->requests;
	const uint32_t fetching = cursor->fetches - link->answered;
	/* Receipts are not the consumer's to budget for. */
	const uint32_t limit = link->extended ? FETCHES_MAX : link->fetch_limit;

	for (; !link->fault && cursor->request != queue_tail(requests); cursor->request++) {
		const struct work *work = queue_at(requests, cursor->request);

		if (fetching && (work->flags & FENCES))
			return false;
		if (work->op != OP_BIND)
			return !needs_answer(link, work) || fetching < limit;
	}
	return false;
}

static bool next_marker(const struct link *link, struct cursor *cursor, struct fragment *fragment)
{
	if (!link->draining || cursor->marked || link->fault || !link->fetch_limit ||
	    cursor->request != queue_tail(&link->ep->requests) || cursor->fetches != link->answered)
		return false;
	describe_empty_read(cursor, fragment);
	cursor->marked = true;
	return true;
}

/* Messages are never interleaved. Requests and responses take turns. */
bool outbound_next(struct link *link, struct cursor *cursor, uint32_t limit,
		   struct fragment *fragment, struct span *payload)
{
	if (link->mute)
		return false;
	*fragment = (struct fragment){ .last = true };
	payload->count = 0;
	if (cursor->stage == STAGE_RESPONSE)
		return next_response(link, cursor, limit, fragment, payload);
	if (cursor->stage != STAGE_BETWEEN)
		return next_request(link, cursor, limit, fragment, payload);

	const bool owes = cursor->response != link->responses_tail;

	if ((!owes || cursor->favours_request) && request_is_ready(link, cursor))
		return next_request(link, cursor, limit, fragment, payload);
	if (owes)
		return next_response(link, cursor, limit, fragment, payload);
	return next_marker(link, cursor, fragment);
}

static void settle(struct link *link, bool awaits_receipts)
{
	struct ep *ep = link->ep;

	while (queue_head(&ep->requests) != link->sent) {
		const struct work *work = queue_oldest(&ep->requests);

		if ((awaits_receipts ? needs_answer(link, work) : op_traits[work->op].fetches) ||
		    work->failure != DAT_DTO_ERR_FLUSHED)
			return;
		request_complete(ep, work);
	}
}

void outbound_settle(struct link *link)
{
	settle(link, true);
}

/* A target may see the last byte and exit at once. That must not fail the write. */
void outbound_waive_receipts(struct link *link)
{
	if (!link->fault)
		settle(link, false);
}

void outbound_sent(struct link *link)
{
	link->sent = link->cursor.request;
	outbound_settle(link);
	if (unlikely(link->fault) && !outbound_owes(link))
		link_fail(link, link->fault);
	/* A peer that takes no reads gets no marker. */
	else if (unlikely(link->draining) && !link->fetch_limit &&
		 !queue_count(&link->ep->requests))
		link->ops->finish(link);
}

const struct work *outbound_alone(const struct link *link)
{
	const struct work_queue *requests = &link->ep->requests;

	if (link->fault || link->mute || link->cursor.stage != STAGE_BETWEEN ||
	    !queue_count(requests) || link->cursor.request != queue_head(requests))
		return NULL;
	return queue_oldest(requests);
}

void outbound_skip(struct link *link, uint32_t left)
{
	const struct work *work = queue_oldest(&link->ep->requests);

	if (left) {
		link->cursor.stage = STAGE_REQUEST;
		link->cursor.offset = work->length - left;
		return;
	}
	link->sent = ++link->cursor.request;
	request_complete(link->ep, work);
}
