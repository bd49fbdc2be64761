// SPDX-License-Identifier: BSD-2-Clause
/* All that is known of a driver by its name. What a trial can find out is in trial.c. */
#include <errno.h>

#include "dapl/verbs/verbs.h"

#ifdef HAVE_MLX5
#include <infiniband/mlx5dv.h>
#endif

static const struct driver drivers[] = {
	{ .vendor = 0x0002c9 }, /* mlx4 and mlx5 */
	{ .vendor = 0x0015b3 },
	{ .vendor = 0x0014e4 }, /* bnxt_re */
	{ .vendor = 0x0019e5 }, /* hns */
	/* irdma asks the kernel to flush what is posted to a stopped QP. */
	{ .vendor = 0x008086, .quirks = SEND_CANCELS | RECEIVE_CANCELS },
	{
		.vendor = 0xffffff, /* Soft-RoCE */
		.quirks = IN_SOFTWARE | SEND_CANCELS | SEVEN_RETRIES_ARE_ENDLESS |
			  SRQ_USES_PD_OF_QP | FENCE_STALLS_RETRIES,
		.true_depth = 1 << 20,
	},
	{
		.vendor = 0x626d74, /* siw */
		.quirks = IN_SOFTWARE | SEND_CANCELS | NO_SOLICITED_EVENTS | REFUSES_ONE_OFFSET |
			  NO_RTR,
		.true_depth = 1 << 15,
	},
};

const struct driver *driver_of(const struct ibv_device_attr *device)
{
	static const struct driver other = { .quirks = SEND_CANCELS | RECEIVE_CANCELS |
						       POLL_CANCELS };

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++)
		if (drivers[i].vendor == device->vendor_id)
			return &drivers[i];
	return &other;
}

#define WITHOUT_CANCELLATION(call)                       \
	const int cancel_state = cancellation_disable(); \
	const int result = call;                         \
	cancellation_restore(cancel_state);              \
	return result

static int shielded_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr,
			      struct ibv_recv_wr **refused)
{
	WITHOUT_CANCELLATION(ibv_post_recv(qp, wr, refused));
}

static int shielded_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr,
				  struct ibv_recv_wr **refused)
{
	WITHOUT_CANCELLATION(ibv_post_srq_recv(srq, wr, refused));
}

static int shielded_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *out)
{
	WITHOUT_CANCELLATION(ibv_poll_cq(cq, count, out));
}

struct data_path driver_data_path(const struct driver *driver, const struct ibv_context *context)
{
	const struct ibv_context_ops *own = &context->ops;
	const bool receive_cancels = driver->quirks & RECEIVE_CANCELS;

	return (struct data_path){
		.post_send = own->post_send,
		.send_cancels = driver->quirks & SEND_CANCELS,
		.post_recv = receive_cancels ? shielded_post_recv : own->post_recv,
		.post_srq_recv = receive_cancels ? shielded_post_srq_recv : own->post_srq_recv,
		.poll_cq = driver->quirks & POLL_CANCELS ? shielded_poll_cq : own->poll_cq,
	};
}

#ifdef HAVE_MLX5
/*
 * Otherwise a small message stays in its completion, unseen by a program that spins on the buffer.
 */
static struct ibv_qp *create_without_scatter(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct ibv_qp_init_attr_ex extended = {
		.qp_context = attr->qp_context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.srq = attr->srq,
		.cap = attr->cap,
		.qp_type = attr->qp_type,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct mlx5dv_qp_init_attr own = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE,
	};
	struct ibv_qp *qp = mlx5dv_create_qp(pd->context, &extended, &own);

	attr->cap = extended.cap;
	return qp;
}
#endif

struct ibv_qp *driver_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	errno = 0;
#ifdef HAVE_MLX5
	if (mlx5dv_is_supported(pd->context->device))
		return create_without_scatter(pd, attr);
#endif
	return ibv_create_qp(pd, attr);
}
