/* SPDX-License-Identifier: BSD-2-Clause */
/* More connections than a provider can give its best to. */
#include "test/conformance/cases/cases.h"

enum {
	CONNECTIONS = 140,
	SENDS_EACH = 2,
};

#define LENGTH (40 * KIB)

static DAT_EP_HANDLE eps[CONNECTIONS];

static void connect_all(struct side *s)
{
	need_at_least(s->ia_attr.max_eps, 2 * (size_t)CONNECTIONS, "EPs");
	s->request_evd = evd_new(s, CONNECTIONS * SENDS_EACH + DEPTH, DAT_EVD_DTO_FLAG);
	for (size_t i = 0; i < CONNECTIONS; i++) {
		eps[i] = s->ep = ep_new(s);
		pair_connect(s);
	}
}

/* The last has all that it can take. */
static size_t sends_on(const struct side *s, size_t connection)
{
	return connection == CONNECTIONS - 1 ? s->depth : SENDS_EACH;
}

static void send_to_all(const struct side *s)
{
	for (size_t i = 0; i < CONNECTIONS; i++)
		for (size_t j = 0; j < sends_on(s, i); j++)
			post(s, SEND, .ep = eps[i], .offset = i + j, .length = LENGTH);
}

static void collect_sends(const struct side *s)
{
	for (size_t left = (CONNECTIONS - 1) * SENDS_EACH + s->depth; left; left--) {
		const DAT_EVENT event = expect_event(s->request_evd, DAT_DTO_COMPLETION_EVENT);

		check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS));
	}
}

static void receive_from_all(struct side *s)
{
	const struct region *sink = region_new(s, LENGTH, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	DAT_LMR_TRIPLET whole = segment(sink, 0, LENGTH);

	for (size_t i = CONNECTIONS; i--;) {
		s->ep = eps[i];
		for (size_t j = 0; j < sends_on(s, i); j++) {
			post(s, RECV, .iov = &whole, .segments = 1);
			expect_done(s, RECV, 0, LENGTH);
			expect_bytes(sink->bytes, s->buffer->bytes + i + j, LENGTH);
		}
	}
}

CASE(stream, crowd_with_backlogs, PAIR, RELIED_ON,
     "Messages wait for receives on over a hundred connections at once. None is lost, and none holds up a write in the other direction.",
     .needs = LATE_RECEIVE, .cites = "any-program")
{
	role_allow_time(2);
	pattern_fill(s->buffer->bytes, BUFFER_SIZE, 1);
	connect_all(s);
	if (s->active)
		send_to_all(s);
	peer_sync(s);
	if (s->active) {
		collect_sends(s);
		return;
	}
	usleep(QUIET_TIME);
	post(s, WRITE, .offset = BUFFER_SIZE - 8, .length = 8);
	expect_done(s, WRITE, 0, 8);
	receive_from_all(s);
}

CASE(stream, crowd_falls_idle, PAIR, RELIED_ON,
     "Among over a hundred connections, one that has long been idle is heard by a program that polls, and by one that waits.",
     .cites = "open-mpi")
{
	role_allow_time(2);
	connect_all(s);
	for (size_t round = 0; round < 8; round++) {
		collect_by_polling(round % 4 < 2);
		for (size_t i = 0; i < 20; i++) {
			s->ep = eps[(round + 7 * i) % CONNECTIONS];
			pair_ping(s);
		}
		for (int i = 0; i < 5000; i++)
			expect_empty(s->recv_evd);
	}
}
