// SPDX-License-Identifier: BSD-2-Clause
/* Connections that are slow to begin or to end. */
#include "test/faults/verbs/imitate.h"

/* A peer keeps a driver waiting for 10 s, so calls that end within this did not wait for it. */
#define NOT_HELD_UP (8 * SECOND)

static struct side far;

static void time_out(struct side *s)
{
	must(side_connect(s, s->ep, SECOND * 3 / 2, 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_TIMED_OUT);
}

static const struct {
	struct row row;
	const char *rows;
} delays[] = { { ROW("unanswered"), "" }, { ROW("port_mapper"), "slow_connect=10000" } };

TABLE(iwarp, timeout, delays, NONE, RELIED_ON,
      "A connect times out when it should, and nothing that it used waits for the peer to be freed.")
{
	imitate(s, "", row->rows);
	open_far_end(s, &far);
	post(s, RECV, .length = 8);

	const uint64_t start = now();

	time_out(s);
	expect_flushed(s, RECV, 0);
	expect_clean_end(s);
	expect_le(now() - start, NOT_HELD_UP);
}

CASE(iwarp, orphan_spares_others, NONE, RELIED_ON,
     "Beside an unanswered connect, other objects are freed at once and the EP connects anew.")
{
	imitate(s, "", "");
	open_far_end(s, &far);

	DAT_SRQ_HANDLE srq = srq_new(s, 4);
	const uint64_t start = now();
	DAT_EP_HANDLE own = s->ep;

	must(dat_ep_create_with_srq(s->ia, s->pz, s->recv_evd, s->request_evd, s->conn_evd, srq,
				    NULL, &s->ep));
	time_out(s);
	must(dat_ep_free(s->ep));
	must(dat_srq_free(srq));
	s->ep = own;
	post(s, RECV, .length = 8);
	time_out(s);
	expect_flushed(s, RECV, 0);
	must(dat_pz_free(pz_new(s)));
	must(dat_evd_free(evd_new(s, 8, DAT_EVD_DTO_FLAG)));
	must(dat_srq_free(srq_new(s, 4)));
	expect_le(now() - start, NOT_HELD_UP);

	/* The late answers reach only the orphans. */
	for (int request = 0; request < 2; request++)
		must(dat_cr_accept(next_request(&far), ep_new(&far), 0, NULL));
	far.conn_evd = evd_new(&far, 8, DAT_EVD_CONNECTION_FLAG);
	far.ep = ep_new(&far);
	must(dat_ep_reset(s->ep));
	connect_ends(s, &far);
	pass_message(&far, s, 8);
	expect_quiet(s->conn_evd);
}

CASE(iwarp, closed_ia_lingers, NONE, RELIED_ON,
     "An IA that closes under an unanswered connect gives all back once the answer comes.")
{
	struct side closing = { 0 };

	imitate(s, "", "");
	side_listen(s);

	const struct usage before = usage_now();

	side_open(&closing);
	closing.contact = s->contact;
	start_connect(&closing, closing.ep);

	DAT_CR_HANDLE cr = next_request(s);
	const uint64_t start = now();

	side_close(&closing);
	expect_le(now() - start, NOT_HELD_UP);
	must(dat_cr_reject(cr, 0, NULL));
	expect_eventually(usage_now().threads <= before.threads);
	expect_le(usage_now().descriptors, before.descriptors);
}

CASE(iwarp, slow_accept, NONE, RELIED_ON, "An accept that waits for the peer holds up no call.")
{
	imitate(s, "irdma-iwarp", "slow_accept=10000");
	open_far_end(s, &far);
	start_connect(s, s->ep);

	DAT_CR_HANDLE cr = next_request(&far);
	const uint64_t start = now();

	must(dat_cr_accept(cr, far.ep, 0, NULL));
	expect_clean_end(&far);
	expect_le(now() - start, NOT_HELD_UP);
}

CASE(iwarp, early_client, NONE, RELIED_ON,
     "A connect that an adapter answers with a reset is tried again, as it finds no listener.")
{
	imitate(s, "cxgb4", "");
	free_qualifier(s);
	begin_capture();
	start_connect(s, s->ep);
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	expect_said("no service point listens there");
	expect_ge(hits("refusal_is_reset"), 1);
}

CASE(iwarp, refusal_is_final, NONE, RELIED_ON,
     "A listener's refusal is not taken for the lack of a listener.")
{
	imitate(s, "", "");
	open_far_end(s, &far);
	begin_capture();
	start_connect(s, s->ep);
	next_request(&far);
	side_close(&far);
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	expect_said("the listener refused");
}

CASE(iwarp, post_meets_close, NONE, RELIED_ON,
     "On Chelsio, a post between the peer's close and its event succeeds and is flushed.")
{
	size_t receives = 0;

	imitate(s, "cxgb4", "closed_post_einval=400");
	open_far_end(s, &far);
	connect_ends(s, &far);
	must(dat_ep_disconnect(far.ep, DAT_CLOSE_ABRUPT_FLAG));
	for (const unsigned long before = hits("negative_errno");
	     hits("negative_errno") == before && receives < DEPTH; usleep(QUIET_TIME))
		post(s, RECV, .length = 8, .cookie = receives++);
	post(s, SEND, .length = 8);
	expect_closed(s);
	expect_many_ended(s, RECV, receives);
	expect_flushed(s, SEND, 0);
}

CASE(iwarp, server_speaks_first, NONE, RELIED_ON,
     "A server may send as soon as it is connected, though siw has no sign that the client is ready.")
{
	imitate(s, "", "");
	open_far_end(s, &far);
	for (int round = 0; round < 40; round++) {
		post(s, RECV, .length = 8);
		start_connect(s, s->ep);
		must(dat_cr_accept(next_request(&far), far.ep, 0, NULL));
		expect_established(&far);
		post(&far, SEND, .length = 8);
		expect_established(s);
		expect_done(s, RECV, 0, 8);
		expect_done(&far, SEND, 0, 8);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
		expect_closed(s);
		expect_closed(&far);
		must(dat_ep_reset(s->ep));
		must(dat_ep_reset(far.ep));
	}
}

static const struct {
	struct row row;
	const char *profile, *harm;
} closes[] = { { ROW("cxgb4"), "cxgb4", "destroy_waits" },
	       { ROW("irdma"), "irdma-iwarp", "stop_resets" } };

TABLE(iwarp, slow_close, closes, NONE, RELIED_ON,
      "A QP is neither stopped nor destroyed while its stream closes, and no call waits for that.")
{
	imitate(s, row->profile, "slow_close=10000");
	open_far_end(s, &far);
	connect_ends(s, &far);
	pass_message(s, &far, 8);
	post_many(s, RECV, 3, 8);

	const uint64_t start = now();

	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_disconnected(s);
	expect_many_ended(s, RECV, 3);
	expect_clean_end(s);
	expect_eq(hits(row->harm), 0);
	expect_le(now() - start, NOT_HELD_UP);
}

static const struct {
	struct row row;
	bool closes_ia;
} leavings[] = { { ROW("disconnect"), false }, { ROW("close"), true } };

TABLE(roce, lost_disconnect, leavings, NONE, RELIED_ON,
      "A disconnect request that is lost is sent again, also after the IA has closed.")
{
	imitate(s, "", "lost_disconnect=600");
	open_far_end(s, &far);
	connect_ends(s, &far);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_disconnected(s);
	if (row->closes_ia)
		expect_clean_end(s);
	expect_disconnected(&far);
}

CASE(roce, busy_subnet_manager, NONE, RELIED_ON,
     "Queries for an address or a route that time out are made again.")
{
	imitate(s, "", "resolve_timeouts=20");
	open_far_end(s, &far);
	connect_ends(s, &far);
}

CASE(roce, silent_subnet_manager, NONE, RELIED_ON,
     "Queries that always time out give UNREACHABLE, at the connect's deadline.")
{
	imitate(s, "", "resolve_timeouts=1000000");
	free_qualifier(s);

	const uint64_t start = now();

	must(side_connect(s, s->ep, 2 * SECOND, 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_UNREACHABLE);
	expect_ge(now() - start, SECOND);
}

CASE(roce, ack_timeout, NONE, RELIED_ON,
     "The keepalive and every retry fit in the peer timeout, on a device four times as slow as told.")
{
	const uint64_t peer_timeout_ns = fault_count("FAULTS_PEER_TIMEOUT", 30) * NS_PER_SECOND;

	imitate(s, "", "");
	connect_to_self(s);
	expect_ge(ack_timeout_ns, 1);
	expect_le(peer_timeout_ns / 3 + 4 * ack_timeout_ns * (retry_count + 1), peer_timeout_ns);
}

CASE(iwarp, abrupt_end_flushes, NONE, RELIED_ON,
     "Whatever the device was sending when the consumer disconnected is flushed like the rest.")
{
	imitate(s, "cxgb4", "");
	open_far_end(s, &far);
	for (int round = 0; round < 12; round++) {
		connect_ends(s, &far);
		for (uint64_t i = 0; i < DEPTH; i++)
			post(s, (round + i) % 3 ? READ : WRITE, .length = BUFFER_SIZE, .cookie = i);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
		for (uint64_t i = 0; i < DEPTH; i++)
			expect_end(s, READ, i, DAT_DTO_SUCCESS, DAT_DTO_ERR_FLUSHED);
		expect_disconnected(s);
		expect_closed(&far);
		must(dat_ep_reset(s->ep));
		must(dat_ep_reset(far.ep));
	}
}
