/* SPDX-License-Identifier: BSD-2-Clause */
/* Every call with bad arguments. */
#include "test/conformance/cases/calls.h"

/* The side, with its EP connected. */
static struct side *connected(struct side *s)
{
	connect_to_self(s);
	return s;
}

static DAT_RETURN open_with(DAT_COUNT length, DAT_EVD_HANDLE async_evd)
{
	return open_with_length(settings.ia_name, length, &async_evd, &out.handle);
}

static uint32_t above(uint32_t limit)
{
	if (limit == UINT32_MAX)
		role_skip("no value is above the provider's limit");
	return limit + 1;
}

/* With that value in one field of the usual attributes. */
static DAT_RETURN create_with(const struct side *s, size_t field, uint32_t value)
{
	DAT_EP_ATTR attr = ep_attributes(s);

	memcpy((char *)&attr + field, &value, sizeof(value));
	return ep_create(s, &attr, &out.handle);
}

static DAT_RETURN connect_by_two_paths(struct side *s)
{
	if (s->provider_attr.supports_multipath)
		role_skip("the provider offers several paths");
	return dat_ep_connect(s->ep, s->ia_attr.ia_address_ptr, free_qualifier(s), SECOND, 0, NULL,
			      0, DAT_CONNECT_MULTIPATH_REQUIRED_FLAG);
}

/* clang-format off */

/* Name, grounds, the status that is due, another that the specification leaves open, and the call. */
#define ARGUMENT_CALLS(X) \
	X(ia_open_null_name, PAGE(ia_open), PARAMETER, PARAMETER, open_by_name(NULL, &out.handle, &(DAT_IA_HANDLE){ NULL })) \
	X(ia_open_null_evd, ADVICE, PARAMETER, HANDLE, open_by_name(settings.ia_name, NULL, &out.handle)) \
	X(ia_open_null_output, ADVICE, PARAMETER, HANDLE, open_by_name(settings.ia_name, &out.handle, NULL)) \
	X(ia_close_flags, PAGE(ia_close), PARAMETER, PARAMETER, dat_ia_close(s->ia, (DAT_CLOSE_FLAGS)7)) \
	X(get_handle_type_null_output, ADVICE, PARAMETER, PARAMETER, dat_get_handle_type(s->pz, NULL)) \
	X(get_context_null_output, ADVICE, PARAMETER, PARAMETER, dat_get_consumer_context(s->pz, NULL)) \
	X(pz_create_null_output, PAGE(pz_create), PARAMETER, PARAMETER, dat_pz_create(s->ia, NULL)) \
	X(pz_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_pz_query(s->pz, DAT_PZ_FIELD_ALL, NULL)) \
	X(lmr_create_type, PAGE(lmr_create), PARAMETER, MODEL, lmr_create(s->ia, s->pz, (DAT_MEM_TYPE)9, s->buffer->bytes, 64, &out.handle)) \
	X(lmr_create_null_address, PAGE(lmr_create), PARAMETER, RESOURCES, lmr_create(s->ia, s->pz, DAT_MEM_TYPE_VIRTUAL, NULL, 64, &out.handle)) \
	X(lmr_create_wrapping_length, PAGE(lmr_create), PARAMETER, RESOURCES, lmr_create(s->ia, s->pz, DAT_MEM_TYPE_VIRTUAL, s->buffer->bytes, UINT64_MAX, &out.handle)) \
	X(lmr_create_null_output, ADVICE, PARAMETER, PARAMETER, lmr_create(s->ia, s->pz, DAT_MEM_TYPE_VIRTUAL, s->buffer->bytes, 64, NULL)) \
	X(lmr_create_null_cookie, ADVICE, PARAMETER, PARAMETER, dat_lmr_create(s->ia, DAT_MEM_TYPE_SHARED_VIRTUAL, (DAT_REGION_DESCRIPTION){ .for_shared_memory = { s->buffer->bytes, NULL } }, 64, s->pz, DAT_MEM_PRIV_ALL_FLAG, 0, &out.handle, &out.key, NULL, NULL, NULL)) \
	X(ia_query_null_limits, ADVICE, PARAMETER, PARAMETER, dat_ia_query(s->ia, &out.handle, DAT_IA_FIELD_ALL, NULL, 0, NULL)) \
	X(ia_query_null_provider, ADVICE, PARAMETER, PARAMETER, dat_ia_query(s->ia, &out.handle, 0, NULL, DAT_PROVIDER_FIELD_ALL, NULL)) \
	X(lmr_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_lmr_query(s->buffer->lmr, DAT_LMR_FIELD_ALL, NULL)) \
	X(evd_create_negative_length, HEADER, PARAMETER, PARAMETER, dat_evd_create(s->ia, -1, NULL, DAT_EVD_DTO_FLAG, &out.handle)) \
	X(evd_create_flags, HEADER, PARAMETER, MODEL, dat_evd_create(s->ia, 8, NULL, (DAT_EVD_FLAGS)0x4000, &out.handle)) \
	X(evd_create_null_output, HEADER, PARAMETER, PARAMETER, dat_evd_create(s->ia, 8, NULL, DAT_EVD_DTO_FLAG, NULL)) \
	X(evd_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_evd_query(s->recv_evd, DAT_EVD_FIELD_ALL, NULL)) \
	X(evd_wait_zero_threshold, PAGE(evd_wait), PARAMETER, PARAMETER, dat_evd_wait(s->recv_evd, 0, 0, &out.event, &out.count)) \
	X(evd_wait_negative_threshold, PAGE(evd_wait), PARAMETER, PARAMETER, dat_evd_wait(s->recv_evd, 0, -1, &out.event, &out.count)) \
	X(evd_wait_null_event, ADVICE, PARAMETER, PARAMETER, dat_evd_wait(s->recv_evd, 0, 1, NULL, &out.count)) \
	X(evd_dequeue_null_event, ADVICE, PARAMETER, PARAMETER, dat_evd_dequeue(s->recv_evd, NULL)) \
	X(evd_post_se_null_event, PAGE(evd_post_se), PARAMETER, PARAMETER, dat_evd_post_se(evd_new(s, 8, DAT_EVD_SOFTWARE_FLAG), NULL)) \
	X(evd_post_se_other_event, PAGE(evd_post_se), PARAMETER, PARAMETER, dat_evd_post_se(evd_new(s, 8, DAT_EVD_SOFTWARE_FLAG), &(DAT_EVENT){ .event_number = DAT_DTO_COMPLETION_EVENT })) \
	X(evd_resize_negative_length, PAGE(evd_resize), PARAMETER, PARAMETER, dat_evd_resize(s->recv_evd, -1)) \
	X(cno_create_null_output, ADVICE, PARAMETER, PARAMETER, dat_cno_create(s->ia, DAT_OS_WAIT_PROXY_AGENT_NULL, NULL)) \
	X(cno_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_cno_query(cno_new(s), DAT_CNO_FIELD_ALL, NULL)) \
	X(cno_wait_null_output, ADVICE, PARAMETER, PARAMETER, dat_cno_wait(cno_new(s), 0, NULL)) \
	X(psp_create_flags, PAGE(psp_create), PARAMETER, MODEL, dat_psp_create(s->ia, free_qualifier(s), s->cr_evd, (DAT_PSP_FLAGS)6, &out.handle)) \
	X(psp_create_dto_evd, ADVICE, HANDLE, PARAMETER, dat_psp_create(s->ia, free_qualifier(s), s->recv_evd, psp_flags(s), &out.handle)) \
	X(psp_create_null_output, ADVICE, PARAMETER, PARAMETER, dat_psp_create(s->ia, free_qualifier(s), s->cr_evd, psp_flags(s), NULL)) \
	X(psp_create_any_null_qualifier, PAGE(psp_create_any), PARAMETER, PARAMETER, dat_psp_create_any(s->ia, NULL, s->cr_evd, psp_flags(s), &out.handle)) \
	X(psp_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_psp_query(object_new(s, DAT_HANDLE_TYPE_PSP), DAT_PSP_FIELD_ALL, NULL)) \
	X(cr_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_cr_query(cr_new(s), DAT_CR_FIELD_ALL, NULL)) \
	X(cr_accept_null_ep, ADVICE, HANDLE, PARAMETER, WITH(CONSUMER_EPS, dat_cr_accept(cr_new(s), NULL, 0, NULL))) \
	X(cr_accept_negative_size, PAGE(cr_accept), PARAMETER, PARAMETER, WITH(CONSUMER_EPS, dat_cr_accept(cr_new(s), s->ep, -1, &out))) \
	X(cr_accept_null_data, PAGE(cr_accept), PARAMETER, PARAMETER, WITH(CONSUMER_EPS, dat_cr_accept(cr_new(s), s->ep, 8, NULL))) \
	X(cr_reject_negative_size, HEADER, PARAMETER, PARAMETER, dat_cr_reject(cr_new(s), -1, &out)) \
	X(cr_reject_null_data, HEADER, PARAMETER, PARAMETER, dat_cr_reject(cr_new(s), 8, NULL)) \
	X(ep_create_null_output, ADVICE, PARAMETER, PARAMETER, ep_create(s, NULL, NULL)) \
	X(ep_create_cr_evd_for_receives, ADVICE, HANDLE, PARAMETER, dat_ep_create(s->ia, s->pz, s->cr_evd, s->request_evd, s->conn_evd, NULL, &out.handle)) \
	X(ep_create_cr_evd_for_requests, ADVICE, HANDLE, PARAMETER, dat_ep_create(s->ia, s->pz, s->recv_evd, s->cr_evd, s->conn_evd, NULL, &out.handle)) \
	X(ep_create_dto_evd_for_connections, ADVICE, HANDLE, PARAMETER, dat_ep_create(s->ia, s->pz, s->recv_evd, s->request_evd, s->recv_evd, NULL, &out.handle)) \
	X(ep_create_cr_evd_for_connections, ADVICE, HANDLE, PARAMETER, dat_ep_create(s->ia, s->pz, s->recv_evd, s->request_evd, s->cr_evd, NULL, &out.handle)) \
	X(ep_create_in_other_ia, ADVICE, HANDLE, PARAMETER, dat_ep_create(object_new(s, DAT_HANDLE_TYPE_IA), s->pz, s->recv_evd, s->request_evd, s->conn_evd, NULL, &out.handle)) \
	X(ep_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_ep_query(s->ep, DAT_EP_FIELD_ALL, NULL)) \
	X(ep_connect_null_address, PAGE(ep_connect), PARAMETER, ADDRESS, dat_ep_connect(s->ep, NULL, free_qualifier(s), SECOND, 0, NULL, 0, 0)) \
	X(ep_connect_address_family, CITES("ep_connect.address"), ADDRESS, PARAMETER, dat_ep_connect(s->ep, &(struct sockaddr){ .sa_family = AF_UNIX }, free_qualifier(s), SECOND, 0, NULL, 0, 0)) \
	X(ep_connect_negative_size, PAGE(ep_connect), PARAMETER, PARAMETER, connect_to_listener(s, s->ep, -1, &out)) \
	X(ep_connect_null_data, PAGE(ep_connect), PARAMETER, PARAMETER, connect_to_listener(s, s->ep, 8, NULL)) \
	X(ep_disconnect_flags, PAGE(ep_disconnect), PARAMETER, PARAMETER, dat_ep_disconnect(connected(s)->ep, (DAT_CLOSE_FLAGS)7)) \
	X(lmr_create_rights, PAGE(lmr_create), PARAMETER, PARAMETER, dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ s->buffer->bytes }, 64, s->pz, 0x4000, 0, &out.handle, &out.key, NULL, NULL, NULL)) \
	X(lmr_sync_unregistered, PAGE(lmr_sync_rdma_read), PARAMETER, PARAMETER, dat_lmr_sync_rdma_read(s->ia, &(DAT_LMR_TRIPLET){ 8, 8, s->buffer->lmr_context }, 1)) \
	X(lmr_sync_write_unregistered, PAGE(lmr_sync_rdma_write), PARAMETER, PARAMETER, dat_lmr_sync_rdma_write(s->ia, (DAT_LMR_TRIPLET[]){ segment(s->buffer, 0, 8), segment(s->buffer, 2 * MIB, 8) }, 2)) \
	X(rmr_create_null_output, ADVICE, PARAMETER, PARAMETER, WITH(PZ_SCOPED_RMRS, dat_rmr_create(s->pz, NULL))) \
	X(rmr_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_rmr_query(object_new(s, DAT_HANDLE_TYPE_RMR), DAT_RMR_FIELD_ALL, NULL)) \
	X(rmr_bind_null_range, PAGE(rmr_bind), PARAMETER, PARAMETER, dat_rmr_bind(object_new(s, DAT_HANDLE_TYPE_RMR), s->buffer->lmr, NULL, 0, 0, connected(s)->ep, out.cookie, 0, &out.key)) \
	X(rmr_bind_rights, PAGE(rmr_bind), PARAMETER, PARAMETER, bind_on(s, object_new(s, DAT_HANDLE_TYPE_RMR), s->buffer->lmr, connected(s)->ep, 0x4000)) \
	X(evd_resize_above_maximum, ADVICE, RESOURCES, PARAMETER, dat_evd_resize(s->recv_evd, INT32_MAX)) \
	X(cno_fd_create_null_fd, HEADER, PARAMETER, PARAMETER, dat_cno_fd_create(s->ia, NULL, &out.handle)) \
	X(cno_trigger_null_output, HEADER, PARAMETER, PARAMETER, dat_cno_trigger(cno_new(s), NULL)) \
	X(rsp_create_null_output, ADVICE, PARAMETER, PARAMETER, dat_rsp_create(s->ia, free_qualifier(s), s->ep, s->cr_evd, NULL)) \
	X(rsp_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_rsp_query(object_new(s, DAT_HANDLE_TYPE_RSP), DAT_RSP_FIELD_ALL, NULL)) \
	X(csp_create_null_comm, HEADER, PARAMETER, PARAMETER, dat_csp_create(s->ia, NULL, s->ia_attr.ia_address_ptr, s->cr_evd, &out.handle)) \
	X(csp_create_null_address, HEADER, PARAMETER, ADDRESS, dat_csp_create(s->ia, &out.comm, NULL, s->cr_evd, &out.handle)) \
	X(csp_query_null_output, HEADER, PARAMETER, PARAMETER, dat_csp_query(object_new(s, DAT_HANDLE_TYPE_CSP), DAT_CSP_FIELD_ALL, NULL)) \
	X(srq_create_null_attributes, PAGE(srq_create), PARAMETER, PARAMETER, WITH(SRQS, dat_srq_create(s->ia, s->pz, NULL, &out.handle))) \
	X(srq_create_negative_depth, PAGE(srq_create), PARAMETER, PARAMETER, WITH(SRQS, srq_create(s->ia, s->pz, -1, 1))) \
	X(srq_create_excess_depth, ADVICE, PARAMETER, RESOURCES, WITH(SRQS, srq_create(s->ia, s->pz, INT32_MAX, 1))) \
	X(srq_create_excess_segments, ADVICE, PARAMETER, RESOURCES, WITH(SRQS, srq_create(s->ia, s->pz, 1, INT32_MAX))) \
	X(srq_query_null_output, ADVICE, PARAMETER, PARAMETER, dat_srq_query(object_new(s, DAT_HANDLE_TYPE_SRQ), DAT_SRQ_FIELD_ALL, NULL)) \
	X(srq_post_recv_null_vector, PAGE(srq_post_recv), PARAMETER, PARAMETER, dat_srq_post_recv(object_new(s, DAT_HANDLE_TYPE_SRQ), 1, NULL, out.cookie)) \
	X(srq_post_recv_negative_count, PAGE(srq_post_recv), PARAMETER, PARAMETER, dat_srq_post_recv(object_new(s, DAT_HANDLE_TYPE_SRQ), -1, &out.local, out.cookie)) \
	X(srq_resize_negative_depth, PAGE(srq_resize), PARAMETER, PARAMETER, dat_srq_resize(object_new(s, DAT_HANDLE_TYPE_SRQ), -1)) \
	X(srq_set_lw_above_depth, PAGE(srq_set_lw), PARAMETER, PARAMETER, WITH(LOW_WATERMARK, dat_srq_set_lw(srq_new(s, 1), INT32_MAX))) \
	X(ep_modify_null_parameters, PAGE(ep_modify), PARAMETER, PARAMETER, dat_ep_modify(s->ep, DAT_EP_FIELD_PZ_HANDLE, NULL)) \
	X(ep_set_watermark_negative, PAGE(ep_set_watermark), PARAMETER, PARAMETER, WITH(HIGH_WATERMARKS, dat_ep_set_watermark(s->ep, -7, DAT_WATERMARK_INFINITE))) \
	X(ep_dup_connect_null_data, PAGE(ep_dup_connect), PARAMETER, PARAMETER, dat_ep_dup_connect(ep_new(s), connected(s)->ep, SECOND, 8, NULL, 0)) \
	X(ep_common_connect_null_address, HEADER, PARAMETER, ADDRESS, dat_ep_common_connect(s->ep, NULL, SECOND, 0, NULL)) \
	X(lmr_create_zero_length, ADVICE, PARAMETER, LENGTH, lmr_create(s->ia, s->pz, DAT_MEM_TYPE_VIRTUAL, s->buffer->bytes, 0, &out.handle)) \
	X(lmr_create_of_a_pz, CITES("lmr_create.handle"), HANDLE, PARAMETER, lmr_create(s->ia, s->pz, DAT_MEM_TYPE_LMR, s->pz, 64, &out.handle)) \
	X(lmr_create_address_type, HEADER, PARAMETER, MODEL, dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ s->buffer->bytes }, 64, s->pz, DAT_MEM_PRIV_ALL_FLAG, (DAT_VA_TYPE)7, &out.handle, &out.key, NULL, NULL, NULL)) \
	X(lmr_sync_null_vector, ADVICE, PARAMETER, PARAMETER, dat_lmr_sync_rdma_read(s->ia, NULL, 1)) \
	X(rmr_bind_address_type, HEADER, PARAMETER, MODEL, dat_rmr_bind(object_new(s, DAT_HANDLE_TYPE_RMR), s->buffer->lmr, (DAT_LMR_TRIPLET[]){ segment(s->buffer, 0, 8) }, 0, (DAT_VA_TYPE)7, connected(s)->ep, out.cookie, 0, &out.key)) \
	X(rmr_bind_key_of_other_lmr, HEADER, PARAMETER, PARAMETER, dat_rmr_bind(object_new(s, DAT_HANDLE_TYPE_RMR), s->buffer->lmr, &(DAT_LMR_TRIPLET){ (uintptr_t)s->buffer->bytes, 8, ~s->buffer->lmr_context }, 0, 0, connected(s)->ep, out.cookie, 0, &out.key)) \
	X(ia_open_negative_length, ADVICE, PARAMETER, PARAMETER, open_with(-1, DAT_HANDLE_NULL)) \
	X(ia_open_other_evd, ADVICE, HANDLE, PARAMETER, open_with(8, s->pz)) \
	X(ia_open_dto_evd, ADVICE, HANDLE, PARAMETER, open_with(8, s->recv_evd)) \
	X(evd_create_zero_length, HEADER, PARAMETER, PARAMETER, dat_evd_create(s->ia, 0, NULL, DAT_EVD_DTO_FLAG, &out.handle)) \
	X(evd_create_no_flags, HEADER, PARAMETER, PARAMETER, dat_evd_create(s->ia, 8, NULL, 0, &out.handle)) \
	X(evd_wait_null_count, ADVICE, PARAMETER, PARAMETER, dat_evd_wait(s->recv_evd, 0, 1, &out.event, NULL)) \
	X(evd_resize_zero_length, ADVICE, PARAMETER, PARAMETER, dat_evd_resize(s->recv_evd, 0)) \
	X(evd_free_async, ADVICE, STATE, PARAMETER, dat_evd_free(s->async_evd)) \
	X(cno_fd_create_null_output, HEADER, PARAMETER, PARAMETER, dat_cno_fd_create(s->ia, &out.fd, NULL)) \
	X(srq_create_null_output, ADVICE, PARAMETER, PARAMETER, WITH(SRQS, dat_srq_create(s->ia, s->pz, &(DAT_SRQ_ATTR){ 1, 1, 0 }, NULL))) \
	X(srq_create_zero_depth, ADVICE, PARAMETER, PARAMETER, WITH(SRQS, srq_create(s->ia, s->pz, 0, 1))) \
	X(srq_create_negative_watermark, ADVICE, PARAMETER, PARAMETER, WITH(LOW_WATERMARK, dat_srq_create(s->ia, s->pz, &(DAT_SRQ_ATTR){ 1, 1, -7 }, &out.handle))) \
	X(srq_create_watermark_above_depth, ADVICE, PARAMETER, PARAMETER, WITH(LOW_WATERMARK, dat_srq_create(s->ia, s->pz, &(DAT_SRQ_ATTR){ 1, 1, INT32_MAX }, &out.handle))) \
	X(srq_resize_zero_depth, ADVICE, PARAMETER, PARAMETER, dat_srq_resize(object_new(s, DAT_HANDLE_TYPE_SRQ), 0)) \
	X(srq_resize_excess_depth, ADVICE, PARAMETER, RESOURCES, dat_srq_resize(object_new(s, DAT_HANDLE_TYPE_SRQ), INT32_MAX)) \
	X(ep_set_watermark_negative_hard, PAGE(ep_set_watermark), PARAMETER, PARAMETER, WITH(HIGH_WATERMARKS, dat_ep_set_watermark(s->ep, DAT_WATERMARK_INFINITE, -7))) \
	X(ep_create_qos, ADVICE, PARAMETER, MODEL, create_with(s, offsetof(DAT_EP_ATTR, qos), 0x4000)) \
	X(ep_create_recv_flags, ADVICE, PARAMETER, MODEL, create_with(s, offsetof(DAT_EP_ATTR, recv_completion_flags), 0x4000)) \
	X(ep_create_request_flags, ADVICE, PARAMETER, MODEL, create_with(s, offsetof(DAT_EP_ATTR, request_completion_flags), 0x4000)) \
	X(ep_create_message_size, ADVICE, PARAMETER, RESOURCES, create_with(s, offsetof(DAT_EP_ATTR, max_message_size), above(s->ia_attr.max_message_size))) \
	X(ep_create_rdma_size, ADVICE, PARAMETER, RESOURCES, create_with(s, offsetof(DAT_EP_ATTR, max_rdma_size), above(s->ia_attr.max_rdma_size))) \
	X(ep_create_read_segments, ADVICE, PARAMETER, RESOURCES, create_with(s, offsetof(DAT_EP_ATTR, max_rdma_read_iov), INT32_MAX)) \
	X(ep_create_write_segments, ADVICE, PARAMETER, RESOURCES, create_with(s, offsetof(DAT_EP_ATTR, max_rdma_write_iov), INT32_MAX)) \
	X(ep_modify_null_pz, ADVICE, PARAMETER, HANDLE, dat_ep_modify(s->ep, DAT_EP_FIELD_PZ_HANDLE, &out.ep)) \
	X(ep_connect_flags, PAGE(ep_connect), PARAMETER, MODEL, dat_ep_connect(s->ep, s->ia_attr.ia_address_ptr, free_qualifier(s), SECOND, 0, NULL, 0, 0x4000)) \
	X(ep_connect_two_paths, HEADER, MODEL, MODEL, connect_by_two_paths(s)) \
	X(ep_connect_wildcard, ADVICE, ADDRESS, PARAMETER, WITH(IP_ADDRESSES, dat_ep_connect(s->ep, (void *)&(struct sockaddr_in6){ .sin6_family = s->ia_attr.ia_address_ptr->sa_family }, free_qualifier(s), SECOND, 0, NULL, 0, 0))) \
	X(ep_common_connect_null_data, HEADER, PARAMETER, PARAMETER, WITH(IP_ADDRESSES, dat_ep_common_connect(s->ep, s->ia_attr.ia_address_ptr, SECOND, 8, NULL))) \
	X(ep_post_rdma_read_to_rmr_null_remote, HEADER, PARAMETER, PARAMETER, dat_ep_post_rdma_read_to_rmr(connected(s)->ep, &out.remote, out.cookie, NULL, 0)) \
	X(query_counters_null_output, HEADER, PARAMETER, PARAMETER, WITH(COUNTERS, dat_ib_query_counters(s->ep, 0, NULL, false))) \
	X(start_counter_of_ep, HEADER, HANDLE, HANDLE, WITH(COUNTERS, dat_ib_start_counter(s->ep, DCNT_IA_CM))) \
	X(start_counter_unknown, HEADER, PARAMETER, MODEL, WITH(COUNTERS, dat_ib_start_counter(s->ia, (DAT_IA_COUNTER_TYPE)77))) \
	X(ep_post_send_flags, PAGE(ep_post_send), PARAMETER, PARAMETER, dat_ep_post_send(connected(s)->ep, 0, NULL, out.cookie, 0x4000)) \
	X(ep_post_rdma_read_to_rmr_null_local, HEADER, PARAMETER, PARAMETER, dat_ep_post_rdma_read_to_rmr(connected(s)->ep, NULL, out.cookie, &out.remote, 0))

/* clang-format on */

/* Short names for the statuses in the rows above. */
enum {
	BAD_PARAMETER = DAT_INVALID_PARAMETER,
	BAD_HANDLE = DAT_INVALID_HANDLE,
	BAD_ADDRESS = DAT_INVALID_ADDRESS,
	BAD_STATE = DAT_INVALID_STATE,
	BAD_LENGTH = DAT_LENGTH_ERROR,
	BAD_MODEL = DAT_MODEL_NOT_SUPPORTED,
	BAD_RESOURCES = DAT_INSUFFICIENT_RESOURCES,
};

#define ARGUMENT_FUNCTION(name, grounds, due, other, call)               \
	static void check_##name(struct side *s __attribute__((unused))) \
	{                                                                \
		expect_status(call, BAD_##due, BAD_##other);             \
	}
#define ARGUMENT_ROW(name, grounds, due, other, call) { ROW(#name, grounds), check_##name },

ARGUMENT_CALLS(ARGUMENT_FUNCTION)

static const struct {
	struct row row;
	void (*check)(struct side *s);
} argument_calls[] = { ARGUMENT_CALLS(ARGUMENT_ROW) };

TABLE(argument, invalid, argument_calls, SIDE, REQUIRED,
      "A bad argument is refused with the status for its kind.", .cites = "@.parameter")
{
	row->check(s);
}

/* clang-format off */
#define QUERIES(X) X(cno, CNO) X(cr, CR) X(ep, EP) X(evd, EVD) X(lmr, LMR) X(psp, PSP) X(pz, PZ) \
	X(rmr, RMR) X(rsp, RSP) X(srq, SRQ)
/* clang-format on */

/* The lowest bit that names no field. */
#define STRAY_BIT(all) (~(all) & ((all) + 1))

#define QUERY_FUNCTION(object, OBJECT)                                                   \
	static DAT_RETURN query_##object(DAT_HANDLE handle)                              \
	{                                                                                \
		return dat_##object##_query(handle, STRAY_BIT(DAT_##OBJECT##_FIELD_ALL), \
					    &out.object);                                \
	}
#define QUERY_ROW(object, OBJECT) \
	{ ROW(#object, .page = #object "_query"), DAT_HANDLE_TYPE_##OBJECT, query_##object },

QUERIES(QUERY_FUNCTION)

static const struct {
	struct row row;
	DAT_HANDLE_TYPE type;
	DAT_RETURN (*query)(DAT_HANDLE handle);
} queries[] = { QUERIES(QUERY_ROW) };

TABLE(argument, mask, queries, SIDE, REQUIRED,
      "A mask with a bit that names no field gives INVALID_PARAMETER.", .cites = "@.mask")
{
	expect_status(row->query(object_new(s, row->type)), DAT_INVALID_PARAMETER);
}
