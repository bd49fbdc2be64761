/* SPDX-License-Identifier: BSD-2-Clause */
/* Consumer notification objects. */
#include "test/conformance/cases/cases.h"

static DAT_EVD_HANDLE attached_evd(const struct side *s, DAT_CNO_HANDLE cno)
{
	DAT_EVD_HANDLE evd;

	must(dat_evd_create(s->ia, 8, cno, DAT_EVD_SOFTWARE_FLAG, &evd));
	return evd;
}

static void expect_trigger(DAT_CNO_HANDLE cno, DAT_EVD_HANDLE evd)
{
	DAT_EVD_HANDLE triggered = DAT_HANDLE_NULL;

	must(dat_cno_wait(cno, patience(), &triggered));
	expect_same(triggered, evd);
}

static void expect_no_trigger(DAT_CNO_HANDLE cno)
{
	DAT_EVD_HANDLE triggered = cno;

	expect_status(dat_cno_wait(cno, QUIET_TIME, &triggered), DAT_QUEUE_EMPTY);
	expect_same(triggered, DAT_HANDLE_NULL);
}

CASE(cno, query, SIDE, REQUIRED, "A CNO names its IA, and an attached EVD names the CNO.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_CNO_PARAM param = { 0 };
	DAT_EVD_PARAM evd_param;

	must(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &param));
	expect_same(param.ia_handle, s->ia);
	must(dat_evd_query(attached_evd(s, cno), DAT_EVD_FIELD_ALL, &evd_param));
	expect_same(evd_param.cno_handle, cno);
}

CASE(cno, timeout, SIDE, REQUIRED,
     "A wait that times out gives QUEUE_EMPTY and a null EVD, and not before its time.")
{
	DAT_CNO_HANDLE cno = cno_new(s);

	attached_evd(s, cno);

	uint64_t start = now();

	expect_no_trigger(cno);
	expect_ge(now() - start, QUIET_TIME - MILLISECOND);
}

CASE(cno, wakes, SIDE, REQUIRED,
     "An event wakes the CNO's waiter with its EVD, and stays queued there.")
{
	struct waiter waiter = { .cno = cno_new(s) };

	attached_evd(s, waiter.cno);

	DAT_EVD_HANDLE evd = attached_evd(s, waiter.cno);

	waiter_start(&waiter);
	must(post_number(evd, 7));
	must(waiter_join(&waiter));
	expect_same(waiter.triggered, evd);
	expect_number(evd, 7);
}

CASE(cno, trigger_kept, SIDE, RELIED_ON,
     "A trigger is kept until a wait takes it, and then is gone.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(post_number(evd, 1));
	expect_trigger(cno, evd);
	expect_number(evd, 1);
	expect_no_trigger(cno);
}

CASE(cno, disabled_evd, SIDE, REQUIRED,
     "A disabled EVD does not trigger its CNO until it is enabled again.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(dat_evd_disable(evd));
	must(post_number(evd, 1));
	expect_no_trigger(cno);
	expect_number(evd, 1);
	must(dat_evd_enable(evd));
	must(post_number(evd, 2));
	expect_trigger(cno, evd);
}

CASE(cno, unwaitable_evd, SIDE, REQUIRED, "An unwaitable EVD still triggers its CNO.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(dat_evd_set_unwaitable(evd));
	must(post_number(evd, 1));
	expect_trigger(cno, evd);
}

CASE(cno, direct_waiter, SIDE, REQUIRED,
     "An EVD that has a waiter of its own does not trigger its CNO.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	struct waiter waiter = { .evd = attached_evd(s, cno) };

	waiter_start(&waiter);
	must(post_number(waiter.evd, 1));
	must(waiter_join(&waiter));
	expect_no_trigger(cno);
}

CASE(cno, move_evd, SIDE, REQUIRED, "An EVD triggers only the CNO to which it was last attached.")
{
	DAT_CNO_HANDLE first = cno_new(s), second = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, first);

	must(dat_evd_modify_cno(evd, second));
	must(post_number(evd, 1));
	expect_trigger(second, evd);
	expect_no_trigger(first);
	must(dat_cno_free(first));
}

CASE(cno, free_with_evd, SIDE, REQUIRED,
     "Freeing a CNO gives INVALID_STATE until its EVDs are detached or freed.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE first = attached_evd(s, cno), second = attached_evd(s, cno);

	must(dat_evd_modify_cno(first, DAT_HANDLE_NULL));
	expect_status(dat_cno_free(cno), DAT_INVALID_STATE);
	must(dat_evd_free(second));
	must(dat_cno_free(cno));
}

CASE(cno, free_with_waiter, SIDE, REQUIRED,
     "Freeing a CNO gives INVALID_STATE while a thread waits on it.")
{
	struct waiter waiter = { .cno = cno_new(s) };

	waiter_start(&waiter);
	expect_status(dat_cno_free(waiter.cno), DAT_INVALID_STATE);
	must(post_number(attached_evd(s, waiter.cno), 1));
	must(waiter_join(&waiter));
}

struct agent_calls {
	atomic_int count;
	DAT_EVD_HANDLE _Atomic evd;
};

static void count_call(DAT_PVOID instance, DAT_EVD_HANDLE evd)
{
	struct agent_calls *calls = instance;

	calls->evd = evd;
	calls->count++;
}

CASE(cno, agent, SIDE, REQUIRED,
     "A proxy agent is called once, with the EVD, and then forgotten until it is set again.")
{
	static struct agent_calls calls;
	DAT_OS_WAIT_PROXY_AGENT agent = { &calls, count_call };
	DAT_CNO_HANDLE cno;

	must(dat_cno_create(s->ia, agent, &cno));

	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(post_number(evd, 1));
	expect_eventually(calls.count == 1);
	expect_same(calls.evd, evd);
	expect_number(evd, 1);
	must(post_number(evd, 2));
	expect_number(evd, 2);
	expect_quiet(evd);
	expect_eq(calls.count, 1);
	must(dat_cno_modify_agent(cno, agent));
	must(post_number(evd, 3));
	expect_eventually(calls.count == 2);
}

CASE(cno, completions, CONNECTED, REQUIRED,
     "A CNO attached to a live EP's EVD is triggered by one completion after another.")
{
	DAT_EVD_HANDLE evd = s->active ? s->request_evd : s->recv_evd;
	enum op op = s->active ? SEND : RECV;
	DAT_CNO_HANDLE cno = cno_new(s);

	must(dat_evd_modify_cno(evd, cno));
	for (uint64_t i = 0; i < 10; i++) {
		if (s->active)
			peer_sync(s);
		post(s, op, .length = 8, .cookie = i);
		if (!s->active)
			peer_sync(s);
		expect_trigger(cno, evd);
		expect_done(s, op, i, 8);
		expect_empty(evd);
	}
}

CASE(cno, connection_events, PAIR, REQUIRED,
     "Connection requests and connection events trigger a CNO.")
{
	DAT_EVD_HANDLE evd = s->active ? s->conn_evd : s->cr_evd;
	DAT_CNO_HANDLE cno = cno_new(s);

	must(dat_evd_modify_cno(evd, cno));
	pair_listen(s);
	if (s->active)
		start_connect(s, s->ep);
	expect_trigger(cno, evd);
	pair_accept(s, s->active ? DAT_HANDLE_NULL : next_request(s));
}
