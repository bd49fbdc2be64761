// SPDX-License-Identifier: BSD-2-Clause
/*
 * The life of an rdma_cm id. All under the IA's lock.
 *
 * An EP closes at once, but its connection may not be able to. Destroying the id would stop the
 * resending of a disconnect request or, on iWARP, sleep until the peer had answered. So the
 * connection stays behind as an orphan until its last event.
 */
#include <stdlib.h>

#include "dapl/verbs/cm/rdmacm.h"

/* Longer than any driver waits for an answer, and so only for one that loses an event. */
#define ORPHAN_TIME_LIMIT (90 * SECONDS)

struct cm_id *cm_id_new(struct verbs_ia *via, struct rdma_cm_id *id)
{
	struct cm_id *cm = calloc(1, sizeof(*cm));

	if (!cm)
		return NULL;
	if (!id && rdma_create_id(via->rdmacm.channel, &id, NULL, RDMA_PS_TCP)) {
		free(cm);
		return NULL;
	}
	cm->connection.via = via;
	cm->id = id;
	id->context = cm;
	return cm;
}

void cm_id_free(struct cm_id *cm)
{
	rdma_destroy_id(cm->id);
	if (cm->orphan_qp)
		qp_destroy(cm->orphan_qp);
	timer_stop(&cm->connection.via->ia.timers, &cm->timer);
	timer_stop(&cm->connection.via->ia.timers, &cm->rtu_timer);
	list_remove(&cm->pause);
	list_remove(&cm->orphan);
	free(cm);
}

static void disconnect(struct cm_id *cm)
{
	if (cm->stage == STAGE_ESTABLISHED)
		cm->stage = rdma_disconnect(cm->id) ? STAGE_OVER : STAGE_CLOSING;
}

static bool must_wait(const struct cm_id *cm)
{
	const struct verbs_ia *via = cm->connection.via;

	if (cm->errand.running)
		return true;
	/* An iWARP handshake cannot be withdrawn. */
	return !via->cause_of_death &&
	       (cm->stage == STAGE_CLOSING || cm->stage == STAGE_AHEAD_OF_RTU ||
		(cm->stage == STAGE_HANDSHAKE && via->iwarp));
}

void orphan_advance(struct cm_id *cm)
{
	disconnect(cm);
	if (!must_wait(cm))
		cm_id_free(cm);
}

static void orphan_expire(struct timer *timer)
{
	struct cm_id *cm = container_of(timer, struct cm_id, timer);

	if (cm->errand.running)
		timer_start(&cm->connection.via->ia.timers, timer, ORPHAN_TIME_LIMIT,
			    orphan_expire);
	else
		cm_id_free(cm);
}

bool orphans_remain(const struct verbs_ia *via)
{
	return !list_empty(&via->rdmacm.orphans);
}

void orphans_abandon(struct verbs_ia *via)
{
	list_for_each(struct cm_id, cm, &via->rdmacm.orphans, orphan)
		orphan_advance(cm);
}

/*
 * A disconnect closes an iWARP stream in good order, and the QP takes no data from then on.
 * Stopping it as well would reset the stream, so that is only for one with requests to flush.
 */
static void shut(struct cm_id *cm, struct verbs_ep *vep)
{
	if (cm->connection.via->iwarp) {
		evd_refresh(vep->ep.requests.evd);
		vep->stream_closed = true;
		disconnect(cm);
		evd_refresh(vep->ep.requests.evd);
		if (cm->stage != STAGE_CLOSING || queue_count(&vep->ep.requests))
			qp_stop(vep);
	} else {
		qp_stop(vep);
		disconnect(cm);
	}
}

void cm_id_disconnect(struct connection *connection, struct verbs_ep *vep)
{
	struct cm_id *cm = cm_id_of(connection);

	if (!vep) {
		cm_id_free(cm);
		return;
	}
	shut(cm, vep);
	if (!must_wait(cm)) {
		cm_id_free(cm);
		qp_detach(vep, true);
		return;
	}
	list_remove(&cm->pause);
	/* An iWARP QP is tied to its stream, and destroying it waits for the end of that. */
	cm->orphan_qp = qp_detach(vep, !cm->connection.via->iwarp);
	list_append(&cm->connection.via->rdmacm.orphans, &cm->orphan);
	timer_start(&connection->via->ia.timers, &cm->timer, ORPHAN_TIME_LIMIT, orphan_expire);
}
