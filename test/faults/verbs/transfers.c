// SPDX-License-Identifier: BSD-2-Clause
/* Inline data, empty segments and windows. */
#include "test/faults/verbs/imitate.h"

static struct side far;

static const struct {
	struct row row;
	const char *profile, *rows;
} inline_rooms[] = {
	{ ROW("refused_without_errno"), "bnxt_re", "" },
	{ ROW("rounded_up"), "bnxt_re", "inline_room=208" },
	{ ROW("cut_in_silence"), "hns", "" },
};

TABLE(roce, inline_room, inline_rooms, NONE, RELIED_ON,
      "Messages of every size around the inline room arrive, however the driver limits that.")
{
	imitate_connected(s, &far, row->profile, row->rows);
	for (size_t length = 15; length < 230; length += length % 8 == 1 ? 6 : 1)
		pass_message(s, &far, length);
}

/* Only a message that goes inline can do without a key. */
static void expect_sent_inline(const struct side *s, size_t length)
{
	DAT_LMR_TRIPLET keyless = { (uintptr_t)s->buffer->bytes, length, 0 };

	post(&far, RECV, .length = length);
	post(s, SEND, .iov = &keyless, .segments = 1, .length = length);
	expect_done(s, SEND, 0, length);
	expect_done(&far, RECV, 0, length);
}

CASE(roce, inline_room_is_used, NONE, RELIED_ON, "Broadcom's 96 bytes of inline room are found.")
{
	imitate_connected(s, &far, "bnxt_re", "");
	expect_sent_inline(s, 96);
}

CASE(roce, deep_ep_spares_inline_room, NONE, RELIED_ON,
     "An EP that is too deep for much inline room takes none from later EPs.")
{
	imitate(s, "mlx5", "resolve_timeouts=0");
	open_far_end(s, &far);

	DAT_EP_ATTR deep = ep_attributes(s);

	deep.max_request_dtos = 8000;
	side_replace_ep(s, &deep);
	connect_ends(s, &far);
	s->ep = ep_new(s);
	far.ep = ep_new(&far);
	connect_ends(s, &far);
	expect_sent_inline(s, 200);
}

CASE(iwarp, gathered_inline, NONE, RELIED_ON,
     "A small send of several segments, or of none, arrives whole on an E810 with an old library.")
{
	imitate_connected(s, &far, "irdma-iwarp", "");

	DAT_LMR_TRIPLET parts[] = { segment(s->buffer, 0, 10), segment(s->buffer, 10, 0),
				    segment(s->buffer, 10, 7), segment(s->buffer, 17, 23) };

	pattern_fill(s->buffer->bytes, 40, 1);
	post_many(&far, RECV, 2, 64);
	post(s, SEND, .iov = parts, .segments = ARRAY_SIZE(parts), .length = 40);
	post(s, SEND, .no_iov = true);
	expect_done(&far, RECV, 0, 40);
	expect_pattern(far.buffer->bytes, 40, 1);
	expect_done(&far, RECV, 1, 0);
}

CASE(roce, empty_receive, NONE, RELIED_ON,
     "An empty receive has no segment on mlx4, for which a length of 0 is 2 GiB.")
{
	imitate_connected(s, &far, "mlx4", "resolve_timeouts=0");
	pass_message(s, &far, 0);
	must(dat_srq_post_recv(srq_new(s, 4), 0, NULL, (DAT_DTO_COOKIE){ 0 }));
	expect_eq(hits("empty_segment"), 0);
}

CASE(iwarp, empty_read, NONE, RELIED_ON, "An empty read does not go into key 0 on Chelsio.")
{
	imitate_connected(s, &far, "cxgb4", "");
	post(s, READ, .length = 0);
	expect_done(s, READ, 0, 0);
}

CASE(roce, small_message_lands, NONE, RELIED_ON,
     "On mlx5 a small message reaches its buffer while the receiver makes no call.")
{
	imitate_connected(s, &far, "mlx5", "resolve_timeouts=0");
	s->buffer->bytes[7] = 1;
	post(&far, RECV, .length = 8);
	post(s, SEND, .length = 8);
	expect_eventually(__atomic_load_n(&far.buffer->bytes[7], __ATOMIC_ACQUIRE) == 1);
}

static const struct {
	struct row row;
	const char *profile, *rows;
} window_limits[] = {
	{ ROW("only_announced"), "bnxt_re", "inline_room=0" },
	{ ROW("too_long"), "mlx5", "resolve_timeouts=0,window_bytes=1024" },
};

TABLE(roce, window, window_limits, NONE, RELIED_ON,
      "An RMR works where the device will not give a window for it.")
{
	imitate_connected(s, &far, row->profile, row->rows);

	DAT_RMR_HANDLE rmr = rmr_new(&far);

	for (size_t length = 512; length <= 4096; length *= 8) {
		DAT_LMR_TRIPLET range = segment(far.buffer, 0, length);

		must(dat_rmr_bind(rmr, far.buffer->lmr, &range, DAT_MEM_PRIV_REMOTE_READ_FLAG,
				  DAT_VA_TYPE_VA, far.ep, (DAT_RMR_COOKIE){ 0 }, 0,
				  &s->remote.rmr_context));
		expect_event(far.request_evd, DAT_RMR_BIND_COMPLETION_EVENT);
		pattern_fill(far.buffer->bytes, length, length);
		post(s, READ, .length = length);
		expect_done(s, READ, 0, length);
		expect_pattern(s->buffer->bytes, length, length);
	}
}

CASE(roce, offers_only_what_works, NONE, RELIED_ON,
     "Broadcom offers neither RMRs scoped to an EP nor invalidation, whatever its flags say.")
{
	imitate(s, "bnxt_re", "");
	expect_eq(s->provider_attr.rmr_scope_supported, DAT_RMR_SCOPE_PZ);
	expect(!provider_supports(&s->provider_attr, "DAPPLE_INVALIDATE"));
}

CASE(roce, total_of_reads, NONE, RELIED_ON,
     "The IA's total of incoming reads is worked out where the driver leaves it unset.")
{
	imitate(s, "irdma-roce", "");
	expect_ge(s->ia_attr.max_rdma_read_in, s->ia_attr.max_rdma_read_per_ep_in);
	expect(s->ia_attr.max_rdma_read_per_ep_in_guaranteed);
}
