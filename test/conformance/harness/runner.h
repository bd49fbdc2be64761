/* SPDX-License-Identifier: BSD-2-Clause */
/* Runs cases, each in a process group of its own and under a time limit. Prints nothing. */
#ifndef CONFORMANCE_RUNNER_H
#define CONFORMANCE_RUNNER_H

#include <stdint.h>

#include "test/conformance/harness/capture.h"
#include "test/conformance/harness/role.h"

enum {
	DETAIL_SIZE = 10000
};

enum verdict {
	VERDICT_PASS,
	VERDICT_FAIL,
	VERDICT_SKIP
};

struct result {
	const struct test_case *test;
	enum verdict verdict;
	enum phase phase; /* of a failure */
	bool abandoned;	  /* it failed only because the other end had stopped */
	uint64_t seed, microseconds;
	const char *detail; /* lines that explain a failure, or the reason for a skip */
	const char *output; /* the end of what the case wrote to stdout and stderr */
	/* The report adds these. */
	const char *cause;		     /* of a failure, as causes.h has it */
	const char *known_cause;	     /* from the known-failures file, or NULL */
	const struct requirement *departure; /* that excuses a failure, or NULL */
};

/* The result and its text last until the function returns. False asks for no more cases. */
typedef bool result_handler(const struct result *result);

/* False if the handler asked for no more. */
bool runner_run(const struct test_case *const *tests, size_t count, result_handler *handle);
/* Runs one side of a case, whose other side is at the far end of the link, and closes that. */
void runner_run_side(const struct test_case *test, bool active, int link, result_handler *handle);

#endif
