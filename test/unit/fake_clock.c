// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/fake_clock.h"

#include <sched.h>
#include <sys/timerfd.h>

WRAP(clock_gettime);
WRAP(sched_yield);
WRAP(timerfd_settime);

static _Atomic int64_t now; /* 0 while the clock is the real one */
static int64_t alarms[256]; /* by descriptor; 0 for none */

int wrapped_clock_gettime(clockid_t clock, struct timespec *out)
{
	if (!now || clock != CLOCK_MONOTONIC)
		return real_clock_gettime(clock, out);
	*out = timespec_from(now);
	return 0;
}

static void ring_if_due(int fd)
{
	const struct itimerspec long_ago = { .it_value.tv_nsec = 1 };

	if (!alarms[fd] || alarms[fd] > now)
		return;
	alarms[fd] = 0;
	/* The kernel rings it from an interrupt, a moment later. */
	if (!real_timerfd_settime(fd, TFD_TIMER_ABSTIME, &long_ago, NULL))
		REQUIRE(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1) == 1);
}

int wrapped_timerfd_settime(int fd, int flags, const struct itimerspec *setting,
			    struct itimerspec *former)
{
	if (!now)
		return real_timerfd_settime(fd, flags, setting, former);
	REQUIRE(flags == TFD_TIMER_ABSTIME && (size_t)fd < ARRAY_SIZE(alarms));
	REQUIRE(!real_timerfd_settime(fd, 0, &(struct itimerspec){ 0 }, NULL));
	alarms[fd] = setting->it_value.tv_sec * SECONDS + setting->it_value.tv_nsec;
	ring_if_due(fd);
	return 0;
}

void fake_clock_start(void)
{
	now = clock_now();
}

void fake_clock_advance(int64_t time)
{
	now += time;
	for (int fd = 0; fd < (int)ARRAY_SIZE(alarms); fd++)
		ring_if_due(fd);
}

int64_t fake_clock_next_alarm(void)
{
	int64_t next = NEVER;

	for (size_t fd = 0; fd < ARRAY_SIZE(alarms); fd++)
		if (alarms[fd])
			next = MIN(next, alarms[fd]);
	return next;
}

static _Thread_local unsigned yields;

int wrapped_sched_yield(void)
{
	yields++;
	return real_sched_yield();
}

unsigned count_yields(void)
{
	const unsigned count = yields;

	yields = 0;
	return count;
}

bool fd_is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) == 1;
}
