/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An engine moves the data of EVDs that work together, and of their EPs. It has a lock, which
 * guards those objects and their links, a set of descriptors, and a thread for when no caller
 * polls. doc/architecture.md explains it. This is all that a link sees of it.
 */
#ifndef DAPL_SOFT_ENGINE_ENGINE_H
#define DAPL_SOFT_ENGINE_ENGINE_H

#include "dapl/core/waiter.h"
#include "dapl/os/bias.h"

enum {
	ENGINES_MAX = 32, /* a set of them is one word */
	/* Work under an engine's lock stops at about this many bytes, until the next turn. */
	TURN_BYTES = 1 << 20,
};

struct engine;
struct link;
struct region;
struct soft_ia;

/* The locks stay in the IA's slab, where a call with a stale handle can still take one. */
struct engine_slot {
	_Alignas(64) struct biased_lock lock;
	struct engine *engine;
};

/* Under the IA's lock. */
struct engine_pool {
	unsigned started, limit;
	struct engine_slot slots[ENGINES_MAX];
};

static ALWAYS_INLINE struct engine_slot *engine_slot_of(struct lock *lock)
{
	return container_of(lock, struct engine_slot, lock.lock);
}

/* pool.c, under the IA's lock. */
/* Starts the first. Returns 0 or an errno. */
int engines_init(struct soft_ia *sia);
void engines_fini(struct soft_ia *sia);
void engines_share_lock(struct ia *ia, const struct relatives *relatives);
void engines_forget_evd(struct evd *evd);
/* Has each of a set of engines forget a region that has left the table of keys. */
void engines_forget_region(struct soft_ia *sia, uint32_t engines, const struct region *region);
/* Gives the link the engine of its EP. */
void engine_adopt(struct link *link);

/* Under the IA's lock, this holds an engine's until the end of the block. */
#define ENGINE_SCOPE(engine)                                                             \
	struct lock *const engine_scope __attribute__((cleanup(engine_leave), unused)) = \
		engine_enter(engine)
struct lock *engine_enter(struct engine *engine);
void engine_leave(struct lock *const *lock);

/* The rest are under the engine's lock. */
struct timers *engine_timers(struct engine *engine);
/* What a peer on this host gives to engine_nudge(), to have this engine's thread take over. */
uint64_t engine_doorbell(const struct engine *engine);
void engine_nudge(struct link *link, uint64_t doorbell);
struct tcp_buffers *engine_tcp_buffers(struct engine *engine);
/* For the link's socket. Returns 0 or an errno. */
int engine_watch(struct link *link, uint32_t events,
		 void (*ready)(struct watch *watch, uint32_t events));
/* The link is going away, or has nothing more to move. */
void engine_forget(struct link *link);

/* A link on a socket has moved something. */
void engine_note_traffic(struct link *link);
/* Polls are to look at this link in memory: its peer has signalled, or owes it an answer. */
void engine_keep_polling(struct link *link);
/* A link in memory has work that only a poll can do. */
void engine_activate(struct link *link);
/* The rest of a large transfer is about to come, and is worth spinning for. */
void engine_expect_more(struct link *link);
/* A write, read or atomic of the peer's has been served. No event makes a caller poll for those. */
void engine_note_rdma(struct link *link);
/* The link owes only a receipt. True if the engine will have it transmit that shortly. */
bool engine_defer_receipt(struct link *link);
/* Transmits a request that has just been queued. */
void engine_transmit(struct link *link, uint32_t length);

/* For struct transport. */
DAT_RETURN engine_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *out);
void engine_poll_evd(struct evd *evd);
void engine_poll_cno(struct cno *cno);
void engine_sync_ep(struct ep *ep);
int engine_wait_arm(struct waiter *waiter);
void engine_wait_end(struct waiter *waiter);

#endif
