/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An event dispatcher: a queue of events, fed by the core and by the transport's completions.
 * A queue that overflows grows, so no event is lost; the overflow is announced all the same.
 */
#ifndef DAPL_CORE_EVD_H
#define DAPL_CORE_EVD_H

#include <dat2/udat.h>
#include <dat2/dat_ib_extensions.h>

#include "dapl/core/waiter.h"

#define EVD_COMPLETION_FLAGS (DAT_EVD_DTO_FLAG | DAT_EVD_RMR_BIND_FLAG)

/* A DAT_EVENT, cut down to one cache line. */
struct event {
	uint32_t number;
	bool has_more; /* the fields after data matter */
	DAT_EVENT_DATA data;
	uint32_t srq_ep_serial; /* if the buffer came from an SRQ, else 0 */
	union {
		uint32_t immediate;
		uint32_t lookup_serial;
	};
	DAT_IB_EXT_TYPE extension_type;
};

/* Why a dequeue cannot take a completion straight from the transport. */
enum indirection {
	INDIRECT_NO_COMPLETIONS = 1, /* it takes none, or has been freed */
	INDIRECT_CNO = 2,
	INDIRECT_TRANSPORT = 4, /* for reasons of its own */
};

struct evd {
	struct object obj;
	struct lock *_Atomic lock; /* own_lock, or one from transport.share_lock() */
	DAT_EVD_FLAGS flags;

	/* Under lock. */
	struct event *ring;
	uint32_t mask;
	uint32_t head, tail; /* both 0 while the queue is empty */
	uint32_t length;     /* what the consumer asked for */
	struct cno *cno;     /* changed under the IA's lock too */
	struct waiters waiters;
	union {
		struct {
			uint32_t threshold; /* the waiter's; 0 without one */
			uint32_t indirect;  /* a set of enum indirection */
		};
		uint64_t is_watched; /* either of those */
	};
	bool notified;	 /* an event that may wake the waiter has come since it began */
	bool wait_ended; /* made unwaitable since the waiter began, if only for a moment */
	bool disabled, unwaitable, discards, is_providers;
	unsigned urgency; /* reasons to notice completions even though nobody asks for them */
	/* Work queues that feed the EVD, and those of them whose completions may wake nobody. */
	unsigned streams, solicited_streams, unsignalled_streams;
	uint64_t counters[DCNT_EVD_ALL_COUNTERS];

	atomic_uint users; /* an EP of another IA may be one */

	/* Under the IA's lock. */
	uint64_t *counters_at_reset;
	struct list attached; /* to the CNO */
	struct evd *sink;     /* for an EP that has this EVD and lacks the other */

	struct list triggered; /* under the CNO's lock */
	struct lock own_lock;
};

/* One that the consumer has not asked for and cannot free: a sink, or the asynchronous EVD. */
DAT_RETURN evd_new_own(struct ia *ia, DAT_COUNT length, DAT_EVD_FLAGS flags, struct evd **out);
void evd_destroy(struct evd *evd);
/* Gives an EVD that discards its events, for an EP that lacks one. Its other may be NULL. */
DAT_RETURN evd_sink_beside(struct ia *ia, struct evd *other, struct evd **out);
/* Under the IA's lock, the EVD's, and the new one. */
void evd_set_lock(struct evd *evd, struct lock *lock);

/* Under the IA's lock, these take the EVD's. */
void evd_lock(struct evd *evd);
void evd_unlock(struct evd *evd);
void evd_add_urgency(struct evd *evd, int change);
void evd_refresh(struct evd *evd);

/* The EVD may be another IA's, and so be gone: then it no longer has that serial. */
void evd_post(struct evd *evd, uint32_t serial, DAT_EVENT_NUMBER number,
	      const DAT_EVENT_DATA *data);
void evd_post_event(struct evd *evd, uint32_t serial, const struct event *event);

/* The rest run under the EVD's lock. */
void evd_push(struct evd *evd, DAT_EVENT_NUMBER number, const DAT_EVENT_DATA *data);
DAT_RETURN evd_tell_transport(struct evd *evd); /* under the IA's lock too */
void evd_poll(struct evd *evd);
bool evd_reserve(struct evd *evd, uint32_t length);
void evd_notify(struct evd *evd);
void evd_make_room(struct evd *evd) COLD;
void evd_pop_more(const struct event *event, DAT_EVENT *out);

static inline bool evd_takes_completions(const struct evd *evd)
{
	return evd->flags & EVD_COMPLETION_FLAGS;
}

static inline void evd_set_indirect(struct evd *evd, enum indirection reason, bool applies)
{
	evd->indirect = applies ? evd->indirect | reason : evd->indirect & ~(uint32_t)reason;
}

static inline uint32_t evd_count(const struct evd *evd)
{
	return evd->tail - evd->head;
}

/* Returns the next event, to be filled in before evd_announce(). */
static ALWAYS_INLINE struct event *evd_append(struct evd *evd, uint32_t number)
{
	assert_held(evd->lock);
	if (unlikely(evd_count(evd) >= evd->length))
		evd_make_room(evd);

	struct event *event = &evd->ring[evd->tail++ & evd->mask];

	event->number = number;
	event->has_more = false;
	return event;
}

static ALWAYS_INLINE void evd_announce(struct evd *evd)
{
	if (evd->threshold || evd->cno)
		evd_notify(evd);
}

static ALWAYS_INLINE void evd_pop(struct evd *evd, DAT_EVENT *out)
{
	const struct event *event = &evd->ring[evd->head++ & evd->mask];

	out->event_number = event->number;
	out->evd_handle = evd;
	out->event_data = event->data;
	/* Starting again at the front keeps a long queue to the few lines that it uses. */
	if (evd->head == evd->tail) {
		evd->head = 0;
		evd->tail = 0;
	}
	if (unlikely(event->has_more))
		evd_pop_more(event, out);
}

/* No event is queued, and neither a waiter nor a CNO would hear of one. A freed EVD never is. */
static ALWAYS_INLINE bool evd_is_idle(const struct evd *evd)
{
	return likely(!(evd->tail | evd->is_watched));
}

DAT_RETURN evd_dequeue_refusal(const struct evd *evd, const DAT_EVENT *out) COLD;

static ALWAYS_INLINE bool evd_may_dequeue(const struct evd *evd, const DAT_EVENT *out)
{
	return likely(object_alive(&evd->obj) && !evd->threshold && out);
}

/* Dequeues an event if there is one. */
static ALWAYS_INLINE bool evd_take(struct evd *evd, DAT_EVENT *out)
{
	const bool found = evd_count(evd);

	evd->counters[found ? DCNT_EVD_DEQUEUE_FOUND : DCNT_EVD_DEQUEUE_NOT_FOUND]++;
	if (found)
		evd_pop(evd, out);
	return found;
}

/* The end of dat_evd_dequeue(), after any poll: releases the lock. */
static ALWAYS_INLINE DAT_RETURN evd_dequeue_polled(struct evd *evd, struct lock *lock,
						   DAT_EVENT *out)
{
	if (!evd_take(evd, out)) {
		lock_release_and_give_way(lock);
		return DAT_QUEUE_EMPTY; /* bare: programs compare it with == */
	}
	lock_release(lock);
	return DAT_SUCCESS;
}

/* All of dat_evd_dequeue() once it has the lock, around the transport's poll. */
static ALWAYS_INLINE DAT_RETURN evd_dequeue_locked(struct evd *evd, struct lock *lock,
						   DAT_EVENT *out, void (*poll)(struct evd *evd))
{
	if (!evd_may_dequeue(evd, out)) {
		const DAT_RETURN ret = evd_dequeue_refusal(evd, out);

		lock_release(lock);
		return ret;
	}
	if (!evd_count(evd) && evd_takes_completions(evd))
		poll(evd);
	return evd_dequeue_polled(evd, lock, out);
}

#endif
