/* SPDX-License-Identifier: BSD-2-Clause */
/* A call that may sleep on a peer, made on a thread of its own and under no lock. */
#ifndef DAPL_CORE_ERRAND_H
#define DAPL_CORE_ERRAND_H

#include "dapl/core/thread.h"

/* Its owner keeps it, and keeps the IA lingering, while it is running. */
struct errand {
	int (*call)(struct errand *errand);
	/* On the IA's thread and under its lock, with what the call returned. */
	void (*done)(struct errand *errand, int result);

	bool running; /* under the IA's lock */
	struct ia *ia;
	pthread_t thread;
	struct task task;
	int result;
};

/* Under the IA's lock, with call and done set. Returns 0 or an errno. */
int errand_start(struct ia *ia, struct errand *errand);

#endif
