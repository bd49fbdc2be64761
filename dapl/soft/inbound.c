// SPDX-License-Identifier: BSD-2-Clause
/*
 * Acting on the peer's fragments, none of which is trusted. A message that finds no receive is
 * held, and with it all that follows but responses.
 */
#include <stdlib.h>

#include "dapl/soft/soft.h"

/* Past this a link stops reading. More is held while a response may be stuck behind it. */
#define HELD_MAX ((size_t)1 << 20)
#define HELD_MAX_WHILE_FETCHING ((size_t)64 << 20)

struct held {
	struct list link;
	struct fragment fragment;
	char payload[];
};

static bool is_response(const struct fragment *fragment)
{
	return fragment->verb >= VERB_READ_RESPONSE;
}

static bool refused(struct link *link, enum fault fault, const struct fragment *fragment)
{
	if (unlikely(fault))
		link_refuse(link, fault, fragment);
	return fault;
}

/* False if the fragment needs a receive, and there is none. */
static bool find_receive(struct link *link, const struct fragment *fragment)
{
	const struct ep *ep = link->ep;

	return (fragment->verb != VERB_SEND && fragment->verb != VERB_IMMEDIATE) ||
	       queue_count(&ep->receives) || (ep->srq && shared_queue_take(link));
}

static enum fault check_remote(const struct link *link, const struct fragment *fragment,
			       unsigned rights, uint32_t length, struct region **out)
{
	struct region *region = keys_find(&link->sia->keys, fragment->key);
	enum denial denial = region_check(region, link->ep->pz, rights, fragment->address, length);

	if (!denial && region->ep && region->ep != link->ep)
		denial = DENIAL_ZONE;
	*out = region;
	return fault_of_denial(denial, fragment->verb == VERB_WRITE);
}

/* Only an RMR that is scoped to this EP is the peer's to invalidate. */
static struct region *region_to_invalidate(const struct link *link, uint32_t key)
{
	struct region *region = keys_find(&link->sia->keys, key);

	return region && region->ep == link->ep ? region : NULL;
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

/* The fetch or write that the next response is for, or NULL for the marker of a drain. */
static struct work *fetch_in_turn(const struct link *link)
{
	const struct work_queue *requests = &link->ep->requests;

	return queue_head(requests) != link->sent ? queue_oldest(requests) : NULL;
}

static bool response_fits(const struct link *link, const struct fragment *fragment)
{
	const struct work *work = fetch_in_turn(link);

	if (link->answered == link->cursor.fetches || (!work && !link->cursor.marked))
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

static enum fault admit(const struct link *link, const struct fragment *fragment)
{
	if (fragment->verb == VERB_SEND)
		return admit_send(link, fragment);
	if (fragment->verb == VERB_IMMEDIATE && link->message_offset)
		return FAULT_OFFSET;
	return is_response(fragment) && !response_fits(link, fragment) ? FAULT_RESPONSE
								       : FAULT_NONE;
}

static enum fault locate_in_work(const struct link *link, const struct pz *pz, struct work *work,
				 uint32_t offset, uint32_t length, struct span *out)
{
	if (span_of_work(out, &link->sia->keys, pz, RIGHTS_LOCAL_WRITE, work, offset, length))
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
		return locate_in_work(link, ep->pz, fetch_in_turn(link),
				      link->response_offset + offset, length, out);

	const enum fault fault = check_remote(link, fragment, DAT_MEM_PRIV_REMOTE_WRITE_FLAG,
					      fragment->length, &out->region);

	if (!fault)
		span_set(out, region_at(out->region, fragment->address + offset), length);
	return fault;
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
			keys_remove(&link->sia->keys, region);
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
	struct work *work = fetch_in_turn(link);

	if (fragment->verb == VERB_ATOMIC_RESPONSE) {
		struct span result;

		if (locate_in_work(link, link->ep->pz, work, 0, sizeof(uint64_t), &result))
			return FAULT_LOCAL_BUFFER;
		span_place(&result, &fragment->atomic.operand, sizeof(uint64_t));
	}
	link->response_offset = fragment->last ? 0 : link->response_offset + fragment->length;
	if (!fragment->last)
		return FAULT_NONE;
	link->answered++;
	if (work) {
		request_complete(link->ep, work);
		outbound_settle(link);
	} else {
		link->ops->finish(link);
	}
	return FAULT_NONE;
}

/* Places the last of the payload, and does what the fragment asks. */
static enum fault finish(struct link *link, const struct fragment *fragment, const void *tail,
			 uint32_t tail_size)
{
	if (tail_size) {
		struct span span;
		const enum fault fault =
			locate(link, fragment, fragment->length - tail_size, tail_size, &span);

		if (fault)
			return fault;
		span_place(&span, tail, tail_size);
	}
	switch (fragment->verb) {
	case VERB_SEND:
		finish_send(link, fragment);
		return FAULT_NONE;
	case VERB_WRITE:
		progress_note_write(&link->sia->progress);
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
	default:
		return finish_response(link, fragment);
	}
}

static size_t held_size(const struct fragment *fragment)
{
	return sizeof(struct held) + fragment->length;
}

bool inbound_would_hold(struct link *link, const struct fragment *fragment)
{
	return !is_response(fragment) && !(list_empty(&link->held) && find_receive(link, fragment));
}

bool inbound_begin(struct link *link, const struct fragment *fragment)
{
	if (!inbound_would_hold(link, fragment))
		return !refused(link, admit(link, fragment), fragment);

	link->filling = malloc(held_size(fragment));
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
	list_for_each(struct held, held, &link->held, link) {
		const struct fragment *fragment = &held->fragment;

		if (link->fault || !find_receive(link, fragment) ||
		    refused(link, admit(link, fragment), fragment) ||
		    refused(link, finish(link, fragment, held->payload, fragment->length),
			    fragment))
			return;
		link->held_size -= held_size(fragment);
		list_remove(&held->link);
		free(held);
	}
}

bool inbound_end(struct link *link, const struct fragment *fragment, const void *tail,
		 uint32_t tail_size)
{
	struct held *held = link->filling;

	if (!held)
		return !refused(link, finish(link, fragment, tail, tail_size), fragment);
	if (tail_size)
		memcpy(held->payload + fragment->length - tail_size, tail, tail_size);
	link->filling = NULL;
	link->held_size += held_size(fragment);
	list_append(&link->held, &held->link);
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
	if (link->end && !link->fault)
		link_prolong(link);
	link->ops->resume(link);
	link->ops->transmit(link);
}

bool inbound_is_full(const struct link *link)
{
	return link->held_size >=
	       (link->cursor.fetches != link->answered ? HELD_MAX_WHILE_FETCHING : HELD_MAX);
}

void inbound_discard(struct link *link)
{
	list_for_each(struct held, held, &link->held, link)
		free(held);
	free(link->filling);
	list_remove(&link->starved);
}
