// SPDX-License-Identifier: BSD-2-Clause
/* Queues that are deeper than the device's, and CQs that must hold all that they complete. */
#include "test/faults/verbs/imitate.h"

static struct side far;

static void deepen(struct side *s, DAT_COUNT depth, DAT_COUNT segments)
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_recv_dtos = attr.max_request_dtos = depth;
	attr.max_recv_iov = attr.max_request_iov = segments;
	s->recv_evd = evd_new(s, 2 * depth, DAT_EVD_DTO_FLAG);
	s->request_evd = evd_new(s, 2 * depth, DAT_EVD_DTO_FLAG);
	side_replace_ep(s, &attr);
}

/* The fixture's checks are too slow for tens of thousands of posts. */
static void fill(const struct side *s, enum op op, DAT_COUNT count)
{
	for (DAT_COUNT i = 0; i < count; i++)
		if (try_post(s, op, .length = 8, .cookie = i) != DAT_SUCCESS)
			expect_eq(i, count);
}

static void expect_all_ended(DAT_EVD_HANDLE evd, DAT_COUNT count)
{
	DAT_EVENT event;
	const DAT_DTO_COMPLETION_EVENT_DATA *completion =
		&event.event_data.dto_completion_event_data;

	for (DAT_COUNT i = 0; i < count; i++)
		if (dat_evd_dequeue(evd, &event) != DAT_SUCCESS ||
		    completion->user_cookie.as_64 != (uint64_t)i ||
		    completion->status == DAT_DTO_SUCCESS)
			expect_eq(i, count);
	expect_empty(evd);
}

static const struct {
	struct row row;
	const char *profile;
} families[] = { { ROW("mlx5"), "mlx5" }, { ROW("mlx4"), "mlx4" } };

TABLE(roce, greatest_ep, families, NONE, RELIED_ON,
      "An EP with all of the IA's maxima at once connects, and takes as many requests as it says.")
{
	imitate(s, row->profile, "resolve_timeouts=0,max_qp_wr=2048,sq_bytes=262144");
	open_far_end(s, &far);

	const DAT_COUNT depth = s->ia_attr.max_dto_per_ep;

	deepen(s, depth, s->ia_attr.max_iov_segments_per_dto);
	connect_ends(s, &far);
	pass_message(s, &far, 8);
	fill(s, SEND, depth);
	expect_status(try_post(s, SEND, .length = 8), DAT_INSUFFICIENT_RESOURCES);
}

CASE(roce, reported_depth, NONE, RELIED_ON,
     "The depth that mlx5 reports is cut to what a QP with the usual segments can have.")
{
	imitate(s, "mlx5", "");
	expect_le(s->ia_attr.max_dto_per_ep, 8192);
	expect_ge(s->ia_attr.max_dto_per_ep, 8000);
}

static const struct {
	struct row row;
	enum op op;
	DAT_COMPLETION_FLAGS flags;
} backlogs[] = { { ROW("sends"), SEND, 0 },
		 { ROW("suppressed"), SEND, DAT_COMPLETION_SUPPRESS_FLAG },
		 { ROW("writes"), WRITE, 0 },
		 { ROW("reads"), READ, 0 } };

TABLE(roce, backlog, backlogs, NONE, RELIED_ON,
      "Work beyond the largest CQ is carried out in order while nobody dequeues, before a disconnect.")
{
	enum {
		COUNT = 700
	};
	const struct side *source = row->op == READ ? &far : s;
	const struct side *sink = row->op == READ ? s : &far;

	imitate(s, "", "max_cqe=127,lazy_send_slots=1");
	open_far_end(s, &far);
	deepen(s, COUNT, SEGMENTS);
	deepen(&far, COUNT, SEGMENTS);
	pattern_fill(source->buffer->bytes, (size_t)8 * COUNT, 1);
	post_many(&far, RECV, COUNT, 8);
	connect_ends(s, &far);
	for (size_t i = 0; i < COUNT; i++)
		post(s, row->op, .offset = 8 * i, .length = 8, .cookie = i, .flags = row->flags);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_disconnected(s);
	expect_disconnected(&far);
	expect_many_done(s, row->op, row->flags ? 0 : COUNT, 8);
	expect_many_done(&far, RECV, row->op == SEND ? COUNT : 0, 8);
	expect_pattern(sink->buffer->bytes, (size_t)8 * COUNT, 1);
	expect_empty(s->request_evd);
	expect_empty(s->async_evd);
	expect_empty(far.async_evd);
}

CASE(roce, very_large_flush, NONE, RELIED_ON,
     "Flushing more than Soft-RoCE's largest CQ overflows nothing, and spares the EVD's other EP.")
{
	enum {
		COUNT = 40000
	};

	imitate(s, "", "");
	open_far_end(s, &far);
	deepen(s, COUNT, 1);
	connect_ends(s, &far);
	fill(s, RECV, COUNT);

	DAT_EP_HANDLE deep = s->ep;

	s->ep = ep_new(s);
	far.ep = ep_new(&far);
	connect_ends(s, &far);
	must(dat_ep_disconnect(deep, DAT_CLOSE_ABRUPT_FLAG));
	expect_event(s->conn_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	expect_all_ended(s->recv_evd, COUNT);
	expect_quiet(s->async_evd);
	pass_message(&far, s, 8);
}

CASE(roce, fixed_cq, NONE, RELIED_ON,
     "Many EPs share a short EVD whose CQ cannot grow, and their completions wake no thread.")
{
	DAT_EP_HANDLE eps[20][2];

	imitate(s, "hns", "inline_room=0");
	open_far_end(s, &far);
	s->recv_evd = s->request_evd;
	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		must(ep_create(s, NULL, &s->ep));
		far.ep = ep_new(&far);
		connect_ends(s, &far);
		eps[i][0] = s->ep;
		eps[i][1] = far.ep;
	}

	const unsigned long wake_ups = hits("cq_event");
	DAT_EVENT event;

	for (size_t i = 0; i < ARRAY_SIZE(eps); i++) {
		post(s, RECV, .ep = eps[i][0], .length = 8);
		post(&far, SEND, .ep = eps[i][1], .length = 8);
		usleep(QUIET_TIME / 5);
		expect_eventually(dat_evd_dequeue(s->recv_evd, &event) == DAT_SUCCESS);
		expect_same(event.event_data.dto_completion_event_data.ep_handle, eps[i][0]);
		expect_eventually(dat_evd_dequeue(far.request_evd, &event) == DAT_SUCCESS);
	}
	expect_eq(hits("cq_event"), wake_ups);
	/* A waiter still hears from every CQ. */
	pass_message(&far, s, 8);
}

CASE(roce, no_early_resize, NONE, RELIED_ON,
     "Neither an open nor a short EVD's first EP resizes a CQ, which may take Broadcom 100 ms.")
{
	imitate(s, "bnxt_re", "inline_room=0");
	open_far_end(s, &far);
	s->recv_evd = s->request_evd = evd_new(s, 8, DAT_EVD_DTO_FLAG);
	side_replace_ep(s, NULL);
	connect_ends(s, &far);
	expect_eq(hits("resize_cq"), 0);
}

CASE(roce, last_wqe, NONE, RELIED_ON,
     "An SRQ's buffer that the device flushes late is reported, before the closing event.")
{
	imitate(s, "mlx5", "resolve_timeouts=0,last_wqe_flush=1");
	open_far_end(s, &far);

	DAT_SRQ_HANDLE srq = srq_new(s, 4);
	DAT_LMR_TRIPLET buffer = segment(s->buffer, 0, 64);
	DAT_EVENT event;

	must(dat_srq_post_recv(srq, 1, &buffer, (DAT_DTO_COOKIE){ .as_64 = 7 }));
	must(dat_ep_create_with_srq(s->ia, s->pz, s->recv_evd, s->request_evd, s->conn_evd, srq,
				    NULL, &s->ep));
	connect_ends(s, &far);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_disconnected(s);
	must(dat_evd_dequeue(s->recv_evd, &event));
	check_dto_status(&event, ANY_OF(DAT_DTO_ERR_FLUSHED));
	expect_eq(event.event_data.dto_completion_event_data.user_cookie.as_64, 7);
}
