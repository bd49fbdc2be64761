/* SPDX-License-Identifier: BSD-2-Clause */
/* A failure in the middle of other work: what it spares, and what each end is told. */
#include "test/conformance/cases/cases.h"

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

TABLE(failure, spares_earlier_read, accesses, CONNECTED, ADVISED,
      "A long read ahead of a refused access is served whole, and only that access has REMOTE_ACCESS.",
      .needs = WRITE_PLACED)
{
	prepare_long(s, !s->active);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		DAT_RMR_TRIPLET remote = outside(s);

		post(s, READ, .length = LONG);
		post(s, row->op, .offset = LONG, .length = 8, .remote = &remote, .cookie = 1);
		end_pause(s);
		expect_done(s, READ, 0, LONG);
		expect_pattern(s->buffer->bytes, LONG, 1);
		expect_end(s, row->op, 1, DAT_DTO_ERR_REMOTE_ACCESS);
	}
	expect_closed(s);
}

TABLE(failure, spares_between, pushes, CONNECTED, ADVISED,
      "A sound request between a read and a refused write succeeds, also if the read's answer and the refusal arrive at once.",
      .needs = WRITE_PLACED)
{
	if (!s->active)
		post(s, RECV, .offset = 16, .length = 8);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		DAT_RMR_TRIPLET remote = outside(s);

		post(s, READ, .length = 8);
		post(s, row->op, .offset = 8, .length = 8, .cookie = 1);
		post(s, WRITE, .offset = 8, .length = 8, .remote = &remote, .cookie = 2);
		end_pause(s);
		stop_self(QUIET_TIME, SIGCONT);
		expect_done(s, READ, 0, 8);
		expect_done(s, row->op, 1, 8);
		expect_end(s, WRITE, 2, DAT_DTO_ERR_REMOTE_ACCESS);
	}
	expect_closed(s);
}

CASE(failure, initiator_is_stopped, CONNECTED, ADVISED,
     "A target that has refused an access gets its closing event, though it owes a read to a peer that is stopped.",
     .needs = WRITE_PLACED | IP_ADDRESSES)
{
	prepare_long(s, !s->active);
	if (!s->active) {
		await_pause(s);
		expect_closed(s);
		end_pause(s);
		return;
	}

	DAT_RMR_TRIPLET remote = outside(s);

	pause_prepare(s, GOES_ON);
	post(s, READ, .length = LONG);
	post(s, WRITE, .offset = LONG, .length = 8, .remote = &remote);
	raise(SIGSTOP);
	expect_closed(s);
}

CASE(failure, owed_read_is_stuck, CONNECTED, ADVISED,
     "A target that has refused an access gets its closing event, though the read that it owes is more than a stopped peer's buffers take.",
     .needs = LATE_RECEIVE | WRITE_PLACED)
{
	const size_t length = 2 * LONG - 8;

	pair_need_software(s, "an adapter is not stopped with its process");
	side_grow_buffer(s, length);
	pair_expose(s, s->buffer);
	/* The send holds up the rest until the initiator has stopped. */
	if (s->active) {
		DAT_RMR_TRIPLET remote = outside(s);

		post(s, SEND, .no_iov = true);
		post(s, READ, .length = length, .cookie = 1);
		post(s, WRITE, .length = 8, .remote = &remote, .cookie = 2);
		usleep(QUIET_TIME);
	}
	pair_pause(s, s->active, GOES_ON);
	if (!s->active)
		post(s, RECV, .no_iov = true);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	if (!s->active)
		end_pause(s);
}

static void refuse_head_of_burst(struct side *s, enum op op)
{
	if (!s->active)
		post(s, RECV, .length = 8);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		DAT_RMR_TRIPLET remote = outside(s);

		memset(s->buffer->bytes, 0, BUFFER_SIZE);
		post(s, op, .offset = 20000, .length = 8, .remote = &remote);
		post(s, WRITE, .length = 20000);
		post(s, SEND, .length = 8);
		end_pause(s);
	}
	expect_closed(s);
	if (!s->active) {
		expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_PROTECTION, DAT_DTO_ERR_REMOTE_ACCESS,
			   CONNECTION_ERRORS);
		expect_blank(s->buffer->bytes, BUFFER_SIZE);
	}
}

CASE(failure, stops_burst, CONNECTED, RELIED_ON,
     "Nothing behind a refused write is carried out, also if it all arrives at once.",
     .cites = "any-program")
{
	refuse_head_of_burst(s, WRITE);
}

static const struct request_kind fetches[] = { { READ_ROW },
					       { ROW("atomic", .needs = ATOMICS), FETCH_ADD } };

/* An iWARP adapter may judge a read only when it comes to answer it. */
TABLE(failure, fetch_stops_burst, fetches, CONNECTED, ADVISED,
      "Nothing behind a refused read or atomic is carried out, also if it all arrives at once.",
      .needs = WRITE_PLACED)
{
	refuse_head_of_burst(s, row->op);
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

static void expose_without_rights(struct side *s, size_t length)
{
	s->buffer = region_new(s, length, s->pz,
			       s->active ? ATOMIC_RIGHTS : DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	pair_expose(s, s->buffer);
}

TABLE(failure, names_cause, culprits, CONNECTED, ADVISED,
      "Where a completion waits for the target, a refused access has REMOTE_ACCESS, what follows it FLUSHED, and the connection is BROKEN.",
      .needs = WRITE_PLACED)
{
	expose_without_rights(s, row->length);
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

TABLE(failure, behind_waiting_send, culprits, CONNECTED, ADVISED,
      "A refused access that has waited behind a send spares that send, has REMOTE_ACCESS, and lets nothing behind it through.",
      .needs = LATE_RECEIVE | WRITE_PLACED)
{
	expose_without_rights(s, row->length);
	if (s->active) {
		post(s, SEND, .length = 8);
		post(s, row->op, .length = row->length, .cookie = 1);
		post(s, SEND, .length = 8, .cookie = 2);
	}
	peer_sync(s);
	if (s->active) {
		expect_done(s, SEND, 0, 8);
		expect_end(s, row->op, 1, DAT_DTO_ERR_REMOTE_ACCESS);
		expect_flushed(s, SEND, 2);
	} else {
		usleep(QUIET_TIME);
		for (uint64_t i = 0; i < 2; i++)
			post(s, RECV, .length = 8, .cookie = i);
		expect_done(s, RECV, 0, 8);
		expect_end(s, RECV, 1, DAT_DTO_ERR_LOCAL_PROTECTION, DAT_DTO_ERR_REMOTE_ACCESS,
			   CONNECTION_ERRORS);
	}
	expect_closed(s);
}

static const struct {
	struct row row;
	bool by_initiator, by_target;
} drains[] = { { ROW("connected"), false, false },
	       { ROW("initiator_drains"), true, false },
	       { ROW("target_drains"), false, true },
	       { ROW("both_drain"), true, true } };

MATRIX(failure, spares_waiting_write, accesses, drains, CONNECTED, ADVISED,
       "Of a sound write and a refused access that have waited behind a send, the write is not blamed, also during a graceful disconnect.",
       .needs = LATE_RECEIVE | WRITE_PLACED)
{
	const size_t length = 100;
	DAT_RMR_TRIPLET remote = outside(s);
	bool is_placed = false;

	if (s->active) {
		pattern_fill(s->buffer->bytes, length, 1);
		post(s, SEND, .no_iov = true);
		post(s, WRITE, .length = length, .cookie = 1);
		post(s, row->op, .offset = length, .length = 8, .remote = &remote, .cookie = 2);
	}
	peer_sync(s);
	usleep(QUIET_TIME);
	if (s->active ? column->by_initiator : column->by_target)
		must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	if (s->active) {
		expect_end(s, SEND, 0, DAT_DTO_SUCCESS, CONNECTION_ERRORS);
		is_placed = expect_end(s, WRITE, 1, DAT_DTO_SUCCESS, CONNECTION_ERRORS);
		expect_end(s, row->op, 2, DAT_DTO_ERR_REMOTE_ACCESS, CONNECTION_ERRORS);
	} else {
		usleep(QUIET_TIME);
		post(s, RECV, .no_iov = true);
	}
	expect_closed(s);
	if (peer_swap(s, is_placed))
		expect_pattern(s->buffer->bytes, length, 1);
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

static const struct {
	struct row row;
	bool by_sender;
	DAT_CLOSE_FLAGS how;
} partings[] = { { ROW("sender_left"), true, DAT_CLOSE_ABRUPT_FLAG },
		 { ROW("sender_drains"), true, DAT_CLOSE_GRACEFUL_FLAG },
		 { ROW("receiver_drains"), false, DAT_CLOSE_GRACEFUL_FLAG } };

TABLE(failure, overrun_at_parting, partings, CONNECTED, ADVISED,
      "A send that has succeeded, and proves too long for a receive that is posted during the disconnect, fails that receive and gives BROKEN.",
      .needs = LATE_RECEIVE | WRITE_PLACED)
{
	pair_claim(s, settings.send_window, "--send-window",
		   "how much completes before it has a receive");
	if (s->active) {
		post_many(s, SEND, 3, 100);
		expect_many_done(s, SEND, 3, 100);
	}
	peer_sync(s);
	if (s->active == row->by_sender)
		must(dat_ep_disconnect(s->ep, row->how));
	peer_sync(s);
	if (!s->active) {
		usleep(QUIET_TIME);
		for (uint64_t i = 0; i < 3; i++)
			post(s, RECV, .length = i == 1 ? 99 : 100, .cookie = i);
		expect_done(s, RECV, 0, 100);
		expect_end(s, RECV, 1, DAT_DTO_ERR_LOCAL_LENGTH);
		expect_flushed(s, RECV, 2);
	}
	if (!s->active || row->how == DAT_CLOSE_GRACEFUL_FLAG)
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

static const struct {
	struct row row;
	size_t length;
} excesses[] = { { ROW("small"), 100 }, { ROW("long"), LONG } };

TABLE(failure, blames_send, excesses, CONNECTED, ADVISED,
      "A send that is too long for its receive has REMOTE_RESPONDER, unless it has left whole. A write behind it is only flushed.",
      .needs = WRITE_PLACED)
{
	prepare_long(s, s->active);
	if (!s->active)
		post(s, RECV, .length = 8);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		post(s, SEND, .length = row->length);
		post(s, WRITE, .length = 8, .cookie = 1);
		end_pause(s);
		expect_end(s, SEND, 0, DAT_DTO_ERR_REMOTE_RESPONDER,
			   row->length < LONG ? DAT_DTO_SUCCESS : DAT_DTO_ERR_REMOTE_RESPONDER);
		expect_flushed(s, WRITE, 1);
	}
	expect_closed(s);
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

/* For both roles: the source is freed while the active one's third request waits. */
static void free_source_in_queue(struct side *s, enum op op, const struct region *source)
{
	DAT_LMR_TRIPLET local = segment(op == READ ? s->buffer : source, 0, source->size);

	pair_expose(s, op == READ ? source : s->buffer);

	DAT_RMR_TRIPLET remote = s->remote;

	remote.segment_length = local.segment_length;
	pair_expose(s, s->buffer);
	/* All wait for the send's receive. A read then waits for the response ahead of it. */
	if (s->active) {
		post(s, SEND, .no_iov = true);
		post(s, READ, .offset = source->size, .length = 2 * LONG, .cookie = 1);
		post(s, op, .iov = &local, .segments = 1, .length = source->size, .remote = &remote,
		     .cookie = 2, .flags = op == READ ? 0 : DAT_COMPLETION_BARRIER_FENCE_FLAG);
		if (op != READ)
			must(dat_lmr_free(source->lmr));
		usleep(QUIET_TIME);
	}
	pair_pause(s, s->active, GOES_ON);
	if (s->active)
		return;
	post(s, RECV, .no_iov = true);
	post(s, RECV, .length = source->size, .cookie = 1);
	expect_done(s, RECV, 0, 0);
	must(dat_lmr_free(source->lmr));
	end_pause(s);
}

TABLE(failure, source_freed_in_queue, transfers, CONNECTED, ADVISED,
      "In software, a short transfer whose source is freed while it waits its turn moves nothing and fails, unless it had taken its bytes.",
      .needs = LATE_RECEIVE | WRITE_PLACED)
{
	const struct region *source = region_new(s, 100, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	bool has_moved = false;

	pair_need_software(s, "an adapter is not stopped with its process");
	side_grow_buffer(s, source->size + 2 * LONG);
	pattern_fill(source->bytes, source->size, 1);
	free_source_in_queue(s, row->op, source);
	if (s->active) {
		expect_end(s, SEND, 0, DAT_DTO_SUCCESS, CONNECTION_ERRORS);
		/* A refusal may overtake the end of this response. */
		expect_end(s, READ, 1, TRANSFER_ENDS);
		has_moved = expect_end(s, row->op, 2, TRANSFER_ENDS);
	}
	has_moved |= peer_swap(s, has_moved);
	if (!has_moved)
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	if (!s->active && row->op == SEND)
		expect_eq(expect_end(s, RECV, 1, DAT_DTO_SUCCESS, CONNECTION_ERRORS), has_moved);
	if (is_source(s, row->op))
		return;
	if (has_moved)
		expect_pattern(s->buffer->bytes, source->size, 1);
	else
		expect_blank(s->buffer->bytes, source->size);
}
