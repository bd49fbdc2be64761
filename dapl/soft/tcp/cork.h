/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When small requests that follow hard on each other share packets: the kernel is told that more
 * follows. Only a long burst is treated so, and never a lone request. These are pure functions.
 */
#ifndef DAPL_SOFT_TCP_CORK_H
#define DAPL_SOFT_TCP_CORK_H

#include "dapl/os/sys.h"

/* Ready when zeroed. */
struct burst {
	uint32_t length;
	bool was_abandoned; /* so the next must be far longer to be corked */
};

/* Counts a request, so many polls and so long after the one before. True if it may wait for the
 * next. */
bool burst_add(struct burst *burst, uint32_t bytes, unsigned polls, int64_t gap);
/* Whether the burst goes on, after this many polls have already followed its last request. */
bool burst_survives_poll(unsigned polls);
/* It is abandoned if its caller has left, so that what was corked had to wait for the thread. */
void burst_end(struct burst *burst, bool abandoned);

#endif
