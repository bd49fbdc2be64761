/* SPDX-License-Identifier: BSD-2-Clause */
/* Public service points and connection requests. */
#include "test/conformance/cases/cases.h"

CASE(psp, query, SIDE, REQUIRED, "A query returns what the PSP was made with.",
     .cites = "psp_query.fields")
{
	DAT_PSP_PARAM param;

	memset(&param, BLANK, sizeof(param));
	side_listen(s);
	must(dat_psp_query(s->psp, DAT_PSP_FIELD_ALL, &param));
	expect_same(param.ia_handle, s->ia);
	expect_same(param.evd_handle, s->cr_evd);
	expect_eq(param.conn_qual, s->contact.qualifier);
	expect_eq(param.psp_flags, psp_flags(s));
}

CASE(psp, qualifier_in_use, SIDE, REQUIRED,
     "A qualifier that is taken, by this IA or another at its address, gives CONN_QUAL_IN_USE.",
     .cites = "psp_create.in_use")
{
	struct side other = { 0 };

	side_listen(s);
	side_open(&other);
	expect_status(listen_on(s, s->contact.qualifier), DAT_CONN_QUAL_IN_USE);
	if (feature_is_offered(s, IP_ADDRESSES))
		expect_status(listen_on(&other, s->contact.qualifier), DAT_CONN_QUAL_IN_USE);
	side_close(&other);
}

CASE(psp, any, PAIR, REQUIRED,
     "The qualifier that a provider picks is new, is no privileged port, and takes requests.",
     .cites = "psp_create_any.unused psp_create_any.unprivileged")
{
	listen_on_any(s);

	const DAT_CONN_QUAL first = s->contact.qualifier;

	listen_on_any(s);
	expect(s->contact.qualifier != first);
	expect(s->contact.qualifier >= IPPORT_RESERVED && first >= IPPORT_RESERVED);
	pair_connect(s);
}

CASE(psp, any_differs, PAIR, RELIED_ON,
     "The qualifiers that a provider picks work, and differ in and between processes of one address.",
     .cites = "open-mpi")
{
	listen_on_any(s);

	struct contact own = s->contact, other = pair_swap_contacts(s);

	expect(own.qualifier != other.qualifier ||
	       memcmp(&own.address.any, &other.address.any, sizeof(own.address.any)) != 0);
	listen_on_any(s);
	expect(s->contact.qualifier != own.qualifier);
	pair_connect(s);
}

static const struct {
	struct row row;
	DAT_CONN_QUAL base;
} qualifiers[] = {
	{ ROW("16_bits"), 15000 },
	{ ROW("22_bits"), 4000000 },
	{ ROW("64_bits"), UINT64_C(0xfedcba9876540000) },
};

TABLE(psp, qualifier, qualifiers, PAIR, RELIED_ON,
      "A qualifier is any 64-bit value, and a request reports it as it was given.",
      .cites = "any-program")
{
	DAT_CR_ARRIVAL_EVENT_DATA arrival = { 0 };

	if (!s->active)
		listen_near(s, row->base);
	pair_listen(s);
	if (s->active) {
		start_connect(s, s->ep);
	} else {
		arrival = expect_event(s->cr_evd, DAT_CONNECTION_REQUEST_EVENT)
				  .event_data.cr_arrival_event_data;
		expect_eq(arrival.conn_qual, s->contact.qualifier);
	}
	pair_accept(s, arrival.cr_handle);
}

CASE(psp, low_qualifier, SIDE, RELIED_ON, "A qualifier may be as low as a pid in a container.",
     .cites = "any-program")
{
	s->contact = side_contact(s);
	s->contact.qualifier = 1 + (DAT_CONN_QUAL)getpid() % 500;
	while (!expect_status(listen_on(s, s->contact.qualifier), DAT_SUCCESS,
			      DAT_CONN_QUAL_IN_USE))
		expect_le(++s->contact.qualifier, IPPORT_RESERVED - 1);
	connect_to_self(s);
}

CASE(psp, on_port_of_connect, PAIR, ADVISED,
     "The TCP port that a connect happened to get does not keep a PSP from that qualifier.")
{
	DAT_EP_PARAM param;

	/* Elsewhere, another program's connection may have the same port. */
	pair_enter_own_network(s);
	pair_connect(s);
	if (!pair_is_software_on_tcp(s))
		role_skip("the connection has no TCP socket of the provider's own");
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	if (s->active)
		must(listen_on(s, param.local_port_qual));
	pair_ping(s);
}

CASE(psp, dozens, SIDE, ADVISED,
     "Each of dozens of PSPs on one IA gets the requests for its qualifier.")
{
	struct contact contacts[40];

	for (size_t i = 0; i < ARRAY_SIZE(contacts); i++) {
		listen_on_any(s);
		contacts[i] = s->contact;
	}
	expect_quiet(s->cr_evd);
	for (size_t i = 0; i < ARRAY_SIZE(contacts); i++) {
		s->contact = contacts[i];
		start_connect(s, s->ep);

		const DAT_CR_ARRIVAL_EVENT_DATA arrival =
			expect_event(s->cr_evd, DAT_CONNECTION_REQUEST_EVENT)
				.event_data.cr_arrival_event_data;

		expect_eq(arrival.conn_qual, contacts[i].qualifier);
		must(dat_cr_reject(arrival.cr_handle, 0, NULL));
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
		must(dat_ep_reset(s->ep));
	}
}

CASE(psp, qualifier_reuse, PAIR, RELIED_ON,
     "A freed qualifier is usable at once, even just after a connection to it.",
     .cites = "any-program")
{
	pair_connect(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_reset(s->ep));
	if (!s->active) {
		must(dat_psp_free(s->psp));
		must(listen_on(s, s->contact.qualifier));
	}
	pair_connect(s);
}

CASE(psp, free_spares_request, PAIR, REQUIRED,
     "A pending request can be accepted after its PSP is freed.", .cites = "psp_free.spares")
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (!s->active)
		must(dat_psp_free(s->psp));
	pair_accept(s, cr);
	pair_ping(s);
}

CASE(psp, free_spares_connection, CONNECTED, REQUIRED,
     "Freeing a PSP spares the connections made through it.", .cites = "psp_free.spares")
{
	if (!s->active)
		must(dat_psp_free(s->psp));
	pair_ping(s);
	expect_quiet(s->conn_evd);
}

CASE(psp, no_listener, PAIR, REQUIRED,
     "A connect to a qualifier on which nobody listens gives NON_PEER_REJECTED.",
     .cites = "ep_connect.no_listener psp_free.refuses")
{
	if (!s->active) {
		side_listen(s);
		must(dat_psp_free(s->psp));
	}
	pair_listen(s);
	if (s->active) {
		start_connect(s, s->ep);
		expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	}
}

CASE(psp, late_listener, SIDE, RELIED_ON, "A connect succeeds if the PSP is created just after it.",
     .cites = "dapl-tools")
{
	DAT_EP_HANDLE other = ep_new(s);

	free_qualifier(s);
	start_connect(s, s->ep);
	usleep(5 * MILLISECOND); /* long enough for the first attempt to be refused */
	must(listen_on(s, s->contact.qualifier));
	must(side_accept(s, next_request(s), other, 0, NULL));
	expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
}

CASE(psp, backlog, PAIR, REQUIRED,
     "As many requests wait as the EVD holds, and one more gives NON_PEER_REJECTED.",
     .cites = "psp_create.backlog ep_connect.backlog")
{
	DAT_EVD_PARAM param;

	s->cr_evd = evd_new(s, 4, DAT_EVD_CR_FLAG);
	must(dat_evd_query(s->cr_evd, DAT_EVD_FIELD_ALL, &param));
	pair_listen(s);

	uint64_t peer_length = peer_swap(s, (uint64_t)param.evd_qlen);

	if (s->active) {
		if (peer_length >= EVD_LENGTH)
			role_skip("the provider makes no EVD short enough to fill");
		for (uint64_t i = 0; i <= peer_length; i++)
			start_connect(s, ep_new(s));
		expect_event(s->conn_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
		expect_quiet(s->conn_evd);
	}
	peer_sync(s);
	for (DAT_COUNT i = 0; !s->active && i < param.evd_qlen; i++)
		next_request(s);
}

CASE(cr, arrival, PAIR, REQUIRED,
     "A request names its PSP, its qualifier and the addresses at both ends.",
     .cites = "psp_create.requests cr_query.fields evd_dequeue.request")
{
	side_listen(s);

	struct contact own = s->contact, other = pair_swap_contacts(s);
	DAT_CR_PARAM param;

	if (s->active) {
		s->contact = other;
		start_connect(s, s->ep);
		return;
	}

	DAT_CR_ARRIVAL_EVENT_DATA arrival = expect_event(s->cr_evd, DAT_CONNECTION_REQUEST_EVENT)
						    .event_data.cr_arrival_event_data;

	expect_same(arrival.sp_handle.psp_handle, s->psp);
	expect_eq(arrival.conn_qual, own.qualifier);
	expect_eq(arrival.truncate_flag, DAT_FALSE);
	expect_address(arrival.local_ia_address_ptr, &own);
	memset(&param, BLANK, sizeof(param));
	must(dat_cr_query(arrival.cr_handle, DAT_CR_FIELD_ALL, &param));
	expect_address(param.remote_ia_address_ptr, &other);
	expect_eq(param.local_ep_handle == DAT_HANDLE_NULL, feature_is_offered(s, CONSUMER_EPS));
}

CASE(cr, accept_destroys, PAIR, REQUIRED, "An accept destroys the request.",
     .cites = "cr_accept.destroys cr_accept.establishes ep_connect.established")
{
	DAT_CR_HANDLE cr = pair_request(s);

	pair_accept(s, cr);
	if (!s->active)
		expect_status(dat_cr_reject(cr, 0, NULL), DAT_INVALID_HANDLE);
	pair_ping(s);
}

CASE(cr, reject, PAIR, REQUIRED,
     "A reject gives the requester PEER_REJECTED, once, and the rejecter no event.",
     .cites = "cr_reject.rejects cr_reject.destroys ep_connect.rejected")
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (s->active) {
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
	} else {
		must(dat_cr_reject(cr, 0, NULL));
		expect_status(dat_cr_reject(cr, 0, NULL), DAT_INVALID_HANDLE);
	}
	expect_quiet(s->conn_evd);
	expect_empty(s->cr_evd);
}

CASE(cr, accept_too_late, PAIR, REQUIRED,
     "Accepting a request whose requester has given up gives ACCEPT_COMPLETION_ERROR.",
     .cites = "cr_accept.completion_error")
{
	DAT_CR_HANDLE cr = pair_request(s);
	/* An iWARP device cannot take a request back. It can only hang up on the answer. */
	const bool still_asks = peer_swap(s, fabric_is(s, "iWARP"));

	if (s->active)
		must(dat_ep_free(s->ep));
	peer_sync(s);
	if (s->active)
		return;
	post_many(s, RECV, 2, 8);
	expect_quiet(s->conn_evd);
	must(side_accept(s, cr, s->ep, 0, NULL));
	if (!still_asks)
		expect_connection(s, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	else if (expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR,
			      DAT_CONNECTION_EVENT_ESTABLISHED)
			 .event_number == DAT_CONNECTION_EVENT_ESTABLISHED)
		expect_closed(s);
	expect_flushed(s, RECV, 0);
	expect_flushed(s, RECV, 1);
}

CASE(cr, found_by_polling, PAIR, RELIED_ON, "A request arrives for a consumer that never waits.",
     .cites = "open-mpi")
{
	DAT_EVENT event = { 0 };

	pair_listen(s);
	if (s->active)
		start_connect(s, s->ep);
	else
		expect_eventually(dat_evd_dequeue(s->cr_evd, &event) == DAT_SUCCESS);
	pair_accept(s, event.event_data.cr_arrival_event_data.cr_handle);
}

CASE(psp, qualifiers_apart, SIDE, ADVISED,
     "Qualifiers that differ only above their low 16 bits are not the same one.",
     .needs = IP_ADDRESSES)
{
	size_t apart = 0;

	side_listen(s);
	/* Any one of them may be another program's. */
	for (DAT_CONN_QUAL high = 1; high <= 4; high++)
		apart += expect_status(listen_on(s, s->contact.qualifier + (high << 16)),
				       DAT_SUCCESS, DAT_CONN_QUAL_IN_USE);
	expect_ge(apart, 1);
}

CASE(psp, qualifier_reuse_under_connection, CONNECTED, RELIED_ON,
     "A freed qualifier is usable at once, though a connection that came through it goes on.",
     .cites = "any-program")
{
	if (!s->active) {
		must(dat_psp_free(s->psp));
		must(listen_on(s, s->contact.qualifier));
	}
	pair_ping(s);
}

CASE(psp, hundreds_in_turn, PAIR, REQUIRED,
     "One PSP takes hundreds of requests, one after another.", .cites = "psp_create.requests")
{
	role_allow_time(2);
	pair_listen(s);
	for (int i = 0; i < 270; i++) {
		if (!s->active) {
			must(dat_cr_reject(next_request(s), 0, NULL));
			continue;
		}
		start_connect(s, s->ep);
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
		side_replace_ep(s, NULL);
	}
}
