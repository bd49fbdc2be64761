/* SPDX-License-Identifier: BSD-2-Clause */
/* The IB extension for unreliable datagrams. A quiet fabric is taken to lose none. */
#include "test/conformance/cases/cases.h"

static size_t mtu_of(const struct side *s)
{
	const char *text = provider_attribute(&s->provider_attr, "DAT_IB_TRANSPORT_MTU");
	const size_t mtu = text ? strtoul(text, NULL, 10) : 0;

	expect_ge(mtu, SMALLEST_MTU);
	return mtu;
}

static DAT_IB_ADDR_HANDLE pair_address(struct side *s)
{
	side_use_datagrams(s);
	return pair_look_up(s).remote_ah;
}

static void expect_private_data(const DAT_EVENT *event, const char *text)
{
	const DAT_CONNECTION_EVENT_DATA *data = &event->event_data.connect_event_data;

	expect_ge(data->private_data_size, strlen(text) + 1);
	expect_bytes(data->private_data, text, strlen(text) + 1);
}

static const struct {
	struct row row;
	size_t length; /* or 1 more than the smallest MTU, for the real one */
} sizes[] = {
	{ ROW("empty"), 0 },
	{ ROW("1"), 1 },
	{ ROW("255"), 255 },
	{ ROW("mtu"), SMALLEST_MTU + 1 },
};

TABLE(datagram, size, sizes, PAIR, HEADERS,
      "A datagram arrives whole behind 40 bytes of routing header, in either direction.", UD)
{
	const size_t own = mtu_of(s), theirs = peer_swap(s, own);
	const size_t length = row->length <= SMALLEST_MTU ? row->length : MIN(own, theirs);
	DAT_EP_ATTR attr = datagram_attributes(s);

	attr.max_message_size = (DAT_SEG_LENGTH)own;
	side_replace_ep(s, &attr);

	const DAT_IB_ADDR_HANDLE peer = pair_look_up(s).remote_ah;

	pair_datagram(s, s->active, peer, length);
	pair_datagram(s, !s->active, peer, length);
}

CASE(datagram, ep_above_mtu, SIDE, HEADERS,
     "An EP whose largest datagram is above the MTU gives INVALID_PARAMETER.", UD)
{
	DAT_EP_ATTR attr = datagram_attributes(s);

	attr.max_message_size = (DAT_SEG_LENGTH)mtu_of(s) + 1;
	expect_status(ep_create(s, &attr, &(DAT_EP_HANDLE){ NULL }), DAT_INVALID_PARAMETER);
}

CASE(datagram, send_above_mtu, PAIR, HEADERS,
     "A datagram above the MTU is refused, and the EP goes on working.", UD)
{
	const DAT_IB_ADDR_HANDLE peer = pair_address(s);

	expect_status(send_datagram(s, peer, mtu_of(s) + 1, 0), DAT_LENGTH_ERROR,
		      DAT_INVALID_PARAMETER);
	pair_datagram(s, s->active, peer, 8);
}

CASE(datagram, gathered, PAIR, HEADERS,
     "A datagram is gathered from segments, and the routing header may have one of its own.", UD)
{
	DAT_IB_ADDR_HANDLE peer = pair_address(s);
	const size_t first = s->active ? 100 : ROUTING_HEADER, second = s->active ? 120 : 220;
	DAT_LMR_TRIPLET iov[] = { segment(s->buffer, 0, first), segment(s->buffer, KIB, second) };

	if (s->active) {
		pattern_fill(s->buffer->bytes, first, 1);
		pattern_fill(s->buffer->bytes + KIB, second, 2);
		peer_sync(s);
		must(dat_ib_post_send_ud(s->ep, 2, iov, &peer, (DAT_DTO_COOKIE){ .as_64 = 220 },
					 0));
		expect_datagram(s, SEND, 220);
	} else {
		post(s, RECV, .iov = iov, .segments = 2, .cookie = 220);
		peer_sync(s);
		expect_datagram(s, RECV, 220);
		expect_pattern(s->buffer->bytes + KIB, 100, 1);
		expect_pattern(s->buffer->bytes + KIB + 100, 120, 2);
	}
}

CASE(datagram, private_data, PAIR, RELIED_ON,
     "The active end's event has the accept's private data, and the passive end's the request's.",
     UD, .cites = "dapl-tools")
{
	char request[] = "the rank that asks", reply[] = "the answer, which is the longer one";

	side_use_datagrams(s);
	pair_listen(s);
	if (s->active) {
		must(side_connect(s, s->ep, patience(), sizeof(request), request));
	} else {
		DAT_CR_HANDLE cr = next_lookup_request(s);
		DAT_CR_PARAM param;

		must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
		expect_ge(param.private_data_size, sizeof(request));
		expect_bytes(param.private_data, request, sizeof(request));
		must(dat_cr_accept(cr, s->ep, sizeof(reply), reply));
	}

	const DAT_EVENT event = expect_lookup(s, s->active);

	expect_private_data(&event, s->active ? reply : request);
}

CASE(datagram, rejected, PAIR, HEADERS,
     "A rejected lookup gives the reject event with its private data, and the EP may try again.",
     UD)
{
	char reason[] = "not now";

	side_use_datagrams(s);
	pair_listen(s);
	if (s->active) {
		start_connect(s, s->ep);

		const DAT_EVENT event =
			expect_event(s->conn_evd, DAT_IB_UD_CONNECTION_REJECT_EVENT);

		expect_eq(extension_of(&event).type, DAT_IB_UD_CONNECT_REJECT);
		expect_private_data(&event, reason);
	} else {
		must(dat_cr_reject(next_lookup_request(s), sizeof(reason), reason));
	}
	pair_datagram(s, s->active, pair_look_up(s).remote_ah, 8);
}

CASE(datagram, no_listener, SIDE, RELIED_ON,
     "A lookup that finds no listener ends with one event, which has the request's private data.",
     UD, .cites = "dapl-tools")
{
	char request[] = "who asked";

	side_use_datagrams(s);
	free_qualifier(s);
	must(side_connect(s, s->ep, patience(), sizeof(request), request));

	const DAT_EVENT event = expect_event(s->conn_evd, DAT_IB_UD_CONNECTION_REJECT_EVENT,
					     DAT_IB_UD_CONNECTION_ERROR_EVENT);

	expect_private_data(&event, request);
	expect_quiet(s->conn_evd);
}

CASE(datagram, crossed_lookups, PAIR, RELIED_ON,
     "One EP makes many lookups in both roles at once, and each has its own event.", UD,
     .cites = "dapl-tools")
{
	enum {
		LOOKUPS = 8
	};
	unsigned seen[2] = { 0 };

	side_use_datagrams(s);
	side_listen(s);
	s->contact = pair_swap_contacts(s);
	for (uint8_t i = 0; i < (uint8_t)LOOKUPS; i++)
		must(side_connect(s, s->ep, patience(), sizeof(i), &i));
	for (int i = 0; i < LOOKUPS; i++) {
		DAT_CR_HANDLE cr = next_lookup_request(s);
		DAT_CR_PARAM param;

		must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
		must(dat_cr_accept(cr, s->ep, 1, param.private_data));
	}
	for (int i = 0; i < 2 * LOOKUPS; i++) {
		const DAT_EVENT event =
			expect_event(s->conn_evd, DAT_IB_UD_CONNECTION_EVENT_ESTABLISHED);
		const uint8_t *number = event.event_data.connect_event_data.private_data;

		expect_le(*number, LOOKUPS - 1);
		seen[extension_of(&event).type == DAT_IB_UD_REMOTE_AH] += 1U << *number;
	}
	expect_eq(seen[false], (1U << LOOKUPS) - 1);
	expect_eq(seen[true], (1U << LOOKUPS) - 1);
	peer_sync(s);
	expect_quiet(s->conn_evd);
}

CASE(datagram, two_destinations, PAIR, HEADERS,
     "Each handle leads to the EP that accepted its lookup.", UD)
{
	const DAT_IB_ADDR_HANDLE first = pair_address(s);
	const DAT_EP_ATTR attr = datagram_attributes(s);
	struct side other = *s;

	if (!s->active)
		must(ep_create(s, &attr, &other.ep));

	const DAT_IB_ADDR_HANDLE second = pair_look_up(&other).remote_ah;

	pair_datagram(s, s->active, first, 10);
	pair_datagram(&other, s->active, second, 20);
	pair_datagram(s, s->active, first, 30);
}

CASE(datagram, early_receive, PAIR, RELIED_ON,
     "A receive that was posted before any lookup takes a datagram.", UD, .cites = "dapl-tools")
{
	side_use_datagrams(s);
	post(s, RECV, .offset = KIB, .length = ROUTING_HEADER + 8, .cookie = 8);

	const DAT_IB_ADDR_HANDLE peer = pair_look_up(s).remote_ah;

	pattern_fill(s->buffer->bytes, 8, s->active);
	must(send_datagram(s, peer, 8, 0));
	expect_datagram(s, SEND, 8);
	expect_datagram(s, RECV, 8);
	expect_pattern(s->buffer->bytes + KIB + ROUTING_HEADER, 8, !s->active);
}

CASE(datagram, no_receive, PAIR, HEADERS,
     "A datagram that finds no receive is lost, its send succeeds, and both EPs go on working.", UD)
{
	const DAT_IB_ADDR_HANDLE peer = pair_address(s);

	if (s->active) {
		must(send_datagram(s, peer, 16, 0));
		expect_datagram(s, SEND, 16);
	}
	peer_sync(s);
	expect_quiet(s->recv_evd);
	pair_datagram(s, s->active, peer, 8);
}

CASE(datagram, suppressed, PAIR, RELIED_ON,
     "Suppressed datagrams give no event, and their slots come free with a later completion.",
     .needs = DATAGRAMS, .cites = "dapl-tools")
{
	const DAT_IB_ADDR_HANDLE peer = pair_address(s);

	for (int round = 0; round < 3; round++) {
		for (int i = 1; i < DEPTH; i++)
			must(send_datagram(s, peer, 8, DAT_COMPLETION_SUPPRESS_FLAG));
		must(send_datagram(s, peer, 9, 0));
		expect_datagram(s, SEND, 9);
	}
	expect_empty(s->request_evd);
}

static const struct {
	struct row row;
	enum op op;
} connected_requests[] = { { SEND_ROW }, { WRITE_ROW }, { READ_ROW } };

TABLE(datagram, refuses, connected_requests, PAIR, HEADERS,
      "A request that needs a connection is refused, and the EP goes on working.", UD)
{
	const DAT_IB_ADDR_HANDLE peer = pair_address(s);

	expect(try_post(s, row->op, .length = 8) != DAT_SUCCESS);
	pair_datagram(s, s->active, peer, 8);
}

CASE(datagram, on_connection, PAIR, HEADERS, "An EP for a connection refuses a datagram.", UD)
{
	const DAT_IB_ADDR_HANDLE peer = pair_address(s);

	s->ep = ep_new(s);
	pair_connect(s);
	expect(send_datagram(s, peer, 8, 0) != DAT_SUCCESS);
	pair_ping(s);
}

CASE(datagram, free_duplicate, PAIR, RELIED_ON,
     "The state and the handle of a second lookup of a peer are freed, and the first still works.",
     UD, .cites = "dapl-tools")
{
	const DAT_IB_ADDR_HANDLE first = pair_address(s);
	DAT_IB_EXTENSION_EVENT_DATA second = pair_look_up(s);

	must(dat_ib_ud_ah_free(s->ep, &second.remote_ah));
	must(dat_ib_ud_cm_free(s->ep, second.context));
	pair_datagram(s, s->active, first, 8);
	pair_datagram(s, !s->active, first, 8);
}

static const struct {
	struct row row;
	bool frees_handle;
} endings[] = { { ROW("with_handle"), false }, { ROW("after_handle"), true } };

TABLE(datagram, ep_free, endings, PAIR, RELIED_ON,
      "Freeing an EP frees what its lookups have left, so that its PZ can be freed.", UD,
      .cites = "dapl-tools")
{
	s->pz = pz_new(s);

	DAT_IB_ADDR_HANDLE peer = pair_address(s);

	peer_sync(s);
	if (row->frees_handle)
		must(dat_ib_ud_ah_free(s->ep, &peer));
	must(dat_ep_free(s->ep));
	must(dat_pz_free(s->pz));
}

CASE(datagram, disconnect, PAIR, RELIED_ON, "A disconnect succeeds, and gives no event.", UD,
     .cites = "dapl-tools")
{
	pair_address(s);
	peer_sync(s);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_DEFAULT));
	expect_quiet(s->conn_evd);
}

CASE(datagram, srq, PAIR, RELIED_ON, "An EP for datagrams takes its receives from an SRQ.",
     .needs = DATAGRAMS | SRQS, .cites = "dapl-tools")
{
	const DAT_EP_ATTR attr = datagram_attributes(s);
	DAT_LMR_TRIPLET room = segment(s->buffer, KIB, ROUTING_HEADER + 8);
	DAT_SRQ_HANDLE srq = srq_new(s, DEPTH);

	must(dat_ep_create_with_srq(s->ia, s->pz, s->recv_evd, s->request_evd, s->conn_evd, srq,
				    &attr, &s->ep));
	must(dat_srq_post_recv(srq, 1, &room, (DAT_DTO_COOKIE){ .as_64 = 8 }));
	pattern_fill(s->buffer->bytes, 8, s->active);
	must(send_datagram(s, pair_look_up(s).remote_ah, 8, 0));
	expect_datagram(s, RECV, 8);
	expect_pattern(s->buffer->bytes + KIB + ROUTING_HEADER, 8, !s->active);
}
