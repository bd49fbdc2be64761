/* SPDX-License-Identifier: BSD-2-Clause */
/* Proxy agents that take their time or much stack, and the calls that others make meanwhile. */
#include "test/conformance/cases/cases.h"

static struct agent_calls slow, waiting, later;

static void count_slowly(DAT_PVOID instance, DAT_EVD_HANDLE evd)
{
	count_call(instance, evd);
	usleep(2 * QUIET_TIME);
}

/* Gives the EVD that has triggered. */
static DAT_EVD_HANDLE trigger(const struct side *s, DAT_CNO_HANDLE cno,
			      DAT_OS_WAIT_PROXY_AGENT agent)
{
	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(dat_cno_modify_agent(cno, agent));
	must(post_number(evd, 1));
	return evd;
}

static DAT_EVD_HANDLE trigger_behind_slow_agent(const struct side *s, DAT_CNO_HANDLE cno)
{
	trigger(s, cno_new(s), (DAT_OS_WAIT_PROXY_AGENT){ &slow, count_slowly });
	expect_eventually(slow.count);
	return trigger(s, cno, (DAT_OS_WAIT_PROXY_AGENT){ &waiting, count_call });
}

CASE(cno, agent_replaced_while_due, SIDE, ADVISED,
     "An agent that has been triggered is called once, with its own EVD, even if the CNO gets another agent and trigger first.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE first = trigger_behind_slow_agent(s, cno);

	trigger(s, cno, (DAT_OS_WAIT_PROXY_AGENT){ &later, count_call });
	expect_eventually(waiting.count);
	expect_same(waiting.evd, first);
	must(post_number(attached_evd(s, cno), 1));
	expect_eventually(later.count);
	expect_eq(waiting.count, 1);
}

CASE(cno, freed_while_agent_due, SIDE, ADVISED,
     "Once a CNO has been freed its agent is not called, and those of other CNOs still are.")
{
	DAT_CNO_HANDLE cno = cno_new(s);

	must(dat_evd_free(trigger_behind_slow_agent(s, cno)));
	must(dat_cno_free(cno));

	const int calls = waiting.count;

	trigger(s, cno_new(s), (DAT_OS_WAIT_PROXY_AGENT){ &later, count_call });
	expect_eventually(later.count);
	expect_eq(waiting.count, calls);
}

CASE(cno, evd_freed_while_agent_due, SIDE, ADVISED,
     "If the EVD that triggered an agent is freed before the call, the agent is still called, but not with that EVD.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = trigger_behind_slow_agent(s, cno);

	attached_evd(s, cno);
	must(dat_evd_free(evd));
	if (waiting.count)
		role_skip("the agent has been called already");
	expect_eventually(waiting.count);
	expect(waiting.evd != evd);
}

static pthread_t case_thread;
static atomic_bool is_let_go, has_given_up;

/* Holds up the thread for agents until the case lets go, or the close of an IA takes its PZ. */
static void hold(DAT_PVOID pz, DAT_EVD_HANDLE evd)
{
	const uint64_t deadline = now() + patience();

	if (pthread_equal(pthread_self(), case_thread))
		role_skip("the provider calls an agent in the thread that triggers it");
	count_call(&slow, evd);
	while (!is_let_go && !has_given_up &&
	       dat_get_consumer_context(pz, &(DAT_CONTEXT){ 0 }) == DAT_SUCCESS) {
		has_given_up = now() > deadline;
		usleep(MILLISECOND);
	}
}

static DAT_OS_WAIT_PROXY_AGENT holder(const struct side *s)
{
	case_thread = pthread_self();
	return (DAT_OS_WAIT_PROXY_AGENT){ s->pz, hold };
}

static DAT_EVD_HANDLE trigger_behind_holder(const struct side *s, DAT_CNO_HANDLE cno)
{
	trigger(s, cno_new(s), holder(s));
	expect_eventually(slow.count);

	DAT_EVD_HANDLE evd = trigger(s, cno, (DAT_OS_WAIT_PROXY_AGENT){ &waiting, count_call });

	usleep(QUIET_TIME);
	if (waiting.count)
		role_skip("the provider runs several agents at once");
	return evd;
}

CASE(cno, freed_before_agents_turn, SIDE, ADVISED,
     "A CNO can be freed while its agent waits for another to return, and that agent is then never called.")
{
	DAT_CNO_HANDLE cno = cno_new(s);

	must(dat_evd_modify_cno(trigger_behind_holder(s, cno), DAT_HANDLE_NULL));
	must(dat_cno_free(cno));
	trigger(s, cno_new(s), (DAT_OS_WAIT_PROXY_AGENT){ &later, count_call });
	is_let_go = true;
	expect_eventually(later.count);
	expect_eq(waiting.count, 0);
}

CASE(cno, closed_before_agents_turn, SIDE, ADVISED,
     "A close refuses the calls of an agent that runs, waits for it, and gives a null EVD to one whose turn had not come.")
{
	trigger_behind_holder(s, cno_new(s));
	side_close(s);
	expect(!has_given_up);
	expect_eq(waiting.count, 1);
	expect_same(waiting.evd, DAT_HANDLE_NULL);
}

CASE(cno, freed_under_stuck_agent, SIDE, ADVISED,
     "The free of a CNO does not wait for ever for its agent, which may need a lock that the caller holds.")
{
	DAT_CNO_HANDLE cno;

	must(dat_cno_create(s->ia, holder(s), &cno));
	must(dat_evd_free(attached_evd(s, cno)));
	expect_eventually(slow.count);
	must(dat_cno_free(cno));
	expect(!has_given_up);
	is_let_go = true;
}

static void use_deep_stack(DAT_PVOID instance, DAT_EVD_HANDLE evd)
{
	volatile uint8_t frame[512 * KIB];

	/* From the top, so that it meets the guard page. */
	for (size_t at = sizeof(frame); at; at -= KIB)
		frame[at - 1] = 0;
	count_call(instance, evd);
}

CASE(cno, agent_has_stack, SIDE, ADVISED,
     "An agent has half a MiB of stack, however little the C library gives a thread.")
{
	trigger(s, cno_new(s), (DAT_OS_WAIT_PROXY_AGENT){ &slow, use_deep_stack });
	expect_eventually(slow.count);
}

static void free_own_cno(DAT_PVOID cno, DAT_EVD_HANDLE evd)
{
	must(dat_cno_free(cno));
	count_call(&later, evd);
}

static const struct {
	struct row row;
	bool by_agent;
} freers[] = { { ROW("by_agent"), true }, { ROW("after_agent"), false } };

TABLE(cno, free_awaits_nothing, freers, SIDE, ADVISED,
      "The free of a CNO does not wait for an agent that has returned, or that is its caller.")
{
	const uint64_t deadline = now() + patience();

	need_software(s, "the provider may call an agent with a lock held");
	/* So many that waiting out each would show, however slow the machine. */
	for (int round = 0; round < 60; round++) {
		DAT_CNO_HANDLE cno = cno_new(s);
		const DAT_OS_WAIT_PROXY_AGENT freeing = { cno, free_own_cno },
					      counting = { &later, count_call };

		must(dat_cno_modify_agent(cno, row->by_agent ? freeing : counting));
		must(dat_evd_free(attached_evd(s, cno)));
		expect_eventually(later.count > round);
		if (!row->by_agent)
			must(dat_cno_free(cno));
		expect(now() < deadline);
	}
}

CASE(cno, agents_queue_up, SIDE, ADVISED,
     "Each of a CNO's agents is called for its own trigger, though the calls of those before it are still due.")
{
	static struct agent_calls calls[3];
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evds[ARRAY_SIZE(calls)], first = trigger_behind_slow_agent(s, cno);

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		evds[i] = trigger(s, cno, (DAT_OS_WAIT_PROXY_AGENT){ &calls[i], count_call });
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		expect_eventually(calls[i].count == 1);
		expect_same(calls[i].evd, evds[i]);
	}
	expect_same(waiting.evd, first);
}

CASE(cno, second_agent_released, SIDE, ADVISED,
     "The close of an IA calls an agent that was installed while the call of the one before was still due.")
{
	DAT_CNO_HANDLE cno = cno_new(s);

	trigger_behind_holder(s, cno);
	must(dat_cno_modify_agent(cno, (DAT_OS_WAIT_PROXY_AGENT){ &later, count_call }));
	side_close(s);
	expect_eq(waiting.count, 1);
	expect_eq(later.count, 1);
}
