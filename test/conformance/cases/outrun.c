/* SPDX-License-Identifier: BSD-2-Clause */
/* A program that makes its next call before the provider's threads have woken up for the last. */
#include <sched.h>

#include "test/conformance/cases/cases.h"

/* A thread that is started after this, and then woken, seldom runs before its waker has paused. */
static void put_threads_last(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET((size_t)MAX(sched_getcpu(), 0), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){ 0 });
}

/* Opens the side, and connects it to one whose EVDs have nothing to do with its own. */
static struct side open_and_connect(struct side *s)
{
	put_threads_last();
	side_open(s);
	side_listen(s);

	struct side other = side_beside(s);

	start_connect(s, s->ep);
	must(side_accept(&other, next_request(s), other.ep, 0, NULL));
	expect_established(s);
	expect_established(&other);
	return other;
}

CASE(send, lands_after_glance, NONE, RELIED_ON,
     "A message lands with no DAT call, also after a single dequeue has met the one before it on its way.",
     .cites = "open-mpi")
{
	const struct side other = open_and_connect(s);
	const uint8_t *second = s->buffer->bytes + 2;
	DAT_EVENT event;

	need_depth(s, 2);
	for (uint8_t round = 0; round < 10; round++) {
		s->buffer->bytes[0] = round;
		post(&other, RECV, .offset = 1, .length = 1);
		post(&other, RECV, .offset = 2, .length = 1);
		/* The provider's threads fall asleep, and the dequeue then comes before they wake.
		 */
		usleep(2 * MILLISECOND);
		post(s, SEND, .length = 1);

		const bool has_first = dat_evd_dequeue(other.recv_evd, &event) == DAT_SUCCESS;

		usleep(MILLISECOND);
		post(s, SEND, .length = 1);
		expect_eventually(__atomic_load_n(second, __ATOMIC_ACQUIRE) == round);
		for (int i = has_first; i < 2; i++)
			expect_done(&other, RECV, 0, 1);
		for (int i = 0; i < 2; i++)
			expect_done(s, SEND, 0, 1);
	}
}

CASE(lmr, freed_right_after_read, NONE, RELIED_ON,
     "The target of a long read may be freed the moment that the read has completed, and the connection goes on.",
     .cites = "open-mpi")
{
	const struct side other = open_and_connect(s);
	const size_t length = 256 * KIB;

	side_grow_buffer(s, length);
	collect_by_polling(true);
	for (uint64_t round = 0; round < 4; round++) {
		const struct region *target = region_new(s, length, s->pz, DAT_MEM_PRIV_ALL_FLAG);

		pattern_fill(target->bytes, length, round);
		s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)target->bytes, (DAT_SEG_LENGTH)length,
					       target->rmr_context };
		post(s, READ, .length = length);
		expect_done(s, READ, 0, length);
		must(dat_lmr_free(target->lmr));
		expect_pattern(s->buffer->bytes, length, round);
	}
	expect_quiet(other.conn_evd);
}

TABLE(write, then_target_leaves, ep_exits, NONE, ADVISED,
      "If a software target leaves right behind a write, that succeeds just if it has landed.")
{
	struct side other = open_and_connect(s);
	const struct region *target = region_new(s, 8, s->pz, DAT_MEM_PRIV_ALL_FLAG);

	if (!confirms_at_close(s))
		role_skip("the provider does not say at a close how far it has come");
	s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)target->bytes, 8, target->rmr_context };
	memset(s->buffer->bytes, 0, 8);
	usleep(QUIET_TIME);
	post(s, WRITE, .length = 8);
	side_leave(&other, row->kind);

	const bool has_succeeded = count_successes(s, WRITE, 1);

	expect_eq(has_succeeded, region_is_wiped(target));
	expect_closed(s);
}
