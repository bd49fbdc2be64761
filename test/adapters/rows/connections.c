// SPDX-License-Identifier: BSD-2-Clause
/* The rows about making and ending connections. */
#include "test/adapters/rows/rows.h"

#define LONG_CLOSE "slow_close=300"

static bool resolve_timeouts(unsigned long value)
{
	unsigned long addresses = 0, routes = 0;

	listen_at_server();
	while (resolve_address() == -ETIMEDOUT)
		addresses++;
	while (resolve_route() == -ETIMEDOUT)
		routes++;
	return addresses == value && routes == value;
}

/* Returns when the client began to disconnect. */
static double connect_and_disconnect(void)
{
	connect_pair();

	const double began = now_ms();

	require(!rdma_disconnect(client.id));
	return began;
}

static bool disconnect_takes(struct end *end, unsigned long ms)
{
	const double began = connect_and_disconnect();

	expect_event(end, RDMA_CM_EVENT_DISCONNECTED);
	return lasted(began, ms);
}

static bool lost_disconnect(unsigned long value)
{
	if (!disconnect_takes(&server, value))
		return false;
	/* A shorter delay may be over before the id is destroyed. */
	if (value < LONG_MS)
		return true;
	connect_and_disconnect();

	struct rdma_event_channel *channel = client.id->channel;

	require(!rdma_destroy_id(client.id));
	rdma_destroy_event_channel(channel);
	return !readable(server.id->channel->fd, (int)value * 3 / 2);
}

static bool refusal_is_reset(unsigned long value UNUSED)
{
	listen_at_server();
	prepare_client();
	require(!rdma_destroy_id(server.id));
	if (send_request())
		return false;

	const struct rdma_cm_event event = next_event(&client);

	return event.event == RDMA_CM_EVENT_REJECTED && event.status == -ECONNRESET &&
	       !event.param.conn.private_data_len;
}

static bool closed_post_einval(unsigned long value)
{
	const double began = connect_and_disconnect();
	struct ibv_sge into = segment(&server, 0, 1);
	struct ibv_qp_init_attr initial;
	struct rdma_cm_event *event;
	struct ibv_qp_attr attr;

	/* The shim learns of the close here, and keeps the event back. */
	require(readable(server.id->channel->fd, PATIENCE_MS));
	if (!rdma_get_cm_event(server.id->channel, &event))
		return lasted(began, value) && post_receive(&server, 0, &into, 1) == -EINVAL;
	require(!ibv_query_qp(server.qp, &attr, IBV_QP_STATE, &initial));
	if (attr.qp_state == IBV_QPS_RTS || post_receive(&server, 0, &into, 1) != -EINVAL ||
	    post(&server, request(IBV_WR_SEND, &into, 1)) != -EINVAL)
		return false;
	expect_event(&server, RDMA_CM_EVENT_DISCONNECTED);
	return lasted(began, value);
}

static bool slow_close(unsigned long value)
{
	return disconnect_takes(&client, value);
}

static bool destroy_waits(unsigned long value UNUSED)
{
	const double began = connect_and_disconnect();

	require(!ibv_destroy_qp(client.qp));
	return lasted(began, LONG_MS);
}

/* The reset ends the close early. */
static bool stop_resets(unsigned long value UNUSED)
{
	const double began = connect_and_disconnect();

	stop(&client);
	expect_event(&client, RDMA_CM_EVENT_DISCONNECTED);
	return !lasted(began, LONG_MS);
}

static bool slow_connect(unsigned long value)
{
	listen_at_server();
	prepare_client();

	const double began = now_ms();

	require(!send_request());
	return lasted(began, value);
}

static bool slow_accept(unsigned long value)
{
	slow_connect(0);
	take_request();

	const double began = now_ms();

	accept_request();
	return lasted(began, value);
}

const struct check connection_checks[] = {
	CHECK(resolve_timeouts, .clear_value = 3),
	CHECK(lost_disconnect, .clear_value = LONG_MS),
	CHECK(refusal_is_reset),
	CHECK(closed_post_einval, .clear_value = LONG_MS),
	CHECK(slow_close, .clear_value = LONG_MS),
	CHECK(destroy_waits, .other_rows = LONG_CLOSE),
	CHECK(stop_resets, .other_rows = LONG_CLOSE),
	CHECK(slow_connect),
	CHECK(slow_accept),
	{ 0 },
};
