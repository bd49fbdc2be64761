/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the providers that can serve an open, best first, and explains when none does. */
#ifndef DAT_SEARCH_H
#define DAT_SEARCH_H

#include "dat/registry.h"

enum match {
	MATCH_EXACT,
	MATCH_COMPATIBLE, /* a higher minor version, or other thread safety */
	MATCH_NONE,
};

/* Start with wanted set and the rest zero. */
struct search {
	DAT_PROVIDER_INFO wanted;
	enum match round;
	bool tried_unasked; /* in this round */
	size_t next_entry;
	DAT_RETURN status; /* of the failure to report, or 0 */
	bool provider_failed;
	size_t length;
	char reasons[3000];
};

/* All three need the registry lock. */

/* Returns the next candidate, started and with one more user, or NULL. */
struct registration *search_next(struct search *search, const struct registry *registry);

/* Notes that the candidate's open failed, and releases it. */
void search_reject(struct search *search, const struct registry *registry,
		   struct registration *candidate, DAT_RETURN status);

/* Says in one line why nothing opened, and returns the status for that. */
DAT_RETURN search_fail(struct search *search, const struct registry *registry);

#endif
