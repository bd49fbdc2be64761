// SPDX-License-Identifier: BSD-2-Clause
/* Making and ending connections. */
#include "test/adapters/shim.h"

enum {
	QUERY_TIMEOUT_MS = 3
};

static LIST_HEAD(, connection) leaked;
static unsigned long address_timeouts, route_timeouts;

static bool id_is_imitated(const struct rdma_cm_id *id)
{
	return id->verbs ? imitated(id->verbs) : settings_cover(NULL);
}

/* The id stays as it was, so it can be asked again. */
static bool times_out(struct rdma_cm_id *id, unsigned long *count, enum rdma_cm_event_type type)
{
	LOCK_SCOPE();

	if (!id_is_imitated(id) || *count >= ROW(resolve_timeouts))
		return false;
	++*count;
	HIT(resolve_timeouts);
	event_schedule(id, type, -ETIMEDOUT, time_after(QUERY_TIMEOUT_MS));
	return true;
}

/* A forked child is a new process, whose first queries time out too. */
void connections_forget(void)
{
	address_timeouts = route_timeouts = 0;
}

EXPORT int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src_addr,
			     struct sockaddr *dst_addr, int timeout_ms)
{
	/* The kernel binds first too. That tells which device this is. */
	if (ROW(resolve_timeouts) && src_addr && !id->verbs)
		REAL(rdma_bind_addr)(id, src_addr);
	if (times_out(id, &address_timeouts, RDMA_CM_EVENT_ADDR_ERROR))
		return 0;
	return REAL(rdma_resolve_addr)(id, src_addr, dst_addr, timeout_ms);
}

EXPORT int rdma_resolve_route(struct rdma_cm_id *id, int timeout_ms)
{
	if (times_out(id, &route_timeouts, RDMA_CM_EVENT_ROUTE_ERROR))
		return 0;
	return REAL(rdma_resolve_route)(id, timeout_ms);
}

static void track(struct rdma_cm_id *id, const struct rdma_conn_param *param)
{
	LOCK_SCOPE();
	struct qp *qp = id->qp	? record_find(id->qp)
			: param ? qp_by_number(id->verbs, param->qp_num)
				: NULL;

	if (record_find(id))
		return;

	struct connection *connection = allocate(sizeof(*connection));

	connection->id = id;
	connection->qp = qp;
	if (qp && qp->connection)
		qp->connection->qp = NULL;
	if (qp)
		qp->connection = connection;
	record_add(&connection->record, id);
}

/* Returns whether the id is on an imitated device. */
static bool begin_handshake(struct rdma_cm_id *id, const struct rdma_conn_param *param,
			    enum row delay)
{
	if (!imitated(id->verbs))
		return false;
	if (row_applies(delay))
		sleep_until(time_after(row_value(delay)));
	track(id, param);
	return true;
}

EXPORT int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	const bool ours = begin_handshake(id, conn_param, ROW_slow_connect);
	const int result = REAL(rdma_connect)(id, conn_param);

	if (!result || errno != ECONNREFUSED || !ours || !APPLIES(refusal_is_reset))
		return result;
	event_schedule(id, RDMA_CM_EVENT_REJECTED, -ECONNRESET, time_now());
	return 0;
}

EXPORT int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *conn_param)
{
	begin_handshake(id, conn_param, ROW_slow_accept);
	return REAL(rdma_accept)(id, conn_param);
}

static void resend_disconnect(void *subject)
{
	REAL(rdma_disconnect)(((struct connection *)subject)->id);
}

static void begin_iwarp_close(struct connection *connection)
{
	APPLIES(slow_close);
	connection->close_ends = time_after(ROW(slow_close));
	if (connection->qp) {
		connection->qp->close_ends = connection->close_ends;
		connection->qp->stopped = true;
	}
}

/* Returns whether the request is lost. */
static bool begin_close(struct rdma_cm_id *id)
{
	LOCK_SCOPE();
	struct connection *connection = record_find(id);

	if (!connection)
		return false;
	if (connection->established && is_iwarp(id->verbs))
		begin_iwarp_close(connection);
	else if (connection->established && APPLIES(lost_disconnect))
		timer_set(&connection->resend, time_after(ROW(lost_disconnect)), resend_disconnect,
			  connection);
	connection->established = false;
	return connection->resend.due;
}

EXPORT int rdma_disconnect(struct rdma_cm_id *id)
{
	struct ibv_qp_attr stop = { .qp_state = IBV_QPS_ERR };

	if (!begin_close(id))
		return REAL(rdma_disconnect)(id);
	return id->qp && ibv_modify_qp(id->qp, &stop, IBV_QP_STATE) ? -1 : 0;
}

/* A reset ends the close at once. */
void connection_reset(struct connection *connection)
{
	connection->close_ends = time_now();
	events_hasten(connection->id);
}

void connection_forget_qp(struct connection *connection)
{
	/* rdma_destroy_qp() does this too, but a resent disconnect might come before that. */
	if (connection->id->qp == connection->qp->real)
		connection->id->qp = NULL;
	connection->qp->connection = NULL;
	connection->qp = NULL;
}

static bool disconnect_passes(struct connection *connection, const struct rdma_cm_event *event)
{
	int64_t due = connection->close_ends;

	connection->established = false;
	if (connection->resend.due) {
		/* The peer has sent its own request, and waits for the reply. */
		timer_cancel(&connection->resend);
		resend_disconnect(connection);
	}
	if (!due && is_iwarp(event->id->verbs)) {
		if (connection->qp)
			connection->qp->stopped = true;
		due = time_after(ROW(closed_post_einval));
	}
	if (due <= time_now())
		return true;
	event_schedule(event->id, event->event, event->status, due);
	return false;
}

/* Says whether the consumer gets a real event now. A leaked id is finished by any event. */
bool connection_passes(const struct rdma_cm_event *event, struct rdma_cm_id **finished)
{
	struct connection *connection = record_find(event->id);

	if (!connection)
		return true;
	if (connection->leaked) {
		*finished = event->id;
		LIST_REMOVE(connection, link);
		free(record_take(event->id));
		return false;
	}
	if (event->event == RDMA_CM_EVENT_ESTABLISHED ||
	    event->event == RDMA_CM_EVENT_CONNECT_RESPONSE)
		connection->established = true;
	return event->event != RDMA_CM_EVENT_DISCONNECTED || disconnect_passes(connection, event);
}

bool connections_leak(const struct rdma_event_channel *channel)
{
	LOCK_SCOPE();
	const struct connection *connection = LIST_FIRST(&leaked);

	while (connection && connection->id->channel != channel)
		connection = LIST_NEXT(connection, link);
	return connection;
}

/* Returns whether the real id must stay, so that the peer hears nothing. */
static bool forget(struct rdma_cm_id *id)
{
	LOCK_SCOPE();
	struct connection *connection = record_find(id);

	events_cancel(id);
	if (!connection)
		return false;
	if (connection->qp)
		connection_forget_qp(connection);
	if (!connection->resend.due) {
		free(record_take(id));
		return false;
	}
	timer_cancel(&connection->resend);
	connection->leaked = true;
	LIST_INSERT_HEAD(&leaked, connection, link);
	return true;
}

EXPORT int rdma_destroy_id(struct rdma_cm_id *id)
{
	return forget(id) ? 0 : REAL(rdma_destroy_id)(id);
}
