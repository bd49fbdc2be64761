/* SPDX-License-Identifier: BSD-2-Clause */
/* Objects that have been working apart come to share something, while they are in use. */
#include "test/conformance/cases/cases.h"

/* A side with EVDs and a connection of its own. */
static struct side connect_apart(const struct side *s, bool with_srq)
{
	struct side apart = *s;

	apart.recv_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	apart.request_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	apart.ep = with_srq ? ep_on_srq(&apart, filled_srq(s, 1)) : ep_new(&apart);
	pair_connect(&apart);
	return apart;
}

static void join_by_ep(const struct side *first, const struct side *second)
{
	struct side both = *first;

	both.recv_evd = second->recv_evd;
	ep_new(&both);
}

static void join_by_modify(const struct side *first, const struct side *second)
{
	struct side both = *second;

	both.ep = ep_new(second);
	both.recv_evd = first->recv_evd;
	must(ep_relink(&both));
}

static void join_by_cno(const struct side *first, const struct side *second)
{
	DAT_CNO_HANDLE cno = cno_new(first);

	must(dat_evd_modify_cno(first->request_evd, cno));
	must(dat_evd_modify_cno(second->request_evd, cno));
}

static void join_by_srq(const struct side *first, const struct side *second)
{
	DAT_SRQ_HANDLE srq = srq_new(first, 1);

	ep_on_srq(first, srq);
	ep_on_srq(second, srq);
}

static const struct {
	struct row row;
	void (*join)(const struct side *first, const struct side *second);
} joins[] = {
	{ ROW("ep"), join_by_ep },
	{ ROW("modify"), join_by_modify },
	{ ROW("cno"), join_by_cno },
	{ ROW("srq", .needs = SRQS), join_by_srq },
};

TABLE(evd, joined, joins, CONNECTED, RELIED_ON,
      "Two connections and the threads that wait on them go on when their EVDs get a common user.",
      .cites = "any-program")
{
	struct side sides[] = { connect_apart(s, false), connect_apart(s, false) };
	struct waiter waiters[] = { { .evd = sides[0].recv_evd }, { .evd = sides[1].recv_evd } };

	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		pair_ping(&sides[i]);
		post(&sides[i], RECV, .length = 8, .cookie = i);
		waiter_start(&waiters[i]);
	}
	row->join(&sides[0], &sides[1]);
	peer_sync(s);
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		post(&sides[i], SEND, .offset = 8, .length = 8);
		must(waiter_join(&waiters[i]));
		expect_eq(waiters[i].event.event_data.dto_completion_event_data.user_cookie.as_64,
			  i);
		expect_done(&sides[i], SEND, 0, 8);
		peer_sync(s);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		for (size_t round = 0; round < 30; round++) {
			collect_by_polling(round % 2);
			pair_transfer(&sides[i], SEND + round % 3,
				      .length = BUFFER_SIZE >> round % 5);
		}
		pair_disconnect(&sides[i], DAT_CLOSE_GRACEFUL_FLAG);
	}
}

static const struct {
	struct row row;
	bool comes_first;
} orders[] = { { ROW("first"), true }, { ROW("second"), false } };

TABLE(srq, joined, orders, CONNECTED, RELIED_ON,
      "An SRQ, and a CNO's waiter, go on when an EVD of theirs gets a user in common with another connection.",
      .needs = SRQS, .cites = "any-program")
{
	struct side shared = connect_apart(s, true);
	struct waiter waiter = { .cno = cno_new(s) };
	DAT_EP_PARAM param;

	must(dat_ep_query(shared.ep, DAT_EP_FIELD_ALL, &param));
	must(dat_evd_modify_cno(shared.recv_evd, waiter.cno));
	waiter_start(&waiter);
	join_by_ep(row->comes_first ? &shared : s, row->comes_first ? s : &shared);
	for (size_t slot = 0; slot < 2; slot++) {
		peer_sync(s);
		post(&shared, SEND, .offset = 1000, .length = 8);
		if (!slot)
			must(waiter_join(&waiter));
		expect_done(&shared, SEND, 0, 8);
		expect_eq(expect_message(&shared, 8), slot);
		must(post_slot(s, param.srq_handle, slot + 1));
	}
	expect_same(waiter.triggered, shared.recv_evd);
	pair_ping(s);
}

CASE(connect, many_apart, CONNECTED, REQUIRED,
     "Dozens of connections with EVDs of their own share one LMR, until its key is freed.",
     .cites = "ep_create.evds lmr_free.remote_key")
{
	static struct side sides[36];

	need_at_least(at_most(s->ia_attr.max_eps, s->ia_attr.max_evds / 2), 4 * ARRAY_SIZE(sides),
		      "EPs with two EVDs");
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		const struct side apart = connect_apart(s, false);

		memcpy(&sides[i], &apart, sizeof(apart)); /* a const member forbids assignment */
		for (size_t round = 0; round < 2; round++)
			pair_transfer(&sides[i], WRITE, .length = 100 + i + round);
	}
	if (!s->active)
		must(dat_lmr_free(s->buffer->lmr));
	for (size_t i = 0; i < ARRAY_SIZE(sides); i += 5)
		pair_expect_refusal(&sides[i], WRITE, 8, s->buffer->bytes, 8);
}

static void use_both(const struct side sides[2])
{
	for (size_t i = 0; i < 2; i++)
		for (enum op op = SEND; op <= READ; op++)
			pair_transfer(&sides[i], op, .length = BUFFER_SIZE);
}

TABLE(evd, joined_then_idle, orders, CONNECTED, RELIED_ON,
      "Connections that were busy when their EVDs got a common user work as before after a pause of seconds.",
      .cites = "any-program")
{
	struct side sides[] = { connect_apart(s, false), connect_apart(s, false) };

	use_both(sides);
	join_by_ep(&sides[!row->comes_first], &sides[row->comes_first]);
	usleep(1200 * MILLISECOND);
	use_both(sides);
	expect_empty(s->conn_evd);
	peer_sync(s);
}

MATRIX(evd, joined_after_polling, joins, orders, CONNECTED, RELIED_ON,
       "A connection that was being polled when its EVD got a new user still serves its peer while the program makes no call.",
       .cites = "open-mpi")
{
	struct side polled = connect_apart(s, false);

	collect_by_polling(true);
	for (size_t round = 0; round < 5; round++)
		pair_ping(&polled);
	s->buffer->bytes[0] = 0;
	for (int i = 0; i < 2000; i++)
		expect_empty(polled.recv_evd);
	row->join(column->comes_first ? &polled : s, column->comes_first ? s : &polled);
	if (!s->active)
		post(&polled, RECV, .length = 1);
	peer_sync(s);
	if (s->active) {
		s->buffer->bytes[0] = 1;
		post(&polled, SEND, .length = 1);
	} else {
		expect_eventually(__atomic_load_n(s->buffer->bytes, __ATOMIC_ACQUIRE) == 1);
	}
	expect_done(&polled, s->active ? SEND : RECV, 0, 1);
}

/* Takes that many completions, as a program does that sleeps on a CNO when its EVD is empty. */
static void collect(DAT_EVD_HANDLE evd, DAT_CNO_HANDLE cno, size_t count)
{
	DAT_EVD_HANDLE triggered;
	DAT_EVENT event;

	while (count) {
		if (!cno) {
			event = expect_event(evd, DAT_DTO_COMPLETION_EVENT);
		} else if (dat_evd_dequeue(evd, &event) != DAT_SUCCESS) {
			must(dat_cno_wait(cno, patience(), &triggered));
			continue;
		}
		check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS));
		count--;
	}
}

CASE(srq, joined_then_busy, CONNECTED, RELIED_ON,
     "After a connection's request EVD gets a user in common with another connection, its other EVD, its CNO and its SRQ lose nothing of a stream.",
     .needs = SRQS | LATE_RECEIVE, .cites = "any-program")
{
	struct side shared = connect_apart(s, true), both = *s;
	DAT_CNO_HANDLE cno = cno_new(s);
	const size_t count = srq_buffers(s);
	const uint64_t end = now() + SECOND / 2;
	DAT_EP_PARAM param;

	must(dat_ep_query(shared.ep, DAT_EP_FIELD_ALL, &param));
	must(dat_evd_modify_cno(shared.recv_evd, cno));
	both.recv_evd = shared.request_evd;
	ep_new(&both);
	do {
		for (int round = 0; round < 10; round++) {
			for (size_t i = 0; i < count; i++)
				post(&shared, SEND, .offset = 1000, .length = 8);
			for (size_t i = 0; i < count; i++) {
				collect(shared.recv_evd, round % 2 ? cno : DAT_HANDLE_NULL, 1);
				must(post_slot(s, param.srq_handle, 0));
			}
			collect(shared.request_evd, DAT_HANDLE_NULL, count);
		}
	} while (pair_least(s, now() < end));
	expect_empty(shared.recv_evd);
}
