/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A listening socket, and its pending connections: those whose peers have not yet said what they
 * want. They are limited in number and in time.
 */
#ifndef DAPL_OS_LISTENER_H
#define DAPL_OS_LISTENER_H

#include "dapl/os/address.h"
#include "dapl/os/list.h"
#include "dapl/os/timer.h"

struct listener {
	/* Set by the owner, before listener_open(). */
	struct poller *poller;
	struct timers *timers;
	void *owner;
	void (*accept)(struct listener *listener, int fd); /* takes over the socket */

	struct watch watch;
	struct list pending; /* oldest first */
	unsigned pending_count;
	struct timer pause;
};

struct pending {
	struct listener *listener; /* NULL once it has left */
	int fd;
	struct list link;
	struct timer timer;
	void (*drop)(struct pending *pending); /* must lead to pending_leave() */
};

/* These return 0 or an errno. The second sets the address's port if that is 0. */
int listener_open(struct listener *listener, int type, const struct sockaddr *address,
		  socklen_t size);
int listener_open_tcp(struct listener *listener, union address *address);
void listener_close(struct listener *listener);

void pending_enter(struct pending *pending, struct listener *listener, int fd,
		   void (*drop)(struct pending *pending));
void pending_leave(struct pending *pending);

#endif
