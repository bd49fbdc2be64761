// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/srq.h"

#include "dapl/core/api.h"
#include "dapl/core/strict.h"

void srq_completion_collected(struct ep *ep, uint32_t ep_serial)
{
	if (!object_survives(&ep->obj, ep_serial))
		return;
	ep->uncollected--;
	ep->srq->uncollected--;
}

void srq_forget_uncollected(struct ep *ep)
{
	struct evd *evd = ep->receives.evd;

	evd_lock(evd);
	for (uint32_t at = evd->head; ep->uncollected && at != evd->tail; at++) {
		struct event *event = &evd->ring[at & evd->mask];

		if (event->has_more && event->srq_ep_serial == ep->obj.serial)
			event->srq_ep_serial = 0;
	}
	ep->srq->uncollected -= ep->uncollected;
	ep->uncollected = 0;
	evd_unlock(evd);
}

void srq_fire_watermark(struct srq *srq)
{
	if (!srq->armed)
		return;
	srq->armed = false;
	ia_post_async(srq->obj.ia, WATERMARK_EVENT, srq, DAT_SRQ_LOW_WATERMARK_EVENT);
}

static DAT_RETURN arm(struct srq *srq, uint32_t watermark)
{
	const uint32_t former = srq->low_watermark;

	srq->low_watermark = watermark;

	const DAT_RETURN ret = transport.srq_arm ? transport.srq_arm(srq) : DAT_SUCCESS;

	if (ret == DAT_SUCCESS)
		srq->armed = watermark > 0;
	else
		srq->low_watermark = former;
	return ret;
}

static uint32_t count_available(struct srq *srq)
{
	list_for_each(struct ep, ep, &srq->eps, on_srq)
		evd_refresh(ep->receives.evd);
	return transport.srq_available(srq);
}

static uint32_t count_taken(const struct srq *srq)
{
	uint32_t taken = srq->uncollected;

	list_for_each(const struct ep, ep, &srq->eps, on_srq)
		taken += queue_count(&ep->receives);
	return taken;
}

void srq_destroy(struct srq *srq)
{
	object_withdraw(&srq->obj);
	ia_lock_inner(srq->obj.ia, srq->lock);
	transport.srq_fini(srq);
	ia_unlock_inner(srq->obj.ia, srq->lock);
	srq->pz->users--;
	object_free(&srq->obj, DAT_HANDLE_TYPE_SRQ);
}

DAT_RETURN srq_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle, DAT_SRQ_ATTR *attr,
		      DAT_SRQ_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return BAD_HANDLE(IA);
	if (!object_belongs(pz_handle, DAT_HANDLE_TYPE_PZ, ia))
		return BAD_HANDLE(PZ);
	if (!ia->attr.max_srqs)
		return NOT_SUPPORTED;
	if (!attr || attr->max_recv_dtos < 1 ||
	    !ia_allows(ia, "max_recv_dtos", attr->max_recv_dtos, ia->attr.max_recv_per_srq) ||
	    !ia_allows(ia, "max_recv_iov", attr->max_recv_iov, ia->features.srq_segments_max) ||
	    attr->low_watermark < 0 || attr->low_watermark > attr->max_recv_dtos)
		return BAD_ARGUMENT(3);
	if (!out)
		return BAD_ARGUMENT(4);
	if (!ia_has_room(ia, DAT_HANDLE_TYPE_SRQ, ia->attr.max_srqs))
		return SRQ_IS_FULL;

	struct srq *srq = object_new(ia, DAT_HANDLE_TYPE_SRQ);

	if (!srq)
		return NO_MEMORY;
	srq->pz = pz_handle;
	srq->lock = &ia->lock;
	srq->depth = (uint32_t)attr->max_recv_dtos;
	srq->max_segments = (uint32_t)attr->max_recv_iov;
	srq->low_watermark = (uint32_t)attr->low_watermark;
	srq->armed = srq->low_watermark > 0;
	list_init(&srq->eps);

	const DAT_RETURN ret = transport.srq_init(srq);

	if (object_finish(&srq->obj, DAT_HANDLE_TYPE_SRQ, ret, out) != DAT_SUCCESS)
		return ret;
	srq->pz->users++;
	/* It is empty, and so below any watermark. */
	srq_fire_watermark(srq);
	return DAT_SUCCESS;
}

DAT_RETURN srq_query(DAT_SRQ_HANDLE srq_handle, DAT_SRQ_PARAM_MASK mask, DAT_SRQ_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(srq_handle, DAT_HANDLE_TYPE_SRQ);
	struct srq *srq = srq_handle;

	if (!ia)
		return BAD_HANDLE(SRQ);
	if (!strict_allows_mask(ia, mask, DAT_SRQ_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);

	ia_lock_inner(ia, srq->lock);
	const uint32_t available = count_available(srq);

	*out = (DAT_SRQ_PARAM){
		.ia_handle = ia_public_handle(ia),
		.srq_state = srq->failed ? DAT_SRQ_STATE_ERROR : DAT_SRQ_STATE_OPERATIONAL,
		.pz_handle = srq->pz,
		.max_recv_dtos = (DAT_COUNT)srq->depth,
		.max_recv_iov = (DAT_COUNT)srq->max_segments,
		.low_watermark = (DAT_COUNT)srq->low_watermark,
		.available_dto_count = (DAT_COUNT)available,
		.outstanding_dto_count = (DAT_COUNT)(available + count_taken(srq)),
	};
	ia_unlock_inner(ia, srq->lock);
	return DAT_SUCCESS;
}

DAT_RETURN srq_resize(DAT_SRQ_HANDLE srq_handle, DAT_COUNT depth)
{
	struct ia *ia LOCKED = ia_enter(srq_handle, DAT_HANDLE_TYPE_SRQ);
	struct srq *srq = srq_handle;

	if (!ia)
		return BAD_HANDLE(SRQ);
	if (depth < 1 || !ia_allows(ia, "max_recv_dtos", depth, ia->attr.max_recv_per_srq))
		return BAD_ARGUMENT(2);

	ia_lock_inner(ia, srq->lock);
	const uint32_t available = count_available(srq);
	const DAT_RETURN ret =
		(uint32_t)depth < MAX(available + count_taken(srq), srq->low_watermark)
			? BAD_STATE(SRQ_IN_USE)
			: transport.srq_resize(srq, (uint32_t)depth);

	ia_unlock_inner(ia, srq->lock);
	return ret;
}

DAT_RETURN srq_set_lw(DAT_SRQ_HANDLE srq_handle, DAT_COUNT watermark)
{
	struct ia *ia LOCKED = ia_enter(srq_handle, DAT_HANDLE_TYPE_SRQ);
	struct srq *srq = srq_handle;

	if (!ia)
		return BAD_HANDLE(SRQ);
	if ((uint32_t)watermark > srq->depth)
		return BAD_ARGUMENT(2);

	ia_lock_inner(ia, srq->lock);
	const DAT_RETURN ret = arm(srq, (uint32_t)watermark);

	if (ret == DAT_SUCCESS && count_available(srq) < srq->low_watermark)
		srq_fire_watermark(srq);
	ia_unlock_inner(ia, srq->lock);
	return ret;
}

DAT_RETURN srq_free(DAT_SRQ_HANDLE srq_handle)
{
	struct ia *ia LOCKED = ia_enter(srq_handle, DAT_HANDLE_TYPE_SRQ);
	struct srq *srq = srq_handle;

	if (!ia)
		return BAD_HANDLE(SRQ);
	if (!list_empty(&srq->eps))
		return BAD_STATE(SRQ_IN_USE);
	srq_destroy(srq);
	return DAT_SUCCESS;
}
