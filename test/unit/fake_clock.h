/* SPDX-License-Identifier: BSD-2-Clause */
/* A clock that moves only when a test moves it. clock_now() and every timerfd follow it. */
#ifndef TEST_UNIT_FAKE_CLOCK_H
#define TEST_UNIT_FAKE_CLOCK_H

#include "dapl/os/sys.h"
#include "test/unit/unit.h"

void fake_clock_start(void);
/* Timers that are due by then are readable on return. */
void fake_clock_advance(int64_t time);
int64_t fake_clock_next_alarm(void);

/* The calls of sched_yield() by this thread since it last asked. */
unsigned count_yields(void);
bool fd_is_readable(int fd);

#endif
