/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/tools/dtest/plan.h"

#include <arpa/inet.h>
#include <assert.h>
#include <string.h>

#define WORD_COUNT (sizeof(struct plan) / sizeof(uint32_t))
#define DEFAULT_SIZE 16384
#define DEFAULT_BURST 100

union words {
	struct plan plan;
	uint32_t word[WORD_COUNT];
};

static const char magic[8] = "dapple1";

static_assert(sizeof(magic) + sizeof(struct plan) <= PRIVATE_DATA_SIZE, "a plan is private data");

void plan_clear(struct plan *plan)
{
	memset(plan, 0xff, sizeof(*plan));
}

void plan_merge(struct plan *plan, const struct plan *fallback)
{
	union words merged = { *plan };
	const union words other = { *fallback };

	for (size_t i = 0; i < WORD_COUNT; i++)
		if (merged.word[i] == UNSET)
			merged.word[i] = other.word[i];
	*plan = merged.plan;
}

void plan_apply_defaults(struct plan *plan)
{
	bool measures_latency = plan->mode == MODE_WRITE_PINGPONG && plan->sweep_step == UNSET;
	const struct plan defaults = {
		.mode = MODE_ALL,
		.size = measures_latency ? 1 : DEFAULT_SIZE,
		.burst = DEFAULT_BURST,
		.sweep_step = UNSET,
		.seconds = UNSET,
	};

	plan_merge(plan, &defaults);
}

void plan_encode(const struct plan *plan, uint8_t data[PRIVATE_DATA_SIZE])
{
	union words wire = { *plan };

	for (size_t i = 0; i < WORD_COUNT; i++)
		wire.word[i] = htonl(wire.word[i]);
	memset(data, 0, PRIVATE_DATA_SIZE);
	memcpy(data, magic, sizeof(magic));
	memcpy(data + sizeof(magic), &wire, sizeof(wire));
}

static bool unset_or_within(uint32_t value, uint32_t min, uint32_t max)
{
	return value == UNSET || (value >= min && value <= max);
}

bool plan_decode(struct plan *plan, const uint8_t data[PRIVATE_DATA_SIZE])
{
	union words wire;

	memcpy(&wire, data + sizeof(magic), sizeof(wire));
	for (size_t i = 0; i < WORD_COUNT; i++)
		wire.word[i] = ntohl(wire.word[i]);
	*plan = wire.plan;
	return memcmp(data, magic, sizeof(magic)) == 0 &&
	       unset_or_within(plan->mode, MODE_ALL, MODE_WRITE_PINGPONG) &&
	       unset_or_within(plan->size, 1, MAX_SIZE) &&
	       unset_or_within(plan->burst, 0, MAX_COUNT) &&
	       unset_or_within(plan->sweep_step, 0, MAX_SIZE);
}
