// SPDX-License-Identifier: BSD-2-Clause
/*
 * Whether memory is there to be registered. A device finds that out by pinning it. Unchecked, a
 * peer's write to a read-only page would be a crash.
 */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/soft/soft.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

/* Up to here, faulting the pages in is quicker than reading the list of mappings. */
#define POPULATE_MAX ((uint64_t)256 << 10)

#define NOT_MAPPED "not mapped"

static const char *check_listed(FILE *maps, uintptr_t next, uintptr_t end, bool for_writing)
{
	const char *trouble = NULL;
	char *line = NULL;
	size_t size = 0;

	while (!trouble && next < end && getline(&line, &size, maps) > 0) {
		char *rest;
		const uintptr_t start = strtoumax(line, &rest, 16);
		const uintptr_t stop = strtoumax(rest + 1, &rest, 16);

		if (stop <= next)
			continue;
		if (start > next)
			trouble = NOT_MAPPED;
		else if (rest[1] != 'r' && rest[2] != 'w')
			trouble = "not readable";
		else if (for_writing && rest[2] != 'w')
			trouble = "read-only; ask for no write privilege";
		next = stop;
	}
	free(line);
	return !trouble && next < end ? NOT_MAPPED : trouble;
}

/* An emulator may agree to any advice, and do nothing. */
static bool advice_is_heeded(void)
{
	static atomic_bool heeded;

	if (!heeded)
		heeded = madvise(NULL, 0, INT_MAX) != 0;
	return heeded;
}

const char *mapping_check(char *memory, uint64_t length, bool for_writing)
{
	const size_t lead = (uintptr_t)memory % (size_t)getpagesize();

	if (length <= POPULATE_MAX && advice_is_heeded() &&
	    !madvise(memory - lead, lead + length,
		     for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ))
		return NULL;

	/* "c": no cancellation point, as the IA's lock is held. */
	FILE *maps = fopen("/proc/thread-self/maps", "rce");

	if (!maps)
		return syscall(SYS_msync, memory - lead, lead + length, MS_ASYNC) && errno == ENOMEM
			       ? NOT_MAPPED
			       : NULL;

	const char *trouble =
		check_listed(maps, (uintptr_t)memory, (uintptr_t)memory + length, for_writing);

	fclose(maps);
	return trouble;
}
