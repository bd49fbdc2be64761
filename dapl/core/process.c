// SPDX-License-Identifier: BSD-2-Clause
/*
 * A transport that calls other libraries does so under the IA's lock. A fork waits for that lock of
 * each of its IAs, so that the child finds those libraries' own locks free.
 */
#include "dapl/core/process.h"

#include "dapl/core/ia.h"

/* The thread that exits may itself hold a lock, if it does so from a signal handler. */
#define EXIT_LOCK_TIME (100 * MILLISECONDS)

static struct lock ias_lock;
static struct list ias = { &ias, &ias };

void process_note_ia(struct ia *ia)
{
	lock_acquire(&ias_lock);
	list_append(&ias, &ia->in_process);
	lock_release(&ias_lock);
}

void process_forget_ia(struct ia *ia)
{
	lock_acquire(&ias_lock);
	list_remove(&ia->in_process);
	lock_release(&ias_lock);
}

static void before_fork(void)
{
	const int cancel_state = cancellation_disable();

	lock_acquire(&ias_lock);
	list_for_each(struct ia, ia, &ias, in_process) {
		if (!transport.ia_forking)
			break;
		lock_acquire(&ia->lock);
		transport.ia_forking(ia);
	}
	slabs_lock();
	fds_lock();
	cancellation_restore(cancel_state);
}

static void after_fork_in_parent(void)
{
	fds_unlock();
	slabs_unlock();
	list_for_each(struct ia, ia, &ias, in_process)
		if (transport.ia_forking)
			lock_release(&ia->lock);
	lock_release(&ias_lock);
}

static void after_fork_in_child(void)
{
	fds_close_in_child();
	slabs_forget_objects_in_child();
	providers_renew_lock_in_child();
	list_init(&ias);
	ias_lock = (struct lock){ 0 };
}

static __attribute__((destructor)) void before_exit(void)
{
	const int64_t deadline = clock_now() + EXIT_LOCK_TIME;

	if (!lock_acquire_by(&ias_lock, deadline))
		return;

	const int cancel_state = cancellation_disable();

	list_for_each(struct ia, ia, &ias, in_process) {
		if (!lock_acquire_by(&ia->lock, deadline))
			continue;
		if (object_alive(&ia->obj))
			transport.ia_exiting(ia);
		lock_release(&ia->lock);
	}
	lock_release(&ias_lock);
	cancellation_restore(cancel_state);
}

static __attribute__((constructor)) void watch_for_fork(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
