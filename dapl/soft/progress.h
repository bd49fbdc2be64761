/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Who moves the data. A caller that polls does so itself, and nobody is woken. Otherwise one
 * watcher sleeps on the links' descriptors: a caller that waits if there is one, else the IA's
 * thread. While callers are at work the thread stands by, and looks now and then whether they
 * still are.
 */
#ifndef DAPL_SOFT_PROGRESS_H
#define DAPL_SOFT_PROGRESS_H

#include "dapl/core/waiter.h"

struct link;
struct soft_ia;

struct progress {
	struct link *hot;     /* has had the latest traffic to itself, and is polled directly */
	struct link *latest;  /* had the latest */
	uint32_t hot_polls;   /* left until the other links are looked at */
	uint32_t empty_polls; /* in a row */
	atomic_uint polls;    /* by callers; the thread reads it without the lock */

	bool thread_watches;
	bool thread_parked; /* it trusts the leader, and sleeps with no timeout */
	uint32_t patience;  /* polls that callers make before they relieve the watcher */
	struct waiter *leader;
	unsigned sleepers; /* the leader included */

	struct poller traffic; /* the links that are established */
};

/* Returns 0 or an errno. */
int progress_init(struct progress *progress);
void progress_fini(struct progress *progress);
/* For a link that has taken in something, and one that is going away. */
void progress_note_traffic(struct progress *progress, struct link *link);
void progress_forget(struct progress *progress, const struct link *link);

/* For struct transport. */
void progress_serve(struct ia *ia);
void progress_poll_evd(struct evd *evd);
void progress_poll_cno(struct cno *cno);
DAT_RETURN progress_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *out);
int progress_wait_arm(struct waiter *waiter);
void progress_wait_end(struct waiter *waiter);

#endif
