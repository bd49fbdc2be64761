/* SPDX-License-Identifier: BSD-2-Clause */
/* Hundreds of objects, so that tables grow, hashes collide and slots are used again. */
#include "test/conformance/cases/cases.h"

enum {
	MANY = 600,
	PIECE = 64,
};

static const struct {
	struct row row;
	DAT_HANDLE_TYPE type;
	size_t limit;
} kinds[] = {
	{ ROW("pz"), DAT_HANDLE_TYPE_PZ, offsetof(DAT_IA_ATTR, max_pzs) },
	{ ROW("evd"), DAT_HANDLE_TYPE_EVD, offsetof(DAT_IA_ATTR, max_evds) },
	{ ROW("ep"), DAT_HANDLE_TYPE_EP, offsetof(DAT_IA_ATTR, max_eps) },
};

/* The IA's limits cover other programs too. */
static size_t share_of(DAT_COUNT limit)
{
	return (size_t)at_most(MANY, limit / 4);
}

TABLE(handle, many, kinds, SIDE, REQUIRED,
      "Each of hundreds of objects keeps its own context while others come and go.",
      .cites = "set_consumer_context.replaces")
{
	const size_t count = share_of(
		*(const DAT_COUNT *)(const void *)((const char *)&s->ia_attr + row->limit));
	DAT_HANDLE handles[MANY] = { 0 };
	DAT_CONTEXT context;

	for (size_t stride = 1; stride <= 3; stride++) {
		for (size_t i = 0; i < count; i += stride) {
			if (handles[i])
				must(object_free(handles[i], row->type));
			handles[i] = object_new(s, row->type);
			must(dat_get_consumer_context(handles[i], &context));
			expect_same(context.as_ptr, NULL);
			must(dat_set_consumer_context(handles[i], (DAT_CONTEXT){ .as_64 = i + 1 }));
		}
	}
	for (size_t i = 0; i < count; i++) {
		must(dat_get_consumer_context(handles[i], &context));
		expect_eq(context.as_64, i + 1);
	}
}

CASE(lmr, many, CONNECTED, REQUIRED,
     "Each of hundreds of keys opens its own memory while others come and go.",
     .cites = "lmr_create.remote_key")
{
	static struct region pieces[MANY];
	const size_t count = pair_least(s, share_of(s->ia_attr.max_lmrs));

	for (size_t stride = 1; stride <= 2; stride++) {
		for (size_t i = 0; i < count; i += stride) {
			if (pieces[i].lmr)
				must(dat_lmr_free(pieces[i].lmr));
			pieces[i] = (struct region){ .bytes = s->buffer->bytes + i * PIECE,
						     .size = PIECE };
			region_register(s, &pieces[i], s->pz, DAT_MEM_PRIV_ALL_FLAG);
		}
	}
	if (s->active)
		pattern_fill(s->buffer->bytes, count * PIECE, 1);
	for (size_t i = 0; i < count; i++) {
		DAT_LMR_TRIPLET iov = segment(&pieces[i], 0, PIECE);

		pair_expose(s, &pieces[i]);
		if (s->active) {
			post(s, WRITE, .iov = &iov, .segments = 1, .length = PIECE);
			expect_done(s, WRITE, 0, PIECE);
		}
	}
	pair_run(s, SEND, .offset = (size_t)MANY * PIECE);
	expect_pattern(s->buffer->bytes, count * PIECE, 1);
}

CASE(connect, many, PAIR, REQUIRED,
     "Dozens of connections through one PSP each carry their own messages.",
     .cites = "psp_create.requests ep_create.evds")
{
	DAT_EP_HANDLE eps[40];

	need_at_least(s->ia_attr.max_eps, 4 * ARRAY_SIZE(eps), "EPs");
	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		eps[i] = s->ep = ep_new(s);
		pair_connect(s);
	}
	for (size_t i = 0; i < 2 * ARRAY_SIZE(eps); i++) {
		s->ep = eps[i * 7 % ARRAY_SIZE(eps)];
		pair_transfer(s, i % 3 ? SEND : WRITE, .length = 1 + i, .cookie = i);
	}
}

static atomic_int deliveries[MANY];

static void dequeue_all(struct side *s, uintptr_t index)
{
	DAT_EVENT event;

	(void)index;
	while (expect_status(dat_evd_dequeue(s->conn_evd, &event), DAT_SUCCESS, DAT_QUEUE_EMPTY))
		deliveries[(uintptr_t)event.event_data.software_event_data.pointer % MANY]++;
}

CASE(evd, each_event_once, SIDE, REQUIRED,
     "Threads that dequeue at once get each event once between them.", .needs = THREAD_SAFETY,
     .cites = "evd_dequeue.once")
{
	const DAT_COUNT count = at_most(MANY, s->ia_attr.max_evd_qlen);

	s->conn_evd = evd_new(s, count, DAT_EVD_SOFTWARE_FLAG);
	for (DAT_COUNT i = 0; i < count; i++)
		must(post_number(s->conn_evd, (uintptr_t)i));
	in_threads(s, dequeue_all);
	for (DAT_COUNT i = 0; i < count; i++)
		expect_eq(deliveries[i], 1);
}

CASE(lmr, many_in_use, CONNECTED, REQUIRED,
     "Each of a hundred keys that are used in turn, again and again, opens its own memory.",
     .cites = "lmr_create.remote_key")
{
	static struct region pieces[100];
	DAT_RMR_TRIPLET remotes[ARRAY_SIZE(pieces)];
	const size_t count = pair_least(s, MIN(ARRAY_SIZE(pieces), share_of(s->ia_attr.max_lmrs)));

	for (size_t i = 0; i < count; i++) {
		pieces[i] = (struct region){ .bytes = s->buffer->bytes + i * PIECE, .size = PIECE };
		region_register(s, &pieces[i], s->pz, DAT_MEM_PRIV_ALL_FLAG);
		pair_expose(s, &pieces[i]);
		remotes[i] = s->remote;
	}
	for (uint64_t round = 0; round < 4; round++) {
		const enum op op = round % 2 ? READ : WRITE;

		if (is_source(s, op))
			pattern_fill(s->buffer->bytes, count * PIECE, round);
		peer_sync(s);
		for (size_t i = 0; s->active && i < count; i++) {
			post(s, op, .offset = i * PIECE, .length = PIECE, .remote = &remotes[i]);
			expect_done(s, op, 0, PIECE);
		}
		pair_run(s, SEND);
		expect_pattern(s->buffer->bytes, count * PIECE, round);
	}
}

CASE(rmr, many_invalidated, CONNECTED, HEADERS,
     "Among hundreds of bound RMRs, a send with invalidate unbinds only the one that it names.",
     .needs = EP_SCOPED_RMRS)
{
	static struct binding bindings[MANY / 2];
	const size_t count =
		pair_least(s, MIN(ARRAY_SIZE(bindings), share_of(s->ia_attr.max_rmrs)));
	const size_t stride = 7;

	pair_ping(s); /* an iWARP responder may have to hear before it speaks */
	for (size_t i = 0; !s->active && i < count; i++) {
		bindings[i] = (struct binding){ .rmr = scoped_rmr_new(s), .shift = i };
		bindings[i].key = bind_now(s, bindings[i]);
	}
	/* A former key must leave nothing in the way of the others. */
	for (size_t i = 0; !s->active && i < count; i += 3)
		bindings[i].key = bind_now(s, bindings[i]);
	for (size_t i = 0; i < count; i += stride) {
		if (!s->active)
			post(s, RECV, .no_iov = true);

		const DAT_RMR_CONTEXT key = (DAT_RMR_CONTEXT)peer_swap(s, bindings[i].key);

		if (s->active)
			must(dat_ep_post_send_with_invalidate(s->ep, 0, NULL, (DAT_DTO_COOKIE){ 0 },
							      0, DAT_TRUE, key));
		expect_done(s, s->active ? SEND : RECV, 0, 0);
	}
	for (size_t i = 0; !s->active && i < count; i++)
		expect_eq(rmr_parameters(bindings[i].rmr).lmr_triplet.segment_length,
			  i % stride ? WINDOW_SIZE : 0);
	use_window(s, WRITE, bindings[1].key, 1);
}
