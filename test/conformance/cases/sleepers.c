/* SPDX-License-Identifier: BSD-2-Clause */
/* Who moves the data while a program sleeps in a wait, or only asks for a status. */
#include "test/conformance/cases/cases.h"

static const struct {
	struct row row;
	bool on_cno;
} sleepers[] = { { ROW("evd"), false }, { ROW("cno"), true } };

TABLE(evd, waiter_before_ep, sleepers, SIDE, ADVISED,
      "A thread that has been waiting since before any EP used its EVD gets the first completion.")
{
	struct side other = *s;
	struct waiter waiter = { 0 };

	other.recv_evd = evd_new(s, s->depth, DAT_EVD_DTO_FLAG);
	if (row->on_cno)
		waiter.cno = cno_new(s);
	else
		waiter.evd = other.recv_evd;
	waiter_start(&waiter);
	expect_still_waiting(&waiter);
	if (row->on_cno)
		must(dat_evd_modify_cno(other.recv_evd, waiter.cno));
	other.ep = ep_new(&other);
	post(&other, RECV, .length = 8);
	post(&other, SEND, .ep = connect_to_self(&other), .offset = 8, .length = 8);
	must(waiter_join(&waiter));
}

static const struct {
	struct row row;
	enum {
		BY_WAIT,
		BY_CNO,
		BY_STATUS
	} means;
} askers[] = { { ROW("wait"), BY_WAIT }, { ROW("cno"), BY_CNO }, { ROW("status"), BY_STATUS } };

static bool has_no_requests(const struct side *s)
{
	DAT_BOOLEAN is_idle = DAT_FALSE;

	must(dat_ep_get_status(s->ep, NULL, NULL, &is_idle));
	return is_idle;
}

TABLE(write, answer_completes, askers, CONNECTED, ADVISED,
      "A write that answers one which landed with no DAT call completes with no dequeue.")
{
	pair_transfer(s, WRITE, .length = 8);
	if (!s->active) {
		const DAT_CNO_HANDLE cno = row->means == BY_CNO ? cno_new(s) : NULL;

		if (cno)
			must(dat_evd_modify_cno(s->request_evd, cno));
		post(s, WRITE, .length = 8);
		if (cno)
			expect_trigger(cno, s->request_evd);
		if (row->means == BY_STATUS)
			expect_eventually(has_no_requests(s));
		expect_event(s->request_evd, DAT_DTO_COMPLETION_EVENT);
	}
	peer_sync(s);
}

static size_t count_returned(const struct waiter *waiters, size_t count)
{
	size_t returned = 0;

	while (count--)
		returned += waiters[count].returned;
	return returned;
}

CASE(cno, waiters_take_turns, CONNECTED, ADVISED,
     "Each completion wakes one at least of the threads that wait on a CNO, until none is left.")
{
	struct waiter waiters[6] = { 0 };
	const size_t count = s->active ? 0 : ARRAY_SIZE(waiters);
	DAT_CNO_HANDLE cno = cno_new(s);

	must(dat_evd_modify_cno(s->recv_evd, cno));
	for (size_t i = 0; i < count; i++) {
		waiters[i].cno = cno;
		waiter_start(&waiters[i]);
	}
	for (size_t round = 0; round < ARRAY_SIZE(waiters); round++) {
		if (!s->active)
			post(s, RECV, .length = 8);
		peer_sync(s);
		if (s->active)
			post(s, SEND, .length = 8);
		else
			expect_eventually(count_returned(waiters, count) > round);
		expect_done(s, s->active ? SEND : RECV, 0, 8);
	}
	for (size_t i = 0; i < count; i++)
		must(waiter_join(&waiters[i]));
	pair_ping(s);
}
