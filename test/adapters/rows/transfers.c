// SPDX-License-Identifier: BSD-2-Clause
/* The rows about posts and their completions. */
#include <infiniband/mlx5dv.h>

#include "test/adapters/rows/rows.h"

static int write_inline(uint32_t length)
{
	struct ibv_sge from = segment(&client, 0, length);
	struct ibv_send_wr wr = request(IBV_WR_RDMA_WRITE, &from, 1);

	wr.send_flags |= IBV_SEND_INLINE;
	return post(&client, wr);
}

static void expect_success(struct end *end)
{
	require(next_completion(end).status == IBV_WC_SUCCESS);
}

static void post_buffer(uint32_t length)
{
	struct ibv_sge into = segment(&server, 0, length);

	require(!post_receive(&server, 0, &into, 1));
}

static bool inline_cut(unsigned long value UNUSED)
{
	client.cap.max_inline_data = 200;
	if (!try_qp(&client))
		return false;
	connect_pair();
	return client.cap.max_inline_data < 200 && !write_inline(client.cap.max_inline_data) &&
	       write_inline(client.cap.max_inline_data + 1) == EINVAL;
}

static bool inline_rounding(unsigned long value)
{
	client.cap.max_inline_data = value + 2;
	connect_pair();
	require(!write_inline(value));
	return write_inline(value + 1) == EINVAL;
}

static bool inline_first_segment(unsigned long value UNUSED)
{
	struct ibv_sge from[] = { segment(&client, 0, 3), segment(&client, 3, 5) };
	struct ibv_send_wr wr = request(IBV_WR_SEND, from, 2);

	client.cap.max_inline_data = 16;
	connect_pair();
	post_buffer(BUFFER_SIZE);
	wr.send_flags |= IBV_SEND_INLINE;
	require(!post(&client, wr));
	wr.num_sge = 0;
	return next_completion(&server).byte_len == 3 && post(&client, wr) == EINVAL;
}

static bool negative_errno(unsigned long value UNUSED)
{
	connect_pair();
	return write_inline(BUFFER_SIZE) == -EINVAL;
}

static bool phantom_windows(unsigned long value UNUSED)
{
	if (!(reported.device_cap_flags & IBV_DEVICE_MEM_WINDOW) || !reported.max_mw ||
	    ibv_alloc_mw(pd, IBV_MW_TYPE_1) || ibv_alloc_mw(pd, IBV_MW_TYPE_2))
		return false;
	connect_pair();
	post_buffer(BUFFER_SIZE);
	require(!post(&client, request(IBV_WR_SEND_WITH_INV, NULL, 0)));
	return next_completion(&client).status == IBV_WC_LOC_QP_OP_ERR;
}

static int bind_window(struct ibv_mw *mw, uint64_t length)
{
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { server.mr, (uintptr_t)server.buffer, length,
			       IBV_ACCESS_REMOTE_WRITE },
	};

	require(mw);
	return ibv_bind_mw(server.qp, mw, &bind);
}

static bool window_bytes(unsigned long value)
{
	connect_pair();
	return bind_window(ibv_alloc_mw(pd, IBV_MW_TYPE_1), value + 1) == EOPNOTSUPP;
}

static enum ibv_wc_status write_through(const struct ibv_mw *mw, uint32_t length)
{
	struct ibv_sge from = segment(&client, 0, length);
	struct ibv_send_wr wr = request(IBV_WR_RDMA_WRITE, &from, 1);

	wr.wr.rdma.rkey = mw->rkey;
	require(!post(&client, wr));
	return next_completion(&client).status;
}

static bool window_range(unsigned long value UNUSED)
{
	struct ibv_mw *mw = ibv_alloc_mw(pd, IBV_MW_TYPE_1);

	connect_pair();
	require(!bind_window(mw, 100));
	expect_success(&server);
	require(write_through(mw, 100) == IBV_WC_SUCCESS);

	const enum ibv_wc_status status = write_through(mw, 101);

	require(ibv_dereg_mr(server.mr));
	require(!ibv_dealloc_mw(mw) && !ibv_dereg_mr(server.mr));
	return status == IBV_WC_REM_ACCESS_ERR;
}

static bool erase_completions(unsigned long value UNUSED)
{
	struct ibv_wc wc;

	connect_pair();
	post_buffer(BUFFER_SIZE);
	require(!ibv_req_notify_cq(server.cq, 0));
	send_message(1, IBV_SEND_SIGNALED);
	await_cq_event(&server);
	require(hits("arm_for_all") == 1 && hits("cq_event") == 1);
	expect_success(&client);
	require(!ibv_destroy_qp(server.qp));
	return !ibv_poll_cq(server.cq, 1, &wc);
}

static bool lazy_send_slots(unsigned long value UNUSED)
{
	connect_pair();
	for (int i = 1; i <= DEPTH; i++) {
		post_buffer(BUFFER_SIZE);
		send_message(1, i == DEPTH ? IBV_SEND_SIGNALED : 0);
		expect_success(&server);
	}
	if (abs(post(&client, request(IBV_WR_RDMA_WRITE, NULL, 0))) != ENOMEM)
		return false;
	expect_success(&client);
	for (int i = 0; i < DEPTH; i++)
		require(!post(&client, request(IBV_WR_RDMA_WRITE, NULL, 0)));
	return true;
}

static bool flush_from_last_polled(unsigned long value UNUSED)
{
	struct ibv_send_wr last = request(IBV_WR_RDMA_WRITE, NULL, 0);

	connect_pair();
	post_buffer(BUFFER_SIZE);
	send_message(1, 0);
	expect_success(&server);
	/* Time for the acknowledgement, which raises no completion. */
	require(!readable(client.cq->channel->fd, LONG_MS / 2));
	stop(&client);
	last.wr_id = 1;
	require(!post(&client, last));

	const struct ibv_wc first = next_completion(&client);

	require(first.status == IBV_WC_WR_FLUSH_ERR);
	return first.wr_id == 0 && next_completion(&client).wr_id == 1;
}

static bool arrives_when_polled(uint32_t length)
{
	memset(client.buffer, 1, length);
	memset(server.buffer, 0, length);
	post_buffer(length);
	send_message(length, IBV_SEND_SIGNALED);
	expect_success(&client);

	const bool late = !server.buffer[0];

	expect_success(&server);
	require(!memcmp(server.buffer, client.buffer, length));
	return late;
}

static bool scatter_to_cqe(unsigned long value UNUSED)
{
	connect_pair();
	if (!arrives_when_polled(32))
		return false;
	require(!arrives_when_polled(33));

	require(mlx5dv_is_supported(context->device));
	server.without_scatter = true;
	connect_pair();
	require(!arrives_when_polled(32));

	server.without_scatter = false;
	setenv("MLX5_SCATTER_TO_CQE", "0", 1);
	connect_pair();
	return !arrives_when_polled(32);
}

static bool empty_segment(unsigned long value)
{
	struct ibv_sge empty = { 0 };
	struct end shared = { .srq = try_srq(DEPTH, 1) };
	unsigned long refused = 0;

	connect_pair();
	require(shared.srq);
	if (post_receive(&shared, 0, &empty, 1))
		refused |= EMPTY_ON_SRQ;
	if (post_receive(&server, 0, &empty, 1))
		refused |= EMPTY_ON_QP;
	if (post(&client, request(IBV_WR_RDMA_READ, &empty, 1)))
		refused |= EMPTY_IN_READ;
	else
		next_completion(&client);
	return refused == value;
}

static bool no_segment(unsigned long value UNUSED)
{
	connect_pair();
	if (post_receive(&server, 0, NULL, 0))
		return false;
	send_message(0, 0);
	expect_success(&server);
	require(!post(&client, request(IBV_WR_RDMA_READ, NULL, 0)));
	expect_success(&client);
	return true;
}

/* The first read is long, so that the empty one has to wait at the server. */
static bool clean_empty_read(unsigned long value UNUSED)
{
	const uint32_t size = 4 << 20;
	char *memory = calloc(2, size);
	struct ibv_mr *mr = ibv_reg_mr(pd, memory, 2UL * size,
				       IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
					       IBV_ACCESS_REMOTE_READ);

	require(mr);

	struct ibv_sge into = { (uintptr_t)memory, size, mr->lkey };
	struct ibv_send_wr full = request(IBV_WR_RDMA_READ, &into, 1);
	struct ibv_send_wr empty = request(IBV_WR_RDMA_READ, NULL, 0);

	full.wr.rdma.remote_addr = (uintptr_t)memory + size;
	full.wr.rdma.rkey = mr->rkey;
	full.next = &empty;
	connect_pair();
	require(!post(&client, full));
	next_completion(&client);

	const struct ibv_wc wc = next_completion(&client);

	return wc.status == IBV_WC_SUCCESS && wc.opcode == IBV_WC_RDMA_READ && !wc.byte_len;
}

static void connect_on_srq(void)
{
	server.srq = try_srq(DEPTH, 1);
	require(server.srq);
	connect_pair();
}

static void await_last_wqe(void)
{
	struct ibv_async_event event = { 0 };

	while (event.event_type != IBV_EVENT_QP_LAST_WQE_REACHED) {
		require(readable(context->async_fd, PATIENCE_MS));
		if (!ibv_get_async_event(context, &event))
			ibv_ack_async_event(&event);
	}
	require(event.element.qp == server.qp);
}

/* Returns when a message was sent that is too long for the SRQ's buffer, and has been refused. */
static double overrun_srq_buffer(void)
{
	const double began = now_ms();

	post_buffer(1);
	send_message(2, IBV_SEND_SIGNALED);
	require(next_completion(&client).status != IBV_WC_SUCCESS);
	return began;
}

static bool late_last_wqe(unsigned long value)
{
	connect_on_srq();

	const double began = overrun_srq_buffer();

	require(next_completion(&server).status != IBV_WC_SUCCESS);
	if (!lasted(began, value))
		return false;
	await_last_wqe();

	connect_pair();

	const double stopped = now_ms();

	stop(&server);
	await_last_wqe();
	return lasted(stopped, value);
}

static bool last_wqe_flush(unsigned long value UNUSED)
{
	struct ibv_sge into = segment(&server, 0, 1);
	struct ibv_wc wc;

	connect_on_srq();
	for (int wr_id = 1; wr_id <= 3; wr_id++)
		require(!post_receive(&server, wr_id, &into, 1));
	require(!ibv_req_notify_cq(server.cq, 1));
	stop(&server);
	require(!ibv_poll_cq(server.cq, 1, &wc));
	await_last_wqe();
	if (!ibv_poll_cq(server.cq, 1, &wc))
		return false;
	require(wc.wr_id == 3 && wc.status == IBV_WC_WR_FLUSH_ERR &&
		wc.qp_num == server.qp->qp_num);
	await_cq_event(&server);

	/* Destroying a QP before its event loses the buffer. */
	connect_pair();
	stop(&server);
	require(!ibv_destroy_qp(server.qp));
	require(!readable(server.cq->channel->fd, LONG_MS));
	return hits("last_wqe_flush") == 2 && !ibv_poll_cq(server.cq, 1, &wc);
}

const struct check transfer_checks[] = {
	CHECK(inline_cut),
	CHECK(inline_rounding),
	CHECK(inline_first_segment),
	CHECK(negative_errno),
	CHECK(phantom_windows),
	CHECK(window_bytes, .clear_value = 100),
	CHECK(window_range),
	CHECK(erase_completions),
	CHECK(lazy_send_slots),
	CHECK(flush_from_last_polled),
	CHECK(scatter_to_cqe),
	CHECK(empty_segment),
	CHECK(no_segment),
	CHECK(clean_empty_read),
	CHECK(late_last_wqe, .clear_value = LONG_MS),
	CHECK(last_wqe_flush, .other_rows = "late_last_wqe=200"),
	{ 0 },
};
