// SPDX-License-Identifier: BSD-2-Clause
/* The handshakes of rdma_cm, and its events. */
#include <errno.h>
#include <string.h>

#include "dapl/core/strict.h"
#include "dapl/verbs/cm/rdmacm.h"

enum {
	LOWEST_PORT = 1,
	/* What rdma_cm leaves of a request's private data. */
	INFINIBAND_PRIVATE_DATA = 56,
	/* What a byte can count, less the enhanced MPA header and a reject's, in whole words. */
	IWARP_PRIVATE_DATA = 244,
};

/* The reasons of an InfiniBand reject. */
enum {
	REJECT_NO_SERVICE = 8,
	REJECT_STALE_CONNECTION = 10,
	REJECT_BY_CONSUMER = 28
};

/* How long a connect with no timeout goes on asking a subnet manager, as on DAPL. */
#define RESOLVE_TIME_LIMIT (60 * SECONDS)
/* Ethernet has none: there only the host itself can fail to give its address. */
#define NEIGHBOUR_TIME_LIMIT (15 * SECONDS)
#define ACCEPT_PAUSE (20 * MILLISECONDS)
#define RTU_PATIENCE (50 * MILLISECONDS)

static DAT_RETURN start_listening(struct verbs_sp *vsp)
{
	struct sp *sp = &vsp->sp;
	struct cm_id *cm = cm_id_new(verbs_ia(sp->obj.ia), NULL);

	if (!cm)
		return system_failure(errno, "listen");
	union address local = sp_ip_address(sp, LOWEST_PORT);

	cm->listener = vsp;
	if (rdma_bind_addr(cm->id, &local.any) || rdma_listen(cm->id, 0)) {
		/* The kernel says EADDRNOTAVAIL of a port that is bound to this very address. */
		const int error = errno == EADDRNOTAVAIL || errno == EBUSY ? EADDRINUSE : errno;

		cm_id_free(cm);
		return listen_failure(error, &local);
	}
	if (sp->any)
		sp->qualifier = ntohs(rdma_get_src_port(cm->id));
	vsp->id = cm;
	return DAT_SUCCESS;
}

static void stop_listening(struct verbs_sp *vsp)
{
	cm_id_free(vsp->id);
}

/* At least one read each way, so that a program that asked for none is slow and not stuck. */
static void make_offer(struct cm_id *cm, struct private_data data)
{
	const struct verbs_ep *vep = cm->connection.vep;
	const struct ep *ep = &vep->ep;
	const struct verbs_options *options = &cm->connection.via->options;

	cm->offer = (struct rdma_conn_param){
		.private_data = data.size ? cm->private_data : NULL,
		.private_data_len = (uint8_t)private_data_copy(cm->private_data, data),
		.responder_resources = (uint8_t)ep_reads_offered(ep),
		.initiator_depth = (uint8_t)MAX(ep->attr.max_rdma_read_out, 1),
		.flow_control = 1,
		.retry_count = (uint8_t)options->retry_count,
		.rnr_retry_count = (uint8_t)options->rnr_retry_count,
		.srq = ep->srq != NULL,
		.qp_num = vep->handle->qp_num,
	};
}

static int call_connect(struct errand *errand)
{
	struct cm_id *cm = container_of(errand, struct cm_id, errand);

	return rdma_connect(cm->id, &cm->offer) ? errno : 0;
}

static int call_accept(struct errand *errand)
{
	struct cm_id *cm = container_of(errand, struct cm_id, errand);

	return rdma_accept(cm->id, &cm->offer) ? errno : 0;
}

static void offer_sent(struct errand *errand, int error)
{
	struct cm_id *cm = container_of(errand, struct cm_id, errand);

	if (error)
		cm->stage = STAGE_OVER;
	if (cm->connection.vep)
		connection_report_errno(&cm->connection, error);
	else
		orphan_advance(cm);
}

/*
 * On iWARP either call may sleep on the peer: siw connects a blocking socket, the kernel asks the
 * peer's port mapper, and irdma waits for the first frame.
 */
static void send_offer(struct cm_id *cm, int (*call)(struct errand *errand))
{
	struct errand *errand = &cm->errand;
	struct verbs_ia *via = cm->connection.via;

	errand->call = call;
	errand->done = offer_sent;
	cm->stage = STAGE_HANDSHAKE;

	const int error = via->iwarp ? errand_start(&via->ia, errand) : call(errand);

	if (error)
		offer_sent(errand, error);
}

static void resolve_address(struct cm_id *cm)
{
	struct verbs_ia *via = cm->connection.via;
	struct ep *ep = &cm->connection.vep->ep;

	ep->attempt.host_is_silent = true;
	if (rdma_resolve_addr(cm->id, &via->ia.address.any, &ep->remote.any,
			      via->options.resolve_timeout_ms))
		ep_report(ep, EP_UNREACHABLE, strerror(errno));
}

static struct connection *create(struct verbs_ia *via)
{
	struct cm_id *cm = cm_id_new(via, NULL);

	return cm ? &cm->connection : NULL;
}

static void start_connecting(struct connection *connection, union address *remote,
			     DAT_CONN_QUAL qualifier, struct private_data data)
{
	*remote = address_with_port(remote, qualifier_to_port(qualifier, LOWEST_PORT));
	make_offer(cm_id_of(connection), data);
	resolve_address(cm_id_of(connection));
}

/* Takes the QP to RTS as the handshake has agreed or, on the passive side, is about to. */
static int make_qp_ready(const struct cm_id *cm, const struct rdma_conn_param *accepted)
{
	static const enum ibv_qp_state steps[] = { IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS };
	int error = 0;

	for (size_t i = 0; i < ARRAY_SIZE(steps) && !error; i++) {
		struct ibv_qp_attr attr = { .qp_state = steps[i] };
		int mask;

		if (rdma_init_qp_attr(cm->id, &attr, &mask))
			return errno;
		attr.qp_state = steps[i];
		if (accepted) {
			attr.max_dest_rd_atomic = accepted->responder_resources;
			attr.max_rd_atomic = accepted->initiator_depth;
		}
		/* With none, a read would wait for ever where the peer would have refused it. */
		attr.max_rd_atomic = MAX(attr.max_rd_atomic, 1);
		error = qp_advance(cm->connection.vep, attr, mask);
	}
	return error;
}

static int prepare_reply(struct cm_id *cm)
{
	const DAT_COUNT served = ep_reads_served(&cm->connection.vep->ep);
	struct rdma_conn_param *reply = &cm->offer;

	/* An iWARP device does this itself. */
	if (!cm->connection.via->iwarp) {
		reply->responder_resources =
			(uint8_t)MIN(cm->requested.responder_resources, served);
		reply->initiator_depth = MIN(cm->requested.initiator_depth, reply->initiator_depth);
	}
	return make_qp_ready(cm, reply);
}

static void give_up_on_rtu(struct timer *timer)
{
	struct cm_id *cm = container_of(timer, struct cm_id, rtu_timer);

	if (cm->stage == STAGE_AHEAD_OF_RTU)
		rdma_notify(cm->id, IBV_EVENT_COMM_EST);
}

/*
 * If a disconnect comes between rdma_notify() and the event that it causes, the kernel resends
 * its reply for a minute, and rdma_destroy_id() sleeps that long. So ours waits for the event,
 * and only an RTU that seems lost is worth the risk of the peer's.
 */
static void confirm(struct connection *connection)
{
	struct cm_id *cm = cm_id_of(connection);

	if (cm->stage != STAGE_HANDSHAKE)
		return;
	if (connection->via->iwarp) {
		cm->stage = STAGE_ESTABLISHED;
		return;
	}
	cm->stage = STAGE_AHEAD_OF_RTU;
	timer_start(&connection->via->ia.timers, &cm->rtu_timer, RTU_PATIENCE, give_up_on_rtu);
}

static void start_accepting(struct connection *connection, struct private_data data)
{
	struct cm_id *cm = cm_id_of(connection);

	make_offer(cm, data);

	const int error = cm->stage == STAGE_OVER ? ECONNABORTED : prepare_reply(cm);

	if (error)
		connection_report(connection, EP_FAILED, strerror(error));
	else
		send_offer(cm, call_accept);
}

static void reject(struct connection *connection, const struct private_data *given)
{
	static const uint8_t not_the_consumer[REJECT_HEADER_SIZE];
	struct cm_id *cm = cm_id_of(connection);
	uint8_t buffer[REJECTION_MAX];
	struct private_data data = rejection_encode(buffer, given);

	/* On iWARP, a reject with no data looks like the lack of a listener. */
	if (!data.size)
		data = (struct private_data){ not_the_consumer, sizeof(not_the_consumer) };
	if (cm->stage != STAGE_OVER)
		rdma_reject(cm->id, data.bytes, (uint8_t)data.size);
	cm_id_free(cm);
}

/* An event, copied so that it can be acknowledged before its id is destroyed. */
struct cm_event {
	enum rdma_cm_event_type type;
	int status;
	struct rdma_cm_id *id;
	struct rdma_conn_param param;
	struct private_data data;
	uint8_t bytes[UINT8_MAX];
};

static void on_request(struct cm_id *listener, const struct cm_event *event)
{
	struct cm_id *cm = cm_id_new(listener->connection.via, event->id);
	union address remote;

	if (!cm) {
		rdma_reject(event->id, NULL, 0);
		rdma_destroy_id(event->id);
		return;
	}
	cm->requested = event->param;
	address_set(&remote, rdma_get_peer_addr(event->id));
	if (cr_arrive(&listener->listener->sp, &cm->connection,
		      &(struct requester){ .address = remote,
					   .qualifier = address_port(&remote),
					   .reads_out = event->param.responder_resources,
					   .reads_in = event->param.initiator_depth },
		      event->data) != DAT_SUCCESS)
		reject(&cm->connection, NULL);
}

static int resolve_route(struct cm_id *cm)
{
	const struct verbs_options *options = &cm->connection.via->options;
	uint8_t type_of_service = (uint8_t)options->type_of_service;

	if (options->type_of_service != UNSET &&
	    rdma_set_option(cm->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &type_of_service,
			    sizeof(type_of_service)))
		return errno;
	return rdma_resolve_route(cm->id, options->resolve_timeout_ms) ? errno : 0;
}

static void give_up_resolving(struct timer *timer)
{
	ep_report(
		&container_of(timer, struct cm_id, timer)->connection.vep->ep, EP_UNREACHABLE,
		"no address or route for that host came in time; is it up, and the subnet manager?");
}

/* A busy subnet manager drops queries, as when a large job starts. */
static void on_unresolved(struct cm_id *cm, const struct cm_event *event)
{
	struct ep *ep = &cm->connection.vep->ep;
	const bool asks_host =
		event->type == RDMA_CM_EVENT_ADDR_ERROR && cm->connection.via->ethernet;
	const int64_t time_limit = asks_host ? NEIGHBOUR_TIME_LIMIT : RESOLVE_TIME_LIMIT;
	/* Just ahead of the core's timer, which would say that the peer did not answer. */
	const int64_t deadline = ep->attempt.deadline == NEVER
					 ? ep->attempt.start + time_limit
					 : ep->attempt.deadline - MILLISECONDS;

	if (event->status != -ETIMEDOUT) {
		ep_report(ep, EP_UNREACHABLE, "this RDMA port has no route to that host");
		return;
	}
	if (!timer_running(&cm->timer))
		timer_start(&ep_ia(ep)->timers, &cm->timer, deadline - clock_now(),
			    give_up_resolving);
	if (event->type == RDMA_CM_EVENT_ADDR_ERROR)
		resolve_address(cm);
	else
		connection_report_errno(&cm->connection, resolve_route(cm));
}

static void on_resolved(struct cm_id *cm)
{
	timer_stop(&cm->connection.via->ia.timers, &cm->timer);
	cm->connection.vep->ep.local_qualifier = ntohs(rdma_get_src_port(cm->id));
	send_offer(cm, call_connect);
}

static void on_reply(struct cm_id *cm, const struct cm_event *event)
{
	int error = make_qp_ready(cm, NULL);

	if (!error && rdma_establish(cm->id))
		error = errno;
	if (error) {
		ep_report(&cm->connection.vep->ep, EP_FAILED, strerror(error));
		return;
	}
	cm->stage = STAGE_ESTABLISHED;
	ep_report_with_data(&cm->connection.vep->ep, EP_ESTABLISHED, event->data);
}

static void on_rejected(struct cm_id *cm, const struct cm_event *event)
{
	struct ep *ep = &cm->connection.vep->ep;
	const int reason = event->status;
	/* iWARP drivers do not agree on which errno means a closed port, and which a reject. */
	const bool closed_port = reason < 0 && !event->data.size;

	if (ep->state != DAT_EP_STATE_ACTIVE_CONNECTION_PENDING)
		ep_report(ep, EP_FAILED, "the peer gave up before the handshake was over");
	else if (reason == REJECT_NO_SERVICE || reason == REJECT_STALE_CONNECTION || closed_port)
		ep_report(ep, EP_NO_LISTENER, NO_LISTENER);
	else if (reason == REJECT_BY_CONSUMER || reason < 0)
		ep_report_rejection(ep, event->data);
	else
		ep_report(ep, EP_REFUSED, "the peer's connection manager refused or gave up");
}

static void end_accept_pause(struct timer *timer)
{
	struct cm_id *cm = container_of(timer, struct cm_id, timer);
	struct verbs_ep *vep = cm->connection.vep;

	timer_stop(&cm->connection.via->ia.timers, timer);
	list_remove(&cm->pause);
	if (vep && vep->ep.state == DAT_EP_STATE_COMPLETION_PENDING)
		ep_report(&vep->ep, EP_ESTABLISHED, NULL);
}

/*
 * siw reports an accept as soon as its reply has left, and fails a connect if a frame comes close
 * behind that reply. So a server hears of it after a pause, or with the client's first message.
 */
static void on_established(struct cm_id *cm, const struct cm_event *event)
{
	struct verbs_ia *via = cm->connection.via;
	struct ep *ep = &cm->connection.vep->ep;

	if (has_quirk(via, NO_RTR) && ep->state == DAT_EP_STATE_COMPLETION_PENDING) {
		timer_start(&via->ia.timers, &cm->timer, ACCEPT_PAUSE, end_accept_pause);
		list_append(&via->rdmacm.paused, &cm->pause);
	} else {
		ep_report_with_data(ep, EP_ESTABLISHED, event->data);
	}
}

static void report_disconnect(struct timer *timer)
{
	connection_report_disconnect(&container_of(timer, struct cm_id, timer)->connection);
}

/* It overtakes no accept that is paused: DAPL's dtestcm counts events without looking at them. */
static void on_disconnected(struct cm_id *cm)
{
	struct verbs_ia *via = cm->connection.via;

	if (list_linked(&cm->pause))
		end_accept_pause(&cm->timer);
	if (list_empty(&via->rdmacm.paused))
		connection_report_disconnect(&cm->connection);
	else
		timer_start(&via->ia.timers, &cm->timer, ACCEPT_PAUSE, report_disconnect);
}

static void on_ep_event(struct cm_id *cm, const struct cm_event *event)
{
	switch (event->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		/* From here on, rdma_cm shows a silent host just as it does a slow consumer. */
		cm->connection.vep->ep.attempt.host_is_silent = false;
		connection_report_errno(&cm->connection, resolve_route(cm));
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		on_resolved(cm);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		on_unresolved(cm, event);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		on_reply(cm, event);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		on_established(cm, event);
		break;
	case RDMA_CM_EVENT_REJECTED:
		on_rejected(cm, event);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		connection_report_errno(&cm->connection,
					event->status < 0 ? -event->status : EPROTO);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		on_disconnected(cm);
		break;
	default:
		break;
	}
}

static enum stage stage_after(enum stage stage, enum rdma_cm_event_type type)
{
	switch (type) {
	case RDMA_CM_EVENT_ESTABLISHED:
		return stage == STAGE_HANDSHAKE || stage == STAGE_AHEAD_OF_RTU ? STAGE_ESTABLISHED
									       : stage;
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_DISCONNECTED:
		return STAGE_OVER;
	default:
		return stage;
	}
}

static void dispatch(struct verbs_ia *via, struct cm_id *cm, const struct cm_event *event)
{
	if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
		device_lost(via, "the RDMA device was removed");
	} else if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST) {
		on_request(cm, event);
	} else if (cm) {
		cm->stage = stage_after(cm->stage, event->type);
		if (cm->connection.vep)
			on_ep_event(cm, event);
		else if (list_linked(&cm->orphan))
			orphan_advance(cm);
	}
}

static void events_ready(struct watch *watch, uint32_t events)
{
	struct verbs_ia *via = container_of(watch, struct verbs_ia, rdmacm.watch);
	struct rdma_cm_event *original;

	(void)events;
	if (rdma_get_cm_event(via->rdmacm.channel, &original))
		return;

	struct cm_id *cm = (original->listen_id ? original->listen_id : original->id)->context;
	struct cm_event event = {
		.type = original->event,
		.status = original->status,
		.id = original->id,
		.param = original->param.conn,
	};

	event.data = (struct private_data){ event.bytes, event.param.private_data_len };
	if (event.data.size)
		memcpy(event.bytes, event.param.private_data, event.data.size);
	rdma_ack_cm_event(original);
	dispatch(via, cm, &event);
}

static DAT_RETURN open_manager(struct verbs_ia *via)
{
	struct watch *watch = &via->rdmacm.watch;

	via->ia.addressing = &ip_addressing;
	via->ia.features.wire = "CMA";
	via->ia.features.private_data_max =
		via->iwarp ? IWARP_PRIVATE_DATA : INFINIBAND_PRIVATE_DATA;
	list_init(&via->rdmacm.orphans);
	list_init(&via->rdmacm.paused);
	*watch = (struct watch){ via->rdmacm.channel->fd, events_ready };

	const int error =
		fd_set_nonblocking(watch->fd) ? errno : poller_add(&via->ia.poller, watch, EPOLLIN);

	return error ? device_open_failure(via, error) : DAT_SUCCESS;
}

const struct cm_ops rdmacm_ops = {
	.open = open_manager,
	.lingers = orphans_remain,
	.abandon = orphans_abandon,
	.close = anchor_release,
	.listen = start_listening,
	.stop_listening = stop_listening,
	.create = create,
	.connect = start_connecting,
	.accept = start_accepting,
	.reject = reject,
	.confirm = confirm,
	.disconnect = cm_id_disconnect,
};
