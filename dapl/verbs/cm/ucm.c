// SPDX-License-Identifier: BSD-2-Clause
/*
 * ucm's handshakes, on a fabric that loses and repeats datagrams. Whoever awaits an answer sends
 * again, and whoever gets a message twice repeats its answer. For a connection that is gone the
 * answer needs no memory, but for a reject and a finished lookup, which stay in time-wait.
 */
#include "dapl/verbs/cm/ucm.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
	BUCKETS = 1021,
	FIRST_FREE_PORT = 1024,
	/* Messages from unknown peers that wait for their routes. */
	STRANGERS_MAX = 4096,
	RESEND_TIME_MS = 800,
	QUEUE_LENGTH = 500,
	LARGE_JOB_TIME_FACTOR = 20,
	LARGE_JOB_QUEUE_FACTOR = 10,
	DOUBLINGS_MAX = 16,
	/* A requester has at least this many intervals to confirm, however short peer_timeout is.
	 */
	RTU_INTERVALS = 8,
};

/* DAPL's ids are small, and soon used again. Ours have this bit, and are not. */
#define UNIQUE_ID 0x80000000U

struct ucm {
	struct manager_qp qp;
	int64_t reply_time, rtu_time;
	uint32_t last_id;
	uint16_t last_port;
	unsigned strangers, closing;
	struct list listeners;
	struct list buckets[BUCKETS];
};

struct ucm_connection {
	struct handshake handshake;
	struct list link;
	uint16_t peer_lid;
	bool passive;
	int64_t first_send, interval, limit; /* the last two count from the first */
};

static struct ucm_connection *ucm_of(struct connection *connection)
{
	return container_of(connection, struct ucm_connection, handshake.connection);
}

static struct ucm_connection *ucm_timed(struct timer *timer)
{
	return container_of(timer, struct ucm_connection, handshake.timer);
}

static struct ucm_connection *ucm_routed(struct route_use *use)
{
	return container_of(use, struct ucm_connection, handshake.route);
}

static struct verbs_ia *ia_of(const struct ucm_connection *ucm)
{
	return ucm->handshake.connection.via;
}

/* Ports. */

static uint16_t port_of(DAT_CONN_QUAL qualifier)
{
	return (uint16_t)qualifier ? (uint16_t)qualifier : qualifier_fold(qualifier);
}

static struct sp *listener_at(const struct ucm *manager, uint32_t port)
{
	list_for_each(struct verbs_sp, vsp, &manager->listeners, link)
		if (vsp->port == port)
			return &vsp->sp;
	return NULL;
}

/* One where nobody listens, if there is any. Ids tell apart the connections that share one. */
static uint16_t next_port(struct ucm *manager)
{
	for (unsigned tries = FIRST_FREE_PORT; tries <= UINT16_MAX; tries++) {
		manager->last_port = MAX((uint16_t)(manager->last_port + 1), FIRST_FREE_PORT);
		if (!listener_at(manager, manager->last_port))
			break;
	}
	return manager->last_port;
}

static DAT_RETURN start_listening(struct verbs_sp *vsp)
{
	struct ucm *manager = verbs_ia(vsp->sp.obj.ia)->ucm;

	if (vsp->sp.any)
		vsp->sp.qualifier = next_port(manager);
	vsp->port = port_of(vsp->sp.qualifier);
	if (listener_at(manager, vsp->port))
		return DAT_ERROR(DAT_CONN_QUAL_IN_USE, DAT_NO_SUBTYPE);
	list_append(&manager->listeners, &vsp->link);
	return DAT_SUCCESS;
}

static void stop_listening(struct verbs_sp *vsp)
{
	list_remove(&vsp->link);
}

/* The table of connections. */

static struct list *bucket_of(struct ucm *manager, uint32_t own_port, const struct cm_end *peer,
			      uint16_t peer_lid)
{
	return &manager->buckets[(own_port * 31 + peer->port + peer->manager_qpn * 8191 +
				  peer_lid * 127U) %
				 BUCKETS];
}

static void enlist(struct ucm_connection *ucm)
{
	const struct cm_message *ours = &ucm->handshake.ours;

	list_append(
		bucket_of(ia_of(ucm)->ucm, ours->source.port, &ours->destination, ucm->peer_lid),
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

static struct ucm_connection *find(struct ucm *manager, const struct cm_message *message)
{
	struct list *bucket =
		bucket_of(manager, message->destination.port, &message->source, message->lid);

	list_for_each(struct ucm_connection, ucm, bucket, link)
		if (belongs_to(message, ucm))
			return ucm;
	return NULL;
}

static void ucm_free(struct ucm_connection *ucm)
{
	struct ucm *manager = ia_of(ucm)->ucm;

	manager->closing -= ucm->handshake.phase == PHASE_CLOSING;
	manager->strangers -= ucm->passive && ucm->handshake.phase == PHASE_OPENING;
	list_remove(&ucm->link);
	handshake_release(&ucm->handshake);
	free(ucm);
}

/* Sending. */

static void send_ours(struct ucm_connection *ucm)
{
	struct handshake *handshake = &ucm->handshake;

	if (route_is_ready(&handshake->route))
		manager_qp_send(&ia_of(ucm)->ucm->qp, handshake->route.route, &handshake->ours);
}

/* A message with no data, which leaves alone the one that a timer would send again. */
static void send_op(struct ucm_connection *ucm, enum cm_op op)
{
	const uint16_t former = ucm->handshake.ours.op;

	ucm->handshake.ours.op = op;
	send_ours(ucm);
	ucm->handshake.ours.op = former;
}

static int send_rtu(struct handshake *handshake)
{
	send_op(ucm_of(&handshake->connection), CM_RTU);
	return 0;
}

static int64_t doubled(int64_t interval, int times)
{
	return interval << MIN(times, DOUBLINGS_MAX);
}

static void give_up(struct ucm_connection *ucm)
{
	if (ucm->handshake.phase == PHASE_CLOSING)
		ucm_free(ucm);
	else
		connection_report(&ucm->handshake.connection, EP_UNREACHABLE,
				  "the peer's manager did not answer; does its process still run?");
}

static void resend(struct timer *timer);

static void send_and_await(struct ucm_connection *ucm)
{
	struct handshake *handshake = &ucm->handshake;
	const int resends = handshake->ours.resends;
	/* Beyond the last doubling, the pauses stay as they were. */
	const int64_t due = doubled(ucm->interval, resends) * MAX(resends - DOUBLINGS_MAX + 1, 1);

	send_ours(ucm);
	timer_start(handshake_timers(handshake), &handshake->timer,
		    ucm->first_send + MIN(due, ucm->limit) - clock_now(), resend);
}

static void resend(struct timer *timer)
{
	struct ucm_connection *ucm = ucm_timed(timer);
	const struct ucm_options *options = &ia_of(ucm)->options.ucm;
	struct cm_message *ours = &ucm->handshake.ours;
	const int resends = ours->op == CM_DREQ ? options->dreq_resends : options->sends - 1;

	if (ours->resends >= resends || clock_now() - ucm->first_send >= ucm->limit) {
		give_up(ucm);
		return;
	}
	ours->resends++;
	send_and_await(ucm);
}

static void send_until_answered(struct ucm_connection *ucm, int64_t interval, int64_t limit)
{
	ucm->handshake.ours.resends = 0;
	ucm->first_send = clock_now();
	ucm->interval = interval;
	ucm->limit = MIN(limit, NEVER / 2);
	send_and_await(ucm);
}

static void time_wait_over(struct timer *timer)
{
	ucm_free(ucm_timed(timer));
}

static void enter_time_wait(struct ucm_connection *ucm)
{
	ucm->handshake.phase = PHASE_OVER;
	timer_start(handshake_timers(&ucm->handshake), &ucm->handshake.timer,
		    ia_of(ucm)->options.ucm.wait_time * MILLISECONDS, time_wait_over);
}

/* Calls. */

static struct connection *create(struct verbs_ia *via)
{
	struct ucm_connection *ucm = calloc(1, sizeof(*ucm));

	if (!ucm)
		return NULL;
	ucm->handshake.connection.via = via;
	ucm->handshake.send_rtu = send_rtu;
	ucm->handshake.ours.source.manager_qpn = via->ucm->qp.handle->qp_num;
	ucm->handshake.ours.source.id = ++via->ucm->last_id | UNIQUE_ID;
	return &ucm->handshake.connection;
}

static void manager_routed(struct route_use *use, int error)
{
	struct ucm_connection *ucm = ucm_routed(use);

	if (error) {
		handshake_fail_to_route(&ucm->handshake, error);
		return;
	}
	ucm->handshake.phase = PHASE_REQUEST_SENT;
	enlist(ucm);
	send_until_answered(ucm, ia_of(ucm)->ucm->reply_time, NEVER);
}

static void start_connecting(struct connection *connection, union address *remote,
			     DAT_CONN_QUAL qualifier, struct private_data data)
{
	struct ucm_connection *ucm = ucm_of(connection);
	struct cm_message *ours = &ucm->handshake.ours;
	const struct wire_address peer = ucm_address_fields(remote);
	struct ibv_ah_attr path;

	handshake_prepare_request(&ucm->handshake, data);
	ours->source.port = next_port(connection->via->ucm);
	ours->destination = (struct cm_end){ port_of(qualifier), be32toh(peer.qpn), 0 };
	ours->address = *remote;
	ours->address.v6.sin6_flowinfo = 0; /* the number of its data QP, which is not known yet */
	ucm->peer_lid = be16toh(peer.lid);
	connection->vep->ep.local_qualifier = ours->source.port;
	if (ucm_address_path(connection->via, remote, &path))
		route_find(connection->via, &ucm->handshake.route, &path, manager_routed);
	else
		handshake_fail_to_route(&ucm->handshake, EHOSTUNREACH);
}

static void start_accepting(struct connection *connection, struct private_data data)
{
	const struct verbs_ia *via = connection->via;
	const int64_t interval = via->ucm->rtu_time;

	if (handshake_prepare_reply(handshake_of(connection), data))
		send_until_answered(ucm_of(connection), interval,
				    MAX(via->ia.peer_timeout * SECONDS, RTU_INTERVALS * interval));
}

static void reject(struct connection *connection, const struct private_data *data)
{
	struct ucm_connection *ucm = ucm_of(connection);

	handshake_prepare_reject(&ucm->handshake, data);
	if (ucm->handshake.phase == PHASE_OVER) {
		ucm_free(ucm);
		return;
	}
	send_ours(ucm);
	enter_time_wait(ucm);
}

static void confirm(struct connection *connection)
{
	struct handshake *handshake = handshake_of(connection);

	if (handshake->phase == PHASE_REPLY_SENT)
		handshake_establish(handshake);
}

static void disconnect(struct connection *connection, struct verbs_ep *vep)
{
	struct ucm_connection *ucm = ucm_of(connection);
	struct handshake *handshake = &ucm->handshake;
	struct verbs_ia *via = connection->via;
	const enum phase phase = handshake->phase;
	const bool peer_may_be_connected = phase == PHASE_REPLY_SENT || phase == PHASE_ESTABLISHED;

	if (vep) {
		qp_stop(vep);
		qp_detach(vep, true);
	}
	if (vep && peer_may_be_connected && !via->cause_of_death) {
		handshake->phase = PHASE_CLOSING;
		handshake->ours.op = CM_DREQ;
		via->ucm->closing++;
		send_until_answered(ucm, via->options.ucm.drep_time * MILLISECONDS, NEVER);
	} else if (!vep && phase == PHASE_ESTABLISHED) {
		handshake->ours.op = CM_RTU;
		enter_time_wait(ucm);
	} else if (phase == PHASE_REQUESTED || phase == PHASE_REPLY_SENT) {
		reject(connection, NULL);
	} else {
		if (phase == PHASE_REQUEST_SENT || phase == PHASE_REPLY_TAKEN)
			send_op(ucm, CM_REJ_CM);
		ucm_free(ucm);
	}
}

/* Messages. */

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

static void raise_request(struct ucm_connection *ucm, struct sp *sp)
{
	struct handshake *handshake = &ucm->handshake;
	const struct cm_end *peer = &handshake->theirs.source;
	union ibv_gid gid = handshake->route.route->path.grh.dgid;

	if (!ia_of(ucm)->ethernet)
		memcpy(&gid, handshake->theirs.gid, sizeof(gid));

	const union address address =
		ucm_address(ia_of(ucm), ucm->peer_lid, &gid, peer->manager_qpn);

	if (handshake_raise_request(handshake, sp, &address, peer->port))
		return;
	handshake_prepare_reject(handshake, NULL);
	send_ours(ucm);
	ucm_free(ucm);
}

static void stranger_routed(struct route_use *use, int error)
{
	struct ucm_connection *ucm = ucm_routed(use);
	struct handshake *handshake = &ucm->handshake;
	struct ucm *manager = ia_of(ucm)->ucm;
	const enum cm_op op = handshake->theirs.op;
	struct sp *sp = op == CM_REQ ? listener_at(manager, handshake->ours.source.port) : NULL;

	manager->strangers--;
	handshake->phase = PHASE_OVER;
	if (!error && sp) {
		raise_request(ucm, sp);
		return;
	}
	/* To a request, the lack of an id of ours says that nobody listens. */
	handshake->ours.source.id = op == CM_REQ ? 0 : handshake->theirs.destination.id;
	handshake_prepare_reject(handshake, NULL);
	send_op(ucm, op == CM_DREQ ? CM_DREP : CM_REJ_CM);
	ucm_free(ucm);
}

/* For a message of no connection that we know. */
static void take_stranger(struct verbs_ia *via, const struct cm_message *message)
{
	if (via->ia.closing || via->ucm->strangers >= STRANGERS_MAX ||
	    (message->op != CM_REQ && message->op != CM_REP && message->op != CM_DREQ))
		return;

	struct connection *connection = create(via);

	if (!connection)
		return;

	struct ucm_connection *ucm = ucm_of(connection);

	via->ucm->strangers++;
	ucm->passive = true;
	ucm->handshake.ours.source.port = message->destination.port;
	learn_peer(ucm, message);
	if (message->op == CM_REQ)
		enlist(ucm);
	handshake_find_route(&ucm->handshake, stranger_routed);
}

static void take_answer(struct ucm_connection *ucm, const struct cm_message *message)
{
	learn_peer(ucm, message);
	if (message->op == CM_DREQ)
		send_op(ucm, CM_DREP);
	if (message->op == CM_REJ_CM && !message->source.id)
		handshake_end(&ucm->handshake, EP_NO_LISTENER, NO_LISTENER);
	else
		handshake_take_answer(&ucm->handshake);
}

static void take_disconnect(struct ucm_connection *ucm)
{
	send_op(ucm, CM_DREP);
	ucm->handshake.phase = PHASE_OVER;
	connection_report_disconnect(&ucm->handshake.connection);
}

static void take_after_reply(struct ucm_connection *ucm, enum cm_op op)
{
	struct handshake *handshake = &ucm->handshake;

	if (op == CM_RTU) {
		handshake_establish(handshake);
	} else if (op == CM_REQ) {
		send_ours(ucm);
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
		send_op(ucm, CM_DREP);
	else if ((op == CM_REP && last == CM_RTU) ||
		 (op == CM_REQ && (last == CM_REJ_USER || last == CM_REJ_CM)))
		send_ours(ucm);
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
		take_answer(ucm, message);
		break;
	case PHASE_REQUESTED:
		if (op == CM_REJ_CM)
			withdraw_request(ucm);
		break;
	case PHASE_REPLY_SENT:
		take_after_reply(ucm, op);
		break;
	case PHASE_ESTABLISHED:
		if (op == CM_REP)
			send_op(ucm, CM_RTU);
		else if (op == CM_DREQ)
			take_disconnect(ucm);
		break;
	case PHASE_CLOSING:
		if (op == CM_REP || op == CM_DREQ)
			send_op(ucm, op == CM_REP ? CM_RTU : CM_DREP);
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

static void deliver(struct verbs_ia *via, const struct cm_message *message)
{
	struct ucm_connection *ucm = find(via->ucm, message);

	if (ucm && !supersedes(message, ucm)) {
		take_message(ucm, message);
		return;
	}
	if (ucm)
		forget(ucm);
	take_stranger(via, message);
}

/* The manager. */

static void scale_to_job(struct verbs_ia *via)
{
	const struct ucm_options *options = &via->options.ucm;
	const int64_t processes = options->processes != UNSET
					  ? options->processes
					  : (int64_t)options->nodes * options->processes_per_node;
	const bool large = processes > options->large_job;
	const int time = RESEND_TIME_MS * (large ? LARGE_JOB_TIME_FACTOR : 1);
	const int length = QUEUE_LENGTH * (large ? LARGE_JOB_QUEUE_FACTOR : 1);
	struct ucm *manager = via->ucm;

	manager->reply_time =
		(options->reply_time == UNSET ? time : options->reply_time) * MILLISECONDS;
	manager->rtu_time = (options->rtu_time == UNSET ? time : options->rtu_time) * MILLISECONDS;
	manager->qp.length =
		MIN((uint32_t)(options->queue_length == UNSET ? length : options->queue_length),
		    MIN(via->can.depth, via->max_cq_entries / 2));
}

static DAT_RETURN open_manager(struct verbs_ia *via)
{
	const DAT_RETURN ret = fabric_open(via);

	if (ret != DAT_SUCCESS)
		return ret;

	struct ucm *manager = calloc(1, sizeof(*manager));

	if (!manager)
		return device_open_failure(via, ENOMEM);
	via->ucm = manager;
	list_init(&manager->listeners);
	for (size_t i = 0; i < BUCKETS; i++)
		list_init(&manager->buckets[i]);
	/* A process may get the QP number of one that has just ended, but not its ids. */
	if (getrandom(&manager->last_id, sizeof(manager->last_id), GRND_NONBLOCK) < 0)
		manager->last_id = (uint32_t)clock_now();
	manager->last_port = (uint16_t)manager->last_id;
	manager->qp = (struct manager_qp){ .via = via, .deliver = deliver };
	scale_to_job(via);

	const int error = manager_qp_open(&manager->qp);

	if (error)
		return system_failure(
			error, "open %s: its connection manager needs a UD QP and locked memory",
			ia_name(&via->ia));
	via->ia.address = ucm_address(via, via->fabric->lid, &via->fabric->best_gid.value,
				      manager->qp.handle->qp_num);
	via->ia.addressing = &ucm_addressing;
	via->ia.features.wire = "UCM";
	return DAT_SUCCESS;
}

static bool lingers(const struct verbs_ia *via)
{
	return via->fabric->resolving ||
	       (!via->cause_of_death && (via->ucm->closing || via->ucm->qp.posted_count));
}

static void close_manager(struct verbs_ia *via)
{
	struct ucm *manager = via->ucm;

	if (manager) {
		for (size_t i = 0; i < BUCKETS; i++)
			list_for_each(struct ucm_connection, ucm, &manager->buckets[i], link)
				ucm_free(ucm);
		manager_qp_close(&manager->qp);
		free(manager);
	}
	fabric_close(via);
}

const struct cm_ops ucm_ops = {
	.open = open_manager,
	.lingers = lingers,
	.close = close_manager,
	.listen = start_listening,
	.stop_listening = stop_listening,
	.create = create,
	.connect = start_connecting,
	.accept = start_accepting,
	.reject = reject,
	.confirm = confirm,
	.disconnect = disconnect,
};
