/* SPDX-License-Identifier: BSD-2-Clause */
/* An endpoint: one end of a connection, with its two work queues. */
#ifndef DAPL_CORE_EP_H
#define DAPL_CORE_EP_H

#include "dapl/core/attempt.h"
#include "dapl/core/memory.h"
#include "dapl/core/work.h"

/* What can happen to an EP. ep_state.c has what each does in each state. */
enum ep_input {
	/* Calls. */
	EP_CONNECT,
	EP_ACCEPT,
	EP_ACCEPT_OWN, /* the request that the EP came with */
	EP_DISCONNECT_GRACEFULLY,
	EP_DISCONNECT_ABRUPTLY,
	EP_RESET,
	EP_MODIFY,
	EP_FREE,
	/* From service points. */
	EP_RESERVE,
	EP_REQUESTED,
	EP_RELEASE, /* also when the last lookup has failed */
	/* From transports: first the answers to a connect, then the two ends of a connection. */
	EP_ESTABLISHED,
	EP_NO_LISTENER, /* tried again for a while */
	EP_REFUSED,
	EP_PEER_REJECTED,
	EP_UNREACHABLE,
	EP_TIMED_OUT,
	EP_CLOSED, /* in good order, as far as the transport knows */
	EP_FAILED,
	EP_INPUTS,
};

#define SERVICE_TYPE_UD ((DAT_SERVICE_TYPE)DAT_IB_SERVICE_TYPE_UD)

/* Reasons that every transport has. */
#define NO_LISTENER "connection refused: no service point listens there"
#define NO_ANSWER "the listener closed the connection without an answer"
#define LISTENER_REFUSED \
	"the listener refused; its backlog, the length of its EVD, may be full, or see its log"
#define REQUESTER_GONE "the requester has given up"
#define UNCONFIRMED "the peer disconnected, closed or died before it had acted on every request"

struct traffic {
	uint64_t operations[OPS], bytes[OPS];
};

static inline void traffic_add(struct traffic *traffic, enum op op, uint32_t bytes)
{
	traffic->operations[op]++;
	traffic->bytes[op] += bytes;
}

struct ep {
	struct object obj;
	/* These change only under the IA's lock and both queues'. */
	DAT_EP_STATE state;
	uint32_t size_limit;
	struct pz *pz;
	struct srq *srq;
	struct work_queue requests, receives;

	/* Under the receive EVD's lock. */
	union {
		struct {
			bool counts_buffers; /* it has an SRQ or a watermark */
			bool solicited_only;
			bool datagrams; /* changed under the queues' locks too */
		};
		uint32_t receives_are_special; /* any of those */
	};
	DAT_COUNT soft_watermark, hard_watermark;
	uint32_t uncollected; /* SRQ buffers whose completions are still on the EVD */

	/* Each under the lock of whoever posts or completes that operation. */
	struct traffic posted, received;

	/* Under the IA's lock. */
	DAT_EP_ATTR attr;
	struct evd *connect_evd; /* may be another IA's, and so be gone */
	uint32_t connect_serial;
	struct list scoped_rmrs;
	struct list on_srq;
	bool watches_receives; /* it adds to its receive EVD's urgency */
	uint64_t connects, disconnects;
	uint64_t *counters_at_reset;
	union address remote;
	pid_t peer_pid;	     /* 0 if it is not known */
	const char *carrier; /* NULL if it is the IA's wire */
	DAT_CONN_QUAL local_qualifier, remote_qualifier;
	DAT_COUNT peer_reads; /* that it takes at once, if the transport has been told */
	struct attempt attempt;
	struct list lookups; /* of an EP for datagrams */
	unsigned pending_lookups;
	struct task failure_task;
	const char *_Atomic failure_reason;
	/* Ours while connecting; afterwards the peer's, for the consumer to read. */
	size_t private_data_size;
	_Alignas(8) uint8_t private_data[PRIVATE_DATA_MAX];
};

static inline bool ep_is_connected(const struct ep *ep)
{
	return ep->state == DAT_EP_STATE_CONNECTED || ep->state == DAT_EP_STATE_DISCONNECT_PENDING;
}

/* Any may be NULL, though only the provider makes an EP without a PZ. */
struct ep_links {
	struct pz *pz;
	struct evd *receive_evd, *request_evd, *connect_evd;
};

static inline struct ia *ep_ia(const struct ep *ep)
{
	return ep->obj.ia;
}

static inline struct address_text ep_describe_peer(const struct ep *ep)
{
	return address_text_with_pid(ia_describe_peer(ep_ia(ep), &ep->remote), ep->peer_pid);
}

DAT_RETURN ep_new(struct ia *ia, const struct ep_links *links, struct srq *srq,
		  const DAT_EP_ATTR *attr, struct ep **out);
void ep_destroy(struct ep *ep);
void ep_lock_queues(struct ep *ep);
void ep_unlock_queues(struct ep *ep);
/* Under the IA's lock: gives both queues that one. */
void ep_set_lock(struct ep *ep, struct lock *lock);
/* With the queues locked: opens or shuts them to posts, as the state demands. */
void ep_gate_queues(struct ep *ep);
void ep_forget_peer(struct ep *ep);

DAT_EP_ATTR ep_attr_default(const struct ia *ia);
/* Fills in the defaults, and checks the rest against the IA. */
bool ep_attr_settle(const struct ia *ia, const struct srq *srq, const DAT_EP_ATTR *asked,
		    DAT_EP_ATTR *out);
/* Gives the EP these links and attributes, or fails and changes nothing. */
DAT_RETURN ep_configure(struct ep *ep, const struct ep_links *given, const DAT_EP_ATTR *attr);
void ep_unlink(struct ep *ep);
DAT_RETURN ep_links_check(const struct ia *ia, const struct ep_links *links);
struct ep_links ep_links_of(const struct ep *ep);

/* Under the IA's lock. The first says whether a call is allowed; the second carries it out. */
DAT_RETURN ep_check(const struct ep *ep, enum ep_input input);
void ep_apply(struct ep *ep, enum ep_input input);
void ep_set_state(struct ep *ep, DAT_EP_STATE state);
DAT_RETURN ep_state_error(DAT_EP_STATE state);
/* With the queues locked: has the transport let go of the connection. */
void ep_close(struct ep *ep);
/* Revokes the RMRs that are scoped to the EP. */
void ep_revoke_rmrs(struct ep *ep);

/*
 * For transports, under the IA's lock. The report may end the connection, by way of
 * transport.ep_close(). A reason is logged beside the peer's address.
 */
void ep_report(struct ep *ep, enum ep_input input, const char *reason);
void ep_report_with_data(struct ep *ep, enum ep_input input, struct private_data data);
/* Before a call that needs a connection: a consumer that has had a message takes it for made. */
void ep_catch_up(struct ep *ep);
/* Under any lock: has the IA's thread report EP_FAILED. */
void ep_fail_later(struct ep *ep, const char *lasting_reason);

/* Tries a refused connect again if there is time; false if there is not. */
bool ep_retry_connect(struct ep *ep);
DAT_RETURN private_data_check(const struct ia *ia, DAT_COUNT size, const void *bytes,
			      unsigned size_position);
/* Fills all of the buffer, with zeros after the data, and returns the data's size. */
size_t private_data_copy(uint8_t buffer[PRIVATE_DATA_MAX], struct private_data data);

/* Under the receive EVD's lock: the EP now holds this many buffers. */
void ep_check_watermarks(struct ep *ep, uint32_t buffers);
void ep_arm_watermarks(struct ep *ep, DAT_COUNT soft, DAT_COUNT hard);

#endif
