// SPDX-License-Identifier: BSD-2-Clause
/* Posting to an EP. */
#include "dapl/soft/engine/state.h"
#include "dapl/soft/outbound.h"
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

static ALWAYS_INLINE DAT_RETURN check(struct key_cache *keys, struct ia *ia, const struct pz *pz,
				      const struct request *request)
{
	const bool writes = request->op == OP_RECEIVE || op_traits[request->op].fetches;

	for (DAT_COUNT i = 0; i < request->count; i++) {
		const DAT_LMR_TRIPLET *segment = &request->segments[i];
		const enum denial denial =
			region_check(keys_find(keys, segment->lmr_context), pz,
				     writes ? RIGHTS_LOCAL_WRITE : RIGHT_LOCAL,
				     segment->virtual_address, segment->segment_length);

		if (unlikely(denial) && segment->segment_length)
			return segment_refusal(ia, request->op, i, denial);
	}
	return DAT_SUCCESS;
}

DAT_RETURN segments_check(struct key_cache *keys, struct ia *ia, const struct pz *pz,
			  const struct request *request)
{
	return check(keys, ia, pz, request);
}

static NOINLINE DAT_RETURN request_locked(struct ep *ep, const struct request *request)
{
	DAT_RETURN ret;
	struct work *work = request_prepare(ep, request, &ret);
	struct link *link = soft_ep(ep)->link;

	if (!work)
		return ret;
	if (unlikely(op_traits[request->op].extension && !link->peer.takes_extensions)) {
		log_error("%s: %s has not agreed to immediate data and atomics", ia_name(ep_ia(ep)),
			  ep_describe_peer(ep).text);
		return NOT_SUPPORTED;
	}
	if (unlikely(op_traits[request->op].fetches && !link->fetch_limit))
		return NO_READ_RESOURCES;
	ret = segments_check(link->keys, ep_ia(ep), ep->pz, request);
	if (ret != DAT_SUCCESS)
		return ret;
	work_keep_segments(work, request->segments, request->count);
	post_commit(ep, &ep->requests, request->op, work->length);
	engine_transmit(link, work->length);
	return DAT_SUCCESS;
}

/* How a simple request begins. False, with nothing done, if it must be queued and take its turn. */
static ALWAYS_INLINE bool post_at_once(struct ep *ep, const struct request *request)
{
	struct link *link = soft_ep(ep)->link;
	const DAT_LMR_TRIPLET *segment = request->segments;
	struct work work;

	if (unlikely(!ep->requests.open_depth) || !link->ops->push_send || !outbound_is_idle(link))
		return false;
	work_fill(&work, ep, request, segment->segment_length);

	const char *payload =
		segment_memory(link->keys, ep->pz, RIGHT_LOCAL, segment, segment->segment_length);

	return likely(payload) && outbound_send_at_once(link, &work, payload);
}

DAT_RETURN post_request(DAT_EP_HANDLE ep_handle, const struct request *request)
{
	struct ep *ep = ep_handle;

	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);

	const struct visit visit = visit_begin(&ep->requests.lock);
	const DAT_RETURN ret = request_locked(ep, request);

	visit_end(visit);
	return ret;
}

static ALWAYS_INLINE DAT_RETURN post_transfer(struct ep *ep, enum op op, DAT_COUNT count,
					      const DAT_LMR_TRIPLET *segments,
					      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
					      uint32_t flags)
{
	if (!post_is_simple(ep, count, segments, flags) || (op == OP_WRITE && !remote))
		return post_request(ep, &REQUEST(op, count, segments, cookie, flags, remote));

	const struct visit visit = visit_begin(&ep->requests.lock);
	DAT_RETURN ret = DAT_SUCCESS;

	/* It has no other flag, which the compiler would not know. */
	flags &= DAT_COMPLETION_SUPPRESS_FLAG;
	if (!post_at_once(ep, &REQUEST(op, 1, segments, cookie, flags, remote)))
		ret = request_locked(ep, &REQUEST(op, 1, segments, cookie, flags, remote));
	visit_end(visit);
	return ret;
}

DAT_RETURN post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	return post_transfer(ep_handle, OP_SEND, count, segments, cookie, NULL, flags);
}

DAT_RETURN post_write(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
		      DAT_COMPLETION_FLAGS flags)
{
	return post_transfer(ep_handle, OP_WRITE, count, segments, cookie, remote, flags);
}

static ALWAYS_INLINE DAT_RETURN receive_locked(struct engine *engine, struct ep *ep,
					       const struct request *request)
{
	DAT_RETURN ret = DAT_SUCCESS;
	const struct work *work = receive_prepare(ep, request, &ret);
	struct link *link = soft_ep(ep)->link;

	if (!work)
		return ret;
	/* An EP that the provider made may get its PZ later. */
	ret = ep->pz ? check(&engine->keys, ep_ia(ep), ep->pz, request) : DAT_SUCCESS;
	if (ret != DAT_SUCCESS)
		return ret;
	post_commit(ep, &ep->receives, OP_RECEIVE, work->length);
	if (link && unlikely(link->unexpected_size))
		inbound_replay(link);
	return DAT_SUCCESS;
}

static ALWAYS_INLINE DAT_RETURN receive(struct ep *ep, const struct request *request)
{
	const struct visit visit = visit_begin(&ep->receives.lock);
	const DAT_RETURN ret = receive_locked(visit.slot->engine, ep, request);

	visit_end(visit);
	return ret;
}

static NOINLINE DAT_RETURN post_any_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count,
					    DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags)
{
	if (!object_is(ep_handle, DAT_HANDLE_TYPE_EP))
		return BAD_HANDLE(EP);
	return receive(ep_handle, &REQUEST(OP_RECEIVE, count, segments, cookie, flags, NULL));
}

DAT_RETURN post_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	if (!post_is_simple(ep_handle, count, segments, flags) || flags)
		return post_any_receive(ep_handle, count, segments, cookie, flags);
	return receive(ep_handle, &REQUEST(OP_RECEIVE, 1, segments, cookie, 0, NULL));
}
