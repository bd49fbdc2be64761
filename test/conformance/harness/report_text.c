/* SPDX-License-Identifier: BSD-2-Clause */
/* The report for people: a line for each case, and the evidence under each failure. */
#include "test/conformance/harness/report.h"

#include <ctype.h>
#include <string.h>

#include "test/conformance/harness/settings.h"

/* The text may be a provider's, so it gets no control of the terminal. */
static void print_lines(FILE *out, const char *prefix, const char *text)
{
	while (*(text += strspn(text, "\n"))) {
		fputs(prefix, out);
		for (; *text && *text != '\n'; text++)
			fputc(iscntrl((unsigned char)*text) && *text != '\t' ? '?' : *text, out);
		fputc('\n', out);
	}
}

void text_print_evidence(FILE *out, const struct result *result)
{
	print_lines(out, "    ", result->detail);
	print_lines(out, "    output:   ", result->output);
}

static void print_failure(FILE *out, const struct result *result)
{
	const struct test_case *test = result->test;

	fprintf(out, "FAIL %s\n    rule:     %s (%s)\n", test->name, test->rule,
		level_name(test->level));
	text_print_evidence(out, result);
	fprintf(out, "    rerun:    %s -P %s --filter %s", settings.program, settings.ia_name,
		test->name);
	if (settings.timeout_scale != 1)
		fprintf(out, " --timeout-scale %g", settings.timeout_scale);
	fputc('\n', out);
}

static void text_result(FILE *out, const struct result *result)
{
	const char *name = result->test->name, *cause = result->known_cause;

	if (result->verdict == VERDICT_FAIL)
		print_failure(out, result);
	else if (result->verdict == VERDICT_SKIP && cause)
		fprintf(out, "SKIP %s: known failure: %s\n", name, cause);
	else if (result->verdict == VERDICT_SKIP)
		fprintf(out, "SKIP %s: %s\n", name, result->detail);
	else if (cause)
		fprintf(out, "PASS %s: but listed as a known failure: %s\n", name, cause);
	else
		fprintf(out, "PASS %s\n", name);
	fflush(out);
}

static void text_end(FILE *out, const struct totals *totals)
{
	fprintf(out, "%zu passed, %zu failed, %zu skipped\n", totals->passed, totals->failed,
		totals->skipped);
}

const struct report_format text_report = { .result = text_result, .end = text_end };
