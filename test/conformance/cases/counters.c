/* SPDX-License-Identifier: BSD-2-Clause */
/* The counters of the IB extensions. */
#include "test/conformance/cases/cases.h"

static uint64_t counter(DAT_HANDLE handle, int which, bool reset)
{
	DAT_UINT64 value = UINT64_MAX;

	must(dat_ib_query_counters(handle, which, &value, reset));
	return value;
}

CASE(counters, ia_objects, SIDE, HEADERS, "An IA counts the objects that are made and freed.",
     .needs = COUNTERS)
{
	DAT_UINT64 before[DCNT_IA_ALL_COUNTERS], after[DCNT_IA_ALL_COUNTERS];

	must(dat_ib_query_counters(s->ia, DCNT_IA_ALL_COUNTERS, before, false));
	pz_new(s);
	must(dat_pz_free(pz_new(s)));
	must(dat_ep_free(s->ep));
	must(dat_lmr_free(s->buffer->lmr));
	evd_new(s, 1, DAT_EVD_DTO_FLAG);
	must(dat_ib_query_counters(s->ia, DCNT_IA_ALL_COUNTERS, after, false));
	expect_eq(after[DCNT_IA_PZ_CREATE] - before[DCNT_IA_PZ_CREATE], 2);
	expect_eq(after[DCNT_IA_PZ_FREE], 1);
	expect_eq(after[DCNT_IA_EP_FREE], 1);
	expect_eq(after[DCNT_IA_LMR_FREE], 1);
	expect_eq(after[DCNT_IA_EVD_CREATE] - before[DCNT_IA_EVD_CREATE], 1);
}

CASE(counters, ia_connections, CONNECTED, HEADERS,
     "An IA counts requests and connections in each role.", .needs = COUNTERS | CONSUMER_EPS)
{
	expect_eq(counter(s->ia, DCNT_IA_SP_CR, false), !s->active);
	expect_eq(counter(s->ia, DCNT_IA_SP_CR_ACCEPTED, false), !s->active);
	expect_eq(counter(s->ia, DCNT_IA_CM_PASSIVE_EST, false), !s->active);
	expect_eq(counter(s->ia, DCNT_IA_CM_ACTIVE_EST, false), s->active);
	expect_eq(counter(s->ep, DCNT_EP_CONNECT, false), s->active);
}

CASE(counters, ia_timeouts, PAIR, HEADERS, "An IA counts a connect that times out as just that.",
     .needs = COUNTERS)
{
	pair_listen(s);
	if (!s->active)
		return;
	must(side_connect(s, s->ep, scaled(200 * MILLISECOND), 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_TIMED_OUT);
	expect_eq(counter(s->ia, DCNT_IA_CM_ERR_TIMEOUT, false), 1);
	expect_eq(counter(s->ia, DCNT_IA_CM_ERR_REFUSED, false), 0);
	expect_eq(counter(s->ia, DCNT_IA_CM_ACTIVE_EST, false), 0);
}

CASE(counters, ia_rejects, PAIR, HEADERS,
     "An IA counts a connect that the peer's consumer rejects.", .needs = COUNTERS)
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (s->active)
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
	else
		must(dat_cr_reject(cr, 0, NULL));
	expect_eq(counter(s->ia, DCNT_IA_CM_USER_REJ_RX, false), s->active);
	expect_eq(counter(s->ia, DCNT_IA_CM_ERR_TIMEOUT, false), 0);
}

static const struct {
	struct row row;
	enum op op;
	int operations, bytes;
	bool at_target;
} traffic[] = {
	{ ROW("send"), SEND, DCNT_EP_POST_SEND, DCNT_EP_POST_SEND_DATA, false },
	{ ROW("write"), WRITE, DCNT_EP_POST_WRITE, DCNT_EP_POST_WRITE_DATA, false },
	{ ROW("read"), READ, DCNT_EP_POST_READ, DCNT_EP_POST_READ_DATA, false },
	{ ROW("write_immed", .needs = IMMEDIATE_DATA), WRITE_IMMED, DCNT_EP_POST_WRITE_IMM,
	  DCNT_EP_POST_WRITE_IMM_DATA, false },
	{ ROW("post_recv"), SEND, DCNT_EP_POST_RECV, DCNT_EP_POST_RECV_DATA, true },
	{ ROW("recv"), SEND, DCNT_EP_RECV, DCNT_EP_RECV_DATA, true },
	{ ROW("recv_immed", .needs = IMMEDIATE_DATA), WRITE_IMMED, DCNT_EP_RECV_RDMA_IMM,
	  DCNT_EP_RECV_RDMA_IMM_DATA, true },
};

TABLE(counters, ep, traffic, CONNECTED, HEADERS, "An EP counts its operations and their bytes.",
      .needs = COUNTERS)
{
	bool counts = s->active != row->at_target;

	pair_run(s, row->op, .length = 100);
	pair_run(s, row->op, .length = 3000);
	expect_eq(counter(s->ep, row->operations, false), counts ? 2 : 0);
	expect_eq(counter(s->ep, row->bytes, false), counts ? 3100 : 0);
}

CASE(counters, evd, SIDE, HEADERS, "An EVD counts its waits, and its dequeues by their outcome.",
     .needs = COUNTERS)
{
	DAT_EVD_HANDLE evd = evd_new(s, 8, DAT_EVD_SOFTWARE_FLAG);
	DAT_EVENT event;

	must(post_number(evd, 1));
	must(post_number(evd, 2));
	expect_number(evd, 1);
	must(dat_evd_dequeue(evd, &event));
	expect_empty(evd);
	expect_empty(evd);
	expect_eq(counter(evd, DCNT_EVD_WAIT, false), 1);
	expect_eq(counter(evd, DCNT_EVD_DEQUEUE, false), 3);
	expect_eq(counter(evd, DCNT_EVD_DEQUEUE_FOUND, false), 1);
	expect_eq(counter(evd, DCNT_EVD_DEQUEUE_NOT_FOUND, false), 2);
}

CASE(counters, reset, SIDE, HEADERS, "A reset gives a counter's value, and clears that one alone.",
     .needs = COUNTERS)
{
	post_many(s, RECV, 3, 8);
	expect_eq(counter(s->ep, DCNT_EP_POST_RECV, true), 3);
	post(s, RECV, .length = 8);
	expect_eq(counter(s->ep, DCNT_EP_POST_RECV, false), 1);
	expect_eq(counter(s->ep, DCNT_EP_POST_RECV_DATA, false), 32);
	must(dat_ib_print_counters(s->ep, DCNT_EP_ALL_COUNTERS, true));
	expect_eq(counter(s->ep, DCNT_EP_POST_RECV_DATA, false), 0);
}

CASE(counters, refusals, SIDE, HEADERS,
     "A counter that does not exist, or an object that has none, is refused.", .needs = COUNTERS)
{
	DAT_UINT64 value;

	expect_status(dat_ib_query_counters(s->pz, 0, &value, false), DAT_INVALID_HANDLE);
	expect_status(dat_ib_query_counters(s->ep, DCNT_EP_ALL_COUNTERS + 1, &value, false),
		      DAT_INVALID_PARAMETER);
	expect_status(dat_ib_query_counters(s->ep, -1, &value, false), DAT_INVALID_PARAMETER);
}

CASE(counters, groups, SIDE, HEADERS, "The connection counters can be started and stopped.",
     .needs = COUNTERS)
{
	must(dat_ib_start_counter(s->ia, DCNT_IA_CM));
	connect_to_self(s);
	expect_eq(counter(s->ia, DCNT_IA_CM_REQ_TX, false), 1);
	must(dat_ib_stop_counter(s->ia, DCNT_IA_CM));
}
