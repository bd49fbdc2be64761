// SPDX-License-Identifier: BSD-2-Clause
/* Shared receive queues. Their buffers complete in any order, so cookies wait in a pool. */
#include <errno.h>
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

/* Every buffer may complete on any of the EVDs, so each has room for them all. */
struct srq_claim {
	struct claim claim;
	unsigned qps;
	struct list link;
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
	list_init(&vsrq->claims);
	object_hold(&srq->pz->obj);

	const DAT_RETURN ret = srq->armed ? shared_queue_arm(srq) : DAT_SUCCESS;

	if (ret != DAT_SUCCESS)
		shared_queue_destroy(srq);
	return ret;
}

void shared_queue_destroy(struct srq *srq)
{
	struct verbs_srq *vsrq = verbs_srq(srq);

	if (srq->obj.holds)
		return;
	lock_acquire(&vsrq->lock);
	ibv_destroy_srq(vsrq->queue);
	while (vsrq->slots) {
		struct srq_slots *block = vsrq->slots;

		vsrq->slots = block->older;
		free(block);
	}
	lock_release(&vsrq->lock);
	pd_release(srq->pz);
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

DAT_RETURN shared_queue_resize(struct srq *srq, uint32_t depth)
{
	struct verbs_srq *vsrq = verbs_srq(srq);

	lock_acquire(&vsrq->lock);
	const DAT_RETURN ret = depth > vsrq->capacity ? grow(vsrq, depth) : DAT_SUCCESS;

	if (ret == DAT_SUCCESS)
		srq->depth = depth;
	lock_release(&vsrq->lock);

	list_for_each(struct srq_claim, shared, &vsrq->claims, link)
		cq_change_claim(&shared->claim, srq->depth);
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

static DAT_RETURN post_to_device(struct verbs_srq *vsrq, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
				 DAT_DTO_COOKIE cookie)
{
	const DAT_RETURN ret = srq_post_check(&vsrq->srq, count, segments);

	if (ret != DAT_SUCCESS)
		return ret;
	if (vsrq->posted >= vsrq->srq.depth)
		return SRQ_IS_FULL;

	const struct verbs_ia *via = verbs_ia(vsrq->srq.obj.ia);
	DAT_LMR_TRIPLET kept[SEGMENTS_MAX];
	struct srq_slot *slot = vsrq->free_slots;
	struct ibv_recv_wr wr = {
		.wr_id = (uintptr_t)slot | WR_SRQ_SLOT,
		.sg_list = (struct ibv_sge *)kept,
		.num_sge = segments_for_receive(
			via, kept, segments,
			(uint32_t)MIN(segments_length(segments, count), UINT32_MAX)),
	};
	struct ibv_recv_wr *refused;
	const int error = via->data_path.post_srq_recv(vsrq->queue, &wr, &refused);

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
	const DAT_RETURN ret = post_to_device(vsrq, count, segments, cookie);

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

static struct srq_claim *find_claim(const struct verbs_srq *vsrq, const struct verbs_evd *vevd)
{
	list_for_each(struct srq_claim, shared, &vsrq->claims, link)
		if (shared->claim.cq->vevd == vevd)
			return shared;
	return NULL;
}

DAT_RETURN shared_queue_join(struct verbs_srq *vsrq, struct verbs_evd *vevd, struct cq **out)
{
	struct srq_claim *shared = find_claim(vsrq, vevd);

	if (!shared) {
		shared = calloc(1, sizeof(*shared));

		const DAT_RETURN ret =
			shared ? cq_claim(vevd, vsrq->srq.depth, &shared->claim) : NO_MEMORY;

		if (ret != DAT_SUCCESS) {
			free(shared);
			return ret;
		}
		list_append(&vsrq->claims, &shared->link);
	}
	shared->qps++;
	object_hold(&vsrq->srq.obj);
	*out = shared->claim.cq;
	return DAT_SUCCESS;
}

void shared_queue_leave(struct verbs_srq *vsrq, const struct verbs_evd *vevd)
{
	struct srq_claim *shared = find_claim(vsrq, vevd);

	if (!--shared->qps) {
		cq_unclaim(&shared->claim);
		list_remove(&shared->link);
		free(shared);
	}
	if (object_release(&vsrq->srq.obj)) {
		shared_queue_destroy(&vsrq->srq);
		object_free(&vsrq->srq.obj, DAT_HANDLE_TYPE_SRQ);
	}
}
