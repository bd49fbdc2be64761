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

/* A stretch of a mapping that has some risk. Threads may share it. */
struct backing {
	unsigned risks;
	char *start;
	uint64_t length;
	_Atomic uint64_t present[]; /* with RISK_HOLES, a bit for each page */
};

/*
 * One user's run of touches with no gap. A truncation during a copy is beyond reach, and one during
 * a run is taken to be the same. The length of a file in memory is therefore looked at only when a
 * run begins.
 */
struct run {
	const struct backing *backing;
	uint64_t latest;
};

/* Longer than the looks of one round trip, or those would bring about the next. */
#define RUN_GAP_TICKS 16384U

/* The set of enum risk for an open file. Seals are not seen through O_PATH. */
unsigned file_risks(int fd);
/* For free(). NULL if there is no memory. */
struct backing *backing_new(unsigned risks, char *start, uint64_t length);
bool backing_check(struct backing *backing, struct run *run, char *memory, uint64_t length,
		   bool for_writing);

static ALWAYS_INLINE bool run_goes_on(struct run *run, const struct backing *backing)
{
	const uint64_t now = ticks_now();

	if (unlikely(run->backing != backing || now - run->latest >= RUN_GAP_TICKS))
		return false;
	run->latest = now;
	return true;
}

/* After a copy that may have taken longer than a gap. */
static inline void run_extend(struct run *run, const struct backing *backing)
{
	if (backing && run->backing == backing)
		run->latest = ticks_now();
}

/* False if touching that memory would raise SIGBUS. Memory that has no risk has no backing. */
static ALWAYS_INLINE bool backing_holds(struct backing *backing, struct run *run, char *memory,
					uint64_t length, bool for_writing)
{
	return likely(!backing) || (backing->risks == RISK_SHRINKS && run_goes_on(run, backing)) ||
	       backing_check(backing, run, memory, length, for_writing);
}

/* Faults the pages in. Returns 0, EFAULT where a touch would raise SIGBUS, or another errno. */
int memory_populate(char *memory, uint64_t length, bool for_writing);
/* The same, as a verdict. It works on any kernel, and trusts a device's memory. */
bool memory_is_backed(char *memory, uint64_t length, bool for_writing);

#endif
