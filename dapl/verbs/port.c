// SPDX-License-Identifier: BSD-2-Clause
/* From adapter parameters to an RDMA port and its address. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "dapl/os/interface.h"
#include "dapl/verbs/verbs.h"

enum {
	LIST_BYTES = 1024
};

/* Leaves via->anchor bound to the address. Returns 0, ENODEV if no device is behind it, or another
 * errno. */
static int anchor_at(struct verbs_ia *via, union address address)
{
	via->ia.address = address;
	if (rdma_create_id(via->channel, &via->anchor, NULL, RDMA_PS_TCP)) {
		const int error = errno;

		via->anchor = NULL;
		return error ? error : ENOMEM;
	}
	/* The address may have gone since it was listed. */
	if (rdma_bind_addr(via->anchor, &address.any))
		return errno == ENOMEM || errno == EMFILE || errno == ENFILE ? errno : ENODEV;
	return via->anchor->verbs ? 0 : ENODEV;
}

static void drop_anchor(struct verbs_ia *via)
{
	if (via->anchor)
		rdma_destroy_id(via->anchor);
	via->anchor = NULL;
}

static const char *anchor_device(const struct verbs_ia *via)
{
	return ibv_get_device_name(via->anchor->verbs->device);
}

/* Returns 0, ENETDOWN or another errno. */
static int check_port(const struct verbs_ia *via)
{
	struct ibv_port_attr port;
	const int error = ibv_query_port(via->anchor->verbs, via->anchor->port_num, &port);

	if (error)
		return error;
	return port.state == IBV_PORT_ACTIVE ? 0 : ENETDOWN;
}

static DAT_RETURN bind_failure(const struct verbs_ia *via, int error)
{
	return system_failure(error, "open %s at %s", ia_name(&via->ia),
			      address_describe(&via->ia.address).text);
}

/* In megabits a second. */
static uint32_t port_speed(const struct ibv_port_attr *port)
{
	/* Each is a bit, from the lowest up. */
	static const uint32_t lane_speeds[] = { 2500,  5000,  10000, 10000,
						14000, 25000, 50000, 100000 };
	static const uint32_t lanes[] = { 1, 4, 8, 12, 2 };
	const size_t width = (size_t)ffs(port->active_width) - 1;

	if (!port->active_speed || width >= ARRAY_SIZE(lanes))
		return 0;
	return lane_speeds[ffs(port->active_speed) - 1] * lanes[width];
}

/*
 * How likely the anchor's port is to be the fabric, and not an on-board one: never 0. Programs cut
 * an address to 16 bytes, so IPv4 counts for most. Then come InfiniBand, hardware, and speed.
 */
static uint64_t port_merit(const struct verbs_ia *via)
{
	struct ibv_context *context = via->anchor->verbs;
	struct ibv_device_attr device;
	struct ibv_port_attr port;

	if (ibv_query_device(context, &device) ||
	    ibv_query_port(context, via->anchor->port_num, &port))
		return 1;

	const bool hardware = !(driver_of(&device)->quirks & IN_SOFTWARE);
	const bool traits[] = {
		via->ia.address.any.sa_family == AF_INET,
		port.link_layer == IBV_LINK_LAYER_INFINIBAND,
		hardware,
		/* In software the link is not the limit, and RoCE offers more. */
		hardware || context->device->transport_type != IBV_TRANSPORT_IWARP,
	};
	uint64_t merit = 1;

	for (size_t i = 0; i < ARRAY_SIZE(traits); i++)
		merit = merit << 1 | traits[i];
	return merit << 32 | port_speed(&port);
}

static bool may_be_on_a_fabric(const struct interface *item)
{
	return !(item->flags & IFF_LOOPBACK) &&
	       (item->address.any.sa_family == AF_INET ||
		!IN6_IS_ADDR_LINKLOCAL(&item->address.v6.sin6_addr));
}

/* An empty name or port 0 matches any. A named device takes its first address, and IPv4 is first.
 */
static DAT_RETURN bind_by_device(struct verbs_ia *via, const struct interfaces *interfaces,
				 const char *name, int port, const char *devices)
{
	const struct interface *best = NULL;
	char down[LIST_BYTES] = "";
	uint64_t best_merit = 0;

	for (size_t i = 0; i < interfaces->count; i++) {
		const struct interface *item = &interfaces->items[i];

		if (!may_be_on_a_fabric(item))
			continue;

		int error = anchor_at(via, item->address);

		if (!error && ((*name && strcmp(name, anchor_device(via)) != 0) ||
			       (port && port != via->anchor->port_num)))
			error = ENODEV;
		if (!error)
			error = check_port(via);
		if (!error && *name)
			return DAT_SUCCESS;
		if (error == ENETDOWN)
			word_list_add(down, sizeof(down), item->name);
		else if (error && error != ENODEV)
			return bind_failure(via, error);

		const uint64_t merit = error ? 0 : port_merit(via);

		if (merit > best_merit) {
			best = item;
			best_merit = merit;
		}
		drop_anchor(via);
	}
	if (best) {
		const int error = anchor_at(via, best->address);

		return error ? bind_failure(via, error) : DAT_SUCCESS;
	}
	if (*down)
		return ia_open_failure(
			&via->ia,
			"the RDMA port is down (%s); check the cable, the link and the subnet manager",
			down);
	if (port)
		return ia_open_failure(
			&via->ia,
			"port %d of %s does not exist or has no IPv4 address; give its network interface one",
			port, name);
	return ia_open_failure(&via->ia,
			       "no port of %s has an IPv4 address; give its network interface one",
			       *name ? name : devices);
}

static DAT_RETURN bind_by_address(struct verbs_ia *via, const struct interfaces *interfaces,
				  const char *name, const char *devices)
{
	union address address;

	if (!interfaces_find(interfaces, name, &address)) {
		char known[LIST_BYTES];

		if (if_nametoindex(name))
			return ia_open_failure(&via->ia, NO_ADDRESS, name);
		interfaces_describe(interfaces, known, sizeof(known));
		return ia_open_failure(
			&via->ia,
			"no such device, interface with an address, or local address: \"%s\"; the RDMA devices are %s, and the interfaces %s",
			name, devices, known);
	}

	int error = anchor_at(via, address);

	if (!error)
		error = check_port(via);
	if (error == ENODEV)
		return ia_open_failure(&via->ia,
				       "no RDMA device is behind %s (%s); the RDMA devices are %s",
				       name, address_describe(&address).text, devices);
	if (error == ENETDOWN && via->anchor)
		return ia_open_failure(
			&via->ia,
			"the RDMA port is down (%s port %u); check the cable, the link and the subnet manager",
			anchor_device(via), via->anchor->port_num);
	return error ? bind_failure(via, error) : DAT_SUCCESS;
}

/* Lists the devices, and says whether one has this name. */
static bool list_devices(const char *name, char *list, size_t size)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	bool found = false;

	for (size_t i = 0; devices && devices[i]; i++) {
		word_list_add(list, size, ibv_get_device_name(devices[i]));
		found |= !strcmp(name, ibv_get_device_name(devices[i]));
	}
	if (devices)
		ibv_free_device_list(devices);
	return found;
}

DAT_RETURN port_bind(struct verbs_ia *via, const struct parameters *parameters)
{
	const char *name = parameters->name;
	char devices[LIST_BYTES] = "";
	const bool is_device = list_devices(name, devices, sizeof(devices));
	struct interfaces interfaces;

	if (!*devices)
		return ia_open_failure(
			&via->ia,
			"no such device%s%s: this host has no RDMA device; load its driver, or use a software IA",
			*name ? " as " : "", name);
	via->channel = rdma_create_event_channel();
	if (!via->channel && (errno == ENODEV || errno == ENOENT))
		return ia_open_failure(&via->ia,
				       "the RDMA connection manager is missing; modprobe rdma_ucm");
	if (!via->channel)
		return system_failure(errno, "open the RDMA connection manager");
	fd_own(via->channel->fd);

	DAT_RETURN ret = interfaces_read(&interfaces);

	if (ret != DAT_SUCCESS)
		return ret;
	if (is_device || !*name)
		ret = bind_by_device(via, &interfaces, name, parameters->number, devices);
	else
		ret = bind_by_address(via, &interfaces, name, devices);
	interfaces_free(&interfaces);
	return ret;
}
