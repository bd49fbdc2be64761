/* SPDX-License-Identifier: BSD-2-Clause */
/* A daemon that starts as root, and takes another user's identity while it has an IA. */
#include <errno.h>
#include <sched.h>

#include "test/conformance/cases/cases.h"

enum {
	OTHER_USER = 4242
};

enum step {
	OPENED,
	LISTENING,
	CONNECTED,
	USED
};

static const struct {
	struct row row;
	enum step step;
} steps[] = { { ROW("opened"), OPENED },
	      { ROW("listening"), LISTENING },
	      { ROW("connected"), CONNECTED },
	      { ROW("used"), USED } };

static const struct {
	struct row row;
	bool is_active;
} daemons[] = { { ROW("client"), true }, { ROW("server"), false } };

static void change_user_if(bool is_time)
{
	if (is_time && seteuid(OTHER_USER))
		role_skip("this process cannot change its user: %s", strerror(errno));
}

static void transfer_every_way(const struct side *s)
{
	for (size_t length = 8; length <= s->buffer->size; length *= 32)
		for (enum op op = SEND; op <= READ; op++)
			pair_transfer(s, op, .length = length);
}

MATRIX(process, changes_user, daemons, steps, PAIR, ADVISED,
       "On software, a process that takes another user's identity still connects, listens and transfers.")
{
	const bool changes = s->active == row->is_active;

	pair_need_software(s, "the kernel's RDMA refuses a process whose credentials have changed");
	side_grow_buffer(s, 256 * KIB);
	change_user_if(changes && column->step == OPENED);
	pair_listen(s);
	change_user_if(changes && column->step == LISTENING);
	peer_sync(s);
	pair_connect(s);
	change_user_if(changes && column->step == CONNECTED);
	transfer_every_way(s);
	change_user_if(changes && column->step == USED);
	transfer_every_way(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	side_close(s);
	/* A sanitizer's check at the exit needs the rights that the process began with. */
	expect_eq(seteuid(getuid()), 0);
}

static const struct {
	struct row row;
	bool is_unmapped;
} strangers[] = { { ROW("named"), false }, { ROW("unmapped"), true } };

/* In a user namespace that maps nobody, every user has the same number. */
static void become_stranger(struct side *s, bool is_unmapped)
{
	side_close(s);
	if (seteuid(OTHER_USER + s->active))
		role_skip("this process cannot change its user: %s", strerror(errno));
	/* A thread that has been joined may still count for a moment. */
	for (int tries = 0; is_unmapped && unshare(CLONE_NEWUSER); tries++) {
		if (errno != EINVAL || tries == 10)
			role_skip("no user namespace can be made: %s", strerror(errno));
		usleep(QUIET_TIME);
	}
	side_open(s);
}

TABLE(connect, other_user, strangers, PAIR, ADVISED,
      "Software reaches a process of another user over TCP, even if both seem to have the same uid.")
{
	pair_need_software(s, "the kernel's RDMA refuses a process whose credentials have changed");
	if (SANITIZED)
		role_skip("a sanitizer has a thread of its own, or needs its rights at the exit");
	become_stranger(s, row->is_unmapped);
	pair_connect(s);
	expect(!pair_shares_memory(s));
	transfer_every_way(s);
}
