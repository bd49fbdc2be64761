// SPDX-License-Identifier: BSD-2-Clause
/*
 * A preloaded library that gives Soft-RoCE the LIDs on which DAPL's ucm and datagrams depend. A
 * port's LID is the low half of its IPv4 address, and what is addressed to a LID goes to the host
 * that has it in the same /16. Results are imitated.
 *
 *   LIDS=roce        ports have LIDs, and are still Ethernet
 *   LIDS=infiniband  they also claim to be InfiniBand
 *   LIDS_LOSS=N      N datagrams in 100 are lost, with or without LIDs
 *   LIDS_FOR_DAPL=1  allows for DAPL's scm, which destroys a handle twice, and for dtestx, which
 *                    frees a datagram's memory before DAPL has sent it
 */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dat/common/util.h"

enum {
	IPV4_GID = 1,
	LID_AT = 14
};

/* Shells inherit the preload, so libibverbs is not linked. */
#define REAL(name) ((__typeof__(&(name)))dlsym(dlopen("libibverbs.so.1", RTLD_LAZY), #name))

static struct {
	int (*query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *, size_t);
	int (*post_send)(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
} driver;

/* For tests. */
EXPORT atomic_long lids_live_handles, lids_lost_datagrams;

static int query_port(struct ibv_context *context, uint8_t number, struct ibv_port_attr *port,
		      size_t size)
{
	const char *link = getenv("LIDS");
	const int error = driver.query_port(context, number, port, size);
	union ibv_gid own;

	if (error || !link || REAL(ibv_query_gid)(context, number, IPV4_GID, &own))
		return error;
	port->lid = (uint16_t)(own.raw[LID_AT] << 8 | own.raw[LID_AT + 1]);
	if (!strcmp(link, "infiniband")) {
		port->link_layer = IBV_LINK_LAYER_INFINIBAND;
		port->flags = 0;
	}
	return 0;
}

static bool is_lost(void)
{
	static _Atomic uint64_t draws;
	const char *percent = getenv("LIDS_LOSS");
	/* A fixed sequence, with its bits mixed. */
	uint64_t draw = ++draws * UINT64_C(0x9e3779b97f4a7c15);

	draw = (draw ^ draw >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
	return percent && (draw >> 32) % 100 < strtoul(percent, NULL, 10);
}

/* With a wrong Q_Key the send succeeds, and the receiver drops it. */
static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **refused)
{
	if (qp->qp_type == IBV_QPT_UD && is_lost()) {
		wr->wr.ud.remote_qkey ^= 1;
		lids_lost_datagrams++;
	}
	return driver.post_send(qp, wr, refused);
}

EXPORT struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	struct ibv_context *context = REAL(ibv_open_device)(device);

	if (!context || device->transport_type != IBV_TRANSPORT_IB)
		return context;
	if (!driver.query_port) {
		driver.query_port = verbs_get_ctx(context)->query_port;
		driver.post_send = context->ops.post_send;
	}
	verbs_get_ctx(context)->query_port = query_port;
	context->ops.post_send = post_send;
	return context;
}

/* On the imitated InfiniBand the LID decides, even beside a GID. */
static bool route_by_lid(struct ibv_context *context, struct ibv_ah_attr *path)
{
	const char *link = getenv("LIDS");
	union ibv_gid *peer = &path->grh.dgid;

	if (!link || (path->is_global && strcmp(link, "infiniband") != 0))
		return true;
	if (!path->dlid || REAL(ibv_query_gid)(context, path->port_num, IPV4_GID, peer))
		return false;
	peer->raw[LID_AT] = (uint8_t)(path->dlid >> 8);
	peer->raw[LID_AT + 1] = (uint8_t)path->dlid;
	path->grh.sgid_index = IPV4_GID;
	path->grh.hop_limit = UINT8_MAX;
	path->is_global = true;
	return true;
}

EXPORT int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
	struct ibv_qp_attr routed = *attr;

	if ((attr_mask & IBV_QP_AV) && !route_by_lid(qp->context, &routed.ah_attr))
		return EINVAL;
	return REAL(ibv_modify_qp)(qp, &routed, attr_mask);
}

static int by_address(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

/* False if a handle that is to go has gone already. */
static bool note_handle(struct ibv_ah *ah, bool lives)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static void *handles;

	pthread_mutex_lock(&lock);

	const bool done =
		lives ? tsearch(ah, &handles, by_address) : tdelete(ah, &handles, by_address);

	pthread_mutex_unlock(&lock);
	lids_live_handles += lives ? done : -done;
	return done;
}

EXPORT struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah_attr routed = *attr;

	if (!route_by_lid(pd->context, &routed)) {
		errno = EINVAL;
		return NULL;
	}

	struct ibv_ah *ah = REAL(ibv_create_ah)(pd, &routed);

	if (ah)
		note_handle(ah, true);
	return ah;
}

EXPORT int ibv_destroy_ah(struct ibv_ah *ah)
{
	return note_handle(ah, false) || !getenv("LIDS_FOR_DAPL") ? REAL(ibv_destroy_ah)(ah) : 0;
}

EXPORT int ibv_dereg_mr(struct ibv_mr *mr)
{
	static atomic_flag has_waited;

	if (getenv("LIDS_FOR_DAPL") && !atomic_flag_test_and_set(&has_waited))
		usleep(500 * 1000);
	return REAL(ibv_dereg_mr)(mr);
}
