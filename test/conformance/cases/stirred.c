/* SPDX-License-Identifier: BSD-2-Clause */
/* Waits that are woken for something other than what they wait for. */
#include <signal.h>

#include "test/conformance/cases/cases.h"

static const struct waited {
	struct row row;
	bool on_cno;
} waited[] = { { ROW("evd"), false }, { ROW("cno"), true } };

static struct waiter waiter_for_receives(const struct side *s, const struct waited *row)
{
	return row->on_cno ? (struct waiter){ .cno = cno_for(s, s->recv_evd) }
			   : (struct waiter){ .evd = s->recv_evd };
}

/* Only a wait that has slept holds signals back. False if this one was not seen to. */
static bool catch_between_sleeps(const struct waiter *waiter)
{
	for (const uint64_t end = now() + 20 * (uint64_t)MILLISECOND; now() < end; usleep(50))
		if (blocked_signals(waiter->thread_id) >> (SIGINT - 1) & 1)
			return true;
	return false;
}

static void end_by_cancel(struct waiter *waiter)
{
	waiter_launch(waiter);
	catch_between_sleeps(waiter);
	CHECK(waiter_cancel(waiter));
}

static void end_by_signal(struct waiter *waiter)
{
	waiter_launch(waiter);
	if (!catch_between_sleeps(waiter)) {
		CHECK(waiter_cancel(waiter));
		return;
	}
	expect_eq(pthread_kill(waiter->thread, SIGINT), 0);
	expect_status(waiter_join(waiter), DAT_INTERRUPTED_CALL);
}

static void end_by_timeout(struct waiter *waiter)
{
	if (waiter->cno)
		expect_no_trigger(waiter->cno);
	else
		expect_quiet(waiter->evd);
}

static const struct {
	struct row row;
	void (*wait_and_end)(struct waiter *waiter);
} ends[] = { { ROW("signal"), end_by_signal },
	     { ROW("cancel"), end_by_cancel },
	     { ROW("timeout"), end_by_timeout } };

MATRIX(evd, busy_wait_ends, waited, ends, CONNECTED, ADVISED,
       "A wait that serves a stream of writes ends for one signal, a cancel or its timeout, at whatever moment that comes, and the next can begin.")
{
	pair_need_software(s, "an adapter serves writes without the waiter");
	if (!pair_least(s, !SANITIZED))
		role_skip("a sanitizer blocks signals for reasons of its own");
	if (!s->active) {
		post_until_closed(s, WRITE);
		return;
	}

	const struct waiter fresh = waiter_for_receives(s, row);

	handle_signal(SIGINT, NULL);
	for (const uint64_t end = now() + 600 * (uint64_t)MILLISECOND; now() < end;) {
		struct waiter waiter = fresh;

		column->wait_and_end(&waiter);
	}
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_closed(s);
}

CASE(cno, sleeps_again, SIDE, ADVISED,
     "Waiters that were woken for a trigger which another took sleep again, as do the provider's threads.")
{
	static struct agent_calls calls;
	struct waiter waiters[] = { { .cno = cno_new(s) }, { 0 } };
	DAT_EVD_HANDLE evd = attached_evd(s, waiters[0].cno);

	if (!fabric_is(s, "software") || SANITIZED)
		role_skip("other threads than the provider's may be at work");
	waiters[1].cno = waiters[0].cno;
	/* Every thread of the provider has then been woken. */
	connect_to_self(s);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	must(dat_cno_modify_agent(waiters[0].cno, (DAT_OS_WAIT_PROXY_AGENT){ &calls, count_call }));
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		waiter_start(&waiters[i]);
	must(post_number(evd, 1));
	expect_eventually(waiters[0].returned || waiters[1].returned);
	/* A thread that spins may be kept from its processor, but hardly for so long. */
	expect_eventually(process_rests(100 * MILLISECOND));
	must(post_number(evd, 2));
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		must(waiter_join(&waiters[i]));
}

static void free_under(struct waiter *waiter)
{
	must(dat_evd_free(waiter->evd));
	expect_status(waiter_join(waiter), DAT_ABORT);
}

static void cancel(struct waiter *waiter)
{
	CHECK(waiter_cancel(waiter));
}

static const struct {
	struct row row;
	void (*end)(struct waiter *waiter);
} departures[] = { { ROW("freed"), free_under }, { ROW("cancelled"), cancel } };

TABLE(evd, ousted_waiter_is_forgotten, departures, CONNECTED, ADVISED,
      "A thread whose wait was cut short may lose its stack, and others go on waiting on EVDs that once shared an EP with its own.")
{
	struct side other = *s;
	struct own_stack stack;
	struct waiter waiter = { .evd = evd_new(s, 8, DAT_EVD_DTO_FLAG),
				 .attributes = &stack.attributes };

	pair_need_software(s, "only a provider in software has waiters move each other's data");
	other.request_evd = waiter.evd;
	must(dat_ep_free(ep_new(&other)));
	own_stack_init(&stack);
	waiter_start(&waiter);
	expect_still_waiting(&waiter);
	row->end(&waiter);
	own_stack_forbid(&stack);
	expect_quiet(s->recv_evd);
	peer_sync(s);
	pair_ping(s);
}
