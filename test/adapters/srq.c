// SPDX-License-Identifier: BSD-2-Clause
/* SRQs, and the late end of a QP that is on one. */
#include "test/adapters/shim.h"

EXPORT struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
	const struct ibv_srq_attr *attr = &srq_init_attr->attr;

	if (!imitated(pd->context))
		return REAL(ibv_create_srq)(pd, srq_init_attr);
	if (APPLIES(no_srq))
		return refuse(EOPNOTSUPP);
	if (EXCEEDS(max_srq_wr, attr->max_wr) || EXCEEDS(max_srq_sge, attr->max_sge))
		return refuse(EINVAL);

	struct ibv_srq *real = REAL(ibv_create_srq)(pd, srq_init_attr);

	if (real) {
		struct srq *srq = allocate(sizeof(*srq));

		TAILQ_INIT(&srq->receives);
		record_add(&srq->record, real);
	}
	return real;
}

EXPORT int ibv_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *srq_attr, int srq_attr_mask)
{
	if (imitated(srq->context) && (srq_attr_mask & IBV_SRQ_MAX_WR) &&
	    (APPLIES(no_srq_resize) || EXCEEDS(max_srq_wr, srq_attr->max_wr)))
		return errno = EINVAL;
	return REAL(ibv_modify_srq)(srq, srq_attr, srq_attr_mask);
}

EXPORT int ibv_destroy_srq(struct ibv_srq *srq)
{
	struct srq *tracked = record_take(srq);
	const int error = REAL(ibv_destroy_srq)(srq);

	if (tracked && error) {
		record_add(&tracked->record, srq);
	} else if (tracked) {
		requests_free(&tracked->receives);
		free(tracked);
	}
	return error;
}

/* Only a real completion raises a CQ's event, so a spare QP flushes a request into it. */
static void ring_cq(struct qp *qp)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = qp->recv_cq->real,
		.recv_cq = qp->recv_cq->real,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.qp_type = IBV_QPT_RC,
	};
	/* A QP cannot be stopped straight from RESET. */
	struct ibv_qp_attr init = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	const int init_mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS;

	if (!qp->recv_cq->armed)
		return;
	/* An adapter counts a flush as solicited, and rxe does not. */
	real_ops(qp->real->context)->req_notify_cq(qp->recv_cq->real, 0);
	qp->doorbell = REAL(ibv_create_qp)(qp->real->pd, &attr);
	if (!qp->doorbell || REAL(ibv_modify_qp)(qp->doorbell, &init, init_mask) ||
	    qp_stop_real(qp->doorbell))
		return; /* the device has gone */
	post_hidden(qp->doorbell, &qp->receives, qp);
}

static void reach_last_wqe(void *subject)
{
	struct qp *qp = subject;

	cq_drain(qp->recv_cq);
	if (!TAILQ_EMPTY(&qp->late))
		ring_cq(qp);
	while (!TAILQ_EMPTY(&qp->late))
		request_move(TAILQ_FIRST(&qp->late), &qp->recv_cq->completed);
	qp->last_wqe = LAST_WQE_DUE;
	/* rxe raises the event each time that the QP is stopped, which makes async_fd readable. */
	qp_stop_real(qp->real);
}

/* The real SRQ keeps the buffer, so a message that does reach it is lost. */
static void flush_newest_buffer(struct qp *qp)
{
	struct request *buffer = TAILQ_LAST(&qp->srq->receives, requests);

	while (buffer && buffer->hidden)
		buffer = TAILQ_PREV(buffer, requests, link);
	if (!buffer || !APPLIES(last_wqe_flush))
		return;
	buffer->hidden = true;
	request_new(&qp->late, qp, buffer->wr_id, 0)->wc =
		(struct ibv_wc){ .status = IBV_WC_WR_FLUSH_ERR, .qp_num = qp->number };
}

static bool is_delayed(void)
{
	return ROW(late_last_wqe) || ROW(last_wqe_flush);
}

/* For every sign that a QP has stopped; the first one starts the delay. */
void last_wqe_delay(struct qp *qp)
{
	if (!qp->srq || qp->last_wqe != LAST_WQE_NOT_REACHED || !is_delayed())
		return;
	qp->last_wqe = LAST_WQE_LATE;
	if (qp->destroying)
		return;
	APPLIES(late_last_wqe);
	flush_newest_buffer(qp);
	timer_set(&qp->last_wqe_timer, time_after(ROW(late_last_wqe)), reach_last_wqe, qp);
}

static bool last_wqe_passes(const struct ibv_qp *real)
{
	LOCK_SCOPE();
	struct qp *qp = record_find(real);

	if (!qp)
		return false;
	last_wqe_delay(qp);
	if (qp->last_wqe != LAST_WQE_DUE)
		return false;
	qp->last_wqe = LAST_WQE_REPORTED;
	return true;
}

EXPORT int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct ibv_async_event real;

	while (!REAL(ibv_get_async_event)(context, &real)) {
		if (real.event_type != IBV_EVENT_QP_LAST_WQE_REACHED || !imitated(context) ||
		    !is_delayed() || last_wqe_passes(real.element.qp)) {
			*event = real;
			return 0;
		}
		REAL(ibv_ack_async_event)(&real);
	}
	return -1;
}
