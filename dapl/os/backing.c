// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/backing.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "dat/common/compat.h"

enum {
	SMALLEST_PAGE = 4096,
	WORD_BITS = 64,
};

/* An emulator may agree to any advice, and do nothing. */
static bool advice_is_heeded(void)
{
	static atomic_bool heeded;

	if (!heeded)
		heeded = madvise(NULL, 0, INT_MAX) != 0;
	return heeded;
}

int memory_populate(char *memory, uint64_t length, bool for_writing)
{
	const size_t lead = (uintptr_t)memory % (size_t)getpagesize();

	if (!advice_is_heeded())
		return EINVAL;
	return madvise(memory - lead, lead + length,
		       for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ)
		       ? errno
		       : 0;
}

/* A futex call has the kernel touch a word and change nothing, and gives EFAULT for SIGBUS. */
static bool word_is_backed(uintptr_t word, bool for_writing)
{
	uint32_t unused = 0;
	const long result =
		for_writing
			? syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0L, word,
				  FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0))
			: syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &unused, 0);

	return result >= 0 || errno != EFAULT;
}

/* The kernel takes no advice to read under PROT_WRITE alone, and none for a device's memory. */
static bool word_can_be_populated(uintptr_t word, bool for_writing)
{
	int error = memory_populate((char *)word, 1, for_writing);

	if (error == EINVAL && !for_writing)
		error = memory_populate((char *)word, 1, true);
	return !error || error == EINVAL;
}

bool memory_is_backed(char *memory, uint64_t length, bool for_writing)
{
	const int error = length ? memory_populate(memory, length, for_writing) : 0;

	if (error != EINVAL)
		return !error;

	/* Either some page refuses the advice or, before Linux 5.14, it is unknown. */
	bool (*const is_backed)(uintptr_t word, bool for_writing) =
		memory_populate(NULL, 0, false) ? word_is_backed : word_can_be_populated;

	for (uintptr_t word = (uintptr_t)memory & ~(sizeof(uint32_t) - 1);
	     word < (uintptr_t)memory + length; word = (word | (SMALLEST_PAGE - 1)) + 1)
		if (!is_backed(word, for_writing))
			return false;
	return true;
}

unsigned file_risks(int fd)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct statfs system;
	struct stat status;

	if (fstatfs(fd, &system) || fstat(fd, &status) ||
	    (system.f_type != TMPFS_MAGIC && (uint32_t)system.f_type != HUGETLBFS_MAGIC))
		return RISK_DISK;

	/* The file system of a memfd has no limit. */
	const bool may_fill = system.f_type != TMPFS_MAGIC || system.f_blocks;

	return (seals >= 0 && (seals & F_SEAL_SHRINK) ? 0U : RISK_SHRINKS) |
	       (may_fill && status.st_blocks * S_BLKSIZE < status.st_size ? RISK_HOLES : 0U);
}

static uint64_t page_of(const struct backing *backing, const char *byte)
{
	return (uintptr_t)byte / SMALLEST_PAGE - (uintptr_t)backing->start / SMALLEST_PAGE;
}

struct backing *backing_new(unsigned risks, char *start, uint64_t length)
{
	const size_t words = risks & RISK_HOLES ? length / SMALLEST_PAGE / WORD_BITS + 2 : 0;
	struct backing *backing = calloc(1, sizeof(*backing) + words * sizeof(uint64_t));

	if (backing) {
		backing->risks = risks;
		backing->start = start;
		backing->length = length;
	}
	return backing;
}

static bool is_long_enough(const struct backing *backing, struct run *run)
{
	if (!(backing->risks & RISK_SHRINKS) || run_goes_on(run, backing))
		return true;
	if (!memory_is_backed(backing->start + backing->length - 1, 1, false))
		return false;
	*run = (struct run){ backing, ticks_now() };
	return true;
}

/* In a file in memory, a page that can be read has its room, and so can be written. */
static bool fill_holes(struct backing *backing, char *memory, uint64_t length)
{
	const uint64_t last = page_of(backing, memory + length - 1);
	bool has_asked = false;

	for (uint64_t page = page_of(backing, memory); page <= last; page++) {
		_Atomic uint64_t *word = &backing->present[page / WORD_BITS];
		const uint64_t bit = UINT64_C(1) << page % WORD_BITS;

		if (atomic_load_explicit(word, memory_order_relaxed) & bit)
			continue;
		if (!has_asked && !memory_is_backed(memory, length, false))
			return false;
		has_asked = true;
		*word |= bit;
	}
	return true;
}

bool backing_check(struct backing *backing, struct run *run, char *memory, uint64_t length,
		   bool for_writing)
{
	if (!length || (backing->risks & RISK_DISK) || !is_long_enough(backing, run))
		return memory_is_backed(memory, length, for_writing);
	return !(backing->risks & RISK_HOLES) || fill_holes(backing, memory, length);
}
