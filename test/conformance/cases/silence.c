/* SPDX-License-Identifier: BSD-2-Clause */
/* A network that fails, and peers that are only slow, measured by --peer-timeout. */
#include "test/conformance/cases/cases.h"

#define PIECE (64 * KIB)

static void pair_set_loopback(const struct side *s, bool up)
{
	peer_sync(s);
	if (s->active)
		set_loopback(up);
	peer_sync(s);
}

static void expect_end_in_time(const struct side *s, DAT_EVENT_NUMBER end)
{
	DAT_EVENT event;
	DAT_COUNT more;

	must(dat_evd_wait(s->conn_evd, settings.peer_timeout + scaled(SECOND), 1, &event, &more));
	expect_eq(event.event_number, end);
	expect_state(s->ep, DAT_EP_STATE_DISCONNECTED);
}

/* For both roles: in a network of their own, they show that a connection depends on it. */
static void need_network(struct side *s)
{
	DAT_EVENT event;
	DAT_COUNT more;

	pair_enter_own_network(s);

	struct side probe = side_beside(s);

	pair_connect(&probe);
	post(&probe, RECV, .length = 8);
	pair_set_loopback(s, false);
	post(&probe, SEND, .offset = 8, .length = 8);

	const bool is_heard =
		dat_evd_wait(probe.recv_evd, scaled(QUIET_TIME), 1, &event, &more) == DAT_SUCCESS;

	if (!pair_least(s, !is_heard))
		role_skip("a connection within this host does not use its network");
	pair_set_loopback(s, true);
	must(dat_ep_free(probe.ep));
	if (probe.psp)
		must(dat_psp_free(probe.psp));
}

static const struct {
	struct row row;
	enum op op;
	uint16_t count;
} loads[] = {
	{ ROW("idle"), SEND, 0 },
	{ ROW("one_send"), SEND, 1 },
	{ ROW("writing"), WRITE, DEPTH },
	{ ROW("reading"), READ, 2 },
};

TABLE(network, cut, loads, PAIR, ADVISED,
      "Both ends of a connection whose network is cut get BROKEN in time, and can connect again once it is mended.")
{
	need_peer_timeout(s);
	need_network(s);

	const size_t count = s->active ? MIN(row->count, s->depth) : 0;

	side_grow_buffer(s, s->depth * PIECE);
	pair_connect(s);
	/* Sends that are not confirmed would be a cause of BROKEN by themselves. */
	if (row->count)
		pair_ping(s);
	post(s, RECV, .length = PIECE);
	pair_set_loopback(s, false);
	post_many(s, row->op, count, PIECE);
	expect_end_in_time(s, DAT_CONNECTION_EVENT_BROKEN);
	expect_end(s, RECV, 0, CONNECTION_ERRORS);
	expect_many_ended(s, row->op, count);
	pair_set_loopback(s, true);
	must(dat_ep_reset(s->ep));
	pair_connect(s);
	pair_ping(s);
}

CASE(network, mended_too_late, PAIR, ADVISED,
     "A write whose packets are lost fails in time, and does not land once the network is mended.",
     .needs = IP_ADDRESSES | WRITE_PLACED)
{
	const uint32_t timeout = need_peer_timeout(s);

	pair_connect_through_relay(s);
	if (!s->active)
		relay_lose_packets(true);
	peer_sync(s);
	if (s->active) {
		pattern_fill(s->buffer->bytes, 8, 1);
		post(s, WRITE, .length = 8);
		expect_end_in_time(s, DAT_CONNECTION_EVENT_BROKEN);
		expect_end(s, WRITE, 0, CONNECTION_ERRORS);
	}
	peer_sync(s);
	if (s->active)
		return;
	relay_lose_packets(false);
	/* For a kernel that is still trying. */
	usleep(timeout / 2);
	expect_blank(s->buffer->bytes, 8);
}

CASE(network, cut_while_connecting, PAIR, ADVISED,
     "A connect with no timeout gives UNREACHABLE in time if the network is cut before its answer.")
{
	need_peer_timeout(s);
	need_network(s);
	pair_request(s);
	pair_set_loopback(s, false);
	if (s->active)
		expect_end_in_time(s, DAT_CONNECTION_EVENT_UNREACHABLE);
	peer_sync(s);
}

CASE(network, outage, PAIR, ADVISED,
     "An outage of a tenth of the peer timeout only delays a message.")
{
	const uint32_t time = past_peer_timeout(s);

	need_network(s);
	pair_connect(s);
	pair_set_loopback(s, false);
	post(s, s->active ? SEND : RECV, .length = PIECE);
	usleep(settings.peer_timeout / 10);
	pair_set_loopback(s, true);
	expect_done(s, s->active ? SEND : RECV, 0, PIECE);
	usleep(time);
	pair_ping(s);
	expect_empty(s->conn_evd);
	peer_sync(s);
}

static const struct {
	struct row row;
	size_t length;
	bool is_stopped;
} delays[] = {
	{ ROW("stopped_peer"), LONG, true },
	{ ROW("late_receive", .needs = LATE_RECEIVE), PIECE, false },
	{ ROW("late_long_receive", .needs = LATE_RECEIVE), LONG, false },
};

TABLE(network, outlasts, delays, CONNECTED, ADVISED,
      "A peer that takes no data for longer than the peer timeout is not taken for a silent one.")
{
	const uint32_t time = past_peer_timeout(s) + SECOND;

	prepare_long(s, s->active);
	if (!s->active && row->is_stopped)
		post(s, RECV, .length = row->length);
	if (row->is_stopped)
		pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		post(s, SEND, .length = row->length);
		usleep(time);
	}
	if (!row->is_stopped)
		peer_sync(s);
	else if (s->active)
		end_pause(s);
	if (!s->active && !row->is_stopped)
		post(s, RECV, .length = row->length);
	expect_done(s, s->active ? SEND : RECV, 0, row->length);
	expect_pattern(s->buffer->bytes, row->length, 1);
	expect_empty(s->conn_evd);
	peer_sync(s);
}
