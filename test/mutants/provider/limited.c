/* SPDX-License-Identifier: BSD-2-Clause */
/* Providers that are poorer than ours, but legal. No case may fail on them. */
#include "test/mutants/provider/mutant.h"

enum {
	TWO_SEGMENTS = 2,
	SHALLOW = 4,
	SHORT_EVD = 64,
};

static DAT_COUNT segments_max = INT32_MAX, depth_max = INT32_MAX, events_max = INT32_MAX;
static bool always_makes_eps;

static void cap(DAT_COUNT *limit, DAT_COUNT most)
{
	*limit = MIN(*limit, most);
}

static DAT_RETURN ia_query(DAT_IA_HANDLE ia, DAT_EVD_HANDLE *evd, DAT_IA_ATTR_MASK ia_mask,
			   DAT_IA_ATTR *attr, DAT_PROVIDER_ATTR_MASK mask,
			   DAT_PROVIDER_ATTR *provider)
{
	const DAT_RETURN status = real.ia_query_func(ia, evd, ia_mask, attr, mask, provider);

	if (status == DAT_SUCCESS && ia_mask) {
		cap(&attr->max_iov_segments_per_dto, segments_max);
		cap(&attr->max_iov_segments_per_rdma_read, segments_max);
		cap(&attr->max_iov_segments_per_rdma_write, segments_max);
		cap(&attr->max_dto_per_ep, depth_max);
		cap(&attr->max_recv_per_srq, depth_max);
		cap(&attr->max_evd_qlen, events_max);
	}
	if (status == DAT_SUCCESS && mask && always_makes_eps)
		provider->ep_creator = DAT_PSP_CREATES_EP_ALWAYS;
	return status;
}

static bool fits(const DAT_EP_ATTR *attr)
{
	return MAX(attr->max_recv_dtos, attr->max_request_dtos) <= depth_max &&
	       MAX(attr->max_recv_iov, attr->max_request_iov) <= segments_max &&
	       MAX(attr->max_rdma_read_iov, attr->max_rdma_write_iov) <= segments_max;
}

static DAT_RETURN ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE receives,
			    DAT_EVD_HANDLE requests, DAT_EVD_HANDLE connections,
			    const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	static const DAT_EP_ATTR least = { .max_recv_dtos = SHALLOW,
					   .max_request_dtos = SHALLOW,
					   .max_recv_iov = 1,
					   .max_request_iov = 1,
					   .max_rdma_read_in = 1,
					   .max_rdma_read_out = 1 };

	if (attr && !fits(attr))
		return FAILURE(INVALID_PARAMETER);
	return real.ep_create_func(ia, pz, receives, requests, connections, attr ? attr : &least,
				   ep);
}

static DAT_RETURN ep_modify(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param)
{
	DAT_EP_ATTR asked = { 0 };

	if (param) {
		const DAT_EP_ATTR *attr = &param->ep_attr;

		asked.max_recv_dtos =
			mask & DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS ? attr->max_recv_dtos : 0;
		asked.max_request_dtos =
			mask & DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS ? attr->max_request_dtos : 0;
		asked.max_recv_iov =
			mask & DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV ? attr->max_recv_iov : 0;
		asked.max_request_iov =
			mask & DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV ? attr->max_request_iov : 0;
	}
	return fits(&asked) ? real.ep_modify_func(ep, mask, param) : FAILURE(INVALID_PARAMETER);
}

static DAT_RETURN evd_create(DAT_IA_HANDLE ia, DAT_COUNT length, DAT_CNO_HANDLE cno,
			     DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd)
{
	return length > events_max ? FAILURE(INSUFFICIENT_RESOURCES)
				   : real.evd_create_func(ia, length, cno, flags, evd);
}

static DAT_RETURN evd_resize(DAT_EVD_HANDLE evd, DAT_COUNT length)
{
	return length > events_max ? FAILURE(INSUFFICIENT_RESOURCES)
				   : real.evd_resize_func(evd, length);
}

static DAT_RETURN srq_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_SRQ_ATTR *attr,
			     DAT_SRQ_HANDLE *srq)
{
	if (attr && (attr->max_recv_dtos > depth_max || attr->max_recv_iov > segments_max))
		return FAILURE(INVALID_PARAMETER);
	return real.srq_create_func(ia, pz, attr, srq);
}

static DAT_RETURN psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd,
			     DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	if (always_makes_eps && flags == DAT_PSP_CONSUMER_FLAG)
		return FAILURE(MODEL_NOT_SUPPORTED);
	return real.psp_create_func(ia, qualifier, evd, flags, psp);
}

static DAT_RETURN psp_create_any(DAT_IA_HANDLE ia, DAT_CONN_QUAL *qualifier, DAT_EVD_HANDLE evd,
				 DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	if (always_makes_eps && flags == DAT_PSP_CONSUMER_FLAG)
		return FAILURE(MODEL_NOT_SUPPORTED);
	return real.psp_create_any_func(ia, qualifier, evd, flags, psp);
}

static void enforce_limits(DAT_PROVIDER *table)
{
	table->ia_query_func = ia_query;
	table->ep_create_func = ep_create;
	table->ep_modify_func = ep_modify;
	table->evd_create_func = evd_create;
	table->evd_resize_func = evd_resize;
	table->srq_create_func = srq_create;
	table->psp_create_func = psp_create;
	table->psp_create_any_func = psp_create_any;
}

static void have_two_segments(DAT_PROVIDER *table)
{
	segments_max = TWO_SEGMENTS;
	enforce_limits(table);
}

static void have_shallow_queues(DAT_PROVIDER *table)
{
	depth_max = SHALLOW;
	events_max = SHORT_EVD;
	enforce_limits(table);
}

static void make_all_eps(DAT_PROVIDER *table)
{
	always_makes_eps = true;
	enforce_limits(table);
}

MUTANT(two_segments, .patch = have_two_segments)
MUTANT(shallow_queues, .patch = have_shallow_queues)
MUTANT(provider_eps, .patch = make_all_eps)
