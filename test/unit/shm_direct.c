// SPDX-License-Identifier: BSD-2-Clause
/* Grants, the cross-memory calls that they allow, and taking them back. */
#include <errno.h>
#include <stdlib.h>

#include "test/unit/interrupt.h"
#include "test/unit/pair.h"

enum {
	LENGTH = 100
};

static void connect_with_grant(void)
{
	pair_connect();
	far.channel->own->places_tails = false;
	pair_earn_grant();
}

static void open_with_grant(void)
{
	need_cross_memory();
	pair_open_unconnected();
	connect_with_grant();
}

static bool is_granted(uint32_t key)
{
	return grant_slot(far.channel->own, key) != GRANTS;
}

static void expect_by_ring(struct transfer transfer)
{
	CU_ASSERT(!pair_bypasses_ring(transfer));
	pair_settle();
	CU_ASSERT(side_completion(&near) == DAT_DTO_SUCCESS);
	CU_ASSERT(pair_agrees(transfer.offset, transfer.length));
	side_arm(&far, ARM_FOR_SLEEP);
}

TEST(shm_direct, one_call_does_it_unless_it_is_too_long_or_the_tail_is_in_parts)
{
	static const struct {
		uint32_t length, split;
		bool is_direct;
	} rows[] = {
		{ 1, 0, true },
		{ TAIL_SIZE, 0, true },
		{ TAIL_SIZE + 1, 0, true },
		{ LENGTH, 1, true },
		{ LENGTH, LENGTH - TAIL_SIZE, true },
		{ LENGTH, LENGTH - TAIL_SIZE + 1, false },
		{ COPY_MAX, 0, true },
		{ COPY_MAX + 1, 0, false },
	};

	open_with_grant();
	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		const struct transfer transfer = { i % 2 ? OP_READ : OP_WRITE, rows[i / 2].length,
						   3, rows[i / 2].split, 0 };

		if (!rows[i / 2].is_direct)
			expect_by_ring(transfer);
		else
			CU_ASSERT(pair_bypasses_ring(transfer));
	}
}

TEST(shm_direct, target_that_places_tails_gets_each_whole)
{
	open_with_grant();
	far.channel->own->places_tails = true;
	for (uint32_t length = TAIL_SIZE - 1; length <= 2 * TAIL_SIZE + 1; length++) {
		const uint32_t offset = length * LENGTH, body = length - MIN(length, TAIL_SIZE);

		POST(&near, OP_WRITE, length, offset, length / 2);
		CU_ASSERT(pair_agrees(offset, body) && side_is_blank(&far, offset + body, LENGTH));
		pair_settle();
		CU_ASSERT(side_completion(&near) == DAT_DTO_SUCCESS && pair_agrees(offset, LENGTH));
		side_arm(&far, ARM_FOR_SLEEP);
	}
	CU_ASSERT(BYPASSES(OP_READ, LENGTH));
}

TEST(shm_direct, call_never_overtakes_the_ring_or_drops_immediate_data)
{
	open_with_grant();
	POST(&near, OP_SEND, 1, QUIET);
	side_arm(&far, ARM_FOR_SLEEP);
	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH, LENGTH) && side_is_blank(&far, LENGTH, LENGTH));
	connect_with_grant();
	POST(&far, OP_RECEIVE);
	expect_by_ring((struct transfer){ OP_WRITE_IMMEDIATE, .length = LENGTH });
	CU_ASSERT(side_completion(&far) == DAT_DTO_SUCCESS);
}

TEST(shm_direct, failed_call_leaves_it_to_the_ring_and_only_a_ban_lasts)
{
	static const int errors[] = { EFAULT, ENOMEM, EPERM };

	open_with_grant();
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		fail_call(SYS_process_vm_readv, errors[i]);
		CU_ASSERT(!BYPASSES(OP_READ, LENGTH, LENGTH * (uint32_t)(i + 1)));
		CU_ASSERT(side_is_blank(&near, LENGTH * (i + 1), LENGTH));
		pair_settle();
		CU_ASSERT(side_completion(&near) == DAT_DTO_SUCCESS);
		side_arm(&far, ARM_FOR_SLEEP);
		CU_ASSERT(BYPASSES(OP_WRITE, LENGTH) == (errors[i] != EPERM));
	}
}

/* As after an exec. */
TEST(shm_direct, process_without_the_canary_is_not_written_to)
{
	open_with_grant();
	direct_fini(&far.sia->shm);
	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH, LENGTH) && side_is_blank(&far, LENGTH, LENGTH));
}

TEST(shm_direct, canary_serves_every_channel)
{
	open_with_grant();

	const void *canary = far.sia->shm.canary;

	connect_with_grant();
	CU_ASSERT(far.sia->shm.canary == canary && BYPASSES(OP_WRITE, LENGTH));
}

static void withdraw_grant(void)
{
	grant_withdraw(far.channel, far.rig.key);
}

TEST(shm_direct, key_that_goes_before_it_is_announced_is_not_used)
{
	open_with_grant();
	interrupt_store(near.channel->own->reach, withdraw_grant);
	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH, LENGTH) && side_is_blank(&far, LENGTH, LENGTH));
}

static int free_target(void)
{
	side_see_peer_stopped(&far);
	CU_ASSERT(dat_lmr_free(far.lmr) == DAT_SUCCESS);
	return 0;
}

TEST(shm_direct, call_that_was_about_to_begin_at_a_free_copies_nothing)
{
	open_with_grant();
	interrupt_call(SYS_process_vm_writev, free_target);
	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH, LENGTH) && side_is_blank(&far, LENGTH, LENGTH));
	CU_ASSERT(interrupts_are_done());
}

static int leave_copy(void)
{
	near.channel->own->copying = 0;
	return 0;
}

static int leave_copy_later(void)
{
	interrupt_call(SYS_ppoll, leave_copy);
	return 0;
}

/* Each round of that wait asks whether the peer has gone. */
TEST(shm_direct, free_and_close_wait_for_a_copy_with_their_key_alone)
{
	open_with_grant();
	for (int round = 0; round < 3; round++) {
		side_register(&far, LENGTH, EVERY_RIGHT);
		pair_earn_grant();
		direct_begin(near.channel, round ? far.rig.key : ~far.rig.key,
			     (struct iovec){ .iov_len = 1 });
		interrupt_call(SYS_ppoll, leave_copy_later);
		MUST(round < 2 ? dat_lmr_free(far.lmr) : dat_ep_free(far.rig.ep));
		CU_ASSERT(interrupts_are_done() == (round != 0));
		CU_ASSERT(near.channel->own->reach[1].iov_len == !round);
		CU_ASSERT(grant_slot(near.channel->peer, far.rig.key) == GRANTS);
	}
}

TEST(shm_direct, grant_has_the_rights_of_its_key_and_no_more)
{
	open_with_grant();
	side_register(&far, LENGTH, DAT_MEM_PRIV_REMOTE_WRITE_FLAG);
	pair_earn_grant();
	CU_ASSERT(BYPASSES(OP_WRITE, LENGTH) && !BYPASSES(OP_READ, LENGTH));
	/* A strict IA counts reads. */
	far.sia->ia.strict = true;
	side_register(&far, LENGTH, EVERY_RIGHT);
	connect_with_grant();
	CU_ASSERT(BYPASSES(OP_WRITE, LENGTH) && !BYPASSES(OP_READ, LENGTH));
}

static void write_nothing_with(uint32_t key)
{
	*vacant_cell(near.channel) =
		(struct cell){ near.channel->put.cell + 1, VERB_WRITE, CELL_LAST, .key = key };
	near.channel->put.cell++;
	REQUIRE(side_step(&far));
}

static bool fence(void)
{
	IA_SCOPE(&far);

	return links_fence(ia, far.rig.ep);
}

/* An empty write passes with any key. */
TEST(shm_direct, key_is_not_granted_across_zones_for_a_window_or_after_a_fence)
{
	DAT_PZ_HANDLE zone;
	DAT_RMR_HANDLE rmr;
	DAT_RMR_CONTEXT keys[4] = { SINK_KEY };

	pair_open();
	MUST(dat_pz_create(far.rig.ia, &zone));
	keys[1] = rig_register(&far.rig, zone, LENGTH, EVERY_RIGHT);
	MUST(dat_rmr_create(far.rig.pz, &rmr));
	keys[2] = side_bind(&far, rmr, LENGTH);
	keys[3] = far.rig.key;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		write_nothing_with(keys[i]);
		CU_ASSERT(is_granted(keys[i]) == (i == 3));
	}
	CU_ASSERT(fence() && !is_granted(far.rig.key));
	write_nothing_with(far.rig.key);
	CU_ASSERT(!is_granted(far.rig.key));
}

static void check_slot_is_vacant(void)
{
	int granted = 0;

	for (uint32_t slot = 0; slot < GRANTS; slot++)
		granted += far.channel->own->granted[slot] != 0;
	CU_ASSERT(granted == GRANT_WAYS - 1);
}

TEST(shm_direct, keys_that_share_slots_push_each_other_out_cleanly)
{
	uint32_t keys[GRANT_WAYS + 1], pushed_out = 0;
	DAT_LMR_HANDLE lmrs[ARRAY_SIZE(keys)];
	struct grant grant;

	pair_open();
	/* On a page of their own, however large pages are. */
	near.channel->peer_grants = far.channel->own_grants = (void *)far.rig.memory;
	for (uint32_t i = 0; i < ARRAY_SIZE(keys); i++) {
		do
			side_register(&far, 1 + i, EVERY_RIGHT);
		while (grant_first_slot(far.rig.key) != GRANTS - GRANT_WAYS);
		keys[i] = far.rig.key;
		lmrs[i] = far.lmr;
		/* A grant must not change while a key is in its slot. */
		if (i == GRANT_WAYS)
			interrupt_store(&far.channel->own_grants[GRANTS - 1], check_slot_is_vacant);
		write_nothing_with(keys[i]);
	}
	for (uint32_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const uint32_t slot = grant_slot(near.channel->peer, keys[i]);

		if (slot == GRANTS) {
			pushed_out++;
			CU_ASSERT(!grant_read(near.channel, GRANTS - 1, keys[i], &grant));
		} else {
			CU_ASSERT(grant_read(near.channel, slot, keys[i], &grant));
			CU_ASSERT(grant.length == 1 + i);
		}
		MUST(dat_lmr_free(lmrs[i]));
		CU_ASSERT(!is_granted(keys[i]));
	}
	CU_ASSERT(pushed_out == 1 && interrupts_are_done() && list_empty(&far.channel->exposures));
}

static size_t length_of(const struct list *list)
{
	size_t length = 0;

	for (const struct list *at = list->next; at != list; at = at->next)
		length++;
	return length;
}

TEST(shm_direct, each_pair_of_region_and_channel_is_recorded_once)
{
	static struct region regions[4];
	const uint32_t count = ARRAY_SIZE(regions);
	struct channel *channels = calloc(count, sizeof(*channels));

	REQUIRE(channels);
	pair_open_unconnected();
	for (uint32_t i = 0; i < count; i++) {
		channels[i].link.sia = far.sia;
		list_init(&channels[i].exposures);
		/* They push each other out of a channel's recent keys. */
		regions[i] = (struct region){ .key = 1 + i * GRANTS, .rights = RIGHT_LOCAL };
		list_init(&regions[i].exposures);
	}
	for (int step = 0; step < 200; step++)
		CU_ASSERT(
			exposure_add(&channels[unit_random(count)], &regions[unit_random(count)]));
	for (size_t i = 0; i < count; i++) {
		CU_ASSERT(length_of(&channels[i].exposures) == count);
		exposures_forget(&channels[i]);
		CU_ASSERT(length_of(&regions[i].exposures) == count - 1 - i);
	}
	free(channels);
}

TEST(shm_direct, disconnect_ends_every_grant_and_leaves_no_record)
{
	open_with_grant();
	MUST(dat_ep_disconnect(far.rig.ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_next(far.rig.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH, LENGTH) && side_is_blank(&far, LENGTH, LENGTH));
	CU_ASSERT(list_empty(&((struct soft_lmr *)far.lmr)->region.exposures));
}

/* The words of the passive end follow the last slot of the active one. */
TEST(shm_direct, withdrawing_all_grants_touches_nothing_else)
{
	pair_open();

	struct end *ends = near.channel->segment->ends;

	ends[0].granted[0] = ends[0].granted[GRANTS - 1] = 1;
	grant_withdraw(near.channel, 0);
	CU_ASSERT(!ends[0].granted[0] && !ends[0].granted[GRANTS - 1] && ends[1].interest);
}

TEST(shm_direct, call_takes_every_segment_and_a_tail)
{
	struct span span = { .count = ARRAY_SIZE(span.parts) };

	open_with_grant();
	for (unsigned i = 0; i < span.count; i++)
		span.parts[i] = (struct iovec){ memset(near.rig.memory + i, (int)i, 1), 1 };
	direct_begin(near.channel, far.rig.key, (struct iovec){ far.rig.memory, span.count });
	CU_ASSERT(direct_copy(near.channel, true, &span) && pair_agrees(0, span.count));
	direct_end(near.channel);
}

/* Keys are random, so one may come again. */
TEST(shm_direct, key_that_is_given_out_again_is_withdrawn_again)
{
	open_with_grant();

	const uint32_t key = far.rig.key;

	MUST(dat_lmr_free(far.lmr));
	side_register_as(&far, key);
	pair_earn_grant();
	CU_ASSERT(is_granted(key));
	MUST(dat_lmr_free(far.lmr));
	CU_ASSERT(!is_granted(key));
}

TEST(shm_direct, window_that_is_unbound_lets_go_of_its_slot)
{
	DAT_RMR_HANDLE rmr;

	pair_open();
	MUST(dat_rmr_create(far.rig.pz, &rmr));

	const uint32_t key = side_bind(&far, rmr, LENGTH);

	side_bind(&far, rmr, 0);
	side_register_as(&far, key);
	MUST(dat_rmr_free(rmr));
	CU_ASSERT(keys_find(far.channel->link.keys, key) != NULL);
}
