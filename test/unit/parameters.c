// SPDX-License-Identifier: BSD-2-Clause
/* The values that adapter parameters and DAPL's variables give to settings. */
#include "dapl/core/parameters.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "test/unit/unit.h"

static struct settings {
	int size, mode, hidden;
} settings;
static struct parameters parsed;

static const char *const modes[] = { "slow", "fast", NULL };
static const struct option options[] = {
	{ "size", offsetof(struct settings, size), 5, 2, 20, NULL, { "FIRST", "SECOND" } },
	{ "mode", offsetof(struct settings, mode), 1, .words = modes },
	{ "", offsetof(struct settings, hidden), 7, 0, 9, NULL, { "HIDDEN" } },
	{ 0 },
};

static bool parse(const char *text)
{
	memset(&parsed, 'x', sizeof(parsed));
	errno = ERANGE;
	return parameters_parse("ia", text, options, &settings, &parsed);
}

TEST(parameters, accepted)
{
	static const struct {
		const char *text, *name;
		int number, size, mode;
	} rows[] = {
		{ "", "", 0, 5, 1 },
		{ " \tdev\t255 ", "dev", 255, 5, 1 },
		{ "size=2 device MODE=Slow 0", "device", 0, 2, 0 },
		{ "size=0X14 mode=slow mode=fast", "", 0, 20, 1 },
		{ "d 010 size=010", "d", 10, 10, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		REQUIRE(parse(rows[i].text));
		CU_ASSERT_STRING_EQUAL(parsed.name, rows[i].name);
		CU_ASSERT_EQUAL(parsed.number, rows[i].number);
		CU_ASSERT(settings.size == rows[i].size && settings.mode == rows[i].mode);
	}
}

TEST(parameters, refused)
{
	static const char *const texts[] = { "size=1", "size=21", "size=", "size=3x", "mode=0",
					     "=3",     "siz=3",	  "d 256", "d -1",    "d 1 1" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		CU_ASSERT(!parse(texts[i]));
}

TEST(parameters, longest_name)
{
	char name[sizeof(parsed.name) + 1] = "";

	memset(name, 'n', sizeof(parsed.name));
	CU_ASSERT(!parse(name));
	CU_ASSERT(parse(name + 1) && !strcmp(parsed.name, name + 1));
}

TEST(parameters, the_first_good_variable_overrides)
{
	static const struct {
		const char *first, *second;
		int size;
		bool warns;
	} rows[] = {
		{ "", "", 3, false },	 { "4", "6", 4, false }, { "", "6", 6, false },
		{ "010", "", 8, false }, { "21", "6", 6, true }, { "", "x", 3, true },
	};

	setenv("HIDDEN", "0", 1);
	/* The key that follows a full list of variables is not one of them. */
	setenv("mode", "9", 1);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		setenv("FIRST", rows[i].first, 1);
		setenv("SECOND", rows[i].second, 1);
		CU_ASSERT(parse("size=3") && settings.size == rows[i].size && !settings.hidden);
		CU_ASSERT_EQUAL(strstr(unit_stderr(), "ignoring") != NULL, rows[i].warns);
	}
}
