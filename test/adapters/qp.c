// SPDX-License-Identifier: BSD-2-Clause
/* Creating, stopping and destroying QPs. */
#include <infiniband/mlx5dv.h>
#include <string.h>

#include "test/adapters/shim.h"

enum {
	MLX5_SLOT_OVERHEAD = 192,
	MLX5_INLINE_HEADER = 4,
	MLX5_SLOT_STEP = 64,
	RXE_INLINE_ROOM = 512
};

static LIST_HEAD(, qp) qps;

struct qp *qp_by_number(const struct ibv_context *context, uint32_t number)
{
	struct qp *qp = LIST_FIRST(&qps);

	while (qp &&
	       (qp->number != number || qp->send_cq->real->context->device != context->device))
		qp = LIST_NEXT(qp, link);
	return qp;
}

static bool exceeds_limits(const struct ibv_qp_init_attr *attr)
{
	const struct ibv_qp_cap *cap = &attr->cap;

	return EXCEEDS(max_qp_wr, cap->max_send_wr) || EXCEEDS(max_sge, cap->max_send_sge) ||
	       EXCEEDS(max_send_sge, cap->max_send_sge) ||
	       (!attr->srq &&
		(EXCEEDS(max_qp_wr, cap->max_recv_wr) || EXCEEDS(max_sge, cap->max_recv_sge)));
}

/* What a slot has left over becomes inline room. */
static bool fit_mlx5_slots(struct ibv_qp_cap *cap)
{
	const size_t data = cap->max_inline_data ? cap->max_inline_data + MLX5_INLINE_HEADER : 0;
	const size_t segments = cap->max_send_sge * sizeof(struct ibv_sge);
	const size_t slot = roundup(MLX5_SLOT_OVERHEAD + MAX(data, segments), MLX5_SLOT_STEP);

	if (slot > MLX5_SLOT_OVERHEAD && cap->max_inline_data <= RXE_INLINE_ROOM)
		cap->max_inline_data =
			MIN(slot - MLX5_SLOT_OVERHEAD - MLX5_INLINE_HEADER, RXE_INLINE_ROOM);
	return !EXCEEDS(sq_bytes, slot * cap->max_send_wr);
}

/* Changes cap to what the adapter would grant. A refusal sets errno as its driver does. */
static bool grant(const struct ibv_qp_init_attr *attr, struct ibv_qp_cap *cap)
{
	if (exceeds_limits(attr) || (ROW(sq_bytes) && !fit_mlx5_slots(cap))) {
		errno = EINVAL;
		return false;
	}
	if (!EXCEEDS(inline_room, attr->cap.max_inline_data))
		return true;
	if (APPLIES(inline_cut)) {
		cap->max_inline_data = ROW(inline_room);
		return true;
	}
	if (!APPLIES(inline_keeps_errno))
		errno = EINVAL;
	return false;
}

static void track(struct ibv_qp *real, const struct ibv_qp_init_attr *attr, bool scatters)
{
	LOCK_SCOPE();
	struct qp *qp = allocate(sizeof(*qp));

	qp->real = real;
	qp->number = real->qp_num;
	qp->cap = attr->cap;
	qp->signals_all = attr->sq_sig_all;
	qp->scatters = scatters;
	qp->send_cq = record_find(attr->send_cq);
	qp->recv_cq = record_find(attr->recv_cq);
	qp->srq = record_find(attr->srq);
	TAILQ_INIT(&qp->sends);
	TAILQ_INIT(&qp->receives);
	TAILQ_INIT(&qp->late);
	LIST_INSERT_HEAD(&qps, qp, link);
	record_add(&qp->record, real);
}

static struct ibv_qp *create(struct ibv_pd *pd, struct ibv_qp_init_attr *attr, bool scatters)
{
	struct ibv_qp_init_attr asked = *attr;

	if (!grant(attr, &asked.cap))
		return NULL;

	const struct ibv_qp_cap granted = asked.cap;

	/* Room for the shim's own request, and for the segment that it gives to one with none. */
	if (ROW(flush_from_last_polled))
		asked.cap.max_send_wr++;
	asked.cap.max_send_sge = MAX(granted.max_send_sge, 1);
	if (!attr->srq)
		asked.cap.max_recv_sge = MAX(granted.max_recv_sge, 1);

	struct ibv_qp *real = REAL(ibv_create_qp)(pd, &asked);

	if (real) {
		attr->cap = granted;
		track(real, attr, scatters);
	}
	return real;
}

static bool scatters_by_default(void)
{
	const char *setting = getenv("MLX5_SCATTER_TO_CQE");

	return ROW(scatter_to_cqe) && !(setting && !strcmp(setting, "0"));
}

EXPORT struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
	if (!imitated(pd->context))
		return REAL(ibv_create_qp)(pd, qp_init_attr);
	return create(pd, qp_init_attr, scatters_by_default());
}

static bool imitates_mlx5(struct ibv_device *device)
{
	return settings_cover(device) && ROW(scatter_to_cqe);
}

EXPORT bool mlx5dv_is_supported(struct ibv_device *device)
{
	return imitates_mlx5(device) || REAL(mlx5dv_is_supported)(device);
}

EXPORT struct ibv_qp *mlx5dv_create_qp(struct ibv_context *context,
				       struct ibv_qp_init_attr_ex *qp_attr,
				       struct mlx5dv_qp_init_attr *mlx5_qp_attr)
{
	if (!imitates_mlx5(context->device))
		return REAL(mlx5dv_create_qp)(context, qp_attr, mlx5_qp_attr);
	if (qp_attr->comp_mask != IBV_QP_INIT_ATTR_PD)
		return refuse(EINVAL);

	const bool disabled =
		mlx5_qp_attr &&
		(mlx5_qp_attr->comp_mask & MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS) &&
		(mlx5_qp_attr->create_flags & MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE);

	/* The extended attributes begin with the plain ones. */
	return create(qp_attr->pd, (struct ibv_qp_init_attr *)qp_attr,
		      !disabled && scatters_by_default());
}

int qp_stop_real(struct ibv_qp *real)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	return REAL(ibv_modify_qp)(real, &attr, IBV_QP_STATE);
}

static void note_stop(struct qp *qp)
{
	LOCK_SCOPE();

	qp->stopped = true;
	if (qp->close_ends > time_now() && APPLIES(stop_resets)) {
		qp->close_ends = 0;
		if (qp->connection)
			connection_reset(qp->connection);
	}
	/* The flush of one more request brings out the unsignalled ones before it. */
	if (ROW(flush_from_last_polled) && !TAILQ_EMPTY(&qp->sends))
		post_hidden(qp->real, &qp->sends, qp);
	if (qp->srq)
		cq_drain(qp->recv_cq);
	last_wqe_delay(qp);
}

EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	struct qp *tracked = record_find(qp);

	if (tracked &&
	    (((attr_mask & IBV_QP_MAX_DEST_RD_ATOMIC) &&
	      EXCEEDS(reads_in, attr->max_dest_rd_atomic)) ||
	     ((attr_mask & IBV_QP_MAX_QP_RD_ATOMIC) && EXCEEDS(reads_out, attr->max_rd_atomic))))
		return errno = EINVAL;

	const int error = REAL(ibv_modify_qp)(qp, attr, attr_mask);

	if (!error && tracked && (attr_mask & IBV_QP_STATE) && attr->qp_state == IBV_QPS_ERR)
		note_stop(tracked);
	return error;
}

/* Keeps the timers away from a QP that is about to go. Returns when its close ends. */
static int64_t detach(struct qp *qp)
{
	LOCK_SCOPE();

	timer_cancel(&qp->last_wqe_timer);
	qp->destroying = true;
	if (qp->connection)
		connection_forget_qp(qp->connection);
	return qp->close_ends;
}

static void release(struct qp *qp)
{
	LOCK_SCOPE();

	if (qp->doorbell)
		REAL(ibv_destroy_qp)(qp->doorbell);
	cq_forget_qp(qp->send_cq, qp);
	cq_forget_qp(qp->recv_cq, qp);
	requests_free(&qp->sends);
	requests_free(&qp->receives);
	requests_free(&qp->late);
	if (qp->bounces) {
		void *memory = qp->bounces->addr;

		REAL(ibv_dereg_mr)(qp->bounces);
		free(memory);
	}
	LIST_REMOVE(qp, link);
	free(qp);
}

EXPORT int ibv_destroy_qp(struct ibv_qp *qp)
{
	struct qp *tracked = record_take(qp);

	if (!tracked)
		return REAL(ibv_destroy_qp)(qp);

	const int64_t close_ends = detach(tracked);

	if (close_ends > time_now() && APPLIES(destroy_waits))
		sleep_until(close_ends);

	const int error = REAL(ibv_destroy_qp)(qp);

	if (error)
		record_add(&tracked->record, qp);
	else
		release(tracked);
	return error;
}
