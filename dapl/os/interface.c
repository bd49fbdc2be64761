// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/interface.h"

#include <errno.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/os/resolver.h"
#include "dapl/os/sys.h"
#include "dapl/os/words.h"

enum rank {
	RANK_V4,
	RANK_V6,
	RANK_V6_LINK_LOCAL,
	RANKS
};

static enum rank address_rank(const union address *address)
{
	if (address->any.sa_family == AF_INET)
		return RANK_V4;
	return address_is_link_local(address) ? RANK_V6_LINK_LOCAL : RANK_V6;
}

static void collect(struct interfaces *interfaces, const struct ifaddrs *all, enum rank rank)
{
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		struct interface item = { .flags = entry->ifa_flags };

		if (!entry->ifa_addr || !address_set(&item.address, entry->ifa_addr) ||
		    address_rank(&item.address) != rank)
			continue;
		snprintf(item.name, sizeof(item.name), "%s", entry->ifa_name);
		interfaces->items[interfaces->count++] = item;
	}
}

DAT_RETURN interfaces_read(struct interfaces *interfaces)
{
	struct ifaddrs *all;
	size_t entries = 1;

	if (getifaddrs(&all))
		return system_failure(errno, "list the network interfaces");
	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
		entries++;
	*interfaces = (struct interfaces){ .items = calloc(entries, sizeof(struct interface)) };
	for (enum rank rank = 0; interfaces->items && rank < RANKS; rank++)
		collect(interfaces, all, rank);
	freeifaddrs(all);
	return interfaces->items ? DAT_SUCCESS
				 : system_failure(ENOMEM, "list the network interfaces");
}

void interfaces_free(struct interfaces *interfaces)
{
	free(interfaces->items);
}

static bool find_address(const struct interfaces *interfaces, const union address *address,
			 union address *out)
{
	const struct interface *item = interface_with(interfaces, address);

	*out = item ? item->address : *address;
	/* All of 127/8 is local, though only one address of it is listed. */
	return item || address_is_loopback(address);
}

static bool find_in_family(const struct interfaces *interfaces, const struct addrinfo *results,
			   int family, union address *out)
{
	union address address;

	for (; results; results = results->ai_next)
		if (results->ai_family == family && address_set(&address, results->ai_addr) &&
		    find_address(interfaces, &address, out))
			return true;
	return false;
}

static bool find_host(const struct interfaces *interfaces, const char *name, union address *out)
{
	static const struct addrinfo numeric = { .ai_socktype = SOCK_STREAM,
						 .ai_flags = AI_NUMERICHOST };
	struct addrinfo *results;

	if (getaddrinfo(name, NULL, &numeric, &results))
		results = resolver_look_up(name);
	if (!results)
		return false;

	const bool found = find_in_family(interfaces, results, AF_INET, out) ||
			   find_in_family(interfaces, results, AF_INET6, out);

	freeaddrinfo(results);
	return found;
}

static bool find_interface(const struct interfaces *interfaces, const char *name,
			   union address *out)
{
	for (size_t i = 0; i < interfaces->count; i++) {
		if (!strcmp(interfaces->items[i].name, name)) {
			*out = interfaces->items[i].address;
			return true;
		}
	}
	return false;
}

bool interfaces_find(const struct interfaces *interfaces, const char *name, union address *out)
{
	const unsigned index = interface_index(name);
	char first_name[IF_NAMESIZE];

	if (find_interface(interfaces, name, out))
		return true;
	/* Addresses are listed under an interface's first name, and this may be another. */
	if (index)
		return if_indextoname(index, first_name) &&
		       find_interface(interfaces, first_name, out);
	return find_host(interfaces, name, out);
}

/* The kernel would read a name only up to a colon, and so take "eth0:9" for eth0. */
unsigned interface_index(const char *name)
{
	return strchr(name, ':') ? 0 : if_nametoindex(name);
}

const struct interface *interface_with(const struct interfaces *interfaces,
				       const union address *address)
{
	for (size_t i = 0; i < interfaces->count; i++)
		if (address_same_host(&interfaces->items[i].address, address))
			return &interfaces->items[i];
	return NULL;
}

void interfaces_describe(const struct interfaces *interfaces, char *list, size_t size)
{
	list[0] = '\0';
	for (size_t i = 0; i < interfaces->count && strlen(list) + 1 < size; i++) {
		const struct interface *item = &interfaces->items[i];
		char word[sizeof(item->name) + sizeof(struct address_text) + 4];

		if (address_rank(&item->address) == RANK_V6_LINK_LOCAL)
			continue;
		snprintf(word, sizeof(word), "%s (%s)", item->name,
			 address_describe(&item->address).text);
		word_list_add(list, size, word);
	}
	if (!*list)
		snprintf(list, size, "all without an address; try ip link set lo up");
	if (resolver_is_silent())
		snprintf(list + strlen(list), size - strlen(list),
			 "; the name server did not answer in time, so give a host by its address");
}
