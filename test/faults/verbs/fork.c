// SPDX-License-Identifier: BSD-2-Clause
/* Forking a process that is inside rdma-core, or has registered memory. */
#include "test/faults/verbs/imitate.h"

enum {
	FORKS = 12
};

static atomic_bool forks_are_over;

static void fork_children(void)
{
	for (int round = 0; round < FORKS; round++) {
		const pid_t child = fork();
		struct side own = { 0 };

		if (!child) {
			alarm(patience() / SECOND / 2);
			use_everything(&own);
			side_close(&own);
			_exit(EXIT_SUCCESS);
		}
		expect_eq(child_status(child), 0);
	}
}

/* An open spends most of its time under libibverbs' lock on the list of devices. */
static void fork_or_open(struct side *s, uintptr_t index)
{
	(void)s;
	if (!index) {
		fork_children();
		forks_are_over = true;
	}
	while (!forks_are_over) {
		struct side own = { 0 };

		side_open_ia(&own);
		side_close(&own);
	}
}

CASE(roce, fork_beside_threads, SIDE, RELIED_ON,
     "A child that is forked while other threads are inside rdma-core can open an IA and connect.")
{
	if (SANITIZED)
		role_skip("a sanitizer's own locks may be held across the fork");
	in_threads(s, fork_or_open);
}

static const struct {
	struct row row;
	const char *rows;
	size_t warnings;
} kernels[] = { { ROW("old"), "fork_unsafe=1", 1 }, { ROW("new"), "", 0 } };

TABLE(roce, fork_warning, kernels, NONE, RELIED_ON,
      "A fork that may part registered memory from the device gets one warning, with the cure.")
{
	begin_capture();
	imitate(s, "", row->rows);
	for (int round = 0; round < 2; round++) {
		const pid_t child = fork();

		if (!child)
			_exit(EXIT_SUCCESS);
		expect_eq(child_status(child), 0);
	}
	expect_eq(lines_said(), row->warnings);
	if (row->warnings)
		expect_said("RDMAV_FORK_SAFE=1");
}
