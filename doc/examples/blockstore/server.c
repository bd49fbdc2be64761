// SPDX-License-Identifier: BSD-2-Clause
/*
 * Serves a file to many clients from one epoll loop, until SIGINT or SIGTERM.
 *
 *   server IA PORT FILE
 *
 * Whatever goes wrong with a client ends that client's connection, and nothing else.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "blockstore.h"

enum {
	CLIENTS_MAX = 256,
	/* The data and the reply of one request, and of the one before it. */
	POSTS_PER_CLIENT = 4,
};

struct client {
	DAT_EP_HANDLE ep;
	struct registration registration; /* of out */
	bool is_fetching;		  /* the data of a write is on its way here */
	off_t offset;
	uint32_t length;
	struct {
		struct reply reply;
		char block[BLOCK_MAX];
	} out;
};

struct server {
	int file;
	uint64_t size;

	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_CNO_HANDLE cno;
	int cno_fd;
	DAT_EVD_HANDLE evd;
	DAT_MEM_PRIV_FLAGS sink_privileges;
	unsigned clients;

	/* The requests of all clients land in these, by way of the SRQ. */
	DAT_SRQ_HANDLE srq;
	struct registration registration;
	struct request requests[CLIENTS_MAX];
};

static const DAT_DTO_COOKIE no_cookie;

/* ---- Requests ---- */

/* NULL for an event that has outlived its EP. */
static struct client *client_of(DAT_EP_HANDLE ep)
{
	DAT_CONTEXT context;

	return dat_get_consumer_context(ep, &context) == DAT_SUCCESS ? context.as_ptr : NULL;
}

static void offer_buffer(struct server *server, struct request *buffer)
{
	DAT_LMR_TRIPLET segment = segment_in(&server->registration, buffer, sizeof(*buffer));

	MUST(dat_srq_post_recv(server->srq, 1, &segment, (DAT_DTO_COOKIE){ .as_ptr = buffer }));
}

/* The client is freed when its closing event comes. */
static void dismiss(const struct client *client)
{
	dat_ep_disconnect(client->ep, DAT_CLOSE_ABRUPT_FLAG);
}

static void send_reply(struct client *client, int error)
{
	DAT_LMR_TRIPLET segment =
		segment_in(&client->registration, &client->out.reply, sizeof(struct reply));

	client->out.reply.error = htole32((uint32_t)error);
	if (dat_ep_post_send(client->ep, 1, &segment, no_cookie, DAT_COMPLETION_DEFAULT_FLAG) !=
	    DAT_SUCCESS)
		dismiss(client);
}

/* For the result of pread() or pwrite(). */
static int error_unless_whole(ssize_t count, uint32_t length)
{
	if (count < 0)
		return errno;
	return count == (ssize_t)length ? 0 : EIO;
}

static void serve_read(const struct server *server, struct client *client,
		       const DAT_RMR_TRIPLET *buffer)
{
	DAT_LMR_TRIPLET block =
		segment_in(&client->registration, client->out.block, client->length);
	const int error = error_unless_whole(
		pread(server->file, client->out.block, client->length, client->offset),
		client->length);

	/* The reply need not wait for the write: it cannot overtake it. */
	if (!error && dat_ep_post_rdma_write(client->ep, 1, &block, no_cookie, buffer,
					     DAT_COMPLETION_DEFAULT_FLAG) != DAT_SUCCESS)
		dismiss(client);
	else
		send_reply(client, error);
}

static void begin_write(struct client *client, const DAT_RMR_TRIPLET *buffer)
{
	DAT_LMR_TRIPLET block =
		segment_in(&client->registration, client->out.block, client->length);

	client->is_fetching = true;
	if (dat_ep_post_rdma_read(client->ep, 1, &block, no_cookie, buffer,
				  DAT_COMPLETION_DEFAULT_FLAG) != DAT_SUCCESS)
		dismiss(client);
}

/* Only a block that has wholly arrived reaches the file. A busier server would sync in a thread. */
static void finish_write(const struct server *server, struct client *client)
{
	int error = error_unless_whole(
		pwrite(server->file, client->out.block, client->length, client->offset),
		client->length);

	if (!error && fdatasync(server->file))
		error = errno;
	client->is_fetching = false;
	send_reply(client, error);
}

static void on_request(const struct server *server, struct client *client,
		       const struct request *request)
{
	const uint32_t operation = le32toh(request->operation), length = le32toh(request->length);
	const uint64_t offset = le64toh(request->offset);
	const DAT_RMR_TRIPLET buffer = { le64toh(request->address), length, le32toh(request->key) };

	if (!length || length > BLOCK_MAX || offset > server->size ||
	    length > server->size - offset) {
		send_reply(client, ERANGE);
		return;
	}
	client->offset = (off_t)offset;
	client->length = length;
	if (operation == OPERATION_READ)
		serve_read(server, client, &buffer);
	else if (operation == OPERATION_WRITE)
		begin_write(client, &buffer);
	else
		send_reply(client, EOPNOTSUPP);
}

/* A failed completion needs no action: it has ended the connection. */
static void on_completion(struct server *server, const DAT_DTO_COMPLETION_EVENT_DATA *done)
{
	struct client *client = done->status == DAT_DTO_SUCCESS ? client_of(done->ep_handle) : NULL;
	struct request *buffer = done->user_cookie.as_ptr;

	if (!buffer) {
		if (client && done->operation == DAT_DTO_RDMA_READ)
			finish_write(server, client);
		return;
	}

	/* The buffer goes back before any reply, so the client's next request will find one. */
	const struct request request = *buffer;

	offer_buffer(server, buffer);
	if (client && (client->is_fetching || done->transfered_length != sizeof(request)))
		dismiss(client);
	else if (client)
		on_request(server, client, &request);
}

/* ---- Connections ---- */

static void client_free(struct server *server, struct client *client)
{
	if (client->ep)
		MUST(dat_ep_free(client->ep));
	/* If that fails, a stopped peer on this host is still copying: the memory must stay. */
	if (!client->registration.lmr || dat_lmr_free(client->registration.lmr) == DAT_SUCCESS)
		free(client);
	server->clients--;
}

static struct client *client_new(struct server *server)
{
	static const DAT_EP_ATTR attr = {
		.max_request_dtos = POSTS_PER_CLIENT,
		.max_request_iov = 1,
		.max_recv_iov = 1,
		.max_rdma_read_out = 1,
		.srq_soft_hw = DAT_HW_DEFAULT,
	};
	struct client *client = server->clients < CLIENTS_MAX ? calloc(1, sizeof(*client)) : NULL;

	if (!client)
		return NULL;
	server->clients++;
	if (register_memory(server->ia, server->pz, &client->out, sizeof(client->out),
			    server->sink_privileges, &client->registration) != DAT_SUCCESS ||
	    dat_ep_create_with_srq(server->ia, server->pz, server->evd, server->evd, server->evd,
				   server->srq, &attr, &client->ep) != DAT_SUCCESS) {
		client_free(server, client);
		return NULL;
	}
	MUST(dat_set_consumer_context(client->ep, (DAT_CONTEXT){ .as_ptr = client }));
	return client;
}

static void on_connection_request(struct server *server, DAT_CR_HANDLE cr)
{
	struct greeting greeting = { .store_size = htole64(server->size) };
	struct client *client = client_new(server);

	if (client && dat_cr_accept(cr, client->ep, sizeof(greeting), &greeting) == DAT_SUCCESS)
		return;
	if (client)
		client_free(server, client);
	dat_cr_reject(cr, 0, NULL);
}

/* ---- The loop ---- */

static void on_event(struct server *server, const DAT_EVENT *event)
{
	const DAT_EVENT_DATA *data = &event->event_data;

	switch (event->event_number) {
	case DAT_DTO_COMPLETION_EVENT:
		on_completion(server, &data->dto_completion_event_data);
		break;
	case DAT_CONNECTION_REQUEST_EVENT:
		on_connection_request(server, data->cr_arrival_event_data.cr_handle);
		break;
	case DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR:
	case DAT_CONNECTION_EVENT_DISCONNECTED:
	case DAT_CONNECTION_EVENT_BROKEN:
		client_free(server, client_of(data->connect_event_data.ep_handle));
		break;
	case DAT_ASYNC_ERROR_IA_CATASTROPHIC:
		errx(EXIT_FAILURE, "the adapter has failed");
	default:
		break;
	}
}

/* The descriptor stays readable until each EVD that has triggered has been taken. */
static void on_cno_ready(struct server *server)
{
	DAT_EVD_HANDLE evd;
	DAT_EVENT event;

	while (dat_cno_trigger(server->cno, &evd) == DAT_SUCCESS)
		while (dat_evd_dequeue(evd, &event) == DAT_SUCCESS)
			on_event(server, &event);
}

static void watch(int epoll, int fd)
{
	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .fd = fd } }))
		err(EXIT_FAILURE, "cannot watch a descriptor");
}

static void serve(struct server *server, int signal_fd)
{
	const int epoll = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_event ready;

	watch(epoll, server->cno_fd);
	watch(epoll, signal_fd);
	for (;;) {
		if (epoll_wait(epoll, &ready, 1, -1) < 1)
			continue;
		if (ready.data.fd == signal_fd)
			return;
		on_cno_ready(server);
	}
}

/* ---- Starting ---- */

static void open_store(struct server *server, const char *path)
{
	server->file = open(path, O_RDWR | O_CLOEXEC);

	const off_t size = server->file < 0 ? -1 : lseek(server->file, 0, SEEK_END);

	if (size < 0)
		err(EXIT_FAILURE, "%s", path);
	server->size = (uint64_t)size;
}

static void open_adapter(struct server *server, char *name, DAT_CONN_QUAL port)
{
	DAT_SRQ_ATTR srq_attr = { .max_recv_dtos = CLIENTS_MAX, .max_recv_iov = 1 };
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_PROVIDER_ATTR provider;
	DAT_PSP_HANDLE psp;

	MUST(dat_ia_open(name, CLIENTS_MAX, &async_evd, &server->ia));
	MUST(dat_ia_query(server->ia, NULL, 0, NULL, DAT_PROVIDER_FIELD_ALL, &provider));
	/* On iWARP, the answer to an RDMA read is a kind of RDMA write. */
	if (provider.rdma_write_for_rdma_read_req)
		server->sink_privileges = DAT_MEM_PRIV_REMOTE_WRITE_FLAG;
	MUST(dat_pz_create(server->ia, &server->pz));

	MUST(dat_cno_fd_create(server->ia, &server->cno_fd, &server->cno));
	MUST(dat_evd_modify_cno(async_evd, server->cno));
	MUST(dat_evd_create(server->ia, CLIENTS_MAX * 2 * POSTS_PER_CLIENT, server->cno,
			    DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG | DAT_EVD_DTO_FLAG,
			    &server->evd));

	MUST(register_memory(server->ia, server->pz, server->requests, sizeof(server->requests),
			     DAT_MEM_PRIV_NONE_FLAG, &server->registration));
	MUST(dat_srq_create(server->ia, server->pz, &srq_attr, &server->srq));
	for (size_t i = 0; i < CLIENTS_MAX; i++)
		offer_buffer(server, &server->requests[i]);
	MUST(dat_psp_create(server->ia, port, server->evd, DAT_PSP_CONSUMER_FLAG, &psp));
}

static int catch_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

int main(int argc, char **argv)
{
	static struct server server;

	if (argc != 4)
		errx(EXIT_FAILURE, "usage: server IA PORT FILE");

	const int signal_fd = catch_signals();

	open_store(&server, argv[3]);
	open_adapter(&server, argv[1], parse_port(argv[2]));
	printf("Serving %s, %llu bytes\n", argv[3], (unsigned long long)server.size);
	fflush(stdout);
	serve(&server, signal_fd);
	printf("Stopping, with %u clients\n", server.clients);
	MUST(dat_ia_close(server.ia, DAT_CLOSE_ABRUPT_FLAG));
	return EXIT_SUCCESS;
}
