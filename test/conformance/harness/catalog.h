/* SPDX-License-Identifier: BSD-2-Clause */
/* How cases are declared, and the list of all of them. */
#ifndef CONFORMANCE_CATALOG_H
#define CONFORMANCE_CATALOG_H

#include <stdbool.h>
#include <stddef.h>

#include "test/conformance/fixture/feature.h"
#include "test/tools/support/describe.h"
#include "test/tools/support/tool.h"

enum {
	CASE_NAME_SIZE = 96,
	CITES_SIZE = 256,
};

enum level {
	LEVEL_OF_TABLE, /* for a row */
	REQUIRED,	/* by the uDAPL 1.2 pages */
	OPTIONAL,	/* the same, if the provider has the feature */
	HEADERS,	/* by our reading of the 2.0 headers alone */
	RELIED_ON,	/* by real programs */
	ADVISED,	/* the pages leave it open */
	LEVELS,
};

/* What the body of a case is handed. */
enum setup {
	SETUP_NONE,	 /* one process that has made no DAT call */
	SETUP_SIDE,	 /* one process with an open side */
	SETUP_PAIR,	 /* two processes, each with an open side */
	SETUP_CONNECTED, /* the same, with their EPs connected */
};

/* The first member, named `row`, of every table's element. A rule, a level or citations here
 * replace the table's. */
struct row {
	const char *name;
	const char *rule;
	enum feature needs;
	enum level level;
	const char *cites;
	const char *page; /* stands for each @ in the citations */
};

#define ROW(...) .row = { .name = __VA_ARGS__ }

struct table {
	const void *rows;
	size_t count, stride;
};

struct side;
struct test_case;

/* One declaration. It yields a case for every combination of the rows of its tables. */
struct family {
	const char *object;
	const char *name;
	const char *rule;
	enum level level;
	enum feature needs;
	const char *cites, *page;
	const char *file;
	int line;
	enum setup setup;
	struct table rows, columns;
	void (*body)(struct side *side, const struct test_case *test);
};

struct test_case {
	char name[CASE_NAME_SIZE];
	char cites[CITES_SIZE];
	const char *rule;
	enum level level;
	enum feature needs;
	const struct family *family;
	const void *row, *column;
};

/* Called before main() by the macros below. */
void catalog_add(const struct family *family);

/* Every case, sorted by name. */
const struct test_case *catalog_cases(size_t *count);

const char *level_name(enum level level);

static inline bool case_has_peer(const struct test_case *test)
{
	return test->family->setup >= SETUP_PAIR;
}

/*
 * CASE(object, what, setup, level, rule, .cites = "ID ID"[, .needs = FEATURE]) { body }
 * TABLE(object, what, rows, setup, ...) { body }
 * MATRIX(object, what, rows, columns, setup, ...) { body }
 *
 * The cases are named object.what[.row[.column]], for ever. The setup is NONE, SIDE, PAIR or
 * CONNECTED. The body sees its side as `s`, and `row` and `column`. With a pair, both processes run
 * the body, tell their roles apart by s->active, and share nothing but what peer.h carries.
 *
 * The ids are those of requirement_table.c; HEADERS and ADVISED need none. A case whose citations
 * have an @ and whose rows have no page, or which needs a feature of DAT 2.0, is of the level
 * HEADERS.
 */
#define CASE(object, what, ...)                                    \
	static void object##_##what##_body(struct side *s);        \
	FAMILY(object, what, (s), NO_TABLE, NO_TABLE, __VA_ARGS__) \
	static void object##_##what##_body(struct side *s __attribute__((unused)))

#define TABLE(object, what, rows, ...)                                              \
	static void object##_##what##_body(struct side *s, ROW_OF(rows) row);       \
	FAMILY(object, what, (s, test->row), TABLE_OF(rows), NO_TABLE, __VA_ARGS__) \
	static void object##_##what##_body(struct side *s __attribute__((unused)), ROW_OF(rows) row)

#define MATRIX(object, what, rows, columns, ...)                                              \
	static void object##_##what##_body(struct side *s, ROW_OF(rows) row,                  \
					   ROW_OF(columns) column);                           \
	FAMILY(object, what, (s, test->row, test->column), TABLE_OF(rows), TABLE_OF(columns), \
	       __VA_ARGS__)                                                                   \
	static void object##_##what##_body(struct side *s __attribute__((unused)),            \
					   ROW_OF(rows) row, ROW_OF(columns) column)

#define ROW_OF(array) __typeof__(&(array)[0])
#define TABLE_OF(array) ((struct table){ (array), ARRAY_SIZE(array), sizeof((array)[0]) })
#define NO_TABLE ((struct table){ .count = 1 })

/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own. */
#define FAMILY(its_object, what, arguments, row_table, column_table, setup_name, its_level, ...) \
	static void its_object##_##what##_enter(struct side *s, const struct test_case *test)    \
	{                                                                                        \
		(void)test;                                                                      \
		its_object##_##what##_body arguments;                                            \
	}                                                                                        \
	__attribute__((constructor)) static void its_object##_##what##_declare(void)             \
	{                                                                                        \
		static struct family family = { .object = #its_object,                           \
						.name = #its_object "." #what,                   \
						.body = its_object##_##what##_enter,             \
						.setup = SETUP_##setup_name,                     \
						.file = __FILE__,                                \
						.line = __LINE__,                                \
						.level = (its_level),                            \
						.rule = __VA_ARGS__ };                           \
		family.rows = row_table;                                                         \
		family.columns = column_table;                                                   \
		catalog_add(&family);                                                            \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
