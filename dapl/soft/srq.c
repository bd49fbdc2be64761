// SPDX-License-Identifier: BSD-2-Clause
/* The buffers of a shared receive queue. An EP takes one when a message begins. */
#include "dapl/soft/engine/state.h"

DAT_RETURN shared_queue_create(struct srq *srq)
{
	list_init(&soft_srq(srq)->starved);
	ia_share_lock(srq->obj.ia, (struct relatives){ .srq = srq });
	return shared_queue_resize(srq, srq->depth);
}

void shared_queue_destroy(struct srq *srq)
{
	queue_release(&soft_srq(srq)->buffers);
}

DAT_RETURN shared_queue_resize(struct srq *srq, uint32_t depth)
{
	if (!queue_reserve(&soft_srq(srq)->buffers, depth, srq->max_segments))
		return NO_MEMORY;
	srq->depth = depth;
	return DAT_SUCCESS;
}

uint32_t shared_queue_available(struct srq *srq)
{
	return queue_count(&soft_srq(srq)->buffers);
}

bool shared_queue_take(struct link *link)
{
	struct ep *ep = link->ep;
	struct soft_srq *shared = soft_srq(ep->srq);

	if (!queue_count(&shared->buffers)) {
		if (!list_linked(&link->starved))
			list_append(&shared->starved, &link->starved);
		return false;
	}

	const struct work *buffer = queue_oldest(&shared->buffers);

	memcpy(queue_vacant(&ep->receives), buffer, work_size(buffer->count));
	queue_push(&ep->receives);
	queue_pop(&shared->buffers);
	if (queue_count(&shared->buffers) < ep->srq->low_watermark)
		srq_fire_watermark(ep->srq);
	return true;
}

static DAT_RETURN post_locked(struct engine *engine, struct soft_srq *shared,
			      const struct request *request)
{
	struct srq *srq = &shared->srq;
	DAT_RETURN ret = srq_post_check(srq, request->count, request->segments);

	if (ret == DAT_SUCCESS)
		ret = segments_check(&engine->keys, srq->obj.ia, srq->pz, request);
	if (ret != DAT_SUCCESS)
		return ret;
	if (queue_count(&shared->buffers) >= srq->depth)
		return SRQ_IS_FULL;
	receive_fill(queue_vacant(&shared->buffers), NULL, request);
	queue_push(&shared->buffers);

	while (queue_count(&shared->buffers) && !list_empty(&shared->starved)) {
		struct link *link = list_first(&shared->starved, struct link, starved);

		list_remove(&link->starved);
		inbound_replay(link);
	}
	return DAT_SUCCESS;
}

DAT_RETURN shared_queue_post(DAT_SRQ_HANDLE srq_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie)
{
	struct srq *srq = srq_handle;

	if (!object_is(srq_handle, DAT_HANDLE_TYPE_SRQ))
		return BAD_HANDLE(SRQ);

	const struct visit visit = visit_begin(&srq->lock);
	const DAT_RETURN ret = post_locked(visit.slot->engine, soft_srq(srq),
					   &REQUEST(OP_RECEIVE, count, segments, cookie, 0, NULL));

	visit_end(visit);
	return ret;
}
