/* SPDX-License-Identifier: BSD-2-Clause */
/* The other ways to a connection: RSPs, CSPs, the provider's EPs, handoff and duplicates. */
#include "test/conformance/cases/cases.h"

static DAT_CR_PARAM query_request(DAT_CR_HANDLE cr)
{
	DAT_CR_PARAM param;

	must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	return param;
}

/* The active role connects with private data; the passive one gets the request at that point. */
static DAT_CR_HANDLE request_at(struct side *s, DAT_HANDLE service_point)
{
	pair_share_contact(s);
	if (s->active) {
		must(side_connect(s, s->ep, DAT_TIMEOUT_INFINITE, sizeof("hello"), "hello"));
		return DAT_HANDLE_NULL;
	}

	DAT_CR_ARRIVAL_EVENT_DATA arrival = expect_event(s->cr_evd, DAT_CONNECTION_REQUEST_EVENT)
						    .event_data.cr_arrival_event_data;

	expect_same(arrival.sp_handle.psp_handle, service_point);
	expect_eq(arrival.conn_qual, s->contact.qualifier);
	expect_bytes(query_request(arrival.cr_handle).private_data, "hello", sizeof("hello"));
	return arrival.cr_handle;
}

static DAT_RSP_HANDLE reserve(struct side *s)
{
	DAT_RSP_HANDLE rsp;

	must(dat_rsp_create(s->ia, free_qualifier(s), s->ep, s->cr_evd, &rsp));
	expect_state(s->ep, DAT_EP_STATE_RESERVED);
	return rsp;
}

static void accept_with_own_ep(struct side *s, DAT_CR_HANDLE cr)
{
	if (!s->active)
		must(dat_cr_accept(cr, DAT_HANDLE_NULL, 0, NULL));
	expect_established(s);
	pair_ping(s);
}

CASE(rsp, query, SIDE, REQUIRED, "A query returns what the RSP was made with.",
     .cites = "rsp_query.fields")
{
	DAT_RSP_PARAM param = { 0 };

	must(dat_rsp_query(reserve(s), DAT_RSP_FIELD_ALL, &param));
	expect_same(param.ia_handle, s->ia);
	expect_same(param.evd_handle, s->cr_evd);
	expect_same(param.ep_handle, s->ep);
	expect_eq(param.conn_qual, s->contact.qualifier);
}

CASE(rsp, free_unused, PAIR, REQUIRED,
     "Freeing an unused RSP releases its EP, its EVD and its qualifier.",
     .cites = "rsp_free.releases")
{
	DAT_RSP_HANDLE rsp = reserve(s);

	expect_status(dat_evd_free(s->cr_evd), DAT_INVALID_STATE);
	expect_status(listen_on(s, s->contact.qualifier), DAT_CONN_QUAL_IN_USE);
	must(dat_rsp_free(rsp));
	expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
	must(listen_on(s, s->contact.qualifier));
	pair_connect(s);
}

CASE(rsp, ep_knows_requester, PAIR, ADVISED,
     "While its request is pending, an RSP's EP reports the requester's address and its own qualifier.")
{
	DAT_RSP_HANDLE rsp = s->active ? DAT_HANDLE_NULL : reserve(s);
	DAT_CR_HANDLE cr = request_at(s, rsp);
	const DAT_CONN_QUAL qualifier = s->contact.qualifier;

	s->contact = side_contact(s);

	const struct contact requester = pair_swap_contacts(s);
	DAT_EP_PARAM param;

	if (s->active)
		return;
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_address(param.remote_ia_address_ptr, &requester);
	expect_eq(param.remote_port_qual, query_request(cr).remote_port_qual);
	expect_eq(param.local_port_qual, qualifier);
}

CASE(rsp, accept, PAIR, REQUIRED,
     "An RSP's request names its EP, which is pending, and is accepted with a null handle.",
     .cites = "rsp_create.pending cr_accept.own_ep")
{
	DAT_RSP_HANDLE rsp = s->active ? DAT_HANDLE_NULL : reserve(s);
	DAT_CR_HANDLE cr = request_at(s, rsp);

	if (!s->active) {
		expect_same(query_request(cr).local_ep_handle, s->ep);
		expect_state(s->ep, DAT_EP_STATE_PASSIVE_CONNECTION_PENDING);
	}
	accept_with_own_ep(s, cr);
	if (!s->active)
		must(dat_rsp_free(rsp));
	pair_ping(s);
}

CASE(rsp, reject, PAIR, REQUIRED, "Rejecting an RSP's request makes its EP unconnected and usable.",
     .cites = "cr_reject.reserved_ep")
{
	DAT_CR_HANDLE cr = request_at(s, s->active ? DAT_HANDLE_NULL : reserve(s));

	if (s->active) {
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
		must(dat_ep_reset(s->ep));
	} else {
		must(dat_cr_reject(cr, 0, NULL));
	}
	expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
	pair_connect(s);
}

CASE(rsp, one_request, PAIR, REQUIRED, "An RSP yields one request, and refuses a second.",
     .cites = "rsp_create.one")
{
	DAT_CR_HANDLE cr = request_at(s, s->active ? DAT_HANDLE_NULL : reserve(s));
	struct side second = *s;

	peer_sync(s);
	if (s->active) {
		second.ep = ep_new(s);
		start_connect(s, second.ep);
		expect_connection(&second, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	}
	peer_sync(s);
	expect_empty(s->cr_evd);
	accept_with_own_ep(s, cr);
}

CASE(rsp, free_spares_request, PAIR, REQUIRED,
     "A pending request keeps its EP after its RSP is freed.", .cites = "rsp_free.spares")
{
	DAT_RSP_HANDLE rsp = s->active ? DAT_HANDLE_NULL : reserve(s);
	DAT_CR_HANDLE cr = request_at(s, rsp);

	if (!s->active)
		must(dat_rsp_free(rsp));
	accept_with_own_ep(s, cr);
}

CASE(rsp, qualifier_in_use, SIDE, REQUIRED,
     "An RSP on a qualifier that is taken gives CONN_QUAL_IN_USE, and spares the EP.",
     .cites = "rsp_create.in_use")
{
	DAT_RSP_HANDLE rsp;

	side_listen(s);
	expect_status(dat_rsp_create(s->ia, s->contact.qualifier, s->ep, s->cr_evd, &rsp),
		      DAT_CONN_QUAL_IN_USE);
	expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
}

CASE(rsp, free_refuses, PAIR, REQUIRED,
     "A connect to an RSP that was freed gives NON_PEER_REJECTED.", .cites = "rsp_free.refuses")
{
	must(dat_rsp_free(reserve(s)));
	pair_share_contact(s);
	if (s->active) {
		start_connect(s, s->ep);
		expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	}
}

CASE(rsp, provider_ep, PAIR, REQUIRED,
     "An RSP that is given no EP yields one request, with an EP that the provider makes.",
     .cites = "rsp_create.provider_ep rsp_create.one")
{
	DAT_RSP_HANDLE rsp;

	must(dat_rsp_create(s->ia, free_qualifier(s), DAT_HANDLE_NULL, s->cr_evd, &rsp));

	DAT_CR_HANDLE cr = request_at(s, rsp);

	if (!s->active) {
		s->ep = query_request(cr).local_ep_handle;
		must(ep_relink(s));
	}
	accept_with_own_ep(s, cr);
	if (s->active) {
		s->ep = ep_new(s);
		start_connect(s, s->ep);
		expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	}
}

/* The passive role gets a request with an EP that the provider made, as s->ep. */
static DAT_CR_HANDLE request_with_ep(struct side *s)
{
	must(dat_psp_create(s->ia, free_qualifier(s), s->cr_evd, DAT_PSP_PROVIDER_FLAG, &s->psp));

	DAT_CR_HANDLE cr = request_at(s, s->psp);

	if (!s->active)
		s->ep = query_request(cr).local_ep_handle;
	return cr;
}

CASE(psp, provider_ep, PAIR, OPTIONAL,
     "An EP that the provider makes is tentative and has no PZ or EVDs; given those, it is accepted.",
     .needs = PROVIDER_EPS, .cites = "psp_create.provider_ep cr_query.local_ep")
{
	DAT_CR_HANDLE cr = request_with_ep(s);
	DAT_PSP_PARAM psp_param;
	DAT_EP_PARAM param;

	must(dat_psp_query(s->psp, DAT_PSP_FIELD_ALL, &psp_param));
	expect_eq(psp_param.psp_flags, DAT_PSP_PROVIDER_FLAG);
	if (!s->active) {
		must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
		expect_state(s->ep, DAT_EP_STATE_TENTATIVE_CONNECTION_PENDING,
			     DAT_EP_STATE_UNCONFIGURED_TENTATIVE);
		expect(!param.pz_handle && !param.recv_evd_handle && !param.request_evd_handle &&
		       !param.connect_evd_handle);
		must(ep_relink(s));
	}
	accept_with_own_ep(s, cr);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_free(s->ep));
}

CASE(psp, provider_ep_matches, PAIR, OPTIONAL,
     "An EP that the provider makes serves as many reads as its requester may have outstanding.",
     .needs = PROVIDER_EPS, .cites = "psp_create.matches")
{
	const DAT_COUNT most =
		at_most(s->ia_attr.max_rdma_read_per_ep_out, s->ia_attr.max_rdma_read_per_ep_in);
	DAT_EP_PARAM param = { .ep_attr = ep_attributes(s) };
	const DAT_COUNT reads = at_most(at_most(13, most), (DAT_COUNT)peer_swap(s, (uint64_t)most));

	param.ep_attr.max_rdma_read_out = param.ep_attr.max_rdma_read_in = reads;
	side_replace_ep(s, &param.ep_attr);
	request_with_ep(s);
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_ge(param.ep_attr.max_rdma_read_in, reads);
	expect_le(param.ep_attr.max_rdma_read_out, reads);
}

CASE(psp, provider_ep_holds_back, PAIR, ADVISED,
     "An EP that the provider makes has no more reads outstanding than its requester serves, though that is few.",
     .needs = PROVIDER_EPS)
{
	DAT_EP_PARAM param = { .ep_attr = ep_attributes(s) };

	param.ep_attr.max_rdma_read_out = param.ep_attr.max_rdma_read_in = 1;
	side_replace_ep(s, &param.ep_attr);

	DAT_CR_HANDLE cr = request_with_ep(s);

	if (!s->active)
		must(ep_relink(s));
	accept_with_own_ep(s, cr);
	if (pair_is_software_on_tcp(s))
		role_skip("software on TCP may use MPA's IRD to say what it is");
	must(dat_ep_query(s->ep, DAT_EP_FIELD_ALL, &param));
	expect_eq(param.ep_attr.max_rdma_read_out, 1);
	peer_sync(s);
}

CASE(psp, provider_ep_rejected, PAIR, ADVISED,
     "Rejecting a request frees the EP that the provider made for it.", .needs = PROVIDER_EPS)
{
	DAT_CR_HANDLE cr = request_with_ep(s);

	if (s->active) {
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
	} else {
		must(dat_cr_reject(cr, 0, NULL));
		expect_status(dat_ep_free(s->ep), DAT_INVALID_HANDLE);
	}
}

CASE(csp, query, SIDE, HEADERS, "A query returns the CSP's IA, EVD, protocol, address and port.")
{
	DAT_CSP_PARAM param = { 0 };
	DAT_CSP_HANDLE csp;

	free_qualifier(s);
	must(csp_create(s, SOCK_STREAM, &csp));
	must(dat_csp_query(csp, DAT_CSP_FIELD_ALL, &param));
	expect_same(param.ia_handle, s->ia);
	expect_same(param.evd_handle, s->cr_evd);
	expect(param.comm && param.comm->type == SOCK_STREAM);
	expect_address(param.address_ptr, &s->contact);
	expect_eq(ntohs(((struct sockaddr_in *)(void *)param.address_ptr)->sin_port),
		  s->contact.qualifier);
}

CASE(csp, port_in_use, SIDE, HEADERS, "A CSP holds its port and its EVD until it is freed.")
{
	DAT_CSP_HANDLE csp, second;

	free_qualifier(s);
	must(csp_create(s, SOCK_STREAM, &csp));
	expect_status(csp_create(s, SOCK_STREAM, &second), DAT_PORT_IN_USE, DAT_CONN_QUAL_IN_USE);
	expect_status(dat_evd_free(s->cr_evd), DAT_INVALID_STATE);
	must(dat_csp_free(csp));
	must(csp_create(s, SOCK_STREAM, &second));
}

CASE(csp, other_protocol, SIDE, HEADERS, "A CSP for an unknown kind of socket is refused.")
{
	DAT_CSP_HANDLE csp;

	free_qualifier(s);
	expect_status(csp_create(s, 99, &csp), DAT_COMM_NOT_SUPPORTED, DAT_INVALID_PARAMETER);
}

CASE(csp, mismatched_comm, SIDE, HEADERS,
     "A CSP is refused if its protocol is not for streams, or its domain not that of its address.")
{
	free_qualifier(s);

	struct contact contact = with_port(s->contact);
	DAT_COMM comms[] = { { contact.address.any.sa_family, SOCK_STREAM, IPPROTO_UDP },
			     { AF_UNIX, SOCK_STREAM, 0 } };
	DAT_CSP_HANDLE csp;

	for (size_t i = 0; i < ARRAY_SIZE(comms); i++)
		expect_status(
			dat_csp_create(s->ia, &comms[i], &contact.address.any, s->cr_evd, &csp),
			DAT_COMM_NOT_SUPPORTED, DAT_INVALID_PARAMETER);
}

CASE(csp, as_a_socket, SIDE, HEADERS,
     "A CSP may name TCP as its protocol, and the wildcard as its address.", .needs = IP_ADDRESSES)
{
	const struct contact wildcard = { .address.any.sa_family =
						  side_contact(s).address.any.sa_family,
					  .qualifier = free_qualifier(s) };
	struct contact contact = with_port(wildcard);
	DAT_COMM comm = { contact.address.any.sa_family, SOCK_STREAM, IPPROTO_TCP };

	must(dat_csp_create(s->ia, &comm, &contact.address.any, s->cr_evd,
			    &(DAT_CSP_HANDLE){ NULL }));
	start_connect(s, s->ep);
	expect(next_request(s) != DAT_HANDLE_NULL);
}

CASE(csp, stray_mask, SIDE, HEADERS,
     "A strict provider refuses a query whose mask has a bit that names no field of a CSP.")
{
	DAT_CSP_PARAM param;

	if (feature_is_offered(s, LENIENCY))
		role_skip("the provider does not claim to be strict");
	expect_status(
		dat_csp_query(object_new(s, DAT_HANDLE_TYPE_CSP), DAT_CSP_FIELD_ALL + 1, &param),
		DAT_INVALID_PARAMETER);
}

CASE(csp, foreign_address, SIDE, HEADERS, "A CSP on an address that is not the IA's is refused.",
     .needs = IP_ADDRESSES)
{
	DAT_CSP_HANDLE csp;

	free_qualifier(s);
	if (s->contact.address.any.sa_family == AF_INET)
		s->contact.address.ipv4.sin_addr.s_addr ^= htonl(0x00ff00ff);
	else
		s->contact.address.ipv6.sin6_addr.s6_addr[14] ^= 0xff;
	expect_status(csp_create(s, SOCK_STREAM, &csp), DAT_INVALID_ADDRESS, DAT_INVALID_PARAMETER);
}

CASE(csp, common_connect, PAIR, HEADERS,
     "A common connect reaches the CSP at its address's port, with its private data.")
{
	DAT_CR_ARRIVAL_EVENT_DATA arrival = { 0 };
	DAT_CSP_HANDLE csp;

	free_qualifier(s);
	must(csp_create(s, SOCK_STREAM, &csp));
	pair_share_contact(s);
	s->contact = with_port(s->contact);
	if (s->active) {
		must(dat_ep_common_connect(s->ep, &s->contact.address.any, DAT_TIMEOUT_INFINITE, 3,
					   "hi"));
	} else {
		arrival = expect_event(s->cr_evd, DAT_CONNECTION_REQUEST_EVENT)
				  .event_data.cr_arrival_event_data;
		expect_same(arrival.sp_handle.csp_handle, csp);
		expect_bytes(query_request(arrival.cr_handle).private_data, "hi", 3);
	}
	pair_accept(s, arrival.cr_handle);
	pair_ping(s);
}

static const struct {
	struct row row;
	bool reserved;
} heirs[] = { { ROW("psp"), false }, { ROW("rsp"), true } };

TABLE(cr, handoff, heirs, PAIR, REQUIRED,
      "A handoff destroys the request, and another service point gets one with the same data.",
      .cites = "cr_handoff.moves cr_handoff.destroys")
{
	side_listen(s);

	DAT_CR_HANDLE cr = request_at(s, s->psp);

	if (!s->active) {
		s->cr_evd = evd_new(s, EVD_LENGTH, DAT_EVD_CR_FLAG);
		if (row->reserved)
			reserve(s);
		else
			side_listen(s);
		must(dat_cr_handoff(cr, s->contact.qualifier));
		expect_status(dat_cr_reject(cr, 0, NULL), DAT_INVALID_HANDLE);

		DAT_CR_ARRIVAL_EVENT_DATA arrival =
			expect_event(s->cr_evd, DAT_CONNECTION_REQUEST_EVENT)
				.event_data.cr_arrival_event_data;

		cr = arrival.cr_handle;
		expect_eq(arrival.conn_qual, s->contact.qualifier);
		expect_bytes(query_request(cr).private_data, "hello", sizeof("hello"));
	}
	if (row->reserved)
		accept_with_own_ep(s, cr);
	else
		pair_accept(s, cr);
}

CASE(cr, handoff_to_nobody, PAIR, REQUIRED,
     "A handoff to a qualifier with no service point gives INVALID_PARAMETER, and spares the request.",
     .cites = "cr_handoff.qualifier")
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (!s->active)
		expect_status(dat_cr_handoff(cr, free_qualifier(s)), DAT_INVALID_PARAMETER);
	pair_accept(s, cr);
}

CASE(cr, handoff_to_spent_rsp, PAIR, ADVISED,
     "A handoff to an RSP that has had its one request fails, and spares the request.")
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (!s->active) {
		struct side other = side_beside(s);

		must(dat_rsp_create(s->ia, free_qualifier(&other), ep_new(&other), other.cr_evd,
				    &(DAT_RSP_HANDLE){ NULL }));
		start_connect(&other, other.ep);
		next_request(&other);
		expect_status(dat_cr_handoff(cr, other.contact.qualifier), DAT_INVALID_PARAMETER);
		expect_empty(other.cr_evd);
	}
	pair_accept(s, cr);
}

CASE(cr, handoff_to_full_evd, PAIR, ADVISED,
     "A handoff to a PSP whose EVD is full fails, and spares the request.")
{
	DAT_CR_HANDLE cr = pair_request(s);

	if (!s->active) {
		struct side other = side_beside(s);

		other.cr_evd = evd_new(s, 1, DAT_EVD_CR_FLAG);
		side_listen(&other);
		start_connect(&other, other.ep);
		usleep(scaled(QUIET_TIME));
		if (dat_cr_handoff(cr, other.contact.qualifier) == DAT_SUCCESS)
			role_skip("the EVD had room for another request");
		next_request(&other);
		expect_empty(other.cr_evd);
	}
	pair_accept(s, cr);
	pair_ping(s);
}

CASE(connect, duplicate, CONNECTED, REQUIRED,
     "A duplicate connect goes where a connected EP went, with private data of its own.",
     .cites = "ep_dup_connect.same_end ep_dup_connect.private_data")
{
	DAT_CR_HANDLE cr = DAT_HANDLE_NULL;
	DAT_EP_HANDLE first = s->ep;

	s->ep = ep_new(s);
	if (s->active) {
		must(dat_ep_dup_connect(s->ep, first, DAT_TIMEOUT_INFINITE, 6, "again",
					DAT_QOS_BEST_EFFORT));
	} else {
		cr = next_request(s);
		expect_bytes(query_request(cr).private_data, "again", 6);
	}
	pair_accept(s, cr);
	pair_ping(s);
	s->ep = first;
	pair_ping(s);
}

CASE(connect, duplicate_of_nothing, SIDE, REQUIRED,
     "Duplicating an EP that is not connected gives INVALID_STATE.",
     .cites = "ep_dup_connect.state")
{
	expect_status(
		dat_ep_dup_connect(s->ep, ep_new(s), patience(), 0, NULL, DAT_QOS_BEST_EFFORT),
		DAT_INVALID_STATE);
	expect_state(s->ep, DAT_EP_STATE_UNCONNECTED);
}

CASE(rsp, accept_with_other_ep, SIDE, ADVISED,
     "An RSP's request is refused any EP but its own, and is then accepted with that.")
{
	DAT_EP_HANDLE other = ep_new(s);

	must(dat_rsp_create(s->ia, free_qualifier(s), s->ep, s->cr_evd, &(DAT_RSP_HANDLE){ NULL }));
	start_connect(s, ep_new(s));

	DAT_CR_HANDLE cr = next_request(s);

	expect_status(dat_cr_accept(cr, other, 0, NULL), DAT_INVALID_PARAMETER, DAT_INVALID_HANDLE);
	expect_state(other, DAT_EP_STATE_UNCONNECTED);
	must(dat_cr_accept(cr, s->ep, 0, NULL));
}

CASE(psp, provider_ep_needs_pz, SIDE, ADVISED,
     "An EP that the provider made is not accepted until it has a PZ, and is no reason to refuse a graceful close.",
     .needs = PROVIDER_EPS)
{
	struct side listener = { 0 };

	side_open_ia(&listener);
	listener.cr_evd = evd_new(&listener, 1, DAT_EVD_CR_FLAG);
	must(dat_psp_create(listener.ia, free_qualifier(&listener), listener.cr_evd,
			    DAT_PSP_PROVIDER_FLAG, &listener.psp));
	s->contact = listener.contact;
	start_connect(s, s->ep);
	expect_status(dat_cr_accept(next_request(&listener), DAT_HANDLE_NULL, 0, NULL),
		      DAT_INVALID_STATE, DAT_INVALID_PARAMETER);
	must(dat_psp_free(listener.psp));
	must(dat_evd_free(listener.cr_evd));
	must(dat_ia_close(listener.ia, DAT_CLOSE_GRACEFUL_FLAG));
}
