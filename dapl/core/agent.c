// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/agent.h"

#include "dapl/core/cno.h"

/* The agent may need a lock that the caller holds, so the wait for it has an end. */
#define RELEASE_TIME_LIMIT (1000 * MILLISECONDS)
#define RELEASE_PAUSE (50 * MICROSECONDS)

static struct cno *next_due(struct agents *agents)
{
	struct cno *cno = NULL;

	lock_acquire(&agents->lock);
	if (!list_empty(&agents->due)) {
		cno = list_first(&agents->due, struct cno, due);
		list_remove(&cno->due);
	}
	lock_release(&agents->lock);
	return cno;
}

/* The IA's lock keeps the CNO from being freed. The agent runs without it, to make DAT calls. */
static void call_agent(struct ia *ia, struct cno *cno)
{
	lock_acquire(&cno->lock);
	const DAT_OS_WAIT_PROXY_AGENT agent = cno->due_agent;
	struct evd *evd = cno->due_evd;

	if (evd && !object_survives(&evd->obj, cno->due_serial))
		evd = NULL;
	cno->due_agent = DAT_OS_WAIT_PROXY_AGENT_NULL;
	lock_release(&cno->lock);
	/* The close could not release an agent that was installed while this one was due. */
	if (ia->closing)
		cno_release_agent(cno);
	ia->agents.releasing = evd ? NULL : cno;
	lock_release(&ia->lock);
	agent.proxy_agent_func(agent.instance_data, evd);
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
		for (struct cno *cno; (cno = next_due(&ia->agents));)
			call_agent(ia, cno);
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
	struct cno *cno = cno_handle;

	if (!ia || agents_is_caller(ia))
		return false;
	lock_acquire(&cno->lock);
	const bool is_due = cno->due_agent.proxy_agent_func && !cno->due_evd;

	lock_release(&cno->lock);
	return is_due || ia->agents.releasing == cno;
}

void agent_await_release(DAT_CNO_HANDLE cno_handle)
{
	const int64_t deadline = clock_now() + RELEASE_TIME_LIMIT;
	const int cancel_state = cancellation_disable();

	while (is_being_released(cno_handle) && clock_now() < deadline)
		nanosleep(&(struct timespec){ .tv_nsec = RELEASE_PAUSE }, NULL);
	cancellation_restore(cancel_state);
}

void agent_schedule(struct cno *cno)
{
	struct agents *agents = &cno->obj.ia->agents;

	lock_acquire(&agents->lock);
	list_append(&agents->due, &cno->due);
	lock_release(&agents->lock);
	sem_post(&agents->calls);
}

void agent_cancel(struct cno *cno)
{
	struct agents *agents = &cno->obj.ia->agents;

	lock_acquire(&agents->lock);
	list_remove(&cno->due);
	lock_release(&agents->lock);
}
