/* SPDX-License-Identifier: BSD-2-Clause */
/* What cases cite: the testable statements of the uDAPL 1.2 pages, and the other grounds for a
 * case. */
#ifndef CONFORMANCE_REQUIREMENTS_H
#define CONFORMANCE_REQUIREMENTS_H

#include "test/conformance/harness/catalog.h"

enum section {
	PARAMETERS,
	DESCRIPTION,
	RETURNS,
	USAGE,
	NO_PAGE, /* a program, a header or plain care */
};

struct requirement {
	const char *id; /* never changes; up to its dot, the page's name without "dat_" */
	enum section section;
	bool binds_target; /* its departure is the passive side's, and not the caller's */
	const char *text;
	const char *reason;    /* why no case checks it */
	const char *departure; /* why a provider that stands in for DAPL may do otherwise */
	const char *instead;   /* a glob for the outcome then, unless that is a success */
};

/* Those of one page are together, and those with no page come last. */
extern const struct requirement requirements[];
extern const size_t requirement_count;

struct text requirement_page(const struct requirement *requirement);
const char *section_name(enum section section);
bool case_cites(const struct test_case *test, const struct requirement *requirement);
/* The requirement that excuses that failure on a provider that declares itself lenient, or NULL. */
const struct requirement *case_departure(const struct test_case *test, const char *detail);

#endif
