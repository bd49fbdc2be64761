// SPDX-License-Identifier: BSD-2-Clause
/* The links in memory that an engine polls, and the arming of those that it stops polling. */
#include "dapl/soft/engine/state.h"

void active_add(struct engine *engine, struct link *link)
{
	link->polling.moved_at = engine->rounds;
	if (list_linked(&link->polling.active))
		return;
	list_append(&engine->active, &link->polling.active);
	engine->active_count++;
}

void active_remove(struct engine *engine, struct link *link)
{
	engine->active_count -= list_linked(&link->polling.active);
	list_remove(&link->polling.active);
}

/*
 * Arms the link and looks again. Returns when the next look is due: at once if that found
 * something. A peer that uses no fence may have missed the arming while its own store was on its
 * way, so there is one more look when that has settled.
 */
static int64_t arm_and_look(struct engine *engine, struct link *link, enum arming arming)
{
	struct polling *polling = &link->polling;

	if (link->ops->arm(link, arming))
		polling->settles_at = arming_settles(clock_now());
	else if (polling->settles_at && clock_now() >= polling->settles_at)
		polling->settles_at = 0;
	if (!link->ops->receive(link))
		return polling->settles_at ? polling->settles_at : NEVER;
	polling->moved_at = engine->rounds;
	return 0;
}

static bool only_polls_need_receipts(const struct link *link)
{
	const struct work_queue *requests = &link->ep->requests;

	return link->life.state == LIFE_OPEN && link->sent == queue_tail(requests) &&
	       !(requests->evd && requests->evd->cno);
}

int64_t active_arm(struct engine *engine)
{
	const bool keeps = sleeper_keeps_links(engine->active_count);
	const bool spares_thread =
		keeps && timer_running(&engine->lull) && list_empty(&engine->sleepers);
	int64_t earliest = NEVER;

	list_for_each(struct link, link, &engine->active, polling.active) {
		const int64_t due = arm_and_look(engine, link,
						 spares_thread && only_polls_need_receipts(link)
							 ? ARM_BUT_FOR_RECEIPTS
							 : ARM_FOR_SLEEP);

		if (due == NEVER && !keeps)
			active_remove(engine, link);
		earliest = MIN(earliest, due);
	}
	if (earliest == NEVER)
		return NEVER;

	const int64_t left = earliest - clock_now();

	return MAX(left, 0);
}

void active_disarm(struct engine *engine)
{
	list_for_each(struct link, link, &engine->active, polling.active)
		link->ops->arm(link, ARM_NOT);
}

void active_sweep(struct engine *engine)
{
	const uint32_t idle_polls = idle_polls_to_arm(engine->active_count);

	list_for_each(struct link, link, &engine->active, polling.active)
		if (engine->rounds - link->polling.moved_at >= idle_polls &&
		    arm_and_look(engine, link, ARM_WHILE_POLLING) == NEVER)
			active_remove(engine, link);
}
