// SPDX-License-Identifier: BSD-2-Clause
/* Between the core and whichever connection manager an IA has. All under the IA's lock. */
#include <errno.h>
#include <string.h>

#include "dapl/verbs/cm/cm.h"

/* The acknowledgement of a request that the peer has seen may be slower than its disconnect. */
#define LAST_ACK_TIME (50 * MILLISECONDS)

void connection_report(const struct connection *connection, enum ep_input input, const char *reason)
{
	if (connection->lookup)
		lookup_report(connection->lookup, input, reason);
	else
		ep_report(&connection->vep->ep, input, reason);
}

void connection_report_with_data(const struct connection *connection, enum ep_input input,
				 struct private_data data)
{
	if (connection->lookup)
		lookup_report_with_data(connection->lookup, input, data);
	else
		ep_report_with_data(&connection->vep->ep, input, data);
}

void connection_report_errno(const struct connection *connection, int error)
{
	if (error == ECONNREFUSED)
		connection_report(connection, EP_NO_LISTENER, NO_LISTENER);
	else if (error == EADDRINUSE) /* the next try has another port */
		connection_report(connection, EP_NO_LISTENER,
				  "a TCP socket has each port that was tried");
	else if (error == ETIMEDOUT)
		connection_report(connection, EP_TIMED_OUT, "the peer did not answer");
	else if (error == ENETUNREACH || error == EHOSTUNREACH)
		connection_report(connection, EP_UNREACHABLE, strerror(error));
	else if (error)
		connection_report(connection, EP_FAILED, strerror(error));
}

static void stop_waiting_for_acks(struct timer *timer)
{
	ep_report(&container_of(timer, struct verbs_ep, end_timer)->ep, EP_CLOSED, NULL);
}

void connection_report_disconnect(const struct connection *connection)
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

bool cm_lingers(struct ia *ia)
{
	return verbs_ia(ia)->cm->lingers(verbs_ia(ia));
}

void cm_forking(struct ia *ia)
{
	struct verbs_ia *via = verbs_ia(ia);

	if (object_alive(&ia->obj) && via->cm->forking)
		via->cm->forking(via);
}

void cm_exiting(struct ia *ia)
{
	struct verbs_ia *via = verbs_ia(ia);

	if (via->cm->exiting && !via->cause_of_death)
		via->cm->exiting(via);
}

DAT_RETURN cm_listen(struct sp *sp)
{
	return verbs_ia(sp->obj.ia)->cm->listen(container_of(sp, struct verbs_sp, sp));
}

void cm_stop_listening(struct sp *sp)
{
	verbs_ia(sp->obj.ia)->cm->stop_listening(container_of(sp, struct verbs_sp, sp));
}

/* An EP for datagrams keeps one QP for all its lookups. */
static DAT_RETURN attach(struct connection *connection, struct verbs_ep *vep, struct lookup *lookup)
{
	const DAT_RETURN ret = vep->qp ? DAT_SUCCESS : qp_create(vep);

	if (ret != DAT_SUCCESS)
		return ret;
	connection->vep = vep;
	connection->lookup = lookup;
	if (lookup)
		lookup->connection = connection;
	else
		vep->connection = connection;
	return DAT_SUCCESS;
}

static DAT_RETURN start(struct ep *ep, struct lookup *lookup, struct private_data data)
{
	struct verbs_ia *via = verbs_ia(ep_ia(ep));
	struct connection *connection = via->cm->create(via);

	if (!connection)
		return system_failure(errno, "connect");

	const DAT_RETURN ret = attach(connection, verbs_ep(ep), lookup);

	if (ret != DAT_SUCCESS)
		via->cm->disconnect(connection, NULL);
	else if (lookup)
		via->cm->connect(connection, &lookup->remote, lookup->qualifier, data);
	else
		via->cm->connect(connection, &ep->remote, ep->remote_qualifier, data);
	return ret;
}

DAT_RETURN cm_connect(struct ep *ep, struct private_data data)
{
	return start(ep, NULL, data);
}

DAT_RETURN cm_look_up(struct lookup *lookup, struct private_data data)
{
	return start(lookup->ep, lookup, data);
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

static DAT_RETURN answer(struct ep *ep, struct lookup *lookup, struct connection *connection,
			 struct private_data data)
{
	const DAT_RETURN ret = attach(connection, verbs_ep(ep), lookup);

	if (ret != DAT_SUCCESS)
		return ret;
	connection->messages_before_accept = messages_received(ep);
	connection->via->cm->accept(connection, data);
	return DAT_SUCCESS;
}

DAT_RETURN cm_accept(struct ep *ep, void *request, struct private_data data)
{
	return answer(ep, NULL, request, data);
}

DAT_RETURN cm_accept_lookup(struct lookup *lookup, void *request, struct private_data data)
{
	return answer(lookup->ep, lookup, request, data);
}

void cm_reject(struct ia *ia, void *request, const struct private_data *data)
{
	verbs_ia(ia)->cm->reject(request, data);
}

void cm_confirm(struct connection *connection)
{
	if (connection->via->cm->confirm)
		connection->via->cm->confirm(connection);
}

bool cm_confirm_accept(struct ep *ep)
{
	struct connection *connection = verbs_ep(ep)->connection;

	if (messages_received(ep) == connection->messages_before_accept)
		return false;
	cm_confirm(connection);
	return true;
}

static void detach(struct connection *connection, struct verbs_ep *owner_of_qp)
{
	connection->vep = NULL;
	connection->lookup = NULL;
	connection->via->cm->disconnect(connection, owner_of_qp);
}

void cm_close(struct ep *ep)
{
	struct verbs_ep *vep = verbs_ep(ep);
	struct connection *connection = vep->connection;

	vep->connection = NULL;
	if (connection)
		detach(connection, vep);
	else if (vep->qp)
		datagram_close(vep);
}

void cm_close_lookup(struct lookup *lookup)
{
	struct connection *connection = lookup->connection;

	lookup->connection = NULL;
	if (connection)
		detach(connection, NULL);
}
