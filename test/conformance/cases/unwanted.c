/* SPDX-License-Identifier: BSD-2-Clause */
/* An EP that lacks an EVD, as its consumer has no interest in those events. */
#include "test/conformance/cases/cases.h"

enum {
	ROUNDS = 3,
	LENGTH = 100
};

static bool is_idle(DAT_EP_HANDLE ep)
{
	const struct ep_status status = ep_status_of(ep);

	return status.recv_idle == DAT_TRUE && status.request_idle == DAT_TRUE;
}

static const struct {
	struct row row;
	bool has_recv_evd, has_request_evd;
} lacks[] = {
	{ ROW("requests"), true, false },
	{ ROW("receives"), false, true },
	{ ROW("both"), false, false },
};

TABLE(unwanted, completions, lacks, PAIR, ADVISED,
      "With no EVD for them, DTOs are carried out and free their places, and their completions appear nowhere.")
{
	const enum op op = s->active ? SEND : RECV;
	const bool has_evd = s->active ? row->has_request_evd : row->has_recv_evd;
	const DAT_EP_ATTR attr = ep_attributes(s);
	const size_t size = (size_t)s->depth * LENGTH;

	must(dat_ep_create(s->ia, s->pz, row->has_recv_evd ? s->recv_evd : DAT_HANDLE_NULL,
			   row->has_request_evd ? s->request_evd : DAT_HANDLE_NULL, s->conn_evd,
			   &attr, &s->ep));
	pair_connect(s);
	for (uint64_t round = 0; round < ROUNDS; round++) {
		if (s->active) {
			pattern_fill(s->buffer->bytes, size, round);
			peer_sync(s);
		}
		post_many(s, op, s->depth, LENGTH);
		if (!s->active)
			peer_sync(s);
		if (has_evd)
			expect_many_done(s, op, s->depth, LENGTH);
		expect_eventually(is_idle(s->ep));
		expect_pattern(s->buffer->bytes, size, round);
	}
	/* Nor do those that are flushed. */
	post_many(s, RECV, row->has_recv_evd ? 0 : s->depth, LENGTH);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	expect_quiet(s->async_evd);
	expect_empty(s->recv_evd);
	expect_empty(s->request_evd);
}

CASE(unwanted, srq_completions, PAIR, ADVISED,
     "A buffer that an EP with no receive EVD has filled is no longer outstanding in its SRQ.",
     .needs = SRQS)
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 0);
	const size_t count = srq_buffers(s);
	const DAT_EP_ATTR attr = ep_attributes(s);

	if (!s->active)
		must(dat_ep_create_with_srq(s->ia, s->pz, DAT_HANDLE_NULL, s->request_evd,
					    s->conn_evd, srq, &attr, &s->ep));
	pair_connect(s);
	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; !s->active && i < count; i++)
			must(post_slot(s, srq, i));
		peer_sync(s);
		pair_send(s, count);
		expect_eventually(is_idle(s->ep) && srq_query(srq).outstanding_dto_count <= 0);
	}
	expect_empty(s->async_evd);
}

CASE(unwanted, connection_events, PAIR, ADVISED,
     "With no connection EVD, an EP either may not connect, or connects and ends time and again with no event anywhere.")
{
	if (s->active)
		must(dat_ep_create(s->ia, s->pz, s->recv_evd, s->request_evd, DAT_HANDLE_NULL, NULL,
				   &s->ep));
	pair_listen(s);
	for (int round = 0; round < ROUNDS; round++) {
		const bool connects =
			!s->active || expect_status(side_connect(s, s->ep, patience(), 0, NULL),
						    DAT_SUCCESS, DAT_INVALID_STATE);

		if (!pair_least(s, connects))
			return;
		if (s->active) {
			expect_eventually(ep_status_of(s->ep).state == DAT_EP_STATE_CONNECTED);
		} else {
			must(side_accept(s, next_request(s), s->ep, 0, NULL));
			expect_established(s);
		}
		pair_ping(s);
		if (s->active) {
			expect_eventually(dat_ep_reset(s->ep) == DAT_SUCCESS);
		} else {
			must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
			expect_disconnected(s);
			must(dat_ep_reset(s->ep));
		}
	}
	expect_empty(s->conn_evd);
	expect_empty(s->async_evd);
}
