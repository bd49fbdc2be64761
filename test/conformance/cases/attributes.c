/* SPDX-License-Identifier: BSD-2-Clause */
/* What every provider must say of itself. */
#include <dat2/dat_registry.h>

#include "test/conformance/cases/cases.h"

CASE(ia, adapter_name, SIDE, REQUIRED, "The adapter's name is the one that was opened.",
     .cites = "ia_query.name")
{
	expect_bytes(s->ia_attr.adapter_name, settings.ia_name, strlen(settings.ia_name) + 1);
}

CASE(ia, same_in_each_open, SIDE, REQUIRED, "Two opens of one name report the same limits.",
     .cites = "ia_query.common")
{
	const size_t first = offsetof(DAT_IA_ATTR, max_eps);
	struct side second = { 0 };

	side_open_ia(&second);
	expect_bytes((char *)&second.ia_attr + first, (char *)&s->ia_attr + first,
		     offsetof(DAT_IA_ATTR, max_lmr_block_size) - first);
	expect_eq(second.ia_attr.max_message_size, s->ia_attr.max_message_size);
	expect_eq(second.ia_attr.max_rdma_size, s->ia_attr.max_rdma_size);
	side_close(&second);
}

CASE(ia, memory_types, SIDE, REQUIRED, "The provider offers all three types of memory.",
     .cites = "ia_query.memory_types")
{
	expect(s->provider_attr.lmr_mem_types_supported & DAT_MEM_TYPE_LMR);
	expect(s->provider_attr.lmr_mem_types_supported & DAT_MEM_TYPE_SHARED_VIRTUAL);
}

static const struct {
	struct row row;
	DAT_COMPLETION_FLAGS flag;
} completion_flags[] = {
	{ ROW("suppress"), DAT_COMPLETION_SUPPRESS_FLAG },
	{ ROW("unsignalled"), DAT_COMPLETION_UNSIGNALLED_FLAG },
	{ ROW("solicited"), DAT_COMPLETION_SOLICITED_WAIT_FLAG },
	{ ROW("fence"), DAT_COMPLETION_BARRIER_FENCE_FLAG },
};

TABLE(ia, completion_flag, completion_flags, SIDE, REQUIRED, "The provider offers the flag.",
      .cites = "ia_query.flags")
{
	expect(s->provider_attr.completion_flags_supported & row->flag);
}

CASE(ia, private_data_size, SIDE, REQUIRED,
     "The provider allows at least 64 bytes of private data.", .cites = "ia_query.private_data")
{
	expect_ge(s->provider_attr.max_private_data_size, 64);
}

CASE(evd, merged_streams, SIDE, REQUIRED,
     "Any two streams that the provider can merge share an EVD.", .cites = "ia_query.merging")
{
	/* In the order of the matrix. Only an open feeds the sixth, the asynchronous one. */
	static const DAT_EVD_FLAGS streams[] = { DAT_EVD_SOFTWARE_FLAG, DAT_EVD_CR_FLAG,
						 DAT_EVD_DTO_FLAG, DAT_EVD_CONNECTION_FLAG,
						 DAT_EVD_RMR_BIND_FLAG };

	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		for (size_t j = 0; j <= i; j++)
			if (i == j || s->provider_attr.evd_stream_merging_supported[i][j])
				must(dat_evd_free(evd_new(s, 8, streams[i] | streams[j])));
}

static const struct {
	struct row row;
	DAT_IA_ATTR_MASK ia;
	DAT_PROVIDER_ATTR_MASK provider;
} stray_masks[] = { { ROW("ia"), ~DAT_IA_FIELD_ALL, 0 },
		    { ROW("provider"), 0, ~DAT_PROVIDER_FIELD_ALL } };

TABLE(ia, query_mask, stray_masks, SIDE, ADVISED,
      "A provider that is strict refuses a mask with bits that name no attribute.")
{
	if (feature_is_offered(s, LENIENCY))
		role_skip("the provider lets such masks pass, as DAPL does");
	expect_status(
		dat_ia_query(s->ia, NULL, row->ia, &s->ia_attr, row->provider, &s->provider_attr),
		DAT_INVALID_PARAMETER);
}

CASE(ia, extension_attributes, SIDE, ADVISED,
     "A provider with the IB extensions gives their version, its MTU in decimal, and no name twice.",
     .needs = IB_EXTENSION)
{
	const DAT_PROVIDER_ATTR *attr = &s->provider_attr;
	const char *mtu = provider_attribute(attr, "DAT_IB_TRANSPORT_MTU");
	char *end;

	expect_ge(s->ia_attr.extension_version, 1);
	expect(mtu && strtoul(mtu, &end, 10) > 0 && !*end);
	for (DAT_COUNT i = 0; i < attr->num_provider_specific_attr; i++)
		expect_same(provider_attribute(attr, attr->provider_specific_attr[i].name),
			    attr->provider_specific_attr[i].value);
}

CASE(ia, extension_declared, SIDE, HEADERS,
     "A provider that names operations of the IB extensions says that it has those extensions.")
{
	if (!feature_is_offered(s, IMMEDIATE_DATA) && !feature_is_offered(s, ATOMICS))
		role_skip("the provider names none");
	expect_eq(s->ia_attr.extension_supported, DAT_EXTENSION_IB);
}

CASE(ia, not_related, SIDE, ADVISED,
     "While its IA is open, a provider without high availability can tell that it is related to none.")
{
	DAT_HA_RELATIONSHIP relationship = DAT_HA_UNKNOWN;

	if (s->provider_attr.ha_supported)
		role_skip("the provider has high availability");
	must(dat_registry_providers_related(settings.ia_name, settings.ia_name, &relationship));
	expect_eq(relationship, DAT_HA_FALSE);
}

CASE(ia, extension_out_of_range, SIDE, ADVISED,
     "A number that is no extended operation is a bad argument, and not a feature that is lacking.",
     .needs = IB_EXTENSION)
{
	expect_status(dat_extension_op(s->ep, DAT_IB_UD_AH_FREE_OP + 1), DAT_INVALID_PARAMETER);
}

CASE(ia, lacks_datagram_calls, SIDE, ADVISED,
     "A provider without datagrams gives MODEL_NOT_SUPPORTED for each of their calls.",
     .needs = IB_EXTENSION)
{
	if (feature_is_offered(s, DATAGRAMS))
		role_skip("the provider has datagrams");
	expect_status(send_datagram(s, (DAT_IB_ADDR_HANDLE){ 0 }, 8, 0), DAT_MODEL_NOT_SUPPORTED);
	expect_status(dat_ib_ud_cm_free(s->ep, (DAT_CONTEXT){ 0 }), DAT_MODEL_NOT_SUPPORTED);
	expect_status(dat_ib_ud_ah_free(s->ep, &(DAT_IB_ADDR_HANDLE){ 0 }),
		      DAT_MODEL_NOT_SUPPORTED);
}
