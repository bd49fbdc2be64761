/* SPDX-License-Identifier: BSD-2-Clause */
/* What was judged: the facts at the head of every report. */
#ifndef CONFORMANCE_IDENTITY_H
#define CONFORMANCE_IDENTITY_H

#include "test/conformance/fixture/side.h"

enum {
	FACTS_MAX = 64,
	FACT_SIZE = 128,
};

struct facts {
	size_t count;
	struct fact {
		char name[FACT_SIZE], value[FACT_SIZE];
	} list[FACTS_MAX];
};

struct identity {
	struct facts header, attributes;
	struct contact contact;
	char summary[FACT_SIZE]; /* for the other end's header */
	/* Whether the provider of each side declares that it keeps DAPL's departures. */
	bool active_is_lenient, passive_is_lenient;
};

extern struct identity *identity;

/* Opens the IA in a process of its own, as the runner never loads a provider. Exits if it cannot.
 */
void identity_probe(void);
void identity_note_peer(const char *summary, bool is_lenient);

#endif
