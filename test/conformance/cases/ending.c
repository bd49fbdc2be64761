/* SPDX-License-Identifier: BSD-2-Clause */
/* What a success is worth when the connection then ends, and what may hold up a request. */
#include "test/conformance/cases/cases.h"

enum {
	MESSAGES_MAX = 10,
	LENGTH = 1000,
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
		usleep(4200 *
		       MILLISECOND); /* longer than one would wait for a sender that has left */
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

static const struct request_kind last_requests[] = { { SEND_ROW }, { WRITE_ROW }, { READ_ROW } };

MATRIX(outcome, nothing_lost, last_requests, exits, CONNECTED, ADVISED,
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

static const struct {
	struct row row;
	size_t receives;
} receivers[] = { { ROW("absent"), 0 }, { ROW("slow"), 3 } };

TABLE(outcome, outlasts_sender, receivers, CONNECTED, RELIED_ON,
      "Once the sender has left, a slow receiver gets each send that succeeded, and one that posts nothing still gets its closing event.",
      .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	const size_t count = 3;

	role_allow_time(2);
	if (s->active) {
		post_many(s, SEND, count, LENGTH);
		usleep(QUIET_TIME);
		side_leave(s, EXIT_BY_DISCONNECT);
	}

	const size_t sent = peer_swap(s, s->active ? count_successes(s, SEND, count) : 0);

	if (s->active)
		return;
	for (size_t i = 0; i < MIN(sent, row->receives); i++) {
		usleep(1100 * MILLISECOND);
		post(s, RECV, .length = LENGTH, .cookie = i);
		expect_done(s, RECV, i, LENGTH);
	}
	expect(ends_broken(s) || sent <= row->receives);
}

static const struct {
	struct row row;
	bool by_initiator;
	DAT_CLOSE_FLAGS how;
} interruptions[] = {
	{ ROW("initiator"), true, DAT_CLOSE_ABRUPT_FLAG },
	{ ROW("target"), false, DAT_CLOSE_ABRUPT_FLAG },
	{ ROW("target_gracefully"), false, DAT_CLOSE_GRACEFUL_FLAG },
};

/* Of `total` bytes, the first are the pattern's, and each other one is that or untouched. */
static void expect_landed(const struct side *s, size_t first, size_t total)
{
	const uint8_t *bytes = s->buffer->bytes;
	uint8_t *pattern = malloc(total);
	size_t at = first;

	expect(pattern != NULL);
	pattern_fill(pattern, total, 1);
	expect_bytes(bytes, pattern, first);
	while (at < total && (bytes[at] == BLANK || bytes[at] == pattern[at]))
		at++;
	expect_eq(at, total);
	free(pattern);
}

/* For both roles: connects, and returns when a queue full of requests is under way. */
static void start_stream(struct side *s, enum op op, uint16_t count, size_t length)
{
	pair_deepen(s, count);
	side_grow_buffer(s, s->depth * length);
	if (is_source(s, op))
		pattern_fill(s->buffer->bytes, s->depth * length, 1);
	pair_connect(s);
	if (!s->active && op == SEND)
		post_many(s, RECV, s->depth, length);
	peer_sync(s);
	if (s->active)
		post_many(s, op, s->depth, length);
	else
		usleep(MILLISECOND / 2); /* for the stream to begin */
}

MATRIX(outcome, interrupted, last_requests, interruptions, PAIR, RELIED_ON,
       "A disconnect in the middle of a stream puts no wrong byte anywhere, and unless the connection breaks, each success has landed.",
       .cites = "any-program")
{
	const size_t length = 50001;

	start_stream(s, row->op, 100, length);
	if (s->active == column->by_initiator)
		must(dat_ep_disconnect(s->ep, column->how));

	const bool is_whole = pair_least(s, !ends_broken(s)) || column->how;
	const size_t own = s->active || row->op == SEND
				   ? count_successes(s, s->active ? row->op : RECV, s->depth)
				   : 0;
	const size_t peers = peer_swap(s, own);
	const bool trusts_peer = pair_least(s, feature_is_offered(s, WRITE_PLACED)) && is_whole;

	if (is_source(s, row->op))
		return;
	if (row->op == SEND && trusts_peer)
		expect_le(peers, own);
	expect_landed(s, MAX(own, trusts_peer ? peers : 0) * length, s->depth * length);
}

static const struct {
	struct row row;
	bool by_initiator;
} drainers[] = { { ROW("initiator"), true }, { ROW("target"), false } };

MATRIX(outcome, orderly_under_load, last_requests, drainers, PAIR, ADVISED,
       "A graceful disconnect in the middle of a stream gives both ends DISCONNECTED, and each success has landed.",
       .needs = LATE_RECEIVE | WRITE_PLACED)
{
	const size_t length = 150001;

	start_stream(s, row->op, 30, length);
	if (s->active == column->by_initiator)
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_disconnected(s);

	const size_t own = s->active ? count_successes(s, row->op, s->depth) : 0;
	const size_t successes = own + peer_swap(s, own);

	if (column->by_initiator)
		expect_eq(successes, s->depth);
	if (!s->active && row->op == SEND)
		expect_ge(count_successes(s, RECV, s->depth), successes);
	if (!is_source(s, row->op))
		expect_landed(s, successes * length, s->depth * length);
}
