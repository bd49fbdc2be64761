/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/catalog.h"

#include <assert.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/conformance/harness/settings.h"

static struct test_case *cases;
static size_t case_count;

static const void *apply_row(struct test_case *test, const struct table *table, size_t index)
{
	if (!table->rows)
		return NULL;

	const struct row *row = (const void *)((const char *)table->rows + index * table->stride);
	size_t used = strlen(test->name);

	assert(used + 1 + strlen(row->name) < sizeof(test->name));
	snprintf(test->name + used, sizeof(test->name) - used, ".%s", row->name);
	if (row->rule)
		test->rule = row->rule;
	test->needs |= row->needs;
	return row;
}

void catalog_add(const struct family *family)
{
	size_t added = family->rows.count * family->columns.count;

	cases = reallocarray(cases, case_count + added, sizeof(*cases));
	if (!cases)
		err(EXIT_CANNOT_RUN, "cannot list the cases");

	for (size_t i = 0; i < added; i++) {
		struct test_case *test = &cases[case_count++];

		*test = (struct test_case){ .rule = family->rule,
					    .level = family->level,
					    .needs = family->needs,
					    .family = family };
		snprintf(test->name, sizeof(test->name), "%s", family->name);
		test->row = apply_row(test, &family->rows, i / family->columns.count);
		test->column = apply_row(test, &family->columns, i % family->columns.count);
		if (test->needs && test->level == REQUIRED)
			test->level = OPTIONAL;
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
		[REQUIRED] = "required",
		[OPTIONAL] = "optional",
		[RELIED_ON] = "relied-on",
	};

	return names[level];
}
