// SPDX-License-Identifier: BSD-2-Clause
/* Posting to an EP. */
#include "dapl/soft/small.h"
#include "dat/common/log.h"

static COLD DAT_RETURN segment_refusal(const struct ia *ia, enum op op, DAT_COUNT index,
				       enum denial denial)
{
	static const char *const causes[] = {
		[DENIAL_KEY] = "has the context of no LMR",
		[DENIAL_ZONE] = "is in an LMR of another PZ",
		[DENIAL_RIGHTS] = "is not in an LMR that allows local writes",
		[DENIAL_BOUNDS] = "reaches outside its LMR",
	};
	const bool is_message = !op_traits[op].remote,
		   writes = op == OP_RECEIVE || op_traits[op].fetches;

	log_error("%s: cannot post: segment %d %s", ia_name(ia), index, causes[denial]);
	if (denial == DENIAL_BOUNDS)
		return BAD_ARGUMENT(3);
	if (denial == DENIAL_ZONE && is_message)
		return DAT_ERROR(DAT_PROTECTION_VIOLATION,
				 writes ? DAT_PROTECTION_WRITE : DAT_PROTECTION_READ);
	if (denial == DENIAL_ZONE)
		return DAT_ERROR(DAT_PROTECTION_VIOLATION,
				 writes ? DAT_PROTECTION_RDMA_READ : DAT_PROTECTION_RDMA_WRITE);
	return DAT_ERROR(DAT_PRIVILEGES_VIOLATION,
			 writes ? DAT_PRIVILEGES_WRITE : DAT_PRIVILEGES_READ);
}

static ALWAYS_INLINE DAT_RETURN check(struct ia *ia, const struct pz *pz,
				      const struct request *request)
{
	const bool writes = request->op == OP_RECEIVE || op_traits[request->op].fetches;

	for (DAT_COUNT i = 0; i < request->count; i++) {
		const DAT_LMR_TRIPLET *segment = &request->segments[i];
		const enum denial denial =
			region_check(keys_find(&soft_ia(ia)->keys, segment->lmr_context), pz,
				     writes ? RIGHTS_LOCAL_WRITE : RIGHT_LOCAL,
				     segment->virtual_address, segment->segment_length);

		if (unlikely(denial) && segment->segment_length)
			return segment_refusal(ia, request->op, i, denial);
	}
	return DAT_SUCCESS;
}

DAT_RETURN segments_check(struct ia *ia, const struct pz *pz, const struct request *request)
{
	return check(ia, pz, request);
}

static NOINLINE DAT_RETURN request_locked(struct ep *ep, const struct request *request)
{
	DAT_RETURN ret;
	struct work *work = request_prepare(ep, request, &ret);
	struct link *link = soft_ep(ep)->link;

	if (!work)
		return ret;
	if (unlikely(op_traits[request->op].extension && !link->extended)) {
		log_error("%s: %s has not agreed to immediate data and atomics", ia_name(ep_ia(ep)),
			  address_describe(&ep->remote).text);
		return NOT_SUPPORTED;
	}
	if (unlikely(op_traits[request->op].fetches && !link->fetch_limit))
		return NO_READ_RESOURCES;
	ret = segments_check(ep_ia(ep), ep->pz, request);
	if (ret != DAT_SUCCESS)
		return ret;
	work_keep_segments(work, request->segments, request->count);
	post_commit(ep, &ep->requests, request->op, work->length);
	progress_transmit(link, work);
	return DAT_SUCCESS;
}

static ALWAYS_INLINE DAT_RETURN post(struct ep *ep, const struct request *request, bool is_simple)
{
	if (!is_simple && !object_is(ep, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);

	struct soft_ia *sia = soft_ia(ep_ia(ep));
	struct seat *seat = soft_enter(sia);
	DAT_RETURN ret = DAT_SUCCESS;

	if (!is_simple || !small_request(ep, request)) {
		/* A copy, so that the short way need not build the request in memory. */
		const struct request copy = *request;

		ret = request_locked(ep, &copy);
	}
	soft_leave(sia, seat);
	return ret;
}

DAT_RETURN post_request(DAT_EP_HANDLE ep_handle, const struct request *request)
{
	return post(ep_handle, request, false);
}

DAT_RETURN post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return post(ep_handle, &REQUEST(OP_SEND, count, segments, cookie, flags, NULL),
		    post_is_simple(ep_handle, count, segments, flags));
}

DAT_RETURN post_write(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
		      DAT_COMPLETION_FLAGS flags)
{
	return post(ep_handle, &REQUEST(OP_WRITE, count, segments, cookie, flags, remote),
		    remote && post_is_simple(ep_handle, count, segments, flags));
}

static ALWAYS_INLINE DAT_RETURN receive_locked(struct ep *ep, const struct request *request)
{
	DAT_RETURN ret = DAT_SUCCESS;
	const struct work *work = receive_prepare(ep, request, &ret);
	struct link *link = soft_ep(ep)->link;

	if (!work)
		return ret;
	/* An EP that the provider made may get its PZ later. */
	ret = ep->pz ? check(ep_ia(ep), ep->pz, request) : DAT_SUCCESS;
	if (ret != DAT_SUCCESS)
		return ret;
	post_commit(ep, &ep->receives, OP_RECEIVE, work->length);
	if (link && unlikely(link->held_size))
		inbound_replay(link);
	return DAT_SUCCESS;
}

DAT_RETURN post_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	struct ep *ep = ep_handle;

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);

	struct soft_ia *sia = soft_ia(ep_ia(ep));
	struct seat *seat = soft_enter(sia);
	const DAT_RETURN ret =
		receive_locked(ep, &REQUEST(OP_RECEIVE, count, segments, cookie, flags, NULL));

	soft_leave(sia, seat);
	return ret;
}
