// SPDX-License-Identifier: BSD-2-Clause
/* What registration finds out about memory, in each way that a kernel may allow. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "dapl/soft/soft.h"
#include "dat/common/compat.h"
#include "test/unit/pair.h"

enum {
	FILE_PAGES = 4
};

enum finding {
	REFUSED,
	PRIVATE,    /* no risk, and no source */
	MIXED,	    /* a risk, and no source */
	FIRST_FILE, /* both */
};

static size_t page;
static int files[2];

/*
 * A digit is that page of the first file, and a capital that of the second. The others are private,
 * read-only, inaccessible, shared but anonymous, a copy of a file's page, and a gap.
 */
static void map_page(char *at, char kind)
{
	const bool is_first = kind >= '0' && kind <= '9', is_second = kind >= 'A' && kind <= 'Z';
	const int fd = is_first || kind == 'c' ? files[0] : is_second ? files[1] : -1;
	const int index = is_first ? kind - '0' : is_second ? kind - 'A' : 0;
	const int access = kind == 'n' ? PROT_NONE : PROT_READ | (kind == 'r' ? 0 : PROT_WRITE);
	const int flags = (is_first || is_second || kind == 's' ? MAP_SHARED : MAP_PRIVATE) |
			  (fd < 0 ? MAP_ANONYMOUS : 0);

	REQUIRE(kind == '-'
			? !munmap(at, page)
			: mmap(at, page, access, flags | MAP_FIXED, fd, index * (off_t)page) == at);
}

static char *map_pages(const char *kinds)
{
	page = (size_t)getpagesize();
	for (size_t i = 0; i < ARRAY_SIZE(files) && !files[i]; i++) {
		files[i] = memfd_create("pages", 0);
		REQUIRE(!ftruncate(files[i], FILE_PAGES * (off_t)page));
	}

	char *memory = mmap(NULL, strlen(kinds) * page, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; kinds[i]; i++)
		map_page(memory + i * page, kinds[i]);
	return memory;
}

/* Returns the offset in the first file. */
static uint64_t expect_finding(char *memory, uint64_t length, bool for_writing,
			       enum finding finding)
{
	struct address_space spaces[] = { { -1, -1 },
					  { -1, open("/proc/self/pagemap", O_RDONLY) },
					  { -1, -1 } };
	struct origin origin;

	address_space_open(&spaces[0]);
	for (size_t i = 0; i < ARRAY_SIZE(spaces); i++) {
		memset(&origin, 1, sizeof(origin));

		const char *trouble =
			mapping_check(&spaces[i], memory, length, for_writing, &origin);

		CU_ASSERT((trouble != NULL) == (finding == REFUSED));
		CU_ASSERT(trouble || origin.risks == (finding == PRIVATE ? 0 : RISK_DISK));
		CU_ASSERT(trouble ||
			  origin.source.kind ==
				  (finding == FIRST_FILE ? SOURCE_DESCRIPTOR : SOURCE_NONE));
		if (finding == FIRST_FILE)
			CU_ASSERT(file_ids_match(origin.source.id, file_id_of(files[0])) &&
				  !strncmp(origin.path, "/memfd:pages", strlen("/memfd:pages")));
		address_space_close(&spaces[i]);
	}
	return origin.source.offset;
}

TEST(mapping, every_page_of_the_range_counts_and_no_other)
{
	/* The first page and the last are outside the range. */
	static const struct {
		const char *pages;
		enum finding to_read, to_write;
	} rows[] = {
		{ "-pp-", PRIVATE, PRIVATE },	    { "0pp1", PRIVATE, PRIVATE },
		{ "nppn", PRIVATE, PRIVATE },	    { "pprp", PRIVATE, REFUSED },
		{ "prpp", PRIVATE, REFUSED },	    { "ppnp", REFUSED, REFUSED },
		{ "p-pp", REFUSED, REFUSED },	    { "pp-p", REFUSED, REFUSED },
		{ "pp-pp", REFUSED, REFUSED },	    { "pssp", PRIVATE, PRIVATE },
		{ "pccp", PRIVATE, PRIVATE },	    { "p12p", FIRST_FILE, FIRST_FILE },
		{ "0234", FIRST_FILE, FIRST_FILE }, { "p34p", REFUSED, REFUSED },
		{ "p13p", MIXED, MIXED },	    { "p1Cp", MIXED, MIXED },
		{ "pp0p", MIXED, MIXED },	    { "p0pp", MIXED, MIXED },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		const char *kinds = rows[i / 2].pages;
		char *memory = map_pages(kinds);
		/* Every other time, only one byte of the pages at either end is inside. */
		const size_t margin = i % 2 * (page - 1);
		const size_t length = (strlen(kinds) - 2) * page - 2 * margin;
		const uint64_t offset =
			expect_finding(memory + page + margin, length, false, rows[i / 2].to_read);

		expect_finding(memory + page + margin, length, true, rows[i / 2].to_write);
		if (rows[i / 2].to_read == FIRST_FILE)
			CU_ASSERT(offset == (size_t)(kinds[1] - '0') * page + margin);
	}
}

TEST(mapping, file_is_one_source_across_mappings_that_follow_on)
{
	char *memory = map_pages("012");

	REQUIRE(!mprotect(memory + page, 2 * page, PROT_READ));
	CU_ASSERT(expect_finding(memory + 1, 3 * page - 1, false, FIRST_FILE) == 1);
}

/* Short ranges are looked up page by page, and longer ones are not. */
TEST(mapping, last_page_is_seen_at_any_length)
{
	char kinds[80] = "";

	memset(kinds, 'p', sizeof(kinds) - 2);
	kinds[sizeof(kinds) - 2] = '0';

	char *start = map_pages(kinds), *file = start + (sizeof(kinds) - 2) * page;

	for (size_t length = page; length < (size_t)(file - start); length += page) {
		expect_finding(file + 1 - length, length, true, MIXED);
		expect_finding(file - length, length, true, PRIVATE);
	}
}

/* That is what finds a hole in a file whose file system is full. */
TEST(mapping, without_queries_up_to_256_kib_are_populated)
{
	enum {
		LENGTH = 256 << 10
	};
	const struct address_space space = { -1, -1 };
	const int file = memfd_create("holes", 0);
	struct origin origin;
	struct stat status;

	need_advice();
	if (madvise(NULL, 0, MADV_POPULATE_READ))
		unit_skip("this kernel cannot populate memory");
	REQUIRE(!ftruncate(file, LENGTH));

	char *memory = mmap(NULL, LENGTH, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	CU_ASSERT(!mapping_check(&space, memory, LENGTH, true, &origin));
	CU_ASSERT(!fstat(file, &status) && status.st_blocks * S_BLKSIZE >= LENGTH);
}

/* With no descriptor to spare, it is as if there were no /proc. */
TEST(mapping, without_a_list_of_mappings_only_gaps_are_seen_and_the_worst_is_assumed)
{
	const struct address_space space = { -1, -1 };
	char *memory = map_pages("-pp-p");
	struct origin whole, other;
	struct rlimit limit;

	REQUIRE(!getrlimit(RLIMIT_NOFILE, &limit));
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max }));
	CU_ASSERT(!mapping_check(&space, memory + page + 1, 2 * page - 1, true, &whole));
	CU_ASSERT(whole.risks == RISK_DISK && whole.source.kind == SOURCE_NONE);
	CU_ASSERT(mapping_check(&space, memory + page + 1, 2 * page, true, &other) != NULL);
	CU_ASSERT(mapping_check(&space, memory + page - 1, 2, true, &other) != NULL);
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &limit));
}
