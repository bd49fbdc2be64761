/* SPDX-License-Identifier: BSD-2-Clause */
/* How each requirement has fared in a run. */
#ifndef CONFORMANCE_STANDING_H
#define CONFORMANCE_STANDING_H

#include "test/conformance/harness/report.h"
#include "test/conformance/harness/requirements.h"

/* A requirement stands as the highest of its cases does. */
enum standing {
	STANDING_NO_CASE,
	STANDING_NOT_RUN,
	STANDING_SKIPPED,
	STANDING_PASSED,
	STANDING_ERROR, /* in set-up or teardown, so the rule was not judged */
	STANDING_DEPARTURE,
	STANDING_KNOWN_FAILURE,
	STANDING_FAILED,
	STANDINGS,
};

const char *standing_name(enum standing standing);
enum standing result_standing(const struct result *result);
enum standing requirement_standing(const struct requirement *requirement, const struct run *run);
/* One line for each, with tabs between its fields. The run may be NULL. */
void requirements_print(FILE *out, const struct run *run);

#endif
