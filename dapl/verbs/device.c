// SPDX-License-Identifier: BSD-2-Clause
/* Opening a device, and saying what it can do. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "dapl/verbs/cm/cm.h"

enum {
	/* rdma_cm counts reads in a byte, and keeps 255 to mean "the most". */
	READS_MAX = 254,
};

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
	const DAT_COUNT segments = (DAT_COUNT)via->can.segments;
	const DAT_COUNT reads_in = MIN(device->max_qp_rd_atom, READS_MAX);
	const DAT_COUNT reads_out = MIN(device->max_qp_init_rd_atom, READS_MAX);
	/* Some drivers leave the total unset. */
	const int64_t all_reads_in = (int64_t)reads_in * device->max_qp;
	const int64_t total_reads_in =
		device->max_res_rd_atom ? device->max_res_rd_atom : MIN(all_reads_in, INT32_MAX);
	char *minor;

	*attr = (DAT_IA_ATTR){
		.hardware_version_major = device->hw_ver,
		.max_eps = device->max_qp,
		.max_dto_per_ep = (DAT_COUNT)via->can.depth - EXTRA_SEND_ENTRIES,
		.max_rdma_read_per_ep_in = reads_in,
		.max_rdma_read_per_ep_out = reads_out,
		.max_evds = device->max_cq,
		.max_iov_segments_per_dto = segments,
		.max_lmrs = device->max_mr,
		.max_lmr_block_size = (DAT_SEG_LENGTH)MIN(device->max_mr_size, UINT32_MAX),
		.max_pzs = device->max_pd,
		.max_message_size = port->max_msg_sz,
		.max_rdma_size = port->max_msg_sz,
		.max_rmrs = via->can.windows ? device->max_mw : device->max_mr,
		.max_srqs = device->max_srq,
		.max_ep_per_srq = device->max_srq ? device->max_qp : 0,
		.max_recv_per_srq = device->max_srq_wr,
		.max_iov_segments_per_rdma_read =
			device->max_sge_rd ? MIN(device->max_sge_rd, segments) : segments,
		.max_iov_segments_per_rdma_write = segments,
		.max_rdma_read_in = (DAT_COUNT)total_reads_in,
		.max_rdma_read_out = (DAT_COUNT)MIN((int64_t)reads_out * device->max_qp, INT32_MAX),
		.max_rdma_read_per_ep_in_guaranteed = all_reads_in <= total_reads_in,
		.max_rdma_read_per_ep_out_guaranteed = DAT_TRUE,
		/* Verbs can count from zero only in memory that starts on a page boundary. */
		.zb_supported = DAT_FALSE,
	};
	attr->firmware_version_major = (DAT_UINT32)strtoul(device->fw_ver, &minor, 10);
	attr->firmware_version_minor = *minor == '.' ? (DAT_UINT32)strtoul(minor + 1, NULL, 10) : 0;
	snprintf(attr->vendor_name, sizeof(attr->vendor_name), "vendor 0x%06x, part %u",
		 device->vendor_id, device->vendor_part_id);
}

static void describe_features(struct verbs_ia *via, const struct ibv_device_attr *device,
			      const struct ibv_port_attr *port)
{
	const unsigned flags = device->device_cap_flags;
	/*
	 * Broadcom's flags tell what its kernel driver can do. Its library sends no invalidation.
	 */
	const bool flags_overstate =
		(flags & IBV_DEVICE_MEM_WINDOW) && device->max_mw && !via->can.windows;

	via->ia.features = (struct features){
		.fabric = via->iwarp	  ? "iWARP"
			  : via->ethernet ? "RoCE"
					  : "InfiniBand",
		.mtu = 128U << port->active_mtu,
		.srq_segments_max = MIN(device->max_srq_sge, SEGMENTS_MAX),
		.immediate_data = !via->iwarp,
		.atomics = device->atomic_cap != IBV_ATOMIC_NONE,
		.ep_scoped_rmrs = via->can.scoped_windows,
		.invalidate = (flags & IBV_DEVICE_MEM_MGT_EXTENSIONS) && !flags_overstate,
		.srq_growth = flags & IBV_DEVICE_SRQ_RESIZE,
		.srq_in_other_pz = device->max_srq && !has_quirk(via, SRQ_USES_PD_OF_QP),
		.late_receive = !via->iwarp && via->options.rnr_retry_count == RETRY_FOR_EVER,
		.write_placed = !via->iwarp,
		.read_needs_remote_write = via->iwarp,
		.device = ibv_get_device_name(via->context->device),
		.solicited_wait = !has_quirk(via, NO_SOLICITED_EVENTS),
	};
}

static int watch_device(struct verbs_ia *via)
{
	via->async_watch = (struct watch){ via->context->async_fd, async_ready };
	if (fd_set_nonblocking(via->async_watch.fd))
		return errno;
	return poller_add(&via->ia.poller, &via->async_watch, EPOLLIN);
}

DAT_RETURN device_open_failure(const struct verbs_ia *via, int error)
{
	return system_failure(error, "open %s on %s", ia_name(&via->ia),
			      ibv_get_device_name(via->context->device));
}

static DAT_RETURN examine(struct verbs_ia *via)
{
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	int error = ibv_query_device(via->context, &device);

	if (!error)
		error = ibv_query_port(via->context, via->port, &port);
	if (error)
		return device_open_failure(via, error);
	via->ethernet = port.link_layer == IBV_LINK_LAYER_ETHERNET;
	via->driver = driver_of(&device);
	via->data_path = driver_data_path(via->driver, via->context);
	via->max_cq_entries = (uint32_t)device.max_cqe;
	if (has_quirk(via, REFUSES_ONE_OFFSET))
		error = avoid_siw_offset(via);
	if (!error)
		error = watch_device(via);

	const DAT_RETURN ret = error ? device_open_failure(via, error) : trial_run(via, &device);

	if (ret != DAT_SUCCESS)
		return ret;
	describe_limits(via, &device, &port);
	describe_features(via, &device, &port);
	return DAT_SUCCESS;
}

DAT_RETURN device_open(struct ia *ia, const struct parameters *parameters)
{
	struct verbs_ia *via = verbs_ia(ia);
	DAT_RETURN ret = port_open(via, parameters);

	if (ret == DAT_SUCCESS)
		ret = examine(via);
	if (ret == DAT_SUCCESS)
		ret = via->cm->open(via);
	if (ret != DAT_SUCCESS)
		device_close(ia);
	return ret;
}

void device_close(struct ia *ia)
{
	struct verbs_ia *via = verbs_ia(ia);

	via->cm->close(via);
	if (via->placeholder)
		ibv_destroy_cq(via->placeholder);
	if (via->context) {
		fd_disown(via->context->cmd_fd);
		fd_disown(via->context->async_fd);
		ibv_close_device(via->context);
	}
}
