// SPDX-License-Identifier: BSD-2-Clause
/* CQs. Completions pass through a list, where a row can add, hold back or erase some. */
#include <string.h>

#include "test/adapters/shim.h"

enum {
	BATCH = 16
};

EXPORT struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
				    struct ibv_comp_channel *channel, int comp_vector)
{
	if (imitated(context) && EXCEEDS(max_cqe, cqe))
		return refuse(EINVAL);

	struct ibv_cq *real = REAL(ibv_create_cq)(context, cqe, cq_context, channel, comp_vector);

	if (real && imitated(context)) {
		struct cq *cq = allocate(sizeof(*cq));

		cq->real = real;
		TAILQ_INIT(&cq->completed);
		record_add(&cq->record, real);
	}
	return real;
}

EXPORT int ibv_destroy_cq(struct ibv_cq *cq)
{
	struct cq *tracked = record_take(cq);
	const int error = REAL(ibv_destroy_cq)(cq);

	if (tracked && error) {
		record_add(&tracked->record, cq);
	} else if (tracked) {
		requests_free(&tracked->completed);
		free(tracked);
	}
	return error;
}

EXPORT int ibv_resize_cq(struct ibv_cq *cq, int cqe)
{
	HIT(resize_cq);
	if (imitated(cq->context)) {
		if (APPLIES(fixed_cq))
			return EOPNOTSUPP;
		if (EXCEEDS(max_cqe, cqe))
			return EINVAL;
		if (APPLIES(slow_cq_resize))
			sleep_until(time_after(ROW(slow_cq_resize)));
	}
	return REAL(ibv_resize_cq)(cq, cqe);
}

static void note_arming(const struct ibv_cq *real, bool armed)
{
	LOCK_SCOPE();
	struct cq *cq = record_find(real);

	if (cq)
		cq->armed = armed;
}

int req_notify_cq(struct ibv_cq *real, int solicited_only)
{
	note_arming(real, true);
	if (!solicited_only)
		HIT(arm_for_all);
	return real_ops(real->context)->req_notify_cq(real, solicited_only);
}

EXPORT int ibv_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	const int result = REAL(ibv_get_cq_event)(channel, cq, cq_context);

	if (!result) {
		HIT(cq_event);
		note_arming(*cq, false);
	}
	return result;
}

/* The unsignalled requests before one that has completed will raise no completion. */
static void retire_before(struct cq *cq, const struct request *last)
{
	const bool flushed = last->wc.status == IBV_WC_WR_FLUSH_ERR;
	/* siw lets other requests overtake a read. */
	const bool reads_are_done = last->is_read || !is_iwarp(cq->real->context);

	for (struct request *request = TAILQ_FIRST(last->queue), *next; request != last;
	     request = next) {
		next = TAILQ_NEXT(request, link);
		if (request->signalled || (request->is_read && !reads_are_done))
			continue;
		if (flushed && APPLIES(flush_from_last_polled)) {
			request->wc = last->wc;
			request_move(request, &cq->completed);
		} else {
			request_free(request);
		}
	}
}

static void complete(struct cq *cq, const struct ibv_wc *wc)
{
	struct request *request = request_completed(wc->wr_id);

	if (!request)
		return;

	const bool shared = !request->qp;

	if (shared)
		request->qp = qp_by_number(cq->real->context, wc->qp_num);

	struct qp *qp = request->qp;
	const bool failed = qp && wc->status != IBV_WC_SUCCESS;

	request->wc = *wc;
	if (request->is_read)
		request->wc.opcode = IBV_WC_RDMA_READ;
	if (request->invalid_opcode)
		request->wc.status = IBV_WC_LOC_QP_OP_ERR;
	if (qp && request->queue == &qp->sends)
		retire_before(cq, request);
	request_move(request, &cq->completed);
	if (!failed)
		return;
	qp->stopped = true;
	last_wqe_delay(qp);
	if (shared && qp->last_wqe == LAST_WQE_LATE)
		request_move(request, &qp->late);
}

static int fetch(struct cq *cq, int wanted)
{
	struct ibv_wc batch[BATCH];
	const int count = real_ops(cq->real->context)->poll_cq(cq->real, MIN(wanted, BATCH), batch);

	for (int i = 0; i < count; i++)
		complete(cq, &batch[i]);
	return count;
}

void cq_drain(struct cq *cq)
{
	while (fetch(cq, BATCH) > 0)
		;
}

static void scatter(struct request *request)
{
	const char *from = request->bounce;
	uint32_t left = request->wc.byte_len;

	request->qp->bounces_freed++;
	request->bounce = NULL;
	if (request->wc.status != IBV_WC_SUCCESS || request->wc.opcode != IBV_WC_RECV)
		return;
	HIT(scatter_to_cqe);
	for (int i = 0; left && i < request->segment_count; i++) {
		const uint32_t length = MIN(left, request->segments[i].length);

		memcpy((void *)(uintptr_t)request->segments[i].addr, from, length);
		from += length;
		left -= length;
	}
}

/* For a QP that has been destroyed: no completion may point to it afterwards. */
void cq_forget_qp(struct cq *cq, const struct qp *qp)
{
	cq_drain(cq);
	for (struct request *request = TAILQ_FIRST(&cq->completed), *next; request;
	     request = next) {
		next = TAILQ_NEXT(request, link);
		if (request->qp != qp)
			continue;
		if (request->hidden || APPLIES(erase_completions)) {
			request_free(request);
			continue;
		}
		if (request->bounce)
			scatter(request);
		request->qp = NULL;
	}
}

/* Returns how many completions the consumer gets from it. */
static int deliver(struct request *request, struct ibv_wc *wc)
{
	const bool visible = !request->hidden;

	if (request->qp)
		request->qp->sends_polled = MAX(request->qp->sends_polled, request->serial);
	if (request->qp && request->bounce)
		scatter(request);
	if (visible) {
		*wc = request->wc;
		wc->wr_id = request->wr_id;
	}
	request_free(request);
	return visible;
}

static int take_completions(struct ibv_cq *real, int wanted, struct ibv_wc *wc)
{
	LOCK_SCOPE();
	struct cq *cq = record_find(real);
	int count = 0;

	while (count < wanted) {
		if (!TAILQ_EMPTY(&cq->completed)) {
			count += deliver(TAILQ_FIRST(&cq->completed), &wc[count]);
			continue;
		}

		const int fetched = fetch(cq, wanted - count);

		if (fetched <= 0)
			return count ? count : fetched;
	}
	return count;
}

int poll_cq(struct ibv_cq *real, int wanted, struct ibv_wc *wc)
{
	const int count = take_completions(real, wanted, wc);

	if (!count)
		shim_yield_to_waiters();
	return count;
}
