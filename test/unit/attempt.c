// SPDX-License-Identifier: BSD-2-Clause
/* When a connect times out, and when it is tried again. */
#include "dapl/core/attempt.h"

#include "test/unit/fake_clock.h"

static struct poller poller;
static struct timers timers;
static struct attempt attempt;

static void ignore(struct timer *timer)
{
	(void)timer;
}

static void start(void)
{
	fake_clock_start();
	REQUIRE(!poller_init(&poller) && !timers_init(&timers, &poller));
}

static void begin(DAT_TIMEOUT timeout)
{
	timer_stop(&timers, &attempt.timer);
	attempt.host_is_silent = true;
	attempt_begin(&attempt, timeout);
	CU_ASSERT(!attempt.host_is_silent);
}

static int64_t time_left(void)
{
	return timer_running(&attempt.timer) ? attempt.timer.deadline - clock_now() : NEVER;
}

TEST(attempt, the_timeout_runs_from_the_first_try)
{
	static const struct {
		DAT_TIMEOUT timeout;
		int64_t left;
	} rows[] = { { 0, NEVER }, { DAT_TIMEOUT_INFINITE, NEVER }, { 5000, 3 * MILLISECONDS } };

	start();
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		begin(rows[i].timeout);
		fake_clock_advance(2 * MILLISECONDS);
		attempt_watch(&timers, &attempt, ignore);
		CU_ASSERT_EQUAL(time_left(), rows[i].left);
	}
}

TEST(attempt, tries_thin_out_and_end_by_half_the_timeout)
{
	static const int64_t delays_ms[] = { 2, 4, 8, 16, 32, 64, 64, 64, 64, 64, 64 };
	static const struct {
		DAT_TIMEOUT timeout;
		size_t retries;
	} rows[] = { { 3999, 0 }, { 4000, 1 }, { 28000, 3 }, { 9000000, 11 }, { 0, 11 } };

	start();
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		begin(rows[i].timeout);
		for (size_t retry = 0; retry < rows[i].retries; retry++) {
			REQUIRE(attempt_retry(&timers, &attempt, ignore));
			REQUIRE(time_left() == delays_ms[retry] * MILLISECONDS);
			fake_clock_advance(time_left());
		}
		CU_ASSERT(!attempt_retry(&timers, &attempt, ignore));
	}
}
