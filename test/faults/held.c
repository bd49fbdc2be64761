// SPDX-License-Identifier: BSD-2-Clause
/* Messages that wait in the software provider for a receive: how many, and for how long. */
#include <malloc.h>

#include "test/faults/faults.h"

enum {
	CONNECTIONS_MAX = 400
};

static DAT_EP_HANDLE eps[CONNECTIONS_MAX];

static size_t heap_in_use(void)
{
	const struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void connect_many(struct side *s, size_t count, DAT_SRQ_HANDLE srq)
{
	DAT_EP_ATTR attr = ep_attributes(s);

	s->conn_evd = evd_new(s, CONNECTIONS_MAX, DAT_EVD_CONNECTION_FLAG);
	s->request_evd = evd_new(s, CONNECTIONS_MAX * DEPTH, DAT_EVD_DTO_FLAG);
	for (size_t i = 0; i < count; i++) {
		must(srq ? dat_ep_create_with_srq(s->ia, s->pz, s->recv_evd, s->request_evd,
						  s->conn_evd, srq, &attr, &eps[i])
			 : ep_create(s, &attr, &eps[i]));
		s->ep = eps[i];
		pair_connect(s);
	}
}

/* The second is past what the IA's pool allows each. The 192 KiB are the smallest window's. */
static const struct {
	struct row row;
	size_t connections, bound;
} crowds[] = {
	{ ROW("each"), 16, 16 * (MIB + 192 * KIB) },
	{ ROW("in_all"), CONNECTIONS_MAX, 128 * MIB + CONNECTIONS_MAX *(192 * KIB) },
};

TABLE(held, bounded, crowds, PAIR, RELIED_ON,
      "What is held stays within its bound, also while the receiver makes writes of its own.")
{
	if (SANITIZED)
		role_skip("a sanitizer keeps what is freed");
	side_grow_buffer(s, MIB);
	connect_many(s, row->connections, DAT_HANDLE_NULL);

	const size_t before = heap_in_use();

	peer_sync(s);
	for (size_t i = 0; s->active && i < row->connections * DEPTH; i++)
		post(s, SEND, .ep = eps[i / DEPTH], .length = MIB);
	peer_sync(s);
	for (size_t i = 0; !s->active && i < 20 * row->connections; i++) {
		s->ep = eps[i % row->connections];
		post(s, WRITE, .length = 8);
		expect_done(s, WRITE, 0, 8);
	}
	if (!s->active) {
		expect_ge(heap_in_use() - before, row->bound / 4);
		expect_le(heap_in_use() - before, row->bound);
	}
	peer_sync(s);
}

CASE(held, fan_in, PAIR, RELIED_ON,
     "Clients that have left lose nothing while their server keeps posting to its SRQ.")
{
	/* Each client's turn comes after longer than a receiver's patience. */
	const size_t clients = 100, each = 2;
	DAT_SRQ_HANDLE srq = s->active ? DAT_HANDLE_NULL : srq_new(s, DEPTH);

	connect_many(s, clients, srq);
	for (size_t i = 0; s->active && i < clients * each; i++) {
		s->ep = eps[i % clients];
		post(s, SEND, .length = 64);
		expect_done(s, SEND, 0, 64);
	}
	if (s->active)
		side_close(s);
	peer_sync(s);
	for (size_t i = 0; !s->active && i < clients * each; i++) {
		DAT_LMR_TRIPLET buffer = segment(s->buffer, 0, 64);

		usleep(i < clients ? 45 * MILLISECOND : 0);
		must(dat_srq_post_recv(srq, 1, &buffer, (DAT_DTO_COOKIE){ 0 }));

		const DAT_EVENT event = expect_event(s->recv_evd, DAT_DTO_COMPLETION_EVENT);

		check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS));
	}
	for (size_t i = 0; !s->active && i < clients; i++)
		expect_event(s->conn_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
}

CASE(held, dropped_is_broken, CONNECTED, RELIED_ON,
     "A receiver that posts nothing for the messages of a sender that has left gets BROKEN, and a reason.")
{
	begin_capture();
	pair_send(s, 3);
	if (s->active) {
		side_close(s);
		return;
	}
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	expect_said("no receive was posted");
}

CASE(held, half_of_killed_sender, CONNECTED, RELIED_ON,
     "A sender that is killed in the middle of a message gives BROKEN.")
{
	prepare_long(s, s->active);
	if (s->active) {
		post(s, SEND, .length = LONG);
		usleep(4 * QUIET_TIME);
		role_kill_self();
	}
	peer_finish(s);
	post(s, RECV, .length = LONG);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	expect_flushed(s, RECV, 0);
}
