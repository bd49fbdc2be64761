// SPDX-License-Identifier: BSD-2-Clause
/* The UD QP on which a ucm IA's handshakes come and go. The IA's thread serves it. */
#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <stdlib.h>

#include "dapl/verbs/cm/ucm.h"
#include "dat/common/log.h"

enum {
	GRH_SIZE = 40,
	LARGEST_DATAGRAM = 4096,
	POLL_BATCH = 16,
	BATCHES_PER_ROUND = 16,
	WAITING_MAX = 1 << 16,
};

#define REARM_PAUSE (10 * MILLISECONDS)
#define FLUSH_TIME_LIMIT (250 * MILLISECONDS)
/* A send has this in its id, beside its number. A receive has its slot. */
#define IS_SEND (UINT64_C(1) << 63)

struct buffers {
	/* The end of any overlong datagram, which would otherwise stop the QP. */
	uint8_t overflow[LARGEST_DATAGRAM];
	struct {
		uint8_t received[GRH_SIZE + CM_MESSAGE_MAX + 1];
		uint8_t sent[CM_MESSAGE_MAX];
	} slots[];
};

struct outgoing {
	struct list link;
	struct route *route; /* its handle must outlast the send */
	uint64_t id;
	uint32_t qpn, size;
	uint8_t bytes[CM_MESSAGE_MAX];
};

static struct ibv_sge segment(const struct manager_qp *qp, const uint8_t *bytes, uint32_t size)
{
	return (struct ibv_sge){ (uintptr_t)bytes, size, qp->mr->lkey };
}

static int post_slot(const struct manager_qp *qp, uint64_t slot)
{
	struct buffers *buffers = qp->buffers;
	struct ibv_sge segments[] = {
		segment(qp, buffers->slots[slot].received, sizeof(buffers->slots[slot].received)),
		segment(qp, buffers->overflow, sizeof(buffers->overflow)),
	};
	struct ibv_recv_wr wr = { .wr_id = slot,
				  .sg_list = segments,
				  .num_sge = ARRAY_SIZE(segments) };
	struct ibv_recv_wr *refused;

	return ibv_post_recv(qp->handle, &wr, &refused);
}

static void drop_oldest(struct list *list, uint32_t *count)
{
	struct outgoing *oldest = container_of(list_pop(list), struct outgoing, link);

	--*count;
	route_release(oldest->route);
	free(oldest);
}

static int post_outgoing(struct manager_qp *qp, const struct outgoing *outgoing)
{
	uint8_t *bytes = qp->buffers->slots[qp->next_slot].sent;
	struct ibv_sge whole = segment(qp, bytes, outgoing->size);
	struct ibv_send_wr wr = {
		.wr_id = outgoing->id,
		.sg_list = &whole,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.ud = { outgoing->route->ah, outgoing->qpn, DATAGRAM_QKEY },
	};
	struct ibv_send_wr *refused;

	memcpy(bytes, outgoing->bytes, outgoing->size);
	return ibv_post_send(qp->handle, &wr, &refused);
}

static void post_waiting(struct manager_qp *qp)
{
	while (qp->waiting_count && qp->posted_count < qp->length) {
		struct outgoing *outgoing = list_first(&qp->waiting, struct outgoing, link);

		if (post_outgoing(qp, outgoing)) {
			drop_oldest(&qp->waiting, &qp->waiting_count);
			continue;
		}
		list_remove(&outgoing->link);
		list_append(&qp->posted, &outgoing->link);
		qp->waiting_count--;
		qp->posted_count++;
		qp->next_slot = (qp->next_slot + 1) % qp->length;
	}
}

void manager_qp_send(struct manager_qp *qp, struct route *route, const struct cm_message *message)
{
	struct outgoing *outgoing =
		qp->waiting_count < WAITING_MAX ? malloc(sizeof(*outgoing)) : NULL;

	if (!outgoing)
		return;
	route->users++;
	outgoing->id = IS_SEND | qp->sends++;
	outgoing->route = route;
	outgoing->qpn = message->destination.manager_qpn;
	outgoing->size = (uint32_t)cm_message_encode(message, CM_HEADER_SIZE, outgoing->bytes);
	list_append(&qp->waiting, &outgoing->link);
	qp->waiting_count++;
	post_waiting(qp);
}

static int start(const struct manager_qp *qp)
{
	int error = datagram_qp_start(qp->via, qp->handle);

	for (uint32_t slot = 0; slot < qp->length && !error; slot++)
		error = post_slot(qp, slot);
	return error;
}

/* The QP keeps its number, which is the IA's address. Peers send again what is lost meanwhile. */
static void restart(struct manager_qp *qp, enum ibv_wc_status cause)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RESET };
	const int error = ibv_modify_qp(qp->handle, &attr, IBV_QP_STATE);
	struct ibv_wc stale;

	log_info("%s: restarting the connection manager's QP after: %s", ia_name(&qp->via->ia),
		 ibv_wc_status_str(cause));
	while (ibv_poll_cq(qp->cq, 1, &stale) > 0)
		;
	while (qp->posted_count)
		drop_oldest(&qp->posted, &qp->posted_count);
	if (error || start(qp))
		device_lost(qp->via, "the connection manager's QP has failed");
}

static void take_datagram(struct manager_qp *qp, const struct ibv_wc *wc)
{
	const uint8_t *bytes = qp->buffers->slots[wc->wr_id].received;
	const size_t size = MIN(wc->byte_len, sizeof(qp->buffers->slots[0].received));
	struct cm_message message;
	const bool valid = size >= GRH_SIZE &&
			   cm_parse_datagram(bytes + GRH_SIZE, size - GRH_SIZE, &message) &&
			   message.source.manager_qpn == wc->src_qp &&
			   message.destination.manager_qpn == qp->handle->qp_num;

	post_slot(qp, wc->wr_id);
	if (valid)
		qp->deliver(qp->via, &message);
	else
		log_info("%s: dropping a datagram from QP %u that is no ucm message for this IA",
			 ia_name(&qp->via->ia), wc->src_qp);
}

/* Soft-RoCE may complete a send whose post it has refused. */
static void complete_send(struct manager_qp *qp, uint64_t id)
{
	while (qp->posted_count && list_first(&qp->posted, struct outgoing, link)->id <= id)
		drop_oldest(&qp->posted, &qp->posted_count);
}

/* True if there may be more. */
static bool take_batch(struct manager_qp *qp)
{
	struct ibv_wc batch[POLL_BATCH];
	const int count = ibv_poll_cq(qp->cq, POLL_BATCH, batch);

	for (int i = 0; i < count; i++) {
		if (batch[i].status != IBV_WC_SUCCESS) {
			restart(qp, batch[i].status);
			break;
		}
		if (batch[i].wr_id & IS_SEND)
			complete_send(qp, batch[i].wr_id);
		else
			take_datagram(qp, &batch[i]);
	}
	post_waiting(qp);
	return count == POLL_BATCH;
}

static void take_completions(struct timer *timer)
{
	struct manager_qp *qp = container_of(timer, struct manager_qp, next_round);
	const bool armed = !ibv_req_notify_cq(qp->cq, 0);
	bool more = true;

	/* A flood must not keep the IA's lock. */
	for (int round = 0; more && round < BATCHES_PER_ROUND; round++)
		more = take_batch(qp);
	if (more || (!armed && !qp->via->cause_of_death))
		timer_start(&qp->via->ia.timers, timer, more ? 0 : REARM_PAUSE, take_completions);
}

void manager_qp_flush(struct manager_qp *qp)
{
	const int64_t deadline = clock_now() + FLUSH_TIME_LIMIT;

	while (qp->posted_count && !qp->via->cause_of_death && clock_now() < deadline)
		if (!take_batch(qp))
			sched_yield();
}

static void channel_ready(struct watch *watch, uint32_t events)
{
	struct manager_qp *qp = container_of(watch, struct manager_qp, watch);
	struct ibv_cq *cq;
	void *context;

	(void)events;
	if (!ibv_get_cq_event(qp->channel, &cq, &context)) {
		ibv_ack_cq_events(cq, 1);
	} else if (errno != EAGAIN && errno != EINTR) {
		poller_remove(&qp->via->ia.poller, watch);
		device_lost(qp->via, "the RDMA device was removed");
		return;
	}
	take_completions(&qp->next_round);
}

static bool create_resources(struct manager_qp *qp)
{
	struct verbs_ia *via = qp->via;
	const size_t size = sizeof(struct buffers) + qp->length * sizeof(qp->buffers->slots[0]);

	qp->channel = ibv_create_comp_channel(via->context);
	if (!qp->channel)
		return false;
	qp->channel->fd = fd_own(qp->channel->fd);
	qp->watch = (struct watch){ qp->channel->fd, channel_ready };
	qp->cq = ibv_create_cq(via->context, 2 * (int)qp->length, NULL, qp->channel, 0);
	/* Pages of its own, as RDMAV_FORK_SAFE keeps registered ones from a child. */
	qp->buffers = qp->cq ? pvalloc(size) : NULL;
	if (!qp->buffers)
		return false;
	qp->mr = ibv_reg_mr(via->fabric->pd, qp->buffers, size, IBV_ACCESS_LOCAL_WRITE);
	if (!qp->mr)
		return false;

	struct ibv_qp_init_attr attr = {
		.send_cq = qp->cq,
		.recv_cq = qp->cq,
		.cap = { qp->length, qp->length, .max_send_sge = 1, .max_recv_sge = 2 },
		.qp_type = IBV_QPT_UD,
	};

	qp->handle = ibv_create_qp(via->fabric->pd, &attr);
	return qp->handle && !fd_set_nonblocking(qp->watch.fd);
}

int manager_qp_open(struct manager_qp *qp)
{
	list_init(&qp->posted);
	list_init(&qp->waiting);
	errno = 0;
	if (!create_resources(qp))
		return errno ? errno : ENOMEM;

	int error = ibv_req_notify_cq(qp->cq, 0);

	if (!error)
		error = start(qp);
	return error ? abs(error) : poller_add(&qp->via->ia.poller, &qp->watch, EPOLLIN);
}

void manager_qp_close(struct manager_qp *qp)
{
	timer_stop(&qp->via->ia.timers, &qp->next_round);
	if (qp->handle)
		ibv_destroy_qp(qp->handle);
	while (qp->posted_count)
		drop_oldest(&qp->posted, &qp->posted_count);
	while (qp->waiting_count)
		drop_oldest(&qp->waiting, &qp->waiting_count);
	if (qp->mr)
		ibv_dereg_mr(qp->mr);
	free(qp->buffers);
	if (qp->cq)
		ibv_destroy_cq(qp->cq);
	if (qp->channel) {
		fd_disown(qp->channel->fd);
		ibv_destroy_comp_channel(qp->channel);
	}
}
