/* SPDX-License-Identifier: BSD-2-Clause */
/* When data lands, in what order, and how much of it. */
#include "test/conformance/cases/cases.h"

CASE(send, late_receive, CONNECTED, RELIED_ON, "A send waits for a receive that is posted late.",
     .needs = LATE_RECEIVE, .cites = "open-mpi mvapich2")
{
	if (s->active) {
		pattern_fill(s->buffer->bytes, 3000, 1);
		post_many(s, SEND, 3, 1000);
	}
	peer_sync(s);
	if (!s->active) {
		expect_quiet(s->recv_evd);
		post_many(s, RECV, 3, 1000);
	}
	expect_many_done(s, s->active ? SEND : RECV, 3, 1000);
	expect_pattern(s->buffer->bytes, 3000, 1);
}

CASE(send, late_receive_spares_reads, CONNECTED, RELIED_ON,
     "A send that waits for its receive does not hold up the reads of its receiver.",
     .needs = LATE_RECEIVE, .cites = "any-program")
{
	pair_ping(s);
	if (s->active)
		post(s, SEND, .length = 8);
	peer_sync(s);
	if (!s->active) {
		expect_quiet(s->recv_evd);
		post(s, READ, .offset = 8, .length = 5000);
		expect_done(s, READ, 0, 5000);
		post(s, RECV, .length = 8);
	}
	expect_done(s, s->active ? SEND : RECV, 0, 8);
}

CASE(send, order, CONNECTED, RELIED_ON, "Small sends never overtake large ones.",
     .cites = "open-mpi mvapich2")
{
	static const size_t lengths[] = { 256 * KIB, 1, 70000, 0, 8, 256 * KIB, 2 };
	enum op op = s->active ? SEND : RECV;

	need_depth(s, ARRAY_SIZE(lengths));
	side_grow_buffer(s, ARRAY_SIZE(lengths) * lengths[0]);
	if (s->active)
		peer_sync(s);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		post(s, op, .offset = i * lengths[0], .length = lengths[s->active ? i : 0],
		     .cookie = i);
	if (!s->active)
		peer_sync(s);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		expect_done(s, op, i, lengths[i]);
}

CASE(send, both_ways, CONNECTED, REQUIRED, "Large messages cross without blocking each other.",
     .cites = "ep_post_send.data")
{
	side_grow_buffer(s, 2 * MIB);
	pattern_fill(s->buffer->bytes, MIB, s->active);
	post(s, RECV, .offset = MIB, .length = MIB);
	peer_sync(s);
	post(s, SEND, .length = MIB);
	expect_done(s, SEND, 0, MIB);
	expect_done(s, RECV, 0, MIB);
	expect_pattern(s->buffer->bytes + MIB, MIB, !s->active);
}

/* The device, or a thread of the provider, stores here at any moment. */
static void await_byte(const uint8_t *flag, uint8_t value)
{
	for (uint64_t deadline = now() + patience();
	     __atomic_load_n(flag, __ATOMIC_ACQUIRE) != value;)
		if (now() > deadline)
			role_fail("the last byte", "to land", "it did not");
}

TABLE(transfer, last_byte_last, pushes, CONNECTED, RELIED_ON,
      "Data lands while the target makes no DAT call, and its last byte lands last.",
      .cites = "open-mpi mvapich2 netpipe")
{
	uint8_t *bytes = s->buffer->bytes;

	for (uint8_t round = 1; round <= 8; round++) {
		if (s->active)
			memset(bytes, round, BUFFER_SIZE);
		else if (row->op == SEND)
			post(s, RECV, .length = BUFFER_SIZE);
		peer_sync(s);
		if (s->active) {
			post(s, row->op, .length = BUFFER_SIZE);
			expect_done(s, row->op, 0, BUFFER_SIZE);
			continue;
		}
		await_byte(bytes + BUFFER_SIZE - 1, round);

		size_t missing = BUFFER_SIZE;

		while (missing && bytes[missing - 1] == round)
			missing--;
		expect_eq(missing, 0);
		if (row->op == SEND)
			expect_done(s, RECV, 0, BUFFER_SIZE);
	}
	pair_run(s, SEND);
}

static void clear_flag_at_once(struct side *s, enum op op, size_t length)
{
	uint64_t *flag = (void *)(s->buffer->bytes + length - 8);

	memset(s->buffer->bytes, s->active, length);
	if (!s->active)
		post(s, RECV, .length = length);
	peer_sync(s);
	if (s->active) {
		post(s, op, .length = length);
		expect_done(s, op, 0, length);
		if (op == WRITE) {
			post(s, SEND, .no_iov = true);
			expect_done(s, SEND, 0, 0);
		}
		return;
	}
	await_byte(s->buffer->bytes + length - 1, true);
	__atomic_store_n(flag, 0, __ATOMIC_RELAXED);
	expect_done(s, RECV, 0, op == SEND ? length : 0);
	expect_eq(*flag, 0);
}

TABLE(transfer, tail_stored_once, pushes, CONNECTED, RELIED_ON,
      "A flag in the last 8 bytes stays cleared when its receiver clears it at once.",
      .cites = "open-mpi mvapich2")
{
	/* The second store follows within nanoseconds, so few rounds can fall between the two. */
	const uint64_t deadline = now() + SECOND / 2;
	bool is_late;

	do {
		for (size_t length = 8; length < BUFFER_SIZE; length = 3 * length + 8)
			clear_flag_at_once(s, row->op, length);
		is_late = now() > deadline;
	} while (!peer_swap(s, is_late) && !is_late);
}

static const struct {
	struct row row;
	size_t length;
} placements[] = { { ROW("small"), 8 }, { ROW("medium"), BUFFER_SIZE }, { ROW("large"), MIB / 2 } };

/* Open MPI gives this word on a second connection, and its receiver then frees the LMR. */
TABLE(write, placed_when_complete, placements, PAIR, RELIED_ON,
      "Word that a write has completed, sent by any other way, never overtakes its data.",
      .needs = WRITE_PLACED, .cites = "open-mpi")
{
	side_grow_buffer(s, row->length);
	pair_connect(s);
	for (uint64_t round = 1; round <= 16; round++) {
		if (s->active)
			pattern_fill(s->buffer->bytes, row->length, round);
		/* A target that has just stopped polling may be the slowest to notice. */
		for (int i = 0; !s->active && round % 2 && i < 2000; i++)
			expect_empty(s->recv_evd);
		peer_sync(s);
		if (s->active) {
			post(s, WRITE, .length = row->length);
			expect_done(s, WRITE, 0, row->length);
		}
		peer_sync(s);
		/* One look, and no wait. The acquire orders the rest after a provider's thread. */
		expect_eq(__atomic_load_n(s->buffer->bytes + row->length - 1, __ATOMIC_ACQUIRE),
			  pattern_byte(round, row->length - 1));
		expect_pattern(s->buffer->bytes, row->length, round);
	}
}

CASE(write, before_read, CONNECTED, RELIED_ON,
     "A write is in place before a later read is served, and the two complete in order.",
     .cites = "any-program")
{
	enum {
		HALF = BUFFER_SIZE / 2
	};
	DAT_LMR_TRIPLET back = segment(s->buffer, HALF, HALF);

	if (!s->active)
		return;
	pattern_fill(s->buffer->bytes, HALF, 1);
	post(s, WRITE, .length = HALF);
	post(s, READ, .iov = &back, .segments = 1, .length = HALF, .cookie = 1);
	post(s, WRITE, .offset = HALF, .no_iov = true, .cookie = 2);
	expect_done(s, WRITE, 0, HALF);
	expect_done(s, READ, 1, HALF);
	expect_done(s, WRITE, 2, 0);
	expect_pattern(s->buffer->bytes + HALF, HALF, 1);
}

CASE(write, local_length, CONNECTED, REQUIRED,
     "A write moves the local length, however long the remote buffer is.",
     .cites = "ep_post_rdma_write.local_length")
{
	pair_transfer(s, WRITE, .length = 100, .remote = &s->remote);
}

TABLE(transfer, no_remote_length, accesses, CONNECTED, RELIED_ON,
      "With a remote length of 0, the local length is moved.", .cites = "dapl-tools",
      .needs = LENIENCY)
{
	s->remote.segment_length = 0;
	pair_transfer(s, row->op, .length = 100, .remote = &s->remote);
}

CASE(read, unequal_lengths, CONNECTED, RELIED_ON,
     "A read into a shorter local buffer gives LENGTH_ERROR or moves the local length.",
     .cites = "any-program")
{
	if (!s->active)
		pattern_fill(s->buffer->bytes, BUFFER_SIZE, 1);
	peer_sync(s);
	if (s->active && expect_status(try_post(s, READ, .length = 100, .remote = &s->remote),
				       DAT_SUCCESS, DAT_LENGTH_ERROR)) {
		expect_done(s, READ, 0, 100);
		expect_pattern(s->buffer->bytes, 100, 1);
		expect_blank(s->buffer->bytes + 100, BUFFER_SIZE - 100);
	}
}

CASE(read, remote_length, CONNECTED, REQUIRED,
     "A read moves the remote length, however long the local buffer is.",
     .cites = "ep_post_rdma_read.remote_length")
{
	DAT_LMR_TRIPLET iov = segment(s->buffer, 0, BUFFER_SIZE);

	pair_transfer(s, READ, .iov = &iov, .segments = 1, .length = 100);
}

CASE(read, empty_after_full, CONNECTED, REQUIRED,
     "An empty read moves nothing, also while the read before it is being answered.",
     .cites = "ep_post_rdma_read.remote_length")
{
	enum {
		SIZE = 4 << 20
	};

	side_grow_buffer(s, SIZE);
	pair_expose(s, s->buffer);
	for (int round = 0; s->active && round < 4; round++) {
		post(s, READ, .length = SIZE, .cookie = 1);
		post(s, READ, .length = 0, .cookie = 2);
		expect_done(s, READ, 1, SIZE);
		expect_done(s, READ, 2, 0);
	}
	peer_sync(s);
	pair_ping(s);
}

CASE(write_immed, uses_a_receive, CONNECTED, HEADERS,
     "A write with immediate data uses up a receive, leaves its buffer untouched, and is in place first.",
     .needs = IMMEDIATE_DATA)
{
	enum {
		SIZE = 30000
	};

	if (!s->active)
		post(s, RECV, .offset = SIZE, .length = 16, .cookie = 3);
	peer_sync(s);
	if (s->active) {
		pattern_fill(s->buffer->bytes, SIZE, 1);
		post(s, WRITE_IMMED, .length = SIZE, .immediate = 0xfffefdfc);
		expect_done(s, WRITE_IMMED, 0, SIZE);
	} else {
		expect_immediate(s, 3, SIZE, 0xfffefdfc);
		expect_pattern(s->buffer->bytes, SIZE, 1);
		expect_blank(s->buffer->bytes + SIZE, 16);
	}
	pair_ping(s);
}

static const struct {
	struct row row;
	size_t first, second;
} write_lengths[] = { { ROW("empty_first"), 0, 100 }, { ROW("empty_second"), 100, 0 } };

TABLE(write_immed, waits_beside_empty, write_lengths, CONNECTED, HEADERS,
      "An empty write with immediate data and another one wait for their receives, and each reports its own length.",
      .needs = IMMEDIATE_DATA | LATE_RECEIVE)
{
	const size_t lengths[] = { row->first, row->second };

	for (uint32_t i = 0; s->active && i < 2; i++)
		post(s, WRITE_IMMED, .length = lengths[i], .no_iov = !lengths[i], .cookie = i,
		     .immediate = i);
	peer_sync(s);
	if (!s->active) {
		expect_quiet(s->recv_evd);
		post_many(s, RECV, 2, 1);
	}
	for (uint32_t i = 0; i < 2; i++)
		if (s->active)
			expect_done(s, WRITE_IMMED, i, lengths[i]);
		else
			expect_immediate(s, i, lengths[i], i);
}

CASE(read, lenient_depth, PAIR, ADVISED,
     "A lenient provider serves more reads at once than its EP's max_rdma_read_in.",
     .needs = LENIENCY)
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_rdma_read_in = s->active ? attr.max_rdma_read_in : 1;
	side_replace_ep(s, &attr);
	pair_connect(s);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		post_many(s, READ, 4, 8);
		end_pause(s);
		expect_many_done(s, READ, 4, 8);
	}
	pair_ping(s);
}
