// SPDX-License-Identifier: BSD-2-Clause
/* Which pages of a file can be touched, to the byte, and what is remembered of that. */
#include "dapl/os/backing.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "dat/common/compat.h"
#include "test/unit/interrupt.h"
#include "test/unit/unit.h"

#define PAGE ((size_t)getpagesize())

static int file;

static void cut_to(size_t pages)
{
	REQUIRE(!ftruncate(file, (off_t)(pages * PAGE)));
}

static char *map_new_file(size_t pages)
{
	file = memfd_create("backing", MFD_ALLOW_SEALING);
	cut_to(pages);

	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

static void expect_exact_verdicts(void)
{
	char *memory = map_new_file(4), *end = memory + 2 * PAGE;

	cut_to(2);
	memory[0] = 6;
	for (int writes = 0; writes < 2; writes++) {
		CU_ASSERT(memory_is_backed(memory, 2 * PAGE, writes));
		CU_ASSERT(memory_is_backed(end - 1, 1, writes));
		CU_ASSERT(memory_is_backed(end + 1, 0, writes));
		CU_ASSERT(!memory_is_backed(memory + 1, 2 * PAGE, writes));
		CU_ASSERT(!memory_is_backed(end - 1, 2, writes));
		CU_ASSERT(!memory_is_backed(end + 1, 1, writes));
	}
	CU_ASSERT_EQUAL(memory[0], 6);
	REQUIRE(!mprotect(memory, PAGE, PROT_READ));
	CU_ASSERT(memory_is_backed(memory, 2 * PAGE, false));
	REQUIRE(!mprotect(memory, 4 * PAGE, PROT_WRITE));
	memory[0] = 7;
	CU_ASSERT(memory_is_backed(memory, 2 * PAGE, false));
	CU_ASSERT(!memory_is_backed(memory, 2 * PAGE + 1, false));
}

TEST(backing, ends_with_the_file)
{
	expect_exact_verdicts();
}

TEST(backing, ends_with_the_file_where_the_advice_is_unknown)
{
	filter_call(SYS_madvise, SECCOMP_RET_ERRNO | EINVAL);
	expect_exact_verdicts();
}

TEST(backing, risks_follow_the_kind_of_file)
{
	map_new_file(1);
	CU_ASSERT_EQUAL(file_risks(file), RISK_SHRINKS);
	REQUIRE(!fcntl(file, F_ADD_SEALS, F_SEAL_GROW));
	CU_ASSERT_EQUAL(file_risks(file), RISK_SHRINKS);
	REQUIRE(!fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK));
	CU_ASSERT_EQUAL(file_risks(file), 0);
	CU_ASSERT_EQUAL(file_risks(open("/proc/version", O_RDONLY)), RISK_DISK);
	CU_ASSERT_EQUAL(file_risks(-1), RISK_DISK);
}

TEST(backing, holes_are_a_risk_where_room_is_limited)
{
	struct statfs system;

	file = open("/dev/shm", O_TMPFILE | O_RDWR, 0600);
	if (fstatfs(file, &system) || system.f_type != TMPFS_MAGIC || !system.f_blocks)
		unit_skip("/dev/shm is no tmpfs with a limit");
	cut_to(1);
	CU_ASSERT_EQUAL(file_risks(file), RISK_SHRINKS | RISK_HOLES);
	REQUIRE(write(file, "", 1) == 1);
	CU_ASSERT_EQUAL(file_risks(file), RISK_SHRINKS);
}

/* Once the file is empty, only the pages that are remembered pass. */
TEST(backing, remembers_just_the_pages_that_it_has_seen)
{
	const size_t pages = 130, first = 63, last = 65;
	char *memory = map_new_file(pages);
	struct backing *backing = backing_new(RISK_HOLES, memory + 1, pages * PAGE - 1);
	struct run run = { 0 };

	REQUIRE(backing);
	CU_ASSERT(backing_check(backing, &run, memory + first * PAGE, (last + 1 - first) * PAGE,
				true));
	cut_to(0);
	for (size_t page = 0; page < pages; page++)
		CU_ASSERT_EQUAL(backing_check(backing, &run, memory + page * PAGE + 1, 1, true),
				page >= first && page <= last);
	CU_ASSERT(!backing_check(backing, &run, memory + last * PAGE, PAGE + 1, true));
	free(backing);
}

TEST(backing, what_is_left_of_a_cut_file_still_serves)
{
	static const unsigned risks[] = { RISK_SHRINKS, RISK_SHRINKS | RISK_HOLES, RISK_DISK };

	for (size_t i = 0; i < ARRAY_SIZE(risks); i++) {
		char *memory = map_new_file(4) + PAGE;
		struct backing *backing = backing_new(risks[i], memory, 2 * PAGE + 1);
		struct run run = { 0 };

		REQUIRE(backing);
		CU_ASSERT(backing_check(backing, &(struct run){ 0 }, memory, 2 * PAGE + 1, true));
		cut_to(3);
		CU_ASSERT(backing_check(backing, &run, memory, 2 * PAGE, true));
		CU_ASSERT(!backing_check(backing, &run, memory, 2 * PAGE + 1, true));
		free(backing);
	}
}
