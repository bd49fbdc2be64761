// SPDX-License-Identifier: BSD-2-Clause
/* Posts: what an adapter refuses or changes, and the requests that stand for them. */
#include <search.h>
#include <string.h>

#include "test/adapters/shim.h"

static void *on_device; /* a tree of requests */

static int by_device_id(const void *a, const void *b)
{
	const uint64_t first = ((const struct request *)a)->device_id;
	const uint64_t second = ((const struct request *)b)->device_id;

	return (first > second) - (first < second);
}

struct request *request_completed(uint64_t device_id)
{
	const struct request key = { .device_id = device_id };
	struct request **node = tfind(&key, &on_device, by_device_id);
	struct request *request = node ? *node : NULL;

	tdelete(&key, &on_device, by_device_id);
	return request;
}

struct request *request_new(struct requests *queue, struct qp *qp, uint64_t wr_id, int segments)
{
	static uint64_t last_id;
	struct request *request = allocate(sizeof(*request) + segments * sizeof(struct ibv_sge));

	request->device_id = ++last_id;
	if (!tsearch(request, &on_device, by_device_id))
		fatal("cannot go on after", "tsearch");
	request->queue = queue;
	request->qp = qp;
	request->wr_id = wr_id;
	TAILQ_INSERT_TAIL(queue, request, link);
	return request;
}

void request_move(struct request *request, struct requests *queue)
{
	TAILQ_REMOVE(request->queue, request, link);
	request->queue = queue;
	TAILQ_INSERT_TAIL(queue, request, link);
}

void request_free(struct request *request)
{
	TAILQ_REMOVE(request->queue, request, link);
	tdelete(request, &on_device, by_device_id);
	free(request);
}

void requests_free(struct requests *queue)
{
	for (struct request *request = TAILQ_FIRST(queue), *next; request; request = next) {
		next = TAILQ_NEXT(request, link);
		request_free(request);
	}
}

static uint64_t total_length(const struct ibv_sge *segments, int count)
{
	uint64_t length = 0;

	while (count--)
		length += segments[count].length;
	return length;
}

static bool has_bad_empty_segment(const struct ibv_sge *segments, int count,
				  enum empty_segment where)
{
	while ((ROW(empty_segment) & where) && count--)
		if (!segments[count].length && !segments[count].lkey)
			return APPLIES(empty_segment);
	return false;
}

/* siw needs a segment where adapters need none. */
static void pad(struct ibv_sge **segments, int *count)
{
	static struct ibv_sge empty;

	if (!*count && APPLIES(no_segment)) {
		*segments = &empty;
		*count = 1;
	}
}

static int refusal(int error)
{
	return APPLIES(negative_errno) ? -error : error;
}

static bool is_closed(const struct qp *qp)
{
	return qp->stopped && APPLIES(closed_post_einval);
}

/* siw may know of the peer's close before the shim does. */
static int device_answer(int error)
{
	return abs(error) == ENOTCONN && APPLIES(closed_post_einval) ? -EINVAL : error;
}

static int submit_send(struct ibv_qp *real, struct ibv_send_wr *wr, struct request *request)
{
	struct ibv_send_wr *bad;

	wr->wr_id = request->device_id;
	wr->next = NULL;

	const int error = real_ops(real->context)->post_send(real, wr, &bad);

	/* After a failed doorbell siw has the request all the same, and may yet flush it. */
	if (abs(error) == ENOTCONN)
		request->hidden = true;
	else if (error)
		request_free(request);
	return device_answer(error);
}

/* For a QP that is stopped, and so flushes it. */
void post_hidden(struct ibv_qp *real, struct requests *queue, struct qp *qp)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE, .send_flags = IBV_SEND_SIGNALED };
	struct request *request = request_new(queue, qp, 0, 0);

	request->hidden = request->signalled = true;
	request->serial = qp->sends_posted;
	submit_send(real, &wr, request);
}

static int prepare_inline(const struct qp *qp, struct ibv_send_wr *wr)
{
	if (wr->num_sge != 1 && APPLIES(inline_first_segment)) {
		if (!wr->num_sge)
			return EINVAL; /* the driver would send whatever sg_list points to */
		wr->num_sge = 1;
	}

	const uint64_t length = total_length(wr->sg_list, wr->num_sge);
	const uint64_t step = MAX(ROW(inline_rounding), 1);

	if (length > qp->cap.max_inline_data)
		return EINVAL;
	return roundup(length, step) > qp->cap.max_inline_data && APPLIES(inline_rounding) ? EINVAL
											   : 0;
}

static bool is_reading(const struct qp *qp)
{
	const struct request *request = TAILQ_FIRST(&qp->sends);

	while (request && !request->is_read)
		request = TAILQ_NEXT(request, link);
	return request;
}

static int prepare_read(const struct qp *qp, struct ibv_send_wr *wr)
{
	if (EXCEEDS(max_sge_rd, wr->num_sge) ||
	    has_bad_empty_segment(wr->sg_list, wr->num_sge, EMPTY_IN_READ))
		return EINVAL;
	/* siw would answer with stale bytes. A fenced write also ends after the earlier reads. */
	if (!total_length(wr->sg_list, wr->num_sge) && is_reading(qp) &&
	    APPLIES(clean_empty_read)) {
		wr->opcode = IBV_WR_RDMA_WRITE;
		wr->send_flags |= IBV_SEND_FENCE;
		wr->num_sge = 0;
	} else {
		pad(&wr->sg_list, &wr->num_sge);
	}
	return 0;
}

static int prepare_send(const struct qp *qp, struct ibv_send_wr *wr)
{
	if (qp->sends_posted - qp->sends_polled >= qp->cap.max_send_wr && APPLIES(lazy_send_slots))
		return ENOMEM;
	if ((uint32_t)wr->num_sge > qp->cap.max_send_sge)
		return EINVAL;
	switch (wr->opcode) {
	case IBV_WR_RDMA_READ:
		return prepare_read(qp, wr);
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return APPLIES(no_atomics) ? EINVAL : 0;
	case IBV_WR_BIND_MW:
		return window_prepare_bind(&wr->bind_mw.bind_info);
	default:
		return wr->send_flags & IBV_SEND_INLINE ? prepare_inline(qp, wr) : 0;
	}
}

/* A key that names no region makes the real device fail the request and stop the QP. */
static void spoil(struct ibv_send_wr *wr)
{
	static struct ibv_sge unregistered = { .length = 1 };

	wr->opcode = IBV_WR_SEND;
	wr->send_flags &= ~IBV_SEND_INLINE;
	wr->sg_list = &unregistered;
	wr->num_sge = 1;
}

static int post_one_send(struct qp *qp, const struct ibv_send_wr *original)
{
	struct ibv_send_wr wr = *original;

	if (is_closed(qp))
		return -EINVAL;

	int error = prepare_send(qp, &wr);

	if (error)
		return refusal(error);

	struct request *request = request_new(&qp->sends, qp, wr.wr_id, 0);

	request->serial = qp->sends_posted + 1;
	request->signalled = qp->signals_all || (wr.send_flags & IBV_SEND_SIGNALED);
	request->is_read = original->opcode == IBV_WR_RDMA_READ;
	request->invalid_opcode =
		wr.opcode == IBV_WR_SEND_WITH_INV && !qp->stopped && APPLIES(phantom_windows);
	if (request->invalid_opcode)
		spoil(&wr);
	error = submit_send(qp->real, &wr, request);
	qp->sends_posted += !error;
	return error;
}

int post_send(struct ibv_qp *real, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	LOCK_SCOPE();
	struct qp *qp = record_find(real);
	int error = 0;

	while (wr && !(error = post_one_send(qp, wr)))
		wr = wr->next;
	*bad = wr;
	return error;
}

/*
 * Where a message will land is settled before its length is known. So only a receive that can
 * hold no more than a CQE does is diverted; a longer message must reach its buffer at once.
 */
static bool needs_bounce(const struct qp *qp, const struct ibv_recv_wr *wr)
{
	const uint64_t length = total_length(wr->sg_list, wr->num_sge);

	return qp->scatters && length && length <= CQE_DATA_BYTES &&
	       qp->bounces_taken - qp->bounces_freed < qp->cap.max_recv_wr;
}

static struct ibv_sge divert(struct qp *qp, const struct ibv_recv_wr *wr, struct request *request)
{
	const size_t size = (size_t)qp->cap.max_recv_wr * CQE_DATA_BYTES;

	if (!qp->bounces)
		qp->bounces =
			(ibv_reg_mr)(qp->real->pd, allocate(size), size, IBV_ACCESS_LOCAL_WRITE);
	if (!qp->bounces)
		fatal("cannot register memory for", "scatter_to_cqe");
	request->bounce = (char *)qp->bounces->addr + qp->bounces_taken * CQE_DATA_BYTES % size;
	request->segment_count = wr->num_sge;
	memcpy(request->segments, wr->sg_list, wr->num_sge * sizeof(struct ibv_sge));
	return (struct ibv_sge){ (uintptr_t)request->bounce,
				 (uint32_t)total_length(wr->sg_list, wr->num_sge),
				 qp->bounces->lkey };
}

static struct ibv_recv_wr receive_for(struct request *request, const struct ibv_recv_wr *original)
{
	struct ibv_recv_wr wr = { request->device_id, NULL, original->sg_list, original->num_sge };

	pad(&wr.sg_list, &wr.num_sge);
	return wr;
}

static int post_one_receive(struct qp *qp, const struct ibv_recv_wr *original)
{
	if (is_closed(qp))
		return -EINVAL;
	if ((uint32_t)original->num_sge > qp->cap.max_recv_sge ||
	    has_bad_empty_segment(original->sg_list, original->num_sge, EMPTY_ON_QP))
		return refusal(EINVAL);

	const bool bounces = needs_bounce(qp, original);
	struct request *request =
		request_new(&qp->receives, qp, original->wr_id, bounces ? original->num_sge : 0);
	struct ibv_recv_wr wr = receive_for(request, original), *bad;
	struct ibv_sge bounce;

	if (bounces) {
		bounce = divert(qp, original, request);
		wr.sg_list = &bounce;
		wr.num_sge = 1;
	}

	const int error = real_ops(qp->real->context)->post_recv(qp->real, &wr, &bad);

	if (error)
		request_free(request);
	else
		qp->bounces_taken += bounces;
	return error;
}

int post_recv(struct ibv_qp *real, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	LOCK_SCOPE();
	struct qp *qp = record_find(real);
	int error = 0;

	while (wr && !(error = post_one_receive(qp, wr)))
		wr = wr->next;
	*bad = wr;
	return error;
}

static int post_one_shared(struct ibv_srq *real, const struct ibv_recv_wr *original)
{
	struct srq *srq = record_find(real);

	if (has_bad_empty_segment(original->sg_list, original->num_sge, EMPTY_ON_SRQ))
		return refusal(EINVAL);

	struct request *request = request_new(&srq->receives, NULL, original->wr_id, 0);
	struct ibv_recv_wr wr = receive_for(request, original), *bad;
	const int error = real_ops(real->context)->post_srq_recv(real, &wr, &bad);

	if (error)
		request_free(request);
	return error;
}

int post_srq_recv(struct ibv_srq *real, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad)
{
	LOCK_SCOPE();
	int error = 0;

	while (wr && !(error = post_one_shared(real, wr)))
		wr = wr->next;
	*bad = wr;
	return error;
}
