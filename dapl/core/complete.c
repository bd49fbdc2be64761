// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/complete.h"

#include "dapl/core/srq.h"

static void add_more(struct event *event, enum op op, uint32_t immediate)
{
	event->has_more = true;
	event->srq_ep_serial = 0;
	if (!op_traits[op].extension)
		return;
	event->number = DAT_IB_DTO_EVENT;
	event->extension_type = op_traits[op].extension_type;
	event->immediate = immediate;
}

void request_event(struct ep *ep, const struct work *work, DAT_DTO_COMPLETION_STATUS status)
{
	const bool failed = status != DAT_DTO_SUCCESS;
	struct evd *evd = ep->requests.evd;

	if (work->op == OP_BIND)
		evd_append(evd, DAT_RMR_BIND_COMPLETION_EVENT)->data.rmr_completion_event_data =
			(DAT_RMR_BIND_COMPLETION_EVENT_DATA){ work->rmr, work->cookie, status };
	else
		add_more(dto_event(evd, ep, work, work->op, status, failed ? 0 : work->length),
			 work->op, 0);
	if (failed || !(work->flags & DAT_COMPLETION_UNSIGNALLED_FLAG))
		evd_announce(evd);
}

void receive_event(struct ep *ep, const struct work *work, DAT_DTO_COMPLETION_STATUS status,
		   struct arrival arrival)
{
	const bool failed = status != DAT_DTO_SUCCESS;
	struct evd *evd = ep->receives.evd;

	if (ep->datagrams)
		arrival.op = OP_RECEIVE_DATAGRAM;

	struct event *event = dto_event(evd, ep, work, arrival.op, status, arrival.length);

	add_more(event, arrival.op, arrival.word);
	if (arrival.op == OP_RECEIVE_INVALIDATE) {
		event->data.dto_completion_event_data.rmr_context = arrival.word;
		rmr_note_invalidated(ep->obj.ia, arrival.word);
	}
	if (ep->srq && !evd->discards) {
		event->srq_ep_serial = ep->obj.serial;
		ep->uncollected++;
		ep->srq->uncollected++;
	}
	if (!failed) {
		traffic_add(&ep->received, arrival.op, arrival.length);
		if (ep->counts_buffers)
			ep_check_watermarks(ep,
					    ep->srq ? ep->uncollected : queue_count(&ep->receives));
	}
	if (failed || (!(work->flags & DAT_COMPLETION_UNSIGNALLED_FLAG) &&
		       (arrival.solicited || !ep->solicited_only)))
		evd_announce(evd);
}

static DAT_DTO_COMPLETION_STATUS queue_first_failure(const struct work_queue *queue)
{
	DAT_DTO_COMPLETION_STATUS failure = DAT_DTO_ERR_FLUSHED;

	for (uint32_t at = queue_head(queue); at != queue_tail(queue); at++) {
		failure = queue_at(queue, at)->failure;
		if (failure != DAT_DTO_ERR_FLUSHED)
			break;
	}
	return failure;
}

DAT_DTO_COMPLETION_STATUS ep_first_failure(const struct ep *ep)
{
	const DAT_DTO_COMPLETION_STATUS failure = queue_first_failure(&ep->requests);

	return failure != DAT_DTO_ERR_FLUSHED ? failure : queue_first_failure(&ep->receives);
}

void ep_flush(struct ep *ep)
{
	evd_lock(ep->requests.evd);
	for (; queue_count(&ep->requests); queue_pop(&ep->requests)) {
		const struct work *work = queue_oldest(&ep->requests);

		if (work->op == OP_BIND)
			rmr_revoke_key(ep->obj.ia, work->key);
		request_event(ep, work, work->failure);
	}
	evd_unlock(ep->requests.evd);

	evd_lock(ep->receives.evd);
	for (; queue_count(&ep->receives); queue_pop(&ep->receives)) {
		const struct work *work = queue_oldest(&ep->receives);

		receive_event(ep, work, work->failure, (struct arrival){ .op = OP_RECEIVE });
	}
	evd_unlock(ep->receives.evd);
}

const char *failure_describe(DAT_DTO_COMPLETION_STATUS status)
{
	switch (status) {
	case DAT_DTO_ERR_LOCAL_LENGTH:
		return "a message was longer than its receive; post larger receives";
	case DAT_DTO_ERR_LOCAL_PROTECTION:
		return "a local buffer failed the check of its key, range, rights or PZ";
	case DAT_DTO_ERR_REMOTE_ACCESS:
		return "the peer refused the key, range or rights of an RDMA operation";
	case DAT_DTO_ERR_REMOTE_RESPONDER:
		return "the peer could not carry out a request; its receive may be too short";
	case DAT_DTO_ERR_TRANSPORT:
		return "the peer stopped answering; check that it and the network are up";
	case DAT_DTO_ERR_RECEIVER_NOT_READY:
		return "the peer had no receive posted";
	case DAT_DTO_ERR_BAD_RESPONSE:
		return "the peer sent a wrong response";
	case DAT_RMR_OPERATION_FAILED:
		return "the device refused to bind an RMR";
	default:
		return "the device refused a request";
	}
}
