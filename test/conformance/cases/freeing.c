/* SPDX-License-Identifier: BSD-2-Clause */
/* An LMR that is freed while transfers are under way. */
#include "test/conformance/cases/cases.h"

/* Gives whether it could, as a provider may refuse while the memory is in use. */
static bool free_and_reuse(const struct side *s)
{
	if (!expect_status(dat_lmr_free(s->buffer->lmr), DAT_SUCCESS, DAT_INVALID_STATE))
		return false;
	region_wipe(s->buffer);
	return true;
}

/* For both roles. */
static void expect_reuse_unnoticed(const struct side *s, bool has_tried, bool is_freed)
{
	peer_sync(s);
	usleep(QUIET_TIME);
	/* The other end's memory may still be its provider's. */
	if (!has_tried)
		expect_status(dat_lmr_free(s->buffer->lmr), DAT_SUCCESS, DAT_INVALID_STATE);
	if (is_freed)
		expect(region_is_wiped(s->buffer));
	else
		expect(!region_has_wiped_part(s->buffer));
}

TABLE(failure, lmr_freed, buffer_kinds, CONNECTED, RELIED_ON,
      "Once an LMR is freed, a transfer that was under way neither changes its memory nor shows it to the peer.",
      .cites = "any-program")
{
	const bool frees = s->active == row->at_initiator;

	prepare_long(s, is_source(s, row->op));
	if (!s->active && row->op == SEND)
		post(s, RECV, .length = LONG);
	peer_sync(s);
	if (s->active)
		post(s, row->op, .length = LONG);
	if (!row->at_initiator)
		peer_sync(s);

	const bool is_freed = frees && free_and_reuse(s);

	if (s->active)
		expect_end(s, row->op, 0, TRANSFER_ENDS);
	expect_reuse_unnoticed(s, frees, is_freed);
}

/* Gives whether all succeeded. */
static bool collect_long(const struct side *s, enum op op, size_t count, bool has_freed)
{
	DAT_DTO_COMPLETION_STATUS failure = DAT_DTO_SUCCESS;
	bool names_buffer = false;

	for (uint64_t i = 0; i < count; i++) {
		const DAT_EVENT event = expect_event(op == RECV ? s->recv_evd : s->request_evd,
						     DAT_DTO_COMPLETION_EVENT);
		const DAT_DTO_COMPLETION_EVENT_DATA *data =
			&event.event_data.dto_completion_event_data;

		expect_eq(data->user_cookie.as_64, i);
		check_dto_status(&event, ANY_OF(TRANSFER_ENDS));
		names_buffer |= data->status == DAT_DTO_ERR_LOCAL_PROTECTION;
		failure = failure ? failure : data->status;
	}
	expect_eq(names_buffer, has_freed && failure);
	return !failure;
}

TABLE(failure, lmr_freed_in_pause, buffer_kinds, CONNECTED, ADVISED,
      "An LMR may be freed under transfers whose peer is stopped. A DTO that then fails for its own buffer has LOCAL_PROTECTION, and its connection is BROKEN.")
{
	const bool frees = s->active == row->at_initiator;
	const size_t count = 2;
	const bool has_dtos = s->active || row->op == SEND;
	bool is_freed = false, is_whole = true;

	prepare_long(s, is_source(s, row->op));
	for (size_t i = 0; !s->active && row->op == SEND && i < count; i++)
		post(s, RECV, .length = LONG, .cookie = i);
	peer_sync(s);
	if (row->at_initiator)
		pair_pause(s, !frees, GOES_ON);
	else if (s->active)
		pause_prepare(s, GOES_ON);
	for (size_t i = 0; s->active && i < count; i++)
		post(s, row->op, .length = LONG, .cookie = i);
	if (!row->at_initiator && s->active)
		raise(SIGSTOP);
	else if (!row->at_initiator)
		await_pause(s);
	if (frees) {
		is_freed = free_and_reuse(s);
		end_pause(s);
	}
	if (has_dtos)
		is_whole = collect_long(s, s->active ? row->op : RECV, count, is_freed);
	is_whole = pair_least(s, is_whole);
	if (!is_whole)
		expect(ends_broken(s) || !frees || !has_dtos);
	expect_reuse_unnoticed(s, frees, is_freed);
	if (is_whole && !is_freed && feature_is_offered(s, WRITE_PLACED))
		expect_pattern(s->buffer->bytes, LONG, 1);
}

TABLE(failure, target_freed_midway, accesses, CONNECTED, ADVISED,
      "Between software providers, an access whose target LMR is freed when it is half done fails with REMOTE_ACCESS, if at all.")
{
	const size_t length = 16 * MIB;

	pair_need_software(s, "an adapter may report that as any failure of the connection");
	side_grow_buffer(s, length);
	pair_expose(s, s->buffer);
	if (s->active) {
		pause_prepare(s, GOES_ON);
		post(s, row->op, .length = length);
		raise(SIGSTOP);
		expect_end(s, row->op, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_REMOTE_ACCESS);
		return;
	}
	await_pause(s);
	usleep(QUIET_TIME);
	free_and_reuse(s);
	end_pause(s);
}

CASE(lmr, free_spares_others, CONNECTED, RELIED_ON,
     "Freeing an LMR that has been in use does not disturb a long send from another.",
     .cites = "any-program")
{
	prepare_long(s, false);
	pair_transfer(s, SEND, .length = MIB);

	const struct region *former = s->buffer;

	s->buffer = NULL;
	prepare_long(s, s->active);
	if (!s->active)
		post(s, RECV, .length = LONG);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active)
		post(s, SEND, .length = LONG);
	must(dat_lmr_free(former->lmr));
	if (s->active)
		end_pause(s);
	expect_done(s, s->active ? SEND : RECV, 0, LONG);
	expect_pattern(s->buffer->bytes, LONG, 1);
}

MATRIX(failure, released_under_stream, accesses, release_calls, PAIR, ADVISED,
       "A free or a close succeeds while a peer streams long transfers with a key, and none of them reaches the memory afterwards.")
{
	/* Each round meets the stream at another point. */
	for (unsigned round = 0; round < 4; round++) {
		side_grow_buffer(s, MIB);
		pattern_fill(s->buffer->bytes, MIB, 1);
		pair_connect(s);
		use_key(s, row->op, 3);
		if (s->active) {
			collect_by_polling(true);
			post_until_closed(s, row->op);
		} else {
			usleep(2 * MILLISECOND + 300 * round);
			must(try_release(s, s->buffer, column->kind));
			region_wipe(s->buffer);
		}
		peer_sync(s);
		expect(s->active ? !region_has_wiped_part(s->buffer) : region_is_wiped(s->buffer));
		side_close(s);
		side_open(s);
	}
}

CASE(atomic, result_freed, CONNECTED, ADVISED,
     "An atomic whose local LMR is freed before the answer stores nothing there afterwards, and fails only with LOCAL_PROTECTION.",
     .needs = ATOMICS)
{
	s->buffer = region_new(s, 8, s->pz, ATOMIC_RIGHTS);
	pair_expose(s, s->buffer);
	pair_pause(s, !s->active, GOES_ON);
	if (!s->active)
		return;
	post(s, FETCH_ADD, .length = 8);

	const bool is_freed = free_and_reuse(s);

	end_pause(s);
	if (!expect_end(s, FETCH_ADD, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_LOCAL_PROTECTION))
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	expect_eq(region_is_wiped(s->buffer), is_freed);
}
