/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Allocation for a connection that is up. When the heap has nothing left, it comes from memory that
 * the IA set aside at its open.
 */
#ifndef DAPL_SOFT_RESERVE_H
#define DAPL_SOFT_RESERVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "dapl/os/lock.h"

enum {
	RESERVE_UNIT = 1024,
	RESERVE_UNITS = 2048
};

struct reserve {
	struct lock lock; /* taken only in place of the heap */
	char *memory;
	/* A thread that calls exit() may be in a signal handler, and so must keep off the heap. */
	_Atomic(void *) exiting;
	uint16_t blocks[RESERVE_UNITS]; /* the units of the block that starts at each, or 0 */
};

bool reserve_init(struct reserve *reserve);
void reserve_fini(struct reserve *reserve);
/* NULL once the reserve is used up too. */
void *reserve_alloc(struct reserve *reserve, size_t size);
void reserve_free(struct reserve *reserve, void *block);

#endif
