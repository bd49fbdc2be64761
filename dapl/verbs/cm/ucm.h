/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * DAPL's ucm wire: handshakes in datagrams between one manager QP of each IA. Under the IA's lock.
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
	uint64_t sends;
};

/* With via, deliver and length set. Returns 0 or an errno; a close follows either way. */
int manager_qp_open(struct manager_qp *qp);
void manager_qp_close(struct manager_qp *qp);
/* Like the fabric, this may lose the message. */
void manager_qp_send(struct manager_qp *qp, struct route *route, const struct cm_message *message);
/* Waits a moment for the device to send what it has. */
void manager_qp_flush(struct manager_qp *qp);

/* DAPL's ids are small, and soon used again. Ours have this bit, and are not. */
#define UNIQUE_ID 0x80000000U

enum {
	UCM_BUCKETS = 1021
};

struct ucm {
	struct manager_qp qp;
	int64_t reply_time, rtu_time;
	uint32_t last_id;
	uint16_t last_port;
	unsigned strangers, closing;
	struct list listeners;
	struct list buckets[UCM_BUCKETS];
};

struct ucm_connection {
	struct handshake handshake;
	struct list link;
	uint16_t peer_lid;
	bool passive;
	int64_t first_send, interval, limit; /* the last two count from the first */
};

static inline struct ucm_connection *ucm_of(struct connection *connection)
{
	return container_of(connection, struct ucm_connection, handshake.connection);
}

static inline struct ucm_connection *ucm_routed(struct route_use *use)
{
	return container_of(use, struct ucm_connection, handshake.route);
}

static inline struct verbs_ia *ucm_ia(const struct ucm_connection *ucm)
{
	return ucm->handshake.connection.via;
}

/* ucm_table.c */
uint16_t ucm_port_of(DAT_CONN_QUAL qualifier);
struct sp *ucm_listener_at(const struct ucm *manager, uint32_t port);
/* One where nobody listens, if there is any. Ids tell apart the connections that share one. */
uint16_t ucm_next_port(struct ucm *manager);
DAT_RETURN ucm_listen(struct verbs_sp *vsp);
void ucm_stop_listening(struct verbs_sp *vsp);
struct connection *ucm_create(struct verbs_ia *via);
/* From then on messages find it. Its ports and the peer's manager must be known. */
void ucm_enlist(struct ucm_connection *ucm);
struct ucm_connection *ucm_find(struct ucm *manager, const struct cm_message *message);
/* Each that is enlisted. The visit may free it. */
void ucm_for_each(struct ucm *manager, void (*visit)(struct ucm_connection *ucm));
void ucm_free(struct ucm_connection *ucm);

/* ucm_send.c. All send handshake.ours. */
void ucm_send(struct ucm_connection *ucm);
/* With another op and no data. This leaves alone the message that a timer would send again. */
void ucm_send_op(struct ucm_connection *ucm, enum cm_op op);
int ucm_send_rtu(struct handshake *handshake);
void ucm_send_until_answered(struct ucm_connection *ucm, int64_t interval, int64_t limit);
/* How long a peer that answers by itself, with no word from its consumer, may be silent. */
int64_t ucm_silence_limit(const struct ucm_connection *ucm, int64_t interval);
/* The peer has our request: goes on asking for as long as it says so. */
void ucm_await_consumer(struct ucm_connection *ucm);
void ucm_enter_time_wait(struct ucm_connection *ucm);

/* ucm_input.c */
void ucm_deliver(struct verbs_ia *via, const struct cm_message *message);

#endif
