// SPDX-License-Identifier: BSD-2-Clause
/* Which objects get which engine, and what goes along when two groups are joined. */
#include <fcntl.h>
#include <sys/resource.h>

#include "test/unit/sim.h"

static struct engine *engine_of(struct lock *lock)
{
	return engine_with_lock(&sim.sia.ia, lock);
}

static struct evd *evd_with_engine(void)
{
	struct evd *evd = sim_evd();

	sim_share((struct relatives){ .evds = { NULL, evd } });
	return evd;
}

TEST(engine_pool, groups_spread_over_the_engines)
{
	struct engine_pool *pool = &sim.sia.engines;
	struct evd *evds[8];

	sim_open();
	CU_ASSERT(pool->limit > 1 && pool->limit <= ENGINES_MAX);
	pool->limit = 3;
	for (size_t i = 0; i < ARRAY_SIZE(evds); i++) {
		evds[i] = evd_with_engine();
		CU_ASSERT(engine_of(evds[i]->lock) == pool->slots[(i + 1) % 3].engine);
	}
	/* One that has been left empty is used before another is started. */
	pool->limit = 4;
	for (size_t i = 0; i < ARRAY_SIZE(evds); i += 3)
		engines_forget_evd(evds[i]);
	CU_ASSERT(evd_with_engine()->lock == evds[0]->lock && pool->started == 3);
}

/* Each of an engine's descriptors is in turn the one too many. */
TEST(engine_pool, an_engine_that_cannot_start_leaves_nothing)
{
	const int at_first = count_descriptors();
	struct rlimit usual;

	sim_open();

	const int before = count_descriptors();
	bool is_shared = true;

	REQUIRE(!getrlimit(RLIMIT_NOFILE, &usual));
	for (rlim_t limit = (rlim_t)before; is_shared; limit++) {
		REQUIRE(count_descriptors() == before);
		/* Or the doorbell would have the first engine's name. */
		fake_clock_advance(1);
		REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit, usual.rlim_max }));
		is_shared = evd_with_engine()->lock == sim.engine->lock;
		REQUIRE(!setrlimit(RLIMIT_NOFILE, &usual));
	}
	CU_ASSERT(count_descriptors() - before == before - at_first);
	sim_close();
	CU_ASSERT(count_descriptors() == at_first);
}

TEST(engine_pool, without_shared_memory_there_is_no_doorbell_or_bias)
{
	sim_open();
	sim.sia.options.shared_memory = SHM_OFF;

	const struct engine_slot *slot = engine_slot_of(evd_with_engine()->lock);

	CU_ASSERT(slot->engine->standby.doorbell.fd == -1 && !slot->lock.may_bias);
}

TEST(engine_pool, an_unused_evd_keeps_its_engine_or_moves_alone)
{
	sim_open();
	sim.sia.engines.limit = 2;

	struct evd *host = evd_with_engine(), *beside = evd_with_engine(), *fresh = sim_evd();

	sim_share((struct relatives){ .evds = { fresh, beside } });
	CU_ASSERT(fresh->lock == sim.engine->lock && beside->lock == sim.engine->lock);
	fake_socket_on(host);
	sim_share((struct relatives){ .evds = { beside, host } });
	CU_ASSERT(beside->lock == host->lock && sim.evd->lock == sim.engine->lock);
}

TEST(engine_pool, each_engine_of_a_set_forgets_a_region)
{
	struct engine *engines[4] = { sim_open() };
	struct region region = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		engines[i] = i ? engine_of(evd_with_engine()->lock) : engines[0];
		REQUIRE(engines[i]->keys.number == i);
		engines[i]->keys.slots[0] = &region;
	}
	engines_forget_region(&sim.sia, 0xd, &region);
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		CU_ASSERT(engines[i]->keys.slots[0] == (i == 1 ? &region : NULL));
}

static struct {
	struct evd *evd;
	struct fake_link *fake;
	struct srq srq;
	struct cno cno;
	struct list in_srq;
} groups[6];

static void make_group(size_t i)
{
	struct srq *srq = &groups[i].srq;
	struct cno *cno = &groups[i].cno;

	groups[i].evd = sim_evd();
	sim_list(&srq->obj, DAT_HANDLE_TYPE_SRQ);
	sim_list(&cno->obj, DAT_HANDLE_TYPE_CNO);
	list_init(&srq->eps);
	waiters_init(&cno->waiters);
	srq->lock = cno->wait_lock = &sim.sia.ia.lock;
	sim_share((struct relatives){ { groups[i].evd }, srq, cno });
	list_append(&srq->eps, &groups[i].in_srq);
	cno->completion_evds = 1;
	groups[i].fake = fake_socket_on(groups[i].evd);
}

static bool is_whole_on(size_t i, const struct lock *lock)
{
	const struct fake_link *fake = groups[i].fake;
	const struct engine *engine = fake->link.engine;

	return groups[i].evd->lock == lock && groups[i].srq.lock == lock &&
	       groups[i].cno.wait_lock == lock && fake->sep.ep.requests.lock == lock &&
	       engine->lock == lock && fake->link.keys == &engine->keys &&
	       fake->link.socket.poller == &engine->poller;
}

TEST(engine_pool, any_member_brings_its_whole_group)
{
	sim_open();
	sim.sia.engines.limit = ENGINES_MAX;
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		make_group(i);

	struct evd *host = groups[0].evd, *unused = evd_with_engine();
	struct lock *const lock = host->lock, *const apart = groups[5].evd->lock;

	sim_share((struct relatives){ .evds = { unused, host } });
	sim_share((struct relatives){ .evds = { host, groups[1].evd } });
	sim_share((struct relatives){ { host }, .srq = &groups[2].srq });
	sim_share((struct relatives){ { host }, .cno = &groups[3].cno });
	groups[4].evd->streams = 0;
	groups[4].evd->cno = &groups[4].cno;
	sim_share((struct relatives){ .evds = { host, groups[4].evd } });
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
		CU_ASSERT(is_whole_on(i, i == 5 ? apart : lock));
	CU_ASSERT(unused->lock == lock && lock != apart && engine_of(lock)->evds == 6);
	for (struct engine_slot *slot = sim.sia.engines.slots + 1; slot->engine; slot++) {
		const struct lock *own = &slot->lock.lock;

		CU_ASSERT(own->state == LOCK_FREE && !own->depth);
		CU_ASSERT(own == lock || slot->engine->evds == (own == apart));
	}
}

static void note_expiry(struct timer *timer)
{
	(void)timer;
}

TEST(engine_pool, nothing_stays_behind_in_a_move)
{
	struct engine *from = sim_open();
	struct evd *host = evd_with_engine();
	struct fake_link *memory = fake_memory(), *socket = fake_socket(),
			 *unwatched = fake_socket();
	struct timer timer = { 0 };

	fake_socket_on(host);
	fake_socket()->sep.link = NULL;
	socket_unwatch(&unwatched->link.socket);
	fake_serve_rdma(memory);
	socket->corks = true;
	fake_defer_receipt(socket);
	timer_start(engine_timers(from), &timer, SECONDS, note_expiry);

	sim_share((struct relatives){ .evds = { host, sim.evd } });
	CU_ASSERT(socket->uncork_reason == UNCORK_NOW && socket->transmits == 1);
	CU_ASSERT(memory->resumes == 1 && !from->active_count && !unwatched->link.socket.poller);
	/* Its own timers would have called it under the other's lock. */
	CU_ASSERT(!timer_running(&from->lull) && !timer_running(&from->receipt_timer));
	CU_ASSERT(engine_of(host->lock)->timers.earliest == &timer);
	fake_arrive(socket);
	sim_run(SECONDS);
	CU_ASSERT(!socket->has_input && !socket->link.fault && !timer_running(&timer));
}

TEST(engine_pool, a_link_that_cannot_move_fails)
{
	sim_open();

	struct evd *host = evd_with_engine();
	struct fake_link *fake = fake_socket();

	fake_socket_on(host);
	fd_close(&fake->link.socket.watch.fd);
	sim_share((struct relatives){ .evds = { host, sim.evd } });
	CU_ASSERT(fake->link.fault == FAULT_NO_MEMORY);
}
