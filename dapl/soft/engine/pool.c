// SPDX-License-Identifier: BSD-2-Clause
/*
 * Which objects have which engine. EVDs that share an EP, an SRQ or a CNO share one. Others get an
 * engine each until the pool is used up, and then the one with the fewest EVDs.
 */
#include <errno.h>
#include <stdlib.h>

#include "dapl/soft/engine/state.h"

enum {
	ENGINES_PER_PROCESSOR = 4
};

static void engine_free(struct engine *engine)
{
	timers_fini(&engine->timers);
	poller_fini(&engine->poller);
	tcp_buffers_fini(&engine->tcp);
	key_cache_fini(&engine->keys);
	free(engine);
}

/* Returns 0 or an errno. */
static int start_next(struct soft_ia *sia)
{
	struct engine_slot *slot = &sia->engines.slots[sia->engines.started];
	struct engine *engine = alloc_zeroed_lines(sizeof(*engine));

	if (!engine)
		return ENOMEM;
	engine->sia = sia;
	engine->lock = &slot->lock.lock;
	engine->timers.watch.fd = -1;
	list_init(&engine->active);
	list_init(&engine->sleepers);
	key_cache_init(&engine->keys, &sia->keys, sia->engines.started);
	/* Only shared memory is quick enough for a bias to matter. */
	slot->lock.may_bias = sia->options.shared_memory && bias_is_available();

	int error = poller_init(&engine->poller);

	if (!error)
		error = timers_init(&engine->timers, &engine->poller);
	if (!error)
		error = tcp_buffers_init(&engine->tcp) ? engine_thread_start(engine) : ENOMEM;
	if (error) {
		engine_free(engine);
		return error;
	}
	slot->engine = engine;
	sia->engines.started++;
	return 0;
}

int engines_init(struct soft_ia *sia)
{
	const long processors = sysconf(_SC_NPROCESSORS_ONLN);

	sia->engines.limit = (unsigned)MIN(ENGINES_PER_PROCESSOR * MAX(processors, 1), ENGINES_MAX);
	return start_next(sia);
}

void engines_fini(struct soft_ia *sia)
{
	for (unsigned i = 0; i < sia->engines.started; i++) {
		engine_thread_stop(sia->engines.slots[i].engine);
		engine_free(sia->engines.slots[i].engine);
	}
}

/* If no other can be started, one is shared. */
static struct engine *least_used(struct soft_ia *sia)
{
	struct engine_pool *pool = &sia->engines;
	struct engine *best = pool->slots[0].engine;

	for (unsigned i = 1; i < pool->started; i++)
		if (pool->slots[i].engine->evds < best->evds)
			best = pool->slots[i].engine;
	if (!best->evds || pool->started == pool->limit || start_next(sia))
		return best;
	return pool->slots[pool->started - 1].engine;
}

struct lock *engine_enter(struct engine *engine)
{
	ia_lock_inner(&engine->sia->ia, engine->lock);
	return engine->lock;
}

void engine_leave(struct lock *const *lock)
{
	lock_leave(*lock);
}

struct timers *engine_timers(struct engine *engine)
{
	assert_held(engine->lock);
	return &engine->timers;
}

struct tcp_buffers *engine_tcp_buffers(struct engine *engine)
{
	assert_held(engine->lock);
	return &engine->tcp;
}

void engine_adopt(struct link *link)
{
	link->engine = engine_slot_of(link->ep->requests.lock)->engine;
	link->keys = &link->engine->keys;
}

void engines_forget_evd(struct evd *evd)
{
	struct engine *engine = engine_with_lock(evd->obj.ia, evd->lock);

	if (engine)
		engine->evds--;
}

void engines_forget_region(struct soft_ia *sia, uint32_t engines, const struct region *region)
{
	for (; engines; engines &= engines - 1) {
		struct engine *engine = sia->engines.slots[__builtin_ctz(engines)].engine;
		ENGINE_SCOPE(engine);

		key_cache_forget(&engine->keys, region);
	}
}

/* These three run under the lock of the engine that they move to. */
static void move_evd(struct evd *evd, struct engine *to)
{
	struct lock *former = evd->lock;

	ia_lock_inner(evd->obj.ia, former);
	engines_forget_evd(evd);
	evd_set_lock(evd, to->lock);
	to->evds++;
	ia_unlock_inner(evd->obj.ia, former);
}

static void move_srq(struct srq *srq, struct engine *to)
{
	struct lock *former = srq->lock;

	ia_lock_inner(srq->obj.ia, former);
	srq->lock = to->lock;
	ia_unlock_inner(srq->obj.ia, former);
}

static void move_cno(struct cno *cno, struct engine *to)
{
	struct lock *former = cno->wait_lock;

	ia_lock_inner(cno->obj.ia, former);
	cno_set_lock(cno, to->lock);
	ia_unlock_inner(cno->obj.ia, former);
}

/* For a link whose EP has moved. */
static void move_link(struct link *link)
{
	struct engine *from = link->engine;
	const bool was_active = list_linked(&link->polling.active);

	engine_forget(link);
	engine_adopt(link);
	if (link->socket.poller == &from->poller &&
	    engine_watch(link, link->socket.events, link->socket.watch.ready))
		link_fail(link, FAULT_NO_MEMORY);
	if (was_active)
		link->ops->resume(link);
}

/* Two EVDs that are both in use are seldom joined, so no record is kept of what is tied to each. */
static void move_everything(struct engine *from, struct engine *to)
{
	struct list *objects = from->sia->ia.objects;
	ENGINE_SCOPE(from);

	output_release(from, UNCORK_NOW);
	timer_stop(&from->timers, &from->receipt_timer);
	timer_stop(&from->timers, &from->lull);
	timers_move(&from->timers, &to->timers);
	list_for_each(struct evd, evd, &objects[DAT_HANDLE_TYPE_EVD], obj.link)
		if (evd->lock == from->lock)
			move_evd(evd, to);
	list_for_each(struct srq, srq, &objects[DAT_HANDLE_TYPE_SRQ], obj.link)
		if (srq->lock == from->lock)
			move_srq(srq, to);
	list_for_each(struct cno, cno, &objects[DAT_HANDLE_TYPE_CNO], obj.link)
		if (cno->wait_lock == from->lock)
			move_cno(cno, to);
	list_for_each(struct soft_ep, sep, &objects[DAT_HANDLE_TYPE_EP], ep.obj.link) {
		if (sep->ep.requests.lock != from->lock)
			continue;
		ep_set_lock(&sep->ep, to->lock);
		if (sep->link)
			move_link(sep->link);
	}
}

/* An object's engine, and whether others depend on its having that one. */
struct tie {
	struct engine *engine;
	bool is_fixed;
};

enum {
	TIES = 4
};

static void find_ties(struct ia *ia, const struct relatives *relatives, struct tie ties[TIES])
{
	struct srq *srq = relatives->srq;
	struct cno *cno = relatives->cno;

	for (size_t i = 0; i < ARRAY_SIZE(relatives->evds); i++) {
		struct evd *evd = relatives->evds[i];

		ties[i] = evd ? (struct tie){ engine_with_lock(ia, evd->lock),
					      evd->streams || evd->cno }
			      : (struct tie){ 0 };
	}
	ties[2] = srq ? (struct tie){ engine_with_lock(ia, srq->lock), !list_empty(&srq->eps) }
		      : (struct tie){ 0 };
	ties[3] = cno ? (struct tie){ engine_with_lock(ia, cno->wait_lock),
				      cno->completion_evds != 0 }
		      : (struct tie){ 0 };
}

/* An SRQ has an engine from the start, but is no reason to use that one. */
static struct engine *choose(struct soft_ia *sia, const struct tie ties[TIES])
{
	for (size_t i = 0; i < TIES; i++)
		if (ties[i].is_fixed)
			return ties[i].engine;
	if (ties[0].engine || ties[1].engine)
		return ties[0].engine ? ties[0].engine : ties[1].engine;
	return least_used(sia);
}

void engines_share_lock(struct ia *ia, const struct relatives *relatives)
{
	struct tie ties[TIES];

	find_ties(ia, relatives, ties);

	struct engine *engine = choose(soft_ia(ia), ties);
	ENGINE_SCOPE(engine);

	for (size_t i = 0; i < TIES; i++)
		if (ties[i].is_fixed && ties[i].engine && ties[i].engine != engine)
			move_everything(ties[i].engine, engine);
	for (size_t i = 0; i < ARRAY_SIZE(relatives->evds); i++)
		if (relatives->evds[i] && relatives->evds[i]->lock != engine->lock)
			move_evd(relatives->evds[i], engine);
	if (relatives->srq && relatives->srq->lock != engine->lock)
		move_srq(relatives->srq, engine);
	if (relatives->cno && relatives->cno->wait_lock != engine->lock)
		move_cno(relatives->cno, engine);
}
