// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/attempt.h"

#include "dapl/os/sys.h"

/* Programs tell their peer to connect just before they listen, and DAPL was slow enough for it. */
#define RETRY_TIME (500 * MILLISECONDS)
#define FIRST_RETRY_DELAY (2 * MILLISECONDS)
#define LONGEST_RETRY_DELAY (64 * MILLISECONDS)

void attempt_begin(struct attempt *attempt, DAT_TIMEOUT timeout)
{
	attempt->start = clock_now();
	/* No connect could meet a timeout of 0, so that means none. */
	attempt->deadline = !timeout || timeout == DAT_TIMEOUT_INFINITE
				    ? NEVER
				    : attempt->start + timeout * MICROSECONDS;
	attempt->retry_delay = FIRST_RETRY_DELAY;
	attempt->host_is_silent = false;
}

void attempt_watch(struct timers *timers, struct attempt *attempt,
		   void (*timed_out)(struct timer *timer))
{
	if (attempt->deadline != NEVER)
		timer_start(timers, &attempt->timer, attempt->deadline - clock_now(), timed_out);
}

bool attempt_retry(struct timers *timers, struct attempt *attempt,
		   void (*retry)(struct timer *timer))
{
	/* The last try needs time for its own refusal, or it would be reported as a timeout. */
	const int64_t last_chance =
		attempt->start + MIN(RETRY_TIME, (attempt->deadline - attempt->start) / 2);

	if (clock_now() + attempt->retry_delay > last_chance)
		return false;
	timer_start(timers, &attempt->timer, attempt->retry_delay, retry);
	attempt->retry_delay = MIN(2 * attempt->retry_delay, LONGEST_RETRY_DELAY);
	return true;
}
