// SPDX-License-Identifier: BSD-2-Clause
#include <sched.h>

#include "dapl/soft/soft.h"

enum {
	/* Polls between two looks at all the descriptors. */
	HOT_POLLS = 16,
	MEMORY_POLLS_MAX = 2048,
	/* With more pollers than processors, the peer may need ours in order to answer. */
	IDLENESS_PER_YIELD = 4096,
	IDLENESS_OF_SYSTEM_CALL = 16,

	PATIENCE_USUAL = 16,
	/* Callers have left input lying, as one does that polls and then spins on its memory. */
	PATIENCE_AFTER_NEGLECT = 1024,
	/* A caller that polls less than this for each wake-up of the thread never relieves it. */
	PATIENCE_PER_WAKEUP = 4,
	PATIENCE_PER_SLEEP = 16,
};

int progress_init(struct progress *progress)
{
	list_init(&progress->active.list);
	burst_init(&progress->burst);
	progress->thread_watches = true;
	progress->patience = PATIENCE_USUAL;

	const int poller_error = poller_init(&progress->traffic);
	const int standby_error = standby_init(&progress->standby);

	return poller_error ? poller_error : standby_error;
}

void progress_fini(struct progress *progress)
{
	standby_fini(&progress->standby);
	poller_fini(&progress->traffic);
}

void progress_note_traffic(struct progress *progress, struct link *link)
{
	progress->hot = link == progress->latest ? link : NULL;
	progress->latest = link;
	progress->idleness = 0;
}

void progress_note_write(struct progress *progress)
{
	progress->write_landed = true;
	progress->busy_until = 0;
}

void progress_forget(struct progress *progress, struct link *link)
{
	active_remove(&progress->active, link);
	if (progress->burst.link == link) {
		progress->burst.deferred = false;
		burst_finish(&progress->burst);
		progress->burst.link = NULL;
	}
	if (progress->replying == link)
		progress->replying = NULL;
	if (progress->latest == link) {
		progress->hot = NULL;
		progress->latest = NULL;
	}
}

static ALWAYS_INLINE bool leader_is_asleep(const struct progress *progress)
{
	return progress->leader && progress->leader->state == WAITER_ASLEEP;
}

static ALWAYS_INLINE bool watcher_is_asleep(const struct progress *progress)
{
	return (progress->thread_watches && progress->thread_asleep) || leader_is_asleep(progress);
}

static void wake_watcher(struct soft_ia *sia)
{
	struct progress *progress = &sia->progress;

	if (progress->leader) {
		waiter_wake(progress->leader);
	} else {
		progress->thread_asleep = false;
		thread_wake(&sia->ia);
	}
}

void progress_activate(struct link *link)
{
	active_add(&link->sia->progress.active, link);
	if (watcher_is_asleep(&link->sia->progress))
		wake_watcher(link->sia);
}

void progress_expect_more(struct soft_ia *sia)
{
	sia->progress.busy_until = clock_now() + sia->ia.spin_time;
}

static void thread_stand_by(struct soft_ia *sia)
{
	struct progress *progress = &sia->progress;

	if (progress->thread_watches || progress->thread_parked)
		thread_wake(&sia->ia);
	progress->thread_watches = false;
	progress->thread_parked = false;
}

/*
 * A caller that replies to a write which it did not poll for will spin for the next, once its reply
 * has completed. True if it just has. The caller then yields, outside the lock, as it may have
 * taken the processor from the thread. The thread spins: one that has only just slept cannot
 * preempt.
 */
static NOINLINE bool end_reply_if_complete(struct progress *progress)
{
	if (queue_count(&progress->replying->ep->requests))
		return false;
	progress_expect_more(progress->replying->sia);
	progress->replying = NULL;
	return true;
}

/* A watcher is woken by every message, also by those that a caller takes first. */
static void wear_patience(struct soft_ia *sia, uint32_t polls)
{
	struct progress *progress = &sia->progress;

	if (progress->replying)
		return;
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

/* While the descriptors have nothing, and there are links in memory, they get fewer looks. */
static NOINLINE bool look_at_descriptors(struct progress *progress)
{
	const bool found = poller_dispatch(&progress->traffic);

	standby_note_look(&progress->standby);
	progress->idleness += IDLENESS_OF_SYSTEM_CALL;
	progress->look_interval = found || !progress->active.count
					  ? 0
					  : MIN(2 * progress->look_interval + 1, MEMORY_POLLS_MAX);
	progress->polls_to_look = progress->hot ? HOT_POLLS : progress->look_interval;
	active_sweep(&progress->active);
	return found;
}

/* True if it may have taken a bell or a part of the input, and so left a link unarmed. */
static ALWAYS_INLINE bool poll_links(struct progress *progress)
{
	bool stirred = false;

	if (unlikely(!progress->polls_to_look ||
		     atomic_load_explicit(&progress->standby.look_due, memory_order_relaxed))) {
		stirred = look_at_descriptors(progress);
	} else {
		progress->polls_to_look--;
		progress->idleness += progress->hot ? IDLENESS_OF_SYSTEM_CALL : 1;
		if (progress->hot)
			progress->hot->ops->receive(progress->hot);
	}
	if (!active_poll(&progress->active))
		return stirred;
	progress_note_traffic(progress, NULL);
	return true;
}

/* The watcher sleeps on through this, so the links must be left as it had them. */
static NOINLINE void poll_beside_watcher(struct soft_ia *sia)
{
	struct progress *progress = &sia->progress;

	if (poll_links(progress) && watcher_is_asleep(progress) && active_arm(&progress->active))
		wake_watcher(sia);
}

static ALWAYS_INLINE void poll_as_caller(struct soft_ia *sia)
{
	struct progress *progress = &sia->progress;

	standby_note_poll(&progress->standby);
	burst_note_poll(&progress->burst);
	if (unlikely(progress->thread_watches || leader_is_asleep(progress))) {
		wear_patience(sia, 1);
		poll_beside_watcher(sia);
		if (!progress->replying)
			progress->write_landed = false;
	} else {
		poll_links(progress);
	}
}

/* Whoever empties an EVD that has a CNO is about to sleep, perhaps in an epoll of its own. */
static NOINLINE void poll_before_leaving(struct soft_ia *sia)
{
	burst_finish(&sia->progress.burst);
	poll_beside_watcher(sia);
}

static ALWAYS_INLINE void poll_for_evd(struct soft_ia *sia, const struct evd *evd)
{
	if (unlikely(evd->cno && !evd->threshold))
		poll_before_leaving(sia);
	else
		poll_as_caller(sia);
}

void progress_poll_evd(struct evd *evd)
{
	struct soft_ia *sia = soft_ia(evd->obj.ia);

	poll_for_evd(sia, evd);
	if (sia->progress.replying && end_reply_if_complete(&sia->progress))
		evd->waiter_yields = true;
}

void progress_poll_cno(struct cno *cno)
{
	struct soft_ia *sia = soft_ia(cno->obj.ia);

	if (cno->fd >= 0 && list_empty(&cno->waiters.list))
		poll_before_leaving(sia);
	else
		poll_as_caller(sia);
}

void progress_transmit(struct link *link, const struct work *work)
{
	struct soft_ia *sia = link->sia;
	struct burst *burst = &sia->progress.burst;
	const bool was_corked = burst->corked;
	const bool replies = sia->progress.write_landed && sia->progress.thread_watches &&
			     needs_receipt(link, work->op, work->flags);

	sia->progress.replying = replies ? link : NULL;
	sia->progress.write_landed = false;
	if (!link->ops->uncork) {
		link->ops->transmit(link);
		return;
	}
	link->more_follows = burst_begin_request(burst, link, work->length);
	burst->deferred = link->more_follows && evd_count(link->ep->requests.evd) &&
			  queue_is_open(&link->ep->requests);
	if (!burst->deferred)
		link->ops->transmit(link);
	link->more_follows = false;
	/* The thread ends a burst that its caller leaves. Until then, the caller polls. */
	if (burst->corked) {
		standby_note_poll(&sia->progress.standby);
		thread_stand_by(sia);
	} else if (was_corked) {
		poll_beside_watcher(sia);
	}
	burst_end_request(burst);
}

static NOINLINE DAT_RETURN dequeue_other(struct evd *evd, DAT_EVENT *out)
{
	struct lock *lock = evd->lock;

	lock_acquire(lock);
	return evd_dequeue_locked(evd, lock, out, progress_poll_evd);
}

DAT_RETURN progress_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *out)
{
	struct evd *evd = evd_handle;

	if (!object_has_type(&evd->obj, DAT_HANDLE_TYPE_EVD))
		return BAD_HANDLE_AT(1);

	struct soft_ia *sia = soft_ia(evd->obj.ia);

	if (unlikely(evd->lock != &sia->ia.lock))
		return dequeue_other(evd, out);

	struct seat *seat = soft_enter(sia);

	if (!evd_may_dequeue(evd, out)) {
		const DAT_RETURN ret = evd_dequeue_refusal(evd, out);

		soft_leave(sia, seat);
		return ret;
	}
	if (!evd_count(evd))
		poll_for_evd(sia, evd);
	if (evd_take(evd, out)) {
		const bool will_spin =
			unlikely(sia->progress.replying) && end_reply_if_complete(&sia->progress);

		soft_leave(sia, seat);
		if (will_spin)
			sched_yield();
		return DAT_SUCCESS;
	}

	const bool yields = sia->progress.idleness >= IDLENESS_PER_YIELD;

	if (unlikely(yields))
		sia->progress.idleness = 0;
	soft_leave(sia, seat);
	if (unlikely(!seat))
		lock_give_way(&sia->ia.lock);
	if (unlikely(yields))
		sched_yield();
	return DAT_QUEUE_EMPTY;
}

/* For a watcher. If it may, the links are armed. */
static bool may_sleep(struct progress *progress)
{
	return !progress->active.count ||
	       !(active_poll(&progress->active) || clock_now() < progress->busy_until ||
		 active_arm(&progress->active));
}

int progress_wait_arm(struct waiter *waiter)
{
	struct soft_ia *sia = soft_ia(waiter->ia);
	struct progress *progress = &sia->progress;

	if (!waiter->for_completions)
		return -1;
	burst_finish(&progress->burst);
	if (!waiter->armed) {
		progress->sleepers++;
		if (progress->thread_watches && progress->sleepers == 1)
			wear_patience(sia, PATIENCE_PER_SLEEP);
		if (!progress->thread_watches && !progress->leader)
			progress->leader = waiter;
	}
	if (progress->leader != waiter)
		return -1;
	progress->polls_to_look = 0;
	/* It still goes through its sleep, which lets in signals and other threads. */
	if (!may_sleep(progress) && waiter->state == WAITER_AWAKE)
		bell_ring(waiter->bell);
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

	burst_abandon(&progress->burst);

	const bool sleeps = may_sleep(progress);

	progress->thread_asleep = sleeps;
	lock_release_and_give_way(&sia->ia.lock);

	const unsigned woken = thread_sleep(&sia->ia, progress->traffic.fd, sleeps ? NEVER : 0);

	lock_acquire(&sia->ia.lock);
	progress->thread_asleep = false;
	if ((woken & WOKEN_BY_OTHER) && progress->thread_watches) {
		poller_dispatch(&progress->traffic);
		progress->patience =
			MIN(progress->patience + PATIENCE_PER_WAKEUP, PATIENCE_AFTER_NEGLECT);
	}
	return woken;
}

static bool take_what_is_lying(struct progress *progress)
{
	const bool on_descriptors = poller_dispatch(&progress->traffic);

	return active_poll(&progress->active) || on_descriptors;
}

/* Leaves the lock alone for as long as callers keep polling. */
static unsigned stand_by(struct soft_ia *sia)
{
	struct progress *progress = &sia->progress;
	const bool is_parked = progress->thread_parked;

	lock_release_and_give_way(&sia->ia.lock);

	const unsigned woken = is_parked ? thread_sleep(&sia->ia, -1, NEVER)
					 : standby_sleep(&progress->standby, &sia->ia);

	lock_acquire(&sia->ia.lock);
	if (woken)
		burst_finish(&progress->burst);
	else
		burst_abandon(&progress->burst);
	if (progress->leader) {
		progress->thread_parked |= !woken;
	} else if (!woken) {
		progress->thread_watches = true;
		progress->patience =
			take_what_is_lying(progress) ? PATIENCE_AFTER_NEGLECT : PATIENCE_USUAL;
	} else if (woken & WOKEN_BY_POLLER) {
		/* A storm of connections could otherwise put off the end of a period for ever. */
		take_what_is_lying(progress);
	}
	return woken;
}

void progress_serve(struct ia *ia)
{
	struct soft_ia *sia = soft_ia(ia);

	if ((sia->progress.thread_watches ? watch(sia) : stand_by(sia)) & WOKEN_BY_POLLER)
		poller_dispatch(&ia->poller);
}
