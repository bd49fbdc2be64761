/* SPDX-License-Identifier: BSD-2-Clause */
/* Posted operations, and the ring in which each waits for its turn to complete. */
#ifndef DAPL_CORE_WORK_H
#define DAPL_CORE_WORK_H

#include "dapl/core/evd.h"

enum {
	SEGMENTS_MAX = 64
};

/* What a completion reports as its operation. */
enum op {
	OP_SEND = DAT_DTO_SEND,
	OP_WRITE = DAT_DTO_RDMA_WRITE,
	OP_READ = DAT_DTO_RDMA_READ,
	OP_RECEIVE = DAT_DTO_RECEIVE,
	OP_RECEIVE_INVALIDATE = DAT_DTO_RECEIVE_WITH_INVALIDATE,
	OP_BIND = DAT_DTO_BIND_MW,
	OP_WRITE_IMMEDIATE = DAT_IB_DTO_RDMA_WRITE_IMMED,
	OP_RECEIVE_WRITE_IMMEDIATE = DAT_IB_DTO_RECV_IMMED,
	OP_FETCH_ADD = DAT_IB_DTO_FETCH_ADD,
	OP_COMPARE_SWAP = DAT_IB_DTO_CMP_SWAP,
	OP_RECEIVE_SEND_IMMEDIATE = DAT_IB_DTO_RECV_MSG_IMMED,
	OP_SEND_DATAGRAM = DAT_IB_DTO_SEND_UD,
	OP_RECEIVE_DATAGRAM = DAT_IB_DTO_RECV_UD,
	OPS,
};

struct op_traits {
	bool plain;   /* a request that completes with an ordinary event */
	bool remote;  /* it names the peer's memory */
	bool fetches; /* it brings data back */
	bool atomic;
	bool extension; /* it completes with DAT_IB_DTO_EVENT, of this type */
	uint8_t extension_type;
	uint16_t : 16; /* a row is indexed by a shift */
};

#define EXTENSION(type) .extension = true, .extension_type = DAT_IB_##type

/* clang-format off */
static const struct op_traits op_traits[OPS] = {
	[OP_SEND]			= { .plain = true },
	[OP_WRITE]			= { .plain = true, .remote = true },
	[OP_READ]			= { .plain = true, .remote = true, .fetches = true },
	[OP_WRITE_IMMEDIATE]		= { .remote = true, EXTENSION(RDMA_WRITE_IMMED) },
	[OP_FETCH_ADD]			= { .remote = true, .fetches = true, .atomic = true, EXTENSION(FETCH_AND_ADD) },
	[OP_COMPARE_SWAP]		= { .remote = true, .fetches = true, .atomic = true, EXTENSION(CMP_AND_SWAP) },
	[OP_SEND_DATAGRAM]		= { EXTENSION(UD_SEND) },
	[OP_RECEIVE_WRITE_IMMEDIATE]	= { EXTENSION(RDMA_WRITE_IMMED_DATA) },
	[OP_RECEIVE_SEND_IMMEDIATE]	= { EXTENSION(RECV_IMMED_DATA) },
	[OP_RECEIVE_DATAGRAM]		= { EXTENSION(UD_RECV) },
};
/* clang-format on */

#undef EXTENSION

/* Beside the DAT_COMPLETION_* flags in work->flags. */
enum {
	WORK_INVALIDATE = 0x40, /* a send that kills the peer's key work->key */
	WORK_TRANSPORT_FLAG = 0x80,
};

struct work {
	DAT_DTO_COOKIE cookie;
	struct ep *ep;
	uint32_t length;
	uint8_t op; /* enum op */
	uint8_t flags;
	uint8_t failure; /* the DAT_DTO_COMPLETION_STATUS that a flush will report */
	uint8_t count;	 /* of segments */

	/* Requests only. */
	uint32_t position; /* in the queue */
	uint32_t key;
	uint64_t remote_address;
	union {
		struct {
			uint64_t operand, compare;
		};
		uint32_t immediate;
		struct rmr *rmr;
		struct ibv_ah *ah; /* with the QP number in key */
	};

	DAT_LMR_TRIPLET segments[];
};

/* Posts move the tail, under lock. Completions move the head, under the EVD's lock. */
struct work_queue {
	struct lock *_Atomic lock; /* own_lock, or its EVD's */
	char *ring;
	uint32_t stride, mask;
	_Atomic uint32_t head, tail;
	uint32_t depth;
	uint32_t open_depth; /* the same, but 0 while posts are refused or flushed */
	uint32_t max_segments;
	uint32_t refused_flags;
	struct evd *evd;
	struct lock own_lock;
};

/*
 * Makes the ring large enough for this depth and this many segments, keeping what is posted.
 * A queue starts zeroed.
 */
bool queue_reserve(struct work_queue *queue, uint32_t depth, uint32_t max_segments);
bool queue_would_fit(const struct work_queue *queue, uint32_t depth, uint32_t max_segments);
void queue_release(struct work_queue *queue);

static inline uint32_t queue_head(const struct work_queue *queue)
{
	return atomic_load_explicit(&queue->head, memory_order_acquire);
}

static inline uint32_t queue_tail(const struct work_queue *queue)
{
	return atomic_load_explicit(&queue->tail, memory_order_relaxed);
}

static inline uint32_t queue_count(const struct work_queue *queue)
{
	return queue_tail(queue) - queue_head(queue);
}

static inline struct work *queue_at(const struct work_queue *queue, uint32_t position)
{
	return (void *)(queue->ring + (size_t)(position & queue->mask) * queue->stride);
}

static inline struct work *queue_oldest(const struct work_queue *queue)
{
	return queue_at(queue, queue_head(queue));
}

/* The slot that a post fills in, before queue_push(). */
static inline struct work *queue_vacant(const struct work_queue *queue)
{
	return queue_at(queue, queue_tail(queue));
}

static inline void queue_set_tail(struct work_queue *queue, uint32_t tail)
{
	atomic_store_explicit(&queue->tail, tail, memory_order_relaxed);
}

static inline void queue_push(struct work_queue *queue)
{
	queue_set_tail(queue, queue_tail(queue) + 1);
}

static inline bool queue_is_open(const struct work_queue *queue)
{
	return likely(queue_count(queue) < queue->open_depth);
}

/* For a caller that has the head at hand. */
static inline void queue_pop_at(struct work_queue *queue, uint32_t head)
{
	/* Pairs with queue_head(): the slot is not reused until it has been read. */
	atomic_store_explicit(&queue->head, head + 1, memory_order_release);
}

static inline void queue_pop(struct work_queue *queue)
{
	queue_pop_at(queue, queue_head(queue));
}

static inline size_t work_size(uint32_t segments)
{
	return sizeof(struct work) + segments * sizeof(DAT_LMR_TRIPLET);
}

static ALWAYS_INLINE void work_keep_segments(struct work *work, const DAT_LMR_TRIPLET *segments,
					     DAT_COUNT count)
{
	for (DAT_COUNT i = 0; i < count; i++)
		work->segments[i] = segments[i];
}

#endif
