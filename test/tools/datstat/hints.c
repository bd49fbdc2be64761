/* SPDX-License-Identifier: BSD-2-Clause */
/* The usual causes of a hang. Only what has not moved between two samples counts as one. */
#include <inttypes.h>

#include "test/tools/datstat/stat.h"

#define HINT(cause, kind, handle, ...) \
	print(&(struct hint){ cause, kind, handle, text_format(__VA_ARGS__) })

static bool has_no_receive(const struct view *view, const struct snapshot_ep *ep)
{
	for (uint64_t i = 0; i < view->answer.ia->srqs; i++)
		if (view->answer.srqs[i].handle == ep->srq)
			return !view->answer.srqs[i].available;
	return ep->receives_posted == ep->receives_completed;
}

static void hint_at_receives(const struct view *view, const struct snapshot_ep *ep,
			     const struct snapshot_ep *then, hint_printer *print)
{
	const char *place = ep->srq ? "its SRQ" : "it";

	if (ep->messages_received != then->messages_received || !has_no_receive(view, ep))
		return;
	if (ep->messages_waiting == SNAPSHOT_UNKNOWN)
		HINT("no-receive", "EP", ep->handle,
		     "no receive is posted on %s, so if the peer is sending, that send waits",
		     place);
	else if (ep->messages_waiting && then->messages_waiting)
		HINT("no-receive", "EP", ep->handle,
		     "no receive is posted on %s, and %" PRIu64
		     " of the peer's messages wait for one; so does all that the peer posted after them",
		     place, ep->messages_waiting);
}

static void hint_at_peer(const struct sample *sample, const struct snapshot_ep *ep,
			 const struct snapshot_ep *then, hint_printer *print)
{
	static const char causes[] =
		"the peer has no receive posted, is stopped or cannot be reached; run datstat there";
	const bool is_still = ep->requests_completed == then->requests_completed;

	if (ep->peer_pid && process_is_stopped((pid_t)ep->peer_pid)) {
		HINT("peer-stopped", "EP", ep->handle,
		     "its peer, process %" PRIu64 ", is stopped; kill -CONT %" PRIu64
		     " lets it go on",
		     ep->peer_pid, ep->peer_pid);
		return;
	}
	/* A guess, so the other causes are given too. */
	if (!ep->peer_pid && ep->peer_is_local && sample->stopped_neighbour && is_still &&
	    ep->messages_received == then->messages_received)
		HINT("peer-stopped", "EP", ep->handle,
		     "its peer is on this host, and may be process %d, which is stopped",
		     sample->stopped_neighbour);
	if (is_still && ep->requests_awaited && then->requests_awaited)
		HINT("no-progress", "EP", ep->handle,
		     "%" PRIu64 " of its requests do not complete: %s",
		     ep->requests_posted - ep->requests_completed, causes);
	else if (is_still && ep->state == DAT_EP_STATE_DISCONNECT_PENDING &&
		 then->state == ep->state)
		HINT("no-progress", "EP", ep->handle, "its graceful disconnect does not end: %s",
		     causes);
}

static void hint_at_ep(const struct sample *sample, const struct view *view,
		       const struct snapshot_ep *ep, hint_printer *print)
{
	const struct snapshot_ep *then = ep_before(view, ep);

	if (!then)
		return;
	if (ep->state == DAT_EP_STATE_CONNECTED || ep->state == DAT_EP_STATE_DISCONNECT_PENDING) {
		hint_at_receives(view, ep, then, print);
		hint_at_peer(sample, ep, then, print);
	} else if (ep->state == DAT_EP_STATE_ACTIVE_CONNECTION_PENDING &&
		   then->state == ep->state) {
		HINT("connecting", "EP", ep->handle,
		     "its connect has no answer yet: the listener has not accepted, is stopped or cannot be reached");
	}
}

static void hint_at_evd(const struct view *view, const struct snapshot_evd *evd,
			hint_printer *print)
{
	const struct snapshot_evd *then = evd_before(view, evd);

	if (!then || !then->events || !evd->events || evd->taken != then->taken)
		return;
	if (evd->threshold > evd->events)
		HINT("below-threshold", "EVD", evd->handle,
		     "a thread waits for %" PRIu64 " events, and has only %" PRIu64, evd->threshold,
		     evd->events);
	else if (evd->threshold)
		HINT("not-woken", "EVD", evd->handle,
		     "a thread waits on it, but its events are unsignalled or unsolicited, and wake nobody");
	else if (evd->flags != DAT_EVD_ASYNC_FLAG) /* which need not be emptied */
		HINT("not-emptied", "EVD", evd->handle,
		     "nobody takes its events, of which it holds %" PRIu64 " (%s)%s", evd->events,
		     evd_kinds(evd).text,
		     (evd->flags & DAT_EVD_CR_FLAG) && evd->events >= evd->length
			     ? "; it is full, so further connections are refused"
			     : "; the program may be waiting on another EVD");
}

void for_each_hint(const struct sample *sample, const struct view *view, hint_printer *print)
{
	const struct snapshot *now = &view->answer;

	if (view->silence) {
		HINT(view->is_stopped ? "stopped" : "silent", "", 0, "%s", view->silence);
		return;
	}
	if (view->before && now->ia->unanswered_requests &&
	    now->ia->unanswered_requests == view->before->answer.ia->unanswered_requests)
		HINT("unanswered", "", 0,
		     "it has neither accepted nor rejected %" PRIu64 " of its connection requests",
		     now->ia->unanswered_requests);
	for (uint64_t i = 0; i < now->ia->eps; i++)
		hint_at_ep(sample, view, &now->eps[i], print);
	for (uint64_t i = 0; i < now->ia->evds; i++)
		hint_at_evd(view, &now->evds[i], print);
}
