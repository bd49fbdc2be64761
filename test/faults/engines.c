// SPDX-License-Identifier: BSD-2-Clause
/* In the software provider no thread holds up another, and EVDs may be joined at any time. */
#include <sched.h>
#include <semaphore.h>

#include "test/faults/faults.h"

static sem_t entered, released;

static void stay_until_released(void)
{
	sem_post(&entered);
	while (sem_wait(&released))
		;
}

static void stay_in_handler(int signal_number)
{
	(void)signal_number;
	stay_until_released();
}

static void stay_in_agent(DAT_PVOID data, DAT_EVD_HANDLE evd)
{
	(void)data;
	(void)evd;
	stay_until_released();
}

static void prepare_stay(void)
{
	sem_init(&entered, false, 0);
	sem_init(&released, false, 0);
	expect_eq(sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = stay_in_handler }, NULL),
		  0);
}

/* Long enough to take over from the provider's thread. */
static void poll_persistently(DAT_EVD_HANDLE evd)
{
	for (const uint64_t end = now() + 2 * (uint64_t)MILLISECOND; now() < end;)
		expect_empty(evd);
}

CASE(engine, waiter_in_handler, CONNECTED, RELIED_ON,
     "A peer's read is served while the thread that waits for that EP is in a signal handler.")
{
	struct waiter waiter = { .evd = s->recv_evd };

	if (!s->active) {
		prepare_stay();
		/* So that the waiter is the one who moves the data. */
		poll_persistently(s->request_evd);
		waiter_start(&waiter);
		expect_still_waiting(&waiter);
		expect_eq(pthread_kill(waiter.thread, SIGUSR1), 0);
		sem_wait(&entered);
	}
	pair_transfer(s, READ, .length = 8);
	if (!s->active) {
		sem_post(&released);
		expect_status(waiter_join(&waiter), DAT_INTERRUPTED_CALL);
	}
}

static atomic_bool polling_is_over;

static void *poll_on(void *evd)
{
	for (DAT_EVENT event; !polling_is_over;)
		dat_evd_dequeue(evd, &event);
	return NULL;
}

static pthread_t start_polling(DAT_EVD_HANDLE evd)
{
	pthread_t thread;

	expect_eq(pthread_create(&thread, NULL, poll_on, evd), 0);
	return thread;
}

static void stop_polling(pthread_t thread)
{
	polling_is_over = true;
	expect_eq(pthread_join(thread, NULL), 0);
}

static void use_everything_else(struct side *s)
{
	struct side other = side_beside(s);

	other.buffer = region_new(s, BUFFER_SIZE, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	pair_connect(&other);
	pair_ping(&other);
	pair_transfer(&other, READ, .length = 8);
	pair_disconnect(&other, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_lmr_free(other.buffer->lmr));
	must(dat_ep_free(other.ep));
	/* Or the engines would run out, and the next EVDs share one. */
	must(dat_evd_free(other.recv_evd));
	must(dat_evd_free(other.request_evd));
}

CASE(engine, poller_in_handler, CONNECTED, RELIED_ON,
     "While a thread is in a signal handler in the middle of a dequeue, all that is unrelated goes on.")
{
	prepare_stay();

	const pthread_t poller = start_polling(s->recv_evd);

	for (int round = 0; round < 10; round++) {
		usleep(MILLISECOND);
		expect_eq(pthread_kill(poller, SIGUSR1), 0);
		sem_wait(&entered);
		use_everything_else(s);
		sem_post(&released);
	}
	stop_polling(poller);
}

CASE(engine, long_agent, CONNECTED, RELIED_ON,
     "While a proxy agent runs, data moves and connections come and go.")
{
	DAT_CNO_HANDLE cno;
	DAT_EVD_HANDLE evd;

	prepare_stay();
	must(dat_cno_create(s->ia, (DAT_OS_WAIT_PROXY_AGENT){ NULL, stay_in_agent }, &cno));
	must(dat_evd_create(s->ia, 1, cno, DAT_EVD_SOFTWARE_FLAG, &evd));
	must(post_number(evd, 1));
	sem_wait(&entered);
	pair_transfer(s, READ, .length = 8);
	use_everything_else(s);
	sem_post(&released);
}

CASE(engine, rests_after_handovers, CONNECTED, RELIED_ON,
     "Once its callers have polled, waited and been nudged by a peer, an idle process uses no processor.")
{
	collect_by_polling(true);
	for (const uint64_t end = now() + 100 * (uint64_t)MILLISECOND; now() < end;) {
		if (s->active) {
			post(s, READ, .length = 8);
			expect_done(s, READ, 0, 8);
		} else {
			poll_persistently(s->recv_evd);
			usleep(MILLISECOND);
		}
	}
	collect_by_polling(false);
	pair_ping(s);
	expect_rest();
	pair_ping(s);
}

CASE(engine, real_time_caller, SIDE, RELIED_ON,
     "A real-time thread does not spin on an ordinary one that it has preempted inside a dequeue.")
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	expect_eq(sched_setaffinity(0, sizeof(one), &one), 0);

	const pthread_t poller = start_polling(s->recv_evd);

	if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }))
		role_skip("this process cannot have a real-time thread");
	for (int round = 0; round < 100; round++) {
		usleep(MILLISECOND);

		const uint64_t before = processor_time(CLOCK_THREAD_CPUTIME_ID);

		expect_empty(s->request_evd);
		/* A spin would last until the kernel throttles it, after 0.95 s. */
		expect_le(processor_time(CLOCK_THREAD_CPUTIME_ID) - before, SECOND / 2);
	}
	stop_polling(poller);
}

CASE(engine, pool_is_bounded, SIDE, RELIED_ON,
     "Descriptors and threads do not grow with the number of EVDs.")
{
	for (int i = 0; i < 40; i++)
		side_beside(s);

	const struct usage before = usage_now();

	for (int i = 0; i < 400; i++) {
		struct side other = side_beside(s);

		expect_empty(other.recv_evd);
	}
	expect_eq(usage_now().descriptors, before.descriptors);
	expect_eq(usage_now().threads, before.threads);
}

enum {
	JOINED = 6,
	ROUNDS = 300
};

static struct side groups[JOINED];
static DAT_EP_HANDLE far_ends[JOINED];
static atomic_int messages;

/* With a message held, a large one under way, and waits or polls for both. */
static void exchange(struct side *s, DAT_EP_HANDLE far_end, bool waits, uint64_t seed)
{
	const size_t length = 1 + mix(seed) % (seed % 8 ? 100 : 300 * KIB),
		     half = s->buffer->size / 2;
	DAT_EVENT event;

	pattern_fill(s->buffer->bytes, length, seed);
	post(s, SEND, .ep = far_end, .length = length);
	post(s, RECV, .offset = half, .length = length);
	if (waits)
		event = expect_event(s->recv_evd, DAT_DTO_COMPLETION_EVENT);
	while (!waits && dat_evd_dequeue(s->recv_evd, &event) != DAT_SUCCESS)
		sched_yield();
	check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS));
	expect_pattern(s->buffer->bytes + half, length, seed);
	expect_event(s->request_evd, DAT_DTO_COMPLETION_EVENT);
}

static void join(const struct side *one, const struct side *other)
{
	struct side mixed = *one;

	mixed.request_evd = other->request_evd;
	ep_new(&mixed);
}

static void exchange_or_join(struct side *s, uintptr_t index)
{
	(void)s;
	for (int round = 0; index && round < ROUNDS; round++, messages++) {
		const size_t group = 2 * (index - 1) + round % 2;

		exchange(&groups[group], far_ends[group], index != 1, mix(settings.seed) + round);
	}
	for (int group = 1; !index && group < JOINED; group++) {
		while (messages < group * ROUNDS / 3)
			usleep(100);
		join(&groups[group % 2 ? group : group - 1],
		     &groups[group % 2 ? group - 1 : group]);
	}
}

CASE(engine, joined_under_traffic, SIDE, RELIED_ON,
     "A new EP may join EVDs that are in use, and that threads poll and wait on. Nothing is lost.")
{
	side_listen(s);
	for (size_t i = 0; i < JOINED; i++) {
		const struct side group = side_beside(s);

		memcpy(&groups[i], &group, sizeof(group));
		groups[i].buffer = region_new(s, MIB, s->pz, DAT_MEM_PRIV_ALL_FLAG);
		far_ends[i] = connect_to_self(&groups[i]);
	}
	in_threads(s, exchange_or_join);
	for (size_t i = 0; i < JOINED; i++) {
		must(dat_lmr_free(groups[i].buffer->lmr));
		expect_status(try_post(&groups[i], SEND, .length = 8), DAT_PRIVILEGES_VIOLATION);
	}
}
