// SPDX-License-Identifier: BSD-2-Clause
/*
 * Address handles for datagrams. Under the IA's lock, unless noted.
 *
 * Consumers pass these back as bare pointers, so each is looked up before the driver sees it. A PZ
 * has one for each route. It is good for posts until every lookup that gave it has been matched by
 * a free, and stays on the device until the sends that name it have completed.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/verbs/verbs.h"

/* Both of these start with the key by which their trees are sorted. */
struct ah {
	struct ibv_ah *handle;
	struct ibv_ah_attr route;
	struct verbs_pz *vpz;
	atomic_uint unfreed; /* in all EPs */
	unsigned uses;
};

/* What one EP has to do with it. */
struct ah_use {
	struct ibv_ah *handle;
	struct ah *ah;
	unsigned unfreed;
	uint32_t end_of_sends; /* the request queue's tail after the last of them */
	struct list retired;
};

static int by_handle(const void *a, const void *b)
{
	const uintptr_t first = (uintptr_t) * (struct ibv_ah *const *)a;
	const uintptr_t second = (uintptr_t) * (struct ibv_ah *const *)b;

	return (first > second) - (first < second);
}

static int by_route(const void *a, const void *b)
{
	return route_compare(&((const struct ah *)a)->route, &((const struct ah *)b)->route);
}

int route_compare(const struct ibv_ah_attr *a, const struct ibv_ah_attr *b)
{
	const int order =
		a->dlid != b->dlid ? a->dlid - b->dlid : a->grh.sgid_index - b->grh.sgid_index;

	return order ? order : memcmp(a->grh.dgid.raw, b->grh.dgid.raw, sizeof(a->grh.dgid.raw));
}

static struct verbs_pz *pz_of(const struct verbs_ep *vep)
{
	return container_of(vep->ep.pz, struct verbs_pz, pz);
}

static void destroy_if_unused(struct ah *ah)
{
	if (ah->uses)
		return;
	tdelete(ah, &ah->vpz->ahs_by_route, by_route);
	tdelete(ah, &ah->vpz->ahs_by_handle, by_handle);
	if (ah->handle)
		ibv_destroy_ah(ah->handle);
	free(ah);
}

static struct ah *find_or_create(struct verbs_pz *vpz, const struct ibv_ah_attr *route)
{
	struct ah *ah = tree_find(&(struct ah){ .route = *route }, &vpz->ahs_by_route, by_route);

	if (ah)
		return ah;
	ah = malloc(sizeof(*ah));
	if (!ah)
		return NULL;
	*ah = (struct ah){ .route = *route, .vpz = vpz };
	ah->handle = ibv_create_ah(vpz->pd, &ah->route);
	if (ah->handle && tsearch(ah, &vpz->ahs_by_route, by_route) &&
	    tsearch(ah, &vpz->ahs_by_handle, by_handle))
		return ah;

	const int error = ah->handle || !errno ? ENOMEM : errno;

	destroy_if_unused(ah);
	errno = error;
	return NULL;
}

static void use_free(void *node)
{
	struct ah_use *use = node;

	list_remove(&use->retired);
	use->ah->unfreed -= use->unfreed;
	use->ah->uses--;
	destroy_if_unused(use->ah);
	free(use);
}

static struct ah_use *use_of(struct verbs_ep *vep, struct ah *ah)
{
	struct ah_use *use = tree_find(ah, &vep->ah_uses, by_handle);

	if (use)
		return use;
	use = malloc(sizeof(*use));
	if (!use) {
		destroy_if_unused(ah);
		return NULL;
	}
	ah->uses++;
	ep_lock_queues(&vep->ep);
	*use = (struct ah_use){ .handle = ah->handle,
				.ah = ah,
				.end_of_sends = queue_head(&vep->ep.requests) };
	if (!tsearch(use, &vep->ah_uses, by_handle)) {
		use_free(use);
		use = NULL;
	}
	ep_unlock_queues(&vep->ep);
	return use;
}

static void drop_retired(struct verbs_ep *vep)
{
	const struct work_queue *queue = &vep->ep.requests;

	evd_refresh(queue->evd);
	ep_lock_queues(&vep->ep);
	list_for_each(struct ah_use, use, &vep->retired_ahs, retired) {
		const uint32_t head = queue_head(queue);

		if (use->end_of_sends - head - 1 < queue_tail(queue) - head)
			continue;
		tdelete(use, &vep->ah_uses, by_handle);
		use_free(use);
	}
	ep_unlock_queues(&vep->ep);
}

struct ibv_ah *ah_acquire(struct verbs_ep *vep, const struct ibv_ah_attr *route)
{
	struct ah *ah = find_or_create(pz_of(vep), route);
	struct ah_use *use = ah ? use_of(vep, ah) : NULL;

	if (!use) {
		errno = ah ? ENOMEM : errno;
		return NULL;
	}
	list_remove(&use->retired);
	use->unfreed++;
	ah->unfreed++;
	return ah->handle;
}

DAT_RETURN ah_borrow(struct verbs_ep *vep, struct ibv_ah *handle)
{
	struct ah *ah = tree_find(&handle, &pz_of(vep)->ahs_by_handle, by_handle);

	if (!ah || !ah->unfreed)
		return BAD_ARGUMENT(4);
	return use_of(vep, ah) ? DAT_SUCCESS : NO_MEMORY;
}

bool ah_claim_for_post(struct verbs_ep *vep, struct ibv_ah *handle)
{
	struct ah_use *use = tree_find(&handle, &vep->ah_uses, by_handle);

	if (!use || !use->ah->unfreed)
		return false;
	use->end_of_sends = queue_tail(&vep->ep.requests) + 1;
	return true;
}

bool ah_release(struct ep *ep, struct ibv_ah *handle)
{
	struct verbs_ep *vep = verbs_ep(ep);
	struct ah_use *use = tree_find(&handle, &vep->ah_uses, by_handle);

	if (!use || !use->unfreed)
		return false;
	use->ah->unfreed--;
	if (!--use->unfreed)
		list_append(&vep->retired_ahs, &use->retired);
	drop_retired(vep);
	return true;
}

void ah_release_all(struct verbs_ep *vep)
{
	tdestroy(vep->ah_uses, use_free);
	vep->ah_uses = NULL;
}
