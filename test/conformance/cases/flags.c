/* SPDX-License-Identifier: BSD-2-Clause */
/* Completion flags. */
#include "test/conformance/cases/cases.h"

#define SUPPRESS DAT_COMPLETION_SUPPRESS_FLAG
#define UNSIGNALLED DAT_COMPLETION_UNSIGNALLED_FLAG
#define SOLICITED DAT_COMPLETION_SOLICITED_WAIT_FLAG

/* The EP gets EVDs of its own, since these flags concern all EPs on an EVD. */
static void connect_with_flags(struct side *s, DAT_COMPLETION_FLAGS receives,
			       DAT_COMPLETION_FLAGS sends)
{
	DAT_EP_ATTR attr = ep_attributes(s);

	s->recv_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	s->request_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	attr.recv_completion_flags = receives;
	attr.request_completion_flags = sends;
	side_replace_ep(s, &attr);
	pair_connect(s);
}

TABLE(flags, suppress, requests, CONNECTED, REQUIRED,
      "SUPPRESS hides a request's success, and the data still moves.",
      .cites = "@.suppress ep_modify.always_flags")
{
	if (is_source(s, row->op))
		pattern_fill(s->buffer->bytes, 2000, 1);
	if (!s->active)
		post_many(s, RECV, 2, 1000);
	peer_sync(s);
	if (s->active) {
		post(s, row->op, .length = 1000, .flags = SUPPRESS);
		post(s, row->op, .offset = 1000, .length = 1000, .cookie = 1);
		expect_done(s, row->op, 1, 1000);
		expect_empty(s->request_evd);
	}
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	expect_pattern(s->buffer->bytes, 2000, 1);
}

CASE(flags, suppress_frees_slots, CONNECTED, RELIED_ON,
     "A suppressed request's slot is free once a later completion has been collected.",
     .cites = "any-program")
{
	for (uint64_t round = 0; s->active && round < 10; round++) {
		for (int i = 1; i < s->depth; i++)
			post(s, WRITE, .length = 8, .flags = SUPPRESS);
		post(s, WRITE, .length = 8, .cookie = round + 1);
		expect_done(s, WRITE, round + 1, 8);
	}
	pair_run(s, SEND);
}

CASE(flags, suppress_then_disconnect, CONNECTED, REQUIRED,
     "A graceful disconnect finishes suppressed requests, and raises no event for them.",
     .cites = "ep_post_send.suppress ep_disconnect.graceful")
{
	if (!s->active)
		post_many(s, RECV, 3, 1000);
	peer_sync(s);
	for (int i = 0; s->active && i < 3; i++)
		post(s, SEND, .length = 1000, .flags = SUPPRESS);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	if (!s->active)
		expect_many_done(s, RECV, 3, 1000);
	expect_quiet(s->request_evd);
}

TABLE(flags, suppress_shows_flush, requests, CONNECTED, REQUIRED,
      "A suppressed request that is flushed is reported.", .cites = "@.suppress")
{
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	post(s, row->op, .length = 8, .cookie = 4, .flags = SUPPRESS);
	expect_flushed(s, row->op, 4);
}

CASE(flags, suppress_shows_error, CONNECTED, REQUIRED,
     "A suppressed request that fails is reported, with its cookie.",
     .cites = "ep_post_rdma_read.suppress")
{
	if (!s->active)
		return;
	post(s, READ, .length = 8, .cookie = 3, .flags = SUPPRESS);
	s->remote.virtual_address += 2 * MIB;
	post(s, READ, .length = 8, .cookie = 4, .flags = SUPPRESS);

	DAT_EVENT event;
	const DAT_DTO_COMPLETION_EVENT_DATA *completion =
		&event.event_data.dto_completion_event_data;

	/* The good read may be caught up in the failure. */
	do {
		event = expect_event(s->request_evd, DAT_DTO_COMPLETION_EVENT);
		check_dto_status(&event, ANY_OF(DAT_DTO_ERR_REMOTE_ACCESS, CONNECTION_ERRORS));
	} while (completion->user_cookie.as_64 == 3);
	expect_eq(completion->user_cookie.as_64, 4);
}

CASE(flags, unsignalled_needs_ep, CONNECTED, REQUIRED,
     "UNSIGNALLED on an EP that was not set up for it gives INVALID_PARAMETER.",
     .cites = "ep_post_rdma_write.unsignalled_ep")
{
	expect_status(try_post(s, WRITE, .length = 8, .flags = UNSIGNALLED), DAT_INVALID_PARAMETER);
}

CASE(flags, unsignalled_queues, PAIR, REQUIRED,
     "An UNSIGNALLED completion is queued, and wakes nobody until a signalled one follows.",
     .cites = "ep_post_rdma_write.unsignalled")
{
	connect_with_flags(s, 0, UNSIGNALLED);
	if (!s->active)
		return;

	for (int round = 0; round < 2; round++) {
		struct waiter waiter = { .evd = s->request_evd };

		waiter_start(&waiter);
		post(s, WRITE, .length = 8, .cookie = 1, .flags = UNSIGNALLED);
		expect_still_waiting(&waiter);
		post(s, WRITE, .length = 8, .cookie = 2);
		must(waiter_join(&waiter));
		expect_eq(waiter.event.event_data.dto_completion_event_data.user_cookie.as_64, 1);
		expect_done(s, WRITE, 2, 8);
	}
}

static const struct request_kind other_posts[] = {
	{ RECV_ROW }, { SEND_ROW }, { READ_ROW }, { WRITE_IMMED_ROW }
};

TABLE(flags, unsignalled_refused, other_posts, CONNECTED, REQUIRED,
      "UNSIGNALLED on an EP that was not set up for it gives INVALID_PARAMETER.",
      .cites = "@.unsignalled_ep")
{
	expect_status(try_post(s, row->op, .length = 8, .flags = UNSIGNALLED),
		      DAT_INVALID_PARAMETER);
	pair_ping(s);
}

TABLE(flags, unsignalled, requests, PAIR, REQUIRED,
      "An UNSIGNALLED request is queued, and does not trigger the CNO.", .cites = "@.unsignalled")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE triggered;

	connect_with_flags(s, 0, UNSIGNALLED);
	must(dat_evd_modify_cno(s->request_evd, cno));
	post_many(s, RECV, 2, 8);
	peer_sync(s);
	if (!s->active)
		return;
	post(s, row->op, .offset = 100, .length = 8, .flags = UNSIGNALLED);
	expect_status(dat_cno_wait(cno, QUIET_TIME, &triggered), DAT_QUEUE_EMPTY);
	post(s, row->op, .offset = 108, .length = 8, .cookie = 1);
	must(dat_cno_wait(cno, patience(), &triggered));
	expect_many_done(s, row->op, 2, 8);
}

CASE(flags, error_wakes_unsignalled, PAIR, ADVISED,
     "An UNSIGNALLED request that fails wakes the waiter.")
{
	connect_with_flags(s, 0, UNSIGNALLED);
	if (!s->active)
		return;

	struct waiter waiter = { .evd = s->request_evd };

	waiter_start(&waiter);
	s->remote.virtual_address += 2 * MIB;
	post(s, READ, .length = 8, .flags = UNSIGNALLED);
	must(waiter_join(&waiter));
	check_dto_status(&waiter.event, ANY_OF(DAT_DTO_ERR_REMOTE_ACCESS, CONNECTION_ERRORS));
}

CASE(flags, unsignalled_and_suppress, PAIR, RELIED_ON,
     "On an UNSIGNALLED EP, SUPPRESS with UNSIGNALLED raises no event, and a default post completes.",
     .cites = "mvapich2")
{
	connect_with_flags(s, 0, UNSIGNALLED);
	if (s->active)
		post(s, WRITE, .offset = 1000, .length = 8, .cookie = 1,
		     .flags = SUPPRESS | UNSIGNALLED);
	pair_ping(s);
	expect_empty(s->request_evd);
}

/* The first of two messages is plain, and the second solicited. With a key, each also invalidates.
 */
static void check_solicitation(struct side *s, enum op op, size_t length,
			       DAT_RMR_CONTEXT (*new_key)(const struct side *s))
{
	struct waiter waiter = { .evd = s->recv_evd };
	DAT_LMR_TRIPLET iov = segment(s->buffer, 0, length);

	for (uint64_t i = 0; !s->active && i < 2; i++)
		post(s, RECV, .length = length, .cookie = i);
	if (!s->active)
		waiter_start(&waiter);
	for (uint64_t i = 0; i < 2; i++) {
		const DAT_COMPLETION_FLAGS flags = i ? SOLICITED : 0;
		const uint64_t key = peer_swap(s, new_key ? new_key(s) : 0);

		if (s->active && new_key)
			must(dat_ep_post_send_with_invalidate(s->ep, 1, &iov,
							      (DAT_DTO_COOKIE){ .as_64 = i }, flags,
							      DAT_TRUE, (DAT_RMR_CONTEXT)key));
		else if (s->active)
			post(s, op, .length = length, .cookie = i, .flags = flags);
		if (s->active)
			expect_done(s, op, i, length);
		peer_sync(s);
		if (!s->active && i == 0)
			expect_still_waiting(&waiter);
	}
	if (s->active)
		return;
	must(waiter_join(&waiter));
	expect_eq(waiter.event.event_data.dto_completion_event_data.user_cookie.as_64, 0);
	if (op == WRITE_IMMED)
		expect_immediate(s, 1, length, 0);
	else
		expect_eq(expect_done(s, RECV, 1, length)
					  .event_data.dto_completion_event_data.operation ==
				  DAT_DTO_RECEIVE_WITH_INVALIDATE,
			  new_key != NULL);
}

#define SOLICITED_RULE \
	"On an EP set up for SOLICITED_WAIT, only a solicited message wakes the receiver."

CASE(flags, solicited_wait, PAIR, REQUIRED, SOLICITED_RULE, .cites = "ep_post_send.solicited")
{
	connect_with_flags(s, SOLICITED, 0);
	check_solicitation(s, SEND, 8, NULL);
}

CASE(flags, solicited_again, PAIR, REQUIRED, SOLICITED_RULE, .cites = "ep_post_send.solicited")
{
	connect_with_flags(s, SOLICITED, 0);
	for (int round = 0; round < 2; round++)
		check_solicitation(s, SEND, 8, NULL);
}

static DAT_RMR_CONTEXT bind_scoped_rmr(const struct side *s)
{
	DAT_LMR_TRIPLET range = segment(s->buffer, 0, 8);
	DAT_RMR_HANDLE rmr = scoped_rmr_new(s);
	DAT_RMR_CONTEXT key;

	must(dat_rmr_bind(rmr, s->buffer->lmr, &range, DAT_MEM_PRIV_REMOTE_READ_FLAG,
			  DAT_VA_TYPE_VA, s->ep, (DAT_RMR_COOKIE){ 0 }, 0, &key));
	expect_event(s->request_evd, DAT_RMR_BIND_COMPLETION_EVENT);
	return key;
}

static const struct {
	struct row row;
	enum op op;
	size_t length;
	DAT_RMR_CONTEXT (*new_key)(const struct side *s);
} solicitations[] = {
	{ ROW("long", .level = REQUIRED, .cites = "ep_post_send.solicited"), SEND, 300 * KIB,
	  NULL },
	{ WRITE_IMMED_ROW, 8, NULL },
	{ ROW("invalidate", .needs = EP_SCOPED_RMRS), SEND, 8, bind_scoped_rmr },
};

TABLE(flags, solicited_kind, solicitations, PAIR, HEADERS, SOLICITED_RULE)
{
	side_grow_buffer(s, row->length);
	connect_with_flags(s, SOLICITED, 0);
	check_solicitation(s, row->op, row->length, row->new_key);
}

static const struct {
	struct row row;
	DAT_COMPLETION_FLAGS receives, sends;
} selective[] = {
	{ ROW("unsignalled"), 0, UNSIGNALLED },
	{ ROW("solicited"), SOLICITED, 0 },
};

TABLE(flags, threshold, selective, PAIR, REQUIRED,
      "An EVD whose EP chooses which completions wake it allows only a threshold of 1.",
      .cites = "evd_wait.threshold_flags")
{
	DAT_EVENT event;
	DAT_COUNT more;

	connect_with_flags(s, row->receives, row->sends);
	expect_status(dat_evd_wait(row->sends ? s->request_evd : s->recv_evd, 0, 2, &event, &more),
		      DAT_INVALID_STATE);
}

static const struct {
	struct row row;
	size_t size;
} fenced[] = { { ROW("small"), 16 }, { ROW("large"), 20000 } };

TABLE(flags, fence, fenced, CONNECTED, REQUIRED,
      "BARRIER_FENCE holds a send, even the reading of its buffer, until earlier reads finish.",
      .cites = "ep_post_send.fence ep_modify.always_flags")
{
	enum {
		HALF = BUFFER_SIZE / 2
	};

	if (!s->active) {
		pattern_fill(s->buffer->bytes, HALF, 1);
		post(s, RECV, .offset = HALF, .length = row->size);
	}
	peer_sync(s);
	if (s->active) {
		post(s, READ, .length = HALF);
		post(s, SEND, .offset = HALF - row->size, .length = row->size, .cookie = 1,
		     .flags = DAT_COMPLETION_BARRIER_FENCE_FLAG);
		expect_done(s, READ, 0, HALF);
		expect_done(s, SEND, 1, row->size);
	} else {
		expect_done(s, RECV, 0, row->size);
		expect_bytes(s->buffer->bytes + HALF, s->buffer->bytes + HALF - row->size,
			     row->size);
	}
}

TABLE(flags, fenced_write, fenced, CONNECTED, REQUIRED,
      "BARRIER_FENCE holds a write, even the reading of its buffer, until earlier reads finish.",
      .cites = "ep_post_rdma_write.fence")
{
	enum {
		HALF = BUFFER_SIZE / 2
	};
	DAT_RMR_TRIPLET beyond = s->remote;

	if (!s->active)
		pattern_fill(s->buffer->bytes, HALF, 1);
	peer_sync(s);
	if (s->active) {
		beyond.virtual_address += HALF;
		post(s, READ, .length = HALF);
		post(s, WRITE, .offset = HALF - row->size, .length = row->size, .cookie = 1,
		     .remote = &beyond, .flags = DAT_COMPLETION_BARRIER_FENCE_FLAG);
		expect_done(s, READ, 0, HALF);
		expect_done(s, WRITE, 1, row->size);
	}
	pair_run(s, SEND);
	if (!s->active)
		expect_bytes(s->buffer->bytes + HALF, s->buffer->bytes + HALF - row->size,
			     row->size);
}

CASE(flags, fenced_read, CONNECTED, REQUIRED, "A read may have a fence too.",
     .cites = "ep_post_rdma_read.fence")
{
	pair_transfer(s, READ, .length = 5000, .flags = DAT_COMPLETION_BARRIER_FENCE_FLAG);
}

CASE(flags, unsignalled_receive, PAIR, REQUIRED,
     "An UNSIGNALLED receive is queued, and does not trigger the CNO.",
     .cites = "ep_post_recv.unsignalled")
{
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE triggered;

	connect_with_flags(s, UNSIGNALLED, 0);
	must(dat_evd_modify_cno(s->recv_evd, cno));
	post(s, RECV, .length = 8, .flags = UNSIGNALLED);
	post(s, RECV, .offset = 8, .length = 8, .cookie = 1);
	pair_send(s, 1);
	expect_status(dat_cno_wait(cno, QUIET_TIME, &triggered), DAT_QUEUE_EMPTY);
	pair_send(s, 1);
	if (!s->active) {
		must(dat_cno_wait(cno, patience(), &triggered));
		expect_many_done(s, RECV, 2, 8);
	}
}

CASE(flags, flush_wakes_solicited, PAIR, ADVISED,
     "A flushed receive wakes a waiter that would wake only for solicited messages.")
{
	connect_with_flags(s, SOLICITED, 0);

	struct waiter waiter = { .evd = s->recv_evd };

	post(s, RECV, .length = 8);
	waiter_start(&waiter);
	pair_disconnect(s, DAT_CLOSE_ABRUPT_FLAG);
	must(waiter_join(&waiter));
	check_dto_status(&waiter.event, ANY_OF(DAT_DTO_ERR_FLUSHED));
}

static const struct {
	struct row row;
	DAT_COMPLETION_FLAGS flag;
	DAT_EVD_STATE state;
} configurations[] = {
	{ ROW("solicited"), DAT_COMPLETION_SOLICITED_WAIT_FLAG, DAT_EVD_STATE_CONFIG_SOLICITED },
	{ ROW("unsignalled"), DAT_COMPLETION_UNSIGNALLED_FLAG, DAT_EVD_STATE_CONFIG_NOTIFY },
};

static unsigned int configuration_of(DAT_EVD_HANDLE evd)
{
	DAT_EVD_PARAM param;

	must(dat_evd_query(evd, DAT_EVD_FIELD_ALL, &param));
	return param.evd_state & (DAT_EVD_STATE_CONFIG_SOLICITED | DAT_EVD_STATE_CONFIG_NOTIFY);
}

TABLE(evd, configuration, configurations, SIDE, HEADERS,
      "An EVD's state shows that an EP chooses which completions wake it, for as long as that EP lives.")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	if (!(s->provider_attr.completion_flags_supported & row->flag))
		role_skip("the provider does not offer that flag");
	attr.recv_completion_flags = row->flag;
	side_replace_ep(s, &attr);
	expect_eq(configuration_of(s->recv_evd), row->state);
	expect_eq(configuration_of(s->request_evd), 0);
	must(dat_ep_free(s->ep));
	expect_eq(configuration_of(s->recv_evd), 0);
}
