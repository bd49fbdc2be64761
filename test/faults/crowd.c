// SPDX-License-Identifier: BSD-2-Clause
/* Many connections at once, and too few descriptors for them. */
#include "test/faults/faults.h"

/* An EP, which has its own as its consumer context. */
struct attempt {
	bool is_ours;
	uint32_t number;
	unsigned outcomes;
};

static bool is_rejected(uint32_t number)
{
	return number % 3 == 0;
}

static DAT_EP_HANDLE attempt_new(const struct side *s, struct attempt *attempt)
{
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_EP_HANDLE ep;

	attr.max_recv_dtos = attr.max_request_dtos = 1;
	must(ep_create(s, &attr, &ep));
	must(dat_set_consumer_context(ep, (DAT_CONTEXT){ .as_ptr = attempt }));
	return ep;
}

/* Gives whether that was the request's outcome. */
static bool answer(const struct side *s, DAT_CR_HANDLE cr, struct attempt *theirs, uint32_t count)
{
	DAT_CR_PARAM param;
	uint32_t number;

	must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	memcpy(&number, param.private_data, sizeof(number));
	expect(number < count);
	if (is_rejected(number)) {
		must(dat_cr_reject(cr, 0, NULL));
		expect_eq(++theirs[number].outcomes, 1);
	} else {
		must(dat_cr_accept(cr, attempt_new(s, &theirs[number]), 0, NULL));
	}
	return is_rejected(number);
}

static void note_outcome(const DAT_EVENT *event)
{
	DAT_CONTEXT context;

	must(dat_get_consumer_context(event->event_data.connect_event_data.ep_handle, &context));

	struct attempt *attempt = context.as_ptr;

	expect_eq(++attempt->outcomes, 1);
	expect_eq(event->event_number == DAT_CONNECTION_EVENT_PEER_REJECTED,
		  attempt->is_ours && is_rejected(attempt->number));
}

CASE(crowd, crossed, PAIR, RELIED_ON,
     "Each of many connects, made both ways at once and a third rejected, has exactly its outcome.")
{
	const uint32_t count = (uint32_t)fault_count("FAULTS_CLIENTS", 1000);
	struct attempt *ours = calloc(2 * (size_t)count, sizeof(*ours)), *theirs = ours + count;

	expect(ours != NULL);
	need_descriptors(3 * (long)count);
	s->cr_evd = s->conn_evd =
		evd_new(s, 3 * (DAT_COUNT)count, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG);
	side_listen(s);
	s->contact = pair_swap_contacts(s);
	for (uint32_t i = 0; i < count; i++) {
		ours[i] = (struct attempt){ .is_ours = true, .number = i };
		must(side_connect(s, attempt_new(s, &ours[i]), DAT_TIMEOUT_INFINITE, sizeof(i),
				  &i));
	}
	for (uint32_t outcomes = 0; outcomes < 2 * count;) {
		const DAT_EVENT event = expect_event(s->conn_evd, DAT_CONNECTION_REQUEST_EVENT,
						     DAT_CONNECTION_EVENT_ESTABLISHED,
						     DAT_CONNECTION_EVENT_PEER_REJECTED);

		if (event.event_number == DAT_CONNECTION_REQUEST_EVENT) {
			outcomes += answer(s, event.event_data.cr_arrival_event_data.cr_handle,
					   theirs, count);
		} else {
			note_outcome(&event);
			outcomes++;
		}
	}
	peer_sync(s);
	expect_quiet(s->conn_evd);
	peer_sync(s);
	free(ours);
}

CASE(crowd, no_descriptors, PAIR, RELIED_ON,
     "A listener that has run out of descriptors rests, and takes the request once it has some.")
{
	pair_listen(s);
	if (!s->active)
		leave_descriptors(0);
	peer_sync(s);
	if (s->active) {
		start_connect(s, s->ep);
	} else {
		expect_rest();
		end_shortage();
	}
	pair_accept(s, s->active ? DAT_HANDLE_NULL : next_request(s));
	pair_ping(s);
}
