/* SPDX-License-Identifier: BSD-2-Clause */
/* The beginning of inbound_deliver(), for the commonest fragments: whole, plain and small. */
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

	char *memory = segment_memory(link->keys, receive_zone(ep), RIGHTS_LOCAL_WRITE,
				      work->segments, length);

	if (unlikely(!memory))
		return false;
	place(memory, payload, length);
	link->flow.acted +=
		flow_cost(&(struct fragment){ .verb = VERB_SEND, .last = true, .length = length });
	receive_complete(ep, work, (struct arrival){ .op = OP_RECEIVE, .length = length });
	return true;
}

/* The same for a write: false unless it is in order, and nothing is ahead of it. */
static ALWAYS_INLINE bool inbound_write_at_once(struct link *link, uint32_t key, uint64_t address,
						const char *payload, uint32_t length)
{
	const struct region *region = keys_find(link->keys, key);

	if (unlikely(link->unexpected_size || link->in_write || !length ||
		     region_check_remote(region, link->ep, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, address,
					 length)))
		return false;

	char *memory = region_at(region, address);

	if (unlikely(!region_is_backed(link->keys, region, memory, length, true)))
		return false;
	place(memory, payload, length);
	link->written = length;
	link->flow.acted +=
		flow_cost(&(struct fragment){ .verb = VERB_WRITE, .last = true, .length = length });
	engine_note_rdma(link);
	return true;
}

#endif
