/* SPDX-License-Identifier: BSD-2-Clause */
/* Long runs of requests, where a provider batches, runs out of room, or goes to sleep. */
#include <sched.h>

#include "test/conformance/cases/cases.h"

static const struct run {
	struct row row;
	uint16_t count;
	size_t length;
} runs[] = {
	{ ROW("tiny"), 700, 9 },
	{ ROW("small"), 700, 333 },
	{ ROW("medium"), 300, 5000 },
	{ ROW("large"), 40, 70000 },
};

static void connect_for(struct side *s, const struct run *run)
{
	pair_deepen(s, run->count);
	side_grow_buffer(s, s->depth * run->length);
	pair_connect(s);
}

/* For both roles: the active one posts a queue full of requests, with no pause between them. */
static void start_run(const struct side *s, enum op op, size_t length, uint64_t seed)
{
	if (is_source(s, op))
		pattern_fill(s->buffer->bytes, s->depth * length, seed);
	else
		memset(s->buffer->bytes + s->depth * length - 1,
		       ~pattern_byte(seed, s->depth * length - 1), 1);
	if (!s->active && op == SEND)
		post_many(s, RECV, s->depth, length);
	peer_sync(s);
	if (s->active)
		post_many(s, op, s->depth, length);
}

static void finish_run(const struct side *s, enum op op, size_t length, uint64_t seed)
{
	if (s->active || op == SEND)
		expect_many_done(s, s->active ? op : RECV, s->depth, length);
	pair_run(s, SEND);
	expect_pattern(s->buffer->bytes, s->depth * length, seed);
}

MATRIX(stream, collected, transfers, runs, PAIR, RELIED_ON,
       "Hundreds of requests in a row complete in order, and each moves its own bytes.",
       .cites = "any-program")
{
	connect_for(s, column);
	for (uint64_t round = 0; round < 2; round++) {
		collect_by_polling(round);
		start_run(s, row->op, column->length, round);
		finish_run(s, row->op, column->length, round);
	}
}

MATRIX(stream, unattended, transfers, runs, PAIR, RELIED_ON,
       "The last of a run of requests lands while neither end makes a DAT call.",
       .cites = "open-mpi mvapich2")
{
	connect_for(s, column);
	for (uint64_t round = 0; round < 2; round++) {
		const size_t last = s->depth * column->length - 1;

		/* A provider may leave the work to a consumer that has just been polling. */
		for (int i = 0; round && i < 2000; i++)
			expect_empty(s->recv_evd);
		start_run(s, row->op, column->length, round);
		expect_eventually(__atomic_load_n(s->buffer->bytes + last, __ATOMIC_ACQUIRE) ==
				  pattern_byte(round, last));
		peer_sync(s);
		finish_run(s, row->op, column->length, round);
	}
}

static const struct {
	struct row row;
	uint16_t count;
	DAT_COUNT segments;
	size_t piece;
} batches[] = {
	{ ROW("tiny"), 700, 1, 9 },
	{ ROW("short"), 400, 1, 2000 },
	{ ROW("medium"), 600, 1, 3000 },
	{ ROW("scattered"), 40, 64, 100 },
};

/* Each takes its pieces from the last to the first, so that no two can be joined. */
static void post_reversed(const struct side *s, size_t index, DAT_COUNT segments, size_t piece)
{
	const size_t length = (size_t)segments * piece;
	DAT_LMR_TRIPLET iov[64];

	for (DAT_COUNT i = 0; i < segments; i++)
		iov[i] = segment(s->buffer, (index + 1) * length - (size_t)(i + 1) * piece, piece);
	post(s, WRITE, .iov = iov, .segments = segments, .offset = index * length, .length = length,
	     .cookie = index, .flags = index ? 0 : DAT_COMPLETION_BARRIER_FENCE_FLAG);
}

TABLE(stream, released_at_once, batches, PAIR, ADVISED,
      "A queue full of writes that have waited behind a fence all move their own bytes.")
{
	pair_deepen(s, row->count);

	DAT_EP_ATTR attr = ep_attributes(s);
	const DAT_COUNT segments = (DAT_COUNT)pair_least(
		s, (size_t)at_most(row->segments, s->ia_attr.max_iov_segments_per_rdma_write));
	const size_t count = s->depth - 1U, pieces = (size_t)segments;

	attr.max_rdma_write_iov = segments;
	attr.max_request_iov = at_most(segments, s->ia_attr.max_iov_segments_per_dto);
	side_replace_ep(s, &attr);
	side_grow_buffer(s, count * pieces * row->piece);
	pair_connect(s);
	for (size_t i = 0; s->active && i < count * pieces; i++)
		pattern_fill(s->buffer->bytes +
				     (i / pieces * pieces + pieces - 1 - i % pieces) * row->piece,
			     row->piece, i);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		post(s, READ, .no_iov = true);
		for (size_t i = 0; i < count; i++)
			post_reversed(s, i, segments, row->piece);
		end_pause(s);
		expect_done(s, READ, 0, 0);
		expect_many_done(s, WRITE, count, pieces * row->piece);
	}
	pair_run(s, SEND);
	for (size_t i = 0; !s->active && i < count * pieces; i++)
		expect_pattern(s->buffer->bytes + i * row->piece, row->piece, i);
}

TABLE(stream, then_disconnect, transfers, PAIR, REQUIRED,
      "A graceful disconnect right behind hundreds of requests finishes them all.",
      .cites = "ep_disconnect.graceful")
{
	const struct run *run = &runs[1];

	connect_for(s, run);
	start_run(s, row->op, run->length, 1);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	if (s->active || row->op == SEND)
		expect_many_done(s, s->active ? row->op : RECV, s->depth, run->length);
	expect_pattern(s->buffer->bytes, s->depth * run->length, 1);
}

CASE(stream, after_pause, PAIR, REQUIRED,
     "A connection that has been busy and then idle for over a second works as before.",
     .cites = "ep_post_send.data")
{
	const struct run *run = &runs[3];

	connect_for(s, run);
	for (uint64_t round = 0; round < 2; round++) {
		if (round)
			usleep(1200 * MILLISECOND);
		start_run(s, SEND, run->length, round);
		finish_run(s, SEND, run->length, round);
	}
	expect_empty(s->conn_evd);
}

TABLE(stream, backlog, runs, PAIR, RELIED_ON,
      "Any amount waits for a receiver that posts one receive at a time, and a read behind it waits too.",
      .needs = LATE_RECEIVE, .cites = "any-program")
{
	const size_t length = row->length;

	connect_for(s, row);

	const size_t count = s->depth - 1U;

	for (uint64_t round = 0; round < 2; round++) {
		if (s->active) {
			pattern_fill(s->buffer->bytes, count * length, round);
			post_many(s, SEND, count, length);
			post(s, READ, .offset = count * length, .length = length);
		}
		peer_sync(s);
		if (s->active) {
			expect_many_done(s, SEND, count, length);
			expect_done(s, READ, 0, length);
		} else {
			expect_quiet(s->recv_evd);
		}
		for (size_t i = 0; !s->active && i < count; i++) {
			post(s, RECV, .offset = i * length, .length = length, .cookie = i);
			expect_done(s, RECV, i, length);
		}
		expect_pattern(s->buffer->bytes, count * length, round);
	}
}

TABLE(stream, behind_late_send, accesses, PAIR, RELIED_ON,
      "Hundreds of accesses that have waited behind one send all succeed when that gets its receive.",
      .needs = LATE_RECEIVE, .cites = "any-program")
{
	const struct run *run = &runs[0];

	connect_for(s, run);

	const size_t count = s->depth - 1U;

	/* The second round finds the provider's queues in use, and part of the way round. */
	for (uint64_t round = 0; round < 2; round++) {
		const size_t accesses_now = round ? count : MIN(count, (size_t)5);

		if (is_source(s, row->op))
			pattern_fill(s->buffer->bytes, count * run->length, round);
		peer_sync(s);
		if (s->active) {
			post(s, SEND, .no_iov = true);
			post_many(s, row->op, accesses_now, run->length);
		}
		peer_sync(s);
		if (!s->active) {
			expect_quiet(s->recv_evd);
			post(s, RECV, .no_iov = true);
		}
		expect_done(s, s->active ? SEND : RECV, 0, 0);
		if (s->active)
			expect_many_done(s, row->op, accesses_now, run->length);
		pair_run(s, SEND);
		expect_pattern(s->buffer->bytes, accesses_now * run->length, round);
	}
}

CASE(stream, passes_backlog, CONNECTED, RELIED_ON,
     "Megabytes of sends go one way while as much waits for a receive in the other.",
     .needs = LATE_RECEIVE, .cites = "any-program")
{
	side_grow_buffer(s, 2 * LONG + 64);
	if (!s->active)
		post(s, SEND, .offset = LONG + 64, .length = LONG);
	usleep(QUIET_TIME);
	pair_transfer(s, SEND, .length = LONG);
}

/* Polls the EVD and the memory, as MPIs do. Gives how many writes have completed meanwhile. */
static size_t poll_for_flag(const struct side *s, uint8_t value)
{
	const uint64_t deadline = now() + patience();
	size_t completed = 0;
	DAT_EVENT event;

	for (unsigned int polls = 1; __atomic_load_n(s->buffer->bytes, __ATOMIC_ACQUIRE) != value;
	     polls++) {
		completed += dat_evd_dequeue(s->request_evd, &event) == DAT_SUCCESS;
		expect_le(now(), deadline);
		if (polls % 64 == 0)
			sched_yield();
	}
	return completed;
}

static void leave_be(struct side *s)
{
	(void)s;
}

static void disconnect(struct side *s)
{
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
}

static void keep_polling(struct side *s)
{
	collect_by_polling(true);
	expect_done(s, RECV, 0, 0);
}

static const struct {
	struct row row;
	void (*end)(struct side *s);
} partings[] = { { ROW("silence"), leave_be },
		 { ROW("disconnect"), disconnect },
		 { ROW("polling"), keep_polling } };

TABLE(stream, conversation, partings, CONNECTED, RELIED_ON,
      "Each write of a quick exchange completes, also the last, which nobody answers.",
      .cites = "open-mpi netpipe")
{
	const uint8_t last = 101;
	DAT_LMR_TRIPLET word = segment(s->buffer, 64, 1);
	size_t outstanding = 0;

	post(s, RECV, .offset = 128, .length = 1);
	peer_sync(s);
	for (uint8_t turn = 1; turn <= last; turn++) {
		if (turn % 2 != s->active) {
			outstanding -= poll_for_flag(s, turn);
			continue;
		}
		for (; outstanding >= s->depth; outstanding--)
			expect_done(s, WRITE, 0, 1);
		s->buffer->bytes[64] = turn;
		post(s, WRITE, .iov = &word, .segments = 1, .length = 1);
		outstanding++;
	}
	if (!s->active)
		row->end(s);
	for (; s->active && outstanding; outstanding--)
		expect_end(s, WRITE, 0, DAT_DTO_SUCCESS,
			   row->end == disconnect ? DAT_DTO_ERR_FLUSHED : DAT_DTO_SUCCESS);
	if (s->active && row->end == keep_polling)
		post(s, SEND, .no_iov = true);
	peer_sync(s);
	if (row->end == disconnect)
		expect_closed(s);
}
