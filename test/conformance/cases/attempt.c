/* SPDX-License-Identifier: BSD-2-Clause */
/* An attempt to connect while it is pending, and each way in which it ends. */
#include "test/conformance/cases/cases.h"

enum {
	TIMEOUT = 100 * MILLISECOND
};

/* For both roles: the active one's EP asks for another connection to where `model` has one. */
static DAT_CR_HANDLE request_duplicate(struct side *s, DAT_TIMEOUT timeout, bool arrives)
{
	DAT_EP_HANDLE model = s->ep;

	s->ep = ep_new(s);
	peer_sync(s);
	if (s->active)
		must(dat_ep_dup_connect(s->ep, model, timeout, 0, NULL, DAT_QOS_BEST_EFFORT));
	return !s->active && arrives ? next_request(s) : DAT_HANDLE_NULL;
}

static const struct {
	struct row row;
	bool duplicates;
} connects[] = {
	{ ROW("connect", .cites = "ep_query.remote ep_query.local_qualifier"), false },
	{ ROW("duplicate", .cites = "ep_dup_connect.pending"), true },
};

TABLE(connect, pending, connects, PAIR, REQUIRED,
      "An EP that waits for an answer shows where it connects to, and the port qualifier that its request has.")
{
	DAT_CR_PARAM request = { 0 };
	DAT_EP_PARAM param;

	if (row->duplicates)
		pair_connect(s);

	DAT_CR_HANDLE cr = row->duplicates ? request_duplicate(s, DAT_TIMEOUT_INFINITE, true)
					   : pair_request(s);

	if (!s->active)
		must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &request));

	const uint64_t port = peer_swap(s, request.remote_port_qual);

	if (!s->active)
		return;
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_eq(param.ep_state, DAT_EP_STATE_ACTIVE_CONNECTION_PENDING);
	expect_address(param.remote_ia_address_ptr, &s->contact);
	expect_eq(param.remote_port_qual, s->contact.qualifier);
	expect_eq(param.local_port_qual, port);
}

static const struct {
	struct row row;
	DAT_EVENT_NUMBER end;
} failures[] = {
	{ ROW("rejected", .cites = "ep_dup_connect.rejected"), DAT_CONNECTION_EVENT_PEER_REJECTED },
	{ ROW("no_listener", .cites = "ep_dup_connect.no_listener"),
	  DAT_CONNECTION_EVENT_NON_PEER_REJECTED },
	{ ROW("timeout", .cites = "ep_dup_connect.timeout"), DAT_CONNECTION_EVENT_TIMED_OUT },
};

TABLE(connect, duplicate_fails, failures, CONNECTED, REQUIRED,
      "A duplicate connect fails as a connect would, and spares the connection that it copies.")
{
	const bool is_rejected = row->end == DAT_CONNECTION_EVENT_PEER_REJECTED;
	DAT_EP_HANDLE model = s->ep;

	if (!s->active && row->end == DAT_CONNECTION_EVENT_NON_PEER_REJECTED)
		must(dat_psp_free(s->psp));

	DAT_CR_HANDLE cr =
		request_duplicate(s,
				  row->end == DAT_CONNECTION_EVENT_TIMED_OUT ? scaled(2 * TIMEOUT)
									     : DAT_TIMEOUT_INFINITE,
				  is_rejected);

	if (s->active)
		expect_connection(s, row->end);
	else if (is_rejected)
		must(dat_cr_reject(cr, 0, NULL));
	s->ep = model;
	pair_ping(s);
}

CASE(connect, duplicate_qos, SIDE, REQUIRED,
     "A duplicate connect with a quality of service that is not offered gives MODEL_NOT_SUPPORTED.",
     .cites = "ep_dup_connect.qos")
{
	connect_to_self(s);
	expect_status(dat_ep_dup_connect(ep_new(s), s->ep, patience(), 0, NULL, DAT_QOS_PREMIUM),
		      s->provider_attr.dat_qos_supported & DAT_QOS_PREMIUM
			      ? DAT_SUCCESS
			      : DAT_MODEL_NOT_SUPPORTED);
}

CASE(connect, freed_while_pending, PAIR, REQUIRED,
     "Freeing an EP ends its attempt, so that its timeout raises nothing.",
     .cites = "ep_free.aborts")
{
	pair_listen(s);
	if (!s->active)
		return;
	must(side_connect(s, s->ep, TIMEOUT, 0, NULL));
	must(dat_ep_free(s->ep));
	/* On a slow machine the timeout may have come first. */
	dat_evd_dequeue(s->conn_evd, &(DAT_EVENT){ 0 });
	s->ep = ep_new(s);
	usleep(TIMEOUT);
	expect_quiet(s->conn_evd);
	expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
}

CASE(connect, several_timeouts, PAIR, REQUIRED,
     "Each of several connects times out in its own time, also when one of them is given up.",
     .cites = "ep_connect.timeout")
{
	static const unsigned int turns[] = { 4, 1, 5, 3, 2 };
	DAT_EP_HANDLE eps[ARRAY_SIZE(turns) + 1];
	uint64_t starts[ARRAY_SIZE(eps)];

	pair_listen(s);
	if (!s->active)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(turns); i++) {
		eps[turns[i]] = ep_new(s);
		starts[turns[i]] = now();
		must(side_connect(s, eps[turns[i]], scaled(TIMEOUT * (1 + turns[i])), 0, NULL));
	}
	must(dat_ep_free(eps[3]));
	for (int ended = 0; ended < 4; ended++) {
		DAT_EP_HANDLE ep = expect_event(s->conn_evd, DAT_CONNECTION_EVENT_TIMED_OUT)
					   .event_data.connect_event_data.ep_handle;
		unsigned int turn = 1;

		while (turn < ARRAY_SIZE(turns) && eps[turn] != ep)
			turn++;
		expect(eps[turn] == ep && turn != 3);
		expect_ge(now() - starts[turn], scaled(TIMEOUT * (1 + turn)) - MILLISECOND);
	}
	expect_quiet(s->conn_evd);
}

CASE(disconnect, completions_first, PAIR, REQUIRED,
     "On an EVD that has both, the completions of a graceful disconnect come before DISCONNECTED.",
     .cites = "ep_disconnect.completions_first")
{
	if (!s->provider_attr.evd_stream_merging_supported[2][3])
		role_skip("the provider does not merge completions with connection events");
	s->conn_evd = s->recv_evd = s->request_evd =
		evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG | DAT_EVD_CONNECTION_FLAG);
	s->ep = ep_new(s);
	pair_connect(s);
	if (!s->active)
		post_many(s, RECV, s->depth, 1000);
	peer_sync(s);
	if (s->active) {
		post_many(s, SEND, s->depth, 1000);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	}
	usleep(QUIET_TIME); /* so that all of them are there to be put in order */
	expect_many_done(s, s->active ? SEND : RECV, s->depth, 1000);
	expect_disconnected(s);
}

CASE(connect, many_timeouts, PAIR, REQUIRED,
     "Among dozens of connects, of which some are given up and some have long to go, each other one times out.",
     .cites = "ep_connect.timeout")
{
	DAT_EP_HANDLE eps[30], due[ARRAY_SIZE(eps)] = { 0 };
	size_t count = 0;

	pair_listen(s);
	if (!s->active)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		eps[i] = ep_new(s);
		due[i] = i % 3 ? NULL : eps[i];
		count += due[i] != NULL;
		must(side_connect(
			s, eps[i],
			scaled((uint32_t)below(TIMEOUT) + (due[i] ? 2 * TIMEOUT : 20 * SECOND)), 0,
			NULL));
	}
	for (size_t i = 1; count; i += 3, count--) {
		DAT_EP_HANDLE ep = expect_event(s->conn_evd, DAT_CONNECTION_EVENT_TIMED_OUT)
					   .event_data.connect_event_data.ep_handle;
		size_t at = 0;

		while (at < ARRAY_SIZE(due) - 1 && due[at] != ep)
			at++;
		expect_same(due[at], ep);
		due[at] = NULL;
		must(dat_ep_free(eps[i * 7 % ARRAY_SIZE(eps)]));
	}
}

CASE(connect, refused_within_timeout, SIDE, ADVISED,
     "A connect that nobody listens to is refused, not timed out, also if its timeout is short.",
     .needs = IP_ADDRESSES)
{
	free_qualifier(s);
	must(side_connect(s, s->ep, scaled(4 * TIMEOUT), 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

static void reset_after_disconnect(struct side *s)
{
	pair_connect(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_reset(s->ep));
}

static void reject_on_rsp(struct side *s)
{
	must(dat_rsp_create(s->ia, free_qualifier(s), s->ep, s->cr_evd, &(DAT_RSP_HANDLE){ NULL }));
	start_connect(s, ep_new(s));
	must(dat_cr_reject(next_request(s), 0, NULL));
}

static const struct {
	struct row row;
	void (*part)(struct side *s);
} partings[] = { { ROW("reset"), reset_after_disconnect }, { ROW("reject"), reject_on_rsp } };

TABLE(ep, forgets_peer, partings, PAIR, ADVISED,
      "An EP that is unconnected again reports no qualifiers and no remote address.")
{
	DAT_EP_PARAM param;

	row->part(s);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_eq(param.local_port_qual, 0);
	expect_eq(param.remote_port_qual, 0);
	expect(!param.remote_ia_address_ptr || !param.remote_ia_address_ptr->sa_family);
}

CASE(connect, zero_timeout, PAIR, RELIED_ON,
     "A timeout of 0, which no connect could meet, means none.", .cites = "any-program")
{
	pair_listen(s);
	if (s->active)
		must(side_connect(s, s->ep, 0, 0, NULL));
	expect_quiet(s->conn_evd);
	peer_sync(s);
	pair_accept(s, s->active ? DAT_HANDLE_NULL : next_request(s));
}
