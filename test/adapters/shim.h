// SPDX-License-Identifier: BSD-2-Clause
/*
 * A preloaded library that makes rxe or siw refuse and answer as an adapter's driver does.
 *
 *   ADAPTER_PROFILE=name        a profile of profiles.c
 *   ADAPTER_ROWS=row=value,...  rows of profiles.h, over the profile's or alone
 *   ADAPTER_DEVICE=name         leaves other devices alone
 *
 * One recursive lock guards all that is declared here. No call that may block is made under it.
 */
#ifndef TEST_ADAPTERS_SHIM_H
#define TEST_ADAPTERS_SHIM_H

#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "test/adapters/profiles.h"

#define EXPORT __attribute__((visibility("default")))
#define MILLISECONDS 1000000L
#define CQE_DATA_BYTES 32

/* settings.c */
unsigned long row_value(enum row row);
void row_hit(enum row row);
bool row_applies(enum row row);
bool row_exceeded(enum row row, unsigned long amount);
bool settings_cover(struct ibv_device *device);
void settings_forget(void);
#define ROW(name) row_value(ROW_##name)
#define HIT(name) row_hit(ROW_##name)
/* These two count a hit when they are true. */
#define APPLIES(name) row_applies(ROW_##name)
#define EXCEEDS(name, amount) row_exceeded(ROW_##name, amount)

/* shim.c */
_Noreturn void fatal(const char *problem, const char *subject);
void *allocate(size_t size);
void *refuse(int error);
void *real_symbol(void *_Atomic *cache, const char *name);
#define REAL(name)                                               \
	({                                                       \
		static void *_Atomic cache;                      \
		(__typeof__(&(name)))real_symbol(&cache, #name); \
	})

int shim_lock(void);
void shim_unlock(const int *held);
void shim_yield_to_waiters(void);
#define LOCK_SCOPE() const int held __attribute__((cleanup(shim_unlock), unused)) = shim_lock()

/* The first member of what the shim knows about an object, found by that object's address. */
struct record {
	const void *key;
	LIST_ENTRY(record) link;
};

void record_add(struct record *record, const void *key);
void *record_find(const void *key);
void *record_take(const void *key);

/* timer.c. A timer fires under the lock. */
struct timer {
	int64_t due; /* 0 unless it is running */
	void (*fire)(void *subject);
	void *subject;
	LIST_ENTRY(timer) link;
};

int64_t time_now(void);
int64_t time_after(unsigned long ms);
void sleep_until(int64_t due);
void timer_set(struct timer *timer, int64_t due, void (*fire)(void *), void *subject);
void timer_cancel(struct timer *timer);
void timers_forget(void);

/* device.c */
bool imitated(const struct ibv_context *context);
bool is_iwarp(const struct ibv_context *context);
const struct ibv_context_ops *real_ops(const struct ibv_context *context);

/* The device gets its address as the wr_id. Once complete, it waits in its CQ to be polled. */
struct request {
	TAILQ_ENTRY(request) link;
	struct requests *queue;
	struct qp *qp; /* unknown while on an SRQ, and NULL once the QP is destroyed */
	uint64_t wr_id;
	uint64_t device_id; /* the wr_id that the real device has */
	uint64_t serial;    /* of a send: its place among those of its QP */
	bool signalled, is_read, invalid_opcode;
	bool hidden; /* the consumer never sees its completion */
	struct ibv_wc wc;
	const char *bounce; /* holds a message until it is scattered to the segments */
	int segment_count;
	struct ibv_sge segments[];
};
TAILQ_HEAD(requests, request);

struct cq {
	struct record record;
	struct ibv_cq *real;
	struct requests completed;
	bool armed;
};

struct srq {
	struct record record;
	struct requests receives;
};

enum last_wqe {
	LAST_WQE_NOT_REACHED,
	LAST_WQE_LATE,
	LAST_WQE_DUE,
	LAST_WQE_REPORTED
};

struct qp {
	struct record record;
	LIST_ENTRY(qp) link;
	struct ibv_qp *real;
	uint32_t number;
	struct ibv_qp_cap cap;
	bool signals_all, stopped, destroying;
	struct cq *send_cq, *recv_cq;
	struct srq *srq;
	struct requests sends, receives;
	uint64_t sends_posted, sends_polled;

	bool scatters;
	struct ibv_mr *bounces;
	uint64_t bounces_taken, bounces_freed;

	enum last_wqe last_wqe;
	struct timer last_wqe_timer;
	struct requests late;
	struct ibv_qp *doorbell;

	struct connection *connection;
	int64_t close_ends;
};

/* qp.c */
struct qp *qp_by_number(const struct ibv_context *context, uint32_t number);
int qp_stop_real(struct ibv_qp *real);

/* post.c */
struct request *request_new(struct requests *queue, struct qp *qp, uint64_t wr_id, int segments);
void request_move(struct request *request, struct requests *queue);
/* NULL for a second completion, which siw gives a read that it was sending when its QP stopped. */
struct request *request_completed(uint64_t device_id);
void request_free(struct request *request);
void requests_free(struct requests *queue);
void post_hidden(struct ibv_qp *real, struct requests *queue, struct qp *qp);
int post_send(struct ibv_qp *real, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int post_recv(struct ibv_qp *real, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int post_srq_recv(struct ibv_srq *real, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* cq.c */
void cq_drain(struct cq *cq);
void cq_forget_qp(struct cq *cq, const struct qp *qp);
int poll_cq(struct ibv_cq *real, int wanted, struct ibv_wc *wc);
int req_notify_cq(struct ibv_cq *real, int solicited_only);

/* srq.c */
void last_wqe_delay(struct qp *qp);

/* windows.c */
int window_prepare_bind(struct ibv_mw_bind_info *info);
struct ibv_mw *alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int bind_mw(struct ibv_qp *real, struct ibv_mw *mw, struct ibv_mw_bind *bind);

/* cm.c */
struct connection {
	struct record record;
	LIST_ENTRY(connection) link; /* among those that are leaked */
	struct rdma_cm_id *id;
	struct qp *qp;
	bool established, leaked;
	struct timer resend;
	int64_t close_ends;
};

bool connection_passes(const struct rdma_cm_event *event, struct rdma_cm_id **finished);
void connection_reset(struct connection *connection);
void connection_forget_qp(struct connection *connection);
bool connections_leak(const struct rdma_event_channel *channel);
void connections_forget(void);

/* cm_events.c */
void event_schedule(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status, int64_t due);
void events_hasten(const struct rdma_cm_id *id);
void events_cancel(const struct rdma_cm_id *id);

#endif
