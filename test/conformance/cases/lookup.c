/* SPDX-License-Identifier: BSD-2-Clause */
/* Lookups for datagrams: how they fail, what they leave, and what may be freed. */
#include "test/conformance/cases/cases.h"

static void expect_failed_lookup(const struct side *s, uint32_t number, DAT_IB_EXT_TYPE type)
{
	const DAT_EVENT event = expect_event(s->conn_evd, number);

	expect_same(event.event_data.connect_event_data.ep_handle, s->ep);
	expect_eq(extension_of(&event).type, type);
	expect_eq(extension_of(&event).status, DAT_IB_OP_ERR);
}

CASE(datagram, lookup_event, PAIR, HEADERS,
     "A lookup that succeeds says so, names the peer's address, and leaves its EP connected.", UD)
{
	side_use_datagrams(s);

	const DAT_IB_EXTENSION_EVENT_DATA found = pair_look_up(s);

	expect_eq(found.status, DAT_OP_SUCCESS);
	expect_state(s->ep, DAT_EP_STATE_CONNECTED);
	if (s->active)
		expect_address((const void *)&found.remote_ah.ia_addr, &s->contact);
}

CASE(datagram, lookup_timeout, PAIR, HEADERS,
     "Unanswered lookups give an error event each, and the last leaves the EP unconnected.", UD)
{
	side_use_datagrams(s);
	pair_listen(s);
	if (!s->active)
		return;
	for (uint32_t i = 1; i <= 2; i++)
		must(side_connect(s, s->ep, scaled(i * i * 100 * MILLISECOND), 0, NULL));
	for (int left = 1; left >= 0; left--) {
		expect_failed_lookup(s, DAT_IB_UD_CONNECTION_ERROR_EVENT, DAT_IB_UD_CONNECT_ERROR);
		expect_state(s->ep, DAT_EP_STATE_UNCONNECTED,
			     left ? DAT_EP_STATE_ACTIVE_CONNECTION_PENDING
				  : DAT_EP_STATE_UNCONNECTED);
	}
	must(ep_relink(s));
}

CASE(datagram, lookup_refused, PAIR, HEADERS,
     "A lookup that finds no listener gives the reject event, and spares what the EP had found.",
     UD)
{
	side_use_datagrams(s);

	const DAT_IB_ADDR_HANDLE peer = pair_look_up(s).remote_ah;

	free_qualifier(s);
	start_connect(s, s->ep);
	expect_failed_lookup(s, DAT_IB_UD_CONNECTION_REJECT_EVENT, DAT_IB_UD_CONNECT_REJECT);
	pair_datagram(s, s->active, peer, 8);
}

CASE(datagram, late_listener, SIDE, RELIED_ON,
     "A lookup arrives, once, if its PSP is created just after it.", UD, .cites = "dapl-tools")
{
	side_use_datagrams(s);
	free_qualifier(s);
	start_connect(s, s->ep);
	usleep(20 * MILLISECOND);
	must(listen_on(s, s->contact.qualifier));
	next_lookup_request(s);
	expect_quiet(s->cr_evd);
	expect_empty(s->conn_evd);
}

CASE(datagram, freed_while_pending, PAIR, HEADERS,
     "Freeing an EP ends its lookups, so that their timeouts raise nothing.", UD)
{
	const DAT_TIMEOUT timeout = scaled(100 * MILLISECOND);

	side_use_datagrams(s);
	pair_listen(s);
	if (!s->active)
		return;
	must(side_connect(s, s->ep, timeout, 0, NULL));
	must(dat_ep_free(s->ep));
	/* On a slow machine the timeout may have come first. */
	dat_evd_dequeue(s->conn_evd, &(DAT_EVENT){ 0 });
	usleep(timeout);
	expect_quiet(s->conn_evd);
}

CASE(datagram, bad_frees, PAIR, HEADERS,
     "A lookup's state and its handle are freed once, and only through their own EP.", UD)
{
	const DAT_EP_ATTR attr = datagram_attributes(s);
	DAT_EP_HANDLE connection = ep_new(s), other;

	side_use_datagrams(s);
	must(ep_create(s, &attr, &other));

	DAT_IB_EXTENSION_EVENT_DATA found = pair_look_up(s);

	peer_sync(s);
	expect_status(dat_ib_ud_cm_free(connection, found.context), DAT_INVALID_HANDLE);
	expect_status(dat_ib_ud_ah_free(connection, &found.remote_ah), DAT_INVALID_HANDLE);
	expect_status(dat_ib_ud_cm_free(s->pz, found.context), DAT_INVALID_HANDLE);
	expect_status(dat_ib_ud_cm_free(other, found.context), DAT_INVALID_PARAMETER);
	expect_status(dat_ib_ud_ah_free(s->ep, NULL), DAT_INVALID_PARAMETER);
	expect_status(dat_ib_post_send_ud(s->ep, 0, NULL, NULL, (DAT_DTO_COOKIE){ 0 }, 0),
		      DAT_INVALID_PARAMETER);
	for (int again = 0; again < 2; again++) {
		expect_status(dat_ib_ud_ah_free(s->ep, &found.remote_ah),
			      again ? DAT_INVALID_PARAMETER : DAT_SUCCESS);
		expect_status(dat_ib_ud_cm_free(s->ep, found.context),
			      again ? DAT_INVALID_PARAMETER : DAT_SUCCESS);
	}
}

CASE(datagram, wrong_kind_of_ep, PAIR, HEADERS,
     "An EP for connections cannot accept a lookup, and an EP for datagrams cannot post a send.",
     UD)
{
	DAT_EP_HANDLE connection = ep_new(s);

	side_use_datagrams(s);
	pair_listen(s);
	if (s->active) {
		start_connect(s, s->ep);
	} else {
		DAT_CR_HANDLE cr = next_lookup_request(s);

		expect_status(dat_cr_accept(cr, connection, 0, NULL), DAT_INVALID_HANDLE);
		must(dat_cr_accept(cr, s->ep, 0, NULL));
	}
	expect_lookup(s, s->active);
	expect_status(try_post(s, SEND, .length = 8), DAT_INVALID_HANDLE);
}

CASE(datagram, reserved_for_connections, SIDE, HEADERS,
     "An EP that is reserved for a connection keeps its service type, and takes no lookup.", UD)
{
	DAT_EP_HANDLE reserved = ep_new(s);

	must(dat_rsp_create(s->ia, free_qualifier(s), reserved, s->cr_evd,
			    &(DAT_RSP_HANDLE){ NULL }));
	expect_status(dat_ep_modify(reserved,
				    DAT_EP_FIELD_EP_ATTR_SERVICE_TYPE |
					    DAT_EP_FIELD_EP_ATTR_MAX_MESSAGE_SIZE,
				    &(DAT_EP_PARAM){ .ep_attr = datagram_attributes(s) }),
		      DAT_INVALID_STATE);
	side_use_datagrams(s);
	start_connect(s, s->ep);
	expect_failed_lookup(s, DAT_IB_UD_CONNECTION_REJECT_EVENT, DAT_IB_UD_CONNECT_REJECT);
	expect_state(reserved, DAT_EP_STATE_RESERVED);
}
