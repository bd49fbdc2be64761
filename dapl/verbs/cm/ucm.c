// SPDX-License-Identifier: BSD-2-Clause
/* ucm as a connection manager: its set-up, and what the consumer's calls send. */
#include "dapl/verbs/cm/ucm.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "dapl/os/maps.h"
#include "dat/common/compat.h"

enum {
	RESEND_TIME_MS = 800,
	QUEUE_LENGTH = 500,
	LARGE_JOB_TIME_FACTOR = 20,
	LARGE_JOB_QUEUE_FACTOR = 10,
};

static void manager_routed(struct route_use *use, int error)
{
	struct ucm_connection *ucm = ucm_routed(use);

	if (error) {
		handshake_fail_to_route(&ucm->handshake, error);
		return;
	}
	ucm->handshake.phase = PHASE_REQUEST_SENT;
	ucm_enlist(ucm);
	ucm_send_until_answered(ucm, ucm_ia(ucm)->ucm->reply_time, NEVER);
}

static void start_connecting(struct connection *connection, union address *remote,
			     DAT_CONN_QUAL qualifier, struct private_data data)
{
	struct ucm_connection *ucm = ucm_of(connection);
	struct cm_message *ours = &ucm->handshake.ours;
	const struct wire_address peer = ucm_address_fields(remote);
	struct ibv_ah_attr path;

	handshake_prepare_request(&ucm->handshake, data);
	ours->source.port = ucm_next_port(connection->via->ucm);
	ours->destination = (struct cm_end){ ucm_port_of(qualifier), be32toh(peer.qpn), 0 };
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
	struct ucm_connection *ucm = ucm_of(connection);
	const int64_t interval = connection->via->ucm->rtu_time;

	if (handshake_prepare_reply(&ucm->handshake, data))
		ucm_send_until_answered(ucm, interval, ucm_silence_limit(ucm, interval));
}

static void reject(struct connection *connection, const struct private_data *data)
{
	struct ucm_connection *ucm = ucm_of(connection);

	handshake_prepare_reject(&ucm->handshake, data);
	if (ucm->handshake.phase == PHASE_OVER) {
		ucm_free(ucm);
		return;
	}
	ucm_send(ucm);
	ucm_enter_time_wait(ucm);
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
		ucm_send_until_answered(ucm, via->options.ucm.drep_time * MILLISECONDS, NEVER);
	} else if (!vep && phase == PHASE_ESTABLISHED) {
		handshake->ours.op = CM_RTU;
		ucm_enter_time_wait(ucm);
	} else if (phase == PHASE_REQUESTED || phase == PHASE_REPLY_SENT) {
		reject(connection, NULL);
	} else {
		if (phase == PHASE_REQUEST_SENT || phase == PHASE_REPLY_TAKEN)
			ucm_send_op(ucm, CM_REJ_CM);
		ucm_free(ucm);
	}
}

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
	for (size_t i = 0; i < UCM_BUCKETS; i++)
		list_init(&manager->buckets[i]);
	/* A process may get the QP number of one that has just ended, but not its ids. */
	if (getrandom(&manager->last_id, sizeof(manager->last_id), GRND_NONBLOCK) < 0)
		manager->last_id = (uint32_t)clock_now();
	manager->last_port = (uint16_t)manager->last_id;
	manager->qp = (struct manager_qp){ .via = via, .deliver = ucm_deliver };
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
		ucm_for_each(manager, ucm_free);
		manager_qp_close(&manager->qp);
		free(manager);
	}
	fabric_close(via);
}

static bool keep_from_child(const struct mapping *mapping, void *unused)
{
	(void)unused;
	if (strstr(mapping->name, "/infiniband/uverbs"))
		madvise((void *)mapping->start, mapping->end - mapping->start, MADV_DONTFORK);
	return true;
}

/* A child that had the device mapped would keep our QPs answering keepalives after our death. */
static void forking(struct verbs_ia *via)
{
	(void)via;
	mappings_visit(keep_from_child, NULL);
}

/* Once only: a peer that misses it finds out by its keepalive or its resends. */
static void say_goodbye(struct ucm_connection *ucm)
{
	const struct handshake *handshake = &ucm->handshake;
	const bool for_connection = handshake->ours.qp_type == CM_QP_RC;

	if (for_connection &&
	    (handshake->phase == PHASE_REPLY_SENT || handshake->phase == PHASE_ESTABLISHED))
		ucm_send_op(ucm, CM_DREQ);
	else if (handshake->phase > PHASE_OPENING && handshake->phase < PHASE_REPLY_SENT)
		ucm_send_op(ucm, CM_REJ_CM);
}

static void exiting(struct verbs_ia *via)
{
	ucm_for_each(via->ucm, say_goodbye);
	manager_qp_flush(&via->ucm->qp);
}

const struct cm_ops ucm_ops = {
	.open = open_manager,
	.lingers = lingers,
	.close = close_manager,
	.forking = forking,
	.exiting = exiting,
	.listen = ucm_listen,
	.stop_listening = ucm_stop_listening,
	.create = ucm_create,
	.connect = start_connecting,
	.accept = start_accepting,
	.reject = reject,
	.confirm = confirm,
	.disconnect = disconnect,
};
