/* SPDX-License-Identifier: BSD-2-Clause */
/* IP addresses. */
#ifndef DAPL_OS_ADDRESS_H
#define DAPL_OS_ADDRESS_H

#include <netinet/in.h>
#include <sys/socket.h>

#include "dat/common/util.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct address_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535 (pid -2147483648)")];
};

/* Reads no more of source than its family holds. False unless that is IPv4 or IPv6. */
bool address_set(union address *address, const struct sockaddr *source);
socklen_t address_size(const union address *address);
uint16_t address_port(const union address *address);
union address address_with_port(const union address *address, uint16_t port);
bool address_same_host(const union address *a, const union address *b);
bool address_is_wildcard(const union address *address);
bool address_is_loopback(const union address *address);
bool address_is_link_local(const union address *address);
/* With the port, unless it is 0. */
struct address_text address_describe(const union address *address);
/* A pid of 0 is unknown, and left out. */
struct address_text address_text_with_pid(struct address_text address, pid_t pid);

#endif
