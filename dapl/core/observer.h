/* SPDX-License-Identifier: BSD-2-Clause */
/* What answers datstat for one IA. All under the IA's lock; the data path knows nothing of it. */
#ifndef DAPL_CORE_OBSERVER_H
#define DAPL_CORE_OBSERVER_H

#include "dapl/os/listener.h"
#include "dat/common/snapshot.h"

struct ep;
struct ia;

enum {
	RECENT_ENDINGS = 16
};

struct observer {
	struct listener listener;
	bool listens;
	uint64_t ending_count;
	struct snapshot_ending endings[RECENT_ENDINGS]; /* a ring */
};

/* An IA works without it, so a failure is only logged. */
void observer_start(struct ia *ia);
void observer_stop(struct ia *ia);

/* snapshot.c */
void observer_note_ending(const struct ep *ep, DAT_EVENT_NUMBER event, const char *reason);
/* Returns the records, for free(), or NULL. */
char *snapshot_take(struct ia *ia, size_t *size);

#endif
