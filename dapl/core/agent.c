// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/agent.h"

#include <stdlib.h>

#include "dapl/core/cno.h"

/* The agent may need a lock that the caller holds, so the wait for it has an end. */
#define RELEASE_TIME_LIMIT (1000 * MILLISECONDS)
#define RELEASE_PAUSE (50 * MICROSECONDS)

static void drop_call(struct agent_call *call)
{
	list_remove(&call->link);
	if (call != &call->cno->call)
		free(call);
}

static bool take_call(struct agents *agents, struct agent_call *out)
{
	lock_acquire(&agents->lock);
	const bool is_due = !list_empty(&agents->due);

	if (is_due) {
		struct agent_call *call = list_first(&agents->due, struct agent_call, link);

		*out = *call;
		drop_call(call);
	}
	lock_release(&agents->lock);
	return is_due;
}

/* The IA's lock keeps the CNO from being freed. The agent runs without it, to make DAT calls. */
static void call_agent(struct ia *ia, const struct agent_call *call)
{
	struct evd *evd =
		call->evd && object_survives(&call->evd->obj, call->evd_serial) ? call->evd : NULL;

	ia->agents.releasing = evd ? NULL : call->cno;
	lock_release(&ia->lock);
	call->agent.proxy_agent_func(call->agent.instance_data, evd);
	lock_acquire(&ia->lock);
	ia->agents.releasing = NULL;
}

static void *agents_main(void *argument)
{
	struct ia *ia = argument;

	pthread_setname_np(pthread_self(), "dapple-agent");
	for (bool closing = false; !closing;) {
		sem_wait(&ia->agents.calls);
		lock_acquire(&ia->lock);
		for (struct agent_call call; take_call(&ia->agents, &call);)
			call_agent(ia, &call);
		closing = ia->closing;
		lock_release(&ia->lock);
	}
	return NULL;
}

DAT_RETURN agents_start(struct ia *ia)
{
	struct agents *agents = &ia->agents;

	if (agents->started)
		return DAT_SUCCESS;
	list_init(&agents->due);
	sem_init(&agents->calls, false, 0);

	const int error = thread_spawn_for(ia, &agents->thread, agents_main, ia);

	agents->started = !error;
	return error ? system_failure(error, "start a thread for proxy agents") : DAT_SUCCESS;
}

void agents_stop(struct ia *ia)
{
	if (!ia->agents.started)
		return;
	list_for_each(struct cno, cno, &ia->objects[DAT_HANDLE_TYPE_CNO], obj.link)
		cno_release_agent(cno);
	sem_post(&ia->agents.calls);
	lock_release(&ia->lock);
	pthread_join(ia->agents.thread, NULL);
	lock_acquire(&ia->lock);
	ia->agents.started = false;
}

bool agents_is_caller(const struct ia *ia)
{
	return ia->agents.started && pthread_equal(ia->agents.thread, pthread_self());
}

static bool is_being_released(DAT_CNO_HANDLE cno_handle)
{
	struct ia *ia LOCKED = ia_enter(cno_handle, DAT_HANDLE_TYPE_CNO);

	if (!ia || !ia->agents.started || agents_is_caller(ia))
		return false;

	bool is_released = ia->agents.releasing == cno_handle;

	lock_acquire(&ia->agents.lock);
	list_for_each(struct agent_call, call, &ia->agents.due, link)
		is_released |= call->cno == cno_handle && !call->evd;
	lock_release(&ia->agents.lock);
	return is_released;
}

void agent_await_release(DAT_CNO_HANDLE cno_handle)
{
	const int64_t deadline = clock_now() + RELEASE_TIME_LIMIT;
	const int cancel_state = cancellation_disable();

	while (is_being_released(cno_handle) && clock_now() < deadline)
		nanosleep(&(struct timespec){ .tv_nsec = RELEASE_PAUSE }, NULL);
	cancellation_restore(cancel_state);
}

bool agent_schedule(struct cno *cno, struct evd *evd)
{
	struct agents *agents = &cno->obj.ia->agents;

	lock_acquire(&agents->lock);
	struct agent_call *call = list_linked(&cno->call.link) ? malloc(sizeof(*call)) : &cno->call;

	if (call) {
		*call = (struct agent_call){ .cno = cno,
					     .agent = cno->agent,
					     .evd = evd,
					     .evd_serial = evd ? evd->obj.serial : 0 };
		list_append(&agents->due, &call->link);
	}
	lock_release(&agents->lock);
	sem_post(&agents->calls);
	return call != NULL;
}

static void for_each_call(const struct cno *cno, void (*visit)(struct agent_call *call))
{
	struct agents *agents = &cno->obj.ia->agents;

	if (!agents->started)
		return;
	lock_acquire(&agents->lock);
	list_for_each(struct agent_call, call, &agents->due, link)
		if (call->cno == cno)
			visit(call);
	lock_release(&agents->lock);
}

static void forget_evd(struct agent_call *call)
{
	call->evd = NULL;
}

void agent_forget_evds(struct cno *cno)
{
	for_each_call(cno, forget_evd);
}

void agent_cancel(struct cno *cno)
{
	for_each_call(cno, drop_call);
}
