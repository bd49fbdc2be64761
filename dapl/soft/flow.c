// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/soft.h"

enum {
	WIDENING = WINDOW_MAX - WINDOW_MIN
};

void flow_init(struct flow *flow)
{
	flow->peer_window = UINT64_MAX;
}

static bool widen(struct link *link, size_t share_of_pool)
{
	size_t used = link->sia->holding;

	do
		if (link->flow.window == WINDOW_MAX || used + WIDENING > share_of_pool)
			return false;
	while (!atomic_compare_exchange_weak(&link->sia->holding, &used, used + WIDENING));
	link->flow.window = WINDOW_MAX;
	return true;
}

/* Half of the pool is kept for links that turn out to need it. */
void flow_open(struct link *link)
{
	link->flow.paced = true;
	link->flow.peer_window = WINDOW_MIN;
	link->flow.window = WINDOW_MIN;
	widen(link, HOLDING_POOL / 2);
}

void flow_close(struct link *link)
{
	if (link->flow.window == WINDOW_MAX)
		link->sia->holding -= WIDENING;
	link->flow.window = 0;
}

void flow_set_peer_window(struct flow *flow, uint64_t window)
{
	flow->peer_window = MAX(window, WINDOW_MIN);
}

void flow_confirm(struct link *link, uint64_t position)
{
	link->flow.confirmed = MAX(link->flow.confirmed, MIN(position, link->cursor.flow.emitted));
}

void flow_queue_notice(struct link *link, enum notice kind)
{
	if (link->flow.paced)
		link->flow.notices[kind] = (uint8_t)(link->cursor.flow.notices[kind] + 1);
}

struct fragment flow_next_notice(const struct flow *flow, struct flow_cursor *cursor)
{
	enum notice kind = 0;

	while (kind < QUEUED_NOTICES - 1 && cursor->notices[kind] == flow->notices[kind])
		kind++;
	cursor->notices[kind] = flow->notices[kind];
	return notice_of(kind, kind == NOTICE_WINDOW ? flow->window : flow->acted);
}

struct fragment flow_next_ask(const struct flow *flow, struct flow_cursor *cursor)
{
	cursor->blocked = flow_exposure(flow, cursor) >= flow->peer_window;
	cursor->asked_at = cursor->emitted;
	cursor->asks++;
	return notice_of(NOTICE_ASK, cursor->blocked);
}

void flow_review(struct link *link)
{
	struct flow *flow = &link->flow;

	if (flow->owes_report && flow->held <= flow->window - flow->window / 4) {
		flow->owes_report = false;
		flow_queue_notice(link, NOTICE_REPORT);
	}
}

static void hear_ask(struct link *link, bool blocked)
{
	if (widen(link, HOLDING_POOL))
		flow_queue_notice(link, NOTICE_WINDOW);
	link->flow.owes_report = blocked;
	if (blocked)
		flow_review(link);
	else
		flow_queue_notice(link, NOTICE_REPORT);
}

void flow_hear(struct link *link, const struct fragment *notice)
{
	struct flow *flow = &link->flow;

	switch (notice->key) {
	case NOTICE_WINDOW:
		flow_set_peer_window(flow, notice->address);
		break;
	case NOTICE_HELLO:
		link_agree(link, MAX((uint32_t)(notice->address >> HELLO_VERSION_SHIFT),
				     VERSION_NOTICES));
		flow_set_peer_window(flow, (uint32_t)notice->address);
		break;
	case NOTICE_ASK:
		hear_ask(link, notice->address);
		break;
	case NOTICE_REPORT:
	case NOTICE_ACTED:
		if (notice->key == NOTICE_REPORT)
			flow->reports = link->cursor.flow.asks;
		flow_confirm(link, notice->address);
		outbound_settle(link);
		life_review(link);
		break;
	default:
		life_hear(link, notice);
	}
}
