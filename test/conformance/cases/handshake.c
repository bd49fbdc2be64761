/* SPDX-License-Identifier: BSD-2-Clause */
/* A requester that is stopped between its request and the answer. */
#include "test/conformance/cases/cases.h"

enum {
	LENGTH = 100
};

/* For both roles. The passive one gets the request. */
static DAT_CR_HANDLE request(struct side *s, DAT_TIMEOUT timeout)
{
	post(s, RECV, .length = LENGTH);
	pair_listen(s);
	if (s->active)
		must(side_connect(s, s->ep, timeout, 0, NULL));

	DAT_CR_HANDLE cr = s->active ? DAT_HANDLE_NULL : next_request(s);

	peer_sync(s);
	return cr;
}

/* An accept may or may not need a word from the requester. */
static bool is_established(const struct side *s)
{
	return expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED,
			    DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR)
		       .event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
}

CASE(cr, requester_dies_after_accept, PAIR, ADVISED,
     "An accept whose requester dies without having seen it ends with one closing event, and flushes its receives. In software over TCP, it is never established.")
{
	allow_for_silent_death(s);

	DAT_CR_HANDLE cr = request(s, DAT_TIMEOUT_INFINITE);
	const bool awaits_word = pair_is_software_on_tcp(s);

	pair_pause(s, s->active, DIES);
	must(side_accept(s, cr, s->ep, 0, NULL));
	usleep(QUIET_TIME);
	end_pause(s);
	if (awaits_word)
		expect_connection(s, DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	else if (is_established(s))
		expect_closed(s);
	expect_end(s, RECV, 0, CONNECTION_ERRORS);
	expect_clean_end(s);
}

/* Gives whether a send has succeeded at a connection that the requester has yet to see. */
static bool accept_and_send(const struct side *s, DAT_CR_HANDLE cr)
{
	DAT_EVENT event;
	DAT_COUNT more;

	must(side_accept(s, cr, s->ep, 0, NULL));
	if (dat_evd_wait(s->conn_evd, QUIET_TIME, 1, &event, &more) != DAT_SUCCESS ||
	    event.event_number != DAT_CONNECTION_EVENT_ESTABLISHED)
		return false;
	pattern_fill(s->buffer->bytes + LENGTH, LENGTH, 1);
	post(s, SEND, .offset = LENGTH, .length = LENGTH);
	return dat_evd_wait(s->request_evd, QUIET_TIME, 1, &event, &more) == DAT_SUCCESS &&
	       event.event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS;
}

CASE(connect, accepted_after_timeout, PAIR, ADVISED,
     "A connect that times out receives nothing from a server that has accepted too late, and that server gets BROKEN for a send that succeeded.",
     .needs = WRITE_PLACED)
{
	const DAT_TIMEOUT timeout = scaled(300 * MILLISECOND);
	DAT_CR_HANDLE cr = request(s, timeout);

	pair_pause(s, s->active, GOES_ON);
	if (!s->active) {
		usleep(timeout);

		const bool has_sent = accept_and_send(s, cr);

		end_pause(s);
		if (peer_swap(s, has_sent) && has_sent)
			expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
		return;
	}

	const bool has_timed_out = expect_event(s->conn_evd, DAT_CONNECTION_EVENT_TIMED_OUT,
						DAT_CONNECTION_EVENT_ESTABLISHED)
					   .event_number == DAT_CONNECTION_EVENT_TIMED_OUT;

	peer_swap(s, has_timed_out);
	if (has_timed_out) {
		expect_flushed(s, RECV, 0);
		expect_blank(s->buffer->bytes, LENGTH);
	}
}
