// SPDX-License-Identifier: BSD-2-Clause
/* From posts to work requests. */
#include <errno.h>

#include "dapl/verbs/verbs.h"

static_assert(sizeof(DAT_LMR_TRIPLET) == sizeof(struct ibv_sge) &&
		      offsetof(DAT_LMR_TRIPLET, segment_length) ==
			      offsetof(struct ibv_sge, length) &&
		      offsetof(DAT_LMR_TRIPLET, lmr_context) == offsetof(struct ibv_sge, lkey),
	      "triplets go to the device as they are");

#define NO_READ_RESOURCES DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_CREDITS)

static ALWAYS_INLINE struct ibv_sge *as_sges(const DAT_LMR_TRIPLET *segments)
{
	return (struct ibv_sge *)(uintptr_t)segments;
}

DAT_RETURN post_failure(int error)
{
	return error == ENOMEM ? QUEUE_IS_FULL : system_failure(error, "post to the device");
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
	/* Now and then a suppressed request is signalled all the same, to free the slots before it.
	 */
	if ((request->flags & DAT_COMPLETION_SUPPRESS_FLAG) &&
	    (queue_tail(&vep->ep.requests) & vep->signal_mask))
		flags &= ~(unsigned)IBV_SEND_SIGNALED;
	if (request->flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG)
		flags |= IBV_SEND_SOLICITED;
	/* Inline data would be read now, before the reads that the fence waits for. */
	if (request->flags &
	    (DAT_COMPLETION_BARRIER_FENCE_FLAG | DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG))
		flags = (flags & ~(unsigned)IBV_SEND_INLINE) | IBV_SEND_FENCE;
	return flags;
}

static ALWAYS_INLINE void set_operation(struct ibv_send_wr *wr, const struct request *request)
{
	wr->imm_data = request->word; /* or the key to invalidate */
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

static ALWAYS_INLINE DAT_RETURN submit(struct verbs_ep *vep, const struct request *request,
				       struct work *work)
{
	const bool fetches = op_fetches(request->op);
	const uint32_t length = work->length;
	struct ibv_send_wr *refused;
	struct ibv_send_wr wr;

	wr.wr_id = (uintptr_t)work;
	wr.next = NULL;
	wr.sg_list = as_sges(request->segments);
	wr.num_sge = 1;
	wr.send_flags = send_flags(vep, request, length);
	set_operation(&wr, request);
	if (unlikely(fetches && !vep->can_read))
		return NO_READ_RESOURCES;
	if (unlikely(request->count != 1 || !length || fetches)) {
		wr.num_sge = segments_trim(work->segments, request->segments, length);
		wr.sg_list = as_sges(work->segments);
	}

	const int error = ibv_post_send(vep->qp, &wr, &refused);

	if (unlikely(error))
		return post_failure(error);
	post_commit(&vep->ep, &vep->ep.requests, request->op, length);
	return DAT_SUCCESS;
}

/* Slots may be free without our knowing: nobody polls for suppressed requests. */
static COLD DAT_RETURN submit_after_polling(struct ep *ep, struct request request)
{
	struct evd *evd = ep->requests.evd;
	DAT_RETURN ret;

	lock_acquire(evd->lock);
	cq_drain(evd);
	lock_release(evd->lock);

	struct work *work = request_prepare(ep, &request, &ret);

	return work ? submit(verbs_ep(ep), &request, work) : ret;
}

static ALWAYS_INLINE DAT_RETURN post(DAT_EP_HANDLE ep_handle, const struct request *request)
{
	struct ep *ep = ep_handle;
	DAT_RETURN ret;

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP) || !post_enter(ep, &ep->requests.own_lock))
		return BAD_HANDLE(EP);

	struct work *work = request_prepare(ep, request, &ret);

	if (likely(work))
		ret = submit(verbs_ep(ep), request, work);
	else if (ret == QUEUE_IS_FULL)
		ret = submit_after_polling(ep, *request);
	lock_release(&ep->requests.own_lock);
	return ret;
}

DAT_RETURN post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return post(ep_handle, &REQUEST(OP_SEND, count, segments, cookie, flags, NULL));
}

DAT_RETURN post_write(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
		      DAT_COMPLETION_FLAGS flags)
{
	return post(ep_handle, &REQUEST(OP_WRITE, count, segments, cookie, flags, remote));
}

DAT_RETURN post_request(DAT_EP_HANDLE ep_handle, const struct request *request)
{
	return post(ep_handle, request);
}

/* siw takes no receive without a segment, so an empty one gets a single empty segment. */
int segments_for_receive(DAT_LMR_TRIPLET *out, const DAT_LMR_TRIPLET *segments, uint32_t length)
{
	if (length)
		return segments_trim(out, segments, length);
	out[0] = (DAT_LMR_TRIPLET){ 0 };
	return 1;
}

static ALWAYS_INLINE int submit_receive(struct ibv_qp *qp, struct work *work)
{
	if (unlikely(work->count != 1))
		work->count =
			(uint8_t)segments_for_receive(work->segments, work->segments, work->length);

	struct ibv_recv_wr wr = { .wr_id = (uintptr_t)work,
				  .sg_list = as_sges(work->segments),
				  .num_sge = work->count };
	struct ibv_recv_wr *refused;

	return ibv_post_recv(qp, &wr, &refused);
}

int post_kept_receive(struct ibv_qp *qp, struct work *work)
{
	return submit_receive(qp, work);
}

DAT_RETURN post_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;
	DAT_RETURN ret = DAT_SUCCESS;

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP) || !post_enter(ep, &ep->receives.own_lock))
		return BAD_HANDLE(EP);

	struct work *work = receive_prepare(
		ep, &REQUEST(OP_RECEIVE, count, segments, cookie, flags, NULL), &ret);

	if (likely(work)) {
		const uint32_t length = work->length;
		/* Without a QP it only waits in the queue, for qp_create(). */
		const int error =
			likely(verbs_ep(ep)->qp) ? submit_receive(verbs_ep(ep)->qp, work) : 0;

		if (unlikely(error))
			ret = post_failure(error);
		else
			post_commit(ep, &ep->receives, OP_RECEIVE, length);
	}
	lock_release(&ep->receives.own_lock);
	return ret;
}
