// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/strict.h"
#include "dapl/verbs/cm/handshake.h"

#include <errno.h>
#include <string.h>

#include "dat/common/log.h"

enum {
	FIRST_PSN = 1
};

static void set_data(struct cm_message *message, struct private_data data)
{
	message->size = (uint8_t)data.size;
	if (data.size)
		memcpy(message->data, data.bytes, data.size);
}

static struct private_data data_of(const struct cm_message *message)
{
	return (struct private_data){ message->data, message->size };
}

/* Once there is a route, the GID is the one that it starts from. */
static void describe_port(struct handshake *handshake)
{
	const struct fabric *fabric = handshake->connection.via->fabric;
	const struct route *route = handshake->route.route;
	const bool from_best = route && route->path.grh.sgid_index == fabric->best_gid.index;

	handshake->ours.lid = fabric->lid;
	memcpy(handshake->ours.gid, from_best ? &fabric->best_gid.value : &fabric->first_gid.value,
	       CM_GID_SIZE);
}

/* At least one read each way, so that a program that asked for none is slow and not stuck. */
static void describe_qp(struct handshake *handshake, enum cm_op op, struct private_data data)
{
	const struct verbs_ep *vep = handshake->connection.vep;
	struct cm_message *ours = &handshake->ours;

	describe_port(handshake);
	ours->op = (uint16_t)op;
	ours->qpn = vep->handle->qp_num;
	ours->qp_type = vep->ep.datagrams ? CM_QP_UD : CM_QP_RC;
	ours->reads = (uint8_t)ep_reads_offered(&vep->ep);
	ours->mtu = (uint8_t)handshake->connection.via->fabric->mtu;
	set_data(ours, data);
}

void handshake_prepare_request(struct handshake *handshake, struct private_data data)
{
	const struct fabric *fabric = handshake->connection.via->fabric;

	describe_qp(handshake, CM_REQ, data);
	if (fabric->best_gid.index != fabric->first_gid.index)
		memcpy(handshake->ours.better_gid, &fabric->best_gid.value, CM_GID_SIZE);
}

void handshake_prepare_reject(struct handshake *handshake, const struct private_data *data)
{
	describe_port(handshake);
	handshake->ours.op = data ? CM_REJ_USER : CM_REJ_CM;
	handshake->ours.qp_type = handshake->theirs.qp_type;
	set_data(&handshake->ours, data ? *data : (struct private_data){ 0 });
}

static enum ibv_mtu agreed_mtu(const struct handshake *handshake)
{
	const struct verbs_ia *via = handshake->connection.via;
	enum ibv_mtu theirs = handshake->theirs.mtu;

	if (!theirs)
		theirs = via->options.mtu == UNSET ? IBV_MTU_2048 : via->fabric->mtu;
	return MIN(theirs, via->fabric->mtu);
}

static int connect_qp(const struct handshake *handshake)
{
	static const struct {
		enum ibv_qp_state state;
		int mask;
	} steps[] = {
		{ IBV_QPS_INIT, IBV_QP_ACCESS_FLAGS },
		{ IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
				       IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER },
		{ IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
				       IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC },
	};
	struct verbs_ep *vep = handshake->connection.vep;
	const struct ia *ia = ep_ia(&vep->ep);
	const DAT_COUNT reads_out = vep->ep.attr.max_rdma_read_out;
	struct ibv_qp_attr attr = {
		.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE |
				   (ia->features.atomics ? IBV_ACCESS_REMOTE_ATOMIC : 0U),
		.ah_attr = handshake->route.route->path,
		.path_mtu = agreed_mtu(handshake),
		.dest_qp_num = handshake->theirs.qpn,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.max_dest_rd_atomic = (uint8_t)ep_reads_served(&vep->ep),
		/* With none, a read would wait for ever where the peer would have refused it. */
		.max_rd_atomic = (uint8_t)MAX(MIN(reads_out, handshake->theirs.reads), 1),
	};
	int error = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps) && !error; i++) {
		attr.qp_state = steps[i].state;
		error = qp_advance(vep, attr, IBV_QP_STATE | steps[i].mask);
	}
	return error;
}

/* A UD QP is ready already. Returns 0 or an errno. */
static int make_qp_ready(struct handshake *handshake)
{
	describe_port(handshake);
	handshake->ours.mtu = (uint8_t)agreed_mtu(handshake);
	return handshake->connection.lookup ? 0 : connect_qp(handshake);
}

void handshake_end(struct handshake *handshake, enum ep_input input, const char *reason)
{
	handshake->phase = PHASE_OVER;
	connection_report(&handshake->connection, input, reason);
}

bool handshake_prepare_reply(struct handshake *handshake, struct private_data data)
{
	if (handshake->phase == PHASE_OVER) {
		connection_report(&handshake->connection, EP_FAILED, REQUESTER_GONE);
		return false;
	}
	describe_qp(handshake, CM_REP, data);

	const int error = make_qp_ready(handshake);

	if (error)
		connection_report(&handshake->connection, EP_FAILED, strerror(error));
	else
		handshake->phase = PHASE_REPLY_SENT;
	return !error;
}

void handshake_find_route(struct handshake *handshake,
			  void (*ready)(struct route_use *use, int error))
{
	struct verbs_ia *via = handshake->connection.via;
	struct ibv_ah_attr path;

	if (fabric_path_to_sender(via, &handshake->theirs, &path))
		route_find(via, &handshake->route, &path, ready);
	else
		ready(&handshake->route, EHOSTUNREACH);
}

void handshake_fail_to_route(struct handshake *handshake, int error)
{
	if (error == ENOMEM || error == EAGAIN)
		connection_report(&handshake->connection, EP_FAILED, strerror(error));
	else
		connection_report(
			&handshake->connection, EP_UNREACHABLE,
			"this RDMA port has no route to the peer's; is it up, and on the same fabric?");
}

bool handshake_raise_request(struct handshake *handshake, struct sp *sp,
			     const union address *address, DAT_CONN_QUAL qualifier)
{
	const struct ia *ia = sp->obj.ia;
	const struct requester requester = { *address, qualifier,
					     handshake->theirs.qp_type == CM_QP_UD,
					     .reads_in = handshake->theirs.reads };
	const char *objection = cm_message_objection(&handshake->theirs);

	if (!objection && !route_is_ready(&handshake->route))
		objection = "this RDMA port has no route to its own";
	if (!objection && requester.datagrams && !ia->features.datagrams)
		objection = "this device has no datagrams";
	if (objection) {
		log_warn("%s: refusing %s: %s", ia_name(ia), ia_describe_peer(ia, address).text,
			 objection);
		return false;
	}
	handshake->phase = PHASE_REQUESTED;
	return cr_arrive(sp, &handshake->connection, &requester, data_of(&handshake->theirs)) ==
	       DAT_SUCCESS;
}

/* Returns 0 or an errno. */
static int make_address_handle(const struct handshake *handshake)
{
	struct lookup *lookup = handshake->connection.lookup;

	lookup->handle.qpn = handshake->theirs.qpn;
	lookup->handle.ah = ah_acquire(handshake->connection.vep, &handshake->route.route->path);
	return lookup->handle.ah ? 0 : errno;
}

void handshake_establish(struct handshake *handshake)
{
	/* The report may free the handshake. */
	const struct cm_message theirs = handshake->theirs;
	const int error = handshake->connection.lookup ? make_address_handle(handshake) : 0;

	handshake->phase = PHASE_ESTABLISHED;
	timer_stop(handshake_timers(handshake), &handshake->timer);
	if (error)
		connection_report(&handshake->connection, EP_FAILED, strerror(error));
	else
		connection_report_with_data(&handshake->connection, EP_ESTABLISHED,
					    data_of(&theirs));
}

static void reply_routed(struct route_use *use, int error)
{
	struct handshake *handshake = container_of(use, struct handshake, route);

	if (error) {
		handshake_fail_to_route(handshake, error);
		return;
	}
	error = make_qp_ready(handshake);
	if (!error)
		error = handshake->send_rtu(handshake);
	if (error)
		connection_report(&handshake->connection, EP_FAILED, strerror(error));
	else
		handshake_establish(handshake);
}

void handshake_take_answer(struct handshake *handshake)
{
	const struct cm_message answer = handshake->theirs;

	timer_stop(handshake_timers(handshake), &handshake->timer);
	if (answer.op == CM_REJ_USER) {
		handshake->phase = PHASE_OVER;
		connection_report_with_data(&handshake->connection, EP_PEER_REJECTED,
					    data_of(&answer));
	} else if (answer.op == CM_REJ_CM || answer.op == CM_DREQ) {
		handshake_end(handshake, EP_REFUSED, LISTENER_REFUSED);
	} else if (answer.op != CM_REP || cm_message_objection(&answer)) {
		connection_report(&handshake->connection, EP_REFUSED,
				  "the peer's answer is malformed");
	} else if (answer.qp_type != handshake->ours.qp_type) {
		connection_report(&handshake->connection, EP_REFUSED,
				  "the peer accepted with an EP of another service type");
	} else {
		handshake->phase = PHASE_REPLY_TAKEN;
		handshake_find_route(handshake, reply_routed);
	}
}

void handshake_release(struct handshake *handshake)
{
	timer_stop(handshake_timers(handshake), &handshake->timer);
	route_drop(&handshake->route);
}
