// SPDX-License-Identifier: BSD-2-Clause
/* scm against a raw peer on a TCP socket. */
#include <netinet/tcp.h>
#include <poll.h>

#include "test/faults/wires/raw.h"

enum {
	PORT_OFFSET = 1000,
	LONG_HEADER = 150,
	PENDING_MAX = 256,
};

static struct contact socket_address(struct contact contact)
{
	contact.qualifier += PORT_OFFSET;
	return with_port(contact);
}

static int dial(const struct side *s)
{
	const struct contact to = socket_address(s->contact);
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	expect_eq(connect(fd, &to.address.any, sizeof(to.address.ipv4)), 0);
	return fd;
}

static void write_bytes(int fd, const void *bytes, size_t size)
{
	expect_eq(send(fd, bytes, size, MSG_NOSIGNAL), size);
}

/* With one call, as DAPL reads. The length is 0 at the end of the stream. */
static struct message read_message(int fd)
{
	struct message message = { 0 };

	expect_eq(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, (int)(patience() / MILLISECOND)), 1);

	const ssize_t length = recv(fd, message.bytes, sizeof(message.bytes), 0);

	message.length = (size_t)MAX(length, 0);
	return message;
}

static const struct {
	struct row row;
	uint32_t version;
	size_t header, data, piece, answer_header;
} forms[] = {
	{ ROW("usual"), 9, HEADER, DATA_MAX, SIZE_MAX, HEADER },
	{ ROW("empty"), 9, HEADER, 0, SIZE_MAX, HEADER },
	{ ROW("in_pieces"), 9, HEADER, 20, 3, HEADER },
	{ ROW("second_try"), 9, LONG_HEADER, 20, SIZE_MAX, HEADER },
	{ ROW("second_try_empty"), 9, LONG_HEADER, 0, SIZE_MAX, HEADER },
	{ ROW("version_6"), 6, LONG_HEADER, 118, SIZE_MAX, LONG_HEADER },
	{ ROW("version_8"), 8, HEADER, DATA_MAX, SIZE_MAX, HEADER },
	{ ROW("version_10"), 10, HEADER, DATA_MAX, SIZE_MAX, HEADER },
};

TABLE(scm, request, forms, SIDE, RELIED_ON,
      "Each form of request reaches the consumer whole, and its reject comes back in one write.")
{
	struct message request = message_new(s, REQ, row->data);

	set_field(&request, VERSION_FIELD, row->version);
	memmove(request.bytes + row->header, request.bytes + HEADER, row->data);
	request.length = row->header + row->data;
	side_listen(s);

	const int fd = dial(s);

	for (size_t at = 0, size; at < request.length; at += size) {
		size = MIN(row->piece, request.length - at);
		write_bytes(fd, request.bytes + at, size);
		usleep(MILLISECOND);
	}

	DAT_CR_HANDLE cr = next_request(s);

	expect_request_data(cr, row->data);
	must(dat_cr_reject(cr, 3, "no"));

	const struct message answer = read_message(fd);

	expect_eq(answer.length, row->answer_header + 3);
	expect_eq(get_field(&answer, VERSION_FIELD), 9);
	expect_eq(get_field(&answer, OP), REJ_USER);
	expect_eq(get_field(&answer, DATA_SIZE), 3);
	expect_bytes(answer.bytes + row->answer_header, "no", 3);
	expect_eq(read_message(fd).length, 0);
}

/* Each spoils a request and a reply alike. */
static const struct damage damages[] = {
	{ ROW("old_version"), { 0, 2 }, 5 },
	{ ROW("op_0"), { 2, 2 }, 0 },
	{ ROW("op_rtu"), { 2, 2 }, RTU },
	{ ROW("long_data"), { 16, 2 }, DATA_MAX + 1, HEADER + DATA_MAX + 1 },
	{ ROW("huge_size"), { 16, 2 }, UINT16_MAX },
	{ ROW("surplus"), .length = 400 },
	{ ROW("qp_0"), { 40, 4 }, 0 },
	{ ROW("qp_too_large"), { 40, 4 }, UINT32_MAX },
	{ ROW("qp_type"), { 63, 1 }, 9 },
	{ ROW("multicast_gid"), { GID_AT, 2 }, 0xff02 },
};

TABLE(scm, bad_request, damages, SIDE, RELIED_ON,
      "A bad request is refused without the consumer, and harms no other connection.")
{
	struct message request = message_new(s, REQ, 8);
	struct side far = { 0 };

	open_far_end(s, &far);
	connect_ends(s, &far);
	damage_apply(row, &request);

	const int fd = dial(s);

	write_bytes(fd, request.bytes, request.length);

	const struct message answer = read_message(fd);

	expect(!answer.length || get_field(&answer, OP) == REJ_CM);
	expect_unharmed(s, &far);
	side_close(&far);
}

/* Has s->ep connect to a socket of ours, and gives that once the request has been read. */
static int be_called(struct side *s)
{
	free_qualifier(s);

	const struct contact own = socket_address(s->contact);
	const int listener = socket(AF_INET, SOCK_STREAM, 0);

	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	expect(!bind(listener, &own.address.any, sizeof(own.address.ipv4)) && !listen(listener, 1));
	must(side_connect(s, s->ep, DAT_TIMEOUT_INFINITE, 3, "hi"));

	const int fd = accept(listener, NULL, NULL);
	const struct message request = read_message(fd);

	close(listener);
	expect_eq(request.length, HEADER + 3);
	expect_eq(get_field(&request, OP), REQ);
	expect_bytes(request.bytes + HEADER, "hi", 3);
	return fd;
}

TABLE(scm, bad_reply, damages, SIDE, RELIED_ON, "A bad reply ends the attempt with one event.")
{
	struct message reply = message_new(s, REP, 8);

	damage_apply(row, &reply);
	post(s, RECV, .length = 8);
	write_bytes(be_called(s), reply.bytes, reply.length);
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED,
			  DAT_CONNECTION_EVENT_UNREACHABLE);
	expect_flushed(s, RECV, 0);
	expect_clean_end(s);
}

CASE(scm, short_words, SIDE, RELIED_ON,
     "The active end confirms and disconnects with four bytes each, and takes the smaller MTU.")
{
	struct message reply = message_new(s, REP, 5);
	const int fd = be_called(s);

	set_field(&reply, MTU, IBV_MTU_512);
	write_bytes(fd, reply.bytes, reply.length);
	expect_eq(expect_established(s).private_data_size, 5);
	expect_eq(last_path.path_mtu, IBV_MTU_512);
	expect_bytes(read_message(fd).bytes, "\0\x09\0\x05", 5);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_bytes(read_message(fd).bytes, "\0\0\xde\xad", 5);
	expect_disconnected(s);
}

static const struct {
	struct row row;
	const char *bytes;
	size_t size;
	bool closes;
} confirmations[] = {
	{ ROW("silence"), "", 0, false },
	{ ROW("half"), "\0\x09", 2, false },
	{ ROW("other_op"), "\0\x09\0\x06", 4, false },
	{ ROW("closed"), "", 0, true },
};

TABLE(scm, unconfirmed, confirmations, SIDE, RELIED_ON,
      "A reply that is not confirmed ends in ACCEPT_COMPLETION_ERROR, within peer_timeout.")
{
	const struct message request = message_new(s, REQ, 0);

	side_listen(s);

	const int fd = dial(s);

	write_bytes(fd, request.bytes, request.length);
	must(dat_cr_accept(next_request(s), s->ep, 0, NULL));
	expect_eq(read_message(fd).length, HEADER);
	write_bytes(fd, row->bytes, row->size);
	if (row->closes)
		close(fd);
	expect_connection(s, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	expect_clean_end(s);
}

CASE(scm, silent_clients, SIDE, RELIED_ON,
     "Clients that never finish their request are held to a bound, and keep nobody else out.")
{
	const struct message request = message_new(s, REQ, 8);
	const int silent = PENDING_MAX + 100;
	struct side far = { 0 };

	open_far_end(s, &far);
	connect_ends(s, &far);

	const int before = usage_now().descriptors;

	for (int i = 0; i < silent; i++)
		write_bytes(dial(s), request.bytes, (size_t)i % request.length);
	expect_unharmed(s, &far);
	/* The new connection has a socket at each end. */
	expect_le(usage_now().descriptors - before - silent, PENDING_MAX + 2);
	side_close(&far);
}

CASE(scm, wrapped_qualifier, SIDE, RELIED_ON,
     "A qualifier that DAPL would put on port 0 or a privileged one still connects.")
{
	s->contact = side_contact(s);
	for (s->contact.qualifier = 64536; s->contact.qualifier <= UINT16_MAX;
	     s->contact.qualifier += 999) {
		must(listen_on(s, s->contact.qualifier));
		s->ep = ep_new(s);
		connect_to_self(s);
	}
}
