// SPDX-License-Identifier: BSD-2-Clause
/* From posts to work requests. */
#include <errno.h>
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

static_assert(sizeof(DAT_LMR_TRIPLET) == sizeof(struct ibv_sge) &&
		      offsetof(DAT_LMR_TRIPLET, segment_length) ==
			      offsetof(struct ibv_sge, length) &&
		      offsetof(DAT_LMR_TRIPLET, lmr_context) == offsetof(struct ibv_sge, lkey),
	      "triplets go to the device as they are");

static ALWAYS_INLINE struct ibv_sge *as_sges(const DAT_LMR_TRIPLET *segments)
{
	return (struct ibv_sge *)(uintptr_t)segments;
}

DAT_RETURN post_failure(struct verbs_ep *vep, int error)
{
	/* Some drivers give -1 and errno, or a negative errno. */
	error = error == -1 ? errno : abs(error);
	if (vep && (error == ENOTCONN || error == EIO)) {
		qp_note_flushing(vep);
		return DAT_SUCCESS;
	}
	return error == ENOMEM ? QUEUE_IS_FULL : system_failure(error, "post to the device");
}

static COLD DAT_RETURN post_abandon(struct work_queue *queue, DAT_RETURN ret)
{
	lock_release(&queue->own_lock);
	return ret;
}

/* Releases the queue's lock. */
static COLD DAT_RETURN post_refused(struct work_queue *queue, int error)
{
	const struct work *work = queue_vacant(queue);
	const DAT_RETURN ret = post_failure(verbs_ep(work->ep), error);

	if (ret == DAT_SUCCESS)
		post_commit(work->ep, queue, work->op, work->length);
	return post_abandon(queue, ret);
}

int post_empty_write(struct ibv_qp *qp, uint64_t wr_id, unsigned send_flags)
{
	/* The key of an empty write goes unchecked, but some iWARP adapters refuse 0. */
	struct ibv_send_wr wr = { .wr_id = wr_id,
				  .opcode = IBV_WR_RDMA_WRITE,
				  .send_flags = send_flags,
				  .wr.rdma.rkey = 1 };
	struct ibv_send_wr *refused;

	return ibv_post_send(qp, &wr, &refused);
}

static ALWAYS_INLINE unsigned send_flags(const struct verbs_ep *vep, const struct request *request,
					 uint32_t length)
{
	unsigned flags = IBV_SEND_SIGNALED;

	if (!op_fetches(request->op) && length <= vep->inline_limit)
		flags |= IBV_SEND_INLINE;
	if (likely(!request->flags))
		return flags;
	/* Now and then a suppressed request is signalled, to free the slots before it. */
	if ((request->flags & DAT_COMPLETION_SUPPRESS_FLAG) &&
	    (queue_tail(&vep->ep.requests) & vep->signal_mask))
		flags &= ~(unsigned)IBV_SEND_SIGNALED;
	if (request->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG)
		flags |= IBV_SEND_SOLICITED;
	/* iWARP answers reads in order anyway, and siw fails a read that has a fence. */
	if (request->op == OP_READ && verbs_ia(ep_ia(&vep->ep))->iwarp)
		return flags;
	/* Inline data would be read now, before the reads that the fence waits for. */
	if (request->flags &
	    (DAT_COMPLETION_BARRIER_FENCE_FLAG | DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG))
		flags = (flags & ~(unsigned)IBV_SEND_INLINE) | IBV_SEND_FENCE;
	return flags;
}

static ALWAYS_INLINE void set_operation(struct ibv_send_wr *wr, const struct request *request)
{
	if (request->invalidate || request->op == OP_WRITE_IMMEDIATE)
		wr->imm_data =
			request->word; /* unswapped, as DAPL has it; or the key to invalidate */
	if (request->op == OP_SEND) {
		wr->opcode = request->invalidate ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND;
	} else if (op_is_atomic(request->op)) {
		const bool add = request->op == OP_FETCH_ADD;

		wr->opcode = add ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_ATOMIC_CMP_AND_SWP;
		wr->wr.atomic.remote_addr = request->remote->virtual_address;
		wr->wr.atomic.rkey = request->remote->rmr_context;
		wr->wr.atomic.compare_add = add ? request->operand : request->compare;
		wr->wr.atomic.swap = request->operand;
	} else {
		wr->opcode = request->op == OP_READ    ? IBV_WR_RDMA_READ
			     : request->op == OP_WRITE ? IBV_WR_RDMA_WRITE
						       : IBV_WR_RDMA_WRITE_WITH_IMM;
		wr->wr.rdma.remote_addr = request->remote->virtual_address;
		wr->wr.rdma.rkey = request->remote->rmr_context;
	}
}

/*
 * Copies as much of the segments as holds length bytes, leaving out the empty ones: some devices
 * take those for 2 GiB, and siw's kernel crashes on them. May copy in place.
 */
static int segments_trim(DAT_LMR_TRIPLET *out, const DAT_LMR_TRIPLET *segments, uint32_t length)
{
	int count = 0;

	for (; length; segments++) {
		if (!segments->segment_length)
			continue;
		out[count] = *segments;
		out[count].segment_length = MIN(length, segments->segment_length);
		length -= out[count++].segment_length;
	}
	return count;
}

/* siw refuses a receive with no segment, and gives such a read those of an earlier request. */
int segments_for_receive(DAT_LMR_TRIPLET *out, const DAT_LMR_TRIPLET *segments, uint32_t length)
{
	if (length)
		return segments_trim(out, segments, length);
	out[0] = (DAT_LMR_TRIPLET){ 0 };
	return 1;
}

static int segments_for_request(const struct verbs_ep *vep, const struct request *request,
				struct work *work)
{
	if (request->op == OP_READ && verbs_ia(ep_ia(&vep->ep))->iwarp)
		return segments_for_receive(work->segments, request->segments, work->length);
	return segments_trim(work->segments, request->segments, work->length);
}

/* Releases the queue's lock. A simple request is known to need no trimming. */
static ALWAYS_INLINE DAT_RETURN submit(struct verbs_ep *vep, const struct request *request,
				       struct work *work, bool simple)
{
	struct ibv_send_wr *refused;
	struct ibv_send_wr wr;

	wr.wr_id = (uintptr_t)work;
	wr.next = NULL;
	wr.sg_list = as_sges(simple ? request->segments : work->segments);
	wr.num_sge = simple ? 1 : segments_for_request(vep, request, work);
	wr.send_flags = send_flags(vep, request, work->length);
	set_operation(&wr, request);

	const uint32_t length = work->length;
	const int error = ibv_post_send(vep->qp, &wr, &refused);

	if (unlikely(error))
		return post_refused(&vep->ep.requests, error);
	post_commit(&vep->ep, &vep->ep.requests, request->op, length);
	lock_release(&vep->ep.requests.own_lock);
	return DAT_SUCCESS;
}

static void catch_up(struct ep *ep)
{
	struct ia *ia LOCKED = ia_enter(ep, DAT_HANDLE_TYPE_EP);

	if (ia)
		ep_catch_up(ep);
}

static DAT_RETURN post_locked(struct ep *ep, const struct request *request)
{
	struct work_queue *queue = &ep->requests;
	DAT_RETURN ret;

	if (unlikely(ep->state == DAT_EP_STATE_COMPLETION_PENDING)) {
		lock_release(&queue->own_lock);
		catch_up(ep);
		lock_acquire(&queue->own_lock);
	}
	/* Slots may be free without our knowing: nobody polls for suppressed requests. */
	if (queue->open_depth && !queue_is_open(queue)) {
		lock_acquire(queue->evd->lock);
		cq_drain(queue->evd);
		lock_release(queue->evd->lock);
	}

	struct work *work = request_prepare(ep, request, &ret);

	if (!work)
		return post_abandon(queue, ret);
	if (op_fetches(request->op) && !verbs_ep(ep)->can_read)
		return post_abandon(queue, NO_READ_RESOURCES);
	return submit(verbs_ep(ep), request, work, false);
}

DAT_RETURN post_request(DAT_EP_HANDLE ep_handle, const struct request *request)
{
	struct ep *ep = ep_handle;

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	lock_acquire(&ep->requests.own_lock);
	return post_locked(ep, request);
}

/* Takes the lock only if a simple post can go ahead at once. */
static ALWAYS_INLINE bool enter_if_open(struct work_queue *queue)
{
	if (!lock_try(&queue->own_lock))
		return false;
	if (queue_is_open(queue))
		return true;
	lock_release(&queue->own_lock);
	return false;
}

static NOINLINE DAT_RETURN post_any_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count,
					 DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					 DAT_COMPLETION_FLAGS flags)
{
	return post_request(ep_handle, &REQUEST(OP_SEND, count, segments, cookie, flags, NULL));
}

DAT_RETURN post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;

	if (!post_is_simple(ep, count, segments, flags) || !enter_if_open(&ep->requests))
		return post_any_send(ep_handle, count, segments, cookie, flags);

	const struct request request = REQUEST(OP_SEND, 1, segments, cookie, flags, NULL);

	return submit(verbs_ep(ep), &request, request_fill(ep, &request, segments->segment_length),
		      true);
}

DAT_RETURN post_write(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
		      DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;

	if (!post_is_simple(ep, count, segments, flags) || !remote || !enter_if_open(&ep->requests))
		return post_request(ep_handle,
				    &REQUEST(OP_WRITE, count, segments, cookie, flags, remote));

	const struct request request = REQUEST(OP_WRITE, 1, segments, cookie, flags, remote);

	return submit(verbs_ep(ep), &request, request_fill(ep, &request, segments->segment_length),
		      true);
}

static ALWAYS_INLINE int submit_receive(struct ibv_qp *qp, struct work *work,
					const DAT_LMR_TRIPLET *segments, int count)
{
	struct ibv_recv_wr *refused;
	struct ibv_recv_wr wr;

	wr.wr_id = (uintptr_t)work;
	wr.next = NULL;
	wr.sg_list = as_sges(segments);
	wr.num_sge = count;
	return ibv_post_recv(qp, &wr, &refused);
}

int post_kept_receive(struct ibv_qp *qp, struct work *work)
{
	work->count = (uint8_t)segments_for_receive(work->segments, work->segments, work->length);
	return submit_receive(qp, work, work->segments, work->count);
}

static ALWAYS_INLINE DAT_RETURN finish_receive(struct ep *ep, uint32_t length, int error)
{
	if (unlikely(error))
		return post_refused(&ep->receives, error);
	post_commit(ep, &ep->receives, OP_RECEIVE, length);
	lock_release(&ep->receives.own_lock);
	return DAT_SUCCESS;
}

static NOINLINE DAT_RETURN post_any_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count,
					    DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;
	DAT_RETURN ret = DAT_SUCCESS;

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	lock_acquire(&ep->receives.own_lock);

	struct work *work = receive_prepare(
		ep, &REQUEST(OP_RECEIVE, count, segments, cookie, flags, NULL), &ret);
	struct ibv_qp *qp = verbs_ep(ep)->qp;

	if (!work)
		return post_abandon(&ep->receives, ret);

	const uint32_t length = work->length;

	/* Without a QP it only waits in the queue, for qp_create(). */
	return finish_receive(ep, length, qp ? post_kept_receive(qp, work) : 0);
}

DAT_RETURN post_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;

	if (!post_is_simple(ep, count, segments, flags) || !enter_if_open(&ep->receives))
		return post_any_receive(ep_handle, count, segments, cookie, flags);

	struct work *work = queue_vacant(&ep->receives);
	struct ibv_qp *qp = verbs_ep(ep)->qp;
	const uint32_t length = segments->segment_length;

	receive_fill(work, ep, &REQUEST(OP_RECEIVE, 1, segments, cookie, 0, NULL));
	return finish_receive(ep, length, likely(qp) ? submit_receive(qp, work, segments, 1) : 0);
}
