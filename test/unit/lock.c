// SPDX-License-Identifier: BSD-2-Clause
#include <errno.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "dapl/os/bias.h"
#include "test/unit/fake_clock.h"
#include "test/unit/interrupt.h"

/* One that never comes ends the test by its time limit. */
#define AWAIT(condition)     \
	while (!(condition)) \
	sleep_for(50 * MICROSECONDS)

enum {
	LONG_STREAK = 10000
};

static struct biased_lock biased;
static struct lock *const lock = &biased.lock;
static atomic_uint entries;

static void *enter_once(void *unused)
{
	lock_enter(lock);
	entries++;
	lock_leave(lock);
	return unused;
}

static pthread_t spawn(void *(*run)(void *argument))
{
	pthread_t thread;

	REQUIRE(!pthread_create(&thread, NULL, run, NULL));
	return thread;
}

static bool is_at_rest(void)
{
	return lock->state == LOCK_FREE && !lock->contenders && !lock->starving && !lock->bias;
}

/* Returns whether the last of these acquisitions was by the bias. */
static bool take_often(void)
{
	struct owner_slot *slot = NULL;

	for (int i = 0; i < LONG_STREAK; i++) {
		slot = bias_acquire(lock);
		bias_release(&biased, slot);
	}
	return slot != NULL;
}

static void gain_bias(void)
{
	biased.may_bias = true;
	REQUIRE(take_often());
}

TEST(lock, every_sleeper_gets_its_turn_after_the_last_leave)
{
	pthread_t threads[3];

	lock_enter(lock);
	lock_enter(lock);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = spawn(enter_once);
	AWAIT(lock->contenders == ARRAY_SIZE(threads) && lock->state == LOCK_HELD_WITH_SLEEPERS);
	lock_leave(lock);
	CU_ASSERT(!lock_try(lock) && !entries);
	lock_leave(lock);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	CU_ASSERT(entries == ARRAY_SIZE(threads) && is_at_rest());
	/* A former holder must take it like any other. */
	enter_once(NULL);
	lock_enter(lock);
	CU_ASSERT(!lock_try(lock));
}

TEST(lock, a_contender_takes_a_lock_that_has_just_become_free)
{
	lock_acquire_contended(lock);
	CU_ASSERT(!lock_try(lock));
	lock_release(lock);
	CU_ASSERT(is_at_rest());
}

/* Or a thread that polls would have the lock again before a sleeper had woken up. */
TEST(lock, a_release_gives_way_to_those_that_starve)
{
	lock_wait_for_contenders(lock);
	lock->contenders = lock->starving = 1;
	lock->state = LOCK_HELD_WITH_SLEEPERS;
	lock_give_way(lock);
	CU_ASSERT(!count_yields());
	lock_release(lock);
	CU_ASSERT(count_yields() > 0);
}

static void ignore_signal(int number)
{
	(void)number;
}

static void *acquire_keeping_errno(void *unused)
{
	errno = EDOM;
	enter_once(NULL);
	REQUIRE(errno == EDOM);
	return unused;
}

TEST(lock, a_sleeper_that_wakes_in_vain_says_that_it_starves)
{
	REQUIRE(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore_signal }, NULL));
	lock_acquire(lock);

	const pthread_t thread = spawn(acquire_keeping_errno);

	AWAIT(!pthread_kill(thread, SIGUSR1) && lock->starving);
	for (int wakes = 0; wakes < 10; wakes++) {
		pthread_kill(thread, SIGUSR1);
		sleep_for(50 * MICROSECONDS);
	}
	CU_ASSERT(lock->starving == 1 && !entries);
	lock_release(lock);
	pthread_join(thread, NULL);
	CU_ASSERT(is_at_rest());
}

/* As at an exit from a signal handler, when this very thread may have the lock. */
TEST(lock, a_deadline_gives_up_only_on_a_lock_in_use)
{
	CU_ASSERT(lock_acquire_by(lock, 0));
	CU_ASSERT(!lock_acquire_by(lock, clock_now() + MILLISECONDS));
	lock_release(lock);
	gain_bias();

	struct owner_slot *slot = bias_acquire(lock);

	CU_ASSERT(!lock_acquire_by(lock, clock_now() + MILLISECONDS));
	bias_release(&biased, slot);
	REQUIRE(lock_acquire_by(lock, 0));
	lock_release(lock);
	CU_ASSERT(is_at_rest());
}

static void *enter_by_deadline(void *unused)
{
	REQUIRE(lock_acquire_by(lock, NEVER));
	lock_release(lock);
	return unused;
}

TEST(lock, a_deadline_waits_for_a_release)
{
	lock_acquire(lock);

	const pthread_t thread = spawn(enter_by_deadline);

	AWAIT(lock->contenders);
	sleep_for(NAP);
	lock_release(lock);
	pthread_join(thread, NULL);
	CU_ASSERT(is_at_rest());
}

TEST(lock, no_bias_unless_allowed_and_unwanted_by_others)
{
	CU_ASSERT(!take_often() && is_at_rest());
	biased.may_bias = true;
	/* It has looked for a bias already, and would sleep for ever. */
	lock->contenders = 1;
	CU_ASSERT(!take_often() && lock->state == LOCK_FREE && !lock->bias);
}

TEST(lock, an_owner_slot_is_never_shared)
{
	static char others[OWNER_SLOTS];

	biased.may_bias = true;
	for (size_t i = 0; i < OWNER_SLOTS; i++)
		biased.slots[i].thread = &others[i];
	CU_ASSERT(!take_often() && is_at_rest());
	biased.slots[OWNER_SLOTS - 1].thread = NULL;
	CU_ASSERT(take_often() && lock->bias == &biased.slots[OWNER_SLOTS - 1]);
}

TEST(lock, a_revocation_waits_for_the_owner_to_leave)
{
	gain_bias();

	struct owner_slot *slot = bias_acquire(lock);
	const pthread_t thread = spawn(enter_once);

	AWAIT(!lock->bias);
	sleep_for(20 * NAP);
	CU_ASSERT(!entries);
	bias_release(&biased, slot);
	pthread_join(thread, NULL);
	CU_ASSERT(entries == 1 && is_at_rest());
}

static atomic_uint barriers;

static void count_barrier(int number)
{
	(void)number;
	barriers++;
}

/* Without one, the owner's store may still be on its way, which no test can bring about. */
TEST(lock, only_another_thread_revokes_with_a_barrier)
{
	/* musl makes that call itself, for the first thread. */
	pthread_join(spawn(enter_once), NULL);
	REQUIRE(!sigaction(SIGSYS, &(struct sigaction){ .sa_handler = count_barrier }, NULL));
	filter_call(SYS_membarrier, SECCOMP_RET_TRAP);
	gain_bias();
	enter_once(NULL);
	CU_ASSERT(!barriers && is_at_rest());
	gain_bias();
	pthread_join(spawn(enter_once), NULL);
	CU_ASSERT(barriers == 1 && is_at_rest());
	CU_ASSERT(!bias_is_available());
}
