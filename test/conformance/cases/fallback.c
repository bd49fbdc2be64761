/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A connection that is made after a server has hung up. An iWARP provider then tries revision 1 of
 * MPA, and so treats its own kind as it would an old adapter.
 */
#include "test/conformance/cases/cases.h"

enum {
	HANG_UPS = 2
};

static struct side connect_after_hang_ups(struct side *s)
{
	return connect_through_relay(s, WHOLE_PIECE, HANG_UPS);
}

TABLE(relay, after_hang_ups, transfers, SIDE, ADVISED,
      "A connection that is made after a server has hung up twice, perhaps in an older form of the protocol, moves the right bytes.",
      .needs = IP_ADDRESSES)
{
	const struct side passive = connect_after_hang_ups(s);

	for (size_t length = 6001; length; length /= 8)
		relay_transfer(s, &passive, row->op, length);
}

TABLE(fallback, passive_first, transfers, SIDE, ADVISED,
      "On a connection that is made after hang-ups, the passive end may be the first to post.",
      .needs = IP_ADDRESSES)
{
	const struct side passive = connect_after_hang_ups(s);

	relay_transfer(&passive, s, row->op, 30000);
}

static DAT_CR_HANDLE request_after_hang_ups(struct side *s, struct side *passive)
{
	relay_start(s, passive, WHOLE_PIECE, HANG_UPS);
	start_connect(s, s->ep);
	return relayed_request(s);
}

CASE(fallback, rejected, SIDE, ADVISED,
     "A request that is made after hang-ups can be rejected, with private data.",
     .needs = IP_ADDRESSES)
{
	struct side passive = side_beside(s);
	char reason[] = "not now";

	must(dat_cr_reject(request_after_hang_ups(s, &passive), sizeof(reason), reason));

	const DAT_CONNECTION_EVENT_DATA answer =
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);

	expect_ge(answer.private_data_size, sizeof(reason));
	expect_bytes(answer.private_data, reason, sizeof(reason));
}

CASE(fallback, accept_too_late, SIDE, ADVISED,
     "Accepting a request that was made after hang-ups, and then given up, gives ACCEPT_COMPLETION_ERROR.",
     .needs = IP_ADDRESSES)
{
	struct side passive = side_beside(s);
	DAT_CR_HANDLE cr = request_after_hang_ups(s, &passive);

	need_iwarp_in_relay();
	must(dat_ep_free(s->ep));
	relay_await_close();
	expect_quiet(passive.conn_evd);
	must(side_accept(&passive, cr, passive.ep, 0, NULL));
	expect_connection(&passive, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
}

static const struct leavers {
	struct row row;
	bool sender, receiver;
} leavers[] = {
	{ ROW("neither"), false, false },
	{ ROW("sender"), true, false },
	{ ROW("receiver"), false, true },
	{ ROW("both"), true, true },
};

static void start_leaving(const struct side *sender, const struct side *receiver,
			  const struct leavers *who)
{
	if (who->sender)
		must(dat_ep_disconnect(sender->ep, DAT_CLOSE_GRACEFUL_FLAG));
	if (who->receiver)
		must(dat_ep_disconnect(receiver->ep, DAT_CLOSE_GRACEFUL_FLAG));
}

static void expect_ends(const struct side *sender, const struct side *receiver,
			const struct leavers *who)
{
	if (who->sender || who->receiver) {
		expect_disconnected(sender);
		expect_disconnected(receiver);
	} else {
		expect_quiet(sender->conn_evd);
		expect_empty(receiver->conn_evd);
	}
}

TABLE(fallback, disconnects, leavers, SIDE, ADVISED,
      "On a connection that is made after hang-ups, a graceful disconnect gives both ends DISCONNECTED.",
      .needs = IP_ADDRESSES)
{
	const struct side passive = connect_after_hang_ups(s);

	relay_transfer(s, &passive, WRITE, 100);
	start_leaving(s, &passive, row);
	expect_ends(s, &passive, row);
}

/* More than the sockets on the way will hold. Each message starts a word after the one before. */
enum {
	MESSAGES = 20,
	LENGTH = 1 << 20,
	SINK = LENGTH + 8 * MESSAGES,
};

static struct side send_backlog(struct side *s, size_t length)
{
	need_depth(s, MESSAGES);
	side_grow_buffer(s, SINK + LENGTH);

	const struct side passive = connect_after_hang_ups(s);

	pattern_fill(s->buffer->bytes, SINK, 0);
	for (size_t i = 0; i < MESSAGES; i++)
		post(s, SEND, .offset = 8 * i, .length = length, .cookie = i);
	usleep(scaled(4 * QUIET_TIME));
	return passive;
}

static size_t receive_backlog(const struct side *receiver)
{
	const uint8_t *bytes = receiver->buffer->bytes;
	size_t count = 0;

	for (; count < MESSAGES; count++) {
		post(receiver, RECV, .offset = SINK, .length = LENGTH, .cookie = count);
		if (!expect_end(receiver, RECV, count, DAT_DTO_SUCCESS, CONNECTION_ERRORS))
			break;
		expect_bytes(bytes + SINK, bytes + 8 * count, LENGTH);
	}
	return count;
}

TABLE(fallback, backlog, leavers, SIDE, ADVISED,
      "On a connection that is made after hang-ups, megabytes that wait for receives all arrive. If only the receiver disconnects, those that succeeded do.",
      .needs = IP_ADDRESSES | LATE_RECEIVE)
{
	const struct side passive = send_backlog(s, LENGTH);

	start_leaving(s, &passive, row);
	usleep(QUIET_TIME);

	const size_t received = receive_backlog(&passive);

	expect_ge(received, count_successes(s, SEND, MESSAGES));
	if (row->receiver && !row->sender) {
		expect_closed(s);
		expect_closed(&passive);
		return;
	}
	expect_eq(received, MESSAGES);
	expect_ends(s, &passive, row);
}

CASE(fallback, drain_waits, SIDE, ADVISED,
     "On a connection that is made after hang-ups, a graceful disconnect lasts until the peer has received what was sent.",
     .needs = IP_ADDRESSES | LATE_RECEIVE)
{
	const struct side passive = connect_after_hang_ups(s);

	post(s, SEND, .length = 8);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	/* Longer than a receiver gets once its sender has gone. */
	role_allow_time(2);
	usleep(4500 * MILLISECOND);
	expect_empty(s->conn_evd);
	post(&passive, RECV, .offset = 8, .length = 8);
	expect_done(&passive, RECV, 0, 8);
	expect_disconnected(s);
	expect_disconnected(&passive);
}

CASE(fallback, drain_is_reset, SIDE, ADVISED,
     "On a connection that is made after hang-ups, a reset during a graceful disconnect with megabytes to send gives both ends BROKEN.",
     .needs = IP_ADDRESSES | LATE_RECEIVE)
{
	const struct side passive = send_backlog(s, LENGTH);

	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
	relay_plan(RELAY_RESETS, LENGTH);
	expect_le(receive_backlog(&passive), MESSAGES - 1);
	expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	expect_many_ended(s, SEND, MESSAGES);
}

CASE(fallback, abandoned, SIDE, ADVISED,
     "On a connection that is made after hang-ups, a receiver that is full and posts nothing gets BROKEN once its sender has left.",
     .needs = IP_ADDRESSES | LATE_RECEIVE)
{
	/* The close must still fit into the receiver's socket. */
	const size_t length = MIN(need_send_window(s) / (MESSAGES - 1), LENGTH);
	const struct side passive = send_backlog(s, length);

	role_allow_time(2);
	expect_many_done(s, SEND, MESSAGES, length);
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
}

TABLE(fallback, refuses, accesses, SIDE, ADVISED,
      "On a connection that is made after hang-ups, an access beyond its target moves no byte, and gives both ends BROKEN.",
      .needs = IP_ADDRESSES)
{
	const struct side passive = connect_after_hang_ups(s);
	const struct region *target = region_new(s, 64, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	DAT_RMR_TRIPLET remote = { (uintptr_t)target->bytes, 65, target->rmr_context };
	uint8_t *source = row->op == READ ? target->bytes : s->buffer->bytes;
	const uint8_t *sink = row->op == READ ? s->buffer->bytes : target->bytes;

	pattern_fill(source, 64, 1);
	post(s, row->op, .length = 65, .remote = &remote);
	expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	expect_blank(sink, 64);
	/* A write may have completed as it left. */
	expect(!expect_end(s, row->op, 0, TRANSFER_ENDS) || row->op == WRITE);
}

CASE(fallback, immediate_data, SIDE, ADVISED,
     "On a connection that is made after hang-ups, a write with immediate data arrives, or gives MODEL_NOT_SUPPORTED and does no harm.",
     .needs = IP_ADDRESSES | IMMEDIATE_DATA | LATE_RECEIVE)
{
	const struct side passive = connect_after_hang_ups(s);

	s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes + 8, 8, s->buffer->rmr_context };
	if (expect_status(try_post(s, WRITE_IMMED, .length = 8, .immediate = 7), DAT_SUCCESS,
			  DAT_MODEL_NOT_SUPPORTED)) {
		post(&passive, RECV, .no_iov = true);
		expect_immediate(&passive, 0, 8, 7);
		expect_done(s, WRITE_IMMED, 0, 8);
	}
	relay_transfer(s, &passive, SEND, 100);
}
