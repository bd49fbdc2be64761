/* SPDX-License-Identifier: BSD-2-Clause */
/* Memory that something else stores to while a transfer uses it. The bytes are anyone's guess. */
#include <sys/syscall.h>

#include "test/conformance/cases/cases.h"

static enum op access_op;
static atomic_bool has_ended;

static void access_or_scribble(struct side *s, uintptr_t index)
{
	for (int i = 0; !index && s->active && i < 10; i++) {
		post(s, access_op, .length = s->buffer->size);
		expect_done(s, access_op, 0, s->buffer->size);
	}
	if (!index) {
		peer_sync(s);
		has_ended = true;
	}
	/* By the kernel's hand, as a sanitizer would mind the race that is the point here. */
	while (index == 1 && !s->active && !has_ended)
		for (size_t at = 0; at < s->buffer->size; at += 16 * KIB)
			syscall(SYS_getrandom, s->buffer->bytes + at, 8, 0);
}

static void access_changing_memory(struct side *s, enum op op)
{
	access_op = op;
	side_grow_buffer(s, MIB);
	pair_expose(s, s->buffer);
	in_threads(s, access_or_scribble);
	pair_run(s, SEND);
	expect_empty(s->conn_evd);
	peer_sync(s);
}

CASE(read, of_changing_memory, CONNECTED, RELIED_ON,
     "Reads succeed while the target's program keeps changing the memory.", .cites = "any-program")
{
	access_changing_memory(s, READ);
}

CASE(write, to_changing_memory, CONNECTED, RELIED_ON,
     "Writes succeed while the target's program keeps changing the memory.", .cites = "any-program")
{
	access_changing_memory(s, WRITE);
}

static const struct request_kind sinks[] = { { ROW("recv"), SEND },
					     { ROW("read", .needs = SCATTERED_READ), READ } };

TABLE(transfer, overlapping_sink, sinks, CONNECTED, ADVISED,
      "A long transfer succeeds if the segments that it fills are all the same scratch memory, and spares the rest.")
{
	const size_t scratch = 30001, length = 2 * scratch;
	DAT_LMR_TRIPLET iov[] = { segment(s->buffer, 0, scratch), segment(s->buffer, 0, scratch) };
	const bool fills = !is_source(s, row->op);

	need_at_least(s->segments, ARRAY_SIZE(iov), "segments");
	if (!fills)
		pattern_fill(s->buffer->bytes, length, 1);
	for (int round = 0; round < 3; round++) {
		if (fills && row->op == SEND)
			post(s, RECV, .iov = iov, .segments = 2);
		peer_sync(s);
		if (s->active)
			post(s, row->op, .iov = fills ? iov : NULL, .segments = 2,
			     .length = length);
		if (s->active || fills)
			expect_done(s, s->active ? row->op : RECV, 0, length);
	}
	if (fills)
		expect_blank(s->buffer->bytes + scratch, scratch);
	pair_ping(s);
}
