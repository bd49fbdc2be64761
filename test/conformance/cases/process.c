/* SPDX-License-Identifier: BSD-2-Clause */
/* The provider as part of a process: threads, peer death, exit and leaks. */
#include "test/conformance/cases/cases.h"

#include <fcntl.h>
#include <sched.h>

static void churn_objects(struct side *s, uintptr_t index)
{
	for (int round = 0; round < 20; round++) {
		struct region region = { .bytes = s->buffer->bytes, .size = 100 };
		DAT_EVD_HANDLE evd = evd_new(s, 8, DAT_EVD_SOFTWARE_FLAG);
		DAT_PZ_HANDLE pz = pz_new(s);
		DAT_EP_HANDLE ep = ep_new(s);

		region_register(s, &region, pz, DAT_MEM_PRIV_ALL_FLAG);
		must(post_number(evd, index));
		expect_number(evd, index);
		must(dat_ep_free(ep));
		must(dat_lmr_free(region.lmr));
		must(dat_pz_free(pz));
		must(dat_evd_free(evd));
	}
}

CASE(thread, objects, SIDE, RELIED_ON, "Threads create and free objects of one IA at once.",
     .cites = "any-program")
{
	in_threads(s, churn_objects);
}

static void open_and_close(struct side *s, uintptr_t index)
{
	struct side own = { 0 };

	(void)s;
	for (uintptr_t round = 0; round <= index; round++) {
		side_open(&own);
		expect_state(own.ep, DAT_EP_STATE_UNCONNECTED);
		side_close(&own);
	}
}

CASE(thread, open_close, NONE, RELIED_ON, "Threads open and close one name at once.",
     .cites = "any-program")
{
	in_threads(s, open_and_close);
}

enum {
	PER_THREAD = 500
};

static void produce_or_consume(struct side *s, uintptr_t index)
{
	uintptr_t next[THREADS] = { 0 };

	for (uintptr_t i = 0; index && i < PER_THREAD; i++)
		while (!expect_status(post_number(s->conn_evd, i * THREADS + index), DAT_SUCCESS,
				      DAT_QUEUE_FULL))
			sched_yield();
	for (int i = 0; !index && i < (THREADS - 1) * PER_THREAD; i++) {
		DAT_EVENT event = expect_event(s->conn_evd, DAT_SOFTWARE_EVENT);
		uintptr_t number = (uintptr_t)event.event_data.software_event_data.pointer;

		expect_eq(number / THREADS, next[number % THREADS]++);
	}
}

CASE(thread, software_events, SIDE, RELIED_ON,
     "Events that threads post at once reach the waiter once each, in each thread's order.",
     .cites = "any-program")
{
	s->conn_evd = evd_new(s, EVD_LENGTH, DAT_EVD_SOFTWARE_FLAG);
	in_threads(s, produce_or_consume);
}

static void send_share(struct side *s, uintptr_t index)
{
	for (size_t slot = index; slot < s->depth; slot += THREADS) {
		s->buffer->bytes[slot] = (uint8_t)slot;
		post(s, SEND, .offset = slot, .length = 1, .cookie = slot);
	}
}

static void dequeue_share(struct side *s, uintptr_t index)
{
	DAT_EVENT event;

	for (size_t i = index; i < s->depth; i += THREADS) {
		expect_eventually(dat_evd_dequeue(s->active ? s->request_evd : s->recv_evd,
						  &event) == DAT_SUCCESS);
		check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS));

		uint64_t slot = event.event_data.dto_completion_event_data.user_cookie.as_64;

		expect(slot < s->depth && s->buffer->bytes[slot] < s->depth);
		s->buffer->bytes[s->depth + s->buffer->bytes[slot]] = 0;
	}
}

CASE(thread, one_ep, CONNECTED, RELIED_ON,
     "Threads post to one EP and dequeue from one EVD at once, and each message counts once.",
     .cites = "any-program")
{
	static const uint8_t all_seen[DEPTH];

	for (int round = 0; round < 5; round++) {
		memset(s->buffer->bytes, BLANK, BUFFER_SIZE);
		if (!s->active)
			post_many(s, RECV, s->depth, 1);
		peer_sync(s);
		if (s->active)
			in_threads(s, send_share);
		in_threads(s, dequeue_share);
		expect_bytes(s->buffer->bytes + s->depth, all_seen, s->depth);
	}
}

static const struct {
	struct row row;
	void (*end)(void);
} deaths[] = { { ROW("killed"), role_kill_self }, { ROW("exits"), role_exit } };

TABLE(peer, idle, deaths, CONNECTED, RELIED_ON,
      "When the peer's process ends, there is one closing event and the receives are flushed.",
      .cites = "any-program")
{
	allow_for_silent_death(s);
	post_many(s, RECV, 4, 8);
	peer_sync(s);
	if (!s->active)
		row->end();
	expect_closed(s);
	for (uint64_t i = 0; i < 4; i++)
		expect_flushed(s, RECV, i);
	expect_quiet(s->conn_evd);
	must(dat_ep_free(s->ep));
}

CASE(peer, exit_is_disconnect, CONNECTED, RELIED_ON,
     "A peer that exits with an idle connection, as MPI ranks do, gives DISCONNECTED and not BROKEN.",
     .cites = "open-mpi")
{
	pair_ping(s);
	if (!s->active)
		role_exit();
	expect_disconnected(s);
}

TABLE(peer, dies_in_transfer, requests, CONNECTED, RELIED_ON,
      "When the peer dies under traffic, each request completes once and no signal is raised.",
      .cites = "any-program")
{
	allow_for_silent_death(s);
	if (!s->active)
		post_many(s, RECV, s->depth, BUFFER_SIZE / s->depth);
	peer_sync(s);
	if (!s->active)
		role_kill_self();
	post_many(s, row->op, s->depth, BUFFER_SIZE / s->depth);
	expect_closed(s);
	expect_many_ended(s, row->op, s->depth);
	expect_empty(s->conn_evd);
}

CASE(peer, dies_with_request, PAIR, RELIED_ON,
     "A connect ends when the listener dies without answering.", .cites = "any-program")
{
	allow_for_silent_death(s);
	pair_request(s);
	if (!s->active)
		role_kill_self();
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED,
			  DAT_CONNECTION_EVENT_UNREACHABLE);
}

CASE(peer, qualifier_released, PAIR, RELIED_ON, "A dead process's qualifier is usable again.",
     .cites = "any-program")
{
	pair_listen(s);
	if (!s->active)
		role_kill_self();
	peer_finish(s);
	/* The kernel closes a dead process's descriptors in no particular order. */
	expect_eventually(listen_on(s, s->contact.qualifier) == DAT_SUCCESS);
}

static bool survives_exec(int descriptor)
{
	return !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC);
}

CASE(process, close_on_exec, NONE, RELIED_ON, "No descriptor of the provider survives exec.",
     .cites = "any-program")
{
	int before = count_entries(DESCRIPTORS, survives_exec);

	use_everything(s);
	expect_eq(count_entries(DESCRIPTORS, survives_exec), before);
}

static const struct {
	struct row row;
	const char *directory;
} resources[] = { { ROW("descriptors"), DESCRIPTORS }, { ROW("threads"), TASKS } };

TABLE(process, close_returns, resources, NONE, REQUIRED,
      "Closing an IA gives back every descriptor and thread that it took.",
      .cites = "ia_close.no_leak")
{
	/* Libraries under a provider keep some things from their first use on. */
	use_everything(s);
	side_close(s);

	int before = count_entries(row->directory, NULL);

	for (int round = 0; round < 3; round++) {
		use_everything(s);
		side_close(s);
	}
	/* A joined thread stays in /proc for a moment. */
	expect_eventually(count_entries(row->directory, NULL) <= before);
}

CASE(process, connections_leak_nothing, PAIR, RELIED_ON,
     "Connections that have come and gone hold no descriptor.", .cites = "any-program")
{
	cycle_connection(s);

	int before = count_entries(DESCRIPTORS, NULL);

	for (int round = 0; round < 8; round++)
		cycle_connection(s);
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
}

/* Nobody listens, the listener rejects, and the requester gives up. */
static void fail_to_connect(struct side *s)
{
	free_qualifier(s);
	must(side_connect(s, s->ep, scaled(200 * MILLISECOND), 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED,
			  DAT_CONNECTION_EVENT_UNREACHABLE, DAT_CONNECTION_EVENT_TIMED_OUT);
	side_listen(s);
	for (int gives_up = 0; gives_up < 2; gives_up++) {
		side_replace_ep(s, NULL);
		start_connect(s, s->ep);

		DAT_CR_HANDLE cr = next_request(s);

		if (gives_up)
			must(dat_ep_disconnect(s->ep, DAT_CLOSE_ABRUPT_FLAG));
		must(dat_cr_reject(cr, 0, NULL));
		expect_connection(s, gives_up ? DAT_CONNECTION_EVENT_DISCONNECTED
					      : DAT_CONNECTION_EVENT_PEER_REJECTED);
	}
	must(dat_psp_free(s->psp));
	side_replace_ep(s, NULL);
}

CASE(process, failed_connects_leak_nothing, SIDE, ADVISED,
     "Connects that have failed hold no descriptor, at either end.")
{
	fail_to_connect(s);

	const int before = count_entries(DESCRIPTORS, NULL);

	for (int round = 0; round < 2; round++)
		fail_to_connect(s);
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
}

static void close_under_waiters(struct side *s)
{
	struct waiter waiters[10] = { 0 };

	side_open(s);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++) {
		waiters[i].evd = evd_new(s, 1, DAT_EVD_SOFTWARE_FLAG | DAT_EVD_DTO_FLAG);
		waiter_start(&waiters[i]);
	}
	/* Most end by an event, and the rest by the close. */
	for (size_t i = 2; i < ARRAY_SIZE(waiters); i++) {
		must(post_number(waiters[i].evd, i));
		must(waiter_join(&waiters[i]));
	}
	side_close(s);
	waiter_join(&waiters[0]);
	waiter_join(&waiters[1]);
}

CASE(process, waiters_leak_nothing, NONE, REQUIRED,
     "Waits leave no descriptor behind the close of their IA, however they ended.",
     .cites = "ia_close.no_leak")
{
	close_under_waiters(s);

	const int before = count_entries(DESCRIPTORS, NULL);

	close_under_waiters(s);
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
}
