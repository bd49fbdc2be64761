// SPDX-License-Identifier: BSD-2-Clause
/*
 * Output that is held back for more to follow: a burst that one link has corked, and the receipt
 * that one link owes. A caller's next step lets it go or, if there is none, the thread does.
 */
#include <limits.h>

#include "dapl/soft/engine/state.h"

static void uncork(struct engine *engine, enum uncork_reason reason)
{
	struct link *link = engine->latest_poster;

	if (engine->is_corked)
		engine->is_corked =
			!link->ops->uncork(link, reason, polls_of(engine) - engine->polls_at_post);
}

static void send_receipt(struct engine *engine)
{
	struct link *link = engine->deferring;

	engine->deferring = NULL;
	if (link)
		link->ops->transmit(link);
}

void output_release(struct engine *engine, enum uncork_reason reason)
{
	uncork(engine, reason);
	if (reason == UNCORK_POLLED
		    ? !conversation_survives_polls(polls_of(engine) - engine->polls_at_deferral)
		    : reason != UNCORK_ABANDONED)
		send_receipt(engine);
}

void output_forget(struct engine *engine, struct link *link)
{
	if (engine->deferring == link)
		engine->deferring = NULL;
	if (engine->latest_poster == link) {
		uncork(engine, UNCORK_CLOSING);
		engine->latest_poster = NULL;
	}
}

static void receipt_overdue(struct timer *timer)
{
	send_receipt(container_of(timer, struct engine, receipt_timer));
}

/* Setting a timer costs microseconds, so it is left running for the receipts that follow. */
bool engine_defer_receipt(struct link *link)
{
	struct engine *engine = link->engine;

	if (!conversation_note_write(&link->polling.conversation, clock_now()) || engine->deferring)
		return false;
	engine->deferring = link;
	engine->polls_at_deferral = polls_of(engine);
	if (!timer_running(&engine->receipt_timer))
		timer_start(&engine->timers, &engine->receipt_timer, conversation_patience(),
			    receipt_overdue);
	return true;
}

static void transmit_or_cork(struct engine *engine, struct link *link, uint32_t length)
{
	const bool was_corked = engine->is_corked;
	const unsigned polls =
		engine->latest_poster == link ? polls_of(engine) - engine->polls_at_post : UINT_MAX;

	engine->latest_poster = link;
	engine->is_corked = link->ops->transmit_or_cork(link, length, polls,
							clock_now() - engine->time_at_post);
	/* The thread stands by to uncork what a caller leaves. Until then, the caller takes the
	 * input. */
	if (engine->is_corked) {
		count_poll(engine);
		mover_apply(engine, OUTPUT_CORKED);
	} else if (was_corked) {
		poll_beside_mover(engine);
	}
	/* Last, or that poll's system call would look like a pause of the caller's. */
	engine->polls_at_post = polls_of(engine);
	engine->time_at_post = clock_now();
}

void engine_transmit(struct link *link, uint32_t length)
{
	struct engine *engine = link->engine;

	assert_held(engine->lock);
	if (link->polling.conversation.written_at)
		conversation_note_post(&link->polling.conversation, clock_now());
	if (engine->deferring == link)
		engine->deferring = NULL;
	send_receipt(engine);
	if (engine->latest_poster != link)
		uncork(engine, UNCORK_NOW);
	if (link->ops->transmit_or_cork)
		transmit_or_cork(engine, link, length);
	else
		link->ops->transmit(link);
	/* What could not be sent may be waiting for a receipt. */
	if (unlikely(timer_running(&engine->lull)) && link->sent != queue_tail(&link->ep->requests))
		mover_rearm(engine);
}
