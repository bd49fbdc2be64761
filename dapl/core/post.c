// SPDX-License-Identifier: BSD-2-Clause
/* The posts that are not worth a transport's own entry, and the refusal of any post. */
#include "dapl/core/post.h"

#include "dapl/core/api.h"
#include "dapl/core/complete.h"
#include "dapl/core/guard.h"
#include "dat/common/log.h"

static DAT_RETURN bad_flags(const struct request *request)
{
	if (request->op == OP_BIND)
		return BAD_ARGUMENT(8);
	return op_traits[request->op].remote || request->op == OP_SEND_DATAGRAM ? BAD_ARGUMENT(6)
										: BAD_ARGUMENT(5);
}

static void flush_at_once(struct ep *ep, struct work_queue *queue, const struct request *request)
{
	struct work work;

	work_fill(&work, ep, request, 0);
	lock_acquire_inner(queue->evd->lock, queue->lock);
	if (request->op == OP_RECEIVE)
		receive_event(ep, &work, DAT_DTO_ERR_FLUSHED, (struct arrival){ .op = OP_RECEIVE });
	else
		request_event(ep, &work, DAT_DTO_ERR_FLUSHED);
	lock_release_inner(queue->evd->lock, queue->lock);
}

DAT_RETURN post_refusal(struct ep *ep, struct work_queue *queue, struct request request)
{
	const bool is_receive = request.op == OP_RECEIVE;

	if (!object_alive(&ep->obj))
		return BAD_HANDLE(EP);
	if (!is_receive && !request_suits(ep, &request)) {
		log_error(
			"%s: dat_ib_post_send_ud is the only request for a UD EP, and for no other",
			ia_name(ep_ia(ep)));
		return BAD_HANDLE(EP);
	}
	if (is_receive && ep->srq)
		return BAD_STATE(SRQ_IN_USE);
	if (!ia_allows(ep_ia(ep), "the number of segments on this EP", request.count,
		       queue->max_segments))
		return BAD_ARGUMENT(2);
	if (request.count && !request.segments)
		return BAD_ARGUMENT(3);
	if (op_traits[request.op].remote && !request.remote)
		return BAD_ARGUMENT(5);
	if (request.flags & queue->refused_flags)
		return bad_flags(&request);
	if (ep->state == DAT_EP_STATE_DISCONNECTED) {
		flush_at_once(ep, queue, &request);
		return DAT_SUCCESS;
	}
	if (is_receive)
		return QUEUE_IS_FULL;
	if (ep->state != DAT_EP_STATE_CONNECTED)
		return ep_state_error(ep->state);
	if (!ia_allows(ep_ia(ep), "the length of a transfer", (int64_t)request_length(&request),
		       ep->size_limit))
		return DAT_ERROR(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE);
	return QUEUE_IS_FULL;
}

DAT_RETURN ep_post_send_with_invalidate(DAT_EP_HANDLE ep_handle, DAT_COUNT count,
					DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate,
					DAT_RMR_CONTEXT key)
{
	struct request request = REQUEST(OP_SEND, count, segments, cookie, flags, NULL);

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	if (invalidate && !ep_ia(ep_handle)->features.invalidate)
		return NOT_SUPPORTED;
	request.invalidate = invalidate;
	request.word = key;
	return post_checked(ep_handle, &request);
}

DAT_RETURN ep_post_rdma_read(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
			     DAT_COMPLETION_FLAGS flags)
{
	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	if (!ia_allows(ep_ia(ep_handle), "the number of segments in a read", count,
		       ep_ia(ep_handle)->attr.max_iov_segments_per_rdma_read))
		return BAD_ARGUMENT(2);
	return post_checked(ep_handle, &REQUEST(OP_READ, count, segments, cookie, flags, remote));
}

/* The same read, into the part of an LMR that a window stands for. */
DAT_RETURN ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep_handle, const DAT_RMR_TRIPLET *local,
				    DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				    DAT_COMPLETION_FLAGS flags)
{
	struct window window;

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	if (!local)
		return BAD_ARGUMENT(2);
	if (!remote)
		return BAD_ARGUMENT(4);

	/* An LMR's own remote key will do as well: the transport checks that one. */
	DAT_LMR_TRIPLET segment = { local->virtual_address, local->segment_length,
				    local->rmr_context };

	if (rmr_find_window(ep_ia(ep_handle), local->rmr_context, &window)) {
		if (!range_within(local->virtual_address, local->segment_length,
				  window_base(&window), window.length))
			return BAD_ARGUMENT(2);
		if (window.ep && window.ep != ep_handle)
			return DAT_ERROR(DAT_PROTECTION_VIOLATION, DAT_PROTECTION_RDMA_READ);
		if (!(window.privileges & DAT_MEM_PRIV_WRITE_FLAG))
			return DAT_ERROR(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_RDMA_READ);
		segment.virtual_address += window.address - window_base(&window);
		segment.lmr_context = window.lmr->local_key;
	}
	return ep_post_rdma_read(ep_handle, 1, &segment, cookie, remote, flags);
}
