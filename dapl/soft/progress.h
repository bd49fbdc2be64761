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
#include "dapl/soft/active.h"
#include "dapl/soft/burst.h"
#include "dapl/soft/standby.h"

struct soft_ia;

struct progress {
	struct active_links active;
	struct link *hot; /* a socket that has had the latest traffic to itself, polled directly */
	struct link *latest;		       /* had the latest */
	uint32_t polls_to_look, look_interval; /* at all the descriptors, which is a system call */
	uint32_t idleness;		       /* the cost of the empty polls in a row */
	struct standby standby;

	bool thread_watches, thread_asleep;
	bool thread_parked; /* it trusts the leader, and sleeps with no timeout */
	uint32_t patience;  /* polls that callers make before they relieve the watcher */
	struct waiter *leader;
	unsigned sleepers;  /* the leader included */
	int64_t busy_until; /* the rest of a message, or an answer, is worth spinning for */

	bool write_landed;     /* since the last request, and not through a caller's poll */
	struct link *replying; /* has a write under way that followed such a one */

	struct burst burst;
	struct poller traffic; /* the links that are established */
};

/* Returns 0 or an errno. */
int progress_init(struct progress *progress);
void progress_fini(struct progress *progress);

/* For a socket that has taken in something. */
void progress_note_traffic(struct progress *progress, struct link *link);
/* For a link in memory: it has work that only a poll can do; it is in the middle of a message. */
void progress_activate(struct link *link);
void progress_expect_more(struct soft_ia *sia);
/* For any link: it has placed a fragment of a write; it is going away. */
void progress_note_write(struct progress *progress);
void progress_forget(struct progress *progress, struct link *link);

/* Transmits a request that has just been queued. This may end the connection. */
void progress_transmit(struct link *link, const struct work *work);

/* For struct transport. */
void progress_serve(struct ia *ia);
void progress_poll_evd(struct evd *evd);
void progress_poll_cno(struct cno *cno);
DAT_RETURN progress_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *out);
int progress_wait_arm(struct waiter *waiter);
void progress_wait_end(struct waiter *waiter);

#endif
