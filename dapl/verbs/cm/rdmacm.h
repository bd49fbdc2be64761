/* SPDX-License-Identifier: BSD-2-Clause */
/* Connections by way of rdma_cm, on the wire of DAPL's cma provider. All under the IA's lock. */
#ifndef DAPL_VERBS_CM_RDMACM_H
#define DAPL_VERBS_CM_RDMACM_H

#include <rdma/rdma_cma.h>

#include "dapl/verbs/cm/cm.h"

enum stage {
	STAGE_OPENING,	    /* we have sent nothing yet */
	STAGE_HANDSHAKE,    /* our request or reply awaits its answer */
	STAGE_AHEAD_OF_RTU, /* data shows that it is established, which the kernel has yet to say */
	STAGE_ESTABLISHED,
	STAGE_CLOSING, /* our disconnect awaits its answer */
	STAGE_OVER,
};

/* One rdma_cm_id, for a connection or an attempt at one. */
struct cm_id {
	struct connection connection;
	struct rdma_cm_id *id;
	struct verbs_sp *listener; /* if that is what the id is */
	enum stage stage;
	struct rdma_conn_param requested; /* on the passive side, and turned to face it */
	/* Our request or reply. An errand reads them under no lock. */
	struct rdma_conn_param offer;
	uint8_t private_data[PRIVATE_DATA_MAX];
	struct errand errand;
	struct timer timer; /* the end of resolving, of an event's pause, or of an orphan's wait */
	struct timer rtu_timer;
	struct list pause;
	struct list orphan;
	struct qp *orphan_qp;
};

static inline struct cm_id *cm_id_of(struct connection *connection)
{
	return container_of(connection, struct cm_id, connection);
}

/* rdmacm_id.c */
struct cm_id *cm_id_new(struct verbs_ia *via, struct rdma_cm_id *id);
void cm_id_free(struct cm_id *cm);
void cm_id_disconnect(struct connection *connection, struct verbs_ep *vep);
/* Takes an orphan as far towards its end as it can go now. */
void orphan_advance(struct cm_id *cm);
bool orphans_remain(const struct verbs_ia *via);
void orphans_abandon(struct verbs_ia *via);

/* rdmacm_port.c. The first leaves via->rdmacm.anchor bound to the IA's address. */
DAT_RETURN anchor_bind(struct verbs_ia *via, const struct parameters *parameters, bool is_device,
		       const char *devices);
void anchor_release(struct verbs_ia *via);

#endif
