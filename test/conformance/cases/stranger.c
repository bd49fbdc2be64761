/* SPDX-License-Identifier: BSD-2-Clause */
/* Programs that speak TCP and no DAT, at either end of a provider that has TCP sockets of its own.
 */
#include <errno.h>
#include <poll.h>

#include "test/conformance/cases/cases.h"

#define NONSENSE "GET /status HTTP/1.1\r\nHost: monitor\r\n\r\n"

static const struct manner {
	struct row row;
	const char *words;
	enum {
		STAYS,
		CLOSES,
		RESETS
	} end;
} manners[] = {
	{ ROW("silent"), "", STAYS },
	{ ROW("closes"), "", CLOSES },
	{ ROW("resets"), "", RESETS },
	{ ROW("nonsense"), NONSENSE, STAYS },
	/* As iWARP's request and reply both begin. */
	{ ROW("breaks_off"), "MPA ID Re", CLOSES },
};

static void behave(int fd, const struct manner *manner)
{
	/* The provider may have hung up already. */
	send(fd, manner->words, strlen(manner->words), MSG_NOSIGNAL);
	if (manner->end == RESETS)
		reset_at_close(fd);
	if (manner->end != STAYS)
		close(fd);
}

TABLE(stranger, calls, manners, SIDE, ADVISED,
      "A TCP client that is no DAT program raises no event, hinders no request, and is forgotten when the PSP is freed.",
      .needs = IP_ADDRESSES)
{
	listen_on_own_socket(s);
	for (int i = 0; i < 3; i++)
		behave(tcp_call(s->contact), row);
	expect_quiet(s->cr_evd);
	connect_to_self(s);

	const int late = tcp_call(s->contact);

	expect_quiet(s->cr_evd);
	must(dat_psp_free(s->psp));
	expect_eventually(recv(late, &(char){ 0 }, 1, MSG_DONTWAIT) == 0 || errno == ECONNRESET);
}

TABLE(stranger, leaks_nothing, manners, SIDE, ADVISED,
      "TCP clients that are no DAT programs hold no descriptor once they have gone.",
      .needs = IP_ADDRESSES)
{
	listen_on_own_socket(s);

	const int before = count_entries(DESCRIPTORS, NULL), fd = tcp_call(s->contact);

	expect_quiet(s->cr_evd);
	behave(fd, row);
	expect_quiet(s->cr_evd);
	if (row->end == STAYS)
		close(fd);
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
}

CASE(stranger, crowd, SIDE, ADVISED,
     "Hundreds of TCP clients that say nothing do not keep a request out.", .needs = IP_ADDRESSES)
{
	const int count = 300;

	need_descriptors(3L * count);
	listen_on_own_socket(s);
	for (int i = 0; i < count; i++)
		tcp_call(s->contact);
	connect_to_self(s);
	expect_empty(s->cr_evd);
}

/* Gives whether the EP has its event. A provider may try more than once. */
static bool answer_as_stranger(const struct side *s, int listener, const struct manner *manner,
			       DAT_EVENT *event)
{
	const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	char request[1024];

	if (fd >= 0) {
		/* A close with input unread would be a reset. */
		expect_eventually(recv(fd, request, sizeof(request), MSG_DONTWAIT) >= 0);
		behave(fd, manner);
	}
	return dat_evd_dequeue(s->conn_evd, event) == DAT_SUCCESS;
}

TABLE(stranger, answers, manners, SIDE, ADVISED,
      "A connect to a TCP server that is no DAT program gives NON_PEER_REJECTED or, if that says nothing, TIMED_OUT.",
      .needs = IP_ADDRESSES)
{
	const int listener = take_port(s);
	const bool is_silent = row->end == STAYS && !*row->words;
	DAT_EVENT event;

	must(side_connect(s, s->ep, is_silent ? scaled(200 * MILLISECOND) : DAT_TIMEOUT_INFINITE, 0,
			  NULL));
	expect_eventually(answer_as_stranger(s, listener, row, &event));
	expect_eq(event.event_number, is_silent ? DAT_CONNECTION_EVENT_TIMED_OUT
						: DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	expect_state(s->ep, DAT_EP_STATE_DISCONNECTED);
	expect_quiet(s->conn_evd);
}

/* The kernel ignores the first packet of any further call, so that the host seems silent. */
static int take_port_and_fill(struct side *s)
{
	const int listener = take_port(s);

	expect_eq(listen(listener, 0), 0);
	tcp_call(s->contact);
	expect_eventually(poll(&(struct pollfd){ .fd = listener, .events = POLLIN }, 1, 0) > 0);
	return listener;
}

CASE(stranger, is_full, SIDE, ADVISED,
     "A connect whose TCP handshake is unanswered until its timeout gives UNREACHABLE.",
     .needs = IP_ADDRESSES)
{
	take_port_and_fill(s);
	must(side_connect(s, s->ep, QUIET_TIME, 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_UNREACHABLE);
}

CASE(stranger, makes_room, SIDE, ADVISED,
     "A connect whose TCP handshake is answered late goes on, and gives NON_PEER_REJECTED if the server is no DAT program.",
     .needs = IP_ADDRESSES)
{
	const struct manner babbles = { .words = NONSENSE, .end = STAYS };
	const int listener = take_port_and_fill(s);
	DAT_EVENT event;

	start_connect(s, s->ep);
	expect_quiet(s->conn_evd);
	close(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
	expect_eventually(answer_as_stranger(s, listener, &babbles, &event));
	expect_eq(event.event_number, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

CASE(stranger, holds_port, SIDE, ADVISED,
     "A qualifier whose TCP port another program holds gives CONN_QUAL_IN_USE, leaves nothing behind, and works once that lets go.",
     .needs = IP_ADDRESSES)
{
	const int fd = take_port(s), before = count_entries(DESCRIPTORS, NULL);

	expect_status(listen_on(s, s->contact.qualifier), DAT_CONN_QUAL_IN_USE);
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
	close(fd);
	must(listen_on(s, s->contact.qualifier));
	connect_to_self(s);
}

CASE(stranger, gives_way, SIDE, ADVISED,
     "If a TCP server hangs up on a request, and a PSP has its port by then, the connect is refused or gives a connection that lacks nothing.",
     .needs = IP_ADDRESSES | IMMEDIATE_DATA)
{
	const int listener = take_port(s);
	int fd;

	start_connect(s, s->ep);
	expect_eventually((fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0);
	close(listener);
	must(listen_on(s, s->contact.qualifier));
	close(fd);

	const DAT_EVENT event = await_request_or_refusal(s);

	if (event.event_number != DAT_CONNECTION_REQUEST_EVENT) {
		expect_eq(event.event_number, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
		return;
	}

	DAT_EP_HANDLE other = ep_new(s);

	post(s, RECV, .ep = other);
	must(side_accept(s, event.event_data.cr_arrival_event_data.cr_handle, other, 0, NULL));
	for (int end = 0; end < 2; end++)
		expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes + 8, 8, s->buffer->rmr_context };
	post(s, WRITE_IMMED, .length = 8);
	expect_done(s, WRITE_IMMED, 0, 8);
}
