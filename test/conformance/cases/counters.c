/* SPDX-License-Identifier: BSD-2-Clause */
/* The counters of the IB extensions. */
#include "test/conformance/cases/cases.h"

static uint64_t counter(DAT_HANDLE handle, int which, bool reset)
{
	DAT_UINT64 values[] = { UINT64_MAX, UINT64_MAX };

	must(dat_ib_query_counters(handle, which, values, reset));
	expect_eq(values[1], UINT64_MAX);
	return values[0];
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

CASE(counters, fabric_groups, SIDE, HEADERS,
     "The link and diagnostic counters start, or are not supported. A group that does not exist is refused.",
     .needs = COUNTERS)
{
	expect_status(dat_ib_start_counter(s->ia, DCNT_IA_LNK), DAT_SUCCESS,
		      DAT_MODEL_NOT_SUPPORTED);
	expect_status(dat_ib_start_counter(s->ia, DCNT_IA_DIAG), DAT_SUCCESS,
		      DAT_MODEL_NOT_SUPPORTED);
	expect_status(dat_ib_start_counter(s->ia, 77), DAT_INVALID_PARAMETER);
}

CASE(counters, ia_without_async_evd, SIDE, HEADERS,
     "An IA that has made no asynchronous EVD counts its EVDs as any other does.",
     .needs = COUNTERS)
{
	const DAT_EVD_HANDLE given[] = { DAT_EVD_ASYNC_EXISTS, s->async_evd };

	for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
		struct side second = { .async_evd = given[i], .ia_attr = s->ia_attr };

		must(open_by_name(settings.ia_name, &second.async_evd, &second.ia));
		evd_new(&second, 1, DAT_EVD_SOFTWARE_FLAG);
		expect_eq(counter(second.ia, DCNT_IA_EVD_CREATE, false), 1);
		side_close(&second);
	}
}

CASE(counters, ia_listeners, SIDE, HEADERS,
     "An IA counts its service points by their kind, and none of its own EVDs.", .needs = COUNTERS)
{
	DAT_HANDLE handle;

	must(dat_ep_create(s->ia, s->pz, NULL, NULL, NULL, NULL, &handle));
	expect_eq(counter(s->ia, DCNT_IA_EVD_CREATE, false), 4);
	side_listen(s);
	must(dat_psp_create_any(s->ia, &(DAT_CONN_QUAL){ 0 }, s->cr_evd, psp_flags(s), &handle));
	must(dat_rsp_create(s->ia, free_qualifier(s), s->ep, s->cr_evd, &handle));
	must(dat_rsp_free(handle));
	expect_eq(counter(s->ia, DCNT_IA_PSP_CREATE, false), 2);
	expect_eq(counter(s->ia, DCNT_IA_PSP_CREATE_ANY, false), 1);
	expect_eq(counter(s->ia, DCNT_IA_PSP_FREE, false), 1);
	expect_eq(counter(s->ia, DCNT_IA_RSP_CREATE, false), 1);
	expect_eq(counter(s->ia, DCNT_IA_RSP_FREE, false), 1);
	expect_eq(counter(s->ia, DCNT_IA_CM_LISTEN, false), 4);
}

static const struct {
	struct row row;
	DAT_HANDLE_TYPE type;
	int made, freed;
} lives[] = {
	{ ROW("rmr", .needs = RMRS), DAT_HANDLE_TYPE_RMR, DCNT_IA_RMR_CREATE, DCNT_IA_RMR_FREE },
	{ ROW("srq", .needs = SRQS), DAT_HANDLE_TYPE_SRQ, DCNT_IA_SRQ_CREATE, DCNT_IA_SRQ_FREE },
};

TABLE(counters, ia_lives, lives, SIDE, HEADERS, "An IA counts these objects too.",
      .needs = COUNTERS)
{
	object_new(s, row->type);
	must(object_free(object_new(s, row->type), row->type));
	expect_eq(counter(s->ia, row->made, false), 2);
	expect_eq(counter(s->ia, row->freed, false), 1);
}

CASE(counters, ia_async, SIDE, HEADERS, "An IA counts its asynchronous events.",
     .needs = COUNTERS | LOW_WATERMARK)
{
	must(dat_srq_set_lw(srq_new(s, 1), 1));
	expect_eventually(counter(s->ia, DCNT_IA_ASYNC_ERROR, false) == 1);
	expect_eq(counter(s->async_evd, DCNT_EVD_CONN_CALLBACK, false), 0);
}

CASE(counters, ia_handshakes, PAIR, HEADERS,
     "Each step of a reject, a connection and a disconnect is counted once, at its own end.",
     .needs = COUNTERS | CONSUMER_EPS)
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (s->active) {
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
		must(dat_ep_reset(s->ep));
	} else {
		must(dat_cr_reject(cr, 0, NULL));
	}
	pair_connect(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	expect_eq(counter(s->ep, DCNT_EP_DISCONNECT, false), s->active);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_eq(counter(s->ia, DCNT_IA_CM_REQ_TX, false), s->active ? 2 : 0);
	expect_eq(counter(s->ia, DCNT_IA_CM_REQ_RX, false), s->active ? 0 : 2);
	expect_eq(counter(s->ia, DCNT_IA_SP_CR_REJECTED, false), !s->active);
	expect_eq(counter(s->ia, DCNT_IA_CM_USER_REJ_TX, false), !s->active);
	expect_eq(counter(s->ia, DCNT_IA_CM_REP_TX, false), !s->active);
	expect_eq(counter(s->ia, DCNT_IA_CM_DREQ_TX, false), s->active);
	expect_eq(counter(s->ia, DCNT_IA_CM_ERR, false), 0);
	expect_eq(counter(s->conn_evd, DCNT_EVD_CONN_CALLBACK, false), s->active ? 3 : 2);
}

CASE(counters, ia_full_backlog, SIDE, HEADERS,
     "A request that finds its EVD full is counted as that, and its connect as refused.",
     .needs = COUNTERS)
{
	DAT_EVD_PARAM param;

	s->cr_evd = evd_new(s, 1, DAT_EVD_CR_FLAG);
	must(dat_evd_query(s->cr_evd, DAT_EVD_FIELD_ALL, &param));
	need_at_least(EVD_LENGTH, (size_t)param.evd_qlen + 1, "requests");
	side_listen(s);
	for (DAT_COUNT i = 0; i <= param.evd_qlen; i++)
		start_connect(s, ep_new(s));
	expect_event(s->conn_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	expect_eq(counter(s->ia, DCNT_IA_CM_ERR_REFUSED, false), 1);
	expect_ge(counter(s->ia, DCNT_IA_CM_ERR_REQ_FULLQ, false), 1);
	expect_eq(counter(s->ia, DCNT_IA_CM_REQ_RX, false),
		  counter(s->ia, DCNT_IA_CM_ERR_REQ_FULLQ, false) + (uint64_t)param.evd_qlen);
}

CASE(counters, ia_broken, CONNECTED, HEADERS, "An IA counts a connection that breaks.",
     .needs = COUNTERS)
{
	if (!s->active)
		return;
	s->remote.virtual_address += 2 * MIB;
	post(s, READ, .length = 8);

	const bool is_broken = ends_broken(s);

	expect_eq(counter(s->ia, DCNT_IA_CM_ERR, false), is_broken);
}

CASE(counters, atomics, SIDE, HEADERS, "An EP counts each kind of atomic apart.",
     .needs = COUNTERS | ATOMICS)
{
	connect_to_self(s);
	s->buffer = region_new(s, 64, s->pz, ATOMIC_RIGHTS);
	s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes + 8, 8, s->buffer->rmr_context };
	post_many(s, FETCH_ADD, 2, 8);
	post(s, CMP_SWAP, .length = 8);
	expect_eq(counter(s->ep, DCNT_EP_POST_FETCH_ADD, false), 2);
	expect_eq(counter(s->ep, DCNT_EP_POST_CMP_SWAP, false), 1);
}

CASE(counters, evd_sleeps, SIDE, HEADERS,
     "An EVD counts the waits that had to sleep, and those of them that an event ended.",
     .needs = COUNTERS)
{
	struct waiter waiter = { .evd = evd_new(s, 8, DAT_EVD_SOFTWARE_FLAG) };

	expect_status(dat_evd_wait(waiter.evd, MILLISECOND, 1, &waiter.event, &waiter.more),
		      DAT_TIMEOUT_EXPIRED);
	waiter_start(&waiter);
	must(post_number(waiter.evd, 1));
	must(waiter_join(&waiter));
	must(post_number(waiter.evd, 2));
	expect_number(waiter.evd, 2);
	expect_eq(counter(waiter.evd, DCNT_EVD_WAIT_BLOCKED, false), 2);
	expect_eq(counter(waiter.evd, DCNT_EVD_WAIT_NOTIFY, false), 1);
}

CASE(counters, reset_again, SIDE, HEADERS,
     "Each reset counts from the one before, for an IA and an EVD too.", .needs = COUNTERS)
{
	counter(s->ia, DCNT_IA_PZ_CREATE, true);
	for (int round = 1; round <= 3; round++) {
		for (int i = 0; i < round; i++) {
			pz_new(s);
			expect_empty(s->recv_evd);
		}
		expect_eq(counter(s->ia, DCNT_IA_PZ_CREATE, true), round);
		expect_eq(counter(s->recv_evd, DCNT_EVD_DEQUEUE_NOT_FOUND, true), round);
	}
}

CASE(counters, ia_without_evds, SIDE, HEADERS,
     "An IA counts the EVDs of its consumer alone, whatever it uses for EPs that lack one.",
     .needs = COUNTERS)
{
	const uint64_t before = counter(s->ia, DCNT_IA_EVD_CREATE, false);
	DAT_EVD_HANDLE evd = evd_new(s, 8, DAT_EVD_DTO_FLAG);
	DAT_EP_HANDLE eps[2];

	must(dat_ep_create(s->ia, s->pz, evd, NULL, s->conn_evd, NULL, &eps[0]));
	must(dat_ep_create(s->ia, s->pz, NULL, evd, NULL, NULL, &eps[1]));
	for (size_t i = 0; i < ARRAY_SIZE(eps); i++)
		must(dat_ep_free(eps[i]));
	must(dat_evd_free(evd));
	expect_eq(counter(s->ia, DCNT_IA_EVD_CREATE, false), before + 1);
	expect_eq(counter(s->ia, DCNT_IA_EVD_FREE, false), 1);
}

CASE(counters, ep_flushes, SIDE, HEADERS,
     "A receive that is flushed counts as posted, and not as a message.", .needs = COUNTERS)
{
	post_many(s, RECV, 2, 8);
	side_listen(s);
	start_connect(s, s->ep);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_many_ended(s, RECV, 2);
	expect_eq(counter(s->ep, DCNT_EP_POST_RECV, false), 2);
	expect_eq(counter(s->ep, DCNT_EP_RECV, false), 0);
}

static const struct {
	struct row row;
	DAT_HANDLE_TYPE type;
	int count;
} owners[] = { { ROW("ia"), DAT_HANDLE_TYPE_IA, DCNT_IA_ALL_COUNTERS },
	       { ROW("ep"), DAT_HANDLE_TYPE_EP, DCNT_EP_ALL_COUNTERS },
	       { ROW("evd"), DAT_HANDLE_TYPE_EVD, DCNT_EVD_ALL_COUNTERS } };

TABLE(counters, all, owners, SIDE, HEADERS,
      "A query of all counters gives just what a query of each does, and its reset clears them all.",
      .needs = COUNTERS)
{
	DAT_HANDLE handle = row->type == DAT_HANDLE_TYPE_IA   ? s->ia
			    : row->type == DAT_HANDLE_TYPE_EP ? s->ep
							      : s->recv_evd;
	DAT_UINT64 all[DCNT_IA_ALL_COUNTERS + 1];

	post_many(s, RECV, 3, 8);
	expect_empty(s->recv_evd);
	memset(all, BLANK, sizeof(all));
	must(dat_ib_query_counters(handle, row->count, all, false));
	expect_blank((const uint8_t *)&all[row->count], sizeof(all[0]));
	for (int i = 0; i < row->count; i++)
		expect_eq(counter(handle, i, false), all[i]);
	must(dat_ib_query_counters(handle, row->count, all, true));
	for (int i = 0; i < row->count; i++)
		expect_eq(counter(handle, i, false), 0);
}

/* What a print of the EP's counter writes, on either stream. */
static void capture_print(const struct side *s, int which, char *text, size_t size)
{
	const int file = memory_file(0), out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);

	expect(out >= 0 && err >= 0);
	fflush(NULL);
	dup2(file, STDOUT_FILENO);
	dup2(file, STDERR_FILENO);

	const DAT_RETURN status = dat_ib_print_counters(s->ep, which, false);

	fflush(NULL);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	must(status);
	memset(text, 0, size);
	expect_ge(pread(file, text, size - 1, 0), 0);
	close(file);
	close(out);
	close(err);
}

CASE(counters, print, SIDE, ADVISED,
     "A print gives the name and the value of the counter that was asked for, or of all.",
     .needs = COUNTERS)
{
	static const char *const variables[] = { "DAPPLE_LOG", "DAPPLE_LOG_TO", "DAPL_DBG_TYPE",
						 "DAPL_DBG_DEST", "DAT_DBG_TYPE" };
	static char text[16 * KIB];

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (getenv(variables[i]))
			role_skip("%s may change what the provider prints", variables[i]);
	post(s, RECV, .length = 54321);
	capture_print(s, DCNT_EP_POST_RECV, text, sizeof(text));
	expect(strstr(text, "DCNT_EP_POST_RECV") && !strstr(text, "_DATA"));
	capture_print(s, DCNT_EP_ALL_COUNTERS, text, sizeof(text));

	const char *name = strstr(text, "DCNT_EP_POST_RECV_DATA");

	expect(name && strstr(name, "54321"));
	expect_status(dat_ib_print_counters(s->ep, -1, false), DAT_INVALID_PARAMETER);
}

CASE(counters, datagrams, PAIR, HEADERS, "Lookups and datagrams have counters of their own.",
     .needs = COUNTERS | DATAGRAMS)
{
	side_use_datagrams(s);
	pair_datagram(s, s->active, pair_look_up(s).remote_ah, 100);
	expect_eq(counter(s->ia, DCNT_IA_CM_AH_RESOLVED, false), 1);
	expect_eq(counter(s->ep, s->active ? DCNT_EP_POST_SEND_UD : DCNT_EP_RECV_UD, false), 1);
	expect_ge(
		counter(s->ep, s->active ? DCNT_EP_POST_SEND_UD_DATA : DCNT_EP_RECV_UD_DATA, false),
		100);
	expect_eq(counter(s->conn_evd, DCNT_EVD_CONN_CALLBACK, false), 1);
}
