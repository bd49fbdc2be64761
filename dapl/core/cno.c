// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/cno.h"

#include <errno.h>

#include "dapl/core/api.h"

#define NO_TRIGGER DAT_ERROR(DAT_QUEUE_EMPTY, DAT_NO_SUBTYPE)

struct cno_waiter {
	struct waiter waiter;
	unsigned releases;
	struct evd *taken;
};

/* On the IA's thread and with no lock held, so that the agent may make DAT calls. */
static void call_agent(struct task *task)
{
	struct cno *cno = container_of(task, struct cno, agent_task);
	struct ia *ia = cno->obj.ia;

	lock_acquire(&cno->lock);
	const DAT_OS_WAIT_PROXY_AGENT agent = cno->due_agent;
	struct evd *evd = cno->due_evd;

	cno->due_agent = DAT_OS_WAIT_PROXY_AGENT_NULL;
	lock_release(&cno->lock);
	if (!agent.proxy_agent_func)
		return;
	lock_release(&ia->lock);
	agent.proxy_agent_func(agent.instance_data, evd);
	lock_acquire(&ia->lock);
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
		bell_ring(cno->fd);
	if (cno->agent.proxy_agent_func && !cno->due_agent.proxy_agent_func) {
		cno->due_agent = cno->agent;
		cno->due_evd = evd;
		cno->agent = DAT_OS_WAIT_PROXY_AGENT_NULL;
		thread_defer(cno->obj.ia, &cno->agent_task, call_agent);
	}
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
		bell_ring(cno->fd);
}

void cno_move_evd(struct evd *evd, struct cno *from, struct cno *to)
{
	if (from) {
		list_remove(&evd->attached);
		lock_acquire(&from->lock);
		forget_trigger(from, evd);
		lock_release(&from->lock);
	}
	if (to)
		list_append(&to->evds, &evd->attached);
}

void cno_release_waiters(struct cno *cno)
{
	lock_acquire(&cno->lock);
	cno->releases++;
	waiters_wake(&cno->waiters);
	lock_release(&cno->lock);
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

static bool has_completions(const struct cno *cno)
{
	list_for_each(const struct evd, evd, &cno->evds, attached)
		if (evd_takes_completions(evd))
			return true;
	return false;
}

static DAT_RETURN wait_locked(struct cno *cno, DAT_TIMEOUT timeout, int cancel_state,
			      DAT_EVD_HANDLE *out)
{
	struct cno_waiter self = {
		.waiter = {
			.ia = cno->obj.ia,
			.cno = cno,
			.lock = &cno->obj.ia->lock,
			.waiters_lock = &cno->lock,
			.waiters = &cno->waiters,
			.for_completions = has_completions(cno),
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
	*out = self.taken;
	if (DAT_GET_TYPE(ret) == DAT_TIMEOUT_EXPIRED)
		return NO_TRIGGER;
	return DAT_GET_TYPE(ret) == DAT_ABORT ? DAT_SUCCESS : ret;
}

DAT_RETURN cno_wait(DAT_CNO_HANDLE cno_handle, DAT_TIMEOUT timeout, DAT_EVD_HANDLE *out)
{
	/* Not LOCKED: a cancelled wait has released the lock already. */
	struct ia *ia = ia_enter(cno_handle, DAT_HANDLE_TYPE_CNO);

	if (!ia)
		return BAD_HANDLE(CNO);

	const int cancel_state = ia->cancel_state;
	const DAT_RETURN ret =
		out ? wait_locked(cno_handle, timeout, cancel_state, out) : BAD_ARGUMENT(3);

	lock_release_and_give_way(&ia->lock);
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
	struct cno *cno = object_new(ia, DAT_HANDLE_TYPE_CNO);
	DAT_RETURN ret = DAT_SUCCESS;

	if (!cno)
		return NO_MEMORY;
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
	lock_acquire(&cno->lock);
	cno->agent = agent;
	lock_release(&cno->lock);
	return DAT_SUCCESS;
}

DAT_RETURN cno_query(DAT_CNO_HANDLE cno_handle, DAT_CNO_PARAM_MASK mask, DAT_CNO_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(cno_handle, DAT_HANDLE_TYPE_CNO);
	struct cno *cno = cno_handle;

	(void)mask;
	if (!ia)
		return BAD_HANDLE(CNO);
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
	lock_acquire(&cno->lock);
	waiters_abort(&cno->waiters);
	lock_release(&cno->lock);
	thread_cancel(cno->obj.ia, &cno->agent_task);
	if (transport.cno_fini)
		transport.cno_fini(cno);
	fd_close(&cno->fd);
	object_free(&cno->obj, DAT_HANDLE_TYPE_CNO);
}

DAT_RETURN cno_free(DAT_CNO_HANDLE cno_handle)
{
	struct ia *ia LOCKED = ia_enter(cno_handle, DAT_HANDLE_TYPE_CNO);
	struct cno *cno = cno_handle;

	if (!ia)
		return BAD_HANDLE(CNO);
	/* Waiters come and go under the IA's lock. */
	if (!list_empty(&cno->evds) || !list_empty(&cno->waiters.list))
		return BAD_STATE(CNO_IN_USE);
	cno_destroy(cno);
	return DAT_SUCCESS;
}
