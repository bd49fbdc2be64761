/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/catalog.h"

#include <assert.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dat/common/compat.h"
#include "test/conformance/harness/settings.h"

static struct test_case *cases;
static size_t case_count;

/* What a case's family and rows cite, before the page is put in. */
struct citation {
	const char *ids, *page;
};

static const void *apply_row(struct test_case *test, struct citation *citation,
			     const struct table *table, size_t index)
{
	if (!table->rows)
		return NULL;

	const struct row *row = (const void *)((const char *)table->rows + index * table->stride);
	size_t used = strlen(test->name);

	assert(used + 1 + strlen(row->name) < sizeof(test->name));
	snprintf(test->name + used, sizeof(test->name) - used, ".%s", row->name);
	test->rule = row->rule ? row->rule : test->rule;
	test->level = row->level ? row->level : test->level;
	test->needs |= row->needs;
	citation->ids = row->cites ? row->cites : citation->ids;
	citation->page = row->page ? row->page : citation->page;
	return row;
}

static enum level settle_level(const struct test_case *test, const struct citation *citation)
{
	if (test->level > OPTIONAL)
		return test->level;
	if ((test->needs & FEATURES_OF_HEADERS) ||
	    (citation->ids && strchr(citation->ids, '@') && !citation->page))
		return HEADERS;
	return test->needs & ~(unsigned)FEATURES_OF_ANY_LEVEL ? OPTIONAL : test->level;
}

static void settle_cites(struct test_case *test, const struct citation *citation)
{
	const char *ids = test->level == HEADERS   ? "headers"
			  : test->level == ADVISED ? "advice"
						   : citation->ids;

	for (size_t used = 0; ids && *ids; ids++) {
		const char letter[] = { *ids, '\0' };

		used += (size_t)snprintf(test->cites + used, sizeof(test->cites) - used, "%s",
					 *ids == '@' && citation->page ? citation->page : letter);
		assert(used < sizeof(test->cites));
	}
}

void catalog_add(const struct family *family)
{
	size_t added = family->rows.count * family->columns.count;

	cases = reallocarray(cases, case_count + added, sizeof(*cases));
	if (!cases)
		err(EXIT_CANNOT_RUN, "cannot list the cases");

	for (size_t i = 0; i < added; i++) {
		struct test_case *test = &cases[case_count++];
		struct citation citation = { family->cites, family->page };

		*test = (struct test_case){ .rule = family->rule,
					    .level = family->level,
					    .needs = family->needs,
					    .family = family };
		snprintf(test->name, sizeof(test->name), "%s", family->name);
		test->row = apply_row(test, &citation, &family->rows, i / family->columns.count);
		test->column =
			apply_row(test, &citation, &family->columns, i % family->columns.count);
		test->level = settle_level(test, &citation);
		settle_cites(test, &citation);
	}
}

static int compare_names(const void *left, const void *right)
{
	const struct test_case *a = left, *b = right;

	return strverscmp(a->name, b->name);
}

const struct test_case *catalog_cases(size_t *count)
{
	static bool sorted;

	if (!sorted) {
		qsort(cases, case_count, sizeof(*cases), compare_names);
		for (size_t i = 1; i < case_count; i++)
			assert(compare_names(&cases[i - 1], &cases[i]) != 0);
		sorted = true;
	}
	*count = case_count;
	return cases;
}

const char *level_name(enum level level)
{
	static const char *const names[] = {
		[REQUIRED] = "required",   [OPTIONAL] = "optional", [HEADERS] = "headers",
		[RELIED_ON] = "relied-on", [ADVISED] = "advised",
	};

	return names[level];
}
