// SPDX-License-Identifier: BSD-2-Clause
/*
 * The network or the device fails. FAULTS_CUT is the command that does it, and FAULTS_MEND undoes
 * it. The passive role may be in FAULTS_FAR_NETWORK, or on FAULTS_FAR_IA.
 */
#include <fcntl.h>
#include <sched.h>

#include "test/faults/faults.h"

#define PIECE (64 * KIB)

static void connect_across(struct side *s)
{
	const char *network = getenv("FAULTS_FAR_NETWORK");
	char *far_ia = getenv("FAULTS_FAR_IA");

	if (!s->active) {
		side_close(s);
		if (network)
			expect_eq(setns(open(network, O_RDONLY | O_CLOEXEC), CLONE_NEWNET), 0);
		if (far_ia)
			settings.ia_name = far_ia;
		side_open(s);
	}
	side_grow_buffer(s, DEPTH * PIECE);
	pair_connect(s);
}

static void change_network(const struct side *s, const char *variable)
{
	peer_sync(s);
	if (s->active)
		fault_command(variable);
	peer_sync(s);
}

static void expect_broken_in_time(const struct side *s)
{
	const DAT_TIMEOUT deadline = (DAT_TIMEOUT)fault_count("FAULTS_DEADLINE", 30) * SECOND;
	DAT_EVENT event;
	DAT_COUNT more;

	must(dat_evd_wait(s->conn_evd, deadline, 1, &event, &more));
	/* The kernel's iWARP reports every end of its socket alike. */
	if (!getenv("FAULTS_ANY_END"))
		expect_eq(event.event_number, DAT_CONNECTION_EVENT_BROKEN);
	expect_state(s->ep, DAT_EP_STATE_DISCONNECTED);
}

static const struct {
	struct row row;
	enum op op;
	unsigned count;
	bool stays_cut;
} loads[] = {
	{ ROW("idle"), SEND, 0, false },
	{ ROW("for_good"), SEND, 0, true },
	{ ROW("writing"), WRITE, DEPTH, false },
	{ ROW("reading"), READ, 2, false },
};

TABLE(silence, breaks, loads, PAIR, RELIED_ON,
      "Both ends of a cut connection get BROKEN in time, and connect again once it is mended.")
{
	const size_t count = s->active ? row->count : 0;

	connect_across(s);
	pair_ping(s);
	post_many(s, RECV, 4, 8);
	change_network(s, "FAULTS_CUT");
	post_many(s, row->op, count, PIECE);
	expect_broken_in_time(s);
	expect_many_ended(s, RECV, 4);
	expect_many_ended(s, row->op, count);
	if (!row->stays_cut) {
		change_network(s, "FAULTS_MEND");
		expect_empty(s->conn_evd);
		must(dat_ep_reset(s->ep));
		pair_connect(s);
		pair_ping(s);
		pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	}
	expect_clean_end(s);
}

CASE(silence, ends_connecting, PAIR, RELIED_ON,
     "A connect with no timeout ends when the network is cut before its answer.")
{
	connect_across(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	must(dat_ep_reset(s->ep));
	pair_request(s);
	change_network(s, "FAULTS_CUT");
	if (s->active)
		expect_connection(s, DAT_CONNECTION_EVENT_UNREACHABLE);
	change_network(s, "FAULTS_MEND");
}

CASE(outage, outlasts_tcp_retries, PAIR, RELIED_ON,
     "An outage within the peer timeout ends nothing, however soon tcp_retries2 would give up.")
{
	connect_across(s);
	change_network(s, "FAULTS_CUT");
	post(s, s->active ? SEND : RECV, .length = PIECE);
	sleep(5);
	change_network(s, "FAULTS_MEND");
	expect_done(s, s->active ? SEND : RECV, 0, PIECE);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
}

CASE(loss, corrupts_nothing, PAIR, RELIED_ON,
     "Loss, delay and reordering only slow transfers down.")
{
	connect_across(s);
	change_network(s, "FAULTS_CUT");
	for (size_t length = 1; length < 4 * PIECE; length = 3 * length + 1)
		for (enum op op = SEND; op <= READ; op++)
			pair_transfer(s, op, .length = length);
	change_network(s, "FAULTS_MEND");
	expect_empty(s->conn_evd);
	peer_sync(s);
}

CASE(device, removed, CONNECTED, RELIED_ON,
     "Deleting the device under traffic gives a catastrophic event, flushed work and a clean close.")
{
	if (s->active)
		side_listen(s);
	post_many(s, RECV, 4, 8);
	peer_sync(s);
	post_many(s, WRITE, DEPTH, BUFFER_SIZE / DEPTH);
	change_network(s, "FAULTS_CUT");
	expect_event(s->async_evd, DAT_ASYNC_ERROR_IA_CATASTROPHIC);
	expect_closed(s);
	expect_many_ended(s, RECV, 4);
	expect_many_ended(s, WRITE, DEPTH);
	expect_empty(s->async_evd);
	expect_clean_end(s);
}
