// SPDX-License-Identifier: BSD-2-Clause
/* Finding the parts of a buffer, and the order in which bytes are stored in them. */
#include "dapl/soft/span.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dat/common/compat.h"
#include "test/unit/interrupt.h"
#include "test/unit/unit.h"

enum {
	LENGTH = 200,
	BODY = LENGTH - TAIL_SIZE,
};

static char source[LENGTH], *sink;

/* A store that includes a byte of the tail may include the bytes just before it. */
static void check_body_is_there(void)
{
	CU_ASSERT(!memcmp(sink, source, BODY - (TAIL_SIZE - 1)));
}

static void check_tail_is_missing(void)
{
	CU_ASSERT(!memcmp(sink + BODY, (char[TAIL_SIZE]){ 0 }, TAIL_SIZE));
}

static void copy_in_parts(bool gathers, size_t first, size_t second)
{
	char *base = gathers ? source : sink;
	const struct span span = { .count = 3,
				   .parts = {
					   { base, first },
					   { base + first, second },
					   { base + first + second, LENGTH - first - second } } };

	if (gathers)
		span_gather_in_place(&span, sink, LENGTH);
	else
		span_place(&span, source, LENGTH);
}

TEST(span, tail_is_stored_last_however_the_parts_are_cut)
{
	const size_t page = (size_t)getpagesize();
	char *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < LENGTH; i++)
		source[i] = (char)(1 + i);
	sink = pages + page - BODY;
	for (size_t last = 1; last <= 2UL * TAIL_SIZE; last++) {
		for (unsigned form = 0; form < 8; form++) {
			const size_t first = form & 4 ? 1 : LENGTH - last - 1;

			memset(pages, 0, 2 * page);
			interrupt_store(form & 2 ? sink : sink + BODY,
					form & 2 ? check_tail_is_missing : check_body_is_there);
			copy_in_parts(form & 1, first, LENGTH - last - first);
			CU_ASSERT(!memcmp(sink, source, LENGTH) && !sink[-1] && !sink[LENGTH]);
		}
	}
}

TEST(span, message_shorter_than_a_tail_is_gathered_exactly)
{
	char from[] = "abcdefgh";

	for (size_t length = 2; length <= TAIL_SIZE; length++) {
		const struct span span = { 2, .parts = { { from, 1 }, { from + 1, length - 1 } } };
		char to[2 * TAIL_SIZE] = "";

		span_gather_in_place(&span, to, length);
		CU_ASSERT(strlen(to) == length && !memcmp(to, from, length));
	}
}

TEST(span, of_a_work_needs_only_the_keys_of_the_segments_that_it_touches)
{
	static const struct {
		uint32_t offset, length;
		unsigned parts; /* 0 if it is refused */
		size_t start;	/* of the last part */
	} rows[] = {
		{ 0, 20, 2, 50 }, { 9, 2, 2, 50 }, { 9, 1, 1, 9 },     { 10, 10, 1, 50 },
		{ 19, 2, 0, 0 },  { 29, 1, 0, 0 }, { 30, 10, 1, 100 },
	};
	struct region region = { .rights = RIGHT_LOCAL, .length = LENGTH, .memory = source };
	struct keys keys;
	struct key_cache cache;
	struct span span;

	REQUIRE(keys_init(&keys) && !keys_add(&keys, &region));
	key_cache_init(&cache, &keys, 0);

	DAT_LMR_TRIPLET segments[] = { { 0, 10, region.key },
				       { 0, 0, 0 },
				       { 50, 10, region.key },
				       { 0, 10, 0 },
				       { 100, 10, region.key } };
	struct work *work = calloc(1, sizeof(*work) + sizeof(segments));

	REQUIRE(work);
	memcpy(work->segments, segments, sizeof(segments));
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const bool is_found = span_of_work(&span, &cache, NULL, RIGHT_LOCAL, work,
						   rows[i].offset, rows[i].length);

		CU_ASSERT(is_found == (rows[i].parts != 0));
		CU_ASSERT(!is_found ||
			  (span.count == rows[i].parts &&
			   span.parts[span.count - 1].iov_base == source + rows[i].start));
	}
	/* Nor may the memory have gone from under a key. */
	region.memory = mmap(NULL, LENGTH, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
	region.backing = &(struct backing){ .risks = RISK_DISK };
	CU_ASSERT(!span_of_work(&span, &cache, NULL, RIGHT_LOCAL, work, 0, 1));
	free(work);
	key_cache_fini(&cache);
	keys_fini(&keys);
}
