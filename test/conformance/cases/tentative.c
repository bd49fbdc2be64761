/* SPDX-License-Identifier: BSD-2-Clause */
/* An EP that the provider has made for a request, before it is accepted. */
#include "test/conformance/cases/cases.h"

enum {
	DEFAULT_READS = 8
};

static const struct {
	struct row row;
	DAT_COUNT issues, serves;
} read_numbers[] = {
	{ ROW("issues_more"), 5, 2 },
	{ ROW("serves_more"), 2, 13 },
	{ ROW("issues_none"), 0, 2 },
};

TABLE(psp, provider_ep_reads, read_numbers, SIDE, ADVISED,
      "An EP that the provider makes has its requester's numbers of reads, or defaults for those that the wire does not carry.",
      .needs = PROVIDER_EPS)
{
	const DAT_COUNT most_in = s->ia_attr.max_rdma_read_per_ep_in,
			most_out = s->ia_attr.max_rdma_read_per_ep_out;
	DAT_EP_PARAM param = { .ep_attr = ep_attributes(s) };

	if (!provider_attribute(&s->provider_attr, "DAPPLE_FABRIC"))
		role_skip("the provider's defaults are not known");
	need_at_least(at_most(most_in, most_out),
		      (size_t)MAX(DEFAULT_READS, MAX(row->issues, row->serves)), "reads");
	param.ep_attr.max_rdma_read_out = row->issues;
	param.ep_attr.max_rdma_read_in = row->serves;
	side_replace_ep(s, &param.ep_attr);
	request_provider_ep(s, s->ep);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));

	const DAT_COUNT serves = param.ep_attr.max_rdma_read_in,
			issues = param.ep_attr.max_rdma_read_out;

	/* A requester may keep one read for the provider's own use. */
	expect(serves == MAX(row->issues, 1) || serves == MAX(row->serves, DEFAULT_READS));
	expect(issues == row->serves || issues == DEFAULT_READS);
}

CASE(psp, provider_ep_early_receive, SIDE, ADVISED,
     "An EP that the provider made takes a receive before it has a PZ or EVDs, and keeps it; or refuses it.",
     .needs = PROVIDER_EPS)
{
	const struct side requester = side_beside(s);
	DAT_CR_HANDLE cr = request_provider_ep(s, requester.ep);
	const bool is_posted = expect_status(try_post(s, RECV, .length = 8, .cookie = 5),
					     DAT_SUCCESS, DAT_INVALID_STATE);

	must(ep_relink(s));
	if (!is_posted)
		post(s, RECV, .length = 8, .cookie = 5);
	must(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
	expect_established(&requester);
	pattern_fill(s->buffer->bytes + 100, 8, 1);
	post(&requester, SEND, .offset = 100, .length = 8);
	expect_done(s, RECV, 5, 8);
	expect_pattern(s->buffer->bytes, 8, 1);
}
