// SPDX-License-Identifier: BSD-2-Clause
/*
 * A CQ and its completion channel, for each EVD that takes completions.
 *
 * The IA's thread keeps every CQ armed for errors, so that a connection breaks even while nobody
 * dequeues. A waiter borrows the channel from it, and is woken by the device itself.
 */
#include <errno.h>
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

enum {
	SMALLEST_CQ = 63,
	SMALLEST_FIXED_CQ = 4096
};

static struct verbs_cno *verbs_cno(struct cno *cno)
{
	return container_of(cno, struct verbs_cno, cno);
}

/* Room for all that can complete, as overflowing a CQ is fatal; within what the device allows. */
static uint32_t entries_wanted(const struct verbs_evd *vevd)
{
	const uint64_t wanted = MAX(vevd->evd.length, vevd->queue_entries + vevd->srq_entries);

	return (uint32_t)MIN(wanted, verbs_ia(vevd->evd.obj.ia)->max_cq_entries);
}

static enum arming arming_wanted(const struct verbs_evd *vevd)
{
	const struct evd *evd = &vevd->evd;
	/* Then the thread moves completions to the EVD's own queue as they come. */
	const bool too_small = MAX(evd->length, entries_wanted(vevd)) > (uint32_t)vevd->cq->cqe;
	const bool solicited_only = evd->streams && evd->solicited_streams == evd->streams;

	if (evd->urgency || too_small || ((vevd->lent || evd->cno) && !solicited_only))
		return ARMED_FOR_ALL;
	return ARMED_FOR_ERRORS_AND_SOLICITED;
}

static void arm_and_drain(struct verbs_evd *vevd)
{
	const enum arming wanted = arming_wanted(vevd);

	if (vevd->arming < wanted) {
		ibv_req_notify_cq(vevd->cq, wanted == ARMED_FOR_ERRORS_AND_SOLICITED);
		vevd->arming = wanted;
	}
	cq_drain(&vevd->evd);
}

/* For a channel that has become readable. False if it has failed for good. */
static bool service(struct verbs_evd *vevd)
{
	struct evd *evd = &vevd->evd;
	struct ibv_cq *cq;
	void *context;

	if (ibv_get_cq_event(vevd->channel, &cq, &context))
		return errno == EAGAIN || errno == EINTR;
	ibv_ack_cq_events(cq, 1);
	vevd->arming = UNARMED;
	arm_and_drain(vevd);
	/* A completion does not say whether it was solicited; only the event does. */
	if (evd->solicited_streams && evd_count(evd))
		evd_notify(evd);
	return true;
}

static void channel_ready(struct watch *watch, uint32_t events)
{
	struct verbs_evd *vevd = container_of(watch, struct verbs_evd, watch);

	(void)events;
	evd_lock(&vevd->evd);
	if (!service(vevd)) {
		poller_remove(vevd->poller, watch);
		vevd->channel_failed = true;
	}
	evd_unlock(&vevd->evd);
}

static void release(struct verbs_evd *vevd)
{
	if (vevd->cq)
		ibv_destroy_cq(vevd->cq);
	ibv_destroy_comp_channel(vevd->channel);
	free(vevd->srq_eps);
}

DAT_RETURN cq_create(struct evd *evd)
{
	struct verbs_ia *via = verbs_ia(evd->obj.ia);
	struct verbs_evd *vevd = verbs_evd(evd);
	const uint32_t generous =
		via->can_resize_cq ? SMALLEST_CQ : MAX(2 * evd->length, SMALLEST_FIXED_CQ);
	const uint32_t entries = MIN(MAX(evd->length, generous), via->max_cq_entries);
	int error;

	vevd->channel = ibv_create_comp_channel(via->context);
	if (!vevd->channel)
		return system_failure(errno, "make a completion channel");
	vevd->watch = (struct watch){ vevd->channel->fd, channel_ready };
	vevd->poller = &via->ia.poller;
	vevd->cq = ibv_create_cq(via->context, (int)entries, evd, vevd->channel, 0);
	if (!vevd->cq || fd_set_nonblocking(vevd->watch.fd))
		error = errno;
	else
		error = poller_add(vevd->poller, &vevd->watch, EPOLLIN);
	if (!error)
		return DAT_SUCCESS; /* armed once a QP feeds it */
	release(vevd);
	return system_failure(error, "make a completion queue of %u entries", entries);
}

void cq_destroy(struct evd *evd)
{
	struct verbs_evd *vevd = verbs_evd(evd);

	cm_reap_orphans(verbs_ia(evd->obj.ia));
	poller_remove(vevd->poller, &vevd->watch);
	release(vevd);
}

DAT_RETURN cq_adjust(struct evd *evd)
{
	struct verbs_ia *via = verbs_ia(evd->obj.ia);
	struct verbs_evd *vevd = verbs_evd(evd);
	struct poller *poller = evd->cno ? &verbs_cno(evd->cno)->channels.poller : &via->ia.poller;
	const uint32_t entries = entries_wanted(vevd);

	if (poller != vevd->poller) {
		const int error = poller_add(poller, &vevd->watch, vevd->lent ? 0 : EPOLLIN);

		if (error)
			return system_failure(error, "attach an EVD to a CNO");
		poller_remove(vevd->poller, &vevd->watch);
		vevd->poller = poller;
	}
	if (entries > (uint32_t)vevd->cq->cqe && via->can_resize_cq) {
		cq_drain(evd);
		ibv_resize_cq(vevd->cq, (int)MIN(MAX(entries, 2 * (uint32_t)vevd->cq->cqe),
						 via->max_cq_entries));
	}
	if (vevd->queue_entries || vevd->srq_entries)
		arm_and_drain(vevd);
	return DAT_SUCCESS;
}

void cno_poller_dispatch(struct cno *cno)
{
	poller_dispatch(&verbs_cno(cno)->channels.poller);
}

DAT_RETURN cno_poller_create(struct cno *cno)
{
	const int error = nested_poller_init(&verbs_cno(cno)->channels, &cno->obj.ia->poller);

	return error ? system_failure(error, "make a CNO") : DAT_SUCCESS;
}

void cno_poller_destroy(struct cno *cno)
{
	nested_poller_fini(&verbs_cno(cno)->channels, &cno->obj.ia->poller);
}

int channel_borrow(struct waiter *waiter)
{
	if (waiter->cno) {
		struct verbs_cno *vcno = verbs_cno(waiter->cno);

		if (!waiter->armed && !vcno->borrowers++)
			poller_change(&waiter->ia->poller, &vcno->channels.watch, 0);
		return vcno->channels.poller.fd;
	}
	if (!waiter->for_completions)
		return -1;

	struct verbs_evd *vevd = verbs_evd(waiter->evd);

	if (!vevd->lent)
		poller_change(vevd->poller, &vevd->watch, 0);
	vevd->lent = true;
	if (waiter->transport_ready && !service(vevd))
		vevd->channel_failed = true;
	arm_and_drain(vevd);
	return vevd->channel_failed ? -1 : vevd->watch.fd;
}

void channel_return(struct waiter *waiter)
{
	if (waiter->cno) {
		struct verbs_cno *vcno = verbs_cno(waiter->cno);

		if (!--vcno->borrowers)
			poller_change(&waiter->ia->poller, &vcno->channels.watch, EPOLLIN);
	} else if (waiter->for_completions) {
		struct verbs_evd *vevd = verbs_evd(waiter->evd);

		vevd->lent = false;
		if (waiter->transport_ready)
			service(vevd);
		poller_change(vevd->poller, &vevd->watch, EPOLLIN);
	}
}
