/* SPDX-License-Identifier: BSD-2-Clause */
/* The core's entries in the provider table. Each is the dat_*() call of the same name. */
#ifndef DAPL_CORE_API_H
#define DAPL_CORE_API_H

#include <stdarg.h>

#include <dat2/udat.h>

DAT_RETURN object_set_context(DAT_HANDLE handle, DAT_CONTEXT context);
DAT_RETURN object_get_context(DAT_HANDLE handle, DAT_CONTEXT *out);
DAT_RETURN object_get_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *out);

DAT_RETURN ia_open(DAT_NAME_PTR name, DAT_COUNT async_length, DAT_EVD_HANDLE *async_handle,
		   DAT_IA_HANDLE *out);
DAT_RETURN ia_close(DAT_IA_HANDLE ia_handle, DAT_CLOSE_FLAGS flags);
DAT_RETURN ia_query(DAT_IA_HANDLE ia_handle, DAT_EVD_HANDLE *async_handle, DAT_IA_ATTR_MASK ia_mask,
		    DAT_IA_ATTR *ia_attr, DAT_PROVIDER_ATTR_MASK provider_mask,
		    DAT_PROVIDER_ATTR *provider_attr);
DAT_RETURN ia_ha_related(DAT_IA_HANDLE ia_handle, DAT_NAME_PTR name, DAT_BOOLEAN *out);

DAT_RETURN pz_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE *out);
DAT_RETURN pz_query(DAT_PZ_HANDLE pz_handle, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM *out);
DAT_RETURN pz_free(DAT_PZ_HANDLE pz_handle);

DAT_RETURN lmr_create(DAT_IA_HANDLE ia_handle, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region,
		      DAT_VLEN length, DAT_PZ_HANDLE pz_handle, DAT_MEM_PRIV_FLAGS privileges,
		      DAT_VA_TYPE va_type, DAT_LMR_HANDLE *out, DAT_LMR_CONTEXT *local_key,
		      DAT_RMR_CONTEXT *remote_key, DAT_VLEN *registered_length,
		      DAT_VADDR *registered_address);
DAT_RETURN lmr_query(DAT_LMR_HANDLE lmr_handle, DAT_LMR_PARAM_MASK mask, DAT_LMR_PARAM *out);
DAT_RETURN lmr_free(DAT_LMR_HANDLE lmr_handle);
DAT_RETURN lmr_sync(DAT_IA_HANDLE ia_handle, const DAT_LMR_TRIPLET *segments, DAT_VLEN count);

DAT_RETURN rmr_create(DAT_PZ_HANDLE pz_handle, DAT_RMR_HANDLE *out);
DAT_RETURN rmr_create_for_ep(DAT_PZ_HANDLE pz_handle, DAT_RMR_HANDLE *out);
DAT_RETURN rmr_query(DAT_RMR_HANDLE rmr_handle, DAT_RMR_PARAM_MASK mask, DAT_RMR_PARAM *out);
DAT_RETURN rmr_bind(DAT_RMR_HANDLE rmr_handle, DAT_LMR_HANDLE lmr_handle,
		    const DAT_LMR_TRIPLET *range, DAT_MEM_PRIV_FLAGS privileges,
		    DAT_VA_TYPE va_type, DAT_EP_HANDLE ep_handle, DAT_RMR_COOKIE cookie,
		    DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT *key);
DAT_RETURN rmr_free(DAT_RMR_HANDLE rmr_handle);

DAT_RETURN evd_create(DAT_IA_HANDLE ia_handle, DAT_COUNT length, DAT_CNO_HANDLE cno_handle,
		      DAT_EVD_FLAGS flags, DAT_EVD_HANDLE *out);
DAT_RETURN evd_query(DAT_EVD_HANDLE evd_handle, DAT_EVD_PARAM_MASK mask, DAT_EVD_PARAM *out);
DAT_RETURN evd_modify_cno(DAT_EVD_HANDLE evd_handle, DAT_CNO_HANDLE cno_handle);
DAT_RETURN evd_enable(DAT_EVD_HANDLE evd_handle);
DAT_RETURN evd_disable(DAT_EVD_HANDLE evd_handle);
DAT_RETURN evd_set_unwaitable(DAT_EVD_HANDLE evd_handle);
DAT_RETURN evd_clear_unwaitable(DAT_EVD_HANDLE evd_handle);
DAT_RETURN evd_resize(DAT_EVD_HANDLE evd_handle, DAT_COUNT length);
DAT_RETURN evd_post_se(DAT_EVD_HANDLE evd_handle, const DAT_EVENT *event);
DAT_RETURN evd_wait(DAT_EVD_HANDLE evd_handle, DAT_TIMEOUT timeout, DAT_COUNT threshold,
		    DAT_EVENT *out, DAT_COUNT *nmore);
DAT_RETURN evd_free(DAT_EVD_HANDLE evd_handle);

DAT_RETURN cno_create(DAT_IA_HANDLE ia_handle, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE *out);
DAT_RETURN cno_fd_create(DAT_IA_HANDLE ia_handle, DAT_FD *fd, DAT_CNO_HANDLE *out);
DAT_RETURN cno_modify_agent(DAT_CNO_HANDLE cno_handle, DAT_OS_WAIT_PROXY_AGENT agent);
DAT_RETURN cno_query(DAT_CNO_HANDLE cno_handle, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *out);
DAT_RETURN cno_wait(DAT_CNO_HANDLE cno_handle, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *out);
DAT_RETURN cno_trigger(DAT_CNO_HANDLE cno_handle, DAT_EVD_HANDLE *out);
DAT_RETURN cno_free(DAT_CNO_HANDLE cno_handle);

DAT_RETURN psp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier, DAT_EVD_HANDLE evd_handle,
		      DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *out);
DAT_RETURN psp_create_any(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL *qualifier,
			  DAT_EVD_HANDLE evd_handle, DAT_PSP_FLAGS flags, DAT_PSP_HANDLE *out);
DAT_RETURN psp_query(DAT_PSP_HANDLE psp_handle, DAT_PSP_PARAM_MASK mask, DAT_PSP_PARAM *out);
DAT_RETURN psp_free(DAT_PSP_HANDLE psp_handle);
DAT_RETURN rsp_create(DAT_IA_HANDLE ia_handle, DAT_CONN_QUAL qualifier, DAT_EP_HANDLE ep_handle,
		      DAT_EVD_HANDLE evd_handle, DAT_RSP_HANDLE *out);
DAT_RETURN rsp_query(DAT_RSP_HANDLE rsp_handle, DAT_RSP_PARAM_MASK mask, DAT_RSP_PARAM *out);
DAT_RETURN rsp_free(DAT_RSP_HANDLE rsp_handle);
DAT_RETURN csp_create(DAT_IA_HANDLE ia_handle, DAT_COMM *comm, DAT_IA_ADDRESS_PTR address,
		      DAT_EVD_HANDLE evd_handle, DAT_CSP_HANDLE *out);
DAT_RETURN csp_query(DAT_CSP_HANDLE csp_handle, DAT_CSP_PARAM_MASK mask, DAT_CSP_PARAM *out);
DAT_RETURN csp_free(DAT_CSP_HANDLE csp_handle);

DAT_RETURN cr_query(DAT_CR_HANDLE cr_handle, DAT_CR_PARAM_MASK mask, DAT_CR_PARAM *out);
DAT_RETURN cr_accept(DAT_CR_HANDLE cr_handle, DAT_EP_HANDLE ep_handle, DAT_COUNT size,
		     DAT_PVOID data);
DAT_RETURN cr_reject(DAT_CR_HANDLE cr_handle, DAT_COUNT size, DAT_PVOID data);
DAT_RETURN cr_handoff(DAT_CR_HANDLE cr_handle, DAT_CONN_QUAL qualifier);

DAT_RETURN ep_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle, DAT_EVD_HANDLE receive_evd,
		     DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
		     const DAT_EP_ATTR *attr, DAT_EP_HANDLE *out);
DAT_RETURN ep_create_with_srq(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle,
			      DAT_EVD_HANDLE receive_evd, DAT_EVD_HANDLE request_evd,
			      DAT_EVD_HANDLE connect_evd, DAT_SRQ_HANDLE srq_handle,
			      const DAT_EP_ATTR *attr, DAT_EP_HANDLE *out);
DAT_RETURN ep_query(DAT_EP_HANDLE ep_handle, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *out);
DAT_RETURN ep_modify(DAT_EP_HANDLE ep_handle, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param);
DAT_RETURN ep_get_status(DAT_EP_HANDLE ep_handle, DAT_EP_STATE *state, DAT_BOOLEAN *receives_idle,
			 DAT_BOOLEAN *requests_idle);
DAT_RETURN ep_recv_query(DAT_EP_HANDLE ep_handle, DAT_COUNT *allocated, DAT_COUNT *span);
DAT_RETURN ep_set_watermark(DAT_EP_HANDLE ep_handle, DAT_COUNT soft, DAT_COUNT hard);
DAT_RETURN ep_free(DAT_EP_HANDLE ep_handle);

DAT_RETURN ep_connect(DAT_EP_HANDLE ep_handle, DAT_IA_ADDRESS_PTR address, DAT_CONN_QUAL qualifier,
		      DAT_TIMEOUT timeout, DAT_COUNT size, DAT_PVOID data, DAT_QOS qos,
		      DAT_CONNECT_FLAGS flags);
DAT_RETURN ep_dup_connect(DAT_EP_HANDLE ep_handle, DAT_EP_HANDLE model_handle, DAT_TIMEOUT timeout,
			  DAT_COUNT size, DAT_PVOID data, DAT_QOS qos);
DAT_RETURN ep_common_connect(DAT_EP_HANDLE ep_handle, DAT_IA_ADDRESS_PTR address,
			     DAT_TIMEOUT timeout, DAT_COUNT size, DAT_PVOID data);
DAT_RETURN ep_disconnect(DAT_EP_HANDLE ep_handle, DAT_CLOSE_FLAGS flags);
DAT_RETURN ep_reset(DAT_EP_HANDLE ep_handle);

DAT_RETURN ep_post_send_with_invalidate(DAT_EP_HANDLE ep_handle, DAT_COUNT count,
					DAT_LMR_TRIPLET *segments, DAT_DTO_COOKIE cookie,
					DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate,
					DAT_RMR_CONTEXT key);
DAT_RETURN ep_post_rdma_read(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
			     DAT_COMPLETION_FLAGS flags);
DAT_RETURN ep_post_rdma_read_to_rmr(DAT_EP_HANDLE ep_handle, const DAT_RMR_TRIPLET *local,
				    DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
				    DAT_COMPLETION_FLAGS flags);

DAT_RETURN srq_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle, DAT_SRQ_ATTR *attr,
		      DAT_SRQ_HANDLE *out);
DAT_RETURN srq_query(DAT_SRQ_HANDLE srq_handle, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *out);
DAT_RETURN srq_resize(DAT_SRQ_HANDLE srq_handle, DAT_COUNT depth);
DAT_RETURN srq_set_lw(DAT_SRQ_HANDLE srq_handle, DAT_COUNT watermark);
DAT_RETURN srq_free(DAT_SRQ_HANDLE srq_handle);

DAT_RETURN extension_op(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list args);

#endif
