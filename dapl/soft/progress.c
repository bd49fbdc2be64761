// SPDX-License-Identifier: BSD-2-Clause
#include <sched.h>

#include "dapl/soft/soft.h"

/* Input that callers stop polling for waits two of these periods at most. */
#define SHORTEST_STANDBY (50 * MICROSECONDS)
#define LONGEST_STANDBY (400 * MICROSECONDS)

enum {
	HOT_POLLS = 8,
	/* With more pollers than processors, the peer may need ours in order to answer. */
	EMPTY_POLLS_PER_YIELD = 256,

	PATIENCE_USUAL = 16,
	/* Callers have left input lying, as one does that polls and then spins on its memory. */
	PATIENCE_AFTER_NEGLECT = 1024,
	/* A caller that polls less than this for each wake-up of the thread never relieves it. */
	PATIENCE_PER_WAKEUP = 4,
	PATIENCE_PER_SLEEP = 16,
};

int progress_init(struct progress *progress)
{
	progress->thread_watches = true;
	progress->patience = PATIENCE_USUAL;
	return poller_init(&progress->traffic);
}

void progress_fini(struct progress *progress)
{
	poller_fini(&progress->traffic);
}

void progress_note_traffic(struct progress *progress, struct link *link)
{
	progress->hot = link == progress->latest ? link : NULL;
	progress->latest = link;
	progress->empty_polls = 0;
}

void progress_forget(struct progress *progress, const struct link *link)
{
	if (progress->latest != link)
		return;
	progress->hot = NULL;
	progress->latest = NULL;
}

static uint32_t polls_so_far(const struct progress *progress)
{
	return atomic_load_explicit(&progress->polls, memory_order_relaxed);
}

static void count_poll(struct progress *progress)
{
	atomic_store_explicit(&progress->polls, polls_so_far(progress) + 1, memory_order_relaxed);
}

static void thread_stand_by(struct soft_ia *sia)
{
	struct progress *progress = &sia->progress;

	if (progress->thread_watches || progress->thread_parked)
		thread_wake(&sia->ia);
	progress->thread_watches = false;
	progress->thread_parked = false;
}

/* A watcher is woken by every message, also by those that a caller takes first. */
static void wear_patience(struct soft_ia *sia, uint32_t polls)
{
	struct progress *progress = &sia->progress;

	if (progress->patience > polls) {
		progress->patience -= polls;
		return;
	}
	progress->patience = PATIENCE_USUAL;
	if (progress->leader)
		waiter_wake(progress->leader);
	progress->leader = NULL;
	thread_stand_by(sia);
}

static ALWAYS_INLINE void poll_links(struct progress *progress)
{
	progress->empty_polls++;
	if (progress->hot && progress->hot_polls) {
		progress->hot_polls--;
		progress->hot->ops->receive(progress->hot);
	} else {
		progress->hot_polls = HOT_POLLS;
		poller_dispatch(&progress->traffic);
	}
}

static ALWAYS_INLINE void poll_as_caller(struct soft_ia *sia)
{
	struct progress *progress = &sia->progress;

	count_poll(progress);
	if (unlikely(progress->thread_watches ||
		     (progress->leader && progress->leader->state == WAITER_ASLEEP)))
		wear_patience(sia, 1);
	poll_links(progress);
}

/* Whoever empties an EVD that has a CNO is about to sleep, perhaps in an epoll of its own. */
void progress_poll_evd(struct evd *evd)
{
	struct soft_ia *sia = soft_ia(evd->obj.ia);

	if (evd->cno && !evd->threshold)
		poll_links(&sia->progress);
	else
		poll_as_caller(sia);
}

void progress_poll_cno(struct cno *cno)
{
	struct soft_ia *sia = soft_ia(cno->obj.ia);

	if (cno->fd >= 0 && list_empty(&cno->waiters.list))
		poll_links(&sia->progress);
	else
		poll_as_caller(sia);
}

DAT_RETURN progress_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *out)
{
	struct evd *evd = evd_handle;

	if (!object_is(evd_handle, DAT_HANDLE_TYPE_EVD))
		return BAD_HANDLE_AT(1);

	struct lock *lock = evd->lock;
	const struct soft_ia *sia = soft_ia(evd->obj.ia);

	lock_acquire(lock);

	const bool yield_due = lock == &sia->ia.lock &&
			       (sia->progress.empty_polls + 1) % EMPTY_POLLS_PER_YIELD == 0;
	const DAT_RETURN ret = evd_dequeue_locked(evd, lock, out, progress_poll_evd);

	if (unlikely(yield_due) && ret == DAT_QUEUE_EMPTY)
		sched_yield();
	return ret;
}

int progress_wait_arm(struct waiter *waiter)
{
	struct soft_ia *sia = soft_ia(waiter->ia);
	struct progress *progress = &sia->progress;

	if (!waiter->for_completions)
		return -1;
	if (!waiter->armed) {
		progress->sleepers++;
		if (progress->thread_watches && progress->sleepers == 1)
			wear_patience(sia, PATIENCE_PER_SLEEP);
		if (!progress->thread_watches && !progress->leader)
			progress->leader = waiter;
	}
	if (progress->leader != waiter)
		return -1;
	progress->hot_polls = 0;
	return progress->traffic.fd;
}

void progress_wait_end(struct waiter *waiter)
{
	struct soft_ia *sia = soft_ia(waiter->ia);
	struct progress *progress = &sia->progress;

	if (!waiter->for_completions)
		return;
	progress->sleepers--;
	if (progress->leader != waiter)
		return;
	progress->leader = NULL;
	if (progress->sleepers) {
		progress->thread_watches = true;
		progress->thread_parked = false;
		thread_wake(&sia->ia);
	} else {
		thread_stand_by(sia);
	}
}

static unsigned watch(struct soft_ia *sia)
{
	struct progress *progress = &sia->progress;

	lock_release_and_give_way(&sia->ia.lock);

	const unsigned woken = thread_sleep(&sia->ia, progress->traffic.fd, NEVER);

	lock_acquire(&sia->ia.lock);
	if ((woken & WOKEN_BY_OTHER) && progress->thread_watches) {
		poller_dispatch(&progress->traffic);
		progress->patience =
			MIN(progress->patience + PATIENCE_PER_WAKEUP, PATIENCE_AFTER_NEGLECT);
	}
	return woken;
}

/* Leaves the lock alone for as long as callers keep polling. */
static unsigned stand_by(struct soft_ia *sia)
{
	struct progress *progress = &sia->progress;
	int64_t period = progress->thread_parked ? NEVER : SHORTEST_STANDBY;
	uint32_t polls = polls_so_far(progress);
	unsigned woken;

	lock_release_and_give_way(&sia->ia.lock);
	while (!(woken = thread_sleep(&sia->ia, -1, period)) && polls != polls_so_far(progress)) {
		polls = polls_so_far(progress);
		period = MIN(2 * period, LONGEST_STANDBY);
	}
	lock_acquire(&sia->ia.lock);

	if (progress->leader) {
		progress->thread_parked |= !woken;
	} else if (!woken) {
		progress->thread_watches = true;
		progress->patience = poller_dispatch(&progress->traffic) ? PATIENCE_AFTER_NEGLECT
									 : PATIENCE_USUAL;
	} else if (woken & WOKEN_BY_POLLER) {
		/* A storm of connections could otherwise put off the end of a period for ever. */
		poller_dispatch(&progress->traffic);
	}
	return woken;
}

void progress_serve(struct ia *ia)
{
	struct soft_ia *sia = soft_ia(ia);

	if ((sia->progress.thread_watches ? watch(sia) : stand_by(sia)) & WOKEN_BY_POLLER)
		poller_dispatch(&ia->poller);
}
