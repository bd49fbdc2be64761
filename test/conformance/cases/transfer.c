/* SPDX-License-Identifier: BSD-2-Clause */
/* Sends, receives, RDMA writes and reads: sizes, segments and queues. */
#include "test/conformance/cases/cases.h"

/* Each row tries the sizes just below, at and just above its own. */
static const struct {
	struct row row;
	size_t size;
} sizes[] = {
	{ ROW("1"), 1 },    { ROW("64"), 64 },	    { ROW("256"), 256 },
	{ ROW("1k"), KIB }, { ROW("4k"), 4 * KIB }, { ROW("64k"), 64 * KIB },
	{ ROW("1m"), MIB }, { ROW("8m"), 8 * MIB }, { ROW("64m"), 64 * MIB },
};

MATRIX(transfer, size, requests, sizes, CONNECTED, REQUIRED,
       "Exactly the bytes named are moved, and the completions give their length.",
       .cites = "@.data @.cookie")
{
	size_t limit = row->op == SEND ? s->ia_attr.max_message_size : s->ia_attr.max_rdma_size;

	if (column->size >= limit)
		role_skip("the IA moves at most %zu bytes at once", limit);
	side_grow_buffer(s, column->size + 8);
	pair_expose(s, s->buffer);
	for (size_t step = 0; step < 3; step++)
		pair_transfer(s, row->op, .offset = 3 * step, .length = column->size - 1 + step,
			      .cookie = UINT64_MAX - step, .immediate = 0x81020304);
}

TABLE(transfer, every_small_size, requests, CONNECTED, REQUIRED,
      "Every length up to 300 bytes is moved exactly, at every alignment.", .cites = "@.data")
{
	for (size_t length = 1; length <= 300; length++)
		pair_transfer(s, row->op, .offset = length / 8 % 16, .length = length);
}

TABLE(transfer, powers_of_two, requests, CONNECTED, REQUIRED,
      "Lengths at and around each power of two, less any likely header, are moved exactly.",
      .cites = "@.data")
{
	static const size_t shortfalls[] = { 0, 1, 8, 9, 20, 56, 63, 64, 65, 72 };

	side_grow_buffer(s, MIB);
	pair_expose(s, s->buffer);
	for (size_t size = 512; size < MIB; size *= 2)
		for (size_t i = 0; i < ARRAY_SIZE(shortfalls); i++)
			pair_transfer(s, row->op, .length = size + 1 - shortfalls[i]);
}

TABLE(transfer, empty, requests, CONNECTED, REQUIRED,
      "No segments and a null vector make a valid, empty transfer.", .cites = "@.data")
{
	pair_transfer(s, row->op, .no_iov = true, .cookie = 1);
	pair_ping(s);
}

TABLE(transfer, empty_in_used_slot, requests, CONNECTED, REQUIRED,
      "An empty request moves nothing, whatever went before it in the queue.", .cites = "@.data")
{
	for (int round = 0; s->active && round < 4; round++) {
		post_many(s, READ, s->depth, 100);
		expect_many_done(s, READ, s->depth, 100);
	}
	pair_transfer(s, row->op, .no_iov = true);
}

static void expect_operation(DAT_EVENT event, enum op op, bool immediate)
{
	static const uint32_t operations[] = {
		[RECV] = DAT_DTO_RECEIVE,
		[SEND] = DAT_DTO_SEND,
		[WRITE] = DAT_DTO_RDMA_WRITE,
		[READ] = DAT_DTO_RDMA_READ,
		[WRITE_IMMED] = DAT_IB_DTO_RDMA_WRITE_IMMED,
	};
	uint32_t operation = op == RECV && immediate ? DAT_IB_DTO_RECV_IMMED : operations[op];

	if (event.event_data.dto_completion_event_data.operation != operation)
		role_fail("the completion's operation", dto_operation_name(operation),
			  describe_event(&event).text);
}

TABLE(transfer, operation, requests, CONNECTED, HEADERS,
      "A completion names its operation, at both ends.")
{
	if (!s->active)
		post(s, RECV, .length = 8);
	peer_sync(s);
	if (s->active) {
		post(s, row->op, .length = 8);
		expect_operation(expect_done(s, row->op, 0, 8), row->op, false);
	} else if (row->op == SEND) {
		expect_operation(expect_done(s, RECV, 0, 8), RECV, false);
	} else if (row->op == WRITE_IMMED) {
		expect_operation(expect_immediate(s, 0, 8, 0), RECV, true);
	}
}

TABLE(transfer, request_length, requests, CONNECTED, RELIED_ON,
      "A request's completion gives its length too.", .cites = "open-mpi")
{
	for (size_t length = 1; length < BUFFER_SIZE; length *= 15)
		pair_transfer(s, row->op, .length = length);
}

TABLE(transfer, from_passive, requests, CONNECTED, REQUIRED,
      "The passive side posts requests just as the active one does.",
      .cites = "@.data ep_create.evds")
{
	pair_ping(s);
	s->active = !s->active;
	pair_transfer(s, row->op, .length = BUFFER_SIZE);
}

static const struct layout {
	struct row row;
	size_t lengths[SEGMENTS];
} layouts[] = {
	{ ROW("small"), { 1, 7, 3, 20 } },
	{ ROW("large"), { 4097, 1, 9000, 2047 } },
	{ ROW("with_empty"), { 0, 300, 0, 700 } },
	{ ROW("fragmented"), { 70001, 3, 140000, 33333 } },
};

/* Unaligned segments, each in an LMR of its own and allocated last first. Gives the total. */
static size_t scatter(struct side *s, const struct layout *layout, DAT_COUNT limit,
		      DAT_LMR_TRIPLET iov[SEGMENTS])
{
	size_t total = 0;

	s->segments = (uint16_t)at_most(s->segments, limit);
	pair_agree_limits(s);
	for (size_t i = s->segments; i-- > 0;) {
		size_t length = layout->lengths[i];

		iov[i] =
			segment(region_new(s, length + 1, s->pz, DAT_MEM_PRIV_ALL_FLAG), 1, length);
		total += length;
	}
	side_grow_buffer(s, total);
	pair_expose(s, s->buffer);
	return total;
}

static uint8_t *bytes_of(DAT_LMR_TRIPLET part)
{
	return (uint8_t *)(uintptr_t)part.virtual_address;
}

/* The first `length` bytes of the pattern are in the segments, and the rest is untouched. */
static void expect_scattered(const struct side *s, const DAT_LMR_TRIPLET iov[SEGMENTS],
			     size_t length)
{
	const uint8_t *expected = s->buffer->bytes;

	pattern_fill(s->buffer->bytes, length, 1);
	for (size_t i = 0; i < s->segments; i++) {
		size_t room = iov[i].segment_length, used = length < room ? length : room;

		expect_bytes(bytes_of(iov[i]), expected, used);
		expect_blank(bytes_of(iov[i]) + used, room - used);
		expected += used;
		length -= used;
	}
}

static const struct request_kind gatherers[] = {
	{ SEND_ROW },
	{ WRITE_ROW },
	{ WRITE_IMMED_ROW },
};

MATRIX(transfer, gather, gatherers, layouts, CONNECTED, REQUIRED,
       "Segments are gathered in the order of the vector.", .cites = "@.segments")
{
	DAT_LMR_TRIPLET iov[SEGMENTS];
	size_t total = scatter(s, column,
			       row->op == SEND ? SEGMENTS
					       : s->ia_attr.max_iov_segments_per_rdma_write,
			       iov),
	       done = 0;

	for (size_t i = 0; i < s->segments; i++)
		for (size_t at = 0; at < iov[i].segment_length; at++)
			bytes_of(iov[i])[at] = pattern_byte(1, done++);
	pair_run(s, row->op, .iov = iov, .segments = s->segments, .length = total);
	if (!s->active)
		expect_pattern(s->buffer->bytes, total, 1);
}

TABLE(transfer, scatter_recv, layouts, CONNECTED, REQUIRED,
      "A message fills a receive's segments in order, and leaves the rest untouched.",
      .cites = "ep_post_recv.segments ep_post_recv.cookie")
{
	DAT_LMR_TRIPLET iov[SEGMENTS];
	const size_t room = scatter(s, row, SEGMENTS, iov), length = room - MIN(room / 2, 10);

	if (!s->active)
		post(s, RECV, .iov = iov, .segments = s->segments);
	peer_sync(s);
	if (s->active) {
		pattern_fill(s->buffer->bytes, length, 1);
		post(s, SEND, .length = length);
		expect_done(s, SEND, 0, length);
	} else {
		expect_done(s, RECV, 0, length);
		expect_scattered(s, iov, length);
	}
}

TABLE(transfer, scatter_read, layouts, CONNECTED, REQUIRED, "A read fills its segments in order.",
      .needs = SCATTERED_READ, .cites = "ep_post_rdma_read.segments")
{
	DAT_LMR_TRIPLET iov[SEGMENTS];
	size_t total = scatter(s, row, s->ia_attr.max_iov_segments_per_rdma_read, iov);

	if (!s->active)
		pattern_fill(s->buffer->bytes, total, 1);
	pair_run(s, READ, .iov = iov, .segments = s->segments, .length = total);
	if (s->active)
		expect_scattered(s, iov, total);
}

static const struct request_kind every_post[] = {
	{ RECV_ROW },
	{ SEND_ROW },
	{ WRITE_ROW },
	{ READ_ROW },
};

TABLE(transfer, bad_vector, every_post, CONNECTED, REQUIRED,
      "A null vector, or a negative or excessive count of segments, is refused and leaves no trace.",
      .cites = "@.parameter")
{
	DAT_COUNT excess = s->ia_attr.max_iov_segments_per_dto +
			   s->ia_attr.max_iov_segments_per_rdma_write +
			   s->ia_attr.max_iov_segments_per_rdma_read;
	DAT_LMR_TRIPLET iov[excess];

	for (DAT_COUNT i = 0; i < excess; i++)
		iov[i] = segment(s->buffer, 0, 1);
	expect_status(try_post(s, row->op, .no_iov = true, .segments = 1), DAT_INVALID_PARAMETER);
	expect_status(try_post(s, row->op, .iov = iov, .segments = -1), DAT_INVALID_PARAMETER);
	expect_status(
		try_post(s, row->op, .iov = iov, .segments = excess, .length = (size_t)excess),
		DAT_INVALID_PARAMETER, DAT_LENGTH_ERROR);
	pair_ping(s);
}

TABLE(transfer, vector_is_the_consumers, transfers, CONNECTED, OPTIONAL,
      "A post neither changes its vector nor reads it after the call.", .needs = VECTOR_RETURNED,
      .cites = "ia_query.vector")
{
	DAT_LMR_TRIPLET iov = segment(s->buffer, 0, BUFFER_SIZE), given = iov;
	bool is_message = row->op == SEND;
	enum op op = s->active ? row->op : RECV;

	if (is_source(s, row->op))
		pattern_fill(s->buffer->bytes, BUFFER_SIZE, 1);
	if (s->active)
		peer_sync(s);
	if (s->active || is_message) {
		post(s, op, .iov = &given, .segments = 1, .length = BUFFER_SIZE);
		expect_bytes(&given, &iov, sizeof(iov));
		memset(&given, 0, sizeof(given));
	}
	if (!s->active)
		peer_sync(s);
	if (s->active || is_message)
		expect_done(s, op, 0, BUFFER_SIZE);
	pair_run(s, SEND);
	expect_pattern(s->buffer->bytes, BUFFER_SIZE, 1);
}

TABLE(transfer, flushed_event, every_post, CONNECTED, HEADERS,
      "A flushed DTO is still a DTO_COMPLETION_EVENT that names its operation.")
{
	if (row->op == RECV)
		post(s, RECV, .length = 8);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	if (row->op != RECV)
		post(s, row->op, .length = 8);
	expect_operation(expect_event(row->op == RECV ? s->recv_evd : s->request_evd,
				      DAT_DTO_COMPLETION_EVENT),
			 row->op, false);
}

CASE(transfer, null_remote, CONNECTED, REQUIRED,
     "A write or read with no remote buffer gives INVALID_PARAMETER.",
     .cites = "ep_post_rdma_write.parameter ep_post_rdma_read.parameter")
{
	DAT_LMR_TRIPLET iov = segment(s->buffer, 0, 8);
	DAT_DTO_COOKIE cookie = { 0 };

	expect_status(dat_ep_post_rdma_write(s->ep, 1, &iov, cookie, NULL, 0),
		      DAT_INVALID_PARAMETER);
	expect_status(dat_ep_post_rdma_read(s->ep, 1, &iov, cookie, NULL, 0),
		      DAT_INVALID_PARAMETER);
}

TABLE(transfer, full_depth, requests, CONNECTED, RELIED_ON,
      "Every slot asked for is the consumer's, again and again, and completes in order.",
      .cites = "mvapich2")
{
	enum {
		SIZE = 700
	};
	const size_t total = (size_t)s->depth * SIZE;
	bool takes_receives = row->op == SEND || row->op == WRITE_IMMED;

	for (uint64_t round = 0; round < 3; round++) {
		if (is_source(s, row->op))
			pattern_fill(s->buffer->bytes, total, round);
		if (!s->active && takes_receives)
			post_many(s, RECV, s->depth, SIZE);
		peer_sync(s);
		if (s->active) {
			post_many(s, row->op, s->depth, SIZE);
			expect_many_done(s, row->op, s->depth, SIZE);
		} else if (row->op == SEND) {
			expect_many_done(s, RECV, s->depth, SIZE);
		}
		for (uint64_t i = 0; !s->active && row->op == WRITE_IMMED && i < s->depth; i++)
			expect_immediate(s, i, SIZE, 0);
		pair_run(s, SEND, .offset = total);
		expect_pattern(s->buffer->bytes, total, round);
	}
}

CASE(recv, no_segments, CONNECTED, REQUIRED,
     "A receive with no segments and a null vector takes an empty message.",
     .cites = "ep_post_recv.empty ep_post_send.empty")
{
	post(s, RECV, .no_iov = true);
	peer_sync(s);
	post(s, SEND, .no_iov = true);
	expect_done(s, RECV, 0, 0);
}

CASE(recv, queue_full, SIDE, REQUIRED, "A receive that does not fit gives INSUFFICIENT_RESOURCES.",
     .cites = "ep_post_recv.resources")
{
	DAT_COUNT posted = s->depth;

	post_many(s, RECV, s->depth, 8);
	while (expect_status(try_post(s, RECV, .length = 8), DAT_SUCCESS,
			     DAT_INSUFFICIENT_RESOURCES))
		expect_le(++posted, 2 * (int64_t)s->ia_attr.max_dto_per_ep);
}

CASE(recv, too_short, CONNECTED, REQUIRED,
     "A message longer than its receive gives LENGTH_ERROR there and ends the connection.",
     .cites = "ep_post_recv.too_short")
{
	if (!s->active) {
		post(s, RECV, .length = 100);
		post(s, RECV, .offset = 200, .length = 200, .cookie = 1);
	}
	peer_sync(s);
	if (s->active) {
		memset(s->buffer->bytes, 0, 101);
		post(s, SEND, .length = 101);
		expect_end(s, SEND, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_REMOTE_ACCESS,
			   CONNECTION_ERRORS);
	} else {
		expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_LENGTH);
		expect_flushed(s, RECV, 1);
		expect_blank(s->buffer->bytes + 100, 300);
	}
	expect_closed(s);
}
