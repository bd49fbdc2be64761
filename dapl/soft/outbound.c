// SPDX-License-Identifier: BSD-2-Clause
/* From an EP's requests, and the responses that it owes, to fragments. */
#include "dapl/soft/outbound.h"
#include "dat/common/log.h"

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
	struct response *grown = reserve_alloc(&link->sia->reserve, size * sizeof(*grown));

	if (!grown)
		return false;
	for (uint32_t at = link->cursor.response; at != link->responses_tail; at++)
		grown[at & (size - 1)] = *response_at(link, at);
	reserve_free(&link->sia->reserve, link->responses);
	link->responses = grown;
	link->responses_size = size;
	return true;
}

/* Empty reads are not counted, as they also serve as receipts. */
static COLD bool exceeds_reads_in(const struct link *link)
{
	DAT_COUNT reads = 1;

	for (uint32_t at = link->cursor.response; at != link->responses_tail; at++)
		reads += response_at(link, at)->length != 0;
	if (reads <= link->ep->attr.max_rdma_read_in)
		return false;
	log_error(
		"%s: strict=on refuses a read by %s: at most max_rdma_read_in, %d, may be outstanding",
		ia_name(&link->sia->ia), ep_describe_peer(link->ep).text,
		link->ep->attr.max_rdma_read_in);
	return true;
}

enum fault outbound_owe(struct link *link, const struct response *response)
{
	const uint32_t owed = link->responses_tail - link->cursor.response;

	if (owed >= link->response_limit ||
	    (unlikely(link->sia->ia.strict) && response->length && exceeds_reads_in(link)))
		return FAULT_TOO_MANY_FETCHES;
	if (owed == link->responses_size && !responses_grow(link))
		return FAULT_NO_MEMORY;
	*response_at(link, link->responses_tail++) = *response;
	if (response->length)
		link->reads_end = link->responses_tail;
	return FAULT_NONE;
}

/* Sizes the next fragment of a message, so that the tail is never split between two. */
static void cut(struct fragment *fragment, uint32_t rest, uint32_t limit)
{
	fragment->last = rest <= limit;
	fragment->length = fragment->last ? rest : MIN(limit, rest - TAIL_SIZE);
}

static enum fault locate_response(const struct link *link, const struct response *response,
				  uint32_t offset, uint32_t length, struct span *out)
{
	struct region *region = keys_find(link->keys, response->key);
	const enum denial denial =
		region_check_remote(region, link->ep, DAT_MEM_PRIV_REMOTE_READ_FLAG,
				    response->address, response->length);

	if (denial)
		return fault_of_denial(denial, false);
	return span_of_region(out, link->keys, region, response->address + offset, length, false)
		       ? FAULT_NONE
		       : FAULT_LOCAL_BUFFER;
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
		fragment->address = response->sink_address + cursor->response_offset;
		cut(fragment, response->length - cursor->response_offset, limit);
	}

	const enum fault fault = fragment->length
					 ? locate_response(link, response, cursor->response_offset,
							   fragment->length, payload)
					 : FAULT_NONE;

	if (unlikely(fault)) {
		/* The peer blames its oldest request, so earlier responses must have left. */
		if (cursor->response == link->cursor.response)
			link_fail(link, fault);
		return false;
	}
	cursor->response_offset = fragment->last ? 0 : cursor->response_offset + fragment->length;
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

static bool asks_for_receipt(const struct link *link, const struct work *work)
{
	return needs_receipt(link, work->op, work->flags) && !link->ops->shows_acted;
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
		cursor->posted_fetches++;
	} else {
		cut(fragment, work->length - cursor->offset, limit);
		describe_transfer(work, cursor->offset, fragment);
		if (!span_of_work(payload, link->keys, link->ep->pz, RIGHT_LOCAL, work,
				  cursor->offset, fragment->length)) {
			work->failure = DAT_DTO_ERR_LOCAL_PROTECTION;
			link_fail(link, FAULT_LOCAL_BUFFER);
			return false;
		}
		if (!fragment->last)
			following = STAGE_REQUEST;
		else if (work->op == OP_WRITE_IMMEDIATE)
			following = STAGE_IMMEDIATE;
		else if (asks_for_receipt(link, work))
			following = STAGE_RECEIPT;
	}
	pass_fragment(link, cursor, fragment, following);
	return true;
}

static bool needs_answer(const struct link *link, const struct work *work)
{
	return op_traits[work->op].fetches || asks_for_receipt(link, work);
}

/* Passes over binds, which took effect when they were posted. */
static bool request_is_ready(const struct link *link, struct cursor *cursor)
{
	const struct work_queue *requests = &link->ep->requests;
	const uint32_t fetching = cursor->fetches - link->answered;
	/* Receipts are not the consumer's to budget for. */
	const uint32_t limit = link->peer.gives_receipts ? FETCHES_MAX : link->fetch_limit;

	if (unlikely(link->life.state == LIFE_YIELDING))
		return false;
	if (cursor->stage != STAGE_BETWEEN)
		return true;
	for (; !link->fault && cursor->request != queue_tail(requests); cursor->request++) {
		const struct work *work = queue_at(requests, cursor->request);

		if (fetching && (work->flags & FENCES))
			return false;
		if (op_traits[work->op].fetches &&
		    cursor->posted_fetches - link->posted_answered >= link->fetch_limit)
			return false;
		if (work->op != OP_BIND)
			return !needs_answer(link, work) || fetching < limit;
	}
	return false;
}

/* To a peer that takes no notices, an empty read: its answer shows that all else has arrived. */
static bool next_end(const struct link *link, struct cursor *cursor, struct fragment *fragment)
{
	const struct work_queue *requests = &link->ep->requests;

	if (likely(cursor->ends == link->life.ends) || link->fault)
		return false;
	if (link->life.state == LIFE_YIELDING)
		*fragment = notice_of(NOTICE_END, link->flow.completed);
	else if (link->flow.paced && cursor->request == queue_tail(requests))
		*fragment = notice_of(NOTICE_END, cursor->flow.emitted);
	else if (!link->flow.paced && link->may_probe && !queue_count(requests) &&
		 cursor->fetches == link->answered)
		describe_empty_read(cursor, fragment);
	else
		return false;
	cursor->ends = link->life.ends;
	return true;
}

/*
 * Requests and responses take turns. Messages are interleaved only towards a peer that takes
 * notices: by those, and by responses while a request waits for the window.
 */
bool outbound_next(struct link *link, struct cursor *cursor, uint32_t limit,
		   struct fragment *fragment, struct span *payload)
{
	if (link_is_mute(link))
		return false;
	*fragment = (struct fragment){ .last = true };
	payload->count = 0;
	if (unlikely(flow_owes_notice(&link->flow, &cursor->flow))) {
		*fragment = flow_next_notice(&link->flow, &cursor->flow);
		return true;
	}
	if (cursor->response_offset)
		return next_response(link, cursor, limit, fragment, payload);

	const bool owes = cursor->response != link->responses_tail;

	if ((!owes || cursor->favours_request || cursor->stage != STAGE_BETWEEN) &&
	    request_is_ready(link, cursor)) {
		const enum flow_verdict verdict = flow_admit(&link->flow, &cursor->flow);

		if (likely(verdict == FLOW_GO))
			return next_request(link, cursor, limit, fragment, payload);
		if (verdict == FLOW_ASK) {
			*fragment = flow_next_ask(&link->flow, &cursor->flow);
			return true;
		}
	}
	return owes ? next_response(link, cursor, limit, fragment, payload)
		    : next_end(link, cursor, fragment);
}

/* The position at which the oldest request ends: the sum of flow_cost() over its fragments. */
static uint64_t end_of_oldest(const struct link *link, const struct work *work)
{
	const uint64_t start = link->flow.completed;
	const uint64_t payload =
		op_traits[work->op].fetches ? 0 : work->length - link->flow.bypassed;

	if (work->op == OP_SEND)
		return start + payload + MESSAGE_CHARGE;
	return start + payload + (work->length ? MESSAGE_CHARGE : 0) +
	       (work->op == OP_WRITE_IMMEDIATE ? MESSAGE_CHARGE : 0);
}

/* The position up to which a request that needs no answer completes by having left. */
static uint64_t settling_limit(const struct link *link)
{
	const struct flow *flow = &link->flow;

	/* The peer has been told how much it must deliver. */
	if (unlikely(flow->paced && (link->life.has_yielded || link->life.state >= LIFE_REFUSING)))
		return flow->confirmed;
	/* If the consumer exited now, the report would destroy what is behind our ask. */
	if (link->ops->answers_can_reset && flow_is_asking(flow, &link->cursor.flow))
		return MAX(link->cursor.flow.asked_at, flow->confirmed);
	return UINT64_MAX;
}

/* A write that needs a receipt completes only up to where the peer has acted. */
static void settle_up_to(struct link *link, uint64_t limit, uint64_t acted)
{
	const struct work_queue *requests = &link->ep->requests;

	while (queue_head(requests) != link->sent) {
		const struct work *work = queue_oldest(requests);
		const uint64_t end = end_of_oldest(link, work);

		if (needs_answer(link, work) || work->failure != DAT_DTO_ERR_FLUSHED ||
		    end > limit || (end > acted && needs_receipt(link, work->op, work->flags)))
			return;
		complete_oldest(link, work, end);
	}
}

void outbound_settle(struct link *link)
{
	if (likely(!link_is_mute(link)))
		settle_up_to(link, settling_limit(link), link->flow.confirmed);
}

void outbound_settle_confirmed(struct link *link)
{
	const struct work_queue *requests = &link->ep->requests;

	while (queue_count(requests)) {
		const struct work *work = queue_oldest(requests);
		const uint64_t end = end_of_oldest(link, work);

		if (op_traits[work->op].fetches || work->failure != DAT_DTO_ERR_FLUSHED ||
		    end > link->flow.confirmed)
			return;
		complete_oldest(link, work, end);
	}
}

struct work *outbound_in_turn(struct link *link)
{
	const struct work_queue *requests = &link->ep->requests;

	if (link->awaits_rtr_answer || link->answered == link->cursor.fetches)
		return NULL;
	/* The peer has acted on all that came before. */
	settle_up_to(link, UINT64_MAX, UINT64_MAX);
	return queue_head(requests) != link->sent ? queue_oldest(requests) : NULL;
}

void outbound_answered(struct link *link, const struct work *work)
{
	link->answered++;
	if (link->awaits_rtr_answer) {
		link->awaits_rtr_answer = false;
	} else if (work) {
		link->posted_answered += op_traits[work->op].fetches;
		complete_oldest(link, work, end_of_oldest(link, work));
		flow_confirm(link, link->flow.completed);
	} else {
		link->life.probe_answered = true;
	}
	outbound_settle(link);
	if (unlikely(link->life.state != LIFE_OPEN))
		life_review(link);
}

void outbound_sent(struct link *link)
{
	link->sent = link->cursor.request;
	outbound_settle(link);
	if (unlikely(link->unexpected_size))
		inbound_replay_later(link);
	if (unlikely(link->fault) && !outbound_owes(link))
		link_fail(link, link->fault);
	else if (unlikely(link->life.state != LIFE_OPEN || link->life.peer == PEER_IS_DONE))
		life_review(link);
}

static bool owes_only_receipt(const struct link *link)
{
	if (link->responses_tail - link->cursor.response != 1 || !link->peer.gives_receipts)
		return false;

	const struct response *response = response_at(link, link->cursor.response);

	return !response->length && !response->is_atomic && link->life.state == LIFE_OPEN &&
	       link->sent == queue_tail(&link->ep->requests) &&
	       !flow_owes_notice(&link->flow, &link->cursor.flow);
}

void outbound_respond(struct link *link)
{
	if (owes_only_receipt(link) && engine_defer_receipt(link))
		link->cursor.favours_request = false;
	else
		link->ops->transmit(link);
}

const struct work *outbound_alone(const struct link *link)
{
	const struct work_queue *requests = &link->ep->requests;

	if (link->life.state > LIFE_DRAINING || link->cursor.stage != STAGE_BETWEEN ||
	    link->cursor.response_offset || !queue_count(requests) ||
	    link->cursor.request != queue_head(requests))
		return NULL;
	return queue_oldest(requests);
}

void outbound_skip(struct link *link, uint32_t left)
{
	const struct work *work = queue_oldest(&link->ep->requests);

	if (left) {
		link->cursor.stage = STAGE_REQUEST;
		link->cursor.offset = work->length - left;
		link->flow.bypassed = link->cursor.offset;
		return;
	}
	link->sent = ++link->cursor.request;
	complete_oldest(link, work, link->flow.completed);
}
