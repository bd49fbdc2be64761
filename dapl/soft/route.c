// SPDX-License-Identifier: BSD-2-Clause
/* From adapter parameters to the IA's address. */
#include <linux/ethtool.h>
#include <stdio.h>
#include <strings.h>

#include "dapl/os/interface.h"
#include "dapl/soft/soft.h"
#include "dat/common/log.h"

/* From RFC 5014, which libc does not declare. A temporary address would expire under a server. */
enum {
	SOURCE_PREFERENCES = 72,
	PREFER_PUBLIC_SOURCE = 2
};

/*
 * The source that the kernel would use towards the world, or a wildcard. Connecting a datagram
 * socket sends nothing, and only a default route leads to these two reserved networks.
 */
static union address routed_source(sa_family_t family)
{
	const union address v4 = { .v4 = { .sin_family = AF_INET,
					   .sin_port = 1,
					   .sin_addr.s_addr =
						   htonl(0xc0586301) /* 192.88.99.1 */ } };
	const union address v6 = { .v6 = { .sin6_family = AF_INET6,
					   .sin6_port = 1,
					   .sin6_addr.s6_addr = { 0x20, 0x01, 0, 2, [15] = 1 } } };
	const union address *far = family == AF_INET ? &v4 : &v6;
	union address source = { .v6 = { .sin6_family = family } };
	socklen_t size = sizeof(source);
	int fd = socket_create(family, SOCK_DGRAM);

	if (family == AF_INET6)
		socket_set(fd, IPPROTO_IPV6, SOURCE_PREFERENCES, PREFER_PUBLIC_SOURCE);
	if (!socket_connect(fd, &far->any, address_size(far)))
		getsockname(fd, &source.any, &size);
	fd_close(&fd);
	return source;
}

static bool is_bridge_or_overlay(const char *name)
{
	static const char *const drivers[] = { "bridge", "vxlan", "geneve", "openvswitch" };
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq request = { .ifr_data = (void *)&info };
	int fd = socket_create(AF_INET, SOCK_DGRAM);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	ioctl(fd, SIOCETHTOOL, &request);
	fd_close(&fd);
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (!strcmp(info.driver, drivers[i]))
			return true;
	return false;
}

/* Container and VM runtimes give these names to networks that end within the host. */
static bool is_for_guests(const char *name)
{
	static const char *const prefixes[] = { "docker", "cni",   "cali",    "cilium",
						"kube-",  "tunl",  "flannel", "podman",
						"virbr",  "lxcbr", "lxdbr" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* How likely other hosts are to reach this one at that address. 0 if they cannot. */
static uint64_t address_merit(const struct interface *item, bool is_routed)
{
	const bool is_v4 = item->address.any.sa_family == AF_INET;
	const bool is_link_local = address_is_link_local(&item->address);

	if (!(item->flags & IFF_UP) || address_is_loopback(&item->address) ||
	    (is_link_local && !is_v4) ||
	    (!is_routed && ((item->flags & IFF_LOOPBACK) || is_for_guests(item->name))))
		return 0;

	const bool traits[] = {
		!is_link_local,
		interface_has_carrier(item),
		is_routed || !is_bridge_or_overlay(item->name),
		is_v4, /* many programs pass on only as much of an address as IPv4 needs */
		is_routed,
	};

	return merit_of(traits, ARRAY_SIZE(traits));
}

static union address default_address(const struct interfaces *interfaces)
{
	const union address sources[] = { routed_source(AF_INET), routed_source(AF_INET6) };
	union address address = { .v4 = { .sin_family = AF_INET,
					  .sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
	uint64_t best = 0;

	for (size_t i = 0; i < interfaces->count; i++) {
		const struct interface *item = &interfaces->items[i];
		const uint64_t merit =
			address_merit(item, address_same_host(&item->address, &sources[0]) ||
						    address_same_host(&item->address, &sources[1]));

		if (merit > best) {
			address = item->address;
			best = merit;
		}
	}
	return address;
}

/* Whether the entry itself asks to stay within the host. */
static bool means_loopback(const char *name)
{
	return interface_index(name) || strchr(name, ':') || !name[strspn(name, "0123456789.")] ||
	       strcasestr(name, "localhost") || !strcasecmp(name, "ip6-loopback");
}

static const char *obstacle(const struct interfaces *interfaces, const union address *address,
			    const char *name)
{
	const struct interface *item = interface_with(interfaces, address);

	if (address_is_loopback(address) && !*name)
		return "no interface that leads to them has an address";
	if (address_is_loopback(address))
		return means_loopback(name) ? NULL
					    : "the host name stands for a loopback address here";
	if (item && !interface_has_carrier(item))
		return "its interface is down or has no carrier";
	return !*name && address_is_link_local(address) ? "it is link-local, and there is no other"
							: NULL;
}

static DAT_RETURN explain_absence(const struct ia *ia, const struct interfaces *interfaces,
				  const char *name)
{
	char known[1024];

	if (interface_index(name))
		return ia_open_failure(ia, NO_ADDRESS, name);
	interfaces_describe(interfaces, known, sizeof(known));
	return ia_open_failure(
		ia,
		"no such device: \"%s\" is neither an interface with an address nor an address of this host; the interfaces are %s",
		name, known);
}

DAT_RETURN address_choose(struct ia *ia, const char *name)
{
	struct interfaces interfaces;
	DAT_RETURN ret = interfaces_read(&interfaces);

	if (ret != DAT_SUCCESS)
		return ret;
	if (!*name)
		ia->address = default_address(&interfaces);
	else if (!interfaces_find(&interfaces, name, &ia->address))
		ret = explain_absence(ia, &interfaces, name);

	const char *why = ret == DAT_SUCCESS ? obstacle(&interfaces, &ia->address, name) : NULL;

	if (why)
		log_warn("%s: other hosts are unlikely to reach its address, %s: %s", ia_name(ia),
			 address_describe(&ia->address).text, why);
	interfaces_free(&interfaces);
	return ret;
}
