/* SPDX-License-Identifier: BSD-2-Clause */
/* The verbs transport: InfiniBand, RoCE and iWARP through libibverbs and librdmacm. */
#ifndef DAPL_VERBS_VERBS_H
#define DAPL_VERBS_VERBS_H

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "dapl/core/cno.h"
#include "dapl/core/complete.h"
#include "dapl/core/sp.h"
#include "dapl/core/srq.h"

/* Leaves a setting to rdma_cm. */
#define UNSET (-1)
/* As a count of retries for a receive. */
#define RETRY_FOR_EVER 7

struct verbs_options {
	int type_of_service, service_level;
	int retry_count, rnr_retry_count;
	int ack_timeout, rnr_timer;
	int resolve_timeout_ms;
	int inline_size;
};

struct verbs_ia {
	struct ia ia;
	struct verbs_options options;
	/* Not librdmacm's context, whose asynchronous events any library may take. */
	struct ibv_context *context;
	struct ibv_cq *placeholder; /* see avoid_siw_offset() */
	uint8_t port;
	bool iwarp, has_windows, can_resize_cq;
	uint8_t most_retries; /* that still come to an end */
	uint32_t max_cq_entries;

	/* Under the IA's lock. */
	struct rdma_event_channel *channel;
	struct rdma_cm_id *anchor; /* bound to the address, to hear of the device's removal */
	struct watch cm_watch, async_watch;
	struct list orphans;
	bool dead;
};

struct verbs_pz {
	struct pz pz;
	struct ibv_pd *pd;
};

struct verbs_lmr {
	struct lmr lmr;
	struct ibv_mr *mr;
	bool takes_windows;
};

/* Bound by way of a window or, on a device with none, a registration of its own. */
struct verbs_rmr {
	struct rmr rmr;
	struct ibv_mw *mw;
	struct ibv_mr *mr;
};

enum arming {
	UNARMED,
	ARMED_FOR_ERRORS_AND_SOLICITED,
	ARMED_FOR_ALL
};

/* Under the EVD's lock. */
struct verbs_evd {
	struct evd evd;
	struct ibv_cq *cq;
	struct ibv_comp_channel *channel;
	struct watch watch;
	struct poller *poller; /* the IA's or the CNO's */
	bool channel_failed;
	enum arming arming;
	bool lent;		/* a waiter has the channel, and the poller leaves it alone */
	uint64_t queue_entries; /* of the QPs that feed the CQ */
	uint32_t srq_entries;
	struct verbs_ep *
		*srq_eps; /* hashed by QP number, which is all that an SRQ's completion gives */
};

/* Under the IA's lock. */
struct verbs_cno {
	struct cno cno;
	struct nested_poller channels; /* of its EVDs */
	unsigned borrowers;
};

/* One rdma_cm_id, for a connection or an attempt at one. Under the IA's lock. */
struct connection {
	struct verbs_ia *via;
	struct rdma_cm_id *id;
	struct verbs_ep *vep;	   /* NULL until accepted */
	struct verbs_sp *listener; /* if that is what the id is */
	bool withdrawn;		   /* the requester gave up before the consumer answered */
	bool awaiting_reply;
	uint64_t messages_before_accept;
	struct rdma_conn_param offer; /* the requester's; on the passive side, turned to face it */
	/* See cm_close(). */
	struct ibv_qp *orphan_qp;
	struct list orphan;
};

struct verbs_sp {
	struct sp sp;
	struct connection *connection;
};

/* An empty RDMA write of our own. Its completion tells the fate of the suppressed requests before
 * it. */
struct marker {
	bool pending;
	uint32_t position; /* the request queue's tail when it was posted */
};

struct verbs_ep {
	struct ep ep;
	/* Changed under both queues' locks. The QP lasts as long as one attempt to connect. */
	struct ibv_qp *qp;
	uint32_t inline_limit;
	uint32_t signal_mask; /* a request at a position with none of these bits is signalled */
	bool signals_all;
	bool can_read;

	/* Under the request EVD's lock. */
	bool requests_failed;
	uint32_t done_early; /* requests marked WORK_DONE */
	struct marker probe, closing;
	/* Under the receive EVD's lock. */
	struct verbs_ep *next_on_srq_chain;
	uint32_t qp_number;

	/* Under the IA's lock. */
	struct connection *connection;
	uint32_t send_entries, receive_entries;
	bool draining;
	struct task probe_task, flushed_task;
	struct timer end_timer, keepalive;
};

struct srq_slot {
	union {
		DAT_DTO_COOKIE cookie;
		struct srq_slot *next_free;
	};
	struct verbs_srq *owner;
};

struct verbs_srq {
	struct srq srq;
	struct ibv_srq *queue;
	uint32_t capacity;
	struct srq_slots *slots;
	/* Under lock. */
	struct lock lock;
	struct srq_slot *free_slots;
	uint32_t posted;
};

/* A wr_id is a pointer, with what it points to in its low bits. */
enum wr_kind {
	WR_WORK,    /* struct work */
	WR_PROBE,   /* struct verbs_ep: a marker on a working QP */
	WR_CLOSING, /* struct verbs_ep: the marker that a stopped QP flushes last */
	WR_SRQ_SLOT,
	WR_KIND_MASK = 3,
};

/* The device has finished the request, but not yet those before it. */
#define WORK_DONE WORK_TRANSPORT_FLAG

/* Beyond the consumer's slots: the two markers, and invalidations that precede binds. */
enum {
	EXTRA_SEND_ENTRIES = 8
};

static inline struct verbs_ia *verbs_ia(struct ia *ia)
{
	return container_of(ia, struct verbs_ia, ia);
}

static inline struct verbs_evd *verbs_evd(struct evd *evd)
{
	return container_of(evd, struct verbs_evd, evd);
}

static inline struct verbs_ep *verbs_ep(struct ep *ep)
{
	return container_of(ep, struct verbs_ep, ep);
}

static inline struct verbs_srq *verbs_srq(struct srq *srq)
{
	return container_of(srq, struct verbs_srq, srq);
}

static inline struct ibv_pd *pd_of(struct pz *pz)
{
	return container_of(pz, struct verbs_pz, pz)->pd;
}

/* port.c */
DAT_RETURN port_bind(struct verbs_ia *via, const struct parameters *parameters);

/* device.c */
DAT_RETURN device_open(struct ia *ia, const struct parameters *parameters);
void device_close(struct ia *ia);
void device_lost(struct verbs_ia *via, const char *reason);

/* memory.c */
DAT_RETURN pd_alloc(struct pz *pz);
void pd_free(struct pz *pz);
DAT_RETURN mr_register(struct lmr *lmr);
DAT_RETURN mr_deregister(struct lmr *lmr);
DAT_RETURN window_bind(struct ep *ep, struct rmr *rmr, struct window *window, struct work *work);
void window_revoke(struct rmr *rmr);

/* cq.c */
DAT_RETURN cq_create(struct evd *evd);
void cq_destroy(struct evd *evd);
DAT_RETURN cq_adjust(struct evd *evd);
DAT_RETURN cno_poller_create(struct cno *cno);
void cno_poller_destroy(struct cno *cno);
void cno_poller_dispatch(struct cno *cno);
int channel_borrow(struct waiter *waiter);
void channel_return(struct waiter *waiter);

/* completion.c */
void cq_drain(struct evd *evd);
DAT_RETURN cq_dequeue(DAT_EVD_HANDLE evd_handle, DAT_EVENT *out);

/* qp.c */
DAT_RETURN qp_create(struct verbs_ep *vep);
int qp_make_ready(struct verbs_ep *vep, struct rdma_cm_id *id,
		  const struct rdma_conn_param *accepted);
void qp_stop(struct verbs_ep *vep);
struct ibv_qp *qp_detach(struct verbs_ep *vep, bool destroy);
void qp_drain(struct ep *ep);
void qp_sync(struct ep *ep);
void qp_note_probe_done(struct verbs_ep *vep);
void qp_note_flushing(struct verbs_ep *vep);

/* post.c */
DAT_RETURN post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
DAT_RETURN post_write(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
		      DAT_COMPLETION_FLAGS flags);
DAT_RETURN post_request(DAT_EP_HANDLE ep_handle, const struct request *request);
DAT_RETURN post_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
int segments_for_receive(DAT_LMR_TRIPLET *out, const DAT_LMR_TRIPLET *segments, uint32_t length);
/* These return 0 or an errno. */
int post_kept_receive(struct ibv_qp *qp, struct work *work);
int post_empty_write(struct ibv_qp *qp, uint64_t wr_id, unsigned send_flags);
/* DAT_SUCCESS if the EP's QP has just died: the work is then to be queued, for the flush. */
DAT_RETURN post_failure(struct verbs_ep *vep, int error) COLD;

/* cm.c */
void cm_ready(struct watch *watch, uint32_t events);
DAT_RETURN cm_listen(struct sp *sp);
void cm_stop_listening(struct sp *sp);
DAT_RETURN cm_connect(struct ep *ep, struct private_data data);
DAT_RETURN cm_accept(struct ep *ep, void *request, struct private_data data);
void cm_reject(struct ia *ia, void *request, struct private_data data);
void cm_close(struct ep *ep);
bool cm_confirm_accept(struct ep *ep);
void cm_reap_orphans(struct verbs_ia *via);

/* srq.c */
DAT_RETURN shared_queue_create(struct srq *srq);
void shared_queue_destroy(struct srq *srq);
DAT_RETURN shared_queue_resize(struct srq *srq, uint32_t depth);
uint32_t shared_queue_available(struct srq *srq);
DAT_RETURN shared_queue_arm(struct srq *srq);
DAT_RETURN shared_queue_post(DAT_SRQ_HANDLE srq_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie);
DAT_DTO_COOKIE shared_queue_release(struct srq_slot *slot);
/* Under the EVD's lock. */
bool srq_eps_add(struct verbs_evd *vevd, struct verbs_ep *vep);
void srq_eps_remove(struct verbs_evd *vevd, struct verbs_ep *vep);
struct verbs_ep *srq_eps_find(const struct verbs_evd *vevd, uint32_t qp_number);

#endif
