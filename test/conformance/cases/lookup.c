/* SPDX-License-Identifier: BSD-2-Clause */
/* Lookups for datagrams: how they fail, what they leave, and what may be freed. */
#include "test/conformance/cases/cases.h"

/* Gives the private data. */
static const void *expect_failed_lookup(const struct side *s, uint32_t number, DAT_IB_EXT_TYPE type)
{
	const DAT_EVENT event = expect_event(s->conn_evd, number);

	expect_same(event.event_data.connect_event_data.ep_handle, s->ep);
	expect_eq(extension_of(&event).type, type);
	expect_eq(extension_of(&event).status, DAT_IB_OP_ERR);
	return event.event_data.connect_event_data.private_data;
}

static void look_up_nobody(struct side *s)
{
	free_qualifier(s);
	start_connect(s, s->ep);
	expect_failed_lookup(s, DAT_IB_UD_CONNECTION_REJECT_EVENT, DAT_IB_UD_CONNECT_REJECT);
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

CASE(datagram, borrowed_handle, PAIR, HEADERS,
     "Any EP of the same PZ may send with a handle, and is then connected. No other may.", UD)
{
	side_use_datagrams(s);

	DAT_IB_ADDR_HANDLE peer = pair_look_up(s).remote_ah;
	const DAT_EP_ATTR attr = datagram_attributes(s);
	struct side borrower = *s, stranger = *s;

	stranger.pz = pz_new(s);
	must(ep_create(&stranger, &attr, &stranger.ep));
	expect_status(dat_ib_post_send_ud(stranger.ep, 0, NULL, &peer, (DAT_DTO_COOKIE){ 0 }, 0),
		      DAT_INVALID_PARAMETER);
	if (s->active)
		must(ep_create(s, &attr, &borrower.ep));
	pair_datagram(&borrower, s->active, peer, 8);
	expect_state(borrower.ep, DAT_EP_STATE_CONNECTED);
}

CASE(datagram, providers_ep, PAIR, HEADERS,
     "The EP that a provider makes for a lookup is one for datagrams.",
     .needs = DATAGRAMS | PROVIDER_EPS)
{
	DAT_CR_PARAM request;
	DAT_EP_PARAM param;

	side_use_datagrams(s);
	if (!s->active)
		must(dat_psp_create(s->ia, free_qualifier(s), s->cr_evd, DAT_PSP_PROVIDER_FLAG,
				    &s->psp));
	pair_share_contact(s);
	if (s->active) {
		start_connect(s, s->ep);
	} else {
		DAT_CR_HANDLE cr = next_lookup_request(s);

		must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &request));
		s->ep = request.local_ep_handle;
		must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
		expect_eq(param.ep_attr.service_type, DAT_IB_SERVICE_TYPE_UD);
		must(ep_relink(s));
		must(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
	}

	const DAT_EVENT event = expect_lookup(s, s->active);

	pair_datagram(s, s->active, extension_of(&event).remote_ah, 8);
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

static const struct {
	struct row row;
	bool accepts;
} answers[] = { { ROW("accept"), true }, { ROW("reject"), false } };

TABLE(datagram, late_answer, answers, PAIR, HEADERS,
      "An answer to a lookup that has timed out raises no second event.", UD)
{
	side_use_datagrams(s);
	pair_listen(s);
	if (s->active) {
		must(side_connect(s, s->ep, scaled(200 * MILLISECOND), 0, NULL));
		expect_failed_lookup(s, DAT_IB_UD_CONNECTION_ERROR_EVENT, DAT_IB_UD_CONNECT_ERROR);
		peer_sync(s);
	} else {
		DAT_CR_HANDLE cr = next_lookup_request(s);

		peer_sync(s);
		must(row->accepts ? dat_cr_accept(cr, s->ep, 0, NULL) : dat_cr_reject(cr, 0, NULL));
	}
	peer_sync(s);
	if (s->active) {
		expect_quiet(s->conn_evd);
		expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
	}
}

CASE(datagram, modified_after_failure, PAIR, HEADERS,
     "An EP whose only lookup has failed may move to other EVDs, and uses those.", UD)
{
	side_use_datagrams(s);
	look_up_nobody(s);

	struct side moved = side_beside(s);

	moved.ep = s->ep;
	must(ep_relink(&moved));

	const DAT_IB_ADDR_HANDLE peer = pair_look_up(&moved).remote_ah;

	pair_datagram(&moved, s->active, peer, 8);
	expect_empty(s->conn_evd);
}

CASE(datagram, bad_key, PAIR, HEADERS,
     "A datagram that fails on the device ends the EP and its lookups. After a reset it works again.",
     UD)
{
	char request[] = "still pending";

	side_use_datagrams(s);

	DAT_IB_EXTENSION_EVENT_DATA found = pair_look_up(s);

	if (s->active)
		must(side_connect(s, s->ep, patience(), sizeof(request), request));
	else
		next_lookup_request(s);
	peer_sync(s);
	if (s->active) {
		DAT_LMR_TRIPLET beyond = segment(s->buffer, 0, SMALLEST_MTU);

		beyond.virtual_address += BUFFER_SIZE;
		if (dat_ib_post_send_ud(s->ep, 1, &beyond, &found.remote_ah, (DAT_DTO_COOKIE){ 0 },
					0) != DAT_SUCCESS)
			role_skip("the provider refuses a bad segment at the post");

		const DAT_EVENT failure = expect_event(s->request_evd, DAT_IB_DTO_EVENT);

		check_dto_status(&failure,
				 ANY_OF(DAT_DTO_ERR_LOCAL_PROTECTION, DAT_DTO_ERR_FLUSHED));
		expect_bytes(expect_failed_lookup(s, DAT_IB_UD_CONNECTION_ERROR_EVENT,
						  DAT_IB_UD_CONNECT_ERROR),
			     request, sizeof(request));
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
		must(dat_ib_ud_cm_free(s->ep, found.context));
		must(dat_ep_reset(s->ep));
		look_up_nobody(s);
		expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
	}
	pair_datagram(s, !s->active, pair_look_up(s).remote_ah, 8);
}

CASE(datagram, lookup_refused, PAIR, HEADERS,
     "A lookup that finds no listener gives the reject event, and spares what the EP had found.",
     UD)
{
	side_use_datagrams(s);

	const DAT_IB_ADDR_HANDLE peer = pair_look_up(s).remote_ah;

	look_up_nobody(s);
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
     "Freeing an EP ends its lookups in silence, and their timeouts raise nothing.", UD)
{
	const DAT_TIMEOUT timeout = scaled(100 * MILLISECOND);

	side_use_datagrams(s);
	pair_listen(s);
	if (!s->active)
		return;
	start_connect(s, s->ep);
	side_use_datagrams(s);
	expect_empty(s->conn_evd);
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
