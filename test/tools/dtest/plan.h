/* SPDX-License-Identifier: BSD-2-Clause */
/* What a run does: the settings that its two ends must have in common. */
#ifndef TEST_TOOLS_DTEST_PLAN_H
#define TEST_TOOLS_DTEST_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNSET UINT32_MAX
#define MAX_SIZE (UINT32_C(1) << 30)
#define MAX_COUNT INT32_MAX
#define PRIVATE_DATA_SIZE 48

enum mode {
	MODE_ALL,
	MODE_WRITE,
	MODE_WRITE_PINGPONG,
};

/* Every field is a word that may be UNSET, so that plans are merged and sent as arrays. */
struct plan {
	uint32_t mode;
	uint32_t one_way;
	uint32_t size;
	uint32_t burst;
	uint32_t sweep_step; /* 0 for powers of two; stays UNSET for a single size */
	uint32_t seconds;    /* 0 until interrupted; stays UNSET for a single round */
	uint32_t lacks_immediate;
	uint32_t lacks_read;
};

void plan_clear(struct plan *plan);

/* Takes from fallback what plan leaves UNSET. */
void plan_merge(struct plan *plan, const struct plan *fallback);
void plan_apply_defaults(struct plan *plan);

void plan_encode(const struct plan *plan, uint8_t data[PRIVATE_DATA_SIZE]);

/* False unless data holds a plan, and all of it is in range. */
bool plan_decode(struct plan *plan, const uint8_t data[PRIVATE_DATA_SIZE]);

#endif
