/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turning finished work into events, under the lock of the EVD that they go to. Transports
 * complete only successes. They note a failure in work->failure and end the connection, and the
 * flush reports it; so the EP is DISCONNECTED before the consumer sees any error.
 */
#ifndef DAPL_CORE_COMPLETE_H
#define DAPL_CORE_COMPLETE_H

#include "dapl/core/ep.h"

/* What a message has brought. */
struct arrival {
	enum op op;
	uint32_t length;
	uint32_t word; /* the immediate data, or the key that was invalidated */
	bool solicited;
};

/* These queue the event and leave the work where it is. */
void request_event(struct ep *ep, const struct work *work, DAT_DTO_COMPLETION_STATUS status);
void receive_event(struct ep *ep, const struct work *work, DAT_DTO_COMPLETION_STATUS status,
		   struct arrival arrival);

/* Under the IA's lock and the queues'. Returns the first cause that a transport noted. */
DAT_DTO_COMPLETION_STATUS ep_first_failure(const struct ep *ep);
void ep_flush(struct ep *ep);
const char *failure_describe(DAT_DTO_COMPLETION_STATUS status);

static ALWAYS_INLINE struct event *dto_event(struct evd *evd, struct ep *ep,
					     const struct work *work, enum op op,
					     DAT_DTO_COMPLETION_STATUS status, uint32_t length)
{
	struct event *event = evd_append(evd, DAT_DTO_COMPLETION_EVENT);

	event->data.dto_completion_event_data = (DAT_DTO_COMPLETION_EVENT_DATA){
		.ep_handle = ep,
		.user_cookie = work->cookie,
		.status = status,
		.transfered_length = length,
		.operation = (DAT_DTOS)op,
	};
	return event;
}

/* Completes the oldest request. */
static ALWAYS_INLINE void request_complete(struct ep *ep, const struct work *work)
{
	if (!(work->flags & DAT_COMPLETION_SUPPRESS_FLAG)) {
		if (likely(work->op <= OP_READ &&
			   !(work->flags & DAT_COMPLETION_UNSIGNALLED_FLAG))) {
			dto_event(ep->requests.evd, ep, work, work->op, DAT_DTO_SUCCESS,
				  work->length);
			evd_announce(ep->requests.evd);
		} else {
			request_event(ep, work, DAT_DTO_SUCCESS);
		}
	}
	queue_pop(&ep->requests);
}

/* Completes the oldest receive. */
static ALWAYS_INLINE void receive_complete(struct ep *ep, const struct work *work,
					   struct arrival arrival)
{
	if (likely(arrival.op == OP_RECEIVE && !work->flags && !ep->counts_buffers &&
		   !ep->solicited_only)) {
		ep->received[OP_RECEIVE].operations++;
		ep->received[OP_RECEIVE].bytes += arrival.length;
		dto_event(ep->receives.evd, ep, work, OP_RECEIVE, DAT_DTO_SUCCESS, arrival.length);
		evd_announce(ep->receives.evd);
	} else {
		receive_event(ep, work, DAT_DTO_SUCCESS, arrival);
	}
	queue_pop(&ep->receives);
}

#endif
