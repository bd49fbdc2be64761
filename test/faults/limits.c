// SPDX-License-Identifier: BSD-2-Clause
/* The software provider when a limit is reached, or shared memory cannot be had. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

#include "test/faults/faults.h"

static void set_limit(int resource, rlim_t value)
{
	struct rlimit limit;

	expect_eq(getrlimit(resource, &limit), 0);
	limit.rlim_cur = MIN(value, limit.rlim_max);
	expect_eq(setrlimit(resource, &limit), 0);
}

static void leave_descriptors(int count)
{
	int last = -1;

	set_limit(RLIMIT_NOFILE, 256);
	for (int fd; (fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) >= 0;)
		last = fd;
	while (count--)
		close(last--);
}

static void limit_file_size(struct side *s)
{
	if (s->active)
		set_limit(RLIMIT_FSIZE, 512 * KIB);
}

/* Enough for the socket, but not for the segment that comes by it. */
static void starve_listener(struct side *s)
{
	if (!s->active)
		leave_descriptors(1);
}

static void become(uid_t user)
{
	if (setresuid(user, user, user))
		role_skip("this process cannot change its user");
}

static void change_user_after_listening(struct side *s)
{
	if (!s->active)
		become(1001);
}

/* Each is in a user namespace that maps nobody, where both appear as the overflow user. */
static void become_unmapped(struct side *s)
{
	side_close(s);
	become(1001 + s->active);
	if (unshare(CLONE_NEWUSER))
		role_skip("no user namespace can be made: %s", strerror(errno));
	side_open(s);
	pair_listen(s);
}

static const struct {
	struct row row;
	void (*arrange)(struct side *s);
} obstacles[] = {
	{ ROW("file_size"), limit_file_size },
	{ ROW("descriptors"), starve_listener },
	{ ROW("changed_user"), change_user_after_listening },
	{ ROW("unmapped_users"), become_unmapped },
};

TABLE(sharing, yields_to_tcp, obstacles, PAIR, RELIED_ON,
      "Whatever keeps a connection from sharing memory, it is made over TCP, silently.")
{
	begin_capture();
	pair_listen(s);
	row->arrange(s);
	peer_sync(s);
	pair_connect(s);
	expect(!is_in_shared_memory(s->ep));
	pair_ping(s);
	set_limit(RLIMIT_NOFILE, RLIM_INFINITY);
	expect_eq(lines_said(), 0);
	peer_sync(s);
}

static DAT_EVD_HANDLE own_evds[THREADS];

/* Each thread in turn wakes the next. */
static void wait_in_turn(struct side *s, uintptr_t index)
{
	DAT_EVENT event;
	DAT_COUNT more;

	(void)s;
	expect_status(dat_evd_wait(own_evds[index], QUIET_TIME, 2, &event, &more),
		      DAT_TIMEOUT_EXPIRED);
	expect_number(own_evds[index], index);
	usleep(QUIET_TIME / 10);
	must(post_number(own_evds[(index + 1) % THREADS], index + 1));
}

CASE(limit, descriptors, CONNECTED, RELIED_ON,
     "With no descriptor left, waits and transfers on what exists go on working.")
{
	for (size_t i = 0; i < THREADS; i++)
		own_evds[i] = evd_new(s, 2, DAT_EVD_SOFTWARE_FLAG);
	must(post_number(own_evds[0], 0));
	leave_descriptors(0);
	in_threads(s, wait_in_turn);
	pair_ping(s);
	/* As a sandbox does. poll() then refuses even one descriptor. */
	set_limit(RLIMIT_NOFILE, 0);
	pair_ping(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	set_limit(RLIMIT_NOFILE, RLIM_INFINITY);
}

static void use_up_memory(void)
{
	static void *volatile last;

	set_limit(RLIMIT_DATA, 1);
	set_limit(RLIMIT_AS, 1);
	for (size_t size = MIB; size; size /= 2)
		while ((last = malloc(size)))
			;
}

CASE(limit, memory, CONNECTED, RELIED_ON,
     "With no memory left, a connection still holds messages, serves reads and disconnects.")
{
	const size_t piece = 16 * KIB;

	if (SANITIZED)
		role_skip("a sanitizer needs memory of its own");
	side_grow_buffer(s, 8 * MIB);
	pair_expose(s, s->buffer);
	use_up_memory();
	if (s->active) {
		pattern_fill(s->buffer->bytes, DEPTH * piece, 1);
		post_many(s, SEND, DEPTH, piece);
	}
	peer_sync(s);
	if (!s->active) {
		usleep(QUIET_TIME);
		post_many(s, RECV, DEPTH, piece);
	}
	expect_many_done(s, s->active ? SEND : RECV, DEPTH, piece);
	expect_pattern(s->buffer->bytes, DEPTH * piece, 1);
	for (enum op op = SEND; op <= READ; op++)
		pair_transfer(s, op, .length = 8 * MIB);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
}
