// SPDX-License-Identifier: BSD-2-Clause
/* What an IA and its provider say of themselves. */
#include <stdio.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/evd.h"
#include "dapl/core/provider.h"
#include "dapl/core/strict.h"

enum {
	PROVIDER_VERSION_MAJOR = 2,
	PROVIDER_VERSION_MINOR = 0,
	/* Bits of srq_watermarks_supported, srq_info_supported and ep_recv_info_supported. */
	ALL_THREE_WATERMARKS = 0x111,
	BOTH_COUNTS = 0x11,
};

static DAT_BOOLEAN boolean(bool value)
{
	return value ? DAT_TRUE : DAT_FALSE;
}

static const char *boolean_text(bool value)
{
	return value ? "TRUE" : "FALSE";
}

void ia_describe(struct ia *ia)
{
	const struct features *features = &ia->features;
	const DAT_NAMED_ATTR named[] = {
		{ "DAT_IB_RDMA_READ", boolean_text(ia->attr.max_rdma_read_per_ep_out > 0) },
		{ DAT_IB_ATTR_IMMED_DATA, boolean_text(features->immediate_data) },
		{ DAT_IB_ATTR_FETCH_AND_ADD, boolean_text(features->atomics) },
		{ DAT_IB_ATTR_CMP_AND_SWAP, boolean_text(features->atomics) },
		{ DAT_IB_ATTR_COUNTERS, "TRUE" },
		{ "DAT_IB_TRANSPORT_MTU", ia->mtu_text },
		{ "DAPPLE_FABRIC", features->fabric },
		{ "DAPPLE_DEVICE", features->device },
		{ "DAPPLE_STRICT", boolean_text(ia->strict) },
		{ "DAPPLE_LATE_RECEIVE", boolean_text(features->late_receive) },
		{ "DAPPLE_INVALIDATE", boolean_text(features->invalidate) },
		{ "DAPPLE_SRQ_GROWTH", boolean_text(features->srq_growth) },
		{ "DAPPLE_WRITE_PLACED", boolean_text(features->write_placed) },
		{ "DAPPLE_VERSION", PACKAGE_VERSION },
		/*
		 * These are left out where they do not apply, as programs test for the name alone.
		 */
		{ "DAT_IB_PROVIDER_NAME", features->wire },
		{ DAT_IB_ATTR_UD, features->datagrams ? "TRUE" : NULL },
	};

	static_assert(sizeof(named) == sizeof(ia->named), "NAMED_ATTRIBUTES is out of date");
	for (size_t i = 0; i < ARRAY_SIZE(named); i++)
		if (named[i].value)
			ia->named[ia->named_count++] = named[i];
	snprintf(ia->mtu_text, sizeof(ia->mtu_text), "%u", features->mtu);

	snprintf(ia->attr.adapter_name, sizeof(ia->attr.adapter_name), "%s", ia_name(ia));
	ia->attr.ia_address_ptr = &ia->address.any;
	ia->attr.max_evd_qlen = EVD_LENGTH_MAX;
	ia->attr.max_lmr_virtual_address = UINTPTR_MAX;
	ia->attr.max_rmr_target_address = UINTPTR_MAX;
	ia->attr.extension_supported = DAT_EXTENSION_IB;
	ia->attr.extension_version = DAT_IB_EXTENSION_VERSION;
}

#define EVERY_STREAM                                                       \
	{                                                                  \
		DAT_TRUE, DAT_TRUE, DAT_TRUE, DAT_TRUE, DAT_TRUE, DAT_TRUE \
	}

static void describe_provider(struct ia *ia, DAT_PROVIDER_ATTR *out)
{
	const DAT_PROVIDER_INFO *info = &provider_of(&ia->obj)->info;
	const struct features *features = &ia->features;
	DAT_PROVIDER_ATTR attr = {
		.provider_version_major = PROVIDER_VERSION_MAJOR,
		.provider_version_minor = PROVIDER_VERSION_MINOR,
		/* DAPL's registry finds its entry again by these three. */
		.dapl_version_major = info->dapl_version_major,
		.dapl_version_minor = info->dapl_version_minor,
		.is_thread_safe = info->is_thread_safe,
		.lmr_mem_types_supported =
			DAT_MEM_TYPE_VIRTUAL | DAT_MEM_TYPE_LMR | DAT_MEM_TYPE_SHARED_VIRTUAL,
		.iov_ownership_on_return = DAT_IOV_CONSUMER,
		.dat_qos_supported = DAT_QOS_BEST_EFFORT,
		.completion_flags_supported =
			(features->solicited_wait ? DAT_COMPLETION_SOLICITED_WAIT_FLAG : 0U) |
			DAT_COMPLETION_SUPPRESS_FLAG | DAT_COMPLETION_UNSIGNALLED_FLAG |
			DAT_COMPLETION_BARRIER_FENCE_FLAG | DAT_COMPLETION_EVD_THRESHOLD_FLAG,
		.max_private_data_size = (DAT_COUNT)features->private_data_max,
		.ep_creator = DAT_PSP_CREATES_EP_IFASKED,
		.pz_support = DAT_PZ_UNIQUE,
		.optimal_buffer_alignment = DAT_OPTIMAL_ALIGNMENT,
		.evd_stream_merging_supported = { EVERY_STREAM, EVERY_STREAM, EVERY_STREAM,
						  EVERY_STREAM, EVERY_STREAM, EVERY_STREAM },
		.srq_supported = boolean(ia->attr.max_srqs > 0),
		.srq_watermarks_supported = ia->attr.max_srqs ? ALL_THREE_WATERMARKS : 0,
		.srq_ep_pz_difference_supported = boolean(features->srq_in_other_pz),
		.srq_info_supported = ia->attr.max_srqs ? BOTH_COUNTS : 0,
		.ep_recv_info_supported = BOTH_COUNTS,
		.rdma_write_for_rdma_read_req = boolean(features->read_needs_remote_write),
		.rdma_read_lmr_rmr_context_exposure = boolean(features->read_needs_remote_write),
		.rmr_scope_supported =
			features->ep_scoped_rmrs ? DAT_RMR_SCOPE_ANY : DAT_RMR_SCOPE_PZ,
		.ha_loadbalancing = DAT_HA_LB_NONE,
		.num_provider_specific_attr = ia->named_count,
		.provider_specific_attr = ia->named,
	};

	snprintf(attr.provider_name, sizeof(attr.provider_name), "%s", transport.name);
	memcpy(out, &attr, sizeof(attr)); /* a const member forbids assignment */
}

DAT_RETURN ia_query(DAT_IA_HANDLE ia_handle, DAT_EVD_HANDLE *async_handle, DAT_IA_ATTR_MASK ia_mask,
		    DAT_IA_ATTR *ia_attr, DAT_PROVIDER_ATTR_MASK provider_mask,
		    DAT_PROVIDER_ATTR *provider_attr)
{
	struct ia *ia LOCKED = ia_enter(ia_handle, DAT_HANDLE_TYPE_IA);

	if (!ia)
		return BAD_HANDLE(IA);
	if (!strict_allows_mask(ia, ia_mask, DAT_IA_FIELD_ALL))
		return BAD_ARGUMENT(3);
	if (!strict_allows_mask(ia, provider_mask, DAT_PROVIDER_FIELD_ALL))
		return BAD_ARGUMENT(5);
	if (ia_mask && !ia_attr)
		return BAD_ARGUMENT(4);
	if (provider_mask && !provider_attr)
		return BAD_ARGUMENT(6);
	if (async_handle)
		*async_handle = ia_async_handle(ia);
	if (ia_mask)
		*ia_attr = ia->attr;
	if (provider_mask)
		describe_provider(ia, provider_attr);
	return DAT_SUCCESS;
}
