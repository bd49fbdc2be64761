/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/requirements.h"

#include <fnmatch.h>
#include <string.h>

struct text requirement_page(const struct requirement *requirement)
{
	if (requirement->section == NO_PAGE)
		return text_format("none");
	return text_format("dat_%.*s", (int)strcspn(requirement->id, "."), requirement->id);
}

const char *section_name(enum section section)
{
	static const char *const names[] = {
		[PARAMETERS] = "Parameters", [DESCRIPTION] = "Description",
		[RETURNS] = "Return values", [USAGE] = "Usage",
		[NO_PAGE] = "none",
	};

	return names[section];
}

bool case_cites(const struct test_case *test, const struct requirement *requirement)
{
	const size_t length = strlen(requirement->id);

	for (const char *at = test->cites; (at = strstr(at, requirement->id)); at += length)
		if ((at == test->cites || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

/* Each side that has failed gives its outcome on a line of the detail. */
static bool outcomes_are_declared(const struct requirement *requirement, const char *detail)
{
	static const char label[] = "actual:   ";
	const char *glob = requirement->instead ? requirement->instead : "*_SUCCESS*";
	char *rest = strdupa(detail);
	bool has_outcome = false;

	for (const char *line; (line = strsep(&rest, "\n"));) {
		if (strncmp(line, label, strlen(label)) != 0)
			continue;
		if (fnmatch(glob, line + strlen(label), 0))
			return false;
		has_outcome = true;
	}
	return has_outcome;
}

/* A case that checks anything else as well is never excused. */
const struct requirement *case_departure(const struct test_case *test, const char *detail)
{
	for (size_t i = 0; i < requirement_count; i++)
		if (requirements[i].departure && !strcmp(test->cites, requirements[i].id))
			return outcomes_are_declared(&requirements[i], detail) ? &requirements[i]
									       : NULL;
	return NULL;
}
