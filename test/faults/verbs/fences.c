// SPDX-License-Identifier: BSD-2-Clause
/* Fences, on a device that has to send a request again. */
#include "test/faults/verbs/imitate.h"

static struct side far;

static const struct {
	struct row row;
	DAT_COMPLETION_FLAGS flags;
	bool asks_status;
} fences[] = {
	{ ROW("signalled"), DAT_COMPLETION_BARRIER_FENCE_FLAG, false },
	{ ROW("suppressed"), DAT_COMPLETION_BARRIER_FENCE_FLAG | DAT_COMPLETION_SUPPRESS_FLAG,
	  false },
	{ ROW("marker"), DAT_COMPLETION_DEFAULT_FLAG, true },
};

TABLE(roce, resent_fence, fences, NONE, RELIED_ON,
      "On Soft-RoCE, a request that is sent again does not wait for the reads that follow it.")
{
	DAT_BOOLEAN idle;

	imitate_connected(s, &far, "", "");
	pattern_fill(far.buffer->bytes, 64, 1);
	post(s, SEND, .offset = 64, .length = 8, .flags = row->flags);
	if (row->asks_status)
		must(dat_ep_get_status(s->ep, NULL, NULL, &idle));
	post(s, READ, .length = 64, .cookie = 1);
	expect_quiet(s->request_evd);
	post(&far, RECV, .offset = 64, .length = 8);
	expect_done(&far, RECV, 0, 8);
	if (!(row->flags & DAT_COMPLETION_SUPPRESS_FLAG))
		expect_done(s, SEND, 0, 8);
	expect_done(s, READ, 1, 64);
	expect_pattern(s->buffer->bytes, 64, 1);
}

CASE(roce, resent_fenced_read, NONE, RELIED_ON,
     "On Soft-RoCE, a fenced read that is sent again does not wait for itself.")
{
	imitate_connected(s, &far, "", "");
	post(s, SEND, .length = 8);
	post(s, READ, .offset = 64, .length = 8, .cookie = 1,
	     .flags = DAT_COMPLETION_BARRIER_FENCE_FLAG);
	expect_quiet(s->request_evd);
	post(&far, RECV, .length = 8);
	expect_done(s, SEND, 0, 8);
	expect_done(s, READ, 1, 8);
}

CASE(roce, fence_behind_suppressed_read, NONE, RELIED_ON,
     "A fenced send follows a suppressed read, while its poster makes no call.")
{
	imitate_connected(s, &far, "", "");
	pattern_fill(far.buffer->bytes, 64, 1);
	post(&far, RECV, .offset = 64, .length = 64);
	post(s, WRITE, .length = 0, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
	post(s, READ, .length = 64, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
	post(s, SEND, .length = 64, .flags = DAT_COMPLETION_BARRIER_FENCE_FLAG);
	expect_done(&far, RECV, 0, 64);
	expect_pattern(far.buffer->bytes + 64, 64, 1);
}

CASE(roce, bind_behind_fence, NONE, RELIED_ON,
     "A fence that waits for a read does not keep a bind out of the queue.")
{
	imitate_connected(s, &far, "", "");

	DAT_LMR_TRIPLET range = segment(s->buffer, 0, 64);
	DAT_RMR_HANDLE rmr = rmr_new(s);
	DAT_RMR_CONTEXT key;

	post(&far, RECV, .length = 8);
	post(s, READ, .offset = 64, .length = 8, .cookie = 1);
	post(s, SEND, .length = 8, .flags = DAT_COMPLETION_BARRIER_FENCE_FLAG);
	must(dat_rmr_bind(rmr, s->buffer->lmr, &range, DAT_MEM_PRIV_REMOTE_READ_FLAG,
			  DAT_VA_TYPE_VA, s->ep, (DAT_RMR_COOKIE){ 0 }, 0, &key));
	expect_done(s, READ, 1, 8);
	expect_done(s, SEND, 0, 8);
	expect_event(s->request_evd, DAT_RMR_BIND_COMPLETION_EVENT);
}
