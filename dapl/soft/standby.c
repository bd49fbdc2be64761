// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/standby.h"

#include <errno.h>
#include <sys/timerfd.h>

/* Input that callers stop polling for waits 0.8 ms at most. */
#define SHORTEST_PERIOD (50 * MICROSECONDS)
#define LONGEST_PERIOD (400 * MICROSECONDS)
#define POSTPONEMENT (700 * MICROSECONDS)
#define LAST_CALL (150 * MICROSECONDS)

int standby_init(struct standby *standby)
{
	standby->alarm = OWN_NEW_FD(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	return standby->alarm < 0 ? errno : 0;
}

void standby_fini(struct standby *standby)
{
	fd_close(&standby->alarm);
}

/* This also silences it. */
static void set_alarm(const struct standby *standby, int64_t time)
{
	timerfd_settime(standby->alarm, TFD_TIMER_ABSTIME,
			&(struct itimerspec){ .it_value = timespec_from(time) }, NULL);
}

/* After a postponement the count of polls says little, so the next period is short. */
static unsigned sleep_on_alarm(struct standby *standby, struct ia *ia, int64_t *next_period)
{
	const int64_t time = clock_now() + LONGEST_PERIOD;

	set_alarm(standby, time);
	standby->alarm_time = time;

	const unsigned woken = thread_sleep(ia, standby->alarm, NEVER);

	if (atomic_exchange(&standby->alarm_time, 0) != time)
		*next_period = SHORTEST_PERIOD;
	return woken & ~(unsigned)WOKEN_BY_OTHER;
}

unsigned standby_sleep(struct standby *standby, struct ia *ia)
{
	for (int64_t period = SHORTEST_PERIOD;;) {
		const unsigned polls = standby->polls;
		unsigned woken;

		if (period < LONGEST_PERIOD) {
			woken = thread_sleep(ia, -1, period);
			period *= 2;
		} else {
			woken = sleep_on_alarm(standby, ia, &period);
		}
		if (woken || polls == standby->polls)
			return woken;
		standby->look_due = true;
	}
}

void standby_note_look(struct standby *standby)
{
	int64_t time = atomic_load_explicit(&standby->alarm_time, memory_order_relaxed);
	const int64_t now = time ? clock_now() : 0;

	atomic_store_explicit(&standby->look_due, false, memory_order_relaxed);
	if (time && now > time - LAST_CALL &&
	    atomic_compare_exchange_strong(&standby->alarm_time, &time, now + POSTPONEMENT))
		set_alarm(standby, now + POSTPONEMENT);
}
