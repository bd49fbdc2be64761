/* SPDX-License-Identifier: BSD-2-Clause */
/* A TCP stream that a relay holds up in one direction, while something happens at an end of it. */
#include <poll.h>

#include "test/conformance/cases/cases.h"

/* Longer than a provider is likely to wait on its own account. */
#define LONG_STALL (2200 * MILLISECOND)

enum {
	MESSAGE = 6001
};

static struct side connect_with_stall(struct side *s, size_t offset)
{
	const struct side passive = connect_through_relay(s, WHOLE_PIECE, 0);

	need_iwarp_in_relay();
	expect_quiet(s->conn_evd);
	relay_plan(RELAY_STALLS, offset);
	return passive;
}

static const struct {
	struct row row;
	size_t offset;
} stages[] = { { ROW("payload"), MESSAGE / 2 }, { ROW("tail"), MESSAGE + 12 } };

MATRIX(stall, sink_freed, transfers, stages, SIDE, ADVISED,
       "If an LMR is freed while a transfer into it is held up, no more of that lands, and the connection is BROKEN.",
       .needs = IP_ADDRESSES)
{
	const struct side passive = connect_with_stall(s, column->offset);
	const struct region *sink = region_new(s, MESSAGE, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	const struct region *far = row->op == READ ? s->buffer : sink;
	DAT_LMR_TRIPLET local = segment(sink, 0, MESSAGE);
	DAT_RMR_TRIPLET remote = { (uintptr_t)far->bytes, MESSAGE, far->rmr_context };

	pattern_fill(s->buffer->bytes, MESSAGE, 1);
	if (row->op != WRITE)
		post(&passive, row->op == READ ? READ : RECV, .iov = &local, .segments = 1,
		     .length = MESSAGE, .remote = &remote);
	if (row->op != READ)
		post(s, row->op, .length = MESSAGE, .remote = &remote);
	relay_await_stall();
	usleep(QUIET_TIME);
	if (!expect_status(dat_lmr_free(sink->lmr), DAT_SUCCESS, DAT_INVALID_STATE))
		role_skip("the provider keeps an LMR that is in use");
	memset(sink->bytes, BLANK, MESSAGE);
	relay_go_on();
	expect_connection(&passive, DAT_CONNECTION_EVENT_BROKEN);
	expect_closed(s);
	expect_blank(sink->bytes, MESSAGE);
}

TABLE(stall, receive_comes_midway, stages, SIDE, ADVISED,
      "A message gets a receive that is posted when a part of it has come, though nothing follows it.",
      .needs = IP_ADDRESSES | LATE_RECEIVE)
{
	const struct side passive = connect_with_stall(s, row->offset);

	pattern_fill(s->buffer->bytes, MESSAGE, 1);
	post(s, SEND, .length = MESSAGE);
	relay_await_stall();
	expect_quiet(passive.recv_evd);
	post(&passive, RECV, .offset = MESSAGE, .length = MESSAGE);
	relay_go_on();
	expect_done(&passive, RECV, 0, MESSAGE);
	expect_pattern(s->buffer->bytes + MESSAGE, MESSAGE, 1);
}

TABLE(stall, flag_lands_whole, transfers, SIDE, ADVISED,
      "In software, none of the last 8 bytes lands before the rest, also if a transfer is just too long for one frame.",
      .needs = IP_ADDRESSES)
{
	/* The manual of Dapple gives the payload of a frame. The stall is in the second header. */
	const size_t frame = 64704, length = frame + 4;

	need_software(s, "the provider is not iWARP in software");
	side_grow_buffer(s, 2 * length);

	const struct side passive = connect_with_stall(s, frame + 28);
	uint8_t *source = s->buffer->bytes, *sink = source + length;
	DAT_RMR_TRIPLET remote = { (uintptr_t)(row->op == READ ? source : sink),
				   (DAT_SEG_LENGTH)length, s->buffer->rmr_context };

	memset(source, 0, length);
	if (row->op != WRITE)
		post(&passive, row->op == READ ? READ : RECV, .offset = length, .length = length,
		     .remote = &remote);
	if (row->op != READ)
		post(s, row->op, .length = length, .remote = &remote);
	relay_await_stall();
	expect_quiet(passive.recv_evd);
	for (size_t at = length - 8; at < length; at++)
		expect_eq(__atomic_load_n(sink + at, __ATOMIC_ACQUIRE), BLANK);
	relay_go_on();
	expect_done(row->op == WRITE ? s : &passive, row->op == SEND ? RECV : row->op, 0, length);
}

CASE(stall, target_leaves, SIDE, ADVISED,
     "A software target that disconnects with its socket full of a read's data still ends its stream in order: the read is flushed, with DISCONNECTED.",
     .needs = IP_ADDRESSES | WRITE_PLACED)
{
	const size_t length = 2 * LONG;

	if (!confirms_at_close(s))
		role_skip("the provider does not say at a close how far it has come");
	side_grow_buffer(s, 2 * length);

	const struct side passive = connect_with_stall(s, 1);
	DAT_RMR_TRIPLET remote = { (uintptr_t)s->buffer->bytes, length, s->buffer->rmr_context };

	post(&passive, READ, .offset = length, .length = length, .remote = &remote);
	relay_await_stall();
	usleep(QUIET_TIME);
	side_leave(s, EXIT_BY_DISCONNECT);
	relay_go_on();
	expect_disconnected(&passive);
	/* A socket may be large enough for all of it. */
	expect_end(&passive, READ, 0, DAT_DTO_SUCCESS, DAT_DTO_ERR_FLUSHED);
}

/* A sender that cannot leave its messages to the kernel waits for us in turn. */
static void await_leaving(const struct side *s, bool is_free_to_go)
{
	struct pollfd link = { .fd = s->link, .events = POLLRDHUP };

	poll(&link, 1, (LONG_STALL + SECOND) / MILLISECOND);
	if (is_free_to_go)
		expect_eventually(poll(&link, 1, 0) > 0);
}

/* Sends now and then for a while, from the other role's last word on. */
static void chatter(const struct side *s, size_t offset)
{
	poll(&(struct pollfd){ .fd = s->link, .events = POLLIN }, 1,
	     (int)(patience() / MILLISECOND));
	for (int i = 0; i < 10; i++) {
		usleep(20 * MILLISECOND);
		count_successes(s, SEND, 1);
		post(s, SEND, .offset = offset, .length = 8);
	}
}

static void leave_in_stall(struct side *s, enum exit_kind how, bool chatters)
{
	const size_t length = 4 * KIB;
	/* Either message resets a socket that is merely closed, as that of a killed process is. */
	const bool replies = !s->active && how != EXIT_BY_KILL;
	const bool is_free_to_go = pair_least(s, fabric_is(s, "software") && can_filter_tcp());

	pair_connect_through_relay(s);
	if (replies)
		post(s, SEND, .offset = length, .length = 8);
	if (!s->active)
		relay_plan(RELAY_STALLS, 1);
	peer_sync(s);
	if (s->active) {
		peer_tell(s, send_until_blocked(s, length, 0));
		side_leave(s, how);
		if (how == EXIT_BY_EP_FREE)
			usleep(LONG_STALL);
		role_exit();
	}
	if (chatters)
		chatter(s, length);
	await_leaving(s, is_free_to_go);
	if (replies)
		post(s, SEND, .offset = length, .length = 8);
	usleep(QUIET_TIME);
	relay_go_on();
	CHECK(receive_sent(s, length, false));
}

TABLE(stall, sender_leaves, exits, PAIR, ADVISED,
      "Sends that have completed arrive, though their sender has left while they were held up, and their receiver sends first.",
      .needs = IP_ADDRESSES | LATE_RECEIVE | WRITE_PLACED)
{
	leave_in_stall(s, row->kind, false);
}

TABLE(stall, sender_leaves_amid_replies, whole_exits, PAIR, ADVISED,
      "Sends that have completed and are held up arrive, also if their receiver keeps sending while their sender leaves.",
      .needs = IP_ADDRESSES | LATE_RECEIVE | WRITE_PLACED)
{
	leave_in_stall(s, row->kind, true);
}

CASE(stall, socket_goes, SIDE, ADVISED,
     "An EP that is freed holds no socket for long, even if its peer never hears of that.",
     .needs = IP_ADDRESSES)
{
	connect_with_stall(s, 1);

	const int before = count_entries(DESCRIPTORS, NULL);

	role_allow_time(2);
	post(s, SEND, .length = 8);
	side_leave(s, EXIT_BY_EP_FREE);
	expect_eventually(count_entries(DESCRIPTORS, NULL) < before);
}
