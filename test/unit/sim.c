// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/sim.h"

#include <sched.h>
#include <semaphore.h>

WRAP(fds_await);

struct sim sim;

/* Where an engine's thread is held. */
static struct sleep {
	sem_t go;
	struct pollfd *fds;
	size_t count;
	int64_t timeout, since;
} sleeps[ENGINES_MAX];

static atomic_bool holds_threads;
static atomic_uint threads_seen;
static unsigned threads_held;
static sem_t asleep;

bool wrapped_fds_await(struct pollfd *fds, size_t count, int64_t timeout, const sigset_t *mask)
{
	static _Thread_local struct sleep *own;

	if (!holds_threads)
		return real_fds_await(fds, count, timeout, mask);
	REQUIRE(timeout >= 0);
	if (!own) {
		own = &sleeps[threads_seen++];
		sem_init(&own->go, 0, 0);
	}
	own->fds = fds;
	own->count = count;
	own->timeout = timeout;
	own->since = clock_now();
	sem_post(&asleep);
	sem_wait(&own->go);
	return real_fds_await(fds, count, 0, mask);
}

static void hold_new_threads(void)
{
	for (; threads_held < sim.sia.engines.started; threads_held++)
		sem_wait(&asleep);
}

static int64_t end_of(const struct sleep *sleep)
{
	return sleep->timeout == NEVER ? NEVER : sleep->since + sleep->timeout;
}

static void run_until_asleep(struct sleep *sleep)
{
	void (*const on_contention)(void) = sim.on_contention;

	/* Or a thread that spins until some time would never get there. */
	if (!sleep->timeout)
		fake_clock_advance(MICROSECONDS);
	sim.wakes++;
	if (on_contention) {
		sem_post(&sleep->go);
		for (; !sim.engine->lock->contenders; sched_yield())
			if (!sem_trywait(&asleep))
				return;
		sim.on_contention = NULL;
		on_contention();
	}
	lock_leave(sim.engine->lock);
	if (!on_contention)
		sem_post(&sleep->go);
	sem_wait(&asleep);
	lock_enter(sim.engine->lock);
}

void sim_run(int64_t time)
{
	const int64_t end = clock_now() + time;
	const unsigned limit = sim.wakes + 1000;

	for (;;) {
		const unsigned wakes = sim.wakes;
		int64_t next = MIN(end, fake_clock_next_alarm());

		for (struct sleep *sleep = sleeps; sleep < sleeps + threads_held; sleep++) {
			if (end_of(sleep) <= clock_now() || poll(sleep->fds, sleep->count, 0) > 0)
				run_until_asleep(sleep);
			next = MIN(next, end_of(sleep));
		}
		REQUIRE(sim.wakes < limit);
		if (sim.wakes != wakes)
			continue;
		if (clock_now() >= end)
			return;
		fake_clock_advance(next - clock_now());
	}
}

void sim_list(struct object *object, DAT_HANDLE_TYPE type)
{
	object->ia = &sim.sia.ia;
	object->tag = OBJECT_TAG_BASE + type;
	list_append(&sim.sia.ia.objects[type], &object->link);
}

struct evd *sim_evd(void)
{
	static struct {
		struct evd evd;
		struct event ring[8];
	} evds[32], *next = evds;
	struct evd *evd = &next->evd;

	REQUIRE(next < evds + ARRAY_SIZE(evds));
	evd->lock = &evd->own_lock;
	evd->flags = DAT_EVD_DTO_FLAG;
	evd->ring = next++->ring;
	evd->length = ARRAY_SIZE(next->ring);
	evd->mask = evd->length - 1;
	waiters_init(&evd->waiters);
	sim_list(&evd->obj, DAT_HANDLE_TYPE_EVD);
	return evd;
}

void sim_share(struct relatives relatives)
{
	engines_share_lock(&sim.sia.ia, &relatives);
	hold_new_threads();
}

struct engine *sim_open(void)
{
	struct ia *ia = &sim.sia.ia;

	fake_clock_start();
	sem_init(&asleep, 0, 0);
	holds_threads = true;
	for (size_t type = 0; type < OBJECT_TYPES; type++)
		list_init(&ia->objects[type]);
	list_init(&ia->thread.tasks);
	ia->thread.bell = -1;
	sim.sia.options.shared_memory = SHM_ON;
	lock_acquire(&ia->lock);
	REQUIRE(!engines_init(&sim.sia));
	hold_new_threads();
	sim.engine = sim.sia.engines.slots[0].engine;
	sim.evd = sim_evd();
	sim_share((struct relatives){ .evds = { sim.evd } });
	REQUIRE(sim.evd->lock == sim.engine->lock);
	lock_enter(sim.engine->lock);
	return sim.engine;
}

void sim_close(void)
{
	lock_leave(sim.engine->lock);
	holds_threads = false;
	for (unsigned i = 0; i < threads_held; i++)
		sem_post(&sleeps[i].go);
	engines_fini(&sim.sia);
}

void sim_poll(unsigned count)
{
	while (count--)
		engine_poll_evd(sim.evd);
}

void sim_take_over(void)
{
	mover_apply(sim.engine, CALLERS_PERSIST);
	sim_run(0);
}

struct waiter *sim_waiter(void)
{
	static struct {
		struct waiter waiter;
	} waiters[4], *next = waiters;

	REQUIRE(next < waiters + ARRAY_SIZE(waiters));
	next->waiter = (struct waiter){ .ia = &sim.sia.ia,
					.lock = sim.engine->lock,
					.for_completions = true,
					.bell = bell_create() };
	return &next++->waiter;
}

int sim_sleep(struct waiter *waiter)
{
	enum waiter_state awake = WAITER_AWAKE;

	bell_clear(waiter->bell);
	waiter->state = WAITER_AWAKE;

	const int fd = engine_wait_arm(waiter);

	waiter->armed = true;
	atomic_compare_exchange_strong(&waiter->state, &awake, WAITER_ASLEEP);
	return fd;
}

static struct fake_link *fake_of(struct link *link)
{
	return container_of(link, struct fake_link, link);
}

static bool fake_receive(struct link *link)
{
	struct fake_link *fake = fake_of(link);

	REQUIRE(link->engine->lock->state != LOCK_FREE);
	fake->receives++;
	if (!fake->has_input)
		return false;
	fake->has_input = false;
	if (!link->ops->arm) {
		bell_clear(link->socket.watch.fd);
		engine_note_traffic(link);
	}
	if (fake->is_rdma)
		engine_note_rdma(link);
	if (fake->completes)
		evd_push(link->ep->requests.evd, DAT_DTO_COMPLETION_EVENT, &(DAT_EVENT_DATA){ 0 });
	return true;
}

static void fake_ready(struct watch *watch, uint32_t events)
{
	struct link *link = container_of(watch, struct link, socket.watch);

	(void)events;
	bell_clear(watch->fd);
	if (link->ops->arm)
		engine_keep_polling(link);
	else
		fake_receive(link);
}

static bool fake_arm(struct link *link, enum arming arming)
{
	struct fake_link *fake = fake_of(link);
	const bool is_news = arming != ARM_NOT && fake->arming == ARM_NOT;

	fake->arming = arming;
	if (is_news && fake->input_at_arming) {
		fake->input_at_arming = false;
		fake->has_input = true;
	}
	return is_news && fake->peer_has_no_fence;
}

static void fake_transmit(struct link *link)
{
	fake_of(link)->transmits++;
}

static bool fake_transmit_or_cork(struct link *link, uint32_t length, unsigned polls, int64_t gap)
{
	struct fake_link *fake = fake_of(link);

	(void)length;
	fake->polls_told = polls;
	fake->gap_told = gap;
	fake->is_corked = fake->corks;
	fake->transmits += !fake->corks;
	return fake->corks;
}

static bool fake_uncork(struct link *link, enum uncork_reason reason, unsigned polls)
{
	struct fake_link *fake = fake_of(link);

	REQUIRE(fake->is_corked);
	fake->uncork_reason = reason;
	fake->polls_told = polls;
	fake->is_corked = reason == UNCORK_POLLED && fake->keeps_cork;
	return !fake->is_corked;
}

static void fake_resume(struct link *link)
{
	fake_of(link)->resumes++;
}

static void fake_finish(struct link *link)
{
	fake_of(link)->finishes++;
}

#define COMMON_OPS                                                                 \
	.transmit = fake_transmit, .receive = fake_receive, .resume = fake_resume, \
	.finish = fake_finish

struct fake_link *fake_socket_on(struct evd *evd)
{
	static const struct link_ops ops = { COMMON_OPS, .transmit_or_cork = fake_transmit_or_cork,
					     .uncork = fake_uncork };
	static struct fake_link fakes[64], *next = fakes;

	REQUIRE(next < fakes + ARRAY_SIZE(fakes));

	struct fake_link *fake = next++;
	struct ep *ep = &fake->sep.ep;

	sim_list(&ep->obj, DAT_HANDLE_TYPE_EP);
	ep->requests.lock = ep->receives.lock = evd->lock;
	ep->requests.evd = evd;
	evd->streams++;
	fake->arming = ARM_NOT;
	link_init(&fake->link, &ops, &sim.sia);
	link_attach(&fake->link, ep);
	fake->link.socket.watch.fd = bell_create();

	ENGINE_SCOPE(fake->link.engine);

	REQUIRE(!engine_watch(&fake->link, EPOLLIN, fake_ready));
	return fake;
}

struct fake_link *fake_socket(void)
{
	return fake_socket_on(sim.evd);
}

struct fake_link *fake_memory(void)
{
	static const struct link_ops ops = { COMMON_OPS, .arm = fake_arm };
	struct fake_link *fake = fake_socket();

	fake->link.ops = &ops;
	engine_activate(&fake->link);
	sim_run(0);
	return fake;
}

void fake_arrive(struct fake_link *fake)
{
	fake->has_input = true;
	if (!fake->link.ops->arm || fake->arming != ARM_NOT)
		bell_signal(fake->link.socket.watch.fd);
	fake->arming = ARM_NOT;
}

void fake_serve_rdma(struct fake_link *fake)
{
	fake->is_rdma = true;
	fake_arrive(fake);
	sim_run(0);
	REQUIRE(!fake->has_input);
	fake->is_rdma = false;
}

void fake_defer_receipt(struct fake_link *fake)
{
	for (int writes = 0; !engine_defer_receipt(&fake->link); writes++) {
		REQUIRE(writes < 100);
		engine_transmit(&fake->link, 8);
	}
	fake->transmits = 0;
}
