// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/interface.h"

#include <errno.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
	return IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr) ? RANK_V6_LINK_LOCAL : RANK_V6;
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
	for (size_t i = 0; i < interfaces->count; i++) {
		if (address_same_host(&interfaces->items[i].address, address)) {
			*out = interfaces->items[i].address;
			return true;
		}
	}
	/* All of 127/8 is local, though only one address of it is listed. */
	*out = *address;
	return address_is_loopback(address);
}

static bool find_host(const struct interfaces *interfaces, const char *name, int family, int flags,
		      union address *out)
{
	const struct addrinfo hints = { .ai_family = family,
					.ai_socktype = SOCK_STREAM,
					.ai_flags = flags };
	struct addrinfo *results;
	bool found = false;

	if (getaddrinfo(name, NULL, &hints, &results))
		return false;
	for (const struct addrinfo *result = results; result && !found; result = result->ai_next) {
		union address address;

		found = address_set(&address, result->ai_addr) &&
			find_address(interfaces, &address, out);
	}
	freeaddrinfo(results);
	return found;
}

/*
 * A typical dat.conf names dozens of absent devices, and programs try each in turn. Asking a name
 * server about "ib1" or "mlx4_0" could take seconds each time.
 */
static bool looks_like_a_device(const char *name)
{
	static const char *const prefixes[] = { "ib",	 "eth",	 "en",	"bond", "mic", "mthca",
						"ipath", "ehca", "qib", "rxe",	"siw", "scif" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		const size_t length = strlen(prefixes[i]);

		if (!strncmp(name, prefixes[i], length) && name[length] &&
		    !name[length + strspn(name + length, "0123456789.")])
			return true;
	}
	return strpbrk(name, "_:") != NULL;
}

bool interfaces_find(const struct interfaces *interfaces, const char *name, union address *out)
{
	for (size_t i = 0; i < interfaces->count; i++) {
		if (!strcmp(interfaces->items[i].name, name)) {
			*out = interfaces->items[i].address;
			return true;
		}
	}
	if (find_host(interfaces, name, AF_UNSPEC, AI_NUMERICHOST, out))
		return true;
	if (if_nametoindex(name) || looks_like_a_device(name))
		return false;
	return find_host(interfaces, name, AF_INET, 0, out) ||
	       find_host(interfaces, name, AF_INET6, 0, out);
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
}
