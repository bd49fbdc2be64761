// SPDX-License-Identifier: BSD-2-Clause
/* Finding out what a device can do. Drivers announce more than a program can have. */
#include <errno.h>

#include "dapl/verbs/verbs.h"

enum {
	SHALLOW = 2 * EXTRA_SEND_ENTRIES,
	USUAL_SEGMENTS = 4
};

struct trial {
	struct verbs_ia *via;
	enum ibv_qp_type type;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_qp_cap granted; /* to the latest QP that was made */
};

static struct ibv_qp *make_qp(struct trial *trial, struct ibv_qp_cap cap)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = trial->cq, .recv_cq = trial->cq, .cap = cap, .qp_type = trial->type
	};
	struct ibv_qp *qp = driver_create_qp(trial->pd, &attr);

	if (qp)
		trial->granted = attr.cap;
	return qp;
}

static bool grants(struct trial *trial, struct ibv_qp_cap cap)
{
	struct ibv_qp *qp = make_qp(trial, cap);

	if (!qp)
		return false;
	ibv_destroy_qp(qp);
	return trial->granted.max_send_wr >= cap.max_send_wr &&
	       trial->granted.max_recv_wr >= cap.max_recv_wr &&
	       trial->granted.max_send_sge >= cap.max_send_sge &&
	       trial->granted.max_recv_sge >= cap.max_recv_sge;
}

static bool takes_segments(struct trial *trial, uint32_t segments)
{
	return grants(trial, (struct ibv_qp_cap){ SHALLOW, SHALLOW, segments, segments, 0 });
}

static bool takes_inline_steps(struct trial *trial, uint32_t steps)
{
	const uint32_t size = steps * INLINE_STEP;

	return grants(trial, (struct ibv_qp_cap){ SHALLOW, SHALLOW, 1, 1, size }) &&
	       trial->granted.max_inline_data >= size;
}

/*
 * Requests with more than the usual segments can wait as a backlog, but receives cannot everywhere.
 * A lack of memory says nothing about the device, and may pass.
 */
static bool takes_depth(struct trial *trial, uint32_t depth)
{
	const uint32_t segments = trial->via->can.segments;

	return grants(trial, (struct ibv_qp_cap){ depth, depth, MIN(segments, USUAL_SEGMENTS),
						  segments, 0 }) ||
	       errno == ENOMEM;
}

/* The largest value up to the claim that works, or 0. Most claims are true. */
static uint32_t largest(struct trial *trial, uint32_t claim,
			bool (*works)(struct trial *trial, uint32_t value))
{
	uint32_t good = 0, bad = claim;

	if (!claim || works(trial, claim))
		return claim;
	while (bad - good > 1) {
		const uint32_t middle = good + (bad - good) / 2;

		if (works(trial, middle))
			good = middle;
		else
			bad = middle;
	}
	return good;
}

static bool makes_window(const struct trial *trial, enum ibv_mw_type type)
{
	struct ibv_mw *mw = ibv_alloc_mw(trial->pd, type);

	if (mw)
		ibv_dealloc_mw(mw);
	return mw != NULL;
}

/* Returns 0 or an errno. */
static int try_receive_without_segment(struct trial *trial)
{
	struct ibv_qp *qp = make_qp(trial, (struct ibv_qp_cap){ SHALLOW, SHALLOW, 1, 1, 0 });
	struct ibv_sge unused = { 0 };
	struct ibv_recv_wr wr = { .sg_list = &unused };
	struct ibv_recv_wr *refused;

	if (!qp)
		return errno ? errno : ENOMEM;

	const int error = qp_initialise(trial->via, qp);

	trial->via->can.needs_a_segment = !error && ibv_post_recv(qp, &wr, &refused);
	ibv_destroy_qp(qp);
	return error;
}

/* Returns 0 or an errno. */
static int try_all(struct trial *trial, const struct ibv_device_attr *device)
{
	const struct verbs_ia *via = trial->via;
	struct abilities *can = &trial->via->can;
	const unsigned flags = device->device_cap_flags;
	const uint32_t inline_steps =
		((uint32_t)via->options.inline_size + INLINE_STEP - 1) / INLINE_STEP;

	can->segments =
		largest(trial, (uint32_t)MIN(device->max_sge, SEGMENTS_MAX), takes_segments);
	if (!can->segments)
		return errno && errno != EINVAL ? errno : EOPNOTSUPP;
	can->inline_size = largest(trial, inline_steps, takes_inline_steps) * INLINE_STEP;
	can->depth = (uint32_t)device->max_qp_wr;
	if (device->max_qp_wr != via->driver->true_depth)
		can->depth = MAX(largest(trial, can->depth, takes_depth), SHALLOW);
	can->windows = (flags & IBV_DEVICE_MEM_WINDOW) && device->max_mw &&
		       makes_window(trial, IBV_MW_TYPE_1);
	can->scoped_windows =
		can->windows &&
		(flags & (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)) &&
		makes_window(trial, IBV_MW_TYPE_2);
	return via->iwarp ? try_receive_without_segment(trial) : 0;
}

/* Returns 0 or an errno. */
static int trial_begin(struct trial *trial)
{
	struct ibv_context *context = trial->via->context;

	trial->pd = ibv_alloc_pd(context);
	trial->cq = trial->pd ? ibv_create_cq(context, 2 * SHALLOW, NULL, NULL, 0) : NULL;
	return trial->cq ? 0 : errno ? errno : ENOMEM;
}

static void trial_end(const struct trial *trial)
{
	if (trial->cq)
		ibv_destroy_cq(trial->cq);
	if (trial->pd)
		ibv_dealloc_pd(trial->pd);
}

bool trial_datagrams(struct verbs_ia *via)
{
	struct trial trial = { .via = via, .type = IBV_QPT_UD };
	struct ibv_qp *qp =
		trial_begin(&trial)
			? NULL
			: make_qp(&trial, (struct ibv_qp_cap){ SHALLOW, SHALLOW, 1, 1, 0 });
	const bool works = qp && !datagram_qp_start(via, qp);

	if (qp)
		ibv_destroy_qp(qp);
	trial_end(&trial);
	return works;
}

DAT_RETURN trial_run(struct verbs_ia *via, const struct ibv_device_attr *device)
{
	struct trial trial = { .via = via, .type = IBV_QPT_RC };
	int error = trial_begin(&trial);

	if (!error)
		error = try_all(&trial, device);
	trial_end(&trial);
	if (!error)
		return DAT_SUCCESS;
	return system_failure(error, "open %s: %s makes no reliable queue pair", ia_name(&via->ia),
			      ibv_get_device_name(via->context->device));
}
