// SPDX-License-Identifier: BSD-2-Clause
/* Opening a device, what it can do, and its asynchronous events. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "dapl/verbs/verbs.h"
#include "dat/common/log.h"

enum {
	/* What rdma_cm leaves of a request's private data. */
	INFINIBAND_PRIVATE_DATA = 56,
	/* What a byte can count, less the enhanced MPA header and a reject's, in whole words. */
	IWARP_PRIVATE_DATA = 244,
	/* The kernel's software iWARP, which never raises an event for a solicited message. */
	SIW_VENDOR = 0x626d74,
	/* Soft-RoCE, which checks an SRQ's buffers against the PD of the QP, and for which 7
	 * retries are endless. */
	RXE_VENDOR = 0xffffff,
	/* rdma_cm counts reads in a byte, and keeps 255 to mean "the most". */
	READS_MAX = 254,
};

void device_lost(struct verbs_ia *via, const char *reason)
{
	struct ia *ia = &via->ia;

	if (via->dead)
		return;
	via->dead = true;
	log_error("%s: %s; close the IA, and open it again once the device is back", ia_name(ia),
		  reason);
	ia_post_async(ia, DAT_ASYNC_ERROR_IA_CATASTROPHIC, ia_public_handle(ia),
		      DAT_IA_CATASTROPHIC_ERROR);
	list_for_each(struct ep, ep, &ia->objects[DAT_HANDLE_TYPE_EP], obj.link)
		ep_report(ep, EP_FAILED, reason);
}

static void handle_qp_event(const struct ibv_async_event *event)
{
	struct verbs_ep *vep = event->element.qp->qp_context;

	if (!vep)
		return;
	/* Data has overtaken the last message of the handshake. */
	if (event->event_type == IBV_EVENT_COMM_EST)
		rdma_notify(vep->connection->id, IBV_EVENT_COMM_EST);
	else
		ep_report(&vep->ep, EP_FAILED, ibv_event_type_str(event->event_type));
}

static void handle_async_event(struct verbs_ia *via, const struct ibv_async_event *event)
{
	struct ia *ia = &via->ia;

	switch (event->event_type) {
	case IBV_EVENT_QP_FATAL:
	case IBV_EVENT_QP_REQ_ERR:
	case IBV_EVENT_QP_ACCESS_ERR:
	case IBV_EVENT_COMM_EST:
		handle_qp_event(event);
		break;
	case IBV_EVENT_CQ_ERR:
		log_error(
			"%s: the device's completion queue overflowed; make the EVD longer or dequeue sooner",
			ia_name(ia));
		ia_post_async(ia, DAT_ASYNC_ERROR_EVD_OVERFLOW, event->element.cq->cq_context,
			      DAT_EVD_OVERFLOW_ERROR);
		break;
	case IBV_EVENT_SRQ_LIMIT_REACHED:
		srq_fire_watermark(event->element.srq->srq_context);
		break;
	case IBV_EVENT_SRQ_ERR:
		((struct srq *)event->element.srq->srq_context)->failed = true;
		ia_post_async(ia, DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR,
			      event->element.srq->srq_context, DAT_SRQ_TRANSFER_TO_ERROR);
		break;
	case IBV_EVENT_DEVICE_FATAL:
		device_lost(via, "the RDMA device has failed or was removed");
		break;
	case IBV_EVENT_PORT_ERR:
		if (event->element.port_num == via->port)
			log_warn("%s: the port has gone down; check the cable and the link",
				 ia_name(ia));
		break;
	default:
		log_trace("%s: %s", ia_name(ia), ibv_event_type_str(event->event_type));
	}
}

static void async_ready(struct watch *watch, uint32_t events)
{
	struct verbs_ia *via = container_of(watch, struct verbs_ia, async_watch);
	struct ibv_async_event event;

	(void)events;
	while (!ibv_get_async_event(via->context, &event)) {
		/* First, as destroying the QP waits for this. The IA's lock keeps the pointers
		 * good. */
		ibv_ack_async_event(&event);
		handle_async_event(via, &event);
	}
	if (errno == EAGAIN || errno == EINTR)
		return;
	poller_remove(&via->ia.poller, watch);
	device_lost(via, "the RDMA device was removed");
}

/* No capability flag says so. */
static bool can_resize_cq(struct ibv_context *context)
{
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	const bool can = cq && !ibv_resize_cq(cq, 2 * cq->cqe + 1);

	if (cq)
		ibv_destroy_cq(cq);
	return can;
}

/*
 * siw's library refuses a queue that the kernel has mapped at offset 0x90000, which it takes for a
 * mark of failure. A first CQ that reaches past there keeps all others clear of it.
 */
static int avoid_siw_offset(struct verbs_ia *via)
{
	enum {
		ENTRIES = 32768
	};

	via->placeholder = ibv_create_cq(via->context, ENTRIES, NULL, NULL, 0);
	return via->placeholder ? 0 : errno;
}

static void describe_limits(struct verbs_ia *via, const struct ibv_device_attr *device,
			    const struct ibv_port_attr *port)
{
	DAT_IA_ATTR *attr = &via->ia.attr;
	const DAT_COUNT segments = MIN(device->max_sge, SEGMENTS_MAX);
	const DAT_COUNT reads_in = MIN(device->max_qp_rd_atom, READS_MAX);
	const DAT_COUNT reads_out = MIN(device->max_qp_init_rd_atom, READS_MAX);
	char *minor;

	*attr = (DAT_IA_ATTR){
		.hardware_version_major = device->hw_ver,
		.max_eps = device->max_qp,
		.max_dto_per_ep = device->max_qp_wr - EXTRA_SEND_ENTRIES,
		.max_rdma_read_per_ep_in = reads_in,
		.max_rdma_read_per_ep_out = reads_out,
		.max_evds = device->max_cq,
		.max_iov_segments_per_dto = segments,
		.max_lmrs = device->max_mr,
		.max_lmr_block_size = (DAT_SEG_LENGTH)MIN(device->max_mr_size, UINT32_MAX),
		.max_pzs = device->max_pd,
		.max_message_size = port->max_msg_sz,
		.max_rdma_size = port->max_msg_sz,
		.max_rmrs = via->has_windows ? device->max_mw : device->max_mr,
		.max_srqs = device->max_srq,
		.max_ep_per_srq = device->max_srq ? device->max_qp : 0,
		.max_recv_per_srq = device->max_srq_wr,
		.max_iov_segments_per_rdma_read =
			device->max_sge_rd ? MIN(device->max_sge_rd, segments) : segments,
		.max_iov_segments_per_rdma_write = segments,
		.max_rdma_read_in = device->max_res_rd_atom,
		.max_rdma_read_out = (DAT_COUNT)MIN((int64_t)reads_out * device->max_qp, INT32_MAX),
		.max_rdma_read_per_ep_in_guaranteed =
			(int64_t)reads_in * device->max_qp <= device->max_res_rd_atom,
		.max_rdma_read_per_ep_out_guaranteed = DAT_TRUE,
		/* Verbs can count from zero only in memory that starts on a page boundary. */
		.zb_supported = DAT_FALSE,
	};
	attr->firmware_version_major = (DAT_UINT32)strtoul(device->fw_ver, &minor, 10);
	attr->firmware_version_minor = *minor == '.' ? (DAT_UINT32)strtoul(minor + 1, NULL, 10) : 0;
	snprintf(attr->adapter_name, sizeof(attr->adapter_name), "%s",
		 ibv_get_device_name(via->context->device));
	snprintf(attr->vendor_name, sizeof(attr->vendor_name), "vendor 0x%06x, part %u",
		 device->vendor_id, device->vendor_part_id);
}

static int describe(struct verbs_ia *via)
{
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	int error = ibv_query_device(via->context, &device);

	if (!error)
		error = ibv_query_port(via->context, via->port, &port);
	if (!error && device.vendor_id == SIW_VENDOR)
		error = avoid_siw_offset(via);
	if (error)
		return error;

	const unsigned flags = device.device_cap_flags;
	const bool ethernet = port.link_layer == IBV_LINK_LAYER_ETHERNET;

	via->iwarp = via->context->device->transport_type == IBV_TRANSPORT_IWARP;
	via->has_windows = (flags & IBV_DEVICE_MEM_WINDOW) && device.max_mw;
	via->can_resize_cq = can_resize_cq(via->context);
	via->most_retries = device.vendor_id == RXE_VENDOR ? 6 : 7;
	via->max_cq_entries = (uint32_t)device.max_cqe;
	describe_limits(via, &device, &port);
	via->ia.features = (struct features){
		.fabric = via->iwarp ? "iWARP"
			  : ethernet ? "RoCE"
				     : "InfiniBand",
		.mtu = 128U << port.active_mtu,
		.private_data_max = via->iwarp ? IWARP_PRIVATE_DATA : INFINIBAND_PRIVATE_DATA,
		.srq_segments_max = MIN(device.max_srq_sge, SEGMENTS_MAX),
		.immediate_data = !via->iwarp,
		.atomics = device.atomic_cap != IBV_ATOMIC_NONE,
		.ep_scoped_rmrs = via->has_windows && (flags & (IBV_DEVICE_MEM_WINDOW_TYPE_2A |
								IBV_DEVICE_MEM_WINDOW_TYPE_2B)),
		.invalidate = flags & IBV_DEVICE_MEM_MGT_EXTENSIONS,
		.srq_growth = flags & IBV_DEVICE_SRQ_RESIZE,
		.srq_in_other_pz = device.max_srq && device.vendor_id != RXE_VENDOR,
		.late_receive = !via->iwarp && via->options.rnr_retry_count == RETRY_FOR_EVER,
		.write_placed = !via->iwarp,
		.read_needs_remote_write = via->iwarp,
		.solicited_wait = device.vendor_id != SIW_VENDOR,
	};
	return 0;
}

static int watch_device(struct verbs_ia *via)
{
	via->cm_watch = (struct watch){ via->channel->fd, cm_ready };
	via->async_watch = (struct watch){ via->context->async_fd, async_ready };
	if (fd_set_nonblocking(via->cm_watch.fd) || fd_set_nonblocking(via->async_watch.fd))
		return errno;

	const int error = poller_add(&via->ia.poller, &via->cm_watch, EPOLLIN);

	return error ? error : poller_add(&via->ia.poller, &via->async_watch, EPOLLIN);
}

static DAT_RETURN open_context(struct verbs_ia *via)
{
	const char *device = ibv_get_device_name(via->anchor->verbs->device);

	via->port = via->anchor->port_num;
	via->context = ibv_open_device(via->anchor->verbs->device);

	if (!via->context)
		return system_failure(errno, "open %s on %s", ia_name(&via->ia), device);

	int error = describe(via);

	if (!error)
		error = watch_device(via);
	if (error)
		return system_failure(error, "open %s on %s", ia_name(&via->ia), device);
	return DAT_SUCCESS;
}

DAT_RETURN device_open(struct ia *ia, const struct parameters *parameters)
{
	struct verbs_ia *via = verbs_ia(ia);

	list_init(&via->orphans);

	DAT_RETURN ret = port_bind(via, parameters);

	if (ret == DAT_SUCCESS)
		ret = open_context(via);
	if (ret != DAT_SUCCESS)
		device_close(ia);
	return ret;
}

void device_close(struct ia *ia)
{
	struct verbs_ia *via = verbs_ia(ia);

	cm_reap_orphans(via);
	if (via->placeholder)
		ibv_destroy_cq(via->placeholder);
	if (via->context)
		ibv_close_device(via->context);
	if (via->anchor)
		rdma_destroy_id(via->anchor);
	if (via->channel) {
		fd_disown(via->channel->fd);
		rdma_destroy_event_channel(via->channel);
	}
}
