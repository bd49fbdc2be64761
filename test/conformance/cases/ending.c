/* SPDX-License-Identifier: BSD-2-Clause */
/* What a success is worth when the connection then ends, and what may hold up a request. */
#include "test/conformance/cases/cases.h"

enum {
	MESSAGES_MAX = 10,
	LENGTH = 1000,
	/* Longer than a provider would keep the messages of a sender that has left. */
	VERY_LATE = 3500 * MILLISECOND,
};

static size_t messages(const struct side *s)
{
	return MIN((size_t)s->depth, (size_t)MESSAGES_MAX);
}

static void post_messages(const struct side *s)
{
	pattern_fill(s->buffer->bytes, messages(s) * LENGTH, 1);
	post_many(s, SEND, messages(s), LENGTH);
}

CASE(outcome, write_is_placed_or_fails, CONNECTED, RELIED_ON,
     "A write behind a send that has no receive is no success, unless it is in place.",
     .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	if (s->active) {
		pattern_fill(s->buffer->bytes, LENGTH, 1);
		post(s, SEND, .length = 8);
		post(s, WRITE, .length = LENGTH, .cookie = 1);
	}
	peer_sync(s);
	if (!s->active) {
		usleep(QUIET_TIME);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	}
	expect_closed(s);
	if (peer_swap(s, s->active && count_successes(s, WRITE, 2) == 2))
		expect_pattern(s->buffer->bytes, LENGTH, 1);
}

CASE(outcome, write_waits_amid_traffic, CONNECTED, RELIED_ON,
     "A write behind a send that has no receive does not complete early because messages come the other way.",
     .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	struct side reversed = *s;

	reversed.active = !s->active;
	if (s->active) {
		post(s, SEND, .length = 8, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
		post(s, WRITE, .length = 8);
	}
	for (int round = 0; round < 10; round++) {
		collect_by_polling(round % 2);
		pair_run(&reversed, SEND, .offset = LENGTH, .length = 8);
	}
	expect_quiet(s->request_evd);
	peer_sync(s);
	if (!s->active)
		post(s, RECV, .length = 8);
	expect_done(s, s->active ? WRITE : RECV, 0, 8);
}

CASE(outcome, writes_follow_send, CONNECTED, RELIED_ON,
     "Writes with a key that has been in use do not overtake a send that waits for its receive.",
     .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	const size_t count = s->depth - 1U, size = 8 * count;

	use_key(s, WRITE, 3);
	if (s->active) {
		pattern_fill(s->buffer->bytes, size, 1);
		post(s, SEND, .no_iov = true, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
		post_many(s, WRITE, count, 8);
		expect_quiet(s->request_evd);
	}
	peer_sync(s);
	if (s->active) {
		expect_many_done(s, WRITE, count, 8);
	} else {
		expect_blank(s->buffer->bytes, size);
		post(s, RECV, .no_iov = true);
		expect_done(s, RECV, 0, 0);
	}
	pair_run(s, SEND, .offset = size);
	expect_pattern(s->buffer->bytes, size, 1);
}

CASE(outcome, drain_outlasts_backlog, CONNECTED, ADVISED,
     "A graceful disconnect waits seconds for a send to be received, also while it posts no receive for its peer's.",
     .needs = LATE_RECEIVE)
{
	role_allow_time(2);
	prepare_long(s, s->active);
	post(s, SEND, .offset = s->active ? 0 : LONG, .length = s->active ? LONG : 8);
	peer_sync(s);
	if (s->active) {
		usleep(QUIET_TIME);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	} else {
		usleep(VERY_LATE);
		post(s, RECV, .length = LONG);
	}
	expect_done(s, s->active ? SEND : RECV, 0, LONG);
	expect_pattern(s->buffer->bytes, LONG, 1);
	peer_sync(s);
}

CASE(outcome, receiver_dies, CONNECTED, RELIED_ON,
     "If the receiver dies with nothing received, a graceful disconnect gives BROKEN or a send fails.",
     .needs = LATE_RECEIVE, .cites = "any-program")
{
	allow_for_silent_death(s);
	if (s->active) {
		post_messages(s);
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	}
	peer_sync(s);
	if (!s->active) {
		usleep(QUIET_TIME);
		role_kill_self();
	}

	expect(ends_broken(s) || !count_successes(s, SEND, messages(s)));
}

CASE(outcome, crossed_disconnects, CONNECTED, RELIED_ON,
     "When both ends disconnect gracefully, each send that succeeds reaches a late receive.",
     .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	role_allow_time(2);
	if (s->active)
		post_messages(s);
	peer_sync(s);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	if (!s->active) {
		usleep(VERY_LATE);
		post_many(s, RECV, messages(s), LENGTH);
	}
	expect_closed(s);

	const size_t own = count_successes(s, s->active ? SEND : RECV, messages(s));
	const size_t peers = peer_swap(s, own);

	if (s->active)
		expect_le(own, peers);
	expect_pattern(s->buffer->bytes, own * LENGTH, 1);
}

TABLE(outcome, sender_leaves, exits, CONNECTED, RELIED_ON,
      "Sends that have completed reach a receiver that keeps posting, also if the sender then leaves.",
      .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	if (s->active) {
		post_messages(s);
		expect_many_done(s, SEND, messages(s), LENGTH);
		side_leave(s, row->kind);
		return;
	}
	for (size_t i = 0; i < messages(s); i++) {
		usleep(10 * MILLISECOND);
		post(s, RECV, .offset = i * LENGTH, .length = LENGTH, .cookie = i);
		expect_done(s, RECV, i, LENGTH);
	}
	expect_pattern(s->buffer->bytes, messages(s) * LENGTH, 1);
	expect_closed(s);
}

CASE(outcome, write_passes_waiting_sends, CONNECTED, RELIED_ON,
     "However much waits for a receive in one direction, a write in the other completes.",
     .needs = LATE_RECEIVE, .cites = "any-program")
{
	if (!s->active) {
		const size_t part = MIN(20 * MIB, s->ia_attr.max_message_size / SEGMENTS);
		const struct region *source = region_new(s, part, s->pz, DAT_MEM_PRIV_ALL_FLAG);
		DAT_LMR_TRIPLET parts[SEGMENTS];

		for (size_t i = 0; i < s->segments; i++)
			parts[i] = segment(source, 0, part);
		post(s, SEND, .iov = parts, .segments = s->segments);
	}
	peer_sync(s);
	if (s->active) {
		usleep(QUIET_TIME);
		post(s, WRITE, .length = 8);
		expect_done(s, WRITE, 0, 8);
	}
	peer_sync(s);
}

TABLE(outcome, receiver_leaves, exits, CONNECTED, RELIED_ON,
      "If the receiver leaves with nothing received, its peer's sends fail or it gets BROKEN.",
      .needs = LATE_RECEIVE, .cites = "any-program")
{
	if (s->active)
		post_messages(s);
	peer_sync(s);
	if (!s->active) {
		usleep(QUIET_TIME);
		side_leave(s, row->kind);
		return;
	}
	expect(ends_broken(s) || !count_successes(s, SEND, messages(s)));
}

MATRIX(outcome, nothing_lost, transfers, exits, CONNECTED, ADVISED,
       "A peer that leaves when every request has been carried out gives DISCONNECTED, not BROKEN.")
{
	pair_transfer(s, row->op, .length = LENGTH);
	if (s->active) {
		expect_disconnected(s);
		return;
	}
	usleep(QUIET_TIME); /* for acknowledgements */
	side_leave(s, column->kind);
}

TABLE(outcome, nothing_lost_after_waiting, exits, CONNECTED, ADVISED,
      "A peer that leaves gives DISCONNECTED, also if messages once had to wait for its receives.",
      .needs = LATE_RECEIVE)
{
	if (s->active)
		post_messages(s);
	peer_sync(s);
	if (s->active) {
		expect_many_done(s, SEND, messages(s), LENGTH);
		expect_disconnected(s);
		return;
	}
	usleep(QUIET_TIME);
	post_many(s, RECV, messages(s), LENGTH);
	expect_many_done(s, RECV, messages(s), LENGTH);
	usleep(QUIET_TIME); /* for acknowledgements */
	side_leave(s, row->kind);
}

static const struct {
	struct row row;
	bool is_sender;
} leavers[] = { { ROW("sender"), true }, { ROW("receiver"), false } };

static void leave_half_sent(struct side *s, bool leaves, enum exit_kind how)
{
	prepare_long(s, s->active);
	if (s->active)
		post(s, SEND, .length = LONG);
	peer_sync(s);
	if (leaves) {
		usleep(QUIET_TIME);
		side_leave(s, how);
		return;
	}
	if (how == EXIT_BY_KILL)
		expect_closed(s);
	else
		expect_disconnected(s);
	if (s->active)
		expect_end(s, SEND, 0, CONNECTION_ERRORS);
}

MATRIX(outcome, half_sent, leavers, exits, CONNECTED, ADVISED,
       "If one end leaves while a long send waits for its receive, the send is flushed. No success is lost, so only a kill may give BROKEN.",
       .needs = LATE_RECEIVE | WRITE_PLACED)
{
	CHECK(leave_half_sent(s, s->active == row->is_sender, column->kind));
}

CASE(exit, after_many_ias, PAIR, ADVISED,
     "The exit of a process that has opened and closed hundreds of IAs ends an early connection in order.",
     .needs = LATE_RECEIVE | WRITE_PLACED)
{
	role_allow_time(2);
	/* So that IAs have been closed both before and after this one. */
	side_close(s);
	side_open(s);
	pair_agree_limits(s);
	pair_connect(s);
	for (int i = 0; !s->active && i < 300; i++)
		must(object_free(object_new(s, DAT_HANDLE_TYPE_IA), DAT_HANDLE_TYPE_IA));
	CHECK(leave_half_sent(s, !s->active, EXIT_BY_EXIT));
}

CASE(outcome, very_late_receive, CONNECTED, RELIED_ON,
     "A send that has waited seconds for its receive leaves no mark on the disconnect.",
     .needs = LATE_RECEIVE, .cites = "any-program")
{
	role_allow_time(2);
	if (s->active) {
		post(s, SEND, .length = LENGTH);
	} else {
		usleep(VERY_LATE);
		post(s, RECV, .length = LENGTH);
	}
	expect_done(s, s->active ? SEND : RECV, 0, LENGTH);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
}
