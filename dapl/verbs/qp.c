// SPDX-License-Identifier: BSD-2-Clause
/* The life of a queue pair. All under the IA's lock, unless noted. */
#include <errno.h>
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

enum {
	/* A device that refuses a queue as short as this has some other reason. */
	SHORTEST_QUEUE = 64
};

static bool halve(uint32_t *entries)
{
	if (*entries <= SHORTEST_QUEUE)
		return false;
	*entries = power_of_two_at_least(*entries) / 2;
	return true;
}

/* Depth, segments and inline room all compete for the space of a send queue. */
static struct ibv_qp *create_with_most_inline(struct ibv_pd *pd, struct ibv_qp_init_attr attr,
					      uint32_t *inline_size)
{
	for (;; attr.cap.max_inline_data -= INLINE_STEP) {
		struct ibv_qp_init_attr granted = attr;
		struct ibv_qp *handle = driver_create_qp(pd, &granted);

		*inline_size = MIN(attr.cap.max_inline_data, granted.cap.max_inline_data);
		if (handle || !attr.cap.max_inline_data)
			return handle;
	}
}

/* What the device has no room for becomes a backlog. */
static DAT_RETURN create_on_device(struct qp *qp)
{
	struct verbs_ep *vep = qp->vep;
	const struct ep *ep = &vep->ep;
	const struct verbs_ia *via = verbs_ia(ep_ia(ep));
	struct ibv_qp_init_attr attr = {
		.qp_context = qp,
		.send_cq = qp->requests.claim.cq->handle,
		.recv_cq = qp->receives.claim.cq->handle,
		.srq = qp->vsrq ? qp->vsrq->queue : NULL,
		.cap = {
			.max_send_wr = qp->requests.claim.entries,
			.max_recv_wr = qp->receives.claim.entries,
			.max_send_sge = ep->requests.max_segments,
			.max_recv_sge = ep->srq ? 0 : ep->receives.max_segments,
			.max_inline_data = via->can.inline_size,
		},
		.qp_type = ep->datagrams ? IBV_QPT_UD : IBV_QPT_RC,
	};
	uint32_t inline_size;

	while (!(qp->handle = create_with_most_inline(pd_of(ep->pz), attr, &inline_size)))
		/* Receives can wait only where a sender waits for them. */
		if (!halve(&attr.cap.max_send_wr) &&
		    !(via->ia.features.late_receive && halve(&attr.cap.max_recv_wr)))
			return system_failure(
				errno && errno != EINVAL ? errno : ENOMEM,
				"make a queue pair for %u requests of %u segments and %u receives of %u",
				ep->requests.depth, ep->requests.max_segments, ep->receives.depth,
				ep->receives.max_segments);
	vep->inline_limit =
		MIN(inline_size / INLINE_STEP * INLINE_STEP, (uint32_t)via->options.inline_size);
	vep->requests.room = attr.cap.max_send_wr - EXTRA_SEND_ENTRIES;
	vep->receives.room = attr.cap.max_recv_wr;
	return DAT_SUCCESS;
}

static DAT_RETURN claim_cqs(struct qp *qp)
{
	const struct ep *ep = &qp->vep->ep;
	const uint32_t most = verbs_ia(ep_ia(ep))->max_cq_entries;
	const DAT_RETURN ret =
		cq_claim(qp->requests.vevd, MIN(ep->requests.depth + EXTRA_SEND_ENTRIES, most),
			 &qp->requests.claim);

	if (ret != DAT_SUCCESS)
		return ret;
	if (qp->vsrq)
		return shared_queue_join(qp->vsrq, qp->receives.vevd, &qp->receives.claim.cq);
	return cq_claim(qp->receives.vevd, MIN(MAX(ep->receives.depth, 1), most),
			&qp->receives.claim);
}

static void drain_evds(const struct qp *qp)
{
	evd_refresh(&qp->requests.vevd->evd);
	evd_refresh(&qp->receives.vevd->evd);
}

void qp_destroy(struct qp *qp)
{
	if (qp->handle) {
		/* Some drivers erase a QP's completions with it, and others leave them behind. */
		drain_evds(qp);
		ibv_destroy_qp(qp->handle);
		cq_remove_qp(qp->requests.vevd, &qp->requests.entry);
		cq_remove_qp(qp->receives.vevd, &qp->receives.entry);
	}
	if (qp->requests.claim.cq)
		cq_unclaim(&qp->requests.claim);
	if (qp->receives.claim.cq && qp->vsrq)
		shared_queue_leave(qp->vsrq, qp->receives.vevd);
	else if (qp->receives.claim.cq)
		cq_unclaim(&qp->receives.claim);
	pd_release(qp->pz);
	free(qp);
}

int qp_initialise(const struct verbs_ia *via, struct ibv_qp *handle)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = via->port,
		.pkey_index = via->pkey_index,
		.qp_access_flags =
			via->iwarp ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE : 0,
	};

	return ibv_modify_qp(handle, &attr,
			     IBV_QP_STATE | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS |
				     (via->iwarp ? 0 : IBV_QP_PKEY_INDEX));
}

static void attach_side(const struct qp *qp, struct qp_side *side)
{
	side->entry = (struct qp_entry){ .number = qp->handle->qp_num, .vep = qp->vep };
	cq_add_qp(side->vevd, &side->entry);
}

static void attach(struct qp *qp)
{
	struct verbs_ep *vep = qp->vep;
	const struct verbs_ia *via = verbs_ia(ep_ia(&vep->ep));

	vep->qp = qp;
	vep->handle = qp->handle;
	vep->data_path = via->data_path;
	/*
	 * A UD QP takes no marker, nor does an iWARP QP in error: each request reports for itself.
	 */
	vep->signals_all = via->iwarp || vep->ep.datagrams;
	vep->requests.datagrams = vep->ep.datagrams;
	list_init(&vep->retired_ahs);
	vep->signal_mask = vep->signals_all ? 0 : power_of_two_at_least(vep->requests.room / 4) - 1;
	vep->done_early = 0;
	vep->requests_failed = false;
	vep->stream_closed = false;
	vep->probe.pending = false;
	vep->closing.pending = false;
	vep->can_read = true;
	attach_side(qp, &qp->requests);
	attach_side(qp, &qp->receives);
}

/* With the queues locked. */
static DAT_RETURN create_locked(struct verbs_ep *vep)
{
	struct ep *ep = &vep->ep;
	struct qp *qp = malloc(sizeof(*qp));

	if (!qp)
		return NO_MEMORY;
	*qp = (struct qp){
		.vep = vep,
		.pz = ep->pz,
		.vsrq = ep->srq ? verbs_srq(ep->srq) : NULL,
		.requests.vevd = verbs_evd(ep->requests.evd),
		.receives.vevd = verbs_evd(ep->receives.evd),
	};
	object_hold(&ep->pz->obj);

	DAT_RETURN ret = claim_cqs(qp);

	if (ret == DAT_SUCCESS)
		ret = create_on_device(qp);
	if (ret != DAT_SUCCESS) {
		qp_destroy(qp);
		return ret;
	}
	attach(qp);

	int error = (ep->datagrams ? datagram_qp_start : qp_initialise)(verbs_ia(ep_ia(ep)),
									qp->handle);

	qp->may_hold_srq_buffer = ep->datagrams && ep->srq;
	if (!error)
		error = backlog_start(vep);
	if (!error)
		return DAT_SUCCESS;
	qp_detach(vep, true);
	return system_failure(abs(error), "start a queue pair");
}

DAT_RETURN qp_create(struct verbs_ep *vep)
{
	ep_lock_queues(&vep->ep);
	const DAT_RETURN ret = create_locked(vep);

	ep_unlock_queues(&vep->ep);
	if (ret == DAT_SUCCESS && !vep->ep.datagrams)
		keepalive_start(vep);
	return ret;
}

/* The longest with which every try fits in 0.6 of the peer timeout. The keepalive takes a third. */
static uint8_t longest_ack_timeout(const struct verbs_ia *via)
{
	enum {
		UNIT_NS = 4096,
		SLACK = 4 /* a device may wait this many times as long as it is told to */
	};
	const int64_t each_try =
		via->ia.peer_timeout * SECONDS * 6 / 10 / (via->options.retry_count + 1) / SLACK;

	return (uint8_t)(63 - __builtin_clzll((uint64_t)each_try / UNIT_NS));
}

static void apply_options(const struct verbs_ia *via, struct ibv_qp_attr *attr)
{
	const struct verbs_options *options = &via->options;

	if (attr->qp_state == IBV_QPS_RTR) {
		attr->min_rnr_timer = (uint8_t)options->rnr_timer;
		if (options->service_level != UNSET)
			attr->ah_attr.sl = (uint8_t)options->service_level;
		if (options->type_of_service != UNSET && attr->ah_attr.is_global)
			attr->ah_attr.grh.traffic_class = (uint8_t)options->type_of_service;
	} else if (attr->qp_state == IBV_QPS_RTS) {
		attr->retry_cnt = (uint8_t)MIN(options->retry_count,
					       has_quirk(via, SEVEN_RETRIES_ARE_ENDLESS) ? 6 : 7);
		attr->rnr_retry = (uint8_t)options->rnr_retry_count;
		if (options->ack_timeout != UNSET)
			attr->timeout = (uint8_t)options->ack_timeout;
		else if (!attr->timeout || attr->timeout > longest_ack_timeout(via))
			attr->timeout = longest_ack_timeout(via);
	}
}

int qp_advance(struct verbs_ep *vep, struct ibv_qp_attr attr, int mask)
{
	const struct verbs_ia *via = verbs_ia(ep_ia(&vep->ep));

	apply_options(via, &attr);
	/* With none agreed, a read would wait for ever. Nothing is posted yet. */
	if (mask & IBV_QP_MAX_QP_RD_ATOMIC)
		vep->can_read = attr.max_rd_atomic > 0;

	const int error = ibv_modify_qp(vep->handle, &attr, mask);

	/* An iWARP device flushes as its stream ends, and most raise no event for that. */
	if (!error && attr.qp_state == IBV_QPS_RTS)
		vep->qp->may_hold_srq_buffer = vep->ep.srq && !via->iwarp;
	return error;
}

/* Soft-RoCE has one status for a receive that is too short and for one with a bad key. */
static void name_receive_failure(const struct ia *ia, struct work *receive)
{
	if (receive->failure != DAT_DTO_ERR_LOCAL_EP)
		return;
	receive->failure = DAT_DTO_ERR_LOCAL_LENGTH;
	for (uint32_t i = 0; i < receive->count; i++) {
		const struct lmr *lmr = lmr_holding(ia, &receive->segments[i]);

		if (receive->segments[i].segment_length &&
		    (!lmr || lmr->pz != receive->ep->pz || !lmr_is_writable(lmr)))
			receive->failure = DAT_DTO_ERR_LOCAL_PROTECTION;
	}
}

/* Also learns which of its requests had succeeded. */
void qp_stop(struct verbs_ep *vep)
{
	struct verbs_ia *via = verbs_ia(ep_ia(&vep->ep));
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	if (ibv_modify_qp(vep->handle, &attr, IBV_QP_STATE) || via->iwarp || via->cause_of_death)
		return;
	marker_await_flush(vep);
	async_await_last_wqe(via, vep->qp);
}

/* No completion that points into the EP is acted on after this. */
struct qp *qp_detach(struct verbs_ep *vep, bool destroy)
{
	struct ep *ep = &vep->ep;
	struct qp *qp = vep->qp;

	ep_revoke_rmrs(ep); /* a bound window holds on to the QP */
	qp->vep = NULL;
	if (destroy) {
		qp_destroy(qp);
	} else {
		cq_orphan_qp(qp->requests.vevd, &qp->requests.entry);
		cq_orphan_qp(qp->receives.vevd, &qp->receives.entry);
	}
	vep->qp = NULL;
	vep->handle = NULL;
	backlog_cancel(vep);
	markers_cancel(vep);
	if (queue_count(&ep->receives))
		name_receive_failure(ep_ia(ep), queue_oldest(&ep->receives));
	return destroy ? NULL : qp;
}
