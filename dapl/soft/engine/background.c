// SPDX-License-Identifier: BSD-2-Clause
/*
 * An engine's thread. As the mover it sleeps on the descriptors. Otherwise it stands by without the
 * lock, and takes over once a period has seen no poll. So it also replaces a caller or a waiter
 * that is in a signal handler, or that the scheduler has set aside.
 */
#include <errno.h>
#include <sys/timerfd.h>

#include "dapl/soft/engine/state.h"

/* True if the other descriptor, which may be -1, is ready. */
static bool sleep_on(struct engine *engine, int fd, int64_t timeout)
{
	struct pollfd fds[] = { { .fd = engine->bell, .events = POLLIN },
				{ .fd = fd, .events = POLLIN },
				{ .fd = engine->standby.doorbell.fd, .events = POLLIN } };

	fds_await(fds, ARRAY_SIZE(fds), timeout, NULL);
	if (fds[0].revents)
		bell_clear(engine->bell);
	if (fds[2].revents)
		doorbell_clear(&engine->standby.doorbell);
	/* A caller that is in the middle of a poll has only been interrupted. */
	engine->standby.is_nudged = fds[2].revents && !bias_is_in_use(engine->lock);
	return fds[1].revents;
}

uint64_t engine_doorbell(const struct engine *engine)
{
	return engine->standby.doorbell.name;
}

void engine_nudge(struct link *link, uint64_t doorbell)
{
	doorbell_ring(&link->engine->standby.doorbell, doorbell);
}

static void move_data(struct engine *engine)
{
	output_release(engine, UNCORK_ABANDONED);

	const int64_t timeout = mover_prepare_sleep(engine);

	engine->thread_asleep = timeout != 0;
	lock_release_and_give_way(engine->lock);

	const bool has_input = sleep_on(engine, engine->poller.fd, timeout);

	lock_acquire(engine->lock);
	engine->thread_asleep = false;
	if (has_input && engine->mover == MOVER_THREAD)
		poller_dispatch(&engine->poller);
}

/* This also silences it. */
static void set_alarm(const struct standby *standby, int64_t time)
{
	timerfd_settime(standby->alarm, TFD_TIMER_ABSTIME,
			&(struct itimerspec){ .it_value = timespec_from(time) }, NULL);
}

void standby_note_look(struct standby *standby)
{
	int64_t end = atomic_load_explicit(&standby->end, memory_order_relaxed);
	const int64_t later = end ? standby_postpone(end, clock_now()) : 0;

	atomic_store_explicit(&standby->look_due, false, memory_order_relaxed);
	if (later != end && atomic_compare_exchange_strong(&standby->end, &end, later))
		set_alarm(standby, later);
}

static bool is_recalled(const struct engine *engine)
{
	return engine->mover == MOVER_THREAD || engine->stopping || engine->standby.is_nudged;
}

/* Returns whether callers postponed the end of the period. */
static bool sleep_for_period(struct engine *engine, int64_t period)
{
	struct standby *standby = &engine->standby;
	const int64_t end = clock_now() + period;

	if (!standby_may_be_postponed(period)) {
		for (int64_t left = period; left > 0 && !is_recalled(engine);
		     left = end - clock_now())
			sleep_on(engine, -1, left);
		return false;
	}
	set_alarm(standby, end);
	standby->end = end;
	while (!is_recalled(engine) && !sleep_on(engine, standby->alarm, NEVER))
		;
	return atomic_exchange(&standby->end, 0) != end;
}

/* Returns the count of polls at which it has stopped, or has been recalled. */
static unsigned await_stop_of_polls(struct engine *engine)
{
	struct standby *standby = &engine->standby;

	for (int64_t period = 0;;) {
		const unsigned polls = standby->polls;

		period = standby_next_period(period);
		/* The polls that postponed a period may be long past, so a short one follows. */
		if (sleep_for_period(engine, period))
			period = 0;
		if (is_recalled(engine) || polls == standby->polls)
			return polls;
		standby->look_due = true;
	}
}

static void take_over(struct engine *engine)
{
	const uint32_t served = engine->rdma_served;

	mover_apply(engine, CALLERS_STOP);
	poller_dispatch(&engine->poller);
	active_poll(engine);
	handover_end(&engine->handover, served, engine->rdma_served - served, clock_now());
}

/* A peer has waited for the callers long enough. */
static void answer_nudge(struct engine *engine)
{
	engine->standby.is_nudged = false;
	if (engine->mover != MOVER_THREAD)
		take_over(engine);
}

static void stand_by(struct engine *engine)
{
	lock_release_and_give_way(engine->lock);

	const unsigned polls = await_stop_of_polls(engine);

	/* A caller may have been inside one long poll, which counts when it ends too. */
	lock_acquire(engine->lock);
	if (!is_recalled(engine) && polls == engine->standby.polls)
		take_over(engine);
}

static void *thread_main(void *argument)
{
	struct engine *engine = argument;

	pthread_setname_np(pthread_self(), "dapple-engine");
	thread_ask_for_short_slices();
	lock_acquire(engine->lock);
	while (!engine->stopping) {
		if (engine->standby.is_nudged)
			answer_nudge(engine);
		else if (engine->mover == MOVER_THREAD)
			move_data(engine);
		else
			stand_by(engine);
	}
	lock_release(engine->lock);
	return NULL;
}

static void close_descriptors(struct engine *engine)
{
	fd_close(&engine->bell);
	fd_close(&engine->standby.alarm);
	fd_close(&engine->standby.doorbell.fd);
}

int engine_thread_start(struct engine *engine)
{
	engine->standby.doorbell.fd = -1;
	if (engine->sia->options.shared_memory)
		doorbell_open(&engine->standby.doorbell);
	engine->standby.alarm =
		OWN_NEW_FD(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	engine->bell = engine->standby.alarm < 0 ? -1 : bell_create();

	const int error = engine->bell < 0 ? errno
					   : thread_spawn_for(&engine->sia->ia, &engine->thread,
							      thread_main, engine);

	if (error)
		close_descriptors(engine);
	return error;
}

void engine_thread_stop(struct engine *engine)
{
	engine->stopping = true;
	bell_signal(engine->bell);
	pthread_join(engine->thread, NULL);
	close_descriptors(engine);
}
