/* SPDX-License-Identifier: BSD-2-Clause */
/* Modifying an EP. */
#include "test/conformance/cases/cases.h"

CASE(modify, links, PAIR, REQUIRED,
     "An EP moves to another PZ and other EVDs, which releases the former ones.",
     .cites = "ep_modify.zone ep_modify.evds")
{
	struct side former = *s;

	must(dat_lmr_free(s->buffer->lmr));
	s->pz = pz_new(s);
	s->buffer = region_new(s, BUFFER_SIZE, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	s->conn_evd = evd_new(s, EVD_LENGTH, DAT_EVD_CONNECTION_FLAG);
	s->recv_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	s->request_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	must(ep_relink(s));
	must(dat_pz_free(former.pz));
	must(dat_evd_free(former.conn_evd));
	must(dat_evd_free(former.recv_evd));
	must(dat_evd_free(former.request_evd));
	expect_status(dat_evd_free(s->recv_evd), DAT_INVALID_STATE);
	expect_status(dat_pz_free(s->pz), DAT_INVALID_STATE);
	pair_connect(s);
	pair_ping(s);
	pair_transfer(s, WRITE, .length = 1000);
}

#define COUNT_FIELD(field, kind, mask, value, limit)                                     \
	{                                                                                \
		ROW(#field, .page = #kind), offsetof(DAT_EP_ATTR, field),                \
			DAT_EP_FIELD_EP_ATTR_##mask, value, offsetof(DAT_IA_ATTR, limit) \
	}

static const struct {
	struct row row;
	size_t offset;
	DAT_EP_PARAM_MASK mask;
	DAT_COUNT value;
	size_t limit_offset;
} counts[] = {
	COUNT_FIELD(max_recv_dtos, depths, MAX_RECV_DTOS, 9 * DEPTH, max_dto_per_ep),
	COUNT_FIELD(max_request_dtos, depths, MAX_REQUEST_DTOS, 9 * DEPTH, max_dto_per_ep),
	COUNT_FIELD(max_recv_iov, segments, MAX_RECV_IOV, SEGMENTS + 1, max_iov_segments_per_dto),
	COUNT_FIELD(max_request_iov, segments, MAX_REQUEST_IOV, SEGMENTS + 1,
		    max_iov_segments_per_dto),
	COUNT_FIELD(max_rdma_read_in, reads, MAX_RDMA_READ_IN, 5, max_rdma_read_per_ep_in),
	COUNT_FIELD(max_rdma_read_out, reads, MAX_RDMA_READ_OUT, 5, max_rdma_read_per_ep_out),
};

static DAT_COUNT *count_at(DAT_EP_PARAM *param, size_t offset)
{
	return (void *)((char *)&param->ep_attr + offset);
}

TABLE(modify, masked, counts, SIDE, REQUIRED,
      "Modify reads only the masked field, and a bad value changes nothing.",
      .cites = "ep_modify.masked ep_modify.parameter ep_modify.@")
{
	const DAT_COUNT *limit = (const void *)((const char *)&s->ia_attr + row->limit_offset);
	const DAT_COUNT value = at_most(row->value, *limit);
	DAT_EP_PARAM before, asked, after;

	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &before));
	memset(&asked, BLANK, sizeof(asked));
	expect_status(dat_ep_modify(s->ep, row->mask, &asked), DAT_INVALID_PARAMETER);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &after));
	expect_eq(*count_at(&after, row->offset), *count_at(&before, row->offset));

	*count_at(&asked, row->offset) = value;
	must(dat_ep_modify(s->ep, row->mask, &asked));
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &after));
	expect_ge(*count_at(&after, row->offset), value);
	expect_same(after.pz_handle, s->pz);
	expect_same(after.recv_evd_handle, s->recv_evd);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		if (&counts[i] != row)
			expect_eq(*count_at(&after, counts[i].offset),
				  *count_at(&before, counts[i].offset));
}

CASE(modify, depths, PAIR, REQUIRED,
     "Deeper queues take that many operations, and keep the receives that were posted.",
     .cites = "ep_modify.depths")
{
	const DAT_COUNT most =
		at_most(at_most(EVD_LENGTH, s->ia_attr.max_dto_per_ep), s->ia_attr.max_evd_qlen);
	const DAT_COUNT deep = at_most(most, (DAT_COUNT)peer_swap(s, (uint64_t)most));
	DAT_EP_PARAM param = { .ep_attr = ep_attributes(s) };

	param.ep_attr.max_recv_dtos = param.ep_attr.max_request_dtos = 1;
	side_replace_ep(s, &param.ep_attr);
	post(s, RECV, .length = 8);
	param.ep_attr.max_recv_dtos = param.ep_attr.max_request_dtos = deep;
	must(dat_ep_modify(
		s->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS | DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS,
		&param));
	for (size_t i = 1; i < (size_t)deep; i++)
		post(s, RECV, .offset = 8 * i, .length = 8, .cookie = i);
	pair_connect(s);
	pair_send(s, (size_t)deep);
	if (!s->active)
		expect_many_done(s, RECV, (size_t)deep, 8);
}

CASE(modify, below_posted, PAIR, ADVISED,
     "A queue is not made shallower than its receives at the cost of any.")
{
	DAT_EP_PARAM param = { .ep_attr.max_recv_dtos = 1 };

	post_many(s, RECV, s->depth, 8);
	expect_status(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &param), DAT_SUCCESS,
		      DAT_INVALID_STATE);
	pair_connect(s);
	pair_send(s, s->depth);
	if (!s->active)
		expect_many_done(s, RECV, s->depth, 8);
}

CASE(modify, down_to_posted, SIDE, ADVISED,
     "A queue may be made just as deep as its receives, which then fill it.")
{
	const DAT_EP_PARAM param = { .ep_attr.max_recv_dtos = 2 };

	need_software(s, "a provider may refuse to shrink a queue");
	post_many(s, RECV, 2, 8);
	must(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &param));
	expect_status(try_post(s, RECV, .length = 8), DAT_INSUFFICIENT_RESOURCES);
}

CASE(modify, completion_flags, PAIR, REQUIRED, "Modify sets an EP up for UNSIGNALLED requests.",
     .cites = "ep_modify.request_flags")
{
	DAT_EP_PARAM param = { .ep_attr.request_completion_flags =
				       DAT_COMPLETION_UNSIGNALLED_FLAG };

	must(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_REQUEST_COMPLETION_FLAGS, &param));
	pair_connect(s);
	pair_ping(s);
	post(s, WRITE, .length = 8, .flags = DAT_COMPLETION_UNSIGNALLED_FLAG);
	post(s, READ, .offset = 8, .length = 8, .cookie = 1);
	expect_done(s, WRITE, 0, 8);
	expect_done(s, READ, 1, 8);
}

static const struct {
	struct row row;
	DAT_EP_PARAM_MASK mask;
} fixed[] = {
	{ ROW("ia"), DAT_EP_FIELD_IA_HANDLE },
	{ ROW("state"), DAT_EP_FIELD_EP_STATE },
	{ ROW("local_address"), DAT_EP_FIELD_LOCAL_IA_ADDRESS_PTR },
	{ ROW("local_qualifier"), DAT_EP_FIELD_LOCAL_PORT_QUAL },
	{ ROW("remote_address"), DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR },
	{ ROW("remote_qualifier"), DAT_EP_FIELD_REMOTE_PORT_QUAL },
};

TABLE(modify, fixed, fixed, SIDE, REQUIRED,
      "Modifying a field that is the provider's gives INVALID_PARAMETER.",
      .cites = "ep_modify.fixed")
{
	DAT_EP_PARAM param;

	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_status(dat_ep_modify(s->ep, row->mask, &param), DAT_INVALID_PARAMETER);
}

CASE(modify, wrong_evd, SIDE, REQUIRED,
     "An EVD of the wrong kind is refused, and the EP keeps its own.",
     .cites = "ep_modify.parameter")
{
	DAT_EP_PARAM param = { .recv_evd_handle = s->cr_evd };

	expect_status(dat_ep_modify(s->ep, DAT_EP_FIELD_RECV_EVD_HANDLE, &param),
		      DAT_INVALID_PARAMETER, DAT_INVALID_HANDLE);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_same(param.recv_evd_handle, s->recv_evd);
}

CASE(modify, after_reset, CONNECTED, REQUIRED, "An EP that has been reset can be modified again.",
     .cites = "ep_reset.reusable ep_modify.state")
{
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_reset(s->ep));
	s->recv_evd = s->request_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	must(ep_relink(s));
	pair_connect(s);
	pair_ping(s);
}

#define FIELD(field, mask, ...) \
	{                       \
		ROW(#field, __VA_ARGS__), offsetof(DAT_EP_ATTR, field), DAT_EP_FIELD_EP_ATTR_##mask

/* Each of these fields is 32 bits wide. */
/* clang-format off */
static const struct {
	struct row row;
	size_t offset;
	DAT_EP_PARAM_MASK mask;
	uint32_t value;
} fields[] = {
	FIELD(service_type, SERVICE_TYPE, .page = "service"), DAT_SERVICE_TYPE_RC },
	FIELD(qos, QOS, .page = "service"), DAT_QOS_BEST_EFFORT },
	FIELD(max_message_size, MAX_MESSAGE_SIZE, .page = "sizes"), 1000 },
	FIELD(max_rdma_size, MAX_RDMA_SIZE, .page = "sizes"), 2000 },
	FIELD(recv_completion_flags, RECV_COMPLETION_FLAGS, .page = "recv_flags"), DAT_COMPLETION_SOLICITED_WAIT_FLAG },
	FIELD(request_completion_flags, REQUEST_COMPLETION_FLAGS, .page = "request_flags"), DAT_COMPLETION_UNSIGNALLED_FLAG },
	FIELD(max_rdma_read_iov, MAX_RDMA_READ_IOV, .level = HEADERS), 1 },
	FIELD(max_rdma_write_iov, MAX_RDMA_WRITE_IOV, .level = HEADERS), 1 },
};
/* clang-format on */

TABLE(modify, field, fields, SIDE, REQUIRED,
      "The field takes the new value, and the others keep theirs.",
      .cites = "ep_modify.masked ep_modify.@")
{
	DAT_EP_PARAM before, asked, after;

	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &before));
	memset(&asked, BLANK, sizeof(asked));
	*count_at(&asked, row->offset) = *count_at(&before, row->offset) = (DAT_COUNT)row->value;
	must(dat_ep_modify(s->ep, row->mask, &asked));
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &after));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		expect_eq(*count_at(&after, fields[i].offset),
			  *count_at(&before, fields[i].offset));
}

CASE(modify, specific, SIDE, REQUIRED,
     "An unconnected EP takes empty lists of transport and provider attributes.",
     .cites = "ep_modify.specific")
{
	must(dat_ep_modify(s->ep,
			   DAT_EP_FIELD_EP_ATTR_NUM_TRANSPORT_ATTR |
				   DAT_EP_FIELD_EP_ATTR_TRANSPORT_SPECIFIC_ATTR |
				   DAT_EP_FIELD_EP_ATTR_NUM_PROVIDER_ATTR |
				   DAT_EP_FIELD_EP_ATTR_PROVIDER_SPECIFIC_ATTR,
			   &(DAT_EP_PARAM){ 0 }));
}

CASE(modify, flags_under_receives, SIDE, REQUIRED,
     "The receives' completion flags cannot change once a receive is posted.",
     .cites = "ep_modify.recv_flags")
{
	DAT_EP_PARAM param = { .ep_attr.recv_completion_flags =
				       DAT_COMPLETION_SOLICITED_WAIT_FLAG };

	post(s, RECV, .length = 8);
	expect_status(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_RECV_COMPLETION_FLAGS, &param),
		      DAT_INVALID_STATE, DAT_INVALID_PARAMETER);
}

CASE(modify, zone_of_reserved, SIDE, REQUIRED, "The PZ of a reserved EP cannot change.",
     .cites = "ep_modify.zone_state")
{
	DAT_RSP_HANDLE rsp;

	must(dat_rsp_create(s->ia, free_qualifier(s), s->ep, s->cr_evd, &rsp));
	expect_status(dat_ep_modify(s->ep, DAT_EP_FIELD_PZ_HANDLE,
				    &(DAT_EP_PARAM){ .pz_handle = pz_new(s) }),
		      DAT_INVALID_STATE);
}

CASE(modify, zone_under_receive, PAIR, REQUIRED,
     "A receive that was posted in the former PZ fails, and its buffer stays untouched.",
     .cites = "ep_modify.zone_receives")
{
	if (!s->active) {
		post(s, RECV, .length = 8);
		s->pz = pz_new(s);
		must(ep_relink(s));
	}

	DAT_CR_HANDLE cr = pair_request(s);

	if (!s->active)
		must(side_accept(s, cr, s->ep, 0, NULL));

	/* The receive may break the connection before it is up. */
	const DAT_EVENT first = expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED,
					     DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR,
					     DAT_CONNECTION_EVENT_NON_PEER_REJECTED);

	if (!s->active) {
		expect_end(s, RECV, 0, DAT_DTO_ERR_LOCAL_PROTECTION, CONNECTION_ERRORS);
		expect_blank(s->buffer->bytes, 8);
	} else if (first.event_number == DAT_CONNECTION_EVENT_ESTABLISHED) {
		memset(s->buffer->bytes, 0, 8);
		post(s, SEND, .length = 8);
	}
}

CASE(modify, below_posted_segments, SIDE, ADVISED,
     "A queue is not given fewer segments than a receive in it has, at the cost of any.")
{
	DAT_LMR_TRIPLET iov[] = { segment(s->buffer, 0, 8), segment(s->buffer, 16, 8) };

	need_at_least(s->segments, 2, "segments");
	post(s, RECV, .iov = iov, .segments = 2);
	for (DAT_COUNT count = 2; count; count--)
		expect_status(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_IOV,
					    &(DAT_EP_PARAM){ .ep_attr.max_recv_iov = count }),
			      count == 2 ? DAT_SUCCESS : DAT_INVALID_STATE);
	post(s, SEND, .ep = connect_to_self(s), .offset = 100, .length = 16);
	expect_done(s, RECV, 0, 16);
}

static DAT_RETURN take_service_type(DAT_EP_HANDLE ep, DAT_EP_ATTR attr)
{
	return dat_ep_modify(
		ep, DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE | DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE,
		&(DAT_EP_PARAM){ .ep_attr = attr });
}

CASE(modify, service_type, SIDE, ADVISED,
     "An EP becomes one for datagrams if the provider has those, but not while it is reserved.",
     .needs = IB_EXTENSION)
{
	const bool is_offered = feature_is_offered(s, DATAGRAMS);

	expect_eq(take_service_type(ep_new(s), datagram_attributes(s)) == DAT_SUCCESS, is_offered);
	if (!is_offered)
		return;
	must(dat_rsp_create(s->ia, free_qualifier(s), s->ep, s->cr_evd, &(DAT_RSP_HANDLE){ NULL }));
	expect_status(take_service_type(s->ep, datagram_attributes(s)), DAT_INVALID_STATE);
}
