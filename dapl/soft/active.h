/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The links that are polled in memory. Any other such link is armed: its peer rings when it has
 * something, and that makes it active again. All under the IA's lock.
 */
#ifndef DAPL_SOFT_ACTIVE_H
#define DAPL_SOFT_ACTIVE_H

#include "dapl/soft/link.h"

struct active_links {
	struct list list;
	uint32_t count;
	uint32_t rounds; /* of polling, as a measure of how long a link has been idle */
};

void active_add(struct active_links *active, struct link *link);
void active_remove(struct active_links *active, struct link *link);
/* Arms them all, and looks again. True if that found something, so that there may be more. */
bool active_arm(struct active_links *active);
/* Arms and removes those that have long been idle. */
void active_sweep(struct active_links *active);

/* True if anything moved. */
static ALWAYS_INLINE bool active_poll(struct active_links *active)
{
	bool moved = false;

	active->rounds++;
	list_for_each(struct link, link, &active->list, active) {
		if (link->ops->receive(link)) {
			link->moved_at = active->rounds;
			moved = true;
		}
	}
	return moved;
}

#endif
