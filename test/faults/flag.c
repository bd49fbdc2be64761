// SPDX-License-Identifier: BSD-2-Clause
/* A tail that is stored twice shows only a few times in a million, so this takes many rounds. */
#include <sched.h>

#include "test/faults/faults.h"

enum {
	/* Where the time allows. An emulated or a busy machine does fewer. */
	ENOUGH_ROUNDS = 2000000,
	LAST_ROUND = 1 /* the flag of no other */
};

static uint64_t take_flag(uint64_t *flag)
{
	const uint64_t deadline = now() + patience();
	uint64_t value;

	for (uint32_t spins = 1; !(value = __atomic_load_n(flag, __ATOMIC_ACQUIRE)); spins++) {
		if (spins % 16384)
			continue;
		if (now() > deadline)
			role_fail("the flag", "to land", "it did not");
		sched_yield();
	}
	__atomic_store_n(flag, 0, __ATOMIC_RELAXED);
	return value;
}

static void give_flag(struct side *s, uint64_t value)
{
	DAT_LMR_TRIPLET source = segment(s->buffer, 64 * sizeof(value), sizeof(value));

	((uint64_t *)(void *)s->buffer->bytes)[64] = value;
	post(s, WRITE, .iov = &source, .segments = 1, .length = sizeof(value));
	expect_done(s, WRITE, 0, sizeof(value));
}

CASE(flag, ping_pong, CONNECTED, RELIED_ON,
     "A word that is written, and cleared at once by a target that spins, is seen whole and once.")
{
	const uint64_t least = fault_count("FAULTS_FLAGS", 5000), deadline = now() + soak_time();
	uint64_t *flag = (void *)s->buffer->bytes;

	*flag = 0;
	peer_sync(s);
	for (uint64_t round = 0, value = 0; value != LAST_ROUND; round++) {
		if (s->active) {
			const bool is_last =
				round >= least && (round >= ENOUGH_ROUNDS || now() > deadline);

			value = is_last ? LAST_ROUND : ~round;
			give_flag(s, value);
			expect_eq(take_flag(flag), value);
		} else {
			value = take_flag(flag);
			expect(value == ~round || value == LAST_ROUND);
			give_flag(s, value);
		}
	}
	peer_sync(s);
	expect_eq(*flag, 0);
}
