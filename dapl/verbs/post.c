// SPDX-License-Identifier: BSD-2-Clause
/* From posts to work requests. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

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

static COLD bool has_stopped(struct ibv_qp *qp)
{
	const int cancel_state = cancellation_disable();
	struct ibv_qp_init_attr made_with;
	struct ibv_qp_attr attr;
	const bool stopped =
		ibv_query_qp(qp, &attr, IBV_QP_STATE, &made_with) || attr.qp_state != IBV_QPS_RTS;

	cancellation_restore(cancel_state);
	return stopped;
}

DAT_RETURN post_failure(struct verbs_ep *vep, int error)
{
	/* Some drivers give -1 and errno, or a negative errno. */
	error = error == -1 ? errno : abs(error);
	/* An iWARP driver may refuse posts from the peer's close on, each with its own errno. */
	if (vep && (error == ENOTCONN || error == EIO ||
		    (verbs_ia(ep_ia(&vep->ep))->iwarp && has_stopped(vep->handle)))) {
		qp_note_flushing(vep);
		return DAT_SUCCESS;
	}
	return error == ENOMEM ? QUEUE_IS_FULL : system_failure(error, "post to the device");
}

static ALWAYS_INLINE struct work_queue *queue_of(struct ep *ep, enum op op)
{
	return op == OP_RECEIVE ? &ep->receives : &ep->requests;
}

static COLD DAT_RETURN post_abandon(struct work_queue *queue, DAT_RETURN ret)
{
	lock_release(&queue->own_lock);
	return ret;
}

/* Releases the queue's lock. */
static COLD DAT_RETURN post_refused(struct ep *ep, enum op op, int error)
{
	struct work_queue *queue = queue_of(ep, op);
	const DAT_RETURN ret = post_failure(verbs_ep(ep), error);

	if (ret != DAT_SUCCESS)
		post_retract(ep, queue);
	return post_abandon(queue, ret);
}

static ALWAYS_INLINE int submit(const struct verbs_ep *vep, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *refused;

	if (!vep->data_path.send_cancels)
		return vep->data_path.post_send(vep->handle, wr, &refused);

	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	const int error = vep->data_path.post_send(vep->handle, wr, &refused);

	cancellation_restore(cancel_state);
	return error;
}

int post_empty_write(struct verbs_ep *vep, uint64_t wr_id, unsigned send_flags)
{
	/* The key of an empty write goes unchecked, but some iWARP adapters refuse 0. */
	struct ibv_send_wr wr = { .wr_id = wr_id,
				  .opcode = IBV_WR_RDMA_WRITE,
				  .send_flags = send_flags,
				  .wr.rdma.rkey = 1 };

	return submit(vep, &wr);
}

/* The op and the flags are those of the work: as arguments, they may be constants. */
static ALWAYS_INLINE unsigned send_flags(const struct verbs_ep *vep, const struct work *work,
					 enum op op, uint32_t flags)
{
	unsigned result = IBV_SEND_SIGNALED;

	if (!op_traits[op].fetches && work->length <= vep->inline_limit)
		result |= IBV_SEND_INLINE;
	if (likely(!flags))
		return result;
	/*
	 * Now and then a suppressed request is signalled, to free the slots before it. A fetch
	 * always is, as a fence in the backlog may wait for it.
	 */
	if ((flags & DAT_COMPLETION_SUPPRESS_FLAG) && (work->position & vep->signal_mask) &&
	    !op_traits[op].fetches)
		result &= ~(unsigned)IBV_SEND_SIGNALED;
	if (flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG)
		result |= IBV_SEND_SOLICITED;
	/* iWARP answers reads in order anyway, and siw fails a read that has a fence. */
	if (op == OP_READ && verbs_ia(ep_ia(&vep->ep))->iwarp)
		return result;
	/* Inline data would be read now, before the reads that the fence waits for. */
	if ((flags & FENCE_FLAGS) && needs_device_fence(vep, work))
		result = (result & ~(unsigned)IBV_SEND_INLINE) | IBV_SEND_FENCE;
	return result;
}

static ALWAYS_INLINE void set_operation(struct ibv_send_wr *wr, const struct work *work, enum op op,
					uint32_t flags)
{
	if (op == OP_SEND) {
		wr->opcode = flags & WORK_INVALIDATE ? IBV_WR_SEND_WITH_INV : IBV_WR_SEND;
		if (flags & WORK_INVALIDATE)
			wr->invalidate_rkey = work->key;
	} else if (op == OP_SEND_DATAGRAM) {
		wr->opcode = IBV_WR_SEND;
		wr->wr.ud.ah = work->ah;
		wr->wr.ud.remote_qpn = work->key;
		wr->wr.ud.remote_qkey = DATAGRAM_QKEY;
	} else if (op_traits[op].atomic) {
		const bool add = op == OP_FETCH_ADD;

		wr->opcode = add ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_ATOMIC_CMP_AND_SWP;
		wr->wr.atomic.remote_addr = work->remote_address;
		wr->wr.atomic.rkey = work->key;
		wr->wr.atomic.compare_add = add ? work->operand : work->compare;
		wr->wr.atomic.swap = work->operand;
	} else {
		wr->opcode = op == OP_READ    ? IBV_WR_RDMA_READ
			     : op == OP_WRITE ? IBV_WR_RDMA_WRITE
					      : IBV_WR_RDMA_WRITE_WITH_IMM;
		wr->wr.rdma.remote_addr = work->remote_address;
		wr->wr.rdma.rkey = work->key;
		if (op == OP_WRITE_IMMEDIATE)
			wr->imm_data = work->immediate; /* unswapped, as DAPL has it */
	}
}

static ALWAYS_INLINE int submit_request(struct verbs_ep *vep, const struct work *work, enum op op,
					uint32_t flags, unsigned sending,
					const DAT_LMR_TRIPLET *segments, int count)
{
	struct ibv_send_wr wr;

	wr.wr_id = work_id(work);
	wr.next = NULL;
	wr.sg_list = as_sges(segments);
	wr.num_sge = count;
	wr.send_flags = sending;
	set_operation(&wr, work, op, flags);
	return submit(vep, &wr);
}

static ALWAYS_INLINE int submit_receive(struct verbs_ep *vep, const struct work *work,
					const DAT_LMR_TRIPLET *segments, int count)
{
	struct ibv_recv_wr *refused;
	struct ibv_recv_wr wr;

	wr.wr_id = work_id(work);
	wr.next = NULL;
	wr.sg_list = as_sges(segments);
	wr.num_sge = count;
	return vep->data_path.post_recv(vep->handle, &wr, &refused);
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

/*
 * siw refuses a receive with no segment, and gives such a read those of an earlier request. irdma
 * and cxgb4 look at the first segment even when there is none, so it is cleared for them too.
 */
int segments_for_receive(const struct verbs_ia *via, DAT_LMR_TRIPLET *out,
			 const DAT_LMR_TRIPLET *segments, uint32_t length)
{
	if (length)
		return segments_trim(out, segments, length);
	out[0] = (DAT_LMR_TRIPLET){ 0 };
	return via->can.needs_a_segment ? 1 : 0;
}

/* Up to rdma-core 43.0, irdma sends the first segment of an inline request and drops the others. */
static NOINLINE int submit_gathered(struct verbs_ep *vep, const struct work *work, unsigned sending)
{
	char bytes[INLINE_MAX];
	DAT_LMR_TRIPLET whole = { .virtual_address = (uintptr_t)bytes };

	for (const DAT_LMR_TRIPLET *part = work->segments; whole.segment_length < work->length;
	     part++) {
		memcpy(bytes + whole.segment_length, (const void *)(uintptr_t)part->virtual_address,
		       part->segment_length);
		whole.segment_length += part->segment_length;
	}
	return submit_request(vep, work, work->op, work->flags, sending, &whole, 1);
}

/* For work that has kept its segments. */
int post_kept(struct verbs_ep *vep, struct work *work)
{
	const struct verbs_ia *via = verbs_ia(ep_ia(&vep->ep));
	const enum op op = work->op;
	const int count =
		op == OP_RECEIVE || op == OP_READ
			? segments_for_receive(via, work->segments, work->segments, work->length)
			: segments_trim(work->segments, work->segments, work->length);

	work->count = (uint8_t)count;
	if (op == OP_RECEIVE)
		return submit_receive(vep, work, work->segments, count);

	unsigned sending = send_flags(vep, work, op, work->flags);

	if (!count)
		sending &= ~(unsigned)IBV_SEND_INLINE;
	if (count > 1 && (sending & IBV_SEND_INLINE))
		return submit_gathered(vep, work, sending);
	return submit_request(vep, work, op, work->flags, sending, work->segments, count);
}

static COLD DAT_RETURN wake_and_succeed(struct ep *ep, enum op op)
{
	lock_release_to_sleeper(&queue_of(ep, op)->own_lock);
	return DAT_SUCCESS;
}

/* For work that has been queued and then offered to the device. Releases the queue's lock. */
static ALWAYS_INLINE DAT_RETURN post_finish(struct ep *ep, enum op op, int error)
{
	ep = afresh(ep);
	if (unlikely(error))
		return post_refused(ep, op, error);
	return lock_release_if_unwanted(&queue_of(ep, op)->own_lock) ? DAT_SUCCESS
								     : wake_and_succeed(ep, op);
}

/* Releases the queue's lock. Without a QP, a receive only waits in the queue for qp_create(). */
static DAT_RETURN post_or_keep(struct verbs_ep *vep, struct device_queue *device, struct work *work)
{
	const enum op op = work->op;
	struct work_queue *queue = queue_of(&vep->ep, op);
	const bool must_wait = backlog_takes(vep, work);
	int error = 0;

	post_commit(&vep->ep, queue, op, work->length);
	if (vep->handle && must_wait)
		backlog_add(vep, device);
	else if (vep->handle)
		error = post_kept(vep, work);
	return post_finish(&vep->ep, op, error);
}

static void catch_up(struct ep *ep)
{
	struct ia *ia LOCKED = ia_enter(ep, DAT_HANDLE_TYPE_EP);

	if (ia)
		ep_catch_up(ep);
}

DAT_RETURN post_locked(struct ep *ep, const struct request *request)
{
	struct verbs_ep *vep = verbs_ep(ep);
	struct work_queue *queue = &ep->requests;
	DAT_RETURN ret;

	if (unlikely(ep->state == DAT_EP_STATE_COMPLETION_PENDING)) {
		lock_release(&queue->own_lock);
		catch_up(ep);
		lock_acquire(&queue->own_lock);
	}
	/* Slots may be free without our knowing: nobody polls for suppressed requests. */
	if (queue->open_depth && queue_count(queue) >= vep->requests.room) {
		lock_acquire(queue->evd->lock);
		cq_drain(queue->evd);
		lock_release(queue->evd->lock);
	}

	struct work *work = request_prepare(ep, request, &ret);

	if (!work)
		return post_abandon(queue, ret);
	if (op_traits[request->op].fetches && !vep->can_read)
		return post_abandon(queue, NO_READ_RESOURCES);
	work_keep_segments(work, request->segments, request->count);
	backlog_gate(queue, &vep->requests); /* the first post opens the short way */
	return post_or_keep(vep, &vep->requests, work);
}

DAT_RETURN post_request(DAT_EP_HANDLE ep_handle, const struct request *request)
{
	struct ep *ep = ep_handle;

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	lock_acquire(&ep->requests.own_lock);
	return post_locked(ep, request);
}

static NOINLINE DAT_RETURN post_any_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count,
					 DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					 DAT_COMPLETION_FLAGS flags)
{
	return post_request(ep_handle, &REQUEST(OP_SEND, count, segments, cookie, flags, NULL));
}

static NOINLINE DAT_RETURN post_locked_send(struct ep *ep, DAT_COUNT count,
					    DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags)
{
	return post_locked(ep, &REQUEST(OP_SEND, count, segments, cookie, flags, NULL));
}

static ALWAYS_INLINE bool goes_straight_to_device(const struct work_queue *queue,
						  const struct device_queue *device, uint32_t tail)
{
	return likely(tail - queue_head(queue) < device->open_room);
}

/* Releases the queue's lock. */
static ALWAYS_INLINE DAT_RETURN post_simple(struct ep *ep, uint32_t tail,
					    const struct request *request)
{
	struct verbs_ep *vep = verbs_ep(ep);
	const uint32_t length = request->segments->segment_length;
	const struct work *work = request_fill_at(ep, tail, request, length);
	const unsigned sending = send_flags(vep, work, request->op, request->flags);

	post_commit_at(ep, &ep->requests, tail, request->op, length);
	return post_finish(ep, request->op,
			   submit_request(vep, work, request->op, request->flags, sending,
					  request->segments, 1));
}

DAT_RETURN post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;

	if (!post_is_simple(ep, count, segments, flags) || !lock_try(&ep->requests.own_lock))
		return post_any_send(ep, count, segments, cookie, flags);

	const uint32_t tail = queue_tail(&ep->requests);

	if (!goes_straight_to_device(&ep->requests, &verbs_ep(ep)->requests, tail))
		return post_locked_send(ep, count, segments, cookie, flags);
	return post_simple(ep, tail, &REQUEST(OP_SEND, 1, segments, cookie, flags, NULL));
}

DAT_RETURN post_write(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
		      DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;

	if (!post_is_simple(ep, count, segments, flags) || !remote ||
	    !lock_try(&ep->requests.own_lock))
		return post_request(ep, &REQUEST(OP_WRITE, count, segments, cookie, flags, remote));

	const uint32_t tail = queue_tail(&ep->requests);

	if (!goes_straight_to_device(&ep->requests, &verbs_ep(ep)->requests, tail))
		return post_locked(ep, &REQUEST(OP_WRITE, count, segments, cookie, flags, remote));
	return post_simple(ep, tail, &REQUEST(OP_WRITE, 1, segments, cookie, flags, remote));
}

static NOINLINE DAT_RETURN post_locked_receive(struct ep *ep, DAT_COUNT count,
					       DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					       DAT_COMPLETION_FLAGS flags)
{
	DAT_RETURN ret = DAT_SUCCESS;
	struct work *work = receive_prepare(
		ep, &REQUEST(OP_RECEIVE, count, segments, cookie, flags, NULL), &ret);

	if (!work)
		return post_abandon(&ep->receives, ret);
	return post_or_keep(verbs_ep(ep), &verbs_ep(ep)->receives, work);
}

static NOINLINE DAT_RETURN post_any_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count,
					    DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	lock_acquire(&ep->receives.own_lock);
	return post_locked_receive(ep, count, segments, cookie, flags);
}

DAT_RETURN post_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;

	if (!post_is_simple(ep, count, segments, flags) || !lock_try(&ep->receives.own_lock))
		return post_any_receive(ep, count, segments, cookie, flags);

	const uint32_t tail = queue_tail(&ep->receives);

	if (!goes_straight_to_device(&ep->receives, &verbs_ep(ep)->receives, tail))
		return post_locked_receive(ep, count, segments, cookie, flags);

	struct work *work = queue_at(&ep->receives, tail);
	const uint32_t length = segments->segment_length;

	receive_fill(work, ep, &REQUEST(OP_RECEIVE, 1, segments, cookie, 0, NULL));
	post_commit_at(ep, &ep->receives, tail, OP_RECEIVE, length);
	return post_finish(ep, OP_RECEIVE, submit_receive(verbs_ep(ep), work, segments, 1));
}
