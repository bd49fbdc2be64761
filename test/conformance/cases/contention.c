/* SPDX-License-Identifier: BSD-2-Clause */
/* Threads that make different calls on the same objects, as fast as they can. */
#include <sched.h>

#include "test/conformance/cases/cases.h"

static uint64_t end_time;

static void need_quick_calls(const struct side *s)
{
	need_software(s, "an adapter makes too few calls in the time for any to collide");
}

/* The work is to go on while there is time. */
static void contend(struct side *s, void (*work)(struct side *s, uintptr_t index))
{
	need_quick_calls(s);
	end_time = now() + 400 * (uint64_t)MILLISECOND;
	in_threads(s, work);
}

static bool has_time(void)
{
	return now() < end_time;
}

/* Each has at most one event. */
static struct source {
	DAT_EVD_HANDLE evd;
	atomic_bool has_event;
} sources[16];

static DAT_CNO_HANDLE shared_cno;

static void make_triggers(DAT_EVD_HANDLE visitor)
{
	for (struct source *source = sources; source < sources + ARRAY_SIZE(sources); source++) {
		if (!atomic_exchange(&source->has_event, true))
			must(post_number(source->evd, 1));
		/* This one takes its trigger away with it. */
		must(dat_evd_modify_cno(visitor, shared_cno));
		must(post_number(visitor, 2));
		must(dat_evd_modify_cno(visitor, DAT_HANDLE_NULL));
		expect_number(visitor, 2);
	}
}

static bool take_trigger(DAT_TIMEOUT timeout)
{
	DAT_EVD_HANDLE evd;

	if (!expect_status(dat_cno_wait(shared_cno, timeout, &evd), DAT_SUCCESS, DAT_QUEUE_EMPTY))
		return false;
	for (struct source *source = sources; source < sources + ARRAY_SIZE(sources); source++) {
		if (source->evd == evd) {
			must(dat_evd_dequeue(evd, &(DAT_EVENT){ 0 }));
			source->has_event = false;
		}
	}
	return true;
}

static void make_or_take_triggers(struct side *s, uintptr_t index)
{
	DAT_EVD_HANDLE visitor = evd_new(s, 1, DAT_EVD_SOFTWARE_FLAG);

	while (has_time()) {
		if (index)
			take_trigger((DAT_TIMEOUT)(index - 1) * MILLISECOND);
		else
			make_triggers(visitor);
	}
}

CASE(thread, one_cno, SIDE, ADVISED,
     "While EVDs trigger, join and leave a CNO on which threads wait, each trigger goes to just one of them.",
     .needs = THREAD_SAFETY)
{
	shared_cno = cno_new(s);
	/* With completions to look for, the waiters may hold another lock than the rest. */
	must(dat_evd_modify_cno(s->recv_evd, shared_cno));
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		sources[i].evd = attached_evd(s, shared_cno);
	contend(s, make_or_take_triggers);
	for (size_t taken = 0; take_trigger(0); taken++)
		expect(taken < ARRAY_SIZE(sources));
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		expect(!sources[i].has_event);
}

/* A receive on its EP is flushed at once, by the thread that posts it. */
static struct flusher {
	struct side side;
	DAT_CNO_HANDLE cno;
	struct agent_calls calls;
} flushers[THREADS][8];

static void prepare_flusher(struct side *s, struct flusher *flusher)
{
	const struct side beside = side_beside(s);
	struct side *own = memcpy(&flusher->side, &beside, sizeof(beside));

	own->contact = s->contact;
	start_connect(own, own->ep);
	must(dat_cr_reject(next_request(s), 0, NULL));
	expect_connection(own, DAT_CONNECTION_EVENT_PEER_REJECTED);
	flusher->cno = cno_new(s);
	must(dat_evd_modify_cno(own->recv_evd, flusher->cno));
}

static void flush_to_agents(struct side *s, uintptr_t index)
{
	struct flusher *first = flushers[index], *end = first + ARRAY_SIZE(flushers[index]);

	(void)s;
	for (int round = 1; has_time(); round++) {
		const uint64_t deadline = now() + patience();

		for (struct flusher *one = first; one < end; one++)
			must(dat_cno_modify_agent(
				one->cno, (DAT_OS_WAIT_PROXY_AGENT){ &one->calls, count_call }));
		for (struct flusher *one = first; one < end; one++)
			post(&one->side, RECV, .length = 8);
		for (struct flusher *one = first; one < end; one++) {
			while (one->calls.count < round && now() < deadline)
				sched_yield();
			expect_eq(one->calls.count, round);
			expect_flushed(&one->side, RECV, 0);
		}
	}
}

CASE(thread, agents_of_completions, SIDE, ADVISED,
     "The agents of CNOs that the completions of several threads trigger at once are each called once for each trigger.",
     .needs = THREAD_SAFETY)
{
	const size_t each = ARRAY_SIZE(flushers[0]);

	need_quick_calls(s);
	need_at_least(s->ia_attr.max_eps, 2 * each * THREADS, "EPs");
	need_at_least(s->ia_attr.max_evds, 8 * each * THREADS, "EVDs");
	side_listen(s);
	for (size_t i = 0; i < each * THREADS; i++)
		prepare_flusher(s, &flushers[i / each][i % each]);
	contend(s, flush_to_agents);
}

enum {
	FIRST_LENGTH = 16,
	LAST_LENGTH = 4096,
};

/* The EVD that is being filled, which its reader frees. */
static DAT_EVD_HANDLE _Atomic growing;
static atomic_bool has_grown_all;

static void fill_and_grow(const struct side *s)
{
	DAT_EVD_HANDLE evd = evd_new(s, FIRST_LENGTH, DAT_EVD_SOFTWARE_FLAG);
	uintptr_t next = 0;

	for (DAT_COUNT length = FIRST_LENGTH; length <= LAST_LENGTH; length *= 2) {
		must(dat_evd_resize(evd, length));
		while (next < (uintptr_t)length)
			must(post_number(evd, next++));
		/* The reader starts with a backlog, so that it is busy as the EVD grows. */
		if (length == LAST_LENGTH / 4)
			growing = evd;
	}
	while (growing)
		sched_yield();
}

static void drain(DAT_EVD_HANDLE evd)
{
	for (uintptr_t i = 0; i < LAST_LENGTH; i++)
		expect_number(evd, i);
	expect_empty(evd);
	must(dat_evd_free(evd));
}

static void fill_or_drain(struct side *s, uintptr_t index)
{
	while (index == 0 && !has_grown_all) {
		fill_and_grow(s);
		has_grown_all = !has_time();
	}
	while (index == 1 && !has_grown_all) {
		if (growing) {
			drain(growing);
			growing = DAT_HANDLE_NULL;
		}
		sched_yield();
	}
}

CASE(thread, growing_evd, SIDE, ADVISED,
     "An EVD that one thread fills and resizes gives another each event once, in order.",
     .needs = THREAD_SAFETY)
{
	need_at_least(s->ia_attr.max_evd_qlen, LAST_LENGTH, "events on an EVD");
	contend(s, fill_or_drain);
}

/* A handle that is given to two threads shows in its context. */
static void churn_cnos(const struct side *s)
{
	DAT_CNO_HANDLE cnos[32];
	DAT_CONTEXT context;

	for (size_t i = 0; i < ARRAY_SIZE(cnos); i++) {
		cnos[i] = cno_new(s);
		must(dat_set_consumer_context(cnos[i], (DAT_CONTEXT){ .as_ptr = &cnos[i] }));
	}
	for (size_t i = 0; i < ARRAY_SIZE(cnos); i++) {
		must(dat_get_consumer_context(cnos[i], &context));
		expect_same(context.as_ptr, &cnos[i]);
		must(dat_cno_free(cnos[i]));
	}
}

static void use_own_ias(struct side *s, uintptr_t index)
{
	(void)s;
	(void)index;
	while (has_time()) {
		struct side own = { 0 };

		side_open_ia(&own);
		for (int i = 0; i < 20; i++)
			churn_cnos(&own);
		side_close(&own);
	}
}

CASE(thread, own_ias, SIDE, ADVISED,
     "Threads that each make and free objects in an IA of their own never get the same handle.",
     .needs = THREAD_SAFETY)
{
	contend(s, use_own_ias);
}

/* It makes no check, as another thread may have held the harness's lock at the fork. */
static bool child_can_work(void)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_CNO_HANDLE cno;
	DAT_IA_HANDLE ia;

	if (open_by_name(settings.ia_name, &async_evd, &ia) != DAT_SUCCESS)
		return false;
	/* Enough to go through all that the provider has in stock. */
	for (int i = 0; i < 600; i++)
		if (dat_cno_create(ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &cno) != DAT_SUCCESS ||
		    dat_cno_free(cno) != DAT_SUCCESS)
			return false;
	return dat_ia_close(ia, DAT_CLOSE_GRACEFUL_FLAG) == DAT_SUCCESS;
}

static void fork_or_use_ias(struct side *s, uintptr_t index)
{
	if (index)
		use_own_ias(s, index);
	while (has_time()) {
		const pid_t child = fork();

		if (!child)
			_exit(child_can_work() ? EXIT_SUCCESS : EXIT_FAILURE);
		expect_eq(child_status(child), 0);
	}
}

CASE(process, fork_amid_calls, SIDE, ADVISED,
     "A child that is forked while other threads open, use and close IAs can do so too.",
     .needs = THREAD_SAFETY)
{
	if (SANITIZED)
		role_skip("a sanitizer's own locks may be held at the fork");
	contend(s, fork_or_use_ias);
}
