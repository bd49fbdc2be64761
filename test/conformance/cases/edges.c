/* SPDX-License-Identifier: BSD-2-Clause */
/* Regions that end just before a page that cannot be used, or have one byte of it. */
#include <sys/mman.h>

#include "test/conformance/cases/cases.h"

static void unmap(uint8_t *page, size_t size)
{
	expect_eq(munmap(page, size), 0);
}

static void forbid(uint8_t *page, size_t size)
{
	expect_eq(mprotect(page, size, PROT_NONE), 0);
}

static void forbid_writes(uint8_t *page, size_t size)
{
	expect_eq(mprotect(page, size, PROT_READ), 0);
}

static void forbid_reads(uint8_t *page, size_t size)
{
	expect_eq(mprotect(page, size, PROT_WRITE), 0);
}

static void map_empty_file(uint8_t *page, size_t size)
{
	map_at(page, size, MAP_SHARED, memory_file(0), 0);
}

static void map_empty_file_privately(uint8_t *page, size_t size)
{
	map_at(page, size, MAP_PRIVATE, memory_file(0), 0);
}

static void map_empty_file_for_writing(uint8_t *page, size_t size)
{
	map_empty_file(page, size);
	forbid_reads(page, size);
}

static void map_empty_file_for_reading(uint8_t *page, size_t size)
{
	map_empty_file(page, size);
	forbid_writes(page, size);
}

static void map_file_for_writing(uint8_t *page, size_t size)
{
	map_at(page, size, MAP_SHARED, memory_file(size), 0);
	forbid_reads(page, size);
}

static const struct odd_page {
	struct row row;
	void (*make)(uint8_t *page, size_t size);
	bool serves_reads, serves_writes;
} odd_pages[] = {
	{ ROW("unmapped"), unmap, false, false },
	{ ROW("inaccessible"), forbid, false, false },
	{ ROW("read_only"), forbid_writes, true, false },
	{ ROW("write_only"), forbid_reads, true, true },
	{ ROW("write_only_file"), map_file_for_writing, true, true },
	{ ROW("past_file"), map_empty_file, false, false },
	{ ROW("past_private_file"), map_empty_file_privately, false, false },
	{ ROW("past_read_only_file"), map_empty_file_for_reading, false, false },
	{ ROW("past_write_only_file"), map_empty_file_for_writing, false, false },
};

static bool registers(const struct side *s, uint8_t *memory, size_t size, DAT_MEM_PRIV_FLAGS rights)
{
	DAT_LMR_CONTEXT key;
	DAT_LMR_HANDLE lmr;

	if (!expect_status(dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL,
					  (DAT_REGION_DESCRIPTION){ memory }, size, s->pz, rights,
					  DAT_VA_TYPE_VA, &lmr, &key, NULL, NULL, NULL),
			   DAT_SUCCESS, DAT_INVALID_PARAMETER, DAT_PRIVILEGES_VIOLATION))
		return false;
	must(dat_lmr_free(lmr));
	return true;
}

static void expect_verdicts(const struct side *s, uint8_t *memory, size_t size,
			    const struct odd_page *touched)
{
	expect_eq(registers(s, memory, size, DAT_MEM_PRIV_READ_FLAG),
		  !touched || touched->serves_reads);
	expect_eq(registers(s, memory, size, DAT_MEM_PRIV_ALL_FLAG),
		  !touched || touched->serves_writes);
}

/* Far from where the kernel puts other mappings, one of which could fill a hole. */
static uint8_t *map_apart(size_t size)
{
	void *const wanted = (void *)(768 * MIB);

	if (mmap(wanted, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
	    wanted)
		role_skip("this host gives no memory at so low an address");
	return wanted;
}

TABLE(lmr, beside_odd_page, odd_pages, SIDE, ADVISED,
      "In software, a page that cannot be used hinders no region beside it, and one byte of it is enough for a refusal.")
{
	/* A provider may check short regions in another way. */
	static const size_t sizes[] = { 1, 2, 4 * KIB, 4 * KIB + 1, 256 * KIB, 256 * KIB + 1, MIB };
	const size_t page = (size_t)getpagesize();

	need_software(s, "kernels differ in what they pin");

	uint8_t *const odd = map_apart(2 * MIB + page) + MIB, *const after = odd + page;

	row->make(odd, page);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		const size_t size = sizes[i];

		expect_verdicts(s, odd - size, size, NULL);
		expect_verdicts(s, after, size, NULL);
		expect_verdicts(s, odd - size + 1, size, row);
		expect_verdicts(s, after - 1, size, row);
		expect_verdicts(s, odd - size / 2, size, row);
	}
}
