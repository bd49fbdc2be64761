// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/api.h"
#include "dapl/core/memory.h"
#include "dapl/core/strict.h"

/* Works out lmr->memory and lmr->length from the consumer's description. */
static DAT_RETURN locate(struct lmr *lmr, DAT_VLEN length)
{
	const struct lmr *original = lmr->region.for_lmr_handle;

	switch (lmr->type) {
	case DAT_MEM_TYPE_VIRTUAL:
		lmr->memory = lmr->region.for_va;
		break;
	case DAT_MEM_TYPE_SHARED_VIRTUAL:
		if (!lmr->region.for_shared_memory.shared_memory_id)
			return BAD_ARGUMENT(3);
		lmr->memory = lmr->region.for_shared_memory.virtual_address;
		break;
	case DAT_MEM_TYPE_LMR:
		if (!object_belongs(lmr->region.for_lmr_handle, DAT_HANDLE_TYPE_LMR, lmr->obj.ia))
			return BAD_HANDLE(LMR);
		lmr->memory = original->memory;
		length = original->length;
		break;
	default:
		return BAD_ARGUMENT(2);
	}
	if (!length)
		return DAT_ERROR(DAT_LENGTH_ERROR, DAT_INVALID_ARG4);
	if (!lmr->memory)
		return BAD_ARGUMENT(3);
	if (length > UINTPTR_MAX - (uintptr_t)lmr->memory)
		return BAD_ARGUMENT(4);
	lmr->length = length;
	lmr->base = lmr->va_type == DAT_VA_TYPE_ZB ? 0 : (uintptr_t)lmr->memory;
	return DAT_SUCCESS;
}

/* DAPL gave one out whatever the rights. */
static uint32_t remote_key_shown(const struct lmr *lmr)
{
	const unsigned local = DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG;

	return lmr->obj.ia->strict && !(lmr->privileges & ~local) ? 0 : lmr->remote_key;
}

DAT_RETURN lmr_create(DAT_IA_HANDLE ia_handle, DAT_MEM_TYPE type, DAT_REGION_DESCRIPTION region,
		      DAT_VLEN length, DAT_PZ_HANDLE pz_handle, DAT_MEM_PRIV_FLAGS privileges,
		      DAT_VA_TYPE va_type, DAT_LMR_HANDLE *out, DAT_LMR_CONTEXT *local_key,
		      DAT_RMR_CONTEXT *remote_key, DAT_VLEN *registered_length,
		      DAT_VADDR *registered_address)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return BAD_HANDLE(IA);
	if (!object_belongs(pz_handle, DAT_HANDLE_TYPE_PZ, ia))
		return BAD_HANDLE(PZ);
	if (privileges & ~PRIVILEGES_ALL)
		return BAD_ARGUMENT(6);
	if (va_type != DAT_VA_TYPE_VA && va_type != DAT_VA_TYPE_ZB)
		return BAD_ARGUMENT(7);
	if (va_type == DAT_VA_TYPE_ZB && !ia->attr.zb_supported)
		return NOT_SUPPORTED;
	if (!out)
		return BAD_ARGUMENT(8);
	if (!ia_has_room(ia, DAT_HANDLE_TYPE_LMR, ia->attr.max_lmrs))
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY_REGION);

	struct lmr *lmr = object_new(ia, DAT_HANDLE_TYPE_LMR);

	if (!lmr)
		return NO_MEMORY;
	lmr->pz = pz_handle;
	lmr->type = type;
	lmr->region = region;
	lmr->va_type = va_type;
	lmr->privileges = privileges;

	DAT_RETURN ret = locate(lmr, length);

	if (ret == DAT_SUCCESS)
		ret = transport.lmr_init(lmr);
	if (object_finish(&lmr->obj, DAT_HANDLE_TYPE_LMR, ret, out) != DAT_SUCCESS)
		return ret;
	lmr->pz->users++;
	if (local_key)
		*local_key = lmr->local_key;
	if (remote_key)
		*remote_key = remote_key_shown(lmr);
	if (registered_length)
		*registered_length = lmr->length;
	if (registered_address)
		*registered_address = lmr->base;
	return DAT_SUCCESS;
}

DAT_RETURN lmr_query(DAT_LMR_HANDLE lmr_handle, DAT_LMR_PARAM_MASK mask, DAT_LMR_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(lmr_handle, DAT_HANDLE_TYPE_LMR);
	const struct lmr *lmr = lmr_handle;

	if (!ia)
		return BAD_HANDLE(LMR);
	if (!strict_allows_mask(ia, mask, DAT_LMR_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);
	*out = (DAT_LMR_PARAM){
		.ia_handle = ia_public_handle(ia),
		.mem_type = lmr->type,
		.region_desc = lmr->region,
		.length = lmr->length,
		.pz_handle = lmr->pz,
		.mem_priv = lmr->privileges,
		.va_type = lmr->va_type,
		.lmr_context = lmr->local_key,
		.rmr_context = remote_key_shown(lmr),
		.registered_size = lmr->length,
		.registered_address = lmr->base,
	};
	return DAT_SUCCESS;
}

DAT_RETURN lmr_destroy(struct lmr *lmr)
{
	const DAT_RETURN ret = transport.lmr_fini(lmr);

	if (ret != DAT_SUCCESS && !lmr->obj.ia->closing)
		return ret;
	lmr->pz->users--;
	object_free(&lmr->obj, DAT_HANDLE_TYPE_LMR);
	return DAT_SUCCESS;
}

DAT_RETURN lmr_free(DAT_LMR_HANDLE lmr_handle)
{
	struct ia *ia LOCKED = ia_enter(lmr_handle, DAT_HANDLE_TYPE_LMR);
	struct lmr *lmr = lmr_handle;

	if (!ia)
		return BAD_HANDLE(LMR);
	return lmr->bound_rmrs ? BAD_STATE(LMR_IN_USE) : lmr_destroy(lmr);
}

struct lmr *lmr_by_key(const struct ia *ia, uint32_t local_key)
{
	list_for_each(struct lmr, lmr, &ia->objects[DAT_HANDLE_TYPE_LMR], obj.link)
		if (lmr->local_key == local_key)
			return lmr;
	return NULL;
}

const struct lmr *lmr_holding(const struct ia *ia, const DAT_LMR_TRIPLET *segment)
{
	const struct lmr *lmr = lmr_by_key(ia, segment->lmr_context);

	if (lmr &&
	    range_within(segment->virtual_address, segment->segment_length, lmr->base, lmr->length))
		return lmr;
	return NULL;
}

/* Linux keeps devices coherent with memory, which leaves the arguments to check. */
DAT_RETURN lmr_sync(DAT_IA_HANDLE ia_handle, const DAT_LMR_TRIPLET *segments, DAT_VLEN count)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return BAD_HANDLE(IA);
	for (DAT_VLEN i = 0; i < count; i++)
		if (!segments || !lmr_holding(ia, &segments[i]))
			return BAD_ARGUMENT(2);
	return DAT_SUCCESS;
}
