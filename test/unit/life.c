// SPDX-License-Identifier: BSD-2-Clause
/* When a link ends, and whether as DISCONNECTED or as BROKEN, at exact positions and times. */
#include "test/unit/sim.h"

WRAP(ep_report);

enum {
	PATIENCE_SECONDS = 3,
	PEER_TIMEOUT_SECONDS = 7
};

static struct fake_link *fake;
static struct link *own;
static struct {
	unsigned count, handshakes_before;
	enum ep_input input;
	const char *reason;
} reports;
static unsigned handshakes;

void wrapped_ep_report(struct ep *ep, enum ep_input input, const char *reason)
{
	if (!own) {
		real_ep_report(ep, input, reason);
		return;
	}
	reports.count++;
	reports.handshakes_before = handshakes;
	reports.input = input;
	reports.reason = reason;
}

static void new_link(bool paced)
{
	if (!sim.engine) {
		sim_open();
		sim.sia.ia.peer_timeout = PEER_TIMEOUT_SECONDS;
		REQUIRE(!poller_init(&sim.sia.handshakes.poller));
	}
	fake = fake_socket();
	own = &fake->link;
	own->flow.paced = paced;
	reports.count = 0;
}

static void hear(enum notice kind, uint64_t position)
{
	const struct fragment notice = notice_of(kind, position);

	life_hear(own, &notice);
}

/* A message that has found no receive. */
static void hold_message(void)
{
	static struct list held[16], *next = held;

	list_append(&own->unexpected, next++);
	own->flow.held += 100;
}

static void deliver_message(void)
{
	list_pop(&own->unexpected);
	own->flow.held -= 100;
	own->flow.acted += 100;
	life_review(own);
}

static void queue_request(enum op op)
{
	struct work_queue *requests = &own->ep->requests;

	REQUIRE(queue_reserve(requests, 1, 1));
	*queue_at(requests, requests->tail++) =
		(struct work){ .op = op, .failure = DAT_DTO_ERR_FLUSHED };
}

static void drain(void)
{
	life_apply(own, LIFE_DRAIN);
	life_review(own);
}

static bool is_in(enum life_state state)
{
	REQUIRE(own->life.state == LIFE_ENDED || !list_linked(&own->life.report.link));
	return own->life.state == state;
}

/* Does the IA's thread's part. */
static bool ends_as(enum ep_input input)
{
	REQUIRE(is_in(LIFE_ENDED) && list_linked(&own->life.report.link));
	thread_serve_once(&sim.sia.ia);
	return reports.count == 1 && reports.input == input &&
	       !reports.reason == (input == EP_CLOSED);
}

static bool ends_after(int64_t time)
{
	sim_run(time - 1);
	if (is_in(LIFE_ENDED))
		return false;
	sim_run(1);
	return is_in(LIFE_ENDED);
}

TEST(life, a_drain_needs_evidence_of_both_directions)
{
	new_link(true);
	own->flow.completed = 500;
	own->flow.confirmed = 499;
	drain();
	CU_ASSERT(is_in(LIFE_DRAINING) && own->life.ends == 1 &&
		  own->flow.notices[NOTICE_DRAINING]);
	own->flow.confirmed++;
	own->ep->requests.tail++;
	life_review(own);
	CU_ASSERT(is_in(LIFE_DRAINING));
	own->ep->requests.head++;
	life_review(own);
	own->flow.acted = 299;
	hear(NOTICE_END, 300);
	CU_ASSERT(is_in(LIFE_DRAINED) && !own->flow.notices[NOTICE_ACTED]);
	own->flow.acted++;
	own->responses_tail++;
	life_review(own);
	CU_ASSERT(is_in(LIFE_DRAINED) && own->flow.notices[NOTICE_ACTED]);
	own->cursor.response++;
	life_review(own);
	CU_ASSERT(ends_as(EP_CLOSED) && own->life.ends == 1 && !fake->finishes);
}

TEST(life, without_notices_a_drain_awaits_its_probe_and_receives)
{
	new_link(false);
	own->may_probe = true;
	hold_message();
	drain();
	CU_ASSERT(is_in(LIFE_DRAINING));
	own->life.probe_answered = true;
	life_review(own);
	CU_ASSERT(is_in(LIFE_DRAINED) && !fake->finishes);
	deliver_message();
	CU_ASSERT(fake->finishes == 1);
	/* Patience is for receives, of which none is needed now. */
	sim_run(60 * SECONDS);
	CU_ASSERT(is_in(LIFE_DRAINED));

	new_link(false);
	life_review(own);
	CU_ASSERT(!fake->finishes);
	drain();
	CU_ASSERT(fake->finishes == 1);
}

TEST(life, a_peer_that_drains_takes_its_end_back)
{
	new_link(true);
	hear(NOTICE_END, 0);
	CU_ASSERT(is_in(LIFE_YIELDING) && own->life.has_yielded && own->life.ends == 1);
	hear(NOTICE_DRAINING, 0);
	drain();
	CU_ASSERT(is_in(LIFE_DRAINED) && own->life.has_yielded && own->life.ends == 2);
	hear(NOTICE_END, 0);
	CU_ASSERT(ends_as(EP_CLOSED));

	new_link(true);
	drain();
	CU_ASSERT(!own->life.has_yielded);
}

TEST(life, each_receive_renews_the_patience)
{
	static struct soft_srq shared;

	for (int by_srq = 0; by_srq < 2; by_srq++) {
		new_link(true);
		own->ep->srq = by_srq ? &shared.srq : NULL;
		hold_message();
		hold_message();
		life_peer_gone(own, NULL);
		sim_run(PATIENCE_SECONDS * SECONDS - 1);
		if (by_srq)
			shared.buffers.tail++;
		else
			deliver_message();
		sim_run(1 + SECONDS / 2);
		/* A review alone is no progress. */
		life_review(own);
		CU_ASSERT(ends_after(PATIENCE_SECONDS * SECONDS - SECONDS / 2) &&
			  ends_as(EP_FAILED));
	}
}

TEST(life, a_peer_that_drains_too_has_the_peer_timeout)
{
	static const struct {
		bool peer_drains, peer_goes;
		int seconds;
	} rows[] = {
		{ false, false, PATIENCE_SECONDS },
		{ true, false, PEER_TIMEOUT_SECONDS },
		{ true, true, PATIENCE_SECONDS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		new_link(true);
		own->flow.acted = 1000;
		hold_message();
		if (rows[i].peer_drains)
			hear(NOTICE_DRAINING, 0);
		drain();
		if (rows[i].peer_goes) {
			sim_run(5 * SECONDS / 2);
			life_peer_gone(own, NULL);
		}
		CU_ASSERT(ends_after(rows[i].seconds * SECONDS) && ends_as(EP_FAILED));
	}
}

TEST(life, a_goodbye_says_which_messages_must_be_delivered)
{
	for (int is_taken_back = 0; is_taken_back < 2; is_taken_back++) {
		new_link(true);
		hold_message();
		hold_message();
		hear(NOTICE_GOODBYE, 100);
		if (is_taken_back)
			hold_message();
		life_peer_gone(own, NULL);
		for (int due = is_taken_back ? 3 : 1; due; due--) {
			REQUIRE(is_in(LIFE_DELIVERING));
			deliver_message();
		}
		CU_ASSERT(ends_as(EP_CLOSED));
	}
}

TEST(life, what_was_under_way_decides_how_a_loss_ends)
{
	enum {
		UNPACED = 1,
		GOODBYE = 2,
		HEARD_END = 4,
		HALF_MESSAGE = 8,
		UNCONFIRMED_SEND = 16,
		UNANSWERED_READ = 32,
		CONFIRMED_WRITE = 64,
	};
	static const struct {
		unsigned facts;
		enum ep_input ending;
	} rows[] = {
		{ 0, EP_CLOSED },
		{ HALF_MESSAGE, EP_FAILED },
		{ HALF_MESSAGE | GOODBYE, EP_CLOSED },
		{ HALF_MESSAGE | HEARD_END, EP_CLOSED },
		{ UNCONFIRMED_SEND | GOODBYE, EP_FAILED },
		{ UNCONFIRMED_SEND | UNPACED, EP_CLOSED },
		{ UNANSWERED_READ, EP_FAILED },
		{ UNANSWERED_READ | GOODBYE, EP_CLOSED },
		{ CONFIRMED_WRITE, EP_CLOSED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const unsigned facts = rows[i].facts;

		new_link(!(facts & UNPACED));
		own->message_offset = facts & HALF_MESSAGE;
		own->flow.completed = !!(facts & UNCONFIRMED_SEND);
		if (facts & (UNANSWERED_READ | CONFIRMED_WRITE)) {
			queue_request(facts & UNANSWERED_READ ? OP_READ : OP_WRITE);
			own->flow.confirmed = 1000;
		}
		if (facts & (GOODBYE | HEARD_END))
			hear(facts & GOODBYE ? NOTICE_GOODBYE : NOTICE_END, 0);
		life_peer_gone(own, NULL);
		/* Nothing that comes later counts. */
		life_peer_gone(own, "late");
		hear(NOTICE_DRAINING, 0);
		CU_ASSERT(ends_as(rows[i].ending));
	}
}

TEST(life, the_first_failure_is_the_reason)
{
	static const char reason[] = "reset";

	new_link(true);
	own->flow.completed = 1;
	life_peer_gone(own, reason);
	CU_ASSERT(ends_as(EP_FAILED) && reports.reason == reason);
}

TEST(life, a_refusal_does_not_wait_for_ever)
{
	new_link(true);
	own->responses_tail++;
	link_refuse(own, FAULT_TOO_LONG, NULL);
	CU_ASSERT(ends_after(SECONDS) && own->ep->failure_reason == fault_describe(FAULT_TOO_LONG));
	CU_ASSERT(!list_linked(&own->life.report.link));
}

TEST(life, a_closed_link_has_nothing_pending)
{
	for (int has_ended = 0; has_ended < 2; has_ended++) {
		new_link(true);
		if (!has_ended)
			hold_message();
		life_peer_gone(own, NULL);
		life_close(own);
		CU_ASSERT(!sim.engine->timers.earliest && list_empty(&sim.sia.ia.thread.tasks));
	}
}

static void establish(struct watch *watch, uint32_t events)
{
	(void)events;
	bell_clear(watch->fd);
	handshakes++;
}

TEST(life, all_that_was_established_is_reported_before_an_end)
{
	struct watch watches[2 * POLLER_BATCH + 1];

	new_link(true);
	for (size_t i = 0; i < ARRAY_SIZE(watches); i++) {
		watches[i] = (struct watch){ bell_create(), establish };
		REQUIRE(!poller_add(&sim.sia.handshakes.poller, &watches[i], EPOLLIN));
		bell_signal(watches[i].fd);
	}
	life_peer_gone(own, NULL);
	CU_ASSERT(ends_as(EP_CLOSED) && reports.handshakes_before == ARRAY_SIZE(watches));
}
