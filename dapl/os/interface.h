/* SPDX-License-Identifier: BSD-2-Clause */
/* This host's network interfaces and their addresses. */
#ifndef DAPL_OS_INTERFACE_H
#define DAPL_OS_INTERFACE_H

#include <net/if.h>

#include "dapl/os/address.h"

struct interface {
	char name[IF_NAMESIZE];
	unsigned flags; /* IFF_* */
	union address address;
};

/* One item for each address, in the kernel's order, IPv4 before IPv6 before link-local IPv6. */
struct interfaces {
	struct interface *items;
	size_t count;
};

DAT_RETURN interfaces_read(struct interfaces *interfaces);
void interfaces_free(struct interfaces *interfaces);

/* Finds what an interface name, an address or a host name means on this host. */
bool interfaces_find(const struct interfaces *interfaces, const char *name, union address *out);
/* The format of the reason why an interface that exists was not found. */
#define NO_ADDRESS "the interface %s has no address; give it one with ip address add"
/* Lists the names of the interfaces, for a message. */
void interfaces_describe(const struct interfaces *interfaces, char *list, size_t size);

#endif
