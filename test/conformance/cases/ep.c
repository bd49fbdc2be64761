/* SPDX-License-Identifier: BSD-2-Clause */
/* Creating and querying endpoints. */
#include "test/conformance/cases/cases.h"

static DAT_EP_PARAM query(DAT_EP_HANDLE ep)
{
	DAT_EP_PARAM param;

	memset(&param, BLANK, sizeof(param));
	must(dat_ep_query(ep, DAT_EP_FIELD_ALL, &param));
	return param;
}

CASE(ep, query, SIDE, REQUIRED,
     "A query returns the EP's state and handles, and at least the resources asked for.",
     .cites = "ep_query.fields ep_create.unconnected")
{
	DAT_EP_PARAM param = query(s->ep);
	DAT_EP_ATTR asked = ep_attributes(s);

	expect_same(param.ia_handle, s->ia);
	expect_same(param.pz_handle, s->pz);
	expect_same(param.recv_evd_handle, s->recv_evd);
	expect_same(param.request_evd_handle, s->request_evd);
	expect_same(param.connect_evd_handle, s->conn_evd);
	expect_same(param.srq_handle, DAT_HANDLE_NULL);
	expect_eq(param.ep_state, DAT_EP_STATE_UNCONNECTED);
	expect_eq(param.ep_attr.service_type, DAT_SERVICE_TYPE_RC);
	expect_ge(param.ep_attr.max_recv_dtos, asked.max_recv_dtos);
	expect_ge(param.ep_attr.max_request_dtos, asked.max_request_dtos);
	expect_ge(param.ep_attr.max_recv_iov, asked.max_recv_iov);
	expect_ge(param.ep_attr.max_request_iov, asked.max_request_iov);
	expect_ge(param.ep_attr.max_rdma_read_in, asked.max_rdma_read_in);
	expect_ge(param.ep_attr.max_rdma_read_out, asked.max_rdma_read_out);
}

CASE(ep, query_named_attributes, SIDE, ADVISED,
     "An EP reports no more named attributes than its own lists hold, also after one that it does not know.")
{
	DAT_NAMED_ATTR unknown = { "DATCONFORM_UNKNOWN", "TRUE" };
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_EP_HANDLE ep;

	attr.ep_transport_specific_count = attr.ep_provider_specific_count = 1;
	attr.ep_transport_specific = attr.ep_provider_specific = &unknown;
	if (!expect_status(ep_create(s, &attr, &ep), DAT_SUCCESS, DAT_INVALID_PARAMETER))
		return;
	attr = query(ep).ep_attr;
	expect(!attr.ep_transport_specific_count || attr.ep_transport_specific);
	expect(!attr.ep_provider_specific_count || attr.ep_provider_specific);
	/* The consumer's lists may be gone by now. */
	expect(attr.ep_transport_specific != &unknown && attr.ep_provider_specific != &unknown);
}

CASE(ep, query_connected, PAIR, REQUIRED,
     "A connected EP reports the addresses at both ends, and the qualifier it connected to.",
     .cites = "ep_query.remote")
{
	side_listen(s);

	struct contact own = s->contact, other = pair_swap_contacts(s);

	pair_connect(s);

	DAT_EP_PARAM param = query(s->ep);

	expect_eq(param.ep_state, DAT_EP_STATE_CONNECTED);
	expect_address(param.local_ia_address_ptr, &own);
	expect_address(param.remote_ia_address_ptr, &other);
	if (s->active)
		expect_eq(param.remote_port_qual, other.qualifier);
}

CASE(ep, qualifiers, PAIR, REQUIRED,
     "Each end's local qualifier is the other's remote one, in the request too.",
     .cites = "ep_connect.port_qualifier ep_query.local_qualifier", .needs = CONSUMER_EPS)
{
	DAT_CR_HANDLE cr = pair_request(s);
	DAT_CR_PARAM request = { 0 };

	if (!s->active)
		must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &request));
	pair_accept(s, cr);

	DAT_EP_PARAM param = query(s->ep);

	expect_eq(param.remote_port_qual, peer_swap(s, param.local_port_qual));
	if (!s->active)
		expect_eq(request.remote_port_qual, param.remote_port_qual);
}

CASE(ep, query_foreign_mask, SIDE, RELIED_ON, "A query accepts the mask of another kind of object.",
     .cites = "dapl-tools", .needs = LENIENCY)
{
	DAT_EP_PARAM param = { 0 };

	must(dat_ep_query(s->ep, DAT_IA_FIELD_ALL, &param));
	expect_same(param.pz_handle, s->pz);
}

CASE(ep, status_null_outputs, SIDE, RELIED_ON, "Any output of dat_ep_get_status may be null.",
     .cites = "any-program")
{
	DAT_EP_STATE state = DAT_EP_STATE_CONNECTED;
	DAT_BOOLEAN idle = DAT_FALSE;

	must(dat_ep_get_status(s->ep, &state, NULL, NULL));
	expect_eq(state, DAT_EP_STATE_UNCONNECTED);
	must(dat_ep_get_status(s->ep, NULL, NULL, &idle));
	expect_eq(idle, DAT_TRUE);
}

static void expect_idle(const struct side *s, bool receives, bool requests_too)
{
	const struct ep_status status = ep_status_of(s->ep);

	expect_eq(status.recv_idle, receives);
	expect_eq(status.request_idle, requests_too);
}

CASE(ep, idle_flags, CONNECTED, REQUIRED,
     "The idle flags are true just when nothing is outstanding.",
     .cites = "ep_get_status.recv_idle ep_get_status.request_idle")
{
	expect_idle(s, true, true);
	pair_ping(s);
	expect_idle(s, true, true);
	post(s, RECV, .length = 8);
	expect_idle(s, false, true);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	expect_flushed(s, RECV, 0);
	expect_idle(s, true, true);
}

CASE(ep, requests_wait, CONNECTED, REQUIRED,
     "Requests that wait keep the EP from being idle, until one more gives INSUFFICIENT_RESOURCES.",
     .needs = LATE_RECEIVE, .cites = "ep_get_status.request_idle ep_post_send.resources")
{
	size_t reads = 0;

	/* No read can overtake the send, which has no receive yet. */
	if (s->active) {
		post(s, SEND, .length = 8);
		while (expect_status(try_post(s, READ, .offset = 8, .length = 8, .cookie = reads),
				     DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES))
			expect_le(++reads, EVD_LENGTH - 1);
		expect_ge(reads, s->depth - 1);
		expect_idle(s, true, false);
	}
	peer_sync(s);
	if (!s->active)
		post(s, RECV, .length = 8);
	expect_done(s, s->active ? SEND : RECV, 0, 8);
	for (size_t i = 0; i < reads; i++)
		expect_done(s, READ, i, 8);
	expect_idle(s, true, true);
}

CASE(ep, default_attributes, PAIR, RELIED_ON,
     "An EP made without attributes works, and the defaults it reports are accepted back.",
     .cites = "any-program")
{
	side_replace_ep(s, NULL);

	DAT_EP_ATTR defaults = query(s->ep).ep_attr;

	if (s->active)
		side_replace_ep(s, &defaults);
	pair_connect(s);
	pair_ping(s);
}

CASE(ep, null_attributes, SIDE, REQUIRED,
     "An EP made without attributes is unconnected, and has defaults within the IA's limits.",
     .cites = "ep_create.defaults")
{
	side_replace_ep(s, NULL);

	const DAT_EP_PARAM param = query(s->ep);

	expect_eq(param.ep_state, DAT_EP_STATE_UNCONNECTED);
	expect_eq(param.ep_attr.service_type, DAT_SERVICE_TYPE_RC);
	expect_le((uint32_t)param.ep_attr.max_recv_dtos, s->ia_attr.max_dto_per_ep);
	expect_le((uint32_t)param.ep_attr.max_request_dtos, s->ia_attr.max_dto_per_ep);
	expect_le((uint32_t)param.ep_attr.max_recv_iov, s->ia_attr.max_iov_segments_per_dto);
	expect_le((uint32_t)param.ep_attr.max_request_iov, s->ia_attr.max_iov_segments_per_dto);
}

static void transfer_each_way(struct side *s, const DAT_EP_ATTR *attr)
{
	side_replace_ep(s, attr);
	pair_connect(s);
	for (enum op op = SEND; op <= READ; op++)
		pair_transfer(s, op, .length = 5000);
}

CASE(ep, zero_means_default, PAIR, RELIED_ON,
     "Zero for a size or for an RDMA segment count means the default.", .cites = "dapl-tools")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_message_size = attr.max_rdma_size = 0;
	attr.max_rdma_read_iov = attr.max_rdma_write_iov = 0;
	transfer_each_way(s, &attr);
}

CASE(ep, more_than_declared, PAIR, RELIED_ON,
     "Transfers may be longer than the EP's attributes declared.", .cites = "dapl-tools")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_message_size = attr.max_rdma_size = 64;
	transfer_each_way(s, &attr);
}

#define LIMIT(field, maximum)                                                             \
	{                                                                                 \
		ROW(#field), offsetof(DAT_EP_ATTR, field), offsetof(DAT_IA_ATTR, maximum) \
	}

static const struct {
	struct row row;
	size_t field, maximum;
} limits[] = {
	LIMIT(max_recv_dtos, max_dto_per_ep),
	LIMIT(max_request_dtos, max_dto_per_ep),
	LIMIT(max_recv_iov, max_iov_segments_per_dto),
	LIMIT(max_request_iov, max_iov_segments_per_dto),
	LIMIT(max_rdma_read_in, max_rdma_read_per_ep_in),
	LIMIT(max_rdma_read_out, max_rdma_read_per_ep_out),
};

TABLE(ep, limit, limits, SIDE, RELIED_ON,
      "The IA's maximum is granted; more, or less than zero, gives INVALID_PARAMETER.",
      .cites = "dapl-tools")
{
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_COUNT *field = (void *)((char *)&attr + row->field);
	const DAT_COUNT *maximum = (void *)((char *)&s->ia_attr + row->maximum);
	DAT_EP_HANDLE ep;

	*field = *maximum;
	must(ep_create(s, &attr, &ep));
	*field = -1;
	expect_status(ep_create(s, &attr, &ep), DAT_INVALID_PARAMETER);
	if (*maximum < INT32_MAX) {
		*field = *maximum + 1;
		expect_status(ep_create(s, &attr, &ep), DAT_INVALID_PARAMETER);
	}
}

TABLE(ep, maximum, limits, SIDE, REQUIRED, "An EP may have as much as the IA reports.",
      .cites = "ia_query.maxima")
{
	DAT_EP_ATTR attr = ep_attributes(s);
	const DAT_COUNT *maximum = (void *)((char *)&s->ia_attr + row->maximum);

	memcpy((char *)&attr + row->field, maximum, sizeof(*maximum));
	side_replace_ep(s, &attr);
	attr = query(s->ep).ep_attr;
	expect_bytes((char *)&attr + row->field, maximum, sizeof(*maximum));
}

CASE(ep, unknown_service_type, SIDE, REQUIRED, "An EP of an unknown service type is refused.",
     .cites = "ep_create.parameter")
{
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_EP_HANDLE ep;

	attr.service_type = (DAT_SERVICE_TYPE)99;
	expect_status(ep_create(s, &attr, &ep), DAT_INVALID_PARAMETER, DAT_MODEL_NOT_SUPPORTED);
}

CASE(ep, reset_keeps_receives, PAIR, REQUIRED, "Resetting an unconnected EP keeps its receives.",
     .cites = "ep_reset.keeps_receives")
{
	post(s, RECV, .length = 8, .cookie = 5);
	must(dat_ep_reset(s->ep));
	pair_connect(s);
	post(s, SEND, .offset = 8, .length = 8);
	expect_done(s, RECV, 5, 8);
}

CASE(ep, reuse, CONNECTED, REQUIRED, "After a reset, an EP connects again in either role.",
     .cites = "ep_reset.reusable")
{
	for (int round = 0; round < 4; round++) {
		pair_disconnect(s, round < 2 ? DAT_CLOSE_GRACEFUL_FLAG : DAT_CLOSE_ABRUPT_FLAG);
		must(dat_ep_reset(s->ep));
		if (round % 2) {
			s->active = !s->active;
			s->psp = DAT_HANDLE_NULL;
		}
		pair_connect(s);
		pair_ping(s);
		pair_transfer(s, READ, .length = 100);
	}
}

CASE(ep, nothing_left_by_reset, PAIR, REQUIRED,
     "After a reset, neither the private data nor the DTOs of an EP's last connection come back.",
     .cites = "ep_reset.reusable")
{
	static char former[] = "of the first connection";
	DAT_CR_HANDLE cr = pair_request(s);
	DAT_CR_PARAM request;
	DAT_EVENT event;

	post_many(s, RECV, 2, 8);
	if (!s->active)
		must(side_accept(s, cr, s->ep, sizeof(former), former));
	expect_established(s);
	pair_disconnect(s, DAT_CLOSE_ABRUPT_FLAG);
	must(dat_ep_reset(s->ep));
	while (dat_evd_dequeue(s->recv_evd, &event) == DAT_SUCCESS)
		check_dto_status(&event, ANY_OF(DAT_DTO_ERR_FLUSHED));
	expect_idle(s, true, true);

	cr = pair_request(s);
	if (!s->active) {
		must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &request));
		expect(!memmem(request.private_data, (size_t)request.private_data_size, "first",
			       5));
		must(side_accept(s, cr, s->ep, 0, NULL));
	}

	const DAT_CONNECTION_EVENT_DATA second = expect_established(s);

	expect(!second.private_data_size ||
	       !memmem(second.private_data, (size_t)second.private_data_size, "first", 5));
	pair_expose(s, s->buffer);
	pair_transfer(s, SEND, .offset = 100, .length = 1000, .cookie = 7);
	pair_transfer(s, WRITE, .offset = 100, .length = 1000);
}

CASE(ep, foreign_connection_evd, SIDE, RELIED_ON,
     "An EP takes a connection EVD of another open of its IA, and outlives that.",
     .cites = "dapl-tools")
{
	struct side other = { 0 };

	side_open(&other);
	s->conn_evd = other.conn_evd;
	s->ep = ep_new(s);
	connect_to_self(s);
	side_close(&other);
	s->conn_evd = DAT_HANDLE_NULL;
	must(dat_ep_free(s->ep));
}

CASE(ep, without_evds, PAIR, REQUIRED,
     "An EP with no receive EVD connects, and carries out requests.", .cites = "ep_create.null_evd")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_recv_dtos = 0;
	must(dat_ep_create(s->ia, s->pz, DAT_HANDLE_NULL, s->request_evd, s->conn_evd, &attr,
			   &s->ep));
	pair_connect(s);
	pair_transfer(s, READ, .length = 100);
}

static const struct {
	struct row row;
	enum op wide;
} unequal[] = { { ROW("receives"), RECV }, { ROW("requests"), SEND } };

TABLE(ep, unequal_queues, unequal, SIDE, RELIED_ON,
      "Each queue of an EP has its own depth and its own number of segments.",
      .cites = "any-program")
{
	DAT_LMR_TRIPLET iov[SEGMENTS];
	DAT_EP_ATTR attr = ep_attributes(s);

	if (row->wide == RECV)
		attr.max_request_dtos = attr.max_request_iov = attr.max_rdma_read_iov =
			attr.max_rdma_write_iov = 1;
	else
		attr.max_recv_dtos = attr.max_recv_iov = 1;
	side_replace_ep(s, &attr);

	DAT_EP_HANDLE other = connect_to_self(s);

	for (size_t i = 0; i < s->segments; i++)
		iov[i] = segment(s->buffer, 100 + 8 * i, 8);
	for (size_t i = 0; i < s->depth; i++) {
		if (row->wide == SEND)
			post(s, RECV, .ep = other, .length = 100);
		must(try_post(s, row->wide, .iov = iov, .segments = s->segments, .cookie = i));
	}
	if (row->wide == SEND)
		expect_many_done(s, SEND, s->depth, 8 * (size_t)s->segments);
}

CASE(ep, zeros_are_settled, SIDE, ADVISED,
     "For an attribute that was left at zero, a query reports the default that took its place.")
{
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_EP_PARAM param;

	attr.max_message_size = attr.max_rdma_size = 0;
	attr.max_rdma_read_iov = attr.max_rdma_write_iov = 0;
	side_replace_ep(s, &attr);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_ge(param.ep_attr.max_message_size, 1);
	expect_ge(param.ep_attr.max_rdma_size, 1);
	expect_ge(param.ep_attr.max_rdma_read_iov, 1);
	expect_ge(param.ep_attr.max_rdma_write_iov, 1);
	expect_le(param.ep_attr.max_rdma_read_iov, attr.max_request_iov);
	expect_le(param.ep_attr.max_rdma_write_iov, attr.max_request_iov);
	expect_eq(param.ep_attr.srq_soft_hw, DAT_WATERMARK_INFINITE);
}

TABLE(ep, rdma_segments, accesses, PAIR, HEADERS,
      "A write or a read has as many segments as its own attribute says, though the others say 1.")
{
	const DAT_EP_ATTR usual = ep_attributes(s);
	const DAT_COUNT count =
		row->op == READ ? usual.max_rdma_read_iov : usual.max_rdma_write_iov;
	DAT_EP_ATTR attr = usual;
	DAT_LMR_TRIPLET iov[SEGMENTS];

	attr.max_request_iov = attr.max_rdma_read_iov = attr.max_rdma_write_iov = 1;
	*(row->op == READ ? &attr.max_rdma_read_iov : &attr.max_rdma_write_iov) = count;
	side_replace_ep(s, &attr);
	pair_connect(s);
	for (size_t i = 0; i < (size_t)count; i++)
		iov[i] = segment(s->buffer, i * 120 / (size_t)count, 120 / (size_t)count);
	pair_transfer(s, row->op, .iov = iov, .segments = count, .length = 120);
}

CASE(ep, no_segments, SIDE, ADVISED, "An EP that asks for no segments has one each way.")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_recv_iov = attr.max_request_iov = attr.max_rdma_read_iov =
		attr.max_rdma_write_iov = 0;
	side_replace_ep(s, &attr);
	post(s, RECV, .length = 8);
	post(s, RECV, .ep = connect_to_self(s), .length = 8);
	post(s, SEND, .length = 8);
	expect_done(s, SEND, 0, 8);
}
