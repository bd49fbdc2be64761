// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/tcp/cork.h"

#define GAP_MAX (3 * MICROSECONDS)

enum {
	REQUEST_MAX = 1024,
	REQUESTS_PER_PACKET = 64,
	/* One empty poll between requests is a loop that collects its completions as it goes. */
	POLLS_MAX = 1,
	LENGTH_TO_CORK = 8,
	/* A burst this long gains more than its end can lose by waiting for the thread. */
	LENGTH_AFTER_ABANDON = 128,
};

bool burst_add(struct burst *burst, uint32_t bytes, unsigned polls, int64_t gap)
{
	if (bytes > REQUEST_MAX || polls > POLLS_MAX || gap > GAP_MAX)
		burst->length = 0;
	if (++burst->length > 2 * LENGTH_AFTER_ABANDON)
		burst->was_abandoned = false;
	return burst->length >= (burst->was_abandoned ? LENGTH_AFTER_ABANDON : LENGTH_TO_CORK) &&
	       burst->length % REQUESTS_PER_PACKET;
}

bool burst_survives_poll(unsigned polls)
{
	return polls < POLLS_MAX;
}

void burst_end(struct burst *burst, bool abandoned)
{
	burst->length = 0;
	burst->was_abandoned |= abandoned;
}
