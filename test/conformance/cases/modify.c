/* SPDX-License-Identifier: BSD-2-Clause */
/* Modifying an EP. */
#include "test/conformance/cases/cases.h"

CASE(modify, links, PAIR, REQUIRED,
     "An EP moves to another PZ and other EVDs, which releases the former ones.")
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

#define COUNT_FIELD(field, mask, value, limit)                                                 \
	{                                                                                      \
		ROW(#field), offsetof(DAT_EP_ATTR, field), DAT_EP_FIELD_EP_ATTR_##mask, value, \
			offsetof(DAT_IA_ATTR, limit)                                           \
	}

static const struct {
	struct row row;
	size_t offset;
	DAT_EP_PARAM_MASK mask;
	DAT_COUNT value;
	size_t limit_offset;
} counts[] = {
	COUNT_FIELD(max_recv_dtos, MAX_RECV_DTOS, 9 * DEPTH, max_dto_per_ep),
	COUNT_FIELD(max_request_dtos, MAX_REQUEST_DTOS, 9 * DEPTH, max_dto_per_ep),
	COUNT_FIELD(max_recv_iov, MAX_RECV_IOV, SEGMENTS + 1, max_iov_segments_per_dto),
	COUNT_FIELD(max_request_iov, MAX_REQUEST_IOV, SEGMENTS + 1, max_iov_segments_per_dto),
	COUNT_FIELD(max_rdma_read_in, MAX_RDMA_READ_IN, 5, max_rdma_read_per_ep_in),
	COUNT_FIELD(max_rdma_read_out, MAX_RDMA_READ_OUT, 5, max_rdma_read_per_ep_out),
};

static DAT_COUNT *count_at(DAT_EP_PARAM *param, size_t offset)
{
	return (void *)((char *)&param->ep_attr + offset);
}

TABLE(modify, masked, counts, SIDE, REQUIRED,
      "Modify reads only the masked field, and a bad value changes nothing.")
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
     "Deeper queues take that many operations, and keep the receives that were posted.")
{
	DAT_EP_PARAM param = { .ep_attr = { .max_recv_dtos = EVD_LENGTH,
					    .max_request_dtos = EVD_LENGTH } };

	post_many(s, RECV, DEPTH, 8);
	must(dat_ep_modify(
		s->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS | DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS,
		&param));
	for (size_t i = DEPTH; i < EVD_LENGTH; i++)
		post(s, RECV, .offset = 8 * i, .length = 8, .cookie = i);
	pair_connect(s);
	pair_send(s, EVD_LENGTH);
	if (!s->active)
		expect_many_done(s, RECV, EVD_LENGTH, 8);
}

CASE(modify, below_posted, PAIR, REQUIRED,
     "A queue is not made shallower than its receives at the cost of any.")
{
	DAT_EP_PARAM param = { .ep_attr.max_recv_dtos = 2 };

	post_many(s, RECV, 5, 8);
	expect_status(dat_ep_modify(s->ep, DAT_EP_FIELD_EP_ATTR_MAX_RECV_DTOS, &param), DAT_SUCCESS,
		      DAT_INVALID_STATE);
	pair_connect(s);
	pair_send(s, 5);
	if (!s->active)
		expect_many_done(s, RECV, 5, 8);
}

CASE(modify, completion_flags, PAIR, OPTIONAL, "Modify sets an EP up for UNSIGNALLED requests.",
     .needs = UNSIGNALLED_FLAG)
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
	{ ROW("remote_address"), DAT_EP_FIELD_REMOTE_IA_ADDRESS_PTR },
};

TABLE(modify, fixed, fixed, SIDE, REQUIRED,
      "Modifying a field that is the provider's gives INVALID_PARAMETER.")
{
	DAT_EP_PARAM param;

	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_status(dat_ep_modify(s->ep, row->mask, &param), DAT_INVALID_PARAMETER);
}

CASE(modify, wrong_evd, SIDE, REQUIRED,
     "An EVD of the wrong kind is refused, and the EP keeps its own.")
{
	DAT_EP_PARAM param = { .recv_evd_handle = s->cr_evd };

	expect_status(dat_ep_modify(s->ep, DAT_EP_FIELD_RECV_EVD_HANDLE, &param),
		      DAT_INVALID_PARAMETER, DAT_INVALID_HANDLE);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_same(param.recv_evd_handle, s->recv_evd);
}

CASE(modify, after_reset, CONNECTED, REQUIRED, "An EP that has been reset can be modified again.")
{
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_reset(s->ep));
	s->recv_evd = s->request_evd = evd_new(s, EVD_LENGTH, DAT_EVD_DTO_FLAG);
	must(ep_relink(s));
	pair_connect(s);
	pair_ping(s);
}
