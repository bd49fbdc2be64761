/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What scm and ucm must work out for themselves, having no rdma_cm: the port's own addresses, and
 * routes to other ports. All under the IA's lock.
 */
#ifndef DAPL_VERBS_CM_FABRIC_H
#define DAPL_VERBS_CM_FABRIC_H

#include "dapl/verbs/cm/cm.h"
#include "dapl/verbs/cm/message.h"

struct fabric {
	uint16_t lid; /* on RoCE, made from the GID */
	/* DAPL always sends from GID 0, so a request names that first. With an option, both are
	 * its. */
	struct gid first_gid, best_gid;
	bool global; /* packets carry GIDs */
	enum ibv_mtu mtu;
	struct ibv_pd *pd;

	void *routes; /* a tree */
	struct list queued_routes;
	unsigned resolving;
};

/* fabric.c. The open also describes what the two wires have in common. */
DAT_RETURN fabric_open(struct verbs_ia *via);
void fabric_close(struct verbs_ia *via);
uint16_t lid_of_gid(const union ibv_gid *gid);
/* These are false if no port can have that address. */
bool fabric_path(const struct verbs_ia *via, uint16_t lid, const union ibv_gid *gid,
		 struct ibv_ah_attr *out);
bool fabric_path_to_sender(const struct verbs_ia *via, const struct cm_message *message,
			   struct ibv_ah_attr *out);

/* route.c */
struct route {
	struct ibv_ah_attr path;
	struct ibv_ah *ah; /* of the fabric's PD; NULL until it is resolved */
	struct verbs_ia *via;
	unsigned users;
	struct list waiting, queued;
	struct errand errand;
	struct ibv_ah *made; /* the errand's */
};

struct route_use {
	struct route *route;
	struct list waiting;
	void (*ready)(struct route_use *use, int error);
};

/* Replaces any former route. Calls back when the new one can be used or has failed, perhaps at
 * once. */
void route_find(struct verbs_ia *via, struct route_use *use, const struct ibv_ah_attr *path,
		void (*ready)(struct route_use *use, int error));
void route_drop(struct route_use *use);
void route_release(struct route *route); /* undoes users++ */

static inline bool route_is_ready(const struct route_use *use)
{
	return use->route && use->route->ah;
}

#endif
