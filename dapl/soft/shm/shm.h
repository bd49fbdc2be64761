/* SPDX-License-Identifier: BSD-2-Clause */
/* What the rest of the provider sees of the shared-memory link. */
#ifndef DAPL_SOFT_SHM_SHM_H
#define DAPL_SOFT_SHM_SHM_H

#include "dapl/ip/ip.h"

struct region;
struct soft_ia;

struct shm_ia {
	struct list granting; /* links whose peers may copy to or from our memory themselves */
	bool places_tails;
	void *canary; /* see direct.c; NULL until it is needed */
};

void shm_ia_init(struct soft_ia *sia);
void shm_ia_fini(struct soft_ia *sia);
/* False if it cannot, which leaves the peers on this host to TCP. */
bool shm_listen(struct listener *listener, struct sp *sp, const union address *local);
/* False, with nothing done, unless the peer can be reached in this way. */
bool shm_connect(struct ep *ep);
/* Ends the peers' own access to a region. False if one of them is stuck in the middle of a copy. */
bool shm_revoke(struct soft_ia *sia, const struct region *region);

#endif
