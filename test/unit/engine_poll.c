// SPDX-License-Identifier: BSD-2-Clause
/* What a caller's poll takes in by itself, with no help from the engine's thread. */
#include "test/unit/sim.h"

static bool polls_take(struct fake_link *fake, unsigned polls)
{
	fake_arrive(fake);
	sim_poll(polls);
	return !fake->has_input;
}

static DAT_RETURN dequeue(struct evd *evd)
{
	DAT_EVENT event;

	lock_leave(sim.engine->lock);

	const DAT_RETURN ret = engine_dequeue(evd, &event);

	lock_enter(sim.engine->lock);
	return ret;
}

static struct fake_link *hot_socket(void)
{
	struct fake_link *fake = fake_socket();

	REQUIRE(polls_take(fake, 1) && polls_take(fake, 1) && sim.engine->hot == &fake->link);
	return fake;
}

TEST(engine_poll, one_dequeue_returns_what_has_come)
{
	sim_open();

	struct fake_link *const fakes[] = { fake_socket(), fake_memory() };

	for (int round = 0; round < 2; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(fakes); i++) {
			fakes[i]->completes = true;
			fake_arrive(fakes[i]);
			CU_ASSERT(dequeue(sim.evd) == DAT_SUCCESS);
		}
		sim_take_over();
		sim.engine->looks.polls_left = 0;
	}
	CU_ASSERT(dequeue(sim.evd) == DAT_QUEUE_EMPTY);
}

TEST(engine_poll, a_dequeue_checks_its_evd)
{
	sim_open();

	struct fake_link *fake = fake_socket();
	struct evd *unused = sim_evd();

	CU_ASSERT(dequeue(unused) == DAT_QUEUE_EMPTY);
	CU_ASSERT(engine_dequeue(&fake->sep, &(DAT_EVENT){ 0 }) == BAD_HANDLE_AT(1));
	sim.evd->threshold = 1;
	CU_ASSERT(DAT_GET_TYPE(dequeue(sim.evd)) == DAT_INVALID_STATE);
}

/* Under a real-time policy, a peer on the same processor runs only then. */
TEST(engine_poll, empty_dequeues_yield_now_and_then)
{
	sim_open();
	lock_leave(sim.engine->lock);
	for (int in_memory = 0; in_memory < 2; in_memory++) {
		for (int polls = 0; polls < IDLENESS_TO_YIELD; polls++)
			REQUIRE(engine_dequeue(sim.evd, &(DAT_EVENT){ 0 }) == DAT_QUEUE_EMPTY);

		const unsigned yields = count_yields();

		CU_ASSERT(yields > 0 && yields <= IDLENESS_OF_SYSTEM_CALL);
		lock_enter(sim.engine->lock);
		fake_memory();
		lock_leave(sim.engine->lock);
	}
}

TEST(engine_poll, each_poll_takes_all_sockets_unless_one_is_hot)
{
	sim_open();

	struct fake_link *const fakes[] = { fake_socket(), fake_socket() };

	for (unsigned round = 0; round < 40; round++) {
		sim_poll(round);
		CU_ASSERT(polls_take(fakes[round % 2], 1));
	}
}

TEST(engine_poll, a_hot_socket_starves_no_other)
{
	sim_open();

	struct fake_link *other = fake_socket(), *hot = hot_socket();

	fake_arrive(other);
	for (int polls = 0; polls < 100 && other->has_input; polls++)
		CU_ASSERT(polls_take(hot, 1));
	CU_ASSERT(!other->has_input);
}

TEST(engine_poll, links_in_memory_starve_no_socket)
{
	sim_open();

	struct fake_link *socket = fake_socket(), *memory = fake_memory();

	sim_take_over();
	sim_poll(MANY_POLLS);
	CU_ASSERT(polls_take(memory, 1));
	CU_ASSERT(polls_take(socket, MANY_POLLS));
}

/* A caller that polls seldom would take long to count down to its next look. */
TEST(engine_poll, slow_polls_look_once_in_each_period)
{
	sim_open();

	struct fake_link *socket = fake_socket();

	fake_memory();
	sim_take_over();
	sim_poll(MANY_POLLS);
	REQUIRE(sim.engine->looks.polls_left > 20);
	fake_arrive(socket);
	for (int polls = 0; polls < 20; polls++) {
		sim_poll(1);
		sim_run(TAKEOVER_TIME / 20);
	}
	CU_ASSERT(!socket->has_input && sim.engine->mover == MOVER_CALLERS);
}

TEST(engine_poll, a_forgotten_link_is_left_alone)
{
	sim_open();

	struct fake_link *hot = hot_socket(), *memory = fake_memory(), *kept = fake_memory();

	hot->receives = 0;
	engine_forget(&hot->link);
	sim_poll(1);
	memory->receives = 0;
	engine_forget(&memory->link);
	engine_forget(&memory->link);
	sim_poll(MANY_POLLS);
	CU_ASSERT(!hot->receives && !memory->receives);
	CU_ASSERT(sim.engine->active_count == 1 && polls_take(kept, 1));
}

TEST(engine_poll, a_poll_beside_a_sleeper_leaves_links_armed)
{
	sim_open();

	struct fake_link *fake = fake_memory();

	/* Some of these polls look at the descriptors, and some do not. */
	for (unsigned round = 0; round < 8; round++) {
		CU_ASSERT(polls_take(fake, 1) && fake->arming == ARM_FOR_SLEEP);
		sim_poll(round);
	}
	/* A signal whose input has been taken already. */
	sim_run(0);
	fake_arrive(fake);
	fake->has_input = false;
	sim.engine->looks.polls_left = 0;
	sim_poll(1);
	CU_ASSERT(fake->arming == ARM_FOR_SLEEP);
}

TEST(engine_poll, a_run_of_polls_takes_over)
{
	struct engine *engine = sim_open();
	struct fake_link *fake = fake_memory();

	sim_poll(1);
	CU_ASSERT(engine->mover == MOVER_THREAD);
	engine->handover.not_before = clock_now() + SECONDS;
	sim_poll(MANY_POLLS);
	CU_ASSERT(engine->mover == MOVER_THREAD);
	sim_run(SECONDS);
	sim_poll(MANY_POLLS);
	CU_ASSERT(engine->mover == MOVER_CALLERS && fake->arming == ARM_NOT);
}

/* A caller that goes on to sleep in an epoll of its own would leave the engine without a mover. */
TEST(engine_poll, only_a_wait_takes_over_through_a_cno)
{
	static const struct {
		bool by_evd, has_fd, has_waiter, takes_over;
	} rows[] = {
		{ true, false, false, false }, { true, false, true, true },
		{ false, true, false, false }, { false, true, true, true },
		{ false, false, false, true },
	};
	static struct cno cno;
	struct engine *engine = sim_open();
	struct fake_link *fake = fake_socket();
	struct list waiter = { 0 };

	sim_list(&cno.obj, DAT_HANDLE_TYPE_CNO);
	waiters_init(&cno.waiters);
	cno.wait_lock = &sim.sia.ia.lock;
	engine_poll_cno(&cno);
	cno.wait_lock = engine->lock;
	sim.evd->cno = &cno;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		cno.fd = rows[i].has_fd ? 0 : -1;
		sim.evd->threshold = rows[i].has_waiter;
		if (rows[i].has_waiter)
			list_append(&cno.waiters.list, &waiter);
		fake->corks = true;
		engine_transmit(&fake->link, 8);
		mover_apply(engine, CALLERS_STOP);
		fake_arrive(fake);
		for (int polls = 0; polls < 100; polls++)
			rows[i].by_evd ? engine_poll_evd(sim.evd) : engine_poll_cno(&cno);
		CU_ASSERT(!fake->has_input && !fake->is_corked);
		CU_ASSERT((engine->mover == MOVER_CALLERS) == rows[i].takes_over);
		list_remove(&waiter);
	}
}

TEST(engine_poll, a_query_takes_the_receipts_that_woke_nobody)
{
	sim_open();

	struct fake_link *fake = fake_memory();

	fake_serve_rdma(fake);
	fake->has_input = true;
	engine_sync_ep(&fake->sep.ep);
	CU_ASSERT(!fake->has_input);
}

TEST(engine_poll, idle_links_are_armed_and_come_back)
{
	struct engine *engine = sim_open();
	struct fake_link *fakes[40];

	sim_take_over();
	/* The count of rounds wraps on the way. */
	engine->rounds = UINT32_MAX - 100;
	for (size_t i = 0; i < ARRAY_SIZE(fakes); i++)
		fakes[i] = fake_memory();
	fakes[1]->input_at_arming = true;
	fakes[2]->peer_has_no_fence = true;
	sim_poll(50);
	CU_ASSERT(engine->active_count == ARRAY_SIZE(fakes));
	for (int polls = 0; polls < MANY_POLLS; polls++)
		REQUIRE(polls_take(fakes[0], 1) && fakes[0]->arming == ARM_NOT);
	CU_ASSERT(!fakes[1]->input_at_arming && !fakes[1]->has_input);
	/* Its peer may have missed the arming. */
	CU_ASSERT(list_linked(&fakes[2]->link.polling.active));
	for (size_t i = 3; i < ARRAY_SIZE(fakes); i++)
		CU_ASSERT(!list_linked(&fakes[i]->link.polling.active) &&
			  fakes[i]->arming == ARM_WHILE_POLLING);
	CU_ASSERT(polls_take(fakes[3], MANY_POLLS));
}
