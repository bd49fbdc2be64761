// SPDX-License-Identifier: BSD-2-Clause
/*
 * The CQs of an EVD that takes completions, and the QPs that feed them.
 *
 * An overflow is fatal to a CQ, so each queue first claims room for all that it can complete. The
 * CQ grows for that or, where the device cannot do so, the EVD gets another.
 */
#include <errno.h>
#include <stdlib.h>

#include "dapl/verbs/verbs.h"

enum {
	/* The EVD's length is a guess at the need. Even the least holds a default EP. */
	FIRST_CQ_LEAST = 1023,
	FIRST_CQ_MOST = 65535,
	/* Broadcom may spin for 100 ms in a resize, and each further CQ is one more to poll. */
	RESIZE_FACTOR = 4,
	NEXT_CQ_FACTOR = 16,
	QP_BUCKETS = 256,
};

static struct verbs_ia *ia_of(const struct verbs_evd *vevd)
{
	return verbs_ia(vevd->evd.obj.ia);
}

static int within_limit(const struct verbs_evd *vevd, uint64_t entries)
{
	return (int)MIN(entries, ia_of(vevd)->max_cq_entries);
}

static bool cq_open(struct cq *cq, struct verbs_evd *vevd, uint64_t entries)
{
	cq->vevd = vevd;
	cq->handle = ibv_create_cq(ia_of(vevd)->context, within_limit(vevd, entries), cq,
				   vevd->channel, 0);
	return cq->handle != NULL;
}

static void release(struct verbs_evd *vevd)
{
	while (vevd->first.next) {
		struct cq *cq = vevd->first.next;

		vevd->first.next = cq->next;
		ibv_destroy_cq(cq->handle);
		free(cq);
	}
	if (vevd->first.handle)
		ibv_destroy_cq(vevd->first.handle);
	if (vevd->channel) {
		fd_disown(vevd->channel->fd);
		ibv_destroy_comp_channel(vevd->channel);
	}
	free(vevd->qps);
}

DAT_RETURN cq_create(struct evd *evd)
{
	struct verbs_evd *vevd = verbs_evd(evd);
	const uint32_t entries = MIN(MAX(evd->length, FIRST_CQ_LEAST), FIRST_CQ_MOST);

	vevd->poll_cq = ia_of(vevd)->data_path.poll_cq;
	vevd->qps = calloc(QP_BUCKETS, sizeof(struct qp_entry *));

	int error = vevd->qps ? channel_open(vevd) : ENOMEM;

	if (!error && cq_open(&vevd->first, vevd, entries))
		return DAT_SUCCESS;
	if (!error) {
		error = errno;
		poller_remove(vevd->poller, &vevd->watch);
	}
	release(vevd);
	return system_failure(error, "make a completion queue of %u entries", entries);
}

void cq_destroy(struct evd *evd)
{
	struct verbs_evd *vevd = verbs_evd(evd);

	poller_remove(vevd->poller, &vevd->watch);
	if (!evd->obj.holds)
		release(vevd);
}

/* Only the first CQ is polled on the short way through a dequeue, and nothing is screened there. */
static void note_change(struct verbs_evd *vevd)
{
	bool indirect = vevd->screened_qps;

	for (const struct cq *cq = vevd->first.next; cq; cq = cq->next)
		indirect |= cq->claimed > 0;
	evd_set_indirect(&vevd->evd, INDIRECT_TRANSPORT, indirect);
	channel_arm_and_drain(vevd);
}

static bool has_room(const struct cq *cq, uint32_t entries)
{
	return cq->claimed + entries <= (uint64_t)cq->handle->cqe;
}

/* No flag says whether a device can. */
static bool grow(struct cq *cq, uint32_t entries)
{
	const uint64_t now = (uint64_t)cq->handle->cqe;
	const int wanted = within_limit(cq->vevd, MAX(cq->claimed + entries, RESIZE_FACTOR * now));

	if (wanted > cq->handle->cqe) {
		cq_drain(&cq->vevd->evd);
		ibv_resize_cq(cq->handle, wanted);
	}
	return has_room(cq, entries);
}

static struct cq *find_room(struct verbs_evd *vevd, uint32_t entries)
{
	struct cq *last = NULL;

	for (struct cq *cq = &vevd->first; cq; cq = cq->next) {
		if (has_room(cq, entries))
			return cq;
		last = cq;
	}
	if (last->claimed + entries <= ia_of(vevd)->max_cq_entries && grow(last, entries))
		return last;

	const uint64_t generous = NEXT_CQ_FACTOR * (uint64_t)last->handle->cqe;
	struct cq *cq = calloc(1, sizeof(*cq));

	if (cq && (cq_open(cq, vevd, MAX(entries, generous)) || cq_open(cq, vevd, entries)))
		return last->next = cq;
	free(cq);
	return NULL;
}

DAT_RETURN cq_claim(struct verbs_evd *vevd, uint32_t entries, struct claim *out)
{
	evd_lock(&vevd->evd);
	struct cq *cq = find_room(vevd, (uint32_t)within_limit(vevd, entries));
	const int error = errno;

	if (cq) {
		cq->claimed += entries;
		note_change(vevd);
	}
	evd_unlock(&vevd->evd);
	if (!cq)
		return system_failure(error, "make a completion queue of %u entries", entries);
	object_hold(&vevd->evd.obj);
	*out = (struct claim){ cq, entries };
	return DAT_SUCCESS;
}

void cq_change_claim(struct claim *claim, uint32_t entries)
{
	struct cq *cq = claim->cq;

	evd_lock(&cq->vevd->evd);
	if (entries > claim->entries && !has_room(cq, entries - claim->entries))
		grow(cq, entries - claim->entries);
	cq->claimed = cq->claimed - claim->entries + entries;
	claim->entries = entries;
	note_change(cq->vevd);
	evd_unlock(&cq->vevd->evd);
}

void cq_unclaim(struct claim *claim)
{
	struct verbs_evd *vevd = claim->cq->vevd;

	cq_change_claim(claim, 0);
	if (!object_release(&vevd->evd.obj))
		return;
	release(vevd);
	object_free(&vevd->evd.obj, DAT_HANDLE_TYPE_EVD);
}

static struct qp_entry **bucket_of(const struct verbs_evd *vevd, uint32_t number)
{
	return &vevd->qps[number % QP_BUCKETS];
}

struct qp_entry *cq_find_qp(const struct verbs_evd *vevd, uint32_t number)
{
	struct qp_entry *entry = *bucket_of(vevd, number);

	while (entry && entry->number != number)
		entry = entry->next;
	return entry;
}

void cq_add_qp(struct verbs_evd *vevd, struct qp_entry *entry)
{
	evd_lock(&vevd->evd);
	entry->next = *bucket_of(vevd, entry->number);
	*bucket_of(vevd, entry->number) = entry;
	evd_unlock(&vevd->evd);
}

void cq_orphan_qp(struct verbs_evd *vevd, const struct qp_entry *entry)
{
	evd_lock(&vevd->evd);
	cq_drain(&vevd->evd);
	/* Both of the QP's sides at once, if they share the EVD. */
	for (struct qp_entry *at = *bucket_of(vevd, entry->number); at; at = at->next) {
		if (at->number == entry->number && !at->orphaned) {
			at->orphaned = true;
			vevd->screened_qps++;
		}
	}
	note_change(vevd);
	evd_unlock(&vevd->evd);
}

void cq_remove_qp(struct verbs_evd *vevd, struct qp_entry *entry)
{
	struct qp_entry **link = bucket_of(vevd, entry->number);

	evd_lock(&vevd->evd);
	cq_drain(&vevd->evd);
	while (*link != entry)
		link = &(*link)->next;
	*link = entry->next;
	vevd->screened_qps -= entry->orphaned;
	note_change(vevd);
	evd_unlock(&vevd->evd);
}

void cq_screen(struct verbs_evd *vevd, int change)
{
	evd_lock(&vevd->evd);
	vevd->screened_qps += (unsigned)change;
	note_change(vevd);
	evd_unlock(&vevd->evd);
}
