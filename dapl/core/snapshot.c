// SPDX-License-Identifier: BSD-2-Clause
/* An IA's objects as datstat's records. */
#include <stdio.h>
#include <stdlib.h>

#include "dapl/core/sp.h"
#include "dapl/core/srq.h"

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", text)

static const DAT_HANDLE_TYPE listener_types[] = { DAT_HANDLE_TYPE_PSP, DAT_HANDLE_TYPE_RSP,
						  DAT_HANDLE_TYPE_CSP };

void observer_note_ending(const struct ep *ep, DAT_EVENT_NUMBER event, const char *reason)
{
	struct observer *observer = &ep_ia(ep)->observer;
	struct snapshot_ending *ending =
		&observer->endings[observer->ending_count++ % RECENT_ENDINGS];

	*ending = (struct snapshot_ending){ .peer_pid = (uint64_t)ep->peer_pid,
					    .event = event,
					    .time = (uint64_t)time(NULL) };
	SET_TEXT(ending->peer, ia_describe_peer(ep_ia(ep), &ep->remote).text);
	SET_TEXT(ending->reason, reason);
}

static uint64_t count_of(const struct ia *ia, DAT_HANDLE_TYPE type)
{
	return ia->created[type] - ia->freed[type];
}

/* An EVD that stands in for a missing one is not the consumer's business. */
static uint64_t shown_handle(const struct evd *evd)
{
	return evd && !evd->discards ? (uintptr_t)evd : 0;
}

static void count_traffic(const struct ep *ep, struct snapshot_ep *out)
{
	for (enum op op = 0; op < OPS; op++) {
		const uint64_t bytes = ep->posted.bytes[op];

		out->messages_received += ep->received.operations[op];
		out->bytes_received += ep->received.bytes[op];
		if (op == OP_RECEIVE)
			continue;
		out->requests_posted += ep->posted.operations[op];
		if (op_traits[op].fetches)
			out->bytes_read += bytes;
		else if (op_traits[op].remote)
			out->bytes_written += bytes;
		else
			out->bytes_sent += bytes;
	}
	out->requests_completed = out->requests_posted - queue_count(&ep->requests);
	for (uint32_t at = queue_head(&ep->requests); at != queue_tail(&ep->requests); at++)
		out->requests_awaited +=
			!(queue_at(&ep->requests, at)->flags & DAT_COMPLETION_SUPPRESS_FLAG);
	out->receives_posted = ep->srq ? 0 : ep->posted.operations[OP_RECEIVE];
	out->receives_completed = ep->srq ? 0 : out->receives_posted - queue_count(&ep->receives);
}

static void describe_ep(struct ep *ep, struct snapshot_ep *out)
{
	const struct ia *ia = ep_ia(ep);
	const char *carrier = ep->carrier ? ep->carrier : ia->features.wire;

	out->handle = (uintptr_t)ep;
	out->state = ep->state;
	out->request_evd = shown_handle(ep->requests.evd);
	out->receive_evd = shown_handle(ep->receives.evd);
	out->srq = (uintptr_t)ep->srq;
	if (ep->remote.any.sa_family) {
		SET_TEXT(out->peer, ia_describe_peer(ia, &ep->remote).text);
		SET_TEXT(out->carrier, carrier ? carrier : "");
		out->peer_pid = (uint64_t)ep->peer_pid;
		out->peer_is_local = address_is_loopback(&ep->remote) ||
				     address_same_host(&ep->remote, &ia->address);
	}
	ep_lock_queues(ep);
	evd_lock(ep->requests.evd);
	evd_lock(ep->receives.evd);
	count_traffic(ep, out);
	out->messages_waiting = transport.ep_waiting_messages ? transport.ep_waiting_messages(ep)
							      : SNAPSHOT_UNKNOWN;
	evd_unlock(ep->receives.evd);
	evd_unlock(ep->requests.evd);
	ep_unlock_queues(ep);
}

static void describe_srq(struct srq *srq, struct snapshot_srq *out)
{
	ia_lock_inner(srq->obj.ia, srq->lock);
	*out = (struct snapshot_srq){ (uintptr_t)srq, srq->depth, transport.srq_available(srq) };
	ia_unlock_inner(srq->obj.ia, srq->lock);
}

static void describe_evd(struct evd *evd, struct snapshot_evd *out)
{
	evd_lock(evd);
	*out = (struct snapshot_evd){
		.handle = (uintptr_t)evd,
		.flags = evd->flags,
		.length = evd->length,
		.events = evd_count(evd),
		.taken = evd->counters[DCNT_EVD_DEQUEUE_FOUND] + evd->counters[DCNT_EVD_WAIT],
		.threshold = evd->threshold,
	};
	evd_unlock(evd);
}

static struct snapshot_ia describe_ia(struct ia *ia)
{
	struct snapshot_ia head = {
		.regions = count_of(ia, DAT_HANDLE_TYPE_LMR),
		.unanswered_requests = count_of(ia, DAT_HANDLE_TYPE_CR),
		.eps = count_of(ia, DAT_HANDLE_TYPE_EP),
		.srqs = count_of(ia, DAT_HANDLE_TYPE_SRQ),
		.endings = MIN(ia->observer.ending_count, RECENT_ENDINGS),
	};

	SET_TEXT(head.name, ia_name(ia));
	SET_TEXT(head.device, ia->features.device);
	SET_TEXT(head.address, ia_describe_peer(ia, &ia->address).text);
	for (size_t i = 0; i < ARRAY_SIZE(listener_types); i++)
		head.listeners += count_of(ia, listener_types[i]);
	list_for_each(const struct lmr, lmr, &ia->objects[DAT_HANDLE_TYPE_LMR], obj.link)
		head.registered_bytes += lmr->length;
	list_for_each(struct evd, evd, &ia->objects[DAT_HANDLE_TYPE_EVD], obj.link) {
		head.evds += !evd->discards;
		evd_refresh(evd); /* a device keeps completions to itself until it is polled */
	}
	return head;
}

static void fill(struct ia *ia, struct snapshot next)
{
	for (size_t i = 0; i < ARRAY_SIZE(listener_types); i++)
		list_for_each(const struct sp, sp, &ia->objects[listener_types[i]], obj.link)
			*next.listeners++ =
				(struct snapshot_listener){ sp->qualifier, shown_handle(sp->evd) };
	list_for_each(struct ep, object, &ia->objects[DAT_HANDLE_TYPE_EP], obj.link)
		describe_ep(object, next.eps++);
	list_for_each(struct srq, object, &ia->objects[DAT_HANDLE_TYPE_SRQ], obj.link)
		describe_srq(object, next.srqs++);
	list_for_each(struct evd, object, &ia->objects[DAT_HANDLE_TYPE_EVD], obj.link)
		if (!object->discards)
			describe_evd(object, next.evds++);
	for (uint64_t age = next.ia->endings; age; age--)
		*next.endings++ =
			ia->observer.endings[(ia->observer.ending_count - age) % RECENT_ENDINGS];
}

char *snapshot_take(struct ia *ia, size_t *size)
{
	const struct snapshot_ia head = describe_ia(ia);

	*size = (size_t)snapshot_size(&head);

	struct snapshot_ia *records = calloc(1, *size);

	if (records) {
		*records = head;
		fill(ia, snapshot_at(records));
	}
	return (char *)records;
}
