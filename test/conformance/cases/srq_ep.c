/* SPDX-License-Identifier: BSD-2-Clause */
/* The attributes of an EP that is on an SRQ. */
#include "test/conformance/cases/cases.h"

static DAT_EP_PARAM replace_ep(struct side *s, DAT_SRQ_HANDLE srq, const DAT_EP_ATTR *attr)
{
	DAT_EP_PARAM param;

	must(dat_ep_create_with_srq(s->ia, s->pz, s->recv_evd, s->request_evd, s->conn_evd, srq,
				    attr, &s->ep));
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	return param;
}

static void expect_attributes(const DAT_EP_ATTR *actual, const DAT_EP_ATTR *asked)
{
	expect_ge(actual->max_request_dtos, asked->max_request_dtos);
	expect_ge(actual->max_request_iov, asked->max_request_iov);
	expect_eq(actual->max_recv_dtos, asked->max_recv_dtos);
	expect_eq(actual->max_message_size, asked->max_message_size);
	expect_eq(actual->max_rdma_size, asked->max_rdma_size);
	expect_eq(actual->max_rdma_read_in, asked->max_rdma_read_in);
	expect_eq(actual->max_rdma_read_out, asked->max_rdma_read_out);
}

CASE(srq, ep_attributes, PAIR, OPTIONAL,
     "An EP on an SRQ has the attributes that were asked for, before it connects and after.",
     .needs = SRQS,
     .cites =
	     "ep_create_with_srq.unconnected ep_create_with_srq.attributes ep_create_with_srq.attributes_kept")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_message_size = 1000;
	attr.max_rdma_size = 2000;
	attr.max_rdma_read_in = attr.max_rdma_read_out = 1;

	DAT_EP_PARAM param = replace_ep(s, filled_srq(s, 1), &attr);

	expect_eq(param.ep_state, DAT_EP_STATE_UNCONNECTED);
	expect_attributes(&param.ep_attr, &attr);
	pair_connect(s);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_attributes(&param.ep_attr, &attr);
}

CASE(srq, ep_ignores_recv_iov, SIDE, OPTIONAL, "An EP on an SRQ is made whatever its max_recv_iov.",
     .needs = SRQS, .cites = "ep_create_with_srq.recv_iov")
{
	DAT_SRQ_HANDLE srq = filled_srq(s, 0);
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_recv_iov = INT32_MAX;
	replace_ep(s, srq, &attr);
	attr.max_recv_iov = -1;
	replace_ep(s, srq, &attr);
}

CASE(srq, ep_reports_recv_iov, SIDE, ADVISED,
     "An EP on an SRQ reports the SRQ's number of segments, or the one that it asked for.",
     .needs = SRQS)
{
	const DAT_EP_ATTR attr = ep_attributes(s);
	DAT_SRQ_HANDLE srq;

	must(dat_srq_create(s->ia, s->pz, &(DAT_SRQ_ATTR){ 1, 1, DAT_SRQ_LW_DEFAULT }, &srq));

	const DAT_COUNT segments = replace_ep(s, srq, &attr).ep_attr.max_recv_iov;

	expect(segments == srq_query(srq).max_recv_iov || segments == attr.max_recv_iov);
}

CASE(srq, ep_keeps_it, PAIR, OPTIONAL, "Neither a modify nor a reset takes an EP off its SRQ.",
     .needs = SRQS, .cites = "ep_create_with_srq.reset ep_create_with_srq.stays")
{
	connect_to_srq(s, filled_srq(s, 2));
	pass_messages(s, 1);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_reset(s->ep));
	if (!s->active)
		expect_status(dat_ep_modify(s->ep, DAT_EP_FIELD_SRQ_HANDLE, &(DAT_EP_PARAM){ 0 }),
			      DAT_INVALID_PARAMETER);
	pair_connect(s);
	pass_messages(s, 1);
}

CASE(srq, solicited, PAIR, OPTIONAL,
     "On an SRQ's EP that is set up for SOLICITED_WAIT, only a solicited message wakes the receiver.",
     .needs = SRQS, .cites = "srq_post_recv.solicited")
{
	DAT_EP_ATTR attr = ep_attributes(s);
	struct waiter waiter = { .evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG) };

	s->recv_evd = waiter.evd;
	attr.recv_completion_flags = DAT_COMPLETION_SOLICITED_WAIT_FLAG;
	replace_ep(s, filled_srq(s, 2), &attr);
	pair_connect(s);
	if (!s->active)
		waiter_start(&waiter);
	pair_send(s, 1);
	if (!s->active)
		expect_still_waiting(&waiter);
	peer_sync(s);
	if (s->active)
		post(s, SEND, .length = 8, .flags = DAT_COMPLETION_SOLICITED_WAIT_FLAG);
	else
		must(waiter_join(&waiter));
}
