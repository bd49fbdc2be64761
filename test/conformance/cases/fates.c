/* SPDX-License-Identifier: BSD-2-Clause */
/* Each fate of a peer, at each step of a connection. */
#include "test/conformance/cases/cases.h"

#define STOP_TIME (200 * (uint64_t)MILLISECOND)
#define MESSAGE (256 * KIB)

enum {
	MESSAGES_MAX = 8
};

enum fate {
	KILLED,
	EXITS,
	STOPPED_THEN_KILLED,
	STOPPED
};

static const struct {
	struct row row;
	enum fate fate;
} fates[] = {
	{ ROW("killed"), KILLED },
	{ ROW("exits"), EXITS },
	{ ROW("stopped_then_killed"), STOPPED_THEN_KILLED },
	{ ROW("stopped"), STOPPED },
};

enum step {
	/* These befall the passive role. */
	LISTENING,
	REQUESTED,
	ACCEPTING,
	IDLE,
	RECEIVING,
	/* These befall the active one. */
	CONNECTING,
	ESTABLISHED,
	SENDING,
};

static const struct {
	struct row row;
	enum step step;
} steps[] = {
	/* On ucm nothing refuses a request to a dead process, so it is repeated for minutes. */
	{ ROW("listening", .needs = IP_ADDRESSES), LISTENING },
	{ ROW("requested"), REQUESTED },
	{ ROW("accepting"), ACCEPTING },
	{ ROW("idle"), IDLE },
	{ ROW("receiving"), RECEIVING },
	{ ROW("connecting"), CONNECTING },
	{ ROW("established"), ESTABLISHED },
	{ ROW("sending"), SENDING },
};

struct plot {
	enum fate fate;
	enum step step;
};

static size_t messages(const struct side *s)
{
	return (size_t)at_most(MESSAGES_MAX, s->depth);
}

static void reach(struct plot plot, enum step step)
{
	if (step != plot.step)
		return;
	if (plot.fate == KILLED)
		role_kill_self();
	if (plot.fate == EXITS)
		role_exit();
	if (plot.fate == STOPPED_THEN_KILLED)
		role_expect_death();
	stop_self(STOP_TIME, plot.fate == STOPPED ? SIGCONT : SIGKILL);
}

/* Only a fatal plot may end the attempt. */
static bool gets_established(const struct side *s, struct plot plot)
{
	if (plot.fate == STOPPED) {
		expect_established(s);
		return true;
	}
	return expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED,
			    DAT_CONNECTION_EVENT_NON_PEER_REJECTED,
			    DAT_CONNECTION_EVENT_UNREACHABLE,
			    DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR)
		       .event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
}

static void play_sender(struct side *s, struct plot plot)
{
	start_connect(s, s->ep);
	reach(plot, CONNECTING);

	const bool connected = gets_established(s, plot);
	const size_t count = plot.step == IDLE && plot.fate != STOPPED ? 0 : messages(s);

	reach(plot, ESTABLISHED);
	post_many(s, SEND, count, MESSAGE);
	reach(plot, SENDING);
	if (plot.fate == STOPPED) {
		expect_many_done(s, SEND, count, MESSAGE);
		pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
		return;
	}
	if (connected)
		expect_closed(s);
	expect_many_ended(s, SEND, count);
}

/* A requester that dies at once may never be heard of. */
static DAT_CR_HANDLE request_if_any(struct side *s, struct plot plot)
{
	DAT_EVENT event;
	DAT_COUNT more;

	if (plot.step != CONNECTING || plot.fate == STOPPED)
		return next_request(s);
	peer_finish(s);
	if (!expect_status(dat_evd_wait(s->cr_evd, QUIET_TIME, 1, &event, &more), DAT_SUCCESS,
			   DAT_TIMEOUT_EXPIRED))
		return DAT_HANDLE_NULL;
	return event.event_data.cr_arrival_event_data.cr_handle;
}

static void play_receiver(struct side *s, struct plot plot)
{
	reach(plot, LISTENING);

	DAT_CR_HANDLE cr = request_if_any(s, plot);
	size_t arrived = 0;

	reach(plot, REQUESTED);
	if (!cr) {
		must(dat_psp_free(s->psp));
		return;
	}
	post_many(s, RECV, messages(s), MESSAGE);
	must(side_accept(s, cr, s->ep, 0, NULL));
	reach(plot, ACCEPTING);

	const bool connected = gets_established(s, plot);

	reach(plot, IDLE);
	for (size_t i = 0; i < messages(s); i++) {
		if (expect_end(s, RECV, i, DAT_DTO_SUCCESS, CONNECTION_ERRORS))
			expect_eq(arrived++, i);
		reach(plot, RECEIVING);
	}
	expect_pattern(s->buffer->bytes, arrived * MESSAGE, 1);
	if (plot.fate == STOPPED) {
		expect_eq(arrived, messages(s));
		pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	} else if (connected) {
		expect_closed(s);
	}
	expect_clean_end(s);
}

MATRIX(peer, is, fates, steps, PAIR, RELIED_ON,
       "A dead peer gives one closing event, and a stopped one only a delay. Each operation completes once.",
       .cites = "any-program")
{
	const struct plot plot = { row->fate, column->step };

	allow_for_silent_death(s);
	side_grow_buffer(s, messages(s) * MESSAGE);
	if (s->active)
		pattern_fill(s->buffer->bytes, messages(s) * MESSAGE, 1);
	pair_listen(s);
	if (s->active) {
		play_sender(s, plot);
		expect_clean_end(s);
	} else {
		play_receiver(s, plot);
	}
}
