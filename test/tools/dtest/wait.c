/* SPDX-License-Identifier: BSD-2-Clause */
/* Waiting in short slices, so that no wait outlasts the peer or ignores Ctrl-C. */
#include <sched.h>

#include "test/tools/dtest/dtest.h"

#define SLICE_US (100 * 1000)
#define SPINS_PER_SLICE 256
#define STOP_PATIENCE_NS (5 * NS_PER_SECOND)
#define HINT_AFTER_NS (10 * NS_PER_SECOND)

/* A timed run ends by agreement when it is interrupted, unless the peer has stopped answering. */
static bool check_interrupt(struct run *run, const struct waiting *wait)
{
	if (!interrupts_seen())
		return true;
	if (run->start_ns && run->plan.seconds != UNSET &&
	    (!wait->start_ns || clock_ns() - wait->start_ns < STOP_PATIENCE_NS))
		return true;
	return fail(run, "interrupted while waiting for %s", wait->what);
}

static bool check_quiet(struct run *run, DAT_EVD_HANDLE evd, const struct waiting *wait)
{
	DAT_EVENT event;
	DAT_RETURN ret = dat_evd_dequeue(evd, &event);

	if (DAT_GET_TYPE(ret) == DAT_QUEUE_EMPTY)
		return true;
	run->event_call = "dat_evd_dequeue";
	if (!check_call(run, run->event_call, ret))
		return false;
	if (evd == run->connection_evd)
		run->closing_event_due = false;
	return fail_on_event(run, wait->what, evd, &event);
}

/* Between slices: has anything happened on the EVDs other than the awaited one? */
static bool look_around(struct run *run, DAT_EVD_HANDLE awaited, struct waiting *wait)
{
	uint64_t now = clock_ns();

	if (!wait->start_ns)
		wait->start_ns = now;
	if (run->classic_peer && run->start_ns && !wait->hinted &&
	    now - wait->start_ns > HINT_AFTER_NS) {
		printf("Still waiting for %s; DAPL's dtest needs the same -u, -w, -W, -a, -i and -B at both ends\n",
		       wait->what);
		wait->hinted = true;
	}
	/*
	 * The end of a connection may bring asynchronous events with it.
	 */
	if (awaited == run->connection_evd)
		return true;
	return check_quiet(run, run->connection_evd, wait) &&
	       check_quiet(run, run->adapter.async_evd, wait);
}

/* The yield lets a peer or a software device that shares this core get on. */
static bool spin_slice_is_over(struct waiting *wait)
{
	if (++wait->spins % SPINS_PER_SLICE)
		return false;
	sched_yield();
	return true;
}

static bool is_timeout(DAT_RETURN ret)
{
	DAT_UINT32 type = DAT_GET_TYPE(ret);

	return type == DAT_QUEUE_EMPTY || type == DAT_TIMEOUT_EXPIRED ||
	       type == DAT_INTERRUPTED_CALL;
}

static bool sleep_on_cno(struct run *run)
{
	DAT_EVD_HANDLE hint;
	DAT_RETURN ret = dat_cno_wait(run->cno, SLICE_US, &hint);

	return is_timeout(ret) || check_call(run, "dat_cno_wait", ret);
}

enum outcome wait_briefly(struct run *run, DAT_EVD_HANDLE evd, DAT_EVENT *event,
			  struct waiting *wait)
{
	bool by_cno = run->cno && (evd == run->receive_evd || evd == run->request_evd);
	bool by_polling = !by_cno && run->options.poll && evd != run->cr_evd;
	bool blocking = !by_cno && !by_polling;
	DAT_COUNT more;

	if (!check_interrupt(run, wait))
		return OUTCOME_FAILED;

	DAT_RETURN ret = blocking ? dat_evd_wait(evd, SLICE_US, 1, event, &more)
				  : dat_evd_dequeue(evd, event);

	run->event_call = blocking ? "dat_evd_wait" : "dat_evd_dequeue";
	if (ret == DAT_SUCCESS) {
		if (run->options.verbose)
			printf("%s\n", describe_with_cookie(event).text);
		return OUTCOME_EVENT;
	}
	if (!is_timeout(ret)) {
		check_call(run, run->event_call, ret);
		return OUTCOME_FAILED;
	}
	if (by_polling && !spin_slice_is_over(wait))
		return OUTCOME_NOTHING_YET;
	if (!look_around(run, evd, wait) || (by_cno && !sleep_on_cno(run)))
		return OUTCOME_FAILED;
	return OUTCOME_NOTHING_YET;
}

bool wait_for_event(struct run *run, DAT_EVD_HANDLE evd, DAT_EVENT *event, const char *what)
{
	struct waiting wait = { .what = what };
	enum outcome outcome;

	do
		outcome = wait_briefly(run, evd, event, &wait);
	while (outcome == OUTCOME_NOTHING_YET);
	return outcome == OUTCOME_EVENT;
}

/* One turn of a loop that watches memory. No message is due then, so a receive can only fail. */
bool wait_spin(struct run *run, struct waiting *wait)
{
	if (!check_interrupt(run, wait))
		return false;
	return !spin_slice_is_over(wait) || (look_around(run, DAT_HANDLE_NULL, wait) &&
					     check_quiet(run, run->receive_evd, wait));
}
