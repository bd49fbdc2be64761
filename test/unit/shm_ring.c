// SPDX-License-Identifier: BSD-2-Clause
/* The rings of a channel, step by step: their limits, and how much memory they use. */
#include "test/unit/pair.h"

static void open_rings(void)
{
	pair_open_unconnected();
	near.sia->options.shared_memory = far.sia->options.shared_memory = SHM_RINGS_ONLY;
	pair_connect();
}

/* As if so much had passed from the near end. */
static void age_rings(struct position position)
{
	near.channel->put = near.channel->room = far.channel->got = position;
	far.channel->own->cells_taken = far.channel->cells_told = position.cell;
	far.channel->own->data_taken = position.data;
}

/* Returns how many bytes that took. */
static uint32_t write_until_blocked(uint32_t length)
{
	uint32_t offset = 0;

	for (int count = 0; !near.channel->blocked; count++, offset += length) {
		REQUIRE(count <= CELLS);
		POST(&near, OP_WRITE, length, offset, QUIET);
	}
	return offset;
}

TEST(shm_ring, full_ring_loses_nothing_also_where_counts_wrap)
{
	static const uint32_t lengths[] = { 1,	  CELL_BODY, CELL_BODY + 1, LINE,  2048,
					    3000, SMALL_MAX, SMALL_MAX + 1, CHUNK, CHUNK + 1 };

	open_rings();
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		pair_connect();
		age_rings((struct position){ -(CELLS + 9U), -(uint32_t)DATA_SIZE });
		for (int lap = 0; lap < 3; lap++) {
			const uint32_t bytes = write_until_blocked(lengths[i]);

			pair_settle();
			CU_ASSERT(!near.channel->blocked && pair_agrees(0, bytes));
		}
	}
}

TEST(shm_ring, ring_that_cannot_grow_carries_any_length)
{
	open_rings();
	near.sia->shm.borrowers = 1 << 20;
	for (int i = 0; i < 100; i++) {
		const uint32_t length = (1 + unit_random(5)) * (SMALL_MAX / 2) + unit_random(3) - 1;

		POST(&far, OP_RECEIVE, length);
		POST(&near, OP_SEND, length);
		pair_settle();
		CU_ASSERT(side_completion(&far) == DAT_DTO_SUCCESS && pair_agrees(0, length));
		CU_ASSERT(side_completion(&near) == DAT_DTO_SUCCESS);
	}
	CU_ASSERT(near.channel->data_size == DATA_SIZE_FIRST);
}

TEST(shm_ring, sender_that_sleeps_for_room_is_woken)
{
	open_rings();
	for (int i = 0; i <= CELLS; i++)
		POST(&near, OP_SEND, QUIET);
	/* Its mover may be asleep, and has not asked for room. */
	CU_ASSERT(list_linked(&near.channel->link.polling.active));
	side_arm(&near, ARM_FOR_SLEEP);
	CU_ASSERT(side_step(&far) && side_bells(&near) == 1);
	CU_ASSERT(side_step(&near) && !near.channel->blocked);
}

TEST(shm_ring, room_is_given_back_by_an_idle_poll_or_before_a_sleep)
{
	open_rings();
	for (uint32_t cells = 1; cells <= 2; cells++) {
		POST(&near, OP_WRITE, 2 * LINE, QUIET);
		CU_ASSERT(side_step(&far));
		CU_ASSERT(!(cells == 1 ? side_step(&far) : side_arm(&far, ARM_FOR_SLEEP)));
		CU_ASSERT(far.channel->own->cells_taken == cells);
		CU_ASSERT(far.channel->own->data_taken == cells * 2 * LINE);
	}
}

TEST(shm_ring, close_takes_in_a_whole_ring)
{
	open_rings();
	for (uint32_t i = 0; i < CELLS; i++)
		POST(&near, OP_WRITE, 1, i, QUIET);
	MUST(dat_ep_free(near.rig.ep));
	side_wake(&far);
	CU_ASSERT(pair_agrees(0, CELLS));
}

TEST(shm_ring, nothing_is_granted_for_a_refused_write_or_taken_after_it)
{
	pair_open();
	side_register(&far, 1, EVERY_RIGHT);
	POST(&near, OP_WRITE, 2, QUIET);
	POST(&near, OP_WRITE, 1, QUIET);

	IA_SCOPE(&far);
	SIDE_SCOPE(&far);

	ring_drain(far.channel);
	CU_ASSERT(far.channel->link.fault == FAULT_WRITE_BOUNDS && side_is_blank(&far, 0, 2));
	CU_ASSERT(grant_slot(far.channel->own, far.rig.key) == GRANTS);
}

TEST(shm_ring, sender_that_ignores_the_window_is_left_unread)
{
	open_rings();
	near.channel->link.flow.peer_window = UINT64_MAX;
	POST(&near, OP_SEND, 3 * WINDOW_MAX);
	pair_settle();
	CU_ASSERT(near.channel->blocked && far.channel->link.unexpected_size < WINDOW_MAX * 3 / 2);
	POST(&far, OP_RECEIVE, 3 * WINDOW_MAX);
	pair_settle();
	CU_ASSERT(side_completion(&far) == DAT_DTO_SUCCESS && pair_agrees(0, 3UL * WINDOW_MAX));
}

TEST(shm_ring, cell_just_beyond_a_limit_is_malformed)
{
	static const struct cell cells[] = {
		{ .verb = VERBS, .flags = CELL_LAST },
		{ .verb = VERB_WRITE, .flags = CELL_LAST, .length = CHUNK + 1 },
		{ .verb = VERB_SEND, .flags = CELL_LAST, .length = CHUNK + 1 },
		{ .verb = VERB_READ, .flags = CELL_LAST, .length = 1 },
		{ .verb = VERB_READ },
		{ .verb = VERB_SEND, .flags = CELL_LAST | CELL_RENDEZVOUS },
	};
	const struct descriptor too_long = { .length = COPY_MAX + 1 };

	open_rings();
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
		pair_connect();

		struct cell *cell = memcpy(vacant_cell(near.channel), &cells[i], sizeof(*cell));

		memcpy(cell->body, &too_long, sizeof(too_long));
		cell->key = far.rig.key;
		cell->stamp = ++near.channel->put.cell;
		POST(&near, OP_WRITE, 1, QUIET);
		POST(&far, OP_RECEIVE, SIDE_MEMORY);
		CU_ASSERT(side_step(&far));
		expect_next(far.rig.connections, DAT_CONNECTION_EVENT_BROKEN);
		MUST(dat_ep_reset(far.rig.ep));
		CU_ASSERT(side_completion(&far) == DAT_DTO_ERR_FLUSHED &&
			  side_is_blank(&far, 0, 1));
		CU_ASSERT(near.channel->peer->fault == FAULT_MALFORMED);
	}
}

TEST(shm_ring, write_completes_only_with_its_own_receipt)
{
	open_rings();
	POST(&near, OP_WRITE, 1);
	POST(&far, OP_WRITE, 1, 1, QUIET);
	side_step(&near);
	CU_ASSERT(side_completion(&near) == NO_COMPLETION);
	side_step(&far);
	POST(&far, OP_WRITE, 1, 1, QUIET);
	POST(&near, OP_WRITE, 1);
	CU_ASSERT(side_step(&near) && side_completion(&near) == DAT_DTO_SUCCESS);
	CU_ASSERT(side_completion(&near) == NO_COMPLETION);
	side_step(&far);
	CU_ASSERT(side_step(&near) && side_completion(&near) == DAT_DTO_SUCCESS);
}

static bool grow(void)
{
	SIDE_SCOPE(&near);

	return room_grow(near.channel);
}

static void review_room(void)
{
	SIDE_SCOPE(&near);
	struct timer *timer = &near.channel->room_review;
	void (*const review)(struct timer *) = timer->expired;

	REQUIRE(review);
	timer_stop(engine_timers(near.channel->link.engine), timer);
	review(timer);
}

TEST(shm_ring, ring_grows_no_further_than_its_memory_and_repays_at_a_close)
{
	open_rings();
	while (grow())
		REQUIRE(near.channel->data_size <= DATA_SIZE);
	CU_ASSERT(near.channel->data_size == DATA_SIZE && near.sia->shm.borrowers == 1);
	CU_ASSERT(near.sia->shm.lent == DATA_SIZE - DATA_SIZE_FIRST);
	for (int closes = 0; closes < 2; closes++) {
		pair_connect();
		CU_ASSERT(!near.sia->shm.lent && !near.sia->shm.borrowers);
		CU_ASSERT(!near.channel->link.engine->timers.earliest);
	}
	near.sia->shm.lent = 1U << 30;
	CU_ASSERT(!grow());
}

TEST(shm_ring, ring_shrinks_only_when_empty_and_either_idle_or_beyond_its_share)
{
	open_rings();
	for (int is_crowded = 0; is_crowded < 2; is_crowded++) {
		POST(&near, OP_WRITE, 2 * CHUNK, QUIET);
		near.sia->shm.borrowers += (uint32_t)is_crowded << 20;
		review_room();
		review_room();
		pair_settle();
		CU_ASSERT(pair_agrees(0, 2UL * CHUNK));
		POST(&near, OP_WRITE, CHUNK, QUIET);
		pair_settle();
		review_room();
		if (!is_crowded)
			review_room();
		CU_ASSERT(near.channel->data_size == DATA_SIZE_FIRST && !near.sia->shm.lent);
	}
}

/* With pages of 16 or 64 KiB, a ring starts and ends in the middle of one. */
TEST(shm_ring, shrinking_frees_whole_pages_of_the_loan_and_no_others)
{
	const size_t page = (size_t)getpagesize(), size = DATA_SIZE / 2;
	const size_t leads[] = { 0, 1, page - 1 };

	need_advice();
	open_rings();

	uint8_t *data = near.channel->out_data + -(uintptr_t)near.channel->out_data % page;

	for (size_t i = 0; i < ARRAY_SIZE(leads); i++) {
		const size_t from = leads[i] + DATA_SIZE_FIRST, to = leads[i] + size;

		near.channel->out_data = data + leads[i];
		memset(data, 1, size + 2 * page);
		while (near.channel->data_size < size)
			REQUIRE(grow());
		review_room();
		for (size_t at = 0; at < size + 2 * page; at += page)
			CU_ASSERT(!data[at] == (at >= from && at + page <= to));
	}
}
