// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/reserve.h"

#include "test/unit/unit.h"

#define WHOLE ((size_t)RESERVE_UNIT * RESERVE_UNITS)

static struct reserve reserve;

static struct block {
	char *start;
	size_t size;
} blocks[64];

static void check_apart(const struct block *block)
{
	REQUIRE(block->start >= reserve.memory &&
		block->start + block->size <= reserve.memory + WHOLE);
	for (const struct block *other = blocks; other < blocks + ARRAY_SIZE(blocks); other++)
		REQUIRE(other == block || !other->start ||
			other->start + other->size <= block->start ||
			block->start + block->size <= other->start);
}

TEST(reserve, blocks_lie_apart_and_come_back)
{
	size_t refusals = 0, units = 0;

	REQUIRE(reserve_init(&reserve));
	/* That keeps this thread off the heap. */
	reserve.exiting = this_thread();
	for (int step = 0; step < 5000; step++) {
		struct block *block = &blocks[unit_random(ARRAY_SIZE(blocks))];

		reserve_free(&reserve, block->start);
		block->size = (size_t)(1 + unit_random(80)) * RESERVE_UNIT - 1;
		block->size += unit_random(3);
		block->start = reserve_alloc(&reserve, block->size);
		if (block->start)
			check_apart(block);
		else
			refusals++;
	}
	CU_ASSERT(refusals > 0 && refusals < 2500);
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		reserve_free(&reserve, blocks[i].start);
	while (units <= RESERVE_UNITS && reserve_alloc(&reserve, 1))
		units++;
	CU_ASSERT(units == RESERVE_UNITS);
	reserve_fini(&reserve);
}
