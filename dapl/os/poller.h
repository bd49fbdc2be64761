/* SPDX-License-Identifier: BSD-2-Clause */
/* An epoll set whose members have callbacks. All under its owner's lock, unless noted. */
#ifndef DAPL_OS_POLLER_H
#define DAPL_OS_POLLER_H

#include <sys/epoll.h>

#include "dat/common/util.h"

enum {
	POLLER_BATCH = 32
};

struct watch {
	int fd;
	void (*ready)(struct watch *watch, uint32_t events);
};

struct poller {
	int fd;
	/* The batch being dispatched: a callback may remove a watch that comes later in it. */
	int batch_count;
	struct epoll_event batch[POLLER_BATCH];
};

/* One that is a member of another, which dispatches it. */
struct nested_poller {
	struct poller poller;
	struct watch watch;
};

/* These return 0 or an errno. */
int nested_poller_init(struct nested_poller *nested, struct poller *outer);
int poller_init(struct poller *poller);
int poller_add(struct poller *poller, struct watch *watch, uint32_t events);

void nested_poller_fini(struct nested_poller *nested, struct poller *outer);
void poller_fini(struct poller *poller);
/* Needs no lock. */
void poller_change(const struct poller *poller, struct watch *watch, uint32_t events);
void poller_remove(struct poller *poller, struct watch *watch);
/* Calls back the watches that are ready now, and returns how many there were. */
int poller_dispatch(struct poller *poller);

#endif
