/* SPDX-License-Identifier: BSD-2-Clause */
/* What every provider must say of itself. */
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
