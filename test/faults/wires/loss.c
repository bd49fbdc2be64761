// SPDX-License-Identifier: BSD-2-Clause
/* ucm on a fabric that loses datagrams, as libtest-lids.so imitates it. */
#include <dlfcn.h>
#include <malloc.h>

#include "test/faults/faults.h"

enum {
	BATCH = 50,
	HEAP_SLACK = 16384, /* less than 50 of any of the provider's structures for a connection */
};

static long shim_count(const char *name)
{
	const _Atomic long *count = dlsym(RTLD_DEFAULT, name);

	expect(count != NULL);
	return *count;
}

/* One end of an attempt, which its EP has as its consumer context. */
struct end {
	DAT_EP_HANDLE ep;
	unsigned openings, closings;
};

static bool is_rejected(size_t number)
{
	return number % 10 == 9;
}

/* The active end, the passive one, or both at once. */
static bool hangs_up(const struct side *s, size_t number)
{
	return number % 3 == 2 || number % 3 == s->active;
}

static struct end *end_of(const DAT_EVENT *event)
{
	DAT_CONTEXT context;

	must(dat_get_consumer_context(event->event_data.connect_event_data.ep_handle, &context));
	return context.as_ptr;
}

static void answer_requests(const struct side *s, struct end *ends)
{
	bool seen[BATCH] = { false };

	for (size_t i = 0; i < BATCH; i++) {
		DAT_CR_HANDLE cr = next_request(s);
		DAT_CR_PARAM param;

		must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));

		const uint8_t number = *(const uint8_t *)param.private_data;

		expect(number < BATCH && !seen[number]);
		seen[number] = true;
		must(is_rejected(number) ? dat_cr_reject(cr, 0, NULL)
					 : dat_cr_accept(cr, ends[number].ep, 0, NULL));
	}
}

/* Each EP hangs up as soon as it is connected, so its disconnect may overtake a lost RTU. */
static void run_batch(struct side *s)
{
	struct end ends[BATCH] = { 0 };
	size_t unfinished = 0;

	for (uint8_t i = 0; i < (uint8_t)BATCH; i++) {
		ends[i].ep = ep_new(s);
		must(dat_set_consumer_context(ends[i].ep, (DAT_CONTEXT){ .as_ptr = &ends[i] }));
		if (s->active)
			must(side_connect(s, ends[i].ep, DAT_TIMEOUT_INFINITE, sizeof(i), &i));
		unfinished += s->active || !is_rejected(i);
	}
	if (!s->active)
		answer_requests(s, ends);
	while (unfinished) {
		const DAT_EVENT event = expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED,
						     DAT_CONNECTION_EVENT_PEER_REJECTED,
						     DAT_CONNECTION_EVENT_DISCONNECTED);
		struct end *end = end_of(&event);
		const size_t number = (size_t)(end - ends);

		expect_eq(event.event_number == DAT_CONNECTION_EVENT_PEER_REJECTED,
			  is_rejected(number));
		expect_eq(end->closings, 0);
		if (event.event_number != DAT_CONNECTION_EVENT_ESTABLISHED) {
			expect_eq(end->openings, !is_rejected(number));
			end->closings++;
			unfinished--;
			continue;
		}
		expect_eq(++end->openings, 1);
		if (hangs_up(s, number))
			must(dat_ep_disconnect(end->ep, DAT_CLOSE_ABRUPT_FLAG));
	}
	peer_sync(s);
	expect_quiet(s->conn_evd);
	expect_empty(s->cr_evd);
	for (size_t i = 0; i < BATCH; i++)
		must(dat_ep_free(ends[i].ep));
	peer_sync(s);
}

/* Each handshake that is left holds the route to its peer. */
static void expect_no_handshakes(void)
{
	expect_eventually(shim_count("lids_live_handles") == 0);
}

CASE(loss, connections, PAIR, RELIED_ON,
     "Over 1,000 connections, and a tenth as many rejects, each have exactly their events, and leave nothing.")
{
	const size_t accepted_per_batch = BATCH - BATCH / 10;
	struct usage before = { 0 };
	size_t heap = 0;

	pair_listen(s);
	for (size_t done = 0; done < 1000; done += accepted_per_batch) {
		/* By now the pools of freed objects are full. */
		if (done / accepted_per_batch == 10) {
			expect_no_handshakes();
			before = usage_now();
			heap = mallinfo2().uordblks;
			peer_sync(s);
		}
		run_batch(s);
	}
	expect_no_handshakes();
	expect_flat(before);
	expect_le(mallinfo2().uordblks, heap + HEAP_SLACK);
	expect_ge(shim_count("lids_lost_datagrams"), 150);
	peer_sync(s);
}

CASE(loss, lookups, PAIR, RELIED_ON,
     "200 lookups each have one event at each end, and leave nothing once their EP is freed.")
{
	side_use_datagrams(s);
	for (int i = 0; i < 200; i++)
		pair_look_up(s);
	peer_sync(s);
	expect_quiet(s->conn_evd);
	expect_empty(s->cr_evd);
	must(dat_ep_free(s->ep));
	expect_no_handshakes();
	expect_ge(shim_count("lids_lost_datagrams"), 5);
}
