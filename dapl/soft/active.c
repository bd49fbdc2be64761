// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/active.h"

#include "dapl/os/barrier.h"

enum {
	/* Polling this many idle links costs less than a bell now and then would. */
	FEW_LINKS = 16,
	IDLE_ROUNDS_AMONG_FEW = 1 << 17,
	IDLE_ROUNDS_AMONG_MANY = 512,
};

void active_add(struct active_links *active, struct link *link)
{
	link->moved_at = active->rounds;
	if (list_linked(&link->active))
		return;
	list_append(&active->list, &link->active);
	active->count++;
}

void active_remove(struct active_links *active, struct link *link)
{
	active->count -= list_linked(&link->active);
	list_remove(&link->active);
}

static bool arm_idle(struct active_links *active, uint32_t idle_rounds, bool while_polling)
{
	const bool removes = while_polling || active->count > FEW_LINKS;
	bool needs_barrier = false, moved = false;

	list_for_each(struct link, link, &active->list, active)
		if (active->rounds - link->moved_at >= idle_rounds)
			needs_barrier |= link->ops->arm(link, while_polling);
	if (needs_barrier)
		barrier_in_all_processes();
	list_for_each(struct link, link, &active->list, active) {
		if (active->rounds - link->moved_at < idle_rounds)
			continue;
		if (link->ops->receive(link)) {
			link->moved_at = active->rounds;
			moved = true;
		} else if (removes) {
			active_remove(active, link);
		}
	}
	return moved;
}

bool active_arm(struct active_links *active)
{
	return arm_idle(active, 0, false);
}

void active_sweep(struct active_links *active)
{
	arm_idle(active, active->count > FEW_LINKS ? IDLE_ROUNDS_AMONG_MANY : IDLE_ROUNDS_AMONG_FEW,
		 true);
}
