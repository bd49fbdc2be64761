/* SPDX-License-Identifier: BSD-2-Clause */
/* A server that acts on the first message without looking for ESTABLISHED, which may come later. */
#include "test/conformance/cases/cases.h"

static void reply(const struct side *s)
{
	post(s, SEND, .length = 8);
	expect_done(s, SEND, 0, 8);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
}

static void bind_and_reply(const struct side *s)
{
	DAT_LMR_TRIPLET range = segment(s->buffer, 0, 8);
	DAT_RMR_CONTEXT key;

	must(dat_rmr_bind(rmr_new(s), s->buffer->lmr, &range, DAT_MEM_PRIV_REMOTE_READ_FLAG,
			  DAT_VA_TYPE_VA, s->ep, (DAT_RMR_COOKIE){ 0 }, 0, &key));
	expect_event(s->request_evd, DAT_RMR_BIND_COMPLETION_EVENT);
	reply(s);
}

static void hang_up(const struct side *s)
{
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
}

static const struct {
	struct row row;
	void (*answer)(const struct side *s);
} answers[] = { { ROW("reply"), reply },
		{ ROW("bind", .needs = PZ_SCOPED_RMRS), bind_and_reply },
		{ ROW("disconnect"), hang_up } };

/* Unlike a wait, this leaves the provider's thread no time to catch up. */
static void poll_for_message(const struct side *s)
{
	DAT_EVENT event;

	for (uint64_t deadline = now() + patience();
	     dat_evd_dequeue(s->recv_evd, &event) != DAT_SUCCESS;)
		if (now() > deadline)
			role_fail("the first message", "to come", "it did not");
	expect_eq(event.event_data.dto_completion_event_data.status, DAT_DTO_SUCCESS);
}

TABLE(early, answer, answers, PAIR, RELIED_ON,
      "An EP that has received a message acts as connected, and ESTABLISHED precedes its end.",
      .cites = "any-program")
{
	for (int round = 0; round < 8; round++) {
		post(s, RECV, .offset = 8, .length = 8);

		DAT_CR_HANDLE cr = pair_request(s);

		if (s->active) {
			expect_established(s);
			post(s, SEND, .length = 8);
			expect_end(s, SEND, 0, DAT_DTO_SUCCESS, CONNECTION_ERRORS);
			expect_end(s, RECV, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_FLUSHED);
		} else {
			must(side_accept(s, cr, s->ep, 0, NULL));
			poll_for_message(s);
			row->answer(s);
			expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
		}
		expect_closed(s);
		must(dat_ep_reset(s->ep));
	}
}
