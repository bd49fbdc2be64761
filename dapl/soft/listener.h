/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A listening socket, and its guests: the peers that have connected and not yet said what they
 * want. They are limited in number and in time.
 */
#ifndef DAPL_SOFT_LISTENER_H
#define DAPL_SOFT_LISTENER_H

#include "dapl/core/sp.h"

struct listener {
	struct watch watch;
	struct sp *sp;
	/* Takes over the socket. */
	void (*welcome)(struct listener *listener, int fd);
	struct list guests; /* oldest first */
	unsigned guest_count;
	struct timer pause;
};

struct guest {
	struct listener *listener; /* NULL once it has left */
	struct list link;
	struct timer timer;
	void (*dismiss)(struct guest *guest); /* must lead to guest_leave() */
};

/* Listens at the address. Returns 0 or an errno. */
int listener_open(struct listener *listener, struct sp *sp, int type,
		  const struct sockaddr *address, socklen_t size,
		  void (*welcome)(struct listener *listener, int fd));
void listener_close(struct listener *listener);

void guest_enter(struct guest *guest, struct listener *listener,
		 void (*dismiss)(struct guest *guest));
void guest_leave(struct guest *guest);

#endif
