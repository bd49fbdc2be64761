/* SPDX-License-Identifier: BSD-2-Clause */
/* Failures that look alike: one crash, or one check that went wrong in one way. */
#ifndef CONFORMANCE_CAUSES_H
#define CONFORMANCE_CAUSES_H

#include "test/conformance/harness/report.h"

struct cause {
	const char *text;
	size_t cases; /* a case that is repeated counts once */
};

/* For a case that failed. The caller frees it. */
char *cause_of(const struct result *result);
/* The causes of the run's failures, the commonest first. The caller frees the array. */
struct cause *causes_of(const struct run *run, size_t *count);
/* Whether that is the first failure of its case with that cause. */
bool is_example_of(const struct run *run, const struct result *result, const char *cause);

#endif
