/* SPDX-License-Identifier: BSD-2-Clause */
/* The reports for machines: JUnit XML, TAP and JSON. All are ASCII, whatever a provider prints. */
#include <inttypes.h>

#include "test/conformance/harness/identity.h"
#include "test/conformance/harness/standing.h"

static double seconds(uint64_t microseconds)
{
	return (double)microseconds / SECOND;
}

static void junit_case(FILE *out, const struct result *result)
{
	const struct test_case *test = result->test;

	fprintf(out, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">",
		test->family->object, test->name, seconds(result->microseconds));
	if (result_standing(result) == STANDING_ERROR) {
		markup_print(out, "<error message=\"", result->cause, "\">");
		markup_print(out, "", failure_story(result), "</error>");
	} else if (result->verdict == VERDICT_FAIL) {
		markup_print(out, "<failure message=\"", test->rule, "\">");
		markup_print(out, "", failure_story(result), "</failure>");
	} else if (result->verdict == VERDICT_SKIP) {
		markup_print(out, "<skipped message=\"", skip_reason(result), "\"/>");
	} else if (result->known_cause) {
		markup_print(out, "<system-out>listed as a known failure: ", result->known_cause,
			     "</system-out>");
	}
	fputs("</testcase>\n", out);
}

static void junit_properties(FILE *out, const struct facts *facts)
{
	for (size_t i = 0; i < facts->count; i++) {
		markup_print(out, "      <property name=\"", facts->list[i].name, "\"");
		markup_print(out, " value=\"", facts->list[i].value, "\"/>\n");
	}
}

static void junit_end(FILE *out, const struct run *run)
{
	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
	markup_print(out, "  <testsuite name=\"datconform ", settings.ia_name, "\"");
	fprintf(out,
		" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
		run->count, run->totals.failed - run->totals.errors, run->totals.errors,
		run->totals.skipped, seconds(run->totals.microseconds));
	fputs("    <properties>\n", out);
	junit_properties(out, &identity->header);
	junit_properties(out, &identity->attributes);
	fputs("    </properties>\n", out);
	for (size_t i = 0; i < run->count; i++)
		junit_case(out, &run->results[i]);
	fputs("  </testsuite>\n</testsuites>\n", out);
}

const struct report_format junit_report = { .end = junit_end };

static void tap_letter(FILE *out, char letter)
{
	fputc(letter, out);
	if (letter == '\n')
		fputs("# ", out);
}

static void tap_progress(FILE *out, const struct run *run)
{
	const struct result *result = &run->results[run->count - 1];
	const enum standing standing = result_standing(result);
	const bool failed = standing > STANDING_PASSED;

	if (run->count == 1)
		print_header(out, "# ");
	fprintf(out, "%sok %zu - %s", failed ? "not " : "", run->count, result->test->name);
	if (result->verdict != VERDICT_FAIL && (result->known_cause || result->departure)) {
		fputs(" # TODO ", out);
		print_escaped(out, result->departure ? skip_reason(result) : result->known_cause,
			      tap_letter);
	} else if (result->verdict != VERDICT_PASS) {
		fputs(failed ? "\n# " : " # SKIP ", out);
		print_escaped(out, failed ? failure_story(result) : skip_reason(result),
			      tap_letter);
	}
	fputc('\n', out);
	fflush(out);
}

static void tap_end(FILE *out, const struct run *run)
{
	fprintf(out, "1..%zu\n", run->count);
}

const struct report_format tap_report = { .progress = tap_progress, .end = tap_end };

static void json_case(FILE *out, const struct result *result)
{
	static const char *const verdicts[] = {
		[VERDICT_PASS] = "passed", [VERDICT_FAIL] = "failed", [VERDICT_SKIP] = "skipped"
	};
	const struct test_case *test = result->test;

	json_member(out, "name", test->name);
	json_member(out, "object", test->family->object);
	json_member(out, "level", level_name(test->level));
	json_member(out, "rule", test->rule);
	json_member(out, "cites", test->cites);
	json_member(out, "result", verdicts[result->verdict]);
	if (result->verdict == VERDICT_SKIP)
		json_member(out, "reason", skip_reason(result));
	if (result->verdict == VERDICT_FAIL) {
		json_member(out, "failure", failure_story(result));
		json_member(out, "cause", result->cause);
	}
	if (result_standing(result) == STANDING_ERROR)
		json_member(out, "error_in", phase_name(result->phase));
	if (result->departure)
		json_member(out, "departure", result->departure->id);
	if (result->known_cause)
		json_member(out, "known_failure", result->known_cause);
	fprintf(out, "\"seed\": %" PRIu64 ", \"seconds\": %.3f", result->seed,
		seconds(result->microseconds));
}

static void json_facts(FILE *out, const char *name, const struct facts *facts)
{
	fprintf(out, "\n \"%s\": {", name);
	for (size_t i = 0; i < facts->count; i++) {
		fputs(i ? ", " : "", out);
		json_string(out, facts->list[i].name);
		fputs(": ", out);
		json_string(out, facts->list[i].value);
	}
	fputs("},", out);
}

static void json_requirements(FILE *out, const struct run *run)
{
	fputs("\n \"requirements\": {", out);
	for (size_t i = 0; i < requirement_count; i++)
		fprintf(out, "%s\n  \"%s\": \"%s\"", i ? "," : "", requirements[i].id,
			standing_name(requirement_standing(&requirements[i], run)));
	fputs("\n },", out);
}

static void json_end(FILE *out, const struct run *run)
{
	fputc('{', out);
	json_member(out, "provider", settings.ia_name);
	fprintf(out, "\"passed\": %zu, \"failed\": %zu, \"skipped\": %zu, \"errors\": %zu,",
		run->totals.passed, run->totals.failed, run->totals.skipped, run->totals.errors);
	json_facts(out, "header", &identity->header);
	json_facts(out, "attributes", &identity->attributes);
	json_requirements(out, run);
	fputs("\n \"cases\": [", out);
	for (size_t i = 0; i < run->count; i++) {
		fputs(i ? ",\n  {" : "\n  {", out);
		json_case(out, &run->results[i]);
		fputc('}', out);
	}
	fputs("\n]}\n", out);
}

const struct report_format json_report = { .end = json_end };
