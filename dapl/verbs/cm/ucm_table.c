// SPDX-License-Identifier: BSD-2-Clause
/* The ports and the connections of a ucm IA, and which of them a message is for. */
#include <stdlib.h>

#include "dapl/verbs/cm/ucm.h"

enum {
	FIRST_FREE_PORT = 1024
};

uint16_t ucm_port_of(DAT_CONN_QUAL qualifier)
{
	return (uint16_t)qualifier ? (uint16_t)qualifier : qualifier_fold(qualifier);
}

struct sp *ucm_listener_at(const struct ucm *manager, uint32_t port)
{
	list_for_each(struct verbs_sp, vsp, &manager->listeners, link)
		if (vsp->port == port)
			return &vsp->sp;
	return NULL;
}

uint16_t ucm_next_port(struct ucm *manager)
{
	for (unsigned tries = FIRST_FREE_PORT; tries <= UINT16_MAX; tries++) {
		manager->last_port = MAX((uint16_t)(manager->last_port + 1), FIRST_FREE_PORT);
		if (!ucm_listener_at(manager, manager->last_port))
			break;
	}
	return manager->last_port;
}

DAT_RETURN ucm_listen(struct verbs_sp *vsp)
{
	struct ucm *manager = verbs_ia(vsp->sp.obj.ia)->ucm;

	if (vsp->sp.any)
		vsp->sp.qualifier = ucm_next_port(manager);
	vsp->port = ucm_port_of(vsp->sp.qualifier);
	if (ucm_listener_at(manager, vsp->port))
		return DAT_ERROR(DAT_CONN_QUAL_IN_USE, DAT_NO_SUBTYPE);
	list_append(&manager->listeners, &vsp->link);
	return DAT_SUCCESS;
}

void ucm_stop_listening(struct verbs_sp *vsp)
{
	list_remove(&vsp->link);
}

static struct list *bucket_of(struct ucm *manager, uint32_t own_port, const struct cm_end *peer,
			      uint16_t peer_lid)
{
	return &manager->buckets[(own_port * 31 + peer->port + peer->manager_qpn * 8191 +
				  peer_lid * 127U) %
				 UCM_BUCKETS];
}

void ucm_enlist(struct ucm_connection *ucm)
{
	const struct cm_message *ours = &ucm->handshake.ours;

	list_append(
		bucket_of(ucm_ia(ucm)->ucm, ours->source.port, &ours->destination, ucm->peer_lid),
		&ucm->link);
}

/* An id of 0 is one that its sender does not know. */
static bool ids_agree(uint32_t a, uint32_t b)
{
	return !a || !b || a == b;
}

static bool belongs_to(const struct cm_message *message, const struct ucm_connection *ucm)
{
	const struct cm_message *ours = &ucm->handshake.ours;

	return message->destination.port == ours->source.port &&
	       message->source.port == ours->destination.port &&
	       message->source.manager_qpn == ours->destination.manager_qpn &&
	       message->lid == ucm->peer_lid && (message->op != CM_REQ || ucm->passive) &&
	       ids_agree(message->destination.id, ours->source.id) &&
	       ids_agree(message->source.id, ours->destination.id);
}

struct ucm_connection *ucm_find(struct ucm *manager, const struct cm_message *message)
{
	struct list *bucket =
		bucket_of(manager, message->destination.port, &message->source, message->lid);

	list_for_each(struct ucm_connection, ucm, bucket, link)
		if (belongs_to(message, ucm))
			return ucm;
	return NULL;
}

void ucm_for_each(struct ucm *manager, void (*visit)(struct ucm_connection *ucm))
{
	for (size_t i = 0; i < UCM_BUCKETS; i++)
		list_for_each(struct ucm_connection, ucm, &manager->buckets[i], link)
			visit(ucm);
}

void ucm_free(struct ucm_connection *ucm)
{
	struct ucm *manager = ucm_ia(ucm)->ucm;

	manager->closing -= ucm->handshake.phase == PHASE_CLOSING;
	manager->strangers -= ucm->passive && ucm->handshake.phase == PHASE_OPENING;
	list_remove(&ucm->link);
	handshake_release(&ucm->handshake);
	free(ucm);
}

struct connection *ucm_create(struct verbs_ia *via)
{
	struct ucm_connection *ucm = calloc(1, sizeof(*ucm));

	if (!ucm)
		return NULL;
	ucm->handshake.connection.via = via;
	ucm->handshake.send_rtu = ucm_send_rtu;
	ucm->handshake.ours.lid = via->fabric->lid;
	ucm->handshake.ours.source.manager_qpn = via->ucm->qp.handle->qp_num;
	ucm->handshake.ours.source.id = ++via->ucm->last_id | UNIQUE_ID;
	return &ucm->handshake.connection;
}
