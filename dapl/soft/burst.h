/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Small requests that follow hard on each other share packets: the kernel is told that more
 * follows. While the caller has completions left to collect, they share system calls too. Only a
 * long burst is treated so, and never a lone request.
 */
#ifndef DAPL_SOFT_BURST_H
#define DAPL_SOFT_BURST_H

#include "dapl/soft/link.h"

struct burst {
	struct link *link;
	bool corked;   /* that link has something held back */
	bool deferred; /* and some of that is still in its queue */
	uint32_t length, length_needed;
	uint32_t polls; /* since the last request */
	int64_t last_time;
};

void burst_init(struct burst *burst);
/* Whether a request of this length, which is about to go, may wait for the next. */
bool burst_begin_request(struct burst *burst, struct link *link, uint32_t length);
void burst_end_request(struct burst *burst);
/* The caller has turned to something else. */
void burst_finish(struct burst *burst);
/* The caller left without that being seen, so what was held back has waited for the thread. */
void burst_abandon(struct burst *burst);

/* One empty poll between requests is a loop that collects its completions as it goes. */
static inline void burst_note_poll(struct burst *burst)
{
	if (unlikely(burst->length) && (++burst->polls > 1 || burst->deferred))
		burst_finish(burst);
}

#endif
