/* SPDX-License-Identifier: BSD-2-Clause */
/* A disconnect in the middle of a stream. */
#include "test/conformance/cases/cases.h"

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

/* The number of pieces of that length that have landed whole, from the first on. */
static size_t count_landed(const struct side *s, size_t length)
{
	const size_t total = s->depth * length;
	uint8_t *pattern = malloc(total);
	size_t at = 0;

	expect(pattern != NULL);
	pattern_fill(pattern, total, 1);
	while (at < total && s->buffer->bytes[at] == pattern[at])
		at++;
	free(pattern);
	return at / length;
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

MATRIX(outcome, interrupted, transfers, interruptions, PAIR, RELIED_ON,
       "A disconnect in the middle of a stream puts no wrong byte anywhere, and unless the connection breaks, each success has landed. A software target that leaves confirms all that has.",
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
	const bool is_confirmed = pair_least(s, confirms_at_close(s)) && !column->by_initiator;

	if (is_source(s, row->op))
		return;
	if (row->op != READ && is_confirmed)
		expect_ge(peers, count_landed(s, length));
	if (row->op == SEND && trusts_peer)
		expect_le(peers, own);
	expect_landed(s, MAX(own, trusts_peer ? peers : 0) * length, s->depth * length);
}

static const struct {
	struct row row;
	bool by_initiator;
} drainers[] = { { ROW("initiator"), true }, { ROW("target"), false } };

MATRIX(outcome, orderly_under_load, transfers, drainers, PAIR, ADVISED,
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
