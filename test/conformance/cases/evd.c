/* SPDX-License-Identifier: BSD-2-Clause */
/* Event dispatchers. */
#include "test/conformance/cases/cases.h"

enum {
	LENGTH = 8
};

static DAT_EVD_HANDLE holding(const struct side *s, uintptr_t count)
{
	DAT_EVD_HANDLE evd = evd_new(s, LENGTH, DAT_EVD_SOFTWARE_FLAG);

	for (uintptr_t i = 0; i < count; i++)
		must(post_number(evd, i));
	return evd;
}

static void expect_numbers(DAT_EVD_HANDLE evd, uintptr_t first, uintptr_t end)
{
	for (uintptr_t i = first; i < end; i++)
		expect_number(evd, i);
	expect_empty(evd);
}

static DAT_EVD_PARAM query(DAT_EVD_HANDLE evd)
{
	DAT_EVD_PARAM param;

	memset(&param, BLANK, sizeof(param));
	must(dat_evd_query(evd, DAT_EVD_FIELD_ALL, &param));
	return param;
}

static const struct {
	struct row row;
	DAT_EVD_FLAGS flags;
} kinds[] = {
	{ ROW("software"), DAT_EVD_SOFTWARE_FLAG },
	{ ROW("cr"), DAT_EVD_CR_FLAG },
	{ ROW("connection"), DAT_EVD_CONNECTION_FLAG },
	{ ROW("dto"), DAT_EVD_DTO_FLAG },
	{ ROW("dto_and_bind"), DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG },
};

TABLE(evd, query, kinds, SIDE, REQUIRED,
      "A new EVD is empty, enabled, waitable and at least as long as asked.",
      .cites = "evd_query.fields")
{
	DAT_EVD_HANDLE evd = evd_new(s, 37, row->flags);
	DAT_EVD_PARAM param = query(evd);

	expect_same(param.ia_handle, s->ia);
	expect_same(param.cno_handle, DAT_HANDLE_NULL);
	expect_ge(param.evd_qlen, 37);
	expect_eq(param.evd_flags, row->flags);
	expect_eq(param.evd_state & 0xf, DAT_EVD_STATE_ENABLED | DAT_EVD_STATE_WAITABLE);
	expect_empty(evd);
	must(dat_evd_free(evd));
}

TABLE(evd, timeout, kinds, SIDE, REQUIRED,
      "A wait on an empty EVD gives TIMEOUT_EXPIRED, and not before its time.",
      .cites = "evd_wait.timeout")
{
	DAT_EVD_HANDLE evd = evd_new(s, LENGTH, row->flags);
	uint64_t start = now();
	DAT_COUNT more = -1;
	DAT_EVENT event;

	expect_status(dat_evd_wait(evd, 20 * MILLISECOND, 1, &event, &more), DAT_TIMEOUT_EXPIRED);
	expect_ge(now() - start, 19 * MILLISECOND);
	expect_eq(more, 0);
	expect_status(dat_evd_wait(evd, 0, 1, &event, &more), DAT_TIMEOUT_EXPIRED);
}

TABLE(evd, unwaitable_wakes, kinds, SIDE, REQUIRED,
      "Making an EVD unwaitable wakes its waiter with INVALID_STATE.",
      .cites = "evd_set_unwaitable.wakes")
{
	struct waiter waiter = { .evd = evd_new(s, LENGTH, row->flags) };

	waiter_start(&waiter);
	must(dat_evd_set_unwaitable(waiter.evd));
	expect_status(waiter_join(&waiter), DAT_INVALID_STATE);
}

TABLE(evd, waiter_owns, kinds, SIDE, REQUIRED,
      "While a thread waits on an EVD, another wait or a dequeue gives INVALID_STATE.",
      .cites = "evd_wait.owner evd_dequeue.waiter evd_dequeue.empty")
{
	struct waiter waiter = { .evd = evd_new(s, LENGTH, row->flags) };
	DAT_EVENT event;
	DAT_COUNT more;

	waiter_start(&waiter);
	expect_status(dat_evd_wait(waiter.evd, 0, 1, &event, &more), DAT_INVALID_STATE);
	expect_status(dat_evd_dequeue(waiter.evd, &event), DAT_INVALID_STATE);
	must(dat_evd_set_unwaitable(waiter.evd));
	waiter_join(&waiter);
	expect_empty(waiter.evd);
}

TABLE(evd, cancelled_waiter, kinds, SIDE, RELIED_ON,
      "A thread can be cancelled in a wait, and the EVD then freed.", .cites = "mvapich2")
{
	struct waiter waiter = { .evd = evd_new(s, LENGTH, row->flags) };

	waiter_start(&waiter);
	CHECK(waiter_cancel(&waiter));
	must(dat_evd_free(waiter.evd));
}

CASE(evd, empty_is_bare, SIDE, RELIED_ON,
     "A dequeue from an empty EVD gives QUEUE_EMPTY with no class or subtype.",
     .cites = "dapl-tools")
{
	DAT_EVENT event;

	expect_eq(dat_evd_dequeue(s->recv_evd, &event), DAT_QUEUE_EMPTY);
	expect_eq(dat_evd_dequeue(s->conn_evd, &event), DAT_QUEUE_EMPTY);
}

CASE(evd, order, SIDE, REQUIRED,
     "Events are dequeued in order and name their EVD, however often the queue wraps.",
     .cites = "evd_dequeue.first evd_post_se.queues")
{
	DAT_EVD_HANDLE evd = holding(s, LENGTH - 1);
	DAT_EVENT event;

	for (uintptr_t i = 0; i < 1000; i++) {
		must(post_number(evd, i + LENGTH - 1));
		must(dat_evd_dequeue(evd, &event));
		expect_eq(event.event_number, DAT_SOFTWARE_EVENT);
		expect_same(event.evd_handle, evd);
		expect_eq((uintptr_t)event.event_data.software_event_data.pointer, i);
	}
}

CASE(evd, full, SIDE, REQUIRED,
     "A software event that does not fit gives QUEUE_FULL, and nothing on the async EVD.",
     .cites = "evd_post_se.full")
{
	DAT_EVD_HANDLE evd = holding(s, LENGTH);
	uintptr_t count = LENGTH;

	while (expect_status(post_number(evd, count), DAT_SUCCESS, DAT_QUEUE_FULL))
		expect_le(++count, 1 << 20);
	expect_ge(count, query(evd).evd_qlen);
	expect_quiet(s->async_evd);
	expect_numbers(evd, 0, count);
	must(post_number(evd, 0));
}

CASE(evd, threshold_met, SIDE, REQUIRED,
     "A wait whose threshold is met removes one event and says how many remain.",
     .cites = "evd_wait.threshold evd_wait.first")
{
	DAT_EVD_HANDLE evd = holding(s, 3);
	DAT_EVENT event;
	DAT_COUNT more;

	must(dat_evd_wait(evd, 0, 3, &event, &more));
	expect_eq(more, 2);
	expect_numbers(evd, 1, 3);
}

CASE(evd, threshold_missed, SIDE, REQUIRED,
     "A wait that times out below its threshold removes nothing and says how many are queued.",
     .cites = "evd_wait.timeout")
{
	DAT_EVD_HANDLE evd = holding(s, 2);
	DAT_EVENT event;
	DAT_COUNT more;

	expect_status(dat_evd_wait(evd, MILLISECOND, 3, &event, &more), DAT_TIMEOUT_EXPIRED);
	expect_eq(more, 2);
	expect_numbers(evd, 0, 2);
}

CASE(evd, threshold_wakes, SIDE, REQUIRED,
     "A waiter wakes when its threshold is reached, and not before.", .cites = "evd_wait.threshold")
{
	struct waiter waiter = { .evd = holding(s, 0), .threshold = 2 };

	waiter_start(&waiter);
	must(post_number(waiter.evd, 0));
	expect_still_waiting(&waiter);
	must(post_number(waiter.evd, 1));
	must(waiter_join(&waiter));
	expect_eq(waiter.more, 1);
	expect_numbers(waiter.evd, 1, 2);
}

CASE(evd, threshold_above_length, SIDE, REQUIRED,
     "A threshold above the EVD's length gives INVALID_PARAMETER.", .cites = "evd_wait.parameter")
{
	DAT_COUNT length = query(s->recv_evd).evd_qlen, more;
	DAT_EVENT event;

	expect_status(dat_evd_wait(s->recv_evd, 0, length, &event, &more), DAT_TIMEOUT_EXPIRED);
	expect_status(dat_evd_wait(s->recv_evd, 0, length + 1, &event, &more),
		      DAT_INVALID_PARAMETER);
}

CASE(evd, unwaitable, SIDE, REQUIRED,
     "An unwaitable EVD refuses waits, but queues and dequeues, until it is made waitable.",
     .cites = "evd_set_unwaitable.refuses evd_set_unwaitable.queues evd_clear_unwaitable.waitable")
{
	DAT_EVD_HANDLE evd = holding(s, 1);
	DAT_EVENT event;
	DAT_COUNT more;

	must(dat_evd_set_unwaitable(evd));
	expect(query(evd).evd_state & DAT_EVD_STATE_UNWAITABLE);
	expect_status(dat_evd_wait(evd, 0, 1, &event, &more), DAT_INVALID_STATE);
	must(post_number(evd, 1));
	must(dat_evd_dequeue(evd, &event));
	must(dat_evd_clear_unwaitable(evd));
	expect(query(evd).evd_state & DAT_EVD_STATE_WAITABLE);
	expect_numbers(evd, 1, 2);
}

CASE(evd, waitable_again, SIDE, REQUIRED,
     "Once an EVD is waitable again a wait blocks as before, also if another was ended meanwhile.",
     .cites = "evd_clear_unwaitable.waitable")
{
	DAT_EVD_HANDLE evd = holding(s, 0);
	struct waiter ended = { .evd = evd }, next = { .evd = evd };

	waiter_start(&ended);
	must(dat_evd_set_unwaitable(evd));
	expect_status(waiter_join(&ended), DAT_INVALID_STATE);
	must(dat_evd_clear_unwaitable(evd));
	waiter_start(&next);
	must(post_number(evd, 0));
	must(waiter_join(&next));
}

CASE(evd, disabled, SIDE, REQUIRED,
     "A disabled EVD says so, and still queues events and wakes its waiter.",
     .cites = "evd_enable.direct_waiter evd_query.fields")
{
	struct waiter waiter = { .evd = holding(s, 0) };

	must(dat_evd_disable(waiter.evd));
	expect(query(waiter.evd).evd_state & DAT_EVD_STATE_DISABLED);
	waiter_start(&waiter);
	must(post_number(waiter.evd, 0));
	must(waiter_join(&waiter));
	must(dat_evd_enable(waiter.evd));
	expect(query(waiter.evd).evd_state & DAT_EVD_STATE_ENABLED);
}

CASE(evd, resize_up, SIDE, REQUIRED, "Growing an EVD makes room, and loses and reorders nothing.",
     .cites = "evd_resize.grows evd_resize.keeps")
{
	DAT_EVD_HANDLE evd = holding(s, LENGTH);

	expect_number(evd, 0);
	must(post_number(evd, LENGTH));
	must(dat_evd_resize(evd, 40));
	expect_ge(query(evd).evd_qlen, 40);
	for (uintptr_t i = LENGTH + 1; i <= 40; i++)
		must(post_number(evd, i));
	expect_numbers(evd, 1, 41);
}

CASE(evd, resize_too_small, SIDE, REQUIRED, "Shrinking an EVD below what it holds loses nothing.",
     .cites = "evd_resize.too_small")
{
	DAT_EVD_HANDLE evd = holding(s, LENGTH);

	expect_status(dat_evd_resize(evd, 2), DAT_SUCCESS, DAT_INVALID_STATE);
	expect_numbers(evd, 0, LENGTH);
}

CASE(evd, resize_to_one, SIDE, ADVISED, "An EVD that holds one event can shrink to a length of 1.")
{
	DAT_EVD_HANDLE evd = holding(s, LENGTH);

	for (uintptr_t i = 0; i < LENGTH - 1; i++)
		expect_number(evd, i);
	must(dat_evd_resize(evd, 1));
	expect_ge(query(evd).evd_qlen, 1);
	expect_numbers(evd, LENGTH - 1, LENGTH);
}

CASE(evd, free_in_use, SIDE, REQUIRED,
     "Freeing an EVD gives INVALID_STATE while an EP or a PSP feeds it.",
     .cites = "evd_free.in_use")
{
	DAT_EVD_HANDLE evds[] = { s->cr_evd, s->conn_evd, s->recv_evd, s->request_evd };

	side_listen(s);
	for (size_t i = 0; i < ARRAY_SIZE(evds); i++)
		expect_status(dat_evd_free(evds[i]), DAT_INVALID_STATE);
	must(dat_ep_free(s->ep));
	must(dat_psp_free(s->psp));
	for (size_t i = 0; i < ARRAY_SIZE(evds); i++)
		must(dat_evd_free(evds[i]));
}

CASE(evd, free_under_two_users, SIDE, REQUIRED,
     "An EVD that an EP and a PSP both feed cannot be freed until both are gone.",
     .cites = "evd_free.in_use")
{
	if (!s->provider_attr.evd_stream_merging_supported[1][3])
		role_skip("the provider does not merge requests and connection events");
	s->cr_evd = s->conn_evd = evd_new(s, 8, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG);
	must(ep_relink(s));
	side_listen(s);
	expect_status(dat_evd_free(s->cr_evd), DAT_INVALID_STATE);
	must(dat_ep_free(s->ep));
	expect_status(dat_evd_free(s->cr_evd), DAT_INVALID_STATE);
	must(dat_psp_free(s->psp));
	must(dat_evd_free(s->cr_evd));
}

CASE(evd, free_with_events, SIDE, REQUIRED, "An EVD can be freed with events on it.",
     .cites = "evd_free.events")
{
	must(dat_evd_free(holding(s, 3)));
}

CASE(evd, large, SIDE, RELIED_ON, "An EVD of 60,000 events is granted.", .cites = "any-program")
{
	expect_ge(query(evd_new(s, 60000, DAT_EVD_DTO_FLAG)).evd_qlen, 60000);
}

CASE(evd, above_maximum, SIDE, RELIED_ON,
     "An EVD longer than the IA's maximum gives INSUFFICIENT_RESOURCES.", .cites = "dapl-tools")
{
	DAT_EVD_HANDLE evd;

	if (s->ia_attr.max_evd_qlen == INT32_MAX)
		role_skip("no length is above this IA's maximum");
	expect_status(
		dat_evd_create(s->ia, s->ia_attr.max_evd_qlen + 1, NULL, DAT_EVD_DTO_FLAG, &evd),
		DAT_INSUFFICIENT_RESOURCES);
}

CASE(evd, dto_threshold, CONNECTED, REQUIRED, "A threshold counts completions too.",
     .cites = "evd_wait.threshold")
{
	struct waiter waiter = { .evd = s->recv_evd, .threshold = 3 };

	if (!s->active) {
		post_many(s, RECV, 3, 8);
		waiter_start(&waiter);
	}
	for (uint64_t i = 0; i < 3; i++) {
		if (!s->active)
			expect_still_waiting(&waiter);
		peer_sync(s);
		if (s->active) {
			post(s, SEND, .length = 8, .cookie = i);
			expect_done(s, SEND, i, 8);
		}
		peer_sync(s);
	}
	if (!s->active) {
		must(waiter_join(&waiter));
		expect_eq(waiter.event.event_data.dto_completion_event_data.user_cookie.as_64, 0);
		expect_eq(waiter.more, 2);
	}
}

/* Connects with a short receive EVD, and fills the passive EP with receives. */
static void connect_with_short_evd(struct side *s, DAT_COUNT length)
{
	s->recv_evd = evd_new(s, length, DAT_EVD_DTO_FLAG);
	s->ep = ep_new(s);
	pair_connect(s);
	if (!s->active)
		post_many(s, RECV, s->depth, 8);
	peer_sync(s);
}

CASE(evd, shorter_than_posted, PAIR, RELIED_ON,
     "More receives may be posted than their EVD holds, if events are dequeued in time.",
     .cites = "any-program")
{
	connect_with_short_evd(s, 3);
	for (uint64_t i = 0; i < s->depth; i++) {
		pair_send(s, 1);
		if (!s->active)
			expect_done(s, RECV, i, 8);
	}
	expect_empty(s->async_evd);
}

CASE(evd, resize_attached, PAIR, REQUIRED,
     "Growing an EVD under a live EP keeps its completions and makes room for more.",
     .cites = "evd_resize.keeps")
{
	connect_with_short_evd(s, 4);
	pair_send(s, 3);
	must(dat_evd_resize(s->recv_evd, 2 * s->depth));
	pair_send(s, s->depth - 3);
	if (!s->active)
		expect_many_done(s, RECV, s->depth, 8);
	expect_empty(s->async_evd);
}

CASE(evd, overflow, SIDE, HEADERS,
     "Events that do not fit are kept, or their loss is announced by EVD_OVERFLOW with the EVD's handle.")
{
	DAT_EVENT event;

	s->recv_evd = evd_new(s, 2, DAT_EVD_DTO_FLAG);
	s->ep = ep_new(s);
	post_many(s, RECV, s->depth, 8);
	side_listen(s);
	start_connect(s, s->ep);
	must(dat_cr_reject(next_request(s), 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);

	for (size_t flushed = 0; flushed < s->depth; flushed++) {
		DAT_RETURN overflow = DAT_QUEUE_EMPTY;

		expect_eventually((overflow = dat_evd_dequeue(s->async_evd, &event)) ==
					  DAT_SUCCESS ||
				  dat_evd_dequeue(s->recv_evd, &event) == DAT_SUCCESS);
		if (overflow == DAT_SUCCESS) {
			expect_eq(event.event_number, DAT_ASYNC_ERROR_EVD_OVERFLOW);
			expect_same(event.evd_handle, s->async_evd);
			expect_same(event.event_data.asynch_error_event_data.dat_handle,
				    s->recv_evd);
			return;
		}
	}
}

CASE(evd, shared_by_eps, SIDE, RELIED_ON,
     "One EVD takes both directions of many EPs, and each completion names its own.",
     .cites = "open-mpi mvapich2")
{
	enum {
		EPS = 6
	};
	DAT_EP_HANDLE eps[EPS];
	unsigned int seen = 0;

	s->recv_evd = s->request_evd;
	for (size_t i = 0; i < EPS; i += 2) {
		eps[i] = s->ep = ep_new(s);
		eps[i + 1] = connect_to_self(s);
	}
	for (size_t i = 0; i < EPS; i++)
		post(s, RECV, .ep = eps[i], .offset = 8 * (i + 1), .length = 8, .cookie = i);
	for (size_t i = 0; i < EPS; i++)
		post(s, SEND, .ep = eps[i], .length = 8, .cookie = EPS + i);
	for (int i = 0; i < 2 * EPS; i++) {
		DAT_EVENT event = expect_event(s->request_evd, DAT_DTO_COMPLETION_EVENT);
		DAT_DTO_COMPLETION_EVENT_DATA done = event.event_data.dto_completion_event_data;
		uint64_t cookie = done.user_cookie.as_64;

		expect(cookie / EPS < 2);
		expect_eq(done.status, DAT_DTO_SUCCESS);
		expect_same(done.ep_handle, eps[cookie % EPS]);
		expect_eq(done.operation, cookie < EPS ? DAT_DTO_RECEIVE : DAT_DTO_SEND);
		seen |= 1U << cookie;
	}
	expect_eq(seen, (1U << 2 * EPS) - 1);
}

CASE(evd, shared_by_cr_and_connection, PAIR, RELIED_ON,
     "Connection requests and connection events share an EVD.", .cites = "open-mpi")
{
	s->cr_evd = s->conn_evd = evd_new(s, LENGTH, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG);
	s->ep = ep_new(s);
	pair_connect(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	expect_empty(s->cr_evd);
}

CASE(evd, no_stray_events, CONNECTED, RELIED_ON, "A provider's own messages raise no event.",
     .cites = "any-program")
{
	DAT_EVD_HANDLE evds[] = { s->async_evd, s->cr_evd, s->conn_evd, s->recv_evd };

	pair_ping(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	expect_quiet(s->request_evd);
	for (size_t i = 0; i < ARRAY_SIZE(evds); i++)
		expect_empty(evds[i]);
}

CASE(evd, resize_under_waiter, SIDE, ADVISED,
     "An EVD is not made shorter than its waiter's threshold, which could then never be met.")
{
	struct waiter waiter = { .evd = evd_new(s, 8, DAT_EVD_SOFTWARE_FLAG), .threshold = 4 };

	waiter_start(&waiter);
	must(dat_evd_resize(waiter.evd, 4));
	expect_status(dat_evd_resize(waiter.evd, 3), DAT_INVALID_STATE, DAT_SUCCESS);
	for (uintptr_t i = 0; i < 4; i++)
		must(post_number(waiter.evd, i));
	must(waiter_join(&waiter));
}

CASE(evd, overflow_once, SIDE, ADVISED,
     "An EVD that is just full raises nothing, and one that overflows says so once and keeps what it had.")
{
	DAT_EVD_PARAM param;

	s->recv_evd = evd_new(s, 2, DAT_EVD_DTO_FLAG);
	must(dat_evd_query(s->recv_evd, DAT_EVD_FIELD_ALL, &param));
	s->ep = ep_new(s);
	side_listen(s);
	start_connect(s, s->ep);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_disconnected(s);

	const uint64_t length = (uint64_t)param.evd_qlen;

	for (uint64_t i = 0; i < length + 20; i++) {
		if (i == length)
			expect_quiet(s->async_evd);
		post(s, RECV, .length = 8, .cookie = i);
	}
	expect_event(s->async_evd, DAT_ASYNC_ERROR_EVD_OVERFLOW);
	if (feature_is_offered(s, COUNTERS)) {
		DAT_UINT64 count;

		must(dat_ib_query_counters(s->async_evd, DCNT_EVD_CONN_CALLBACK, &count, false));
		expect_eq(count, 0);
	}
	expect_quiet(s->async_evd);
	for (uint64_t i = 0; i < length; i++)
		expect_flushed(s, RECV, i);
}

static const struct {
	struct row row;
	bool resizes;
} counting_calls[] = { { ROW("resize"), true }, { ROW("post_se"), false } };

TABLE(evd, unseen_completions, counting_calls, PAIR, ADVISED,
      "Completions that nobody has asked for yet take up their EVD: it is not shrunk below them, and has no room for a software event.")
{
	const DAT_COUNT length = 3;
	DAT_EVD_PARAM param;

	s->recv_evd = evd_new(s, length, DAT_EVD_DTO_FLAG | DAT_EVD_SOFTWARE_FLAG);
	must(dat_evd_query(s->recv_evd, DAT_EVD_FIELD_ALL, &param));
	if (param.evd_qlen != length)
		role_skip("the provider makes an EVD longer than was asked");
	s->ep = ep_new(s);
	pair_connect(s);
	if (!s->active)
		post_many(s, RECV, (size_t)length, 8);
	pair_send(s, (size_t)length);
	/* The answer to a read shows that they have arrived. */
	pair_run(s, READ, .length = 8);
	if (s->active)
		return;
	if (row->resizes)
		expect_status(dat_evd_resize(s->recv_evd, length - 1), DAT_INVALID_STATE);
	else
		expect_status(post_number(s->recv_evd, 1), DAT_QUEUE_FULL);
	expect_many_done(s, RECV, (size_t)length, 8);
}
