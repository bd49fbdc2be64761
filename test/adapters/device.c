// SPDX-License-Identifier: BSD-2-Clause
/* Opening a device, and what it reports. */
#include <stdatomic.h>

#include "test/adapters/shim.h"

#define TYPE_2_FLAGS (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)

struct device {
	struct record record;
	bool imitated;
	struct ibv_context_ops ops;
	int (*query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *, size_t);
};

static atomic_bool fork_init_called;

bool imitated(const struct ibv_context *context)
{
	const struct device *device = record_find(context);

	return device && device->imitated;
}

bool is_iwarp(const struct ibv_context *context)
{
	return context->device->transport_type == IBV_TRANSPORT_IWARP;
}

const struct ibv_context_ops *real_ops(const struct ibv_context *context)
{
	return &((struct device *)record_find(context))->ops;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		      size_t size)
{
	const struct device *device = record_find(context);
	const int error = device->query_port(context, port, attr, size);

	if (!error && APPLIES(infiniband))
		attr->link_layer = IBV_LINK_LAYER_INFINIBAND;
	return error;
}

/* The header's inline calls go through these pointers, and so cannot be interposed. */
static void patch(struct ibv_context *context, struct device *device)
{
	struct verbs_context *extended = verbs_get_ctx(context);

	context->ops.post_send = post_send;
	context->ops.post_recv = post_recv;
	context->ops.post_srq_recv = post_srq_recv;
	context->ops.poll_cq = poll_cq;
	context->ops.alloc_mw = alloc_mw;
	context->ops.bind_mw = bind_mw;
	device->query_port = extended->query_port;
	extended->query_port = query_port;
	/* Extended queues would bypass every row, so they are refused. */
	extended->create_cq_ex = NULL;
	extended->create_qp_ex = NULL;
	extended->create_srq_ex = NULL;
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	const bool covered = settings_cover(device);
	struct ibv_context *context = REAL(ibv_open_device)(device);

	if (!context)
		return NULL;

	struct device *opened = allocate(sizeof(*opened));

	opened->imitated = covered;
	opened->ops = context->ops;
	context->ops.req_notify_cq = req_notify_cq;
	if (covered)
		patch(context, opened);
	record_add(&opened->record, context);
	return context;
}

EXPORT int ibv_close_device(struct ibv_context *context)
{
	free(record_take(context));
	return REAL(ibv_close_device)(context);
}

static void lower(int *limit, enum row row)
{
	if (row_exceeded(row, (unsigned long)*limit))
		*limit = (int)row_value(row);
}

static void report_limits(struct ibv_device_attr *attr)
{
	lower(&attr->max_qp_wr, ROW_max_qp_wr);
	lower(&attr->max_sge, ROW_max_sge);
	lower(&attr->max_sge_rd, ROW_max_sge_rd);
	lower(&attr->max_cqe, ROW_max_cqe);
	lower(&attr->max_srq_wr, ROW_max_srq_wr);
	lower(&attr->max_srq_sge, ROW_max_srq_sge);
	lower(&attr->max_qp_rd_atom, ROW_reads_in);
	lower(&attr->max_qp_init_rd_atom, ROW_reads_out);
	if (APPLIES(no_res_rd_atom))
		attr->max_res_rd_atom = 0;
}

static void report_features(struct ibv_device_attr *attr)
{
	if (APPLIES(no_srq))
		attr->max_srq = attr->max_srq_wr = attr->max_srq_sge = 0;
	if (ROW(no_srq) || APPLIES(no_srq_resize))
		attr->device_cap_flags &= ~IBV_DEVICE_SRQ_RESIZE;
	if (APPLIES(no_atomics))
		attr->atomic_cap = IBV_ATOMIC_NONE;
	if (APPLIES(no_type_2_flag))
		attr->device_cap_flags &= ~TYPE_2_FLAGS;
	if (APPLIES(no_windows)) {
		attr->device_cap_flags &= ~(IBV_DEVICE_MEM_WINDOW | TYPE_2_FLAGS);
		attr->max_mw = 0;
	}
	if (ROW(phantom_windows)) {
		attr->device_cap_flags |= IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B;
		attr->max_mw = attr->max_mr;
	}
}

EXPORT int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	const int error = REAL(ibv_query_device)(context, device_attr);

	if (!error && imitated(context)) {
		report_limits(device_attr);
		report_features(device_attr);
	}
	return error;
}

EXPORT int ibv_fork_init(void)
{
	fork_init_called = true;
	return REAL(ibv_fork_init)();
}

EXPORT enum ibv_fork_status ibv_is_fork_initialized(void)
{
	if (!APPLIES(fork_unsafe))
		return REAL(ibv_is_fork_initialized)();
	if (fork_init_called || getenv("RDMAV_FORK_SAFE") || getenv("IBV_FORK_SAFE"))
		return IBV_FORK_ENABLED;
	return IBV_FORK_DISABLED;
}
