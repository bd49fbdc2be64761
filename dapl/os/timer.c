// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/timer.h"

#include <errno.h>
#include <sys/timerfd.h>

#include "dapl/os/sys.h"

static struct timer *heap_merge(struct timer *a, struct timer *b)
{
	if (!a || !b)
		return a ? a : b;

	struct timer *parent = b->deadline < a->deadline ? b : a;
	struct timer *child = parent == a ? b : a;

	child->previous = parent;
	child->sibling = parent->child;
	if (child->sibling)
		child->sibling->previous = child;
	parent->child = child;
	return parent;
}

static struct timer *heap_pop_sibling(struct timer **siblings)
{
	struct timer *first = *siblings;

	if (first) {
		*siblings = first->sibling;
		first->sibling = NULL;
	}
	return first;
}

/* Pairs from the left, then merges from the right, which keeps removal logarithmic. */
static struct timer *heap_merge_siblings(struct timer *siblings)
{
	struct timer *pairs = NULL;
	struct timer *root = NULL;

	while (siblings) {
		struct timer *first = heap_pop_sibling(&siblings);
		struct timer *pair = heap_merge(first, heap_pop_sibling(&siblings));

		pair->sibling = pairs;
		pairs = pair;
	}
	while (pairs)
		root = heap_merge(root, heap_pop_sibling(&pairs));
	return root;
}

static void set_alarm(struct timers *timers, int64_t alarm)
{
	struct itimerspec setting = { 0 };

	if (alarm != NEVER)
		setting.it_value = timespec_from(alarm);
	timers->alarm = alarm;
	/* This also makes the descriptor unreadable again. */
	timerfd_settime(timers->watch.fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* The alarm is left as it is: ringing once for nothing is cheaper than a call for each stop. */
void timer_stop(struct timers *timers, struct timer *timer)
{
	if (!timer_running(timer))
		return;

	struct timer *children = heap_merge_siblings(timer->child);

	if (timer == timers->earliest) {
		timers->earliest = children;
	} else {
		if (timer->previous->child == timer)
			timer->previous->child = timer->sibling;
		else
			timer->previous->sibling = timer->sibling;
		if (timer->sibling)
			timer->sibling->previous = timer->previous;
		timers->earliest = heap_merge(timers->earliest, children);
	}
	*timer = (struct timer){ 0 };
}

void timer_start(struct timers *timers, struct timer *timer, int64_t delay,
		 void (*expired)(struct timer *timer))
{
	timer_stop(timers, timer);
	timer->deadline = clock_now() + delay;
	timer->expired = expired;
	timers->earliest = heap_merge(timers->earliest, timer);
	if (timer->deadline < timers->alarm)
		set_alarm(timers, timer->deadline);
}

void timers_move(struct timers *from, struct timers *to)
{
	to->earliest = heap_merge(to->earliest, from->earliest);
	from->earliest = NULL;
	if (to->earliest && to->earliest->deadline < to->alarm)
		set_alarm(to, to->earliest->deadline);
}

static void timers_ready(struct watch *watch, uint32_t events)
{
	struct timers *timers = container_of(watch, struct timers, watch);
	const int64_t now = clock_now();

	(void)events;
	while (timers->earliest && timers->earliest->deadline <= now) {
		struct timer *timer = timers->earliest;
		void (*expired)(struct timer *) = timer->expired;

		timer_stop(timers, timer);
		expired(timer);
	}
	set_alarm(timers, timers->earliest ? timers->earliest->deadline : NEVER);
}

int timers_init(struct timers *timers, struct poller *poller)
{
	*timers = (struct timers){ .watch.ready = timers_ready, .alarm = NEVER };
	timers->watch.fd = OWN_NEW_FD(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK));
	if (timers->watch.fd < 0)
		return errno;

	const int error = poller_add(poller, &timers->watch, EPOLLIN);

	if (error)
		timers_fini(timers);
	return error;
}

void timers_fini(struct timers *timers)
{
	fd_close(&timers->watch.fd);
}
