// SPDX-License-Identifier: BSD-2-Clause
/*
 * What each message does in each phase, on a fabric that loses and repeats datagrams. Whoever gets
 * a message twice repeats its answer. For a connection that is gone the answer needs no memory, but
 * for a reject and a finished lookup, which stay in time-wait.
 */
#include <endian.h>

#include "dapl/verbs/cm/ucm.h"

enum {
	/* Messages from unknown peers that wait for their routes. */
	STRANGERS_MAX = 4096
};

static void learn_peer(struct ucm_connection *ucm, const struct cm_message *message)
{
	struct wire_address address = { .lid = htobe16(message->lid),
					.qpn = htobe32(message->qpn),
					.qp_type = message->qp_type };

	memcpy(address.gid, message->gid, sizeof(address.gid));
	memcpy(&ucm->handshake.ours.address, &address, sizeof(address));
	ucm->handshake.ours.destination = message->source;
	ucm->handshake.theirs = *message;
	ucm->peer_lid = message->lid;
}

/* DAPL would take this for a reject. Its requests get no answer until the consumer gives one. */
static void ask_to_wait(struct ucm_connection *ucm)
{
	if (ucm->handshake.theirs.source.id & UNIQUE_ID)
		ucm_send_op(ucm, CM_WAIT);
}

static void raise_request(struct ucm_connection *ucm, struct sp *sp)
{
	struct handshake *handshake = &ucm->handshake;
	const struct cm_end *peer = &handshake->theirs.source;
	union ibv_gid gid = handshake->route.route->path.grh.dgid;

	if (!ucm_ia(ucm)->ethernet)
		memcpy(&gid, handshake->theirs.gid, sizeof(gid));

	const union address address =
		ucm_address(ucm_ia(ucm), ucm->peer_lid, &gid, peer->manager_qpn);

	ask_to_wait(ucm);
	if (handshake_raise_request(handshake, sp, &address, peer->port))
		return;
	handshake_prepare_reject(handshake, NULL);
	ucm_send(ucm);
	ucm_free(ucm);
}

static void stranger_routed(struct route_use *use, int error)
{
	struct ucm_connection *ucm = ucm_routed(use);
	struct handshake *handshake = &ucm->handshake;
	struct ucm *manager = ucm_ia(ucm)->ucm;
	const enum cm_op op = handshake->theirs.op;
	struct sp *sp = op == CM_REQ ? ucm_listener_at(manager, handshake->ours.source.port) : NULL;

	manager->strangers--;
	handshake->phase = PHASE_OVER;
	if (!error && sp) {
		raise_request(ucm, sp);
		return;
	}
	/* To a request, the lack of an id of ours says that nobody listens. */
	handshake->ours.source.id = op == CM_REQ ? 0 : handshake->theirs.destination.id;
	handshake_prepare_reject(handshake, NULL);
	ucm_send_op(ucm, op == CM_DREQ ? CM_DREP : CM_REJ_CM);
	ucm_free(ucm);
}

/* For a message of no connection that we know. */
static void take_stranger(struct verbs_ia *via, const struct cm_message *message)
{
	/* An IA that is closing still answers a disconnect, as the peer's close waits for that. */
	const bool needs_answer =
		message->op == CM_DREQ ||
		(!via->ia.closing && (message->op == CM_REQ || message->op == CM_REP));

	if (!needs_answer || via->ucm->strangers >= STRANGERS_MAX)
		return;

	struct connection *connection = ucm_create(via);

	if (!connection)
		return;

	struct ucm_connection *ucm = ucm_of(connection);

	via->ucm->strangers++;
	ucm->passive = true;
	ucm->handshake.ours.source.port = message->destination.port;
	learn_peer(ucm, message);
	if (message->op == CM_REQ)
		ucm_enlist(ucm);
	handshake_find_route(&ucm->handshake, stranger_routed);
}

static void take_answer(struct ucm_connection *ucm, const struct cm_message *message)
{
	learn_peer(ucm, message);
	if (message->op == CM_DREQ)
		ucm_send_op(ucm, CM_DREP);
	if (message->op == CM_REJ_CM && !message->source.id)
		handshake_end(&ucm->handshake, EP_NO_LISTENER, NO_LISTENER);
	else
		handshake_take_answer(&ucm->handshake);
}

static void take_disconnect(struct ucm_connection *ucm)
{
	ucm_send_op(ucm, CM_DREP);
	ucm->handshake.phase = PHASE_OVER;
	connection_report_disconnect(&ucm->handshake.connection);
}

static void take_after_reply(struct ucm_connection *ucm, enum cm_op op)
{
	struct handshake *handshake = &ucm->handshake;

	if (op == CM_RTU) {
		handshake_establish(handshake);
	} else if (op == CM_REQ) {
		ucm_send(ucm);
	} else if (op == CM_DREQ && !handshake->connection.lookup) {
		/* The RTU was lost, and the connection has come and gone. */
		handshake_establish(handshake);
		take_disconnect(ucm);
	} else if (op == CM_REJ_CM || op == CM_REJ_USER) {
		handshake_end(handshake, EP_FAILED, REQUESTER_GONE);
	}
}

static void repeat_last_word(struct ucm_connection *ucm, enum cm_op op)
{
	const enum cm_op last = ucm->handshake.ours.op;

	if (op == CM_DREQ)
		ucm_send_op(ucm, CM_DREP);
	else if ((op == CM_REP && last == CM_RTU) ||
		 (op == CM_REQ && (last == CM_REJ_USER || last == CM_REJ_CM)))
		ucm_send(ucm);
}

/* The consumer still has it, and will answer. */
static void withdraw_request(struct ucm_connection *ucm)
{
	ucm->handshake.phase = PHASE_OVER;
	list_remove(&ucm->link);
}

static void take_message(struct ucm_connection *ucm, const struct cm_message *message)
{
	const enum cm_op op = message->op;

	switch (ucm->handshake.phase) {
	case PHASE_REQUEST_SENT:
		if (op == CM_WAIT)
			ucm_await_consumer(ucm);
		else
			take_answer(ucm, message);
		break;
	case PHASE_REQUESTED:
		if (op == CM_REQ)
			ask_to_wait(ucm);
		else if (op == CM_REJ_CM)
			withdraw_request(ucm);
		break;
	case PHASE_REPLY_SENT:
		take_after_reply(ucm, op);
		break;
	case PHASE_ESTABLISHED:
		if (op == CM_REP)
			ucm_send_op(ucm, CM_RTU);
		else if (op == CM_DREQ)
			take_disconnect(ucm);
		break;
	case PHASE_CLOSING:
		if (op == CM_REP || op == CM_DREQ)
			ucm_send_op(ucm, op == CM_REP ? CM_RTU : CM_DREP);
		if (op == CM_DREQ || op == CM_DREP || op == CM_REJ_CM)
			ucm_free(ucm);
		break;
	case PHASE_OVER:
		repeat_last_word(ucm, op);
		break;
	default: /* the sender tries again, by when there is a route */
		break;
	}
}

/* Whether a request of DAPL's only looks like an earlier one, whose id it has been given. */
static bool supersedes(const struct cm_message *message, const struct ucm_connection *ucm)
{
	return message->op == CM_REQ && !(message->source.id & UNIQUE_ID) &&
	       (message->qpn != ucm->handshake.theirs.qpn ||
		(!message->resends && ucm->handshake.phase >= PHASE_ESTABLISHED));
}

static void forget(struct ucm_connection *ucm)
{
	struct handshake *handshake = &ucm->handshake;

	if (handshake->connection.vep)
		handshake_end(handshake, EP_FAILED, "the peer has forgotten the connection");
	else if (handshake->phase == PHASE_OPENING || timer_running(&handshake->timer))
		ucm_free(ucm);
	else
		withdraw_request(ucm);
}

void ucm_deliver(struct verbs_ia *via, const struct cm_message *message)
{
	struct ucm_connection *ucm = ucm_find(via->ucm, message);

	if (ucm && !supersedes(message, ucm)) {
		take_message(ucm, message);
		return;
	}
	if (ucm)
		forget(ucm);
	take_stranger(via, message);
}
