// SPDX-License-Identifier: BSD-2-Clause
/* From adapter parameters to an open device, its port and the IA's connection manager. */
#include <errno.h>
#include <string.h>

#include "dapl/os/interface.h"
#include "dapl/verbs/cm/rdmacm.h"
#include "dat/common/log.h"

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

uint64_t port_merit(struct ibv_context *context, uint8_t number, bool has_short_address)
{
	struct ibv_device_attr device;
	struct ibv_port_attr port;

	if (ibv_query_device(context, &device) || ibv_query_port(context, number, &port))
		return 1;

	const bool hardware = !(driver_of(&device)->quirks & IN_SOFTWARE);
	const bool traits[] = {
		has_short_address,
		port.link_layer == IBV_LINK_LAYER_INFINIBAND,
		hardware,
		/* In software the link is not the limit, and RoCE offers more. */
		hardware || context->device->transport_type != IBV_TRANSPORT_IWARP,
	};

	return merit_of(traits, ARRAY_SIZE(traits)) << 32 | port_speed(&port);
}

/* A search among the ports of InfiniBand and RoCE, which needs no rdma_cm. */
struct search {
	const char *device;	      /* NULL for any */
	int number;		      /* 0 for any */
	const union address *address; /* that the port must have a GID for, or NULL */

	struct ibv_device *best;
	uint8_t best_number;
	uint64_t best_merit;
	bool saw_iwarp;
	int error;
	char down[LIST_BYTES];
};

static void weigh_port(struct search *search, struct ibv_context *context, uint8_t number)
{
	struct ibv_port_attr port;
	struct gid gid = { 0 };

	if ((search->number && search->number != number) || ibv_query_port(context, number, &port))
		return;

	const bool ethernet = port.link_layer == IBV_LINK_LAYER_ETHERNET;
	const bool has_gid = ethernet && gid_choose(context, number, &port, search->address, &gid);

	if (search->address && !has_gid)
		return;
	if (port.state != IBV_PORT_ACTIVE) {
		char word[IBV_SYSFS_NAME_MAX + sizeof(" port 255")];

		snprintf(word, sizeof(word), "%s port %u", ibv_get_device_name(context->device),
			 number);
		word_list_add(search->down, sizeof(search->down), word);
		return;
	}

	const uint64_t merit =
		port_merit(context, number, !ethernet || gid_kind(&gid.value) == GID_IPV4);

	if (merit > search->best_merit) {
		search->best = context->device;
		search->best_number = number;
		search->best_merit = merit;
	}
}

static void weigh_device(struct search *search, struct ibv_device *device)
{
	struct ibv_device_attr attr = { 0 };

	if (search->device && strcmp(search->device, ibv_get_device_name(device)) != 0)
		return;
	if (device->transport_type == IBV_TRANSPORT_IWARP) {
		search->saw_iwarp = true;
		return;
	}

	struct ibv_context *context = ibv_open_device(device);
	const int error = context ? ibv_query_device(context, &attr) : errno;

	if (error)
		search->error = error;
	for (unsigned number = 1; number <= attr.phys_port_cnt; number++)
		weigh_port(search, context, (uint8_t)number);
	if (context)
		ibv_close_device(context);
}

static DAT_RETURN open_device(struct verbs_ia *via, struct ibv_device *device, uint8_t number)
{
	via->port = number;
	via->iwarp = device->transport_type == IBV_TRANSPORT_IWARP;
	via->context = ibv_open_device(device);
	if (!via->context)
		return system_failure(errno, "open %s on %s", ia_name(&via->ia),
				      ibv_get_device_name(device));
	via->context->cmd_fd = fd_own(via->context->cmd_fd);
	via->context->async_fd = fd_own(via->context->async_fd);
	return DAT_SUCCESS;
}

static DAT_RETURN needs_rdmacm(const struct verbs_ia *via)
{
	return ia_open_failure(
		&via->ia,
		"scm and ucm need InfiniBand or RoCE, and this device is iWARP; use cm=rdmacm");
}

/* Succeeds without opening anything if only rdma_cm can tell which port is meant. */
static DAT_RETURN open_without_rdmacm(struct verbs_ia *via, struct ibv_device **devices,
				      const struct parameters *parameters, bool is_device)
{
	struct search search = { 0 };

	if (is_device) {
		search.device = parameters->name;
		search.number = parameters->number;
	} else if (*parameters->name) {
		struct interfaces interfaces;
		const DAT_RETURN ret = interfaces_read(&interfaces);

		if (ret != DAT_SUCCESS)
			return ret;
		if (interfaces_find(&interfaces, parameters->name, &via->ia.address))
			search.address = &via->ia.address;
		interfaces_free(&interfaces);
		if (!search.address)
			return DAT_SUCCESS;
	}
	for (; *devices; devices++)
		weigh_device(&search, *devices);
	if (search.best)
		return open_device(via, search.best, search.best_number);
	if (search.address)
		return DAT_SUCCESS;
	if (search.saw_iwarp)
		return via->options.cm == UNSET ? DAT_SUCCESS : needs_rdmacm(via);
	if (search.error)
		return system_failure(search.error, "open %s", ia_name(&via->ia));
	if (*search.down)
		return ia_open_failure(&via->ia, PORT_IS_DOWN("%s"), search.down);
	return ia_open_failure(&via->ia, "port %d of %s does not exist", search.number,
			       is_device ? search.device : "any device");
}

static DAT_RETURN open_by_rdmacm(struct verbs_ia *via, const struct parameters *parameters,
				 bool is_device, const char *devices)
{
	DAT_RETURN ret = anchor_bind(via, parameters, is_device, devices);
	const struct rdma_cm_id *anchor = via->rdmacm.anchor;

	if (ret == DAT_SUCCESS)
		ret = open_device(via, anchor->verbs->device, anchor->port_num);
	if (ret == DAT_SUCCESS && via->iwarp && via->cm != &rdmacm_ops) {
		if (via->options.cm == UNSET) {
			log_info("%s: the device is iWARP, so it connects by rdma_cm",
				 ia_name(&via->ia));
			via->cm = &rdmacm_ops;
		} else {
			ret = needs_rdmacm(via);
		}
	}
	if (via->cm != &rdmacm_ops)
		anchor_release(via);
	return ret;
}

DAT_RETURN port_open(struct verbs_ia *via, const struct parameters *parameters)
{
	static const struct cm_ops *const managers[] = {
		[CM_RDMACM] = &rdmacm_ops, [CM_SCM] = &scm_ops, [CM_UCM] = &ucm_ops
	};
	struct ibv_device **devices = ibv_get_device_list(NULL);
	const char *name = parameters->name;
	char list[LIST_BYTES] = "";
	DAT_RETURN ret = DAT_SUCCESS;
	bool is_device = false;

	via->cm = managers[via->options.cm == UNSET ? via->options.replaces : via->options.cm];
	for (size_t i = 0; devices && devices[i]; i++) {
		word_list_add(list, sizeof(list), ibv_get_device_name(devices[i]));
		is_device |= !strcmp(name, ibv_get_device_name(devices[i]));
	}
	if (!devices || !*devices)
		ret = ia_open_failure(
			&via->ia,
			"no such device%s%s: this host has no RDMA device; load its driver, or use a software IA",
			*name ? " as " : "", name);
	else if (via->cm != &rdmacm_ops)
		ret = open_without_rdmacm(via, devices, parameters, is_device);
	if (ret == DAT_SUCCESS && !via->context)
		ret = open_by_rdmacm(via, parameters, is_device, list);
	if (devices)
		ibv_free_device_list(devices);
	return ret;
}
