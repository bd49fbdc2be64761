// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/api.h"
#include "dapl/core/memory.h"
#include "dapl/core/strict.h"

DAT_RETURN pz_create(DAT_IA_HANDLE ia_handle, DAT_PZ_HANDLE *out)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return BAD_HANDLE(IA);
	if (!out)
		return BAD_ARGUMENT(2);
	if (!ia_has_room(ia, DAT_HANDLE_TYPE_PZ, ia->attr.max_pzs))
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_PROTECTION_DOMAIN);

	struct pz *pz = object_new(ia, DAT_HANDLE_TYPE_PZ);

	if (!pz)
		return NO_MEMORY;

	const DAT_RETURN ret = transport.pz_init ? transport.pz_init(pz) : DAT_SUCCESS;

	return object_finish(&pz->obj, DAT_HANDLE_TYPE_PZ, ret, out);
}

DAT_RETURN pz_query(DAT_PZ_HANDLE pz_handle, DAT_PZ_PARAM_MASK mask, DAT_PZ_PARAM *out)
{
	struct ia *ia LOCKED = ia_enter(pz_handle, DAT_HANDLE_TYPE_PZ);

	if (!ia)
		return BAD_HANDLE(PZ);
	if (!strict_allows_mask(ia, mask, DAT_PZ_FIELD_ALL))
		return BAD_ARGUMENT(2);
	if (!out)
		return BAD_ARGUMENT(3);
	out->ia_handle = ia_public_handle(ia);
	return DAT_SUCCESS;
}

void pz_destroy(struct pz *pz)
{
	if (transport.pz_fini)
		transport.pz_fini(pz);
	object_free(&pz->obj, DAT_HANDLE_TYPE_PZ);
}

DAT_RETURN pz_free(DAT_PZ_HANDLE pz_handle)
{
	struct ia *ia LOCKED = ia_enter(pz_handle, DAT_HANDLE_TYPE_PZ);
	struct pz *pz = pz_handle;

	if (!ia)
		return BAD_HANDLE(PZ);
	if (pz->users)
		return BAD_STATE(PZ_IN_USE);
	pz_destroy(pz);
	return DAT_SUCCESS;
}
