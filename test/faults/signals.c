// SPDX-License-Identifier: BSD-2-Clause
/* Signals, at the moments and in the threads that are Dapple's own. */
#include <sys/syscall.h>
#include <sys/wait.h>

#include "test/faults/faults.h"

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
	handle_signal(SIGINT, NULL);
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
	const uint64_t blocked = blocked_signals(thread_id);

	/* A thread may have ended since it was listed. */
	if (access(text_format(TASKS "/%d", thread_id).text, F_OK))
		return false;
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
