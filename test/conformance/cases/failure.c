/* SPDX-License-Identifier: BSD-2-Clause */
/* A failure in the middle of other work: what it spares, and what each end is told. */
#include "test/conformance/cases/cases.h"

#define LONG (3 * MIB)

static const struct request_kind accesses[] = { { WRITE_ROW }, { READ_ROW } };

static void prepare_long(struct side *s, bool has_data)
{
	side_grow_buffer(s, LONG + 8);
	if (has_data)
		pattern_fill(s->buffer->bytes, LONG, 1);
	pair_expose(s, s->buffer);
}

static DAT_RMR_TRIPLET outside(const struct side *s)
{
	return (DAT_RMR_TRIPLET){ s->remote.virtual_address + 2 * LONG, 8, s->remote.rmr_context };
}

MATRIX(failure, behind, accesses, accesses, CONNECTED, RELIED_ON,
       "A long transfer ahead of a refused access moves all its bytes or fails, and the connection ends.",
       .cites = "any-program")
{
	bool has_moved = false;

	prepare_long(s, is_source(s, row->op));
	if (s->active) {
		DAT_RMR_TRIPLET remote = outside(s);

		post(s, row->op, .length = LONG);
		post(s, column->op, .offset = LONG, .length = 8, .remote = &remote, .cookie = 1);
		has_moved = expect_end(s, row->op, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_REMOTE_ACCESS,
				       CONNECTION_ERRORS);
		expect_end(s, column->op, 1, DAT_DTO_ERR_REMOTE_ACCESS, CONNECTION_ERRORS,
			   column->op == WRITE ? DAT_DTO_SUCCESS : DAT_DTO_ERR_FLUSHED);
	}
	expect_closed(s);
	if ((peer_swap(s, has_moved) || has_moved) &&
	    (row->op == READ || feature_is_offered(s, WRITE_PLACED)))
		expect_pattern(s->buffer->bytes, LONG, 1);
}

static const struct {
	struct row row;
	enum op op;
	size_t length;
} culprits[] = {
	{ ROW("write"), WRITE, 8 },
	{ ROW("long_write"), WRITE, 300 * KIB },
	{ ROW("read"), READ, 8 },
	{ ROW("atomic", .needs = ATOMICS), FETCH_ADD, 8 },
};

TABLE(failure, names_cause, culprits, CONNECTED, ADVISED,
      "Where a completion waits for the target, a refused access has REMOTE_ACCESS, what follows it FLUSHED, and the connection is BROKEN.",
      .needs = WRITE_PLACED)
{
	s->buffer = region_new(s, row->length, s->pz,
			       s->active ? ATOMIC_RIGHTS : DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	pair_expose(s, s->buffer);
	if (!s->active) {
		expect_closed(s);
		return;
	}
	post(s, row->op, .length = row->length);
	post(s, READ, .length = 8, .cookie = 1);
	expect_end(s, row->op, 0, DAT_DTO_ERR_REMOTE_ACCESS);
	expect_flushed(s, READ, 1);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

static const struct {
	struct row row;
	size_t length;
} overruns[] = { { ROW("small"), 100 }, { ROW("large"), 300 * KIB } };

TABLE(failure, breaks_receiver, overruns, CONNECTED, ADVISED,
      "A message that is too long fails only its own receive, flushes the next, and gives its receiver BROKEN.")
{
	side_grow_buffer(s, 2 * row->length);
	if (!s->active)
		post_many(s, RECV, 2, row->length - 1);
	peer_sync(s);
	if (s->active) {
		post(s, SEND, .length = row->length);
		expect_closed(s);
		expect_end(s, SEND, 0, DAT_DTO_SUCCESS, CONNECTION_ERRORS);
		return;
	}
	expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_LENGTH);
	expect_flushed(s, RECV, 1);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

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

CASE(failure, bind_flushed, CONNECTED, ADVISED,
     "A bind that is flushed leaves its RMR unbound, so that the LMR can be freed.",
     .needs = PZ_SCOPED_RMRS | LATE_RECEIVE)
{
	const struct region *region = region_new(s, 64, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	DAT_LMR_TRIPLET range = segment(region, 0, 64);
	DAT_RMR_CONTEXT key;

	if (!s->active)
		return;
	/* The read cannot be answered, as the send ahead of it has no receive. */
	post(s, SEND, .length = 8, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
	post(s, READ, .length = 8);
	must(dat_rmr_bind(rmr_new(s), region->lmr, &range, DAT_MEM_PRIV_REMOTE_READ_FLAG,
			  DAT_VA_TYPE_VA, s->ep, (DAT_RMR_COOKIE){ 0 }, 0, &key));
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_closed(s);

	DAT_EVENT event;

	do
		event = expect_event(s->request_evd, DAT_DTO_COMPLETION_EVENT,
				     DAT_RMR_BIND_COMPLETION_EVENT);
	while (event.event_number != DAT_RMR_BIND_COMPLETION_EVENT);
	expect(event.event_data.rmr_completion_event_data.status != DAT_DTO_SUCCESS);
	must(dat_lmr_free(region->lmr));
}
