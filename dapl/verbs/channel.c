// SPDX-License-Identifier: BSD-2-Clause
/*
 * The completion channel of an EVD, and the arming of its CQs.
 *
 * The IA's thread keeps every CQ armed for errors, so that a connection breaks even while nobody
 * dequeues. A waiter borrows the channel from it, and is woken by the device itself.
 */
#include <errno.h>

#include "dapl/verbs/verbs.h"

static struct verbs_cno *verbs_cno(struct cno *cno)
{
	return container_of(cno, struct verbs_cno, cno);
}

static enum arming arming_wanted(const struct cq *cq)
{
	const struct verbs_evd *vevd = cq->vevd;
	const struct evd *evd = &vevd->evd;
	/* Only an SRQ claims more than there is. The thread then empties the CQ as it fills. */
	const bool too_small = cq->claimed > (uint64_t)cq->handle->cqe;
	const bool solicited_only = evd->streams && evd->solicited_streams == evd->streams;

	if (!cq->claimed)
		return UNARMED;
	if (evd->urgency || too_small || ((vevd->lent || evd->cno) && !solicited_only))
		return ARMED_FOR_ALL;
	return ARMED_FOR_ERRORS_AND_SOLICITED;
}

void channel_arm_and_drain(struct verbs_evd *vevd)
{
	for (struct cq *cq = &vevd->first; cq; cq = cq->next) {
		const enum arming wanted = arming_wanted(cq);

		if (cq->arming < wanted) {
			ibv_req_notify_cq(cq->handle, wanted == ARMED_FOR_ERRORS_AND_SOLICITED);
			cq->arming = wanted;
		}
	}
	cq_drain(&vevd->evd);
}

/* For a channel that has become readable. False if it has failed for good. */
static bool service(struct verbs_evd *vevd)
{
	struct evd *evd = &vevd->evd;
	struct ibv_cq *handle;
	void *cq;

	if (ibv_get_cq_event(vevd->channel, &handle, &cq))
		return errno == EAGAIN || errno == EINTR;
	ibv_ack_cq_events(handle, 1);
	((struct cq *)cq)->arming = UNARMED;
	channel_arm_and_drain(vevd);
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

int channel_open(struct verbs_evd *vevd)
{
	struct verbs_ia *via = verbs_ia(vevd->evd.obj.ia);

	vevd->channel = ibv_create_comp_channel(via->context);
	if (!vevd->channel)
		return errno;
	vevd->channel->fd = fd_own(vevd->channel->fd);
	vevd->watch = (struct watch){ vevd->channel->fd, channel_ready };
	vevd->poller = &via->ia.poller;
	if (fd_set_nonblocking(vevd->watch.fd))
		return errno;
	return poller_add(vevd->poller, &vevd->watch, EPOLLIN);
}

DAT_RETURN channel_adjust(struct evd *evd)
{
	struct verbs_evd *vevd = verbs_evd(evd);
	struct poller *poller =
		evd->cno ? &verbs_cno(evd->cno)->channels.poller : &evd->obj.ia->poller;

	if (poller != vevd->poller) {
		const int error = poller_add(poller, &vevd->watch, vevd->lent ? 0 : EPOLLIN);

		if (error)
			return system_failure(error, "attach an EVD to a CNO");
		poller_remove(vevd->poller, &vevd->watch);
		vevd->poller = poller;
	}
	channel_arm_and_drain(vevd);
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
	channel_arm_and_drain(vevd);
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
