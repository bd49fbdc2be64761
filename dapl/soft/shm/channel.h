/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One connection through shared memory. Its socket carries the handshake; after that it is only a
 * bell, and the way to learn that the peer has gone.
 */
#ifndef DAPL_SOFT_SHM_CHANNEL_H
#define DAPL_SOFT_SHM_CHANNEL_H

#include "dapl/soft/shm/method.h"
#include "dapl/soft/soft.h"

/* Places in a pair of rings, counted from the start of the connection. */
struct position {
	uint32_t cell, data;
};

struct channel {
	struct link link;
	struct end *own, *peer;

	/* Output. */
	struct cell *out_cells;
	uint8_t *out_data;
	struct position put, room; /* the latter is where the rings were last seen to be full */
	bool blocked;
	bool unfenced;
	uint32_t quiet_notices;		/* in a row, that the peer had no interest in */
	struct iovec rendezvous_source; /* empty if there is none */
	struct cursor past_rendezvous;
	bool rendezvous_is_response;
	bool declined; /* so the rest of this message goes by the ring */

	/* Input. */
	const struct cell *in_cells;
	const uint8_t *in_data;
	struct position got;
	uint32_t cells_told; /* the peer knows that these are taken */
	uint32_t put_at_last_input;
	uint32_t turn_bytes; /* moved since the poll or the post began */
	uint32_t pulled;     /* of the peer's rendezvous */

	/* Cross-memory calls. */
	pid_t peer_pid; /* 0 if it is in another namespace */
	bool may_copy;
	struct list exposures;
	uint32_t exposed_keys[GRANTS]; /* some of those, to save a search */
	struct list stuck;

	struct segment *segment;
	struct pending pending;
	bool peer_gone;
};

static inline struct channel *channel_of(struct link *link)
{
	return container_of(link, struct channel, link);
}

static inline struct channel *channel_watched(struct watch *watch)
{
	return container_of(watch, struct channel, link.socket.watch);
}

static inline int channel_fd(const struct channel *channel)
{
	return channel->link.socket.watch.fd;
}

static inline bool channel_in_rendezvous(const struct channel *channel)
{
	return channel->rendezvous_source.iov_len;
}

/* channel.c. A new channel takes over the socket, also if it fails. */
struct channel *channel_new(struct soft_ia *sia, int fd, pid_t peer_pid);
void channel_free(struct channel *channel);
void channel_use_segment(struct channel *channel, struct segment *segment, bool is_active);
/* The handshake is over. Returns 0 or an errno. */
int channel_start(struct channel *channel);
bool channel_peer_has_gone(const struct channel *channel);
void channel_signal(struct channel *channel) COLD;
void channel_notify_with_fence(struct channel *channel, enum interest interest);

/* After a store that the peer may be asleep waiting for. */
static ALWAYS_INLINE void channel_notify(struct channel *channel, enum interest interest)
{
	/* Pairs with arm(). The peer looks again later if this end says that it has no fence. */
	atomic_signal_fence(memory_order_seq_cst);
	if (unlikely(!channel->unfenced))
		channel_notify_with_fence(channel, interest);
	else if (unlikely(atomic_load_explicit(&channel->peer->interest, memory_order_relaxed) &
			  interest))
		channel_signal(channel);
}

/* handshake.c */
void channel_accept(struct link *link, struct ep *ep, struct private_data data);
void channel_reject(struct link *link, struct private_data data);

/* ring.c */
void ring_transmit(struct link *link);
bool ring_push(struct link *link, enum verb verb, uint32_t key, uint64_t address,
	       const void *payload, uint32_t length);
bool ring_receive(struct link *link);
/* Takes in all that is left, even past the limit on what is held. */
void ring_drain(struct channel *channel);

static ALWAYS_INLINE void channel_tell_acted(struct channel *channel)
{
	atomic_store_explicit(&channel->own->acted, channel->link.flow.acted, memory_order_release);
}

void ring_tell_taken(struct channel *channel);

/* rendezvous.c */
/* False if the payload is better sent by the ring. */
bool rendezvous_begin(struct channel *channel, const struct fragment *fragment,
		      const struct span *payload, struct descriptor *out);
/* For the sender: pushes its half, or acts on the result. */
void rendezvous_tend(struct channel *channel);
/* This key is being freed. If it is that of an open rendezvous, the link fails. */
void rendezvous_withdraw(struct channel *channel, uint32_t key);
/* False while the sender is still pushing its half. */
bool rendezvous_take(struct channel *channel, const struct fragment *fragment,
		     const struct descriptor *descriptor);

/* direct.c */
/* False if the IA has no canary, and can get none. */
bool direct_prepare(struct shm_ia *shm);
void direct_fini(struct shm_ia *shm);
/* Says where a copy will go, and with which key of the peer's. Then check that the key lives. */
void direct_begin(struct channel *channel, uint32_t key, struct iovec remote);
/* One cross-memory call, for all of the local span. */
bool direct_copy(struct channel *channel, bool writes, const struct span *local);
void direct_end(struct channel *channel);
/* Whether a cross-memory call stores a tail last and, unless twice will do, once. */
bool direct_may_write_tails(bool twice_will_do);
/* Does the next request, or all but its tail, by such a call if that is allowed. */
bool direct_transfer(struct channel *channel);
/* The peer's write or read with this key was in order. */
void direct_grant(struct channel *channel, uint32_t key);
/* Withdraws the grant of that key or, given 0, all. */
void direct_withdraw(struct channel *channel, uint32_t key);

/* exposure.c. Before the peer may copy to or from a region by itself. False if it must not. */
bool exposure_add(struct channel *channel, struct region *region);
/* Ends all such access. False if the peer is stuck inside a cross-memory call. */
bool exposures_close(struct channel *channel);
void exposures_forget(struct channel *channel);

#endif
