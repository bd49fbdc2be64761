// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/guard.h"

#include "dapl/core/strict.h"
#include "dapl/core/trace.h"

static bool is_strict(DAT_HANDLE handle, DAT_HANDLE_TYPE type)
{
	return object_is(handle, type) && ((const struct object *)handle)->ia->strict;
}

static DAT_RETURN check(DAT_EP_HANDLE ep, const struct request *request)
{
	return is_strict(ep, DAT_HANDLE_TYPE_EP) ? strict_check(ep, request) : DAT_SUCCESS;
}

DAT_RETURN post_checked(struct ep *ep, const struct request *request)
{
	if (likely(!ep_ia(ep)->strict))
		return trace_post(ep, request, transport.post_request(ep, request));

	DAT_RETURN ret = strict_check(ep, request);
	struct request exact = *request;

	if (ret == DAT_SUCCESS) {
		strict_trim(ep, &exact);
		ret = transport.post_request(ep, &exact);
	}
	return trace_post(ep, &exact, ret);
}

static DAT_RETURN post_send(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			    DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	const struct request request = REQUEST(OP_SEND, count, segments, cookie, flags, NULL);
	DAT_RETURN ret = check(ep, &request);

	if (ret == DAT_SUCCESS)
		ret = transport.post_send(ep, count, segments, cookie, flags);
	return trace_post(ep, &request, ret);
}

static DAT_RETURN post_write(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
			     DAT_COMPLETION_FLAGS flags)
{
	const struct request request = REQUEST(OP_WRITE, count, segments, cookie, flags, remote);
	DAT_RETURN ret = check(ep, &request);

	if (ret == DAT_SUCCESS)
		ret = transport.post_write(ep, count, segments, cookie, remote, flags);
	return trace_post(ep, &request, ret);
}

static DAT_RETURN post_receive(DAT_EP_HANDLE ep, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			       DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	const struct request request = REQUEST(OP_RECEIVE, count, segments, cookie, flags, NULL);
	DAT_RETURN ret = check(ep, &request);

	if (ret == DAT_SUCCESS)
		ret = transport.post_receive(ep, count, segments, cookie, flags);
	return trace_post(ep, &request, ret);
}

static DAT_RETURN post_shared(DAT_SRQ_HANDLE srq, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			      DAT_DTO_COOKIE cookie)
{
	const struct request request = REQUEST(OP_RECEIVE, count, segments, cookie, 0, NULL);
	DAT_RETURN ret = is_strict(srq, DAT_HANDLE_TYPE_SRQ) ? strict_check_shared(srq, &request)
							     : DAT_SUCCESS;

	if (ret == DAT_SUCCESS)
		ret = transport.srq_post_receive(srq, count, segments, cookie);
	return trace_post(srq, &request, ret);
}

void guard_posts(DAT_PROVIDER *table)
{
	/* The entry's other IAs may be using the table by now. */
	if (table->ep_post_send_func == post_send)
		return;
	table->ep_post_send_func = post_send;
	table->ep_post_rdma_write_func = post_write;
	table->ep_post_recv_func = post_receive;
	table->srq_post_recv_func = post_shared;
}
