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

static inline bool interface_has_carrier(const struct interface *item)
{
	return (item->flags & (IFF_UP | IFF_RUNNING)) == (IFF_UP | IFF_RUNNING);
}

/* For choosing among interfaces: above 0, and each trait outweighs all that follow it. */
static inline uint64_t merit_of(const bool *traits, size_t count)
{
	uint64_t merit = 1;

	for (size_t i = 0; i < count; i++)
		merit = merit << 1 | traits[i];
	return merit;
}

DAT_RETURN interfaces_read(struct interfaces *interfaces);
void interfaces_free(struct interfaces *interfaces);

/* Finds what an interface name, an address or a host name means on this host. */
bool interfaces_find(const struct interfaces *interfaces, const char *name, union address *out);
/* 0 unless an interface has that name, with an address or without. */
unsigned interface_index(const char *name);
const struct interface *interface_with(const struct interfaces *interfaces,
				       const union address *address);
/* The format of the reason why an interface that exists was not found. */
#define NO_ADDRESS "the interface %s has no address; give it one with ip address add"
/* Lists the interfaces, for the end of a message about a name that was not found. */
void interfaces_describe(const struct interfaces *interfaces, char *list, size_t size);

#endif
