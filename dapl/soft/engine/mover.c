// SPDX-License-Identifier: BSD-2-Clause
/*
 * Handing an engine from one mover to the next. While the mover sleeps, every link in memory is
 * armed; whoever disturbs that arms them again, or wakes the mover.
 */
#include "dapl/soft/engine/state.h"

static bool waiter_is_asleep(const struct engine *engine)
{
	return engine->waiter && engine->waiter->state == WAITER_ASLEEP;
}

static void wake_thread(struct engine *engine)
{
	engine->thread_asleep = false;
	bell_signal(engine->bell);
}

void mover_apply(struct engine *engine, enum mover_input input)
{
	const enum mover former = engine->mover, next = mover_next(former, input);

	assert_held(engine->lock);
	if (next == former)
		return;
	engine->mover = next;
	/* On the descriptors, it would be woken for each message that a caller takes. */
	if (next == MOVER_CALLERS && waiter_is_asleep(engine)) {
		waiter_wake(engine->waiter);
		engine->waiter = NULL;
	}
	if (former == MOVER_THREAD) {
		engine->rdma_served = 0;
		active_disarm(engine);
	}
	/* It must begin or end its standing by, unless it is awake and so about to look. */
	if (former == MOVER_THREAD ? engine->thread_asleep
				   : next == MOVER_THREAD && input != CALLERS_STOP)
		wake_thread(engine);
}

bool mover_is_asleep(const struct engine *engine)
{
	return engine->mover == MOVER_THREAD
		       ? engine->thread_asleep
		       : engine->mover == MOVER_WAITER && waiter_is_asleep(engine);
}

void mover_wake(struct engine *engine)
{
	if (engine->mover == MOVER_THREAD)
		wake_thread(engine);
	else
		waiter_wake(engine->waiter);
}

int64_t mover_prepare_sleep(struct engine *engine)
{
	if (!engine->active_count)
		return NEVER;
	return active_poll(engine) || clock_now() < engine->spin_until ? 0 : active_arm(engine);
}

void engine_keep_polling(struct link *link)
{
	active_add(link->engine, link);
}

void engine_activate(struct link *link)
{
	assert_held(link->engine->lock);
	active_add(link->engine, link);
	if (mover_is_asleep(link->engine))
		mover_wake(link->engine);
}

void engine_expect_more(struct link *link)
{
	link->engine->spin_until = clock_now() + link->sia->ia.spin_time;
}

void mover_rearm(struct engine *engine)
{
	if (mover_is_asleep(engine) && active_arm(engine) != NEVER)
		mover_wake(engine);
}

static void end_lull(struct timer *timer)
{
	mover_rearm(container_of(timer, struct engine, lull));
}

void engine_note_rdma(struct link *link)
{
	struct engine *engine = link->engine;

	engine->rdma_served++;
	/* The program may be waiting for this very request, on the processor that a spin takes. */
	engine->spin_until = 0;
	if (engine->mover == MOVER_THREAD && link->ops->arm && !timer_running(&engine->lull))
		timer_start(&engine->timers, &engine->lull, lull_duration(), end_lull);
}

/*
 * The first waiter sleeps on the descriptors, also while the thread is the mover: both are then
 * woken, and the waiter need not be woken by the thread in turn.
 */
int engine_wait_arm(struct waiter *waiter)
{
	struct engine *engine = engine_with_lock(waiter->ia, waiter->lock);

	if (!engine || !waiter->for_completions)
		return -1;
	output_release(engine, UNCORK_NOW);
	if (!waiter->armed) {
		list_append(&engine->sleepers, &waiter->transport_link);
		if (!engine->waiter)
			engine->waiter = waiter;
	}
	if (timer_running(&engine->lull))
		mover_rearm(engine);
	if (engine->waiter != waiter)
		return -1;
	mover_apply(engine, WAITER_SLEEPS);
	engine->looks.polls_left = 0;
	/* Even with more to do it passes through its sleep, to let in signals and threads. */
	if (engine->mover == MOVER_WAITER && !mover_prepare_sleep(engine) &&
	    waiter->state == WAITER_AWAKE)
		bell_signal(waiter->bell);
	return engine->poller.fd;
}

void engine_wait_end(struct waiter *waiter)
{
	struct engine *engine = engine_with_lock(waiter->ia, waiter->lock);

	list_remove(&waiter->transport_link);
	if (!engine || engine->waiter != waiter)
		return;
	engine->waiter = NULL;
	mover_apply(engine,
		    list_empty(&engine->sleepers) ? WAITER_LEAVES : WAITER_LEAVES_OTHERS_ASLEEP);
}
