// SPDX-License-Identifier: BSD-2-Clause
/* Memory windows. rxe checks only the region's range, so a window gets a region of its own. */
#include "test/adapters/shim.h"

#undef ibv_reg_mr

struct part {
	struct part *next;
	struct ibv_mr *mr;
};

/* A region that takes windows. Its parts last as long as it does, and are used again. */
struct region {
	struct record record;
	unsigned access;
	struct part *parts;
};

static struct ibv_mr *track(struct ibv_mr *mr, unsigned access)
{
	if (mr && (access & IBV_ACCESS_MW_BIND) && imitated(mr->context)) {
		struct region *region = allocate(sizeof(*region));

		region->access = access;
		record_add(&region->record, mr);
	}
	return mr;
}

EXPORT struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				       unsigned int access)
{
	struct ibv_mr *mr = REAL(ibv_reg_mr_iova2)(pd, addr, length, iova, access);

	return iova == (uintptr_t)addr ? track(mr, access) : mr;
}

EXPORT struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
	return ibv_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

/* A part with a bound window refuses to go, as the region itself would. */
static int release(const struct ibv_mr *mr)
{
	LOCK_SCOPE();
	struct region *region = record_find(mr);

	while (region && region->parts) {
		struct part *part = region->parts;
		const int error = REAL(ibv_dereg_mr)(part->mr);

		if (error)
			return error;
		region->parts = part->next;
		free(part);
	}
	free(record_take(mr));
	return 0;
}

EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	const int error = release(mr);

	return error ? error : REAL(ibv_dereg_mr)(mr);
}

static struct ibv_mr *part_for(struct region *region, const struct ibv_mw_bind_info *info)
{
	void *start = (void *)(uintptr_t)info->addr;
	struct part *part = region->parts;

	while (part && (part->mr->addr != start || part->mr->length != info->length))
		part = part->next;
	if (part)
		return part->mr;

	struct ibv_mr *mr = REAL(ibv_reg_mr_iova2)(info->mr->pd, start, info->length, info->addr,
						   region->access);

	if (mr) {
		part = allocate(sizeof(*part));
		*part = (struct part){ region->parts, mr };
		region->parts = part;
	}
	return mr;
}

static bool is_within_region(const struct ibv_mw_bind_info *info)
{
	const uint64_t offset = info->addr - (uintptr_t)info->mr->addr;

	return offset <= info->mr->length && info->length <= info->mr->length - offset;
}

/* A bind that the device must refuse is left as it is. */
int window_prepare_bind(struct ibv_mw_bind_info *info)
{
	if (EXCEEDS(window_bytes, info->length))
		return EOPNOTSUPP;

	struct region *region = record_find(info->mr);

	if (!region || !info->length || !is_within_region(info) || !APPLIES(window_range))
		return 0;
	info->mr = part_for(region, info);
	return info->mr ? 0 : ENOMEM;
}

struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	if (APPLIES(no_windows) || APPLIES(phantom_windows))
		return refuse(EOPNOTSUPP);
	return real_ops(pd->context)->alloc_mw(pd, type);
}

/* rxe's own would post past the shim. */
int bind_mw(struct ibv_qp *real, struct ibv_mw *mw, struct ibv_mw_bind *bind)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = bind->wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind->send_flags,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), bind->bind_info },
	};
	const int error = post_send(real, &wr, &bad);

	if (!error)
		mw->rkey = wr.bind_mw.rkey;
	return error;
}
