/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A provider's TCP stream through a relay, as through a tunnel or a port forwarder. That may split
 * the stream anywhere, end it inside a message, or damage it behind TCP's checksum.
 */
#include "test/conformance/cases/cases.h"

#define MESSAGE ((size_t)6001)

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
	const struct side passive = connect_through_relay(s, column->size, 0);

	for (size_t length = column->longest; length; length /= 3)
		relay_transfer(s, &passive, row->op, length);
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
	relay_transfer(s, passive, SEND, MESSAGE);
	expect_quiet(s->conn_evd);
	relay_plan(mishap, offset);
	post(passive, RECV, .offset = MESSAGE, .length = MESSAGE);
	post(s, SEND, .length = MESSAGE);
	expect_end(passive, RECV, 0, CONNECTION_ERRORS);
	expect_connection(passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_end(s, SEND, 0, TRANSFER_ENDS);
	expect_closed(s);
}

static const struct {
	struct row row;
	enum mishap mishap;
} cuts[] = { { ROW("closes"), RELAY_CLOSES }, { ROW("resets"), RELAY_RESETS } };

MATRIX(relay, cuts, cuts, places, SIDE, ADVISED,
       "If the TCP stream ends inside a message, that is not received, and the connection is BROKEN.",
       .needs = IP_ADDRESSES)
{
	const struct side passive = connect_through_relay(s, WHOLE_PIECE, 0);

	send_into_mishap(s, &passive, row->mishap, column->offset);
}

static const struct {
	struct row row;
	size_t piece;
} arrivals[] = { { ROW("whole"), WHOLE_PIECE }, { ROW("in_parts"), 100 } };

/* Skips the case unless the stream has what it takes to notice that. */
static void flip_bit(struct side *s, size_t piece, size_t offset, bool needs_crc)
{
	const struct side passive = connect_through_relay(s, piece, 0);

	need_iwarp_in_relay();
	if (needs_crc && !relay_saw_crc())
		role_skip("neither end has asked for MPA's CRC");
	send_into_mishap(s, &passive, RELAY_FLIPS_BIT, offset);
}

MATRIX(relay, damages, places, arrivals, SIDE, ADVISED,
       "With iWARP's CRC, a message in which a bit has flipped is not received, and the connection is BROKEN.",
       .needs = IP_ADDRESSES)
{
	flip_bit(s, column->piece, row->offset, true);
}

/* The bytes of an untagged DDP header, after MPA's length, that a receiver must check (RFC 5041).
 */
static const struct {
	struct row row;
	size_t offset;
} fields[] = {
	{ ROW("version"), 2 },	 { ROW("opcode"), 3 },	{ ROW("queue"), 11 },
	{ ROW("sequence"), 15 }, { ROW("offset"), 19 },
};

MATRIX(relay, garbles, fields, arrivals, SIDE, ADVISED,
       "Even without iWARP's CRC, a message with a wrong field in its header is not received, and the connection is BROKEN.",
       .needs = IP_ADDRESSES)
{
	flip_bit(s, column->piece, row->offset, false);
}

static const struct {
	struct row row;
	enum op op;
	uint8_t offset, bits;
} forms[] = {
	{ ROW("send_rdmap_version"), SEND, 3, 0x80 },
	{ ROW("send_tagged"), SEND, 2, 0x80 },
	{ ROW("send_unknown_opcode"), SEND, 3, 0x0f },
	{ ROW("send_without_header"), SEND, 1, 0x0a }, /* its length is 26 */
	{ ROW("write_version"), WRITE, 2, 0x02 },
	{ ROW("write_untagged"), WRITE, 2, 0x80 },
	{ ROW("read_not_last"), READ, 2, 0x40 },
	{ ROW("read_offset"), READ, 19, 0x01 },
	{ ROW("read_sequence"), READ, 15, 0x02 },
	/* Its length is 46, and these make that less. */
	{ ROW("read_without_body"), READ, 1, 0x08 },
	{ ROW("read_without_header"), READ, 1, 0x28 },
	{ ROW("atomic_code", .needs = ATOMICS), CMP_SWAP, 23, 0x01 },
};

TABLE(relay, malforms, forms, SIDE, ADVISED,
      "A request of any kind whose iWARP header is malformed moves no byte, and gives both ends BROKEN.",
      .needs = IP_ADDRESSES)
{
	const struct side passive = connect_through_relay(s, WHOLE_PIECE, 0);
	const struct region *target = region_new(
		s, 8, s->pz, row->op == CMP_SWAP ? ATOMIC_RIGHTS : DAT_MEM_PRIV_ALL_FLAG);

	need_iwarp_in_relay();
	s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)target->bytes, 8, target->rmr_context };
	pattern_fill(s->buffer->bytes, 8, 1);
	post(&passive, RECV, .offset = 8, .length = 8);
	expect_quiet(s->conn_evd);
	relay_plan_flip(row->offset, row->bits);
	post(s, row->op, .length = 8);
	expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	expect_end(&passive, RECV, 0, CONNECTION_ERRORS);
	expect_blank(target->bytes, 8);
	expect_blank(s->buffer->bytes + 8, 8);
	expect_pattern(s->buffer->bytes, 8, 1);
}

/* The passive end makes the requests here, as the relay damages only what goes to it. */
static struct side connect_for_fetch(struct side *s, enum op op, size_t length)
{
	s->buffer = region_new(s, 2 * length, s->pz,
			       op == FETCH_ADD ? ATOMIC_RIGHTS : DAT_MEM_PRIV_ALL_FLAG);
	pattern_fill(s->buffer->bytes + length, length, 1);
	s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes + length, (DAT_SEG_LENGTH)length,
				       s->buffer->rmr_context };

	const struct side passive = connect_through_relay(s, WHOLE_PIECE, 0);

	need_iwarp_in_relay();
	expect_quiet(s->conn_evd);
	return passive;
}

static const struct {
	struct row row;
	enum op op;
	uint32_t length;
	uint8_t offset, bits;
} responses[] = {
	{ ROW("key"), READ, 8, 7, 0x02 },
	{ ROW("offset"), READ, 8, 15, 0x01 },
	{ ROW("ends_early"), READ, 100 * KIB, 2, 0x40 },
	{ ROW("atomic_id", .needs = ATOMICS), FETCH_ADD, 8, 23, 0x01 },
};

TABLE(relay, garbles_response, responses, SIDE, ADVISED,
      "A read or an atomic whose iWARP response has a wrong field fails, and the connection is BROKEN.",
      .needs = IP_ADDRESSES)
{
	const struct side passive = connect_for_fetch(s, row->op, row->length);

	relay_plan_flip(row->offset, row->bits);
	post(&passive, row->op, .length = row->length, .remote = &s->remote);
	expect_end(&passive, row->op, 0, CONNECTION_ERRORS);
	expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_closed(s);
}

static const struct request_kind awaited[] = { { ROW("nothing"), SEND },
					       { ROW("read"), READ },
					       { ROW("atomic", .needs = ATOMICS), FETCH_ADD } };

TABLE(relay, forges_response, awaited, SIDE, ADVISED,
      "An empty iWARP read response that nobody asked for completes no request, and the connection is BROKEN.",
      .needs = IP_ADDRESSES | LATE_RECEIVE)
{
	const struct side passive = connect_for_fetch(s, row->op, 8);

	/* The send has no receive, so the true response does not come. */
	post(&passive, SEND, .no_iov = true);
	post(&passive, row->op, .length = 8, .remote = &s->remote, .cookie = 1);
	expect_quiet(s->conn_evd);
	/* This bit of the opcode tells a write from a read's response. */
	relay_plan_flip(3, 0x02);
	post(s, WRITE, .no_iov = true);
	expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_closed(s);
	expect_end(&passive, SEND, 0, DAT_DTO_SUCCESS, CONNECTION_ERRORS);
	expect_end(&passive, row->op, 1, CONNECTION_ERRORS,
		   row->op == SEND ? DAT_DTO_SUCCESS : DAT_DTO_ERR_FLUSHED);
}

/* The frame of a write of 8 bytes has 28, and the length ends the next one's 28. */
static const struct {
	struct row row;
	uint8_t offset, bits;
} mismatches[] = { { ROW("length"), 55, 0x10 }, { ROW("unfinished_write"), 2, 0x40 } };

TABLE(relay, garbles_immediate, mismatches, SIDE, ADVISED,
      "In software, immediate data that does not match the write before it is not received, and the connection is BROKEN.",
      .needs = IP_ADDRESSES | IMMEDIATE_DATA)
{
	need_software(s, "the provider is not iWARP in software");

	const struct side passive = connect_for_fetch(s, WRITE_IMMED, 8);

	post(&passive, RECV, .no_iov = true);
	relay_plan_flip(row->offset, row->bits);
	post(s, WRITE_IMMED, .length = 8);
	expect_end(&passive, RECV, 0, CONNECTION_ERRORS);
	expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_closed(s);
}

CASE(relay, closes_on_lost_send, SIDE, ADVISED,
     "If the TCP stream is closed in order while the packet of a send is lost, that send fails or the connection is BROKEN.",
     .needs = IP_ADDRESSES | WRITE_PLACED)
{
	connect_through_relay(s, WHOLE_PIECE, 0);
	need_iwarp_in_relay();
	expect_quiet(s->conn_evd);
	relay_lose_packets(true);
	post(s, SEND, .length = 8);
	expect_quiet(s->conn_evd);
	relay_hang_up();
	expect(ends_broken(s) || !count_successes(s, SEND, 1));
	/* The close of the IA may wait for an acknowledgement. */
	relay_lose_packets(false);
}

CASE(srq, half_filled, SIDE, ADVISED,
     "A buffer into which only part of a message has come is still outstanding, and keeps its SRQ from shrinking.",
     .needs = IP_ADDRESSES | SRQS | SRQ_GROWTH)
{
	struct side passive = side_beside(s);
	DAT_SRQ_HANDLE srq = srq_of_sinks(s, 3, segment(s->buffer, MESSAGE, MESSAGE));

	passive.ep = ep_on_srq(&passive, srq);
	relay_connect(s, &passive, WHOLE_PIECE, 0);
	expect_quiet(s->conn_evd);
	relay_plan(RELAY_STALLS, MESSAGE / 2);
	post(s, SEND, .length = MESSAGE);
	expect_quiet(passive.recv_evd);
	expect_outstanding(s, srq, 3);
}
