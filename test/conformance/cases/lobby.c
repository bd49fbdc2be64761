/* SPDX-License-Identifier: BSD-2-Clause */
/* The TCP clients that a listener keeps until they send their request. */
#include <poll.h>

#include "test/conformance/cases/cases.h"

/* As Dapple's manual has them. */
enum {
	ROOM = 256,
	GRACE = 250 * MILLISECOND
};

static int count_dropped(struct pollfd *clients, size_t count)
{
	return poll(clients, count, 0);
}

CASE(stranger, oldest_makes_way, SIDE, ADVISED,
     "A listener that is full of silent clients drops the oldest for those that come, but only after 250 ms, and has room again once they have gone.",
     .needs = IP_ADDRESSES)
{
	enum {
		EXCESS = 8
	};
	struct pollfd clients[ROOM + EXCESS];

	if (!provider_attribute(&s->provider_attr, "DAPPLE_VERSION"))
		role_skip("only Dapple says how many such clients it keeps");
	need_descriptors(3L * ROOM);
	listen_on_own_socket(s);

	const int before = count_entries(DESCRIPTORS, NULL);
	const uint64_t start = now();

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = (struct pollfd){ .fd = tcp_call(s->contact), .events = POLLIN };
	expect_eventually(count_dropped(clients, ARRAY_SIZE(clients)) > 0);
	expect_ge(now() - start, GRACE - MILLISECOND);
	expect_eventually(count_dropped(clients, EXCESS) == EXCESS);

	/* One more may have made way for a client that has yet to come. */
	const int others = count_dropped(clients + EXCESS + 1, ROOM - 1);

	/* After 10 s they go in any case. */
	if (now() - start < 9 * (uint64_t)SECOND)
		expect_eq(others, 0);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		close(clients[i].fd);
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
	connect_to_self(s);
}

/* The client then waits in the kernel, as the listener has no descriptor for it. */
static void call_in_shortage(struct side *s)
{
	const int fd = socket(s->contact.address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	const struct contact port = with_port(s->contact);

	leave_descriptors(0);
	expect_eq(connect(fd, &port.address.any, sizeof(port.address)), 0);
}

CASE(stranger, awaited_at_rest, SIDE, ADVISED,
     "A listener that has no descriptor for a client does not spin until it has.",
     .needs = IP_ADDRESSES)
{
	listen_on_own_socket(s);
	call_in_shortage(s);
	expect_eventually(process_rests(QUIET_TIME));
	end_shortage();
	connect_to_self(s);
}

CASE(stranger, outlasts_listener, SIDE, ADVISED,
     "A PSP that is freed while it has no descriptor for a client disturbs no later PSP, and no timeout.",
     .needs = IP_ADDRESSES)
{
	listen_on_own_socket(s);
	call_in_shortage(s);
	usleep(5 * MILLISECOND);
	must(dat_psp_free(s->psp));
	end_shortage();
	/* Until the provider is likely to have used that PSP's memory again. */
	for (int i = 0; i < 300; i++) {
		side_listen(s);
		must(dat_psp_free(s->psp));
	}
	side_listen(s);
	must(side_connect(s, s->ep, scaled(2 * QUIET_TIME), 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_TIMED_OUT, DAT_CONNECTION_EVENT_UNREACHABLE);
}
