/* SPDX-License-Identifier: BSD-2-Clause */
/* The one choice of how a fragment moves in shared memory. */
#ifndef DAPL_SOFT_SHM_METHOD_H
#define DAPL_SOFT_SHM_METHOD_H

#include "dapl/soft/fragment.h"
#include "dapl/soft/shm/segment.h"
#include "dat/common/util.h"

enum {
	/* Up to this size a request is sent from within the post, and its room comes back lazily.
	 */
	SMALL_MAX = 8 << 10,
	/* Below this, two calls and the exchange around them cost more than a second copy. */
	RENDEZVOUS_MIN = 128 << 10,
	/* An engine's lock is held for the length of a cross-memory call. */
	COPY_MAX = 4 << 20,
};

/* In the order in which they are given up. */
enum method {
	METHOD_MAPPED,	     /* the initiator does it all, by its own loads and stores */
	METHOD_CROSS_MEMORY, /* the same, by one system call */
	METHOD_RENDEZVOUS,   /* each end copies a half, by such a call */
	METHOD_RING,	     /* copied in and out, in chunks */
	METHOD_INLINE,	     /* in the cell itself */
};

/* What the two ends can do. */
struct means {
	bool can_copy;
	bool peer_takes_rendezvous;
	uint32_t peer_interest; /* a set of enum interest; empty while it polls this link */
	bool has_mapped_key;
};

/* The best method from `first` on. If one turns out not to work, the caller asks again from the
 * next. */
static ALWAYS_INLINE enum method method_choose(const struct fragment *fragment, struct means means,
					       enum method first)
{
	const uint32_t bytes =
		fragment->verb == VERB_READ ? fragment->read.length : fragment->length;
	const bool is_whole_copy =
		(fragment->verb == VERB_WRITE && fragment->last) || fragment->verb == VERB_READ;
	/* A peer that polls other links would soon come, and take its half of a large copy. */
	const bool peer_is_away =
		means.peer_interest &&
		!((means.peer_interest & INTEREST_WHILE_POLLING) && bytes >= RENDEZVOUS_MIN);

	if (first <= METHOD_MAPPED && is_rdma(fragment) && means.has_mapped_key)
		return METHOD_MAPPED;
	if (first <= METHOD_CROSS_MEMORY && is_whole_copy && bytes && bytes <= COPY_MAX &&
	    means.can_copy && peer_is_away)
		return METHOD_CROSS_MEMORY;
	if (first <= METHOD_RENDEZVOUS && fragment->length >= RENDEZVOUS_MIN &&
	    means.peer_takes_rendezvous)
		return METHOD_RENDEZVOUS;
	return fragment->length <= CELL_BODY ? METHOD_INLINE : METHOD_RING;
}

#endif
