/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Flow control between two Dapple ends, and what each knows of the other's progress.
 *
 * A message that finds no receive is held, with the requests behind it. If the receiver stopped
 * reading to bound that, it would not see its own responses either. So it always reads, and the
 * sender keeps what could be held within a window. Both count positions in the stream of requests,
 * in bytes plus a charge for each message, and tell each other of them in notices.
 */
#ifndef DAPL_SOFT_FLOW_H
#define DAPL_SOFT_FLOW_H

#include <string.h>

#include "dapl/soft/fragment.h"
#include "dat/common/util.h"

enum {
	MESSAGE_CHARGE = 96, /* what holding one costs, beside its payload */
	WINDOW_MIN = 64 << 10,
	WINDOW_MAX = 1 << 20,
	/*
	 * Of an IA: for windows beyond the smallest, and for what is held of peers that have none.
	 */
	HOLDING_POOL = 128 << 20,
	HELLO_VERSION_SHIFT = 32,
};

/* On the wire. Those up to NOTICE_DRAINING go out in this order, ahead of all else. */
enum notice {
	NOTICE_WINDOW,	 /* how much the sender of this will hold */
	NOTICE_REPORT,	 /* answers an ask: it has acted on requests up to there */
	NOTICE_ACTED,	 /* the same, for an end or a goodbye */
	NOTICE_DRAINING, /* its consumer disconnects gracefully, and an end will follow */
	NOTICE_ASK,	 /* wants a report: at once or, if the value is set, when there is room */
	NOTICE_END,	 /* no request follows, and those up to there must be acted on */
	NOTICE_GOODBYE,	 /* it is about to close or exit, and those up to there have completed */
	NOTICE_HELLO,	 /* an initiator's first frame: the chosen version, and its window */
	NOTICES,
	QUEUED_NOTICES = NOTICE_DRAINING + 1,
};

/* The part that moves with the output. */
struct flow_cursor {
	uint64_t emitted;
	uint64_t floor;	 /* nothing before this can be held */
	uint64_t newest; /* just past the start of the last request that may have to wait */
	uint64_t asked_at;
	uint8_t notices[QUEUED_NOTICES]; /* it follows flow.notices */
	uint8_t asks;
	bool blocked; /* at the last of those */
};

struct flow {
	bool paced;			 /* the peer takes notices */
	uint8_t notices[QUEUED_NOTICES]; /* each goes up when one is due */

	/* Our requests. */
	uint64_t peer_window;
	uint64_t completed, confirmed; /* as the consumer has been told, and as the peer has said */
	uint32_t bypassed;	       /* bytes of the oldest that needed no fragment */
	uint8_t reports;

	/* The peer's. */
	uint32_t window;
	uint64_t acted, held;
	bool owes_report;
};

enum flow_verdict {
	FLOW_GO,
	FLOW_ASK,
	FLOW_WAIT
};

struct link;

/* A write or a read of nothing is free, as the link has such of its own. */
static ALWAYS_INLINE uint64_t flow_cost(const struct fragment *fragment)
{
	if (!is_request(fragment) || (fragment->verb == VERB_WRITE && !fragment->length) ||
	    (fragment->verb == VERB_READ && !fragment->read.length))
		return 0;
	return (uint64_t)fragment->length + (fragment->last ? MESSAGE_CHARGE : 0);
}

/* The most that the peer may be holding. */
static ALWAYS_INLINE uint64_t flow_exposure(const struct flow *flow,
					    const struct flow_cursor *cursor)
{
	const uint64_t floor = MAX(cursor->floor, flow->confirmed);

	return floor < cursor->newest ? cursor->emitted - floor : 0;
}

static ALWAYS_INLINE bool flow_is_asking(const struct flow *flow, const struct flow_cursor *cursor)
{
	return cursor->asks != flow->reports;
}

/* For the next fragment of a request. An ask at half the window keeps a stream going. */
static ALWAYS_INLINE enum flow_verdict flow_admit(const struct flow *flow,
						  const struct flow_cursor *cursor)
{
	const uint64_t exposure = flow_exposure(flow, cursor), half = flow->peer_window / 2;

	if (likely(exposure < half))
		return FLOW_GO;
	if (flow_is_asking(flow, cursor))
		return !cursor->blocked && exposure < flow->peer_window ? FLOW_GO : FLOW_WAIT;
	return exposure >= flow->peer_window || cursor->emitted - cursor->asked_at >= half
		       ? FLOW_ASK
		       : FLOW_GO;
}

/* For a fragment that goes out. One that may wait starts a message, or is an atomic. */
static ALWAYS_INLINE void flow_emit(const struct flow *flow, struct flow_cursor *cursor,
				    uint64_t cost, bool may_wait)
{
	if (!flow_exposure(flow, cursor))
		cursor->floor = cursor->emitted;
	if (may_wait)
		cursor->newest = cursor->emitted + 1;
	cursor->emitted += cost;
}

static ALWAYS_INLINE bool flow_owes_notice(const struct flow *flow,
					   const struct flow_cursor *cursor)
{
	return memcmp(flow->notices, cursor->notices, sizeof(flow->notices)) != 0;
}

static inline struct fragment notice_of(enum notice kind, uint64_t value)
{
	return (struct fragment){
		.verb = VERB_NOTICE, .last = true, .key = kind, .address = value
	};
}

void flow_init(struct flow *flow);
/* Starts pacing, with a window of ours that the caller is to tell the peer. */
void flow_open(struct link *link);
void flow_close(struct link *link);
void flow_set_peer_window(struct flow *flow, uint64_t window);
/* The peer has acted on our requests up to there. */
void flow_confirm(struct link *link, uint64_t position);

void flow_queue_notice(struct link *link, enum notice kind);
/* These advance the cursor. The first is for when one is owed, and the second after FLOW_ASK. */
struct fragment flow_next_notice(const struct flow *flow, struct flow_cursor *cursor);
struct fragment flow_next_ask(const struct flow *flow, struct flow_cursor *cursor);
void flow_hear(struct link *link, const struct fragment *notice);
/* After some of what was held has been acted on. */
void flow_review(struct link *link);

#endif
