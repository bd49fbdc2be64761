// SPDX-License-Identifier: BSD-2-Clause
/* The calls of DAT 1.2 that differ from those of 2.0, in terms of these. */
#include <dat/dat12.h>

#include "dat/common/log.h"

#define BAD_ARGUMENT(number) DAT_ERROR(DAT_INVALID_PARAMETER, DAT_INVALID_ARG##number)

enum {
	/* More than any device takes. */
	SEGMENTS_MAX = 256
};

static bool length_fits(DAT_VLEN length)
{
	if (unlikely(length > UINT32_MAX))
		log_error("a segment of %llu bytes is too long: split it into segments under 4 GiB",
			  (unsigned long long)length);
	return length <= UINT32_MAX;
}

static bool convert_local(DAT_LMR_TRIPLET *out, const DAT12_LMR_TRIPLET *in)
{
	*out = (DAT_LMR_TRIPLET){ in->virtual_address, (DAT_SEG_LENGTH)in->segment_length,
				  in->lmr_context };
	return length_fits(in->segment_length);
}

static bool convert_remote(DAT_RMR_TRIPLET *out, const DAT12_RMR_TRIPLET *in)
{
	*out = (DAT_RMR_TRIPLET){ in->target_address, (DAT_SEG_LENGTH)in->segment_length,
				  in->rmr_context };
	return length_fits(in->segment_length);
}

/* A null vector or a negative count is left for the provider to judge. */
static DAT_RETURN convert_vector(DAT_LMR_TRIPLET out[static SEGMENTS_MAX],
				 const DAT12_LMR_TRIPLET *in, DAT_COUNT count)
{
	if (count > SEGMENTS_MAX)
		return BAD_ARGUMENT(2);
	for (DAT_COUNT i = 0; in && i < count; i++)
		if (!convert_local(&out[i], &in[i]))
			return BAD_ARGUMENT(3);
	return DAT_SUCCESS;
}

EXPORT DAT_RETURN dat12_ia_openv(DAT_NAME_PTR name, DAT_COUNT async_evd_min_qlen,
				 DAT_EVD_HANDLE *async_evd, DAT_IA_HANDLE *ia, DAT_UINT32 major,
				 DAT_UINT32 minor, DAT_BOOLEAN thread_safe)
{
	if (major == 1) {
		major = DAT_VERSION_MAJOR;
		minor = DAT_VERSION_MINOR;
	}
	return dat_ia_openv(name, async_evd_min_qlen, async_evd, ia, major, minor, thread_safe);
}

EXPORT DAT_RETURN dat12_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE mem_type,
				   DAT_REGION_DESCRIPTION region, DAT_VLEN length, DAT_PZ_HANDLE pz,
				   DAT_MEM_PRIV_FLAGS privileges, DAT_LMR_HANDLE *lmr,
				   DAT_LMR_CONTEXT *lmr_context, DAT_RMR_CONTEXT *rmr_context,
				   DAT_VLEN *registered_length, DAT_VADDR *registered_address)
{
	return dat_lmr_create(ia, mem_type, region, length, pz, privileges, DAT_VA_TYPE_VA, lmr,
			      lmr_context, rmr_context, registered_length, registered_address);
}

static DAT_RETURN sync_each(__typeof__(dat_lmr_sync_rdma_read) *sync, DAT_IA_HANDLE ia,
			    const DAT12_LMR_TRIPLET *segments, DAT_VLEN count)
{
	DAT_RETURN ret = DAT_SUCCESS;
	DAT_LMR_TRIPLET segment;

	if (!segments || !count)
		return sync(ia, NULL, count);
	for (DAT_VLEN i = 0; ret == DAT_SUCCESS && i < count; i++)
		ret = convert_local(&segment, &segments[i]) ? sync(ia, &segment, 1)
							    : BAD_ARGUMENT(2);
	return ret;
}

EXPORT DAT_RETURN dat12_lmr_sync_rdma_read(DAT_IA_HANDLE ia, const DAT12_LMR_TRIPLET *segments,
					   DAT_VLEN num_segments)
{
	return sync_each(dat_lmr_sync_rdma_read, ia, segments, num_segments);
}

EXPORT DAT_RETURN dat12_lmr_sync_rdma_write(DAT_IA_HANDLE ia, const DAT12_LMR_TRIPLET *segments,
					    DAT_VLEN num_segments)
{
	return sync_each(dat_lmr_sync_rdma_write, ia, segments, num_segments);
}

/* Given no LMR, our providers find it by the key. */
EXPORT DAT_RETURN dat12_rmr_bind(DAT_RMR_HANDLE rmr, const DAT12_LMR_TRIPLET *range,
				 DAT_MEM_PRIV_FLAGS privileges, DAT_EP_HANDLE ep,
				 DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
				 DAT_RMR_CONTEXT *rmr_context)
{
	DAT_LMR_TRIPLET converted;

	if (!range || !convert_local(&converted, range))
		return BAD_ARGUMENT(2);
	return dat_rmr_bind(rmr, DAT_HANDLE_NULL, &converted, privileges, DAT_VA_TYPE_VA, ep,
			    cookie, flags, rmr_context);
}

EXPORT DAT_RETURN dat12_rmr_query(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask,
				  DAT12_RMR_PARAM *param)
{
	DAT_RMR_PARAM found = { 0 };
	const DAT_RETURN ret = param ? dat_rmr_query(rmr, mask, &found) : BAD_ARGUMENT(3);

	if (ret == DAT_SUCCESS)
		*param = (DAT12_RMR_PARAM){
			.ia_handle = found.ia_handle,
			.pz_handle = found.pz_handle,
			.lmr_triplet.lmr_context = found.lmr_triplet.lmr_context,
			.lmr_triplet.virtual_address = found.lmr_triplet.virtual_address,
			.lmr_triplet.segment_length = found.lmr_triplet.segment_length,
			.mem_priv = found.mem_priv,
			.rmr_context = found.rmr_context,
		};
	return ret;
}

EXPORT DAT_RETURN dat12_cno_query(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask,
				  DAT12_CNO_PARAM *param)
{
	DAT_CNO_PARAM found = { 0 };
	const DAT_RETURN ret =
		param ? dat_cno_query(cno, DAT_CNO_FIELD_ALL, &found) : BAD_ARGUMENT(3);

	(void)mask;
	if (ret == DAT_SUCCESS)
		*param = (DAT12_CNO_PARAM){ found.ia_handle,
					    found.proxy_type == DAT_PROXY_TYPE_AGENT
						    ? found.proxy.agent
						    : DAT_OS_WAIT_PROXY_AGENT_NULL };
	return ret;
}

EXPORT DAT_RETURN dat12_cr_reject(DAT_CR_HANDLE cr)
{
	return dat_cr_reject(cr, 0, NULL);
}

static DAT_RETURN post_message(__typeof__(dat_ep_post_send) *post, DAT_EP_HANDLE ep,
			       DAT_COUNT count, const DAT12_LMR_TRIPLET *local,
			       DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags)
{
	DAT_LMR_TRIPLET segments[SEGMENTS_MAX];
	const DAT_RETURN ret = convert_vector(segments, local, count);

	return ret == DAT_SUCCESS ? post(ep, count, local ? segments : NULL, cookie, flags) : ret;
}

static DAT_RETURN post_rdma(__typeof__(dat_ep_post_rdma_write) *post, DAT_EP_HANDLE ep,
			    DAT_COUNT count, const DAT12_LMR_TRIPLET *local, DAT_DTO_COOKIE cookie,
			    const DAT12_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	DAT_LMR_TRIPLET segments[SEGMENTS_MAX];
	DAT_RMR_TRIPLET target;
	const DAT_RETURN ret = remote && convert_remote(&target, remote)
				       ? convert_vector(segments, local, count)
				       : BAD_ARGUMENT(5);

	return ret == DAT_SUCCESS ? post(ep, count, local ? segments : NULL, cookie, &target, flags)
				  : ret;
}

EXPORT DAT_RETURN dat12_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				     const DAT12_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				     DAT_COMPLETION_FLAGS flags)
{
	return post_message(dat_ep_post_send, ep, num_segments, local_iov, cookie, flags);
}

EXPORT DAT_RETURN dat12_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				     const DAT12_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				     DAT_COMPLETION_FLAGS flags)
{
	return post_message(dat_ep_post_recv, ep, num_segments, local_iov, cookie, flags);
}

EXPORT DAT_RETURN dat12_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					  const DAT12_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					  const DAT12_RMR_TRIPLET *remote,
					  DAT_COMPLETION_FLAGS flags)
{
	return post_rdma(dat_ep_post_rdma_read, ep, num_segments, local_iov, cookie, remote, flags);
}

EXPORT DAT_RETURN dat12_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					   const DAT12_LMR_TRIPLET *local_iov,
					   DAT_DTO_COOKIE cookie, const DAT12_RMR_TRIPLET *remote,
					   DAT_COMPLETION_FLAGS flags)
{
	return post_rdma(dat_ep_post_rdma_write, ep, num_segments, local_iov, cookie, remote,
			 flags);
}

EXPORT DAT_RETURN dat12_srq_post_recv(DAT_SRQ_HANDLE srq, DAT_COUNT num_segments,
				      const DAT12_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie)
{
	DAT_LMR_TRIPLET segments[SEGMENTS_MAX];
	const DAT_RETURN ret = convert_vector(segments, local_iov, num_segments);

	return ret == DAT_SUCCESS
		       ? dat_srq_post_recv(srq, num_segments, local_iov ? segments : NULL, cookie)
		       : ret;
}
