/* SPDX-License-Identifier: BSD-2-Clause */
/* DAPL's ucm wire: handshakes in datagrams between one manager QP of each IA. Under the IA's lock.
 */
#ifndef DAPL_VERBS_CM_UCM_H
#define DAPL_VERBS_CM_UCM_H

#include "dapl/verbs/cm/handshake.h"

/* ucm_address.c */
extern const struct addressing ucm_addressing;

/* The IA address of the manager with that QP number, at a port of this IA's fabric. */
union address ucm_address(const struct verbs_ia *via, uint16_t lid, const union ibv_gid *gid,
			  uint32_t qpn);
/* For an address from that function or from the addressing. */
bool ucm_address_path(const struct verbs_ia *via, const union address *address,
		      struct ibv_ah_attr *out);

static inline struct wire_address ucm_address_fields(const union address *address)
{
	struct wire_address fields;

	memcpy(&fields, address, sizeof(fields));
	return fields;
}

/* ucm_qp.c */
struct manager_qp {
	struct verbs_ia *via;
	void (*deliver)(struct verbs_ia *via, const struct cm_message *message);
	uint32_t length; /* of each queue */
	struct ibv_comp_channel *channel;
	struct watch watch;
	struct timer next_round;
	struct ibv_cq *cq;
	struct ibv_qp *handle;
	struct buffers *buffers;
	struct ibv_mr *mr;
	/* The messages that the device has, and those that wait for room there. Oldest first. */
	struct list posted, waiting;
	uint32_t posted_count, waiting_count, next_slot;
};

/* With via, deliver and length set. Returns 0 or an errno; a close follows either way. */
int manager_qp_open(struct manager_qp *qp);
void manager_qp_close(struct manager_qp *qp);
/* Like the fabric, this may lose the message. */
void manager_qp_send(struct manager_qp *qp, struct route *route, const struct cm_message *message);

#endif
