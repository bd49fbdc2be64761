/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Looking up a host name within a time limit. Programs try each entry of dat.conf in turn, and most
 * entries name a device that is absent. A name server that is down must not hold that up.
 */
#ifndef DAPL_OS_RESOLVER_H
#define DAPL_OS_RESOLVER_H

#include <netdb.h>
#include <stdbool.h>

/* Returns a list for freeaddrinfo(), or NULL. */
struct addrinfo *resolver_look_up(const char *name);
/* Whether a lookup that was given up is still waiting for its answer. */
bool resolver_is_silent(void);

#endif
