/* SPDX-License-Identifier: BSD-2-Clause */
/* Making and ending connections, and the flush that follows. */
#include "test/conformance/cases/cases.h"

enum {
	SHORT_TIMEOUT = 200 * MILLISECOND,
	SEARCH_TIMEOUT = 10 * SECOND /* well beyond what ARP takes to give up */
};

CASE(connect, timeout, PAIR, REQUIRED,
     "An unanswered connect gives TIMED_OUT, once and not before its time, and flushes the receives.",
     .cites = "ep_connect.timeout")
{
	pair_listen(s);
	if (!s->active)
		return;

	uint64_t start = now();

	post_many(s, RECV, 2, 8);
	must(side_connect(s, s->ep, scaled(SHORT_TIMEOUT), 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_TIMED_OUT);
	expect_ge(now() - start, scaled(SHORT_TIMEOUT) - MILLISECOND);
	expect_flushed(s, RECV, 0);
	expect_flushed(s, RECV, 1);
	expect_quiet(s->conn_evd);
}

CASE(connect, timeout_ends_with_setup, PAIR, REQUIRED,
     "A connect's timeout has no effect once the connection is made.",
     .cites = "ep_connect.timeout")
{
	DAT_TIMEOUT timeout = scaled(SECOND / 2);
	DAT_EVENT event;
	DAT_COUNT more;

	pair_listen(s);
	if (s->active)
		must(side_connect(s, s->ep, timeout, 0, NULL));
	pair_accept(s, s->active ? DAT_HANDLE_NULL : next_request(s));
	expect_status(dat_evd_wait(s->conn_evd, timeout + QUIET_TIME, 1, &event, &more),
		      DAT_TIMEOUT_EXPIRED);
	pair_ping(s);
}

static bool is_connecting(const struct side *s)
{
	return ep_status_of(s->ep).state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING;
}

/* Gives whether the connect has begun, as it may be refused at once. */
static bool connect_to_nowhere(struct side *s, DAT_TIMEOUT timeout)
{
	if (!settings.unreachable)
		role_skip("name an address that no host has with --unreachable");
	/* The same qualifier on this host must not get the request. */
	side_listen(s);
	if (!contact_set_host(&s->contact, settings.unreachable))
		role_skip("%s is not an address of the IA's family", settings.unreachable);
	post(s, RECV, .length = 8);
	return expect_status(side_connect(s, s->ep, timeout, 0, NULL), DAT_SUCCESS,
			     DAT_INVALID_ADDRESS);
}

CASE(connect, unreachable, SIDE, REQUIRED,
     "A connect to an address that no host has gives UNREACHABLE, and flushes the receives.",
     .needs = IP_ADDRESSES, .cites = "ep_connect.unreachable")
{
	if (!connect_to_nowhere(s, SEARCH_TIMEOUT))
		return;
	/* A provider may look for the host for as long as it is allowed to. */
	for (const uint64_t end = now() + SEARCH_TIMEOUT; now() < end && is_connecting(s);)
		usleep(QUIET_TIME);
	expect_connection(s, DAT_CONNECTION_EVENT_UNREACHABLE);
	expect_flushed(s, RECV, 0);
	expect_empty(s->cr_evd);
}

CASE(connect, silent_host, SIDE, REQUIRED,
     "A timeout that ends the search for a host gives UNREACHABLE, not TIMED_OUT, and only for that connect.",
     .needs = IP_ADDRESSES, .cites = "ep_connect.silent_host ep_connect.timeout")
{
	if (!connect_to_nowhere(s, SHORT_TIMEOUT))
		return;
	expect_connection(s, DAT_CONNECTION_EVENT_UNREACHABLE);
	must(dat_ep_reset(s->ep));
	s->contact.address = side_contact(s).address;
	must(side_connect(s, s->ep, scaled(SHORT_TIMEOUT), 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_TIMED_OUT);
}

CASE(connect, port_ignored, PAIR, RELIED_ON,
     "The port field of the address passed to connect is ignored.", .needs = IP_ADDRESSES,
     .cites = "open-mpi")
{
	/* The port is that of a second PSP, whose requests go to another EVD. */
	struct side decoy = *s;

	decoy.cr_evd = evd_new(s, 8, DAT_EVD_CR_FLAG);
	pair_listen(&decoy);
	pair_listen(s);
	s->contact.address.ipv4.sin_port = htons((uint16_t)decoy.contact.qualifier);
	if (s->active)
		start_connect(s, s->ep);
	pair_accept(s, s->active ? DAT_HANDLE_NULL : next_request(s));
	expect_empty(decoy.cr_evd);
}

CASE(connect, to_self, SIDE, RELIED_ON,
     "One thread connects two EPs of one IA, and waiting on either never stalls the other.",
     .cites = "any-program")
{
	side_grow_buffer(s, 2 * MIB);
	pattern_fill(s->buffer->bytes, MIB, 1);
	post(s, RECV, .offset = MIB, .length = MIB);

	DAT_EP_HANDLE other = connect_to_self(s);

	post(s, SEND, .ep = other, .length = MIB);
	expect_done(s, RECV, 0, MIB);
	expect_pattern(s->buffer->bytes + MIB, MIB, 1);
}

CASE(connect, passive_sends_first, PAIR, RELIED_ON,
     "The passive side may send as soon as it has ESTABLISHED.", .cites = "any-program")
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (s->active)
		post(s, RECV, .length = 8);
	peer_sync(s);
	if (!s->active)
		must(side_accept(s, cr, s->ep, 0, NULL));
	expect_established(s);
	if (!s->active)
		post(s, SEND, .length = 8);
	expect_done(s, s->active ? RECV : SEND, 0, 8);
}

CASE(connect, several, PAIR, RELIED_ON,
     "Two processes hold several connections, and ending one spares the others.",
     .cites = "open-mpi")
{
	DAT_EP_HANDLE eps[4];

	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		eps[i] = s->ep = ep_new(s);
		pair_connect(s);
	}
	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		s->ep = eps[i];
		pair_ping(s);
		pair_disconnect(s, DAT_CLOSE_ABRUPT_FLAG);
	}
}

CASE(connect, crossed, PAIR, RELIED_ON,
     "When connects cross, the side that is rejected resets its EP and accepts with it.",
     .cites = "mvapich2")
{
	side_listen(s);
	s->contact = pair_swap_contacts(s);
	start_connect(s, s->ep);

	DAT_CR_HANDLE cr = next_request(s);

	if (s->active) {
		must(dat_cr_reject(cr, 0, NULL));
	} else {
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
		must(dat_ep_reset(s->ep));
	}
	pair_accept(s, cr);
	pair_ping(s);
}

static const struct {
	struct row row;
	bool by_active, by_passive;
} enders[] = { { ROW("active"), true, false },
	       { ROW("passive"), false, true },
	       { ROW("both"), true, true } };

MATRIX(disconnect, by, enders, close_manners, CONNECTED, RELIED_ON,
       "After a disconnect each end gets one DISCONNECTED, and its receives are flushed in order.",
       .cites = "mvapich2")
{
	pair_ping(s);
	post_many(s, RECV, s->depth, 8);
	peer_sync(s);
	if (s->active ? row->by_active : row->by_passive) {
		must(dat_ep_disconnect(s->ep, column->how));
		expect_disconnected(s);
	} else if (column->how == DAT_CLOSE_GRACEFUL_FLAG) {
		expect_disconnected(s);
	} else {
		expect_closed(s);
	}
	for (uint64_t i = 0; i < s->depth; i++)
		expect_flushed(s, RECV, i);
	expect_quiet(s->conn_evd);
	expect_empty(s->recv_evd);
}

CASE(disconnect, by_free, CONNECTED, REQUIRED,
     "Freeing a connected EP ends the connection at the peer.", .cites = "ep_free.connected")
{
	if (s->active) {
		expect_closed(s);
		expect_quiet(s->conn_evd);
	} else {
		must(dat_ep_free(s->ep));
	}
}

enum {
	BURST_MAX = 16,
	BURST_SIZE = 32768
};

static size_t burst(const struct side *s)
{
	return MIN((size_t)s->depth, (size_t)BURST_MAX);
}

/* The active role posts a burst of requests, and the passive one the receives for them. */
static void start_burst(struct side *s, enum op op)
{
	size_t total = burst(s) * BURST_SIZE;

	side_grow_buffer(s, total);
	pair_expose(s, s->buffer);
	if (is_source(s, op))
		pattern_fill(s->buffer->bytes, total, op);
	if (!s->active)
		post_many(s, RECV, burst(s), BURST_SIZE);
	peer_sync(s);
	if (s->active)
		post_many(s, op, burst(s), BURST_SIZE);
}

TABLE(disconnect, graceful_drains, requests, CONNECTED, REQUIRED,
      "A graceful disconnect first finishes every posted request, and all the data arrives.",
      .cites = "ep_disconnect.graceful")
{
	start_burst(s, row->op);
	if (s->active)
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_disconnected(s);
	if (s->active)
		expect_many_done(s, row->op, burst(s), BURST_SIZE);
	else if (row->op == SEND)
		expect_many_done(s, RECV, burst(s), BURST_SIZE);
	expect_pattern(s->buffer->bytes, burst(s) * BURST_SIZE, row->op);
}

TABLE(disconnect, abrupt_flushes, requests, CONNECTED, REQUIRED,
      "After an abrupt disconnect each DTO completes once, in order, and none succeeds after a failure.",
      .cites = "ep_disconnect.abrupt")
{
	start_burst(s, row->op);
	if (s->active) {
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
		expect_disconnected(s);
		expect_many_ended(s, row->op, burst(s));
	} else {
		expect_closed(s);
		expect_many_ended(s, RECV, burst(s));
	}
}

CASE(disconnect, pending, CONNECTED, REQUIRED,
     "While a graceful disconnect waits, requests are refused and an abrupt one ends it.",
     .needs = LATE_RECEIVE,
     .cites = "ep_disconnect.pending ep_disconnect.no_requests ep_disconnect.abrupt_while_pending")
{
	if (!s->active)
		return;
	/* The send may complete unreceived, but the read cannot overtake it. */
	post(s, SEND, .length = 8);
	post(s, READ, .offset = 8, .length = 8, .cookie = 1);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_quiet(s->conn_evd);
	expect_state(s->ep, DAT_EP_STATE_DISCONNECT_PENDING);
	expect_status(try_post(s, SEND, .length = 8), DAT_INVALID_STATE);
	expect_status(dat_ep_reset(s->ep), DAT_INVALID_STATE);
	expect_status(side_connect(s, s->ep, patience(), 0, NULL), DAT_INVALID_STATE);
	post(s, RECV, .length = 8);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_disconnected(s);
	expect_end(s, SEND, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_FLUSHED);
	expect_flushed(s, READ, 1);
	expect_flushed(s, RECV, 0);
	expect_quiet(s->conn_evd);
}

CASE(disconnect, attempt_flushes, PAIR, REQUIRED,
     "Whether an attempt is rejected or given up, its receives are flushed.",
     .cites = "ep_disconnect.aborts")
{
	for (int rejected = 0; rejected < 2; rejected++) {
		DAT_CR_HANDLE cr = pair_request(s);

		if (s->active)
			post(s, RECV, .length = 8);
		peer_sync(s);
		if (s->active) {
			if (!rejected)
				must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
			expect_connection(s, rejected ? DAT_CONNECTION_EVENT_PEER_REJECTED
						      : DAT_CONNECTION_EVENT_DISCONNECTED);
			expect_flushed(s, RECV, 0);
			must(dat_ep_reset(s->ep));
		} else if (rejected) {
			must(dat_cr_reject(cr, 0, NULL));
		}
	}
}

CASE(disconnect, drain_marker, CONNECTED, REQUIRED,
     "A receive posted after the closing event is flushed behind all the earlier ones.",
     .cites = "ep_reset.marker")
{
	post_many(s, RECV, s->depth - 1, 8);
	pair_disconnect(s, DAT_CLOSE_ABRUPT_FLAG);
	post(s, RECV, .length = 8, .cookie = s->depth - 1);
	for (uint64_t i = 0; i < s->depth; i++)
		expect_flushed(s, RECV, i);
}
