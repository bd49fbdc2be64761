/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/standing.h"

const char *standing_name(enum standing standing)
{
	static const char *const names[] = {
		[STANDING_NO_CASE] = "no case",
		[STANDING_NOT_RUN] = "not run",
		[STANDING_SKIPPED] = "skipped",
		[STANDING_PASSED] = "passed",
		[STANDING_ERROR] = "error",
		[STANDING_DEPARTURE] = "departure",
		[STANDING_KNOWN_FAILURE] = "known failure",
		[STANDING_FAILED] = "failed",
	};

	return names[standing];
}

enum standing result_standing(const struct result *result)
{
	if (result->verdict == VERDICT_PASS)
		return STANDING_PASSED;
	if (result->verdict == VERDICT_FAIL)
		return result->phase == PHASE_RULE ? STANDING_FAILED : STANDING_ERROR;
	if (result->departure)
		return STANDING_DEPARTURE;
	return result->known_cause ? STANDING_KNOWN_FAILURE : STANDING_SKIPPED;
}

enum standing requirement_standing(const struct requirement *requirement, const struct run *run)
{
	enum standing standing = requirement->reason ? STANDING_NO_CASE : STANDING_NOT_RUN;

	for (size_t i = 0; run && i < run->count; i++) {
		const struct result *result = &run->results[i];
		/* The list is at fault there, and not the provider. */
		const bool is_mended = result->verdict == VERDICT_FAIL && result->known_cause;

		if (case_cites(result->test, requirement))
			standing = MAX(standing,
				       is_mended ? STANDING_PASSED : result_standing(result));
	}
	return standing;
}

void requirements_print(FILE *out, const struct run *run)
{
	size_t count;
	const struct test_case *cases = catalog_cases(&count);

	for (size_t i = 0; i < requirement_count; i++) {
		const struct requirement *requirement = &requirements[i];
		const char *separator = "";

		fprintf(out, "%s\t%s\t%s\t%s\t%s\t", requirement->id,
			requirement_page(requirement).text, section_name(requirement->section),
			standing_name(requirement_standing(requirement, run)), requirement->text);
		for (size_t at = 0; at < count; at++) {
			if (case_cites(&cases[at], requirement)) {
				fprintf(out, "%s%s", separator, cases[at].name);
				separator = ",";
			}
		}
		if (requirement->reason)
			fprintf(out, "\tNo case: %s", requirement->reason);
		if (requirement->departure)
			fprintf(out, "\tDeparture: %s", requirement->departure);
		fputc('\n', out);
	}
}
