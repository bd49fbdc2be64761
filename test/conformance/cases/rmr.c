/* SPDX-License-Identifier: BSD-2-Clause */
/* Remote memory regions: binding them, what their keys open, and how the keys die. */
#include "test/conformance/cases/cases.h"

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

TABLE(rmr, query, rmr_scopes, CONNECTED, OPTIONAL,
      "A query returns an RMR's IA, PZ and scope and, once it is bound, its range, rights and key.",
      .cites = "rmr_query.fields")
{
	DAT_RMR_HANDLE rmr = row->create(s);
	DAT_RMR_PARAM param = rmr_parameters(rmr);

	expect_same(param.ia_handle, s->ia);
	expect_same(param.pz_handle, s->pz);
	expect_eq(param.rmr_scope, row->scope);
	pair_ping(s);

	DAT_RMR_CONTEXT key =
		bind_now(s, (struct binding){ rmr, .rights = DAT_MEM_PRIV_REMOTE_READ_FLAG });

	param = rmr_parameters(rmr);
	expect_eq(param.lmr_triplet.virtual_address, (uintptr_t)s->buffer->bytes + WINDOW_START);
	expect_eq(param.lmr_triplet.segment_length, WINDOW_SIZE);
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

MATRIX(rmr, grants, rmr_scopes, window_accesses, CONNECTED, OPTIONAL,
       "An RMR opens its whole range to a peer, and needs only the local right on its LMR.",
       .cites = "rmr_bind.opens rmr_bind.event ep_create.bind_events")
{
	use_window(s, column->op, open_window(s, row, column->right).key, 0);
}

TABLE(rmr, rebind, rmr_scopes, CONNECTED, OPTIONAL,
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

static void check_closure(struct side *s, const struct rmr_scope *scope,
			  const struct access *access, enum closure closure)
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
			     closure == BEFORE_START ? WINDOW_START - 1
			     : closure == PAST_END   ? WINDOW_START + WINDOW_SIZE - 1
						     : WINDOW_START);
}

#define CLOSURE_RULE \
	"An RMR's key opens nothing outside its range or rights, or after a rebind, unbind or free."

MATRIX(rmr, refuses, window_accesses, closures, CONNECTED, OPTIONAL, CLOSURE_RULE,
       .needs = PZ_SCOPED_RMRS)
{
	check_closure(s, &rmr_scopes[0], row, column->closure);
}

TABLE(rmr, scoped_refuses, closures, CONNECTED, HEADERS, CLOSURE_RULE, .needs = EP_SCOPED_RMRS)
{
	check_closure(s, EP_SCOPE, &window_accesses[0], row->closure);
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

TABLE(rmr, other_ep, rmr_scopes, CONNECTED, OPTIONAL,
      "An RMR's key works through another EP of its PZ, unless the RMR is scoped to an EP.",
      .cites = "rmr_create.zone")
{
	struct binding binding = open_window(s, row, 0);

	s->ep = ep_new(s);
	pair_connect(s);
	if (row->scope == DAT_RMR_SCOPE_PZ)
		use_window(s, WRITE, binding.key, 0);
	else
		expect_closed_window(s, WRITE, binding.key, WINDOW_START);
}

TABLE(rmr, outlives_ep, rmr_scopes, CONNECTED, OPTIONAL,
      "An RMR is bound again through a new EP once its first is gone.", .cites = "rmr_bind.opens")
{
	struct binding binding = open_window(s, row, 0);

	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	side_replace_ep(s, NULL);
	pair_connect(s);
	pair_ping(s);
	use_window(s, WRITE, s->active ? 0 : bind_now(s, binding), 0);
}

TABLE(rmr, holds_back, rmr_scopes, CONNECTED, OPTIONAL,
      "A bind completes in posting order, and its key works for a peer that a later send tells of it.",
      .cites = "rmr_bind.fences")
{
	struct binding binding = { .rmr = row->create(s) };
	DAT_RMR_CONTEXT *message = (void *)s->buffer->bytes;

	if (s->active) {
		post(s, READ, .offset = (size_t)2 * WINDOW_START, .length = WINDOW_SIZE);
		peer_sync(s);
		must(try_bind(s, &binding));
		*message = htobe32(binding.key);
		post(s, SEND, .length = sizeof(*message), .cookie = 1);
		expect_done(s, READ, 0, WINDOW_SIZE);
		expect_bound(s, binding.rmr, DAT_DTO_SUCCESS);
		expect_done(s, SEND, 1, sizeof(*message));
	} else {
		post(s, RECV, .length = sizeof(*message));
		peer_sync(s);
		expect_done(s, RECV, 0, sizeof(*message));
		s->remote.rmr_context = be32toh(*message);
		post(s, READ, .offset = WINDOW_START, .length = WINDOW_SIZE);
		expect_done(s, READ, 0, WINDOW_SIZE);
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

TABLE(rmr, holds_lmr, rmr_scopes, CONNECTED, OPTIONAL,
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
	expose_window(s, bind_now(s, (struct binding){ rmr_new(s), .va_type = DAT_VA_TYPE_ZB }), 0);
	pair_transfer(s, WRITE, .offset = WINDOW_START, .length = WINDOW_SIZE,
		      .remote = &(DAT_RMR_TRIPLET){ 0, WINDOW_SIZE, s->remote.rmr_context });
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

CASE(rmr, bind_null_key, CONNECTED, ADVISED,
     "A bind with no place for its key succeeds, and a query then gives the key; or it is refused.",
     .needs = PZ_SCOPED_RMRS)
{
	DAT_LMR_TRIPLET range = segment(s->buffer, WINDOW_START, WINDOW_SIZE);
	DAT_RMR_HANDLE rmr = rmr_new(s);

	pair_ping(s);
	if (!expect_status(dat_rmr_bind(rmr, s->buffer->lmr, &range, REMOTE_RIGHTS, DAT_VA_TYPE_VA,
					s->ep, (DAT_RMR_COOKIE){ .as_64 = BIND_COOKIE }, 0, NULL),
			   DAT_SUCCESS, DAT_INVALID_PARAMETER))
		return;
	expect_bound(s, rmr, DAT_DTO_SUCCESS);
	use_window(s, WRITE, rmr_parameters(rmr).rmr_context, 0);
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
	const struct binding binding = open_window(s, EP_SCOPE, 0);

	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	if (s->active)
		return;
	expect_eq(rmr_parameters(binding.rmr).lmr_triplet.segment_length, 0);
	must(dat_lmr_free(s->buffer->lmr));
}

CASE(rmr, changes_ep, CONNECTED, HEADERS,
     "A scoped RMR that is bound anew through another EP works on when the first is disconnected.",
     .needs = EP_SCOPED_RMRS)
{
	struct binding binding = open_window(s, EP_SCOPE, 0);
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

CASE(subtype, rmr, SIDE, HEADERS,
     "A bind of what is no RMR, and a read into an RMR from nowhere, name that argument or none.",
     .needs = PZ_SCOPED_RMRS)
{
	connect_to_self(s);

	DAT_RETURN_SUBTYPE subtype =
		DAT_GET_SUBTYPE(try_bind(s, &(struct binding){ .rmr = s->pz }));

	expect(!subtype || subtype == DAT_INVALID_HANDLE_RMR || subtype == DAT_INVALID_HANDLE1);
	subtype = DAT_GET_SUBTYPE(dat_ep_post_rdma_read_to_rmr(s->ep, &(DAT_RMR_TRIPLET){ 0 },
							       (DAT_DTO_COOKIE){ 0 }, NULL, 0));
	expect(!subtype || subtype == DAT_INVALID_ARG4);
}

CASE(rmr, rebind_flushed, CONNECTED, ADVISED,
     "A bind that is flushed on a disconnected EP unbinds an RMR that was bound, which releases its LMR.",
     .needs = PZ_SCOPED_RMRS)
{
	pair_ping(s); /* an iWARP responder may have to hear before it speaks */

	struct binding binding = { .rmr = rmr_new(s) };

	bind_now(s, binding);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(try_bind(s, &binding));
	expect_bound(s, binding.rmr, DAT_DTO_ERR_FLUSHED);
	expect_eq(rmr_parameters(binding.rmr).lmr_triplet.segment_length, 0);
	must(dat_lmr_free(s->buffer->lmr));
}
