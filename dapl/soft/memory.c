// SPDX-License-Identifier: BSD-2-Clause
/* Registering memory and binding windows, which here is only a matter of keys. */
#include <errno.h>
#include <stdlib.h>

#include "dapl/soft/soft.h"
#include "dat/common/log.h"

static struct keys *keys_of(const struct object *object)
{
	return &soft_ia(object->ia)->keys;
}

static struct region *lmr_region(struct lmr *lmr)
{
	return &container_of(lmr, struct soft_lmr, lmr)->region;
}

static struct region *rmr_region(struct rmr *rmr)
{
	return &container_of(rmr, struct soft_rmr, rmr)->region;
}

static void region_release(struct soft_ia *sia, struct region *region)
{
	shm_end_offer(sia, region);
	free(region->backing);
}

DAT_RETURN memory_register(struct lmr *lmr)
{
	struct region *region = lmr_region(lmr);
	struct soft_ia *sia = soft_ia(lmr->obj.ia);
	struct origin origin;
	const char *trouble = mapping_check(&sia->address_space, lmr->memory, lmr->length,
					    lmr_is_writable(lmr), &origin);

	if (trouble) {
		log_error("%s: cannot register %llu bytes at %p: some of them are %s",
			  ia_name(lmr->obj.ia), (unsigned long long)lmr->length,
			  (void *)lmr->memory, trouble);
		return BAD_ARGUMENT(3);
	}
	*region = (struct region){
		.rights =
			lmr->privileges | (lmr_is_writable(lmr) ? RIGHTS_LOCAL_WRITE : RIGHT_LOCAL),
		.pz = lmr->pz,
		.base = lmr->base,
		.length = lmr->length,
		.memory = lmr->memory,
	};
	list_init(&region->exposures);

	const unsigned risks = shm_offer(sia, region, &origin);

	region->backing = risks ? backing_new(risks, lmr->memory, lmr->length) : NULL;

	const int error = risks && !region->backing ? ENOMEM : keys_add(&sia->keys, region);

	if (error) {
		region_release(sia, region);
		return system_failure(error, "make a key");
	}
	lmr->local_key = region->key;
	lmr->remote_key = region->key;
	return DAT_SUCCESS;
}

static void withdraw_key(const struct object *object, const struct region *region)
{
	engines_forget_region(soft_ia(object->ia), keys_remove(keys_of(object), region), region);
}

DAT_RETURN memory_deregister(struct lmr *lmr)
{
	struct region *region = lmr_region(lmr);

	withdraw_key(&lmr->obj, region);
	if (shm_revoke(region)) {
		region_release(soft_ia(lmr->obj.ia), region);
		return DAT_SUCCESS;
	}
	keys_restore(keys_of(&lmr->obj), region);
	return BAD_STATE(LMR_IN_USE);
}

void window_revoke(struct rmr *rmr)
{
	struct region *region = rmr_region(rmr);

	if (region->key)
		withdraw_key(&rmr->obj, region);
	region->key = 0;
}

/* The bind takes effect now. Its work only keeps its place in the order of completions. */
DAT_RETURN window_bind(struct ep *ep, struct rmr *rmr, struct window *window, struct work *work)
{
	struct region *region = rmr_region(rmr);
	struct link *link = soft_ep(ep)->link;

	(void)work;
	rmr_revoke(rmr);
	if (window->lmr) {
		*region = (struct region){
			.rights = window->privileges & PRIVILEGES_REMOTE,
			.pz = rmr->pz,
			.ep = window->ep,
			.base = window_base(window),
			.length = window->length,
			.memory = window_memory(window),
			.backing = lmr_region(window->lmr)->backing,
		};

		const int error = keys_add(keys_of(&rmr->obj), region);

		if (error)
			return system_failure(error, "make a key");
		window->key = region->key;
	}
	post_commit(ep, &ep->requests, OP_BIND, 0);
	link->ops->transmit(link);
	return DAT_SUCCESS;
}
