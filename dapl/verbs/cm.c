// SPDX-License-Identifier: BSD-2-Clause
/* Connections by way of rdma_cm, on the wire of DAPL's cma provider. All under the IA's lock. */
#include <errno.h>
#include <string.h>

#include "dapl/verbs/verbs.h"

enum {
	LOWEST_PORT = 1
};

/* The reasons of an InfiniBand reject. */
enum {
	REJECT_NO_SERVICE = 8,
	REJECT_STALE_CONNECTION = 10,
	REJECT_BY_CONSUMER = 28
};

/* The acknowledgement of a request that the peer has seen may be slower than its disconnect. */
#define LAST_ACK_TIME (50 * MILLISECONDS)
/* How long a connect with no timeout goes on asking a subnet manager, as on DAPL. */
#define RESOLVE_TIME_LIMIT (60 * SECONDS)
/* Ethernet has none: there only the host itself can fail to give its address. */
#define NEIGHBOUR_TIME_LIMIT (15 * SECONDS)

DAT_RETURN cm_listen(struct sp *sp)
{
	struct verbs_sp *vsp = container_of(sp, struct verbs_sp, sp);
	struct connection *connection = connection_new(verbs_ia(sp->obj.ia), NULL);

	if (!connection)
		return system_failure(errno, "listen");
	union address local = sp_ip_address(sp, LOWEST_PORT);

	connection->listener = vsp;
	if (rdma_bind_addr(connection->id, &local.any) || rdma_listen(connection->id, 0)) {
		/* The kernel says EADDRNOTAVAIL of a port that is bound to this very address. */
		const int error = errno == EADDRNOTAVAIL || errno == EBUSY ? EADDRINUSE : errno;

		connection_free(connection);
		return listen_failure(error, &local);
	}
	if (sp->any)
		sp->qualifier = ntohs(rdma_get_src_port(connection->id));
	vsp->connection = connection;
	return DAT_SUCCESS;
}

void cm_stop_listening(struct sp *sp)
{
	connection_free(container_of(sp, struct verbs_sp, sp)->connection);
}

/* At least one read each way, so that a program that asked for none is slow and not stuck. */
static void attach(struct verbs_ep *vep, struct connection *connection, struct private_data data)
{
	const struct ep *ep = &vep->ep;
	const struct verbs_options *options = &connection->via->options;

	vep->connection = connection;
	connection->vep = vep;
	connection->offer = (struct rdma_conn_param){
		.private_data = data.size ? connection->private_data : NULL,
		.private_data_len = (uint8_t)private_data_copy(connection->private_data, data),
		.responder_resources = (uint8_t)MAX(ep->attr.max_rdma_read_in, 1),
		.initiator_depth = (uint8_t)MAX(ep->attr.max_rdma_read_out, 1),
		.flow_control = 1,
		.retry_count = (uint8_t)options->retry_count,
		.rnr_retry_count = (uint8_t)options->rnr_retry_count,
		.srq = ep->srq != NULL,
		.qp_num = vep->handle->qp_num,
	};
}

static void report_errno(struct ep *ep, int error)
{
	if (error == ECONNREFUSED)
		ep_report(ep, EP_NO_LISTENER, NO_LISTENER);
	else if (error == EADDRINUSE) /* the next try has another port */
		ep_report(ep, EP_NO_LISTENER, "a TCP socket has each port that was tried");
	else if (error == ETIMEDOUT)
		ep_report(ep, EP_TIMED_OUT, "the peer did not answer");
	else if (error == ENETUNREACH || error == EHOSTUNREACH)
		ep_report(ep, EP_UNREACHABLE, strerror(error));
	else if (error)
		ep_report(ep, EP_FAILED, strerror(error));
}

static int call_connect(struct errand *errand)
{
	struct connection *connection = container_of(errand, struct connection, errand);

	return rdma_connect(connection->id, &connection->offer) ? errno : 0;
}

static int call_accept(struct errand *errand)
{
	struct connection *connection = container_of(errand, struct connection, errand);

	return rdma_accept(connection->id, &connection->offer) ? errno : 0;
}

static void offer_sent(struct errand *errand, int error)
{
	struct connection *connection = container_of(errand, struct connection, errand);

	if (error)
		connection->stage = STAGE_OVER;
	if (connection->vep)
		report_errno(&connection->vep->ep, error);
	else
		orphan_advance(connection);
}

/*
 * On iWARP either call may sleep on the peer: siw connects a blocking socket, the kernel asks the
 * peer's port mapper, and irdma waits for the first frame.
 */
static void send_offer(struct connection *connection, int (*call)(struct errand *errand))
{
	struct errand *errand = &connection->errand;
	struct verbs_ia *via = connection->via;

	errand->call = call;
	errand->done = offer_sent;
	connection->stage = STAGE_HANDSHAKE;

	const int error = via->iwarp ? errand_start(&via->ia, errand) : call(errand);

	if (error)
		offer_sent(errand, error);
}

static void resolve_address(struct connection *connection)
{
	struct verbs_ia *via = connection->via;
	struct ep *ep = &connection->vep->ep;

	if (rdma_resolve_addr(connection->id, &via->ia.address.any, &ep->remote.any,
			      via->options.resolve_timeout_ms))
		ep_report(ep, EP_UNREACHABLE, strerror(errno));
}

DAT_RETURN cm_connect(struct ep *ep, struct private_data data)
{
	struct connection *connection = connection_new(verbs_ia(ep_ia(ep)), NULL);

	if (!connection)
		return system_failure(errno, "connect");

	const DAT_RETURN ret = qp_create(verbs_ep(ep));

	if (ret != DAT_SUCCESS) {
		connection_free(connection);
		return ret;
	}
	attach(verbs_ep(ep), connection, data);
	ep->remote = address_with_port(&ep->remote,
				       qualifier_to_port(ep->remote_qualifier, LOWEST_PORT));
	resolve_address(connection);
	return DAT_SUCCESS;
}

static int prepare_reply(struct connection *connection)
{
	const DAT_IA_ATTR *limits = &connection->via->ia.attr;
	struct rdma_conn_param *reply = &connection->offer;

	/* An iWARP device does this itself. */
	if (!connection->via->iwarp) {
		reply->responder_resources = (uint8_t)MIN(connection->requested.responder_resources,
							  limits->max_rdma_read_per_ep_in);
		reply->initiator_depth =
			MIN(connection->requested.initiator_depth, reply->initiator_depth);
	}
	return qp_make_ready(connection->vep, connection->id, reply);
}

static uint64_t messages_received(const struct ep *ep)
{
	uint64_t count = 0;

	if (!ep->receives.evd)
		return 0;
	evd_lock(ep->receives.evd);
	for (size_t op = 0; op < OPS; op++)
		count += ep->received.operations[op];
	evd_unlock(ep->receives.evd);
	return count;
}

bool cm_confirm_accept(struct ep *ep)
{
	struct connection *connection = verbs_ep(ep)->connection;

	if (messages_received(ep) == connection->messages_before_accept)
		return false;
	/* The kernel may not know either, and would then not pass on a disconnect. */
	if (!connection->via->iwarp)
		rdma_notify(connection->id, IBV_EVENT_COMM_EST);
	if (connection->stage == STAGE_HANDSHAKE)
		connection->stage = STAGE_ESTABLISHED;
	return true;
}

DAT_RETURN cm_accept(struct ep *ep, void *request, struct private_data data)
{
	struct connection *connection = request;
	const DAT_RETURN ret = qp_create(verbs_ep(ep));

	if (ret != DAT_SUCCESS)
		return ret;
	attach(verbs_ep(ep), connection, data);
	connection->messages_before_accept = messages_received(ep);

	const int error =
		connection->stage == STAGE_OVER ? ECONNABORTED : prepare_reply(connection);

	if (error)
		ep_report(ep, EP_FAILED, strerror(error));
	else
		send_offer(connection, call_accept);
	return DAT_SUCCESS;
}

void cm_reject(struct ia *ia, void *request, const struct private_data *given)
{
	static const uint8_t not_the_consumer[REJECT_HEADER_SIZE];
	struct connection *connection = request;
	uint8_t buffer[REJECTION_MAX];
	struct private_data data = rejection_encode(buffer, given);

	(void)ia;
	/* On iWARP, a reject with no data looks like the lack of a listener. */
	if (!data.size)
		data = (struct private_data){ not_the_consumer, sizeof(not_the_consumer) };
	if (connection->stage != STAGE_OVER)
		rdma_reject(connection->id, data.bytes, (uint8_t)data.size);
	connection_free(connection);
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

static void on_request(struct connection *listener, const struct cm_event *event)
{
	struct connection *connection = connection_new(listener->via, event->id);
	union address remote;

	if (!connection) {
		rdma_reject(event->id, NULL, 0);
		rdma_destroy_id(event->id);
		return;
	}
	connection->requested = event->param;
	address_set(&remote, rdma_get_peer_addr(event->id));
	if (cr_arrive(&listener->listener->sp, connection,
		      &(struct requester){ remote, address_port(&remote) },
		      event->data) != DAT_SUCCESS)
		cm_reject(&listener->via->ia, connection, NULL);
}

static int resolve_route(struct connection *connection)
{
	const struct verbs_options *options = &connection->via->options;
	uint8_t type_of_service = (uint8_t)options->type_of_service;

	if (options->type_of_service != UNSET &&
	    rdma_set_option(connection->id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &type_of_service,
			    sizeof(type_of_service)))
		return errno;
	return rdma_resolve_route(connection->id, options->resolve_timeout_ms) ? errno : 0;
}

static void give_up_resolving(struct timer *timer)
{
	ep_report(
		&container_of(timer, struct connection, timer)->vep->ep, EP_UNREACHABLE,
		"no address or route for that host came in time; is it up, and the subnet manager?");
}

/* A busy subnet manager drops queries, as when a large job starts. */
static void on_unresolved(struct connection *connection, const struct cm_event *event)
{
	struct ep *ep = &connection->vep->ep;
	const bool asks_host = event->type == RDMA_CM_EVENT_ADDR_ERROR && connection->via->ethernet;
	const int64_t time_limit = asks_host ? NEIGHBOUR_TIME_LIMIT : RESOLVE_TIME_LIMIT;
	/* Just ahead of the core's timer, which would say that the peer did not answer. */
	const int64_t deadline = ep->connect_deadline == NEVER
					 ? ep->connect_start + time_limit
					 : ep->connect_deadline - MILLISECONDS;

	if (event->status != -ETIMEDOUT) {
		ep_report(ep, EP_UNREACHABLE, "this RDMA port has no route to that host");
		return;
	}
	if (!timer_running(&connection->timer))
		timer_start(&ep_ia(ep)->timers, &connection->timer, deadline - clock_now(),
			    give_up_resolving);
	if (event->type == RDMA_CM_EVENT_ADDR_ERROR)
		resolve_address(connection);
	else
		report_errno(ep, resolve_route(connection));
}

static void on_resolved(struct connection *connection)
{
	timer_stop(&connection->via->ia.timers, &connection->timer);
	connection->vep->ep.local_qualifier = ntohs(rdma_get_src_port(connection->id));
	send_offer(connection, call_connect);
}

static void on_reply(struct connection *connection, const struct cm_event *event)
{
	int error = qp_make_ready(connection->vep, connection->id, NULL);

	if (!error && rdma_establish(connection->id))
		error = errno;
	if (error) {
		ep_report(&connection->vep->ep, EP_FAILED, strerror(error));
		return;
	}
	connection->stage = STAGE_ESTABLISHED;
	ep_report_with_data(&connection->vep->ep, EP_ESTABLISHED, event->data);
}

static void on_rejected(struct connection *connection, const struct cm_event *event)
{
	struct ep *ep = &connection->vep->ep;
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

static void stop_waiting_for_acks(struct timer *timer)
{
	ep_report(&container_of(timer, struct verbs_ep, end_timer)->ep, EP_CLOSED, NULL);
}

static void on_disconnected(struct connection *connection)
{
	struct verbs_ep *vep = connection->vep;
	struct ep *ep = &vep->ep;

	evd_refresh(ep->requests.evd);
	if (connection->via->iwarp || !queue_count(&ep->requests))
		ep_report(ep, EP_CLOSED, "the peer disconnected");
	else
		timer_start(&ep_ia(ep)->timers, &vep->end_timer, LAST_ACK_TIME,
			    stop_waiting_for_acks);
}

static void on_ep_event(struct connection *connection, const struct cm_event *event)
{
	struct ep *ep = &connection->vep->ep;

	switch (event->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		report_errno(ep, resolve_route(connection));
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		on_resolved(connection);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		on_unresolved(connection, event);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		on_reply(connection, event);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		ep_report_with_data(ep, EP_ESTABLISHED, event->data);
		break;
	case RDMA_CM_EVENT_REJECTED:
		on_rejected(connection, event);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		report_errno(ep, event->status < 0 ? -event->status : EPROTO);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		on_disconnected(connection);
		break;
	default:
		break;
	}
}

static enum stage stage_after(enum stage stage, enum rdma_cm_event_type type)
{
	switch (type) {
	case RDMA_CM_EVENT_ESTABLISHED:
		return stage == STAGE_HANDSHAKE ? STAGE_ESTABLISHED : stage;
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_DISCONNECTED:
		return STAGE_OVER;
	default:
		return stage;
	}
}

static void dispatch(struct verbs_ia *via, struct connection *connection,
		     const struct cm_event *event)
{
	if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
		device_lost(via, "the RDMA device was removed");
	} else if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST) {
		on_request(connection, event);
	} else if (connection) {
		connection->stage = stage_after(connection->stage, event->type);
		if (connection->vep)
			on_ep_event(connection, event);
		else if (list_linked(&connection->orphan))
			orphan_advance(connection);
	}
}

void cm_ready(struct watch *watch, uint32_t events)
{
	struct verbs_ia *via = container_of(watch, struct verbs_ia, cm_watch);
	struct rdma_cm_event *original;

	(void)events;
	if (rdma_get_cm_event(via->channel, &original))
		return;

	struct connection *connection =
		(original->listen_id ? original->listen_id : original->id)->context;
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
	dispatch(via, connection, &event);
}
