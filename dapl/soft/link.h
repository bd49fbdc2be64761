/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One connection of the software provider. RDMA itself is the same on every link: outbound.c cuts
 * the EP's requests into fragments, a link carries them in order, and inbound.c acts on them.
 * All under the lock of the EP's engine. The handshake and the close hold the IA's too.
 */
#ifndef DAPL_SOFT_LINK_H
#define DAPL_SOFT_LINK_H

#include "dapl/os/socket.h"
#include "dapl/soft/engine/policy.h"
#include "dapl/soft/fault.h"
#include "dapl/soft/flow.h"
#include "dapl/soft/life.h"
#include "dapl/soft/span.h"

/* What the peer is owed for a read or an atomic. */
struct response {
	bool is_atomic;
	uint32_t length, key;
	uint32_t sink_key; /* or the atomic's id */
	uint64_t address;  /* or its original value */
	uint64_t sink_address;
};

enum stage {
	STAGE_BETWEEN,
	STAGE_REQUEST,
	STAGE_IMMEDIATE,
	STAGE_RECEIPT, /* the empty read that follows a write */
};

/* How far the output has come. A link runs a copy ahead, and keeps as much as it could send. */
struct cursor {
	uint32_t request, response;	  /* the next of each */
	uint32_t offset, response_offset; /* in those */
	uint32_t fetches;		  /* reads, atomics and receipts asked for so far */
	uint32_t posted_fetches;	  /* those of them that the consumer posted */
	enum stage stage;		  /* of the request */
	bool favours_request;
	uint8_t ends; /* it follows life.ends */
	struct flow_cursor flow;
};

/*
 * What two ends speak. Each release knows all earlier ones, and two ends use the latest in common.
 */
enum wire_version {
	VERSION_IWARP, /* the peer is not Dapple */
	VERSION_EXTENDED,
	VERSION_NOTICES,
	VERSIONS,
	VERSION_LATEST = VERSIONS - 1,
};

/* What follows from the version. */
struct peer_traits {
	bool takes_extensions;	 /* immediate data and atomics */
	bool gives_receipts;	 /* for writes, whatever the ORD */
	bool takes_large_frames; /* beyond a TCP segment */
	bool closes_in_order;	 /* an adapter resets a connection that it has closed */
};

enum uncork_reason {
	UNCORK_POLLED,	  /* the caller polls, which need not end its burst */
	UNCORK_NOW,	  /* it has turned to something else */
	UNCORK_ABANDONED, /* it has left without that being seen */
	UNCORK_CLOSING,	  /* what has not been handed to the kernel stays in the queue */
};

enum arming {
	ARM_FOR_SLEEP,
	ARM_BUT_FOR_RECEIPTS, /* a caller's poll will find those */
	ARM_WHILE_POLLING,
	ARM_NOT, /* callers poll it again */
};

enum push_result {
	PUSH_REFUSED,
	PUSH_SENT,
	PUSH_PLACED, /* with no fragment */
};

/* The engine's own record of a link. */
struct polling {
	struct conversation conversation;

	/* For a link in memory. */
	struct list active;
	uint32_t moved_at;
	int64_t settles_at;
};

struct link;

struct link_ops {
	const char *name;
	/* Once the peer's process has ended, an answer to it may destroy what it has sent. */
	bool answers_can_reset;
	/* It keeps flow.confirmed up to date, so a receipt need not be asked for. */
	bool shows_acted;

	/* Sends what it can of outbound_next(). */
	void (*transmit)(struct link *link);
	/* Optional, both or neither: for a whole plain request, if it can go at once. */
	bool (*push_send)(struct link *link, const void *payload, uint32_t length);
	enum push_result (*push_write)(struct link *link, const void *payload, uint32_t length,
				       uint32_t key, uint64_t address, uint8_t flags);
	/*
	 * Optional: transmit() for a new request. True if it holds output back for more to follow,
	 * until uncork() returns true. Each is told how many polls there have been since the last
	 * request, and this one also how long ago that post returned.
	 */
	bool (*transmit_or_cork)(struct link *link, uint32_t length, unsigned polls, int64_t gap);
	bool (*uncork)(struct link *link, enum uncork_reason reason, unsigned polls);
	/* Takes in what has come; false if nothing moved. */
	bool (*receive)(struct link *link);
	/* For a link in memory: asks the peer to signal. True if it may just have missed that. */
	bool (*arm)(struct link *link, enum arming arming);
	/* Some of what was held has been acted on, or the link has a new engine. */
	void (*resume)(struct link *link);
	/* For a peer that takes no notices: we have no more to send. */
	void (*finish)(struct link *link);
	/* Takes in what has come, and tells the peer how far we are. A close or an exit follows. */
	void (*say_goodbye)(struct link *link);
	/*
	 * Optional, before an exit, until it is true: whether what has completed has left or, from
	 * that time on, will leave without us.
	 */
	bool (*may_go)(struct link *link, int64_t deadline);
	/* Optional, under the IA's lock alone: as in struct transport. */
	bool (*fence)(struct link *link);
	/* As in struct transport. After reject or close, the link frees itself. */
	void (*accept)(struct link *link, struct ep *ep, struct private_data data);
	void (*reject)(struct link *link, struct private_data data);
	void (*close)(struct link *link);
};

struct link {
	const struct link_ops *ops;
	struct soft_ia *sia;
	struct ep *ep;		/* NULL before an accept and after a close */
	struct engine *engine;	/* the EP's */
	struct key_cache *keys; /* the engine's */
	struct polling polling;
	pid_t peer_pid; /* 0 unless it is on this host, and in our pid namespace */
	bool established;
	enum wire_version version;
	struct peer_traits peer;
	bool may_probe; /* with an empty read that the consumer has not posted */
	uint32_t fetch_limit, response_limit;
	struct life life;
	struct flow flow;

	/* Output. */
	struct cursor cursor;
	uint32_t sent;			    /* the requests before this position have wholly left */
	uint32_t answered, posted_answered; /* of the cursor's two counts of fetches */
	bool awaits_rtr_answer;		    /* to the empty read that began the connection */
	struct response *responses;
	uint32_t responses_size, responses_tail;
	uint32_t reads_end; /* the position after the last response that reads memory */

	/* Input. */
	uint32_t message_offset, response_offset;
	uint32_t written; /* by the last write to arrive, until its immediate data does */
	bool in_write;
	struct list unexpected; /* the unexpected queue: what waits for a receive */
	size_t unexpected_size;
	struct unexpected *filling; /* where the fragment under way goes, if it is being held */
	struct list starved;	    /* on its SRQ, while it waits for a buffer */
	struct timer replay_timer;

	struct socket socket;

	/* After a fault there is no more input, and no new request is started. */
	enum fault fault;
	bool has_culprit;
	struct fragment culprit;
};

/* Whether nothing more is sent. */
static ALWAYS_INLINE bool link_is_mute(const struct link *link)
{
	return link->life.state >= LIFE_DELIVERING;
}

/* link.c */
void link_init(struct link *link, const struct link_ops *ops, struct soft_ia *sia);
void link_attach(struct link *link, struct ep *ep);
/* The peer knows the versions up to this one. */
void link_agree(struct link *link, uint32_t version);
/* The handshake is over; an errno says that the link could not start all the same. */
void link_establish(struct link *link, int error, struct private_data data);
/* These leave it to the IA's thread to end the connection, so they are safe anywhere. */
void link_fail(struct link *link, enum fault fault) COLD;
/* For a fault in the peer's fragment. Responses that it is owed still go out first. */
void link_refuse(struct link *link, enum fault fault, const struct fragment *culprit) COLD;
/* The peer has reported a fault: fails the request that it is likely to mean. */
void link_hear_refusal(struct link *link, enum fault fault) COLD;

/* outbound.c */
/* Advances the cursor by one fragment with at most this much payload. False if none is ready. */
bool outbound_next(struct link *link, struct cursor *cursor, uint32_t limit,
		   struct fragment *fragment, struct span *payload);
/* Everything before link->cursor has left. */
void outbound_sent(struct link *link);
/* Completes the requests that have left and need no answer. */
void outbound_settle(struct link *link);
/* For a response: the request that it answers, or NULL for a read of the link's own. */
struct work *outbound_in_turn(struct link *link);
/* That response is all here. */
void outbound_answered(struct link *link, const struct work *work);
/* No response will come any more: completes what the peer is known to have acted on. */
void outbound_settle_confirmed(struct link *link);
/* The next request, if it is the oldest and has not begun. */
const struct work *outbound_alone(const struct link *link);
/* Passes over that request as done, but for so many bytes at its end. */
void outbound_skip(struct link *link, uint32_t left);
/* After input: sends what that has made due, but for a receipt that can ride on an answer. */
void outbound_respond(struct link *link);
enum fault outbound_owe(struct link *link, const struct response *response);

/*
 * Open MPI takes a write's completion to mean that the data is in place, and says so on another
 * connection. So a write that raises an event completes only with a receipt. On a socket, that is
 * the answer to an empty read.
 */
static ALWAYS_INLINE bool needs_receipt(const struct link *link, enum op op, unsigned flags)
{
	return op == OP_WRITE && !(flags & DAT_COMPLETION_SUPPRESS_FLAG) &&
	       link->peer.gives_receipts;
}

static inline bool outbound_owes(const struct link *link)
{
	return link->cursor.response != link->responses_tail;
}

static inline bool outbound_owes_read(const struct link *link)
{
	return link->reads_end - link->cursor.response - 1 <
	       link->responses_tail - link->cursor.response;
}

/* In working order, with nothing to send and no answer to wait for. */
static ALWAYS_INLINE bool outbound_is_idle(const struct link *link)
{
	return likely(!queue_count(&link->ep->requests) && !outbound_owes(link) &&
		      link->life.state == LIFE_OPEN &&
		      !flow_owes_notice(&link->flow, &link->cursor.flow));
}

/*
 * inbound.c. A fragment is delivered whole, or else begun, located piece by piece, and ended with
 * its last bytes. Each returns false after a fault.
 */
bool inbound_deliver(struct link *link, const struct fragment *fragment, const void *payload);
bool inbound_begin(struct link *link, const struct fragment *fragment);
bool inbound_locate(struct link *link, const struct fragment *fragment, uint32_t offset,
		    uint32_t length, struct span *out);
bool inbound_end(struct link *link, const struct fragment *fragment, const void *tail,
		 uint32_t tail_size);
bool inbound_would_hold(struct link *link, const struct fragment *fragment);
/* A receive has been posted: acts on what was held for it. */
void inbound_replay(struct link *link);
/* The responses that an atomic had to wait for have left. */
void inbound_replay_later(struct link *link);
/* Whether the link should stop taking input, until it is resumed. */
bool inbound_is_full(const struct link *link);
uint32_t inbound_waiting_messages(const struct link *link);
void inbound_discard(struct link *link);

#endif
