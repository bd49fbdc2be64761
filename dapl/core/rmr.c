// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/api.h"
#include "dapl/core/memory.h"
#include "dapl/core/post.h"
#include "dapl/core/strict.h"
#include "dapl/core/trace.h"

static struct list *bucket_of(struct ia *ia, uint32_t key)
{
	/* Devices count in the high bytes of a key and vary the lowest. */
	return &ia->bound_rmrs[(key ^ key >> 8) % RMR_BUCKETS];
}

/* These two run under rmr_lock. */
static struct rmr *find_bound(struct ia *ia, uint32_t key)
{
	list_for_each(struct rmr, rmr, bucket_of(ia, key), bound)
		if (rmr->window.key == key)
			return rmr;
	return NULL;
}

static void set_window(struct rmr *rmr, const struct window *window)
{
	if (rmr->window.lmr)
		rmr->window.lmr->bound_rmrs--;
	list_remove(&rmr->bound);
	rmr->window = *window;
	if (window->lmr) {
		window->lmr->bound_rmrs++;
		list_append(bucket_of(rmr->obj.ia, window->key), &rmr->bound);
	}
}

static void record_window(struct rmr *rmr, const struct window *window)
{
	struct ia *ia = rmr->obj.ia;

	lock_acquire(&ia->rmr_lock);
	set_window(rmr, window);
	lock_release(&ia->rmr_lock);
}

struct window rmr_window(const struct rmr *rmr)
{
	struct ia *ia = rmr->obj.ia;

	lock_acquire(&ia->rmr_lock);
	const struct window window = rmr->window;

	lock_release(&ia->rmr_lock);
	return window;
}

void rmr_note_invalidated(struct ia *ia, uint32_t key)
{
	lock_acquire(&ia->rmr_lock);
	struct rmr *rmr = find_bound(ia, key);

	if (rmr)
		set_window(rmr, &(struct window){ 0 });
	lock_release(&ia->rmr_lock);
}

bool rmr_find_window(struct ia *ia, uint32_t key, struct window *out)
{
	lock_acquire(&ia->rmr_lock);
	const struct rmr *rmr = find_bound(ia, key);

	if (rmr)
		*out = rmr->window;
	lock_release(&ia->rmr_lock);
	return rmr != NULL;
}

void rmr_revoke(struct rmr *rmr)
{
	transport.rmr_revoke(rmr);
	list_remove(&rmr->scoped);
	record_window(rmr, &(struct window){ 0 });
}

void rmr_revoke_key(struct ia *ia, uint32_t key)
{
	lock_acquire(&ia->rmr_lock);
	struct rmr *rmr = find_bound(ia, key);

	lock_release(&ia->rmr_lock);
	if (rmr)
		rmr_revoke(rmr);
}

static DAT_RETURN create(DAT_PZ_HANDLE pz_handle, DAT_RMR_SCOPE scope, DAT_RMR_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(pz_handle, DAT_HANDLE_TYPE_PZ);

	if (!ia)
		return BAD_HANDLE(PZ);
	if (!out)
		return BAD_ARGUMENT(2);
	if (scope == DAT_RMR_SCOPE_EP && !ia->features.ep_scoped_rmrs)
		return NOT_SUPPORTED;
	if (!ia_has_room(ia, DAT_HANDLE_TYPE_RMR, ia->attr.max_rmrs))
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY_REGION);

	struct rmr *rmr = object_new(ia, DAT_HANDLE_TYPE_RMR);

	if (!rmr)
		return NO_MEMORY;
	rmr->pz = pz_handle;
	rmr->pz->users++;
	rmr->scope = scope;
	return object_finish(&rmr->obj, DAT_HANDLE_TYPE_RMR, DAT_SUCCESS, out);
}

DAT_RETURN rmr_create(DAT_PZ_HANDLE pz_handle, DAT_RMR_HANDLE *out)
{
	return create(pz_handle, DAT_RMR_SCOPE_PZ, out);
}

DAT_RETURN rmr_create_for_ep(DAT_PZ_HANDLE pz_handle, DAT_RMR_HANDLE *out)
{
	return create(pz_handle, DAT_RMR_SCOPE_EP, out);
}

DAT_RETURN rmr_query(DAT_RMR_HANDLE rmr_handle, DAT_RMR_PARAM_MASK mask, DAT_RMR_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(rmr_handle, DAT_HANDLE_TYPE_RMR);
	const struct rmr *rmr = rmr_handle;

	if (!ia)
		return BAD_HANDLE(RMR);
	if (!strict_allows_mask(ia, mask, DAT_RMR_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);

	const struct window window = rmr_window(rmr);

	*out = (DAT_RMR_PARAM){
		.ia_handle = ia_public_handle(ia),
		.pz_handle = rmr->pz,
		.lmr_triplet = { window.address, window.length,
				 window.lmr ? window.lmr->local_key : 0 },
		.mem_priv = window.privileges,
		.rmr_context = window.key,
		.rmr_scope = rmr->scope,
		.va_type = window.va_type,
	};
	return DAT_SUCCESS;
}

void rmr_destroy(struct rmr *rmr)
{
	rmr_revoke(rmr);
	rmr->pz->users--;
	object_free(&rmr->obj, DAT_HANDLE_TYPE_RMR);
}

DAT_RETURN rmr_free(DAT_RMR_HANDLE rmr_handle)
{
	struct ia *ia LOCKED = ia_enter(rmr_handle, DAT_HANDLE_TYPE_RMR);

	if (!ia)
		return BAD_HANDLE(RMR);
	rmr_destroy(rmr_handle);
	return DAT_SUCCESS;
}

static DAT_RETURN check_window(const struct rmr *rmr, const struct window *window, uint32_t lmr_key)
{
	const struct lmr *lmr = window->lmr;

	if (lmr->local_key != lmr_key ||
	    !range_within(window->address, window->length, lmr->base, lmr->length))
		return BAD_ARGUMENT(3);
	if (lmr->pz != rmr->pz)
		return DAT_ERROR(DAT_PROTECTION_VIOLATION, DAT_NO_SUBTYPE);
	if ((window->privileges & PRIVILEGES_REMOTE_MODIFY) && !lmr_is_writable(lmr))
		return DAT_ERROR(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_RDMA_WRITE);
	if ((window->privileges & DAT_MEM_PRIV_REMOTE_READ_FLAG) &&
	    !(lmr->privileges & DAT_MEM_PRIV_READ_FLAG))
		return DAT_ERROR(DAT_PRIVILEGES_VIOLATION, DAT_PRIVILEGES_RDMA_READ);
	return DAT_SUCCESS;
}

static DAT_RETURN post_bind(struct ep *ep, struct rmr *rmr, struct window *window,
			    const struct request *request)
{
	DAT_RETURN ret;
	struct work *work = request_prepare(ep, request, &ret);

	if (!work) {
		/* It was flushed at once, and ends as one that was flushed from the queue. */
		if (ret == DAT_SUCCESS)
			rmr_revoke(rmr);
		return ret;
	}
	ret = transport.post_bind(ep, rmr, window, work);
	if (ret != DAT_SUCCESS)
		return ret;
	work->key = window->key;
	record_window(rmr, window);
	if (rmr->scope == DAT_RMR_SCOPE_EP) {
		list_remove(&rmr->scoped);
		list_append(&ep->scoped_rmrs, &rmr->scoped);
	}
	return DAT_SUCCESS;
}

DAT_RETURN rmr_bind(DAT_RMR_HANDLE rmr_handle, DAT_LMR_HANDLE lmr_handle,
		    const DAT_LMR_TRIPLET *range, DAT_MEM_PRIV_FLAGS privileges,
		    DAT_VA_TYPE va_type, DAT_EP_HANDLE ep_handle, DAT_RMR_COOKIE cookie,
		    DAT_COMPLETION_FLAGS flags, DAT_RMR_CONTEXT *key)
{
	struct ia *ia LOCKED = ia_enter(rmr_handle, DAT_HANDLE_TYPE_RMR);
	struct rmr *rmr = rmr_handle;
	struct ep *ep = ep_handle;
	struct window window = { 0 };
	DAT_RETURN ret = DAT_SUCCESS;

	if (!ia)
		return BAD_HANDLE(RMR);
	if (!object_belongs(ep_handle, DAT_HANDLE_TYPE_EP, ia))
		return BAD_HANDLE(EP);
	if (!range)
		return BAD_ARGUMENT(3);
	if (privileges & ~PRIVILEGES_ALL)
		return BAD_ARGUMENT(4);
	if (va_type != DAT_VA_TYPE_VA && va_type != DAT_VA_TYPE_ZB)
		return BAD_ARGUMENT(5);
	if (va_type == DAT_VA_TYPE_ZB && !ia->attr.zb_supported)
		return NOT_SUPPORTED;
	if (range->segment_length) {
		/* DAT 1.2 has no LMR argument: there the triplet's key alone names it. */
		if (!lmr_handle)
			lmr_handle = lmr_by_key(ia, range->lmr_context);
		if (!object_belongs(lmr_handle, DAT_HANDLE_TYPE_LMR, ia))
			return BAD_HANDLE(LMR);
		window = (struct window){
			.lmr = lmr_handle,
			.address = range->virtual_address,
			.length = range->segment_length,
			.privileges = privileges,
			.va_type = va_type,
			.ep = rmr->scope == DAT_RMR_SCOPE_EP ? ep : NULL,
		};
		ret = check_window(rmr, &window, range->lmr_context);
	}
	if (ret != DAT_SUCCESS)
		return ret;
	if (ep->pz != rmr->pz)
		return DAT_ERROR(DAT_PROTECTION_VIOLATION, DAT_NO_SUBTYPE);

	const struct request request = {
		.op = OP_BIND, .cookie = cookie, .flags = flags, .rmr = rmr
	};

	ep_catch_up(ep);
	ia_lock_inner(ia, ep->requests.lock);
	ret = post_bind(ep, rmr, &window, &request);
	ia_unlock_inner(ia, ep->requests.lock);
	if (ret == DAT_SUCCESS && key)
		*key = window.key;
	return trace_post(ep, &request, ret);
}
