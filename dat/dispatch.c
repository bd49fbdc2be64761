// SPDX-License-Identifier: BSD-2-Clause
/* The calls that the registry only passes on. */
#include "dat/dispatch.h"

EXPORT DAT_RETURN dat_ia_query(DAT_IA_HANDLE ia, DAT_EVD_HANDLE *async_evd,
			       DAT_IA_ATTR_MASK ia_mask, DAT_IA_ATTR *ia_attr,
			       DAT_PROVIDER_ATTR_MASK provider_mask,
			       DAT_PROVIDER_ATTR *provider_attr)
{
	DISPATCH_IA(ia_query, ia, async_evd, ia_mask, ia_attr, provider_mask, provider_attr);
}

EXPORT DAT_RETURN dat_set_consumer_context(DAT_HANDLE handle, DAT_CONTEXT context)
{
	DISPATCH_ANY(set_consumer_context, handle, context);
}

EXPORT DAT_RETURN dat_get_consumer_context(DAT_HANDLE handle, DAT_CONTEXT *context)
{
	DISPATCH_ANY(get_consumer_context, handle, context);
}

EXPORT DAT_RETURN dat_get_handle_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *type)
{
	DISPATCH_ANY(get_handle_type, handle, type);
}

EXPORT DAT_RETURN dat_pz_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE *pz)
{
	DISPATCH_IA(pz_create, ia, pz);
}

EXPORT DAT_RETURN dat_pz_query(DAT_PZ_HANDLE pz, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_PZ, pz_query, pz, mask, param);
}

EXPORT DAT_RETURN dat_pz_free(DAT_PZ_HANDLE pz)
{
	DISPATCH(DAT_INVALID_HANDLE_PZ, pz_free, pz);
}

EXPORT DAT_RETURN dat_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE mem_type,
				 DAT_REGION_DESCRIPTION region, DAT_VLEN length, DAT_PZ_HANDLE pz,
				 DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE va_type,
				 DAT_LMR_HANDLE *lmr, DAT_LMR_CONTEXT *lmr_context,
				 DAT_RMR_CONTEXT *rmr_context, DAT_VLEN *registered_length,
				 DAT_VADDR *registered_address)
{
	DISPATCH_IA(lmr_create, ia, mem_type, region, length, pz, privileges, va_type, lmr,
		    lmr_context, rmr_context, registered_length, registered_address);
}

EXPORT DAT_RETURN dat_lmr_query(DAT_LMR_HANDLE lmr, DAT_LMR_PARAM_MASK mask, DAT_LMR_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_LMR, lmr_query, lmr, mask, param);
}

EXPORT DAT_RETURN dat_lmr_free(DAT_LMR_HANDLE lmr)
{
	DISPATCH(DAT_INVALID_HANDLE_LMR, lmr_free, lmr);
}

EXPORT DAT_RETURN dat_lmr_sync_rdma_read(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
					 DAT_VLEN num_segments)
{
	DISPATCH_IA(lmr_sync_rdma_read, ia, segments, num_segments);
}

EXPORT DAT_RETURN dat_lmr_sync_rdma_write(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
					  DAT_VLEN num_segments)
{
	DISPATCH_IA(lmr_sync_rdma_write, ia, segments, num_segments);
}

EXPORT DAT_RETURN dat_rmr_create(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr)
{
	DISPATCH(DAT_INVALID_HANDLE_PZ, rmr_create, pz, rmr);
}

EXPORT DAT_RETURN dat_rmr_create_for_ep(DAT_PZ_HANDLE pz, DAT_RMR_HANDLE *rmr)
{
	DISPATCH(DAT_INVALID_HANDLE_PZ, rmr_create_for_ep, pz, rmr);
}

EXPORT DAT_RETURN dat_rmr_query(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask, DAT_RMR_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_RMR, rmr_query, rmr, mask, param);
}

EXPORT DAT_RETURN dat_rmr_bind(DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr, const DAT_LMR_TRIPLET *range,
			       DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE va_type, DAT_EP_HANDLE ep,
			       DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
			       DAT_RMR_CONTEXT *rmr_context)
{
	DISPATCH(DAT_INVALID_HANDLE_RMR, rmr_bind, rmr, lmr, range, privileges, va_type, ep, cookie,
		 flags, rmr_context);
}

EXPORT DAT_RETURN dat_rmr_free(DAT_RMR_HANDLE rmr)
{
	DISPATCH(DAT_INVALID_HANDLE_RMR, rmr_free, rmr);
}

EXPORT DAT_RETURN dat_evd_create(DAT_IA_HANDLE ia, DAT_COUNT min_qlen, DAT_CNO_HANDLE cno,
				 DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *evd)
{
	DISPATCH_IA(evd_create, ia, min_qlen, cno, flags, evd);
}

EXPORT DAT_RETURN dat_evd_query(DAT_EVD_HANDLE evd, DAT_EVD_PARAM_MASK mask, DAT_EVD_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE1, evd_query, evd, mask, param);
}

EXPORT DAT_RETURN dat_evd_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	DISPATCH_FAST(DAT_INVALID_HANDLE1, evd_dequeue, evd, event);
}

EXPORT DAT_RETURN dat_evd_wait(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout, DAT_COUNT threshold,
			       DAT_EVENT *event, DAT_COUNT *nmore)
{
	DISPATCH_FAST(DAT_INVALID_HANDLE1, evd_wait, evd, timeout, threshold, event, nmore);
}

EXPORT DAT_RETURN dat_evd_post_se(DAT_EVD_HANDLE evd, const DAT_EVENT *event)
{
	DISPATCH(DAT_INVALID_HANDLE1, evd_post_se, evd, event);
}

EXPORT DAT_RETURN dat_evd_resize(DAT_EVD_HANDLE evd, DAT_COUNT min_qlen)
{
	DISPATCH(DAT_INVALID_HANDLE1, evd_resize, evd, min_qlen);
}

EXPORT DAT_RETURN dat_evd_modify_cno(DAT_EVD_HANDLE evd, DAT_CNO_HANDLE cno)
{
	DISPATCH(DAT_INVALID_HANDLE1, evd_modify_cno, evd, cno);
}

EXPORT DAT_RETURN dat_evd_enable(DAT_EVD_HANDLE evd)
{
	DISPATCH(DAT_INVALID_HANDLE1, evd_enable, evd);
}

EXPORT DAT_RETURN dat_evd_disable(DAT_EVD_HANDLE evd)
{
	DISPATCH(DAT_INVALID_HANDLE1, evd_disable, evd);
}

EXPORT DAT_RETURN dat_evd_set_unwaitable(DAT_EVD_HANDLE evd)
{
	DISPATCH(DAT_INVALID_HANDLE1, evd_set_unwaitable, evd);
}

EXPORT DAT_RETURN dat_evd_clear_unwaitable(DAT_EVD_HANDLE evd)
{
	DISPATCH(DAT_INVALID_HANDLE1, evd_clear_unwaitable, evd);
}

EXPORT DAT_RETURN dat_evd_free(DAT_EVD_HANDLE evd)
{
	DISPATCH(DAT_INVALID_HANDLE1, evd_free, evd);
}

EXPORT DAT_RETURN dat_cno_create(DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent,
				 DAT_CNO_HANDLE *cno)
{
	DISPATCH_IA(cno_create, ia, agent, cno);
}

EXPORT DAT_RETURN dat_cno_fd_create(DAT_IA_HANDLE ia, DAT_FD *fd, DAT_CNO_HANDLE *cno)
{
	DISPATCH_IA(cno_fd_create, ia, fd, cno);
}

EXPORT DAT_RETURN dat_cno_modify_agent(DAT_CNO_HANDLE cno, DAT_OS_WAIT_PROXY_AGENT agent)
{
	DISPATCH(DAT_INVALID_HANDLE_CNO, cno_modify_agent, cno, agent);
}

EXPORT DAT_RETURN dat_cno_query(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_CNO, cno_query, cno, mask, param);
}

EXPORT DAT_RETURN dat_cno_wait(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *evd)
{
	DISPATCH(DAT_INVALID_HANDLE_CNO, cno_wait, cno, timeout, evd);
}

EXPORT DAT_RETURN dat_cno_trigger(DAT_CNO_HANDLE cno, DAT_EVD_HANDLE *evd)
{
	DISPATCH(DAT_INVALID_HANDLE_CNO, cno_trigger, cno, evd);
}

EXPORT DAT_RETURN dat_cno_free(DAT_CNO_HANDLE cno)
{
	DISPATCH(DAT_INVALID_HANDLE_CNO, cno_free, cno);
}

EXPORT DAT_RETURN dat_psp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual, DAT_EVD_HANDLE evd,
				 DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	DISPATCH_IA(psp_create, ia, conn_qual, evd, flags, psp);
}

EXPORT DAT_RETURN dat_psp_create_any(DAT_IA_HANDLE ia, DAT_CONN_QUAL *conn_qual, DAT_EVD_HANDLE evd,
				     DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *psp)
{
	DISPATCH_IA(psp_create_any, ia, conn_qual, evd, flags, psp);
}

EXPORT DAT_RETURN dat_psp_query(DAT_PSP_HANDLE psp, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_PSP, psp_query, psp, mask, param);
}

EXPORT DAT_RETURN dat_psp_free(DAT_PSP_HANDLE psp)
{
	DISPATCH(DAT_INVALID_HANDLE_PSP, psp_free, psp);
}

EXPORT DAT_RETURN dat_rsp_create(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual, DAT_EP_HANDLE ep,
				 DAT_EVD_HANDLE evd, DAT_RSP_HANDLE *rsp)
{
	DISPATCH_IA(rsp_create, ia, conn_qual, ep, evd, rsp);
}

EXPORT DAT_RETURN dat_rsp_query(DAT_RSP_HANDLE rsp, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_RSP, rsp_query, rsp, mask, param);
}

EXPORT DAT_RETURN dat_rsp_free(DAT_RSP_HANDLE rsp)
{
	DISPATCH(DAT_INVALID_HANDLE_RSP, rsp_free, rsp);
}

EXPORT DAT_RETURN dat_csp_create(DAT_IA_HANDLE ia, DAT_COMM *comm, DAT_IA_ADDRESS_PTR address,
				 DAT_EVD_HANDLE evd, DAT_CSP_HANDLE *csp)
{
	DISPATCH_IA(csp_create, ia, comm, address, evd, csp);
}

EXPORT DAT_RETURN dat_csp_query(DAT_CSP_HANDLE csp, DAT_CSP_PARAM_MASK mask, DAT_CSP_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_CSP, csp_query, csp, mask, param);
}

EXPORT DAT_RETURN dat_csp_free(DAT_CSP_HANDLE csp)
{
	DISPATCH(DAT_INVALID_HANDLE_CSP, csp_free, csp);
}

EXPORT DAT_RETURN dat_cr_query(DAT_CR_HANDLE cr, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_CR, cr_query, cr, mask, param);
}

EXPORT DAT_RETURN dat_cr_accept(DAT_CR_HANDLE cr, DAT_EP_HANDLE ep, DAT_COUNT private_data_size,
				DAT_PVOID private_data)
{
	DISPATCH(DAT_INVALID_HANDLE_CR, cr_accept, cr, ep, private_data_size, private_data);
}

EXPORT DAT_RETURN dat_cr_reject(DAT_CR_HANDLE cr, DAT_COUNT private_data_size,
				DAT_PVOID private_data)
{
	DISPATCH(DAT_INVALID_HANDLE_CR, cr_reject, cr, private_data_size, private_data);
}

EXPORT DAT_RETURN dat_cr_handoff(DAT_CR_HANDLE cr, DAT_CONN_QUAL conn_qual)
{
	DISPATCH(DAT_INVALID_HANDLE_CR, cr_handoff, cr, conn_qual);
}

EXPORT DAT_RETURN dat_ep_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_EVD_HANDLE recv_evd,
				DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
				const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	DISPATCH_IA(ep_create, ia, pz, recv_evd, request_evd, connect_evd, attr, ep);
}

EXPORT DAT_RETURN dat_ep_create_with_srq(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz,
					 DAT_EVD_HANDLE recv_evd, DAT_EVD_HANDLE request_evd,
					 DAT_EVD_HANDLE connect_evd, DAT_SRQ_HANDLE srq,
					 const DAT_EP_ATTR *attr, DAT_EP_HANDLE *ep)
{
	DISPATCH_IA(ep_create_with_srq, ia, pz, recv_evd, request_evd, connect_evd, srq, attr, ep);
}

EXPORT DAT_RETURN dat_ep_query(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_query, ep, mask, param);
}

EXPORT DAT_RETURN dat_ep_modify(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_modify, ep, mask, param);
}

EXPORT DAT_RETURN dat_ep_get_status(DAT_EP_HANDLE ep, DAT_EP_STATE *state, DAT_BOOLEAN *recv_idle,
				    DAT_BOOLEAN *request_idle)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_get_status, ep, state, recv_idle, request_idle);
}

EXPORT DAT_RETURN dat_ep_recv_query(DAT_EP_HANDLE ep, DAT_COUNT *nbufs_allocated,
				    DAT_COUNT *bufs_alloc_span)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_recv_query, ep, nbufs_allocated, bufs_alloc_span);
}

EXPORT DAT_RETURN dat_ep_set_watermark(DAT_EP_HANDLE ep, DAT_COUNT soft_high_watermark,
				       DAT_COUNT hard_high_watermark)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_set_watermark, ep, soft_high_watermark,
		 hard_high_watermark);
}

EXPORT DAT_RETURN dat_ep_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR remote_address,
				 DAT_CONN_QUAL conn_qual, DAT_TIMEOUT timeout,
				 DAT_COUNT private_data_size, DAT_PVOID private_data, DAT_QOS qos,
				 DAT_CONNECT_FLAGS flags)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_connect, ep, remote_address, conn_qual, timeout,
		 private_data_size, private_data, qos, flags);
}

EXPORT DAT_RETURN dat_ep_dup_connect(DAT_EP_HANDLE ep, DAT_EP_HANDLE connected_ep,
				     DAT_TIMEOUT timeout, DAT_COUNT private_data_size,
				     DAT_PVOID private_data, DAT_QOS qos)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_dup_connect, ep, connected_ep, timeout,
		 private_data_size, private_data, qos);
}

EXPORT DAT_RETURN dat_ep_common_connect(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR remote_address,
					DAT_TIMEOUT timeout, DAT_COUNT private_data_size,
					DAT_PVOID private_data)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_common_connect, ep, remote_address, timeout,
		 private_data_size, private_data);
}

EXPORT DAT_RETURN dat_ep_disconnect(DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_disconnect, ep, flags);
}

EXPORT DAT_RETURN dat_ep_reset(DAT_EP_HANDLE ep)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_reset, ep);
}

EXPORT DAT_RETURN dat_ep_free(DAT_EP_HANDLE ep)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_free, ep);
}

EXPORT DAT_RETURN dat_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				   DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				   DAT_COMPLETION_FLAGS flags)
{
	DISPATCH_FAST(DAT_INVALID_HANDLE_EP, ep_post_send, ep, num_segments, local_iov, cookie,
		      flags);
}

EXPORT DAT_RETURN dat_ep_post_send_with_invalidate(
	DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
	DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate, DAT_RMR_CONTEXT rmr_context)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_post_send_with_invalidate, ep, num_segments, local_iov,
		 cookie, flags, invalidate, rmr_context);
}

EXPORT DAT_RETURN dat_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				   DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				   DAT_COMPLETION_FLAGS flags)
{
	DISPATCH_FAST(DAT_INVALID_HANDLE_EP, ep_post_recv, ep, num_segments, local_iov, cookie,
		      flags);
}

EXPORT DAT_RETURN dat_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	DISPATCH_FAST(DAT_INVALID_HANDLE_EP, ep_post_rdma_read, ep, num_segments, local_iov, cookie,
		      remote, flags);
}

EXPORT DAT_RETURN dat_ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep, const DAT_RMR_TRIPLET *local,
					       DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
					       DAT_COMPLETION_FLAGS flags)
{
	DISPATCH(DAT_INVALID_HANDLE_EP, ep_post_rdma_read_to_rmr, ep, local, cookie, remote, flags);
}

EXPORT DAT_RETURN dat_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					 DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					 const DAT_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags)
{
	DISPATCH_FAST(DAT_INVALID_HANDLE_EP, ep_post_rdma_write, ep, num_segments, local_iov,
		      cookie, remote, flags);
}

EXPORT DAT_RETURN dat_srq_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_SRQ_ATTR *attr,
				 DAT_SRQ_HANDLE *srq)
{
	DISPATCH_IA(srq_create, ia, pz, attr, srq);
}

EXPORT DAT_RETURN dat_srq_query(DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *param)
{
	DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_query, srq, mask, param);
}

EXPORT DAT_RETURN dat_srq_post_recv(DAT_SRQ_HANDLE srq, DAT_COUNT num_segments,
				    DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie)
{
	DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_post_recv, srq, num_segments, local_iov, cookie);
}

EXPORT DAT_RETURN dat_srq_resize(DAT_SRQ_HANDLE srq, DAT_COUNT max_recv_dtos)
{
	DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_resize, srq, max_recv_dtos);
}

EXPORT DAT_RETURN dat_srq_set_lw(DAT_SRQ_HANDLE srq, DAT_COUNT low_watermark)
{
	DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_set_lw, srq, low_watermark);
}

EXPORT DAT_RETURN dat_srq_free(DAT_SRQ_HANDLE srq)
{
	DISPATCH(DAT_INVALID_HANDLE_SRQ, srq_free, srq);
}
