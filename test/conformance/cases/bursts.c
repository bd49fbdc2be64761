/* SPDX-License-Identifier: BSD-2-Clause */
/* What comes right behind a burst of small requests, of which a provider may hold the last back. */
#include "test/conformance/cases/cases.h"

enum {
	LENGTH = 8,
	/* With no pause before any, also the first time that the code runs. */
	BURST = 30,
};

static size_t burst_of(const struct side *s)
{
	return MIN((size_t)BURST, (size_t)s->depth);
}

/* For both roles. The active one returns straight from its last post. */
static void start_sends(const struct side *s, uint64_t seed)
{
	if (s->active)
		pattern_fill(s->buffer->bytes, burst_of(s) * LENGTH, seed);
	else
		post_many(s, RECV, burst_of(s), LENGTH);
	peer_sync(s);
	if (s->active)
		post_many(s, SEND, burst_of(s), LENGTH);
}

/* For both roles. The sender makes no call until all has arrived. */
static void finish_sends(const struct side *s, uint64_t seed)
{
	if (!s->active)
		expect_many_done(s, RECV, burst_of(s), LENGTH);
	peer_sync(s);
	if (s->active)
		expect_many_done(s, SEND, burst_of(s), LENGTH);
	expect_pattern(s->buffer->bytes, burst_of(s) * LENGTH, seed);
}

static void empty_evd(DAT_EVD_HANDLE evd)
{
	while (dat_evd_dequeue(evd, &(DAT_EVENT){ 0 }) == DAT_SUCCESS)
		;
}

TABLE(burst, then_close, ep_exits, PAIR, RELIED_ON,
      "An EP may be closed right behind a burst of sends. Its EVDs go on working, also for the next connection.",
      .cites = "any-program")
{
	for (uint64_t round = 0; round < 3; round++) {
		s->ep = ep_new(s);
		pair_connect(s);
		pair_ping(s);
		start_sends(s, round);
		if (s->active) {
			side_leave(s, row->kind);
			for (int i = 0; i < 10; i++)
				expect_empty(s->recv_evd);
			usleep(QUIET_TIME / 10);
		} else {
			expect_closed(s);
			expect_pattern(s->buffer->bytes,
				       count_successes(s, RECV, burst_of(s)) * LENGTH, round);
		}
		if (s->active && row->kind == EXIT_BY_DISCONNECT) {
			expect_closed(s);
			count_successes(s, SEND, burst_of(s));
		}
		peer_sync(s);
		/* Whether a freed EP has events is left open. */
		if (s->active && row->kind == EXIT_BY_EP_FREE) {
			empty_evd(s->request_evd);
			empty_evd(s->conn_evd);
		}
	}
}

/* These get a second connection, which has the same receive EVD. */
static void post_there(const struct side *other)
{
	post(other, WRITE, .offset = BUFFER_SIZE / 2, .length = LENGTH);
	expect_done(other, WRITE, 0, LENGTH);
}

static void close_there(const struct side *other)
{
	must(dat_ep_disconnect(other->ep, DAT_CLOSE_ABRUPT_FLAG));
}

static const struct {
	struct row row;
	void (*then)(const struct side *other);
} sequels[] = { { ROW("post_elsewhere"), post_there }, { ROW("close_elsewhere"), close_there } };

TABLE(burst, followed_by, sequels, PAIR, RELIED_ON,
      "The end of a burst of sends arrives, whatever its sender does next on another EP of the same EVD.",
      .cites = "any-program")
{
	for (uint64_t round = 0; round < 3; round++) {
		struct side other = side_beside(s);

		other.recv_evd = s->recv_evd;
		must(ep_relink(&other));
		pair_connect(&other);
		s->psp = other.psp;
		s->contact = other.contact;
		s->ep = ep_new(s);
		pair_connect(s);
		start_sends(s, round);
		if (s->active)
			row->then(&other);
		finish_sends(s, round);
	}
}
