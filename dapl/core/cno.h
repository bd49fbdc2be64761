/* SPDX-License-Identifier: BSD-2-Clause */
/* A consumer notification object: one place to wait for many EVDs. */
#ifndef DAPL_CORE_CNO_H
#define DAPL_CORE_CNO_H

#include "dapl/core/evd.h"

struct cno {
	struct object obj;
	struct list evds; /* under the IA's lock */
	int fd;		  /* readable while triggered, for dat_cno_fd_create(); else -1 */

	struct lock *_Atomic wait_lock; /* the IA's, or one from transport.share_lock() */
	atomic_uint completion_evds;	/* those of its EVDs that take completions */

	/* Under lock. */
	struct lock lock;
	struct list triggered; /* EVDs, each once, until a wait takes them */
	struct waiters waiters;
	atomic_uint releases; /* times that its last EVD was freed */
	DAT_OS_WAIT_PROXY_AGENT agent;

	/* Under the lock of the IA's agents. Only a second call that is due needs memory. */
	struct agent_call call;
};

void cno_destroy(struct cno *cno);
/* Under the IA's lock, the wait_lock, and the new one. */
void cno_set_lock(struct cno *cno, struct lock *lock);
/* Under the EVD's lock. */
void cno_notify(struct cno *cno, struct evd *evd);
/* Under the IA's lock and the EVD's. Either CNO may be NULL. */
void cno_move_evd(struct evd *evd, struct cno *from, struct cno *to);
/* Under the IA's lock. The present waiters and the agent get a null EVD. */
void cno_release_waiters(struct cno *cno);
/* The same for the agent alone. */
void cno_release_agent(struct cno *cno);

#endif
