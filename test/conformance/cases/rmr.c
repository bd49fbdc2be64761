/* SPDX-License-Identifier: BSD-2-Clause */
/* Remote memory regions: binding them, what their keys open, and how the keys die. */
#include "test/conformance/cases/cases.h"

/* The window is in the middle of the side's buffer, on no boundary. */
enum {
	START = 10001,
	SIZE = 5000,
	BIND_COOKIE = 0xb1d,
};

#define REMOTE_RIGHTS (DAT_MEM_PRIV_REMOTE_READ_FLAG | DAT_MEM_PRIV_REMOTE_WRITE_FLAG)
#define LOCAL_RIGHTS (DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG)

/* Unless told otherwise: the usual window, with both remote rights. */
struct binding {
	DAT_RMR_HANDLE rmr;
	size_t shift;
	bool unbinds;
	DAT_MEM_PRIV_FLAGS rights;
	DAT_VA_TYPE va_type;
	DAT_COMPLETION_FLAGS flags;
	DAT_RMR_CONTEXT key; /* what the bind gave */
};

static DAT_RETURN try_bind(const struct side *s, struct binding *binding)
{
	DAT_LMR_TRIPLET range =
		segment(s->buffer, START + binding->shift, binding->unbinds ? 0 : SIZE);

	return dat_rmr_bind(binding->rmr, s->buffer->lmr, &range,
			    binding->rights ? binding->rights : REMOTE_RIGHTS, binding->va_type,
			    s->ep, (DAT_RMR_COOKIE){ .as_64 = BIND_COOKIE }, binding->flags,
			    &binding->key);
}

static void expect_bound(const struct side *s, DAT_RMR_HANDLE rmr, DAT_DTO_COMPLETION_STATUS status)
{
	DAT_RMR_BIND_COMPLETION_EVENT_DATA done =
		expect_event(s->request_evd, DAT_RMR_BIND_COMPLETION_EVENT)
			.event_data.rmr_completion_event_data;

	expect_same(done.rmr_handle, rmr);
	expect_eq(done.user_cookie.as_64, BIND_COOKIE);
	expect_eq(done.status, status);
}

static DAT_RMR_CONTEXT bind_now(const struct side *s, struct binding binding)
{
	must(try_bind(s, &binding));
	expect_bound(s, binding.rmr, DAT_DTO_SUCCESS);
	return binding.key;
}

CASE(rmr, unbound_again, CONNECTED, RELIED_ON,
     "Unbinding an RMR again and again leaves the keys that are made meanwhile alone.",
     .needs = PZ_SCOPED_RMRS, .cites = "any-program")
{
	DAT_RMR_HANDLE rmr = rmr_new(s);
	struct region *regions[60];

	bind_now(s, (struct binding){ .rmr = rmr });
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		for (int again = 0; again < 2; again++)
			bind_now(s, (struct binding){ .rmr = rmr, .unbinds = true });
		regions[i] = region_new(s, 8, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	}
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++) {
		s->buffer = regions[i];
		pair_transfer(s, SEND, .length = 8);
	}
}

static const struct scope {
	struct row row;
	DAT_RMR_HANDLE (*create)(const struct side *s);
	DAT_RMR_SCOPE scope;
} scopes[] = {
	{ ROW("pz", .needs = PZ_SCOPED_RMRS), rmr_new, DAT_RMR_SCOPE_PZ },
	{ ROW("ep", .needs = EP_SCOPED_RMRS), scoped_rmr_new, DAT_RMR_SCOPE_EP },
};

/* For both roles: aims the active one at the passive one's buffer, by way of this key. */
static void expose(struct side *s, DAT_RMR_CONTEXT key, size_t offset)
{
	pair_expose(s, &(struct region){ .bytes = s->buffer->bytes + offset,
					 .size = SIZE,
					 .rmr_context = key });
}

/* The passive role binds a new RMR, in memory that has no remote right of its own. */
static struct binding open_window(struct side *s, const struct scope *scope,
				  DAT_MEM_PRIV_FLAGS rights)
{
	struct binding binding = { .rights = rights };

	pair_ping(s); /* an iWARP responder may have to hear before it speaks */
	if (!s->active) {
		s->buffer = region_new(s, BUFFER_SIZE, s->pz, LOCAL_RIGHTS);
		binding.rmr = scope->create(s);
		binding.key = bind_now(s, binding);
	}
	return binding;
}

static DAT_RMR_PARAM query(DAT_RMR_HANDLE rmr)
{
	DAT_RMR_PARAM param;

	memset(&param, BLANK, sizeof(param));
	must(dat_rmr_query(rmr, DAT_RMR_FIELD_ALL, &param));
	return param;
}

TABLE(rmr, query, scopes, CONNECTED, OPTIONAL,
      "A query returns an RMR's IA, PZ and scope and, once it is bound, its range, rights and key.",
      .cites = "rmr_query.fields")
{
	DAT_RMR_HANDLE rmr = row->create(s);
	DAT_RMR_PARAM param = query(rmr);

	expect_same(param.ia_handle, s->ia);
	expect_same(param.pz_handle, s->pz);
	expect_eq(param.rmr_scope, row->scope);
	pair_ping(s);

	DAT_RMR_CONTEXT key =
		bind_now(s, (struct binding){ rmr, .rights = DAT_MEM_PRIV_REMOTE_READ_FLAG });

	param = query(rmr);
	expect_eq(param.lmr_triplet.virtual_address, (uintptr_t)s->buffer->bytes + START);
	expect_eq(param.lmr_triplet.segment_length, SIZE);
	expect_eq(param.lmr_triplet.lmr_context, s->buffer->lmr_context);
	expect_eq(param.mem_priv, DAT_MEM_PRIV_REMOTE_READ_FLAG);
	expect_eq(param.rmr_context, key);
	expect_eq(param.va_type, DAT_VA_TYPE_VA);
}

static const struct access {
	struct row row;
	enum op op;
	DAT_MEM_PRIV_FLAGS right;
} window_accesses[] = { { ROW("write"), WRITE, DAT_MEM_PRIV_REMOTE_WRITE_FLAG },
			{ ROW("read"), READ, DAT_MEM_PRIV_REMOTE_READ_FLAG } };

static void use_window(struct side *s, enum op op, DAT_RMR_CONTEXT key, size_t shift)
{
	expose(s, key, 0);
	pair_transfer(s, op, .offset = START + shift, .length = SIZE);
}

MATRIX(rmr, grants, scopes, window_accesses, CONNECTED, OPTIONAL,
       "An RMR opens its whole range to a peer, and needs only the local right on its LMR.",
       .cites = "rmr_bind.opens rmr_bind.event ep_create.bind_events")
{
	use_window(s, column->op, open_window(s, row, column->right).key, 0);
}

TABLE(rmr, rebind, scopes, CONNECTED, OPTIONAL,
      "Each bind gives a new key, which opens the new range.", .cites = "rmr_bind.opens")
{
	struct binding binding = open_window(s, row, 0);

	for (binding.shift = 1000; binding.shift < 5000; binding.shift += 1000) {
		DAT_RMR_CONTEXT former = binding.key;

		if (!s->active) {
			binding.key = bind_now(s, binding);
			expect(binding.key != former);
		}
		use_window(s, WRITE, binding.key, binding.shift);
	}
}

enum closure {
	BEFORE_START,
	PAST_END,
	OTHER_RIGHT,
	REBOUND,
	UNBOUND,
	FREED
};

static const struct {
	struct row row;
	enum closure closure;
} closures[] = {
	{ ROW("before_start", .cites = "rmr_bind.opens"), BEFORE_START },
	{ ROW("past_end", .cites = "rmr_bind.opens"), PAST_END },
	{ ROW("other_right", .cites = "rmr_bind.rights"), OTHER_RIGHT },
	{ ROW("rebound", .cites = "rmr_bind.old_key"), REBOUND },
	{ ROW("unbound", .cites = "rmr_bind.unbinds"), UNBOUND },
	{ ROW("freed", .cites = "rmr_free.key"), FREED },
};

static void expect_closed_window(struct side *s, enum op op, DAT_RMR_CONTEXT key, size_t offset)
{
	memset(s->buffer->bytes, is_source(s, op) ? 0 : BLANK, BUFFER_SIZE);
	expose(s, key, offset);
	pair_expect_refusal(s, op, 2, s->buffer->bytes, BUFFER_SIZE);
}

static void check_closure(struct side *s, const struct scope *scope, const struct access *access,
			  enum closure closure)
{
	struct binding binding = open_window(
		s, scope, closure == OTHER_RIGHT ? REMOTE_RIGHTS & ~access->right : REMOTE_RIGHTS);

	/* A provider may trust a key once it has seen it work. */
	use_window(s, closure == OTHER_RIGHT ? WRITE + READ - access->op : access->op, binding.key,
		   0);
	binding.unbinds = closure == UNBOUND;
	if (!s->active && (closure == REBOUND || closure == UNBOUND))
		bind_now(s, binding);
	else if (!s->active && closure == FREED)
		must(dat_rmr_free(binding.rmr));
	expect_closed_window(s, access->op, binding.key,
			     closure == BEFORE_START ? START - 1
			     : closure == PAST_END   ? START + SIZE - 1
						     : START);
}

#define CLOSURE_RULE \
	"An RMR's key opens nothing outside its range or rights, or after a rebind, unbind or free."

MATRIX(rmr, refuses, window_accesses, closures, CONNECTED, OPTIONAL, CLOSURE_RULE,
       .needs = PZ_SCOPED_RMRS)
{
	check_closure(s, &scopes[0], row, column->closure);
}

TABLE(rmr, scoped_refuses, closures, CONNECTED, HEADERS, CLOSURE_RULE, .needs = EP_SCOPED_RMRS)
{
	check_closure(s, &scopes[1], &window_accesses[0], row->closure);
}

CASE(rmr, long_transfers, CONNECTED, OPTIONAL,
     "Long writes and reads through an RMR's key move all their bytes, between long sends.",
     .needs = PZ_SCOPED_RMRS, .cites = "rmr_bind.opens")
{
	side_grow_buffer(s, MIB);
	pair_ping(s);

	struct region window = *s->buffer;
	DAT_LMR_TRIPLET range = segment(s->buffer, 0, MIB);
	DAT_RMR_HANDLE rmr = rmr_new(s);

	must(dat_rmr_bind(rmr, s->buffer->lmr, &range, REMOTE_RIGHTS, DAT_VA_TYPE_VA, s->ep,
			  (DAT_RMR_COOKIE){ .as_64 = BIND_COOKIE }, 0, &window.rmr_context));
	expect_bound(s, rmr, DAT_DTO_SUCCESS);
	pair_expose(s, &window);
	for (enum op op = WRITE; op <= READ; op++) {
		pair_transfer(s, SEND, .length = MIB);
		pair_transfer(s, op, .length = MIB);
	}
}

TABLE(rmr, other_ep, scopes, CONNECTED, OPTIONAL,
      "An RMR's key works through another EP of its PZ, unless the RMR is scoped to an EP.",
      .cites = "rmr_create.zone")
{
	struct binding binding = open_window(s, row, 0);

	s->ep = ep_new(s);
	pair_connect(s);
	if (row->scope == DAT_RMR_SCOPE_PZ)
		use_window(s, WRITE, binding.key, 0);
	else
		expect_closed_window(s, WRITE, binding.key, START);
}

TABLE(rmr, outlives_ep, scopes, CONNECTED, OPTIONAL,
      "An RMR is bound again through a new EP once its first is gone.", .cites = "rmr_bind.opens")
{
	struct binding binding = open_window(s, row, 0);

	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	side_replace_ep(s, NULL);
	pair_connect(s);
	pair_ping(s);
	use_window(s, WRITE, s->active ? 0 : bind_now(s, binding), 0);
}

TABLE(rmr, holds_back, scopes, CONNECTED, OPTIONAL,
      "A bind completes in posting order, and its key works for a peer that a later send tells of it.",
      .cites = "rmr_bind.fences")
{
	struct binding binding = { .rmr = row->create(s) };
	DAT_RMR_CONTEXT *message = (void *)s->buffer->bytes;

	if (s->active) {
		post(s, READ, .offset = (size_t)2 * START, .length = SIZE);
		peer_sync(s);
		must(try_bind(s, &binding));
		*message = htobe32(binding.key);
		post(s, SEND, .length = sizeof(*message), .cookie = 1);
		expect_done(s, READ, 0, SIZE);
		expect_bound(s, binding.rmr, DAT_DTO_SUCCESS);
		expect_done(s, SEND, 1, sizeof(*message));
	} else {
		post(s, RECV, .length = sizeof(*message));
		peer_sync(s);
		expect_done(s, RECV, 0, sizeof(*message));
		s->remote.rmr_context = be32toh(*message);
		post(s, READ, .offset = START, .length = SIZE);
		expect_done(s, READ, 0, SIZE);
	}
}

CASE(rmr, suppressed_bind, CONNECTED, OPTIONAL, "SUPPRESS hides the success of a bind.",
     .needs = PZ_SCOPED_RMRS, .cites = "rmr_bind.suppress")
{
	pair_ping(s);
	must(try_bind(s, &(struct binding){ rmr_new(s), .flags = DAT_COMPLETION_SUPPRESS_FLAG }));
	pair_ping(s);
	expect_empty(s->request_evd);
}

CASE(rmr, bind_needs_connection, PAIR, OPTIONAL,
     "A bind is refused until its EP is connected, and flushed once that is disconnected.",
     .needs = PZ_SCOPED_RMRS, .cites = "rmr_bind.state")
{
	struct binding binding = { .rmr = rmr_new(s) };

	expect_status(try_bind(s, &binding), DAT_INVALID_STATE);
	pair_connect(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(try_bind(s, &binding));
	expect_bound(s, binding.rmr, DAT_DTO_ERR_FLUSHED);
	must(dat_lmr_free(s->buffer->lmr));
}

CASE(rmr, bind_outside_lmr, CONNECTED, OPTIONAL,
     "A bind that reaches outside its LMR gives INVALID_PARAMETER.", .needs = PZ_SCOPED_RMRS,
     .cites = "rmr_bind.parameter")
{
	expect_status(try_bind(s, &(struct binding){ rmr_new(s), .shift = BUFFER_SIZE }),
		      DAT_INVALID_PARAMETER);
	pair_ping(s);
}

CASE(rmr, bind_beyond_rights, CONNECTED, OPTIONAL,
     "A bind for remote writes to an LMR with no local write gives PRIVILEGES_VIOLATION.",
     .needs = PZ_SCOPED_RMRS, .cites = "rmr_bind.lmr_rights")
{
	s->buffer = region_new(s, BUFFER_SIZE, s->pz, DAT_MEM_PRIV_LOCAL_READ_FLAG);
	expect_status(try_bind(s, &(struct binding){ .rmr = rmr_new(s) }),
		      DAT_PRIVILEGES_VIOLATION);
}

CASE(rmr, unsignalled_needs_ep, CONNECTED, OPTIONAL,
     "An UNSIGNALLED bind on an EP that was not set up for it gives INVALID_PARAMETER.",
     .needs = PZ_SCOPED_RMRS, .cites = "rmr_bind.unsignalled_ep")
{
	expect_status(try_bind(s, &(struct binding){ rmr_new(s),
						     .flags = DAT_COMPLETION_UNSIGNALLED_FLAG }),
		      DAT_INVALID_PARAMETER);
}

CASE(rmr, bind_across_zones, CONNECTED, OPTIONAL,
     "A bind gives PROTECTION_VIOLATION unless the RMR, the LMR and the EP share a PZ.",
     .needs = PZ_SCOPED_RMRS, .cites = "rmr_bind.zone")
{
	struct binding binding = { .rmr = rmr_new(s) };

	s->pz = pz_new(s);
	s->buffer = region_new(s, BUFFER_SIZE, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	expect_status(try_bind(s, &binding), DAT_PROTECTION_VIOLATION);
	binding.rmr = rmr_new(s);
	expect_status(try_bind(s, &binding), DAT_PROTECTION_VIOLATION);
}

TABLE(rmr, holds_lmr, scopes, CONNECTED, OPTIONAL,
      "Freeing an LMR gives INVALID_STATE until each RMR on it is unbound or freed.",
      .cites = "lmr_free.in_use rmr_free.bound rmr_bind.unbinds")
{
	DAT_RMR_HANDLE first = row->create(s), second = row->create(s);

	pair_ping(s);
	bind_now(s, (struct binding){ .rmr = first });
	bind_now(s, (struct binding){ .rmr = second });
	must(dat_rmr_free(first));
	expect_status(dat_lmr_free(s->buffer->lmr), DAT_INVALID_STATE);
	bind_now(s, (struct binding){ second, .unbinds = true });
	must(dat_lmr_free(s->buffer->lmr));
}

CASE(rmr, holds_pz, SIDE, OPTIONAL, "Freeing a PZ gives INVALID_STATE while an RMR is in it.",
     .needs = PZ_SCOPED_RMRS, .cites = "pz_free.rmr")
{
	s->pz = pz_new(s);

	DAT_RMR_HANDLE rmr = rmr_new(s);

	expect_status(dat_pz_free(s->pz), DAT_INVALID_STATE);
	must(dat_rmr_free(rmr));
	must(dat_pz_free(s->pz));
}

CASE(rmr, zero_based, CONNECTED, HEADERS, "Address 0 of a zero-based RMR is its first byte.",
     .needs = PZ_SCOPED_RMRS | ZERO_BASED)
{
	pair_ping(s);
	expose(s, bind_now(s, (struct binding){ rmr_new(s), .va_type = DAT_VA_TYPE_ZB }), 0);
	pair_transfer(s, WRITE, .offset = START, .length = SIZE,
		      .remote = &(DAT_RMR_TRIPLET){ 0, SIZE, s->remote.rmr_context });
}

static DAT_DTO_COMPLETION_EVENT_DATA send_invalidating(struct side *s, DAT_BOOLEAN invalidate)
{
	DAT_LMR_TRIPLET iov = segment(s->buffer, 0, 8);

	if (!s->active)
		post(s, RECV, .length = 8);
	peer_sync(s);
	if (s->active)
		must(dat_ep_post_send_with_invalidate(s->ep, 1, &iov, (DAT_DTO_COOKIE){ 0 }, 0,
						      invalidate, s->remote.rmr_context));
	return expect_done(s, s->active ? SEND : RECV, 0, 8).event_data.dto_completion_event_data;
}

CASE(invalidate, kills_key, CONNECTED, HEADERS,
     "A send with invalidate kills the key, and its receive says which.", .needs = EP_SCOPED_RMRS)
{
	struct binding binding = open_window(s, &scopes[1], 0);

	use_window(s, WRITE, binding.key, 0);

	DAT_DTO_COMPLETION_EVENT_DATA done = send_invalidating(s, DAT_TRUE);

	if (!s->active) {
		expect_eq(done.operation, DAT_DTO_RECEIVE_WITH_INVALIDATE);
		expect_eq(done.rmr_context, binding.key);
	}
	expect_closed_window(s, WRITE, binding.key, START);
}

CASE(invalidate, counted, CONNECTED, HEADERS, "A message that invalidates counts as any other.",
     .needs = EP_SCOPED_RMRS | COUNTERS)
{
	DAT_UINT64 counts[DCNT_EP_ALL_COUNTERS];

	expose(s, open_window(s, &scopes[1], 0).key, 0);
	must(dat_ib_query_counters(s->ep, DCNT_EP_ALL_COUNTERS, counts, true));
	send_invalidating(s, DAT_TRUE);
	must(dat_ib_query_counters(s->ep, DCNT_EP_ALL_COUNTERS, counts, false));
	expect_eq(counts[s->active ? DCNT_EP_POST_SEND : DCNT_EP_RECV], 1);
	expect_eq(counts[s->active ? DCNT_EP_POST_SEND_DATA : DCNT_EP_RECV_DATA], 8);
}

CASE(invalidate, unbinds, CONNECTED, HEADERS,
     "An invalidated RMR can be bound again, and no longer holds its LMR.", .needs = EP_SCOPED_RMRS)
{
	struct binding binding = open_window(s, &scopes[1], 0);

	for (int round = 0; round < 3; round++) {
		if (round && !s->active)
			binding.key = bind_now(s, binding);
		use_window(s, READ, binding.key, 0);
		send_invalidating(s, DAT_TRUE);
	}
	must(dat_lmr_free(s->buffer->lmr));
}

CASE(invalidate, other_connection, CONNECTED, HEADERS,
     "A peer cannot invalidate the key of an RMR that is scoped to another EP.",
     .needs = EP_SCOPED_RMRS)
{
	const struct binding binding = open_window(s, &scopes[1], 0);
	DAT_EP_HANDLE owner = s->ep;

	s->ep = ep_new(s);
	pair_connect(s);
	expose(s, binding.key, 0);
	if (!s->active)
		post(s, RECV, .length = 8);
	peer_sync(s);
	if (s->active)
		must(dat_ep_post_send_with_invalidate(s->ep, 0, NULL, (DAT_DTO_COOKIE){ 0 }, 0,
						      DAT_TRUE, s->remote.rmr_context));
	/* Whatever becomes of that message and its connection. */
	expect_event(s->active ? s->request_evd : s->recv_evd, DAT_DTO_COMPLETION_EVENT);
	s->ep = owner;
	use_window(s, WRITE, binding.key, 0);
}

CASE(invalidate, not_asked, CONNECTED, HEADERS,
     "A send with invalidate whose flag is false is a plain send, and spares the key.")
{
	expect_eq(send_invalidating(s, DAT_FALSE).operation,
		  s->active ? DAT_DTO_SEND : DAT_DTO_RECEIVE);
	pair_transfer(s, WRITE, .length = SIZE);
}

TABLE(rmr, read_into, scopes, CONNECTED, HEADERS,
      "A read lands in a part of a local RMR, and one that would overrun it is refused.")
{
	DAT_RMR_TRIPLET sink = { (uintptr_t)s->buffer->bytes + START + 1, SIZE, 0 };
	DAT_RMR_TRIPLET source = { s->remote.virtual_address, SIZE, s->remote.rmr_context };

	if (!s->active)
		pattern_fill(s->buffer->bytes, SIZE, 1);
	peer_sync(s);
	if (!s->active)
		return;
	sink.rmr_context = bind_now(s, (struct binding){ .rmr = row->create(s) });
	source.segment_length = --sink.segment_length;
	must(dat_ep_post_rdma_read_to_rmr(s->ep, &sink, (DAT_DTO_COOKIE){ .as_64 = 3 }, &source,
					  0));
	expect_done(s, READ, 3, SIZE - 1);
	expect_pattern(s->buffer->bytes + START + 1, SIZE - 1, 1);
	source.segment_length = ++sink.segment_length;
	if (expect_status(
		    dat_ep_post_rdma_read_to_rmr(s->ep, &sink, (DAT_DTO_COOKIE){ 0 }, &source, 0),
		    DAT_SUCCESS, DAT_INVALID_PARAMETER, DAT_LENGTH_ERROR, DAT_PROTECTION_VIOLATION))
		expect_end(s, READ, 0, DAT_DTO_ERR_LOCAL_PROTECTION, CONNECTION_ERRORS);
	expect_blank(s->buffer->bytes, START + 1);
	expect_blank(s->buffer->bytes + START + SIZE, SIZE);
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
	expect_pattern(s->buffer->bytes + START + sink.virtual_address, sink.segment_length, 1);
}

CASE(rmr, bind_for_unreadable, CONNECTED, OPTIONAL,
     "A bind for remote reads of an LMR with no read right gives PRIVILEGES_VIOLATION.",
     .needs = PZ_SCOPED_RMRS, .cites = "rmr_bind.lmr_rights")
{
	s->buffer = region_new(s, BUFFER_SIZE, s->pz, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	expect_status(try_bind(s, &(struct binding){ rmr_new(s),
						     .rights = DAT_MEM_PRIV_REMOTE_READ_FLAG }),
		      DAT_PRIVILEGES_VIOLATION);
}

CASE(rmr, bind_by_key, CONNECTED, ADVISED,
     "A bind that has no LMR handle, as in DAT 1.2, finds the LMR by the key of its range.",
     .needs = PZ_SCOPED_RMRS)
{
	pair_ping(s);
	s->buffer->lmr = DAT_HANDLE_NULL;
	use_window(s, WRITE, bind_now(s, (struct binding){ .rmr = rmr_new(s) }), 0);
}

CASE(rmr, ends_with_connection, CONNECTED, HEADERS,
     "An RMR that is scoped to an EP is unbound when that is disconnected.",
     .needs = EP_SCOPED_RMRS)
{
	const struct binding binding = open_window(s, &scopes[1], 0);

	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	if (s->active)
		return;
	expect_eq(query(binding.rmr).lmr_triplet.segment_length, 0);
	must(dat_lmr_free(s->buffer->lmr));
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

	const DAT_RMR_TRIPLET sink = { (uintptr_t)s->buffer->bytes + START, 8,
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
	expect_blank(s->buffer->bytes + START, 8);
}

CASE(rmr, changes_ep, CONNECTED, HEADERS,
     "A scoped RMR that is bound anew through another EP works on when the first is disconnected.",
     .needs = EP_SCOPED_RMRS)
{
	struct binding binding = open_window(s, &scopes[1], 0);
	struct side first = *s;

	s->ep = ep_new(s);
	pair_connect(s);
	pair_ping(s);
	if (!s->active) {
		DAT_RMR_HANDLE freed = scoped_rmr_new(s);

		bind_now(&first, (struct binding){ .rmr = freed });
		must(dat_rmr_free(freed));
		bind_now(&first, (struct binding){ binding.rmr, .unbinds = true });
		binding.key = bind_now(s, binding);
	}
	peer_sync(s);
	pair_disconnect(&first, DAT_CLOSE_GRACEFUL_FLAG);
	use_window(s, WRITE, binding.key, 0);
}
