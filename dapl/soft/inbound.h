/* SPDX-License-Identifier: BSD-2-Clause */
/* The beginning of inbound_deliver(), for the commonest fragment: a whole plain message. */
#ifndef DAPL_SOFT_INBOUND_H
#define DAPL_SOFT_INBOUND_H

#include "dapl/soft/soft.h"

/* False, with nothing done, unless it fits the first segment of a receive that is waiting. */
static ALWAYS_INLINE bool inbound_place_at_once(struct link *link, const char *payload,
						uint32_t length)
{
	struct ep *ep = link->ep;
	const struct work *work = queue_oldest(&ep->receives);

	if (unlikely(link->unexpected_size || link->message_offset || !queue_count(&ep->receives) ||
		     !work->count || length > work->segments->segment_length))
		return false;

	const struct region *region = segment_region(
		link->keys, receive_zone(ep), RIGHTS_LOCAL_WRITE | RIGHT_STABLE, work->segments);

	if (unlikely(!region))
		return false;
	place(region_at(region, work->segments->virtual_address), payload, length);
	link->flow.acted +=
		flow_cost(&(struct fragment){ .verb = VERB_SEND, .last = true, .length = length });
	receive_complete(ep, work, (struct arrival){ .op = OP_RECEIVE, .length = length });
	return true;
}

#endif
