/* SPDX-License-Identifier: BSD-2-Clause */
/* The port that a service point gets, and the way by which a connection reaches it. */
#include "test/conformance/cases/cases.h"

static const struct {
	struct row row;
	DAT_CONN_QUAL qualifier;
	uint16_t port;
} mappings[] = {
	{ ROW("below_ports"), 1023, 34557 },
	{ ROW("first_port"), 1024, 1024 },
	{ ROW("last_port"), 65535, 65535 },
	{ ROW("above_ports"), 65536, 35068 },
};

TABLE(psp, port, mappings, SIDE, ADVISED,
      "In software a qualifier from 1024 to 65535 is its own port, and any other is mapped as DAPL maps it.")
{
	struct contact port = side_contact(s);

	need_software(s, "a device's ports are not the process's");
	if (!expect_status(listen_on(s, row->qualifier), DAT_SUCCESS, DAT_CONN_QUAL_IN_USE))
		role_skip("the qualifier is in use");
	port.qualifier = row->port;
	expect(has_socket_on(port));
}

/* Points s->contact at the port that the CSP got. */
static void csp_on_any_port(struct side *s)
{
	DAT_CSP_PARAM param;

	s->contact = side_contact(s);
	must(csp_create(s, SOCK_STREAM, &s->psp));
	must(dat_csp_query(s->psp, DAT_CSP_FIELD_ALL, &param));
	expect_address(param.address_ptr, &s->contact);
	s->contact.qualifier = ntohs(((struct sockaddr_in *)(void *)param.address_ptr)->sin_port);
	expect(s->contact.qualifier != 0);
}

static const struct {
	struct row row;
	void (*listen)(struct side *s);
} listeners[] = {
	{ ROW("any"), listen_on_any },
	{ ROW("csp", .needs = IP_ADDRESSES), csp_on_any_port },
};

TABLE(psp, same_way, listeners, CONNECTED, ADVISED,
      "Connections to a port that the provider picked go over TCP just if those to a plain PSP do.")
{
	const bool is_on_tcp = pair_is_software_on_tcp(s);

	if (!s->active)
		row->listen(s);
	s->ep = ep_new(s);
	pair_connect(s);
	expect_eq(pair_is_software_on_tcp(s), is_on_tcp);
	pair_ping(s);
}

CASE(csp, names_port_in_use, SIDE, ADVISED,
     "Where a CSP and a PSP want one port, the CSP gets PORT_IN_USE, or the PSP CONN_QUAL_IN_USE.")
{
	DAT_CSP_HANDLE csp;

	side_listen(s);
	expect_status(csp_create(s, SOCK_STREAM, &csp), DAT_PORT_IN_USE);
	must(dat_psp_free(s->psp));
	must(csp_create(s, SOCK_STREAM, &csp));
	expect_status(listen_on(s, s->contact.qualifier), DAT_CONN_QUAL_IN_USE);
}

CASE(csp, other_family, SIDE, HEADERS,
     "A CSP is refused an address of another family than its domain, though that is a wildcard.",
     .needs = IP_ADDRESSES)
{
	DAT_COMM comm = { side_contact(s).address.any.sa_family, SOCK_STREAM, 0 };
	struct contact wildcard = { .address.any.sa_family =
					    comm.domain == AF_INET ? AF_INET6 : AF_INET };

	expect_status(dat_csp_create(s->ia, &comm, &wildcard.address.any, s->cr_evd,
				     &(DAT_CSP_HANDLE){ NULL }),
		      DAT_INVALID_ADDRESS, DAT_INVALID_PARAMETER);
}
