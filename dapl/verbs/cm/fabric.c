// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/verbs/cm/fabric.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dat/common/log.h"

enum {
	FIRST_MULTICAST_LID = 0xc000,
	PKEY_FULL_MEMBER = 0x8000,
};

/* Programs insist on a LID. That of an IPv4 address is its host part, as far as it fits. */
uint16_t lid_of_gid(const union ibv_gid *gid)
{
	const size_t first = gid_kind(gid) == GID_IPV4 ? sizeof(*gid) - 2 : 0;
	uint16_t lid = 0;

	for (size_t i = first; i < sizeof(*gid); i += 2)
		lid = (uint16_t)(lid * 31U + ((unsigned)gid->raw[i] << 8 | gid->raw[i + 1]));
	return lid ? lid : UINT16_MAX;
}

bool fabric_path(const struct verbs_ia *via, uint16_t lid, const union ibv_gid *gid,
		 struct ibv_ah_attr *out)
{
	const struct verbs_options *options = &via->options;
	const struct fabric *fabric = via->fabric;

	*out = (struct ibv_ah_attr){
		.dlid = via->ethernet ? 0 : lid,
		.sl = (uint8_t)MAX(options->service_level, 0),
		.port_num = via->port,
	};
	/* An InfiniBand address that a program has cut short has only its LID. */
	if (fabric->global && gid_kind(gid) != GID_NONE) {
		const bool link_local = gid_kind(gid) == GID_LINK_LOCAL;

		out->is_global = true;
		out->grh = (struct ibv_global_route){
			.dgid = *gid,
			.sgid_index = (link_local ? fabric->first_gid : fabric->best_gid).index,
			.hop_limit = (uint8_t)options->hop_limit,
			.traffic_class = (uint8_t)MAX(options->type_of_service, 0),
		};
	}
	return via->ethernet ? out->is_global : lid && lid < FIRST_MULTICAST_LID;
}

bool fabric_path_to_sender(const struct verbs_ia *via, const struct cm_message *message,
			   struct ibv_ah_attr *out)
{
	union ibv_gid gid;

	memcpy(&gid, message->better_gid, sizeof(gid));
	if (!via->ethernet || gid_kind(&gid) != gid_kind(&via->fabric->best_gid.value))
		memcpy(&gid, message->gid, sizeof(gid));
	return fabric_path(via, message->lid, &gid, out);
}

static DAT_RETURN find_gids(struct verbs_ia *via, const struct ibv_port_attr *port)
{
	struct fabric *fabric = via->fabric;
	const int index = MAX(via->options.gid_index, 0);
	const union address *named = via->ia.address.any.sa_family ? &via->ia.address : NULL;

	fabric->first_gid.index = (uint8_t)index;
	if (ibv_query_gid(via->context, via->port, index, &fabric->first_gid.value))
		fabric->first_gid.value = (union ibv_gid){ 0 };
	fabric->best_gid = fabric->first_gid;
	if (via->ethernet && via->options.gid_index == UNSET)
		gid_choose(via->context, via->port, port, named, &fabric->best_gid);
	if (gid_kind(&fabric->first_gid.value) == GID_NONE)
		fabric->first_gid = fabric->best_gid;
	if (gid_kind(&fabric->best_gid.value) != GID_NONE)
		return DAT_SUCCESS;
	return ia_open_failure(&via->ia, "there is no GID %d in %s/ports/%u/gids", index,
			       via->context->device->ibdev_path, via->port);
}

/* A key written without its membership bit matches either form. */
static void find_pkey(struct verbs_ia *via, const struct ibv_port_attr *port)
{
	const unsigned wanted = (unsigned)via->options.pkey;
	uint16_t pkey;

	if (!wanted || via->ethernet)
		return;
	for (unsigned member = 0; member <= PKEY_FULL_MEMBER; member += PKEY_FULL_MEMBER)
		for (via->pkey_index = 0; via->pkey_index < port->pkey_tbl_len; via->pkey_index++)
			if (!ibv_query_pkey(via->context, via->port, via->pkey_index, &pkey) &&
			    be16toh(pkey) == (wanted | member))
				return;
	via->pkey_index = 0;
	log_print(
		NULL, LOG_LEVEL_WARN,
		"%s: the port is not in partition 0x%04x, so it uses its first; ask the subnet manager",
		ia_name(&via->ia), wanted);
}

static void describe(struct verbs_ia *via, const struct ibv_port_attr *port)
{
	struct fabric *fabric = via->fabric;
	struct ia *ia = &via->ia;

	fabric->lid = via->ethernet ? lid_of_gid(&fabric->best_gid.value) : port->lid;
	fabric->global = via->ethernet || via->options.global_routing ||
			 (port->flags & IBV_QPF_GRH_REQUIRED);
	fabric->mtu = port->active_mtu;
	while (via->options.mtu != UNSET && (128 << fabric->mtu) > via->options.mtu)
		fabric->mtu--;
	ia->attr.max_dto_per_ep = MIN(ia->attr.max_dto_per_ep, via->options.depth);
	ia->features.mtu = 128U << fabric->mtu;
	ia->features.private_data_max = CM_DATA_MAX;
	ia->features.datagrams = trial_datagrams(via);
}

DAT_RETURN fabric_open(struct verbs_ia *via)
{
	struct ibv_port_attr port;
	const int error = ibv_query_port(via->context, via->port, &port);

	if (error)
		return device_open_failure(via, error);
	via->fabric = calloc(1, sizeof(*via->fabric));
	if (!via->fabric)
		return device_open_failure(via, ENOMEM);
	list_init(&via->fabric->queued_routes);
	via->fabric->pd = ibv_alloc_pd(via->context);
	if (!via->fabric->pd)
		return device_open_failure(via, errno);

	const DAT_RETURN ret = find_gids(via, &port);

	if (ret != DAT_SUCCESS)
		return ret;
	find_pkey(via, &port);
	describe(via, &port);
	return DAT_SUCCESS;
}

void fabric_close(struct verbs_ia *via)
{
	if (via->fabric && via->fabric->pd)
		ibv_dealloc_pd(via->fabric->pd);
	free(via->fabric);
}
