// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/waiter.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "dat/common/tsan.h"

#define ABORTED DAT_ERROR(DAT_ABORT, DAT_NO_SUBTYPE)
#define INTERRUPTED DAT_ERROR(DAT_INTERRUPTED_CALL, DAT_SUB_INTERRUPTED)
#define TIMED_OUT DAT_ERROR(DAT_TIMEOUT_EXPIRED, DAT_NO_SUBTYPE)

/* What a wait has changed about its thread. */
struct sleep {
	struct waiter *waiter;
	int cancel_state;
	unsigned count;
	sigset_t signal_mask;
};

void waiters_init(struct waiters *waiters)
{
	list_init(&waiters->list);
}

int spare_bells_init(struct spare_bells *spares)
{
	for (size_t i = 0; i < SPARE_BELLS; i++)
		spares->bells[i] = -1;
	spares->bells[0] = bell_create();
	return spares->bells[0] < 0 ? errno : 0;
}

void spare_bells_fini(struct spare_bells *spares)
{
	for (size_t i = 0; i < SPARE_BELLS; i++) {
		int bell = spares->bells[i];

		fd_close(&bell);
	}
}

static int take_bell(struct spare_bells *spares)
{
	int bell = -1;

	for (size_t i = 0; i < SPARE_BELLS && bell < 0; i++)
		bell = atomic_exchange(&spares->bells[i], -1);
	return bell < 0 ? bell_create() : bell;
}

/* Leaves *bell at -1 unless there is no room for it. */
static void give_bell(struct spare_bells *spares, int *bell)
{
	for (size_t i = 0; i < SPARE_BELLS && *bell >= 0; i++)
		*bell = atomic_exchange(&spares->bells[i], *bell);
}

void waiter_wake(struct waiter *waiter)
{
	if (atomic_exchange(&waiter->state, WAITER_WOKEN) == WAITER_ASLEEP)
		bell_signal(waiter->bell);
}

void waiters_wake(struct waiters *waiters)
{
	list_for_each(struct waiter, waiter, &waiters->list, link)
		waiter_wake(waiter);
}

static void disarm(struct waiter *waiter)
{
	if (waiter->armed)
		transport.wait_end(waiter);
	waiter->armed = false;
}

void waiters_set_lock(struct waiters *waiters, struct lock *lock)
{
	list_for_each(struct waiter, waiter, &waiters->list, link) {
		disarm(waiter);
		waiter->lock = lock;
		waiter_wake(waiter);
	}
}

void waiters_abort(struct waiters *waiters)
{
	list_for_each(struct waiter, waiter, &waiters->list, link) {
		disarm(waiter);
		waiter->aborted = true;
		list_remove(&waiter->link);
		waiter_wake(waiter);
	}
}

static void set_listed(struct waiter *waiter, bool listed)
{
	if (waiter->waiters_lock)
		lock_acquire(waiter->waiters_lock);
	if (listed)
		list_append(&waiter->waiters->list, &waiter->link);
	else
		list_remove(&waiter->link);
	if (waiter->waiters_lock)
		lock_release(waiter->waiters_lock);
}

static void waiter_leave(struct waiter *waiter)
{
	if (!waiter->aborted) {
		disarm(waiter);
		if (waiter->leave)
			waiter->leave(waiter);
		set_listed(waiter, false);
		give_bell(&waiter->ia->spare_bells, &waiter->bell);
	}
	fd_close(&waiter->bell);
}

/* TSan overlooks the atomics of a thread that was cancelled inside ppoll(), and so the lock. */
static void sleep_cancelled(void *argument)
{
	struct waiter *waiter = argument;
	struct lock *lock = lock_follow(&waiter->lock);

	tsan_acquire(&lock->state);
	waiter_leave(waiter);
	tsan_release(&lock->state);
	lock_release(lock);
}

/*
 * A waiter that is woken to serve the transport would miss a signal that comes while it does so.
 * From its first sleep on they are held, and let in only by ppoll().
 */
static const sigset_t *mask_for_sleep(struct sleep *sleep)
{
	if (!sleep->count++) {
		sigset_t all;

		sigfillset(&all);
		sigdelset(&all, SIGSEGV);
		sigdelset(&all, SIGBUS);
		sigdelset(&all, SIGSYS);
		pthread_sigmask(SIG_BLOCK, &all, &sleep->signal_mask);
	}
	return &sleep->signal_mask;
}

/* Out of line, or the setjmp() that is in pthread_cleanup_push() could clobber its variables. */
static NOINLINE LEFT_BY_CANCELLATION bool poll_with_signals(struct sleep *sleep,
							    struct pollfd fds[2], int64_t timeout)
{
	enum {
		SLEEPS_PER_SIGNAL_CHECK = 16
	};
	const sigset_t *mask = mask_for_sleep(sleep);

	/* ppoll() overlooks signals while a descriptor is ready, which may be all the time. */
	if (sleep->count % SLEEPS_PER_SIGNAL_CHECK == 0 &&
	    ppoll(NULL, 0, &(struct timespec){ 0 }, mask) < 0)
		return false;
	return fds_await(fds, 2, timeout, mask);
}

/* The one place where the thread can be cancelled or interrupted. False if it was interrupted. */
static bool block(struct sleep *sleep, struct pollfd fds[2], int64_t timeout)
{
	volatile bool slept;

	pthread_cleanup_push(sleep_cancelled, sleep->waiter);
	cancellation_restore(sleep->cancel_state);
	slept = poll_with_signals(sleep, fds, timeout);
	cancellation_disable();
	pthread_cleanup_pop(0);
	return slept;
}

static DAT_RETURN waiter_sleep(struct sleep *sleep, int64_t timeout)
{
	struct waiter *waiter = sleep->waiter;
	enum waiter_state awake = WAITER_AWAKE;

	if (waiter->bell < 0)
		waiter->bell = take_bell(&waiter->ia->spare_bells);
	if (waiter->bell < 0)
		timeout = MIN(timeout, NAP);

	struct pollfd fds[2] = {
		{ .fd = waiter->bell, .events = POLLIN },
		{ .fd = transport.wait_arm(waiter), .events = POLLIN },
	};

	waiter->armed = true;
	waiter->transport_ready = false;
	/* Fails if anything has woken the waiter since it last looked, arming included. */
	if (!atomic_compare_exchange_strong(&waiter->state, &awake, WAITER_ASLEEP))
		return DAT_SUCCESS;

	lock_release_and_give_way(waiter->lock);
	const bool slept = block(sleep, fds, timeout);

	if (fds[0].revents)
		bell_clear(waiter->bell);
	lock_follow(&waiter->lock);
	waiter->transport_ready = fds[1].revents != 0;
	return slept ? DAT_SUCCESS : INTERRUPTED;
}

static DAT_RETURN waiter_loop(struct sleep *sleep, DAT_TIMEOUT timeout)
{
	struct waiter *waiter = sleep->waiter;
	int64_t now = clock_now();
	const int64_t deadline =
		timeout == DAT_TIMEOUT_INFINITE ? NEVER : now + timeout * MICROSECONDS;
	const int64_t spin_end = now + (waiter->for_completions ? waiter->ia->spin_time : 0);

	/* Something may have come between the caller's look and joining the list. */
	while (!waiter->satisfied(waiter)) {
		DAT_RETURN ret = DAT_SUCCESS;

		if (now >= deadline)
			return TIMED_OUT;
		if (now < spin_end) {
			lock_release_and_give_way(waiter->lock);
			lock_follow(&waiter->lock);
		} else {
			ret = waiter_sleep(sleep, deadline == NEVER ? NEVER : deadline - now);
		}
		if (waiter->aborted)
			return ABORTED;
		if (ret != DAT_SUCCESS)
			return ret;
		waiter->state = WAITER_AWAKE;
		waiter->poll(waiter);
		now = clock_now();
	}
	return DAT_SUCCESS;
}

DAT_RETURN waiter_run(struct waiter *waiter, DAT_TIMEOUT timeout)
{
	struct sleep sleep;

	sleep.waiter = waiter;
	sleep.count = 0;
	sleep.cancel_state = cancellation_disable();
	waiter->bell = -1;
	set_listed(waiter, true);

	const DAT_RETURN ret = waiter_loop(&sleep, timeout);

	waiter_leave(waiter);
	if (sleep.count)
		pthread_sigmask(SIG_SETMASK, &sleep.signal_mask, NULL);
	cancellation_restore(sleep.cancel_state);
	return ret;
}
