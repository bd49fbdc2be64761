// SPDX-License-Identifier: BSD-2-Clause
/* The life of a link, whatever its kind. */
#include <stdlib.h>

#include "dapl/soft/soft.h"
#include "dat/common/log.h"

/* For responses to leave before a refusal, and for late receives once the peer has gone. */
#define GRACE (1 * SECONDS)

void link_init(struct link *link, const struct link_ops *ops, struct soft_ia *sia)
{
	link->ops = ops;
	link->sia = sia;
	list_init(&link->held);
}

void link_attach(struct link *link, struct ep *ep)
{
	link->ep = ep;
	link->cursor.request = queue_tail(&ep->requests);
	link->sent = link->cursor.request;
	link->fetch_limit = (uint32_t)MAX(ep->attr.max_rdma_read_out, 1);
	soft_ep(ep)->link = link;
}

void link_establish(struct link *link, int error, struct private_data data)
{
	if (error)
		ep_report(link->ep, EP_FAILED, strerror(error));
	else
		ep_report_with_data(link->ep, EP_ESTABLISHED, data);
}

DAT_RETURN link_connect(struct ep *ep, struct private_data data)
{
	(void)data; /* the EP keeps it for as long as it is connecting */
	ep->remote = address_with_port(&ep->remote,
				       qualifier_to_port(ep->remote_qualifier, LOWEST_PORT));
	if (soft_ia(ep_ia(ep))->options.shared_memory && shm_connect(ep))
		return DAT_SUCCESS;
	return tcp_connect(ep);
}

DAT_RETURN link_accept(struct ep *ep, void *request, struct private_data data)
{
	struct link *link = request;

	link_attach(link, ep);
	link->ops->accept(link, ep, data);
	return DAT_SUCCESS;
}

void link_reject(struct ia *ia, void *request, const struct private_data *data)
{
	uint8_t buffer[REJECTION_MAX];
	struct link *link = request;

	(void)ia;
	link->ops->reject(link, rejection_encode(buffer, data));
}

void link_drain(struct ep *ep)
{
	struct link *link = soft_ep(ep)->link;

	link->draining = true;
	link->ops->transmit(link);
}

void link_close(struct ep *ep)
{
	struct link *link = soft_ep(ep)->link;

	if (!link)
		return;
	soft_ep(ep)->link = NULL;
	link->ep = NULL;
	timer_stop(&link->sia->ia.timers, &link->end_timer);
	progress_forget(&link->sia->progress, link);
	inbound_discard(link);
	free(link->responses);
	link->ops->close(link);
}

void link_fail(struct link *link, enum fault fault)
{
	if (!link->fault)
		link->fault = fault;
	link->mute = true;
	ep_fail_later(link->ep, fault_describe(link->fault));
}

static void grace_ended(struct timer *timer)
{
	struct link *link = container_of(timer, struct link, end_timer);

	if (link->fault) {
		link_fail(link, link->fault);
		return;
	}
	if (link->held_size)
		log_warn("%s: %s has gone, leaving messages for which no receive was posted",
			 ia_name(&link->sia->ia), address_describe(&link->ep->remote).text);
	ep_report(link->ep, link->end, link->end_reason);
}

void link_refuse(struct link *link, enum fault fault, const struct fragment *culprit)
{
	if (link->fault)
		return;
	link->fault = fault;
	link->has_culprit = culprit != NULL;
	if (culprit)
		link->culprit = *culprit;
	if (!outbound_owes(link)) {
		link_fail(link, fault);
		return;
	}
	timer_start(&link->sia->ia.timers, &link->end_timer, GRACE, grace_ended);
	link->ops->transmit(link);
}

void link_hear_refusal(struct link *link, enum fault fault)
{
	const struct work_queue *requests = &link->ep->requests;
	struct work *work = queue_oldest(requests);
	const enum stage stage = link->cursor.stage;
	const bool has_begun = queue_head(requests) != link->cursor.request ||
			       stage == STAGE_REQUEST || stage == STAGE_RECEIPT;

	if (has_begun && fault == FAULT_REMOTE_ACCESS && op_traits[work->op].remote)
		work->failure = DAT_DTO_ERR_REMOTE_ACCESS;
	else if (has_begun && fault == FAULT_REMOTE_RECEIVE && work->op == OP_SEND)
		work->failure = DAT_DTO_ERR_REMOTE_RESPONDER;
	link_fail(link, fault);
}

void link_end(struct link *link, enum ep_input input, const char *lasting_reason)
{
	/* Programs count on hearing of what their peer established before what it then ended. */
	while (poller_dispatch(&link->sia->handshakes.poller) == POLLER_BATCH)
		;
	if (link->fault) {
		ep_report(link->ep, EP_FAILED, fault_describe(link->fault));
	} else if (list_empty(&link->held)) {
		ep_report(link->ep, input, lasting_reason);
	} else {
		link->mute = true;
		link_end_after_grace(link, input, lasting_reason);
	}
}

void link_end_after_grace(struct link *link, enum ep_input input, const char *lasting_reason)
{
	link->end = input;
	link->end_reason = lasting_reason;
	link_prolong(link);
}

void link_prolong(struct link *link)
{
	const bool is_done = link->mute && list_empty(&link->held);

	timer_start(&link->sia->ia.timers, &link->end_timer, is_done ? 0 : GRACE, grace_ended);
}
