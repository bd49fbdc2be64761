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

/* These spoil the active role's s->remote, or the passive one's memory. */
static void change_key(struct side *s)
{
	s->remote.rmr_context ^= HIGHEST_BIT;
}

static void change_zone(struct side *s)
{
	pair_expose(s, region_new(s, SIZE, pz_new(s), DAT_MEM_PRIV_ALL_FLAG));
}

static void move_past_end(struct side *s)
{
	s->remote.virtual_address += s->remote.segment_length - 1;
}

static const struct {
	struct row row;
	void (*spoil)(struct side *s);
} flaws[] = { { ROW("key"), change_key },
	      { ROW("zone"), change_zone },
	      { ROW("bounds"), move_past_end } };

MATRIX(failure, names_denial, accesses, flaws, CONNECTED, ADVISED,
       "Between software providers, an access that the target denies has REMOTE_ACCESS, whatever is wrong with it.",
       .needs = WRITE_PLACED)
{
	pair_need_software(s, "an adapter may report that as any failure of the connection");
	column->spoil(s);
	if (s->active) {
		post(s, row->op, .length = 8);
		expect_end(s, row->op, 0, DAT_DTO_ERR_REMOTE_ACCESS);
	}
	expect_closed(s);
}

/* For both roles: the start of the buffer gets another key, which the active one uses. */
static struct region use_new_key(struct side *s)
{
	struct region region = { .bytes = s->buffer->bytes, .size = SIZE };

	region_register(s, &region, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	pair_expose(s, &region);
	use_key(s, READ, 1);
	return region;
}

CASE(lmr, freed_after_hundreds, CONNECTED, RELIED_ON,
     "A freed key is refused, also after the end of another connection on which hundreds have come and gone.",
     .cites = "any-program")
{
	struct side former = *s;

	role_allow_time(2);
	/* More than a provider is likely to free before it uses their handles again. */
	for (int i = 0; i < 300; i++)
		must(dat_lmr_free(use_new_key(&former).lmr));
	s->ep = ep_new(s);
	pair_connect(s);

	const struct region region = use_new_key(s);

	pair_disconnect(&former, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_free(former.ep));
	must(dat_lmr_free(region.lmr));
	memset(region.bytes, s->active, SIZE);
	/* A peer may copy by itself once the target has fallen idle. */
	usleep(QUIET_TIME);
	pair_expect_refusal(s, READ, SIZE, region.bytes, SIZE);
}
