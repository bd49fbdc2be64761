// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/un.h>

#include "dapl/os/socket.h"
#include "test/unit/fake_clock.h"

enum {
	CROWD = 256
};

static const struct sockaddr_un address = { AF_UNIX, "listener" };
static struct poller poller;
static struct timers timers;
static struct listener listener;
static struct pending pendings[CROWD + 8];
static size_t accepted, dropped;

static void drop(struct pending *pending)
{
	REQUIRE(pending == &pendings[dropped++]);
	pending_leave(pending);
}

static void enter(struct listener *from, int fd)
{
	fd_close(&fd);
	pending_enter(&pendings[accepted++], from, fd, drop);
}

static int open_on_address(struct listener *out)
{
	*out = (struct listener){ .poller = &poller, .timers = &timers, .accept = enter };
	return listener_open(out, SOCK_STREAM, (const void *)&address, sizeof(address));
}

static void start(void)
{
	fake_clock_start();
	REQUIRE(!poller_init(&poller) && !timers_init(&timers, &poller));
	REQUIRE(!open_on_address(&listener));
}

static bool knock(void)
{
	int fd = socket_create(AF_UNIX, SOCK_STREAM);
	const bool is_connected = !socket_connect(fd, (const void *)&address, sizeof(address));

	fd_close(&fd);
	return is_connected;
}

/* A listener that can accept nobody must not keep its thread busy. */
static void serve_after(int64_t time)
{
	fake_clock_advance(time);
	for (int rounds = 0; poller_dispatch(&poller); rounds++)
		REQUIRE(rounds < 10);
}

/* Leaves the process so many more descriptors. */
static void allow_descriptors(rlim_t count)
{
	struct rlimit limit;
	const int next = dup(poller.fd);

	REQUIRE(!close(next) && !getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = (rlim_t)next + count;
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &limit));
}

TEST(listener, only_a_silent_client_is_dropped)
{
	start();
	REQUIRE(knock() && knock());
	serve_after(0);
	pending_leave(&pendings[1]);
	pending_leave(&pendings[1]);
	serve_after(10 * SECONDS - 1);
	CU_ASSERT(accepted == 2 && !dropped && listener.pending_count == 1);
	serve_after(1);
	CU_ASSERT(dropped == 1 && !listener.pending_count && list_empty(&listener.pending));
}

TEST(listener, in_a_crowd_the_oldest_makes_way_once_it_has_had_time)
{
	start();
	enter(&listener, -1);
	serve_after(200 * MILLISECONDS);
	while (accepted < CROWD - 1)
		enter(&listener, -1);
	REQUIRE(knock() && knock() && knock());
	serve_after(0);
	CU_ASSERT(accepted == CROWD && !dropped);
	serve_after(100 * MILLISECONDS);
	CU_ASSERT(accepted == CROWD + 1 && dropped == 1);
	serve_after(SECONDS);
	CU_ASSERT(accepted == CROWD + 2);
}

TEST(listener, a_client_waits_while_descriptors_are_lacking)
{
	struct rlimit usual;

	start();
	REQUIRE(knock() && !getrlimit(RLIMIT_NOFILE, &usual));
	allow_descriptors(0);
	serve_after(0);
	serve_after(SECONDS);
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &usual));
	CU_ASSERT(!accepted);
	serve_after(SECONDS);
	CU_ASSERT(accepted == 1);
}

/* A child has such a copy between fork() and its closing of our descriptors. */
TEST(listener, a_close_holds_despite_a_copy_of_the_socket)
{
	start();

	const int fd = listener.watch.fd;

	REQUIRE(dup(fd) >= 0);
	while (accepted < CROWD)
		enter(&listener, -1);
	REQUIRE(knock());
	serve_after(0);
	REQUIRE(timer_running(&listener.pause));
	listener_close(&listener);
	CU_ASSERT(dropped == CROWD && !timers.earliest && fcntl(fd, F_GETFD) < 0);
	CU_ASSERT(!knock() && !poller_dispatch(&poller));
}

TEST(listener, a_failed_open_says_why_and_leaves_nothing)
{
	struct listener second;
	struct rlimit usual;

	start();
	REQUIRE(!getrlimit(RLIMIT_NOFILE, &usual));
	allow_descriptors(1);
	CU_ASSERT(open_on_address(&second) == EADDRINUSE);
	allow_descriptors(0);
	CU_ASSERT(open_on_address(&second) == EMFILE);
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &usual));
}

TEST(listener, a_port_can_be_used_again_at_once)
{
	union address local = { .v4 = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };

	start();
	listener_close(&listener);
	REQUIRE(!listener_open_tcp(&listener, &local) && address_port(&local));
	/* The connection outlives its listener. */
	REQUIRE(!connect(socket(AF_INET, SOCK_STREAM, 0), &local.any, address_size(&local)));
	while (!accepted)
		poller_dispatch(&poller);
	listener_close(&listener);
	CU_ASSERT(!listener_open_tcp(&listener, &local));
}
