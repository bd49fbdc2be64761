// SPDX-License-Identifier: BSD-2-Clause
/* The rows about what a device reports, and what it will create. */
#include "test/adapters/rows/rows.h"

#define REPORTS(field, value) \
	((unsigned long)reported.field == MIN(value, (unsigned long)real_limits.field))

enum {
	FEW_SEGMENTS = 4,
	MOST_SEGMENTS = 64
};

static bool refuses_qp(struct ibv_qp_cap cap)
{
	client.cap = cap;
	errno = 0;
	return !try_qp(&client) && errno == EINVAL;
}

static bool max_qp_wr(unsigned long value)
{
	return REPORTS(max_qp_wr, value) &&
	       refuses_qp((struct ibv_qp_cap){ value + 1, 1, 1, 1, 0 }) &&
	       refuses_qp((struct ibv_qp_cap){ 1, value + 1, 1, 1, 0 });
}

static bool max_send_sge(unsigned long value)
{
	return refuses_qp((struct ibv_qp_cap){ 1, 1, value + 1, 1, 0 });
}

static bool max_sge(unsigned long value)
{
	return REPORTS(max_sge, value) && max_send_sge(value) &&
	       refuses_qp((struct ibv_qp_cap){ 1, 1, 1, value + 1, 0 });
}

static bool max_sge_rd(unsigned long value)
{
	struct ibv_sge into[MOST_SEGMENTS];

	for (size_t i = 0; i <= value; i++)
		into[i] = segment(&client, i, 1);
	/* Every QP takes a few segments, so there only the read's own limit refuses it. */
	if (value < FEW_SEGMENTS)
		client.cap.max_send_sge = FEW_SEGMENTS;
	connect_pair();
	return REPORTS(max_sge_rd, value) &&
	       abs(post(&client, request(IBV_WR_RDMA_READ, into, (int)value + 1))) == EINVAL;
}

static bool max_cqe(unsigned long value)
{
	return REPORTS(max_cqe, value) && !ibv_create_cq(context, (int)value + 1, NULL, NULL, 0);
}

static bool max_srq_wr(unsigned long value)
{
	return REPORTS(max_srq_wr, value) && !try_srq(value + 1, 1);
}

static bool max_srq_sge(unsigned long value)
{
	return REPORTS(max_srq_sge, value) && !try_srq(1, value + 1);
}

static bool refuses_reads(int in, int out)
{
	struct rdma_conn_param param = { .responder_resources = in, .initiator_depth = out };

	listen_at_server();
	prepare_client();
	return rdma_connect(client.id, &param) && errno == EINVAL;
}

static bool reads_in(unsigned long value)
{
	return REPORTS(max_qp_rd_atom, value) && refuses_reads(reported.max_qp_rd_atom + 1, 1);
}

static bool reads_out(unsigned long value)
{
	return REPORTS(max_qp_init_rd_atom, value) &&
	       refuses_reads(1, reported.max_qp_init_rd_atom + 1);
}

static bool no_res_rd_atom(unsigned long value UNUSED)
{
	return !reported.max_res_rd_atom;
}

static bool no_srq(unsigned long value UNUSED)
{
	return !reported.max_srq && !try_srq(1, 1) && errno == EOPNOTSUPP;
}

static bool no_srq_resize(unsigned long value UNUSED)
{
	struct ibv_srq *srq = try_srq(DEPTH, 1);

	require(srq);
	return !(reported.device_cap_flags & IBV_DEVICE_SRQ_RESIZE) &&
	       ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 100 }, IBV_SRQ_MAX_WR);
}

static bool no_atomics(unsigned long value UNUSED)
{
	struct ibv_sge into = segment(&client, 0, sizeof(uint64_t));

	connect_pair();
	return reported.atomic_cap == IBV_ATOMIC_NONE &&
	       post(&client, request(IBV_WR_ATOMIC_FETCH_AND_ADD, &into, 1)) == EINVAL;
}

static bool infiniband(unsigned long value UNUSED)
{
	struct ibv_port_attr port;

	require(!ibv_query_port(context, 1, &port));
	connect_pair();
	return port.link_layer == IBV_LINK_LAYER_INFINIBAND;
}

static bool fork_unsafe(unsigned long value UNUSED)
{
	return ibv_is_fork_initialized() == IBV_FORK_DISABLED &&
	       !setenv("RDMAV_FORK_SAFE", "1", 1) && ibv_is_fork_initialized() == IBV_FORK_ENABLED;
}

static bool sq_bytes(unsigned long value)
{
	/* With 4 segments a slot has 256 bytes, and with 200 inline bytes it has 448. */
	return refuses_qp((struct ibv_qp_cap){ value / 256 + 1, 1, 4, 1, 0 }) &&
	       !refuses_qp((struct ibv_qp_cap){ value / 256, 1, 4, 1, 0 }) &&
	       refuses_qp((struct ibv_qp_cap){ value / 448 + 1, 1, 1, 1, 200 }) &&
	       !refuses_qp((struct ibv_qp_cap){ value / 448, 1, 1, 1, 200 }) &&
	       client.cap.max_inline_data == 252;
}

static bool inline_room(unsigned long value)
{
	client.cap.max_inline_data = value + 1;
	return !try_qp(&client) || client.cap.max_inline_data == value;
}

static bool inline_keeps_errno(unsigned long value UNUSED)
{
	client.cap.max_inline_data = 200;
	errno = EDOM;
	return !try_qp(&client) && errno == EDOM;
}

static bool no_windows(unsigned long value UNUSED)
{
	return !(reported.device_cap_flags & IBV_DEVICE_MEM_WINDOW) && !reported.max_mw &&
	       !ibv_alloc_mw(pd, IBV_MW_TYPE_1);
}

static bool no_type_2_flag(unsigned long value UNUSED)
{
	const unsigned type_2 = IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B;

	return (reported.device_cap_flags & (IBV_DEVICE_MEM_WINDOW | type_2)) ==
	       IBV_DEVICE_MEM_WINDOW;
}

static bool fixed_cq(unsigned long value UNUSED)
{
	return ibv_resize_cq(client.cq, 100) == EOPNOTSUPP && hits("resize_cq") == 1;
}

static bool slow_cq_resize(unsigned long value)
{
	const double began = now_ms();

	require(!ibv_resize_cq(client.cq, 100));
	return lasted(began, value);
}

const struct check limit_checks[] = {
	CHECK(max_qp_wr, .clear_value = 100),
	CHECK(max_sge, .clear_value = 3),
	CHECK(max_send_sge),
	CHECK(max_sge_rd, .clear_value = 2),
	CHECK(max_cqe, .clear_value = 100),
	CHECK(max_srq_wr, .clear_value = 100),
	CHECK(max_srq_sge, .clear_value = 3),
	CHECK(reads_in, .clear_value = 3),
	CHECK(reads_out, .clear_value = 3),
	CHECK(no_res_rd_atom),
	CHECK(no_srq),
	CHECK(no_srq_resize),
	CHECK(no_atomics),
	CHECK(infiniband),
	CHECK(fork_unsafe),
	CHECK(sq_bytes),
	CHECK(inline_room, .clear_value = 40),
	CHECK(inline_keeps_errno),
	CHECK(no_windows),
	CHECK(no_type_2_flag),
	CHECK(fixed_cq),
	CHECK(slow_cq_resize, .clear_value = LONG_MS),
	{ 0 },
};
