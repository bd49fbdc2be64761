/* SPDX-License-Identifier: BSD-2-Clause */
/* The private data of a connect, an accept and a reject. */
#include "test/conformance/cases/cases.h"

enum {
	PRIVATE_SEED = 77
};

static const struct private_size {
	struct row row;
	DAT_COUNT size; /* or, if negative, the most that both providers allow */
} private_sizes[] = { { ROW("1"), 1 }, { ROW("33"), 33 }, { ROW("maximum"), -1 } };

/* Fills the buffer with the private data, and gives its size. */
static DAT_COUNT make_private_data(struct side *s, const struct private_size *row)
{
	DAT_COUNT own = s->provider_attr.max_private_data_size,
		  other = (DAT_COUNT)peer_swap(s, (uint64_t)own);
	DAT_COUNT size = row->size >= 0 ? row->size : own < other ? own : other;

	side_grow_buffer(s, (size_t)size);
	pattern_fill(s->buffer->bytes, (size_t)size, PRIVATE_SEED);
	return size;
}

/* The provider must have copied it during the call. */
static void spoil_private_data(struct side *s)
{
	memset(s->buffer->bytes, 0, s->buffer->size);
}

static void expect_private_data(const void *data, DAT_COUNT reported_size, DAT_COUNT size)
{
	expect_ge(reported_size, size); /* it may be padded */
	expect_pattern(data, (size_t)size, PRIVATE_SEED);
}

static DAT_CR_PARAM request_with_data(struct side *s, DAT_COUNT size, DAT_CR_HANDLE *cr)
{
	DAT_CR_PARAM param = { 0 };

	pair_listen(s);
	if (s->active) {
		must(side_connect(s, s->ep, DAT_TIMEOUT_INFINITE, size, s->buffer->bytes));
		spoil_private_data(s);
	} else {
		*cr = next_request(s);
		must(dat_cr_query(*cr, DAT_CR_FIELD_ALL, &param));
		expect_private_data(param.private_data, param.private_data_size, size);
	}
	return param;
}

TABLE(private_data, connect, private_sizes, PAIR, REQUIRED,
      "A connect's private data is copied during the call and arrives whole.",
      .cites = "ep_connect.private_data evd_wait.private_data_whole")
{
	DAT_CR_HANDLE cr = DAT_HANDLE_NULL;

	request_with_data(s, make_private_data(s, row), &cr);
	pair_accept(s, cr);
}

TABLE(private_data, accept, private_sizes, PAIR, REQUIRED,
      "An accept's private data reaches only the active side, and stays readable there.",
      .cites = "cr_accept.private_data evd_wait.private_data evd_wait.private_data_whole")
{
	DAT_COUNT size = make_private_data(s, row);
	DAT_CR_HANDLE cr = pair_request(s);

	if (!s->active)
		must(side_accept(s, cr, s->ep, size, s->buffer->bytes));
	spoil_private_data(s);

	DAT_CONNECTION_EVENT_DATA event = expect_established(s);

	pair_ping(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	if (s->active)
		expect_private_data(event.private_data, event.private_data_size, size);
	else
		expect_eq(event.private_data_size, 0);
}

TABLE(private_data, reject, private_sizes, PAIR, HEADERS,
      "A reject's private data arrives whole with PEER_REJECTED.")
{
	DAT_COUNT size = make_private_data(s, row);
	DAT_CR_HANDLE cr = pair_request(s);

	if (!s->active)
		must(dat_cr_reject(cr, size, s->buffer->bytes));
	spoil_private_data(s);
	if (s->active) {
		DAT_CONNECTION_EVENT_DATA event =
			expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);

		expect_private_data(event.private_data, event.private_data_size, size);
	}
}

CASE(private_data, reject_size, PAIR, ADVISED,
     "A reject's private data has the size that was given, or is padded to one size for all.")
{
	const DAT_COUNT given[] = { 1, at_most(20, s->provider_attr.max_private_data_size) };
	DAT_COUNT reported[] = { given[0], given[1] };

	for (size_t i = 0; i < ARRAY_SIZE(given); i++) {
		DAT_CR_HANDLE cr = pair_request(s);

		if (!s->active) {
			must(dat_cr_reject(cr, given[i], s->buffer->bytes));
			continue;
		}
		reported[i] =
			expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED).private_data_size;
		side_replace_ep(s, NULL);
	}
	expect(reported[0] == reported[1] || (reported[0] == given[0] && reported[1] == given[1]));
}

CASE(private_data, too_long, PAIR, REQUIRED,
     "Private data above the maximum gives INVALID_PARAMETER, and spares the EP and the request.",
     .cites = "evd_wait.private_data_limit", .needs = CONSUMER_EPS)
{
	DAT_COUNT size = s->provider_attr.max_private_data_size + 1;

	side_grow_buffer(s, (size_t)size);
	pair_listen(s);
	if (s->active)
		expect_status(side_connect(s, s->ep, patience(), size, s->buffer->bytes),
			      DAT_INVALID_PARAMETER);

	DAT_CR_HANDLE cr = pair_request(s);

	if (!s->active) {
		expect_status(side_accept(s, cr, s->ep, size, s->buffer->bytes),
			      DAT_INVALID_PARAMETER);
		expect_status(dat_cr_reject(cr, size, s->buffer->bytes), DAT_INVALID_PARAMETER);
	}
	pair_accept(s, cr);
}

CASE(private_data, own_buffer, PAIR, RELIED_ON,
     "A request's private data may be written to and passed back to the accept.",
     .cites = "mvapich2", .needs = CONSUMER_EPS)
{
	enum {
		SIZE = 40
	};
	DAT_CR_HANDLE cr = DAT_HANDLE_NULL;

	pattern_fill(s->buffer->bytes, SIZE, PRIVATE_SEED);

	DAT_CR_PARAM param = request_with_data(s, SIZE, &cr);

	if (!s->active) {
		pattern_fill(param.private_data, SIZE, PRIVATE_SEED + 1);
		must(side_accept(s, cr, s->ep, SIZE, param.private_data));
	}

	DAT_CONNECTION_EVENT_DATA event = expect_established(s);

	if (s->active)
		expect_pattern(event.private_data, SIZE, PRIVATE_SEED + 1);
}

CASE(private_data, in_no_other_event, PAIR, ADVISED,
     "Only the answer to a connect has private data: not a closing event, nor the ESTABLISHED of an EP that then accepts.")
{
	for (int round = 0; round < 2; round++) {
		DAT_CR_HANDLE cr = pair_request(s);

		if (!s->active)
			must(side_accept(s, cr, s->ep, 8, s->buffer->bytes));
		expect_eq(expect_established(s).private_data_size != 0, s->active);
		pair_ping(s);
		if (s->active)
			must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
		expect_eq(expect_disconnected(s).private_data_size, 0);
		must(dat_ep_reset(s->ep));
		s->active = !s->active;
	}
}
