// SPDX-License-Identifier: BSD-2-Clause
/* Putting events on an EVD, and waiting for them. */
#include <stdlib.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/cno.h"
#include "dapl/core/lookup.h"
#include "dapl/core/srq.h"
#include "dat/common/log.h"

bool evd_reserve(struct evd *evd, uint32_t length)
{
	const uint32_t count = evd_count(evd);
	const uint32_t capacity = power_of_two_at_least(length);

	if (evd->ring && capacity <= evd->mask + 1)
		return true;

	struct event *ring = alloc_lines(capacity * sizeof(*ring));

	if (!ring)
		return false;
	for (uint32_t i = 0; evd->ring && i < count; i++)
		ring[i] = evd->ring[(evd->head + i) & evd->mask];
	free(evd->ring);
	evd->ring = ring;
	evd->mask = capacity - 1;
	evd->head = 0;
	evd->tail = count;
	return true;
}

void evd_make_room(struct evd *evd)
{
	struct ia *ia = evd->obj.ia;
	DAT_EVENT unwanted;

	if (evd->discards) {
		evd_pop(evd, &unwanted);
		return;
	}
	if (evd_count(evd) >= 2 * EVD_LENGTH_MAX || !evd_reserve(evd, evd_count(evd) + 1)) {
		log_error(
			"an EVD of length %u holds %u events and cannot grow: dropping the oldest; dequeue sooner",
			evd->length, evd_count(evd));
		evd_pop(evd, &unwanted);
	}
	/* Once for each time that the queue goes past its length. */
	if (evd_count(evd) != evd->length || evd->is_providers)
		return;
	log_info("an EVD of length %u has overflowed; its events are kept", evd->length);
	ia_post_async(ia, DAT_ASYNC_ERROR_EVD_OVERFLOW, evd, DAT_EVD_OVERFLOW_ERROR);
}

void evd_notify(struct evd *evd)
{
	if (evd->threshold) {
		evd->notified = true;
		if (evd_count(evd) >= evd->threshold)
			waiters_wake(&evd->waiters);
	} else if (evd->cno && !evd->disabled) {
		cno_notify(evd->cno, evd);
	}
}

void evd_push(struct evd *evd, DAT_EVENT_NUMBER number, const DAT_EVENT_DATA *data)
{
	evd_append(evd, number)->data = *data;
	evd_announce(evd);
}

void evd_post(struct evd *evd, uint32_t serial, DAT_EVENT_NUMBER number, const DAT_EVENT_DATA *data)
{
	evd_post_event(evd, serial, &(struct event){ .number = number, .data = *data });
}

void evd_post_event(struct evd *evd, uint32_t serial, const struct event *event)
{
	/* Another IA may be giving its EVD a new lock. */
	for (bool posted = false; !posted && object_survives(&evd->obj, serial);) {
		struct lock *lock = evd->lock;

		lock_enter(lock);
		posted = lock == evd->lock && object_survives(&evd->obj, serial);
		if (posted) {
			evd->counters[DCNT_EVD_CONN_CALLBACK] +=
				event->number < DAT_ASYNC_ERROR_EVD_OVERFLOW ||
				event->number > DAT_IB_DTO_EVENT;
			*evd_append(evd, event->number) = *event;
			evd_announce(evd);
		}
		lock_leave(lock);
	}
}

void evd_pop_more(const struct event *event, DAT_EVENT *out)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *completion = &event->data.dto_completion_event_data;

	if (event->srq_ep_serial)
		srq_completion_collected(completion->ep_handle, event->srq_ep_serial);
	if (event->number < DAT_IB_DTO_EVENT)
		return;

	DAT_IB_EXTENSION_EVENT_DATA extension = { .type = event->extension_type };

	if (event->number == DAT_IB_DTO_EVENT) {
		extension.status =
			completion->status == DAT_DTO_SUCCESS ? DAT_OP_SUCCESS : DAT_IB_OP_ERR;
		extension.val.immed.data = event->immediate;
	} else if (event->number != DAT_IB_UD_CONNECTION_REQUEST_EVENT) {
		lookup_describe(event, &extension);
	}
	static_assert(sizeof(extension) <= sizeof(out->event_extension_data), "it must fit");
	memcpy(out->event_extension_data, &extension, sizeof(extension));
}

DAT_RETURN evd_dequeue_refusal(const struct evd *evd, const DAT_EVENT *out)
{
	if (!object_alive(&evd->obj))
		return BAD_HANDLE_AT(1);
	return out ? BAD_STATE(EVD_WAITER) : BAD_ARGUMENT(2);
}

void evd_poll(struct evd *evd)
{
	if (evd_takes_completions(evd))
		transport.evd_poll(evd);
}

static void wait_poll(struct waiter *waiter)
{
	evd_poll(waiter->evd);
}

static bool wait_satisfied(struct waiter *waiter)
{
	const struct evd *evd = waiter->evd;

	return evd->wait_ended || (evd->notified && evd_count(evd) >= evd->threshold);
}

static void wait_leave(struct waiter *waiter)
{
	waiter->evd->threshold = 0;
}

/* The EVD may get another lock meanwhile, or be freed. *held is the one to release. */
static DAT_RETURN wait_blocking(struct evd *evd, struct lock **held, DAT_TIMEOUT timeout,
				uint32_t threshold)
{
	struct waiter waiter = {
		.ia = evd->obj.ia,
		.evd = evd,
		.lock = evd->lock,
		.waiters = &evd->waiters,
		.for_completions = evd_takes_completions(evd),
		.poll = wait_poll,
		.satisfied = wait_satisfied,
		.leave = wait_leave,
	};

	evd->counters[DCNT_EVD_WAIT_BLOCKED]++;
	evd->threshold = threshold;
	evd->notified = false;
	evd->wait_ended = false;

	const DAT_RETURN ret = waiter_run(&waiter, timeout);

	*held = waiter.lock;
	if (ret != DAT_SUCCESS)
		return ret;
	if (evd->wait_ended)
		return BAD_STATE(EVD_UNWAITABLE);
	evd->counters[DCNT_EVD_WAIT_NOTIFY]++;
	return DAT_SUCCESS;
}

static DAT_RETURN wait_locked(struct evd *evd, struct lock **held, DAT_TIMEOUT timeout,
			      DAT_COUNT threshold, DAT_EVENT *out, DAT_COUNT *nmore)
{
	DAT_RETURN ret = DAT_SUCCESS;

	if (!object_alive(&evd->obj))
		return BAD_HANDLE_AT(1);
	if (threshold < 1 || (uint32_t)threshold > evd->length)
		return BAD_ARGUMENT(3);
	if (!out)
		return BAD_ARGUMENT(4);
	if (!nmore)
		return BAD_ARGUMENT(5);
	if (evd->threshold)
		return BAD_STATE(EVD_WAITER);
	if (evd->unwaitable)
		return BAD_STATE(EVD_UNWAITABLE);
	if (threshold > 1 && evd->solicited_streams)
		return BAD_STATE(EVD_CONFIG_SOLICITED);
	if (threshold > 1 && evd->unsignalled_streams)
		return BAD_STATE(EVD_CONFIG_NOTIFY);

	evd->counters[DCNT_EVD_WAIT]++;
	if (evd_count(evd) < (uint32_t)threshold) {
		/* What this finds has a direct waiter, and so must not trigger the CNO. */
		evd->threshold = (uint32_t)threshold;
		evd_poll(evd);
		evd->threshold = 0;
	}
	if (evd_count(evd) < (uint32_t)threshold)
		ret = timeout ? wait_blocking(evd, held, timeout, (uint32_t)threshold)
			      : DAT_ERROR(DAT_TIMEOUT_EXPIRED, DAT_NO_SUBTYPE);
	if (ret == DAT_SUCCESS)
		evd_pop(evd, out);
	if (DAT_GET_TYPE(ret) != DAT_ABORT)
		*nmore = (DAT_COUNT)evd_count(evd);
	return ret;
}

DAT_RETURN evd_wait(DAT_EVD_HANDLE evd_handle, DAT_TIMEOUT timeout, DAT_COUNT threshold,
		    DAT_EVENT *out, DAT_COUNT *nmore)
{
	struct evd *evd = evd_handle;

	if (!object_is(evd_handle, DAT_HANDLE_TYPE_EVD))
		return BAD_HANDLE_AT(1);

	struct lock *lock = lock_follow(&evd->lock);
	const DAT_RETURN ret = wait_locked(evd, &lock, timeout, threshold, out, nmore);

	lock_release(lock);
	return ret;
}
