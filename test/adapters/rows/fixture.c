// SPDX-License-Identifier: BSD-2-Clause
/* Two ends of a connection in one process, and the steps that checks share. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "test/adapters/rows/rows.h"

struct ibv_context *context;
struct ibv_pd *pd;
struct ibv_device_attr reported, real_limits;
struct end client, server;

static struct sockaddr_in address = { .sin_family = AF_INET };
static struct rdma_conn_param two_reads_each_way = { .responder_resources = 2,
						     .initiator_depth = 2,
						     .retry_count = 6 };

void give_up(const char *condition, const char *file, int line)
{
	fprintf(stderr, "    %s:%d: not true: %s (errno: %s)\n", file, line, condition,
		strerror(errno));
	_exit(3);
}

unsigned long hits(const char *name)
{
	__typeof__(&adapter_hits) preloaded = dlsym(RTLD_DEFAULT, "adapter_hits");

	require(preloaded);
	return preloaded(name);
}

double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

bool lasted(double began, unsigned long ms)
{
	return now_ms() - began >= (double)ms;
}

bool readable(int fd, int ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, ms) == 1;
}

struct ibv_context *open_device(bool iwarp)
{
	static struct ibv_device **devices;

	if (!devices)
		devices = ibv_get_device_list(NULL);
	for (struct ibv_device **device = devices; device && *device; device++)
		if (!strcmp((*device)->name, iwarp ? "siw0" : "rxe0"))
			return ibv_open_device(*device);
	return NULL;
}

static void open_end(struct end *end)
{
	end->cap = (struct ibv_qp_cap){ DEPTH, DEPTH, 2, 2, 0 };
	end->cq = ibv_create_cq(context, 4 * DEPTH, NULL, ibv_create_comp_channel(context), 0);
	end->buffer = calloc(1, BUFFER_SIZE);
	end->mr = ibv_reg_mr(pd, end->buffer, BUFFER_SIZE,
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
				     IBV_ACCESS_REMOTE_READ |
				     (real_limits.max_mw ? IBV_ACCESS_MW_BIND : 0));
	require(end->cq && end->mr);
}

void fixture_open(bool iwarp)
{
	const char *host = getenv(iwarp ? "SIW_ADDR" : "RXE_ADDR");

	require(host && inet_pton(AF_INET, host, &address.sin_addr));
	context = open_device(iwarp);
	require(context && !ibv_query_device(context, &reported));
	require(!fcntl(context->async_fd, F_SETFL, O_NONBLOCK));
	pd = ibv_alloc_pd(context);
	require(pd);
	open_end(&client);
	open_end(&server);
}

struct ibv_qp *try_qp(struct end *end)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = end->cq,
		.recv_cq = end->cq,
		.srq = end->srq,
		.cap = end->cap,
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = pd,
	};
	struct mlx5dv_qp_init_attr no_scatter = {
		.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
		.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE,
	};

	end->qp = end->without_scatter ? mlx5dv_create_qp(context, &attr, &no_scatter)
				       : ibv_create_qp_ex(context, &attr);
	end->cap = attr.cap;
	return end->qp;
}

struct ibv_srq *try_srq(uint32_t depth, uint32_t segments)
{
	return ibv_create_srq(pd, &(struct ibv_srq_init_attr){ .attr = { depth, segments, 0 } });
}

void stop(struct end *end)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };

	require(!ibv_modify_qp(end->qp, &attr, IBV_QP_STATE));
}

/* Waits in poll(), as a consumer with other work does, so the channel must become readable. */
struct rdma_cm_event next_event(struct end *end)
{
	struct rdma_cm_event *event, copy;

	do
		require(readable(end->id->channel->fd, PATIENCE_MS));
	while (rdma_get_cm_event(end->id->channel, &event));
	copy = *event;
	rdma_ack_cm_event(event);
	return copy;
}

void expect_event(struct end *end, enum rdma_cm_event_type type)
{
	require(next_event(end).event == type);
}

static void create_id(struct end *end)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	require(channel && !fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	require(!rdma_create_id(channel, &end->id, NULL, RDMA_PS_TCP));
}

void listen_at_server(void)
{
	create_id(&server);
	address.sin_port = 0;
	require(!rdma_bind_addr(server.id, (struct sockaddr *)&address));
	require(!rdma_listen(server.id, 1));
	address.sin_port = rdma_get_src_port(server.id);
}

/* These two return the status of the query's event. */
int resolve_address(void)
{
	if (!client.id)
		create_id(&client);
	require(!rdma_resolve_addr(client.id, NULL, (struct sockaddr *)&address, PATIENCE_MS));

	const struct rdma_cm_event event = next_event(&client);

	require(event.event ==
		(event.status ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ADDR_RESOLVED));
	return event.status;
}

int resolve_route(void)
{
	require(!rdma_resolve_route(client.id, PATIENCE_MS));

	const struct rdma_cm_event event = next_event(&client);

	require(event.event ==
		(event.status ? RDMA_CM_EVENT_ROUTE_ERROR : RDMA_CM_EVENT_ROUTE_RESOLVED));
	return event.status;
}

/* librdmacm takes the id's QP through its states. */
static void give_qp(struct end *end)
{
	end->id->qp = try_qp(end);
	require(end->qp);
}

void prepare_client(void)
{
	client.id = NULL;
	while (resolve_address() == -ETIMEDOUT)
		;
	while (resolve_route() == -ETIMEDOUT)
		;
	give_qp(&client);
}

int send_request(void)
{
	return rdma_connect(client.id, &two_reads_each_way);
}

void take_request(void)
{
	const struct rdma_cm_event event = next_event(&server);

	require(event.event == RDMA_CM_EVENT_CONNECT_REQUEST);
	server.id = event.id;
	give_qp(&server);
}

void accept_request(void)
{
	require(!rdma_accept(server.id, &two_reads_each_way));
}

void connect_pair(void)
{
	listen_at_server();
	prepare_client();
	require(!send_request());
	take_request();
	accept_request();
	expect_event(&client, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(&server, RDMA_CM_EVENT_ESTABLISHED);
}

struct ibv_sge segment(const struct end *end, size_t offset, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)end->buffer + offset, length, end->mr->lkey };
}

/* A signalled request of the client's, aimed at the server's buffer. */
struct ibv_send_wr request(enum ibv_wr_opcode opcode, struct ibv_sge *segments, int count)
{
	return (struct ibv_send_wr){
		.sg_list = segments,
		.num_sge = count,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { (uintptr_t)server.buffer, server.mr->rkey },
	};
}

int post(struct end *end, struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad;

	return ibv_post_send(end->qp, &wr, &bad);
}

int post_receive(struct end *end, uint64_t wr_id, struct ibv_sge *segments, int count)
{
	struct ibv_recv_wr wr = { wr_id, NULL, segments, count }, *bad;

	return end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad)
			: ibv_post_recv(end->qp, &wr, &bad);
}

void send_message(uint32_t length, unsigned flags)
{
	struct ibv_sge from = segment(&client, 0, length);
	struct ibv_send_wr wr = request(IBV_WR_SEND, &from, length != 0);

	wr.send_flags = flags;
	require(!post(&client, wr));
}

struct ibv_wc next_completion(struct end *end)
{
	const double deadline = now_ms() + PATIENCE_MS;
	struct ibv_wc wc;

	while (ibv_poll_cq(end->cq, 1, &wc) != 1) {
		require(now_ms() < deadline);
		sched_yield();
	}
	return wc;
}

void await_cq_event(struct end *end)
{
	struct ibv_cq *cq;
	void *unused;

	require(readable(end->cq->channel->fd, PATIENCE_MS));
	require(!ibv_get_cq_event(end->cq->channel, &cq, &unused));
	ibv_ack_cq_events(cq, 1);
}
