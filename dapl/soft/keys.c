// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	FIRST_SLOTS = 64
};

bool keys_init(struct keys *keys)
{
	*keys = (struct keys){ .slots = calloc(FIRST_SLOTS, sizeof(struct region *)),
			       .mask = FIRST_SLOTS - 1 };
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
	struct region **slots = calloc((size_t)mask + 1, sizeof(struct region *));

	if (!slots)
		return false;
	for (uint32_t i = 0; i <= keys->mask; i++)
		if (keys->slots[i])
			slots[keys->slots[i]->key & mask] = keys->slots[i];
	free(keys->slots);
	keys->slots = slots;
	keys->mask = mask;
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
	keys->slots[key & keys->mask] = region;
	keys->count++;
	return 0;
}

void keys_remove(struct keys *keys, struct region *region)
{
	if (!region->key)
		return;
	keys->slots[region->key & keys->mask] = NULL;
	keys->count--;
	region->key = 0;
}
