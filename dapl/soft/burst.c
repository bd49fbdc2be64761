// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/burst.h"

#define GAP_MAX (3 * MICROSECONDS)

enum {
	REQUEST_MAX = 1024,
	REQUESTS_PER_PACKET = 64,
	LENGTH_USUAL = 8,
	/* A burst this long gains more than its end can lose by waiting for the thread. */
	LENGTH_AFTER_ABANDON = 128,
};

void burst_init(struct burst *burst)
{
	burst->length_needed = LENGTH_USUAL;
}

void burst_finish(struct burst *burst)
{
	if (burst->deferred)
		burst->link->ops->transmit(burst->link);
	if (burst->corked)
		burst->link->ops->uncork(burst->link);
	burst->deferred = false;
	burst->corked = false;
	burst->length = 0;
}

bool burst_begin_request(struct burst *burst, struct link *link, uint32_t length)
{
	if (link != burst->link)
		burst_finish(burst);
	else if (length > REQUEST_MAX ||
		 (burst->length && clock_now() - burst->last_time > GAP_MAX))
		burst->length = 0; /* this request takes the others with it */
	burst->link = link;
	burst->polls = 0;
	burst->length++;
	burst->corked =
		burst->length >= burst->length_needed && burst->length % REQUESTS_PER_PACKET;
	return burst->corked;
}

void burst_end_request(struct burst *burst)
{
	if (burst->length > 2 * LENGTH_AFTER_ABANDON)
		burst->length_needed = LENGTH_USUAL;
	burst->last_time = clock_now();
}

void burst_abandon(struct burst *burst)
{
	if (burst->corked)
		burst->length_needed = LENGTH_AFTER_ABANDON;
	burst_finish(burst);
}
