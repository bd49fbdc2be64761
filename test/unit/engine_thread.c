// SPDX-License-Identifier: BSD-2-Clause
/* When an engine's thread sleeps, stands by and takes over. */
#include "test/unit/sim.h"

#define POLL_GAP (20 * MICROSECONDS)

static void keep_polling(int polls)
{
	while (polls--) {
		sim_run(POLL_GAP);
		REQUIRE(sim.engine->mover == MOVER_CALLERS);
		sim_poll(1);
	}
}

static void nudge(struct fake_link *fake)
{
	engine_nudge(&fake->link, engine_doorbell(sim.engine));
	sim_run(0);
}

TEST(engine_thread, serves_at_once_and_otherwise_sleeps)
{
	sim_open();

	struct fake_link *const fakes[] = { fake_socket(), fake_memory() };

	for (size_t i = 0; i < ARRAY_SIZE(fakes); i++) {
		fake_arrive(fakes[i]);
		sim_run(0);
		CU_ASSERT(!fakes[i]->has_input);
	}
	sim.wakes = 0;
	sim_run(3600 * SECONDS);
	CU_ASSERT(!sim.wakes);
}

/* The runs end in each length of period, and at each point of one that was postponed. */
TEST(engine_thread, takes_over_in_time_after_any_run_of_polls)
{
	sim_open();

	struct fake_link *socket = fake_socket();

	for (int polls = 0; polls < 120; polls += 3) {
		sim_take_over();
		keep_polling(polls);
		fake_arrive(socket);
		sim_run(TAKEOVER_TIME);
		CU_ASSERT(!socket->has_input && sim.engine->mover == MOVER_THREAD);
	}
}

TEST(engine_thread, sleeps_on_while_callers_poll)
{
	sim_open();
	sim_take_over();
	keep_polling(100);
	sim.wakes = 0;
	keep_polling(200);
	CU_ASSERT(!sim.wakes);
}

TEST(engine_thread, replaces_a_waiter_that_is_held_up)
{
	sim_open();

	struct fake_link *fake = fake_memory();

	sim_take_over();
	sim_sleep(sim_waiter());
	fake_arrive(fake);
	sim_run(TAKEOVER_TIME);
	CU_ASSERT(!fake->has_input && fake->arming == ARM_FOR_SLEEP);
}

static void end_long_poll(void)
{
	count_poll(sim.engine);
}

TEST(engine_thread, a_long_poll_is_no_pause)
{
	sim_open();
	sim_take_over();
	sim.on_contention = end_long_poll;
	sim_run(standby_next_period(0));
	CU_ASSERT(!sim.on_contention && sim.engine->mover == MOVER_CALLERS);
}

TEST(engine_thread, a_nudge_or_a_recall_ends_any_period)
{
	struct engine *engine = sim_open();
	struct fake_link *fake = fake_socket();

	for (int round = 0; round < 4; round++) {
		sim_take_over();
		keep_polling(round % 2 ? 100 : 1);
		fake_arrive(fake);
		if (round < 2)
			nudge(fake);
		else
			mover_apply(engine, WAITER_LEAVES_OTHERS_ASLEEP);
		sim_run(0);
		CU_ASSERT(!fake->has_input && engine->mover == MOVER_THREAD);
	}
	nudge(fake);
	sim_take_over();
	CU_ASSERT(engine->mover == MOVER_CALLERS);
}

TEST(engine_thread, a_nudge_leaves_an_interrupted_poll_alone)
{
	struct engine *engine = sim_open();
	struct fake_link *fake = fake_socket();
	static struct owner_slot poller = { .inside = true };

	sim_take_over();
	engine->lock->bias = &poller;
	nudge(fake);
	CU_ASSERT(engine->mover == MOVER_CALLERS);
}

TEST(engine_thread, callers_that_leave_requests_lying_must_wait)
{
	struct engine *engine = sim_open();
	struct fake_link *const fakes[] = { fake_socket(), fake_memory() };

	/* What the thread has served is no credit to the callers. */
	for (int requests = 0; requests < 20; requests++)
		fake_serve_rdma(fakes[0]);
	for (size_t i = 0; i < ARRAY_SIZE(fakes); i++) {
		sim_take_over();
		fakes[i]->is_rdma = true;
		fake_arrive(fakes[i]);
		sim_poll(MANY_POLLS);
		nudge(fakes[i]);
		CU_ASSERT(handover_is_due(&engine->handover, clock_now()));
		sim_take_over();
		fake_arrive(fakes[i]);
		nudge(fakes[i]);
		CU_ASSERT(!handover_is_due(&engine->handover, clock_now()));
		sim_run(SECONDS);
	}
}

TEST(engine_thread, stops_while_it_stands_by)
{
	sim_open();
	sim_take_over();
	keep_polling(100);
	sim_close();
	/* A call with a stale handle still takes it. */
	CU_ASSERT(lock_try(&sim.sia.engines.slots[0].lock.lock));
}
