// SPDX-License-Identifier: BSD-2-Clause
/* Whatever a link holds back, a corked burst or a receipt, is let go by the next step. */
#include "test/unit/sim.h"

static void post(struct fake_link *fake)
{
	engine_transmit(&fake->link, 8);
}

static void poll_often(void)
{
	sim_poll(100);
}

static void begin_wait(void)
{
	struct waiter *waiter = sim_waiter();

	sim_sleep(waiter);
	engine_wait_end(waiter);
}

static void post_elsewhere(void)
{
	post(fake_socket());
}

static void post_in_memory(void)
{
	post(fake_memory());
}

static void stop_calling(void)
{
	sim_run(TAKEOVER_TIME);
}

static const struct {
	void (*take)(void);
	enum uncork_reason reason;
} steps[] = {
	{ poll_often, UNCORK_POLLED },	    { begin_wait, UNCORK_NOW },
	{ post_elsewhere, UNCORK_NOW },	    { post_in_memory, UNCORK_NOW },
	{ stop_calling, UNCORK_ABANDONED },
};

TEST(engine_output, each_next_step_uncorks)
{
	sim_open();

	struct fake_link *fake = fake_socket();

	fake->corks = true;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		stop_calling();
		post(fake);
		post(fake);
		REQUIRE(fake->is_corked);
		steps[i].take();
		CU_ASSERT(!fake->is_corked && fake->uncork_reason == steps[i].reason);
	}
}

TEST(engine_output, each_next_step_sends_the_receipt_once)
{
	sim_open();

	struct fake_link *fake = fake_socket();

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		fake_defer_receipt(fake);
		steps[i].take();
		CU_ASSERT(fake->transmits == 1);
		stop_calling();
		CU_ASSERT(fake->transmits == 1);
	}
}

TEST(engine_output, a_receipt_waits_for_the_answer)
{
	sim_open();

	struct fake_link *fake = fake_socket();

	sim_poll(100);
	stop_calling();
	fake_defer_receipt(fake);
	sim_poll(1);
	output_release(sim.engine, UNCORK_ABANDONED);
	CU_ASSERT(!fake->transmits);
	post(fake);
	stop_calling();
	CU_ASSERT(fake->transmits == 1);
}

TEST(engine_output, only_one_receipt_waits)
{
	sim_open();

	struct fake_link *first = fake_socket(), *second = fake_socket();

	fake_defer_receipt(second);
	post(second);
	fake_defer_receipt(first);
	CU_ASSERT(!engine_defer_receipt(&second->link));
	stop_calling();
	CU_ASSERT(first->transmits == 1);
}

TEST(engine_output, a_forgotten_link_is_left_alone)
{
	sim_open();

	struct fake_link *fake = fake_socket(), *other = fake_socket();

	fake->corks = true;
	fake_defer_receipt(fake);
	engine_forget(&other->link);
	CU_ASSERT(fake->is_corked && sim.engine->deferring);
	engine_forget(&fake->link);
	CU_ASSERT(!fake->is_corked && fake->uncork_reason == UNCORK_CLOSING);
	stop_calling();
	CU_ASSERT(!fake->transmits && !sim.engine->latest_poster);
}

TEST(engine_output, a_link_is_told_what_came_between_its_posts)
{
	sim_open();

	struct fake_link *fake = fake_socket();

	/* The count wraps on the way. */
	sim.engine->standby.polls = UINT_MAX - 2;
	fake->corks = fake->keeps_cork = true;
	post(fake);
	CU_ASSERT(fake->polls_told == UINT_MAX);
	sim_poll(3);
	CU_ASSERT(fake->is_corked && fake->polls_told == 2);
	fake_clock_advance(7);
	post(fake);
	CU_ASSERT(fake->polls_told == 3 && fake->gap_told == 7);
	post(fake);
	CU_ASSERT(fake->polls_told == 0 && fake->gap_told == 0);
}

/* The thread stands by for as long as the burst lasts, so nobody else would. */
TEST(engine_output, a_corked_burst_takes_the_input)
{
	sim_open();

	struct fake_link *fake = fake_socket(), *other = fake_socket();

	fake->corks = true;
	for (int posts = 0; posts < 50; posts++) {
		post(fake);
		sim_run(TAKEOVER_TIME / 40);
		REQUIRE(fake->is_corked);
	}
	fake_arrive(other);
	fake->corks = false;
	post(fake);
	CU_ASSERT(!other->has_input);
}

TEST(engine_output, a_post_that_must_wait_asks_for_receipts)
{
	sim_open();

	struct fake_link *fake = fake_memory();

	fake_serve_rdma(fake);
	fake->link.sent = ++fake->sep.ep.requests.tail;
	post(fake);
	CU_ASSERT(fake->transmits == 1 && fake->arming == ARM_BUT_FOR_RECEIPTS);
	fake->sep.ep.requests.tail++;
	post(fake);
	CU_ASSERT(fake->arming == ARM_FOR_SLEEP);
}
