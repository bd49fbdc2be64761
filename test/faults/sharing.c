// SPDX-License-Identifier: BSD-2-Clause
/* The software provider when shared memory cannot be had. */
#include <errno.h>
#include <sched.h>

#include "test/faults/faults.h"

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
	end_shortage();
	expect_eq(lines_said(), 0);
	peer_sync(s);
}
