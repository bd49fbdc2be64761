/* SPDX-License-Identifier: BSD-2-Clause */
/* An EP's queues drain for a consumer that only asks about them, and dequeues nothing. */
#include "test/conformance/cases/cases.h"

static bool requests_are_idle(const struct side *s)
{
	DAT_BOOLEAN is_idle = DAT_FALSE;

	must(dat_ep_get_status(s->ep, NULL, NULL, &is_idle));
	return is_idle;
}

static bool receives_are_idle(const struct side *s)
{
	DAT_BOOLEAN is_idle = DAT_FALSE;

	must(dat_ep_get_status(s->ep, NULL, &is_idle, NULL));
	return is_idle;
}

static bool holds_no_receives(const struct side *s)
{
	DAT_COUNT allocated = -1;

	must(dat_ep_recv_query(s->ep, &allocated, NULL));
	return !allocated;
}

static const struct {
	struct row row;
	bool by_sender;
	bool (*is_idle)(const struct side *s);
} questions[] = {
	{ ROW("request_idle"), true, requests_are_idle },
	{ ROW("recv_idle"), false, receives_are_idle },
	{ ROW("recv_query", .needs = RECV_COUNTS), false, holds_no_receives },
};

TABLE(ep, goes_idle, questions, CONNECTED, ADVISED,
      "After a suppressed send, asking about just one queue shows it idle before long, with no dequeue.")
{
	/* A provider may still be looking out for the first few. */
	for (int round = 0; round < 3; round++) {
		if (!s->active)
			post(s, RECV, .length = 8);
		peer_sync(s);
		if (s->active)
			post(s, SEND, .length = 8, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
		if (s->active == row->by_sender)
			expect_eventually(row->is_idle(s));
		if (!s->active)
			expect_done(s, RECV, 0, 8);
	}
	expect_empty(s->request_evd);
}
