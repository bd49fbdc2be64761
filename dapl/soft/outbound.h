/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The steps of a send or a write that outbound.c shares with the post, which may take them at once.
 */
#ifndef DAPL_SOFT_OUTBOUND_H
#define DAPL_SOFT_OUTBOUND_H

#include "dapl/soft/soft.h"

/* These give all of a fragment but its length. */
static ALWAYS_INLINE void describe_write(const struct work *work, uint32_t offset,
					 struct fragment *fragment)
{
	fragment->verb = VERB_WRITE;
	fragment->address = work->remote_address + offset;
	fragment->solicited = work->op == OP_WRITE && !(work->flags & DAT_COMPLETION_SUPPRESS_FLAG);
	/* An empty write's key goes unchecked, and must not look like a notice's. */
	fragment->key = work->length ? work->key : SINK_KEY;
}

static ALWAYS_INLINE void describe_transfer(const struct work *work, uint32_t offset,
					    struct fragment *fragment)
{
	if (work->op == OP_SEND) {
		fragment->verb = VERB_SEND;
		fragment->address = offset;
		fragment->solicited = work->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG;
		fragment->invalidates = work->flags & WORK_INVALIDATE;
		fragment->key = fragment->invalidates ? work->key : 0;
	} else {
		describe_write(work, offset, fragment);
	}
}

/* For a receive or, if it is an atomic, for the responses to earlier reads. */
static ALWAYS_INLINE bool may_wait_at_peer(const struct fragment *fragment)
{
	return fragment->verb == VERB_SEND
		       ? !fragment->address
		       : fragment->verb != VERB_WRITE && fragment->verb != VERB_READ;
}

/* Moves the cursor past a fragment of its request. */
static ALWAYS_INLINE void pass_fragment(const struct link *link, struct cursor *cursor,
					const struct fragment *fragment, enum stage following)
{
	flow_emit(&link->flow, &cursor->flow, flow_cost(fragment), may_wait_at_peer(fragment));
	cursor->stage = following;
	cursor->offset = fragment->last ? 0 : cursor->offset + fragment->length;
	cursor->request += following == STAGE_BETWEEN;
	cursor->favours_request = false;
}

static ALWAYS_INLINE void complete_oldest(struct link *link, const struct work *work, uint64_t end)
{
	link->flow.completed = end;
	link->flow.bypassed = 0;
	request_complete(link->ep, work);
}

static ALWAYS_INLINE enum push_result push_whole(struct link *link, const struct work *work,
						 const void *payload)
{
	if (flow_admit(&link->flow, &link->cursor.flow) != FLOW_GO)
		return PUSH_REFUSED;
	if (work->op == OP_WRITE)
		return link->ops->push_write(link, payload, work->length, work->key,
					     work->remote_address, work->flags);
	return link->ops->push_send(link, payload, work->length) ? PUSH_SENT : PUSH_REFUSED;
}

/*
 * Takes all the steps of a request in one piece that has found the link idle. Its slot in the queue
 * is filled in only for a receipt. False, with nothing done, if the link cannot carry it at once.
 */
static ALWAYS_INLINE bool outbound_send_at_once(struct link *link, const struct work *work,
						const void *payload)
{
	struct work_queue *requests = &link->ep->requests;
	struct fragment fragment = { .last = true, .length = work->length };

	describe_transfer(work, 0, &fragment);

	const enum push_result result = push_whole(link, work, payload);

	if (result == PUSH_REFUSED)
		return false;
	post_commit(link->ep, requests, work->op, work->length);
	if (result == PUSH_SENT)
		pass_fragment(link, &link->cursor, &fragment, STAGE_BETWEEN);
	else
		link->cursor.request++;
	link->sent = link->cursor.request;
	if (result == PUSH_SENT && needs_receipt(link, work->op, work->flags))
		*queue_oldest(requests) = *work;
	else
		complete_oldest(link, work, link->cursor.flow.emitted);
	return true;
}

#endif
