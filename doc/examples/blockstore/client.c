// SPDX-License-Identifier: BSD-2-Clause
/*
 * Copies a file to the start of a block store, or the whole store to a file.
 *
 *   client IA HOST PORT put|get FILE
 */
#include <netdb.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "blockstore.h"

#define CONNECT_TIMEOUT_US 10000000

struct client {
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE evd;
	DAT_EP_HANDLE ep;
	DAT_RMR_HANDLE window;
	uint64_t store_size;

	/* This has no remote privileges: the server's only way in is the window. */
	struct registration registration;
	struct {
		struct request request;
		struct reply reply;
		char block[BLOCK_MAX];
	} memory;
};

static DAT_EVENT next_event(const struct client *client)
{
	DAT_EVENT event;
	DAT_COUNT more;

	MUST(dat_evd_wait(client->evd, DAT_TIMEOUT_INFINITE, 1, &event, &more));
	return event;
}

static void await_success(const struct client *client)
{
	const DAT_EVENT event = next_event(client);
	const DAT_EVENT_DATA *data = &event.event_data;

	if (event.event_number == DAT_DTO_COMPLETION_EVENT &&
	    data->dto_completion_event_data.status == DAT_DTO_SUCCESS)
		return;
	if (event.event_number == DAT_RMR_BIND_COMPLETION_EVENT &&
	    data->rmr_completion_event_data.status == DAT_RMR_BIND_SUCCESS)
		return;
	errx(EXIT_FAILURE, "the connection to the server is lost");
}

/* Opens the start of the block to the server under a new key. Length 0 closes it. */
static DAT_RMR_CONTEXT expose(struct client *client, uint32_t length, DAT_MEM_PRIV_FLAGS privileges)
{
	const DAT_LMR_TRIPLET range =
		segment_in(&client->registration, client->memory.block, length);
	DAT_RMR_CONTEXT key;

	MUST(dat_rmr_bind(client->window, client->registration.lmr, &range, privileges,
			  DAT_VA_TYPE_VA, client->ep, (DAT_RMR_COOKIE){ 0 },
			  DAT_COMPLETION_DEFAULT_FLAG, &key));
	await_success(client);
	return key;
}

/* One request, for the block. */
static void transact(struct client *client, enum operation operation, uint64_t offset,
		     uint32_t length)
{
	DAT_LMR_TRIPLET request =
		segment_in(&client->registration, &client->memory.request, sizeof(struct request));
	DAT_LMR_TRIPLET reply =
		segment_in(&client->registration, &client->memory.reply, sizeof(struct reply));
	/* To serve our read, the server writes to us. */
	const DAT_RMR_CONTEXT key =
		expose(client, length,
		       operation == OPERATION_READ ? DAT_MEM_PRIV_REMOTE_WRITE_FLAG
						   : DAT_MEM_PRIV_REMOTE_READ_FLAG);

	client->memory.request = (struct request){
		.operation = htole32(operation),
		.length = htole32(length),
		.offset = htole64(offset),
		.address = htole64((uintptr_t)client->memory.block),
		.key = htole32(key),
	};
	MUST(dat_ep_post_recv(client->ep, 1, &reply, (DAT_DTO_COOKIE){ 0 },
			      DAT_COMPLETION_DEFAULT_FLAG));
	MUST(dat_ep_post_send(client->ep, 1, &request, (DAT_DTO_COOKIE){ 0 },
			      DAT_COMPLETION_DEFAULT_FLAG));
	await_success(client);
	await_success(client);
	expose(client, 0, DAT_MEM_PRIV_NONE_FLAG);

	errno = (int)le32toh(client->memory.reply.error);
	if (errno)
		err(EXIT_FAILURE, "the server failed at offset %llu", (unsigned long long)offset);
}

static uint64_t put(struct client *client, FILE *file)
{
	uint64_t offset = 0;

	for (size_t length; (length = fread(client->memory.block, 1, BLOCK_MAX, file));
	     offset += length) {
		if (length > client->store_size - offset)
			errx(EXIT_FAILURE, "the store holds only %llu bytes",
			     (unsigned long long)client->store_size);
		transact(client, OPERATION_WRITE, offset, (uint32_t)length);
	}
	return offset;
}

static uint64_t get(struct client *client, FILE *file)
{
	for (uint64_t offset = 0; offset < client->store_size && !ferror(file);
	     offset += BLOCK_MAX) {
		const uint64_t rest = client->store_size - offset;
		const uint32_t length = rest < BLOCK_MAX ? (uint32_t)rest : BLOCK_MAX;

		transact(client, OPERATION_READ, offset, length);
		fwrite(client->memory.block, 1, length, file);
	}
	return client->store_size;
}

static void open_adapter(struct client *client, char *name)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_PZ_HANDLE pz;

	MUST(dat_ia_open(name, 8, &async_evd, &client->ia));
	MUST(dat_pz_create(client->ia, &pz));
	MUST(register_memory(client->ia, pz, &client->memory, sizeof(client->memory),
			     DAT_MEM_PRIV_NONE_FLAG, &client->registration));
	MUST(dat_rmr_create(pz, &client->window));
	MUST(dat_evd_create(client->ia, 8, DAT_HANDLE_NULL,
			    DAT_EVD_CONNECTION_FLAG | DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG,
			    &client->evd));
	MUST(dat_ep_create(client->ia, pz, client->evd, client->evd, client->evd, NULL,
			   &client->ep));
}

static void connect_to(struct client *client, const char *host, DAT_CONN_QUAL port)
{
	struct addrinfo *found;
	struct greeting greeting;
	const int error =
		getaddrinfo(host, NULL, &(struct addrinfo){ .ai_family = AF_INET }, &found);

	if (error)
		errx(EXIT_FAILURE, "%s: %s", host, gai_strerror(error));
	MUST(dat_ep_connect(client->ep, found->ai_addr, port, CONNECT_TIMEOUT_US, 0, NULL,
			    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
	freeaddrinfo(found);

	const DAT_EVENT event = next_event(client);
	const DAT_CONNECTION_EVENT_DATA *answer = &event.event_data.connect_event_data;

	/* Some fabrics pad private data, so it may be longer than was sent. */
	if (event.event_number != DAT_CONNECTION_EVENT_ESTABLISHED ||
	    answer->private_data_size < (DAT_COUNT)sizeof(greeting))
		errx(EXIT_FAILURE, "no block store at %s has let us in", host);
	memcpy(&greeting, answer->private_data, sizeof(greeting));
	client->store_size = le64toh(greeting.store_size);
}

int main(int argc, char **argv)
{
	static struct client client;

	if (argc != 6 || (strcmp(argv[4], "put") != 0 && strcmp(argv[4], "get") != 0))
		errx(EXIT_FAILURE, "usage: client IA HOST PORT put|get FILE");
	open_adapter(&client, argv[1]);
	connect_to(&client, argv[2], parse_port(argv[3]));

	const bool is_put = !strcmp(argv[4], "put");
	FILE *file = fopen(argv[5], is_put ? "rb" : "wb");

	if (!file)
		err(EXIT_FAILURE, "%s", argv[5]);

	const uint64_t copied = is_put ? put(&client, file) : get(&client, file);

	if (ferror(file) || fclose(file))
		err(EXIT_FAILURE, "%s", argv[5]);
	MUST(dat_ep_disconnect(client.ep, DAT_CLOSE_GRACEFUL_FLAG));
	next_event(&client);
	MUST(dat_ia_close(client.ia, DAT_CLOSE_ABRUPT_FLAG));
	printf("Copied %llu bytes\n", (unsigned long long)copied);
	return EXIT_SUCCESS;
}
