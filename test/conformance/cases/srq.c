/* SPDX-License-Identifier: BSD-2-Clause */
/* Shared receive queues, and the watermarks of SRQs and EPs. */
#include "test/conformance/cases/cases.h"

enum {
	BUFFERS = 8,
	SLOT = 64,
};

static DAT_SRQ_PARAM query(DAT_SRQ_HANDLE srq)
{
	DAT_SRQ_PARAM param;

	memset(&param, BLANK, sizeof(param));
	must(dat_srq_query(srq, DAT_SRQ_FIELD_ALL, &param));
	return param;
}

static DAT_RETURN post_slot(const struct side *s, DAT_SRQ_HANDLE srq, size_t slot)
{
	DAT_LMR_TRIPLET iov = segment(s->buffer, slot * SLOT, SLOT);

	return dat_srq_post_recv(srq, 1, &iov, (DAT_DTO_COOKIE){ .as_64 = slot });
}

static DAT_SRQ_HANDLE filled_srq(const struct side *s, size_t count)
{
	DAT_SRQ_HANDLE srq = srq_new(s, BUFFERS);

	for (size_t slot = 0; slot < count; slot++)
		must(post_slot(s, srq, slot));
	return srq;
}

static DAT_EP_HANDLE ep_on(const struct side *s, DAT_SRQ_HANDLE srq)
{
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_EP_HANDLE ep;

	attr.srq_soft_hw = DAT_HW_DEFAULT;
	must(dat_ep_create_with_srq(s->ia, s->pz, s->recv_evd, s->request_evd, s->conn_evd, srq,
				    &attr, &ep));
	return ep;
}

/* Both roles make an SRQ, but only the passive one's EP is on it. */
static DAT_SRQ_HANDLE connect_to(struct side *s, DAT_SRQ_HANDLE srq)
{
	s->ep = s->active ? ep_new(s) : ep_on(s, srq);
	pair_connect(s);
	return srq;
}

/* Buffers are taken in any order. Gives the slot. */
static size_t expect_message(const struct side *s, size_t length)
{
	DAT_EVENT event = expect_event(s->recv_evd, DAT_DTO_COMPLETION_EVENT);
	DAT_DTO_COMPLETION_EVENT_DATA done = event.event_data.dto_completion_event_data;

	check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS));
	expect_same(done.ep_handle, s->ep);
	expect_eq(done.transfered_length, length);
	expect(done.user_cookie.as_64 < DEPTH);
	return done.user_cookie.as_64;
}

static void pass_messages(const struct side *s, size_t count)
{
	pair_send(s, count);
	while (!s->active && count--)
		expect_message(s, 8);
}

CASE(srq, query, SIDE, OPTIONAL, "A query returns what an SRQ was made with, and its EP names it.",
     .needs = SRQS)
{
	DAT_SRQ_HANDLE srq = srq_new(s, BUFFERS);
	DAT_SRQ_PARAM param = query(srq);
	DAT_EP_PARAM ep_param;

	expect_same(param.ia_handle, s->ia);
	expect_same(param.pz_handle, s->pz);
	expect_eq(param.srq_state, DAT_SRQ_STATE_OPERATIONAL);
	expect_ge(param.max_recv_dtos, BUFFERS);
	expect_ge(param.max_recv_iov, SEGMENTS);
	expect_eq(param.low_watermark, DAT_SRQ_LW_DEFAULT);
	must(dat_ep_query(ep_on(s, srq), DAT_EP_FIELD_ALL, &ep_param));
	expect_same(ep_param.srq_handle, srq);
}

CASE(srq, counts, PAIR, OPTIONAL,
     "A buffer is available until a message takes it, and outstanding until its completion is dequeued.",
     .needs = SRQ_COUNTS)
{
	DAT_SRQ_HANDLE srq = connect_to(s, filled_srq(s, 5));

	expect_eq(query(srq).available_dto_count, 5);
	pair_send(s, 2);
	if (s->active)
		return;
	expect_eventually(query(srq).available_dto_count == 3);
	expect_eq(query(srq).outstanding_dto_count, 5);
	expect_message(s, 8);
	expect_eq(query(srq).outstanding_dto_count, 4);
}

CASE(srq, free_in_use, SIDE, OPTIONAL,
     "Freeing gives INVALID_STATE for an SRQ that has an EP, and for a PZ that has an SRQ.",
     .needs = SRQS)
{
	s->pz = pz_new(s);

	DAT_SRQ_HANDLE srq = srq_new(s, BUFFERS);
	DAT_EP_HANDLE ep = ep_on(s, srq);

	expect_status(dat_srq_free(srq), DAT_INVALID_STATE);
	must(dat_ep_free(ep));
	expect_status(dat_pz_free(s->pz), DAT_INVALID_STATE);
	must(dat_srq_free(srq));
	must(dat_pz_free(s->pz));
}

CASE(srq, ep_takes_no_receives, SIDE, OPTIONAL, "An EP on an SRQ refuses receives of its own.",
     .needs = SRQS)
{
	expect_status(try_post(s, RECV, .ep = ep_on(s, filled_srq(s, 1)), .length = 8),
		      DAT_INVALID_STATE, DAT_INVALID_PARAMETER, DAT_MODEL_NOT_SUPPORTED);
}

CASE(srq, full, SIDE, OPTIONAL,
     "An SRQ holds what it reports, and then gives INSUFFICIENT_RESOURCES.", .needs = SRQS)
{
	DAT_SRQ_HANDLE srq = filled_srq(s, BUFFERS);
	DAT_COUNT posted = BUFFERS;

	while (expect_status(post_slot(s, srq, 0), DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES))
		expect_le(++posted, 2 * (int64_t)s->ia_attr.max_recv_per_srq);
	expect_ge(posted, query(srq).max_recv_dtos);
}

CASE(srq, shared, PAIR, OPTIONAL,
     "Messages go to the EVD of their own EP, in that connection's order, and each takes one buffer.",
     .needs = SRQS)
{
	DAT_SRQ_HANDLE srq = filled_srq(s, BUFFERS);
	struct side ends[2];

	for (size_t end = 0; end < 2; end++) {
		s->recv_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
		connect_to(s, srq);
		memcpy(&ends[end], s, sizeof(*s));
	}
	for (size_t round = 0; round < 5; round++) {
		unsigned int taken = 0;

		for (size_t i = 0; s->active && i < BUFFERS; i++) {
			pattern_fill(s->buffer->bytes, i + 1, round);
			post(&ends[i % 2], SEND, .length = i + 1);
			expect_done(&ends[i % 2], SEND, 0, i + 1);
		}
		for (size_t i = 0; !s->active && i < BUFFERS; i++) {
			size_t slot = expect_message(&ends[i % 2], i + 1);

			expect_pattern(s->buffer->bytes + slot * SLOT, i + 1, round);
			taken |= 1U << slot;
		}
		expect_eq(taken, s->active ? 0 : (1U << BUFFERS) - 1);
		for (size_t slot = 0; !s->active && slot < BUFFERS; slot++)
			must(post_slot(s, srq, slot));
		peer_sync(s);
	}
}

CASE(srq, scatter, PAIR, OPTIONAL, "A long message fills the segments of one buffer in order.",
     .needs = SRQS)
{
	enum {
		PART = 100000
	};
	DAT_SRQ_HANDLE srq = connect_to(s, filled_srq(s, 0));

	side_grow_buffer(s, 2 * (size_t)PART);

	DAT_LMR_TRIPLET iov[] = { segment(s->buffer, PART, PART), segment(s->buffer, 0, PART) };

	must(dat_srq_post_recv(srq, 2, iov, (DAT_DTO_COOKIE){ 0 }));
	if (s->active) {
		pattern_fill(s->buffer->bytes, PART, 1);
		pattern_fill(s->buffer->bytes + PART, PART, 2);
	}
	peer_sync(s);
	if (s->active)
		post(s, SEND, .length = 2 * (size_t)PART);
	expect_done(s, s->active ? SEND : RECV, 0, 2 * (size_t)PART);
	expect_pattern(s->buffer->bytes, PART, s->active ? 1 : 2);
	expect_pattern(s->buffer->bytes + PART, PART, s->active ? 2 : 1);
}

CASE(srq, late_buffer, PAIR, RELIED_ON, "A send waits for a buffer that is posted to the SRQ late.",
     .needs = SRQS | LATE_RECEIVE)
{
	DAT_SRQ_HANDLE srq = connect_to(s, filled_srq(s, 0));

	if (s->active)
		post_many(s, SEND, 3, 8);
	peer_sync(s);
	for (size_t slot = 0; !s->active && slot < 3; slot++) {
		expect_quiet(s->recv_evd);
		must(post_slot(s, srq, slot));
		expect_eq(expect_message(s, 8), slot);
	}
	if (s->active)
		expect_many_done(s, SEND, 3, 8);
}

CASE(srq, too_short, PAIR, OPTIONAL,
     "A message longer than its buffer fails that buffer, and spares the SRQ's other EPs.",
     .needs = SRQS)
{
	DAT_SRQ_HANDLE srq = connect_to(s, filled_srq(s, 1));
	DAT_EP_HANDLE bystander = s->ep;

	connect_to(s, srq);
	if (s->active) {
		memset(s->buffer->bytes, 0, SLOT + 1);
		post(s, SEND, .length = SLOT + 1);
		expect_end(s, SEND, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_REMOTE_ACCESS,
			   CONNECTION_ERRORS);
	} else {
		expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_LENGTH);
		expect_blank(s->buffer->bytes + SLOT, SLOT);
	}
	expect_closed(s);
	s->ep = bystander;
	must(post_slot(s, srq, 1));
	pass_messages(s, 1);
}

CASE(srq, immediate_data, PAIR, OPTIONAL,
     "A write with immediate data uses up a buffer of the SRQ.", .needs = SRQS | IMMEDIATE_DATA)
{
	connect_to(s, filled_srq(s, 1));
	if (s->active) {
		post(s, WRITE_IMMED, .offset = 1000, .length = 100, .immediate = 77);
		expect_done(s, WRITE_IMMED, 0, 100);
	} else {
		expect_immediate(s, 0, 100, 77);
	}
}

CASE(srq, other_pz, PAIR, OPTIONAL, "An SRQ's buffers are in its own PZ, not in that of the EP.",
     .needs = SRQ_OTHER_PZ)
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 2);

	if (!s->active)
		s->pz = pz_new(s);
	connect_to(s, srq);
	pass_messages(s, 2);
}

CASE(srq, disconnect_spares_buffers, PAIR, OPTIONAL,
     "A disconnect flushes no buffer that the EP had not taken.", .needs = SRQS)
{
	DAT_SRQ_HANDLE srq = connect_to(s, filled_srq(s, BUFFERS));

	pass_messages(s, 1);
	pair_disconnect(s, DAT_CLOSE_ABRUPT_FLAG);
	expect_quiet(s->recv_evd);
	must(dat_ep_free(s->ep));
	connect_to(s, srq);
	pass_messages(s, BUFFERS - 1);
}

CASE(srq, ep_broken, PAIR, RELIED_ON,
     "Each EP on an SRQ gives one EP_BROKEN when it is disconnected, in the order of the connection events.",
     .needs = SRQS)
{
	DAT_SRQ_HANDLE srq = filled_srq(s, BUFFERS);
	DAT_EP_HANDLE eps[4];

	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		connect_to(s, srq);
		eps[i] = s->ep;
	}
	for (size_t i = 0; s->active && i < ARRAY_SIZE(eps); i++)
		must(dat_ep_disconnect(eps[i], DAT_CLOSE_GRACEFUL_FLAG));
	for (size_t i = 0; !s->active && i < ARRAY_SIZE(eps); i++) {
		DAT_EVENT end = expect_event(s->conn_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
		DAT_EVENT broken = expect_event(s->async_evd, DAT_ASYNC_ERROR_EP_BROKEN);

		expect_same(broken.event_data.asynch_error_event_data.dat_handle,
			    end.event_data.connect_event_data.ep_handle);
	}
	expect_quiet(s->async_evd);
}

CASE(srq, grow, PAIR, OPTIONAL, "Growing an SRQ under a live EP keeps its buffers and makes room.",
     .needs = SRQ_GROWTH)
{
	DAT_SRQ_HANDLE srq = connect_to(s, filled_srq(s, BUFFERS));

	must(dat_srq_resize(srq, DEPTH));
	expect_ge(query(srq).max_recv_dtos, DEPTH);
	for (size_t slot = BUFFERS; slot < DEPTH; slot++)
		must(post_slot(s, srq, slot));
	pass_messages(s, DEPTH);
}

CASE(srq, shrink, PAIR, OPTIONAL,
     "Shrinking an SRQ below its outstanding buffers gives INVALID_STATE; down to them, it loses none.",
     .needs = SRQS)
{
	DAT_SRQ_HANDLE srq = connect_to(s, filled_srq(s, 4));

	expect_status(dat_srq_resize(srq, 3), DAT_INVALID_STATE);
	must(dat_srq_resize(srq, 4));
	pass_messages(s, 4);
}

CASE(watermark, limits_resize, SIDE, OPTIONAL,
     "Shrinking an SRQ below its low watermark gives INVALID_STATE.", .needs = LOW_WATERMARK)
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 0);

	must(dat_srq_set_lw(srq, 5));
	expect_eq(query(srq).low_watermark, 5);
	expect_status(dat_srq_resize(srq, 4), DAT_INVALID_STATE);
}

CASE(watermark, low, PAIR, OPTIONAL,
     "The low watermark fires when the buffers drop below it, and once for each arming.",
     .needs = LOW_WATERMARK)
{
	DAT_SRQ_HANDLE srq = connect_to(s, filled_srq(s, BUFFERS));

	for (DAT_COUNT mark = BUFFERS - 1; mark > 3; mark -= 3) {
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
     "A low watermark above the count of buffers fires at once.", .needs = LOW_WATERMARK)
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 2);

	must(dat_srq_set_lw(srq, 3));
	expect_async(s, srq, DAT_SRQ_LOW_WATERMARK_EVENT);
	expect_quiet(s->async_evd);
}

CASE(watermark, soft, PAIR, OPTIONAL,
     "An EP that takes more buffers than its soft watermark raises one event, and goes on.",
     .needs = HIGH_WATERMARKS)
{
	connect_to(s, filled_srq(s, BUFFERS));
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
     "An EP that takes more buffers than its hard watermark is broken.", .needs = HIGH_WATERMARKS)
{
	connect_to(s, filled_srq(s, BUFFERS));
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
     .needs = HIGH_WATERMARKS)
{
	post_many(s, RECV, 3, 8);
	must(dat_ep_set_watermark(s->ep, 3, DAT_WATERMARK_INFINITE));
	expect_quiet(s->async_evd);
	must(dat_ep_set_watermark(s->ep, 2, DAT_WATERMARK_INFINITE));
	expect_async(s, s->ep, DAT_SRQ_SOFT_HIGH_WATERMARK_EVENT);
}

static void expect_receives(const struct side *s, DAT_COUNT count)
{
	DAT_COUNT allocated = -1, span = -1;

	must(dat_ep_recv_query(s->ep, &allocated, &span));
	expect_eq(allocated, count);
	expect_eq(span, count);
}

CASE(recv, query, CONNECTED, OPTIONAL, "An EP counts the receives that have not completed.",
     .needs = RECV_COUNTS)
{
	expect_receives(s, 0);
	post_many(s, RECV, 3, 8);
	pair_send(s, 1);
	if (!s->active)
		expect_done(s, RECV, 0, 8);
	expect_receives(s, s->active ? 3 : 2);
}

CASE(srq, recv_query, PAIR, OPTIONAL, "An idle EP holds none of its SRQ's buffers.",
     .needs = SRQS | RECV_COUNTS)
{
	connect_to(s, filled_srq(s, BUFFERS));
	pass_messages(s, 2);
	expect_receives(s, 0);
}
