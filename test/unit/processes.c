// SPDX-License-Identifier: BSD-2-Clause
/* What can be learnt of another process: what it is doing, and whose it is. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dapl/os/peer.h"
#include "dapl/os/tasks.h"
#include "test/unit/unit.h"

static void signal_and_await(pid_t child, int signal, int change)
{
	siginfo_t info;

	REQUIRE(!kill(child, signal) && !waitid(P_PID, (id_t)child, &info, change | WNOWAIT));
}

TEST(processes, stopped_or_dead_whatever_the_name)
{
	/* The child inherits a name that reads like the state of a stopped one. */
	REQUIRE(!prctl(PR_SET_NAME, "a) T (b"));

	const pid_t child = fork();

	if (!child) {
		alarm(60);
		for (;;)
			pause();
	}
	REQUIRE(child > 0);

	const int lowest = dup(STDERR_FILENO);

	close(lowest);
	CU_ASSERT_EQUAL(tasks_activity(child), TASKS_OTHER);
	CU_ASSERT_EQUAL(dup(STDERR_FILENO), lowest);
	signal_and_await(child, SIGSTOP, WSTOPPED);
	CU_ASSERT_EQUAL(tasks_activity(child), TASKS_STOPPED);
	signal_and_await(child, SIGKILL, WEXITED);
	CU_ASSERT_EQUAL(tasks_activity(child), TASKS_STOPPED);
	REQUIRE(waitpid(child, NULL, 0) == child);
	CU_ASSERT_EQUAL(tasks_activity(-1), TASKS_OTHER);
}

static int local_socket(void)
{
	int pair[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	return pair[0];
}

TEST(processes, a_peer_is_one_user)
{
	const int fd = local_socket();

	CU_ASSERT(peer_is_user(fd, geteuid()));
	CU_ASSERT(!peer_is_user(fd, geteuid() + 1));
	CU_ASSERT(!peer_is_user(-1, 0));
	CU_ASSERT_EQUAL(peer_process(fd), getpid());
}

TEST(processes, a_peer_with_no_id_here_is_no_user)
{
	if (unshare(CLONE_NEWUSER))
		unit_skip("cannot make a user namespace");
	CU_ASSERT(!peer_is_user(local_socket(), geteuid()));
}
