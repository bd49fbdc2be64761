/* SPDX-License-Identifier: BSD-2-Clause */
/* Random bursts of requests in both directions at once, checked against a model. */
#include "test/conformance/cases/cases.h"

/*
 * Both roles draw both bursts. A buffer's first half is a source and never changes, and each
 * request has its own place in a second half, so that the order of landing is free.
 */
enum {
	HALF = 640 << 10,
	BURST_MAX = 12,
	GAP_MAX = 5,
};

struct pieces {
	size_t count, offsets[SEGMENTS], lengths[SEGMENTS];
};

struct transfer {
	struct work work;
	struct pieces source, sink;
};

struct burst {
	size_t count;
	struct transfer transfers[BURST_MAX];
};

/* What both roles can do. */
struct means {
	size_t write_segments, read_segments;
	bool has_immediate;
	DAT_COMPLETION_FLAGS flags;
};

static uint8_t peers_source[HALF], expected_sink[HALF];

/* Lays that many bytes out from *next on, in pieces with gaps between them. */
static struct pieces draw_pieces(size_t *next, size_t length, size_t most)
{
	struct pieces pieces = { .count = 1 + below(most) };

	for (size_t i = 0; i < pieces.count; i++) {
		/* A last piece of a few bytes splits the word that providers store last. */
		const size_t rest = i + 1 == pieces.count ? 0
				    : below(3)		  ? below(length + 1)
							  : below(MIN(length, (size_t)9) + 1);

		pieces.offsets[i] = *next + below(GAP_MAX + 1);
		pieces.lengths[i] = length - rest;
		*next = pieces.offsets[i] + pieces.lengths[i];
		length = rest;
	}
	return pieces;
}

/* next_sink has the first free byte at each role. False if there is no room. */
static bool draw_transfer(const struct side *s, const struct means *means, size_t longest,
			  bool poster, size_t next_sink[2], struct transfer *out)
{
	const enum op op = (enum op)(SEND + below(means->has_immediate ? 4 : 3));
	const size_t length = 1 + below(longest >> below(4));
	const size_t span = length + (size_t)SEGMENTS * GAP_MAX;
	const size_t local = op == SEND	  ? s->segments
			     : op == READ ? means->read_segments
					  : means->write_segments;
	size_t *sink = &next_sink[op == READ ? poster : !poster], source = below(HALF - span);

	if (*sink + span > 2 * (size_t)HALF)
		return false;
	out->work = (struct work){ .op = op, .length = length, .immediate = (uint32_t)source };
	out->work.flags = means->flags & ((below(3) ? 0U : DAT_COMPLETION_SUPPRESS_FLAG) |
					  (below(6) ? 0U : DAT_COMPLETION_BARRIER_FENCE_FLAG));
	out->source = draw_pieces(&source, length, op == READ ? 1 : local);
	out->sink = draw_pieces(sink, length, op == READ || op == SEND ? local : 1);
	return true;
}

static void model_landing(const struct transfer *transfer)
{
	static uint8_t message[HALF];
	const struct pieces *source = &transfer->source, *sink = &transfer->sink;

	for (size_t i = 0, done = 0; i < source->count; done += source->lengths[i++])
		memcpy(message + done, peers_source + source->offsets[i], source->lengths[i]);
	for (size_t i = 0, done = 0; i < sink->count; done += sink->lengths[i++])
		memcpy(expected_sink + sink->offsets[i] - HALF, message + done, sink->lengths[i]);
}

/* Fills in each role's burst, and what both will do to this role's memory. */
static void draw_bursts(const struct side *s, const struct means *means, size_t longest,
			struct burst bursts[2])
{
	size_t next_sink[2] = { HALF, HALF };

	bursts[0].count = bursts[1].count = 0;
	for (size_t i = 0; i < MIN((size_t)BURST_MAX, (size_t)s->depth - 1); i++) {
		for (int poster = 0; poster < 2; poster++) {
			struct transfer *next = &bursts[poster].transfers[bursts[poster].count];

			if (!below(4) || !draw_transfer(s, means, longest, poster, next_sink, next))
				continue;
			next->work.cookie = bursts[poster].count++;
			if ((poster == s->active) == (next->work.op == READ))
				model_landing(next);
		}
	}
}

static void post_pieces(const struct side *s, struct work work, const struct pieces *local,
			size_t far_offset)
{
	DAT_LMR_TRIPLET iov[SEGMENTS];

	for (size_t i = 0; i < local->count; i++)
		iov[i] = segment(s->buffer, local->offsets[i], local->lengths[i]);
	work.iov = iov;
	work.segments = (DAT_COUNT)local->count;
	work.offset = far_offset;
	must(post_work(s, s->ep, &work));
}

/* An empty send ends each burst, so that its writes have landed when that arrives. */
static void post_requests(const struct side *s, const struct burst *own)
{
	for (const struct transfer *at = own->transfers; at < own->transfers + own->count; at++)
		post_pieces(s, at->work, at->work.op == READ ? &at->sink : &at->source,
			    (at->work.op == READ ? at->source : at->sink).offsets[0]);
	post(s, SEND, .no_iov = true, .cookie = BURST_MAX);
}

static void post_receives(const struct side *s, const struct burst *peers)
{
	for (size_t i = 0; i < peers->count; i++) {
		const struct transfer *at = &peers->transfers[i];

		if (at->work.op == SEND)
			post_pieces(s, (struct work){ RECV, .cookie = i }, &at->sink, 0);
		else if (at->work.op == WRITE_IMMED)
			post(s, RECV, .length = 1, .cookie = i);
	}
	post(s, RECV, .length = 1, .cookie = BURST_MAX);
}

static void collect(const struct side *s, const struct burst *own, const struct burst *peers)
{
	for (size_t i = 0; i < peers->count; i++) {
		const struct work *work = &peers->transfers[i].work;

		if (work->op == SEND)
			expect_done(s, RECV, i, work->length);
		else if (work->op == WRITE_IMMED)
			expect_immediate(s, i, work->length, work->immediate);
	}
	expect_done(s, RECV, BURST_MAX, 0);
	for (size_t i = 0; i < own->count; i++) {
		const struct work *work = &own->transfers[i].work;

		if (!(work->flags & DAT_COMPLETION_SUPPRESS_FLAG))
			expect_done(s, work->op, i, work->length);
	}
	expect_done(s, SEND, BURST_MAX, 0);
}

static struct means agree_means(const struct side *s)
{
	const DAT_EP_ATTR attr = ep_attributes(s);
	struct means means = { .write_segments = pair_least(s, (size_t)attr.max_rdma_write_iov) };

	means.read_segments = pair_least(s, (size_t)attr.max_rdma_read_iov);
	means.has_immediate = pair_least(s, feature_is_offered(s, IMMEDIATE_DATA));
	means.flags = s->provider_attr.completion_flags_supported;
	return means;
}

static const struct {
	struct row row;
	size_t longest, rounds;
} sizes[] = { { ROW("small"), 200, 60 },
	      { ROW("medium"), 20000, 30 },
	      { ROW("large"), 500000, 10 } };

static const struct {
	struct row row;
	bool receives_late;
} timings[] = { { ROW("ready"), false }, { ROW("late", .needs = LATE_RECEIVE), true } };

MATRIX(model, duplex, sizes, timings, CONNECTED, RELIED_ON,
       "While both ends post at once, and wait, poll or sleep, both buffers hold what a model says.",
       .cites = "any-program")
{
	const struct means means = agree_means(s);
	static struct burst bursts[2];

	side_grow_buffer(s, 2 * (size_t)HALF);
	pattern_fill(s->buffer->bytes, HALF, s->active);
	pattern_fill(peers_source, HALF, !s->active);
	memset(expected_sink, BLANK, HALF);
	pair_expose(s, s->buffer);
	for (size_t round = 0; round < row->rounds; round++) {
		const size_t manners = below(16), manner = s->active ? manners % 4 : manners / 4;

		draw_bursts(s, &means, row->longest, bursts);
		if (!column->receives_late)
			post_receives(s, &bursts[!s->active]);
		peer_sync(s);
		post_requests(s, &bursts[s->active]);
		if (manner & 1)
			usleep(2 * MILLISECOND);
		if (column->receives_late)
			post_receives(s, &bursts[!s->active]);
		collect_by_polling(manner & 2);
		collect(s, &bursts[s->active], &bursts[!s->active]);
		expect_bytes(s->buffer->bytes + HALF, expected_sink, HALF);
	}
	peer_sync(s);
	expect_pattern(s->buffer->bytes, HALF, s->active);
	expect_empty(s->request_evd);
	expect_empty(s->recv_evd);
}
