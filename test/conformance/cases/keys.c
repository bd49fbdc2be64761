/* SPDX-License-Identifier: BSD-2-Clause */
/* Keys that were never given out or are long dead, and what a freed RMR leaves behind. */
#include "test/conformance/cases/cases.h"

/* Too long for any provider to send inline, which would bypass the local key. */
enum {
	SIZE = 8192
};

/* A provider may find a key by its low bits, and must then compare the rest. */
#define HIGHEST_BIT (UINT32_C(1) << 31)

TABLE(protection, near_remote_key, accesses, CONNECTED, ADVISED,
      "A remote key that differs from a good one in only its highest bit opens nothing.")
{
	use_key(s, row->op, 3);
	expect_closed_window(s, row->op, s->buffer->rmr_context ^ HIGHEST_BIT, 0);
}

CASE(protection, near_local_key, CONNECTED, ADVISED,
     "A local key that differs from a good one in only its highest bit opens nothing.")
{
	use_key(s, WRITE, 3);
	if (s->active) {
		memset(s->buffer->bytes, 0, SIZE);
		s->buffer->lmr_context ^= HIGHEST_BIT;
		if (expect_status(try_post(s, WRITE, .length = SIZE), DAT_SUCCESS,
				  DAT_PRIVILEGES_VIOLATION, DAT_PROTECTION_VIOLATION,
				  DAT_INVALID_PARAMETER))
			expect_end(s, WRITE, 0, DAT_DTO_ERR_LOCAL_PROTECTION, CONNECTION_ERRORS);
	}
	peer_sync(s);
	if (!s->active)
		expect_blank(s->buffer->bytes, SIZE);
}

static const struct {
	struct row row;
	bool frees;
} window_ends[] = { { ROW("unbound"), false }, { ROW("freed"), true } };

static const struct {
	struct row row;
	bool is_null;
} dead_keys[] = { { ROW("former_key"), false }, { ROW("null_key"), true } };

MATRIX(rmr, stays_closed, window_ends, dead_keys, CONNECTED, ADVISED,
       "Neither its former key nor the key 0 opens a closed window, also after dozens of new keys.",
       .needs = PZ_SCOPED_RMRS)
{
	const struct binding binding = open_window(s, &rmr_scopes[0], 0);

	use_window(s, WRITE, binding.key, 0);
	if (!s->active) {
		if (row->frees)
			must(dat_rmr_free(binding.rmr));
		else
			bind_now(s, (struct binding){ binding.rmr, .unbinds = true });
		/* Enough for a table of keys to grow. */
		for (int i = 0; i < 40; i++)
			region_new(s, 8, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	}
	expect_closed_window(s, WRITE, column->is_null ? 0 : binding.key, WINDOW_START);
}

CASE(rmr, freed_leave_connection, CONNECTED, HEADERS,
     "The end of a connection spares the RMRs that were made after those scoped to it were freed.",
     .needs = EP_SCOPED_RMRS | PZ_SCOPED_RMRS)
{
	/* More than a provider is likely to free before it uses their handles again. */
	DAT_RMR_HANDLE rmrs[300] = { 0 };

	need_at_least(s->ia_attr.max_rmrs, 4 * ARRAY_SIZE(rmrs), "RMRs");
	pair_ping(s); /* an iWARP responder may have to hear before it speaks */
	for (size_t i = 0; s->active && i < ARRAY_SIZE(rmrs); i++) {
		rmrs[i] = scoped_rmr_new(s);
		bind_now(s, (struct binding){ .rmr = rmrs[i] });
	}
	for (size_t i = 0; s->active && i < ARRAY_SIZE(rmrs); i++)
		must(dat_rmr_free(rmrs[i]));
	for (size_t i = 0; s->active && i < ARRAY_SIZE(rmrs); i++) {
		rmrs[i] = rmr_new(s);
		bind_now(s, (struct binding){ .rmr = rmrs[i] });
	}
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	for (size_t i = 0; s->active && i < ARRAY_SIZE(rmrs); i++)
		expect_eq(rmr_parameters(rmrs[i]).lmr_triplet.segment_length, WINDOW_SIZE);
}
