// SPDX-License-Identifier: BSD-2-Clause
/* The timed loops. Every completion is dequeued and checked. */
#include <err.h>
#include <sched.h>
#include <stdlib.h>

#include "test/tools/datperf/perf.h"

#define PATIENCE_SECONDS 60

/* Enough empty turns of a loop that a look at the clock costs nothing. */
#define TURNS_PER_LOOK (1U << 16)

struct patience {
	uint32_t turns;
	uint64_t since;
};

static void be_patient(struct patience *patience)
{
	if (++patience->turns % TURNS_PER_LOOK)
		return;
	if (!patience->since)
		patience->since = clock_ns();
	if (clock_ns() - patience->since > PATIENCE_SECONDS * NS_PER_SECOND)
		errx(EXIT_FAILURE, "nothing has come for %d s", PATIENCE_SECONDS);
}

static inline void check(DAT_RETURN status, const DAT_EVENT *event)
{
	require_success(status, "waiting for a completion");
	if (event->event_data.dto_completion_event_data.status != DAT_DTO_SUCCESS)
		errx(EXIT_FAILURE, "%s", describe_event(event).text);
}

static inline bool poll_once(const struct end *end, DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	const DAT_RETURN status = dat_evd_dequeue(evd, event);

	if (DAT_GET_TYPE(status) != DAT_QUEUE_EMPTY) {
		check(status, event);
		return true;
	}
	if (end->job.waiting == WAITING_YIELD)
		sched_yield();
	return false;
}

static inline DAT_DTO_COMPLETION_EVENT_DATA complete(const struct end *end, DAT_EVD_HANDLE evd)
{
	struct patience patience = { 0 };
	DAT_EVENT event;
	DAT_COUNT more;

	if (end->job.waiting == WAITING_BLOCK)
		check(dat_evd_wait(evd, DAT_TIMEOUT_INFINITE, 1, &event, &more), &event);
	else
		while (!poll_once(end, evd, &event))
			if (evd == end->requests || end->is_client)
				be_patient(&patience);
	return event.event_data.dto_completion_event_data;
}

static inline DAT_LMR_TRIPLET local(const struct end *end, const void *bytes, uint32_t length)
{
	return (DAT_LMR_TRIPLET){ (uintptr_t)bytes, length, end->key };
}

/* The two ends lay their memory out alike. */
static inline DAT_RMR_TRIPLET remote(const struct end *end, const void *bytes, uint32_t length)
{
	return (DAT_RMR_TRIPLET){ end->peer_memory.virtual_address +
					  ((uintptr_t)bytes - (uintptr_t)end->memory),
				  length, end->peer_memory.rmr_context };
}

void post_receive(const struct end *end, uint32_t connection)
{
	DAT_LMR_TRIPLET sink = local(end, end->sink, end->job.size);

	must(dat_ep_post_recv(end->eps[connection], 1, &sink,
			      (DAT_DTO_COOKIE){ .as_64 = connection }, 0));
}

static inline void post(const struct end *end, uint32_t connection)
{
	const uint32_t size = end->job.size;
	const DAT_DTO_COOKIE cookie = { 0 };
	DAT_EP_HANDLE ep = end->eps[connection];
	DAT_LMR_TRIPLET near = local(end, end->source, size);
	DAT_RMR_TRIPLET far;

	switch (end->job.op) {
	case OP_SEND:
		must(dat_ep_post_send(ep, 1, &near, cookie, 0));
		break;
	case OP_WRITE:
		far = remote(end, end->sink, size);
		must(dat_ep_post_rdma_write(ep, 1, &near, cookie, &far, 0));
		break;
	case OP_READ:
		near = local(end, end->sink, size);
		far = remote(end, end->source, size);
		must(dat_ep_post_rdma_read(ep, 1, &near, cookie, &far, 0));
		break;
	default:
		near = local(end, &end->memory->fetched, size);
		far = remote(end, &end->memory->counter, size);
		must(dat_ib_post_fetch_and_add(ep, 1, &near, cookie, &far, 0));
	}
}

/* Gives the connection, whose receive is still to be replaced. */
static inline uint32_t receive(const struct end *end, uint32_t length)
{
	const DAT_DTO_COMPLETION_EVENT_DATA done = complete(end, end->receives);

	if (done.transfered_length != length)
		errx(EXIT_FAILURE, "a message of %u bytes came, not of %u", done.transfered_length,
		     length);
	return (uint32_t)done.user_cookie.as_64;
}

static void send_empty(const struct end *end, uint32_t connection)
{
	must(dat_ep_post_send(end->eps[connection], 0, NULL, (DAT_DTO_COOKIE){ 0 }, 0));
	complete(end, end->requests);
}

static void greet(const struct end *end, uint32_t connections)
{
	for (uint32_t i = 0; i < connections; i++) {
		if (end->is_client)
			send_empty(end, i);
		post_receive(end, receive(end, 0));
		if (!end->is_client)
			send_empty(end, i);
	}
}

void greet_all(const struct end *end)
{
	greet(end, end->job.connections + end->job.idle);
}

static inline bool polls_for_writes(const struct end *end)
{
	return end->job.waiting == WAITING_POLL || end->job.waiting == WAITING_YIELD;
}

/* Looks at memory and dequeues in turn, as an MPI does. Gives the completions that it found. */
static inline uint32_t await_byte(const struct end *end, const uint8_t *byte, uint8_t value)
{
	struct patience patience = { 0 };
	uint32_t completions = 0;
	DAT_EVENT event;

	while (__atomic_load_n(byte, __ATOMIC_ACQUIRE) != value) {
		if (polls_for_writes(end))
			completions += poll_once(end, end->requests, &event);
		if (byte != &end->memory->finished)
			be_patient(&patience);
	}
	return completions;
}

/* The server learns that the client is done, and the client that the server has everything. */
static void finish_round(const struct end *end)
{
	uint8_t *finished = &end->memory->finished;

	if (end->job.waiting == WAITING_SPIN && end->is_client) {
		DAT_LMR_TRIPLET near = local(end, finished, 1);
		const DAT_RMR_TRIPLET far = remote(end, finished, 1);

		*finished = true;
		must(dat_ep_post_rdma_write(end->eps[0], 1, &near, (DAT_DTO_COOKIE){ 0 }, &far, 0));
		complete(end, end->requests);
	} else if (end->job.waiting == WAITING_SPIN) {
		await_byte(end, finished, true);
		*finished = false;
	}
	greet(end, end->job.connections);
}

static inline uint32_t next_connection(const struct end *end, uint32_t connection)
{
	return connection + 1 == end->job.connections ? 0 : connection + 1;
}

/* The last byte of each message is its number. Gives the completions of requests found meanwhile.
 */
static inline uint32_t await_turn(const struct end *end, uint8_t number)
{
	const uint8_t *last = end->sink + end->job.size - 1;

	if (end->job.op == OP_WRITE)
		return await_byte(end, last, number);
	receive(end, end->job.size);
	if (*last != number)
		errx(EXIT_FAILURE, "message %u came in place of %u", *last, number);
	return 0;
}

/* What need not hold up the answer comes after it, while that is on its way. */
static void ping_pong(const struct end *end, uint64_t count, uint32_t *times)
{
	const bool sends = end->job.op == OP_SEND;
	/* A write that has been answered has been read, so its completion may be collected late. */
	const uint32_t late = !sends && polls_for_writes(end);
	uint32_t connection = 0, former = 0, open = 0;
	uint64_t then = 0;

	for (uint64_t i = 0; i <= count; i++) {
		const uint8_t number = (uint8_t)(i % 255 + 1);

		if (!end->is_client)
			open -= await_turn(end, number);
		end->source[end->job.size - 1] = number;
		post(end, connection);
		if (end->is_client) {
			const uint64_t now = clock_ns();

			if (i)
				times[i - 1] = (uint32_t)(now - then);
			then = now;
		}
		if (sends && (i || !end->is_client))
			post_receive(end, end->is_client ? former : connection);
		for (open++; open > late; open--)
			complete(end, end->requests);
		if (end->is_client)
			open -= await_turn(end, number);
		former = connection;
		connection = next_connection(end, connection);
	}
	if (open)
		complete(end, end->requests);
	if (sends && end->is_client)
		post_receive(end, former);
}

/* A client that spins computes meanwhile. The server polls in any case. */
static void take_pause(const struct end *end)
{
	const uint64_t until = clock_ns() + end->job.pause_us * NS_PER_US;
	DAT_EVENT event;

	while (clock_ns() < until)
		if ((!end->is_client || end->job.waiting != WAITING_SPIN) &&
		    poll_once(end, end->requests, &event))
			errx(EXIT_FAILURE, "unexpected %s", describe_event(&event).text);
}

static uint32_t send_after_pause(const struct end *end)
{
	if (end->is_client)
		take_pause(end);
	else
		receive(end, end->job.size);

	const uint64_t start = clock_ns();

	post(end, 0);
	complete(end, end->requests);
	if (end->is_client)
		receive(end, end->job.size);

	const uint64_t time = clock_ns() - start;

	post_receive(end, 0);
	return (uint32_t)time;
}

/* The server says when its pause is over, and then waits as the job says. */
static uint32_t access_after_pause(const struct end *end)
{
	uint64_t time = 0;

	if (end->is_client) {
		post_receive(end, receive(end, 0));

		const uint64_t start = clock_ns();

		post(end, 0);
		complete(end, end->requests);
		time = clock_ns() - start;
	} else {
		take_pause(end);
		send_empty(end, 0);
	}
	finish_round(end);
	return (uint32_t)time;
}

void run_after_pauses(const struct end *end, uint64_t count, uint32_t *times)
{
	for (uint64_t i = 0; i < count; i++)
		times[i] = end->job.op == OP_SEND ? send_after_pause(end) : access_after_pause(end);
}

void run_latency(const struct end *end, uint64_t count, uint32_t *times)
{
	if (end->job.op == OP_SEND || end->job.op == OP_WRITE) {
		ping_pong(end, count, times);
		return;
	}

	uint64_t then = clock_ns();

	for (uint32_t i = 0, connection = 0; end->is_client && i < count; i++) {
		post(end, connection);
		complete(end, end->requests);

		const uint64_t now = clock_ns();

		times[i] = (uint32_t)(now - then);
		then = now;
		connection = next_connection(end, connection);
	}
	finish_round(end);
}

void move_within(const struct end *end)
{
	post(end, 0);
	complete(end, end->requests);
	if (end->job.op == OP_SEND)
		post_receive(end, receive(end, end->job.size));
}

static void stream(const struct end *end, uint64_t count)
{
	uint32_t connection = 0;

	for (uint64_t i = 0; end->is_client && i < count + end->job.window; i++) {
		if (i >= end->job.window)
			complete(end, end->requests);
		if (i < count)
			post(end, connection);
		connection = next_connection(end, connection);
	}
	for (uint64_t i = 0; !end->is_client && end->job.op == OP_SEND && i < count; i++)
		post_receive(end, receive(end, end->job.size));
	/* The next message must not overtake one on another connection. */
	if (end->job.op == OP_SEND && end->job.connections > 1)
		end_swap(end, 0);
	finish_round(end);
}

void run_stream(const struct end *end, uint64_t count)
{
	/* Where a send must find its receive, the receiver gives the word for each window. */
	const uint64_t stretch =
		end->job.op == OP_SEND && !end->has_late_receive ? end->job.window : count;

	for (uint64_t done = 0; done < count; done += stretch)
		stream(end, count - done < stretch ? count - done : stretch);
}
