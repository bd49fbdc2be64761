/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One connection through shared memory. Its socket carries the handshake; after that it is only a
 * bell, and the way to learn that the peer has gone.
 */
#ifndef DAPL_SOFT_SHM_CHANNEL_H
#define DAPL_SOFT_SHM_CHANNEL_H

#include "dapl/soft/shm/method.h"
#include "dapl/soft/shm/view.h"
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
	uint32_t data_size;	   /* in use; see room.c */
	bool blocked;
	bool unfenced;
	bool rendezvous_is_response;
	bool declined;			/* so the rest of this message goes by the ring */
	uint32_t quiet_notices;		/* in a row, that the peer had no interest in */
	struct iovec rendezvous_source; /* empty if there is none */
	struct cursor past_rendezvous;
	uint64_t settled; /* receipts up to here have been acted on */
	struct stall stall;

	/* Input. */
	const struct cell *in_cells;
	const uint8_t *in_data;
	struct position got;
	uint32_t cells_told; /* the peer knows that these are taken */
	uint32_t put_at_last_input;
	uint32_t turn_bytes;	 /* moved since the poll or the post began */
	uint32_t pulled;	 /* of the peer's rendezvous */
	uint32_t expected_lines; /* of the next payload, by the last */
	bool owes_receipt;

	/* Mapped memory. */
	struct mapped_keys *mapped;
	uint32_t followers; /* requests in a row that took the ring only because it was not empty */
	uint32_t sliced_request, sliced_bytes; /* how far a long one has come */

	/* Cross-memory calls. */
	bool may_copy;

	/* The peer's own access to our memory. */
	struct grant *own_grants;
	const struct grant *peer_grants;
	bool is_fenced; /* it gets no more grants */
	struct list exposures;
	uint32_t exposed_keys[GRANTS]; /* some of those, to save a search */
	struct list stuck;
	const struct ep *ep; /* the link's, also after its close */

	struct timer room_review;
	uint32_t data_at_review;
	bool peer_gone;
	struct segment *segment;
	struct pending pending;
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

static ALWAYS_INLINE bool has_payload(enum verb verb)
{
	return verb == VERB_SEND || verb == VERB_WRITE || verb == VERB_READ_RESPONSE;
}

static ALWAYS_INLINE uint32_t in_lines(uint32_t length)
{
	return (length + LINE - 1) / LINE * LINE;
}

static ALWAYS_INLINE struct cell *vacant_cell(const struct channel *channel)
{
	return &channel->out_cells[channel->put.cell % CELLS];
}

/* Whether peers may reach an IA's memory, and it theirs, other than by the rings. */
static inline bool shm_grants_keys(const struct soft_ia *sia)
{
	return sia->options.shared_memory != SHM_OFF &&
	       sia->options.shared_memory != SHM_RINGS_ONLY;
}

/* channel.c. A new channel takes over the socket, also if it fails. */
struct channel *channel_new(struct soft_ia *sia, int fd, pid_t peer_pid);
void channel_free(struct channel *channel);
void channel_use_segment(struct channel *channel, struct segment *segment, bool is_active);
/* The handshake is over. Returns 0 or an errno. */
int channel_start(struct channel *channel);
bool channel_peer_has_gone(const struct channel *channel);
/* The first wakes the peer's mover in any case, and the second if it has asked for that. */
void channel_ring_bell(const struct channel *channel);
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

/* put.c */
void ring_transmit(struct link *link);
bool ring_push_send(struct link *link, const void *payload, uint32_t length);
enum push_result ring_push_write(struct link *link, const void *payload, uint32_t length,
				 uint32_t key, uint64_t address, uint8_t flags);

/* take.c */
bool ring_receive(struct link *link);
/* Takes in all that is left, even past the limit on what is held. */
void ring_drain(struct channel *channel);
void ring_tell_acted(struct channel *channel);
void ring_tell_taken(struct channel *channel);

/* room.c: the first doubles the ring of data in use, if it may. */
bool room_grow(struct channel *channel);
void room_give_back(struct channel *channel);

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
bool direct_transfer(struct channel *channel, const struct work *work);

/* mapped.c */
/* Maps the memory of a key that the peer has granted, if it can, and tells whether it has. */
bool mapped_knows(struct channel *channel, uint32_t key);
/* These follow that. The first does a whole small write, which the caller completes. */
bool mapped_write(struct channel *channel, uint32_t key, uint64_t address, const void *payload,
		  uint32_t length);
/* The next request, or a slice of it. */
bool mapped_transfer(struct channel *channel, const struct work *work);
/* Unmaps what is no longer granted, and everything. */
void mapped_sweep(struct channel *channel);
void mapped_fini(struct channel *channel);

/* sources.c */
void sources_fini(struct soft_ia *sia);

/* grants.c */
void grant_add(struct channel *channel, uint32_t key);
/* Withdraws the grant of that key or, given 0, all. */
void grant_withdraw(struct channel *channel, uint32_t key);
/* Copies the peer's. False if the key has left that slot. */
bool grant_read(const struct channel *channel, uint32_t slot, uint32_t key, struct grant *out);

static ALWAYS_INLINE bool grant_allows(const struct grant *grant, const struct work *work)
{
	const unsigned right = op_traits[work->op].atomic ? PRIVILEGE_ATOMIC
			       : work->op == OP_READ	  ? DAT_MEM_PRIV_REMOTE_READ_FLAG
							  : DAT_MEM_PRIV_REMOTE_WRITE_FLAG;

	return (grant->rights & right) == right && work->length &&
	       range_within(work->remote_address, work->length, grant->base, grant->length);
}

/* exposure.c. Before the peer may copy to or from a region by itself. False if it must not. */
bool exposure_add(struct channel *channel, struct region *region);
/* Ends all such access. False if the peer is stuck inside a copy. */
bool exposures_close(struct channel *channel);
/* For struct link_ops. */
bool channel_fence(struct link *link);
void exposures_forget(struct channel *channel);

#endif
