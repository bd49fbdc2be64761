/* SPDX-License-Identifier: BSD-2-Clause */
/* Consumer notification objects. */
#include <poll.h>
#include <sys/epoll.h>

#include "test/conformance/cases/cases.h"

CASE(cno, query, SIDE, REQUIRED, "A CNO names its IA, and an attached EVD names the CNO.",
     .cites = "cno_query.fields evd_query.fields")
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
     "A wait that times out gives QUEUE_EMPTY and a null EVD, and not before its time.",
     .cites = "cno_wait.timeout")
{
	DAT_CNO_HANDLE cno = cno_new(s);

	attached_evd(s, cno);

	uint64_t start = now();

	expect_no_trigger(cno);
	expect_ge(now() - start, QUIET_TIME - MILLISECOND);
}

CASE(cno, wakes, SIDE, REQUIRED,
     "An event wakes the CNO's waiter with its EVD, and stays queued there.",
     .cites = "cno_wait.wakes")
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
     "A trigger is kept until a wait takes it, and then is gone.", .cites = "any-program")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(post_number(evd, 1));
	expect_trigger(cno, evd);
	expect_number(evd, 1);
	expect_no_trigger(cno);
}

CASE(cno, disabled_evd, SIDE, REQUIRED,
     "A disabled EVD does not trigger its CNO until it is enabled again.",
     .cites = "cno_wait.disabled evd_disable.silences evd_enable.triggers")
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

CASE(cno, unwaitable_evd, SIDE, REQUIRED, "An unwaitable EVD still triggers its CNO.",
     .cites = "evd_set_unwaitable.cno")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(dat_evd_set_unwaitable(evd));
	must(post_number(evd, 1));
	expect_trigger(cno, evd);
}

CASE(cno, direct_waiter, SIDE, REQUIRED,
     "An EVD that has a waiter of its own does not trigger its CNO.",
     .cites = "cno_wait.direct_waiter evd_wait.cno")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	struct waiter waiter = { .evd = attached_evd(s, cno) };

	waiter_start(&waiter);
	must(post_number(waiter.evd, 1));
	must(waiter_join(&waiter));
	expect_no_trigger(cno);
}

CASE(cno, move_evd, SIDE, REQUIRED, "An EVD triggers only the CNO to which it was last attached.",
     .cites = "evd_modify_cno.moves")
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
     "Freeing a CNO gives INVALID_STATE until its EVDs are detached or freed.",
     .cites = "cno_free.evd")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE first = attached_evd(s, cno), second = attached_evd(s, cno);

	must(dat_evd_modify_cno(first, DAT_HANDLE_NULL));
	expect_status(dat_cno_free(cno), DAT_INVALID_STATE);
	must(dat_evd_free(second));
	must(dat_cno_free(cno));
}

CASE(cno, free_with_waiter, SIDE, REQUIRED,
     "Freeing a CNO gives INVALID_STATE while a thread waits on it.",
     .cites = "cno_free.waiter cno_free.unblock")
{
	struct waiter waiter = { .cno = cno_new(s) };

	waiter_start(&waiter);
	expect_status(dat_cno_free(waiter.cno), DAT_INVALID_STATE);
	must(post_number(attached_evd(s, waiter.cno), 1));
	must(waiter_join(&waiter));
}

CASE(cno, agent, SIDE, REQUIRED,
     "A proxy agent is called once, with the EVD, and then forgotten until it is set again.",
     .cites = "cno_create.agent cno_modify_agent.sets")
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

CASE(cno, fresh, SIDE, REQUIRED, "A new CNO has no agent unless it is given one, and can be freed.",
     .cites = "cno_create.fresh cno_query.no_agent")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_CNO_PARAM param;

	memset(&param, BLANK, sizeof(param));
	must(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &param));
	expect(param.proxy_type == DAT_PROXY_TYPE_NONE || !param.proxy.agent.proxy_agent_func);
	must(dat_cno_free(cno));
}

CASE(cno, agent_and_waiter, SIDE, REQUIRED, "One trigger reaches both the agent and a waiter.",
     .cites = "cno_modify_agent.also_wakes")
{
	static struct agent_calls calls;
	struct waiter waiter = { .cno = cno_new(s) };
	DAT_EVD_HANDLE evd = attached_evd(s, waiter.cno);

	must(dat_cno_modify_agent(waiter.cno, (DAT_OS_WAIT_PROXY_AGENT){ &calls, count_call }));
	waiter_start(&waiter);
	must(post_number(evd, 1));
	must(waiter_join(&waiter));
	expect_same(waiter.triggered, evd);
	expect_eventually(calls.count == 1);
}

CASE(cno, agent_removed, SIDE, REQUIRED,
     "An agent that was replaced by the null one is not called.",
     .cites = "cno_modify_agent.removes")
{
	static struct agent_calls calls;
	DAT_CNO_HANDLE cno = cno_new(s);

	must(dat_cno_modify_agent(cno, (DAT_OS_WAIT_PROXY_AGENT){ &calls, count_call }));
	must(dat_cno_modify_agent(cno, DAT_OS_WAIT_PROXY_AGENT_NULL));
	must(post_number(attached_evd(s, cno), 1));
	usleep(QUIET_TIME);
	expect_eq(calls.count, 0);
}

CASE(cno, detached_evd, SIDE, REQUIRED, "An EVD that is given a null CNO triggers none.",
     .cites = "evd_modify_cno.detaches")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	attached_evd(s, cno);
	must(dat_evd_modify_cno(evd, DAT_HANDLE_NULL));
	must(post_number(evd, 1));
	expect_no_trigger(cno);
}

CASE(cno, calls_do_not_nest, SIDE, REQUIRED,
     "One enable undoes two disables, one disable two enables, and being waitable again changes neither.",
     .cites = "evd_disable.again evd_enable.again evd_clear_unwaitable.cno")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(dat_evd_enable(evd));
	must(dat_evd_enable(evd));
	must(dat_evd_disable(evd));
	must(dat_evd_clear_unwaitable(evd));
	must(post_number(evd, 1));
	expect_no_trigger(cno);
	expect_number(evd, 1);
	must(dat_evd_disable(evd));
	must(dat_evd_enable(evd));
	must(dat_evd_set_unwaitable(evd));
	must(dat_evd_clear_unwaitable(evd));
	must(post_number(evd, 2));
	expect_trigger(cno, evd);
}

CASE(cno, completions, CONNECTED, REQUIRED,
     "A CNO attached to a live EP's EVD is triggered by one completion after another.",
     .cites = "cno_wait.wakes evd_modify_cno.moves")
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
     "Connection requests and connection events trigger a CNO.", .cites = "cno_wait.wakes")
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

CASE(cno, agent_on_completion, CONNECTED, HEADERS,
     "A completion calls the proxy agent while its consumer makes no DAT call.")
{
	static struct agent_calls calls;
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_CNO_PARAM param;

	must(dat_cno_modify_agent(cno, (DAT_OS_WAIT_PROXY_AGENT){ &calls, count_call }));
	must(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &param));
	expect_eq(param.proxy_type, DAT_PROXY_TYPE_AGENT);
	expect_same(param.proxy.agent.instance_data, &calls);
	must(dat_evd_modify_cno(s->recv_evd, cno));
	post(s, RECV, .length = 8);
	pair_send(s, 1);
	if (!s->active) {
		expect_eventually(calls.count == 1);
		expect_same(calls.evd, s->recv_evd);
		expect_done(s, RECV, 0, 8);
	}
}

CASE(cno, every_evd_reported, SIDE, RELIED_ON, "Each EVD that has triggered is named by some wait.",
     .cites = "any-program")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evds[] = { attached_evd(s, cno), attached_evd(s, cno) }, first;

	must(post_number(evds[0], 0));
	must(post_number(evds[1], 1));
	must(dat_cno_wait(cno, patience(), &first));
	expect_number(first, first == evds[1]);
	expect_trigger(cno, evds[first == evds[0]]);
}

CASE(cno, trigger, SIDE, HEADERS, "dat_cno_trigger names the EVD that triggered, without waiting.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, cno), triggered = cno;

	expect_status(dat_cno_trigger(cno, &triggered), DAT_QUEUE_EMPTY, DAT_SUCCESS);
	expect_same(triggered, DAT_HANDLE_NULL);
	must(post_number(evd, 1));
	must(dat_cno_trigger(cno, &triggered));
	expect_same(triggered, evd);
}

static const struct {
	struct row row;
	uint32_t events;
} epoll_modes[] = { { ROW("level"), EPOLLIN }, { ROW("edge"), EPOLLIN | EPOLLET } };

static bool is_ready(int epoll, DAT_TIMEOUT timeout)
{
	return epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, (int)(timeout / MILLISECOND)) == 1;
}

TABLE(cno, descriptor, epoll_modes, CONNECTED, HEADERS,
      "A CNO's descriptor wakes an epoll loop for each completion, and is quiet once the trigger is taken.")
{
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	DAT_EVD_HANDLE triggered;
	DAT_CNO_HANDLE cno;
	DAT_CNO_PARAM param;
	DAT_FD fd;

	must(dat_cno_fd_create(s->ia, &fd, &cno));
	must(dat_cno_query(cno, DAT_CNO_FIELD_ALL, &param));
	expect(param.proxy_type == DAT_PROXY_TYPE_FD && param.proxy.fd == fd);
	expect_eq(
		epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = row->events }),
		0);
	must(dat_evd_modify_cno(s->recv_evd, cno));
	post_many(s, RECV, s->depth, 8);
	for (uint64_t i = 0; i < s->depth; i++) {
		expect(!is_ready(epoll, 0));
		pair_send(s, 1);
		if (s->active)
			continue;
		expect(is_ready(epoll, patience()));
		must(dat_cno_trigger(cno, &triggered));
		expect_same(triggered, s->recv_evd);
		expect_done(s, RECV, i, 8);
		expect_empty(s->recv_evd);
	}
	close(epoll);
}

CASE(cno, descriptor_of_two, SIDE, HEADERS,
     "A CNO's descriptor is ready while any trigger is left, also if the program has read from it.")
{
	DAT_EVD_HANDLE triggered;
	DAT_CNO_HANDLE cno;
	struct pollfd ready = { .events = POLLIN };

	must(dat_cno_fd_create(s->ia, &ready.fd, &cno));
	for (int i = 0; i < 3; i++) {
		triggered = attached_evd(s, cno);
		must(post_number(triggered, 1));
	}
	expect_eq(poll(&ready, 1, (int)(patience() / MILLISECOND)), 1);
	expect_ge(read(ready.fd, &(uint64_t){ 0 }, sizeof(uint64_t)), 1);
	must(dat_evd_free(triggered));
	for (int left = 2; left; left--) {
		expect_eq(poll(&ready, 1, 0), 1);
		must(dat_cno_trigger(cno, &triggered));
	}
	expect_eq(poll(&ready, 1, 0), 0);
}

struct closer {
	DAT_IA_HANDLE ia;
	_Atomic DAT_RETURN status;
	atomic_int calls;
};

static void close_from_agent(DAT_PVOID instance, DAT_EVD_HANDLE evd)
{
	struct closer *closer = instance;

	(void)evd;
	closer->status = dat_ia_close(closer->ia, DAT_CLOSE_ABRUPT_FLAG);
	closer->calls++;
}

CASE(cno, agent_closes_ia, SIDE, ADVISED,
     "A close of the IA by its own proxy agent gives INVALID_STATE, and leaves the IA working.")
{
	static struct closer closer;
	DAT_CNO_HANDLE cno;

	closer.ia = s->ia;
	must(dat_cno_create(s->ia, (DAT_OS_WAIT_PROXY_AGENT){ &closer, close_from_agent }, &cno));
	must(post_number(attached_evd(s, cno), 1));
	expect_eventually(closer.calls);
	expect_status(closer.status, DAT_INVALID_STATE);
	must(dat_pz_free(pz_new(s)));
}
