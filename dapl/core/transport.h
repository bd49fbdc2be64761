/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The whole interface between the core and a transport. A provider is the core linked with one
 * definition of `transport`.
 *
 * The core checks handles, arguments and states before it calls down, and holds the IA's lock
 * unless noted. Under that lock no thread can be cancelled, and nothing may sleep on a peer: see
 * errand.h. A transport extends an object by starting its own struct with the core's. It
 * reports back with ep_report(), cr_arrive(), the work_*() completions and ia_post_async().
 * Members marked optional may be NULL.
 */
#ifndef DAPL_CORE_TRANSPORT_H
#define DAPL_CORE_TRANSPORT_H

#include "dapl/core/object.h"
#include "dapl/core/parameters.h"
#include "dapl/os/address.h"

struct cno;
struct ep;
struct evd;
struct ibv_ah;
struct lmr;
struct lookup;
struct pz;
struct request;
struct rmr;
struct sp;
struct srq;
struct waiter;
struct window;
struct work;

/* Borrowed for the length of a call. */
struct private_data {
	const void *bytes;
	size_t size;
};

/* The core stores addresses and hands them out, but only the transport knows what is in one. */
struct addressing {
	/* Checks a consumer's address. With a port, it is a CSP's, and has that in a socket's
	 * place. */
	DAT_RETURN(*read_peer)
	(const struct ia *ia, const struct sockaddr *given, bool with_port, union address *out);
	struct address_text (*describe)(const union address *address);
};

/* Objects that are about to work together. Any may be NULL. */
struct relatives {
	struct evd *evds[2]; /* that take completions */
	struct srq *srq;
	struct cno *cno;
};

struct transport {
	const char *name;
	size_t object_size[OBJECT_TYPES];
	const struct option *options;

	/*
	 * Sets the IA's address, addressing, attr and features. Cleans up after itself on failure.
	 */
	DAT_RETURN (*ia_open)(struct ia *ia, const struct parameters *parameters);
	/* Optional, once all objects are gone: whether ia_close must wait for more rounds of its
	 * thread.
	 */
	bool (*ia_lingers)(struct ia *ia);
	void (*ia_close)(struct ia *ia);
	/*
	 * Optional: the process is about to fork. With this, no fork happens under the IA's lock.
	 */
	void (*ia_forking)(struct ia *ia);
	/* The process exits with the IA open. */
	void (*ia_exiting)(struct ia *ia);
	/*
	 * Optional, before the consumer frees this EP or, given NULL, closes the IA. False if a
	 * peer cannot be kept from touching registered memory afterwards, which refuses the call.
	 */
	bool (*fence)(struct ia *ia, struct ep *ep);

	/*
	 * Optional: gives them one lock, by evd_set_lock() and the like. An EP's queues then have
	 * the lock of its EVDs. Without this, each queue and each EVD has its own.
	 */
	void (*share_lock)(struct ia *ia, const struct relatives *relatives);

	DAT_RETURN (*pz_init)(struct pz *pz); /* optional */
	void (*pz_fini)(struct pz *pz);	      /* optional */
	/* Sets the keys. */
	DAT_RETURN (*lmr_init)(struct lmr *lmr);
	/* May refuse, unless the IA is closing. */
	DAT_RETURN (*lmr_fini)(struct lmr *lmr);
	/* Kills the RMR's key and frees whatever binding it took. */
	void (*rmr_revoke)(struct rmr *rmr);

	/* Optional, for EVDs that take completions. Fini and changed hold the EVD's lock. */
	DAT_RETURN (*evd_init)(struct evd *evd);
	void (*evd_fini)(struct evd *evd);
	/* Its length, streams, CNO or urgency have changed. Only a new CNO may be refused. */
	DAT_RETURN (*evd_changed)(struct evd *evd);
	/* Under the EVD's lock alone: queues the completions that are ready. */
	void (*evd_poll)(struct evd *evd);

	DAT_RETURN (*cno_init)(struct cno *cno); /* optional */
	void (*cno_fini)(struct cno *cno);	 /* optional */
	/* Under its wait_lock. */
	void (*cno_poll)(struct cno *cno);

	/*
	 * Under waiter->lock. Before each sleep: arms, looks again, and returns a descriptor that
	 * becomes readable when a poll is due, or -1. wait_end follows the last wait_arm.
	 */
	int (*wait_arm)(struct waiter *waiter);
	void (*wait_end)(struct waiter *waiter);

	/* Listens for sp->qualifier, which it sets if any will do. */
	DAT_RETURN (*sp_listen)(struct sp *sp);
	void (*sp_close)(struct sp *sp);

	/*
	 * On success the outcome follows through ep_report(), perhaps before these return. On
	 * failure nothing has changed, and the connection request is still to be answered.
	 */
	DAT_RETURN (*ep_connect)(struct ep *ep, struct private_data data);
	DAT_RETURN (*ep_accept)(struct ep *ep, void *connection, struct private_data data);
	/* Optional: whether a message has outrun the report that the accept is complete. */
	bool (*ep_confirm_accept)(struct ep *ep);
	/* With the consumer's data or, if it is the provider that refuses, with NULL. */
	void (*reject)(struct ia *ia, void *connection, const struct private_data *data);
	/* Finishes the posted requests, then disconnects and reports EP_CLOSED. */
	void (*ep_drain)(struct ep *ep);
	/*
	 * With the EP's queues locked: ends the connection or attempt and lets go of all posted
	 * work. The core then flushes what is left or, after a refusal, may connect again.
	 */
	void (*ep_close)(struct ep *ep);
	/* Optional: brings the heads of the EP's queues up to date, for a query. */
	void (*ep_sync)(struct ep *ep);
	/* Optional, with its queues locked: the messages that have come and found no receive. */
	uint32_t (*ep_waiting_messages)(struct ep *ep);

	/*
	 * With features.datagrams. The first two are as ep_connect and ep_accept, but the outcome
	 * follows through lookup_report(). A close ends the handshake, if there is one.
	 */
	DAT_RETURN (*lookup_connect)(struct lookup *lookup, struct private_data data);
	DAT_RETURN(*lookup_accept)
	(struct lookup *lookup, void *connection, struct private_data data);
	void (*lookup_close)(struct lookup *lookup);
	/* False unless one of the EP's lookups gave that handle, and it is still to be freed. */
	bool (*ah_free)(struct ep *ep, struct ibv_ah *ah);
	/* With no lock held. */
	DAT_RETURN (*post_datagram)(struct ep *ep, const struct request *request);

	DAT_RETURN (*srq_init)(struct srq *srq);
	void (*srq_fini)(struct srq *srq);
	DAT_RETURN (*srq_resize)(struct srq *srq, uint32_t depth);
	/* The buffers that no EP has taken. */
	uint32_t (*srq_available)(struct srq *srq);
	/* Optional: srq->low_watermark has been armed. */
	DAT_RETURN (*srq_arm)(struct srq *srq);

	/*
	 * The data path, built from post.h and evd.h and called with no lock held. The busiest
	 * calls go straight into the provider table; post_request takes the other requests.
	 */
	DAT_EP_POST_SEND_FUNC post_send;
	DAT_EP_POST_RDMA_WRITE_FUNC post_write;
	DAT_EP_POST_RECV_FUNC post_receive;
	DAT_SRQ_POST_RECV_FUNC srq_post_receive;
	DAT_EVD_DEQUEUE_FUNC dequeue;
	DAT_RETURN (*post_request)(DAT_EP_HANDLE ep_handle, const struct request *request);
	/* Under the IA's lock and the queue's: sets window->key and posts the prepared work. */
	DAT_RETURN(*post_bind)
	(struct ep *ep, struct rmr *rmr, struct window *window, struct work *work);
};

extern const struct transport transport;

#endif
