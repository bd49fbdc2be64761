/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/known.h"

#include <ctype.h>
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/conformance/harness/catalog.h"
#include "test/conformance/harness/settings.h"

#define BLANKS " \t"

struct known_failure {
	struct known_failure *next;
	const char *cause;
	char glob[]; /* followed by the cause */
};

static struct known_failure *known_failures;

static bool names_a_case(const char *glob)
{
	size_t count;
	const struct test_case *cases = catalog_cases(&count);

	for (size_t i = 0; i < count; i++)
		if (!fnmatch(glob, cases[i].name, 0))
			return true;
	return false;
}

static void add_line(const char *line, const char *path, unsigned int number)
{
	size_t length = strlen(line), glob_length = strcspn(line, BLANKS);

	while (length && isspace((unsigned char)line[length - 1]))
		length--;
	if (!length || line[0] == '#')
		return;
	if (glob_length >= length)
		errx(EXIT_CANNOT_RUN, "%s:%u: give the cause after the case's name", path, number);

	struct known_failure *known = calloc(1, sizeof(*known) + length + 1);

	if (!known)
		err(EXIT_CANNOT_RUN, "%s", path);
	memcpy(known->glob, line, length);
	known->cause = known->glob + glob_length + strspn(line + glob_length, BLANKS);
	known->glob[glob_length] = '\0';
	if (!names_a_case(known->glob))
		errx(EXIT_CANNOT_RUN, "%s:%u: no case is named %s; see --list", path, number,
		     known->glob);
	known->next = known_failures;
	known_failures = known;
}

void known_failures_load(const char *path)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t room = 0;

	for (unsigned int number = 1; file && getline(&line, &room, file) >= 0; number++)
		add_line(line + strspn(line, BLANKS), path, number);
	if (!file || ferror(file))
		err(EXIT_CANNOT_RUN, "cannot read %s", path);
	free(line);
	fclose(file);
}

const char *known_failure_cause(const char *name)
{
	for (const struct known_failure *known = known_failures; known; known = known->next)
		if (!fnmatch(known->glob, name, 0))
			return known->cause;
	return NULL;
}
