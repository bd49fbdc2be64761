/* SPDX-License-Identifier: BSD-2-Clause */
/* Only a wait is a point of cancellation. */
#include <sched.h>

#include "test/conformance/cases/cases.h"

/* The fixture's own ways of waiting are points of cancellation. */
static DAT_EVENT poll_event(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number)
{
	const uint64_t deadline = now() + patience();
	DAT_EVENT event;

	while (dat_evd_dequeue(evd, &event) != DAT_SUCCESS && now() < deadline)
		sched_yield();
	expect_eq(event.event_number, number);
	return event;
}

static void open_again(struct side *s)
{
	struct side other = { 0 };

	(void)s;
	side_open(&other);
	side_close(&other);
}

static void connect_again(struct side *s)
{
	DAT_EP_HANDLE active = ep_new(s), passive = ep_new(s);

	side_listen(s);
	start_connect(s, active);
	must(dat_cr_accept(poll_event(s->cr_evd, DAT_CONNECTION_REQUEST_EVENT)
				   .event_data.cr_arrival_event_data.cr_handle,
			   passive, 0, NULL));
	for (int end = 0; end < 2; end++)
		poll_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	must(dat_psp_free(s->psp));
}

static void transfer(struct side *s)
{
	s->remote =
		(DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes + 64, 8, s->buffer->rmr_context };
	/* The first post of an EP may go another way than the rest. */
	for (int round = 0; round < 4; round++) {
		post(s, round < 3 ? WRITE : READ, .length = 8);
		poll_event(s->request_evd, DAT_DTO_COMPLETION_EVENT);
	}
}

static void look_at_cno(struct side *s)
{
	DAT_CNO_HANDLE cno = cno_new(s);
	const uint64_t deadline = now() + patience();
	DAT_EVD_HANDLE evd = DAT_HANDLE_NULL;

	must(dat_evd_modify_cno(s->request_evd, cno));
	s->remote =
		(DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes + 64, 8, s->buffer->rmr_context };
	post(s, WRITE, .length = 8);
	while (dat_cno_trigger(cno, &evd) != DAT_SUCCESS && now() < deadline)
		sched_yield();
	expect_same(evd, s->request_evd);
}

static void take_down(struct side *s)
{
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	poll_event(s->conn_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	must(dat_ep_free(s->ep));
	must(dat_evd_free(evd_new(s, 8, DAT_EVD_DTO_FLAG)));
	side_close(s);
}

static void fork_child(struct side *s)
{
	(void)s;
	if (!fork())
		_exit(EXIT_SUCCESS);
}

static const struct calls {
	struct row row;
	void (*make)(struct side *s);
} calls[] = {
	{ ROW("open"), open_again },   { ROW("connect", .needs = CONSUMER_EPS), connect_again },
	{ ROW("transfer"), transfer }, { ROW("cno"), look_at_cno },
	{ ROW("fork"), fork_child },   { ROW("close"), take_down }
};

struct doomed {
	struct side *side;
	const struct calls *calls;
	bool reached_its_end;
};

static void *doomed_main(void *argument)
{
	struct doomed *doomed = argument;

	pthread_cancel(pthread_self());
	doomed->calls->make(doomed->side);
	doomed->reached_its_end = true;
	pthread_testcancel();
	return NULL;
}

TABLE(thread, cancel_pending, calls, SIDE, ADVISED,
      "A thread that has been cancelled finishes every call but a wait, and stays cancellable.")
{
	struct doomed doomed = { s, row, false };
	pthread_t thread;
	void *result;

	connect_to_self(s);
	expect_eq(pthread_create(&thread, NULL, doomed_main, &doomed), 0);
	expect_eq(pthread_join(thread, &result), 0);
	expect(doomed.reached_its_end);
	expect_same(result, PTHREAD_CANCELED);
}

CASE(cno, cancelled_waiter, CONNECTED, ADVISED,
     "A thread can be cancelled in a wait on a CNO, and the next waiter gets the trigger.")
{
	struct waiter cancelled = { .cno = cno_new(s) }, next = { .cno = cancelled.cno };

	must(dat_evd_modify_cno(s->recv_evd, cancelled.cno));
	waiter_start(&cancelled);
	CHECK(waiter_cancel(&cancelled));
	waiter_start(&next);
	post(s, RECV, .length = 8);
	peer_sync(s);
	post(s, SEND, .offset = 8, .length = 8);
	must(waiter_join(&next));
	expect_same(next.triggered, s->recv_evd);
}
