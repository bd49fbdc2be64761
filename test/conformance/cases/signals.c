/* SPDX-License-Identifier: BSD-2-Clause */
/* Signals, and leaving the process in the middle of traffic. */
#include <stdio.h>

#include "test/conformance/cases/cases.h"

enum awaited {
	COMPLETION,
	CONNECTION,
	REQUEST,
	ASYNC,
	CNO
};

static const struct {
	struct row row;
	enum awaited awaited;
} waits[] = { { ROW("completion"), COMPLETION },
	      { ROW("connection"), CONNECTION },
	      { ROW("request"), REQUEST },
	      { ROW("async"), ASYNC },
	      { ROW("cno"), CNO } };

static const struct {
	struct row row;
	bool is_busy;
} loads[] = { { ROW("idle"), false }, { ROW("busy"), true } };

MATRIX(signal, interrupts, waits, loads, CONNECTED, ADVISED,
       "Even with SA_RESTART, one SIGINT ends any wait with INTERRUPTED_CALL, also one that is serving the peer's writes.")
{
	DAT_EVD_HANDLE evds[] = { s->recv_evd, s->conn_evd, s->cr_evd, s->async_evd,
				  DAT_HANDLE_NULL };
	struct waiter waiter = { .evd = evds[row->awaited] };

	if (!s->active) {
		if (column->is_busy)
			post_until_closed(s, WRITE);
		return;
	}
	if (row->awaited == CNO) {
		waiter.cno = cno_new(s);
		must(dat_evd_modify_cno(s->recv_evd, waiter.cno));
	}
	handle_signal(SIGINT, NULL);
	waiter_start(&waiter);
	/* It may only have been asleep at a lock that the traffic keeps busy. */
	expect_still_waiting(&waiter);
	expect_eq(pthread_kill(waiter.thread, SIGINT), 0);
	expect_status(waiter_join(&waiter), DAT_INTERRUPTED_CALL);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_closed(s);
}

static void exit_now(int signal_number)
{
	(void)signal_number;
	role_exit(); /* NOLINT(bugprone-signal-handler): programs do so */
}

static pthread_t main_thread;

static void *leave_soon(void *by_signal)
{
	usleep(QUIET_TIME);
	if (!by_signal)
		role_exit();
	pthread_kill(main_thread, SIGUSR1);
	return NULL;
}

static const struct {
	struct row row;
	bool by_signal;
} occasions[] = { { ROW("other_thread"), false }, { ROW("signal_handler"), true } };

TABLE(exit, in_traffic, occasions, CONNECTED, ADVISED,
      "exit() in the middle of a call neither crashes nor hangs, and the peer gets its closing event.")
{
	pthread_t thread;
	DAT_EVENT event;

	if (s->active) {
		post_until_closed(s, WRITE);
		expect_clean_end(s);
		return;
	}
	main_thread = pthread_self();
	handle_signal(SIGUSR1, exit_now);
	expect_eq(pthread_create(&thread, NULL, leave_soon, row->by_signal ? s : NULL), 0);
	pthread_detach(thread);
	/* Nothing here takes the harness's lock, so the signal is likely to come inside the
	 * library. */
	for (;;) {
		try_post(s, WRITE, .length = 8);
		dat_evd_dequeue(s->request_evd, &event);
	}
}

static ssize_t make_late_calls(void *side, const char *bytes, size_t size)
{
	struct side *s = side;

	(void)bytes;
	if (!size) /* musl ends a flush with an empty write */
		return 0;
	post(s, SEND, .length = 8);

	const bool has_sent = expect_end(s, SEND, 0, DAT_DTO_SUCCESS, CONNECTION_ERRORS);

	must(dat_pz_free(pz_new(s)));
	side_close(s);
	peer_tell(s, has_sent);
	return (ssize_t)size;
}

CASE(exit, late_calls, CONNECTED, ADVISED,
     "Calls that come after the destructors of the libraries neither crash nor hang, and a send that succeeds then arrives.")
{
	if (!s->active)
		post(s, RECV, .length = 8);
	peer_sync(s);
	if (s->active) {
		/* Streams are flushed last of all. */
		FILE *last =
			fopencookie(s, "w", (cookie_io_functions_t){ .write = make_late_calls });

		expect(last && fputc('.', last) != EOF);
		role_exit();
	}

	const bool has_sent = peer_hear(s);

	expect_end(s, RECV, 0, DAT_DTO_SUCCESS, has_sent ? DAT_DTO_SUCCESS : DAT_DTO_ERR_FLUSHED);
	expect_closed(s);
}
