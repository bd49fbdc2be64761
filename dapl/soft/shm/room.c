// SPDX-License-Identifier: BSD-2-Clause
/*
 * How much of its ring of data a channel uses. Each begins with a little, and wraps early. One
 * that needs more borrows it from its IA, and gives it back once it is idle or has more than its
 * share. So memory follows the traffic, and not the square of the number of processes.
 */
#include <sys/mman.h>

#include "dapl/soft/shm/channel.h"

#define LOAN_POOL ((uint32_t)3 << 19)
#define REVIEW_PERIOD (500 * MILLISECONDS)

static uint32_t fair_size(const struct shm_ia *shm, uint32_t more_borrowers)
{
	return DATA_SIZE_FIRST + LOAN_POOL / MAX(shm->borrowers + more_borrowers, 1U);
}

void room_give_back(struct channel *channel)
{
	struct shm_ia *shm = &channel->link.sia->shm;

	if (channel->data_size == DATA_SIZE_FIRST)
		return;
	timer_stop(engine_timers(channel->link.engine), &channel->room_review);
	shm->lent -= channel->data_size - DATA_SIZE_FIRST;
	shm->borrowers--;
	channel->data_size = DATA_SIZE_FIRST;
}

static void review(struct timer *timer)
{
	struct channel *channel = container_of(timer, struct channel, room_review);
	const bool is_idle = channel->put.data == channel->data_at_review;
	const uintptr_t page = (uintptr_t)getpagesize();

	channel->data_at_review = channel->put.data;
	if (channel->peer->data_taken != channel->put.data ||
	    (!is_idle && channel->data_size <= fair_size(&channel->link.sia->shm, 0))) {
		timer_start(engine_timers(channel->link.engine), timer, REVIEW_PERIOD, review);
		return;
	}

	const uintptr_t start = (uintptr_t)channel->out_data + DATA_SIZE_FIRST + page - 1;
	const uintptr_t end = (uintptr_t)channel->out_data + channel->data_size;

	if (start / page < end / page)
		madvise((void *)(start / page * page), (end / page - start / page) * page,
			MADV_REMOVE);
	room_give_back(channel);
}

bool room_grow(struct channel *channel)
{
	struct shm_ia *shm = &channel->link.sia->shm;
	const uint32_t size = channel->data_size;
	const bool is_new = size == DATA_SIZE_FIRST;

	if (size == DATA_SIZE || 2 * size > fair_size(shm, is_new) || shm->lent + size > LOAN_POOL)
		return false;
	shm->lent += size;
	shm->borrowers += is_new;
	channel->data_size = 2 * size;
	if (is_new)
		timer_start(engine_timers(channel->link.engine), &channel->room_review,
			    REVIEW_PERIOD, review);
	return true;
}
