/* SPDX-License-Identifier: BSD-2-Clause */
/* What the rest of the provider sees of the shared-memory link. */
#ifndef DAPL_SOFT_SHM_SHM_H
#define DAPL_SOFT_SHM_SHM_H

#include "dapl/ip/ip.h"
#include "dapl/os/files.h"

struct origin;
struct region;
struct soft_ia;

/* See sources.c. */
struct presence {
	_Atomic uint32_t *word; /* NULL until it is needed */
	struct source source;
};

struct shm_ia {
	struct lock exposures_lock; /* see exposure.c */
	struct list stuck;	    /* closed channels whose peers are still inside a copy */
	bool places_tails;
	void *canary;			  /* see direct.c; NULL until it is needed */
	_Atomic uint32_t lent, borrowers; /* see room.c */
	struct list files;
	unsigned file_count;
	struct presence presence;
};

void shm_ia_init(struct soft_ia *sia);
void shm_ia_fini(struct soft_ia *sia);
/* Returns 0 or an errno. */
int shm_listen(struct listener *listener, struct sp *sp, const union address *local);
/* Uses TCP unless the peer can share memory. */
DAT_RETURN shm_connect(struct ep *ep);
/*
 * Ends the peers' own access to a region whose key has gone. False if one is stuck inside a copy.
 */
bool shm_revoke(struct region *region);
/* False if the peer of a channel that this EP, or any, has had is stuck in mapped memory. */
bool shm_fence_closed(struct soft_ia *sia, const struct ep *ep);
/* Gives the region a source, if peers can map it. Returns the set of its file's enum risk. */
unsigned shm_offer(struct soft_ia *sia, struct region *region, const struct origin *origin);
void shm_end_offer(struct soft_ia *sia, const struct region *region);

#endif
