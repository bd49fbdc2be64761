// SPDX-License-Identifier: BSD-2-Clause
/* From adapter parameters to an IP address, and by way of rdma_cm to the RDMA port behind it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "dapl/os/interface.h"
#include "dapl/verbs/cm/rdmacm.h"

/* Leaves via->rdmacm.anchor bound to the address. Returns 0, ENODEV if no device is behind it, or
 * another errno. */
static int anchor_at(struct verbs_ia *via, union address address)
{
	via->ia.address = address;
	if (rdma_create_id(via->rdmacm.channel, &via->rdmacm.anchor, NULL, RDMA_PS_TCP)) {
		const int error = errno;

		via->rdmacm.anchor = NULL;
		return error ? error : ENOMEM;
	}
	/* Here librdmacm opens the device for itself, with descriptors that we cannot move. */
	fds_lock_for_new();

	const bool is_bound = !rdma_bind_addr(via->rdmacm.anchor, &address.any);

	fds_unlock();
	/* The address may have gone since it was listed. */
	if (!is_bound)
		return errno == ENOMEM || errno == EMFILE || errno == ENFILE ? errno : ENODEV;
	return via->rdmacm.anchor->verbs ? 0 : ENODEV;
}

static void drop_anchor(struct verbs_ia *via)
{
	if (via->rdmacm.anchor)
		rdma_destroy_id(via->rdmacm.anchor);
	via->rdmacm.anchor = NULL;
}

static const char *anchor_device(const struct verbs_ia *via)
{
	return ibv_get_device_name(via->rdmacm.anchor->verbs->device);
}

/* Returns 0, ENETDOWN or another errno. */
static int check_port(const struct verbs_ia *via)
{
	struct ibv_port_attr port;
	const int error =
		ibv_query_port(via->rdmacm.anchor->verbs, via->rdmacm.anchor->port_num, &port);

	if (error)
		return error;
	return port.state == IBV_PORT_ACTIVE ? 0 : ENETDOWN;
}

static DAT_RETURN bind_failure(const struct verbs_ia *via, int error)
{
	return system_failure(error, "open %s at %s", ia_name(&via->ia),
			      address_describe(&via->ia.address).text);
}

static bool may_be_on_a_fabric(const struct interface *item)
{
	return !(item->flags & IFF_LOOPBACK) &&
	       (item->address.any.sa_family == AF_INET ||
		!IN6_IS_ADDR_LINKLOCAL(&item->address.v6.sin6_addr));
}

/*
 * An empty name or port 0 matches any. A named device takes its first address, and IPv4 is first.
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
			       (port && port != via->rdmacm.anchor->port_num)))
			error = ENODEV;
		if (!error)
			error = check_port(via);
		if (!error && *name)
			return DAT_SUCCESS;
		if (error == ENETDOWN)
			word_list_add(down, sizeof(down), item->name);
		else if (error && error != ENODEV)
			return bind_failure(via, error);

		const uint64_t merit =
			error ? 0
			      : port_merit(via->rdmacm.anchor->verbs, via->rdmacm.anchor->port_num,
					   item->address.any.sa_family == AF_INET);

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
		return ia_open_failure(&via->ia, PORT_IS_DOWN("%s"), down);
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

		if (interface_index(name))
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
	if (error == ENETDOWN && via->rdmacm.anchor)
		return ia_open_failure(&via->ia, PORT_IS_DOWN("%s port %u"), anchor_device(via),
				       via->rdmacm.anchor->port_num);
	return error ? bind_failure(via, error) : DAT_SUCCESS;
}

void anchor_release(struct verbs_ia *via)
{
	drop_anchor(via);
	if (!via->rdmacm.channel)
		return;
	fd_disown(via->rdmacm.channel->fd);
	rdma_destroy_event_channel(via->rdmacm.channel);
	via->rdmacm.channel = NULL;
}

DAT_RETURN anchor_bind(struct verbs_ia *via, const struct parameters *parameters, bool is_device,
		       const char *devices)
{
	const char *name = parameters->name;
	struct interfaces interfaces;

	via->rdmacm.channel = rdma_create_event_channel();
	if (!via->rdmacm.channel && (errno == ENODEV || errno == ENOENT))
		return ia_open_failure(&via->ia,
				       "the RDMA connection manager is missing; modprobe rdma_ucm");
	if (!via->rdmacm.channel)
		return system_failure(errno, "open the RDMA connection manager");
	via->rdmacm.channel->fd = fd_own(via->rdmacm.channel->fd);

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
