// SPDX-License-Identifier: BSD-2-Clause
/* A device's asynchronous events, and its loss. All under the IA's lock. */
#include <errno.h>
#include <poll.h>

#include "dapl/verbs/cm/cm.h"
#include "dat/common/log.h"

/* Devices take microseconds. Only the first wait on one that never says is this long. */
#define LAST_WQE_TIME_LIMIT (1 * SECONDS)

/* While an EP's queues are locked, failures are left for the IA's thread to report. */
typedef void fail_function(struct ep *ep, const char *lasting_reason);

static void fail_now(struct ep *ep, const char *reason)
{
	ep_report(ep, EP_FAILED, reason);
}

static void announce_death(struct task *task)
{
	struct verbs_ia *via = container_of(task, struct verbs_ia, death_task);
	struct ia *ia = &via->ia;

	if (via->cm->abandon)
		via->cm->abandon(via);
	if (ia->closing)
		return;
	log_error("%s: %s; close the IA, and open it again once the device is back", ia_name(ia),
		  via->cause_of_death);
	ia_post_async(ia, DAT_ASYNC_ERROR_IA_CATASTROPHIC, ia_public_handle(ia),
		      DAT_IA_CATASTROPHIC_ERROR);
	list_for_each(struct ep, ep, &ia->objects[DAT_HANDLE_TYPE_EP], obj.link)
		fail_now(ep, via->cause_of_death);
}

void device_lost(struct verbs_ia *via, const char *lasting_reason)
{
	if (via->cause_of_death)
		return;
	via->cause_of_death = lasting_reason;
	thread_defer(&via->ia, &via->death_task, announce_death);
}

static void handle_qp_event(struct verbs_ia *via, const struct ibv_async_event *event,
			    fail_function *fail)
{
	struct qp *qp = event->element.qp->qp_context;

	if (!qp)
		return; /* ucm's own, which learns of a failure from its completions */
	if (event->event_type == IBV_EVENT_QP_LAST_WQE_REACHED) {
		via->last_wqe_events = LAST_WQE_RAISED;
		qp->may_hold_srq_buffer = false;
	} else if (!qp->vep) {
		return;
	} else if (event->event_type == IBV_EVENT_COMM_EST) {
		if (qp->vep->connection)
			cm_confirm(qp->vep->connection);
	} else {
		fail(&qp->vep->ep, ibv_event_type_str(event->event_type));
	}
}

/* An orphan keeps an SRQ or an EVD that the consumer has freed. */
static void handle_srq_event(struct srq *srq, enum ibv_event_type type)
{
	if (!object_alive(&srq->obj))
		return;
	if (type == IBV_EVENT_SRQ_LIMIT_REACHED) {
		srq_fire_watermark(srq);
	} else {
		srq->failed = true;
		ia_post_async(srq->obj.ia, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR, srq,
			      DAT_SRQ_TRANSFER_TO_ERROR);
	}
}

static void handle_cq_error(const struct cq *cq)
{
	struct evd *evd = cq ? &cq->vevd->evd : NULL;

	if (!evd || !object_alive(&evd->obj))
		return;
	log_error("%s: the device's completion queue overflowed; use a smaller SRQ",
		  ia_name(evd->obj.ia));
	ia_post_async(evd->obj.ia, DAT_ASYNC_ERROR_EVD_OVERFLOW, evd, DAT_EVD_OVERFLOW_ERROR);
}

static void handle_event(struct verbs_ia *via, const struct ibv_async_event *event,
			 fail_function *fail)
{
	struct ia *ia = &via->ia;

	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_QP_LAST_WQE_REACHED:
	case IBV_EVENT_COMM_EST:
		handle_qp_event(via, event, fail);
		break;
	case IBV_EVENT_CQ_ERR:
		handle_cq_error(event->element.cq->cq_context);
		break;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
	case IBV_EVENT_SRQ_ERR:
		handle_srq_event(event->element.srq->srq_context, event->event_type);
		break;
	case IBV_EVENT_DEVICE_FATAL:
		device_lost(via, "the RDMA device has failed or was removed");
		break;
	case IBV_EVENT_PORT_ERR:
		if (event->element.port_num == via->port)
			log_warn("%s: the port has gone down; check the cable and the link",
				 ia_name(ia));
		break;
	default:
		log_trace("%s: %s", ia_name(ia), ibv_event_type_str(event->event_type));
	}
}

static void take_events(struct verbs_ia *via, fail_function *fail)
{
	struct ibv_async_event event;

	while (!ibv_get_async_event(via->context, &event)) {
		/*
		 * First, as destroying the QP waits for it. The IA's lock keeps the pointers good.
		 */
		ibv_ack_async_event(&event);
		handle_event(via, &event, fail);
	}
	if (errno == EAGAIN || errno == EINTR)
		return;
	poller_remove(&via->ia.poller, &via->async_watch);
	device_lost(via, "the RDMA device was removed");
}

void async_ready(struct watch *watch, uint32_t events)
{
	(void)events;
	take_events(container_of(watch, struct verbs_ia, async_watch), fail_now);
}

/* Until then the device may yet flush a buffer, and destroying the QP would erase that. */
void async_await_last_wqe(struct verbs_ia *via, const struct qp *qp)
{
	const int64_t deadline = clock_now() + LAST_WQE_TIME_LIMIT;
	struct pollfd events = { .fd = via->async_watch.fd, .events = POLLIN };

	while (qp->may_hold_srq_buffer && via->last_wqe_events != LAST_WQE_MISSING &&
	       !via->cause_of_death) {
		const struct timespec left = timespec_from(MAX(deadline - clock_now(), 0));

		if (ppoll(&events, 1, &left, NULL) == 0) {
			if (via->last_wqe_events == LAST_WQE_UNTRIED)
				via->last_wqe_events = LAST_WQE_MISSING;
			return;
		}
		take_events(via, ep_fail_later);
	}
}
