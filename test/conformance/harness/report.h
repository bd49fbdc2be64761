/* SPDX-License-Identifier: BSD-2-Clause */
/* The results of a run, and the formats in which they are reported. */
#ifndef CONFORMANCE_REPORT_H
#define CONFORMANCE_REPORT_H

#include <stdio.h>

#include "test/conformance/harness/runner.h"
#include "test/tools/support/escape.h"

struct totals {
	size_t passed, failed, skipped;
	size_t errors; /* the failures that were in set-up or teardown */
	uint64_t microseconds;
};

/* A known failure or a departure is a skip that has its excuse, and keeps its detail. */
struct run {
	struct result *results; /* in the order in which they ended */
	size_t count;
	size_t planned; /* 0 if that is not known */
	struct totals totals;
};

struct report_format {
	void (*progress)(FILE *out, const struct run *run); /* optional: after each result */
	void (*end)(FILE *out, const struct run *run);
};

extern const struct report_format text_report, junit_report, tap_report, json_report, html_report;

/* A path of "-" is stdout. */
void report_add(const struct report_format *format, const char *path);
/* No report may then go to that file. */
void report_spare(const char *path);
/* Opens the files, so that a bad path is found before any case runs. */
void report_begin(size_t planned);
/* In place of that, says that there will be none. */
void report_decline(void);
/* A result_handler. */
bool report_result(const struct result *result);
/* Gives the exit status of the run. */
int report_end(void);

/* For the formats. */
void totals_add(struct totals *totals, const struct result *result);
/* A line for each fact of the header. */
void print_header(FILE *out, const char *prefix);
/* These give text that lasts until the next call. */
const char *skip_reason(const struct result *result);
const char *failure_story(const struct result *result);

#endif
