/* SPDX-License-Identifier: BSD-2-Clause */
/* Every call with bad handles and bad arguments, and what all handles have in common. */
#include "test/conformance/cases/cases.h"

TABLE(handle, type_and_context, object_kinds, SIDE, REQUIRED,
      "Until it is freed, an object has a type and one consumer context, null at first.",
      .cites = "get_handle_type.type get_consumer_context.gets set_consumer_context.replaces")
{
	DAT_HANDLE handle = object_new(s, row->type);
	DAT_CONTEXT context = { .as_64 = 1 };
	DAT_HANDLE_TYPE type;

	must(dat_get_handle_type(handle, &type));
	expect_eq(type, row->type);
	must(dat_get_consumer_context(handle, &context));
	expect_same(context.as_ptr, NULL);
	for (uint64_t value = UINT64_MAX - 2; value != UINT64_MAX; value++) {
		must(dat_set_consumer_context(handle, (DAT_CONTEXT){ .as_64 = value }));
		must(dat_get_consumer_context(handle, &context));
		expect_eq(context.as_64, value);
	}
	must(dat_set_consumer_context(handle, (DAT_CONTEXT){ .as_ptr = NULL }));
	must(dat_get_consumer_context(handle, &context));
	expect_same(context.as_ptr, NULL);
	must(object_free(handle, row->type));
}

TABLE(handle, freed, object_kinds, SIDE, ADVISED, "A freed object has no type and no context.")
{
	DAT_HANDLE handle = object_new(s, row->type);
	DAT_CONTEXT context = { 0 };
	DAT_HANDLE_TYPE type;

	must(object_free(handle, row->type));
	expect_status(dat_get_handle_type(handle, &type), DAT_INVALID_HANDLE);
	expect_status(dat_get_consumer_context(handle, &context), DAT_INVALID_HANDLE);
	expect_status(dat_set_consumer_context(handle, context), DAT_INVALID_HANDLE);
}

CASE(handle, freed_in_extension, SIDE, HEADERS,
     "A freed handle gives INVALID_HANDLE, whatever the extended operation.", .needs = COUNTERS)
{
	DAT_UINT64 value;

	must(dat_ep_free(s->ep));
	expect_status(dat_ib_query_counters(s->ep, 0, &value, false), DAT_INVALID_HANDLE);
	expect_status(send_datagram(s, (DAT_IB_ADDR_HANDLE){ 0 }, 8, 0), DAT_INVALID_HANDLE);
	expect_status(dat_extension_op(s->ep, 0x777), DAT_INVALID_HANDLE);
}

CASE(handle, null, SIDE, REQUIRED, "A null handle has no type and no context.",
     .cites = "get_handle_type.handle get_consumer_context.handle set_consumer_context.handle")
{
	DAT_CONTEXT context = { 0 };
	DAT_HANDLE_TYPE type;

	expect_status(dat_get_handle_type(DAT_HANDLE_NULL, &type), DAT_INVALID_HANDLE);
	expect_status(dat_get_consumer_context(DAT_HANDLE_NULL, &context), DAT_INVALID_HANDLE);
	expect_status(dat_set_consumer_context(DAT_HANDLE_NULL, context), DAT_INVALID_HANDLE);
}

/* Room for any call's outputs. */
static struct {
	DAT_HANDLE handle;
	DAT_COUNT count;
	DAT_CONN_QUAL qualifier;
	DAT_LMR_CONTEXT key;
	DAT_EVENT event;
	DAT_EP_STATE state;
	DAT_BOOLEAN idle;
	DAT_PZ_PARAM pz;
	DAT_LMR_PARAM lmr;
	DAT_EVD_PARAM evd;
	DAT_CNO_PARAM cno;
	DAT_EP_PARAM ep;
	DAT_PSP_PARAM psp;
	DAT_CR_PARAM cr;
	DAT_RMR_PARAM rmr;
	DAT_SRQ_PARAM srq;
	DAT_RSP_PARAM rsp;
	DAT_CSP_PARAM csp;
	DAT_LMR_TRIPLET local;
	DAT_RMR_TRIPLET remote;
	DAT_DTO_COOKIE cookie;
	DAT_COMM comm;
	DAT_FD fd;
} out;

static DAT_RETURN lmr_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_MEM_TYPE type, void *address,
			     DAT_VLEN length, DAT_LMR_HANDLE *lmr)
{
	return dat_lmr_create(ia, type, (DAT_REGION_DESCRIPTION){ .for_va = address }, length, pz,
			      DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, lmr, &out.key, NULL, NULL,
			      NULL);
}

static DAT_RETURN connect_to_listener(struct side *s, DAT_EP_HANDLE ep, DAT_COUNT size,
				      void *private_data)
{
	side_listen(s);
	return side_connect(s, ep, patience(), size, private_data);
}

static DAT_CR_HANDLE cr_new(struct side *s)
{
	return object_new(s, DAT_HANDLE_TYPE_CR);
}

/* The side, with its EP connected. */
static struct side *connected(struct side *s)
{
	connect_to_self(s);
	return s;
}

static DAT_RETURN post_on(const struct side *s, DAT_EP_HANDLE ep, enum op op)
{
	return post_work(s, ep, &(struct work){ .op = op, .length = 8 });
}

static DAT_RETURN bind_on(struct side *s, DAT_RMR_HANDLE rmr, DAT_LMR_HANDLE lmr, DAT_EP_HANDLE ep,
			  unsigned int rights)
{
	DAT_LMR_TRIPLET range = segment(s->buffer, 0, 8);

	return dat_rmr_bind(rmr, lmr, &range, rights, DAT_VA_TYPE_VA, ep, out.cookie, 0, &out.key);
}

static DAT_RETURN srq_create(DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz, DAT_COUNT depth,
			     DAT_COUNT segments)
{
	return dat_srq_create(ia, pz, &(DAT_SRQ_ATTR){ depth, segments, 0 }, &out.handle);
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

static DAT_RETURN csp_on_any_port(struct side *s, DAT_EVD_HANDLE evd)
{
	struct side with_evd = *s;

	with_evd.contact = side_contact(s);
	with_evd.cr_evd = evd;
	return csp_create(&with_evd, SOCK_STREAM, &out.handle);
}

/* Lets a row below name the feature that its call needs. */
#define WITH(feature, call) (feature_require(s, feature), call)

enum null_handle {
	NULL_IS_BAD,
	NULL_IS_NONE
};

/* clang-format off */

/* What a row rests on. */
#define PAGE(name) .page = #name
#define CITES(ids) .cites = (ids)
#define HEADER .level = HEADERS
#define ADVICE .level = ADVISED

/* Name, grounds, the type that handle h should have, whether it may be null, and the call. */
#define HANDLE_CALLS(X) \
	X(ia_query, PAGE(ia_query), IA, BAD, dat_ia_query(h, &out.handle, DAT_IA_FIELD_ALL, &s->ia_attr, 0, NULL)) \
	X(ia_close, PAGE(ia_close), IA, BAD, dat_ia_close(h, DAT_CLOSE_ABRUPT_FLAG)) \
	X(pz_create, PAGE(pz_create), IA, BAD, dat_pz_create(h, &out.handle)) \
	X(pz_query, PAGE(pz_query), PZ, BAD, dat_pz_query(h, DAT_PZ_FIELD_ALL, &out.pz)) \
	X(lmr_create_ia, PAGE(lmr_create), IA, BAD, lmr_create(h, s->pz, DAT_MEM_TYPE_VIRTUAL, s->buffer->bytes, 64, &out.handle)) \
	X(lmr_create_pz, PAGE(lmr_create), PZ, BAD, lmr_create(s->ia, h, DAT_MEM_TYPE_VIRTUAL, s->buffer->bytes, 64, &out.handle)) \
	X(lmr_create_lmr, ADVICE, LMR, BAD, lmr_create(s->ia, s->pz, DAT_MEM_TYPE_LMR, h, 64, &out.handle)) \
	X(lmr_query, PAGE(lmr_query), LMR, BAD, dat_lmr_query(h, DAT_LMR_FIELD_ALL, &out.lmr)) \
	X(evd_create_ia, HEADER, IA, BAD, dat_evd_create(h, 8, NULL, DAT_EVD_DTO_FLAG, &out.handle)) \
	X(evd_create_cno, HEADER, CNO, NONE, dat_evd_create(s->ia, 8, h, DAT_EVD_DTO_FLAG, &out.handle)) \
	X(evd_query, PAGE(evd_query), EVD, BAD, dat_evd_query(h, DAT_EVD_FIELD_ALL, &out.evd)) \
	X(evd_wait, PAGE(evd_wait), EVD, BAD, dat_evd_wait(h, 0, 1, &out.event, &out.count)) \
	X(evd_dequeue, PAGE(evd_dequeue), EVD, BAD, dat_evd_dequeue(h, &out.event)) \
	X(evd_post_se, PAGE(evd_post_se), EVD, BAD, post_number(h, 1)) \
	X(evd_resize, PAGE(evd_resize), EVD, BAD, dat_evd_resize(h, 16)) \
	X(evd_enable, PAGE(evd_enable), EVD, BAD, dat_evd_enable(h)) \
	X(evd_disable, PAGE(evd_disable), EVD, BAD, dat_evd_disable(h)) \
	X(evd_set_unwaitable, PAGE(evd_set_unwaitable), EVD, BAD, dat_evd_set_unwaitable(h)) \
	X(evd_clear_unwaitable, PAGE(evd_clear_unwaitable), EVD, BAD, dat_evd_clear_unwaitable(h)) \
	X(evd_modify_cno_evd, PAGE(evd_modify_cno), EVD, BAD, dat_evd_modify_cno(h, NULL)) \
	X(evd_modify_cno_cno, PAGE(evd_modify_cno), CNO, NONE, dat_evd_modify_cno(s->recv_evd, h)) \
	X(evd_free, PAGE(evd_free), EVD, BAD, dat_evd_free(h)) \
	X(cno_create, PAGE(cno_create), IA, BAD, dat_cno_create(h, DAT_OS_WAIT_PROXY_AGENT_NULL, &out.handle)) \
	X(cno_query, PAGE(cno_query), CNO, BAD, dat_cno_query(h, DAT_CNO_FIELD_ALL, &out.cno)) \
	X(cno_modify_agent, PAGE(cno_modify_agent), CNO, BAD, dat_cno_modify_agent(h, DAT_OS_WAIT_PROXY_AGENT_NULL)) \
	X(cno_wait, PAGE(cno_wait), CNO, BAD, dat_cno_wait(h, 0, &out.handle)) \
	X(cno_free, PAGE(cno_free), CNO, BAD, dat_cno_free(h)) \
	X(psp_create_ia, PAGE(psp_create), IA, BAD, dat_psp_create(h, free_qualifier(s), s->cr_evd, psp_flags(s), &out.handle)) \
	X(psp_create_evd, PAGE(psp_create), EVD, BAD, dat_psp_create(s->ia, free_qualifier(s), h, psp_flags(s), &out.handle)) \
	X(psp_create_any_ia, PAGE(psp_create_any), IA, BAD, dat_psp_create_any(h, &out.qualifier, s->cr_evd, psp_flags(s), &out.handle)) \
	X(psp_create_any_evd, PAGE(psp_create_any), EVD, BAD, dat_psp_create_any(s->ia, &out.qualifier, h, psp_flags(s), &out.handle)) \
	X(psp_query, PAGE(psp_query), PSP, BAD, dat_psp_query(h, DAT_PSP_FIELD_ALL, &out.psp)) \
	X(psp_free, PAGE(psp_free), PSP, BAD, dat_psp_free(h)) \
	X(cr_query, PAGE(cr_query), CR, BAD, dat_cr_query(h, DAT_CR_FIELD_ALL, &out.cr)) \
	X(cr_accept_cr, PAGE(cr_accept), CR, BAD, dat_cr_accept(h, s->ep, 0, NULL)) \
	X(cr_accept_ep, PAGE(cr_accept), EP, NONE, WITH(CONSUMER_EPS, dat_cr_accept(cr_new(s), h, 0, NULL))) \
	X(cr_reject, PAGE(cr_reject), CR, BAD, dat_cr_reject(h, 0, NULL)) \
	X(ep_create_ia, PAGE(ep_create), IA, BAD, dat_ep_create(h, s->pz, s->recv_evd, s->request_evd, s->conn_evd, NULL, &out.handle)) \
	X(ep_create_pz, PAGE(ep_create), PZ, NONE, dat_ep_create(s->ia, h, s->recv_evd, s->request_evd, s->conn_evd, NULL, &out.handle)) \
	X(ep_create_recv_evd, PAGE(ep_create), EVD, NONE, dat_ep_create(s->ia, s->pz, h, s->request_evd, s->conn_evd, NULL, &out.handle)) \
	X(ep_create_request_evd, PAGE(ep_create), EVD, NONE, dat_ep_create(s->ia, s->pz, s->recv_evd, h, s->conn_evd, NULL, &out.handle)) \
	X(ep_create_connect_evd, PAGE(ep_create), EVD, NONE, dat_ep_create(s->ia, s->pz, s->recv_evd, s->request_evd, h, NULL, &out.handle)) \
	X(ep_query, PAGE(ep_query), EP, BAD, dat_ep_query(h, DAT_EP_FIELD_ALL, &out.ep)) \
	X(ep_get_status, PAGE(ep_get_status), EP, BAD, dat_ep_get_status(h, &out.state, &out.idle, &out.idle)) \
	X(ep_connect, PAGE(ep_connect), EP, BAD, connect_to_listener(s, h, 0, NULL)) \
	X(ep_disconnect, PAGE(ep_disconnect), EP, BAD, dat_ep_disconnect(h, DAT_CLOSE_ABRUPT_FLAG)) \
	X(ep_reset, PAGE(ep_reset), EP, BAD, dat_ep_reset(h)) \
	X(ep_post_recv, PAGE(ep_post_recv), EP, BAD, post_on(s, h, RECV)) \
	X(ep_post_send, PAGE(ep_post_send), EP, BAD, post_on(s, h, SEND)) \
	X(ep_post_rdma_write, PAGE(ep_post_rdma_write), EP, BAD, post_on(s, h, WRITE)) \
	X(ep_post_rdma_read, PAGE(ep_post_rdma_read), EP, BAD, post_on(s, h, READ)) \
	X(rmr_create, PAGE(rmr_create), PZ, BAD, WITH(PZ_SCOPED_RMRS, dat_rmr_create(h, &out.handle))) \
	X(rmr_create_for_ep, HEADER, PZ, BAD, WITH(EP_SCOPED_RMRS, dat_rmr_create_for_ep(h, &out.handle))) \
	X(rmr_query, PAGE(rmr_query), RMR, BAD, dat_rmr_query(h, DAT_RMR_FIELD_ALL, &out.rmr)) \
	X(rmr_bind_rmr, PAGE(rmr_bind), RMR, BAD, bind_on(s, h, s->buffer->lmr, s->ep, 0)) \
	X(rmr_bind_lmr, HEADER, LMR, NONE, WITH(PZ_SCOPED_RMRS, bind_on(s, rmr_new(s), h, s->ep, 0))) \
	X(rmr_bind_ep, PAGE(rmr_bind), EP, BAD, WITH(PZ_SCOPED_RMRS, bind_on(s, rmr_new(s), s->buffer->lmr, h, 0))) \
	X(lmr_sync_rdma_read, PAGE(lmr_sync_rdma_read), IA, BAD, dat_lmr_sync_rdma_read(h, &out.local, 0)) \
	X(lmr_sync_rdma_write, PAGE(lmr_sync_rdma_write), IA, BAD, dat_lmr_sync_rdma_write(h, &out.local, 0)) \
	X(cno_fd_create, HEADER, IA, BAD, dat_cno_fd_create(h, &out.fd, &out.handle)) \
	X(cno_trigger, HEADER, CNO, BAD, dat_cno_trigger(h, &out.handle)) \
	X(rsp_create_ia, PAGE(rsp_create), IA, BAD, dat_rsp_create(h, free_qualifier(s), s->ep, s->cr_evd, &out.handle)) \
	X(rsp_create_ep, PAGE(rsp_create), EP, NONE, dat_rsp_create(s->ia, free_qualifier(s), h, s->cr_evd, &out.handle)) \
	X(rsp_create_evd, PAGE(rsp_create), EVD, BAD, dat_rsp_create(s->ia, free_qualifier(s), s->ep, h, &out.handle)) \
	X(rsp_query, PAGE(rsp_query), RSP, BAD, dat_rsp_query(h, DAT_RSP_FIELD_ALL, &out.rsp)) \
	X(rsp_free, PAGE(rsp_free), RSP, BAD, dat_rsp_free(h)) \
	X(csp_create, HEADER, IA, BAD, dat_csp_create(h, &out.comm, s->ia_attr.ia_address_ptr, s->cr_evd, &out.handle)) \
	X(csp_create_evd, HEADER, EVD, BAD, WITH(IP_ADDRESSES, csp_on_any_port(s, h))) \
	X(csp_query, HEADER, CSP, BAD, dat_csp_query(h, DAT_CSP_FIELD_ALL, &out.csp)) \
	X(csp_free, HEADER, CSP, BAD, dat_csp_free(h)) \
	X(cr_handoff, PAGE(cr_handoff), CR, BAD, dat_cr_handoff(h, free_qualifier(s))) \
	X(srq_create_ia, PAGE(srq_create), IA, BAD, WITH(SRQS, srq_create(h, s->pz, 1, 1))) \
	X(srq_create_pz, PAGE(srq_create), PZ, BAD, WITH(SRQS, srq_create(s->ia, h, 1, 1))) \
	X(ep_modify, PAGE(ep_modify), EP, BAD, dat_ep_modify(h, 0, &out.ep)) \
	X(ep_recv_query, PAGE(ep_recv_query), EP, BAD, dat_ep_recv_query(h, &out.count, &out.count)) \
	X(ep_set_watermark, PAGE(ep_set_watermark), EP, BAD, dat_ep_set_watermark(h, 1, 1)) \
	X(ep_dup_connect_new, PAGE(ep_dup_connect), EP, BAD, dat_ep_dup_connect(h, s->ep, SECOND, 0, NULL, 0)) \
	X(ep_dup_connect_model, PAGE(ep_dup_connect), EP, BAD, dat_ep_dup_connect(s->ep, h, SECOND, 0, NULL, 0)) \
	X(ep_common_connect, HEADER, EP, BAD, dat_ep_common_connect(h, s->ia_attr.ia_address_ptr, SECOND, 0, NULL)) \
	X(ep_post_send_with_invalidate, HEADER, EP, BAD, dat_ep_post_send_with_invalidate(h, 0, NULL, out.cookie, 0, DAT_FALSE, 0)) \
	X(ep_post_rdma_read_to_rmr, HEADER, EP, BAD, dat_ep_post_rdma_read_to_rmr(h, &out.remote, out.cookie, &out.remote, 0)) \
	X(post_rdma_write_immed, HEADER, EP, BAD, WITH(IMMEDIATE_DATA, post_on(s, h, WRITE_IMMED))) \
	X(post_fetch_and_add, HEADER, EP, BAD, WITH(ATOMICS, post_on(s, h, FETCH_ADD))) \
	X(post_cmp_and_swap, HEADER, EP, BAD, WITH(ATOMICS, post_on(s, h, CMP_SWAP)))

/* The same, where the pages let a freed handle do anything. */
#define EXEMPT_CALLS(X) \
	X(pz_free, PAGE(pz_free), PZ, BAD, dat_pz_free(h)) \
	X(lmr_free, PAGE(lmr_free), LMR, BAD, dat_lmr_free(h)) \
	X(ep_free, PAGE(ep_free), EP, BAD, dat_ep_free(h)) \
	X(rmr_free, PAGE(rmr_free), RMR, BAD, dat_rmr_free(h)) \
	X(srq_query, PAGE(srq_query), SRQ, BAD, dat_srq_query(h, DAT_SRQ_FIELD_ALL, &out.srq)) \
	X(srq_post_recv, PAGE(srq_post_recv), SRQ, BAD, dat_srq_post_recv(h, 0, NULL, out.cookie)) \
	X(srq_resize, PAGE(srq_resize), SRQ, BAD, dat_srq_resize(h, 1)) \
	X(srq_set_lw, PAGE(srq_set_lw), SRQ, BAD, dat_srq_set_lw(h, 1)) \
	X(srq_free, PAGE(srq_free), SRQ, BAD, dat_srq_free(h)) \
	X(ep_create_with_srq, PAGE(ep_create_with_srq), SRQ, BAD, dat_ep_create_with_srq(s->ia, s->pz, s->recv_evd, s->request_evd, s->conn_evd, h, NULL, &out.handle))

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

#define HANDLE_FUNCTION(name, grounds, type, null, call)                                    \
	static DAT_RETURN call_##name(struct side *s __attribute__((unused)), DAT_HANDLE h) \
	{                                                                                   \
		return call;                                                                \
	}
#define HANDLE_ROW(name, grounds, type, null, call) \
	{ ROW(#name, grounds), DAT_HANDLE_TYPE_##type, NULL_IS_##null, call_##name },
#define ADVISED_ROW(name, grounds, type, null, call) HANDLE_ROW(name, ADVICE, type, null, call)

HANDLE_CALLS(HANDLE_FUNCTION)
EXEMPT_CALLS(HANDLE_FUNCTION)

typedef DAT_RETURN handle_function(struct side *s, DAT_HANDLE handle);

struct handle_call {
	struct row row;
	DAT_HANDLE_TYPE type;
	enum null_handle null;
	handle_function *call;
};

static const struct handle_call handle_calls[] = { HANDLE_CALLS(HANDLE_ROW)
							   EXEMPT_CALLS(ADVISED_ROW) };
static const struct handle_call exempt_calls[] = { EXEMPT_CALLS(HANDLE_ROW) };

static void expect_others_refused(struct side *s, const struct handle_call *row)
{
	DAT_HANDLE wrong_type = row->type == DAT_HANDLE_TYPE_PZ ? s->recv_evd : s->pz;

	expect_status(row->call(s, wrong_type), DAT_INVALID_HANDLE);
	if (row->type != DAT_HANDLE_TYPE_IA)
		expect_status(row->call(s, s->ia), DAT_INVALID_HANDLE);
	if (row->null == NULL_IS_BAD)
		expect_status(row->call(s, DAT_HANDLE_NULL), DAT_INVALID_HANDLE);
}

TABLE(handle, invalid, handle_calls, SIDE, REQUIRED,
      "A null, freed or wrong-type handle gives INVALID_HANDLE.", .cites = "@.handle")
{
	DAT_HANDLE freed = object_new(s, row->type);

	must(object_free(freed, row->type));
	expect_status(row->call(s, freed), DAT_INVALID_HANDLE);
	expect_others_refused(s, row);
}

TABLE(handle, wrong, exempt_calls, SIDE, REQUIRED,
      "A null or wrong-type handle gives INVALID_HANDLE.", .cites = "@.handle")
{
	if (row->type == DAT_HANDLE_TYPE_SRQ)
		feature_require(s, SRQS);
	if (row->type == DAT_HANDLE_TYPE_RMR)
		feature_require(s, RMRS);
	expect_others_refused(s, row);
}

CASE(handle, inherited_ia, SIDE, ADVISED,
     "In a forked child, a call on its parent's IA gives INVALID_HANDLE.")
{
	handle_function *const calls[] = {
		call_ia_query,		 call_pz_create,	   call_lmr_create_ia,
		call_evd_create_ia,	 call_cno_create,	   call_cno_fd_create,
		call_ep_create_ia,	 call_psp_create_any_ia,   call_csp_create,
		call_lmr_sync_rdma_read, call_lmr_sync_rdma_write, call_ia_close,
	};
	const pid_t child = fork();

	if (!child) {
		for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
			expect_status(calls[i](s, s->ia), DAT_INVALID_HANDLE);
		_exit(EXIT_SUCCESS);
	}
	expect_eq(child_status(child), 0);
}

#define FOREIGN(name, type, flags)                                     \
	{                                                              \
		ROW(#name), DAT_HANDLE_TYPE_##type, flags, call_##name \
	}

/* The calls that take a second handle, and the flags that an EVD there would have. */
static const struct {
	struct row row;
	DAT_HANDLE_TYPE type;
	DAT_EVD_FLAGS flags;
	handle_function *call;
} second_handles[] = {
	FOREIGN(lmr_create_pz, PZ, 0),
	FOREIGN(lmr_create_lmr, LMR, 0),
	FOREIGN(psp_create_evd, EVD, DAT_EVD_CR_FLAG),
	FOREIGN(cr_accept_ep, EP, 0),
	FOREIGN(ep_create_recv_evd, EVD, DAT_EVD_DTO_FLAG),
	FOREIGN(ep_create_request_evd, EVD, DAT_EVD_DTO_FLAG),
	/* One that takes no completions may be shared. */
	FOREIGN(ep_create_connect_evd, EVD, DAT_EVD_CONNECTION_FLAG | DAT_EVD_DTO_FLAG),
	FOREIGN(ep_create_with_srq, SRQ, 0),
	FOREIGN(ep_dup_connect_model, EP, 0),
	FOREIGN(rmr_bind_lmr, LMR, 0),
	FOREIGN(rmr_bind_ep, EP, 0),
	FOREIGN(rsp_create_ep, EP, 0),
	FOREIGN(srq_create_pz, PZ, 0),
};

TABLE(handle, foreign, second_handles, SIDE, ADVISED,
      "A handle of another open of the IA gives INVALID_HANDLE.")
{
	struct side other = { 0 };

	if (row->flags == (DAT_EVD_CONNECTION_FLAG | DAT_EVD_DTO_FLAG) &&
	    !s->provider_attr.evd_stream_merging_supported[2][3])
		role_skip("the provider does not merge completions with connection events");
	side_open(&other);
	expect_status(row->call(s, row->flags ? evd_new(&other, 8, row->flags)
					      : object_new(&other, row->type)),
		      DAT_INVALID_HANDLE);
	side_close(&other);
}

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
