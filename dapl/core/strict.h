/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The option strict=on. By default an IA lets pass some calls that the specification forbids,
 * because programs built for DAPL make them. A strict one refuses them, and logs the rule.
 */
#ifndef DAPL_CORE_STRICT_H
#define DAPL_CORE_STRICT_H

#include "dapl/core/post.h"

extern const char *const off_on[];

/* For every transport's table of options. */
#define STRICT_OPTION                                                       \
	{                                                                   \
		"strict", offsetof(struct ia, strict), false, 0, 0, off_on, \
		{                                                           \
			NULL                                                \
		}                                                           \
	}

/* Before a post on a strict IA. */
DAT_RETURN strict_check(DAT_EP_HANDLE ep_handle, const struct request *request);
DAT_RETURN strict_check_shared(DAT_SRQ_HANDLE srq_handle, const struct request *request);
/* Makes a read of an empty remote buffer an empty one. */
void strict_trim(struct ep *ep, struct request *request);

/*
 * Whether a query may go on with that mask, of which `all` has the bits that mean something.
 * By default any will do, as programs pass other objects' masks.
 */
bool strict_allows_mask(const struct ia *ia, uint64_t mask, uint64_t all);

/* How many reads to offer a peer. DAPL's programs read from EPs that declared none. */
static inline DAT_COUNT ep_reads_offered(const struct ep *ep)
{
	return MAX(ep->attr.max_rdma_read_in, ep_ia(ep)->strict ? 0 : 1);
}

/* How many reads a QP should serve. DAPL's ucm ignores the offer, so by default all that it can. */
static inline DAT_COUNT ep_reads_served(const struct ep *ep)
{
	const struct ia *ia = ep_ia(ep);

	return ia->strict ? ep->attr.max_rdma_read_in : ia->attr.max_rdma_read_per_ep_in;
}

#endif
