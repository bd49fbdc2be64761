// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/resolver.h"

#include <stdlib.h>
#include <string.h>

#include "dapl/os/spawn.h"
#include "dapl/os/sys.h"

#define PATIENCE (800 * MILLISECONDS)
/* Enough for /etc/hosts, which is all that can answer while the name server does not. */
#define PATIENCE_WHILE_SILENT (100 * MILLISECONDS)

struct question {
	atomic_bool has_one_owner; /* the caller or the thread has left it to the other */
	struct addrinfo *answer;
	char name[];
};

static atomic_int overdue;

static void *ask(void *argument)
{
	static const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct question *question = argument;

	if (getaddrinfo(question->name, NULL, &hints, &question->answer))
		question->answer = NULL;
	if (atomic_exchange(&question->has_one_owner, true)) {
		overdue--;
		if (question->answer)
			freeaddrinfo(question->answer);
		free(question);
	}
	return NULL;
}

struct addrinfo *resolver_look_up(const char *name)
{
	const size_t size = strlen(name) + 1;
	struct question *question = calloc(1, sizeof(*question) + size);
	struct addrinfo *answer = NULL;
	pthread_t thread;

	if (!question)
		return NULL;
	memcpy(question->name, name, size);
	if (!thread_spawn(&thread, ask, question)) {
		thread_join_or_detach(thread,
				      resolver_is_silent() ? PATIENCE_WHILE_SILENT : PATIENCE);
		if (!atomic_exchange(&question->has_one_owner, true)) {
			overdue++;
			return NULL;
		}
		answer = question->answer;
	}
	free(question);
	return answer;
}

bool resolver_is_silent(void)
{
	return overdue > 0;
}
