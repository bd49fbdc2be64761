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

/* Soft-RoCE passes on the kernel's bit for this. Verbs gives it to checksums, which RC lacks. */
#define WC_INVALIDATED (IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK)

static ALWAYS_INLINE bool carries_a_word(const struct ibv_wc *wc)
{
	return unlikely(wc->wc_flags & (IBV_WC_WITH_IMM | WC_INVALIDATED));
}

static ALWAYS_INLINE struct arrival arrival_from(const struct ibv_wc *wc)
{
	struct arrival arrival = { .op = OP_RECEIVE, .length = wc->byte_len };

	if (!carries_a_word(wc))
		return arrival;
	/* Unswapped, as DAPL has it; the same word holds an invalidated key. */
	arrival.word = wc->invalidated_rkey;
	if (wc->wc_flags & WC_INVALIDATED)
		arrival.op = OP_RECEIVE_INVALIDATE;
	else if (wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM)
		arrival.op = OP_RECEIVE_WRITE_IMMEDIATE;
	else
		arrival.op = OP_RECEIVE_SEND_IMMEDIATE;
	return arrival;
}

/* Requests that came earlier and raised no work completion were suppressed, and have succeeded. */
static void retire_before(struct verbs_ep *vep, const struct work *work)
{
	while (!vep->signals_all && !vep->requests_failed &&
	       queue_oldest(&vep->ep.requests) != work)
		queue_pop(&vep->ep.requests);
}

/* iWARP may complete a send or a write before an earlier read; DAT keeps the order of posting. */
static NOINLINE void complete_in_order(struct verbs_ep *vep, struct work *work)
{
	struct ep *ep = &vep->ep;

	retire_before(vep, work);
	work->flags |= WORK_DONE;
	vep->done_early++;
	while (vep->done_early && (queue_oldest(&ep->requests)->flags & WORK_DONE)) {
		vep->done_early--;
		request_complete(ep, queue_oldest(&ep->requests));
	}
	/* The request that holds the others up must come this way too: see is_next_request(). */
	if (vep->done_early)
		queue_oldest(&ep->requests)->position = ~queue_head(&ep->requests);
}

static void note_failure(struct verbs_ep *vep, enum ibv_wc_status status)
{
	if (status == IBV_WC_WR_FLUSH_ERR)
		qp_note_flushing(vep);
	else
		ep_fail_later(&vep->ep, status == IBV_WC_LOC_QP_OP_ERR
						? NULL
						: failure_describe(dto_status(status)));
}

static void complete_failed_work(struct work *work, enum ibv_wc_status status)
{
	struct verbs_ep *vep = verbs_ep(work->ep);

	if (work->op != OP_RECEIVE) {
		/* siw says this of the request that it was sending when its stream was closed. */
		if (status == IBV_WC_LOC_QP_OP_ERR && vep->stream_closed)
			status = IBV_WC_WR_FLUSH_ERR;
		retire_before(vep, work);
		vep->requests_failed = true;
	}
	if (status != IBV_WC_WR_FLUSH_ERR)
		work->failure = (uint8_t)dto_status(status);
	note_failure(vep, status);
}

static void complete_marker(struct verbs_ep *vep, struct marker *marker, enum ibv_wc_status status)
{
	while (!vep->signals_all && !vep->requests_failed &&
	       queue_head(&vep->ep.requests) != marker->position)
		queue_pop(&vep->ep.requests);
	marker->pending = false;
	if (status == IBV_WC_SUCCESS) {
		qp_note_progress(vep);
	} else {
		vep->requests_failed = true;
		note_failure(vep, status);
	}
}

static void complete_srq_slot(struct verbs_evd *vevd, struct srq_slot *slot,
			      const struct ibv_wc *wc)
{
	const struct qp_entry *entry = cq_find_qp(vevd, wc->qp_num);
	const struct work work = { .cookie = shared_queue_release(slot) };

	if (!entry || !object_alive(&vevd->evd.obj))
		return;

	struct verbs_ep *vep = entry->vep;

	if (entry->orphaned) {
		/* The EP may be gone, but the consumer needs its buffer back. */
		dto_event(&vevd->evd, &vep->ep, &work, OP_RECEIVE, DAT_DTO_ERR_FLUSHED, 0);
		evd_announce(&vevd->evd);
	} else if (wc->status == IBV_WC_SUCCESS) {
		receive_event(&vep->ep, &work, DAT_DTO_SUCCESS, arrival_from(wc));
	} else {
		/* Soft-RoCE says these of a buffer that is too short, and of the rarer bad key. */
		const bool is_short = wc->status == IBV_WC_LOC_QP_OP_ERR ||
				      (wc->status == IBV_WC_REM_INV_REQ_ERR && vep->ep.datagrams);
		const enum ibv_wc_status status = is_short ? IBV_WC_LOC_LEN_ERR : wc->status;

		receive_event(&vep->ep, &work, dto_status(status),
			      (struct arrival){ .op = OP_RECEIVE });
		note_failure(vep, status);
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

static ALWAYS_INLINE bool is_successful_work(const struct ibv_wc *wc)
{
	static_assert(IBV_WC_SUCCESS == 0 && WR_WORK == 0, "one test does for both");
	return likely(!((uint32_t)wc->status | ((uint32_t)wc->wr_id & WR_KIND_MASK)));
}

static ALWAYS_INLINE bool is_next_request(struct ep *ep, const struct work *work)
{
	return likely(work->position == queue_head(&ep->requests));
}

/* False for a completion that points into an EP which has flushed that work already. */
static COLD bool screen(const struct verbs_evd *vevd, const struct ibv_wc *wc)
{
	const struct qp_entry *entry = cq_find_qp(vevd, wc->qp_num);

	if (entry && entry->orphaned)
		return (wc->wr_id & WR_KIND_MASK) == WR_SRQ_SLOT;
	if (entry)
		backlog_note_room(entry->vep);
	return true;
}

static NOINLINE void complete_batch(struct verbs_evd *vevd, const struct ibv_wc *batch, int count)
{
	for (const struct ibv_wc *wc = batch; wc < batch + count; wc++) {
		struct work *work = work_of(wc);

		if (unlikely(vevd->screened_qps) && !screen(vevd, wc))
			continue;
		if (!is_successful_work(wc))
			complete_other(vevd, wc);
		else if (work->op == OP_RECEIVE)
			receive_complete(work->ep, work, arrival_from(wc));
		else if (is_next_request(work->ep, work))
			request_complete(work->ep, work);
		else
			complete_in_order(verbs_ep(work->ep), work);
	}
}

/* Each round takes a batch from every CQ, so that a busy one cannot starve the others. */
static void poll_until(struct evd *evd, uint32_t events_wanted)
{
	struct verbs_evd *vevd = verbs_evd(evd);
	struct ibv_wc batch[POLL_BATCH];
	bool more;

	do {
		more = false;
		for (const struct cq *cq = &vevd->first; cq; cq = cq->next) {
			const int count =
				cq->claimed ? vevd->poll_cq(cq->handle, POLL_BATCH, batch) : 0;

			complete_batch(vevd, batch, MAX(count, 0));
			more |= count == POLL_BATCH;
		}
	} while (more && evd_count(evd) < events_wanted);
}

void cq_drain(struct evd *evd)
{
	poll_until(evd, UINT32_MAX);
}

static void poll_for_one(struct evd *evd)
{
	poll_until(evd, 1);
}

static NOINLINE DAT_RETURN dequeue_locked(struct evd *evd, DAT_EVENT *out)
{
	return evd_dequeue_locked(evd, &evd->own_lock, out, poll_for_one);
}

static NOINLINE DAT_RETURN dequeue_contended(struct evd *evd, DAT_EVENT *out)
{
	lock_acquire(&evd->own_lock);
	return dequeue_locked(evd, out);
}

/* For a completion that is not plain. Where there is one, there are often more. */
static NOINLINE DAT_RETURN dequeue_other(struct evd *evd, DAT_EVENT *out, struct ibv_wc wc)
{
	complete_batch(verbs_evd(evd), &wc, 1);
	poll_for_one(evd);
	return evd_dequeue_polled(evd, &evd->own_lock, out);
}

static NOINLINE DAT_RETURN dequeue_nothing(struct evd *evd, DAT_EVENT *out)
{
	return evd_dequeue_polled(evd, &evd->own_lock, out);
}

static COLD DAT_RETURN wake_and_succeed(struct evd *evd)
{
	lock_release_to_sleeper(&evd->own_lock);
	return DAT_SUCCESS;
}

/* False if the completion is not plain, and has been left alone. */
static ALWAYS_INLINE bool complete_plain(struct evd *evd, DAT_EVENT *out, const struct ibv_wc *wc)
{
	if (!is_successful_work(wc))
		return false;

	const struct work *work = work_of(wc);
	struct ep *ep = work->ep;
	const enum op op = work->op;

	if (op == OP_RECEIVE) {
		if (carries_a_word(wc) || !receive_is_plain(ep, work))
			return false;
		traffic_add(&ep->received, OP_RECEIVE, wc->byte_len);
		complete_directly(evd, out, ep, work, OP_RECEIVE, wc->byte_len);
		queue_pop(&ep->receives);
		return true;
	}

	const uint32_t position = work->position;

	if (!request_is_plain(work) || !is_next_request(ep, work))
		return false;
	complete_directly(evd, out, ep, work, op, work->length);
	queue_pop_at(&ep->requests, position);
	return true;
}

/* A plain completion, which is what latency hangs on, bypasses the EVD's own queue. */
DAT_RETURN cq_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *out)
{
	struct evd *evd = evd_handle;
	struct ibv_wc wc;

	if (!object_has_type(&evd->obj, DAT_HANDLE_TYPE_EVD))
		return BAD_HANDLE_AT(1);
	if (!lock_try(&evd->own_lock))
		return dequeue_contended(evd, out);
	if (!evd_is_idle(evd) || unlikely(!out))
		return dequeue_locked(evd, out);
	if (verbs_evd(evd)->poll_cq(verbs_evd(evd)->first.handle, 1, &wc) != 1)
		return dequeue_nothing(evd, out);
	if (!complete_plain(evd, out, &wc))
		return dequeue_other(evd, out, wc);
	evd = afresh(evd);
	return lock_release_if_unwanted(&evd->own_lock) ? DAT_SUCCESS : wake_and_succeed(evd);
}
