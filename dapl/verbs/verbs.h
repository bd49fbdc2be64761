/* SPDX-License-Identifier: BSD-2-Clause */
/* The verbs transport: InfiniBand, RoCE and iWARP through libibverbs and librdmacm. */
#ifndef DAPL_VERBS_VERBS_H
#define DAPL_VERBS_VERBS_H

#include <infiniband/verbs.h>
#include <search.h>

#include "dapl/core/cno.h"
#include "dapl/core/complete.h"
#include "dapl/core/errand.h"
#include "dapl/core/lookup.h"
#include "dapl/core/srq.h"
#include "dapl/ip/ip.h"
#include "dat/common/tsan.h"

/* Leaves a setting to the connection manager. */
#define UNSET (-1)
/* As a count of retries for a receive. */
#define RETRY_FOR_EVER 7

enum cm_kind {
	CM_RDMACM,
	CM_SCM,
	CM_UCM
};

/* Times are milliseconds. */
struct ucm_options {
	int reply_time, rtu_time, sends;
	int drep_time, dreq_resends;
	int wait_time;
	int queue_length;
	int processes, nodes, processes_per_node, large_job;
};

struct verbs_options {
	int cm, replaces; /* enum cm_kind: as the entry asks, and as its library had it */
	int type_of_service, service_level;
	int retry_count, rnr_retry_count;
	int ack_timeout, rnr_timer;
	int resolve_timeout_ms;
	int inline_size;
	/* For scm and ucm: rdma_cm has its own answers. */
	int gid_index, mtu, pkey;
	int global_routing, hop_limit, depth;
	struct ucm_options ucm;
};

/* The driver's own calls for the data path, or wrappers in which no thread can be cancelled. */
struct data_path {
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **refused);
	bool send_cancels; /* post_send has no wrapper, as its callers do that at less cost */
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **refused);
	int (*post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **refused);
	int (*poll_cq)(struct ibv_cq *cq, int count, struct ibv_wc *out);
};

/* What no trial could find out about a driver. */
enum quirk {
	/* These calls reach write() or the like, where a thread can be cancelled. */
	SEND_CANCELS = 1 << 0,
	RECEIVE_CANCELS = 1 << 1,
	POLL_CANCELS = 1 << 2,
	IN_SOFTWARE = 1 << 3,
	SEVEN_RETRIES_ARE_ENDLESS = 1 << 4,
	SRQ_USES_PD_OF_QP = 1 << 5,
	NO_SOLICITED_EVENTS = 1 << 6,
	REFUSES_ONE_OFFSET = 1 << 7,   /* see avoid_siw_offset() */
	NO_RTR = 1 << 8,	       /* see on_established() */
	FENCE_STALLS_RETRIES = 1 << 9, /* see backlog.c */
};

struct driver {
	uint32_t vendor;
	unsigned quirks;
	int true_depth; /* a max_qp_wr that needs no trial */
};

/* What a device has shown that it can do. */
struct abilities {
	uint32_t depth, segments, inline_size;
	bool windows, scoped_windows; /* of types 1 and 2 */
	bool needs_a_segment;	      /* in a receive or a read, even of no bytes */
};

/* Not every driver raises the event that says that a QP has done with its SRQ. */
enum last_wqe_events {
	LAST_WQE_UNTRIED,
	LAST_WQE_RAISED,
	LAST_WQE_MISSING
};

struct verbs_ia {
	struct ia ia;
	struct verbs_options options;
	/* Not librdmacm's context, whose asynchronous events any library may take. */
	struct ibv_context *context;
	struct ibv_cq *placeholder; /* see avoid_siw_offset() */
	const struct cm_ops *cm;
	uint8_t port;
	uint16_t pkey_index;
	bool iwarp, ethernet;
	const struct driver *driver;
	struct data_path data_path;
	struct abilities can;
	uint32_t max_cq_entries;

	/* Under the IA's lock. */
	struct {
		struct rdma_event_channel *channel;
		struct rdma_cm_id
			*anchor; /* bound to the address, to hear of the device's removal */
		struct watch watch;
		struct list orphans; /* connections that have outlived their EPs */
		struct list paused;  /* accepts whose ESTABLISHED is held back */
	} rdmacm;
	struct fabric *fabric; /* for scm and ucm */
	struct ucm *ucm;
	struct watch async_watch;
	enum last_wqe_events last_wqe_events;
	const char *cause_of_death;
	struct task death_task;
	bool warned_of_fork;
};

struct verbs_pz {
	struct pz pz;
	struct ibv_pd *pd;
	void *ahs_by_route, *ahs_by_handle; /* trees, under the IA's lock */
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

/* Under its EVD's lock. */
struct cq {
	struct ibv_cq *handle;
	struct verbs_evd *vevd;
	struct cq *next;
	uint64_t claimed;
	enum arming arming;
};

/* Room in a CQ for all that one queue can complete. */
struct claim {
	struct cq *cq;
	uint32_t entries;
};

/* Leads from the QP number in a completion to the EP. Under the EVD's lock. */
struct qp_entry {
	uint32_t number;
	bool orphaned; /* the EP has gone on to other things, or been freed */
	struct verbs_ep *vep;
	struct qp_entry *next;
};

/* Under the EVD's lock. */
struct verbs_evd {
	struct evd evd;
	struct cq first; /* others follow only if this one cannot grow enough */
	int (*poll_cq)(struct ibv_cq *cq, int count, struct ibv_wc *out);
	struct ibv_comp_channel *channel;
	struct watch watch;
	struct poller *poller; /* the IA's or the CNO's */
	bool channel_failed;
	bool lent;	       /* a waiter has the channel, and the poller leaves it alone */
	unsigned screened_qps; /* orphans, and those with a backlog: see screen() */
	struct qp_entry **qps; /* a hash table */
};

/* Under the IA's lock. */
struct verbs_cno {
	struct cno cno;
	struct nested_poller channels; /* of its EVDs */
	unsigned borrowers;
};

/* Where a QP meets one of its EVDs. */
struct qp_side {
	struct verbs_evd *vevd;
	struct claim claim;
	struct qp_entry entry;
};

/* A QP, which lasts for one attempt to connect, and holds all that it uses. Under the IA's lock. */
struct qp {
	struct ibv_qp *handle;
	struct verbs_ep *vep; /* NULL in an orphan */
	struct pz *pz;
	struct verbs_srq *vsrq;
	struct qp_side requests, receives;
	bool may_hold_srq_buffer;
};

struct verbs_sp {
	struct sp sp;
	union {
		struct cm_id *id;	  /* rdma_cm */
		struct listener listener; /* scm */
		struct {		  /* ucm */
			struct list link;
			uint16_t port;
		};
	};
};

/* An empty RDMA write of our own. Its completion tells the fate of the suppressed requests before
 * it. */
struct marker {
	bool pending;
	uint32_t position; /* the request queue's tail when it was posted */
};

/*
 * The part of a work queue that is on the device. A QP or a CQ may be too small for all of it: the
 * newest work then waits as a backlog. Under the queue's lock.
 */
struct device_queue {
	uint32_t room;
	uint32_t open_room; /* the same, but 0 while a simple post cannot go straight to the QP */
	_Atomic uint32_t backlog;
	bool datagrams;	      /* each request needs a look at its address handle */
	atomic_bool screened; /* changed under the IA's lock */
};

struct verbs_ep {
	struct ep ep;
	/* Changed under both queues' locks. */
	struct ibv_qp *handle;
	struct data_path data_path;
	struct device_queue requests, receives;
	uint32_t inline_limit;
	uint32_t signal_mask; /* a request at a position with none of these bits is signalled */
	bool signals_all;
	bool can_read;

	/* Changed under the IA's lock and the request queue's. See ah.c. */
	void *ah_uses; /* a tree */
	struct list retired_ahs;

	/* Under the request EVD's lock. */
	bool requests_failed;
	atomic_bool stream_closed; /* on iWARP, by this end */
	uint32_t done_early;	   /* requests marked WORK_DONE */
	struct marker probe, closing;

	/* Under the IA's lock. */
	struct qp *qp;
	struct connection *connection;
	bool draining;
	struct task probe_task, flushed_task, backlog_task;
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
	struct list claims; /* under the IA's lock: one for each EVD that it feeds */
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

/* The device orders a post before its completion, which may be polled under another lock. */
static ALWAYS_INLINE uint64_t work_id(const struct work *work)
{
	tsan_release((void *)(uintptr_t)work);
	return (uintptr_t)work;
}

static ALWAYS_INLINE struct work *work_of(const struct ibv_wc *wc)
{
	struct work *work = (struct work *)(uintptr_t)wc->wr_id;

	tsan_acquire(work);
	return work;
}

#define FENCE_FLAGS (DAT_COMPLETION_BARRIER_FENCE_FLAG | DAT_COMPLETION_LMR_INVALIDATE_FENCE_FLAG)

/* The device has finished the request, but not yet those before it. */
#define WORK_DONE WORK_TRANSPORT_FLAG

/* Beyond the consumer's slots: the two markers, and invalidations that precede binds. */
enum {
	EXTRA_SEND_ENTRIES = 8
};

/* Drivers count inline room in these steps, and some round a request's length up to one. */
enum {
	INLINE_STEP = 16,
	INLINE_MAX = 4096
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

static inline bool has_quirk(const struct verbs_ia *via, enum quirk quirk)
{
	return via->driver->quirks & quirk;
}

/* The item in a tree of tsearch() that equals the key, or NULL. */
static inline void *tree_find(const void *key, void *const *tree,
			      int (*compare)(const void *a, const void *b))
{
	void *const *node = tfind(key, tree, compare);

	return node ? *node : NULL;
}

/* port.c */
enum {
	LIST_BYTES = 1024 /* for the names in a message */
};

#define PORT_IS_DOWN(which) \
	"the RDMA port is down (" which "); check the cable, the link and the subnet manager"

DAT_RETURN port_open(struct verbs_ia *via, const struct parameters *parameters);
/*
 * How likely a port is to be the fabric, and not an on-board one: never 0. Programs cut an address
 * to 16 bytes, so one that fits counts for most. Then come InfiniBand, hardware, and speed.
 */
uint64_t port_merit(struct ibv_context *context, uint8_t number, bool has_short_address);

/* gid.c */
enum gid_kind {
	GID_NONE,
	GID_LINK_LOCAL,
	GID_IPV6,
	GID_IPV4
};

enum {
	GID_IPV4_AT = 12
};

struct gid {
	union ibv_gid value;
	uint8_t index;
};

enum gid_kind gid_kind(const union ibv_gid *gid);
union address gid_address(const union ibv_gid *gid);
/* That of the address or, with none, the first of the best kind; of RoCE v2 if there is one. */
bool gid_choose(struct ibv_context *context, uint8_t port, const struct ibv_port_attr *attr,
		const union address *wanted, struct gid *out);

/* driver.c */
const struct driver *driver_of(const struct ibv_device_attr *device);
struct data_path driver_data_path(const struct driver *driver, const struct ibv_context *context);
/* Returns NULL with errno set, to 0 if the driver gave no cause. */
struct ibv_qp *driver_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);

/* trial.c */
DAT_RETURN trial_run(struct verbs_ia *via, const struct ibv_device_attr *device);
bool trial_datagrams(struct verbs_ia *via);

/* device.c */
DAT_RETURN device_open(struct ia *ia, const struct parameters *parameters);
void device_close(struct ia *ia);
DAT_RETURN device_open_failure(const struct verbs_ia *via, int error);

/* async.c */
void async_ready(struct watch *watch, uint32_t events);
/* With the QP's queues locked, and the QP stopped. */
void async_await_last_wqe(struct verbs_ia *via, const struct qp *qp);
void device_lost(struct verbs_ia *via, const char *lasting_reason);

/* memory.c */
DAT_RETURN pd_alloc(struct pz *pz);
void pd_free(struct pz *pz);
void pd_release(struct pz *pz); /* undoes object_hold() */
DAT_RETURN mr_register(struct lmr *lmr);
DAT_RETURN mr_deregister(struct lmr *lmr);
void mr_warn_of_fork(struct ia *ia);
DAT_RETURN window_bind(struct ep *ep, struct rmr *rmr, struct window *window, struct work *work);
void window_revoke(struct rmr *rmr);

/* cq.c */
DAT_RETURN cq_create(struct evd *evd);
void cq_destroy(struct evd *evd);
/* These take the EVD's lock. A claim holds its EVD. */
DAT_RETURN cq_claim(struct verbs_evd *vevd, uint32_t entries, struct claim *out);
void cq_change_claim(struct claim *claim, uint32_t entries);
void cq_unclaim(struct claim *claim);
void cq_add_qp(struct verbs_evd *vevd, struct qp_entry *entry);
void cq_remove_qp(struct verbs_evd *vevd, struct qp_entry *entry);
void cq_orphan_qp(struct verbs_evd *vevd, const struct qp_entry *entry);
void cq_screen(struct verbs_evd *vevd, int change);
/* Under the EVD's lock. */
struct qp_entry *cq_find_qp(const struct verbs_evd *vevd, uint32_t number);

/* channel.c */
int channel_open(struct verbs_evd *vevd);
/* Under the EVD's lock. */
void channel_arm_and_drain(struct verbs_evd *vevd);
DAT_RETURN channel_adjust(struct evd *evd);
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
int qp_initialise(const struct verbs_ia *via, struct ibv_qp *handle);
/* One step towards RTS, as the connection manager has it but for the IA's options. */
int qp_advance(struct verbs_ep *vep, struct ibv_qp_attr attr, int mask);
/* With the queues locked. The second gives the QP, unless it has destroyed it. */
void qp_stop(struct verbs_ep *vep);
struct qp *qp_detach(struct verbs_ep *vep, bool destroy);
void qp_destroy(struct qp *qp);

/* marker.c */
void keepalive_start(struct verbs_ep *vep);
/* With the queues locked. */
void marker_await_flush(struct verbs_ep *vep);
void marker_await_datagrams(struct verbs_ep *vep);
void markers_cancel(struct verbs_ep *vep);
void qp_drain(struct ep *ep);
void qp_sync(struct ep *ep);
/* Under any lock. */
void qp_note_progress(struct verbs_ep *vep);
void qp_note_flushing(struct verbs_ep *vep);

/* backlog.c */
/* Under the queue's lock: whether its next work must wait, and the note that it does. */
bool backlog_takes(const struct verbs_ep *vep, const struct work *work);
void backlog_add(struct verbs_ep *vep, struct device_queue *device);
/* Under the request queue's lock. */
bool needs_device_fence(const struct verbs_ep *vep, const struct work *work);
bool backlog_makes_way(struct verbs_ep *vep); /* for a request that cannot wait in it */
/* Under the queue's lock, when its backlog or the EP's state has changed. */
void backlog_gate(const struct work_queue *queue, struct device_queue *device);
/* Under any lock: completions may have made room. */
void backlog_note_room(struct verbs_ep *vep);
/* With the queues locked. The first returns 0 or an errno. */
int backlog_start(struct verbs_ep *vep);
void backlog_cancel(struct verbs_ep *vep);

/* post.c */
DAT_RETURN post_send(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		     DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
DAT_RETURN post_write(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
		      DAT_DTO_COOKIE cookie, const DAT_RMR_TRIPLET *remote,
		      DAT_COMPLETION_FLAGS flags);
DAT_RETURN post_request(DAT_EP_HANDLE ep_handle, const struct request *request);
/* With the request queue's lock, which it releases. */
DAT_RETURN post_locked(struct ep *ep, const struct request *request);
DAT_RETURN post_receive(DAT_EP_HANDLE ep_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			DAT_DTO_COOKIE cookie, DAT_COMPLETION_FLAGS flags);
int segments_for_receive(const struct verbs_ia *via, DAT_LMR_TRIPLET *out,
			 const DAT_LMR_TRIPLET *segments, uint32_t length);
/* These return 0 or the driver's error. */
int post_kept(struct verbs_ep *vep, struct work *work);
int post_empty_write(struct verbs_ep *vep, uint64_t wr_id, unsigned send_flags);
/* DAT_SUCCESS if the EP's QP has just died: the work is then to be queued, for the flush. */
DAT_RETURN post_failure(struct verbs_ep *vep, int error) COLD;

/* datagram.c */
#define DATAGRAM_QKEY 0x78654321U

/* Takes a new or reset UD QP to RTS. Returns 0 or an errno. */
int datagram_qp_start(const struct verbs_ia *via, struct ibv_qp *handle);
/* With the queues locked. */
void datagram_close(struct verbs_ep *vep);
DAT_RETURN datagram_post(struct ep *ep, const struct request *request);

/* ah.c */
/* Orders the routes of one IA, which differ only in their ends. */
int route_compare(const struct ibv_ah_attr *a, const struct ibv_ah_attr *b);
/* For a lookup. Returns NULL with errno set. */
struct ibv_ah *ah_acquire(struct verbs_ep *vep, const struct ibv_ah_attr *route);
/* Lets the EP send by a handle that another EP of its PZ has. */
DAT_RETURN ah_borrow(struct verbs_ep *vep, struct ibv_ah *handle);
/* Under the request queue's lock alone: whether the EP's next request may use the handle. */
bool ah_claim_for_post(struct verbs_ep *vep, struct ibv_ah *handle);
bool ah_release(struct ep *ep, struct ibv_ah *handle);
/* With the queues locked, and the QP gone. */
void ah_release_all(struct verbs_ep *vep);

/* cm/connection.c */
struct connection;

bool cm_lingers(struct ia *ia);
void cm_forking(struct ia *ia);
void cm_exiting(struct ia *ia);
DAT_RETURN cm_listen(struct sp *sp);
void cm_stop_listening(struct sp *sp);
DAT_RETURN cm_connect(struct ep *ep, struct private_data data);
DAT_RETURN cm_accept(struct ep *ep, void *request, struct private_data data);
void cm_reject(struct ia *ia, void *request, const struct private_data *data);
void cm_confirm(struct connection *connection);
bool cm_confirm_accept(struct ep *ep);
void cm_close(struct ep *ep);
DAT_RETURN cm_look_up(struct lookup *lookup, struct private_data data);
DAT_RETURN cm_accept_lookup(struct lookup *lookup, void *request, struct private_data data);
void cm_close_lookup(struct lookup *lookup);

/* srq.c */
DAT_RETURN shared_queue_create(struct srq *srq);
void shared_queue_destroy(struct srq *srq);
DAT_RETURN shared_queue_resize(struct srq *srq, uint32_t depth);
uint32_t shared_queue_available(struct srq *srq);
DAT_RETURN shared_queue_arm(struct srq *srq);
DAT_RETURN shared_queue_post(DAT_SRQ_HANDLE srq_handle, DAT_COUNT count, DAT_LMR_TRIPLET *segments,
			     DAT_DTO_COOKIE cookie);
DAT_DTO_COOKIE shared_queue_release(struct srq_slot *slot);
/* For each QP on the SRQ. The first gives the CQ, and holds the SRQ. */
DAT_RETURN shared_queue_join(struct verbs_srq *vsrq, struct verbs_evd *vevd, struct cq **out);
void shared_queue_leave(struct verbs_srq *vsrq, const struct verbs_evd *vevd);

#endif
