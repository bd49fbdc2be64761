// SPDX-License-Identifier: BSD-2-Clause
/* Forks, long lives, and threads that pull an EP from under each other. */
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "test/faults/faults.h"

static int link_of_case;

static bool is_providers_socket(int fd)
{
	struct stat status;

	return fd > STDERR_FILENO && fd != link_of_case && !fstat(fd, &status) &&
	       S_ISSOCK(status.st_mode);
}

static atomic_bool has_connected_all;

static void connect_or_fork(struct side *s, uintptr_t index)
{
	for (int i = 0; !index && i < 300; i++)
		cycle_connection(s);
	has_connected_all |= !index;
	while (!has_connected_all) {
		const pid_t child = fork();
		int sockets = 0;

		for (int fd = 0; !child && fd < 64; fd++)
			sockets += is_providers_socket(fd);
		if (!child)
			_exit(sockets);
		expect_eq(waitpid(child, &sockets, 0), child);
		expect_eq(sockets, 0);
	}
}

CASE(child, keeps_no_socket, PAIR, RELIED_ON,
     "A child has no socket of a connection that was just being made, which would hide its parent's death.")
{
	link_of_case = s->link;
	in_threads(s, connect_or_fork);
}

/* The first cycles fill the pools that freed objects rest in. */
static void expect_flat_over_cycles(struct side *s, void (*cycle)(struct side *s))
{
	const uint64_t cycles = fault_count("FAULTS_CYCLES", 500);

	for (uint64_t i = 0; i < (cycles < 300 ? cycles : 300); i++)
		cycle(s);

	const struct usage before = usage_now();

	for (uint64_t i = 0; i < cycles; i++)
		cycle(s);
	expect_flat(before);
}

static void cycle_adapter(struct side *s)
{
	use_everything(s);
	side_close(s);
}

CASE(cycles, open_close, NONE, RELIED_ON,
     "Opening and closing leaves descriptors, threads and memory flat.")
{
	expect_flat_over_cycles(s, cycle_adapter);
}

CASE(cycles, connect_disconnect, PAIR, RELIED_ON,
     "Connecting and disconnecting leaves descriptors, threads and memory flat.")
{
	expect_flat_over_cycles(s, cycle_connection);
}

static struct {
	atomic_uint_fast64_t posted, completed;
	atomic_bool is_freed;
} race;

static void take_completions(const struct side *s)
{
	DAT_EVENT event;

	while (dat_evd_dequeue(s->request_evd, &event) == DAT_SUCCESS ||
	       dat_evd_dequeue(s->recv_evd, &event) == DAT_SUCCESS)
		race.completed++;
}

/* The first thread disconnects and frees the EP, while the others post to it and dequeue. */
static void run_race(struct side *s, uintptr_t index)
{
	while (!index && race.posted < 4 * (uint64_t)DEPTH)
		usleep(100);
	if (!index) {
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
		must(dat_ep_free(s->ep));
		race.is_freed = true;
	}
	while (!race.is_freed) {
		race.posted += expect_status(
			try_post(s, index == 1 ? RECV : WRITE, .offset = 8 * index, .length = 8),
			DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES, DAT_INVALID_HANDLE);
		take_completions(s);
		sched_yield();
	}
}

CASE(threads, race_to_free, PAIR, RELIED_ON,
     "Threads post, dequeue, disconnect and free at once, and whatever was posted completes once.")
{
	/* Room for all that a thread may post before another dequeues. */
	s->recv_evd = s->request_evd = evd_new(s, 4096, DAT_EVD_DTO_FLAG);
	must(ep_relink(s));
	for (uint64_t round = 0; round <= fault_count("FAULTS_CYCLES", 500) / 20; round++) {
		pair_connect(s);
		if (s->active) {
			race.posted = race.completed = 0;
			race.is_freed = false;
			in_threads(s, run_race);
			take_completions(s);
			expect_eq(race.completed, race.posted);
			expect_event(s->conn_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
			s->ep = ep_new(s);
		} else {
			expect_closed(s);
			must(dat_ep_reset(s->ep));
		}
	}
}
