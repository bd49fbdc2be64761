/* SPDX-License-Identifier: BSD-2-Clause */
/* Every call with bad handles, and what all handles have in common. */
#include "test/conformance/cases/calls.h"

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

static DAT_RETURN post_on(const struct side *s, DAT_EP_HANDLE ep, enum op op)
{
	return post_work(s, ep, &(struct work){ .op = op, .length = 8 });
}

static DAT_RETURN csp_on_any_port(struct side *s, DAT_EVD_HANDLE evd)
{
	struct side with_evd = *s;

	with_evd.contact = side_contact(s);
	with_evd.cr_evd = evd;
	return csp_create(&with_evd, SOCK_STREAM, &out.handle);
}

enum null_handle {
	NULL_IS_BAD,
	NULL_IS_NONE
};

/* clang-format off */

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

/* clang-format on */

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
