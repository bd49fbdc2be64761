/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/compare.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "dat/common/compat.h"
#include "test/conformance/harness/settings.h"
#include "test/tools/support/escape.h"
#include "test/tools/support/json_reader.h"

/* A case that was repeated counts as the highest of its runs. */
enum outcome {
	ABSENT,
	SKIPPED,
	PASSED,
	EXCUSED, /* a known failure or a departure */
	FAILED,
};

enum age {
	OLD,
	NEW,
	AGES
};

static struct entry {
	char name[CASE_NAME_SIZE];
	enum outcome outcomes[AGES];
} * entries;
static size_t entry_count;

static struct entry *entry_named(const char *name)
{
	for (size_t i = 0; i < entry_count; i++)
		if (!strcmp(entries[i].name, name))
			return &entries[i];
	entries = reallocarray(entries, entry_count + 1, sizeof(*entries));
	if (!entries)
		err(EXIT_CANNOT_RUN, "cannot keep the cases");
	entries[entry_count] = (struct entry){ 0 };
	snprintf(entries[entry_count].name, CASE_NAME_SIZE, "%s", name);
	return &entries[entry_count++];
}

static enum outcome outcome_of(const char *result, bool has_excuse)
{
	if (!strcmp(result, "skipped"))
		return has_excuse ? EXCUSED : SKIPPED;
	return !strcmp(result, "passed") ? PASSED : !strcmp(result, "failed") ? FAILED : ABSENT;
}

static void read_case(struct json_reader *reader, enum age age)
{
	char key[32], name[CASE_NAME_SIZE] = "", result[16] = "";
	bool has_excuse = false;

	for (json_enter(reader, '{'); json_next_member(reader, key, sizeof(key));) {
		has_excuse |= !strcmp(key, "known_failure") || !strcmp(key, "departure");
		if (!strcmp(key, "name"))
			json_read_string(reader, name, sizeof(name));
		else if (!strcmp(key, "result"))
			json_read_string(reader, result, sizeof(result));
		else
			json_skip(reader);
	}

	const enum outcome outcome = outcome_of(result, has_excuse);

	if (!name[0] || outcome == ABSENT) {
		json_refuse(reader, "a case lacks its name or its result");
		return;
	}

	struct entry *entry = entry_named(name);

	entry->outcomes[age] = MAX(entry->outcomes[age], outcome);
}

static void read_report(const char *path, enum age age)
{
	struct json_reader reader = { .file = fopen(path, "re"), .line = 1 };
	bool has_cases = false;
	char key[32];

	if (!reader.file)
		err(EXIT_CANNOT_RUN, "cannot read %s", path);
	for (json_enter(&reader, '{'); json_next_member(&reader, key, sizeof(key));) {
		if (strcmp(key, "cases") != 0) {
			json_skip(&reader);
			continue;
		}
		has_cases = true;
		for (json_enter(&reader, '['); json_next_element(&reader);)
			read_case(&reader, age);
	}
	json_finish(&reader);
	if (!has_cases)
		json_refuse(&reader, "it has no cases");
	if (ferror(reader.file))
		err(EXIT_CANNOT_RUN, "cannot read %s", path);
	if (reader.problem)
		errx(EXIT_CANNOT_RUN, "%s:%u: not a report of datconform --json: %s", path,
		     reader.line, reader.problem);
	fclose(reader.file);
}

enum change {
	FIXED,
	BROKE,
	NEW_FAILURE,
	NO_LONGER_RUN,
	OTHER,
	CHANGES
};

static enum change change_of(const struct entry *entry)
{
	const enum outcome before = entry->outcomes[OLD], after = entry->outcomes[NEW];

	if (before >= EXCUSED && after == PASSED)
		return FIXED;
	if (before == PASSED && after >= EXCUSED)
		return BROKE;
	if (before <= SKIPPED && after == FAILED)
		return NEW_FAILURE;
	return before >= PASSED && after <= SKIPPED ? NO_LONGER_RUN : OTHER;
}

int compare_reports(const char *old_path, const char *new_path)
{
	static const char *const labels[] = { "FIXED", "BROKE", "NEW FAILURE", "NO LONGER RUN" };
	size_t counts[CHANGES] = { 0 };

	read_report(old_path, OLD);
	read_report(new_path, NEW);
	for (enum change change = FIXED; change < OTHER; change++) {
		for (size_t i = 0; i < entry_count; i++) {
			if (change_of(&entries[i]) != change)
				continue;
			printf("%s ", labels[change]);
			print_on_one_line(stdout, entries[i].name);
			putchar('\n');
			counts[change]++;
		}
	}
	printf("%zu fixed, %zu broke, %zu new failures, %zu no longer run\n", counts[FIXED],
	       counts[BROKE], counts[NEW_FAILURE], counts[NO_LONGER_RUN]);
	return counts[BROKE] + counts[NEW_FAILURE] ? EXIT_CASES_FAILED : EXIT_SUCCESS;
}
