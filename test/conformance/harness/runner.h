/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs cases, each in a process group of its own and under a time limit. Prints nothing. */
#ifndef CONFORMANCE_RUNNER_H
#define CONFORMANCE_RUNNER_H

#include <stdint.h>

#include "test/conformance/harness/catalog.h"

enum verdict {
	VERDICT_PASS,
	VERDICT_FAIL,
	VERDICT_SKIP
};

struct result {
	const struct test_case *test;
	enum verdict verdict;
	uint64_t microseconds;
	const char *detail;	 /* lines that explain a failure, or the reason for a skip */
	const char *output;	 /* the end of what the case wrote to stdout and stderr */
	const char *known_cause; /* from the known-failures file, or NULL */
};

/* The result and its text last until the function returns. */
typedef void result_handler(struct result *result, void *context);

void runner_run(const struct test_case *const *tests, size_t count, result_handler *handle,
		void *context);

#endif
