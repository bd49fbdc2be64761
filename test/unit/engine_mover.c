// SPDX-License-Identifier: BSD-2-Clause
/* Arming links before a sleep, and handing an engine to and from waiters. */
#include "test/unit/sim.h"

/* Has the thread wake up and go back to sleep. */
static void disturb(struct fake_link *fake)
{
	fake_arrive(fake);
	sim_run(0);
}

TEST(engine_mover, input_just_before_the_arming_is_found)
{
	sim_open();

	struct fake_link *fake = fake_memory(), *last = fake_memory();

	fake->input_at_arming = true;
	disturb(fake);
	CU_ASSERT(!fake->input_at_arming && !fake->has_input);
	CU_ASSERT(fake->arming == ARM_FOR_SLEEP && last->arming == ARM_FOR_SLEEP);
}

TEST(engine_mover, a_store_that_crossed_the_arming_is_found_later)
{
	sim_open();

	struct fake_link *fake = fake_memory(), *other = fake_memory();

	fake->peer_has_no_fence = true;
	for (unsigned by_caller = 0; by_caller < 2; by_caller++) {
		fake_arrive(fake);
		sim_poll(by_caller);
		sim_run(arming_settles(0) / 2);
		/* Waking early must not lose the look. */
		if (!by_caller)
			disturb(other);
		fake->has_input = true;
		sim_run(arming_settles(0));
		CU_ASSERT(!fake->has_input);
		sim.wakes = 0;
		sim_run(SECONDS);
		CU_ASSERT(!sim.wakes);
	}
}

TEST(engine_mover, a_sleeper_drops_only_settled_links_of_many)
{
	struct engine *engine = sim_open();
	struct fake_link *fakes[40];

	sim_take_over();
	for (size_t i = 0; i < ARRAY_SIZE(fakes); i++)
		fakes[i] = fake_memory();
	fakes[0]->peer_has_no_fence = true;
	mover_apply(engine, WAITER_LEAVES_OTHERS_ASLEEP);
	sim_run(0);
	CU_ASSERT(engine->active_count == 1 && list_linked(&fakes[0]->link.polling.active));
	for (size_t i = 0; i < ARRAY_SIZE(fakes); i++) {
		CU_ASSERT(fakes[i]->arming == ARM_FOR_SLEEP);
		disturb(fakes[i]);
		CU_ASSERT(!fakes[i]->has_input);
	}
}

TEST(engine_mover, work_for_a_poll_wakes_the_mover)
{
	sim_open();

	struct fake_link *fake = fake_memory();
	struct waiter *waiter = sim_waiter();

	fake->has_input = true;
	engine_activate(&fake->link);
	sim_run(0);
	CU_ASSERT(!fake->has_input && sim.engine->active_count == 1);
	sim_take_over();
	sim_sleep(waiter);
	CU_ASSERT(!fd_is_readable(waiter->bell));
	engine_activate(&fake->link);
	CU_ASSERT(fd_is_readable(waiter->bell));
}

TEST(engine_mover, the_thread_spins_for_the_rest_of_a_transfer)
{
	sim_open();

	struct fake_link *fake = fake_memory();
	const int64_t start = clock_now();

	sim.sia.ia.spin_time = 30 * MICROSECONDS;
	engine_expect_more(&fake->link);
	disturb(fake);
	CU_ASSERT(clock_now() >= start + sim.sia.ia.spin_time && fake->arming == ARM_FOR_SLEEP);
	/* A spin that a request did not end would exceed the simulation's limit of wakes. */
	sim.sia.ia.spin_time = SECONDS;
	engine_expect_more(&fake->link);
	fake_serve_rdma(fake);
}

TEST(engine_mover, receipts_wake_the_thread_if_anything_needs_them)
{
	static struct cno cno;

	sim_open();

	struct fake_link *writer = fake_memory(), *idle = fake_memory(), *ending = fake_memory(),
			 *blocked = fake_memory(), *notifying = fake_memory();

	ending->link.life.state = LIFE_DRAINING;
	blocked->sep.ep.requests.tail++;
	notifying->sep.ep.requests.evd = sim_evd();
	notifying->sep.ep.requests.evd->cno = &cno;
	fake_serve_rdma(writer);
	CU_ASSERT(idle->arming == ARM_BUT_FOR_RECEIPTS);
	CU_ASSERT(ending->arming == ARM_FOR_SLEEP && blocked->arming == ARM_FOR_SLEEP);
	CU_ASSERT(notifying->arming == ARM_FOR_SLEEP);
	sim_run(lull_duration());
	CU_ASSERT(idle->arming == ARM_FOR_SLEEP);

	fake_serve_rdma(writer);
	sim_sleep(sim_waiter());
	CU_ASSERT(idle->arming == ARM_FOR_SLEEP);
}

TEST(engine_mover, a_caller_that_ends_the_lull_arms_the_links)
{
	sim_open();

	struct fake_link *fake = fake_memory();

	fake_serve_rdma(fake);
	fake_clock_advance(lull_duration());
	poller_dispatch(&sim.engine->poller);
	CU_ASSERT(fake->arming == ARM_FOR_SLEEP);
}

TEST(engine_mover, the_first_waiter_sleeps_on_the_descriptors)
{
	struct engine *engine = sim_open();
	struct fake_link *fake = fake_memory();
	struct waiter *aloof = sim_waiter(), *first = sim_waiter(), *second = sim_waiter();

	sim_take_over();
	sim_poll(MANY_POLLS);
	aloof->for_completions = false;
	CU_ASSERT(sim_sleep(aloof) == -1);
	for (int sleeps = 0; sleeps < 2; sleeps++) {
		CU_ASSERT(sim_sleep(first) == engine->poller.fd && sim_sleep(second) == -1);
		CU_ASSERT(engine->mover == MOVER_WAITER && fake->arming == ARM_FOR_SLEEP);
		CU_ASSERT(!fd_is_readable(first->bell));
	}
	engine_wait_end(second);
	CU_ASSERT(engine->mover == MOVER_WAITER);

	/* Its next poll must take what woke it. */
	struct fake_link *socket = fake_socket();

	fake_arrive(socket);
	sim_poll(1);
	CU_ASSERT(!socket->has_input);
	engine_wait_end(first);
	CU_ASSERT(engine->mover == MOVER_CALLERS && !engine->waiter);
}

TEST(engine_mover, a_waiter_with_more_to_do_does_not_sleep)
{
	sim_open();

	struct fake_link *fake = fake_memory();
	struct waiter *waiter = sim_waiter();

	sim_take_over();
	fake->input_at_arming = true;
	sim_sleep(waiter);
	CU_ASSERT(fd_is_readable(waiter->bell));
}

TEST(engine_mover, the_thread_serves_those_that_a_waiter_leaves_asleep)
{
	sim_open();

	struct fake_link *fake = fake_socket();
	struct waiter *first = sim_waiter();

	sim_take_over();
	sim_sleep(first);
	sim_sleep(sim_waiter());
	engine_wait_end(first);
	disturb(fake);
	CU_ASSERT(!fake->has_input);
	CU_ASSERT(sim_sleep(sim_waiter()) == sim.engine->poller.fd);
}

TEST(engine_mover, pollers_take_a_waiter_off_the_descriptors)
{
	struct engine *engine = sim_open();
	struct waiter *waiter = sim_waiter();

	sim_take_over();
	sim_sleep(waiter);
	/* That holds only against the thread. */
	engine->handover.not_before = NEVER;
	sim_poll(100);
	CU_ASSERT(engine->mover == MOVER_CALLERS && !engine->waiter);
	CU_ASSERT(fd_is_readable(waiter->bell) && sim_sleep(waiter) == -1);
}
