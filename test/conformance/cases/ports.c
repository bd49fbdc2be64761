/* SPDX-License-Identifier: BSD-2-Clause */
/* A provider with TCP sockets of its own, on a host that has few ports to give to them. */
#include "dat/common/compat.h"
#include "test/conformance/cases/cases.h"

/* Above the qualifiers on which the fixture listens. */
enum {
	FIRST_PORT = 40000
};

static void limit_ports(struct side *s, unsigned ports)
{
	listen_on_own_socket(s);
	side_enter_own_network(s, FIRST_PORT, ports);
}

CASE(ports, own, SIDE, ADVISED,
     "A connect whose socket gets the very port that it calls, and so reaches itself, is tried again like any that finds no listener.",
     .needs = IP_ADDRESSES)
{
	limit_ports(s, 1);
	s->contact = side_contact(s);
	s->contact.qualifier = FIRST_PORT;

	const uint64_t start = now();

	start_connect(s, s->ep);

	/* The kernel may be slow to give the one port back. */
	const DAT_EVENT event = expect_event(s->conn_evd, DAT_CONNECTION_EVENT_NON_PEER_REJECTED,
					     DAT_CONNECTION_EVENT_UNREACHABLE);

	/* Half of the time that the manual of Dapple gives. */
	if (event.event_number == DAT_CONNECTION_EVENT_NON_PEER_REJECTED)
		expect_ge(now() - start, 250 * MILLISECOND);
}

static void need_late_choice_of_port(void)
{
	const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (setsockopt(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){ 1 }, sizeof(int)))
		role_skip("before Linux 4.2, a socket that is bound to an address takes a port");
	close(fd);
}

CASE(ports, shared, SIDE, ADVISED,
     "Connections to different qualifiers can outnumber the host's ports.", .needs = IP_ADDRESSES)
{
	need_late_choice_of_port();
	limit_ports(s, 2);
	for (int i = 0; i < 5; i++) {
		side_listen(s);
		s->ep = ep_new(s);
		CHECK(connect_to_self(s));
	}
}

CASE(ports, run_out, SIDE, ADVISED,
     "A connect for which the host has no port left gives UNREACHABLE, and spares the connection that has the port.",
     .needs = IP_ADDRESSES)
{
	limit_ports(s, 1);

	DAT_EP_HANDLE other = connect_to_self(s);
	struct side late = side_beside(s);

	start_connect(&late, late.ep);

	const DAT_EVENT event = await_request_or_refusal(&late);

	if (event.event_number == DAT_CONNECTION_REQUEST_EVENT)
		role_skip("a connection within this host holds no port");
	expect_eq(event.event_number, DAT_CONNECTION_EVENT_UNREACHABLE);
	post(s, RECV, .length = 8);
	post(s, SEND, .ep = other, .offset = 8, .length = 8);
	expect_done(s, RECV, 0, 8);
}
