// SPDX-License-Identifier: BSD-2-Clause
/* Signals, and leaving the process in the middle of traffic. */
#include <sys/syscall.h>
#include <sys/wait.h>

#include "test/faults/faults.h"

static void ignore(int signal_number)
{
	(void)signal_number;
}

static void handle(int signal_number, void (*handler)(int signal_number))
{
	expect_eq(sigaction(signal_number,
			    &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART },
			    NULL),
		  0);
}

/* Until the connection ends. */
static void write_endlessly(struct side *s)
{
	do
		post(s, WRITE, .length = BUFFER_SIZE);
	while (expect_end(s, WRITE, 0, DAT_DTO_SUCCESS, CONNECTION_ERRORS,
			  DAT_DTO_ERR_REMOTE_ACCESS));
	expect_closed(s);
}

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

MATRIX(signal, interrupts, waits, loads, CONNECTED, RELIED_ON,
       "SIGINT ends any wait with INTERRUPTED_CALL, also one that is serving the peer's writes.")
{
	DAT_EVD_HANDLE evds[] = { s->recv_evd, s->conn_evd, s->cr_evd, s->async_evd,
				  DAT_HANDLE_NULL };
	struct waiter waiter = { .evd = evds[row->awaited] };

	if (!s->active) {
		if (column->is_busy)
			write_endlessly(s);
		return;
	}
	if (row->awaited == CNO) {
		waiter.cno = cno_new(s);
		must(dat_evd_modify_cno(s->recv_evd, waiter.cno));
	}
	handle(SIGINT, ignore);
	waiter_start(&waiter);
	/* It may only have been asleep at a lock that the traffic keeps busy. */
	expect_still_waiting(&waiter);
	expect_eq(pthread_kill(waiter.thread, SIGINT), 0);
	expect_status(waiter_join(&waiter), DAT_INTERRUPTED_CALL);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_closed(s);
}

/* Rather than at a lock, on its way there. */
static bool is_in_poll(int thread_id)
{
	FILE *file = fopen(text_format(TASKS "/%d/syscall", thread_id).text, "re");
	char line[32] = "";

	if (!file)
		role_skip("/proc does not show a thread's system call");

	const bool in_poll = fgets(line, sizeof(line), file) && strtol(line, NULL, 10) == SYS_ppoll;

	fclose(file);
	return in_poll;
}

CASE(signal, after_first_wake_up, CONNECTED, RELIED_ON,
     "SIGINT also ends a wait that has just woken up to serve a write.")
{
	handle(SIGINT, ignore);
	for (int round = 0; round < 20; round++) {
		struct waiter waiter = { .evd = s->recv_evd };

		if (!s->active) {
			waiter_start(&waiter);
			expect_eventually(is_in_poll(waiter.thread_id));
		}
		peer_sync(s);
		if (s->active) {
			post(s, WRITE, .length = BUFFER_SIZE);
			expect_done(s, WRITE, 0, BUFFER_SIZE);
			continue;
		}
		spin_for(5 * (uint64_t)round);
		expect_eq(pthread_kill(waiter.thread, SIGINT), 0);
		expect_status(waiter_join(&waiter), DAT_INTERRUPTED_CALL);
	}
	peer_sync(s);
}

static bool lets_signals_in(int thread_id)
{
	FILE *status = fopen(text_format(TASKS "/%d/status", thread_id).text, "re");
	uint64_t blocked = 0;
	char line[256];

	/* A thread may have ended since it was listed. */
	if (!status)
		return false;
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "SigBlk:", 7))
			blocked = strtoull(line + 7, NULL, 16);
	fclose(status);
	for (int number = 1; number <= SIGRTMAX; number++)
		if (!(blocked >> (number - 1) & 1) && number != SIGKILL && number != SIGSTOP &&
		    (number < 32 || number >= SIGRTMIN))
			return true;
	return false;
}

CASE(signal, not_for_our_threads, NONE, RELIED_ON, "The provider's threads block every signal.")
{
	use_everything(s);
	expect_ge(count_entries(TASKS, NULL), 2);
	expect_eq(count_entries(TASKS, lets_signals_in), 1);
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
} exits[] = { { ROW("other_thread"), false }, { ROW("signal_handler"), true } };

TABLE(exit, in_traffic, exits, CONNECTED, RELIED_ON,
      "exit() in the middle of a call neither crashes nor hangs, and the peer gets its closing event.")
{
	pthread_t thread;
	DAT_EVENT event;

	if (s->active) {
		write_endlessly(s);
		expect_clean_end(s);
		return;
	}
	main_thread = pthread_self();
	handle(SIGUSR1, exit_now);
	expect_eq(pthread_create(&thread, NULL, leave_soon, row->by_signal ? s : NULL), 0);
	pthread_detach(thread);
	/* Nothing here takes the harness's lock, so the signal is likely to come inside the
	 * library. */
	for (;;) {
		try_post(s, WRITE, .length = 8);
		dat_evd_dequeue(s->request_evd, &event);
	}
}
