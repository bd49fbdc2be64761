// SPDX-License-Identifier: BSD-2-Clause
#include <errno.h>
#include <fcntl.h>

#include "dapl/os/socket.h"
#include "dapl/os/timer.h"
#include "test/unit/unit.h"

/* Each is always both readable and writable. Together they fit into one batch. */
static struct member {
	struct socket socket;
	struct poller *poller; /* NULL while it should be in none */
	uint32_t events;
	bool is_due; /* it has been in its poller since the dispatch began, and awaits its call */
} members[POLLER_BATCH];

static struct poller pollers[2];

static void ready(struct watch *watch, uint32_t events);

static void watch_for(struct member *member, struct poller *poller, uint32_t events)
{
	REQUIRE(!socket_watch(&member->socket, poller, events, ready));
	REQUIRE(member->socket.events == events);
	member->poller = events ? poller : NULL;
	member->events = events;
}

static void ready(struct watch *watch, uint32_t events)
{
	struct member *member = container_of(watch, struct member, socket.watch);
	struct member *other = &members[unit_random(ARRAY_SIZE(members))];

	REQUIRE(member->is_due && events == member->events);
	member->is_due = false;
	if (unit_random(4))
		return;
	other->is_due = false;
	watch_for(other, other->poller == pollers ? &pollers[1] : pollers,
		  unit_random(2) ? EPOLLIN : 0);
}

static void dispatch(struct poller *poller)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		members[i].is_due = members[i].poller == poller;
		count += members[i].is_due;
	}
	CU_ASSERT(poller_dispatch(poller) == count);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		REQUIRE(!members[i].is_due);
}

TEST(poller, calls_only_its_members)
{
	static const uint32_t wishes[] = { 0, EPOLLIN, EPOLLOUT, EPOLLIN | EPOLLOUT };

	REQUIRE(!poller_init(&pollers[0]) && !poller_init(&pollers[1]));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		members[i].socket.watch.fd = bell_create();
		bell_signal(members[i].socket.watch.fd);
	}
	for (int round = 0; round < 2000; round++) {
		for (int change = 0; change < 8; change++) {
			struct member *member = &members[unit_random(ARRAY_SIZE(members))];
			struct poller *poller = &pollers[unit_random(2)];

			watch_for(member, poller, wishes[unit_random(ARRAY_SIZE(wishes))]);
		}
		dispatch(&pollers[unit_random(2)]);
	}
}

/* The kernel keeps a watch for as long as any descriptor has its file, as a child's may. */
TEST(poller, forgets_a_closed_socket)
{
	struct member *member = &members[0];

	REQUIRE(!poller_init(pollers));
	member->socket.watch.fd = bell_create();
	REQUIRE(dup(member->socket.watch.fd) >= 0);
	watch_for(member, pollers, EPOLLOUT);
	socket_close(&member->socket);
	CU_ASSERT(poller_dispatch(pollers) == 0);
	CU_ASSERT(socket_watch(&member->socket, pollers, EPOLLOUT, ready) != 0);
	CU_ASSERT(!member->socket.poller && !member->socket.events);
}

TEST(poller, a_failed_start_leaves_nothing)
{
	struct poller closed = { .fd = -1 };
	struct nested_poller nested;
	struct timers timers;
	const int next = open("/dev/null", O_RDONLY | O_CLOEXEC);

	close(next);
	CU_ASSERT(nested_poller_init(&nested, &closed) == EBADF && fcntl(next, F_GETFD) < 0);
	CU_ASSERT(timers_init(&timers, &closed) == EBADF && fcntl(next, F_GETFD) < 0);
}

static unsigned calls;

static void count_call(struct watch *watch, uint32_t events)
{
	(void)watch, (void)events;
	calls++;
}

TEST(poller, a_nested_one_is_served_until_it_ends)
{
	struct watch watch = { bell_create(), count_call };
	struct nested_poller nested;

	REQUIRE(!poller_init(pollers) && !nested_poller_init(&nested, pollers));
	REQUIRE(!poller_add(&nested.poller, &watch, EPOLLOUT));
	CU_ASSERT(poller_dispatch(pollers) == 1 && calls == 1);
	REQUIRE(dup(nested.poller.fd) >= 0);
	nested_poller_fini(&nested, pollers);
	CU_ASSERT(poller_dispatch(pollers) == 0 && fcntl(nested.watch.fd, F_GETFD) < 0);
}
