/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether the pages of a shared file can be touched. One that cannot raises SIGBUS, and a library
 * may not catch that. So the kernel is asked first, as seldom as the kind of file allows.
 */
#ifndef DAPL_OS_BACKING_H
#define DAPL_OS_BACKING_H

#include "dapl/os/sys.h"

enum risk {
	RISK_SHRINKS = 1, /* the file may be truncated */
	RISK_HOLES = 2,	  /* a page may find no room when it is first touched */
	RISK_DISK = 4,	  /* any touch may fail */
};

/* A stretch of a mapping that has some risk. Any thread may use it. */
struct backing {
	unsigned risks;
	char *start;
	uint64_t length;
	_Atomic uint64_t measured_at; /* when the file was last seen to be long enough */
	_Atomic uint64_t present[];   /* with RISK_HOLES, a bit for each page */
};

/*
 * A look at the length of a file in memory stands for this many ticks, which is 3 to 16 us.
 * A truncation during a copy is beyond reach anyway, and this counts as part of the copy.
 */
#define LENGTH_STANDS_FOR 16384U

/* The set of enum risk for an open file. Seals are not seen through O_PATH. */
unsigned file_risks(int fd);
/* For free(). NULL if there is no memory. */
struct backing *backing_new(unsigned risks, char *start, uint64_t length);
bool backing_check(struct backing *backing, char *memory, uint64_t length, bool for_writing);

static ALWAYS_INLINE bool backing_is_measured(const struct backing *backing)
{
	return ticks_now() - atomic_load_explicit(&backing->measured_at, memory_order_relaxed) <
	       LENGTH_STANDS_FOR;
}

/* False if touching that memory would raise SIGBUS. Memory that has no risk has no backing. */
static ALWAYS_INLINE bool backing_holds(struct backing *backing, char *memory, uint64_t length,
					bool for_writing)
{
	return likely(!backing) ||
	       (backing->risks == RISK_SHRINKS && backing_is_measured(backing)) ||
	       backing_check(backing, memory, length, for_writing);
}

/* Faults the pages in. Returns 0, EFAULT where a touch would raise SIGBUS, or another errno. */
int memory_populate(char *memory, uint64_t length, bool for_writing);
/* The same, as a verdict. A kernel or a mapping that cannot tell is trusted. */
bool memory_is_backed(char *memory, uint64_t length, bool for_writing);

#endif
