// SPDX-License-Identifier: BSD-2-Clause
/* Shared receive queues. Their buffers complete in any order, so cookies wait in a pool. */
#include <errno.h>
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

enum {
	EP_BUCKETS = 256
};

/* The device holds pointers to slots, so the pool grows by blocks that never move. */
struct srq_slots {
	struct srq_slots *older;
	struct srq_slot slots[];
};

static struct srq_slots *slots_new(uint32_t count)
{
	return malloc(sizeof(struct srq_slots) + count * sizeof(struct srq_slot));
}

static void slots_add(struct verbs_srq *vsrq, struct srq_slots *block, uint32_t count)
{
	block->older = vsrq->slots;
	vsrq->slots = block;
	vsrq->capacity += count;
	while (count--) {
		block->slots[count] =
			(struct srq_slot){ .next_free = vsrq->free_slots, .owner = vsrq };
		vsrq->free_slots = &block->slots[count];
	}
}

DAT_RETURN shared_queue_arm(struct srq *srq)
{
	struct ibv_srq_attr attr = { .srq_limit = srq->low_watermark };
	const int error = ibv_modify_srq(verbs_srq(srq)->queue, &attr, IBV_SRQ_LIMIT);

	return error ? system_failure(error, "set the watermark of an SRQ") : DAT_SUCCESS;
}

DAT_RETURN shared_queue_create(struct srq *srq)
{
	struct verbs_srq *vsrq = verbs_srq(srq);
	struct ibv_srq_init_attr attr = {
		.srq_context = srq,
		.attr = { .max_wr = srq->depth, .max_sge = MAX(srq->max_segments, 1) },
	};
	struct srq_slots *block = slots_new(srq->depth);

	if (!block)
		return NO_MEMORY;
	vsrq->queue = ibv_create_srq(pd_of(srq->pz), &attr);
	if (!vsrq->queue) {
		const int error = errno;

		free(block);
		return system_failure(error, "make a shared receive queue of %u", srq->depth);
	}
	slots_add(vsrq, block, srq->depth);

	const DAT_RETURN ret = srq->armed ? shared_queue_arm(srq) : DAT_SUCCESS;

	if (ret != DAT_SUCCESS)
		shared_queue_destroy(srq);
	return ret;
}

void shared_queue_destroy(struct srq *srq)
{
	struct verbs_srq *vsrq = verbs_srq(srq);

	cm_reap_orphans(verbs_ia(srq->obj.ia));
	lock_acquire(&vsrq->lock);
	ibv_destroy_srq(vsrq->queue);
	while (vsrq->slots) {
		struct srq_slots *block = vsrq->slots;

		vsrq->slots = block->older;
		free(block);
	}
	lock_release(&vsrq->lock);
}

static DAT_RETURN grow(struct verbs_srq *vsrq, uint32_t depth)
{
	struct ibv_srq_attr attr = { .max_wr = depth };

	if (!vsrq->srq.obj.ia->features.srq_growth)
		return NOT_SUPPORTED;

	struct srq_slots *block = slots_new(depth - vsrq->capacity);
	const int error = block ? ibv_modify_srq(vsrq->queue, &attr, IBV_SRQ_MAX_WR) : ENOMEM;

	if (error) {
		free(block);
		return system_failure(error, "grow a shared receive queue to %u", depth);
	}
	slots_add(vsrq, block, depth - vsrq->capacity);
	return DAT_SUCCESS;
}

static void make_cq_room(struct verbs_evd *vevd, const struct srq *srq)
{
	vevd->srq_entries = MAX(vevd->srq_entries, srq->depth);
	cq_adjust(&vevd->evd);
}

DAT_RETURN shared_queue_resize(struct srq *srq, uint32_t depth)
{
	struct verbs_srq *vsrq = verbs_srq(srq);

	lock_acquire(&vsrq->lock);
	const DAT_RETURN ret = depth > vsrq->capacity ? grow(vsrq, depth) : DAT_SUCCESS;

	if (ret == DAT_SUCCESS)
		srq->depth = depth;
	lock_release(&vsrq->lock);

	list_for_each(struct ep, ep, &srq->eps, on_srq) {
		evd_lock(ep->receives.evd);
		make_cq_room(verbs_evd(ep->receives.evd), srq);
		evd_unlock(ep->receives.evd);
	}
	return ret;
}

/* A buffer that a message is still filling counts too: the device does not say which that is. */
uint32_t shared_queue_available(struct srq *srq)
{
	struct verbs_srq *vsrq = verbs_srq(srq);

	lock_acquire(&vsrq->lock);
	const uint32_t posted = vsrq->posted;

	lock_release(&vsrq->lock);
	return posted;
}

static DAT_RETURN post_locked(struct verbs_srq *vsrq, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			      DAT_DTO_COOKIE cookie)
{
	const DAT_RETURN ret = srq_post_check(&vsrq->srq, count, segments);

	if (ret != DAT_SUCCESS)
		return ret;
	if (vsrq->posted >= vsrq->srq.depth)
		return SRQ_IS_FULL;

	DAT_LMR_TRIPLET kept[SEGMENTS_MAX];
	struct srq_slot *slot = vsrq->free_slots;
	struct ibv_recv_wr wr = {
		.wr_id = (uintptr_t)slot | WR_SRQ_SLOT,
		.sg_list = (struct ibv_sge *)kept,
		.num_sge = segments_for_receive(
			kept, segments,
			(uint32_t)MIN(segments_length(segments, count), UINT32_MAX)),
	};
	struct ibv_recv_wr *refused;
	const int error = ibv_post_srq_recv(vsrq->queue, &wr, &refused);

	if (error)
		return post_failure(NULL, error);
	/* Its completion may be polled already, but cannot take the lock before this is done. */
	vsrq->free_slots = slot->next_free;
	slot->cookie = cookie;
	vsrq->posted++;
	return DAT_SUCCESS;
}

DAT_RETURN shared_queue_post(DAT_SRQ_HANDLE srq_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie)
{
	struct verbs_srq *vsrq = srq_handle;

	if (!object_is(srq_handle, DAT_HANDLE_TYPE_SRQ))
		return BAD_HANDLE(SRQ);
	lock_acquire(&vsrq->lock);
	const DAT_RETURN ret = post_locked(vsrq, count, segments, cookie);

	lock_release(&vsrq->lock);
	return ret;
}

DAT_DTO_COOKIE shared_queue_release(struct srq_slot *slot)
{
	struct verbs_srq *vsrq = slot->owner;

	lock_acquire(&vsrq->lock);
	const DAT_DTO_COOKIE cookie = slot->cookie;

	slot->next_free = vsrq->free_slots;
	vsrq->free_slots = slot;
	vsrq->posted--;
	lock_release(&vsrq->lock);
	return cookie;
}

static struct verbs_ep **chain_position(const struct verbs_evd *vevd, uint32_t qp_number)
{
	struct verbs_ep **position = &vevd->srq_eps[qp_number % EP_BUCKETS];

	while (*position && (*position)->qp_number != qp_number)
		position = &(*position)->next_on_srq_chain;
	return position;
}

bool srq_eps_add(struct verbs_evd *vevd, struct verbs_ep *vep)
{
	if (!vevd->srq_eps)
		vevd->srq_eps = calloc(EP_BUCKETS, sizeof(struct verbs_ep *));
	if (!vevd->srq_eps)
		return false;
	vep->next_on_srq_chain = NULL;
	*chain_position(vevd, vep->qp_number) = vep;
	make_cq_room(vevd, vep->ep.srq);
	return true;
}

void srq_eps_remove(struct verbs_evd *vevd, struct verbs_ep *vep)
{
	if (srq_eps_find(vevd, vep->qp_number) == vep)
		*chain_position(vevd, vep->qp_number) = vep->next_on_srq_chain;
}

struct verbs_ep *srq_eps_find(const struct verbs_evd *vevd, uint32_t qp_number)
{
	return vevd->srq_eps ? *chain_position(vevd, qp_number) : NULL;
}
