/* SPDX-License-Identifier: BSD-2-Clause */
/* The subtype of an error. A provider need give none, but one that it gives must be true. */
#include "test/conformance/cases/cases.h"

static void check_subtype(DAT_RETURN status, DAT_RETURN_SUBTYPE due)
{
	expect(status != DAT_SUCCESS);
	if (DAT_GET_SUBTYPE(status) != DAT_NO_SUBTYPE)
		expect_eq(DAT_GET_SUBTYPE(status), due);
}

CASE(subtype, private_data, SIDE, HEADERS,
     "An error about private data names the size or the pointer, whichever is wrong.")
{
	side_listen(s);
	check_subtype(side_connect(s, s->ep, patience(), -1, s), DAT_INVALID_ARG5);
	check_subtype(side_connect(s, s->ep, patience(), 8, NULL), DAT_INVALID_ARG6);

	DAT_CR_HANDLE cr = object_new(s, DAT_HANDLE_TYPE_CR);

	check_subtype(dat_cr_reject(cr, -1, s), DAT_INVALID_ARG2);
	check_subtype(dat_cr_reject(cr, 8, NULL), DAT_INVALID_ARG3);
}

static const struct post_kind {
	struct row row;
	enum op op;
	DAT_RETURN_SUBTYPE flags, zones[2], rights[2];
} posts[] = {
	{ ROW("recv"),
	  RECV,
	  DAT_INVALID_ARG5,
	  { DAT_PROTECTION_WRITE, DAT_PROTECTION_WRITE },
	  { DAT_PRIVILEGES_WRITE, DAT_PRIVILEGES_WRITE } },
	{ ROW("send"),
	  SEND,
	  DAT_INVALID_ARG5,
	  { DAT_PROTECTION_READ, DAT_PROTECTION_READ },
	  { DAT_PRIVILEGES_READ, DAT_PRIVILEGES_READ } },
	{ ROW("write"),
	  WRITE,
	  DAT_INVALID_ARG6,
	  { DAT_PROTECTION_READ, DAT_PROTECTION_RDMA_WRITE },
	  { DAT_PRIVILEGES_READ, DAT_PRIVILEGES_RDMA_WRITE } },
	{ ROW("read"),
	  READ,
	  DAT_INVALID_ARG6,
	  { DAT_PROTECTION_WRITE, DAT_PROTECTION_RDMA_READ },
	  { DAT_PRIVILEGES_WRITE, DAT_PRIVILEGES_RDMA_READ } },
};

TABLE(subtype, post, posts, SIDE, HEADERS, "A post that is refused names the argument at fault.")
{
	connect_to_self(s);
	check_subtype(try_post(s, row->op, .length = 8, .flags = 0x4000), row->flags);
	check_subtype(try_post(s, row->op, .no_iov = true, .segments = 1), DAT_INVALID_ARG3);
	check_subtype(try_post(s, row->op, .iov = &(DAT_LMR_TRIPLET){ 0 }, .segments = -1),
		      DAT_INVALID_ARG2);
}

CASE(subtype, bind, SIDE, HEADERS, "A bind that is refused for its flags names them.",
     .needs = PZ_SCOPED_RMRS)
{
	connect_to_self(s);
	check_subtype(try_bind(s, &(struct binding){ .rmr = rmr_new(s), .flags = 0x4000 }),
		      DAT_INVALID_ARG8);
}

/* The subtype may name what is done to the local memory, or the operation. */
static void check_violation(struct side *s, enum op op, struct region *region, DAT_RETURN_TYPE type,
			    const DAT_RETURN_SUBTYPE subtypes[2])
{
	s->buffer = region;

	const DAT_RETURN status = try_post(s, op, .length = 8192);

	if (!expect_status(status, DAT_SUCCESS, type))
		check_subtype(status, subtypes[DAT_GET_SUBTYPE(status) == subtypes[1]]);
}

TABLE(subtype, zone, posts, SIDE, HEADERS,
      "A post that is refused for a segment of another PZ says so, and names the access.")
{
	connect_to_self(s);
	check_violation(s, row->op, region_new(s, 8192, pz_new(s), DAT_MEM_PRIV_ALL_FLAG),
			DAT_PROTECTION_VIOLATION, row->zones);
}

TABLE(subtype, key, posts, SIDE, HEADERS,
      "A post that is refused for a segment of a freed LMR says so, and names the access.")
{
	connect_to_self(s);
	must(dat_lmr_free(s->buffer->lmr));
	check_violation(s, row->op, s->buffer, DAT_PRIVILEGES_VIOLATION, row->rights);
}

static const struct request_kind sinks[] = { { RECV_ROW }, { READ_ROW } };

TABLE(subtype, sink, sinks, SIDE, ADVISED,
      "A provider that refuses a post for a freed LMR also refuses one whose sink it may not write to.")
{
	struct region *const read_only = region_new(s, 8, s->pz, DAT_MEM_PRIV_LOCAL_READ_FLAG);

	connect_to_self(s);
	must(dat_lmr_free(s->buffer->lmr));
	if (try_post(s, row->op, .length = 8) == DAT_SUCCESS)
		role_skip("the provider leaves keys to be checked later");
	s->buffer = read_only;
	expect_status(try_post(s, row->op, .length = 8), DAT_PRIVILEGES_VIOLATION);
}

CASE(subtype, state, SIDE, HEADERS, "A call that an EP's state forbids names that state.")
{
	check_subtype(try_post(s, SEND, .length = 8), DAT_INVALID_STATE_EP_UNCONNECTED);
	connect_to_self(s);
	check_subtype(dat_ep_reset(s->ep), DAT_INVALID_STATE_EP_CONNECTED);
}

CASE(subtype, evd_state, SIDE, HEADERS,
     "A call that the state of an EVD or a CNO forbids names that state.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	struct waiter waiter = { .evd = attached_evd(s, cno) };
	DAT_EVENT event;
	DAT_COUNT more;

	check_subtype(dat_evd_free(s->recv_evd), DAT_INVALID_STATE_EVD_IN_USE);
	check_subtype(dat_cno_free(cno), DAT_INVALID_STATE_CNO_IN_USE);
	waiter_start(&waiter);
	check_subtype(dat_evd_dequeue(waiter.evd, &event), DAT_INVALID_STATE_EVD_WAITER);
	check_subtype(dat_evd_wait(waiter.evd, 0, 1, &event, &more), DAT_INVALID_STATE_EVD_WAITER);
	must(dat_evd_set_unwaitable(waiter.evd));
	check_subtype(waiter_join(&waiter), DAT_INVALID_STATE_EVD_UNWAITABLE);
	check_subtype(dat_evd_wait(waiter.evd, 0, 1, &event, &more),
		      DAT_INVALID_STATE_EVD_UNWAITABLE);
}

CASE(subtype, null_output, SIDE, HEADERS,
     "A call for events that has no place for a result names that argument.")
{
	DAT_CNO_HANDLE cno = cno_new(s);

	check_subtype(dat_cno_trigger(cno, NULL), DAT_INVALID_ARG2);
	check_subtype(dat_cno_wait(cno, 0, NULL), DAT_INVALID_ARG3);
	check_subtype(dat_evd_dequeue(s->recv_evd, NULL), DAT_INVALID_ARG2);
	check_subtype(dat_evd_wait(s->recv_evd, 0, 1, NULL, &(DAT_COUNT){ 0 }), DAT_INVALID_ARG4);
	check_subtype(dat_evd_wait(s->recv_evd, 0, 1, &(DAT_EVENT){ 0 }, NULL), DAT_INVALID_ARG5);
}
