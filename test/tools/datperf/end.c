// SPDX-License-Identifier: BSD-2-Clause
/* The objects of one end, and what it tells the other of them. */
#include <endian.h>
#include <err.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "test/tools/datperf/perf.h"
#include "test/tools/support/side_channel.h"

#define GREETING UINT64_C(0x6461747065726602) /* "datperf", and a version */
#define CONNECT_TIMEOUT 30000000

enum {
	/* Connects under way at once. */
	BACKLOG = 64,
	EVD_LENGTH = 4 * WINDOW_MAX,
	PAGE = 4096,
};

static void swap_bytes(const struct end *end, void *bytes, size_t size)
{
	struct text error;

	if (end->channel < 0)
		return;
	if (!side_channel_send(end->channel, bytes, size, &error) ||
	    !side_channel_receive(end->channel, bytes, size, SIDE_CHANNEL_FOREVER, &error))
		errx(EXIT_FAILURE, "%s", error.text);
}

uint64_t end_swap(const struct end *end, uint64_t value)
{
	value = htobe64(value);
	swap_bytes(end, &value, sizeof(value));
	return be64toh(value);
}

void end_open(struct end *end, const char *ia_name)
{
	struct text error;

	if (!adapter_open(&end->adapter, ia_name, &error))
		errx(EXIT_FAILURE, "%s", error.text);
	end_open_on(end, &end->adapter);
}

void end_open_on(struct end *end, const struct adapter *adapter)
{
	DAT_IA_HANDLE ia = adapter->ia;

	memmove(&end->adapter, adapter, sizeof(*adapter));
	must(dat_pz_create(ia, &end->pz));
	must(dat_evd_create(ia, EVD_LENGTH, NULL, DAT_EVD_DTO_FLAG, &end->requests));
	must(dat_evd_create(ia, EVD_LENGTH, NULL, DAT_EVD_DTO_FLAG, &end->receives));
	must(dat_evd_create(ia, EVD_LENGTH, NULL, DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG,
			    &end->connection_events));
	if (!end->is_client)
		must(dat_psp_create_any(ia, &end->qualifier, end->connection_events,
					DAT_PSP_CONSUMER_FLAG, &end->psp));
}

void end_meet(struct end *end)
{
	const DAT_PROVIDER_ATTR *provider = &end->adapter.provider_attr;
	const struct sockaddr *address = end->adapter.ia_attr.ia_address_ptr;
	const char *late_receive = provider_attribute(provider, "DAPPLE_LATE_RECEIVE");

	if (end_swap(end, GREETING) != GREETING)
		errx(EXIT_FAILURE, "the other end is not this version of datperf");
	memcpy(&end->server_address, address,
	       address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(*address));
	swap_bytes(end, &end->server_address, sizeof(end->server_address));
	end->server_address.ss_family = (sa_family_t)end_swap(end, address->sa_family);
	end->qualifier = end_swap(end, end->qualifier);
	end->has_atomics = provider_supports(provider, DAT_IB_ATTR_FETCH_AND_ADD);
	end->has_atomics &= end_swap(end, end->has_atomics) != 0;
	end->has_late_receive = !late_receive || strcmp(late_receive, "FALSE") != 0;
	end->has_late_receive &= end_swap(end, end->has_late_receive) != 0;
}

void end_prepare(struct end *end)
{
	const size_t part = ((size_t)end->job.size + PAGE - 1) / PAGE * PAGE,
		     total = PAGE + 2 * part;
	DAT_RMR_CONTEXT remote_key;
	int fd = -1;

	end->memory = end->job.mapped ? alloc_mappable(total, &fd) : aligned_alloc(PAGE, total);
	end->memory_size = total;
	end->eps = calloc(end->job.connections + end->job.idle, sizeof(DAT_EP_HANDLE));
	if (!end->memory || !end->eps)
		errx(EXIT_FAILURE, "no memory for %zu bytes", total);
	end->source = (uint8_t *)memset(end->memory, 0, total) + PAGE;
	end->sink = end->source + part;
	must(dat_lmr_create(end->adapter.ia, DAT_MEM_TYPE_VIRTUAL,
			    (DAT_REGION_DESCRIPTION){ .for_va = end->memory }, total, end->pz,
			    DAT_MEM_PRIV_ALL_FLAG |
				    (end->has_atomics ? DAT_IB_MEM_PRIV_REMOTE_ATOMIC : 0),
			    DAT_VA_TYPE_VA, &end->lmr, &end->key, &remote_key, NULL, NULL));
	if (fd >= 0)
		close(fd);
	end->peer_memory.virtual_address = end_swap(end, (uintptr_t)end->memory);
	end->peer_memory.rmr_context = (DAT_RMR_CONTEXT)end_swap(end, remote_key);
}

static DAT_EP_HANDLE new_ep(const struct end *end, uint32_t index)
{
	const DAT_IA_ATTR *limits = &end->adapter.ia_attr;
	/* Beyond the window, there are the messages that end a round. */
	const DAT_COUNT depth = (DAT_COUNT)end->job.window + 2;
	const DAT_EP_ATTR attr = {
		.max_message_size = limits->max_message_size,
		.max_rdma_size = limits->max_rdma_size,
		.max_recv_dtos = depth,
		.max_request_dtos = depth,
		.max_recv_iov = 1,
		.max_request_iov = 1,
		.max_rdma_read_in = limits->max_rdma_read_per_ep_in,
		.max_rdma_read_out = limits->max_rdma_read_per_ep_out,
	};

	must(dat_ep_create(end->adapter.ia, end->pz, end->receives, end->requests,
			   end->connection_events, &attr, &end->eps[index]));
	for (DAT_COUNT i = 0; i < depth; i++)
		post_receive(end, index);
	return end->eps[index];
}

static DAT_EVENT next_connection_event(const struct end *end)
{
	DAT_EVENT event;
	DAT_COUNT more;

	must(dat_evd_wait(end->connection_events, CONNECT_TIMEOUT, 1, &event, &more));
	return event;
}

/* The private data says which connection it is, as requests may overtake each other. */
static void accept_request(const struct end *end, DAT_CR_HANDLE cr, uint32_t total)
{
	DAT_CR_PARAM request;
	uint32_t index = UINT32_MAX;

	must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &request));
	if (request.private_data_size >= (DAT_COUNT)sizeof(index))
		memcpy(&index, request.private_data, sizeof(index));
	index = be32toh(index);
	if (index >= total || end->eps[index])
		must(dat_cr_reject(cr, 0, NULL));
	else
		must(dat_cr_accept(cr, new_ep(end, index), 0, NULL));
}

static void start_connect(const struct end *end, uint32_t index, uint32_t peers_index)
{
	must(dat_ep_connect(new_ep(end, index), (struct sockaddr *)&end->server_address,
			    end->qualifier, CONNECT_TIMEOUT, sizeof(peers_index),
			    &(uint32_t){ htobe32(peers_index) }, DAT_QOS_BEST_EFFORT,
			    DAT_CONNECT_DEFAULT_FLAG));
}

/* True if the event was that of a new connection. */
static bool take_connection_event(const struct end *end, uint32_t total)
{
	const DAT_EVENT event = next_connection_event(end);

	if (event.event_number == DAT_CONNECTION_REQUEST_EVENT)
		accept_request(end, event.event_data.cr_arrival_event_data.cr_handle, total);
	else if (event.event_number != DAT_CONNECTION_EVENT_ESTABLISHED)
		errx(EXIT_FAILURE, "connecting: %s", describe_event(&event).text);
	return event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED;
}

void end_connect(struct end *end)
{
	const uint32_t total = end->job.connections + end->job.idle;

	for (uint32_t started = 0, established = 0; established < total;) {
		for (; end->is_client && started < total && started - established < BACKLOG;
		     started++)
			start_connect(end, started, started);
		established += take_connection_event(end, total);
	}
}

void end_connect_within(struct end *end)
{
	start_connect(end, 0, 1);
	for (uint32_t established = 0; established < 2;)
		established += take_connection_event(end, 2);
}

static void drain(const struct end *end)
{
	DAT_EVD_HANDLE evds[] = { end->connection_events, end->requests, end->receives };
	DAT_EVENT event;

	for (size_t i = 0; i < ARRAY_SIZE(evds); i++)
		while (dat_evd_dequeue(evds[i], &event) == DAT_SUCCESS)
			;
}

void end_release(struct end *end)
{
	end_swap(end, 0);
	for (uint32_t i = 0; i < end->job.connections + end->job.idle && end->eps[i]; i++) {
		must(dat_ep_free(end->eps[i]));
		drain(end);
	}
	must(dat_lmr_free(end->lmr));
	if (end->job.mapped)
		munmap(end->memory, end->memory_size);
	else
		free(end->memory);
	free(end->eps);
	end_swap(end, 0);
}
