/* SPDX-License-Identifier: BSD-2-Clause */
/* Making and ending the connection. Its private data carries the plan. */
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "test/tools/dtest/dtest.h"
#include "test/tools/support/side_channel.h"

#define CONNECT_TIMEOUT_US (100 * 1000 * 1000)
#define FLUSH_TIMEOUT_US (2 * 1000 * 1000)
#define FLUSH_PAUSE_US (100 * 1000)
#define REFUSED_PATIENCE_NS (5 * NS_PER_SECOND)
#define CLASSIC_PAUSE_MS 100

/* Classic private data counts up from these. */
enum {
	CLASSIC_REQUEST = 1,
	CLASSIC_ACCEPT = 2,
};

/* Never the side channel's own number: over TCP both are ports of one host. */
static DAT_CONN_QUAL qualifier(const struct run *run)
{
	return run->options.port + (DEFAULT_QUALIFIER - DEFAULT_PORT);
}

static void classic_data_fill(uint8_t data[PRIVATE_DATA_SIZE], uint8_t first)
{
	for (uint8_t i = 0; i < PRIVATE_DATA_SIZE; i++)
		data[i] = (uint8_t)(first + i);
}

static bool classic_data_matches(const void *data, uint8_t first)
{
	uint8_t expected[PRIVATE_DATA_SIZE];

	classic_data_fill(expected, first);
	return memcmp(data, expected, sizeof(expected)) == 0;
}

static bool await_outcome(struct run *run, DAT_EVENT *event)
{
	run->closing_event_due = true;
	if (!wait_for_event(run, run->connection_evd, event, "the connection"))
		return false;
	run->closing_event_due = event->event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
	return true;
}

/* Greets every caller until one of them asks for a connection. */
static bool await_request(struct run *run, int listener, DAT_EVENT *event)
{
	struct waiting wait = { .what = "a client" };
	struct pollfd caller = { .fd = listener, .events = POLLIN };
	enum outcome outcome;

	if (!greeting_send(run, listener))
		return false;
	while ((outcome = wait_briefly(run, run->cr_evd, event, &wait)) == OUTCOME_NOTHING_YET)
		if (poll(&caller, 1, 0) > 0 && !greeting_send(run, listener))
			return false;
	return outcome == OUTCOME_EVENT && (event->event_number == DAT_CONNECTION_REQUEST_EVENT ||
					    fail_on_event(run, wait.what, run->cr_evd, event));
}

static bool listen_for_request(struct run *run, DAT_EVENT *event)
{
	struct text error;

	if (!CALL(run, dat_psp_create, run->adapter.ia, qualifier(run), run->cr_evd,
		  DAT_PSP_CONSUMER_FLAG, &run->psp))
		return false;

	int listener = side_channel_listen(run->adapter.ia_attr.ia_address_ptr,
					   (uint16_t)run->options.port, &error);

	if (listener < 0)
		return fail(run, "%s", error.text);
	printf("Waiting for a client on TCP port %u, qualifier %llu\n", run->options.port,
	       (unsigned long long)qualifier(run));
	classic_print_listening();

	bool requested = await_request(run, listener, event);

	close(listener);
	return requested;
}

static bool answer_request(struct run *run, DAT_CR_HANDLE cr, uint8_t reply[PRIVATE_DATA_SIZE])
{
	DAT_CR_PARAM request;
	struct plan clients;

	if (!CALL(run, dat_cr_query, cr, DAT_CR_FIELD_ALL, &request))
		return false;
	if (request.private_data_size < PRIVATE_DATA_SIZE)
		return fail(run, "the connection request has %d bytes of private data, not %d",
			    request.private_data_size, PRIVATE_DATA_SIZE);

	run->classic_peer = classic_data_matches(request.private_data, CLASSIC_REQUEST);
	if (run->classic_peer) {
		classic_data_fill(reply, CLASSIC_ACCEPT);
	} else if (plan_decode(&clients, request.private_data)) {
		plan_merge(&clients, &run->plan);
		plan_apply_defaults(&clients);
		run->plan = clients;
		plan_encode(&run->plan, reply);
	} else {
		return fail(run,
			    "the private data of the connection request is not a dtest client's");
	}
	return sleep_ms(run->options.accept_delay * UINT64_C(1000)) ||
	       fail(run, "interrupted before accepting");
}

bool connection_accept(struct run *run)
{
	uint8_t reply[PRIVATE_DATA_SIZE];
	DAT_EVENT event = { 0 };

	if (!endpoint_create(run) || !listen_for_request(run, &event))
		return false;

	DAT_CR_HANDLE cr = event.event_data.cr_arrival_event_data.cr_handle;

	if (!answer_request(run, cr, reply)) {
		CALL(run, dat_cr_reject, cr, 0, NULL);
		return false;
	}
	if (!CALL(run, dat_cr_accept, cr, run->ep, PRIVATE_DATA_SIZE, reply) ||
	    !await_outcome(run, &event))
		return false;
	if (event.event_number != DAT_CONNECTION_EVENT_ESTABLISHED)
		return fail(run, "dat_cr_accept ended in %s", describe_event(&event).text);
	printf("Connected to %s client\n", run->classic_peer ? "DAPL's dtest" : "a dtest");
	return true;
}

static bool connect_once(struct run *run, DAT_EVENT *event)
{
	uint8_t request[PRIVATE_DATA_SIZE];

	if (run->classic_peer)
		classic_data_fill(request, CLASSIC_REQUEST);
	else
		plan_encode(&run->plan, request);
	if (!endpoint_create(run) || !CALL(run, dat_ep_connect, run->ep, &run->server_address.any,
					   qualifier(run), CONNECT_TIMEOUT_US, PRIVATE_DATA_SIZE,
					   request, DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG))
		return false;
	run->call_start_ns = clock_ns();
	return await_outcome(run, event) && finish_call(run, "connecting", DAT_SUCCESS);
}

static bool read_reply(struct run *run, const DAT_CONNECTION_EVENT_DATA *reply)
{
	if (reply->private_data_size < PRIVATE_DATA_SIZE)
		return false;
	return run->classic_peer ? classic_data_matches(reply->private_data, CLASSIC_ACCEPT)
				 : plan_decode(&run->plan, reply->private_data);
}

/* The scope of a link-local address numbers an interface of the host that uses it. */
static void localize_scope(struct run *run)
{
	const struct sockaddr *own = run->adapter.ia_attr.ia_address_ptr;
	struct sockaddr_in6 *server = &run->server_address.v6;

	if (own->sa_family == AF_INET6 && server->sin6_family == AF_INET6 && !server->sin6_flowinfo)
		server->sin6_scope_id =
			((const struct sockaddr_in6 *)(const void *)own)->sin6_scope_id;
}

bool connection_request(struct run *run)
{
	uint64_t give_up = clock_ns() + REFUSED_PATIENCE_NS;
	DAT_EVENT event;

	localize_scope(run);
	do {
		/* A classic server greets first and listens afterwards. */
		if (run->classic_peer)
			sleep_ms(CLASSIC_PAUSE_MS);
		if (!connect_once(run, &event))
			return false;
	} while (run->classic_peer &&
		 event.event_number == DAT_CONNECTION_EVENT_NON_PEER_REJECTED &&
		 clock_ns() < give_up);

	struct text server = describe_address(&run->server_address.any);

	if (event.event_number != DAT_CONNECTION_EVENT_ESTABLISHED)
		return fail(run, "dat_ep_connect to %s, qualifier %llu, ended in %s", server.text,
			    (unsigned long long)qualifier(run), describe_event(&event).text);
	if (!read_reply(run, &event.event_data.connect_event_data))
		return fail(run, "the private data of the accept is not a dtest server's");
	printf("Connected to %s server at %s\n", run->classic_peer ? "DAPL's dtest" : "a dtest",
	       server.text);
	return true;
}

/*
 * The client hangs up. The server's last request may be flushed although it has arrived, so the
 * server does not ask for its completion.
 */
bool connection_close(struct run *run)
{
	static const char what[] = "the end of the connection";
	DAT_EVENT event;

	if (!run->server) {
		if (!request_settle(run))
			return false;
		/* A classic server does ask, and fails if it is flushed. */
		if (run->classic_peer)
			sleep_ms(CLASSIC_PAUSE_MS);
		if (!CALL(run, dat_ep_disconnect, run->ep, DAT_CLOSE_GRACEFUL_FLAG))
			return false;
	}
	if (!wait_for_event(run, run->connection_evd, &event, what))
		return false;
	run->closing_event_due = false;
	return event.event_number == DAT_CONNECTION_EVENT_DISCONNECTED ||
	       fail_on_event(run, what, run->connection_evd, &event);
}

/* Gets whatever is still posted flushed to its EVD. The run has failed, so errors add nothing. */
void connection_abort(struct run *run)
{
	DAT_EVENT event;
	DAT_COUNT more;

	if (!run->ep || dat_ep_disconnect(run->ep, DAT_CLOSE_ABRUPT_FLAG) != DAT_SUCCESS)
		return;
	if (run->closing_event_due)
		dat_evd_wait(run->connection_evd, FLUSH_TIMEOUT_US, 1, &event, &more);
	/* Some providers flush only after they have reported the end. */
	usleep(FLUSH_PAUSE_US);
}
