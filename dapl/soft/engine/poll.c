// SPDX-License-Identifier: BSD-2-Clause
/* The data that callers move: by a dequeue, within a wait, and with a post. */
#include <limits.h>
#include <sched.h>

#include "dapl/soft/engine/state.h"

static ALWAYS_INLINE unsigned polls_of(const struct engine *engine)
{
	return atomic_load_explicit(&engine->standby.polls, memory_order_relaxed);
}

/* Shows the thread that callers are at work. */
static ALWAYS_INLINE void count_poll(struct engine *engine)
{
	atomic_store_explicit(&engine->standby.polls, polls_of(engine) + 1, memory_order_relaxed);
}

void engine_uncork(struct engine *engine, enum uncork_reason reason)
{
	struct link *link = engine->latest_poster;

	if (engine->is_corked)
		engine->is_corked =
			!link->ops->uncork(link, reason, polls_of(engine) - engine->polls_at_post);
}

static void note_traffic(struct engine *engine, struct link *socket_link)
{
	engine->hot = socket_link == engine->latest ? socket_link : NULL;
	engine->latest = socket_link;
	engine->idleness = 0;
}

void engine_note_traffic(struct link *link)
{
	assert_held(link->engine->lock);
	note_traffic(link->engine, link);
}

void engine_forget(struct link *link)
{
	struct engine *engine = link->engine;

	assert_held(engine->lock);
	active_remove(engine, link);
	if (engine->latest_poster == link) {
		engine_uncork(engine, UNCORK_CLOSING);
		engine->latest_poster = NULL;
	}
	if (engine->latest == link)
		note_traffic(engine, NULL);
}

int engine_watch(struct link *link, uint32_t events,
		 void (*ready)(struct watch *watch, uint32_t events))
{
	assert_held(link->engine->lock);
	return socket_watch(&link->socket, &link->engine->poller, events, ready);
}

static NOINLINE bool look_at_descriptors(struct engine *engine)
{
	const bool found = poller_dispatch(&engine->poller);

	standby_note_look(&engine->standby);
	engine->idleness += IDLENESS_OF_SYSTEM_CALL;
	looks_plan(&engine->looks, found, engine->active_count, engine->hot != NULL);
	if (engine->mover == MOVER_CALLERS)
		active_sweep(engine);
	return found;
}

/* True if it may have taken a signal or a part of the input, and so left a link unarmed. */
static ALWAYS_INLINE bool poll_links(struct engine *engine)
{
	bool found = false;

	assert_held(engine->lock);
	if (unlikely(!engine->looks.polls_left ||
		     atomic_load_explicit(&engine->standby.look_due, memory_order_relaxed))) {
		found = look_at_descriptors(engine);
	} else {
		engine->looks.polls_left--;
		engine->idleness += engine->hot ? IDLENESS_OF_SYSTEM_CALL : IDLENESS_OF_POLL;
		if (engine->hot)
			engine->hot->ops->receive(engine->hot);
	}
	if (!active_poll(engine))
		return found;
	note_traffic(engine, NULL);
	return true;
}

/* A mover that is asleep sleeps on through this, so the links must be left armed. */
static NOINLINE void poll_beside_mover(struct engine *engine)
{
	if (poll_links(engine) && mover_is_asleep(engine) && active_arm(engine) != NEVER)
		mover_wake(engine);
}

static NOINLINE void poll_to_take_over(struct engine *engine)
{
	if (handover_note_poll(&engine->handover) &&
	    (engine->mover == MOVER_WAITER || handover_is_due(&engine->handover, clock_now())))
		mover_apply(engine, CALLERS_PERSIST);
	poll_beside_mover(engine);
}

static ALWAYS_INLINE void poll_as_caller(struct engine *engine)
{
	if (unlikely(engine->is_corked))
		engine_uncork(engine, UNCORK_POLLED);
	if (likely(atomic_load_explicit(&engine->mover, memory_order_relaxed) == MOVER_CALLERS))
		poll_links(engine);
	else
		poll_to_take_over(engine);
	count_poll(engine);
}

/* A caller that is about to sleep on a CNO, perhaps in an epoll of its own, must not take over. */
static NOINLINE void poll_in_passing(struct engine *engine)
{
	engine_uncork(engine, UNCORK_NOW);
	poll_beside_mover(engine);
}

static ALWAYS_INLINE void poll_for_evd(struct engine *engine, const struct evd *evd)
{
	if (unlikely(evd->cno && !evd->threshold))
		poll_in_passing(engine);
	else
		poll_as_caller(engine);
}

void engine_poll_evd(struct evd *evd)
{
	struct engine *engine = engine_with_lock(evd->obj.ia, evd->lock);

	if (engine)
		poll_for_evd(engine, evd);
}

void engine_poll_cno(struct cno *cno)
{
	struct engine *engine = engine_with_lock(cno->obj.ia, cno->wait_lock);

	if (engine && cno->fd >= 0 && list_empty(&cno->waiters.list))
		poll_in_passing(engine);
	else if (engine)
		poll_as_caller(engine);
}

void engine_transmit(struct link *link, uint32_t length)
{
	struct engine *engine = link->engine;
	const bool follows = engine->latest_poster == link;

	assert_held(engine->lock);
	if (!follows)
		engine_uncork(engine, UNCORK_NOW);
	if (!link->ops->transmit_or_cork) {
		link->ops->transmit(link);
		return;
	}

	const bool was_corked = engine->is_corked;

	engine->latest_poster = link;
	engine->is_corked = link->ops->transmit_or_cork(
		link, length, follows ? polls_of(engine) - engine->polls_at_post : UINT_MAX);
	/* The thread stands by to uncork what a caller leaves. Until then, the caller takes the
	 * input. */
	if (engine->is_corked) {
		count_poll(engine);
		mover_apply(engine, OUTPUT_CORKED);
	} else if (was_corked) {
		poll_beside_mover(engine);
	}
	engine->polls_at_post = polls_of(engine);
}

/* An EVD has no engine until an EP or a CNO uses it. */
static NOINLINE DAT_RETURN dequeue_without_engine(struct evd *evd, DAT_EVENT *out)
{
	return evd_dequeue_locked(evd, lock_follow(&evd->lock), out, engine_poll_evd);
}

static NOINLINE DAT_RETURN leave_empty_handed(struct visit visit)
{
	struct engine *engine = visit.slot->engine;
	const bool yields = engine->idleness >= IDLENESS_TO_YIELD;

	if (yields)
		engine->idleness = 0;
	visit_end(visit);
	lock_give_way(&visit.slot->lock.lock);
	if (yields)
		sched_yield();
	return DAT_QUEUE_EMPTY;
}

DAT_RETURN engine_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *out)
{
	struct evd *evd = evd_handle;

	if (!object_has_type(&evd->obj, DAT_HANDLE_TYPE_EVD))
		return BAD_HANDLE_AT(1);
	if (unlikely(atomic_load_explicit(&evd->lock, memory_order_relaxed) == &evd->own_lock))
		return dequeue_without_engine(evd, out);

	const struct visit visit = visit_begin(&evd->lock);
	DAT_RETURN ret = DAT_SUCCESS;

	if (!evd_may_dequeue(evd, out)) {
		ret = evd_dequeue_refusal(evd, out);
	} else {
		struct engine *engine = visit.slot->engine;

		if (!evd_count(evd))
			poll_for_evd(engine, evd);
		if (!evd_take(evd, out))
			ret = DAT_QUEUE_EMPTY;
		if (ret && unlikely(!visit.owner || engine->idleness >= IDLENESS_TO_YIELD))
			return leave_empty_handed(visit);
	}
	visit_end(visit);
	return ret;
}
