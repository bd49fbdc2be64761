/* SPDX-License-Identifier: BSD-2-Clause */
/* For providers: the type of each table slot, and a macro that calls it. */
#ifndef _DAT_REDIRECTION_H_
#define _DAT_REDIRECTION_H_ /* NOLINT(bugprone-reserved-identifier) */

#include <stdarg.h>

#include <dat2/udat.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dat_provider DAT_PROVIDER;

/* Every object of a provider starts with a pointer to its table. */
#ifndef DAT_HANDLE_TO_PROVIDER
#define DAT_HANDLE_TO_PROVIDER(handle) (*(DAT_PROVIDER **)(handle))
#endif

typedef DAT_RETURN (*DAT_IA_OPEN_FUNC)(DAT_NAME_PTR name, DAT_COUNT async_evd_min_qlen,
				       INOUT DAT_EVD_HANDLE *async_evd, OUT DAT_IA_HANDLE *ia);
typedef DAT_RETURN (*DAT_IA_OPENV_FUNC)(DAT_NAME_PTR name, DAT_COUNT async_evd_min_qlen,
					INOUT DAT_EVD_HANDLE *async_evd, OUT DAT_IA_HANDLE *ia,
					DAT_UINT32 major, DAT_UINT32 minor,
					DAT_BOOLEAN thread_safe);

/* Says whether the IA called other_name is another path to the same fabric. */
typedef DAT_RETURN (*DAT_IA_HA_RELATED_FUNC)(DAT_IA_HANDLE ia, DAT_NAME_PTR other_name,
					     OUT DAT_BOOLEAN *related);
#define DAT_IA_HA_RELATED(ia, other_name, related) \
	DAT_HANDLE_TO_PROVIDER(ia)->ia_ha_related_func(ia, other_name, related)

/* For an operation that opens an IA, handle is the IA's name. */
typedef DAT_RETURN (*DAT_HANDLE_EXTENDEDOP_FUNC)(DAT_HANDLE handle, DAT_EXTENDED_OP op,
						 va_list args);
#define DAT_HANDLE_EXTENDEDOP(handle, op, args) \
	DAT_HANDLE_TO_PROVIDER(handle)->handle_extendedop_func(handle, op, args)

/* ---- Interface adapters ---- */

typedef DAT_RETURN (*DAT_IA_QUERY_FUNC)(DAT_IA_HANDLE ia, OUT DAT_EVD_HANDLE *async_evd,
					DAT_IA_ATTR_MASK ia_mask, OUT DAT_IA_ATTR *ia_attr,
					DAT_PROVIDER_ATTR_MASK provider_mask,
					OUT DAT_PROVIDER_ATTR *provider_attr);
#define DAT_IA_QUERY(ia, async_evd, ia_mask, ia_attr, provider_mask, provider_attr)               \
	DAT_HANDLE_TO_PROVIDER(ia)->ia_query_func(ia, async_evd, ia_mask, ia_attr, provider_mask, \
						  provider_attr)

typedef DAT_RETURN (*DAT_IA_CLOSE_FUNC)(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags);

/* ---- Any object ---- */

typedef DAT_RETURN (*DAT_SET_CONSUMER_CONTEXT_FUNC)(DAT_HANDLE handle, DAT_CONTEXT context);
#define DAT_SET_CONSUMER_CONTEXT(handle, context) \
	DAT_HANDLE_TO_PROVIDER(handle)->set_consumer_context_func(handle, context)

typedef DAT_RETURN (*DAT_GET_CONSUMER_CONTEXT_FUNC)(DAT_HANDLE handle, OUT DAT_CONTEXT *context);
#define DAT_GET_CONSUMER_CONTEXT(handle, context) \
	DAT_HANDLE_TO_PROVIDER(handle)->get_consumer_context_func(handle, context)

typedef DAT_RETURN (*DAT_GET_HANDLE_TYPE_FUNC)(DAT_HANDLE handle, OUT DAT_HANDLE_TYPE *type);
#define DAT_GET_HANDLE_TYPE(handle, type) \
	DAT_HANDLE_TO_PROVIDER(handle)->get_handle_type_func(handle, type)

/* ---- Protection zones ---- */

typedef DAT_RETURN (*DAT_PZ_CREATE_FUNC)(DAT_IA_HANDLE ia, OUT DAT_PZ_HANDLE *pz);
#define DAT_PZ_CREATE(ia, pz) DAT_HANDLE_TO_PROVIDER(ia)->pz_create_func(ia, pz)

typedef DAT_RETURN (*DAT_PZ_QUERY_FUNC)(DAT_PZ_HANDLE pz, DAT_PZ_PARAM_MASK mask,
					OUT DAT_PZ_PARAM *param);
#define DAT_PZ_QUERY(pz, mask, param) DAT_HANDLE_TO_PROVIDER(pz)->pz_query_func(pz, mask, param)

typedef DAT_RETURN (*DAT_PZ_FREE_FUNC)(DAT_PZ_HANDLE pz);
#define DAT_PZ_FREE(pz) DAT_HANDLE_TO_PROVIDER(pz)->pz_free_func(pz)

/* ---- Local memory regions ---- */

typedef DAT_RETURN (*DAT_LMR_CREATE_FUNC)(
	DAT_IA_HANDLE ia, DAT_MEM_TYPE mem_type, DAT_REGION_DESCRIPTION region, DAT_VLEN length,
	DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges, DAT_VA_TYPE va_type,
	OUT DAT_LMR_HANDLE *lmr, OUT DAT_LMR_CONTEXT *lmr_context, OUT DAT_RMR_CONTEXT *rmr_context,
	OUT DAT_VLEN *registered_length, OUT DAT_VADDR *registered_address);
#define DAT_LMR_CREATE(ia, mem_type, region, length, pz, privileges, va_type, lmr, lmr_context,   \
		       rmr_context, registered_length, registered_address)                        \
	DAT_HANDLE_TO_PROVIDER(ia)->lmr_create_func(ia, mem_type, region, length, pz, privileges, \
						    va_type, lmr, lmr_context, rmr_context,       \
						    registered_length, registered_address)

typedef DAT_RETURN (*DAT_LMR_QUERY_FUNC)(DAT_LMR_HANDLE lmr, DAT_LMR_PARAM_MASK mask,
					 OUT DAT_LMR_PARAM *param);
#define DAT_LMR_QUERY(lmr, mask, param) \
	DAT_HANDLE_TO_PROVIDER(lmr)->lmr_query_func(lmr, mask, param)

typedef DAT_RETURN (*DAT_LMR_FREE_FUNC)(DAT_LMR_HANDLE lmr);
#define DAT_LMR_FREE(lmr) DAT_HANDLE_TO_PROVIDER(lmr)->lmr_free_func(lmr)

typedef DAT_RETURN (*DAT_LMR_SYNC_RDMA_READ_FUNC)(DAT_IA_HANDLE ia, const DAT_LMR_TRIPLET *segments,
						  DAT_VLEN num_segments);
#define DAT_LMR_SYNC_RDMA_READ(ia, segments, num_segments) \
	DAT_HANDLE_TO_PROVIDER(ia)->lmr_sync_rdma_read_func(ia, segments, num_segments)

typedef DAT_RETURN (*DAT_LMR_SYNC_RDMA_WRITE_FUNC)(DAT_IA_HANDLE ia,
						   const DAT_LMR_TRIPLET *segments,
						   DAT_VLEN num_segments);
#define DAT_LMR_SYNC_RDMA_WRITE(ia, segments, num_segments) \
	DAT_HANDLE_TO_PROVIDER(ia)->lmr_sync_rdma_write_func(ia, segments, num_segments)

/* ---- Remote memory regions ---- */

typedef DAT_RETURN (*DAT_RMR_CREATE_FUNC)(DAT_PZ_HANDLE pz, OUT DAT_RMR_HANDLE *rmr);
#define DAT_RMR_CREATE(pz, rmr) DAT_HANDLE_TO_PROVIDER(pz)->rmr_create_func(pz, rmr)

typedef DAT_RETURN (*DAT_RMR_CREATE_FOR_EP_FUNC)(DAT_PZ_HANDLE pz, OUT DAT_RMR_HANDLE *rmr);
#define DAT_RMR_CREATE_FOR_EP(pz, rmr) DAT_HANDLE_TO_PROVIDER(pz)->rmr_create_for_ep_func(pz, rmr)

typedef DAT_RETURN (*DAT_RMR_QUERY_FUNC)(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask,
					 OUT DAT_RMR_PARAM *param);
#define DAT_RMR_QUERY(rmr, mask, param) \
	DAT_HANDLE_TO_PROVIDER(rmr)->rmr_query_func(rmr, mask, param)

typedef DAT_RETURN (*DAT_RMR_BIND_FUNC)(DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr,
					const DAT_LMR_TRIPLET *range, DAT_MEM_PRIV_FLAGS privileges,
					DAT_VA_TYPE va_type, DAT_EP_HANDLE ep,
					DAT_RMR_COOKIE cookie, DAT_COMPLETION_FLAGS flags,
					OUT DAT_RMR_CONTEXT *rmr_context);
#define DAT_RMR_BIND(rmr, lmr, range, privileges, va_type, ep, cookie, flags, rmr_context)   \
	DAT_HANDLE_TO_PROVIDER(rmr)->rmr_bind_func(rmr, lmr, range, privileges, va_type, ep, \
						   cookie, flags, rmr_context)

typedef DAT_RETURN (*DAT_RMR_FREE_FUNC)(DAT_RMR_HANDLE rmr);
#define DAT_RMR_FREE(rmr) DAT_HANDLE_TO_PROVIDER(rmr)->rmr_free_func(rmr)

/* ---- Event dispatchers ---- */

typedef DAT_RETURN (*DAT_EVD_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_COUNT min_qlen, DAT_CNO_HANDLE cno,
					  DAT_EVD_FLAGS flags, OUT DAT_EVD_HANDLE *evd);
#define DAT_EVD_CREATE(ia, min_qlen, cno, flags, evd) \
	DAT_HANDLE_TO_PROVIDER(ia)->evd_create_func(ia, min_qlen, cno, flags, evd)

typedef DAT_RETURN (*DAT_EVD_QUERY_FUNC)(DAT_EVD_HANDLE evd, DAT_EVD_PARAM_MASK mask,
					 OUT DAT_EVD_PARAM *param);
#define DAT_EVD_QUERY(evd, mask, param) \
	DAT_HANDLE_TO_PROVIDER(evd)->evd_query_func(evd, mask, param)

typedef DAT_RETURN (*DAT_EVD_DEQUEUE_FUNC)(DAT_EVD_HANDLE evd, OUT DAT_EVENT *event);
#define DAT_EVD_DEQUEUE(evd, event) DAT_HANDLE_TO_PROVIDER(evd)->evd_dequeue_func(evd, event)

typedef DAT_RETURN (*DAT_EVD_WAIT_FUNC)(DAT_EVD_HANDLE evd, DAT_TIMEOUT timeout,
					DAT_COUNT threshold, OUT DAT_EVENT *event,
					OUT DAT_COUNT *nmore);
#define DAT_EVD_WAIT(evd, timeout, threshold, event, nmore) \
	DAT_HANDLE_TO_PROVIDER(evd)->evd_wait_func(evd, timeout, threshold, event, nmore)

typedef DAT_RETURN (*DAT_EVD_POST_SE_FUNC)(DAT_EVD_HANDLE evd, const DAT_EVENT *event);
#define DAT_EVD_POST_SE(evd, event) DAT_HANDLE_TO_PROVIDER(evd)->evd_post_se_func(evd, event)

typedef DAT_RETURN (*DAT_EVD_RESIZE_FUNC)(DAT_EVD_HANDLE evd, DAT_COUNT min_qlen);
#define DAT_EVD_RESIZE(evd, min_qlen) DAT_HANDLE_TO_PROVIDER(evd)->evd_resize_func(evd, min_qlen)

typedef DAT_RETURN (*DAT_EVD_MODIFY_CNO_FUNC)(DAT_EVD_HANDLE evd, DAT_CNO_HANDLE cno);
#define DAT_EVD_MODIFY_CNO(evd, cno) DAT_HANDLE_TO_PROVIDER(evd)->evd_modify_cno_func(evd, cno)

typedef DAT_RETURN (*DAT_EVD_ENABLE_FUNC)(DAT_EVD_HANDLE evd);
#define DAT_EVD_ENABLE(evd) DAT_HANDLE_TO_PROVIDER(evd)->evd_enable_func(evd)

typedef DAT_RETURN (*DAT_EVD_DISABLE_FUNC)(DAT_EVD_HANDLE evd);
#define DAT_EVD_DISABLE(evd) DAT_HANDLE_TO_PROVIDER(evd)->evd_disable_func(evd)

typedef DAT_RETURN (*DAT_EVD_SET_UNWAITABLE_FUNC)(DAT_EVD_HANDLE evd);
#define DAT_EVD_SET_UNWAITABLE(evd) DAT_HANDLE_TO_PROVIDER(evd)->evd_set_unwaitable_func(evd)

typedef DAT_RETURN (*DAT_EVD_CLEAR_UNWAITABLE_FUNC)(DAT_EVD_HANDLE evd);
#define DAT_EVD_CLEAR_UNWAITABLE(evd) DAT_HANDLE_TO_PROVIDER(evd)->evd_clear_unwaitable_func(evd)

typedef DAT_RETURN (*DAT_EVD_FREE_FUNC)(DAT_EVD_HANDLE evd);
#define DAT_EVD_FREE(evd) DAT_HANDLE_TO_PROVIDER(evd)->evd_free_func(evd)

/* ---- Consumer notification objects ---- */

typedef DAT_RETURN (*DAT_CNO_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_OS_WAIT_PROXY_AGENT agent,
					  OUT DAT_CNO_HANDLE *cno);
#define DAT_CNO_CREATE(ia, agent, cno) DAT_HANDLE_TO_PROVIDER(ia)->cno_create_func(ia, agent, cno)

typedef DAT_RETURN (*DAT_CNO_FD_CREATE_FUNC)(DAT_IA_HANDLE ia, OUT DAT_FD *fd,
					     OUT DAT_CNO_HANDLE *cno);
#define DAT_CNO_FD_CREATE(ia, fd, cno) DAT_HANDLE_TO_PROVIDER(ia)->cno_fd_create_func(ia, fd, cno)

typedef DAT_RETURN (*DAT_CNO_MODIFY_AGENT_FUNC)(DAT_CNO_HANDLE cno, DAT_OS_WAIT_PROXY_AGENT agent);
#define DAT_CNO_MODIFY_AGENT(cno, agent) \
	DAT_HANDLE_TO_PROVIDER(cno)->cno_modify_agent_func(cno, agent)

typedef DAT_RETURN (*DAT_CNO_QUERY_FUNC)(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask,
					 OUT DAT_CNO_PARAM *param);
#define DAT_CNO_QUERY(cno, mask, param) \
	DAT_HANDLE_TO_PROVIDER(cno)->cno_query_func(cno, mask, param)

typedef DAT_RETURN (*DAT_CNO_WAIT_FUNC)(DAT_CNO_HANDLE cno, DAT_TIMEOUT timeout,
					OUT DAT_EVD_HANDLE *evd);
#define DAT_CNO_WAIT(cno, timeout, evd) \
	DAT_HANDLE_TO_PROVIDER(cno)->cno_wait_func(cno, timeout, evd)

typedef DAT_RETURN (*DAT_CNO_TRIGGER_FUNC)(DAT_CNO_HANDLE cno, OUT DAT_EVD_HANDLE *evd);
#define DAT_CNO_TRIGGER(cno, evd) DAT_HANDLE_TO_PROVIDER(cno)->cno_trigger_func(cno, evd)

typedef DAT_RETURN (*DAT_CNO_FREE_FUNC)(DAT_CNO_HANDLE cno);
#define DAT_CNO_FREE(cno) DAT_HANDLE_TO_PROVIDER(cno)->cno_free_func(cno)

/* ---- Service points ---- */

typedef DAT_RETURN (*DAT_PSP_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual,
					  DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
					  OUT DAT_PSP_HANDLE *psp);
#define DAT_PSP_CREATE(ia, conn_qual, evd, flags, psp) \
	DAT_HANDLE_TO_PROVIDER(ia)->psp_create_func(ia, conn_qual, evd, flags, psp)

typedef DAT_RETURN (*DAT_PSP_CREATE_ANY_FUNC)(DAT_IA_HANDLE ia, OUT DAT_CONN_QUAL *conn_qual,
					      DAT_EVD_HANDLE evd, DAT_PSP_FLAGS flags,
					      OUT DAT_PSP_HANDLE *psp);
#define DAT_PSP_CREATE_ANY(ia, conn_qual, evd, flags, psp) \
	DAT_HANDLE_TO_PROVIDER(ia)->psp_create_any_func(ia, conn_qual, evd, flags, psp)

typedef DAT_RETURN (*DAT_PSP_QUERY_FUNC)(DAT_PSP_HANDLE psp, DAT_PSP_PARAM_MASK mask,
					 OUT DAT_PSP_PARAM *param);
#define DAT_PSP_QUERY(psp, mask, param) \
	DAT_HANDLE_TO_PROVIDER(psp)->psp_query_func(psp, mask, param)

typedef DAT_RETURN (*DAT_PSP_FREE_FUNC)(DAT_PSP_HANDLE psp);
#define DAT_PSP_FREE(psp) DAT_HANDLE_TO_PROVIDER(psp)->psp_free_func(psp)

typedef DAT_RETURN (*DAT_RSP_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_CONN_QUAL conn_qual,
					  DAT_EP_HANDLE ep, DAT_EVD_HANDLE evd,
					  OUT DAT_RSP_HANDLE *rsp);
#define DAT_RSP_CREATE(ia, conn_qual, ep, evd, rsp) \
	DAT_HANDLE_TO_PROVIDER(ia)->rsp_create_func(ia, conn_qual, ep, evd, rsp)

typedef DAT_RETURN (*DAT_RSP_QUERY_FUNC)(DAT_RSP_HANDLE rsp, DAT_RSP_PARAM_MASK mask,
					 OUT DAT_RSP_PARAM *param);
#define DAT_RSP_QUERY(rsp, mask, param) \
	DAT_HANDLE_TO_PROVIDER(rsp)->rsp_query_func(rsp, mask, param)

typedef DAT_RETURN (*DAT_RSP_FREE_FUNC)(DAT_RSP_HANDLE rsp);
#define DAT_RSP_FREE(rsp) DAT_HANDLE_TO_PROVIDER(rsp)->rsp_free_func(rsp)

typedef DAT_RETURN (*DAT_CSP_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_COMM *comm,
					  DAT_IA_ADDRESS_PTR address, DAT_EVD_HANDLE evd,
					  OUT DAT_CSP_HANDLE *csp);
#define DAT_CSP_CREATE(ia, comm, address, evd, csp) \
	DAT_HANDLE_TO_PROVIDER(ia)->csp_create_func(ia, comm, address, evd, csp)

typedef DAT_RETURN (*DAT_CSP_QUERY_FUNC)(DAT_CSP_HANDLE csp, DAT_CSP_PARAM_MASK mask,
					 OUT DAT_CSP_PARAM *param);
#define DAT_CSP_QUERY(csp, mask, param) \
	DAT_HANDLE_TO_PROVIDER(csp)->csp_query_func(csp, mask, param)

typedef DAT_RETURN (*DAT_CSP_FREE_FUNC)(DAT_CSP_HANDLE csp);
#define DAT_CSP_FREE(csp) DAT_HANDLE_TO_PROVIDER(csp)->csp_free_func(csp)

/* ---- Connection requests ---- */

typedef DAT_RETURN (*DAT_CR_QUERY_FUNC)(DAT_CR_HANDLE cr, DAT_CR_PARAM_MASK mask,
					OUT DAT_CR_PARAM *param);
#define DAT_CR_QUERY(cr, mask, param) DAT_HANDLE_TO_PROVIDER(cr)->cr_query_func(cr, mask, param)

typedef DAT_RETURN (*DAT_CR_ACCEPT_FUNC)(DAT_CR_HANDLE cr, DAT_EP_HANDLE ep,
					 DAT_COUNT private_data_size, DAT_PVOID private_data);
#define DAT_CR_ACCEPT(cr, ep, private_data_size, private_data) \
	DAT_HANDLE_TO_PROVIDER(cr)->cr_accept_func(cr, ep, private_data_size, private_data)

typedef DAT_RETURN (*DAT_CR_REJECT_FUNC)(DAT_CR_HANDLE cr, DAT_COUNT private_data_size,
					 DAT_PVOID private_data);
#define DAT_CR_REJECT(cr, private_data_size, private_data) \
	DAT_HANDLE_TO_PROVIDER(cr)->cr_reject_func(cr, private_data_size, private_data)

typedef DAT_RETURN (*DAT_CR_HANDOFF_FUNC)(DAT_CR_HANDLE cr, DAT_CONN_QUAL conn_qual);
#define DAT_CR_HANDOFF(cr, conn_qual) DAT_HANDLE_TO_PROVIDER(cr)->cr_handoff_func(cr, conn_qual)

/* ---- Endpoints ---- */

typedef DAT_RETURN (*DAT_EP_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz,
					 DAT_EVD_HANDLE recv_evd, DAT_EVD_HANDLE request_evd,
					 DAT_EVD_HANDLE connect_evd, const DAT_EP_ATTR *attr,
					 OUT DAT_EP_HANDLE *ep);
#define DAT_EP_CREATE(ia, pz, recv_evd, request_evd, connect_evd, attr, ep)                    \
	DAT_HANDLE_TO_PROVIDER(ia)->ep_create_func(ia, pz, recv_evd, request_evd, connect_evd, \
						   attr, ep)

typedef DAT_RETURN (*DAT_EP_CREATE_WITH_SRQ_FUNC)(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz,
						  DAT_EVD_HANDLE recv_evd,
						  DAT_EVD_HANDLE request_evd,
						  DAT_EVD_HANDLE connect_evd, DAT_SRQ_HANDLE srq,
						  const DAT_EP_ATTR *attr, OUT DAT_EP_HANDLE *ep);
#define DAT_EP_CREATE_WITH_SRQ(ia, pz, recv_evd, request_evd, connect_evd, srq, attr, ep)  \
	DAT_HANDLE_TO_PROVIDER(ia)->ep_create_with_srq_func(ia, pz, recv_evd, request_evd, \
							    connect_evd, srq, attr, ep)

typedef DAT_RETURN (*DAT_EP_QUERY_FUNC)(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask,
					OUT DAT_EP_PARAM *param);
#define DAT_EP_QUERY(ep, mask, param) DAT_HANDLE_TO_PROVIDER(ep)->ep_query_func(ep, mask, param)

typedef DAT_RETURN (*DAT_EP_MODIFY_FUNC)(DAT_EP_HANDLE ep, DAT_EP_PARAM_MASK mask,
					 const DAT_EP_PARAM *param);
#define DAT_EP_MODIFY(ep, mask, param) DAT_HANDLE_TO_PROVIDER(ep)->ep_modify_func(ep, mask, param)

typedef DAT_RETURN (*DAT_EP_GET_STATUS_FUNC)(DAT_EP_HANDLE ep, OUT DAT_EP_STATE *state,
					     OUT DAT_BOOLEAN *recv_idle,
					     OUT DAT_BOOLEAN *request_idle);
#define DAT_EP_GET_STATUS(ep, state, recv_idle, request_idle) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_get_status_func(ep, state, recv_idle, request_idle)

typedef DAT_RETURN (*DAT_EP_RECV_QUERY_FUNC)(DAT_EP_HANDLE ep, OUT DAT_COUNT *nbufs_allocated,
					     OUT DAT_COUNT *bufs_alloc_span);
#define DAT_EP_RECV_QUERY(ep, nbufs_allocated, bufs_alloc_span) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_recv_query_func(ep, nbufs_allocated, bufs_alloc_span)

typedef DAT_RETURN (*DAT_EP_SET_WATERMARK_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT soft_high_watermark,
						DAT_COUNT hard_high_watermark);
#define DAT_EP_SET_WATERMARK(ep, soft_high_watermark, hard_high_watermark)         \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_set_watermark_func(ep, soft_high_watermark, \
							  hard_high_watermark)

typedef DAT_RETURN (*DAT_EP_CONNECT_FUNC)(DAT_EP_HANDLE ep, DAT_IA_ADDRESS_PTR remote_address,
					  DAT_CONN_QUAL conn_qual, DAT_TIMEOUT timeout,
					  DAT_COUNT private_data_size, DAT_PVOID private_data,
					  DAT_QOS qos, DAT_CONNECT_FLAGS flags);
#define DAT_EP_CONNECT(ep, remote_address, conn_qual, timeout, private_data_size, private_data, \
		       qos, flags)                                                              \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_connect_func(ep, remote_address, conn_qual, timeout,     \
						    private_data_size, private_data, qos, flags)

typedef DAT_RETURN (*DAT_EP_DUP_CONNECT_FUNC)(DAT_EP_HANDLE ep, DAT_EP_HANDLE connected_ep,
					      DAT_TIMEOUT timeout, DAT_COUNT private_data_size,
					      DAT_PVOID private_data, DAT_QOS qos);
#define DAT_EP_DUP_CONNECT(ep, connected_ep, timeout, private_data_size, private_data, qos) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_dup_connect_func(ep, connected_ep, timeout,          \
							private_data_size, private_data, qos)

typedef DAT_RETURN (*DAT_EP_COMMON_CONNECT_FUNC)(DAT_EP_HANDLE ep,
						 DAT_IA_ADDRESS_PTR remote_address,
						 DAT_TIMEOUT timeout, DAT_COUNT private_data_size,
						 DAT_PVOID private_data);
#define DAT_EP_COMMON_CONNECT(ep, remote_address, timeout, private_data_size, private_data) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_common_connect_func(ep, remote_address, timeout,     \
							   private_data_size, private_data)

typedef DAT_RETURN (*DAT_EP_DISCONNECT_FUNC)(DAT_EP_HANDLE ep, DAT_CLOSE_FLAGS flags);
#define DAT_EP_DISCONNECT(ep, flags) DAT_HANDLE_TO_PROVIDER(ep)->ep_disconnect_func(ep, flags)

typedef DAT_RETURN (*DAT_EP_RESET_FUNC)(DAT_EP_HANDLE ep);
#define DAT_EP_RESET(ep) DAT_HANDLE_TO_PROVIDER(ep)->ep_reset_func(ep)

typedef DAT_RETURN (*DAT_EP_FREE_FUNC)(DAT_EP_HANDLE ep);
#define DAT_EP_FREE(ep) DAT_HANDLE_TO_PROVIDER(ep)->ep_free_func(ep)

/* ---- Data transfer ---- */

typedef DAT_RETURN (*DAT_EP_POST_SEND_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					    DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags);
#define DAT_EP_POST_SEND(ep, num_segments, local_iov, cookie, flags) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_send_func(ep, num_segments, local_iov, cookie, flags)

typedef DAT_RETURN (*DAT_EP_POST_SEND_WITH_INVALIDATE_FUNC)(
	DAT_EP_HANDLE ep, DAT_COUNT num_segments, DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
	DAT_COMPLETION_FLAGS flags, DAT_BOOLEAN invalidate, DAT_RMR_CONTEXT rmr_context);
#define DAT_EP_POST_SEND_WITH_INVALIDATE(ep, num_segments, local_iov, cookie, flags, invalidate, \
					 rmr_context)                                            \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_send_with_invalidate_func(                           \
		ep, num_segments, local_iov, cookie, flags, invalidate, rmr_context)

typedef DAT_RETURN (*DAT_EP_POST_RECV_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
					    DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
					    DAT_COMPLETION_FLAGS flags);
#define DAT_EP_POST_RECV(ep, num_segments, local_iov, cookie, flags) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_recv_func(ep, num_segments, local_iov, cookie, flags)

typedef DAT_RETURN (*DAT_EP_POST_RDMA_READ_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
						 DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
						 const DAT_RMR_TRIPLET *remote,
						 DAT_COMPLETION_FLAGS flags);
#define DAT_EP_POST_RDMA_READ(ep, num_segments, local_iov, cookie, remote, flags)               \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_rdma_read_func(ep, num_segments, local_iov, cookie, \
							   remote, flags)

typedef DAT_RETURN (*DAT_EP_POST_RDMA_READ_TO_RMR_FUNC)(DAT_EP_HANDLE ep,
							const DAT_RMR_TRIPLET *local,
							DAT_DTO_COOKIE cookie,
							const DAT_RMR_TRIPLET *remote,
							DAT_COMPLETION_FLAGS flags);
#define DAT_EP_POST_RDMA_READ_TO_RMR(ep, local, cookie, remote, flags) \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_rdma_read_to_rmr_func(ep, local, cookie, remote, flags)

typedef DAT_RETURN (*DAT_EP_POST_RDMA_WRITE_FUNC)(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
						  DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
						  const DAT_RMR_TRIPLET *remote,
						  DAT_COMPLETION_FLAGS flags);
#define DAT_EP_POST_RDMA_WRITE(ep, num_segments, local_iov, cookie, remote, flags)               \
	DAT_HANDLE_TO_PROVIDER(ep)->ep_post_rdma_write_func(ep, num_segments, local_iov, cookie, \
							    remote, flags)

/* ---- Shared receive queues ---- */

typedef DAT_RETURN (*DAT_SRQ_CREATE_FUNC)(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_SRQ_ATTR *attr,
					  OUT DAT_SRQ_HANDLE *srq);
#define DAT_SRQ_CREATE(ia, pz, attr, srq) \
	DAT_HANDLE_TO_PROVIDER(ia)->srq_create_func(ia, pz, attr, srq)

typedef DAT_RETURN (*DAT_SRQ_QUERY_FUNC)(DAT_SRQ_HANDLE srq, DAT_SRQ_PARAM_MASK mask,
					 OUT DAT_SRQ_PARAM *param);
#define DAT_SRQ_QUERY(srq, mask, param) \
	DAT_HANDLE_TO_PROVIDER(srq)->srq_query_func(srq, mask, param)

typedef DAT_RETURN (*DAT_SRQ_POST_RECV_FUNC)(DAT_SRQ_HANDLE srq, DAT_COUNT num_segments,
					     DAT_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie);
#define DAT_SRQ_POST_RECV(srq, num_segments, local_iov, cookie) \
	DAT_HANDLE_TO_PROVIDER(srq)->srq_post_recv_func(srq, num_segments, local_iov, cookie)

typedef DAT_RETURN (*DAT_SRQ_RESIZE_FUNC)(DAT_SRQ_HANDLE srq, DAT_COUNT max_recv_dtos);
#define DAT_SRQ_RESIZE(srq, max_recv_dtos) \
	DAT_HANDLE_TO_PROVIDER(srq)->srq_resize_func(srq, max_recv_dtos)

typedef DAT_RETURN (*DAT_SRQ_SET_LW_FUNC)(DAT_SRQ_HANDLE srq, DAT_COUNT low_watermark);
#define DAT_SRQ_SET_LW(srq, low_watermark) \
	DAT_HANDLE_TO_PROVIDER(srq)->srq_set_lw_func(srq, low_watermark)

typedef DAT_RETURN (*DAT_SRQ_FREE_FUNC)(DAT_SRQ_HANDLE srq);
#define DAT_SRQ_FREE(srq) DAT_HANDLE_TO_PROVIDER(srq)->srq_free_func(srq)

#ifdef __cplusplus
}
#endif

#endif
