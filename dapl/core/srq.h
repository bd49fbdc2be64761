/* SPDX-License-Identifier: BSD-2-Clause */
/* A shared receive queue. The transport keeps the buffers; the core has the rules. */
#ifndef DAPL_CORE_SRQ_H
#define DAPL_CORE_SRQ_H

#include "dapl/core/post.h"

/* DAT gives watermarks reasons but no event number of their own. */
#define WATERMARK_EVENT DAT_ASYNC_ERROR_PROVIDER_INTERNAL_ERROR
#define SRQ_IS_FULL DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_SRQ)

struct srq {
	struct object obj;
	struct pz *pz;
	uint32_t max_segments;
	atomic_uint uncollected; /* buffers whose completions are still on an EVD */

	struct lock *_Atomic lock; /* the IA's, or one from transport.share_lock() */

	/* Under that lock, and but for armed, changed under the IA's too. */
	uint32_t depth; /* changed by transport.srq_resize(), under its own lock too */
	uint32_t low_watermark;
	bool armed;
	bool failed;
	struct list eps;
};

void srq_destroy(struct srq *srq);
/* Under the SRQ's lock: the available buffers have fallen below the watermark. */
void srq_fire_watermark(struct srq *srq);

/* Under the lock of the EP's receive EVD; the EP may be gone. */
void srq_completion_collected(struct ep *ep, uint32_t ep_serial);
/* Stops counting the completions on the EP's present receive EVD. */
void srq_forget_uncollected(struct ep *ep);

static inline DAT_RETURN srq_post_check(const struct srq *srq, DAT_COUNT count,
					const DAT_LMR_TRIPLET *segments)
{
	if (unlikely(!object_alive(&srq->obj)))
		return BAD_HANDLE(SRQ);
	if (unlikely((uint32_t)count > srq->max_segments))
		return BAD_ARGUMENT(2);
	return unlikely(count && !segments) ? BAD_ARGUMENT(3) : DAT_SUCCESS;
}

#endif
