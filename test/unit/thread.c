// SPDX-License-Identifier: BSD-2-Clause
/* An IA's thread, with its tasks and errands, and the threads that take after it. */
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>

#include "dapl/core/errand.h"
#include "dapl/core/ia.h"
#include "test/unit/fake_clock.h"

static struct ia ia;
static sem_t signalled;

static void prepare(void)
{
	list_init(&ia.thread.tasks);
	REQUIRE(!poller_init(&ia.poller) && !sem_init(&signalled, false, 0));
}

static void stop(void)
{
	lock_acquire(&ia.lock);
	ia.closing = true;
	thread_stop(&ia);
	CU_ASSERT(!ia.thread.started);
	lock_release(&ia.lock);
}

static struct task tasks[3];
static char order[8];

static void note_turn(struct task *task)
{
	order[strlen(order)] = (char)('0' + (task - tasks));
}

TEST(thread, tasks_run_once_and_in_order_unless_cancelled)
{
	static const size_t deferred[] = { 2, 1, 0, 2 };

	prepare();
	ia.thread.bell = bell_create();
	lock_acquire(&ia.lock);
	for (size_t i = 0; i < ARRAY_SIZE(deferred); i++) {
		thread_defer(&ia, &tasks[deferred[i]], note_turn);
		REQUIRE(fd_is_readable(ia.thread.bell));
	}
	CU_ASSERT(thread_cancel(&ia, &tasks[1]));
	CU_ASSERT(!thread_cancel(&ia, &tasks[1]));
	for (int turn = 0; turn < 3; turn++)
		thread_serve_once(&ia);
	CU_ASSERT_STRING_EQUAL(order, "20");
	/* Or the thread would never sleep again. */
	CU_ASSERT(!fd_is_readable(ia.thread.bell));
}

static int call_aside(struct errand *errand)
{
	(void)errand;
	return pthread_equal(pthread_self(), ia.thread.id) ? -1 : 42;
}

static void note_result(struct errand *errand, int result)
{
	CU_ASSERT(result == 42 && !errand->running && pthread_equal(pthread_self(), ia.thread.id));
	sem_post(&signalled);
}

TEST(thread, an_errand_reports_to_it)
{
	struct errand errand = { .call = call_aside, .done = note_result };

	prepare();
	REQUIRE(!thread_start(&ia));
	lock_acquire(&ia.lock);
	CU_ASSERT(!errand_start(&ia, &errand) && errand.running);
	lock_release(&ia.lock);
	REQUIRE(!sem_wait(&signalled));
	stop();
}

static void *await_signal(void *mask)
{
	pthread_sigmask(SIG_BLOCK, NULL, mask);
	sem_wait(&signalled);
	return NULL;
}

TEST(thread, others_take_after_it_and_not_after_their_maker)
{
	struct sched_param priority = { 0 };
	cpu_set_t all, one, given;
	sigset_t mask;
	pthread_t id;
	int policy;

	if (sched_getscheduler(0) != SCHED_OTHER)
		unit_skip("the scheduling policy is not the usual one");
	prepare();
	REQUIRE(!thread_start(&ia) && !sched_getaffinity(0, sizeof(all), &all));
	CPU_ZERO(&one);
	CPU_SET((size_t)sched_getcpu(), &one);
	REQUIRE(!sched_setaffinity(0, sizeof(one), &one));
	REQUIRE(!pthread_setschedparam(pthread_self(), SCHED_BATCH, &priority));
	REQUIRE(!thread_spawn_for(&ia, &id, await_signal, &mask));
	CU_ASSERT(!pthread_getaffinity_np(id, sizeof(given), &given) && CPU_EQUAL(&given, &all));
	CU_ASSERT(!pthread_getschedparam(id, &policy, &priority) && policy == SCHED_OTHER);
	sem_post(&signalled);
	REQUIRE(!pthread_join(id, NULL));
	CU_ASSERT(sigismember(&mask, SIGINT));
	stop();
}
