/* SPDX-License-Identifier: BSD-2-Clause */
/* Sends that kill a key of their receiver. */
#include "test/conformance/cases/cases.h"

static void post_invalidating(struct side *s, DAT_BOOLEAN invalidate)
{
	DAT_LMR_TRIPLET iov = segment(s->buffer, 0, 8);

	if (!s->active)
		post(s, RECV, .length = 8);
	peer_sync(s);
	if (s->active)
		must(dat_ep_post_send_with_invalidate(s->ep, 1, &iov, (DAT_DTO_COOKIE){ 0 }, 0,
						      invalidate, s->remote.rmr_context));
}

static DAT_DTO_COMPLETION_EVENT_DATA send_invalidating(struct side *s, DAT_BOOLEAN invalidate)
{
	post_invalidating(s, invalidate);
	return expect_done(s, s->active ? SEND : RECV, 0, 8).event_data.dto_completion_event_data;
}

CASE(invalidate, kills_key, CONNECTED, HEADERS,
     "A send with invalidate kills the key, and its receive says which.", .needs = EP_SCOPED_RMRS)
{
	struct binding binding = open_window(s, EP_SCOPE, 0);

	use_window(s, WRITE, binding.key, 0);

	DAT_DTO_COMPLETION_EVENT_DATA done = send_invalidating(s, DAT_TRUE);

	if (!s->active) {
		expect_eq(done.operation, DAT_DTO_RECEIVE_WITH_INVALIDATE);
		expect_eq(done.rmr_context, binding.key);
	}
	expect_closed_window(s, WRITE, binding.key, WINDOW_START);
}

CASE(invalidate, counted, CONNECTED, HEADERS, "A message that invalidates counts as any other.",
     .needs = EP_SCOPED_RMRS | COUNTERS)
{
	DAT_UINT64 counts[DCNT_EP_ALL_COUNTERS];

	expose_window(s, open_window(s, EP_SCOPE, 0).key, 0);
	must(dat_ib_query_counters(s->ep, DCNT_EP_ALL_COUNTERS, counts, true));
	send_invalidating(s, DAT_TRUE);
	must(dat_ib_query_counters(s->ep, DCNT_EP_ALL_COUNTERS, counts, false));
	expect_eq(counts[s->active ? DCNT_EP_POST_SEND : DCNT_EP_RECV], 1);
	expect_eq(counts[s->active ? DCNT_EP_POST_SEND_DATA : DCNT_EP_RECV_DATA], 8);
}

CASE(invalidate, unbinds, CONNECTED, HEADERS,
     "An invalidated RMR can be bound again, and no longer holds its LMR.", .needs = EP_SCOPED_RMRS)
{
	struct binding binding = open_window(s, EP_SCOPE, 0);

	for (int round = 0; round < 3; round++) {
		if (round && !s->active)
			binding.key = bind_now(s, binding);
		use_window(s, READ, binding.key, 0);
		send_invalidating(s, DAT_TRUE);
	}
	must(dat_lmr_free(s->buffer->lmr));
}

CASE(invalidate, other_connection, CONNECTED, HEADERS,
     "A peer cannot invalidate the key of an RMR that is scoped to another EP.",
     .needs = EP_SCOPED_RMRS)
{
	const struct binding binding = open_window(s, EP_SCOPE, 0);
	DAT_EP_HANDLE owner = s->ep;

	s->ep = ep_new(s);
	pair_connect(s);
	expose_window(s, binding.key, 0);
	if (!s->active)
		post(s, RECV, .length = 8);
	peer_sync(s);
	if (s->active)
		must(dat_ep_post_send_with_invalidate(s->ep, 0, NULL, (DAT_DTO_COOKIE){ 0 }, 0,
						      DAT_TRUE, s->remote.rmr_context));
	/* Whatever becomes of that message and its connection. */
	expect_event(s->active ? s->request_evd : s->recv_evd, DAT_DTO_COMPLETION_EVENT);
	s->ep = owner;
	use_window(s, WRITE, binding.key, 0);
}

CASE(invalidate, not_asked, CONNECTED, HEADERS,
     "A send with invalidate whose flag is false is a plain send, and spares the key.")
{
	expect_eq(send_invalidating(s, DAT_FALSE).operation,
		  s->active ? DAT_DTO_SEND : DAT_DTO_RECEIVE);
	pair_transfer(s, WRITE, .length = WINDOW_SIZE);
}

CASE(invalidate, behind_read, CONNECTED, HEADERS,
     "A read whose key is invalidated right behind it, with no fence, gives the window's bytes or fails.",
     .needs = EP_SCOPED_RMRS)
{
	const size_t length = 64;
	const DAT_RMR_CONTEXT key = open_window(s, EP_SCOPE, 0).key;

	if (!s->active) {
		pattern_fill(s->buffer->bytes + WINDOW_START, length, 1);
		post(s, RECV, .length = 8);
	}
	expose_window(s, key, 0);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		post(s, READ, .offset = WINDOW_START, .length = length);
		must(dat_ep_post_send_with_invalidate(s->ep, 0, NULL,
						      (DAT_DTO_COOKIE){ .as_64 = 1 }, 0, DAT_TRUE,
						      s->remote.rmr_context));
		end_pause(s);
		if (expect_end(s, READ, 0, TRANSFER_ENDS))
			expect_pattern(s->buffer->bytes + WINDOW_START, length, 1);
	}
	peer_sync(s);
}

static void invalidate_once(struct side *s, const struct binding *binding)
{
	(void)binding;
	send_invalidating(s, DAT_TRUE);
}

static void rebind(struct side *s, const struct binding *binding)
{
	if (!s->active)
		bind_now(s, *binding);
}

static void free_rmr(struct side *s, const struct binding *binding)
{
	if (!s->active)
		must(dat_rmr_free(binding->rmr));
}

static const struct {
	struct row row;
	void (*end_key)(struct side *s, const struct binding *binding);
} stale_keys[] = { { ROW("invalidated"), invalidate_once },
		   { ROW("rebound"), rebind },
		   { ROW("freed"), free_rmr } };

TABLE(invalidate, stale_key, stale_keys, CONNECTED, ADVISED,
      "Software, which looks up each key itself, fails the receive of a send that invalidates a dead key, and breaks the connection.",
      .needs = EP_SCOPED_RMRS)
{
	pair_need_software(s, "an adapter may let a free key be invalidated");

	const struct binding binding = open_window(s, EP_SCOPE, 0);

	use_window(s, WRITE, binding.key, 0);
	row->end_key(s, &binding);
	post_invalidating(s, DAT_TRUE);
	if (!s->active)
		expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_PROTECTION, DAT_DTO_ERR_REMOTE_ACCESS,
			   CONNECTION_ERRORS);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}
