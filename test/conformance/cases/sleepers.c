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
		const DAT_CNO_HANDLE cno = row->means == BY_CNO ? cno_for(s, s->request_evd) : NULL;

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
	DAT_CNO_HANDLE cno = cno_for(s, s->recv_evd);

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

static void read_counters(const struct side *s, DAT_UINT64 values[DCNT_IA_ALL_COUNTERS])
{
	if (feature_is_offered(s, COUNTERS))
		must(dat_ib_query_counters(s->ia, DCNT_IA_ALL_COUNTERS, values, false));
}

CASE(evd, many_sleepers, SIDE, ADVISED,
     "Each of a dozen threads that wait at once wakes for its own event, time and again, and no counter of the IA moves.")
{
	DAT_UINT64 before[DCNT_IA_ALL_COUNTERS] = { 0 }, after[DCNT_IA_ALL_COUNTERS] = { 0 };
	DAT_EVD_HANDLE evds[12];

	for (size_t i = 0; i < ARRAY_SIZE(evds); i++)
		evds[i] = evd_new(s, 1, DAT_EVD_SOFTWARE_FLAG);
	read_counters(s, before);
	for (int round = 0; round < 2; round++) {
		struct waiter waiters[ARRAY_SIZE(evds)] = { 0 };

		for (size_t i = 0; i < ARRAY_SIZE(evds); i++) {
			waiters[i].evd = evds[i];
			waiter_start(&waiters[i]);
		}
		for (size_t i = 0; i < ARRAY_SIZE(evds); i++) {
			expect_eq(count_returned(waiters, ARRAY_SIZE(evds)), i);
			must(post_number(evds[i], i));
			must(waiter_join(&waiters[i]));
		}
	}
	read_counters(s, after);
	expect_bytes(after, before, sizeof(after));
}

CASE(evd, sleeps_through_unsignalled, SIDE, ADVISED,
     "An UNSIGNALLED completion does not wake a waiter, also on an EVD whose last waiter was woken.")
{
	DAT_EP_ATTR attr = ep_attributes(s);
	struct side own = *s;

	attr.request_completion_flags = DAT_COMPLETION_UNSIGNALLED_FLAG;
	own.request_evd = evd_new(s, 8, DAT_EVD_DTO_FLAG);
	must(ep_create(&own, &attr, &own.ep));
	connect_to_self(&own);
	own.remote =
		(DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes + 8, 8, s->buffer->rmr_context };
	for (int round = 0; round < 2; round++) {
		struct waiter waiter = { .evd = own.request_evd };

		waiter_start(&waiter);
		post(&own, WRITE, .length = 8, .flags = DAT_COMPLETION_UNSIGNALLED_FLAG);
		expect_still_waiting(&waiter);
		post(&own, WRITE, .length = 8, .cookie = 1);
		must(waiter_join(&waiter));
		expect_done(&own, WRITE, 1, 8);
	}
}

static void *wait_in_vain(void *argument)
{
	const struct waiter *waiter = argument;
	DAT_EVENT event;

	if (waiter->cno)
		check_no_trigger(waiter->cno);
	else
		expect_status(dat_evd_wait(waiter->evd, QUIET_TIME, 1, &event, &(DAT_COUNT){ 0 }),
			      DAT_TIMEOUT_EXPIRED);
	return NULL;
}

/* Afterwards any touch of that thread's stack is a fault. */
static void wait_on_own_stack(struct waiter *waiter, DAT_EVD_HANDLE polled)
{
	struct own_stack stack;

	own_stack_init(&stack);
	expect_eq(pthread_create(&waiter->thread, &stack.attributes, wait_in_vain, waiter), 0);
	usleep(QUIET_TIME / 2);
	for (int i = 0; polled && i < 2000; i++)
		expect_empty(polled);
	expect_eq(pthread_join(waiter->thread, NULL), 0);
	own_stack_forbid(&stack);
}

static const struct {
	struct row row;
	bool polls;
} companies[] = { { ROW("alone"), false }, { ROW("beside_polls", .needs = THREAD_SAFETY), true } };

MATRIX(evd, waiter_is_forgotten, sleepers, companies, CONNECTED, RELIED_ON,
       "A thread that has waited may end and lose its stack, and others go on waiting and polling.",
       .cites = "any-program")
{
	struct waiter waiter = { .evd = s->recv_evd };

	if (row->on_cno)
		waiter.cno = cno_for(s, s->recv_evd);
	/* A provider may let a waiter move the data only where callers have been doing so. */
	for (int round = 0; round < 2; round++) {
		for (int i = 0; round && i < 2000; i++)
			expect_empty(s->request_evd);
		wait_on_own_stack(&waiter, column->polls ? s->request_evd : DAT_HANDLE_NULL);
	}
	expect_quiet(s->recv_evd);
	collect_by_polling(true);
	pair_ping(s);
}
