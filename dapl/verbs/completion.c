// SPDX-License-Identifier: BSD-2-Clause
/* From work completions to events. All under the lock of the EVD whose CQ is polled. */
#include "dapl/verbs/verbs.h"

enum {
	POLL_BATCH = 16
};

static DAT_DTO_COMPLETION_STATUS dto_status(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_SUCCESS:
		return DAT_DTO_SUCCESS;
	case IBV_WC_WR_FLUSH_ERR:
		return DAT_DTO_ERR_FLUSHED;
	case IBV_WC_LOC_LEN_ERR:
		return DAT_DTO_ERR_LOCAL_LENGTH;
	case IBV_WC_LOC_QP_OP_ERR:
		return DAT_DTO_ERR_LOCAL_EP;
	case IBV_WC_LOC_PROT_ERR:
	case IBV_WC_LOC_ACCESS_ERR:
		return DAT_DTO_ERR_LOCAL_PROTECTION;
	case IBV_WC_MW_BIND_ERR:
		return DAT_RMR_OPERATION_FAILED;
	case IBV_WC_BAD_RESP_ERR:
		return DAT_DTO_ERR_BAD_RESPONSE;
	case IBV_WC_REM_ACCESS_ERR:
		return DAT_DTO_ERR_REMOTE_ACCESS;
	case IBV_WC_REM_INV_REQ_ERR:
	case IBV_WC_REM_OP_ERR:
		return DAT_DTO_ERR_REMOTE_RESPONDER;
	case IBV_WC_RNR_RETRY_EXC_ERR:
		return DAT_DTO_ERR_RECEIVER_NOT_READY;
	default:
		return DAT_DTO_ERR_TRANSPORT;
	}
}

static ALWAYS_INLINE struct arrival arrival_from(const struct ibv_wc *wc)
{
	struct arrival arrival = { .op = OP_RECEIVE, .length = wc->byte_len };

	if (likely(!(wc->wc_flags & (IBV_WC_WITH_IMM | IBV_WC_WITH_INV))))
		return arrival;
	/* Unswapped, as DAPL has it; the same word holds an invalidated key. */
	arrival.word = wc->invalidated_rkey;
	if (wc->wc_flags & IBV_WC_WITH_INV)
		arrival.op = OP_RECEIVE_INVALIDATE;
	else if (wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM)
		arrival.op = OP_RECEIVE_WRITE_IMMEDIATE;
	else
		arrival.op = OP_RECEIVE_SEND_IMMEDIATE;
	return arrival;
}

/* Requests that came earlier and raised no work completion were suppressed, and have succeeded. */
static ALWAYS_INLINE void retire_before(struct ep *ep, const struct work *work)
{
	while (unlikely(queue_oldest(&ep->requests) != work))
		queue_pop(&ep->requests);
}

static void note_failure(struct verbs_ep *vep, enum ibv_wc_status status)
{
	if (status == IBV_WC_WR_FLUSH_ERR)
		qp_note_flushing(vep);
	else
		ep_fail_later(&vep->ep, failure_describe(dto_status(status)));
}

static void complete_failed_work(struct work *work, enum ibv_wc_status status)
{
	struct verbs_ep *vep = verbs_ep(work->ep);

	if (work->op != OP_RECEIVE && !vep->requests_failed) {
		vep->requests_failed = true;
		retire_before(work->ep, work);
	}
	if (status != IBV_WC_WR_FLUSH_ERR)
		work->failure = (uint8_t)dto_status(status);
	note_failure(vep, status);
}

static void complete_marker(struct verbs_ep *vep, struct marker *marker, enum ibv_wc_status status)
{
	while (!vep->requests_failed && queue_head(&vep->ep.requests) != marker->position)
		queue_pop(&vep->ep.requests);
	marker->pending = false;
	if (status == IBV_WC_SUCCESS) {
		qp_note_probe_done(vep);
	} else {
		vep->requests_failed = true;
		note_failure(vep, status);
	}
}

static void complete_srq_slot(struct verbs_evd *vevd, struct srq_slot *slot,
			      const struct ibv_wc *wc)
{
	struct verbs_ep *vep = srq_eps_find(vevd, wc->qp_num);
	const struct work work = { .cookie = shared_queue_release(slot) };

	if (!vep)
		return;
	if (wc->status == IBV_WC_SUCCESS) {
		receive_event(&vep->ep, &work, DAT_DTO_SUCCESS, arrival_from(wc));
	} else {
		receive_event(&vep->ep, &work, dto_status(wc->status),
			      (struct arrival){ .op = OP_RECEIVE });
		note_failure(vep, wc->status);
	}
}

static NOINLINE void complete_other(struct verbs_evd *vevd, const struct ibv_wc *wc)
{
	void *subject = (void *)(uintptr_t)(wc->wr_id & ~(uint64_t)WR_KIND_MASK);
	struct verbs_ep *vep = subject;

	switch (wc->wr_id & WR_KIND_MASK) {
	case WR_WORK:
		complete_failed_work(subject, wc->status);
		break;
	case WR_PROBE:
		complete_marker(vep, &vep->probe, wc->status);
		break;
	case WR_CLOSING:
		complete_marker(vep, &vep->closing, wc->status);
		break;
	default:
		complete_srq_slot(vevd, subject, wc);
	}
}

static ALWAYS_INLINE void complete(struct verbs_evd *vevd, const struct ibv_wc *wc)
{
	if (unlikely(wc->status != IBV_WC_SUCCESS || (wc->wr_id & WR_KIND_MASK))) {
		complete_other(vevd, wc);
		return;
	}

	const struct work *work = (const struct work *)(uintptr_t)wc->wr_id;
	struct ep *ep = work->ep;

	if (work->op == OP_RECEIVE) {
		receive_complete(ep, work, arrival_from(wc));
	} else {
		retire_before(ep, work);
		request_complete(ep, work);
	}
}

/* True if the CQ may hold more. */
static ALWAYS_INLINE bool poll_batch(struct evd *evd)
{
	struct ibv_wc batch[POLL_BATCH];
	const int count = ibv_poll_cq(verbs_evd(evd)->cq, POLL_BATCH, batch);

	for (int i = 0; i < count; i++)
		complete(verbs_evd(evd), &batch[i]);
	return count == POLL_BATCH;
}

void cq_drain(struct evd *evd)
{
	while (poll_batch(evd))
		;
}

/* One batch is enough, unless all of it was suppressed. */
static ALWAYS_INLINE void poll_for_one(struct evd *evd)
{
	if (unlikely(poll_batch(evd)) && !evd_count(evd))
		cq_drain(evd);
}

DAT_RETURN cq_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *out)
{
	return evd_dequeue(evd_handle, out, poll_for_one);
}
