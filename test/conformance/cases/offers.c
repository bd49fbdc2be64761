/* SPDX-License-Identifier: BSD-2-Clause */
/* What a provider does not advertise, it refuses; what it reports as a limit, it grants. */
#include "test/conformance/cases/cases.h"

static DAT_RETURN try_immediate(struct side *s)
{
	return try_post(s, WRITE_IMMED, .length = 8);
}

static DAT_RETURN try_atomic(struct side *s)
{
	return try_post(s, FETCH_ADD, .length = 8);
}

static DAT_RETURN try_scoped_rmr(struct side *s)
{
	return dat_rmr_create_for_ep(s->pz, &(DAT_RMR_HANDLE){ NULL });
}

static DAT_RETURN try_zero_based(struct side *s)
{
	return dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL,
			      (DAT_REGION_DESCRIPTION){ .for_va = s->buffer->bytes }, 64, s->pz,
			      DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_ZB, &(DAT_LMR_HANDLE){ NULL },
			      &(DAT_LMR_CONTEXT){ 0 }, NULL, NULL, NULL);
}

static DAT_RETURN try_zero_based_rmr(struct side *s)
{
	return try_bind(s, &(struct binding){ rmr_new(s), .va_type = DAT_VA_TYPE_ZB });
}

static DAT_RETURN try_srq_growth(struct side *s)
{
	return dat_srq_resize(srq_new(s, 1), at_most(DEPTH, s->ia_attr.max_recv_per_srq));
}

static DAT_RETURN try_srq_in_other_pz(struct side *s)
{
	DAT_EP_ATTR attr = ep_attributes(s);

	return dat_ep_create_with_srq(s->ia, pz_new(s), s->recv_evd, s->request_evd, s->conn_evd,
				      srq_new(s, 1), &attr, &(DAT_EP_HANDLE){ NULL });
}

static DAT_RETURN try_provider_ep(struct side *s)
{
	return dat_psp_create(s->ia, free_qualifier(s), s->cr_evd, DAT_PSP_PROVIDER_FLAG, &s->psp);
}

static DAT_RETURN try_consumer_ep(struct side *s)
{
	return dat_psp_create(s->ia, free_qualifier(s), s->cr_evd, DAT_PSP_CONSUMER_FLAG, &s->psp);
}

static DAT_RETURN try_any_provider_ep(struct side *s)
{
	return dat_psp_create_any(s->ia, &s->contact.qualifier, s->cr_evd, DAT_PSP_PROVIDER_FLAG,
				  &s->psp);
}

static DAT_RETURN try_low_watermark(struct side *s)
{
	return dat_srq_set_lw(srq_new(s, 1), 1);
}

static DAT_RETURN try_high_watermarks(struct side *s)
{
	return dat_ep_set_watermark(s->ep, 1, 1);
}

static const struct {
	struct row row;
	enum feature feature;
	DAT_RETURN (*attempt)(struct side *s);
} offers[] = {
	{ ROW("immediate_data", .needs = IB_EXTENSION), IMMEDIATE_DATA, try_immediate },
	{ ROW("atomics", .needs = IB_EXTENSION), ATOMICS, try_atomic },
	{ ROW("scoped_rmr", .needs = RMRS, .level = HEADERS), EP_SCOPED_RMRS, try_scoped_rmr },
	{ ROW("zero_based", .level = HEADERS), ZERO_BASED, try_zero_based },
	{ ROW("zero_based_rmr", .needs = PZ_SCOPED_RMRS, .level = HEADERS), ZERO_BASED,
	  try_zero_based_rmr },
	{ ROW("srq_growth", .needs = SRQS, .level = ADVISED), SRQ_GROWTH, try_srq_growth },
	{ ROW("srq_in_other_pz", .needs = SRQS, .level = ADVISED), SRQ_OTHER_PZ,
	  try_srq_in_other_pz },
	{ ROW("provider_ep", .cites = "psp_create.model"), PROVIDER_EPS, try_provider_ep },
	{ ROW("consumer_ep", .cites = "psp_create.model"), CONSUMER_EPS, try_consumer_ep },
	{ ROW("any_provider_ep", .cites = "psp_create_any.model"), PROVIDER_EPS,
	  try_any_provider_ep },
	{ ROW("low_watermark", .needs = SRQS, .cites = "srq_set_lw.unsupported"), LOW_WATERMARK,
	  try_low_watermark },
	{ ROW("high_watermarks", .needs = SRQS, .cites = "ep_set_watermark.unsupported"),
	  HIGH_WATERMARKS, try_high_watermarks },
};

TABLE(ia, offers, offers, SIDE, REQUIRED,
      "A call succeeds if the attributes offer its feature, and else gives MODEL_NOT_SUPPORTED.")
{
	connect_to_self(s);
	expect_status(row->attempt(s),
		      feature_is_offered(s, row->feature) ? DAT_SUCCESS : DAT_MODEL_NOT_SUPPORTED);
}

CASE(ia, offers_invalidate, SIDE, ADVISED,
     "A send with invalidate gives MODEL_NOT_SUPPORTED just if the provider says that it lacks those.")
{
	if (!provider_attribute(&s->provider_attr, "DAPPLE_INVALIDATE"))
		role_skip("the provider does not say");
	/* On a disconnected EP it is only flushed, whatever its key. */
	connect_to_self(s);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_eventually(ep_status_of(s->ep).state == DAT_EP_STATE_DISCONNECTED);
	expect_status(dat_ep_post_send_with_invalidate(s->ep, 0, NULL, (DAT_DTO_COOKIE){ 0 }, 0,
						       DAT_TRUE, 1),
		      provider_supports(&s->provider_attr, "DAPPLE_INVALIDATE")
			      ? DAT_SUCCESS
			      : DAT_MODEL_NOT_SUPPORTED);
}

CASE(ia, offers_datagrams, SIDE, HEADERS,
     "An EP for datagrams is refused, unless the provider advertises them.", .needs = IB_EXTENSION)
{
	const DAT_EP_ATTR attr = datagram_attributes(s);
	DAT_EP_HANDLE ep;

	expect_eq(ep_create(s, &attr, &ep) == DAT_SUCCESS, feature_is_offered(s, DATAGRAMS));
}

CASE(ia, names_lack_of_datagrams, SIDE, ADVISED,
     "An EP for datagrams is made, or refused with MODEL_NOT_SUPPORTED.")
{
	const DAT_EP_ATTR attr = datagram_attributes(s);

	expect_status(ep_create(s, &attr, &(DAT_EP_HANDLE){ NULL }), DAT_SUCCESS,
		      DAT_MODEL_NOT_SUPPORTED);
}

CASE(ia, refuses_datagram_calls, SIDE, HEADERS,
     "A datagram on an EP for connections, or on a handle that is no EP, is refused.",
     .needs = IB_EXTENSION)
{
	DAT_HANDLE handles[] = { s->ep, s->pz };

	for (size_t i = 0; i < ARRAY_SIZE(handles); i++) {
		s->ep = handles[i];
		expect_status(send_datagram(s, (DAT_IB_ADDR_HANDLE){ 0 }, 8, 0),
			      DAT_MODEL_NOT_SUPPORTED, DAT_INVALID_HANDLE, DAT_NOT_IMPLEMENTED);
	}
}

CASE(ia, unknown_extension, SIDE, HEADERS, "An extended operation that does not exist is refused.",
     .needs = IB_EXTENSION)
{
	expect_status(dat_extension_op(s->ep, 0x777), DAT_INVALID_PARAMETER,
		      DAT_MODEL_NOT_SUPPORTED, DAT_NOT_IMPLEMENTED);
}

CASE(ia, unoffered_collective, SIDE, HEADERS,
     "A collective operation that the provider does not name is unsupported, and no bad argument.",
     .needs = IB_EXTENSION)
{
	if (provider_attribute(&s->provider_attr, DAT_IB_COLL_BARRIER))
		role_skip("the provider names a barrier");
	expect_status(dat_ib_collective_barrier(s->pz, (DAT_CONTEXT){ 0 }, 0),
		      DAT_MODEL_NOT_SUPPORTED, DAT_NOT_IMPLEMENTED);
}

CASE(connect, unoffered_qos, SIDE, REQUIRED,
     "A connect with a quality of service that is not offered gives MODEL_NOT_SUPPORTED.",
     .cites = "ep_connect.qos")
{
	side_listen(s);
	expect_status(
		dat_ep_connect(s->ep, &s->contact.address.any, s->contact.qualifier, patience(), 0,
			       NULL, DAT_QOS_PREMIUM, DAT_CONNECT_DEFAULT_FLAG),
		s->provider_attr.dat_qos_supported & DAT_QOS_PREMIUM ? DAT_SUCCESS
								     : DAT_MODEL_NOT_SUPPORTED);
}

CASE(ep, large, PAIR, RELIED_ON,
     "An EP of 50,000 DTOs each way and 20 segments, or of the IA's maxima, connects and works.",
     .cites = "any-program")
{
	DAT_EP_ATTR attr = ep_attributes(s);

	attr.max_recv_dtos = attr.max_request_dtos = at_most(50000, s->ia_attr.max_dto_per_ep);
	attr.max_recv_iov = attr.max_request_iov = at_most(20, s->ia_attr.max_iov_segments_per_dto);
	s->recv_evd = s->request_evd =
		evd_new(s, at_most(60000, s->ia_attr.max_evd_qlen), DAT_EVD_DTO_FLAG);
	side_replace_ep(s, &attr);
	pair_connect(s);
	pair_ping(s);
	for (DAT_COUNT i = 0; i < attr.max_recv_dtos; i++)
		if (try_post(s, RECV, .length = 8) != DAT_SUCCESS)
			expect_eq(i, attr.max_recv_dtos);
}

CASE(transfer, most_segments, PAIR, REQUIRED,
     "A message is gathered from, and scattered to, as many segments as the IA allows.",
     .cites = "ia_query.maxima")
{
	DAT_COUNT count = at_most(256, s->ia_attr.max_iov_segments_per_dto);
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_LMR_TRIPLET iov[256];
	enum op op = s->active ? SEND : RECV;

	count = (DAT_COUNT)pair_least(s, (size_t)count);
	attr.max_recv_iov = attr.max_request_iov = count;
	side_replace_ep(s, &attr);
	pair_connect(s);
	for (size_t i = 0; i < (size_t)count; i++) {
		iov[i] = segment(s->buffer, 101 * i, 100);
		if (s->active)
			pattern_fill(s->buffer->bytes + 101 * i, 100, i);
	}
	if (s->active)
		peer_sync(s);
	post(s, op, .iov = iov, .segments = count);
	if (!s->active)
		peer_sync(s);
	expect_done(s, op, 0, 100 * (size_t)count);
	for (size_t i = 0; i < (size_t)count; i++) {
		expect_pattern(s->buffer->bytes + 101 * i, 100, i);
		expect_blank(s->buffer->bytes + 101 * i + 100, 1);
	}
}

CASE(transfer, above_maximum, CONNECTED, ADVISED,
     "A send above the IA's largest message is refused, and leaves no trace.")
{
	DAT_LMR_TRIPLET iov[] = { segment(s->buffer, 0, s->ia_attr.max_message_size),
				  segment(s->buffer, 0, 1) };

	expect_status(try_post(s, SEND, .iov = iov, .segments = 2), DAT_LENGTH_ERROR,
		      DAT_INVALID_PARAMETER);
	pair_ping(s);
}
