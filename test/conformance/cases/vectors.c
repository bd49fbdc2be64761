/* SPDX-License-Identifier: BSD-2-Clause */
/* Vectors at their extremes: as many segments as a provider takes, and segments of nothing. */
#include "test/conformance/cases/cases.h"

enum {
	WIDEST = 64,
	PART = 100
};

static void connect_wide(struct side *s)
{
	s->segments = (uint16_t)at_most(WIDEST, s->ia_attr.max_iov_segments_per_dto);
	pair_agree_limits(s);

	const DAT_EP_ATTR attr = ep_attributes(s);

	side_replace_ep(s, &attr);
	side_grow_buffer(s, (size_t)(s->depth + 1) * WIDEST * PART);
	pair_connect(s);
}

/* Every other message has them all. */
static size_t segments_of(const struct side *s, size_t round, size_t message)
{
	const size_t all = s->segments;

	return message % 2 ? all - pattern_byte(round, message) % all : all;
}

/* Last first, so that no two can be joined. */
static void lay_out(const struct side *s, size_t message, DAT_LMR_TRIPLET iov[WIDEST])
{
	for (size_t i = 0; i < s->segments; i++)
		iov[i] = segment(s->buffer, ((message + 1) * WIDEST - i) * PART, PART);
}

static void post_burst(const struct side *s, size_t round)
{
	DAT_LMR_TRIPLET iov[WIDEST];

	/* The sends wait for it, and so go out together. */
	if (s->active)
		post(s, READ, .length = 8);
	for (size_t message = 1; message < s->depth; message++) {
		const size_t count = s->active ? segments_of(s, round, message) : s->segments;

		lay_out(s, message, iov);
		for (size_t i = 0; s->active && i < count; i++)
			pattern_fill((void *)(uintptr_t)iov[i].virtual_address, PART,
				     round + message * WIDEST + i);
		post(s, s->active ? SEND : RECV, .iov = iov, .segments = (DAT_COUNT)count,
		     .length = count * PART, .cookie = message,
		     .flags = s->active && message == 1 ? DAT_COMPLETION_BARRIER_FENCE_FLAG : 0);
	}
}

static void collect_burst(const struct side *s, size_t round)
{
	DAT_LMR_TRIPLET iov[WIDEST];

	if (s->active)
		expect_done(s, READ, 0, 8);
	for (size_t message = 1; message < s->depth; message++) {
		const size_t count = segments_of(s, round, message);

		expect_done(s, s->active ? SEND : RECV, message, count * PART);
		lay_out(s, message, iov);
		for (size_t i = 0; i < count; i++)
			expect_pattern((void *)(uintptr_t)iov[i].virtual_address, PART,
				       round + message * WIDEST + i);
	}
}

CASE(transfer, widest_vectors, PAIR, ADVISED,
     "Bursts of sends with up to all the segments that the IA allows arrive whole and in order.",
     .needs = VECTOR_RETURNED)
{
	connect_wide(s);
	for (size_t round = 0; round < 40; round++) {
		if (!s->active)
			post_burst(s, round);
		peer_sync(s);
		if (s->active)
			post_burst(s, round);
		collect_burst(s, round);
	}
}

static const struct {
	struct row row;
	size_t length;
} lengths[] = { { ROW("small"), 8 }, { ROW("large"), BUFFER_SIZE } };

MATRIX(transfer, blank_segment, transfers, lengths, CONNECTED, ADVISED,
       "A segment of length 0 is passed over, even if it has no address and no key.")
{
	DAT_LMR_TRIPLET iov[] = { { 0 }, segment(s->buffer, 0, column->length) };
	const DAT_COUNT limit = row->op == READ	   ? s->ia_attr.max_iov_segments_per_rdma_read
				: row->op == WRITE ? s->ia_attr.max_iov_segments_per_rdma_write
						   : s->segments;

	need_at_least((int64_t)pair_least(s, (size_t)limit), ARRAY_SIZE(iov), "segments in a DTO");
	/* A provider may take another way with a key that it has seen. */
	for (int round = 0; round < 3; round++)
		pair_transfer(s, row->op, .iov = iov, .segments = ARRAY_SIZE(iov),
			      .length = column->length);
}
