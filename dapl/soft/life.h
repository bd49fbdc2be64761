/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * How a link ends, on either carrier. DISCONNECTED is given on evidence: that the peer has acted on
 * all that has completed here, and that we have acted on all that has completed there. Only the
 * IA's thread reports an end, so none of these functions frees the link.
 */
#ifndef DAPL_SOFT_LIFE_H
#define DAPL_SOFT_LIFE_H

#include "dapl/core/thread.h"
#include "dapl/os/timer.h"
#include "dapl/soft/fragment.h"

enum life_state {
	LIFE_OPEN,
	LIFE_DRAINING,	 /* a graceful disconnect waits until the peer has acted on every request */
	LIFE_DRAINED,	 /* it has; now its own requests are awaited */
	LIFE_YIELDING,	 /* the peer has disconnected gracefully, so no request goes on */
	LIFE_REFUSING,	 /* after a bad request, the responses to earlier ones still leave */
	LIFE_DELIVERING, /* the peer has gone, and its messages wait for receives */
	LIFE_ENDED,
	LIFE_STATES,
};

enum life_input {
	LIFE_DRAIN,
	LIFE_CONFIRMED,
	LIFE_PEER_DONE, /* we have acted on all that the peer had completed at its end */
	LIFE_PEER_GONE,
	LIFE_DELIVERED,
	LIFE_OUT_OF_TIME,
	LIFE_BAD_REQUEST,
	LIFE_FAULT,
	LIFE_INPUTS,
};

/* What the peer has said of its own end. */
enum peer_end {
	PEER_GOES_ON,
	PEER_HAS_ENDED,
	PEER_IS_DONE, /* and we have told it so */
};

struct life {
	enum life_state state;
	uint8_t ends; /* goes up when the peer is to be told that no request follows */
	bool probe_answered;
	bool has_yielded; /* so the peer may close without waiting for any later request */

	enum peer_end peer;
	bool peer_drains, peer_said_goodbye;
	uint64_t promised;   /* the position up to which its requests have completed */
	uint64_t goodbye_at; /* a request after that position takes the goodbye back */

	struct timer timer;
	struct task report; /* of the end, for the IA's thread */
	uint64_t progress_seen;
	unsigned idle_ticks;
	const char *failure; /* why it will end as BROKEN */
};

struct link;

void life_apply(struct link *link, enum life_input input);
/* Applies whichever inputs follow from how far each end has come. */
void life_review(struct link *link);
void life_close(struct link *link);
void life_hear(struct link *link, const struct fragment *notice);
/* Whether the last thing that the peer sent was a goodbye. */
bool life_heard_goodbye(const struct link *link);
/* Nothing more will come, and flow.confirmed is final. The carrier may know of a failure. */
void life_peer_gone(struct link *link, const char *lasting_failure);

#endif
