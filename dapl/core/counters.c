// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/counters.h"

#include <stdlib.h>

#include "dapl/core/ep.h"
#include "dat/common/log.h"

enum {
	COUNTERS_MAX = DCNT_IA_ALL_COUNTERS
};

/* Counters that are not set here have no meaning for Dapple, and stay 0. */
struct reading {
	int count;
	uint64_t **at_reset;
	uint64_t values[COUNTERS_MAX];
	const char *names[COUNTERS_MAX];
};

#define SET(counter, value) (out->values[counter] = (value), out->names[counter] = #counter)
#define SET_LIVES(kind)                                                     \
	(SET(DCNT_IA_##kind##_CREATE, ia->created[DAT_HANDLE_TYPE_##kind]), \
	 SET(DCNT_IA_##kind##_FREE, ia->freed[DAT_HANDLE_TYPE_##kind]))
#define SET_TRAFFIC(counter, traffic, op) \
	(SET(counter, (traffic).operations[op]), SET(counter##_DATA, (traffic).bytes[op]))

static void read_ia(struct ia *ia, struct reading *out)
{
	const uint64_t *tallies = ia->tallies;

	out->count = DCNT_IA_ALL_COUNTERS;
	out->at_reset = &ia->counters_at_reset;
	SET_LIVES(PZ);
	SET_LIVES(LMR);
	SET_LIVES(RMR);
	SET_LIVES(PSP);
	SET_LIVES(RSP);
	SET_LIVES(EVD);
	SET_LIVES(EP);
	SET_LIVES(SRQ);
	out->values[DCNT_IA_EVD_CREATE] -= tallies[TALLY_OWN_EVDS_MADE];
	out->values[DCNT_IA_EVD_FREE] -= tallies[TALLY_OWN_EVDS_FREED];
	out->values[DCNT_IA_PSP_CREATE] -= tallies[TALLY_PUBLIC_ANY];
	SET(DCNT_IA_PSP_CREATE_ANY, tallies[TALLY_PUBLIC_ANY]);
	SET(DCNT_IA_SP_CR, ia->created[DAT_HANDLE_TYPE_CR]);
	SET(DCNT_IA_SP_CR_ACCEPTED, tallies[TALLY_ACCEPTED]);
	SET(DCNT_IA_SP_CR_REJECTED, tallies[TALLY_REJECTED]);
	SET(DCNT_IA_ASYNC_ERROR, ia->async_errors);
	SET(DCNT_IA_CM_LISTEN, ia->created[DAT_HANDLE_TYPE_PSP] + ia->created[DAT_HANDLE_TYPE_RSP] +
				       ia->created[DAT_HANDLE_TYPE_CSP]);
	SET(DCNT_IA_CM_REQ_TX, tallies[TALLY_REQUESTED]);
	SET(DCNT_IA_CM_REQ_RX, ia->created[DAT_HANDLE_TYPE_CR] + tallies[TALLY_BACKLOG_FULL]);
	SET(DCNT_IA_CM_REP_TX, tallies[TALLY_ACCEPTED]);
	SET(DCNT_IA_CM_USER_REJ_TX, tallies[TALLY_REJECTED]);
	SET(DCNT_IA_CM_USER_REJ_RX, tallies[TALLY_PEER_REJECTED]);
	SET(DCNT_IA_CM_ACTIVE_EST, tallies[TALLY_ACTIVE_ESTABLISHED]);
	SET(DCNT_IA_CM_PASSIVE_EST, tallies[TALLY_PASSIVE_ESTABLISHED]);
	SET(DCNT_IA_CM_DREQ_TX, tallies[TALLY_DISCONNECTS_ASKED]);
	SET(DCNT_IA_CM_AH_RESOLVED, tallies[TALLY_RESOLVED]);
	SET(DCNT_IA_CM_ERR, tallies[TALLY_BROKEN]);
	SET(DCNT_IA_CM_ERR_REQ_FULLQ, tallies[TALLY_BACKLOG_FULL]);
	SET(DCNT_IA_CM_ERR_REFUSED, tallies[TALLY_REFUSED]);
	SET(DCNT_IA_CM_ERR_TIMEOUT, tallies[TALLY_TIMED_OUT]);
}

static void read_ep(struct ep *ep, struct reading *out)
{
	out->count = DCNT_EP_ALL_COUNTERS;
	out->at_reset = &ep->counters_at_reset;
	ep_lock_queues(ep);
	evd_lock(ep->receives.evd);
	evd_poll(ep->receives.evd);
	SET(DCNT_EP_CONNECT, ep->connects);
	SET(DCNT_EP_DISCONNECT, ep->disconnects);
	SET_TRAFFIC(DCNT_EP_POST_SEND, ep->posted, OP_SEND);
	SET_TRAFFIC(DCNT_EP_POST_SEND_UD, ep->posted, OP_SEND_DATAGRAM);
	SET_TRAFFIC(DCNT_EP_POST_RECV, ep->posted, OP_RECEIVE);
	SET_TRAFFIC(DCNT_EP_POST_WRITE, ep->posted, OP_WRITE);
	SET_TRAFFIC(DCNT_EP_POST_WRITE_IMM, ep->posted, OP_WRITE_IMMEDIATE);
	SET_TRAFFIC(DCNT_EP_POST_READ, ep->posted, OP_READ);
	SET(DCNT_EP_POST_CMP_SWAP, ep->posted.operations[OP_COMPARE_SWAP]);
	SET(DCNT_EP_POST_FETCH_ADD, ep->posted.operations[OP_FETCH_ADD]);
	SET_TRAFFIC(DCNT_EP_RECV, ep->received, OP_RECEIVE);
	out->values[DCNT_EP_RECV] += ep->received.operations[OP_RECEIVE_INVALIDATE];
	out->values[DCNT_EP_RECV_DATA] += ep->received.bytes[OP_RECEIVE_INVALIDATE];
	SET_TRAFFIC(DCNT_EP_RECV_UD, ep->received, OP_RECEIVE_DATAGRAM);
	SET_TRAFFIC(DCNT_EP_RECV_IMM, ep->received, OP_RECEIVE_SEND_IMMEDIATE);
	SET_TRAFFIC(DCNT_EP_RECV_RDMA_IMM, ep->received, OP_RECEIVE_WRITE_IMMEDIATE);
	evd_unlock(ep->receives.evd);
	ep_unlock_queues(ep);
}

static void read_evd(struct evd *evd, struct reading *out)
{
	const uint64_t *kept = evd->counters;

	out->count = DCNT_EVD_ALL_COUNTERS;
	out->at_reset = &evd->counters_at_reset;
	evd_lock(evd);
	SET(DCNT_EVD_WAIT, kept[DCNT_EVD_WAIT]);
	SET(DCNT_EVD_WAIT_BLOCKED, kept[DCNT_EVD_WAIT_BLOCKED]);
	SET(DCNT_EVD_WAIT_NOTIFY, kept[DCNT_EVD_WAIT_NOTIFY]);
	SET(DCNT_EVD_DEQUEUE, kept[DCNT_EVD_DEQUEUE_FOUND] + kept[DCNT_EVD_DEQUEUE_NOT_FOUND]);
	SET(DCNT_EVD_DEQUEUE_FOUND, kept[DCNT_EVD_DEQUEUE_FOUND]);
	SET(DCNT_EVD_DEQUEUE_NOT_FOUND, kept[DCNT_EVD_DEQUEUE_NOT_FOUND]);
	SET(DCNT_EVD_CONN_CALLBACK, kept[DCNT_EVD_CONN_CALLBACK]);
	evd_unlock(evd);
}

/* Reads counters *first to *end - 1, as they stand since their last reset. */
static DAT_RETURN take_reading(DAT_HANDLE handle, int counter, int reset, struct reading *out,
			       int *first, int *end)
{
	struct ia *ia LOCKED = ia_enter_any(handle);

	if (ia && object_is(handle, DAT_HANDLE_TYPE_IA))
		read_ia(handle, out);
	else if (ia && object_is(handle, DAT_HANDLE_TYPE_EP))
		read_ep(handle, out);
	else if (ia && object_is(handle, DAT_HANDLE_TYPE_EVD))
		read_evd(handle, out);
	else
		return BAD_HANDLE_AT(1);
	if (counter < 0 || counter > out->count)
		return BAD_ARGUMENT(2);
	if (reset && !*out->at_reset)
		*out->at_reset = calloc((size_t)out->count, sizeof(uint64_t));

	uint64_t *at_reset = *out->at_reset;

	if (reset && !at_reset)
		return NO_MEMORY;
	*first = counter == out->count ? 0 : counter;
	*end = counter == out->count ? counter : counter + 1;
	for (int i = *first; at_reset && i < *end; i++) {
		out->values[i] -= at_reset[i];
		if (reset)
			at_reset[i] += out->values[i];
	}
	return DAT_SUCCESS;
}

DAT_RETURN counters_query(DAT_HANDLE handle, int counter, DAT_UINT64 *out, int reset)
{
	struct reading reading = { 0 };
	int first = 0, end = 0;

	if (!out)
		return BAD_ARGUMENT(3);

	const DAT_RETURN ret = take_reading(handle, counter, reset, &reading, &first, &end);

	for (int i = first; ret == DAT_SUCCESS && i < end; i++)
		out[i - first] = reading.values[i];
	return ret;
}

DAT_RETURN counters_print(DAT_HANDLE handle, int counter, int reset)
{
	struct reading reading = { 0 };
	int first = 0, end = 0;
	const DAT_RETURN ret = take_reading(handle, counter, reset, &reading, &first, &end);

	for (int i = first; ret == DAT_SUCCESS && i < end; i++)
		if (reading.names[i])
			log_print(NULL, LOG_LEVEL_INFO, "%s = %llu", reading.names[i],
				  (unsigned long long)reading.values[i]);
	return ret;
}
