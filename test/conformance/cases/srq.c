/* SPDX-License-Identifier: BSD-2-Clause */
/* Shared receive queues, and the watermarks of SRQs and EPs. */
#include "test/conformance/cases/cases.h"

CASE(srq, query, SIDE, OPTIONAL, "A query returns what an SRQ was made with, and its EP names it.",
     .needs = SRQS, .cites = "srq_query.fields srq_create.sizes")
{
	DAT_SRQ_HANDLE srq = srq_new(s, srq_buffers(s));
	DAT_SRQ_PARAM param = srq_query(srq);
	DAT_EP_PARAM ep_param;

	expect_same(param.ia_handle, s->ia);
	expect_same(param.pz_handle, s->pz);
	expect_eq(param.srq_state, DAT_SRQ_STATE_OPERATIONAL);
	expect_ge(param.max_recv_dtos, srq_buffers(s));
	expect_ge(param.max_recv_iov, s->segments);
	expect_eq(param.low_watermark, DAT_SRQ_LW_DEFAULT);
	must(dat_ep_query(ep_on_srq(s, srq), DAT_EP_FIELD_ALL, &ep_param));
	expect_same(ep_param.srq_handle, srq);
}

CASE(srq, counts, PAIR, OPTIONAL,
     "A buffer is available until a message takes it, and outstanding until its completion is dequeued.",
     .needs = SRQ_COUNTS, .cites = "srq_query.counts")
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 4));

	expect_eq(srq_query(srq).available_dto_count, 4);
	pair_send(s, 2);
	if (s->active)
		return;
	expect_eventually(srq_query(srq).available_dto_count == 2);
	expect_eq(srq_query(srq).outstanding_dto_count, 4);
	expect_message(s, 8);
	expect_eq(srq_query(srq).outstanding_dto_count, 3);
}

CASE(srq, counts_beside_requests, PAIR, HEADERS,
     "Completions of requests on the EVD of an SRQ's receives do not change its counts.",
     .needs = SRQ_COUNTS | IMMEDIATE_DATA)
{
	s->request_evd = s->recv_evd = evd_new(s, 4, DAT_EVD_DTO_FLAG);

	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 4));

	pass_messages(s, 1);
	/* The EVD's slots all come round. */
	for (int round = 0; round < 20; round++) {
		if (s->active)
			post(s, RECV);
		peer_sync(s);
		if (s->active) {
			expect_immediate(s, 0, 8, 0);
			continue;
		}
		post(s, WRITE_IMMED, .length = 8);
		expect_done(s, WRITE_IMMED, 0, 8);
		expect_eq(srq_query(srq).outstanding_dto_count, 3);
	}
}

CASE(srq, free_in_use, SIDE, OPTIONAL,
     "Freeing gives INVALID_STATE for an SRQ that has an EP, and for a PZ that has an SRQ.",
     .needs = SRQS, .cites = "srq_free.in_use")
{
	s->pz = pz_new(s);

	DAT_SRQ_HANDLE srq = srq_new(s, srq_buffers(s));
	DAT_EP_HANDLE ep = ep_on_srq(s, srq);

	expect_status(dat_srq_free(srq), DAT_INVALID_STATE);
	must(dat_ep_free(ep));
	expect_status(dat_pz_free(s->pz), DAT_INVALID_STATE);
	must(dat_srq_free(srq));
	must(dat_pz_free(s->pz));
}

CASE(srq, ep_takes_no_receives, SIDE, OPTIONAL, "An EP on an SRQ refuses receives of its own.",
     .needs = SRQS, .cites = "ep_create_with_srq.no_receives")
{
	expect_status(try_post(s, RECV, .ep = ep_on_srq(s, filled_srq(s, 1)), .length = 8),
		      DAT_INVALID_STATE, DAT_INVALID_PARAMETER, DAT_MODEL_NOT_SUPPORTED);
}

CASE(srq, full, SIDE, OPTIONAL,
     "An SRQ holds what it reports, and then gives INSUFFICIENT_RESOURCES.", .needs = SRQS,
     .cites = "srq_post_recv.resources")
{
	DAT_SRQ_HANDLE srq = filled_srq(s, srq_buffers(s));
	DAT_COUNT posted = srq_buffers(s);

	while (expect_status(post_slot(s, srq, 0), DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES))
		expect_le(++posted, 2 * (int64_t)s->ia_attr.max_recv_per_srq);
	expect_ge(posted, srq_query(srq).max_recv_dtos);
}

CASE(srq, holds_no_more, SIDE, ADVISED,
     "An SRQ takes no more buffers than its query says it holds.", .needs = SRQS)
{
	DAT_SRQ_HANDLE srq = srq_new(s, 3);

	for (DAT_COUNT left = srq_query(srq).max_recv_dtos; left; left--)
		must(post_slot(s, srq, 0));
	expect_status(post_slot(s, srq, 0), DAT_INSUFFICIENT_RESOURCES);
}

CASE(srq, shared, PAIR, OPTIONAL,
     "Messages go to the EVD of their own EP, in that connection's order, and each takes one buffer.",
     .needs = SRQS,
     .cites = "srq_post_recv.any_ep srq_post_recv.order ep_create_with_srq.takes_buffers")
{
	DAT_SRQ_HANDLE srq = filled_srq(s, srq_buffers(s));
	struct side ends[2];

	for (size_t end = 0; end < 2; end++) {
		s->recv_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
		connect_to_srq(s, srq);
		memcpy(&ends[end], s, sizeof(*s));
	}
	for (size_t round = 0; round < 5; round++) {
		unsigned int taken = 0;

		for (size_t i = 0; s->active && i < srq_buffers(s); i++) {
			pattern_fill(s->buffer->bytes, i + 1, round);
			post(&ends[i % 2], SEND, .length = i + 1);
			expect_done(&ends[i % 2], SEND, 0, i + 1);
		}
		for (size_t i = 0; !s->active && i < srq_buffers(s); i++) {
			size_t slot = expect_message(&ends[i % 2], i + 1);

			expect_pattern(s->buffer->bytes + slot * SLOT, i + 1, round);
			taken |= 1U << slot;
		}
		expect_eq(taken, s->active ? 0 : (1U << srq_buffers(s)) - 1);
		for (size_t slot = 0; !s->active && slot < srq_buffers(s); slot++)
			must(post_slot(s, srq, slot));
		peer_sync(s);
	}
}

CASE(srq, scatter, PAIR, OPTIONAL, "A long message fills the segments of one buffer in order.",
     .needs = SRQS, .cites = "srq_post_recv.segments")
{
	enum {
		PART = 100000
	};
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 0));

	need_at_least(s->segments, 2, "segments");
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
     .needs = SRQS | LATE_RECEIVE, .cites = "any-program")
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 0));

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
     .needs = SRQS, .cites = "srq_post_recv.as_on_ep")
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 1));
	DAT_EP_HANDLE bystander = s->ep;

	connect_to_srq(s, srq);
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

CASE(srq, immediate_data, PAIR, HEADERS, "A write with immediate data uses up a buffer of the SRQ.",
     .needs = SRQS | IMMEDIATE_DATA)
{
	connect_to_srq(s, filled_srq(s, 1));
	if (s->active) {
		post(s, WRITE_IMMED, .offset = 1000, .length = 100, .immediate = 77);
		expect_done(s, WRITE_IMMED, 0, 100);
	} else {
		expect_immediate(s, 0, 100, 77);
	}
}

CASE(srq, other_pz, PAIR, OPTIONAL, "An SRQ's buffers are in its own PZ, not in that of the EP.",
     .needs = SRQ_OTHER_PZ, .cites = "ep_create_with_srq.zone")
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 2);

	if (!s->active)
		s->pz = pz_new(s);
	connect_to_srq(s, srq);
	pass_messages(s, 2);
}

CASE(srq, disconnect_spares_buffers, PAIR, OPTIONAL,
     "A disconnect flushes no buffer that the EP had not taken.", .needs = SRQS,
     .cites = "srq_post_recv.flush")
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, srq_buffers(s)));

	pass_messages(s, 1);
	pair_disconnect(s, DAT_CLOSE_ABRUPT_FLAG);
	expect_quiet(s->recv_evd);
	must(dat_ep_free(s->ep));
	connect_to_srq(s, srq);
	pass_messages(s, srq_buffers(s) - 1);
}

CASE(srq, ep_broken, PAIR, RELIED_ON,
     "Each EP on an SRQ gives one EP_BROKEN when it is disconnected, in the order of the connection events.",
     .needs = SRQS, .cites = "dapl-tools")
{
	DAT_SRQ_HANDLE srq = filled_srq(s, srq_buffers(s));
	DAT_EP_HANDLE eps[4];

	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		connect_to_srq(s, srq);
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
     .needs = SRQ_GROWTH, .cites = "srq_resize.grows")
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, srq_new(s, 1));

	need_at_least(s->ia_attr.max_recv_per_srq, s->depth, "buffers in an SRQ");
	must(post_slot(s, srq, 0));
	must(dat_srq_resize(srq, s->depth));
	expect_ge(srq_query(srq).max_recv_dtos, s->depth);
	for (size_t slot = 1; slot < s->depth; slot++)
		must(post_slot(s, srq, slot));
	pass_messages(s, s->depth);
}

CASE(srq, shrink, PAIR, OPTIONAL,
     "Shrinking an SRQ below its outstanding buffers gives INVALID_STATE; down to them, it loses none.",
     .needs = SRQS, .cites = "srq_resize.outstanding")
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 4));

	expect_status(dat_srq_resize(srq, 3), DAT_INVALID_STATE);
	must(dat_srq_resize(srq, 4));
	pass_messages(s, 4);
}

CASE(srq, shrink_under_completions, PAIR, OPTIONAL,
     "Buffers whose completions are still queued keep an SRQ from shrinking.", .needs = SRQ_COUNTS,
     .cites = "srq_resize.uncollected")
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 3));

	pair_send(s, 2);
	if (s->active)
		return;
	expect_eventually(srq_query(srq).available_dto_count == 1);
	expect_status(dat_srq_resize(srq, 2), DAT_INVALID_STATE);
	expect_message(s, 8);
	must(dat_srq_resize(srq, 2));
	expect_message(s, 8);
}

CASE(srq, no_segments, PAIR, OPTIONAL,
     "A buffer with no segments and a null vector takes an empty message.", .needs = SRQS,
     .cites = "srq_post_recv.empty")
{
	must(dat_srq_post_recv(connect_to_srq(s, filled_srq(s, 0)), 0, NULL,
			       (DAT_DTO_COOKIE){ .as_64 = 5 }));
	peer_sync(s);
	if (s->active)
		post(s, SEND, .no_iov = true, .cookie = 5);
	expect_done(s, s->active ? SEND : RECV, 5, 0);
}

/* For both roles: the active one sends to an SRQ that has no buffer. Gives that SRQ. */
static DAT_SRQ_HANDLE send_to_empty_srq(struct side *s)
{
	DAT_SRQ_HANDLE srq = connect_to_srq(s, filled_srq(s, 0));

	if (s->active)
		post(s, SEND, .length = 8);
	peer_sync(s);
	return srq;
}

CASE(srq, waiting_ep_freed, PAIR, RELIED_ON,
     "An EP that is freed while its message waits for a buffer leaves the next buffer to the others.",
     .needs = SRQS | LATE_RECEIVE, .cites = "any-program")
{
	DAT_SRQ_HANDLE srq = send_to_empty_srq(s);

	if (s->active) {
		expect_closed(s);
		expect_end(s, SEND, 0, DAT_DTO_SUCCESS, CONNECTION_ERRORS);
	} else {
		expect_quiet(s->recv_evd);
		must(dat_ep_free(s->ep));
	}
	must(post_slot(s, srq, 0));
	connect_to_srq(s, srq);
	pass_messages(s, 1);
}

CASE(srq, late_buffers_in_turn, PAIR, RELIED_ON,
     "After a message has waited for a buffer, the next buffer stays in the SRQ until another message comes.",
     .needs = SRQS | LATE_RECEIVE, .cites = "any-program")
{
	DAT_SRQ_HANDLE srq = send_to_empty_srq(s);

	if (s->active) {
		expect_done(s, SEND, 0, 8);
	} else {
		expect_quiet(s->recv_evd);
		must(post_slot(s, srq, 0));
		expect_eq(expect_message(s, 8), 0);
		must(post_slot(s, srq, 1));
		expect_quiet(s->recv_evd);
	}
	pass_messages(s, 1);
}
