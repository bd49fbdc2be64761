// SPDX-License-Identifier: BSD-2-Clause
/* The GIDs of a RoCE port: each IP address of its interfaces has one for each version of RoCE. */
#include <limits.h>
#include <string.h>

#include "dapl/verbs/verbs.h"

static struct in6_addr as_ipv6(const union ibv_gid *gid)
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	return address;
}

enum gid_kind gid_kind(const union ibv_gid *gid)
{
	const struct in6_addr address = as_ipv6(gid);

	if (IN6_IS_ADDR_V4MAPPED(&address))
		return GID_IPV4;
	if (!gid->global.interface_id || IN6_IS_ADDR_MULTICAST(&address))
		return GID_NONE;
	return IN6_IS_ADDR_LINKLOCAL(&address) ? GID_LINK_LOCAL : GID_IPV6;
}

union address gid_address(const union ibv_gid *gid)
{
	union address address = { .v6 = { .sin6_family = AF_INET6 } };

	if (gid_kind(gid) == GID_IPV4) {
		address.any.sa_family = AF_INET;
		memcpy(&address.v4.sin_addr, gid->raw + GID_IPV4_AT, sizeof(address.v4.sin_addr));
	} else {
		address.v6.sin6_addr = as_ipv6(gid);
	}
	return address;
}

/* Before version 32, libibverbs has no call for this. */
static bool is_roce_v2(const struct ibv_context *context, uint8_t port, int index)
{
	char path[PATH_MAX], type[sizeof("IB/RoCE v1")] = "";

	snprintf(path, sizeof(path), "%s/ports/%u/gid_attrs/types/%d", context->device->ibdev_path,
		 port, index);

	FILE *file = fopen(path, "re");
	const bool found = file && fgets(type, sizeof(type), file) && strstr(type, "v2");

	if (file)
		fclose(file);
	return found;
}

bool gid_choose(struct ibv_context *context, uint8_t port, const struct ibv_port_attr *attr,
		const union address *wanted, struct gid *out)
{
	unsigned best = 0;

	for (int index = 0; index < MIN(attr->gid_tbl_len, UINT8_MAX + 1); index++) {
		struct gid gid = { .index = (uint8_t)index };

		if (ibv_query_gid(context, port, index, &gid.value))
			continue;

		const enum gid_kind kind = gid_kind(&gid.value);
		const union address address = gid_address(&gid.value);

		if (wanted ? !address_same_host(wanted, &address) : kind <= GID_LINK_LOCAL)
			continue;

		const bool v2 = is_roce_v2(context, port, index);
		const unsigned rank = 2U * kind + v2;

		if (rank > best) {
			best = rank;
			*out = gid;
		}
		if (v2 && (wanted || kind == GID_IPV4))
			break;
	}
	return best;
}
