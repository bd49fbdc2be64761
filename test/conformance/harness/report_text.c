/* SPDX-License-Identifier: BSD-2-Clause */
/* The report for people: each case as it ends, the story of each failure, and a summary. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "test/conformance/harness/causes.h"
#include "test/conformance/harness/settings.h"
#include "test/conformance/harness/standing.h"

#define CLEAR_LINE "\r\033[K"

static void indent(FILE *out, char letter)
{
	fputc(letter, out);
	if (letter == '\n')
		fputs("    ", out);
}

static void print_result(FILE *out, const struct result *result)
{
	const char *name = result->test->name;

	if (result->verdict == VERDICT_FAIL) {
		fprintf(out, "FAIL %s%s\n    ", name,
			result->phase == PHASE_RULE
				? ""
				: text_format(": an error in %s", phase_name(result->phase)).text);
		print_escaped(out, failure_story(result), indent);
	} else if (result->verdict == VERDICT_SKIP) {
		fprintf(out, "SKIP %s: ", name);
		print_escaped(out, skip_reason(result), indent);
	} else if (result->known_cause) {
		fprintf(out, "PASS %s: but listed as a known failure: ", name);
		print_escaped(out, result->known_cause, indent);
	} else {
		fprintf(out, "PASS %s", name);
	}
	fputc('\n', out);
}

/* On a terminal, one counting line stands for the plain passes. */
static void text_progress(FILE *out, const struct run *run)
{
	const struct result *result = &run->results[run->count - 1];
	bool counts = run->planned && isatty(fileno(out));

	if (run->count == 1)
		print_header(out, "");
	if (counts)
		fputs(CLEAR_LINE, out);
	if (!counts || result->verdict != VERDICT_PASS || result->known_cause)
		print_result(out, result);
	if (counts)
		fprintf(out, "[%zu/%zu] %.60s", run->count, run->planned, result->test->name);
	fflush(out);
}

static void print_summary(FILE *out, const struct run *run)
{
	size_t count;
	const struct test_case *cases = catalog_cases(&count);

	fprintf(out, "\n%-16s %7s %7s %7s\n", "Object", "Passed", "Failed", "Skipped");
	for (size_t i = 0; i < count; i++) {
		struct totals totals = { 0 };

		if (i && !strcmp(cases[i].family->object, cases[i - 1].family->object))
			continue;
		for (size_t at = 0; at < run->count; at++)
			if (!strcmp(run->results[at].test->family->object, cases[i].family->object))
				totals_add(&totals, &run->results[at]);
		if (totals.passed + totals.failed + totals.skipped)
			fprintf(out, "%-16s %7zu %7zu %7zu\n", cases[i].family->object,
				totals.passed, totals.failed, totals.skipped);
	}
	fputc('\n', out);
}

static void print_causes(FILE *out, const struct run *run)
{
	size_t count;
	struct cause *causes = causes_of(run, &count);

	if (count)
		fprintf(out, "Causes of the failures: %zu\n", count);
	for (size_t i = 0; i < count; i++) {
		const struct result *example = run->results;

		while (!is_example_of(run, example, causes[i].text))
			example++;
		fprintf(out, "%5zu  ", causes[i].cases);
		print_on_one_line(out, causes[i].text);
		fprintf(out, " (%s%s)\n", causes[i].cases > 1 ? "such as " : "",
			example->test->name);
	}
	free(causes);
}

/* The listed cases that passed in every round. */
static size_t count_mended(const struct run *run)
{
	size_t count, mended = 0;
	const struct test_case *cases = catalog_cases(&count);
	enum standing worst[count];

	memset(worst, 0, sizeof(worst));
	for (const struct result *at = run->results; at < run->results + run->count; at++)
		if (at->known_cause)
			worst[at->test - cases] = MAX(worst[at->test - cases], result_standing(at));
	for (size_t i = 0; i < count; i++)
		mended += worst[i] == STANDING_PASSED;
	return mended;
}

static void text_end(FILE *out, const struct run *run)
{
	const size_t mended = count_mended(run);
	size_t departures = 0;

	if (isatty(fileno(out)))
		fputs(CLEAR_LINE, out);
	if (settings.lists_requirements)
		requirements_print(out, run);
	print_summary(out, run);
	print_causes(out, run);
	for (size_t i = 0; i < run->count; i++)
		departures += run->results[i].departure != NULL;
	if (run->totals.errors)
		fprintf(out,
			"Failures that are errors in set-up or teardown, not broken rules: %zu\n",
			run->totals.errors);
	if (departures)
		fprintf(out, "Skips that are declared departures, which strict=on ends: %zu\n",
			departures);
	if (mended)
		fprintf(out, "Known failures that now pass, and can leave the list: %zu\n", mended);
	if (run->count < run->planned)
		fprintf(out, "Not run, after a failure: %zu\n", run->planned - run->count);
	fprintf(out, "%zu passed, %zu failed, %zu skipped\n", run->totals.passed,
		run->totals.failed, run->totals.skipped);
}

const struct report_format text_report = { .progress = text_progress, .end = text_end };
