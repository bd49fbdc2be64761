// SPDX-License-Identifier: BSD-2-Clause
/* Both ways of listing mappings, of which a kernel makes the provider use only one. */
#include "dapl/os/maps.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dat/common/compat.h"
#include "test/unit/unit.h"

#define PAGE ((size_t)getpagesize())

static const struct {
	int protection, sharing;
} pages[] = {
	{ PROT_READ, MAP_SHARED },
	{ PROT_WRITE, MAP_PRIVATE },
	{ PROT_NONE, MAP_SHARED },
	{ PROT_READ | PROT_WRITE, MAP_PRIVATE },
};

static char *memory;
static struct stat file;
static size_t seen;

/* Its digits differ between the bases. */
static size_t offset_of(size_t page)
{
	return (26 + page) * PAGE;
}

static void lay_out(void)
{
	const int fd = memfd_create("two words", 0);

	memory = mmap(NULL, ARRAY_SIZE(pages) * PAGE, PROT_NONE, MAP_SHARED, fd, 0);
	REQUIRE(memory != MAP_FAILED && !fstat(fd, &file));
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
		REQUIRE(mmap(memory + i * PAGE, PAGE, pages[i].protection,
			     pages[i].sharing | MAP_FIXED, fd, (off_t)offset_of(i)) != MAP_FAILED);
}

static bool check_page(const struct mapping *mapping, void *context)
{
	(void)context;
	if (mapping->end <= (uintptr_t)memory)
		return true;
	REQUIRE(seen < ARRAY_SIZE(pages));
	CU_ASSERT_EQUAL(mapping->start, (uintptr_t)memory + seen * PAGE);
	CU_ASSERT_EQUAL(mapping->end, mapping->start + PAGE);
	CU_ASSERT_EQUAL(mapping->readable, !!(pages[seen].protection & PROT_READ));
	CU_ASSERT_EQUAL(mapping->writable, !!(pages[seen].protection & PROT_WRITE));
	CU_ASSERT_EQUAL(mapping->shared, pages[seen].sharing == MAP_SHARED);
	CU_ASSERT_EQUAL(mapping->offset, offset_of(seen));
	CU_ASSERT(file_ids_match(mapping->file, (struct file_id){ file.st_dev, file.st_ino }));
	CU_ASSERT_STRING_EQUAL(mapping->name, "/memfd:two words (deleted)");
	return ++seen < ARRAY_SIZE(pages);
}

static bool check_name(const struct mapping *mapping, void *context)
{
	(void)context;
	CU_ASSERT(mapping->file.inode || !*mapping->name || *mapping->name == '[' ||
		  !strncmp(mapping->name, "/SYSV", 5));
	return true;
}

TEST(maps, as_text)
{
	lay_out();
	CU_ASSERT(mappings_visit(check_page, NULL));
	CU_ASSERT_EQUAL(seen, ARRAY_SIZE(pages));
	CU_ASSERT(mappings_visit(check_name, NULL));
}

TEST(maps, the_text_needs_one_descriptor_and_gives_it_back)
{
	const int spare = dup(STDERR_FILENO);
	struct rlimit limit;

	REQUIRE(!getrlimit(RLIMIT_NOFILE, &limit));
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ (rlim_t)spare + 1, limit.rlim_max }));
	CU_ASSERT(!mappings_visit(check_name, NULL));
	close(spare);
	for (int i = 0; i < 2; i++)
		CU_ASSERT(mappings_visit(check_name, NULL));
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &limit));
}

TEST(maps, by_query)
{
	const int fd = mappings_open();

	if (fd < 0)
		unit_skip("the kernel is older than 6.11");
	lay_out();
	CU_ASSERT(mappings_visit_from(fd, (uintptr_t)memory + 1, check_page, NULL));
	CU_ASSERT_EQUAL(seen, ARRAY_SIZE(pages));
	CU_ASSERT(mappings_visit_from(fd, 0, check_name, NULL));
	CU_ASSERT(!mappings_visit_from(-1, 0, check_name, NULL));
}
