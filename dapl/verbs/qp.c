// SPDX-License-Identifier: BSD-2-Clause
/* The life of a queue pair. All under the IA's lock, unless noted. */
#include <errno.h>
#include <sched.h>

#include "dapl/verbs/verbs.h"

/* Devices flush within microseconds; this only keeps a broken one from hanging the caller. */
#define FLUSH_TIME_LIMIT (2 * SECONDS)
/* A QP flushes before the connection manager says why; if it never does, this ends the wait. */
#define CM_EVENT_TIME_LIMIT (500 * MILLISECONDS)

static void add_cq_entries(struct evd *evd, int64_t entries)
{
	evd_lock(evd);
	verbs_evd(evd)->queue_entries += (uint64_t)entries;
	cq_adjust(evd);
	evd_unlock(evd);
}

static struct ibv_qp *create_on_device(struct verbs_ep *vep)
{
	struct ep *ep = &vep->ep;
	struct verbs_ia *via = verbs_ia(ep_ia(ep));

	/* Nothing says how much a device takes inline. The IA remembers what it has found out. */
	for (uint32_t inline_size = (uint32_t)via->options.inline_size;; inline_size /= 2) {
		struct ibv_qp_init_attr attr = {
			.qp_context = vep,
			.send_cq = verbs_evd(ep->requests.evd)->cq,
			.recv_cq = verbs_evd(ep->receives.evd)->cq,
			.srq = ep->srq ? verbs_srq(ep->srq)->queue : NULL,
			.cap = {
				.max_send_wr = vep->send_entries,
				.max_recv_wr = vep->receive_entries,
				.max_send_sge = ep->requests.max_segments,
				.max_recv_sge = ep->srq ? 0 : MAX(ep->receives.max_segments, 1),
				.max_inline_data = inline_size,
			},
			.qp_type = IBV_QPT_RC,
		};
		struct ibv_qp *qp = ibv_create_qp(pd_of(ep->pz), &attr);

		if (qp) {
			vep->inline_limit = inline_size;
			via->options.inline_size = (int)inline_size;
		}
		if (qp || errno != EINVAL || !inline_size)
			return qp;
	}
}

static int start_receiving(struct verbs_ep *vep)
{
	const struct verbs_ia *via = verbs_ia(ep_ia(&vep->ep));
	const struct work_queue *receives = &vep->ep.receives;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = via->port,
		.qp_access_flags =
			via->iwarp ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE : 0,
	};
	int error = ibv_modify_qp(vep->qp, &attr,
				  IBV_QP_STATE | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS |
					  (via->iwarp ? 0 : IBV_QP_PKEY_INDEX));

	for (uint32_t at = queue_head(receives); !error && at != queue_tail(receives); at++)
		error = post_kept_receive(vep->qp, queue_at(receives, at));
	return error;
}

static int join_srq(struct verbs_ep *vep)
{
	struct verbs_evd *vevd = verbs_evd(vep->ep.receives.evd);

	evd_lock(&vevd->evd);
	const bool added = srq_eps_add(vevd, vep);

	evd_unlock(&vevd->evd);
	return added ? 0 : ENOMEM;
}

/* With the queues locked. */
static DAT_RETURN create_locked(struct verbs_ep *vep)
{
	struct ep *ep = &vep->ep;
	const bool iwarp = verbs_ia(ep_ia(ep))->iwarp;

	vep->send_entries = ep->requests.depth + EXTRA_SEND_ENTRIES;
	vep->receive_entries = ep->srq ? 0 : MAX(ep->receives.depth, 1);
	/* An iWARP QP in error takes no marker, so there every request reports for itself. */
	vep->signals_all = iwarp;
	vep->done_early = 0;
	vep->signal_mask = iwarp ? 0 : power_of_two_at_least(ep->requests.depth / 4) - 1;
	vep->requests_failed = false;
	vep->probe.pending = false;
	vep->can_read = true;
	vep->qp = create_on_device(vep);
	if (!vep->qp)
		return system_failure(
			errno == EINVAL ? ENOMEM : errno,
			"make a queue pair for %u requests of %u segments and %u receives of %u",
			ep->requests.depth, ep->requests.max_segments, ep->receives.depth,
			ep->receives.max_segments);
	vep->qp_number = vep->qp->qp_num;

	int error = ep->srq ? join_srq(vep) : 0;

	add_cq_entries(ep->requests.evd, vep->send_entries);
	add_cq_entries(ep->receives.evd, vep->receive_entries);
	if (!error)
		error = start_receiving(vep);
	if (!error)
		return DAT_SUCCESS;
	qp_detach(vep, true);
	return system_failure(error, "start a queue pair");
}

static void schedule_keepalive(struct verbs_ep *vep);

DAT_RETURN qp_create(struct verbs_ep *vep)
{
	ep_lock_queues(&vep->ep);
	const DAT_RETURN ret = create_locked(vep);

	ep_unlock_queues(&vep->ep);
	if (ret == DAT_SUCCESS)
		schedule_keepalive(vep);
	return ret;
}

/* The longest with which every try fits in 0.6 of the peer timeout. The keepalive takes a third. */
static uint8_t longest_ack_timeout(const struct verbs_ia *via)
{
	enum {
		UNIT_NS = 4096
	};
	const int64_t each_try =
		via->ia.peer_timeout * SECONDS * 6 / 10 / (via->options.retry_count + 1);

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
		attr->retry_cnt = (uint8_t)MIN(options->retry_count, via->most_retries);
		attr->rnr_retry = (uint8_t)options->rnr_retry_count;
		if (options->ack_timeout != UNSET)
			attr->timeout = (uint8_t)options->ack_timeout;
		else if (!attr->timeout || attr->timeout > longest_ack_timeout(via))
			attr->timeout = longest_ack_timeout(via);
	}
}

/* Takes the QP to RTS as the handshake has agreed or, on the passive side, is about to. */
int qp_make_ready(struct verbs_ep *vep, struct rdma_cm_id *id,
		  const struct rdma_conn_param *accepted)
{
	static const enum ibv_qp_state steps[] = { IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS };
	const struct verbs_ia *via = verbs_ia(ep_ia(&vep->ep));

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct ibv_qp_attr attr = { .qp_state = steps[i] };
		int mask;

		if (rdma_init_qp_attr(id, &attr, &mask))
			return errno;
		attr.qp_state = steps[i];
		if (accepted) {
			attr.max_dest_rd_atomic = accepted->responder_resources;
			attr.max_rd_atomic = accepted->initiator_depth;
		}
		apply_options(via, &attr);
		/* With none agreed, a read would wait for ever. Nothing is posted yet. */
		if (mask & IBV_QP_MAX_QP_RD_ATOMIC)
			vep->can_read = attr.max_rd_atomic > 0;

		const int error = ibv_modify_qp(vep->qp, &attr, mask);

		if (error)
			return error;
	}
	return 0;
}

/* Under the request queue's lock. Returns whether the marker is now pending. */
static bool post_marker(struct verbs_ep *vep, struct marker *marker, enum wr_kind kind,
			bool even_if_idle)
{
	struct evd *evd = vep->ep.requests.evd;

	evd_lock(evd);
	cq_drain(evd);
	if (!marker->pending && (even_if_idle || queue_count(&vep->ep.requests))) {
		marker->position = queue_tail(&vep->ep.requests);
		marker->pending = !post_empty_write(vep->qp, (uintptr_t)vep | kind,
						    IBV_SEND_SIGNALED | IBV_SEND_FENCE);
	}

	const bool pending = marker->pending;

	evd_unlock(evd);
	return pending;
}

static void probe(struct verbs_ep *vep, bool even_if_idle)
{
	ep_lock_queues(&vep->ep);
	post_marker(vep, &vep->probe, WR_PROBE, even_if_idle);
	ep_unlock_queues(&vep->ep);
}

/* A device notices that its peer is silent only when it has something to send. */
static void keep_alive(struct timer *timer)
{
	struct verbs_ep *vep = container_of(timer, struct verbs_ep, keepalive);

	if (vep->ep.state == DAT_EP_STATE_CONNECTED)
		probe(vep, true);
	schedule_keepalive(vep);
}

static void schedule_keepalive(struct verbs_ep *vep)
{
	struct ia *ia = ep_ia(&vep->ep);

	timer_start(&ia->timers, &vep->keepalive, ia->peer_timeout * SECONDS / 3, keep_alive);
}

static void await_flush(struct verbs_ep *vep)
{
	const int64_t deadline = clock_now() + FLUSH_TIME_LIMIT;
	struct evd *evd = vep->ep.requests.evd;

	for (bool pending = true; pending && clock_now() < deadline; sched_yield()) {
		evd_lock(evd);
		cq_drain(evd);
		pending = vep->closing.pending;
		evd_unlock(evd);
	}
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

/* With the queues locked: stops the QP, and learns which of its requests had succeeded. */
void qp_stop(struct verbs_ep *vep)
{
	const struct verbs_ia *via = verbs_ia(ep_ia(&vep->ep));
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	vep->closing.pending = false;
	if (!ibv_modify_qp(vep->qp, &attr, IBV_QP_STATE) && !via->iwarp && !via->dead &&
	    post_marker(vep, &vep->closing, WR_CLOSING, false))
		await_flush(vep);
	evd_refresh(vep->ep.requests.evd);
	evd_refresh(vep->ep.receives.evd);
	if (queue_count(&vep->ep.receives))
		name_receive_failure(&via->ia, queue_oldest(&vep->ep.receives));
}

/* With the queues locked: parts the EP from its QP, which is returned unless destroyed. */
struct ibv_qp *qp_detach(struct verbs_ep *vep, bool destroy)
{
	struct ep *ep = &vep->ep;
	struct ia *ia = ep_ia(ep);
	struct ibv_qp *qp = vep->qp;

	ep_revoke_rmrs(ep); /* a bound window holds on to the QP */
	qp->qp_context = NULL;
	if (destroy)
		ibv_destroy_qp(qp);
	vep->qp = NULL;

	/* No completion that points into the EP may outlast this. */
	evd_refresh(ep->requests.evd);
	evd_lock(ep->receives.evd);
	cq_drain(ep->receives.evd);
	if (ep->srq)
		srq_eps_remove(verbs_evd(ep->receives.evd), vep);
	evd_unlock(ep->receives.evd);
	add_cq_entries(ep->requests.evd, -(int64_t)vep->send_entries);
	add_cq_entries(ep->receives.evd, -(int64_t)vep->receive_entries);

	if (vep->draining)
		evd_add_urgency(ep->requests.evd, -1);
	vep->draining = false;
	thread_cancel(ia, &vep->probe_task);
	thread_cancel(ia, &vep->flushed_task);
	timer_stop(&ia->timers, &vep->end_timer);
	timer_stop(&ia->timers, &vep->keepalive);
	return destroy ? NULL : qp;
}

static void close_if_drained(struct verbs_ep *vep)
{
	if (!vep->draining)
		return;
	probe(vep, false);
	if (!queue_count(&vep->ep.requests))
		ep_report(&vep->ep, EP_CLOSED, NULL);
}

void qp_drain(struct ep *ep)
{
	struct verbs_ep *vep = verbs_ep(ep);

	if (!vep->draining)
		evd_add_urgency(ep->requests.evd, 1);
	vep->draining = true;
	close_if_drained(vep);
}

static void probe_done(struct task *task)
{
	close_if_drained(container_of(task, struct verbs_ep, probe_task));
}

/* Under an EVD's lock, as is qp_note_flushing(). */
void qp_note_probe_done(struct verbs_ep *vep)
{
	thread_defer(ep_ia(&vep->ep), &vep->probe_task, probe_done);
}

static void no_word_from_cm(struct timer *timer)
{
	ep_report(
		&container_of(timer, struct verbs_ep, end_timer)->ep, EP_FAILED,
		"the device stopped the connection, as it does when the peer makes a bad request");
}

static void flushing(struct task *task)
{
	struct verbs_ep *vep = container_of(task, struct verbs_ep, flushed_task);

	if (!timer_running(&vep->end_timer))
		timer_start(&ep_ia(&vep->ep)->timers, &vep->end_timer, CM_EVENT_TIME_LIMIT,
			    no_word_from_cm);
}

void qp_note_flushing(struct verbs_ep *vep)
{
	thread_defer(ep_ia(&vep->ep), &vep->flushed_task, flushing);
}

void qp_sync(struct ep *ep)
{
	struct verbs_ep *vep = verbs_ep(ep);

	if (!vep->qp)
		return;
	evd_refresh(ep->receives.evd);
	probe(vep, false);
}
