// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/soft.h"

/* For responses to leave before a refusal. */
#define REFUSAL_TIME (1 * SECONDS)
#define TICK (1 * SECONDS)

enum {
	/* For each next receive, once the sender has gone or has been asked to stop. */
	PATIENCE_TICKS = 3
};

#define DROPPED "messages from the peer were dropped, as no receive was posted for them"

/* No input leads back to LIFE_OPEN, so a gap is no change. */
/* clang-format off */
#define WHILE_PEER_IS_THERE \
	[LIFE_PEER_GONE]	= LIFE_DELIVERING, \
	[LIFE_BAD_REQUEST]	= LIFE_REFUSING, \
	[LIFE_FAULT]		= LIFE_ENDED

static const enum life_state transitions[LIFE_STATES][LIFE_INPUTS] = {
	[LIFE_OPEN] = {
		[LIFE_DRAIN]		= LIFE_DRAINING,
		[LIFE_PEER_DONE]	= LIFE_YIELDING,
		WHILE_PEER_IS_THERE,
	},
	[LIFE_DRAINING] = {
		[LIFE_CONFIRMED]	= LIFE_DRAINED,
		WHILE_PEER_IS_THERE,
	},
	[LIFE_DRAINED] = {
		[LIFE_PEER_DONE]	= LIFE_ENDED,
		[LIFE_OUT_OF_TIME]	= LIFE_ENDED,
		WHILE_PEER_IS_THERE,
	},
	[LIFE_YIELDING] = {
		[LIFE_DRAIN]		= LIFE_DRAINING,
		WHILE_PEER_IS_THERE,
	},
	[LIFE_REFUSING] = {
		[LIFE_PEER_GONE]	= LIFE_ENDED,
		[LIFE_OUT_OF_TIME]	= LIFE_ENDED,
		[LIFE_FAULT]		= LIFE_ENDED,
	},
	[LIFE_DELIVERING] = {
		[LIFE_DELIVERED]	= LIFE_ENDED,
		[LIFE_OUT_OF_TIME]	= LIFE_ENDED,
		[LIFE_FAULT]		= LIFE_ENDED,
	},
};
/* clang-format on */

static struct link *link_timed(struct timer *timer)
{
	return container_of(timer, struct link, life.timer);
}

static void start_timer(struct link *link, int64_t delay, void (*expired)(struct timer *timer))
{
	timer_start(engine_timers(link->engine), &link->life.timer, delay, expired);
}

static void note_failure(struct link *link, const char *failure)
{
	if (!link->life.failure)
		link->life.failure = failure;
}

static void report_end(struct task *task)
{
	struct link *link = container_of(task, struct link, life.report);
	struct ep *ep = link->ep;

	/* Programs count on hearing of what their peer established before what it then ended. */
	while (poller_dispatch(&link->sia->handshakes.poller) == POLLER_BATCH)
		;

	ENGINE_SCOPE(link->engine);

	if (link->message_offset && !life_heard_goodbye(link) && link->life.peer == PEER_GOES_ON)
		note_failure(link, fault_describe(FAULT_CUT));
	ep_report(ep, link->life.failure ? EP_FAILED : EP_CLOSED, link->life.failure);
}

static void refusal_overdue(struct timer *timer)
{
	life_apply(link_timed(timer), LIFE_OUT_OF_TIME);
}

void life_apply(struct link *link, enum life_input input)
{
	struct life *life = &link->life;
	const enum life_state next = transitions[life->state][input];

	if (next == LIFE_OPEN)
		return;
	life->state = next;
	timer_stop(engine_timers(link->engine), &life->timer);
	life->has_yielded |= next == LIFE_YIELDING;
	if (next == LIFE_DRAINING || next == LIFE_YIELDING)
		life->ends++;
	if (next == LIFE_DRAINING)
		flow_queue_notice(link, NOTICE_DRAINING);
	else if (next == LIFE_REFUSING)
		start_timer(link, REFUSAL_TIME, refusal_overdue);
	else if (next == LIFE_ENDED && link->fault)
		ep_fail_later(link->ep, fault_describe(link->fault));
	else if (next == LIFE_ENDED)
		thread_defer(&link->sia->ia, &life->report, report_end);
}

void life_close(struct link *link)
{
	timer_stop(engine_timers(link->engine), &link->life.timer);
	thread_cancel(&link->sia->ia, &link->life.report);
}

/* A buffer for an SRQ counts whichever link gets it: each has its turn. */
static uint64_t progress_of(const struct link *link)
{
	struct srq *srq = link->ep->srq;

	return link->flow.acted + (srq ? queue_tail(&soft_srq(srq)->buffers) : 0);
}

static void tick(struct timer *timer)
{
	struct link *link = link_timed(timer);
	struct life *life = &link->life;
	const uint64_t progress = progress_of(link);
	/* A sender that waits for us in a graceful disconnect of its own is in no hurry. */
	const bool peer_waits = life->peer_drains && life->state == LIFE_DRAINED;

	life->idle_ticks = progress == life->progress_seen ? life->idle_ticks + 1 : 0;
	life->progress_seen = progress;
	if (list_empty(&link->unexpected))
		return;
	if (life->idle_ticks <
	    (peer_waits ? (unsigned)link->sia->ia.peer_timeout : PATIENCE_TICKS)) {
		start_timer(link, TICK, tick);
		return;
	}
	note_failure(link, DROPPED);
	life_apply(link, LIFE_OUT_OF_TIME);
}

static void await_receives(struct link *link)
{
	if (timer_running(&link->life.timer))
		return;
	link->life.idle_ticks = 0;
	link->life.progress_seen = progress_of(link);
	start_timer(link, TICK, tick);
}

static bool requests_are_confirmed(const struct link *link)
{
	if (queue_count(&link->ep->requests))
		return false;
	return link->flow.paced ? link->flow.confirmed >= link->flow.completed
				: link->life.probe_answered || !link->may_probe;
}

/* What follows the peer's last completed request has been flushed there. */
static bool all_is_delivered(const struct link *link)
{
	return list_empty(&link->unexpected) ||
	       (life_heard_goodbye(link) && link->flow.acted >= link->life.promised);
}

void life_review(struct link *link)
{
	struct life *life = &link->life;

	if (life->peer == PEER_HAS_ENDED && link->flow.acted >= life->promised) {
		life->peer = PEER_IS_DONE;
		flow_queue_notice(link, NOTICE_ACTED);
	}
	if (life->state == LIFE_DRAINING && requests_are_confirmed(link))
		life_apply(link, LIFE_CONFIRMED);
	if (life->peer == PEER_IS_DONE && !outbound_owes(link))
		life_apply(link, LIFE_PEER_DONE);
	if (life->state == LIFE_DELIVERING && all_is_delivered(link))
		life_apply(link, LIFE_DELIVERED);
	if (life->state != LIFE_DRAINED && life->state != LIFE_DELIVERING)
		return;
	if (!list_empty(&link->unexpected))
		await_receives(link);
	else if (!link->flow.paced)
		link->ops->finish(link);
}

void life_hear(struct link *link, const struct fragment *notice)
{
	struct life *life = &link->life;

	if (life->state == LIFE_ENDED)
		return;
	if (notice->key == NOTICE_DRAINING) {
		life->peer_drains = true;
		life->peer = PEER_GOES_ON;
	} else if (notice->key == NOTICE_END) {
		life->promised = notice->address;
		life->peer = PEER_HAS_ENDED;
	} else if (notice->key == NOTICE_GOODBYE) {
		life->promised = notice->address;
		life->peer_said_goodbye = true;
		life->goodbye_at = link->flow.acted + link->flow.held;
	}
	life_review(link);
}

bool life_heard_goodbye(const struct link *link)
{
	return link->life.peer_said_goodbye &&
	       link->life.goodbye_at == link->flow.acted + link->flow.held;
}

void life_peer_gone(struct link *link, const char *lasting_failure)
{
	const struct flow *flow = &link->flow;

	if (link_is_mute(link))
		return;
	note_failure(link, lasting_failure);
	life_apply(link, LIFE_PEER_GONE);
	if (flow->paced && !link->fault) {
		outbound_settle_confirmed(link);
		if (flow->confirmed < flow->completed)
			note_failure(link, UNCONFIRMED);
		if (queue_count(&link->ep->requests) && !life_heard_goodbye(link))
			note_failure(link, fault_describe(FAULT_CUT));
	}
	life_review(link);
}
