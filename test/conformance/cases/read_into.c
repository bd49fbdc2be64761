/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads whose local buffer is named by an RMR. */
#include "test/conformance/cases/cases.h"

TABLE(rmr, read_into, rmr_scopes, CONNECTED, HEADERS,
      "A read lands in a part of a local RMR, and one that would overrun it is refused.")
{
	DAT_RMR_TRIPLET sink = { (uintptr_t)s->buffer->bytes + WINDOW_START + 1, WINDOW_SIZE, 0 };
	DAT_RMR_TRIPLET source = { s->remote.virtual_address, WINDOW_SIZE, s->remote.rmr_context };

	if (!s->active)
		pattern_fill(s->buffer->bytes, WINDOW_SIZE, 1);
	peer_sync(s);
	if (!s->active)
		return;
	sink.rmr_context = bind_now(s, (struct binding){ .rmr = row->create(s) });
	source.segment_length = --sink.segment_length;
	must(dat_ep_post_rdma_read_to_rmr(s->ep, &sink, (DAT_DTO_COOKIE){ .as_64 = 3 }, &source,
					  0));
	expect_done(s, READ, 3, WINDOW_SIZE - 1);
	expect_pattern(s->buffer->bytes + WINDOW_START + 1, WINDOW_SIZE - 1, 1);
	source.segment_length = ++sink.segment_length;
	if (expect_status(
		    dat_ep_post_rdma_read_to_rmr(s->ep, &sink, (DAT_DTO_COOKIE){ 0 }, &source, 0),
		    DAT_SUCCESS, DAT_INVALID_PARAMETER, DAT_LENGTH_ERROR, DAT_PROTECTION_VIOLATION))
		expect_end(s, READ, 0, DAT_DTO_ERR_LOCAL_PROTECTION, CONNECTION_ERRORS);
	expect_blank(s->buffer->bytes, WINDOW_START + 1);
	expect_blank(s->buffer->bytes + WINDOW_START + WINDOW_SIZE, WINDOW_SIZE);
}

CASE(rmr, read_into_zero_based, CONNECTED, HEADERS,
     "A read into a zero-based RMR lands at that offset of its window.",
     .needs = EP_SCOPED_RMRS | ZERO_BASED)
{
	DAT_RMR_TRIPLET sink = { 7, 100, 0 };

	if (!s->active)
		pattern_fill(s->buffer->bytes, sink.segment_length, 1);
	peer_sync(s);
	if (!s->active)
		return;
	sink.rmr_context = bind_now(
		s, (struct binding){ .rmr = scoped_rmr_new(s), .va_type = DAT_VA_TYPE_ZB });
	s->remote.segment_length = sink.segment_length;
	must(dat_ep_post_rdma_read_to_rmr(s->ep, &sink, (DAT_DTO_COOKIE){ 0 }, &s->remote, 0));
	expect_done(s, READ, 0, sink.segment_length);
	expect_pattern(s->buffer->bytes + WINDOW_START + sink.virtual_address, sink.segment_length,
		       1);
}

static const struct {
	struct row row;
	DAT_MEM_PRIV_FLAGS rights;
	bool by_other_ep;
} bad_sinks[] = { { ROW("no_right"), DAT_MEM_PRIV_REMOTE_READ_FLAG, false },
		  { ROW("other_ep"), REMOTE_RIGHTS, true } };

TABLE(rmr, read_into_refused, bad_sinks, CONNECTED, HEADERS,
      "A read does not land in a local RMR that has no write right, or is scoped to another EP.",
      .needs = EP_SCOPED_RMRS)
{
	pair_ping(s);

	const DAT_RMR_TRIPLET sink = { (uintptr_t)s->buffer->bytes + WINDOW_START, 8,
				       bind_now(s, (struct binding){ scoped_rmr_new(s),
								     .rights = row->rights }) };

	if (row->by_other_ep) {
		s->ep = ep_new(s);
		pair_connect(s);
	}
	s->remote.segment_length = 8;
	if (s->active &&
	    expect_status(dat_ep_post_rdma_read_to_rmr(s->ep, &sink, (DAT_DTO_COOKIE){ 0 },
						       &s->remote, 0),
			  DAT_SUCCESS, DAT_PRIVILEGES_VIOLATION, DAT_PROTECTION_VIOLATION))
		expect_end(s, READ, 0, DAT_DTO_ERR_LOCAL_PROTECTION, CONNECTION_ERRORS);
	expect_blank(s->buffer->bytes + WINDOW_START, 8);
}

CASE(rmr, read_into_no_ep, CONNECTED, ADVISED,
     "A read into a local RMR gives INVALID_HANDLE for what is no EP, though the RMR would refuse it too.",
     .needs = EP_SCOPED_RMRS)
{
	pair_ping(s);

	const DAT_RMR_TRIPLET sink = { (uintptr_t)s->buffer->bytes + WINDOW_START, 8,
				       bind_now(s, (struct binding){ .rmr = scoped_rmr_new(s) }) };

	expect_status(
		dat_ep_post_rdma_read_to_rmr(s->pz, &sink, (DAT_DTO_COOKIE){ 0 }, &s->remote, 0),
		DAT_INVALID_HANDLE);
}

CASE(rmr, read_into_lmr_key, CONNECTED, ADVISED,
     "A read whose sink is named by an LMR's own remote key lands there, if the provider has that call.")
{
	const DAT_RMR_TRIPLET sink = { (uintptr_t)s->buffer->bytes + 1, 100,
				       s->buffer->rmr_context };

	if (!s->active)
		pattern_fill(s->buffer->bytes, sink.segment_length, 1);
	peer_sync(s);
	s->remote.segment_length = sink.segment_length;
	if (s->active && expect_status(dat_ep_post_rdma_read_to_rmr(
					       s->ep, &sink, (DAT_DTO_COOKIE){ 0 }, &s->remote, 0),
				       DAT_SUCCESS, DAT_MODEL_NOT_SUPPORTED)) {
		expect_done(s, READ, 0, sink.segment_length);
		expect_pattern(s->buffer->bytes + 1, sink.segment_length, 1);
	}
}
