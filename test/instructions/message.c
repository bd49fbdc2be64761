// SPDX-License-Identifier: BSD-2-Clause
/*
 * Sends 8-byte messages between two endpoints of one IA, for callgrind to count. Each message
 * whose two dequeues both succeeded at the first try gets a dump of its own, named "message".
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <dat2/udat.h>
#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>
#else
/* Only the count needs valgrind, not the build. Without dumps, the count fails. */
#define CALLGRIND_ZERO_STATS
#define CALLGRIND_DUMP_STATS_AT(name)
#endif

enum {
	QUALIFIER = 45300,
	QUEUE_LENGTH = 64,
	WARM_UP_MESSAGES = 8,
	/* A whole turn of the queues, so that work done once in a while is in the mean. */
	COUNTED_MESSAGES = 64,
	MAX_MESSAGES = 1000,
	COMPLETION_DELAY_US = 20 * 1000,
	TIMEOUT_US = 60 * 1000 * 1000,
};

struct end {
	DAT_EP_HANDLE ep;
	DAT_EVD_HANDLE connection_evd, receive_evd, request_evd;
	uint64_t payload;
	DAT_LMR_TRIPLET segment;
};

#define MUST(call) must(call, #call)

static void die(const char *what, const char *why)
{
	fprintf(stderr, "%s: %s\n", what, why);
	exit(EXIT_FAILURE);
}

static void must(DAT_RETURN ret, const char *call)
{
	const char *type = "unknown error", *subtype;

	if (ret == DAT_SUCCESS)
		return;
	dat_strerror(ret, &type, &subtype);
	die(call, type);
}

static DAT_EVD_HANDLE evd_create(DAT_IA_HANDLE ia, DAT_EVD_FLAGS flags)
{
	DAT_EVD_HANDLE evd;

	MUST(dat_evd_create(ia, QUEUE_LENGTH, DAT_HANDLE_NULL, flags, &evd));
	return evd;
}

static DAT_EVENT await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER expected)
{
	DAT_EVENT event;
	DAT_COUNT more;

	MUST(dat_evd_wait(evd, TIMEOUT_US, 1, &event, &more));
	if (event.event_number != expected)
		die("dat_evd_wait", "unexpected event");
	return event;
}

static void end_init(struct end *end, DAT_IA_HANDLE ia, DAT_PZ_HANDLE pz)
{
	DAT_EP_ATTR attr = {
		.service_type = DAT_SERVICE_TYPE_RC,
		.max_message_size = sizeof(end->payload),
		.max_recv_dtos = QUEUE_LENGTH,
		.max_request_dtos = QUEUE_LENGTH,
		.max_recv_iov = 1,
		.max_request_iov = 1,
	};
	DAT_REGION_DESCRIPTION region = { .for_va = &end->payload };
	DAT_LMR_HANDLE lmr;
	DAT_RMR_CONTEXT rmr_context;
	DAT_VLEN length;
	DAT_VADDR address;

	end->connection_evd = evd_create(ia, DAT_EVD_CONNECTION_FLAG);
	end->receive_evd = evd_create(ia, DAT_EVD_DTO_FLAG);
	end->request_evd = evd_create(ia, DAT_EVD_DTO_FLAG);
	MUST(dat_ep_create(ia, pz, end->receive_evd, end->request_evd, end->connection_evd, &attr,
			   &end->ep));
	MUST(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof(end->payload), pz,
			    DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, &end->segment.lmr_context,
			    &rmr_context, &length, &address));
	end->segment.virtual_address = (uintptr_t)&end->payload;
	end->segment.segment_length = sizeof(end->payload);
}

static void connect_ends(DAT_IA_HANDLE ia, const struct end *active, const struct end *passive)
{
	DAT_EVD_HANDLE requests = evd_create(ia, DAT_EVD_CR_FLAG);
	DAT_PSP_HANDLE psp;
	DAT_IA_ATTR attr;

	MUST(dat_ia_query(ia, NULL, DAT_IA_FIELD_ALL, &attr, 0, NULL));
	MUST(dat_psp_create(ia, QUALIFIER, requests, DAT_PSP_CONSUMER_FLAG, &psp));
	MUST(dat_ep_connect(active->ep, attr.ia_address_ptr, QUALIFIER, TIMEOUT_US, 0, NULL,
			    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));

	DAT_EVENT request = await(requests, DAT_CONNECTION_REQUEST_EVENT);

	MUST(dat_cr_accept(request.event_data.cr_arrival_event_data.cr_handle, passive->ep, 0,
			   NULL));
	await(active->connection_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	await(passive->connection_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
}

/* Takes one successful completion. Returns whether it was there at the first try. */
static bool complete(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;
	DAT_RETURN ret;
	bool first_try = true;

	while (DAT_GET_TYPE(ret = dat_evd_dequeue(evd, &event)) == DAT_QUEUE_EMPTY) {
		first_try = false;
		usleep(COMPLETION_DELAY_US);
	}
	must(ret, "dat_evd_dequeue");
	if (event.event_number != DAT_DTO_COMPLETION_EVENT ||
	    event.event_data.dto_completion_event_data.status != DAT_DTO_SUCCESS)
		die("dat_evd_dequeue", "the transfer failed");
	return first_try;
}

/* Returns whether the message took exactly four calls. */
static bool transfer(struct end *from, struct end *to)
{
	const DAT_DTO_COOKIE cookie = { .as_64 = ++from->payload };

	MUST(dat_ep_post_recv(to->ep, 1, &to->segment, cookie, DAT_COMPLETION_DEFAULT_FLAG));
	MUST(dat_ep_post_send(from->ep, 1, &from->segment, cookie, DAT_COMPLETION_DEFAULT_FLAG));
	usleep(COMPLETION_DELAY_US);

	bool sent = complete(from->request_evd);
	bool received = complete(to->receive_evd);

	if (to->payload != from->payload)
		die("dat_ep_post_recv", "the wrong bytes arrived");
	return sent && received;
}

int main(int argc, char **argv)
{
	static struct end sender, receiver;
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;

	if (argc != 2)
		die("usage", "message IA_NAME");
	MUST(dat_ia_open(argv[1], QUEUE_LENGTH, &async_evd, &ia));
	MUST(dat_pz_create(ia, &pz));
	end_init(&sender, ia, pz);
	end_init(&receiver, ia, pz);
	connect_ends(ia, &sender, &receiver);

	for (int sent = 0, counted = 0; counted < COUNTED_MESSAGES; sent++) {
		if (sent == MAX_MESSAGES)
			die("dat_evd_dequeue", "too few completions came in time");
		CALLGRIND_ZERO_STATS;
		if (transfer(&sender, &receiver) && sent >= WARM_UP_MESSAGES) {
			CALLGRIND_DUMP_STATS_AT("message");
			counted++;
		}
	}

	MUST(dat_ep_disconnect(sender.ep, DAT_CLOSE_ABRUPT_FLAG));
	await(sender.connection_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	await(receiver.connection_evd, DAT_CONNECTION_EVENT_DISCONNECTED);
	MUST(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	return EXIT_SUCCESS;
}
