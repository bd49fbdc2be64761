// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/agent.h"

#include "dapl/core/cno.h"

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

	cno->due_agent = DAT_OS_WAIT_PROXY_AGENT_NULL;
	lock_release(&cno->lock);
	ia->agents.releasing = evd ? NULL : cno;
	lock_release(&ia->lock);
	agent.proxy_agent_func(agent.instance_data, evd);
	lock_acquire(&ia->lock);
	ia->agents.releasing = NULL;
	if (ia->agents.released)
		sem_post(ia->agents.released);
	ia->agents.released = NULL;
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

void agents_await_release(struct ia *ia, const struct cno *cno)
{
	sem_t released;

	if (ia->agents.releasing != cno || agents_is_caller(ia))
		return;

	const int cancel_state = ia->cancel_state;

	sem_init(&released, false, 0);
	ia->agents.releasing = NULL;
	ia->agents.released = &released;
	lock_release(&ia->lock);
	while (sem_wait(&released))
		;
	lock_acquire(&ia->lock);
	ia->cancel_state = cancel_state;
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
