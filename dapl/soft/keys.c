// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	FIRST_SLOTS = 64
};

static struct region **new_slots(uint32_t mask)
{
	return calloc((size_t)mask + 1, sizeof(struct region *));
}

bool keys_init(struct keys *keys)
{
	*keys = (struct keys){ .slots = new_slots(FIRST_SLOTS - 1), .mask = FIRST_SLOTS - 1 };
	return keys->slots != NULL;
}

void keys_fini(struct keys *keys)
{
	free(keys->slots);
}

/* Keys that differ in their low bits still do with one bit more. */
static bool grow(struct keys *keys)
{
	const uint32_t mask = 2 * keys->mask + 1;
	struct region **slots = new_slots(mask), **former = keys->slots;

	if (!slots)
		return false;
	for (uint32_t i = 0; i <= keys->mask; i++)
		if (former[i])
			slots[former[i]->key & mask] = former[i];
	lock_acquire(&keys->lock);
	keys->slots = slots;
	keys->mask = mask;
	lock_release(&keys->lock);
	free(former);
	return true;
}

int keys_add(struct keys *keys, struct region *region)
{
	uint32_t key;

	if (keys->count > keys->mask / 2 && !grow(keys))
		return ENOMEM;
	do {
		if (!keys->random_left) {
			if (syscall(SYS_getrandom, keys->random, sizeof(keys->random), 0) < 0)
				return errno;
			keys->random_left = ARRAY_SIZE(keys->random);
		}
		key = keys->random[--keys->random_left];
	} while (!key || keys->slots[key & keys->mask]);
	region->key = key;
	keys_restore(keys, region);
	return 0;
}

void keys_restore(struct keys *keys, struct region *region)
{
	lock_acquire(&keys->lock);
	keys->slots[region->key & keys->mask] = region;
	lock_release(&keys->lock);
	keys->count++;
}

uint32_t keys_remove(struct keys *keys, const struct region *region)
{
	lock_acquire(&keys->lock);
	const uint32_t caches = region->caches;

	keys->slots[region->key & keys->mask] = NULL;
	lock_release(&keys->lock);
	keys->count--;
	return caches;
}

void key_cache_init(struct key_cache *cache, struct keys *keys, unsigned number)
{
	*cache = (struct key_cache){ .slots = &cache->first_slot, .keys = keys, .number = number };
}

void key_cache_fini(struct key_cache *cache)
{
	if (cache->mask)
		free(cache->slots);
}

struct region *key_cache_fill(struct key_cache *cache, uint32_t key)
{
	struct keys *keys = cache->keys;

	lock_acquire(&keys->lock);
	const uint32_t mask = keys->mask;
	struct region *region = keys->slots[key & mask];

	if (region && region->key == key)
		region->caches |= UINT32_C(1) << cache->number;
	else
		region = NULL;
	lock_release(&keys->lock);

	/* At the table's size no two keys collide. Without memory for that, they only miss. */
	struct region **slots = region && cache->mask != mask ? new_slots(mask) : NULL;

	if (slots) {
		key_cache_fini(cache);
		cache->slots = slots;
		cache->mask = mask;
	}
	if (region)
		cache->slots[key & cache->mask] = region;
	return region;
}

void key_cache_forget(struct key_cache *cache, const struct region *region)
{
	struct region **slot = &cache->slots[region->key & cache->mask];

	if (*slot == region)
		*slot = NULL;
}
