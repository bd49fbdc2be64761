/* SPDX-License-Identifier: BSD-2-Clause */
/* The counts of receive buffers, and the watermarks on them. */
#include <sched.h>

#include "test/conformance/cases/cases.h"

CASE(watermark, limits_resize, SIDE, OPTIONAL,
     "Shrinking an SRQ below its low watermark gives INVALID_STATE.", .needs = LOW_WATERMARK,
     .cites = "srq_resize.watermark")
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 0);

	must(dat_srq_set_lw(srq, 3));
	expect_eq(srq_query(srq).low_watermark, 3);
	expect_status(dat_srq_resize(srq, 2), DAT_INVALID_STATE);
}

CASE(watermark, low, PAIR, OPTIONAL,
     "The low watermark fires when the buffers drop below it, and once for each arming.",
     .needs = LOW_WATERMARK, .cites = "srq_set_lw.fires")
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, srq_buffers(s)));

	for (DAT_COUNT mark = srq_buffers(s) - 1; mark > 1; mark -= 3) {
		must(dat_srq_set_lw(srq, mark));
		pass_messages(s, 1);
		expect_quiet(s->async_evd);
		pass_messages(s, 1);
		if (!s->active)
			expect_async(s, srq, DAT_SRQ_LOW_WATERMARK_EVENT);
		pass_messages(s, 1);
		expect_quiet(s->async_evd);
	}
}

CASE(watermark, already_low, SIDE, OPTIONAL,
     "A low watermark above the count of buffers fires at once.", .needs = LOW_WATERMARK,
     .cites = "srq_set_lw.at_once")
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 2);

	must(dat_srq_set_lw(srq, 3));
	expect_async(s, srq, DAT_SRQ_LOW_WATERMARK_EVENT);
	expect_quiet(s->async_evd);
}

CASE(watermark, soft, PAIR, OPTIONAL,
     "An EP that takes more buffers than its soft watermark raises one event, and goes on.",
     .needs = HIGH_WATERMARKS, .cites = "ep_set_watermark.soft")
{
	connect_to_srq(s, filled_srq(s, srq_buffers(s)));
	if (!s->active)
		must(dat_ep_set_watermark(s->ep, 0, DAT_WATERMARK_INFINITE));
	expect_quiet(s->async_evd);
	pair_send(s, 3);
	if (s->active)
		return;
	expect_async(s, s->ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	for (int i = 0; i < 3; i++)
		expect_message(s, 8);
	expect_quiet(s->async_evd);
	expect_state(s->ep, DAT_EP_STATE_CONNECTED);
}

CASE(watermark, hard, PAIR, OPTIONAL,
     "An EP that takes more buffers than its hard watermark is broken.", .needs = HIGH_WATERMARKS,
     .cites = "ep_set_watermark.hard")
{
	connect_to_srq(s, filled_srq(s, srq_buffers(s)));
	if (!s->active)
		must(dat_ep_set_watermark(s->ep, DAT_WATERMARK_INFINITE, 0));
	peer_sync(s);
	if (s->active) {
		post(s, SEND, .length = 8);
		expect_closed(s);
	} else {
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	}
}

CASE(watermark, already_high, SIDE, OPTIONAL,
     "A soft watermark below an EP's own receives fires at once, and one at their count does not.",
     .needs = HIGH_WATERMARKS, .cites = "ep_set_watermark.at_once")
{
	post_many(s, RECV, 3, 8);
	must(dat_ep_set_watermark(s->ep, 3, DAT_WATERMARK_INFINITE));
	expect_quiet(s->async_evd);
	must(dat_ep_set_watermark(s->ep, 2, DAT_WATERMARK_INFINITE));
	expect_async(s, s->ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
}

CASE(watermark, at_creation, SIDE, OPTIONAL,
     "A low watermark that a new SRQ is given fires at once, and once.", .needs = LOW_WATERMARK,
     .cites = "srq_create.watermark")
{
	DAT_SRQ_HANDLE srq;

	must(dat_srq_create(s->ia, s->pz, &(DAT_SRQ_ATTR){ 2, 1, 1 }, &srq));
	expect_async(s, srq, DAT_SRQ_LOW_WATERMARK_EVENT);
	expect_quiet(s->async_evd);
}

CASE(watermark, soft_again, SIDE, OPTIONAL, "A soft watermark that is set again fires again.",
     .needs = HIGH_WATERMARKS, .cites = "ep_set_watermark.again")
{
	post_many(s, RECV, 2, 8);
	for (int round = 0; round < 3; round++) {
		must(dat_ep_set_watermark(s->ep, 1, DAT_WATERMARK_INFINITE));
		expect_async(s, s->ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	}
	expect_quiet(s->async_evd);
}

CASE(watermark, hard_at_once, CONNECTED, OPTIONAL,
     "A hard watermark below an EP's own receives breaks its connection at once.",
     .needs = HIGH_WATERMARKS, .cites = "ep_set_watermark.at_once")
{
	if (s->active) {
		expect_closed(s);
		return;
	}
	post_many(s, RECV, 2, 8);
	must(dat_ep_set_watermark(s->ep, DAT_WATERMARK_INFINITE, 2));
	expect_quiet(s->conn_evd);
	must(dat_ep_set_watermark(s->ep, DAT_WATERMARK_INFINITE, 1));
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

CASE(watermark, withdrawn, PAIR, OPTIONAL,
     "Watermarks that were replaced by infinite ones raise nothing.", .needs = HIGH_WATERMARKS,
     .cites = "ep_set_watermark.infinite")
{
	connect_to_srq(s, filled_srq(s, 2));
	must(dat_ep_set_watermark(s->ep, 0, 0));
	must(dat_ep_set_watermark(s->ep, DAT_WATERMARK_INFINITE, DAT_WATERMARK_INFINITE));
	pass_messages(s, 2);
	expect_quiet(s->async_evd);
	expect_state(s->ep, DAT_EP_STATE_CONNECTED);
}

CASE(recv, query_one, SIDE, OPTIONAL, "Either count of an EP's receives can be asked for alone.",
     .needs = RECV_COUNTS, .cites = "ep_recv_query.null_output")
{
	DAT_COUNT allocated = -1, span = -1;

	post_many(s, RECV, 2, 8);
	must(dat_ep_recv_query(s->ep, &allocated, NULL));
	must(dat_ep_recv_query(s->ep, NULL, &span));
	expect(allocated == 2 && span == 2);
}

CASE(recv, query_unknown, SIDE, REQUIRED,
     "A count of receives is right, or is VALUE_UNKNOWN, or the call is not supported.",
     .cites = "ep_recv_query.unknown")
{
	DAT_COUNT allocated, span;

	post_many(s, RECV, 2, 8);
	if (expect_status(dat_ep_recv_query(s->ep, &allocated, &span), DAT_SUCCESS,
			  DAT_MODEL_NOT_SUPPORTED))
		expect((allocated == 2 || allocated == DAT_VALUE_UNKNOWN) &&
		       (span == 2 || span == DAT_VALUE_UNKNOWN));
}

static void expect_receives(const struct side *s, DAT_COUNT count)
{
	DAT_COUNT allocated = -1, span = -1;

	must(dat_ep_recv_query(s->ep, &allocated, &span));
	expect_eq(allocated, count);
	expect_eq(span, count);
}

CASE(recv, query, CONNECTED, OPTIONAL, "An EP counts the receives that have not completed.",
     .needs = RECV_COUNTS, .cites = "ep_recv_query.posted ep_recv_query.span")
{
	expect_receives(s, 0);
	post_many(s, RECV, 3, 8);
	pair_send(s, 1);
	if (!s->active)
		expect_done(s, RECV, 0, 8);
	expect_receives(s, s->active ? 3 : 2);
}

CASE(srq, recv_query, PAIR, OPTIONAL, "An idle EP holds none of its SRQ's buffers.",
     .needs = SRQS | RECV_COUNTS, .cites = "ep_recv_query.srq")
{
	connect_to_srq(s, filled_srq(s, srq_buffers(s)));
	pass_messages(s, 2);
	expect_receives(s, 0);
}

CASE(watermark, low_boundaries, SIDE, OPTIONAL,
     "A low watermark at the count of buffers does not fire, and one may be as high as the SRQ is deep.",
     .needs = LOW_WATERMARK, .cites = "srq_set_lw.at_once")
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 2);

	must(dat_srq_set_lw(srq, 2));
	expect_quiet(s->async_evd);
	must(dat_srq_set_lw(srq, srq_buffers(s)));
	expect_async(s, srq, DAT_SRQ_LOW_WATERMARK_EVENT);
	must(dat_srq_create(s->ia, s->pz, &(DAT_SRQ_ATTR){ 2, 1, 2 }, &srq));
}

static void mark_at_creation(struct side *s, DAT_SRQ_HANDLE srq)
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.srq_soft_hw = 1;
	must(dat_ep_create_with_srq(s->ia, s->pz, s->recv_evd, s->request_evd, s->conn_evd, srq,
				    &attr, &s->ep));
}

static void mark_by_modify(struct side *s, DAT_SRQ_HANDLE srq)
{
	s->ep = ep_on_srq(s, srq);
	must(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW,
			   &(DAT_EP_PARAM){ .ep_attr.srq_soft_hw = 1 }));
}

static void mark_and_relink(struct side *s, DAT_SRQ_HANDLE srq)
{
	s->ep = ep_on_srq(s, srq);
	must(dat_ep_set_watermark(s->ep, 1, DAT_WATERMARK_INFINITE));
	s->recv_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	must(ep_relink(s));
}

static void mark_own_receives(struct side *s, DAT_SRQ_HANDLE srq)
{
	(void)srq;
	must(dat_ep_set_watermark(s->ep, 1, DAT_WATERMARK_INFINITE));
	post_many(s, RECV, 4, SLOT);
}

static const struct {
	struct row row;
	void (*mark)(struct side *s, DAT_SRQ_HANDLE srq);
} markings[] = {
	{ ROW("attribute"), mark_at_creation },
	{ ROW("modify"), mark_by_modify },
	{ ROW("before_modify"), mark_and_relink },
	{ ROW("own_receives"), mark_own_receives },
};

TABLE(watermark, set_by, markings, PAIR, HEADERS,
      "However an EP got its soft watermark, a query shows it, and messages that pass it raise the event.",
      .needs = SRQS | HIGH_WATERMARKS)
{
	DAT_EP_PARAM param;

	if (!s->active)
		row->mark(s, filled_srq(s, 2));
	pair_connect(s);
	pair_send(s, 2);
	if (s->active)
		return;
	expect_async(s, s->ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_eq(param.ep_attr.srq_soft_hw, 1);
}

CASE(watermark, counts_collected, PAIR, OPTIONAL,
     "Buffers whose completions were dequeued do not count against a watermark.",
     .needs = SRQS | HIGH_WATERMARKS, .cites = "ep_set_watermark.soft")
{
	connect_to_srq(s, filled_srq(s, 4));
	must(dat_ep_set_watermark(s->ep, 1, 1));
	for (int round = 0; round < 4; round++)
		pass_messages(s, 1);
	expect_quiet(s->async_evd);
	expect_state(s->ep, DAT_EP_STATE_CONNECTED);
	peer_sync(s);
}

CASE(srq, counts_after_ep_free, PAIR, ADVISED,
     "The buffers of a freed EP leave its SRQ's count once, whenever their completions are dequeued.",
     .needs = SRQ_COUNTS)
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 3));
	DAT_EP_HANDLE first = s->ep;

	pair_send(s, 1);
	connect_to_srq(s, srq);
	pair_send(s, 1);
	if (s->active)
		return;
	expect_eventually(srq_query(srq).available_dto_count == 1);
	must(dat_ep_free(first));
	while (dat_evd_dequeue(s->recv_evd, &(DAT_EVENT){ 0 }) == DAT_SUCCESS)
		;
	expect_eq(srq_query(srq).outstanding_dto_count, 1);
}

CASE(srq, counts_during_message, PAIR, OPTIONAL,
     "A buffer is outstanding all the while that a long message fills it.", .needs = SRQ_COUNTS,
     .cites = "srq_query.counts srq_resize.outstanding")
{
	const size_t length = 3 * MIB;

	side_grow_buffer(s, length);

	DAT_SRQ_HANDLE srq = connect_to_srq(s, srq_of_sinks(s, 2, segment(s->buffer, 0, length)));
	const uint8_t *last = s->buffer->bytes + length - 1;

	if (s->active)
		memset(s->buffer->bytes, 0, length);
	peer_sync(s);
	if (s->active) {
		post(s, SEND, .length = length);
		expect_done(s, SEND, 0, length);
		return;
	}
	for (const uint64_t deadline = now() + patience();
	     __atomic_load_n(last, __ATOMIC_ACQUIRE) && now() < deadline; sched_yield())
		expect_outstanding(s, srq, 2);
	expect_message(s, length);
}

CASE(watermark, hard_on_own_receives, PAIR, OPTIONAL,
     "A hard watermark that was set before the connection breaks it at the first message.",
     .needs = HIGH_WATERMARKS, .cites = "ep_set_watermark.hard")
{
	if (!s->active) {
		must(dat_ep_set_watermark(s->ep, DAT_WATERMARK_INFINITE, 1));
		post_many(s, RECV, 4, 8);
	}
	pair_connect(s);
	if (s->active)
		post(s, SEND, .length = 8);
	expect(ends_broken(s) || s->active);
}

CASE(watermark, not_by_other_fields, PAIR, HEADERS,
     "A modify does not arm a watermark again that has fired, and an EP with no SRQ has none by its attributes.",
     .needs = SRQS | HIGH_WATERMARKS)
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.srq_soft_hw = 1;
	side_replace_ep(s, &attr);
	post_many(s, RECV, 2, 8);
	must(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW,
			   &(DAT_EP_PARAM){ .ep_attr.srq_soft_hw = 0 }));
	must(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW,
			   &(DAT_EP_PARAM){ .ep_attr = attr }));
	expect_quiet(s->async_evd);
	if (!s->active)
		mark_at_creation(s, filled_srq(s, 4));
	for (int round = 0; round < 2; round++) {
		pair_connect(s);
		pair_send(s, 2);
		if (!s->active && !round)
			expect_async(s, s->ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
		expect_quiet(s->async_evd);
		peer_sync(s);
		pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
		if (!s->active)
			expect_async(s, s->ep, DAT_EP_TRANSFER_TO_ERROR);
		must(dat_ep_reset(s->ep));
		must(ep_relink(s));
	}
}

CASE(srq, counts_after_modify, PAIR, ADVISED,
     "The buffers of an EP that gets another EVD leave its SRQ's count once.", .needs = SRQ_COUNTS)
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 3));
	struct side moved = *s;

	pair_send(s, 2);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	if (s->active)
		return;
	must(dat_ep_reset(s->ep));
	moved.recv_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	must(ep_relink(&moved));
	expect_message(s, 8);
	expect_message(s, 8);
	expect_eq(srq_query(srq).outstanding_dto_count, 1);
	must(dat_ep_free(s->ep));
	expect_eq(srq_query(srq).outstanding_dto_count, 1);
}

CASE(watermark, hard_while_draining, CONNECTED, ADVISED,
     "A hard watermark that is passed during a graceful disconnect breaks the connection.",
     .needs = HIGH_WATERMARKS | LATE_RECEIVE | WRITE_PLACED)
{
	if (!s->active)
		return;
	post_many(s, RECV, 2, 8);
	post(s, SEND, .length = 8);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	must(dat_ep_set_watermark(s->ep, DAT_WATERMARK_INFINITE, 1));
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

CASE(watermark, hard_then_disconnect, PAIR, ADVISED,
     "A disconnect right behind a hard watermark's break does not hide it, and the EP's next connection has no trace of it.",
     .needs = HIGH_WATERMARKS)
{
	for (int round = 0; round < 5; round++) {
		pair_connect(s);
		pair_ping(s);
		if (s->active) {
			expect_closed(s);
		} else {
			post_many(s, RECV, 2, 8);
			must(dat_ep_set_watermark(s->ep, DAT_WATERMARK_INFINITE, 1));
			must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
			expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
			expect_eq(count_successes(s, RECV, 2), 0);
			must(dat_ep_set_watermark(s->ep, DAT_WATERMARK_INFINITE,
						  DAT_WATERMARK_INFINITE));
		}
		must(dat_ep_reset(s->ep));
	}
}

CASE(watermark, zero_outlasts_modify, SIDE, HEADERS,
     "A soft watermark of 0 stays through a modify of other fields, or with what a query gave, and the first message passes it.",
     .needs = SRQS | HIGH_WATERMARKS)
{
	DAT_EP_PARAM param;

	s->ep = ep_on_srq(s, filled_srq(s, 1));
	must(dat_ep_set_watermark(s->ep, 0, DAT_WATERMARK_INFINITE));
	must(ep_relink(s));
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	must(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_SRQ_SOFT_HW, &param));
	post(s, SEND, .ep = connect_to_self(s), .offset = 1000, .length = 8);
	expect_async(s, s->ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
}
