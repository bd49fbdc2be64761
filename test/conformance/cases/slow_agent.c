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
