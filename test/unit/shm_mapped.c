// SPDX-License-Identifier: BSD-2-Clause
/* Requests that the initiator does through a mapping of the target's memory. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "dat/common/compat.h"
#include "test/unit/interrupt.h"
#include "test/unit/pair.h"

enum {
	LENGTH = 100,
	WORD = sizeof(uint64_t),
};

/* The target seems to be polling, so there are no cross-memory calls. */
static void connect_mapped(void)
{
	pair_connect();
	pair_earn_grant();
	side_arm(&far, ARM_NOT);
	REQUIRE(BYPASSES(OP_WRITE, 1));
}

static int open_mapped(unsigned seals)
{
	size_t head, size;

	if (syscall(SYS_get_robust_list, 0L, &head, &size))
		unit_skip("there are no robust futexes here");
	need_private_descriptors();
	pair_open_unconnected();

	const int fd = side_share_memory(&far, seals);

	connect_mapped();
	return fd;
}

TEST(shm_mapped, every_kind_of_request_needs_no_step_of_the_target)
{
	static const uint32_t lengths[] = { SMALL_MAX, SMALL_MAX + 1, 2 * TURN_BYTES + LENGTH };

	open_mapped(F_SEAL_SHRINK);

	const uint64_t *word = (uint64_t *)far.rig.memory + 1,
		       *result = (uint64_t *)near.rig.memory + 1;

	CU_ASSERT(BYPASSES(OP_COMPARE_SWAP, WORD, WORD) && *word == 1 && *result == 0);
	CU_ASSERT(BYPASSES(OP_FETCH_ADD, WORD, WORD) && *word == 2 && *result == 1);
	CU_ASSERT(BYPASSES(OP_COMPARE_SWAP, WORD, WORD) && *word == 2 && *result == 2);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		CU_ASSERT(BYPASSES(OP_WRITE, lengths[i], 1) && BYPASSES(OP_READ, lengths[i], 1, 5));
}

TEST(shm_mapped, what_the_target_must_judge_or_see_takes_the_ring)
{
	static const struct {
		unsigned privileges;
		struct transfer transfer;
	} rows[] = {
		{ EVERY_RIGHT, { OP_WRITE, .length = 2, LENGTH - 1 } },
		{ EVERY_RIGHT, { OP_FETCH_ADD, .length = WORD, WORD } },
		{ DAT_MEM_PRIV_REMOTE_WRITE_FLAG, { OP_READ, .length = 1 } },
		{ EVERY_RIGHT, { OP_WRITE_IMMEDIATE, .length = 1, 1 } },
	};

	open_mapped(F_SEAL_SHRINK);
	/* So no word in it is aligned. */
	far.rig.memory++;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		side_register(&far, LENGTH, rows[i].privileges);
		connect_mapped();
		CU_ASSERT(!pair_bypasses_ring(rows[i].transfer) && side_is_blank(&far, 1, LENGTH));
	}
}

/* Or it would be done again, and its tail stored twice. */
TEST(shm_mapped, small_write_says_that_it_is_placed)
{
	open_mapped(F_SEAL_SHRINK);

	SIDE_SCOPE(&near);

	CU_ASSERT(ring_push_write(&near.channel->link, "x", 1, far.rig.key, 1, 0) == PUSH_PLACED);
	CU_ASSERT(far.rig.memory[1] == 'x' && !mapped_knows(near.channel, ~far.rig.key));
}

/* A child would keep the memory, and with the canary it could pass for its parent. */
TEST(shm_mapped, child_inherits_no_view_segment_or_canary)
{
	int status;

	open_mapped(F_SEAL_SHRINK);
	need_advice();

	const pid_t child = fork();

	if (!child)
		_exit(!msync(far.sia->shm.canary, 1, MS_ASYNC) || count_mappings("/memfd:") != 1);
	CU_ASSERT(waitpid(child, &status, 0) == child && !status);
}

TEST(shm_mapped, long_write_goes_in_turns_that_never_split_its_tail)
{
	open_mapped(F_SEAL_SHRINK);
	CU_ASSERT(BYPASSES(OP_WRITE, TURN_BYTES + TAIL_SIZE - 1));
	POST(&near, OP_WRITE, TURN_BYTES + TAIL_SIZE - 1);
	CU_ASSERT(side_completion(&near) == DAT_DTO_SUCCESS);
	POST(&near, OP_WRITE, 2 * TURN_BYTES + TAIL_SIZE);
	for (size_t done = TURN_BYTES; done <= 2UL * TURN_BYTES; done += TURN_BYTES) {
		CU_ASSERT(pair_agrees(0, done) && !pair_agrees(done, 1));
		/* No bell will come for the rest, so it has to ask for its next turn. */
		CU_ASSERT(list_linked(&near.channel->link.polling.active));
		active_remove(near.channel->link.engine, &near.channel->link);
		CU_ASSERT(side_step(&near));
	}
	CU_ASSERT(side_completion(&near) == DAT_DTO_SUCCESS);
}

TEST(shm_mapped, long_write_that_loses_its_grant_arrives_by_the_ring)
{
	open_mapped(F_SEAL_SHRINK);
	POST(&near, OP_WRITE, 2 * TURN_BYTES);
	grant_withdraw(far.channel, 0);
	pair_settle();
	CU_ASSERT(side_completion(&near) == DAT_DTO_SUCCESS && pair_agrees(0, 2UL * TURN_BYTES));
	CU_ASSERT(BYPASSES(OP_WRITE, 2 * TURN_BYTES));
}

TEST(shm_mapped, write_neither_overtakes_a_message_nor_waits_for_its_receive)
{
	open_mapped(F_SEAL_SHRINK);
	POST(&near, OP_SEND, 1, QUIET);
	for (uint32_t i = 1; i <= LENGTH; i++)
		POST(&near, OP_WRITE, 1, i, QUIET);
	pair_settle();
	CU_ASSERT(!near.channel->blocked && side_is_blank(&far, 1, LENGTH));
	POST(&far, OP_RECEIVE, 1);
	CU_ASSERT(pair_agrees(0, 1 + LENGTH));
}

TEST(shm_mapped, writer_that_lets_the_ring_run_dry_still_answers_reads)
{
	uint32_t count = 0;

	open_mapped(F_SEAL_SHRINK);
	POST(&far, OP_READ, 1, 2 * CELLS);
	grant_withdraw(far.channel, 0);
	while (!near.channel->blocked) {
		REQUIRE(count < CELLS);
		POST(&near, OP_WRITE, 1, count++, QUIET);
		grant_add(far.channel, far.rig.key);
	}

	const uint32_t cells = near.channel->put.cell;

	near.channel->link.cursor.favours_request = true;
	side_step(&near);
	CU_ASSERT(near.channel->put.cell == cells + 1 && near.channel->blocked);
	pair_settle();
	CU_ASSERT(side_completion(&far) == DAT_DTO_SUCCESS && pair_agrees(0, count));
	CU_ASSERT(near.channel->put.cell == cells + 1);
}

static void withdraw_grant(void)
{
	grant_withdraw(far.channel, far.rig.key);
}

TEST(shm_mapped, key_that_goes_before_it_is_announced_is_not_used)
{
	open_mapped(F_SEAL_SHRINK);
	interrupt_store(&near.channel->own->touching, withdraw_grant);
	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH, 1) && side_is_blank(&far, 1, LENGTH));
}

TEST(shm_mapped, memory_of_a_target_that_has_died_is_left_alone)
{
	open_mapped(F_SEAL_SHRINK);

	const uint32_t alive = atomic_exchange(far.sia->shm.presence.word, FUTEX_OWNER_DIED);

	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH, 1) && side_is_blank(&far, 1, LENGTH));
	*far.sia->shm.presence.word = alive;
}

TEST(shm_mapped, file_that_has_shrunk_is_not_touched)
{
	const int fd = open_mapped(0);

	REQUIRE(!ftruncate(fd, 0));
	/* A truncation is looked for only after a gap between touches. */
	for (const uint64_t start = ticks_now(); ticks_now() - start <= RUN_GAP_TICKS;)
		;
	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH));
}

TEST(shm_mapped, presence_that_could_shrink_is_refused)
{
	const int fd = open_mapped(0);

	mapped_fini(near.channel);
	far.channel->own->presence = (struct source){ SOURCE_DESCRIPTOR, fd, 0, file_id_of(fd) };
	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH) && count_mappings("/memfd:side") == 1);
}

TEST(shm_mapped, end_with_rings_only_maps_nothing)
{
	open_mapped(F_SEAL_SHRINK);
	mapped_fini(near.channel);
	near.sia->options.shared_memory = SHM_RINGS_ONLY;
	CU_ASSERT(!BYPASSES(OP_WRITE, LENGTH) && count_mappings("/memfd:side") == 1);
}

TEST(shm_mapped, key_in_the_slot_of_another_opens_its_own_memory)
{
	open_mapped(F_SEAL_SHRINK);

	const uint32_t key = far.rig.key;

	MUST(dat_lmr_free(far.lmr));
	side_share_memory(&far, F_SEAL_SHRINK);
	MUST(dat_lmr_free(far.lmr));
	side_register_as(&far, key ^ 1U << 31);
	pair_earn_grant();
	side_arm(&far, ARM_NOT);
	CU_ASSERT(BYPASSES(OP_WRITE, LENGTH) && count_mappings("/memfd:side") == 3);
}

TEST(shm_mapped, mapping_goes_with_its_key_or_with_either_end)
{
	open_mapped(F_SEAL_SHRINK);
	side_wake(&near);
	CU_ASSERT(count_mappings("/memfd:side") == 2);
	MUST(dat_lmr_free(far.lmr));
	CU_ASSERT(side_bells(&near) == 1);
	side_wake(&near);
	CU_ASSERT(count_mappings("/memfd:side") == 1);
	side_register(&far, LENGTH, EVERY_RIGHT);
	connect_mapped();
	/* A message that waits for a receive keeps this end open. */
	POST(&far, OP_SEND);
	side_die(&far);
	side_bells(&near);
	side_wake(&near);
	CU_ASSERT(count_mappings("/memfd:side") == 1);
	connect_mapped();
	MUST(dat_ep_free(near.rig.ep));
	CU_ASSERT(count_mappings("/memfd:side") == 1 && count_mappings("/memfd:presence") == 1);
}

static void free_in_vain(void)
{
	side_see_peer_stopped(&far);
	CU_ASSERT(DAT_GET_TYPE(dat_lmr_free(far.lmr)) == DAT_INVALID_STATE);
}

TEST(shm_mapped, key_outlasts_a_peer_that_is_stopped_in_a_copy)
{
	open_mapped(F_SEAL_SHRINK);
	interrupt_store(near.rig.memory, free_in_vain);
	CU_ASSERT(BYPASSES(OP_READ, LENGTH) && interrupts_are_done());
	pair_earn_grant();
	CU_ASSERT(dat_lmr_free(far.lmr) == DAT_SUCCESS);
	CU_ASSERT(grant_slot(far.channel->own, far.rig.key) == GRANTS);
}

static bool has_stuck_channel(void)
{
	IA_SCOPE(&far);

	poller_dispatch(&ia->poller);
	return !list_empty(&far.sia->shm.stuck);
}

TEST(shm_mapped, closed_channel_stays_until_a_peer_that_is_stopped_in_a_copy_dies)
{
	open_mapped(F_SEAL_SHRINK);

	DAT_EP_HANDLE ep = far.rig.ep;

	near.channel->own->touching = far.rig.key;
	side_see_peer_stopped(&far);
	CU_ASSERT(DAT_GET_TYPE(dat_ep_free(ep)) == DAT_INVALID_STATE);
	MUST(dat_ep_disconnect(ep, DAT_CLOSE_ABRUPT_FLAG));
	expect_next(far.rig.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
	channel_ring_bell(near.channel);
	REQUIRE(has_stuck_channel());
	CU_ASSERT(side_bells(&near) == 1 && near.channel->peer->closed);
	CU_ASSERT(DAT_GET_TYPE(dat_ep_free(ep)) == DAT_INVALID_STATE);
	CU_ASSERT(DAT_GET_TYPE(dat_lmr_free(far.lmr)) == DAT_INVALID_STATE);
	CU_ASSERT(DAT_GET_TYPE(dat_ia_close(far.rig.ia, DAT_CLOSE_ABRUPT_FLAG)) ==
		  DAT_INVALID_STATE);
	CU_ASSERT(dat_ep_free(rig_new_ep(&far.rig)) == DAT_SUCCESS);
	side_die(&near);
	CU_ASSERT(!has_stuck_channel() && dat_ep_free(ep) == DAT_SUCCESS);
}

TEST(shm_mapped, peer_that_died_in_a_copy_holds_nothing_up)
{
	open_mapped(F_SEAL_SHRINK);
	near.channel->own->touching = far.rig.key;
	side_see_peer_stopped(&far);
	side_die(&near);
	CU_ASSERT(dat_lmr_free(far.lmr) == DAT_SUCCESS);
}
