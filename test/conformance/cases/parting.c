/* SPDX-License-Identifier: BSD-2-Clause */
/* An end whose peer has gone, or is going, while work is left at one of them. */
#include "test/conformance/cases/cases.h"

enum {
	MESSAGES = 3,
	LENGTH = 1000,
	/* A provider may look for progress once a second. */
	SLOW = 1100 * MILLISECOND,
};

static const struct {
	struct row row;
	size_t receives;
} receivers[] = { { ROW("absent"), 0 }, { ROW("gives_up"), 1 }, { ROW("slow"), MESSAGES } };

/* For both roles, once the active one's sends are bound to complete. */
static void receive_slowly(const struct side *s, size_t receives)
{
	const size_t sent = peer_swap(s, s->active ? count_successes(s, SEND, MESSAGES) : 0);

	if (s->active)
		return;
	for (size_t i = 0; i < MIN(sent, receives); i++) {
		usleep(SLOW);
		post(s, RECV, .length = LENGTH, .cookie = i);
		expect_done(s, RECV, i, LENGTH);
	}
	expect(ends_broken(s) || sent <= receives);
}

TABLE(outcome, outlasts_sender, receivers, CONNECTED, RELIED_ON,
      "Once the sender has left, a slow receiver gets each send that succeeded, and one that stops posting still gets its closing event.",
      .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	role_allow_time(2);
	if (s->active) {
		post_many(s, SEND, MESSAGES, LENGTH);
		usleep(QUIET_TIME);
		side_leave(s, EXIT_BY_DISCONNECT);
	}
	receive_slowly(s, row->receives);
}

TABLE(outcome, outlasts_own_disconnect, receivers, CONNECTED, ADVISED,
      "After its own graceful disconnect, a slow receiver gets each send that succeeded, and one that stops posting still gets its closing event.",
      .needs = LATE_RECEIVE | WRITE_PLACED)
{
	role_allow_time(2);
	if (s->active)
		post_many(s, SEND, MESSAGES, LENGTH);
	peer_sync(s);
	if (!s->active) {
		usleep(QUIET_TIME);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	}
	receive_slowly(s, row->receives);
	if (s->active)
		expect_closed(s);
}

CASE(srq, outlasts_senders, PAIR, ADVISED,
     "Once several senders have left, each send that succeeded reaches an SRQ that is slow to get buffers, whichever connection has to wait longest.",
     .needs = SRQS | LATE_RECEIVE | WRITE_PLACED)
{
	DAT_SRQ_HANDLE srq = srq_new(s, 1);
	DAT_EP_HANDLE eps[5];
	size_t sent = 0;

	role_allow_time(2);
	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		connect_to_srq(s, srq);
		eps[i] = s->ep;
	}
	for (size_t i = 0; s->active && i < ARRAY_SIZE(eps); i++) {
		s->ep = eps[i];
		post(s, SEND, .length = SLOT);
		usleep(QUIET_TIME);
		side_leave(s, EXIT_BY_DISCONNECT);
		sent += count_successes(s, SEND, 1);
	}
	for (uint64_t left = peer_swap(s, sent); left; left--) {
		usleep(SLOW);
		must(post_slot(s, srq, 0));

		const DAT_EVENT event = expect_event(s->recv_evd, DAT_DTO_COMPLETION_EVENT);

		CHECK(check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS)));
	}
	expect_empty(s->recv_evd);
}

TABLE(outcome, drain_is_cut, exits, CONNECTED, ADVISED,
      "A graceful disconnect gives BROKEN if the peer leaves before it has acted on every request.",
      .needs = LATE_RECEIVE | WRITE_PLACED)
{
	prepare_long(s, s->active);
	if (s->active) {
		post(s, SEND, .length = LONG);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	}
	peer_sync(s);
	if (s->active) {
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
		return;
	}
	usleep(QUIET_TIME);
	side_leave(s, row->kind);
}

CASE(outcome, drains_cross, PAIR, RELIED_ON,
     "When both ends have received everything and disconnect gracefully at once, suppressed sends give neither of them BROKEN.",
     .cites = "any-program")
{
	for (int round = 0; round < 5; round++) {
		pair_connect(s);
		post(s, RECV, .length = 8);
		peer_sync(s);
		post(s, SEND, .offset = 8, .length = 8, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
		expect_done(s, RECV, 0, 8);
		peer_sync(s);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
		expect_disconnected(s);
		must(dat_ep_reset(s->ep));
	}
}

/* For both roles: the active one's send succeeds with no receive. */
static void send_unreceived(const struct side *s)
{
	pair_claim(s, settings.send_window, "--send-window",
		   "how much completes before it has a receive");
	if (s->active) {
		post(s, SEND, .length = LENGTH);
		expect_done(s, SEND, 0, LENGTH);
	}
	peer_sync(s);
}

CASE(outcome, outlasts_patient_sender, CONNECTED, ADVISED,
     "If a sender leaves after both ends have long been in a graceful disconnect, a slow receiver still gets each send that succeeded.",
     .needs = LATE_RECEIVE | WRITE_PLACED)
{
	if (!pair_least(s, !settings.peer_timeout || settings.peer_timeout > 5 * SLOW))
		role_skip("--peer-timeout is shorter than this wait");
	role_allow_time(2);
	send_unreceived(s);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	usleep(3 * SLOW);
	if (s->active)
		must(dat_ep_free(s->ep));
	peer_sync(s);
	if (s->active)
		return;
	usleep(SLOW);
	post(s, RECV, .length = LENGTH);
	expect_done(s, RECV, 0, LENGTH);
	expect_closed(s);
}

CASE(outcome, second_drain_adds_sends, CONNECTED, ADVISED,
     "An end that disconnects gracefully after its peer has begun to still finishes the requests that the peer's disconnect had held up.",
     .needs = LATE_RECEIVE | WRITE_PLACED)
{
	prepare_long(s, s->active);
	send_unreceived(s);
	if (s->active) {
		post(s, SEND, .length = LONG, .cookie = 1);
		/* The fence keeps the disconnect waiting while the first is answered. */
		for (uint64_t cookie = 2; cookie < 4; cookie++)
			post(s, READ, .offset = LONG, .length = 8, .cookie = cookie,
			     .flags = DAT_COMPLETION_BARRIER_FENCE_FLAG);
	}
	/* Each end has the time to hear of the other's disconnect. The first waits only seconds. */
	for (int turn = 0; turn < 2; turn++) {
		if (s->active == turn)
			must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
		peer_sync(s);
		usleep(turn ? scaled(QUIET_TIME) : QUIET_TIME);
		for (int i = 0; i < 100; i++)
			expect_empty(s->recv_evd);
	}
	if (!s->active) {
		post(s, RECV, .length = LENGTH);
		expect_done(s, RECV, 0, LENGTH);
		post(s, RECV, .length = LONG, .cookie = 1);
	}
	expect_done(s, s->active ? SEND : RECV, 1, LONG);
	for (uint64_t cookie = 2; s->active && cookie < 4; cookie++)
		expect_done(s, READ, cookie, 8);
	expect_disconnected(s);
	expect_pattern(s->buffer->bytes, LONG, 1);
}

TABLE(outcome, yields_to_drain, accesses, CONNECTED, ADVISED,
      "A send that has left but not completed when the peer disconnects gracefully is flushed, also if the access ahead of it then succeeds. Nothing is lost, so both ends get DISCONNECTED.",
      .needs = LATE_RECEIVE | WRITE_PLACED)
{
	send_unreceived(s);
	if (s->active) {
		post(s, row->op, .offset = LENGTH, .length = 8, .cookie = 1);
		post(s, SEND, .length = 8, .cookie = 2);
	}
	peer_sync(s);
	if (!s->active) {
		expect_quiet(s->recv_evd);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
		usleep(QUIET_TIME);
		post(s, RECV, .length = LENGTH);
		expect_done(s, RECV, 0, LENGTH);
	}
	expect_disconnected(s);
	if (s->active) {
		expect_end(s, row->op, 1, DAT_DTO_SUCCESS, DAT_DTO_ERR_FLUSHED);
		expect_flushed(s, SEND, 2);
	}
}

CASE(outcome, drain_outlasts_pause, CONNECTED, ADVISED,
     "A graceful disconnect that has received all that waited gives DISCONNECTED, also if the peer is then stopped for seconds.",
     .needs = LATE_RECEIVE | WRITE_PLACED)
{
	role_allow_time(2);
	send_unreceived(s);
	pair_pause(s, s->active, GOES_ON);
	if (!s->active) {
		expect_quiet(s->recv_evd);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
		post(s, RECV, .length = LENGTH);
		expect_done(s, RECV, 0, LENGTH);
		usleep(4 * SLOW);
		end_pause(s);
	}
	expect_disconnected(s);
}

CASE(ep, freed_with_backlog, CONNECTED, ADVISED,
     "A busy EP is freed while the messages of a peer that has left wait for it, and the next connection works for seconds.",
     .needs = LATE_RECEIVE)
{
	prepare_long(s, s->active);
	for (enum op op = SEND; op <= READ; op++)
		pair_transfer(s, op, .length = 100 * KIB);
	if (s->active) {
		post_many(s, SEND, MESSAGES, LENGTH);
		usleep(QUIET_TIME);
		side_leave(s, EXIT_BY_DISCONNECT);
	}
	peer_sync(s);
	usleep(QUIET_TIME);
	must(dat_ep_free(s->ep));
	/* The events of the first connection stay where they are. */
	s->conn_evd = evd_new(s, EVD_LENGTH, DAT_EVD_CONNECTION_FLAG);
	s->request_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	s->ep = ep_new(s);
	pair_connect(s);
	for (int round = 0; round < 2; round++) {
		usleep(SLOW);
		pair_ping(s);
	}
}

/* For both roles. A provider may count each kind in its own way. */
static void use_every_request(struct side *s)
{
	static const size_t lengths[] = { 0, 8, 5000, 300 * KIB };
	const bool has_atomics = pair_least(s, feature_is_offered(s, ATOMICS));
	const enum op last =
		pair_least(s, feature_is_offered(s, IMMEDIATE_DATA)) ? WRITE_IMMED : READ;

	/* The target's reading of the other bytes is not ordered with the atomics. */
	const size_t word = 400 * KIB;

	s->buffer =
		region_new(s, word + 8, s->pz, has_atomics ? ATOMIC_RIGHTS : DAT_MEM_PRIV_ALL_FLAG);
	pair_expose(s, s->buffer);
	for (enum op op = SEND; op <= last; op++)
		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
			pair_transfer(s, op, .length = lengths[i]);
	for (enum op op = FETCH_ADD; s->active && has_atomics && op <= CMP_SWAP; op++) {
		post(s, op, .offset = word, .length = 8);
		expect_done(s, op, 0, 8);
	}
}

CASE(outcome, receipt_after_every_kind, CONNECTED, ADVISED,
     "After requests of every kind, a write still waits for each empty send ahead of it, and the peer then leaves with DISCONNECTED.",
     .needs = LATE_RECEIVE | WRITE_PLACED)
{
	use_every_request(s);
	for (int i = 0; s->active && i < 2; i++)
		post(s, SEND, .no_iov = true, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
	if (s->active)
		post(s, WRITE, .length = 1);
	for (int i = 0; i < 2; i++) {
		expect_quiet(s->request_evd);
		peer_sync(s);
		if (!s->active) {
			post(s, RECV, .no_iov = true);
			expect_done(s, RECV, 0, 0);
		}
	}
	if (s->active)
		expect_done(s, WRITE, 0, 1);
	peer_sync(s);
	if (!s->active)
		side_leave(s, EXIT_BY_DISCONNECT);
	expect_disconnected(s);
}

CASE(outcome, loss_after_every_kind, CONNECTED, ADVISED,
     "After requests of every kind, one empty send that is never received still fails or gives BROKEN.",
     .needs = LATE_RECEIVE | WRITE_PLACED)
{
	use_every_request(s);
	if (s->active)
		post(s, SEND, .no_iov = true);
	peer_sync(s);
	if (s->active) {
		expect(ends_broken(s) || !count_successes(s, SEND, 1));
		return;
	}
	usleep(QUIET_TIME);
	side_leave(s, EXIT_BY_DISCONNECT);
}

CASE(outcome, reader_is_killed, CONNECTED, ADVISED,
     "Over TCP, a target gets BROKEN if its peer is killed with the data of a long read unread.")
{
	if (!pair_is_software_on_tcp(s))
		role_skip("the connection is no software provider's TCP socket");
	side_grow_buffer(s, 2 * LONG);
	pair_expose(s, s->buffer);
	/* The send holds up the read until the reader has stopped. */
	if (s->active) {
		post(s, SEND, .no_iov = true);
		post(s, READ, .length = 2 * LONG, .cookie = 1);
		usleep(QUIET_TIME);
	}
	pair_pause(s, s->active, DIES);
	post(s, RECV, .no_iov = true);
	expect_done(s, RECV, 0, 0);
	expect_quiet(s->conn_evd);
	end_pause(s);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

CASE(outcome, reader_exits, CONNECTED, ADVISED,
     "A software target that goes on after a stop, and finds that its peer has asked for a long read and exited, gets DISCONNECTED: no success is lost.")
{
	if (!pair_least(s, confirms_at_close(s)))
		role_skip("the provider does not say at a close how far it has come");
	side_grow_buffer(s, 2 * LONG);
	pair_expose(s, s->buffer);
	pair_pause(s, !s->active, GOES_ON_WHEN_ALONE);
	if (s->active) {
		post(s, READ, .length = 2 * LONG);
		role_exit();
	}
	expect_disconnected(s);
}

TABLE(ep, closed_as_peer_leaves, ep_exits, SIDE, ADVISED,
      "An EP may be closed in the instant in which a poll has found its peer gone. It gets no second closing event.")
{
	side_listen(s);
	for (int round = 0; round < 16; round++) {
		struct side near = side_beside(s), far = side_beside(s);

		start_connect(&near, near.ep);
		must(side_accept(&far, next_request(s), far.ep, 0, NULL));
		expect_established(&near);
		expect_established(&far);
		/* A provider may leave its input to a consumer that has just been polling. */
		for (int i = 0; i < 200; i++)
			expect_empty(near.recv_evd);
		side_leave(&far, EXIT_BY_DISCONNECT);
		for (int i = 0; i <= round % 4; i++)
			expect_empty(near.recv_evd);
		side_leave(&near, row->kind);
		expect_closed(&far);
		if (row->kind == EXIT_BY_DISCONNECT) {
			expect_closed(&near);
			usleep(MILLISECOND);
			expect_empty(near.conn_evd);
		}
	}
}

TABLE(ep, reused_and_left, close_manners, CONNECTED, ADVISED,
      "If the peer of an EP's second connection leaves before any transfer, no request of the first completes again.")
{
	for (int leaver = 0; leaver < 2; leaver++) {
		/* A provider may use each place of its queue in turn. */
		for (size_t i = 0; i < s->depth; i++)
			pair_ping(s);
		pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
		must(dat_ep_reset(s->ep));
		pair_connect(s);
		if (s->active == leaver)
			must(dat_ep_disconnect(s->ep, row->how));
		expect_closed(s);
		expect_empty(s->request_evd);
		must(dat_ep_reset(s->ep));
		pair_connect(s);
	}
	pair_ping(s);
}
