// SPDX-License-Identifier: BSD-2-Clause
/* The data that callers move: by a dequeue, or within a wait. */
#include <sched.h>

#include "dapl/soft/engine/state.h"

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
	output_forget(engine, link);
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
NOINLINE void poll_beside_mover(struct engine *engine)
{
	if (poll_links(engine))
		mover_rearm(engine);
}

static NOINLINE void poll_to_take_over(struct engine *engine)
{
	const bool is_in_memory = engine->active_count && !engine->hot;

	bias_put_off(&engine_slot_of(engine->lock)->lock);
	if (handover_note_poll(&engine->handover,
			       is_in_memory ? IDLENESS_OF_POLL : IDLENESS_OF_SYSTEM_CALL) &&
	    (engine->mover == MOVER_WAITER || handover_is_due(&engine->handover, clock_now())))
		mover_apply(engine, CALLERS_PERSIST);
	poll_beside_mover(engine);
}

static ALWAYS_INLINE void poll_as_caller(struct engine *engine)
{
	if (unlikely(engine->is_corked || engine->deferring))
		output_release(engine, UNCORK_POLLED);
	if (likely(atomic_load_explicit(&engine->mover, memory_order_relaxed) == MOVER_CALLERS))
		poll_links(engine);
	else
		poll_to_take_over(engine);
	count_poll(engine);
}

/* A caller that is about to sleep on a CNO, perhaps in an epoll of its own, must not take over. */
static NOINLINE void poll_in_passing(struct engine *engine)
{
	output_release(engine, UNCORK_NOW);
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

void engine_sync_ep(struct ep *ep)
{
	struct engine *engine = engine_with_lock(ep_ia(ep), ep->requests.lock);

	if (engine) {
		ENGINE_SCOPE(engine);

		if (timer_running(&engine->lull))
			poll_beside_mover(engine);
	}
}

void engine_poll_cno(struct cno *cno)
{
	struct engine *engine = engine_with_lock(cno->obj.ia, cno->wait_lock);

	if (engine && cno->fd >= 0 && list_empty(&cno->waiters.list))
		poll_in_passing(engine);
	else if (engine)
		poll_as_caller(engine);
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
