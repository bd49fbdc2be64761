/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Long transfers with a page that is slow to come, as from swap. Software may have each end copy a
 * half, and these fix which of them finishes first.
 */
#include "test/conformance/cases/cases.h"
#include "test/conformance/fixture/trap.h"

#define LENGTH MIB
#define EARLY (LENGTH / 4)
#define LATE (3 * LENGTH / 4)
#define MOMENT (25 * MILLISECOND)

/* An end's page that is slow, and for how many moments. */
struct slowness {
	size_t offset;
	uint32_t moments;
};

static const struct pace {
	struct row row;
	struct slowness source, sink;
	uint32_t source_rests; /* for that many moments, before it polls */
} paces[] = {
	{ ROW("source_lags"), { LATE, 3 }, { EARLY, 1 }, 0 },
	{ ROW("sink_lags"), { LATE, 1 }, { EARLY, 3 }, 0 },
	{ ROW("source_comes_late"), { 0, 0 }, { LATE, 2 }, 1 },
};

/* For both roles: the active one has the data, and polls. */
static void send_at_pace(const struct side *s, const struct pace *pace, uint64_t seed)
{
	const struct slowness *slow = s->active ? &pace->source : &pace->sink;

	pattern_fill(s->buffer->bytes, LENGTH, s->active ? seed : ~seed);
	if (!s->active)
		post(s, RECV, .length = LENGTH);
	if (slow->moments)
		trap_silently(s->buffer->bytes + slow->offset, slow->moments * MOMENT);
	peer_sync(s);
	if (s->active) {
		post(s, SEND, .length = LENGTH);
		usleep(pace->source_rests * MOMENT);
	}
	expect_done(s, s->active ? SEND : RECV, 0, LENGTH);
	if (slow->moments)
		trap_finish();
	expect_pattern(s->buffer->bytes, LENGTH, seed);
}

TABLE(send, with_slow_page, paces, CONNECTED, ADVISED,
      "A long send between a sender that polls and a receiver that waits arrives whole, whichever is held up by a page fault.")
{
	static struct region region = { .size = LENGTH };

	if (!pair_shares_memory(s))
		role_skip("only software in shared memory copies from one process to another");
	region.bytes = map_fresh(LENGTH);
	region_register(s, &region, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	s->buffer = &region;
	collect_by_polling(s->active);
	for (uint64_t round = 0; round < 4; round++)
		send_at_pace(s, row, round);
}
