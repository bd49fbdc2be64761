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

static ALWAYS_INLINE void dto_describe(DAT_EVENT_DATA *data, struct ep *ep, const struct work *work,
				       enum op op, DAT_DTO_COMPLETION_STATUS status,
				       uint32_t length)
{
	DAT_DTO_COMPLETION_EVENT_DATA *completion = &data->dto_completion_event_data;

	completion->ep_handle = ep;
	completion->user_cookie = work->cookie;
	completion->status = status;
	completion->transfered_length = length;
	completion->operation = (DAT_DTOS)op;
	completion->rmr_context = 0;
}

static ALWAYS_INLINE struct event *dto_event(struct evd *evd, struct ep *ep,
					     const struct work *work, enum op op,
					     DAT_DTO_COMPLETION_STATUS status, uint32_t length)
{
	struct event *event = evd_append(evd, DAT_DTO_COMPLETION_EVENT);

	dto_describe(&event->data, ep, work, op, status, length);
	return event;
}

/* Plain work gives a DTO_COMPLETION_EVENT like any other, and nothing more. */
static ALWAYS_INLINE bool request_is_plain(const struct work *work)
{
	/* A plain op and no flags, in one comparison. */
	return likely(work->flags < op_traits[work->op].plain);
}

static ALWAYS_INLINE bool receive_is_plain(const struct ep *ep, const struct work *work)
{
	return likely(!work->flags && !ep->receives_are_special);
}

/* Completes the oldest request. */
static ALWAYS_INLINE void request_complete(struct ep *ep, const struct work *work)
{
	if (request_is_plain(work)) {
		dto_event(ep->requests.evd, ep, work, work->op, DAT_DTO_SUCCESS, work->length);
		evd_announce(ep->requests.evd);
	} else if (!(work->flags & DAT_COMPLETION_SUPPRESS_FLAG)) {
		request_event(ep, work, DAT_DTO_SUCCESS);
	}
	queue_pop(&ep->requests);
}

/* Completes the oldest receive. */
static ALWAYS_INLINE void receive_complete(struct ep *ep, const struct work *work,
					   struct arrival arrival)
{
	if (arrival.op == OP_RECEIVE && receive_is_plain(ep, work)) {
		traffic_add(&ep->received, OP_RECEIVE, arrival.length);
		dto_event(ep->receives.evd, ep, work, OP_RECEIVE, DAT_DTO_SUCCESS, arrival.length);
		evd_announce(ep->receives.evd);
	} else {
		receive_event(ep, work, DAT_DTO_SUCCESS, arrival);
	}
	queue_pop(&ep->receives);
}

/* Describes plain work straight in the consumer's event, where evd_is_idle(). */
static ALWAYS_INLINE void complete_directly(struct evd *evd, DAT_EVENT *out, struct ep *ep,
					    const struct work *work, enum op op, uint32_t length)
{
	evd->counters[DCNT_EVD_DEQUEUE_FOUND]++;
	out->event_number = DAT_DTO_COMPLETION_EVENT;
	out->evd_handle = evd;
	dto_describe(&out->event_data, ep, work, op, DAT_DTO_SUCCESS, length);
}

#endif
