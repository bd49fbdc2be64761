// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/reserve.h"

#include <stdlib.h>

#define RESERVE_SIZE ((size_t)RESERVE_UNIT * RESERVE_UNITS)

/* Its pages cost nothing until they are used. */
bool reserve_init(struct reserve *reserve)
{
	reserve->memory = malloc(RESERVE_SIZE);
	return reserve->memory != NULL;
}

void reserve_fini(struct reserve *reserve)
{
	free(reserve->memory);
}

static bool may_use_heap(const struct reserve *reserve)
{
	return atomic_load_explicit(&reserve->exiting, memory_order_relaxed) != this_thread();
}

void *reserve_alloc(struct reserve *reserve, size_t size)
{
	const size_t units = size / RESERVE_UNIT + 1;
	void *block = may_use_heap(reserve) ? malloc(size) : NULL;

	if (block)
		return block;
	lock_acquire(&reserve->lock);
	for (size_t start = 0, at = 0; !block && at < RESERVE_UNITS;) {
		if (reserve->blocks[at]) {
			at += reserve->blocks[at];
			start = at;
		} else if (++at - start == units) {
			reserve->blocks[start] = (uint16_t)units;
			block = reserve->memory + start * RESERVE_UNIT;
		}
	}
	lock_release(&reserve->lock);
	return block;
}

void reserve_free(struct reserve *reserve, void *block)
{
	const uintptr_t offset = (uintptr_t)block - (uintptr_t)reserve->memory;

	if (offset >= RESERVE_SIZE) {
		if (may_use_heap(reserve))
			free(block);
		return;
	}
	lock_acquire(&reserve->lock);
	reserve->blocks[offset / RESERVE_UNIT] = 0;
	lock_release(&reserve->lock);
}
