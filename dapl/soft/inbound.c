// SPDX-License-Identifier: BSD-2-Clause
/*
 * Acting on the peer's fragments, none of which is trusted. A message that finds no receive is
 * waiting, and with it all that follows but responses.
 */
#include "dapl/soft/soft.h"

/* A sender goes past its window by one fragment, and by receipts. */
#define WINDOW_SLACK ((size_t)128 << 10)
/* For a peer that has no window, while a response may be stuck behind what is waiting. */
#define UNEXPECTED_MAX_WHILE_FETCHING ((size_t)64 << 20)

struct unexpected {
	struct list link;
	struct fragment fragment;
	char payload[];
};

static bool refused(struct link *link, enum fault fault, const struct fragment *fragment)
{
	if (unlikely(fault))
		link_refuse(link, fault, fragment);
	return fault;
}

static bool is_atomic(const struct fragment *fragment)
{
	return fragment->verb == VERB_FETCH_ADD || fragment->verb == VERB_COMPARE_SWAP;
}

static bool needs_receive(const struct fragment *fragment)
{
	return fragment->verb == VERB_SEND || fragment->verb == VERB_IMMEDIATE;
}

/* RFC 7306: an earlier read must not see what an atomic does. */
static bool must_follow_reads(const struct link *link, const struct fragment *fragment)
{
	return is_atomic(fragment) && outbound_owes_read(link) && !link_is_mute(link);
}

/* If the fragment needs a receive, this finds one. */
static bool can_act(struct link *link, const struct fragment *fragment)
{
	const struct ep *ep = link->ep;

	if (!needs_receive(fragment))
		return !must_follow_reads(link, fragment);
	return queue_count(&ep->receives) || (ep->srq && shared_queue_take(link));
}

static enum fault check_remote(const struct link *link, const struct fragment *fragment,
			       unsigned rights, uint32_t length, struct region **out)
{
	*out = keys_find(link->keys, fragment->key);
	return fault_of_denial(
		region_check_remote(*out, link->ep, rights, fragment->address, length),
		fragment->verb == VERB_WRITE);
}

/* Only an RMR that is scoped to this EP is the peer's to invalidate. */
static struct region *region_to_invalidate(const struct link *link, uint32_t key)
{
	struct region *region = keys_find(link->keys, key);

	return region && region->ep == link->ep && !region->invalidated ? region : NULL;
}

static enum fault admit_send(const struct link *link, const struct fragment *fragment)
{
	struct work *work = queue_oldest(&link->ep->receives);

	if (fragment->address != link->message_offset)
		return FAULT_OFFSET;
	if (fragment->length > work->length - link->message_offset) {
		work->failure = DAT_DTO_ERR_LOCAL_LENGTH;
		return FAULT_TOO_LONG;
	}
	return fragment->invalidates && !region_to_invalidate(link, fragment->key)
		       ? FAULT_INVALIDATE
		       : FAULT_NONE;
}

static bool response_fits(struct link *link, const struct fragment *fragment)
{
	const struct work *work = outbound_in_turn(link);
	const bool has_probed = !link->flow.paced && link->cursor.ends;

	if (link->answered == link->cursor.fetches ||
	    (!work && !link->awaits_rtr_answer && !has_probed))
		return false;
	if (fragment->verb == VERB_ATOMIC_RESPONSE)
		return work && op_traits[work->op].atomic && fragment->atomic.id == link->answered;
	if (work && op_traits[work->op].atomic)
		return false;

	const uint32_t asked = work && work->op == OP_READ ? work->length : 0;
	const uint32_t rest = asked - link->response_offset;

	/* An empty tagged fragment has no valid key or address. */
	if (fragment->length &&
	    (fragment->key != SINK_KEY || fragment->address != link->response_offset))
		return false;
	return fragment->last ? fragment->length == rest : fragment->length <= rest;
}

static enum fault admit(struct link *link, const struct fragment *fragment)
{
	switch (fragment->verb) {
	case VERB_SEND:
		return admit_send(link, fragment);
	case VERB_IMMEDIATE:
		return link->message_offset ? FAULT_OFFSET : FAULT_NONE;
	case VERB_READ_RESPONSE:
	case VERB_ATOMIC_RESPONSE:
		return response_fits(link, fragment) ? FAULT_NONE : FAULT_RESPONSE;
	default:
		return FAULT_NONE;
	}
}

static enum fault locate_in_work(const struct link *link, const struct pz *pz, struct work *work,
				 uint32_t offset, uint32_t length, struct span *out)
{
	if (span_of_work(out, link->keys, pz, RIGHTS_LOCAL_WRITE, work, offset, length))
		return FAULT_NONE;
	work->failure = DAT_DTO_ERR_LOCAL_PROTECTION;
	return FAULT_LOCAL_BUFFER;
}

/* A write is checked whole each time, so that none of a bad one lands. */
static enum fault locate(const struct link *link, const struct fragment *fragment, uint32_t offset,
			 uint32_t length, struct span *out)
{
	struct ep *ep = link->ep;

	if (fragment->verb == VERB_SEND)
		return locate_in_work(link, receive_zone(ep), queue_oldest(&ep->receives),
				      link->message_offset + offset, length, out);
	if (fragment->verb == VERB_READ_RESPONSE)
		return locate_in_work(link, ep->pz, queue_oldest(&ep->requests),
				      link->response_offset + offset, length, out);

	struct region *region;
	const enum fault fault = check_remote(link, fragment, DAT_MEM_PRIV_REMOTE_WRITE_FLAG,
					      fragment->length, &region);

	if (fault)
		return fault;
	return span_of_region(out, link->keys, region, fragment->address + offset, length, true)
		       ? FAULT_NONE
		       : FAULT_LOCAL_BUFFER;
}

static void finish_send(struct link *link, const struct fragment *fragment)
{
	struct arrival arrival = { .op = OP_RECEIVE, .solicited = fragment->solicited };

	link->message_offset += fragment->length;
	if (!fragment->last)
		return;
	arrival.length = link->message_offset;
	link->message_offset = 0;
	if (fragment->invalidates) {
		struct region *region = region_to_invalidate(link, fragment->key);

		if (region)
			region->invalidated = true;
		arrival.op = OP_RECEIVE_INVALIDATE;
		arrival.word = fragment->key;
	}
	receive_complete(link->ep, queue_oldest(&link->ep->receives), arrival);
}

static enum fault serve_read(struct link *link, const struct fragment *fragment)
{
	const uint32_t length = fragment->read.length;
	struct region *region;
	const enum fault fault =
		length ? check_remote(link, fragment, DAT_MEM_PRIV_REMOTE_READ_FLAG, length,
				      &region)
		       : FAULT_NONE;

	if (fault)
		return fault;
	return outbound_owe(link,
			    &(struct response){ .length = length,
						.key = fragment->key,
						.sink_key = fragment->read.sink_key,
						.address = fragment->address,
						.sink_address = fragment->read.sink_address });
}

/* An addition drops the carry out of each bit that is set in its mask. */
static uint64_t atomic_result(const struct fragment *fragment, uint64_t original)
{
	const uint64_t operand = fragment->atomic.operand, mask = fragment->atomic.operand_mask;

	if (fragment->verb == VERB_FETCH_ADD)
		return ((original & ~mask) + (operand & ~mask)) ^ ((original ^ operand) & mask);
	if ((original ^ fragment->atomic.compare) & fragment->atomic.compare_mask)
		return original;
	return (original & ~mask) | (operand & mask);
}

static enum fault serve_atomic(struct link *link, const struct fragment *fragment)
{
	struct region *region;
	const enum fault fault =
		check_remote(link, fragment, PRIVILEGE_ATOMIC, sizeof(uint64_t), &region);

	if (fault)
		return fault;

	char *memory = region_at(region, fragment->address);

	if ((uintptr_t)memory % sizeof(uint64_t))
		return FAULT_MISALIGNED;
	if (!region_is_backed(link->keys, region, memory, sizeof(uint64_t), true))
		return FAULT_LOCAL_BUFFER;

	/* Other IAs, and the consumer's own threads, may be at the same word. */
	_Atomic uint64_t *word = (void *)memory;
	uint64_t original = *word;

	while (!atomic_compare_exchange_weak(word, &original, atomic_result(fragment, original)))
		;
	return outbound_owe(link, &(struct response){ .is_atomic = true,
						      .sink_key = fragment->atomic.id,
						      .address = original });
}

static enum fault finish_response(struct link *link, const struct fragment *fragment)
{
	struct work *work = outbound_in_turn(link);

	if (fragment->verb == VERB_ATOMIC_RESPONSE) {
		struct span result;

		if (locate_in_work(link, link->ep->pz, work, 0, sizeof(uint64_t), &result))
			return FAULT_LOCAL_BUFFER;
		span_place(&result, &fragment->atomic.operand, sizeof(uint64_t));
	}
	link->response_offset = fragment->last ? 0 : link->response_offset + fragment->length;
	if (fragment->last)
		outbound_answered(link, work);
	return FAULT_NONE;
}

static enum fault act_on(struct link *link, const struct fragment *fragment)
{
	switch (fragment->verb) {
	case VERB_SEND:
		finish_send(link, fragment);
		return FAULT_NONE;
	case VERB_WRITE:
		return FAULT_NONE;
	case VERB_IMMEDIATE:
		receive_complete(link->ep, queue_oldest(&link->ep->receives),
				 (struct arrival){ OP_RECEIVE_WRITE_IMMEDIATE,
						   fragment->immediate.written,
						   fragment->immediate.data, fragment->solicited });
		return FAULT_NONE;
	case VERB_READ:
		return serve_read(link, fragment);
	case VERB_FETCH_ADD:
	case VERB_COMPARE_SWAP:
		return serve_atomic(link, fragment);
	case VERB_NOTICE:
		flow_hear(link, fragment);
		return FAULT_NONE;
	default:
		return finish_response(link, fragment);
	}
}

/* Places the last of the payload, and does what the fragment asks. */
static enum fault finish(struct link *link, const struct fragment *fragment, const void *tail,
			 uint32_t tail_size)
{
	enum fault fault = FAULT_NONE;

	if (tail_size) {
		struct span span;

		fault = locate(link, fragment, fragment->length - tail_size, tail_size, &span);
		if (!fault)
			span_place(&span, tail, tail_size);
	}
	if (!fault)
		fault = act_on(link, fragment);
	if (!fault)
		link->flow.acted += flow_cost(fragment);
	if (fragment->last && is_rdma(fragment) && flow_cost(fragment))
		engine_note_rdma(link);
	return fault;
}

/* A peer that has a window holds its share of the IA's pool whether it uses it or not. */
static void count_unexpected(struct link *link, const struct fragment *fragment, int sign)
{
	const size_t size = (size_t)sign * (sizeof(struct unexpected) + fragment->length);

	link->unexpected_size += size;
	link->flow.held += (uint64_t)sign * flow_cost(fragment);
	if (!link->flow.paced)
		link->sia->holding += size;
}

static void release(struct link *link, struct unexpected *waiting)
{
	count_unexpected(link, &waiting->fragment, -1);
	list_remove(&waiting->link);
	reserve_free(&link->sia->reserve, waiting);
}

/* An empty write does nothing, so it has no need to keep its place. */
bool inbound_would_hold(struct link *link, const struct fragment *fragment)
{
	return is_request(fragment) && (fragment->verb != VERB_WRITE || fragment->length) &&
	       !(list_empty(&link->unexpected) && can_act(link, fragment));
}

/* Writes are measured as they arrive: an empty one is acted on ahead of those that are held. */
static void measure_write(struct link *link, const struct fragment *fragment)
{
	if (fragment->verb == VERB_WRITE) {
		link->written = fragment->length + (link->in_write ? link->written : 0);
		link->in_write = !fragment->last;
	} else if (fragment->verb == VERB_IMMEDIATE) {
		link->written = 0;
	}
}

/* The receive reports the length of the write, which the peer may not choose for itself. */
static bool follows_its_write(const struct link *link, const struct fragment *fragment)
{
	return !link->in_write &&
	       (!fragment->immediate.written || fragment->immediate.written == link->written);
}

bool inbound_begin(struct link *link, const struct fragment *fragment)
{
	if (unlikely(!link->peer.takes_extensions) &&
	    (fragment->verb == VERB_IMMEDIATE || is_atomic(fragment)))
		return !refused(link, FAULT_OPCODE, fragment);
	if (fragment->verb == VERB_IMMEDIATE && !follows_its_write(link, fragment))
		return !refused(link, FAULT_IMMEDIATE, fragment);
	if (!inbound_would_hold(link, fragment))
		return !refused(link, admit(link, fragment), fragment);

	link->filling =
		reserve_alloc(&link->sia->reserve, sizeof(struct unexpected) + fragment->length);
	if (link->filling)
		link->filling->fragment = *fragment;
	return !refused(link, link->filling ? FAULT_NONE : FAULT_NO_MEMORY, NULL);
}

bool inbound_locate(struct link *link, const struct fragment *fragment, uint32_t offset,
		    uint32_t length, struct span *out)
{
	if (!link->filling)
		return !refused(link, locate(link, fragment, offset, length, out), fragment);
	span_set(out, link->filling->payload + offset, length);
	return true;
}

static void replay(struct link *link)
{
	list_for_each(struct unexpected, waiting, &link->unexpected, link) {
		const struct fragment *fragment = &waiting->fragment;

		if (link->fault || !can_act(link, fragment) ||
		    refused(link, admit(link, fragment), fragment) ||
		    refused(link, finish(link, fragment, waiting->payload, fragment->length),
			    fragment))
			break;
		release(link, waiting);
	}
	flow_review(link);
	life_review(link);
}

bool inbound_end(struct link *link, const struct fragment *fragment, const void *tail,
		 uint32_t tail_size)
{
	struct unexpected *waiting = link->filling;

	measure_write(link, fragment);
	if (!waiting)
		return !refused(link, finish(link, fragment, tail, tail_size), fragment);
	if (tail_size)
		memcpy(waiting->payload + fragment->length - tail_size, tail, tail_size);
	link->filling = NULL;
	count_unexpected(link, fragment, 1);
	list_append(&link->unexpected, &waiting->link);
	/* Its receive may have been posted while it came in. */
	replay(link);
	return !link->fault;
}

bool inbound_deliver(struct link *link, const struct fragment *fragment, const void *payload)
{
	return inbound_begin(link, fragment) &&
	       inbound_end(link, fragment, payload, fragment->length);
}

void inbound_replay(struct link *link)
{
	replay(link);
	link->ops->resume(link);
	link->ops->transmit(link);
}

static void replay_now(struct timer *timer)
{
	inbound_replay(container_of(timer, struct link, replay_timer));
}

void inbound_replay_later(struct link *link)
{
	const struct fragment *first =
		&list_first(&link->unexpected, struct unexpected, link)->fragment;

	if (is_atomic(first) && !must_follow_reads(link, first) && !link->fault &&
	    !timer_running(&link->replay_timer))
		timer_start(engine_timers(link->engine), &link->replay_timer, 0, replay_now);
}

bool inbound_is_full(const struct link *link)
{
	const bool is_fetching = link->cursor.fetches != link->answered;

	if (link->flow.paced)
		return link->unexpected_size >= link->flow.window + WINDOW_SLACK;
	return link->unexpected_size >=
		       (is_fetching ? UNEXPECTED_MAX_WHILE_FETCHING : WINDOW_MAX) ||
	       (link->unexpected_size && link->sia->holding >= HOLDING_POOL);
}

uint32_t inbound_waiting_messages(const struct link *link)
{
	uint32_t count = 0;

	list_for_each(const struct unexpected, held, &link->unexpected, link)
		count += held->fragment.verb == VERB_IMMEDIATE ||
			 (held->fragment.verb == VERB_SEND && !held->fragment.address);
	return count;
}

void inbound_discard(struct link *link)
{
	list_for_each(struct unexpected, waiting, &link->unexpected, link)
		release(link, waiting);
	reserve_free(&link->sia->reserve, link->filling);
	list_remove(&link->starved);
	timer_stop(engine_timers(link->engine), &link->replay_timer);
}
