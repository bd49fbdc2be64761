// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/cno.h"

#include <errno.h>

#include "dapl/core/api.h"
#include "dapl/core/strict.h"

#define NO_TRIGGER DAT_ERROR(DAT_QUEUE_EMPTY, DAT_NO_SUBTYPE)

struct cno_waiter {
	struct waiter waiter;
	unsigned releases;
	struct evd *taken;
};

void cno_set_lock(struct cno *cno, struct lock *lock)
{
	lock_acquire(&cno->lock);
	waiters_set_lock(&cno->waiters, lock);
	cno->wait_lock = lock;
	lock_release(&cno->lock);
}

static void trigger_agent(struct cno *cno, struct evd *evd)
{
	if (cno->agent.proxy_agent_func && agent_schedule(cno, evd))
		cno->agent = DAT_OS_WAIT_PROXY_AGENT_NULL;
}

void cno_notify(struct cno *cno, struct evd *evd)
{
	lock_acquire(&cno->lock);
	const bool is_news = !list_linked(&evd->triggered);

	if (is_news) {
		list_append(&cno->triggered, &evd->triggered);
		waiters_wake(&cno->waiters);
	}
	/* An edge-triggered epoll loop that emptied the EVD needs a new edge. */
	if (cno->fd >= 0 && (is_news || evd_count(evd) == 1))
		bell_signal(cno->fd);
	trigger_agent(cno, evd);
	lock_release(&cno->lock);
}

static void forget_trigger(struct cno *cno, struct evd *evd)
{
	list_remove(&evd->triggered);
	if (cno->fd < 0)
		return;
	/* Ringing again also serves a program that read() the descriptor itself. */
	if (list_empty(&cno->triggered))
		bell_clear(cno->fd);
	else
		bell_signal(cno->fd);
}

void cno_move_evd(struct evd *evd, struct cno *from, struct cno *to)
{
	if (from) {
		list_remove(&evd->attached);
		from->completion_evds -= evd_takes_completions(evd);
		lock_acquire(&from->lock);
		forget_trigger(from, evd);
		lock_release(&from->lock);
	}
	if (to) {
		list_append(&to->evds, &evd->attached);
		to->completion_evds += evd_takes_completions(evd);
	}
}

void cno_release_waiters(struct cno *cno)
{
	lock_acquire(&cno->lock);
	cno->releases++;
	waiters_wake(&cno->waiters);
	lock_release(&cno->lock);
	/* A close has done that while there was still a thread for it. */
	if (!cno->obj.ia->closing)
		cno_release_agent(cno);
}

void cno_release_agent(struct cno *cno)
{
	lock_acquire(&cno->lock);
	trigger_agent(cno, NULL);
	lock_release(&cno->lock);
	agent_forget_evds(cno);
}

static struct evd *take_trigger(struct cno *cno)
{
	struct evd *evd = NULL;

	lock_acquire(&cno->lock);
	if (!list_empty(&cno->triggered)) {
		evd = list_first(&cno->triggered, struct evd, triggered);
		forget_trigger(cno, evd);
	}
	lock_release(&cno->lock);
	return evd;
}

static void wait_poll(struct waiter *waiter)
{
	transport.cno_poll(waiter->cno);
}

static bool wait_satisfied(struct waiter *waiter)
{
	struct cno_waiter *self = container_of(waiter, struct cno_waiter, waiter);

	self->taken = take_trigger(waiter->cno);
	return self->taken || self->releases != waiter->cno->releases;
}

/* The CNO may get another lock meanwhile, or be freed. *held is the one to release. */
static DAT_RETURN wait_locked(struct cno *cno, struct lock **held, DAT_TIMEOUT timeout,
			      int cancel_state, DAT_EVD_HANDLE *out)
{
	struct cno_waiter self = {
		.waiter = {
			.ia = cno->obj.ia,
			.cno = cno,
			.lock = *held,
			.waiters_lock = &cno->lock,
			.waiters = &cno->waiters,
			.for_completions = cno->completion_evds != 0,
			.poll = wait_poll,
			.satisfied = wait_satisfied,
		},
		.releases = cno->releases,
	};
	DAT_RETURN ret = DAT_SUCCESS;

	if (!wait_satisfied(&self.waiter)) {
		wait_poll(&self.waiter);
		cancellation_restore(cancel_state);
		ret = waiter_run(&self.waiter, timeout);
	}
	*held = self.waiter.lock;
	*out = self.taken;
	if (DAT_GET_TYPE(ret) == DAT_TIMEOUT_EXPIRED)
		return NO_TRIGGER;
	return DAT_GET_TYPE(ret) == DAT_ABORT ? DAT_SUCCESS : ret;
}

DAT_RETURN cno_wait(DAT_CNO_HANDLE cno_handle, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *out)
{
	struct cno *cno = cno_handle;
	DAT_RETURN ret = BAD_HANDLE(CNO);

	if (!object_is(cno_handle, DAT_HANDLE_TYPE_CNO))
		return ret;

	const int cancel_state = cancellation_disable();
	struct lock *lock = lock_follow(&cno->wait_lock);

	if (object_alive(&cno->obj))
		ret = out ? wait_locked(cno, &lock, timeout, cancel_state, out) : BAD_ARGUMENT(3);
	lock_release_and_give_way(lock);
	cancellation_restore(cancel_state);
	return ret;
}

DAT_RETURN cno_trigger(DAT_CNO_HANDLE cno_handle, DAT_EVD_HANDLE *out)
{
	if (!out && object_is(cno_handle, DAT_HANDLE_TYPE_CNO))
		return BAD_ARGUMENT(2);
	return cno_wait(cno_handle, 0, out);
}

static DAT_RETURN create(struct ia *ia, DAT_OS_WAIT_PROXY_AGENT agent, DAT_FD *fd,
			 DAT_CNO_HANDLE *out)
{
	DAT_RETURN ret = agent.proxy_agent_func ? agents_start(ia) : DAT_SUCCESS;

	if (ret != DAT_SUCCESS)
		return ret;

	struct cno *cno = object_new(ia, DAT_HANDLE_TYPE_CNO);

	if (!cno)
		return NO_MEMORY;
	cno->wait_lock = &ia->lock;
	list_init(&cno->evds);
	list_init(&cno->triggered);
	waiters_init(&cno->waiters);
	cno->agent = agent;
	cno->fd = fd ? bell_create() : -1;
	if (fd && cno->fd < 0)
		ret = system_failure(errno, "make the descriptor of a CNO");
	else if (transport.cno_init)
		ret = transport.cno_init(cno);
	if (ret != DAT_SUCCESS)
		fd_close(&cno->fd);
	else if (fd)
		*fd = cno->fd;
	return object_finish(&cno->obj, DAT_HANDLE_TYPE_CNO, ret, out);
}

DAT_RETURN cno_create(DAT_IA_HANDLE ia_handle, DAT_OS_WAIT_PROXY_AGENT agent, DAT_CNO_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return BAD_HANDLE(IA);
	return out ? create(ia, agent, NULL, out) : BAD_ARGUMENT(3);
}

DAT_RETURN cno_fd_create(DAT_IA_HANDLE ia_handle, DAT_FD *fd, DAT_CNO_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return BAD_HANDLE(IA);
	if (!fd)
		return BAD_ARGUMENT(2);
	return out ? create(ia, DAT_OS_WAIT_PROXY_AGENT_NULL, fd, out) : BAD_ARGUMENT(3);
}

DAT_RETURN cno_modify_agent(DAT_CNO_HANDLE cno_handle, DAT_OS_WAIT_PROXY_AGENT agent)
{
	struct ia *ia LOCKED = ia_enter(cno_handle, DAT_HANDLE_TYPE_CNO);
	struct cno *cno = cno_handle;

	if (!ia)
		return BAD_HANDLE(CNO);

	const DAT_RETURN ret = agent.proxy_agent_func ? agents_start(ia) : DAT_SUCCESS;

	if (ret != DAT_SUCCESS)
		return ret;
	lock_acquire(&cno->lock);
	cno->agent = agent;
	lock_release(&cno->lock);
	return DAT_SUCCESS;
}

DAT_RETURN cno_query(DAT_CNO_HANDLE cno_handle, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(cno_handle, DAT_HANDLE_TYPE_CNO);
	struct cno *cno = cno_handle;

	if (!ia)
		return BAD_HANDLE(CNO);
	if (!strict_allows_mask(ia, mask, DAT_CNO_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);
	*out = (DAT_CNO_PARAM){ .ia_handle = ia_public_handle(ia) };
	lock_acquire(&cno->lock);
	if (cno->fd >= 0) {
		out->proxy_type = DAT_PROXY_TYPE_FD;
		out->proxy.fd = cno->fd;
	} else if (cno->agent.proxy_agent_func) {
		out->proxy_type = DAT_PROXY_TYPE_AGENT;
		out->proxy.agent = cno->agent;
	}
	lock_release(&cno->lock);
	return DAT_SUCCESS;
}

void cno_destroy(struct cno *cno)
{
	ia_lock_inner(cno->obj.ia, cno->wait_lock);
	object_withdraw(&cno->obj);
	lock_acquire(&cno->lock);
	waiters_abort(&cno->waiters);
	lock_release(&cno->lock);
	ia_unlock_inner(cno->obj.ia, cno->wait_lock);
	agent_cancel(cno);
	if (transport.cno_fini)
		transport.cno_fini(cno);
	fd_close(&cno->fd);
	object_free(&cno->obj, DAT_HANDLE_TYPE_CNO);
}

DAT_RETURN cno_free(DAT_CNO_HANDLE cno_handle)
{
	agent_await_release(cno_handle);

	struct ia *ia LOCKED = ia_enter(cno_handle, DAT_HANDLE_TYPE_CNO);
	struct cno *cno = cno_handle;

	if (!ia)
		return BAD_HANDLE(CNO);
	lock_acquire(&cno->lock);
	const bool has_waiters = !list_empty(&cno->waiters.list);

	lock_release(&cno->lock);
	if (has_waiters || !list_empty(&cno->evds))
		return BAD_STATE(CNO_IN_USE);
	cno_destroy(cno);
	return DAT_SUCCESS;
}
