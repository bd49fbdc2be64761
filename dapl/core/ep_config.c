// SPDX-License-Identifier: BSD-2-Clause
/* An EP's attributes, and its links to a PZ and to EVDs. */
#include "dapl/core/api.h"
#include "dapl/core/post.h"
#include "dapl/core/srq.h"

enum {
	DEFAULT_DEPTH = 256,
	DEFAULT_SEGMENTS = 4,
	DEFAULT_READS = 8
};

#define QOS_KNOWN 0xfU

#define ALLOWED(member, limit) ia_allows(ia, #member, attr.member, limits->limit)

DAT_EP_ATTR ep_attr_default(const struct ia *ia)
{
	const DAT_IA_ATTR *limits = &ia->attr;

	return (DAT_EP_ATTR){
		.max_recv_dtos = MIN(DEFAULT_DEPTH, limits->max_dto_per_ep),
		.max_request_dtos = MIN(DEFAULT_DEPTH, limits->max_dto_per_ep),
		.max_recv_iov = MIN(DEFAULT_SEGMENTS, limits->max_iov_segments_per_dto),
		.max_request_iov = MIN(DEFAULT_SEGMENTS, limits->max_iov_segments_per_dto),
		.max_rdma_read_in = MIN(DEFAULT_READS, limits->max_rdma_read_per_ep_in),
		.max_rdma_read_out = MIN(DEFAULT_READS, limits->max_rdma_read_per_ep_out),
	};
}

/* Not the EP's own maximum: DAPL's tools transfer more than they declare. */
static uint32_t size_limit(const struct ia *ia, const DAT_EP_ATTR *attr)
{
	return attr->service_type == SERVICE_TYPE_UD ? ia->features.mtu : ia->attr.max_message_size;
}

bool ep_attr_settle(const struct ia *ia, const struct srq *srq, const DAT_EP_ATTR *asked,
		    DAT_EP_ATTR *out)
{
	const DAT_IA_ATTR *limits = &ia->attr;
	DAT_EP_ATTR attr = asked ? *asked : ep_attr_default(ia);

	/* Programs clear the structure and set only what DAPL reads. */
	if (!attr.max_message_size)
		attr.max_message_size = size_limit(ia, &attr);
	if (!attr.max_rdma_size)
		attr.max_rdma_size = limits->max_rdma_size;
	if (!attr.max_rdma_read_iov)
		attr.max_rdma_read_iov =
			MIN(attr.max_request_iov, limits->max_iov_segments_per_rdma_read);
	if (!attr.max_rdma_write_iov)
		attr.max_rdma_write_iov =
			MIN(attr.max_request_iov, limits->max_iov_segments_per_rdma_write);
	if (srq)
		attr.max_recv_iov =
			MIN((DAT_COUNT)srq->max_segments, limits->max_iov_segments_per_dto);
	if (attr.srq_soft_hw <= 0)
		attr.srq_soft_hw = DAT_WATERMARK_INFINITE;
	attr.ep_transport_specific_count = 0;
	attr.ep_transport_specific = NULL;
	attr.ep_provider_specific_count = 0;
	attr.ep_provider_specific = NULL;
	*out = attr;

	return (attr.service_type == DAT_SERVICE_TYPE_RC ||
		(attr.service_type == SERVICE_TYPE_UD && ia->features.datagrams)) &&
	       !(attr.qos & ~QOS_KNOWN) &&
	       !((attr.recv_completion_flags | attr.request_completion_flags) &
		 ~COMPLETION_FLAGS_KNOWN) &&
	       ia_allows(ia, "max_message_size", attr.max_message_size, size_limit(ia, &attr)) &&
	       ALLOWED(max_rdma_size, max_rdma_size) && ALLOWED(max_recv_dtos, max_dto_per_ep) &&
	       ALLOWED(max_request_dtos, max_dto_per_ep) &&
	       ALLOWED(max_recv_iov, max_iov_segments_per_dto) &&
	       ALLOWED(max_request_iov, max_iov_segments_per_dto) &&
	       ALLOWED(max_rdma_read_iov, max_iov_segments_per_dto) &&
	       ALLOWED(max_rdma_write_iov, max_iov_segments_per_dto) &&
	       ALLOWED(max_rdma_read_in, max_rdma_read_per_ep_in) &&
	       ALLOWED(max_rdma_read_out, max_rdma_read_per_ep_out);
}

/* A change of 1 makes the queue one of the EVD's streams; -1 undoes that. */
static void count_stream(const struct work_queue *queue, bool solicited_only, int change)
{
	struct evd *evd = queue->evd;

	evd->users += (unsigned)change;
	evd_lock(evd);
	evd->streams += (unsigned)change;
	if (solicited_only)
		evd->solicited_streams += (unsigned)change;
	if (!(queue->refused_flags & DAT_COMPLETION_UNSIGNALLED_FLAG))
		evd->unsignalled_streams += (unsigned)change;
	evd_tell_transport(evd);
	evd_unlock(evd);
}

static void count_links(struct ep *ep, int change)
{
	if (ep->pz)
		ep->pz->users += (unsigned)change;
	if (object_survives(&ep->connect_evd->obj, ep->connect_serial))
		ep->connect_evd->users += (unsigned)change;
	count_stream(&ep->requests, false, change);
	count_stream(&ep->receives, ep->solicited_only, change);
	if (ep->watches_receives)
		evd_add_urgency(ep->receives.evd, change);
}

void ep_unlink(struct ep *ep)
{
	if (!ep->connect_evd)
		return;
	count_links(ep, -1);
	if (ep->srq)
		srq_forget_uncollected(ep);
}

static void set_limits(struct work_queue *queue, DAT_COUNT depth, DAT_COUNT segments,
		       DAT_COMPLETION_FLAGS flags)
{
	queue->depth = (uint32_t)depth;
	queue->max_segments = (uint32_t)segments;
	queue->refused_flags = ~COMPLETION_FLAGS_KNOWN | (~flags & DAT_COMPLETION_UNSIGNALLED_FLAG);
}

static DAT_RETURN configure_locked(struct ep *ep, const struct ep_links *links,
				   const DAT_EP_ATTR *attr)
{
	struct ia *ia = ep_ia(ep);
	const DAT_COUNT request_segments =
		MAX(MAX(attr->max_request_iov, 1),
		    MAX(attr->max_rdma_read_iov, attr->max_rdma_write_iov));
	/* An SRQ's EP takes no posts; its queue holds the buffer that it has taken. */
	const DAT_COUNT receive_depth = ep->srq ? 0 : attr->max_recv_dtos;
	const DAT_COUNT receive_segments =
		ep->srq ? (DAT_COUNT)ep->srq->max_segments : MAX(attr->max_recv_iov, 1);

	if (!queue_would_fit(&ep->receives, (uint32_t)receive_depth, (uint32_t)receive_segments) ||
	    (queue_count(&ep->receives) &&
	     attr->recv_completion_flags != ep->attr.recv_completion_flags))
		return BAD_STATE(EP_NOTREADY);
	if (!queue_reserve(&ep->requests, (uint32_t)attr->max_request_dtos,
			   (uint32_t)request_segments) ||
	    !queue_reserve(&ep->receives, (uint32_t)receive_depth, (uint32_t)receive_segments))
		return NO_MEMORY;

	ep_unlink(ep);
	ep->attr = *attr;
	ep->datagrams = attr->service_type == SERVICE_TYPE_UD;
	ep->size_limit = size_limit(ia, attr);
	ep->pz = links->pz;
	ep->connect_evd = links->connect_evd;
	ep->connect_serial = ep->connect_evd->obj.serial;
	ep->requests.evd = links->request_evd;
	ep->receives.evd = links->receive_evd;
	set_limits(&ep->requests, attr->max_request_dtos, request_segments,
		   attr->request_completion_flags);
	set_limits(&ep->receives, receive_depth, receive_segments, attr->recv_completion_flags);
	ep->solicited_only = ia->features.solicited_wait &&
			     (attr->recv_completion_flags & DAT_COMPLETION_SOLICITED_WAIT_FLAG);
	ep_gate_queues(ep);
	count_links(ep, 1);
	return DAT_SUCCESS;
}

/* Puts sinks in place of the EVDs that are missing, and has the transport choose the lock. */
static DAT_RETURN prepare_links(const struct ep *ep, struct ep_links *links)
{
	struct ia *ia = ep_ia(ep);
	struct evd *given = links->request_evd ? links->request_evd : links->receive_evd;
	DAT_RETURN ret =
		links->connect_evd ? DAT_SUCCESS : evd_sink_beside(ia, NULL, &links->connect_evd);

	if (ret == DAT_SUCCESS && !links->request_evd)
		ret = evd_sink_beside(ia, given, &links->request_evd);
	if (ret == DAT_SUCCESS && !links->receive_evd)
		ret = evd_sink_beside(ia, given, &links->receive_evd);
	if (ret == DAT_SUCCESS)
		ia_share_lock(ia, (struct relatives){ { links->request_evd, links->receive_evd },
						      ep->srq,
						      NULL });
	return ret;
}

DAT_RETURN ep_configure(struct ep *ep, const struct ep_links *given, const DAT_EP_ATTR *attr)
{
	const DAT_COUNT former_watermark = ep->attr.srq_soft_hw;
	struct ep_links links = *given;

	if (ep->srq && ep->srq->pz != links.pz && !ep_ia(ep)->features.srq_in_other_pz)
		return NOT_SUPPORTED;

	DAT_RETURN ret = prepare_links(ep, &links);

	if (ret != DAT_SUCCESS)
		return ret;
	ep_lock_queues(ep);
	ret = configure_locked(ep, &links, attr);
	ep_unlock_queues(ep);
	if (ret == DAT_SUCCESS && transport.share_lock)
		ep_set_lock(ep, links.request_evd->lock);
	/* The attribute is about an SRQ; other EPs may have left it unset. */
	if (ret == DAT_SUCCESS && ep->srq && attr->srq_soft_hw != former_watermark)
		ep_arm_watermarks(ep, attr->srq_soft_hw, ep->hard_watermark);
	return ret;
}

static bool evd_is_usable(const struct ia *ia, struct evd *evd, unsigned flags)
{
	return !evd || (object_belongs(evd, DAT_HANDLE_TYPE_EVD, ia) && (evd->flags & flags));
}

/* dapltest has the EPs of several opens of one name share a connection EVD. */
static bool is_siblings_connect_evd(const struct ia *ia, struct evd *evd)
{
	return object_is(evd, DAT_HANDLE_TYPE_EVD) && evd->obj.provider == ia->obj.provider &&
	       (evd->flags & DAT_EVD_CONNECTION_FLAG) && !evd_takes_completions(evd);
}

DAT_RETURN ep_links_check(const struct ia *ia, const struct ep_links *links)
{
	if (links->pz && !object_belongs(links->pz, DAT_HANDLE_TYPE_PZ, ia))
		return BAD_HANDLE(PZ);
	if (!evd_is_usable(ia, links->receive_evd, DAT_EVD_DTO_FLAG))
		return BAD_HANDLE(EVD_RECV);
	if (!evd_is_usable(ia, links->request_evd, EVD_COMPLETION_FLAGS))
		return BAD_HANDLE(EVD_REQUEST);
	if (!evd_is_usable(ia, links->connect_evd, DAT_EVD_CONNECTION_FLAG) &&
	    !is_siblings_connect_evd(ia, links->connect_evd))
		return BAD_HANDLE(EVD_CONN);
	return DAT_SUCCESS;
}

static struct evd *unless_sink(struct evd *evd)
{
	return evd->discards ? NULL : evd;
}

struct ep_links ep_links_of(const struct ep *ep)
{
	return (struct ep_links){ ep->pz, unless_sink(ep->receives.evd),
				  unless_sink(ep->requests.evd), unless_sink(ep->connect_evd) };
}

#define MODIFIABLE                                                                                 \
	(DAT_EP_FIELD_PZ_HANDLE | DAT_EP_FIELD_RECV_EVD_HANDLE | DAT_EP_FIELD_REQUEST_EVD_HANDLE | \
	 DAT_EP_FIELD_CONNECT_EVD_HANDLE | DAT_EP_FIELD_EP_ATTR_ALL)

#define TAKE(field, to, from) ((to) = mask & DAT_EP_FIELD_##field ? (from) : (to))
#define TAKE_ATTR(field, member) TAKE(EP_ATTR_##field, attr->member, param->ep_attr.member)

static void take_masked(DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param, struct ep_links *links,
			DAT_EP_ATTR *attr)
{
	TAKE(PZ_HANDLE, links->pz, param->pz_handle);
	TAKE(RECV_EVD_HANDLE, links->receive_evd, param->recv_evd_handle);
	TAKE(REQUEST_EVD_HANDLE, links->request_evd, param->request_evd_handle);
	TAKE(CONNECT_EVD_HANDLE, links->connect_evd, param->connect_evd_handle);
	TAKE_ATTR(SERVICE_TYPE, service_type);
	TAKE_ATTR(MAX_MESSAGE_SIZE, max_message_size);
	TAKE_ATTR(MAX_RDMA_SIZE, max_rdma_size);
	TAKE_ATTR(QOS, qos);
	TAKE_ATTR(RECV_COMPLETION_FLAGS, recv_completion_flags);
	TAKE_ATTR(REQUEST_COMPLETION_FLAGS, request_completion_flags);
	TAKE_ATTR(MAX_RECV_DTOS, max_recv_dtos);
	TAKE_ATTR(MAX_REQUEST_DTOS, max_request_dtos);
	TAKE_ATTR(MAX_RECV_IOV, max_recv_iov);
	TAKE_ATTR(MAX_REQUEST_IOV, max_request_iov);
	TAKE_ATTR(MAX_RDMA_READ_IN, max_rdma_read_in);
	TAKE_ATTR(MAX_RDMA_READ_OUT, max_rdma_read_out);
	TAKE_ATTR(SRQ_SOFT_HW, srq_soft_hw);
	TAKE_ATTR(MAX_RDMA_READ_IOV, max_rdma_read_iov);
	TAKE_ATTR(MAX_RDMA_WRITE_IOV, max_rdma_write_iov);
}

DAT_RETURN ep_modify(DAT_EP_HANDLE ep_handle, DAT_EP_PARAM_MASK mask, const DAT_EP_PARAM *param)
{
	struct ia *ia LOCKED = ia_enter(ep_handle, DAT_HANDLE_TYPE_EP);
	struct ep *ep = ep_handle;

	if (!ia)
		return BAD_HANDLE(EP);
	if (mask & ~MODIFIABLE)
		return BAD_ARGUMENT(2);
	if (!param)
		return BAD_ARGUMENT(3);

	struct ep_links links = ep_links_of(ep);
	DAT_EP_ATTR attr = ep->attr;
	const DAT_RETURN ret = ep_check(ep, EP_MODIFY);

	if (ret != DAT_SUCCESS)
		return ret;
	take_masked(mask, param, &links, &attr);

	const DAT_COUNT watermark = attr.srq_soft_hw;

	if (ep_links_check(ia, &links) != DAT_SUCCESS || (ep->pz && !links.pz) ||
	    !ep_attr_settle(ia, ep->srq, &attr, &attr))
		return BAD_ARGUMENT(3);
	/* Settling reads 0 as no watermark, but dat_ep_set_watermark may have set it to that. */
	if (watermark == ep->attr.srq_soft_hw)
		attr.srq_soft_hw = watermark;
	/* A service point has promised this EP, zone and all. */
	if (attr.service_type != ep->attr.service_type && ep->state != DAT_EP_STATE_UNCONNECTED)
		return ep_state_error(ep->state);
	if (links.pz != ep->pz && ep->state != DAT_EP_STATE_UNCONNECTED &&
	    ep->state != DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING)
		return ep_state_error(ep->state);
	return ep_configure(ep, &links, &attr);
}
