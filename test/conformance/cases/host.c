/* SPDX-License-Identifier: BSD-2-Clause */
/* What a provider must leave as it found it in the program that it is part of. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "test/conformance/cases/cases.h"

static void expect_only_blocked(int number)
{
	sigset_t mask;

	expect_eq(pthread_sigmask(SIG_BLOCK, NULL, &mask), 0);
	for (int other = 1; other <= SIGSYS; other++)
		expect_eq(sigismember(&mask, other), other == number);
}

static sigset_t block_only(int number)
{
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, number);
	expect_eq(pthread_sigmask(SIG_SETMASK, &mask, NULL), 0);
	return mask;
}

/* The calls that start threads, take locks and sleep. */
static void call_and_sleep(struct side *s)
{
	static struct agent_calls calls;
	DAT_CNO_HANDLE cno;
	DAT_EVENT event;

	use_everything(s);
	must(dat_cno_create(s->ia, (DAT_OS_WAIT_PROXY_AGENT){ &calls, count_call }, &cno));
	expect_status(dat_evd_wait(s->request_evd, 5 * MILLISECOND, 1, &event, &(DAT_COUNT){ 0 }),
		      DAT_TIMEOUT_EXPIRED);
	expect_no_trigger(cno);

	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	must(post_number(evd, 1));
	expect_trigger(cno, evd);
	must(dat_cno_free(cno_new(s)));
}

CASE(process, signal_mask, NONE, ADVISED, "No call changes its thread's signal mask.")
{
	block_only(SIGUSR2);
	call_and_sleep(s);
	side_close(s);
	expect_only_blocked(SIGUSR2);
}

CASE(process, signals_are_the_programs, NONE, ADVISED,
     "A signal that the program has blocked stays pending, as no thread of the provider takes it.")
{
	block_only(SIGUSR2);
	call_and_sleep(s);

	const sigset_t mask = block_only(SIGUSR1);

	expect_eq(kill(getpid(), SIGUSR1), 0);
	usleep(QUIET_TIME);
	expect_eq(sigtimedwait(&mask, NULL, &(struct timespec){ 0 }), SIGUSR1);
}

CASE(process, blocked_signal_ends_no_wait, NONE, ADVISED,
     "A signal that a thread has blocked stays pending while that thread waits.")
{
	const sigset_t mask = block_only(SIGUSR1);

	handle_signal(SIGUSR1, NULL);
	expect_eq(raise(SIGUSR1), 0);
	call_and_sleep(s);
	expect_eq(sigtimedwait(&mask, NULL, &(struct timespec){ 0 }), SIGUSR1);
}

static const struct {
	struct row row;
	int state;
} cancel_states[] = { { ROW("enabled"), PTHREAD_CANCEL_ENABLE },
		      { ROW("disabled"), PTHREAD_CANCEL_DISABLE } };

TABLE(process, cancel_state, cancel_states, NONE, ADVISED,
      "No call changes whether its thread can be cancelled.")
{
	int state;

	pthread_setcancelstate(row->state, &state);
	call_and_sleep(s);
	side_close(s);
	pthread_setcancelstate(row->state, &state);
	expect_eq(state, row->state);
}

CASE(process, descriptors_are_the_programs, NONE, ADVISED,
     "Neither a close nor a fork closes a descriptor of the program, also one with a number that the provider once had.")
{
	int own[40], status = -1;

	use_everything(s);
	side_close(s);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		own[i] = open("/dev/null", O_RDONLY | O_CLOEXEC);
	use_everything(s);

	const pid_t child = fork();
	bool all_are_open = true;

	if (child)
		side_close(s);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		all_are_open &= fcntl(own[i], F_GETFD) >= 0;
	if (!child)
		_exit(!all_are_open);
	expect(all_are_open && fcntl(STDIN_FILENO, F_GETFD) >= 0);
	expect_eq(waitpid(child, &status, 0), child);
	expect_eq(status, 0);
}

CASE(process, standard_descriptors_stay_closed, NONE, ADVISED,
     "If the program has closed stdin, stdout and stderr, the provider takes none of their numbers, where stray output would reach it.")
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	use_everything(s);
	/* A thread of the provider may hold them for a moment, to keep its own clear of them. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		expect_eventually(fcntl(fd, F_GETFD) < 0);
}

static atomic_bool stops_writing, has_written;

static void *write_to_nowhere(void *unused)
{
	while (!stops_writing)
		if (write(STDOUT_FILENO, &(uint64_t){ 1 }, sizeof(uint64_t)) >= 0)
			has_written = true;
	return unused;
}

CASE(process, stray_output_goes_nowhere, SIDE, ADVISED,
     "If the program has closed stdout, what one thread writes there never reaches a descriptor that software is making for another.")
{
	const uint64_t end = now() + SECOND / 4;
	pthread_t writer;

	need_software(s, "a device's libraries make descriptors of their own");
	if (SANITIZED)
		role_skip("a sanitizer objects to the write");
	close(STDOUT_FILENO);
	expect_eq(pthread_create(&writer, NULL, write_to_nowhere, NULL), 0);
	while (now() < end && !has_written) {
		DAT_CNO_HANDLE cno;

		must(dat_cno_fd_create(s->ia, &(DAT_FD){ 0 }, &cno));
		must(dat_cno_free(cno));
	}
	stops_writing = true;
	expect_eq(pthread_join(writer, NULL), 0);
	expect(!has_written);
}

CASE(process, child_has_no_objects, SIDE, ADVISED,
     "In a forked child, the handles of its parent are invalid.")
{
	DAT_HANDLE handles[80];
	DAT_HANDLE_TYPE type;

	for (size_t i = 0; i < ARRAY_SIZE(handles); i++)
		handles[i] = i % 2 ? pz_new(s) : cno_new(s);

	const pid_t child = fork();

	if (!child) {
		for (size_t i = 0; i < ARRAY_SIZE(handles); i++)
			if (DAT_GET_TYPE(dat_get_handle_type(handles[i], &type)) !=
			    DAT_INVALID_HANDLE)
				_exit(EXIT_FAILURE);
		_exit(EXIT_SUCCESS);
	}
	expect_eq(child_status(child), 0);
}

static bool child_has_descriptors(int count)
{
	const pid_t child = fork();

	if (!child)
		_exit(count_entries(DESCRIPTORS, NULL) != count);
	return child_status(child) == 0;
}

static const struct {
	struct row row;
	int taken;
} crowds[] = { { ROW("few"), 0 }, { ROW("dozens"), 50 }, { ROW("hundreds"), 500 } };

TABLE(process, child_has_no_descriptors, crowds, NONE, ADVISED,
      "In software, a forked child has all of the program's descriptors and none of the provider's, however high their numbers are.")
{
	need_descriptors(row->taken + 200);
	for (int i = 0; i < row->taken; i++)
		expect_ge(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);

	const int own = count_entries(DESCRIPTORS, NULL);

	use_everything(s);
	need_software(s, "the libraries under a provider have descriptors of their own");
	if (!provider_attribute(&s->provider_attr, "DAPPLE_VERSION"))
		role_skip("only Dapple says what a child keeps");
	/* A thread of the provider may be reading a file at the moment of a fork. */
	expect_eventually(child_has_descriptors(own));
}
