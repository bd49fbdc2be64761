/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A provider's TCP stream through a relay, as through a tunnel or a port forwarder. That may split
 * the stream anywhere, end it inside a message, or damage it behind TCP's checksum.
 */
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>

#include "test/conformance/cases/cases.h"

#define MESSAGE ((size_t)6001)
#define SINK (32 * KIB)
#define WHOLE (8 * KIB)

enum {
	TO_PASSIVE,
	TO_ACTIVE,
	DIRECTIONS
};

/* Of the byte after the key of an MPA request or reply (RFC 5044). */
enum {
	MPA_FLAGS_OFFSET = 16,
	MPA_CRC = 0x40
};

enum mishap {
	CLOSES,
	RESETS,
	FLIPS_BIT
};

static struct relay {
	int listener, sources[DIRECTIONS];
	struct contact target;
	size_t piece;
	int hang_ups; /* before it relays a call */
	atomic_size_t passed[DIRECTIONS];
	atomic_bool has_crc;
	/* It befalls that byte on its way to the passive end, if that is not 0. */
	_Atomic enum mishap mishap;
	atomic_size_t victim;
} relay;

static bool lies_within(size_t offset, size_t start, size_t count)
{
	return offset >= start && offset - start < count;
}

/* Gives whether the stream goes on. */
static bool pass_piece(int direction)
{
	uint8_t bytes[WHOLE];
	const int sink = relay.sources[!direction];
	const ssize_t got = recv(relay.sources[direction], bytes, relay.piece, 0);

	if (got <= 0)
		return false;

	size_t count = (size_t)got;
	const size_t start = atomic_fetch_add(&relay.passed[direction], count);
	const size_t victim = direction == TO_PASSIVE ? relay.victim : 0;
	const bool strikes = victim && lies_within(victim, start, count);

	if (lies_within(MPA_FLAGS_OFFSET, start, count) &&
	    (bytes[MPA_FLAGS_OFFSET - start] & MPA_CRC))
		relay.has_crc = true;
	if (strikes && relay.mishap == FLIPS_BIT)
		bytes[victim - start] ^= 1;
	else if (strikes)
		count = victim - start;
	send(sink, bytes, count, MSG_NOSIGNAL);
	/* So that the provider reads each piece by itself. */
	usleep(20);
	if (strikes && relay.mishap == RESETS) {
		reset_at_close(sink);
		return false;
	}
	if (strikes && relay.mishap == CLOSES)
		shutdown(sink, SHUT_WR);
	return true;
}

static int take_call(void)
{
	poll(&(struct pollfd){ .fd = relay.listener, .events = POLLIN }, 1, -1);
	return accept4(relay.listener, NULL, NULL, SOCK_CLOEXEC);
}

static void *relay_main(void *unused)
{
	struct pollfd ends[DIRECTIONS];

	for (int i = 0; i < relay.hang_ups; i++)
		close(take_call());
	relay.sources[TO_PASSIVE] = take_call();
	relay.sources[TO_ACTIVE] = tcp_call(relay.target);
	for (int i = 0; i < DIRECTIONS; i++) {
		ends[i] = (struct pollfd){ .fd = relay.sources[i], .events = POLLIN };
		setsockopt(ends[i].fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	}
	for (bool goes_on = true; goes_on && poll(ends, DIRECTIONS, -1) > 0;)
		for (int i = 0; goes_on && i < DIRECTIONS; i++)
			goes_on = !ends[i].revents || pass_piece(i);
	for (int i = 0; i < DIRECTIONS; i++)
		close(ends[i].fd);
	return unused;
}

static DAT_CR_HANDLE relayed_request(const struct side *s)
{
	const DAT_EVENT event = await_request_or_refusal(s);

	if (relay.hang_ups && event.event_number == DAT_CONNECTION_EVENT_NON_PEER_REJECTED)
		role_skip("the provider gives up on a server that hangs up");
	expect_eq(event.event_number, DAT_CONNECTION_REQUEST_EVENT);
	return event.event_data.cr_arrival_event_data.cr_handle;
}

/* Connects s->ep to the EP of the side that it returns, which has a sink at the same buffer. */
static struct side connect_through_relay(struct side *s, size_t piece)
{
	struct side passive = side_beside(s);
	char greeting[] = "by way of a relay";
	DAT_CR_PARAM request;
	pthread_t thread;

	relay.listener = take_port(s);
	side_listen(&passive);
	relay.target = passive.contact;
	relay.piece = piece;
	expect_eq(pthread_create(&thread, NULL, relay_main, NULL), 0);
	pthread_detach(thread);
	must(side_connect(s, s->ep, DAT_TIMEOUT_INFINITE, sizeof(greeting), greeting));

	DAT_CR_HANDLE cr = relayed_request(s);

	must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &request));
	expect_ge(request.private_data_size, sizeof(greeting));
	expect_bytes(request.private_data, greeting, sizeof(greeting));
	must(side_accept(&passive, cr, passive.ep, sizeof(greeting), greeting));
	expect_bytes(expect_established(s).private_data, greeting, sizeof(greeting));
	expect_established(&passive);
	return passive;
}

static void move(const struct side *s, const struct side *passive, enum op op, size_t length)
{
	uint8_t *bytes = s->buffer->bytes;
	DAT_RMR_TRIPLET remote = { (uintptr_t)bytes + (op == READ ? 0 : SINK),
				   (DAT_SEG_LENGTH)length, s->buffer->rmr_context };

	pattern_fill(bytes, length, length);
	memset(bytes + SINK, BLANK, length + 1);
	post(passive, RECV, .offset = SINK, .length = length);
	post(s, op, .offset = op == READ ? SINK : 0, .length = length, .remote = &remote);
	expect_done(s, op, 0, length);
	/* The target has done with the memory once a later message has come. */
	if (op != SEND) {
		post(s, SEND, .length = 0);
		expect_done(s, SEND, 0, 0);
	}
	expect_done(passive, RECV, 0, op == SEND ? length : 0);
	expect_pattern(bytes + SINK, length, length);
	expect_blank(bytes + SINK + length, 1);
}

static const struct {
	struct row row;
	size_t size, longest;
} pieces[] = {
	{ ROW("1"), 1, 700 },
	{ ROW("7"), 7, 3000 },
	{ ROW("1021"), 1021, 30000 },
};

MATRIX(relay, splits, transfers, pieces, SIDE, ADVISED,
       "A connection is made, and moves the right bytes, however its TCP stream is split.",
       .needs = IP_ADDRESSES)
{
	const struct side passive = connect_through_relay(s, column->size);

	for (size_t length = column->longest; length; length /= 3)
		move(s, &passive, row->op, length);
}

TABLE(relay, after_hang_ups, transfers, SIDE, ADVISED,
      "A connection that is made after a server has hung up twice, perhaps in an older form of the protocol, moves the right bytes.",
      .needs = IP_ADDRESSES)
{
	relay.hang_ups = 2;

	const struct side passive = connect_through_relay(s, WHOLE);

	for (size_t length = MESSAGE; length; length /= 8)
		move(s, &passive, row->op, length);
}

/* Frames start at multiples of four, so each of these is inside one. None is in a frame's length,
 * as a wrong one may leave the receiver waiting. */
static const struct {
	struct row row;
	size_t offset;
} places[] = {
	{ ROW("header"), 3 },
	{ ROW("payload"), MESSAGE / 4 * 2 + 1 },
	{ ROW("tail"), MESSAGE + 14 },
};

static void send_into_mishap(const struct side *s, const struct side *passive, enum mishap mishap,
			     size_t offset)
{
	move(s, passive, SEND, MESSAGE);
	expect_quiet(s->conn_evd);
	relay.mishap = mishap;
	relay.victim = relay.passed[TO_PASSIVE] + offset;
	post(passive, RECV, .offset = SINK, .length = MESSAGE);
	post(s, SEND, .length = MESSAGE);
	expect_end(passive, RECV, 0, CONNECTION_ERRORS);
	expect_connection(passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_end(s, SEND, 0, TRANSFER_ENDS);
	expect_closed(s);
}

static const struct {
	struct row row;
	enum mishap mishap;
} cuts[] = { { ROW("closes"), CLOSES }, { ROW("resets"), RESETS } };

MATRIX(relay, cuts, cuts, places, SIDE, ADVISED,
       "If the TCP stream ends inside a message, that is not received, and the connection is BROKEN.",
       .needs = IP_ADDRESSES)
{
	const struct side passive = connect_through_relay(s, WHOLE);

	send_into_mishap(s, &passive, row->mishap, column->offset);
}

static const struct {
	struct row row;
	size_t piece;
} arrivals[] = { { ROW("whole"), WHOLE }, { ROW("in_parts"), 100 } };

MATRIX(relay, damages, places, arrivals, SIDE, ADVISED,
       "With iWARP's CRC, a message in which a bit has flipped is not received, and the connection is BROKEN.",
       .needs = IP_ADDRESSES)
{
	const struct side passive = connect_through_relay(s, column->piece);

	if (!relay.has_crc)
		role_skip("neither end has asked for MPA's CRC");
	send_into_mishap(s, &passive, FLIPS_BIT, row->offset);
}
