/* SPDX-License-Identifier: BSD-2-Clause */
/* What the rest of the provider sees of the shared-memory link. */
#ifndef DAPL_SOFT_SHM_SHM_H
#define DAPL_SOFT_SHM_SHM_H

#include "dapl/ip/ip.h"

struct region;
struct soft_ia;

struct shm_ia {
	struct lock exposures_lock; /* see exposure.c */
	struct list stuck;	    /* closed channels whose peers are still inside a copy */
	bool places_tails;
	void *canary; /* see direct.c; NULL until it is needed */
};

void shm_ia_init(struct soft_ia *sia);
void shm_ia_fini(struct soft_ia *sia);
/* False if it cannot, which leaves the peers on this host to TCP. */
bool shm_listen(struct listener *listener, struct sp *sp, const union address *local);
/* False, with nothing done, unless the peer can be reached in this way. */
bool shm_connect(struct ep *ep);
/*
 * Ends the peers' own access to a region whose key has gone. False if one is stuck inside a copy.
 */
bool shm_revoke(struct region *region);

#endif
