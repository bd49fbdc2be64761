// SPDX-License-Identifier: BSD-2-Clause
/*
 * The life of an rdma_cm id. All under the IA's lock.
 *
 * An EP closes at once, but its connection may not be able to. Destroying the id would stop the
 * resending of a disconnect request or, on iWARP, sleep until the peer had answered. So the
 * connection stays behind as an orphan until its last event.
 */
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

/* Longer than any driver waits for an answer, and so only for one that loses an event. */
#define ORPHAN_TIME_LIMIT (90 * SECONDS)

struct connection *connection_new(struct verbs_ia *via, struct rdma_cm_id *id)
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

void connection_free(struct connection *connection)
{
	rdma_destroy_id(connection->id);
	if (connection->orphan_qp)
		qp_destroy(connection->orphan_qp);
	timer_stop(&connection->via->ia.timers, &connection->timer);
	list_remove(&connection->orphan);
	free(connection);
}

static void disconnect(struct connection *connection)
{
	if (connection->stage == STAGE_ESTABLISHED)
		connection->stage = rdma_disconnect(connection->id) ? STAGE_OVER : STAGE_CLOSING;
}

static bool must_wait(const struct connection *connection)
{
	const struct verbs_ia *via = connection->via;

	if (connection->errand.running)
		return true;
	/* An iWARP handshake cannot be withdrawn. */
	return !via->cause_of_death && (connection->stage == STAGE_CLOSING ||
					(connection->stage == STAGE_HANDSHAKE && via->iwarp));
}

void orphan_advance(struct connection *connection)
{
	disconnect(connection);
	if (!must_wait(connection))
		connection_free(connection);
}

static void orphan_expire(struct timer *timer)
{
	struct connection *connection = container_of(timer, struct connection, timer);

	if (connection->errand.running)
		timer_start(&connection->via->ia.timers, timer, ORPHAN_TIME_LIMIT, orphan_expire);
	else
		connection_free(connection);
}

bool orphans_remain(struct ia *ia)
{
	return !list_empty(&verbs_ia(ia)->orphans);
}

void orphans_abandon(struct verbs_ia *via)
{
	list_for_each(struct connection, connection, &via->orphans, orphan)
		orphan_advance(connection);
}

/*
 * A disconnect closes an iWARP stream in good order, and the QP takes no data from then on.
 * Stopping it as well would reset the stream, so that is only for one with requests to flush.
 */
static void shut(struct connection *connection, struct verbs_ep *vep)
{
	if (connection->via->iwarp) {
		disconnect(connection);
		evd_refresh(vep->ep.requests.evd);
		if (connection->stage != STAGE_CLOSING || queue_count(&vep->ep.requests))
			qp_stop(vep);
	} else {
		qp_stop(vep);
		disconnect(connection);
	}
}

void connection_close(struct ep *ep)
{
	struct verbs_ep *vep = verbs_ep(ep);
	struct connection *connection = vep->connection;

	if (!connection)
		return;
	vep->connection = NULL;
	connection->vep = NULL;
	shut(connection, vep);
	if (!must_wait(connection)) {
		connection_free(connection);
		qp_detach(vep, true);
		return;
	}
	/* An iWARP QP is tied to its stream, and destroying it waits for the end of that. */
	connection->orphan_qp = qp_detach(vep, !connection->via->iwarp);
	list_append(&connection->via->orphans, &connection->orphan);
	timer_start(&ep_ia(ep)->timers, &connection->timer, ORPHAN_TIME_LIMIT, orphan_expire);
}
