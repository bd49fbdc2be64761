// SPDX-License-Identifier: BSD-2-Clause
/* From adapter parameters to the IA's address. */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/route.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "dapl/os/interface.h"
#include "dapl/soft/soft.h"

/* The columns of /proc/net/route, after the interface. */
enum column {
	DESTINATION,
	GATEWAY,
	FLAGS,
	REFERENCES,
	USES,
	METRIC,
	MASK,
	COLUMNS
};

/* Leaves the name as it is if there is no default route. */
static void find_default_route(char name[IF_NAMESIZE])
{
	FILE *routes = fopen("/proc/thread-self/net/route", "rce");
	unsigned long long best = UINT64_MAX;
	char line[256];

	while (routes && fgets(line, sizeof(line), routes)) {
		const int name_length = (int)strcspn(line, "\t");
		unsigned long long values[COLUMNS];
		char *rest = line + name_length;

		for (enum column column = 0; column < COLUMNS; column++)
			values[column] = strtoull(rest, &rest, column == METRIC ? 10 : 16);
		if (values[MASK] || values[METRIC] >= best ||
		    (values[FLAGS] & (RTF_UP | RTF_REJECT)) != RTF_UP)
			continue;
		best = values[METRIC];
		snprintf(name, IF_NAMESIZE, "%.*s", name_length, line);
	}
	if (routes)
		fclose(routes);
}

/* Other hosts cannot reach a container bridge, an overlay or a dummy at its address. */
static bool is_for_containers(const char *name)
{
	static const char *const drivers[] = { "bridge", "vxlan", "geneve", "openvswitch" };
	static const char *const prefixes[] = {
		"docker", "cni", "cali", "cilium", "kube-", "tunl"
	};
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq request = { .ifr_data = (void *)&info };
	int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	if (probe >= 0)
		ioctl(probe, SIOCETHTOOL, &request);
	fd_close(&probe);
	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (!strcmp(info.driver, drivers[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static bool can_be_default(const struct interface *item)
{
	return item->address.any.sa_family == AF_INET && (item->flags & IFF_UP) &&
	       !(item->flags & IFF_LOOPBACK);
}

/* The default route's interface; else the first that leads off this host; else loopback. */
static union address default_address(const struct interfaces *interfaces)
{
	const struct interface *end = interfaces->items + interfaces->count;
	char routed[IF_NAMESIZE] = "";

	find_default_route(routed);
	for (const struct interface *item = interfaces->items; item < end; item++)
		if (can_be_default(item) && !strcmp(item->name, routed))
			return item->address;
	for (const struct interface *item = interfaces->items; item < end; item++)
		if (can_be_default(item) && !is_for_containers(item->name))
			return item->address;
	return (union address){ .v4 = { .sin_family = AF_INET,
					.sin_addr.s_addr = htonl(INADDR_LOOPBACK) } };
}

static DAT_RETURN explain_absence(const struct ia *ia, const struct interfaces *interfaces,
				  const char *name)
{
	char known[1024];

	if (if_nametoindex(name))
		return ia_open_failure(ia, NO_ADDRESS, name);
	interfaces_describe(interfaces, known, sizeof(known));
	return ia_open_failure(
		ia,
		"no such device: \"%s\" is neither an interface with an address nor an address of this host; the interfaces are %s",
		name, *known ? known : "all without an address; try ip link set lo up");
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
	interfaces_free(&interfaces);
	return ret;
}
