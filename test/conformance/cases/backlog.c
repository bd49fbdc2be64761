/* SPDX-License-Identifier: BSD-2-Clause */
/* A provider whose sends complete before they have a receive: how many, and what they are worth. */
#include "test/conformance/cases/cases.h"

#define LENGTH (4 * KIB)

/* A provider may give a window only to connections that show a need for it. */
static void use_and_end_connection(struct side *s)
{
	pair_connect(s);
	for (int i = 0; i < 2; i++)
		pair_run(s, SEND, .length = BUFFER_SIZE);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_reset(s->ep));
}

static void be_refused(struct side *s)
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (s->active)
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
	else
		must(dat_cr_reject(cr, 0, NULL));
	s->ep = ep_new(s);
}

static const struct {
	struct row row;
	size_t refused, gone, open;
} neighbours[] = { { ROW("alone") },
		   { ROW("after_refusals"), .refused = 3 },
		   { ROW("after_many"), .gone = 150 },
		   { ROW("among_many"), .open = 100 } };

TABLE(backlog, window, neighbours, PAIR, ADVISED,
      "In each direction, about a window of sends completes with no receive, and again once those have been received.",
      .needs = LATE_RECEIVE)
{
	const size_t window = need_send_window(s);

	role_allow_time(2);
	for (size_t i = 0; i < row->refused; i++)
		be_refused(s);
	for (size_t i = 0; i < row->gone; i++)
		use_and_end_connection(s);
	for (size_t i = 0; i <= row->open; i++) {
		s->ep = ep_new(s);
		pair_connect(s);
	}
	pair_fill_windows(s, window, LENGTH);
}

CASE(backlog, windows_at_once, PAIR, ADVISED,
     "Several connections of an IA each hold a window of sends at the same time, and all arrive.",
     .needs = LATE_RECEIVE)
{
	const size_t count = MIN(need_send_window(s), MIB) / LENGTH * 3 / 4;
	DAT_EP_HANDLE eps[5];

	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		s->ep = eps[i] = ep_new(s);
		pair_connect(s);
		for (size_t sent = 0; s->active && sent < count; sent++) {
			pattern_fill(s->buffer->bytes, LENGTH, i * count + sent);
			post(s, SEND, .length = LENGTH);
			expect_done(s, SEND, 0, LENGTH);
		}
	}
	peer_sync(s);
	usleep(QUIET_TIME);
	for (size_t i = 0; !s->active && i < ARRAY_SIZE(eps) * count; i++) {
		s->ep = eps[i / count];
		post(s, RECV, .length = LENGTH);
		expect_done(s, RECV, 0, LENGTH);
		expect_pattern(s->buffer->bytes, LENGTH, i);
	}
	peer_sync(s);
}

CASE(backlog, long_messages, CONNECTED, ADVISED,
     "The window also holds messages that a provider would rather copy straight to their receives.",
     .needs = LATE_RECEIVE)
{
	const size_t window = need_send_window(s), length = pair_least(s, window) / 6;

	side_grow_buffer(s, length);
	pair_fill_windows(s, window, length);
}

CASE(backlog, ends_in_a_message, CONNECTED, ADVISED,
     "A receiver that has only a part of a message when its sender is killed gets BROKEN, as that send may have completed.",
     .needs = LATE_RECEIVE | IP_ADDRESSES)
{
	need_send_window(s);
	prepare_long(s, s->active);
	if (s->active) {
		post(s, SEND, .length = 8);
		post(s, SEND, .length = LONG, .cookie = 1);
		expect_done(s, SEND, 0, 8);
		usleep(scaled(4 * QUIET_TIME));
		role_kill_self();
	}
	peer_finish(s);
	usleep(QUIET_TIME);
	post_many(s, RECV, 1, 8);
	post(s, RECV, .length = LONG, .cookie = 1);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	expect_done(s, RECV, 0, 8);
	expect_end(s, RECV, 1, CONNECTION_ERRORS);
}

TABLE(backlog, at_both_ends, exits, CONNECTED, ADVISED,
      "If a peer leaves while messages wait at both ends, its own still reach late receives, and the loss of the others gives BROKEN.",
      .needs = LATE_RECEIVE)
{
	const size_t count = 3;

	need_send_window(s);
	pattern_fill(s->buffer->bytes, count * LENGTH, s->active);
	post_many(s, SEND, count, LENGTH);
	expect_many_done(s, SEND, count, LENGTH);
	peer_sync(s);
	if (s->active) {
		usleep(scaled(QUIET_TIME));
		side_leave(s, row->kind);
		return;
	}
	peer_finish(s);
	usleep(QUIET_TIME);
	/* Nor does a send that comes too late destroy them. */
	post(s, SEND, .offset = count * LENGTH, .length = 8);
	post_many(s, RECV, count, LENGTH);
	expect_many_done(s, RECV, count, LENGTH);
	expect_pattern(s->buffer->bytes, count * LENGTH, true);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}
