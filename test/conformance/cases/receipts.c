/* SPDX-License-Identifier: BSD-2-Clause */
/* What completes, and what must not, while a send waits at the peer for its receive. */
#include "test/conformance/cases/cases.h"

enum {
	LENGTH = 8,
	REPLY = BUFFER_SIZE / 2, /* where a message that comes the other way goes */
};

/* For both roles: the passive one sends, and so says how far it has come. */
static void hear_from_target(const struct side *s)
{
	struct side reversed = *s;

	reversed.active = !s->active;
	pair_run(&reversed, SEND, .offset = REPLY, .length = LENGTH);
}

/* For both roles: with the target stopped meanwhile, one answer covers all of the writes. */
static void write_at_once(const struct side *s, size_t count)
{
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		post_many(s, WRITE, count, LENGTH);
		end_pause(s);
		expect_many_done(s, WRITE, count, LENGTH);
	}
	peer_sync(s);
}

static const struct {
	struct row row;
	size_t writes;
} pasts[] = { { ROW("one"), 1 }, { ROW("several"), 3 } };

TABLE(outcome, write_waits_after_others, pasts, CONNECTED, RELIED_ON,
      "However many writes wait behind a send that has no receive, word of earlier writes completes none of them.",
      .needs = LATE_RECEIVE | WRITE_PLACED, .cites = "any-program")
{
	const size_t count = 4 * row->writes;

	need_depth(s, count + 1);
	write_at_once(s, row->writes);
	if (s->active)
		post(s, SEND, .length = LENGTH, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
	for (size_t i = 0; i < count; i++) {
		if (s->active)
			post(s, WRITE, .length = LENGTH, .cookie = i);
		hear_from_target(s);
		expect_empty(s->request_evd);
	}
	peer_sync(s);
	if (s->active) {
		expect_many_done(s, WRITE, count, LENGTH);
	} else {
		post(s, RECV, .offset = LENGTH, .length = LENGTH);
		expect_done(s, RECV, 0, LENGTH);
	}
	peer_sync(s);
}

CASE(backlog, writes_between_sends, CONNECTED, ADVISED,
     "A send within the window completes with no receive, also behind another and a run of suppressed writes to a file.",
     .needs = LATE_RECEIVE)
{
	static struct region file = { .size = 4 * KIB };
	const size_t writes = 24;

	need_depth(s, writes + 2);
	need_at_least((int64_t)need_send_window(s), 16 * KIB, "bytes of a send window");
	file.bytes = map_file(memory_file(file.size), file.size);
	region_register(s, &file, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	pair_expose(s, &file);
	use_key(s, WRITE, 3);
	if (s->active) {
		post(s, SEND, .length = LENGTH);
		for (size_t i = 0; i < writes; i++)
			post(s, WRITE, .length = LENGTH, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
		post(s, SEND, .length = LENGTH, .cookie = 1);
		expect_many_done(s, SEND, 2, LENGTH);
	}
	peer_sync(s);
	if (!s->active) {
		post_many(s, RECV, 2, LENGTH);
		expect_many_done(s, RECV, 2, LENGTH);
	}
	peer_sync(s);
}

CASE(stream, unattended_beside_request, PAIR, RELIED_ON,
     "A run of messages lands while their receiver makes no DAT call, also if a write of its own is waiting.",
     .needs = LATE_RECEIVE, .cites = "open-mpi")
{
	const size_t length = 5000;

	pair_deepen(s, 300);

	const size_t size = s->depth * length;

	need_depth(s, 2);
	side_grow_buffer(s, size + LENGTH);
	pair_connect(s);
	pair_ping(s); /* an iWARP responder may have to hear before it speaks */
	if (!s->active) {
		post(s, SEND, .no_iov = true, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
		post(s, WRITE, .offset = size, .length = LENGTH);
	}
	for (uint8_t round = 0; round < 8; round++) {
		uint8_t *last = s->buffer->bytes + size - 1;

		if (s->active)
			*last = round;
		else
			post_many(s, RECV, s->depth, length);
		peer_sync(s);
		if (s->active)
			post_many(s, SEND, s->depth, length);
		else
			expect_eventually(__atomic_load_n(last, __ATOMIC_ACQUIRE) == round);
		expect_many_done(s, s->active ? SEND : RECV, s->depth, length);
	}
	peer_sync(s);
	if (s->active)
		post(s, RECV, .no_iov = true);
	else
		expect_done(s, WRITE, 0, LENGTH);
}
