// SPDX-License-Identifier: BSD-2-Clause
/*
 * Work that waits for room on the device. An EP may be deeper than a QP with that many segments
 * can be, or than the largest CQ. The IA's thread then passes its work on as earlier work
 * completes.
 *
 * A fence waits here too on Soft-RoCE. When that sends a fenced request again, it waits for every
 * read that it has begun, even for later ones, and so for ever.
 */
#include "dapl/verbs/verbs.h"

static bool fences_stall(const struct verbs_ep *vep)
{
	return verbs_ia(ep_ia(&vep->ep))->driver->quirks & FENCE_STALLS_RETRIES;
}

static bool follows_a_fetch(const struct work_queue *queue, const struct work *work)
{
	for (uint32_t position = queue_head(queue); queue_at(queue, position) != work; position++)
		if (op_traits[queue_at(queue, position)->op].fetches)
			return true;
	return false;
}

bool needs_device_fence(const struct verbs_ep *vep, const struct work *work)
{
	return (work->flags & FENCE_FLAGS) &&
	       (!fences_stall(vep) || follows_a_fetch(&vep->ep.requests, work));
}

static bool waits_for_fetches(const struct verbs_ep *vep, const struct work *work)
{
	return work->op != OP_RECEIVE && fences_stall(vep) && needs_device_fence(vep, work);
}

static bool is_full(const struct work_queue *queue, const struct device_queue *device)
{
	return device->backlog || queue_count(queue) >= device->room;
}

bool backlog_takes(const struct verbs_ep *vep, const struct work *work)
{
	if (work->op == OP_RECEIVE)
		return is_full(&vep->ep.receives, &vep->receives);
	return is_full(&vep->ep.requests, &vep->requests) || waits_for_fetches(vep, work);
}

void backlog_gate(const struct work_queue *queue, struct device_queue *device)
{
	device->open_room =
		device->backlog || device->datagrams ? 0 : MIN(device->room, queue->open_depth);
}

/* A completion must reach the thread, even if nobody dequeues. */
static void set_screened(const struct work_queue *queue, struct device_queue *device, bool screened)
{
	if (screened == device->screened)
		return;
	device->screened = screened;
	cq_screen(verbs_evd(queue->evd), screened ? 1 : -1);
	evd_add_urgency(queue->evd, screened ? 1 : -1);
}

static int feed(struct verbs_ep *vep, struct work_queue *queue, struct device_queue *device,
		bool past_fences)
{
	int error = 0;

	while (!error && device->backlog && queue_count(queue) - device->backlog < device->room) {
		struct work *work = queue_at(queue, queue_tail(queue) - device->backlog);

		if (!past_fences && waits_for_fetches(vep, work))
			break;
		error = post_kept(vep, work);
		device->backlog -= !error;
	}
	backlog_gate(queue, device);
	return error;
}

/* The thread meets a refusal again, and deals with it. */
bool backlog_makes_way(struct verbs_ep *vep)
{
	feed(vep, &vep->ep.requests, &vep->requests, true);
	return !is_full(&vep->ep.requests, &vep->requests);
}

static void serve_queue(struct verbs_ep *vep, struct work_queue *queue, struct device_queue *device)
{
	if (device->backlog) {
		/* First, or a completion could slip by between the feed and the screen. */
		set_screened(queue, device, true);
		/* A poll calls for us before it takes its work off the queue, so let it end. */
		evd_lock(queue->evd);
		evd_unlock(queue->evd);
	}

	const int error = feed(vep, queue, device, false);

	if (error && post_failure(vep, error) != DAT_SUCCESS)
		ep_fail_later(&vep->ep, "the device refused work that had waited for room");
	if (!device->backlog)
		set_screened(queue, device, false);
}

static void serve(struct task *task)
{
	struct verbs_ep *vep = container_of(task, struct verbs_ep, backlog_task);

	ep_lock_queues(&vep->ep);
	serve_queue(vep, &vep->ep.requests, &vep->requests);
	serve_queue(vep, &vep->ep.receives, &vep->receives);
	ep_unlock_queues(&vep->ep);
}

void backlog_note_room(struct verbs_ep *vep)
{
	if (vep->requests.backlog || vep->receives.backlog || vep->requests.screened)
		thread_defer(ep_ia(&vep->ep), &vep->backlog_task, serve);
}

void backlog_add(struct verbs_ep *vep, struct device_queue *device)
{
	device->open_room = 0;
	if (!device->backlog++)
		backlog_note_room(vep);
}

/* The receives that were posted before there was a QP are its first backlog. */
int backlog_start(struct verbs_ep *vep)
{
	vep->receives.backlog = queue_count(&vep->ep.receives);

	const int error = feed(vep, &vep->ep.receives, &vep->receives, false);

	backlog_note_room(vep);
	return error;
}

static void cancel_queue(const struct work_queue *queue, struct device_queue *device)
{
	device->backlog = 0;
	device->open_room = 0;
	set_screened(queue, device, false);
}

void backlog_cancel(struct verbs_ep *vep)
{
	cancel_queue(&vep->ep.requests, &vep->requests);
	cancel_queue(&vep->ep.receives, &vep->receives);
	thread_cancel(ep_ia(&vep->ep), &vep->backlog_task);
}
