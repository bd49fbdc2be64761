// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/strict.h"

#include "dapl/core/api.h"
#include "dapl/core/srq.h"
#include "dat/common/log.h"

const char *const off_on[] = { "off", "on", NULL };

static const char *call_of(enum op op)
{
	switch (op) {
	case OP_RECEIVE:
		return "dat_ep_post_recv";
	case OP_SEND:
		return "dat_ep_post_send";
	case OP_WRITE:
		return "dat_ep_post_rdma_write";
	case OP_READ:
		return "dat_ep_post_rdma_read";
	default:
		return "dat_extension_op";
	}
}

/* A macro, so that a flood of one rule's messages does not silence the others. */
#define REFUSE(ia, call, status, rule)                                           \
	__extension__({                                                          \
		log_error("%s: strict=on refuses %s: " rule, ia_name(ia), call); \
		(DAT_RETURN)(status);                                            \
	})

#define TOO_SHORT DAT_ERROR(DAT_LENGTH_ERROR, DAT_NO_SUBTYPE)

static DAT_RETURN check_segment(const struct pz *pz, const char *call,
				const DAT_LMR_TRIPLET *segment, bool is_sink)
{
	const struct ia *ia = pz->obj.ia;
	const struct lmr *lmr = lmr_by_key(ia, segment->lmr_context);
	const DAT_RETURN no_right = DAT_ERROR(DAT_PRIVILEGES_VIOLATION,
					      is_sink ? DAT_PRIVILEGES_WRITE : DAT_PRIVILEGES_READ);

	if (!lmr)
		return REFUSE(ia, call, no_right,
			      "each segment must have the lmr_context of an LMR that exists");
	if (lmr->pz != pz)
		return REFUSE(ia, call,
			      DAT_ERROR(DAT_PROTECTION_VIOLATION,
					is_sink ? DAT_PROTECTION_WRITE : DAT_PROTECTION_READ),
			      "each segment's LMR must be in the PZ of the queue");
	if (!range_within(segment->virtual_address, segment->segment_length, lmr->base,
			  lmr->length))
		return REFUSE(ia, call, BAD_ARGUMENT(3), "each segment must lie within its LMR");
	if (is_sink && !(lmr->privileges & DAT_MEM_PRIV_LOCAL_WRITE_FLAG))
		return REFUSE(ia, call, no_right,
			      "an LMR that is filled must have the local write right");
	if (!is_sink && !(lmr->privileges & DAT_MEM_PRIV_LOCAL_READ_FLAG))
		return REFUSE(ia, call, no_right,
			      "an LMR that is sent from must have the local read right");
	return DAT_SUCCESS;
}

static DAT_RETURN check_segments(const struct pz *pz, const char *call,
				 const struct request *request)
{
	const bool is_sink = request->op == OP_RECEIVE || op_traits[request->op].fetches;
	DAT_RETURN ret = DAT_SUCCESS;

	for (DAT_COUNT i = 0; i < request->count && ret == DAT_SUCCESS; i++)
		if (request->segments[i].segment_length)
			ret = check_segment(pz, call, &request->segments[i], is_sink);
	return ret;
}

static DAT_RETURN check_lengths(const struct ia *ia, const struct request *request)
{
	if (!op_traits[request->op].remote || op_traits[request->op].atomic)
		return DAT_SUCCESS;

	const uint64_t local = segments_length(request->segments, request->count);
	const uint64_t remote = request->remote->segment_length;

	if (request->op == OP_READ && local < remote)
		return REFUSE(ia, call_of(request->op), TOO_SHORT,
			      "the local buffer must be at least as long as the remote one");
	if (request->op != OP_READ && remote < local)
		return REFUSE(ia, call_of(request->op), TOO_SHORT,
			      "the remote buffer must be at least as long as the local one");
	return DAT_SUCCESS;
}

/* What is wrong in any other way is left to the transport's post, which says how. */
DAT_RETURN strict_check(DAT_EP_HANDLE ep_handle, const struct request *request)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	const struct ep *ep = ep_handle;

	if (!ia || !ep->pz ||
	    !post_is_well_formed(request->op == OP_RECEIVE ? &ep->receives : &ep->requests,
				 request))
		return DAT_SUCCESS;

	const DAT_RETURN ret = check_lengths(ia, request);

	return ret != DAT_SUCCESS ? ret : check_segments(ep->pz, call_of(request->op), request);
}

void strict_trim(struct ep *ep, struct request *request)
{
	if (request->op != OP_READ || !post_is_well_formed(&ep->requests, request) ||
	    request->remote->segment_length || !request_length(request))
		return;
	log_warn("%s: strict=on reads nothing: the remote buffer's length is 0",
		 ia_name(ep_ia(ep)));
	request->count = 0;
}

DAT_RETURN strict_check_shared(DAT_SRQ_HANDLE srq_handle, const struct request *request)
{
	struct ia *ia LOCKED = ia_enter(srq_handle, DAT_HANDLE_TYPE_SRQ);
	const struct srq *srq = srq_handle;

	if (!ia || !request->segments || (uint32_t)request->count > srq->max_segments)
		return DAT_SUCCESS;
	return check_segments(srq->pz, "dat_srq_post_recv", request);
}

bool strict_allows_mask(const struct ia *ia, uint64_t mask, uint64_t all)
{
	if (!ia->strict || !(mask & ~all))
		return true;
	(void)REFUSE(ia, "a query", DAT_INVALID_PARAMETER,
		     "each bit of the mask must name a field of that kind of object");
	return false;
}
