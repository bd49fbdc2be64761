// SPDX-License-Identifier: BSD-2-Clause
/* Making, querying and freeing EPs. */
#include "dapl/core/ep.h"

#include <stdlib.h>

#include "dapl/core/api.h"
#include "dapl/core/lookup.h"
#include "dapl/core/srq.h"
#include "dapl/core/strict.h"

void ep_lock_queues(struct ep *ep)
{
	ia_lock_inner(ep_ia(ep), ep->requests.lock);
	ia_lock_inner(ep_ia(ep), ep->receives.lock);
}

void ep_unlock_queues(struct ep *ep)
{
	ia_unlock_inner(ep_ia(ep), ep->receives.lock);
	ia_unlock_inner(ep_ia(ep), ep->requests.lock);
}

void ep_set_lock(struct ep *ep, struct lock *lock)
{
	struct lock *former = ep->requests.lock;

	/* Until it is published, nobody can be using the queues' own. */
	ia_lock_inner(ep_ia(ep), former);
	ep->requests.lock = lock;
	ep->receives.lock = lock;
	ia_unlock_inner(ep_ia(ep), former);
}

void ep_gate_queues(struct ep *ep)
{
	ep->requests.open_depth = ep->state == DAT_EP_STATE_CONNECTED ? ep->requests.depth : 0;
	ep->receives.open_depth = ep->state != DAT_EP_STATE_DISCONNECTED ? ep->receives.depth : 0;
}

void ep_forget_peer(struct ep *ep)
{
	ep->remote = (union address){ .v6 = { 0 } };
	ep->peer_pid = 0;
	ep->carrier = NULL;
	ep->local_qualifier = 0;
	ep->remote_qualifier = 0;
	ep->peer_reads = INT32_MAX;
}

void ep_revoke_rmrs(struct ep *ep)
{
	list_for_each(struct rmr, rmr, &ep->scoped_rmrs, scoped)
		rmr_revoke(rmr);
}

static void ep_release(struct ep *ep)
{
	queue_release(&ep->requests);
	queue_release(&ep->receives);
	free(ep->counters_at_reset);
	object_free(&ep->obj, DAT_HANDLE_TYPE_EP);
}

DAT_RETURN ep_new(struct ia *ia, const struct ep_links *links, struct srq *srq,
		  const DAT_EP_ATTR *attr, struct ep **out)
{
	DAT_EP_ATTR settled;

	if (!ep_attr_settle(ia, srq, attr, &settled)) {
		if (settled.service_type == SERVICE_TYPE_UD && !ia->features.datagrams)
			return NOT_SUPPORTED;
		return srq ? BAD_ARGUMENT(7) : BAD_ARGUMENT(6);
	}
	if (!ia_has_room(ia, DAT_HANDLE_TYPE_EP, ia->attr.max_eps))
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEP);

	struct ep *ep = object_new(ia, DAT_HANDLE_TYPE_EP);

	if (!ep)
		return NO_MEMORY;
	ep->state = DAT_EP_STATE_UNCONNECTED;
	ep->requests.lock = &ep->requests.own_lock;
	ep->receives.lock = &ep->receives.own_lock;
	ep->srq = srq;
	ep_forget_peer(ep);
	ep->counts_buffers = srq != NULL;
	ep->soft_watermark = DAT_WATERMARK_INFINITE;
	ep->hard_watermark = DAT_WATERMARK_INFINITE;
	list_init(&ep->scoped_rmrs);
	list_init(&ep->lookups);

	const DAT_RETURN ret = ep_configure(ep, links, &settled);

	if (ret != DAT_SUCCESS) {
		ep_release(ep);
		return ret;
	}
	if (srq)
		list_append(&srq->eps, &ep->on_srq);
	object_publish(&ep->obj, DAT_HANDLE_TYPE_EP);
	*out = ep;
	return DAT_SUCCESS;
}

void ep_destroy(struct ep *ep)
{
	object_withdraw(&ep->obj);
	lookups_destroy(ep);
	ep_apply(ep, EP_FREE);
	ep_lock_queues(ep); /* waits out a post that was under way */
	ep->receives.open_depth = 0;
	ep_unlink(ep);
	ep_unlock_queues(ep);
	thread_cancel(ep_ia(ep), &ep->failure_task);
	list_remove(&ep->on_srq);
	ep_release(ep);
}

static DAT_RETURN create(struct ia *ia, const struct ep_links *links, struct srq *srq,
			 const DAT_EP_ATTR *attr, DAT_EP_HANDLE *out)
{
	DAT_RETURN ret = links->pz ? ep_links_check(ia, links) : BAD_HANDLE(PZ);
	struct ep *ep;

	if (ret != DAT_SUCCESS)
		return ret;
	if (!out)
		return srq ? BAD_ARGUMENT(8) : BAD_ARGUMENT(7);
	ret = ep_new(ia, links, srq, attr, &ep);
	if (ret == DAT_SUCCESS)
		*out = ep;
	return ret;
}

DAT_RETURN ep_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle, DAT_EVD_HANDLE receive_evd,
		     DAT_EVD_HANDLE request_evd, DAT_EVD_HANDLE connect_evd,
		     const DAT_EP_ATTR *attr, DAT_EP_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);
	const struct ep_links links = { pz_handle, receive_evd, request_evd, connect_evd };

	return ia ? create(ia, &links, NULL, attr, out) : BAD_HANDLE(IA);
}

DAT_RETURN ep_create_with_srq(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE pz_handle,
			      DAT_EVD_HANDLE receive_evd, DAT_EVD_HANDLE request_evd,
			      DAT_EVD_HANDLE connect_evd, DAT_SRQ_HANDLE srq_handle,
			      const DAT_EP_ATTR *attr, DAT_EP_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);
	const struct ep_links links = { pz_handle, receive_evd, request_evd, connect_evd };

	if (!ia)
		return BAD_HANDLE(IA);
	if (!object_belongs(srq_handle, DAT_HANDLE_TYPE_SRQ, ia))
		return BAD_HANDLE(SRQ);
	return create(ia, &links, srq_handle, attr, out);
}

DAT_RETURN ep_free(DAT_EP_HANDLE ep_handle)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);

	if (!ia)
		return BAD_HANDLE(EP);

	const DAT_RETURN ret = ep_check(ep_handle, EP_FREE);

	if (ret != DAT_SUCCESS)
		return ret;
	if (transport.fence && !transport.fence(ia, ep_handle))
		return BAD_STATE(EP_NOTREADY);
	ep_destroy(ep_handle);
	return DAT_SUCCESS;
}

DAT_RETURN ep_query(DAT_EP_HANDLE ep_handle, DAT_EP_PARAM_MASK mask, DAT_EP_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	struct ep *ep = ep_handle;

	if (!ia)
		return BAD_HANDLE(EP);
	if (!strict_allows_mask(ia, mask, DAT_EP_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);

	const struct ep_links links = ep_links_of(ep);

	*out = (DAT_EP_PARAM){
		.ia_handle = ia_public_handle(ia),
		.ep_state = ep->state,
		.comm = { ia->address.any.sa_family, SOCK_STREAM, IPPROTO_TCP },
		.local_ia_address_ptr = &ia->address.any,
		.local_port_qual = ep->local_qualifier,
		.remote_ia_address_ptr = &ep->remote.any,
		.remote_port_qual = ep->remote_qualifier,
		.pz_handle = links.pz,
		.recv_evd_handle = links.receive_evd,
		.request_evd_handle = links.request_evd,
		.connect_evd_handle = links.connect_evd,
		.srq_handle = ep->srq,
		.ep_attr = ep->attr,
	};
	out->ep_attr.max_rdma_read_out = MIN(ep->attr.max_rdma_read_out, ep->peer_reads);
	return DAT_SUCCESS;
}

static void ep_sync(struct ep *ep)
{
	if (transport.ep_sync)
		transport.ep_sync(ep);
}

DAT_RETURN ep_get_status(DAT_EP_HANDLE ep_handle, DAT_EP_STATE *state, DAT_BOOLEAN *receives_idle,
			 DAT_BOOLEAN *requests_idle)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	struct ep *ep = ep_handle;

	if (!ia)
		return BAD_HANDLE(EP);
	if (receives_idle || requests_idle)
		ep_sync(ep);
	if (state)
		*state = ep->state;
	if (receives_idle)
		*receives_idle = queue_count(&ep->receives) ? DAT_FALSE : DAT_TRUE;
	if (requests_idle)
		*requests_idle = queue_count(&ep->requests) ? DAT_FALSE : DAT_TRUE;
	return DAT_SUCCESS;
}

DAT_RETURN ep_recv_query(DAT_EP_HANDLE ep_handle, DAT_COUNT *allocated, DAT_COUNT *span)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	struct ep *ep = ep_handle;

	if (!ia)
		return BAD_HANDLE(EP);
	ep_sync(ep);

	/* Messages arrive in order, so the buffers span as many messages as there are buffers. */
	evd_lock(ep->receives.evd);
	const DAT_COUNT count = (DAT_COUNT)queue_count(&ep->receives);

	evd_unlock(ep->receives.evd);
	if (allocated)
		*allocated = count;
	if (span)
		*span = count;
	return DAT_SUCCESS;
}

static bool exceeds(uint32_t buffers, DAT_COUNT watermark)
{
	return watermark != DAT_WATERMARK_INFINITE && buffers > (uint32_t)watermark;
}

static void check_soft_watermark(struct ep *ep, uint32_t buffers)
{
	if (exceeds(buffers, ep->soft_watermark)) {
		ep->soft_watermark = DAT_WATERMARK_INFINITE;
		ia_post_async(ep_ia(ep), WATERMARK_EVENT, ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	}
}

static void check_hard_watermark(struct ep *ep, uint32_t buffers)
{
	if (exceeds(buffers, ep->hard_watermark))
		ep_fail_later(ep, "the EP held more receive buffers than its hard watermark");
}

void ep_check_watermarks(struct ep *ep, uint32_t buffers)
{
	check_soft_watermark(ep, buffers);
	check_hard_watermark(ep, buffers);
}

void ep_arm_watermarks(struct ep *ep, DAT_COUNT soft, DAT_COUNT hard)
{
	const bool armed = soft != DAT_WATERMARK_INFINITE || hard != DAT_WATERMARK_INFINITE;
	struct evd *evd = ep->receives.evd;

	if (armed != ep->watches_receives)
		evd_add_urgency(evd, armed ? 1 : -1);
	ep->watches_receives = armed;

	evd_lock(evd);
	ep->soft_watermark = soft;
	ep->hard_watermark = hard;
	ep->counts_buffers = armed || ep->srq;

	const uint32_t buffers = ep->uncollected + queue_count(&ep->receives);

	check_soft_watermark(ep, buffers);
	/* Without a connection to break, the first message will check. */
	if (ep_is_connected(ep))
		check_hard_watermark(ep, buffers);
	evd_unlock(evd);
}

DAT_RETURN ep_set_watermark(DAT_EP_HANDLE ep_handle, DAT_COUNT soft, DAT_COUNT hard)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	struct ep *ep = ep_handle;

	if (!ia)
		return BAD_HANDLE(EP);
	if (soft < DAT_WATERMARK_INFINITE)
		return BAD_ARGUMENT(2);
	if (hard < DAT_WATERMARK_INFINITE)
		return BAD_ARGUMENT(3);
	ep_sync(ep);
	ep->attr.srq_soft_hw = soft;
	ep_arm_watermarks(ep, soft, hard);
	return DAT_SUCCESS;
}
