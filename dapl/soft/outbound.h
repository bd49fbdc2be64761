/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The steps of a send or a write that outbound.c shares with the post, which may take them at once.
 */
#ifndef DAPL_SOFT_OUTBOUND_H
#define DAPL_SOFT_OUTBOUND_H

#include "dapl/soft/soft.h"

/* All of a fragment of a send or a write but its length. */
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
		fragment->verb = VERB_WRITE;
		fragment->address = work->remote_address + offset;
		/* An empty write's key goes unchecked, and must not look like a notice's. */
		fragment->key = work->length ? work->key : SINK_KEY;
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

/*
 * Takes all the steps of a request in one piece that has found the link idle, so that its slot in
 * the queue is never filled in. False, with nothing done, if the link cannot carry it at once.
 */
static ALWAYS_INLINE bool outbound_send_at_once(struct link *link, const struct work *work,
						const void *payload)
{
	struct fragment fragment = { .last = true, .length = work->length };

	describe_transfer(work, 0, &fragment);
	if (!link->ops->push || needs_receipt(link, work->op, work->flags) ||
	    flow_admit(&link->flow, &link->cursor.flow) != FLOW_GO ||
	    !link->ops->push(link, fragment.verb, fragment.key, fragment.address, payload,
			     fragment.length))
		return false;
	post_commit(link->ep, &link->ep->requests, work->op, work->length);
	pass_fragment(link, &link->cursor, &fragment, STAGE_BETWEEN);
	link->sent = link->cursor.request;
	complete_oldest(link, work, link->cursor.flow.emitted);
	return true;
}

#endif
