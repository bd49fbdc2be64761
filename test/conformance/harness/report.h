/* SPDX-License-Identifier: BSD-2-Clause */
/* Formats in which a run is reported. */
#ifndef CONFORMANCE_REPORT_H
#define CONFORMANCE_REPORT_H

#include <stdio.h>

#include "test/conformance/harness/runner.h"

struct totals {
	size_t passed, failed, skipped;
};

/* A known failure arrives as a skip that has a known_cause, and keeps its detail. */
struct report_format {
	void (*result)(FILE *out, const struct result *result);
	void (*end)(FILE *out, const struct totals *totals);
};

extern const struct report_format text_report;

/* The detail and output of a result, indented. */
void text_print_evidence(FILE *out, const struct result *result);

#endif
