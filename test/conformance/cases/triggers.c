/* SPDX-License-Identifier: BSD-2-Clause */
/* Which triggers a CNO keeps, and which events are too early to make one. */
#include <sys/epoll.h>

#include "test/conformance/cases/cases.h"

CASE(cno, oldest_trigger_first, SIDE, ADVISED,
     "Waits take the triggers oldest first, and an EVD has one however many events it gets.")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evds[] = { attached_evd(s, cno), attached_evd(s, cno),
				  attached_evd(s, cno) };
	static const size_t posts[] = { 1, 2, 1, 0, 2, 1 }, triggers[] = { 1, 2, 0 };

	for (size_t i = 0; i < ARRAY_SIZE(posts); i++)
		must(post_number(evds[posts[i]], i));
	for (size_t i = 0; i < ARRAY_SIZE(triggers); i++)
		expect_trigger(cno, evds[triggers[i]]);
	expect_no_trigger(cno);
}

CASE(cno, trigger_stays_behind, SIDE, ADVISED,
     "An EVD keeps its trigger if it is given the same CNO again, and has none in either if it is given another.")
{
	DAT_CNO_HANDLE first = cno_new(s), second = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, first);

	must(post_number(evd, 1));
	must(dat_evd_modify_cno(evd, first));
	expect_trigger(first, evd);
	must(post_number(evd, 2));
	must(dat_evd_modify_cno(evd, second));
	expect_no_trigger(first);
	expect_no_trigger(second);
	must(post_number(evd, 3));
	expect_trigger(second, evd);
}

CASE(cno, outlives_its_evds, SIDE, ADVISED,
     "A CNO whose last EVD has been freed waits as before, and serves the next.")
{
	struct waiter waiter = { .cno = cno_new(s) };

	must(dat_evd_free(attached_evd(s, waiter.cno)));

	DAT_EVD_HANDLE evd = attached_evd(s, waiter.cno);

	waiter_start(&waiter);
	must(post_number(evd, 1));
	must(waiter_join(&waiter));
	expect_same(waiter.triggered, evd);
}

CASE(cno, descriptor_rings_again, SIDE, ADVISED,
     "A CNO's descriptor has a new edge for a new trigger of an EVD that was not emptied, and for the first event of one that was.")
{
	const int epoll = epoll_create1(EPOLL_CLOEXEC), limit = (int)(patience() / MILLISECOND);
	struct epoll_event edge = { .events = EPOLLIN | EPOLLET };
	DAT_CNO_HANDLE cno;
	DAT_FD fd;

	must(dat_cno_fd_create(s->ia, &fd, &cno));
	expect_eq(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &edge), 0);

	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(post_number(evd, 1));
	expect_eq(epoll_wait(epoll, &edge, 1, limit), 1);
	expect_trigger(cno, evd);
	must(post_number(evd, 2));
	expect_eq(epoll_wait(epoll, &edge, 1, limit), 1);
	expect_number(evd, 1);
	expect_number(evd, 2);
	must(post_number(evd, 3));
	expect_eq(epoll_wait(epoll, &edge, 1, limit), 1);
	close(epoll);
}

static const struct {
	struct row row;
	enum {
		ATTACHES,
		ENABLES,
		DISABLES
	} change;
} changes[] = { { ROW("attached"), ATTACHES },
		{ ROW("enabled"), ENABLES },
		{ ROW("disabled"), DISABLES } };

TABLE(cno, earlier_completion, changes, CONNECTED, ADVISED,
      "Whether a completion triggers a CNO depends on how its EVD was when it came, though nobody had asked for it yet.")
{
	DAT_CNO_HANDLE cno = cno_new(s);

	if (row->change != ATTACHES)
		must(dat_evd_modify_cno(s->recv_evd, cno));
	if (row->change == ENABLES)
		must(dat_evd_disable(s->recv_evd));
	post(s, RECV, .length = 8);
	pair_send(s, 1);
	/* The answer to a read shows that it has arrived. */
	pair_run(s, READ, .length = 8);
	if (s->active)
		return;
	if (row->change == DISABLES) {
		must(dat_evd_disable(s->recv_evd));
		expect_trigger(cno, s->recv_evd);
	} else {
		must(row->change == ENABLES ? dat_evd_enable(s->recv_evd)
					    : dat_evd_modify_cno(s->recv_evd, cno));
		expect_no_trigger(cno);
	}
	expect_done(s, RECV, 0, 8);
}

CASE(cno, polled_completion, CONNECTED, ADVISED,
     "A completion triggers its EVD's CNO, also if a thread that polls dequeues it at once.")
{
	DAT_CNO_HANDLE cno = cno_new(s);

	pair_need_software(s, "a dequeue may come before the adapter's interrupt");
	must(dat_evd_modify_cno(s->recv_evd, cno));
	for (int round = 0; round < 20; round++) {
		const uint64_t deadline = now() + patience();
		DAT_EVENT event;

		post(s, RECV, .length = 8);
		peer_sync(s);
		/* A provider may leave the input to a thread that keeps polling. */
		for (int i = 0; i < 1000; i++)
			expect_empty(s->request_evd);
		post(s, SEND, .offset = 8, .length = 8);
		while (dat_evd_dequeue(s->recv_evd, &event) != DAT_SUCCESS)
			expect(now() < deadline);
		expect_trigger(cno, s->recv_evd);
		expect_done(s, SEND, 0, 8);
	}
}

static const struct {
	struct row row;
	DAT_EVD_FLAGS flags; /* 0 for no EVD */
} members[] = { { ROW("no_evd"), 0 },
		{ ROW("software"), DAT_EVD_SOFTWARE_FLAG },
		{ ROW("dto"), DAT_EVD_DTO_FLAG } };

TABLE(cno, closed_under_waiter, members, SIDE, ADVISED,
      "The close of the IA has a wait on a CNO succeed with a null EVD, whatever EVDs that has.")
{
	struct waiter waiter = { .cno = cno_new(s) };

	if (row->flags)
		must(dat_evd_modify_cno(evd_new(s, 8, row->flags), waiter.cno));
	waiter_start(&waiter);
	expect_still_waiting(&waiter);
	side_close(s);
	must(waiter_join(&waiter));
	expect_same(waiter.triggered, DAT_HANDLE_NULL);
}
