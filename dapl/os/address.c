// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/address.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

static bool is_v4(const union address *address)
{
	return address->any.sa_family == AF_INET;
}

bool address_set(union address *address, const struct sockaddr *source)
{
	memset(address, 0, sizeof(*address));
	if (source->sa_family == AF_INET)
		memcpy(address, source, offsetof(struct sockaddr_in, sin_zero));
	else if (source->sa_family == AF_INET6)
		memcpy(address, source, sizeof(address->v6));
	return address->any.sa_family != AF_UNSPEC;
}

socklen_t address_size(const union address *address)
{
	return is_v4(address) ? sizeof(address->v4) : sizeof(address->v6);
}

uint16_t address_port(const union address *address)
{
	return ntohs(is_v4(address) ? address->v4.sin_port : address->v6.sin6_port);
}

union address address_with_port(const union address *address, uint16_t port)
{
	union address result = *address;

	if (is_v4(address))
		result.v4.sin_port = htons(port);
	else
		result.v6.sin6_port = htons(port);
	return result;
}

bool address_same_host(const union address *a, const union address *b)
{
	if (a->any.sa_family != b->any.sa_family)
		return false;
	return is_v4(a) ? a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr
			: IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

bool address_is_wildcard(const union address *address)
{
	return is_v4(address) ? address->v4.sin_addr.s_addr == htonl(INADDR_ANY)
			      : IN6_IS_ADDR_UNSPECIFIED(&address->v6.sin6_addr);
}

bool address_is_loopback(const union address *address)
{
	return is_v4(address) ? ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
			      : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

bool address_is_link_local(const union address *address)
{
	const uint32_t network = 169 << 8 | 254;

	return is_v4(address) ? ntohl(address->v4.sin_addr.s_addr) >> 16 == network
			      : IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

struct address_text address_describe(const union address *address)
{
	const uint16_t port = address_port(address);
	char host[INET6_ADDRSTRLEN] = "?";
	struct address_text result;

	if (is_v4(address))
		inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof(host));
	else
		inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof(host));
	if (port)
		snprintf(result.text, sizeof(result.text), is_v4(address) ? "%s:%u" : "[%s]:%u",
			 host, port);
	else
		snprintf(result.text, sizeof(result.text), "%s", host);
	return result;
}

struct address_text address_text_with_pid(struct address_text address, pid_t pid)
{
	const size_t length = strlen(address.text);

	if (pid)
		snprintf(address.text + length, sizeof(address.text) - length, " (pid %d)", pid);
	return address;
}
