// SPDX-License-Identifier: BSD-2-Clause
/* A tail that is stored twice shows only a few times in a million, so this takes many rounds. */
#include <sched.h>

#include "test/faults/faults.h"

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

CASE(flag, ping_pong, CONNECTED, RELIED_ON,
     "A word that is written, and cleared at once by a target that spins, is seen whole and once.")
{
	const uint64_t rounds = fault_count("FAULTS_FLAGS", 5000);
	uint64_t *words = (void *)s->buffer->bytes;
	DAT_LMR_TRIPLET source = segment(s->buffer, 64 * sizeof(*words), sizeof(*words));

	words[0] = 0;
	peer_sync(s);
	for (uint64_t round = 0; round < rounds; round++) {
		if (!s->active)
			expect_eq(take_flag(words), ~round);
		words[64] = ~round;
		post(s, WRITE, .iov = &source, .segments = 1, .length = sizeof(*words));
		expect_done(s, WRITE, 0, sizeof(*words));
		if (s->active)
			expect_eq(take_flag(words), ~round);
	}
	peer_sync(s);
	expect_eq(words[0], 0);
}
