// SPDX-License-Identifier: BSD-2-Clause
/* Protection domains, registrations and memory windows. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "dapl/verbs/verbs.h"
#include "dat/common/log.h"

static struct ibv_mr *mr_of(struct lmr *lmr)
{
	return container_of(lmr, struct verbs_lmr, lmr)->mr;
}

DAT_RETURN pd_alloc(struct pz *pz)
{
	struct verbs_pz *vpz = container_of(pz, struct verbs_pz, pz);

	vpz->pd = ibv_alloc_pd(verbs_ia(pz->obj.ia)->context);
	return vpz->pd ? DAT_SUCCESS : system_failure(errno, "make a protection domain");
}

void pd_free(struct pz *pz)
{
	if (!pz->obj.holds)
		ibv_dealloc_pd(pd_of(pz));
}

void pd_release(struct pz *pz)
{
	if (!object_release(&pz->obj))
		return;
	pd_free(pz);
	object_free(&pz->obj, DAT_HANDLE_TYPE_PZ);
}

static unsigned remote_access(const struct ia *ia, unsigned privileges)
{
	return (privileges & DAT_MEM_PRIV_REMOTE_READ_FLAG ? IBV_ACCESS_REMOTE_READ : 0U) |
	       (privileges & DAT_MEM_PRIV_REMOTE_WRITE_FLAG ? IBV_ACCESS_REMOTE_WRITE : 0U) |
	       ((privileges & PRIVILEGE_ATOMIC) && ia->features.atomics ? IBV_ACCESS_REMOTE_ATOMIC
									: 0U);
}

static DAT_RETURN registration_failure(int error, const void *memory, uint64_t length)
{
	char cure[96] = "ulimit -l is unlimited, so register less";
	struct rlimit limit;

	if (error == EFAULT) {
		log_error(
			"cannot register %llu bytes at %p: they are not all mapped, or lack the access asked for",
			(unsigned long long)length, memory);
		return BAD_ARGUMENT(3);
	}
	if (!getrlimit(RLIMIT_MEMLOCK, &limit) && limit.rlim_cur != RLIM_INFINITY)
		snprintf(cure, sizeof(cure),
			 "it counts against ulimit -l, now %llu KiB: raise that, or register less",
			 (unsigned long long)limit.rlim_cur / 1024);
	log_error("cannot register %llu bytes: %s; %s", (unsigned long long)length, strerror(error),
		  cure);
	return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY_REGION);
}

static DAT_RETURN register_memory(struct pz *pz, void *memory, uint64_t length, unsigned access,
				  struct ibv_mr **out)
{
	*out = ibv_reg_mr(pd_of(pz), memory, length, access);
	return *out ? DAT_SUCCESS : registration_failure(errno, memory, length);
}

DAT_RETURN mr_register(struct lmr *lmr)
{
	struct verbs_lmr *vlmr = container_of(lmr, struct verbs_lmr, lmr);
	struct verbs_ia *via = verbs_ia(lmr->obj.ia);
	const unsigned access = remote_access(&via->ia, lmr->privileges) |
				(lmr_is_writable(lmr) ? IBV_ACCESS_LOCAL_WRITE : 0U);
	DAT_RETURN ret = DAT_SUCCESS;

	/* The kernel pins for writing whatever may take a window, and read-only memory refuses
	 * that. */
	if (via->can.windows)
		vlmr->mr = ibv_reg_mr(pd_of(lmr->pz), lmr->memory, lmr->length,
				      access | IBV_ACCESS_MW_BIND);
	vlmr->takes_windows = vlmr->mr != NULL;
	if (!vlmr->mr)
		ret = register_memory(lmr->pz, lmr->memory, lmr->length, access, &vlmr->mr);
	if (ret == DAT_SUCCESS) {
		lmr->local_key = vlmr->mr->lkey;
		lmr->remote_key = vlmr->mr->rkey;
	}
	return ret;
}

DAT_RETURN mr_deregister(struct lmr *lmr)
{
	const int error = ibv_dereg_mr(mr_of(lmr));

	/* A window is still bound, until the device has carried out the request that unbinds it. */
	return error == EBUSY || error == EINVAL ? BAD_STATE(LMR_IN_USE) : DAT_SUCCESS;
}

/* Before Linux 5.12, a fork may give the parent copies of its registered pages. */
static bool fork_moves_pages(void)
{
#ifdef HAVE_IBV_IS_FORK_INITIALIZED
	return ibv_is_fork_initialized() == IBV_FORK_DISABLED;
#else
	return !getenv("RDMAV_FORK_SAFE") && !getenv("IBV_FORK_SAFE");
#endif
}

/* The cure takes the pages from the child, and so is not ours to choose. */
void mr_warn_of_fork(struct ia *ia)
{
	struct verbs_ia *via = verbs_ia(ia);

	if (via->warned_of_fork || list_empty(&ia->objects[DAT_HANDLE_TYPE_LMR]) ||
	    !fork_moves_pages())
		return;
	via->warned_of_fork = true;
	log_warn(
		"%s: on this kernel a fork can part registered memory from the device, and transfers then go astray; set RDMAV_FORK_SAFE=1",
		ia_name(ia));
}

void window_revoke(struct rmr *rmr)
{
	struct verbs_rmr *vrmr = container_of(rmr, struct verbs_rmr, rmr);

	if (vrmr->mw)
		ibv_dealloc_mw(vrmr->mw);
	if (vrmr->mr)
		ibv_dereg_mr(vrmr->mr);
	vrmr->mw = NULL;
	vrmr->mr = NULL;
}

/* Binds are always signalled: they are few, and a later completion is no use to a waiter. */
static unsigned bind_flags(const struct work *work)
{
	return IBV_SEND_SIGNALED |
	       (needs_device_fence(verbs_ep(work->ep), work) ? IBV_SEND_FENCE : 0U);
}

/* The binding takes effect at once; an empty write carries its completion, in order. */
static DAT_RETURN bind_by_registration(struct verbs_ep *vep, struct verbs_rmr *vrmr,
				       struct window *window, struct work *work)
{
	struct ibv_mr *mr = NULL;

	if (window->lmr) {
		const unsigned access =
			remote_access(ep_ia(&vep->ep), window->privileges) |
			(window->privileges & PRIVILEGES_REMOTE_MODIFY ? IBV_ACCESS_LOCAL_WRITE
								       : 0U);
		const DAT_RETURN ret = register_memory(vrmr->rmr.pz, window_memory(window),
						       window->length, access, &mr);

		if (ret != DAT_SUCCESS)
			return ret;
		window->key = mr->rkey;
	}

	const int error = post_empty_write(vep, work_id(work), bind_flags(work));
	const DAT_RETURN posted = error ? post_failure(vep, error) : DAT_SUCCESS;

	if (posted != DAT_SUCCESS) {
		if (mr)
			ibv_dereg_mr(mr);
		return posted;
	}
	window_revoke(&vrmr->rmr);
	vrmr->mr = mr;
	return DAT_SUCCESS;
}

static int bind_type_1(struct verbs_ep *vep, struct ibv_mw *mw, const struct ibv_mw_bind_info *info,
		       struct work *work)
{
	struct ibv_mw_bind bind = { .wr_id = work_id(work),
				    .send_flags = bind_flags(work),
				    .bind_info = *info };

	return ibv_bind_mw(vep->handle, mw, &bind);
}

/* A type 2 window must be invalidated before it is bound again; that alone unbinds it. */
static int bind_type_2(struct verbs_ep *vep, struct ibv_mw *mw, bool is_bound,
		       const struct ibv_mw_bind_info *info, struct work *work)
{
	struct ibv_send_wr bind = {
		.wr_id = work_id(work),
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind_flags(work),
		.bind_mw = { .mw = mw, .rkey = ibv_inc_rkey(mw->rkey), .bind_info = *info },
	};
	struct ibv_send_wr invalidate = {
		.wr_id = work_id(work),
		.next = info->length ? &bind : NULL,
		.opcode = IBV_WR_LOCAL_INV,
		.send_flags = bind_flags(work) & ~(info->length ? IBV_SEND_SIGNALED : 0U),
		.invalidate_rkey = mw->rkey,
	};
	struct ibv_send_wr *refused;
	const int error = ibv_post_send(vep->handle, is_bound ? &invalidate : &bind, &refused);

	if (!error && info->length)
		mw->rkey = bind.bind_mw.rkey;
	return error;
}

static DAT_RETURN bind_by_window(struct verbs_ep *vep, struct verbs_rmr *vrmr,
				 const struct window *former, struct window *window,
				 struct work *work)
{
	const bool scoped = vrmr->rmr.scope == DAT_RMR_SCOPE_EP;
	const struct ibv_mw_bind_info info = {
		/* Soft-RoCE wants a region even to unbind. */
		.mr = mr_of(window->lmr ? window->lmr : former->lmr),
		.addr = window->address,
		.length = window->length,
		.mw_access_flags = remote_access(ep_ia(&vep->ep), window->privileges),
	};

	/* Only the QP that bound a type 2 window can invalidate it. */
	if (vrmr->mr || (scoped && former->lmr && former->ep != &vep->ep))
		window_revoke(&vrmr->rmr);

	const bool is_bound = vrmr->mw && former->lmr;

	if (!vrmr->mw)
		vrmr->mw =
			ibv_alloc_mw(pd_of(vrmr->rmr.pz), scoped ? IBV_MW_TYPE_2 : IBV_MW_TYPE_1);
	if (!vrmr->mw)
		return system_failure(errno, "make a memory window");

	const int error = scoped ? bind_type_2(vep, vrmr->mw, is_bound, &info, work)
				 : bind_type_1(vep, vrmr->mw, &info, work);

	/* mlx5 binds no more than 2 GiB. */
	if (error == EOPNOTSUPP && window->lmr && !scoped)
		return bind_by_registration(vep, vrmr, window, work);
	window->key = window->lmr ? vrmr->mw->rkey : 0;
	return error ? post_failure(vep, error) : DAT_SUCCESS;
}

DAT_RETURN window_bind(struct ep *ep, struct rmr *rmr, struct window *window, struct work *work)
{
	struct verbs_rmr *vrmr = container_of(rmr, struct verbs_rmr, rmr);
	struct window former;
	bool by_window;

	if (!backlog_makes_way(verbs_ep(ep)))
		return QUEUE_IS_FULL;  /* its key is known only once the device has it */
	evd_refresh(ep->receives.evd); /* the peer may have invalidated the former key */
	former = rmr_window(rmr);
	if (window->lmr)
		by_window = container_of(window->lmr, struct verbs_lmr, lmr)->takes_windows;
	else
		by_window = vrmr->mw && former.lmr && (!former.ep || former.ep == ep);
	if (window->ep && !by_window)
		return NOT_SUPPORTED; /* a registration cannot be kept to one EP */

	const DAT_RETURN ret = by_window ? bind_by_window(verbs_ep(ep), vrmr, &former, window, work)
					 : bind_by_registration(verbs_ep(ep), vrmr, window, work);

	if (ret == DAT_SUCCESS)
		post_commit(ep, &ep->requests, OP_BIND, 0);
	return ret;
}
