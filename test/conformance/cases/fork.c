/* SPDX-License-Identifier: BSD-2-Clause */
/* The child of a process that has connections. */
#include "test/conformance/cases/cases.h"

CASE(process, fork, CONNECTED, RELIED_ON,
     "A forked child that makes no DAT call exits, and its parent's connection is unharmed.",
     .cites = "any-program")
{
	pair_ping(s);

	const pid_t child = fork();

	if (!child)
		exit(EXIT_SUCCESS);
	expect_eq(child_status(child), 0);
	pair_ping(s);
	pair_transfer(s, READ, .length = BUFFER_SIZE);
	expect_quiet(s->conn_evd);
}

CASE(process, child_holds_nothing, CONNECTED, ADVISED,
     "A forked child that lives on does not keep its dead parent's connection open.")
{
	allow_for_silent_death(s);
	pair_ping(s);
	if (s->active) {
		expect_closed(s);
		return;
	}
	/* It lives until the other role is done. */
	if (!fork())
		_exit(read(s->link, &(char){ 0 }, 1) < 0);
	role_kill_self();
}

static void child_exits(void)
{
	exit(EXIT_SUCCESS);
}

static void child_execs(void)
{
	execlp("true", "true", NULL);
}

static void child_opens(void)
{
	struct side own = { 0 };

	use_everything(&own);
	side_close(&own);
	_exit(EXIT_SUCCESS);
}

static const struct {
	struct row row;
	void (*live)(void);
} children[] = { { ROW("exits"), child_exits },
		 { ROW("execs"), child_execs },
		 { ROW("opens"), child_opens } };

TABLE(process, fork_in_traffic, children, CONNECTED, ADVISED,
      "A child that is forked in the middle of traffic does its work, and harms none of its parent's.")
{
	const size_t piece = BUFFER_SIZE / s->depth;

#ifdef __SANITIZE_THREAD__
	if (row->live == child_opens)
		role_skip("TSan gives up on a thread in the child of a process that has threads");
#endif
	for (uint64_t round = 0; round < 3; round++) {
		if (s->active)
			pattern_fill(s->buffer->bytes, s->depth * piece, round);
		else
			post_many(s, RECV, s->depth, piece);
		peer_sync(s);
		if (s->active)
			post_many(s, SEND, s->depth, piece);

		const pid_t child = fork();

		if (!child) {
			row->live();
			_exit(EXIT_FAILURE);
		}
		expect_many_done(s, s->active ? SEND : RECV, s->depth, piece);
		expect_pattern(s->buffer->bytes, s->depth * piece, round);
		expect_eq(child_status(child), 0);
		pair_ping(s);
	}
	expect_quiet(s->conn_evd);
	peer_sync(s);
}

CASE(process, fork_spares_heap, SIDE, ADVISED,
     "The child of a process with hundreds of objects finds its own heap as it was.")
{
	static const DAT_HANDLE_TYPE types[] = { DAT_HANDLE_TYPE_PZ, DAT_HANDLE_TYPE_EVD,
						 DAT_HANDLE_TYPE_LMR, DAT_HANDLE_TYPE_EP };
	/* Long enough to come from the top of the heap, right behind what the provider took. */
	const size_t size = 20000;
	uint8_t *blocks[200];

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		object_new(s, types[i % ARRAY_SIZE(types)]);
		blocks[i] = malloc(size);
		expect(blocks[i] != NULL);
		pattern_fill(blocks[i], size, i);
	}

	const pid_t child = fork();

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		expect_pattern(blocks[i], size, i);
		free(blocks[i]);
	}
	if (!child)
		_exit(EXIT_SUCCESS);
	expect_eq(child_status(child), 0);
}
