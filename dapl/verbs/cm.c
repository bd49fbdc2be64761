// SPDX-License-Identifier: BSD-2-Clause
/* Connections by way of rdma_cm, on the wire of DAPL's cma provider. All under the IA's lock. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/verbs/verbs.h"

/* The reasons of an InfiniBand reject. */
enum {
	REJECT_NO_SERVICE = 8,
	REJECT_STALE_CONNECTION = 10,
	REJECT_BY_CONSUMER = 28
};

/* The acknowledgement of a request that the peer has seen may be slower than its disconnect. */
#define LAST_ACK_TIME (50 * MILLISECONDS)

static struct connection *connection_new(struct verbs_ia *via, struct rdma_cm_id *id)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection)
		return NULL;
	if (!id && rdma_create_id(via->channel, &id, NULL, RDMA_PS_TCP)) {
		free(connection);
		return NULL;
	}
	connection->via = via;
	connection->id = id;
	id->context = connection;
	return connection;
}

static void connection_free(struct connection *connection)
{
	rdma_destroy_id(connection->id);
	if (connection->orphan_qp)
		ibv_destroy_qp(connection->orphan_qp);
	list_remove(&connection->orphan);
	free(connection);
}

void cm_reap_orphans(struct verbs_ia *via)
{
	list_for_each(struct connection, connection, &via->orphans, orphan)
		connection_free(connection);
}

void cm_close(struct ep *ep)
{
	struct verbs_ep *vep = verbs_ep(ep);
	struct connection *connection = vep->connection;

	if (!connection)
		return;
	vep->connection = NULL;
	connection->vep = NULL;

	/* On iWARP this closes the stream in good order, where stopping the QP resets it. */
	const bool iwarp = connection->via->iwarp;

	if (iwarp)
		rdma_disconnect(connection->id);
	qp_stop(vep);
	if (!iwarp)
		rdma_disconnect(connection->id);

	/* An iWARP request cannot be withdrawn: destroying its id would wait for the reply. */
	if (iwarp && connection->awaiting_reply) {
		connection->orphan_qp = qp_detach(vep, false);
		list_append(&connection->via->orphans, &connection->orphan);
	} else {
		connection_free(connection);
		qp_detach(vep, true);
	}
}

DAT_RETURN cm_listen(struct sp *sp)
{
	struct verbs_sp *vsp = container_of(sp, struct verbs_sp, sp);
	struct connection *connection = connection_new(verbs_ia(sp->obj.ia), NULL);

	if (!connection)
		return system_failure(errno, "listen");
	connection->listener = vsp;
	if (rdma_bind_addr(connection->id, &sp->local.any) || rdma_listen(connection->id, 0)) {
		const int error = errno;

		connection_free(connection);
		/* The kernel says EADDRNOTAVAIL of a port that is bound to this very address. */
		if (error == EADDRINUSE || error == EADDRNOTAVAIL || error == EBUSY)
			return DAT_ERROR(DAT_CONN_QUAL_IN_USE, DAT_NO_SUBTYPE);
		return system_failure(error, "listen at %s", address_describe(&sp->local).text);
	}
	sp->local = address_with_port(&sp->local, ntohs(rdma_get_src_port(connection->id)));
	vsp->connection = connection;
	return DAT_SUCCESS;
}

void cm_stop_listening(struct sp *sp)
{
	connection_free(container_of(sp, struct verbs_sp, sp)->connection);
}

/* At least one read each way, so that a program that asked for none is slow and not stuck. */
static struct rdma_conn_param offer(const struct verbs_ep *vep, struct private_data data)
{
	const struct ep *ep = &vep->ep;
	const struct verbs_options *options = &verbs_ia(ep_ia(ep))->options;

	return (struct rdma_conn_param){
		.private_data = data.size ? data.bytes : NULL,
		.private_data_len = (uint8_t)data.size,
		.responder_resources = (uint8_t)MAX(ep->attr.max_rdma_read_in, 1),
		.initiator_depth = (uint8_t)MAX(ep->attr.max_rdma_read_out, 1),
		.flow_control = 1,
		.retry_count = (uint8_t)options->retry_count,
		.rnr_retry_count = (uint8_t)options->rnr_retry_count,
		.srq = ep->srq != NULL,
		.qp_num = vep->qp_number,
	};
}

static void attach(struct verbs_ep *vep, struct connection *connection)
{
	vep->connection = connection;
	connection->vep = vep;
}

DAT_RETURN cm_connect(struct ep *ep, struct private_data data)
{
	struct verbs_ia *via = verbs_ia(ep_ia(ep));
	struct connection *connection = connection_new(via, NULL);

	if (!connection)
		return system_failure(errno, "connect");

	const DAT_RETURN ret = qp_create(verbs_ep(ep));

	if (ret != DAT_SUCCESS) {
		connection_free(connection);
		return ret;
	}
	attach(verbs_ep(ep), connection);
	connection->offer = offer(verbs_ep(ep), data);
	if (rdma_resolve_addr(connection->id, &via->ia.address.any, &ep->remote.any,
			      via->options.resolve_timeout_ms))
		ep_report(ep, EP_UNREACHABLE, strerror(errno));
	return DAT_SUCCESS;
}

static int send_reply(struct verbs_ep *vep, struct private_data data)
{
	const struct connection *connection = vep->connection;
	const DAT_IA_ATTR *limits = &connection->via->ia.attr;
	struct rdma_conn_param reply = offer(vep, data);

	/* An iWARP device does this itself. */
	if (!connection->via->iwarp) {
		reply.responder_resources = (uint8_t)MIN(connection->offer.responder_resources,
							 limits->max_rdma_read_per_ep_in);
		reply.initiator_depth =
			MIN(connection->offer.initiator_depth, reply.initiator_depth);
	}

	const int error = qp_make_ready(vep, connection->id, &reply);

	if (error)
		return error;
	return rdma_accept(connection->id, &reply) ? errno : 0;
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
	const struct connection *connection = verbs_ep(ep)->connection;

	if (messages_received(ep) == connection->messages_before_accept)
		return false;
	/* The kernel may not know either, and would then not pass on a disconnect. */
	if (!connection->via->iwarp)
		rdma_notify(connection->id, IBV_EVENT_COMM_EST);
	return true;
}

DAT_RETURN cm_accept(struct ep *ep, void *request, struct private_data data)
{
	struct connection *connection = request;
	const DAT_RETURN ret = qp_create(verbs_ep(ep));

	if (ret != DAT_SUCCESS)
		return ret;
	attach(verbs_ep(ep), connection);
	connection->messages_before_accept = messages_received(ep);

	const int error = connection->withdrawn ? ECONNABORTED : send_reply(verbs_ep(ep), data);

	if (error)
		ep_report(ep, EP_FAILED, strerror(error));
	return DAT_SUCCESS;
}

void cm_reject(struct ia *ia, void *request, struct private_data data)
{
	struct connection *connection = request;

	(void)ia;
	if (!connection->withdrawn)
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
	connection->offer = event->param;
	address_set(&remote, rdma_get_peer_addr(event->id));
	if (cr_arrive(&listener->listener->sp, connection, &remote, event->data) != DAT_SUCCESS)
		cm_reject(&listener->via->ia, connection, (struct private_data){ 0 });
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

static void send_request(struct connection *connection)
{
	struct ep *ep = &connection->vep->ep;

	ep->local_qualifier = ntohs(rdma_get_src_port(connection->id));
	connection->awaiting_reply = !rdma_connect(connection->id, &connection->offer);
	if (!connection->awaiting_reply)
		report_errno(ep, errno);
}

static void on_reply(struct connection *connection, const struct cm_event *event)
{
	int error = qp_make_ready(connection->vep, connection->id, NULL);

	if (!error && rdma_establish(connection->id))
		error = errno;
	if (error)
		ep_report(&connection->vep->ep, EP_FAILED, strerror(error));
	else
		ep_report_with_data(&connection->vep->ep, EP_ESTABLISHED, event->data);
}

static void on_rejected(struct connection *connection, const struct cm_event *event)
{
	struct ep *ep = &connection->vep->ep;
	const int reason = event->status;

	if (ep->state != DAT_EP_STATE_ACTIVE_CONNECTION_PENDING)
		ep_report(ep, EP_FAILED, "the peer gave up before the handshake was over");
	else if (reason == REJECT_NO_SERVICE || reason == REJECT_STALE_CONNECTION ||
		 (reason == -ECONNREFUSED && !event->data.size))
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

	connection->awaiting_reply = false;
	switch (event->type) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		report_errno(ep, resolve_route(connection));
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		send_request(connection);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
	case RDMA_CM_EVENT_ROUTE_ERROR:
		ep_report(ep, EP_UNREACHABLE, "this RDMA port has no route to that host");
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

static void dispatch(struct verbs_ia *via, struct connection *connection,
		     const struct cm_event *event)
{
	if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL)
		device_lost(via, "the RDMA device was removed");
	else if (!connection || event->type == RDMA_CM_EVENT_ADDR_CHANGE)
		return;
	else if (event->type == RDMA_CM_EVENT_CONNECT_REQUEST)
		on_request(connection, event);
	else if (connection->vep)
		on_ep_event(connection, event);
	else if (connection->orphan_qp)
		connection_free(connection);
	else
		connection->withdrawn = true;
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
