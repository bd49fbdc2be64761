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

/* Collects the completions of post_many(), and gives the number of successes. */
static size_t count_successes(const struct side *s, enum op op, size_t count)
{
	size_t successes = 0;

	for (size_t i = 0; i < count; i++)
		successes += expect_end(s, op, i, DAT_DTO_SUCCESS, CONNECTION_ERRORS);
	return successes;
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

	const DAT_EVENT end = expect_event(s->conn_evd, DAT_CONNECTION_EVENT_DISCONNECTED,
					   DAT_CONNECTION_EVENT_BROKEN);
	const size_t sent = count_successes(s, SEND, messages(s));

	expect(!sent || end.event_number == DAT_CONNECTION_EVENT_BROKEN);
}

CASE(outcome, crossed_disconnects, CONNECTED, RELIED_ON,
     "When both ends disconnect gracefully, each send that succeeds reaches a late receive.",
     .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	if (s->active)
		post_messages(s);
	peer_sync(s);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	if (!s->active) {
		usleep(1500 * MILLISECOND);
		post_many(s, RECV, messages(s), LENGTH);
	}
	expect_closed(s);

	const size_t own = count_successes(s, s->active ? SEND : RECV, messages(s));
	const size_t peers = peer_swap(s, own);

	if (s->active)
		expect_le(own, peers);
	expect_pattern(s->buffer->bytes, own * LENGTH, 1);
}

static void leave_abruptly(struct side *s)
{
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
}

static void leave_by_free(struct side *s)
{
	must(dat_ep_free(s->ep));
}

static void leave_by_exit(struct side *s)
{
	(void)s;
	role_exit();
}

static const struct {
	struct row row;
	void (*leave)(struct side *s);
} departures[] = {
	{ ROW("disconnect"), leave_abruptly },
	{ ROW("ep_free"), leave_by_free },
	{ ROW("ia_close"), side_close },
	{ ROW("exit"), leave_by_exit },
};

TABLE(outcome, sender_leaves, departures, CONNECTED, RELIED_ON,
      "Sends that have completed reach a receiver that keeps posting, also if the sender then leaves.",
      .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	if (s->active) {
		post_messages(s);
		expect_many_done(s, SEND, messages(s), LENGTH);
		row->leave(s);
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
