// SPDX-License-Identifier: BSD-2-Clause
/* The table of keys and its caches, with the random numbers chosen by the test. */
#include "dapl/soft/keys.h"

#include <errno.h>
#include <sys/syscall.h>

#include "test/unit/interrupt.h"
#include "test/unit/unit.h"

static struct keys keys;
static struct key_cache cache;
static struct region regions[1000];

static void open_keys(void)
{
	REQUIRE(keys_init(&keys));
	key_cache_init(&cache, &keys, 31);
}

static void draw_next(uint32_t number)
{
	keys.random[keys.random_left++] = number;
}

TEST(keys, zero_and_a_key_whose_slot_is_taken_are_passed_over)
{
	open_keys();
	draw_next(6);
	draw_next(5 + keys.mask + 1);
	draw_next(5);
	draw_next(0);
	CU_ASSERT(!keys_add(&keys, &regions[0]) && regions[0].key == 5);
	CU_ASSERT(!keys_add(&keys, &regions[1]) && regions[1].key == 6);
	CU_ASSERT(keys_find(&cache, 5) == &regions[0] && !keys_find(&cache, 5 + keys.mask + 1));
}

TEST(keys, every_slot_survives_growth)
{
	open_keys();
	draw_next(keys.mask + 1);
	draw_next(UINT32_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		REQUIRE(!keys_add(&keys, &regions[i]));
		CU_ASSERT(keys_find(&cache, regions[i].key) == &regions[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		CU_ASSERT(keys_find(&cache, regions[i].key) == &regions[i]);
		CU_ASSERT(keys_remove(&keys, &regions[i]) == 1U << 31);
		key_cache_forget(&cache, &regions[i]);
		CU_ASSERT(!keys_find(&cache, regions[i].key));
	}
	CU_ASSERT(!keys.count);
}

TEST(keys, none_is_made_without_randomness)
{
	open_keys();
	fail_call(SYS_getrandom, ENOSYS);
	CU_ASSERT(keys_add(&keys, regions) == ENOSYS && !regions->key && !keys.count);
}
