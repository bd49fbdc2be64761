// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/timer.h"

#include <sys/timerfd.h>

#include "dapl/os/sys.h"
#include "test/unit/unit.h"

#define HOUR (3600 * SECONDS)

static struct set {
	struct poller poller;
	struct timers timers;
} sets[2];

static struct entry {
	struct timer timer;
	struct set *set; /* NULL while it should be stopped */
	int64_t deadline;
} entries[100];

static void open_sets(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		REQUIRE(!poller_init(&sets[i].poller) &&
			!timers_init(&sets[i].timers, &sets[i].poller));
}

static int64_t first_deadline(const struct set *set)
{
	int64_t first = NEVER;

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (entries[i].set == set)
			first = MIN(first, entries[i].deadline);
	return first;
}

static struct entry *any_entry(void)
{
	return &entries[unit_random(ARRAY_SIZE(entries))];
}

static void stop(struct entry *entry)
{
	timer_stop(&(entry->set ? entry->set : sets)->timers, &entry->timer);
	entry->set = NULL;
}

static void expired(struct timer *timer)
{
	struct entry *entry = container_of(timer, struct entry, timer);

	REQUIRE(entry->set && !timer_running(timer));
	REQUIRE(entry->deadline == first_deadline(entry->set) && entry->deadline <= clock_now());
	entry->set = NULL;
	if (!unit_random(4))
		stop(any_entry());
}

static void start(struct entry *entry, int64_t delay)
{
	const int64_t before = clock_now();

	if (!entry->set)
		entry->set = &sets[unit_random(ARRAY_SIZE(sets))];
	timer_start(&entry->set->timers, &entry->timer, delay, expired);
	entry->deadline = entry->timer.deadline;
	REQUIRE(entry->deadline >= before + delay && entry->deadline <= clock_now() + delay);
}

static void move(struct set *from, struct set *to)
{
	timers_move(&from->timers, &to->timers);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (entries[i].set == from)
			entries[i].set = to;
}

static bool rings(const struct set *set, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = set->poller.fd, .events = POLLIN }, 1, milliseconds) >
	       0;
}

/* The kernel's alarm may be early, but never late. */
static void check(const struct set *set)
{
	const int64_t first = first_deadline(set), now = clock_now();
	struct itimerspec setting;

	REQUIRE((set->timers.earliest ? set->timers.earliest->deadline : NEVER) == first);
	REQUIRE(!timerfd_gettime(set->timers.watch.fd, &setting));

	const int64_t left = setting.it_value.tv_sec * SECONDS + setting.it_value.tv_nsec;

	if (first != NEVER)
		REQUIRE(left ? now + left <= first : rings(set, 10000));
}

static void serve(struct set *set)
{
	const int64_t now = clock_now();

	while (first_deadline(set) <= now) {
		REQUIRE(rings(set, 10000));
		poller_dispatch(&set->poller);
	}
}

TEST(timer, any_order_of_calls)
{
	open_sets();
	for (int step = 0; step < 30000; step++) {
		const uint32_t choice = unit_random(100), one = unit_random(2);
		const int64_t delay = unit_random(1000) * SECONDS;

		if (choice < 50)
			start(any_entry(), HOUR + delay);
		else if (choice < 65)
			start(any_entry(), -delay / 1000);
		else if (choice < 90)
			stop(any_entry());
		else if (choice < 93)
			move(&sets[one], &sets[!one]);
		else
			serve(&sets[one]);
		check(&sets[0]);
		check(&sets[1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		CU_ASSERT(timer_running(&entries[i].timer) == (entries[i].set != NULL));
}

TEST(timer, falls_silent)
{
	open_sets();
	move(&sets[1], &sets[0]);
	CU_ASSERT(!rings(&sets[0], 0));
	start(&entries[0], MILLISECONDS);

	struct set *set = entries[0].set;

	REQUIRE(set && rings(set, 10000));
	serve(set);
	CU_ASSERT(!entries[0].set);
	CU_ASSERT(!rings(set, 10));
}
