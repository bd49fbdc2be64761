/* SPDX-License-Identifier: BSD-2-Clause */
/* The software transport. Engines guard its data path, and the IA's lock the rest. */
#ifndef DAPL_SOFT_SOFT_H
#define DAPL_SOFT_SOFT_H

#include <limits.h>

#include "dapl/core/cno.h"
#include "dapl/core/complete.h"
#include "dapl/core/sp.h"
#include "dapl/core/srq.h"
#include "dapl/soft/engine/engine.h"
#include "dapl/soft/link.h"
#include "dapl/soft/reserve.h"
#include "dapl/soft/shm/shm.h"
#include "dapl/soft/tcp/tcp.h"

enum {
	/* Reads and atomics under way on one EP, in each direction. */
	FETCHES_MAX = 128
};

enum setting {
	SETTING_OFF,
	SETTING_ON,
	SETTING_AUTO
};

enum shm_use {
	SHM_OFF,
	SHM_ON,
	SHM_RINGS_ONLY,
	SHM_DIRECT /* the consumer does not mind a tail that is stored twice */
};

struct soft_options {
	int shared_memory; /* enum shm_use */
	int crc;	   /* enum setting */
	int spin_us;
	int listens_everywhere;
};

/* Files of /proc that describe this process's memory. At most one is open. */
struct address_space {
	int maps;     /* if the kernel answers queries about one address */
	int page_map; /* if not */
};

/* What is behind memory that is being registered. */
struct origin {
	unsigned risks;	      /* a set of enum risk: the worst, until its file has been looked at */
	struct source source; /* if it is all of one file or segment; a file has no number yet */
	char path[PATH_MAX];
};

struct soft_ia {
	struct ia ia;
	struct keys keys;
	struct nested_poller handshakes; /* links that are one word short of being established */
	struct soft_options options;
	struct tcp_ia tcp;
	struct shm_ia shm;
	atomic_size_t holding; /* of HOLDING_POOL */
	struct address_space address_space;
	struct reserve reserve;
	struct engine_pool engines;
};

struct soft_lmr {
	struct lmr lmr;
	struct region region;
};

struct soft_rmr {
	struct rmr rmr;
	struct region region;
};

/* Lower ones would need privileges. */
enum {
	LOWEST_PORT = 1024
};

struct soft_sp {
	struct sp sp;
	struct listener tcp, shm;
	bool has_shm;
};

struct soft_ep {
	struct ep ep;
	struct link *link; /* from connect or accept until the end */
};

struct soft_srq {
	struct srq srq;
	struct work_queue buffers;
	struct list starved; /* links that hold a message, oldest first */
};

static inline struct soft_ia *soft_ia(struct ia *ia)
{
	return container_of(ia, struct soft_ia, ia);
}

static inline struct soft_ep *soft_ep(struct ep *ep)
{
	return container_of(ep, struct soft_ep, ep);
}

static inline struct soft_srq *soft_srq(struct srq *srq)
{
	return container_of(srq, struct soft_srq, srq);
}

/* The PZ that the EP's receive buffers are in. */
static inline const struct pz *receive_zone(const struct ep *ep)
{
	return ep->srq ? ep->srq->pz : ep->pz;
}

/* adapter.c */
DAT_RETURN adapter_open(struct ia *ia, const struct parameters *parameters);
void adapter_close(struct ia *ia);

/* route.c */
DAT_RETURN address_choose(struct ia *ia, const char *name);

/* memory.c */
DAT_RETURN memory_register(struct lmr *lmr);
DAT_RETURN memory_deregister(struct lmr *lmr);
DAT_RETURN window_bind(struct ep *ep, struct rmr *rmr, struct window *window, struct work *work);
void window_revoke(struct rmr *rmr);

/* mapping.c */
void address_space_open(struct address_space *space);
void address_space_close(struct address_space *space);
/* Returns what is wrong with the memory, or NULL. */
const char *mapping_check(const struct address_space *space, char *memory, uint64_t length,
			  bool for_writing, struct origin *out);

/* link.c */
DAT_RETURN link_connect(struct ep *ep, struct private_data data);
DAT_RETURN link_accept(struct ep *ep, void *request, struct private_data data);
void link_reject(struct ia *ia, void *request, const struct private_data *data);
void link_drain(struct ep *ep);
uint32_t link_waiting_messages(struct ep *ep);
void link_close(struct ep *ep);
bool links_fence(struct ia *ia, struct ep *ep);
void links_exiting(struct ia *ia);

/* post.c */
DAT_RETURN post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
DAT_RETURN post_write(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
		      DAT_COMPLETION_FLAGS flags);
DAT_RETURN post_request(DAT_EP_HANDLE ep_handle, const struct request *request);
DAT_RETURN post_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
/* Checks the key, range, rights and PZ of each segment. */
DAT_RETURN segments_check(struct key_cache *keys, struct ia *ia, const struct pz *pz,
			  const struct request *request);

/* srq.c */
DAT_RETURN shared_queue_create(struct srq *srq);
void shared_queue_destroy(struct srq *srq);
DAT_RETURN shared_queue_resize(struct srq *srq, uint32_t depth);
uint32_t shared_queue_available(struct srq *srq);
DAT_RETURN shared_queue_post(DAT_SRQ_HANDLE srq_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie);
/* Moves a buffer to the link's EP or, if there is none, puts the link in line for the next. */
bool shared_queue_take(struct link *link);

#endif
