/* SPDX-License-Identifier: BSD-2-Clause */
/* What ends a wait that no event ends. */
#include <signal.h>

#include "test/conformance/cases/cases.h"

static void free_evds(struct side *s, DAT_EVD_HANDLE last)
{
	(void)s;
	must(dat_evd_free(last));
}

static void close_ia(struct side *s, DAT_EVD_HANDLE last)
{
	(void)last;
	side_close(s);
}

static const struct {
	struct row row;
	void (*release)(struct side *s, DAT_EVD_HANDLE last);
} releases[] = {
	{ ROW("last_evd_freed", .cites = "cno_wait.evds_freed"), free_evds },
	{ ROW("ia_closed", .cites = "cno_wait.ia_closed ia_close.cno_waiters"), close_ia },
};

TABLE(cno, agent_released, releases, SIDE, REQUIRED,
      "An agent is called with a null EVD when nothing is left that could trigger it, and not before.")
{
	static struct agent_calls calls = { .evd = &calls };
	DAT_CNO_HANDLE cno;

	must(dat_cno_create(s->ia, (DAT_OS_WAIT_PROXY_AGENT){ &calls, count_call }, &cno));

	DAT_EVD_HANDLE last = attached_evd(s, cno);

	must(dat_evd_free(attached_evd(s, cno)));
	usleep(QUIET_TIME);
	expect_eq(calls.count, 0);
	row->release(s, last);
	expect_eventually(calls.count == 1);
	expect_same(calls.evd, DAT_HANDLE_NULL);
}

TABLE(cno, waiters_released, releases, SIDE, REQUIRED,
      "Every waiter returns with a null EVD when nothing is left that could trigger it, and not before.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE last = attached_evd(s, cno);
	struct waiter waiters[] = { { .cno = cno }, { .cno = cno } };

	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		waiter_start(&waiters[i]);
	must(dat_evd_free(attached_evd(s, cno)));
	expect_still_waiting(&waiters[0]);
	row->release(s, last);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++) {
		waiter_join(&waiters[i]);
		expect_same(waiters[i].triggered, DAT_HANDLE_NULL);
	}
}

static const struct {
	struct row row;
	DAT_EVD_FLAGS flags;
} streams[] = { { ROW("software"), DAT_EVD_SOFTWARE_FLAG }, { ROW("dto"), DAT_EVD_DTO_FLAG } };

TABLE(evd, freed_under_waiter, streams, SIDE, ADVISED,
      "Freeing an EVD ends its waiter's wait with ABORT and no count, unless the free is refused.")
{
	struct waiter waiter = { .evd = evd_new(s, 8, row->flags), .more = -1 };
	DAT_EVENT event;

	waiter_start(&waiter);
	expect_eventually(DAT_GET_TYPE(dat_evd_dequeue(waiter.evd, &event)) == DAT_INVALID_STATE);
	if (expect_status(dat_evd_free(waiter.evd), DAT_SUCCESS, DAT_INVALID_STATE)) {
		expect_status(waiter_join(&waiter), DAT_ABORT);
		expect_le(waiter.more, 0);
	} else {
		must(dat_evd_set_unwaitable(waiter.evd));
		waiter_join(&waiter);
	}
}

TABLE(evd, briefly_unwaitable, streams, SIDE, ADVISED,
      "A wait outlasts a needless dat_evd_clear_unwaitable, and ends if the EVD is unwaitable for only a moment.")
{
	struct waiter waiter = { .evd = evd_new(s, 8, row->flags) };
	DAT_EVENT event;

	waiter_start(&waiter);
	expect_eventually(DAT_GET_TYPE(dat_evd_dequeue(waiter.evd, &event)) == DAT_INVALID_STATE);
	must(dat_evd_clear_unwaitable(waiter.evd));
	expect_still_waiting(&waiter);
	must(dat_evd_set_unwaitable(waiter.evd));
	must(dat_evd_clear_unwaitable(waiter.evd));
	expect_status(waiter_join(&waiter), DAT_INVALID_STATE);
}

static atomic_bool agent_runs;

static void run_slowly(DAT_PVOID instance, DAT_EVD_HANDLE evd)
{
	agent_runs = true;
	count_call(instance, evd);
	usleep(QUIET_TIME);
	agent_runs = false;
}

CASE(cno, agent_ends_with_cno, SIDE, ADVISED,
     "The agent that the free of the last EVD calls has returned by the time that the CNO is freed.")
{
	static struct agent_calls calls;
	DAT_CNO_HANDLE cno;

	must(dat_cno_create(s->ia, (DAT_OS_WAIT_PROXY_AGENT){ &calls, run_slowly }, &cno));
	must(dat_evd_free(attached_evd(s, cno)));
	must(dat_cno_free(cno));
	expect(calls.count == 1 && !agent_runs);
}

static void ignore(int number)
{
	(void)number;
}

static const struct {
	struct row row;
	DAT_EVD_FLAGS flags; /* 0 for a CNO */
} waits[] = {
	{ ROW("software", .page = "evd_wait"), DAT_EVD_SOFTWARE_FLAG },
	{ ROW("dto", .page = "evd_wait"), DAT_EVD_DTO_FLAG },
	{ ROW("cno", .page = "cno_wait"), 0 },
};

/* A signal that comes while the provider spins is no interruption, so it is sent again. */
static bool interrupt(struct waiter *waiter)
{
	return waiter->returned || pthread_kill(waiter->thread, SIGUSR1) != 0;
}

TABLE(evd, signal, waits, CONNECTED, REQUIRED,
      "A signal ends a wait with INTERRUPTED_CALL, and the EP goes on working.",
      .cites = "@.signal")
{
	struct waiter waiter = { 0 };

	if (row->flags) {
		waiter.evd =
			row->flags == DAT_EVD_DTO_FLAG ? s->recv_evd : evd_new(s, 8, row->flags);
	} else {
		waiter.cno = cno_new(s);
		must(dat_evd_modify_cno(s->recv_evd, waiter.cno));
	}
	expect_eq(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL), 0);
	waiter_start(&waiter);
	expect_eventually(interrupt(&waiter));
	expect_status(waiter_join(&waiter), DAT_INTERRUPTED_CALL);
	pair_ping(s);
}

/* Past 2^31 microseconds, and past what 32 bits hold in nanoseconds. */
static const struct {
	struct row row;
	DAT_TIMEOUT timeout;
} long_times[] = { { ROW("4295ms"), 4294968 },
		   { ROW("36min"), 0x80000001 },
		   { ROW("71min"), DAT_TIMEOUT_INFINITE - 1 } };

static void *post_late(void *evd)
{
	usleep(QUIET_TIME);
	must(post_number(evd, 1));
	return NULL;
}

TABLE(evd, long_timeout, long_times, SIDE, REQUIRED, "A long timeout does not end a wait early.",
      .cites = "evd_wait.timeout")
{
	DAT_EVD_HANDLE evd = evd_new(s, 8, DAT_EVD_SOFTWARE_FLAG);
	pthread_t poster;
	DAT_EVENT event;
	DAT_COUNT more;

	expect_eq(pthread_create(&poster, NULL, post_late, evd), 0);
	must(dat_evd_wait(evd, row->timeout, 1, &event, &more));
	pthread_join(poster, NULL);
}

TABLE(connect, long_timeout, long_times, PAIR, REQUIRED,
      "A long timeout does not end a connect early.", .cites = "ep_connect.timeout")
{
	pair_listen(s);
	if (s->active)
		must(side_connect(s, s->ep, row->timeout, 0, NULL));
	expect_quiet(s->conn_evd);
	peer_sync(s);
	pair_accept(s, s->active ? DAT_HANDLE_NULL : next_request(s));
}

TABLE(evd, waits_through_traffic, accesses, CONNECTED, REQUIRED,
      "A wait goes on however many of the peer's requests are served meanwhile.",
      .cites = "evd_wait.timeout")
{
	struct waiter waiter = { .evd = s->recv_evd };

	if (!s->active) {
		post(s, RECV, .length = 8);
		waiter_start(&waiter);
	}
	peer_sync(s);
	if (!s->active) {
		must(waiter_join(&waiter));
		return;
	}
	for (int i = 0; i < 50; i++) {
		post(s, row->op, .offset = 8, .length = 8);
		expect_done(s, row->op, 0, 8);
		usleep(MILLISECOND / 2);
	}
	post(s, SEND, .length = 8);
	expect_done(s, SEND, 0, 8);
}
