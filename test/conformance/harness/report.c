/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/report.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dat/common/compat.h"
#include "dat/conf.h"
#include "test/conformance/harness/causes.h"
#include "test/conformance/harness/identity.h"
#include "test/conformance/harness/known.h"
#include "test/conformance/harness/requirements.h"

static struct report {
	const struct report_format *format;
	const char *path;
	FILE *out;
	bool holds_old_text;
} reports[5] = { { .format = &text_report, .path = "the report" } };

static struct run run;

void report_add(const struct report_format *format, const char *path)
{
	struct report *report = reports;

	while (report->format && report->format != format)
		report++;
	if (report->format)
		warnx("there is one report of each format, so none goes to %s", report->path);
	*report = (struct report){ .format = format, .path = path };
}

/* The files that a report must not overwrite. */
static struct stat *spared;
static size_t spared_count;

void report_spare(const char *path)
{
	spared = reallocarray(spared, spared_count + 1, sizeof(*spared));
	if (!spared)
		err(EXIT_CANNOT_RUN, "cannot note %s", path);
	spared_count += !stat(path, &spared[spared_count]) && S_ISREG(spared[spared_count].st_mode);
}

/* What it holds stays until there is something to write: the run may yet fail to start. */
static FILE *open_report(const char *path)
{
	struct stat file;
	const bool exists = !stat(path, &file);

	for (size_t i = 0; exists && i < spared_count; i++)
		if (file.st_dev == spared[i].st_dev && file.st_ino == spared[i].st_ino)
			errx(EXIT_CANNOT_RUN,
			     "%s is also another report or a list of known failures, or is dat.conf",
			     path);

	FILE *out = fopen(path, "ae");

	if (!out)
		err(EXIT_CANNOT_RUN, "cannot write %s", path);
	report_spare(path);
	return out;
}

static FILE *output_of(struct report *report)
{
	/* A pipe or a device gives EINVAL. */
	if (report->holds_old_text && ftruncate(fileno(report->out), 0) && errno != EINVAL)
		err(EXIT_CANNOT_RUN, "cannot write %s", report->path);
	report->holds_old_text = false;
	return report->out;
}

#define for_each_report(report)                  \
	for (struct report * (report) = reports; \
	     (report) < reports + ARRAY_SIZE(reports) && (report)->format; (report)++)

void report_begin(size_t planned)
{
	const char *conf = conf_find();

	if (conf)
		report_spare(conf);
	run.planned = planned;
	reports[0].out = stdout;
	for_each_report(report) {
		if (report->out)
			continue;
		if (strcmp(report->path, "-") != 0) {
			report->out = open_report(report->path);
			report->holds_old_text = true;
		} else if (reports[0].out == stdout) {
			report->out = stdout;
			reports[0].out = stderr;
		} else {
			errx(EXIT_CANNOT_RUN, "only one report can go to stdout");
		}
	}
}

void report_decline(void)
{
	for_each_report(report)
		if (report->format != &text_report)
			warnx("no case runs, so no report goes to %s", report->path);
}

void totals_add(struct totals *totals, const struct result *result)
{
	totals->passed += result->verdict == VERDICT_PASS;
	totals->failed += result->verdict == VERDICT_FAIL;
	totals->skipped += result->verdict == VERDICT_SKIP;
	totals->errors += result->verdict == VERDICT_FAIL && result->phase != PHASE_RULE;
	totals->microseconds += result->microseconds;
}

static struct result *keep(const struct result *result)
{
	/* Room doubles at each power of two. */
	if (!(run.count & (run.count - 1)))
		run.results = reallocarray(run.results, 2 * run.count + 1, sizeof(*run.results));
	if (!run.results)
		err(EXIT_CANNOT_RUN, "cannot keep the results");

	struct result *kept = &run.results[run.count++];
	bool passed = result->verdict == VERDICT_PASS;

	*kept = *result;
	kept->detail = passed ? "" : strdup(result->detail);
	kept->output = passed ? "" : strdup(result->output);
	if (!kept->detail || !kept->output)
		err(EXIT_CANNOT_RUN, "cannot keep the results");
	return kept;
}

static const struct requirement *departure_of(const struct result *result)
{
	if (result->verdict != VERDICT_FAIL || result->phase != PHASE_RULE)
		return NULL;

	const struct requirement *departure = case_departure(result->test, result->detail);
	const bool is_declared = departure && departure->binds_target ? identity->passive_is_lenient
								      : identity->active_is_lenient;

	return is_declared ? departure : NULL;
}

static void apply_excuses(struct result *result)
{
	result->departure = departure_of(result);
	if (result->verdict != VERDICT_SKIP && !result->departure)
		result->known_cause = known_failure_cause(result->test->name);
	if (result->verdict == VERDICT_FAIL && (result->departure || result->known_cause)) {
		result->verdict = VERDICT_SKIP;
	} else if (result->known_cause && settings.known_must_fail) {
		result->verdict = VERDICT_FAIL;
		result->detail = "actual:   it passes, but is listed as a known failure\n";
	}
}

bool report_result(const struct result *result)
{
	struct result *kept = keep(result);

	apply_excuses(kept);
	if (kept->verdict == VERDICT_FAIL)
		kept->cause = cause_of(kept);
	totals_add(&run.totals, kept);
	for_each_report(report)
		if (report->format->progress)
			report->format->progress(output_of(report), &run);
	return !(settings.stop_on_failure && run.totals.failed);
}

int report_end(void)
{
	for_each_report(report) {
		report->format->end(output_of(report), &run);
		if (fflush(report->out) || ferror(report->out))
			err(EXIT_CANNOT_RUN, "cannot write %s", report->path);
	}
	return run.totals.failed ? EXIT_CASES_FAILED : EXIT_SUCCESS;
}

static char story[1 << 16];

const char *skip_reason(const struct result *result)
{
	if (result->departure)
		snprintf(story, sizeof(story), "departure from %s: %s", result->departure->id,
			 result->departure->departure);
	else if (result->known_cause)
		snprintf(story, sizeof(story), "known failure: %s", result->known_cause);
	else
		return result->detail;
	return story;
}

void print_header(FILE *out, const char *prefix)
{
	for (size_t i = 0; i < identity->header.count; i++) {
		fprintf(out, "%s%s: ", prefix, identity->header.list[i].name);
		print_on_one_line(out, identity->header.list[i].value);
		fputc('\n', out);
	}
}

static void print_lines(FILE *out, const char *prefix, const char *text)
{
	while (*(text += strspn(text, "\n"))) {
		int length = (int)strcspn(text, "\n");

		fprintf(out, "%s%.*s\n", prefix, length, text);
		text += length;
	}
}

static void print_shell_word(FILE *out, const char *word)
{
	/* A report has \xNN for each byte that is not ASCII, which a shell reads within $'...'. */
	bool has_escapes = false;

	for (const char *at = word; *at; at++)
		has_escapes |= !isascii(*at);
	if (!has_escapes && !strpbrk(word, " \t\n\"'\\$`!*?[]{}()<>|&;#~")) {
		fputs(word, out);
		return;
	}
	fputs(has_escapes ? "$'" : "'", out);
	for (; *word; word++)
		if (has_escapes && strchr("'\\", *word))
			fprintf(out, "\\%c", *word);
		else
			fprintf(out, *word == '\'' ? "'\\'%c" : "%c", *word);
	fputc('\'', out);
}

static void print_option(FILE *out, const char *option, const char *value)
{
	if (!value)
		return;
	fprintf(out, " %s ", option);
	print_shell_word(out, value);
}

static void print_rerun(FILE *out, const struct result *result)
{
	print_shell_word(out, settings.program);
	print_option(out, "-P", settings.ia_name);
	if (settings.mapped)
		fputs(" --mapped", out);
	fputs(settings_claims().text, out);
	if (settings.port != DEFAULT_PORT)
		fprintf(out, " --port %u", settings.port);
	if (settings.server_host)
		fprintf(out, " --client %s", settings.server_host);
	if (settings.is_server)
		fprintf(out, " --server, and at the client%s", settings_claims().text);
	fprintf(out, " --filter %s", result->test->name);
	if (result->seed != DEFAULT_SEED)
		fprintf(out, " --seed %" PRIu64, result->seed);
	if (settings.timeout_scale != 1)
		fprintf(out, " --timeout-scale %g", settings.timeout_scale);
	if (result->known_cause)
		print_option(out, "--fail-on-known-pass --known-failures", settings.known_failures);
	print_option(out, "--unreachable", settings.unreachable);
	print_option(out, "--expect", settings.expected);
	print_option(out, "--unopenable", settings.unopenable);
}

const char *failure_story(const struct result *result)
{
	const struct test_case *test = result->test;
	FILE *out = fmemopen(story, sizeof(story) - 1, "w");

	if (!out)
		err(EXIT_CANNOT_RUN, "cannot describe the failure of %s", test->name);
	fprintf(out, "rule:     %s (%s)\n", test->rule, level_name(test->level));
	if (test->cites[0])
		fprintf(out, "cites:    %s\n", test->cites);
	print_lines(out, "", result->detail);
	print_lines(out, "output:   ", result->output);
	fputs("rerun:    ", out);
	print_rerun(out, result);
	fclose(out);
	return story;
}
