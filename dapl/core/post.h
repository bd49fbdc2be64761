/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The checks that every post passes, inline so that a transport's post is one function. Under the
 * queue's lock, a post is *_prepare(), the transport's part, and post_commit(). One that
 * post_is_simple() to a queue that queue_is_open() needs no more checks, and starts at *_fill().
 */
#ifndef DAPL_CORE_POST_H
#define DAPL_CORE_POST_H

#include "dapl/core/ep.h"

#define COMPLETION_FLAGS_KNOWN 0x3fU
#define QUEUE_IS_FULL DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_TEP)
#define NO_READ_RESOURCES DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_CREDITS)

/* The arguments of any post. */
struct request {
	enum op op;
	DAT_COUNT count;
	const DAT_LMR_TRIPLET *segments;
	DAT_DTO_COOKIE cookie;
	uint32_t flags;
	const DAT_RMR_TRIPLET *remote;
	bool invalidate;
	uint32_t word; /* the immediate data, or the key to invalidate */
	uint64_t operand, compare;
	struct rmr *rmr;
	const DAT_IB_ADDR_HANDLE *destination;
};

#define REQUEST(op_, count_, segments_, cookie_, flags_, remote_) \
	((struct request){ .op = (op_),                           \
			   .count = (count_),                     \
			   .segments = (segments_),               \
			   .cookie = (cookie_),                   \
			   .flags = (flags_),                     \
			   .remote = (remote_) })

/* Finds out why a post failed the quick checks, and flushes it if that is what is due. */
DAT_RETURN post_refusal(struct ep *ep, struct work_queue *queue, struct request request) COLD;

/* Most posts are of one segment that is not empty, with no flag but perhaps SUPPRESS. */
static ALWAYS_INLINE bool post_is_simple(const struct ep *ep, DAT_COUNT count,
					 const DAT_LMR_TRIPLET *segments, uint32_t flags)
{
	if (!object_has_type(&ep->obj, DAT_HANDLE_TYPE_EP) || unlikely(!segments))
		return false;
	if (unlikely(((uint32_t)count ^ 1) | (flags & ~(uint32_t)DAT_COMPLETION_SUPPRESS_FLAG)))
		return false;
	return likely(segments->segment_length - 1 < ep->size_limit);
}

static ALWAYS_INLINE uint64_t segments_length(const DAT_LMR_TRIPLET *segments, DAT_COUNT count)
{
	uint64_t length = 0;

	if (likely(count == 1))
		return segments[0].segment_length;
	for (DAT_COUNT i = 0; i < count; i++)
		length += segments[i].segment_length;
	return length;
}

static ALWAYS_INLINE bool post_is_well_formed(const struct work_queue *queue,
					      const struct request *request)
{
	return (uint32_t)request->count <= queue->max_segments &&
	       (likely(request->segments) || !request->count) &&
	       !(request->flags & queue->refused_flags) &&
	       (!op_traits[request->op].remote || request->remote);
}

/* An EP for datagrams takes no other request. */
static ALWAYS_INLINE bool request_suits(const struct ep *ep, const struct request *request)
{
	return ep->datagrams == (request->op == OP_SEND_DATAGRAM);
}

/* The bytes that a well-formed request moves. */
static ALWAYS_INLINE uint64_t request_length(const struct request *request)
{
	const uint64_t local = segments_length(request->segments, request->count);

	if (op_traits[request->op].atomic)
		return sizeof(uint64_t);
	if (request->op == OP_READ && request->remote->segment_length)
		return MIN(local, request->remote->segment_length);
	return local;
}

/* All but the segments, which a transport keeps only if it needs them later. */
static ALWAYS_INLINE void work_fill(struct work *work, struct ep *ep, const struct request *request,
				    uint32_t length)
{
	work->cookie.as_64 = request->cookie.as_64;
	work->ep = ep;
	work->length = length;
	work->op = (uint8_t)request->op;
	work->flags =
		(uint8_t)(request->op == OP_RECEIVE
				  ? request->flags & DAT_COMPLETION_UNSIGNALLED_FLAG
				  : request->flags | (request->invalidate ? WORK_INVALIDATE : 0));
	work->failure = DAT_DTO_ERR_FLUSHED;
	work->count = (uint8_t)request->count;
	if (op_traits[request->op].remote) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): callers check it. */
		work->remote_address = request->remote->virtual_address;
		work->key = request->remote->rmr_context;
	}
	if (request->invalidate)
		work->key = request->word;
	if (request->op == OP_WRITE_IMMEDIATE)
		work->immediate = request->word;
	if (op_traits[request->op].atomic) {
		work->operand = request->operand;
		work->compare = request->compare;
	}
	if (request->op == OP_BIND)
		work->rmr = request->rmr;
	if (request->op == OP_SEND_DATAGRAM) {
		work->ah = request->destination->ah;
		work->key = request->destination->qpn;
	}
}

static ALWAYS_INLINE struct work *request_fill_at(struct ep *ep, uint32_t position,
						  const struct request *request, uint32_t length)
{
	struct work *work = queue_at(&ep->requests, position);

	work->position = position;
	work_fill(work, ep, request, length);
	return work;
}

static ALWAYS_INLINE struct work *request_fill(struct ep *ep, const struct request *request,
					       uint32_t length)
{
	return request_fill_at(ep, queue_tail(&ep->requests), request, length);
}

/* These return the work, filled in but not yet queued; or NULL, with the call's result in *ret. */
static ALWAYS_INLINE struct work *request_prepare(struct ep *ep, const struct request *request,
						  DAT_RETURN *ret)
{
	struct work_queue *queue = &ep->requests;

	if (queue_is_open(queue) && likely(post_is_well_formed(queue, request)) &&
	    likely(request_suits(ep, request))) {
		const uint64_t length = request_length(request);

		if (likely(length <= ep->size_limit))
			return request_fill(ep, request, (uint32_t)length);
	}
	*ret = post_refusal(ep, queue, *request);
	return NULL;
}

static ALWAYS_INLINE void receive_fill(struct work *work, struct ep *ep,
				       const struct request *request)
{
	const uint64_t length = segments_length(request->segments, request->count);

	work_keep_segments(work, request->segments, request->count);
	work_fill(work, ep, request, (uint32_t)MIN(length, UINT32_MAX));
}

static ALWAYS_INLINE struct work *receive_prepare(struct ep *ep, const struct request *request,
						  DAT_RETURN *ret)
{
	struct work_queue *queue = &ep->receives;

	if (queue_is_open(queue) && likely(post_is_well_formed(queue, request))) {
		struct work *work = queue_vacant(queue);

		receive_fill(work, ep, request);
		return work;
	}
	*ret = post_refusal(ep, queue, *request);
	return NULL;
}

static ALWAYS_INLINE void post_commit_at(struct ep *ep, struct work_queue *queue, uint32_t tail,
					 enum op op, uint32_t length)
{
	traffic_add(&ep->posted, op, length);
	queue_set_tail(queue, tail + 1);
}

static ALWAYS_INLINE void post_commit(struct ep *ep, struct work_queue *queue, enum op op,
				      uint32_t length)
{
	post_commit_at(ep, queue, queue_tail(queue), op, length);
}

/* Takes back the latest commit, for work that cannot complete. */
static inline void post_retract(struct ep *ep, struct work_queue *queue)
{
	queue_set_tail(queue, queue_tail(queue) - 1);

	const struct work *work = queue_vacant(queue);

	ep->posted.operations[work->op]--;
	ep->posted.bytes[work->op] -= work->length;
}

#endif
