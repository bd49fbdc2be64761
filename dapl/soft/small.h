/* SPDX-License-Identifier: BSD-2-Clause */
/* The short way for a small request or message, when nothing is ahead of it. */
#ifndef DAPL_SOFT_SMALL_H
#define DAPL_SOFT_SMALL_H

#include "dapl/soft/soft.h"

/* A simple send or write that is carried out and completed without entering the queue. */
static ALWAYS_INLINE bool small_request(struct ep *ep, const struct request *request)
{
	struct link *link = soft_ep(ep)->link;

	if (unlikely(!ep->requests.open_depth) || !link->ops->push || !outbound_is_idle(link) ||
	    needs_receipt(link, request->op, request->flags) ||
	    flow_admit(&link->flow, &link->cursor.flow) != FLOW_GO)
		return false;

	const uint32_t length = request->segments->segment_length;
	const struct region *region = segment_region(&link->sia->keys, ep->pz,
						     RIGHT_LOCAL | RIGHT_STABLE, request->segments);

	if (unlikely(!region) ||
	    !link->ops->push(link, request->remote,
			     region_at(region, request->segments->virtual_address), length))
		return false;

	const uint64_t cost = flow_cost(
		&(struct fragment){ .verb = request->op == OP_SEND ? VERB_SEND : VERB_WRITE,
				    .last = true,
				    .length = length });

	flow_emit(&link->flow, &link->cursor.flow, cost, request->op == OP_SEND);
	link->flow.completed += cost;
	traffic_add(&ep->posted, request->op, length);
	if (!(request->flags & DAT_COMPLETION_SUPPRESS_FLAG)) {
		dto_event(ep->requests.evd, ep, &(struct work){ .cookie = request->cookie },
			  request->op, DAT_DTO_SUCCESS, length);
		evd_announce(ep->requests.evd);
	}
	return true;
}

/* A whole plain message, if it fits the first segment of a receive that is waiting. */
static ALWAYS_INLINE bool small_message(struct link *link, const char *payload, uint32_t length)
{
	struct ep *ep = link->ep;
	const struct work *work = queue_oldest(&ep->receives);

	if (unlikely(link->held_size || link->message_offset || !queue_count(&ep->receives) ||
		     !work->count || length > work->segments->segment_length))
		return false;

	const struct region *region =
		segment_region(&link->sia->keys, receive_zone(ep),
			       RIGHTS_LOCAL_WRITE | RIGHT_STABLE, work->segments);

	if (unlikely(!region))
		return false;
	place(region_at(region, work->segments->virtual_address), payload, length);
	link->flow.acted += length + MESSAGE_CHARGE;
	receive_complete(ep, work, (struct arrival){ .op = OP_RECEIVE, .length = length });
	return true;
}

#endif
