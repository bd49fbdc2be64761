// SPDX-License-Identifier: BSD-2-Clause
/*
 * Events of rdma_cm that the shim makes up or delays. Only a real event makes a channel readable,
 * so when one of ours is due, a spare id resolves a local address. Ours takes that event's place.
 */
#include <fcntl.h>
#include <poll.h>

#include "test/adapters/shim.h"

struct event {
	struct record record; /* while the consumer holds it */
	LIST_ENTRY(event) link;
	struct rdma_cm_event visible; /* its id is NULL once cancelled */
	struct rdma_event_channel *channel;
	struct rdma_cm_id *doorbell;
	struct timer timer;
};

static LIST_HEAD(, event) pending;

static void ring(void *subject)
{
	struct event *event = subject;
	struct rdma_cm_id *id = event->visible.id;
	struct sockaddr_storage local = { 0 };
	struct sockaddr_in *ipv4 = (struct sockaddr_in *)&local;

	if (id->verbs)
		local = id->route.addr.src_storage;
	else
		*ipv4 = (struct sockaddr_in){ AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	ipv4->sin_port = 0; /* IPv6 has it in the same place */
	/* In another port space, so that it takes no port that the consumer may want. */
	if (REAL(rdma_create_id)(event->channel, &event->doorbell, NULL, RDMA_PS_UDP) ||
	    REAL(rdma_resolve_addr)(event->doorbell, NULL, (struct sockaddr *)&local, 1000))
		fatal("cannot raise the event", REAL(rdma_event_str)(event->visible.event));
}

void event_schedule(struct rdma_cm_id *id, enum rdma_cm_event_type type, int status, int64_t due)
{
	LOCK_SCOPE();
	struct event *event = allocate(sizeof(*event));

	event->visible = (struct rdma_cm_event){ .id = id, .event = type, .status = status };
	event->channel = id->channel;
	LIST_INSERT_HEAD(&pending, event, link);
	timer_set(&event->timer, due, ring, event);
}

void events_hasten(const struct rdma_cm_id *id)
{
	for (struct event *event = LIST_FIRST(&pending); event; event = LIST_NEXT(event, link))
		if (event->visible.id == id && event->timer.due)
			timer_set(&event->timer, time_now(), ring, event);
}

/* One that has rung stays until its doorbell's event is read. */
void events_cancel(const struct rdma_cm_id *id)
{
	for (struct event *event = LIST_FIRST(&pending), *next; event; event = next) {
		next = LIST_NEXT(event, link);
		if (event->visible.id != id)
			continue;
		event->visible.id = NULL;
		timer_cancel(&event->timer);
		if (!event->doorbell) {
			LIST_REMOVE(event, link);
			free(event);
		}
	}
}

static struct event *rung_by(const struct rdma_cm_id *doorbell)
{
	struct event *event = LIST_FIRST(&pending);

	while (event && event->doorbell != doorbell)
		event = LIST_NEXT(event, link);
	return event;
}

/* Returns what the consumer gets for a real event, if anything, and an id to destroy. */
static struct rdma_cm_event *translate(struct rdma_cm_event *real, struct rdma_cm_id **finished)
{
	LOCK_SCOPE();
	struct event *event = rung_by(real->id);

	if (!event)
		return connection_passes(real, finished) ? real : NULL;
	*finished = event->doorbell;
	LIST_REMOVE(event, link);
	if (!event->visible.id) {
		free(event);
		return NULL;
	}
	record_add(&event->record, &event->visible);
	return &event->visible;
}

/*
 * A timer may have made the call that the next event answers. Only the kernel orders the two, which
 * TSan cannot see, so this passes through the lock once the event is there.
 */
static bool event_is_due(const struct rdma_event_channel *channel)
{
	const int timeout = fcntl(channel->fd, F_GETFL) & O_NONBLOCK ? 0 : -1;

	errno = EAGAIN;
	if (poll(&(struct pollfd){ .fd = channel->fd, .events = POLLIN }, 1, timeout) <= 0)
		return false;

	LOCK_SCOPE();
	return true;
}

EXPORT int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
	struct rdma_cm_event *real;

	while (event_is_due(channel) && !REAL(rdma_get_cm_event)(channel, &real)) {
		struct rdma_cm_id *finished = NULL;
		struct rdma_cm_event *visible = translate(real, &finished);

		if (visible != real)
			REAL(rdma_ack_cm_event)(real);
		if (finished)
			REAL(rdma_destroy_id)(finished);
		if (visible) {
			*event = visible;
			return 0;
		}
	}
	return -1;
}

EXPORT int rdma_ack_cm_event(struct rdma_cm_event *event)
{
	struct event *ours = record_take(event);

	if (!ours)
		return REAL(rdma_ack_cm_event)(event);
	free(ours);
	return 0;
}

static struct event *take_pending(const struct rdma_event_channel *channel)
{
	LOCK_SCOPE();
	struct event *event = LIST_FIRST(&pending);

	while (event && event->channel != channel)
		event = LIST_NEXT(event, link);
	if (event) {
		timer_cancel(&event->timer);
		LIST_REMOVE(event, link);
	}
	return event;
}

EXPORT void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
	for (struct event *event; (event = take_pending(channel)); free(event))
		if (event->doorbell)
			REAL(rdma_destroy_id)(event->doorbell);
	/* Closing it would destroy the leaked ids, and the kernel would tell their peers. */
	if (!connections_leak(channel))
		REAL(rdma_destroy_event_channel)(channel);
}
