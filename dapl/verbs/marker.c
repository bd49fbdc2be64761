// SPDX-License-Identifier: BSD-2-Clause
/*
 * Finding out what has become of a QP's requests and its peer. Under the IA's lock, unless noted.
 */
#include <sched.h>

#include "dapl/verbs/verbs.h"

/* Devices flush within microseconds; this only keeps a broken one from hanging the caller. */
#define FLUSH_TIME_LIMIT (2 * SECONDS)
/* A QP flushes before the connection manager says why; if it never does, this ends the wait. */
#define CM_EVENT_TIME_LIMIT (500 * MILLISECONDS)

/* Under the request queue's lock. Returns whether the marker is now pending. */
static bool post_marker(struct verbs_ep *vep, struct marker *marker, enum wr_kind kind,
			bool even_if_idle)
{
	struct evd *evd = vep->ep.requests.evd;
	/* Only on iWARP can a write complete before an earlier read. */
	const unsigned fence = verbs_ia(ep_ia(&vep->ep))->iwarp ? IBV_SEND_FENCE : 0U;

	evd_lock(evd);
	cq_drain(evd);
	if (!marker->pending && !vep->ep.datagrams &&
	    (even_if_idle || queue_count(&vep->ep.requests))) {
		marker->position = queue_tail(&vep->ep.requests) - vep->requests.backlog;
		marker->pending =
			!post_empty_write(vep, (uintptr_t)vep | kind, IBV_SEND_SIGNALED | fence);
	}

	const bool pending = marker->pending;

	evd_unlock(evd);
	return pending;
}

static void probe(struct verbs_ep *vep, bool even_if_idle)
{
	ep_lock_queues(&vep->ep);
	post_marker(vep, &vep->probe, WR_PROBE, even_if_idle);
	ep_unlock_queues(&vep->ep);
}

/* A device notices that its peer is silent only when it has something to send. */
static void keep_alive(struct timer *timer)
{
	struct verbs_ep *vep = container_of(timer, struct verbs_ep, keepalive);

	if (vep->ep.state == DAT_EP_STATE_CONNECTED)
		probe(vep, true);
	keepalive_start(vep);
}

void keepalive_start(struct verbs_ep *vep)
{
	struct ia *ia = ep_ia(&vep->ep);

	timer_start(&ia->timers, &vep->keepalive, ia->peer_timeout * SECONDS / 3, keep_alive);
}

/* For what the device does by itself, with no word from a peer. */
static void await_device(struct verbs_ep *vep, bool (*is_done)(const struct verbs_ep *vep))
{
	const int64_t deadline = clock_now() + FLUSH_TIME_LIMIT;
	struct evd *evd = vep->ep.requests.evd;

	for (;; sched_yield()) {
		evd_lock(evd);
		cq_drain(evd);

		const bool done = is_done(vep);

		evd_unlock(evd);
		if (done || clock_now() >= deadline)
			return;
	}
}

static bool has_flushed(const struct verbs_ep *vep)
{
	return !vep->closing.pending;
}

void marker_await_flush(struct verbs_ep *vep)
{
	if (post_marker(vep, &vep->closing, WR_CLOSING, false))
		await_device(vep, has_flushed);
}

static bool has_sent_all(const struct verbs_ep *vep)
{
	return vep->requests_failed || queue_count(&vep->ep.requests) == vep->requests.backlog;
}

void marker_await_datagrams(struct verbs_ep *vep)
{
	await_device(vep, has_sent_all);
}

void markers_cancel(struct verbs_ep *vep)
{
	struct ia *ia = ep_ia(&vep->ep);

	if (vep->draining)
		evd_add_urgency(vep->ep.requests.evd, -1);
	vep->draining = false;
	thread_cancel(ia, &vep->probe_task);
	thread_cancel(ia, &vep->flushed_task);
	timer_stop(&ia->timers, &vep->end_timer);
	timer_stop(&ia->timers, &vep->keepalive);
}

static void close_if_drained(struct verbs_ep *vep)
{
	if (!vep->draining)
		return;
	probe(vep, false);
	if (!queue_count(&vep->ep.requests))
		ep_report(&vep->ep, EP_CLOSED, NULL);
}

void qp_drain(struct ep *ep)
{
	struct verbs_ep *vep = verbs_ep(ep);

	ep_lock_queues(ep);
	backlog_gate(&ep->requests, &vep->requests);
	ep_unlock_queues(ep);
	if (!vep->draining)
		evd_add_urgency(ep->requests.evd, 1);
	vep->draining = true;
	close_if_drained(vep);
}

static void probe_done(struct task *task)
{
	close_if_drained(container_of(task, struct verbs_ep, probe_task));
}

void qp_note_progress(struct verbs_ep *vep)
{
	thread_defer(ep_ia(&vep->ep), &vep->probe_task, probe_done);
}

static void no_word_from_cm(struct timer *timer)
{
	ep_report(
		&container_of(timer, struct verbs_ep, end_timer)->ep, EP_FAILED,
		"the device stopped the connection, as it does when the peer makes a bad request");
}

static void flushing(struct task *task)
{
	struct verbs_ep *vep = container_of(task, struct verbs_ep, flushed_task);

	if (!timer_running(&vep->end_timer))
		timer_start(&ep_ia(&vep->ep)->timers, &vep->end_timer, CM_EVENT_TIME_LIMIT,
			    no_word_from_cm);
}

void qp_note_flushing(struct verbs_ep *vep)
{
	thread_defer(ep_ia(&vep->ep), &vep->flushed_task, flushing);
}

void qp_sync(struct ep *ep)
{
	struct verbs_ep *vep = verbs_ep(ep);

	if (!vep->qp)
		return;
	evd_refresh(ep->receives.evd);
	probe(vep, false);
}
