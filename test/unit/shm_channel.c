// SPDX-License-Identifier: BSD-2-Clause
/* How the two ends of a channel wake each other, and what each makes of the other's end. */
#include "test/unit/pair.h"

static void send_empty(void)
{
	POST(&far, OP_RECEIVE);
	POST(&near, OP_SEND, QUIET);
	side_step(&far);
	REQUIRE(side_completion(&far) == DAT_DTO_SUCCESS);
}

TEST(shm_channel, each_arming_is_rung_for_once)
{
	pair_open();
	/* A new channel is not polled yet, so it starts out armed. */
	for (enum arming arming = ARM_FOR_SLEEP; arming <= ARM_NOT; arming++) {
		send_empty();
		send_empty();
		CU_ASSERT(side_bells(&far) == 1);
		side_arm(&far, ARM_FOR_SLEEP);
		CU_ASSERT(!side_arm(&far, arming));
	}
	send_empty();
	CU_ASSERT(!side_bells(&far));
}

TEST(shm_channel, sleeper_is_told_to_look_again_while_its_peer_uses_no_fence)
{
	pair_open();
	for (int round = 0; round < 2; round++) {
		for (int sends = 0; !near.channel->unfenced; sends++) {
			REQUIRE(sends < 100000);
			send_empty();
		}
		side_bells(&far);
		CU_ASSERT(side_arm(&far, ARM_FOR_SLEEP));
		/* Or it would never get to sleep. */
		CU_ASSERT(!side_arm(&far, ARM_FOR_SLEEP));
		send_empty();
		CU_ASSERT(side_bells(&far) == 1 && !near.channel->unfenced);
		CU_ASSERT(!side_arm(&far, ARM_FOR_SLEEP));
	}
}

TEST(shm_channel, receipt_wakes_only_a_writer_that_waits_for_it)
{
	static const struct {
		uint32_t length;
		DAT_COMPLETION_FLAGS flags;
		enum arming arming;
		int bells;
	} rows[] = {
		{ 1, 0, ARM_FOR_SLEEP, 1 },
		{ 1, DAT_COMPLETION_SUPPRESS_FLAG, ARM_FOR_SLEEP, 0 },
		{ SMALL_MAX + 1, 0, ARM_FOR_SLEEP, 1 },
		{ RENDEZVOUS_MIN, 0, ARM_FOR_SLEEP, 1 },
		{ 1, 0, ARM_WHILE_POLLING, 1 },
		{ 1, 0, ARM_BUT_FOR_RECEIPTS, 0 },
	};

	need_cross_memory();
	pair_open();
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		POST(&near, OP_WRITE, rows[i].length, .flags = rows[i].flags);
		side_arm(&near, rows[i].arming);
		side_step(&far);
		CU_ASSERT(side_bells(&near) == rows[i].bells);
		pair_settle();
	}
}

TEST(shm_channel, receipt_of_a_write_that_was_held_wakes_its_writer)
{
	pair_open();
	POST(&near, OP_SEND, 1, QUIET);
	POST(&near, OP_WRITE, 1, 1);
	pair_settle();
	CU_ASSERT(side_completion(&near) == NO_COMPLETION);
	side_bells(&near);
	side_arm(&near, ARM_FOR_SLEEP);
	POST(&far, OP_RECEIVE, 1);
	CU_ASSERT(side_bells(&near) == 1 && list_linked(&far.channel->link.polling.active));
	CU_ASSERT(side_step(&near) && side_completion(&near) == DAT_DTO_SUCCESS);
}

TEST(shm_channel, end_that_is_woken_or_awaits_an_answer_is_polled)
{
	pair_open();
	POST(&near, OP_READ, 1);
	CU_ASSERT(list_linked(&near.channel->link.polling.active));
	/* The second time there is no bell, which is not the end of the peer either. */
	for (int wakes = 0; wakes < 2; wakes++) {
		side_wake(&far);
		REQUIRE(list_linked(&far.channel->link.polling.active));
	}
	CU_ASSERT(!side_bells(&far));
	CU_ASSERT(near.channel->peer->doorbell == engine_doorbell(far.channel->link.engine));
}

TEST(shm_channel, fault_of_the_peer_decides_the_status)
{
	static const struct {
		enum fault fault;
		enum op op;
		uint32_t length;
		int status;
	} rows[] = {
		{ FAULT_WRITE_KEY, OP_WRITE, 1, DAT_DTO_ERR_REMOTE_ACCESS },
		{ FAULT_WRITE_KEY, OP_WRITE, RENDEZVOUS_MIN, DAT_DTO_ERR_REMOTE_ACCESS },
		{ FAULT_FETCH_BOUNDS, OP_READ, 1, DAT_DTO_ERR_REMOTE_ACCESS },
		{ FAULT_INVALIDATE, OP_READ, 1, DAT_DTO_ERR_REMOTE_ACCESS },
		{ FAULT_TOO_LONG, OP_SEND, RENDEZVOUS_MIN, DAT_DTO_ERR_REMOTE_RESPONDER },
		{ FAULT_TOO_LONG, OP_READ, 1, DAT_DTO_ERR_FLUSHED },
		{ FAULT_NO_MEMORY, OP_SEND, RENDEZVOUS_MIN, DAT_DTO_ERR_FLUSHED },
		{ FAULT_REMOTE_ACCESS, OP_READ, 1, DAT_DTO_ERR_FLUSHED },
	};

	pair_open_unconnected();
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		pair_connect();
		POST(&near, rows[i].op, rows[i].length);
		far.channel->own->fault = rows[i].fault;
		far.channel->own->closed = true;
		side_wake(&near);
		expect_next(near.rig.connections, DAT_CONNECTION_EVENT_BROKEN);
		CU_ASSERT((int)next_completion(&near.rig).status == rows[i].status);
	}
}

TEST(shm_channel, what_a_killed_peer_had_done_completes)
{
	static const uint32_t lengths[] = { 1, RENDEZVOUS_MIN };

	need_cross_memory();
	pair_open_unconnected();
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		pair_connect();
		POST(&near, OP_WRITE, lengths[i]);
		side_step(&far);
		side_bells(&near);
		side_die(&far);
		side_wake(&near);
		expect_next(near.rig.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
		CU_ASSERT(side_completion(&near) == DAT_DTO_SUCCESS);
	}
}

TEST(shm_channel, refusal_spares_the_write_before_it)
{
	pair_open();
	side_register(&far, 1, EVERY_RIGHT);
	POST(&near, OP_WRITE, 1);
	POST(&near, OP_WRITE, 2);
	side_step(&far);
	expect_next(far.rig.connections, DAT_CONNECTION_EVENT_BROKEN);
	MUST(dat_ep_free(far.rig.ep));
	side_wake(&near);
	CU_ASSERT(next_completion(&near.rig).status == DAT_DTO_SUCCESS);
	CU_ASSERT(next_completion(&near.rig).status == DAT_DTO_ERR_REMOTE_ACCESS);
}

/* A process says goodbye as it exits, but its other threads may go on posting. */
TEST(shm_channel, goodbye_counts_only_if_nothing_follows_it)
{
	pair_open_unconnected();
	for (int follows = 0; follows < 2; follows++) {
		pair_connect();
		POST(&near, OP_WRITE, 1, QUIET);
		POST(&far, OP_WRITE, 1, 1, QUIET);
		links_exiting(&far.sia->ia);
		CU_ASSERT(pair_agrees(0, 1));
		CU_ASSERT(far.channel->own->completed == 1 + MESSAGE_CHARGE);
		if (follows)
			POST(&far, OP_WRITE, 1);
		POST(&near, OP_READ, 1);
		side_bells(&near);
		side_die(&far);
		side_wake(&near);
		expect_next(near.rig.connections, follows ? DAT_CONNECTION_EVENT_BROKEN
							  : DAT_CONNECTION_EVENT_DISCONNECTED);
	}
}

TEST(shm_channel, close_is_seen_though_a_child_still_has_the_socket)
{
	pair_open();

	const int inherited = dup(channel_fd(far.channel));

	CU_ASSERT(!channel_peer_has_gone(near.channel));
	MUST(dat_ep_free(far.rig.ep));
	CU_ASSERT(channel_peer_has_gone(near.channel) && near.channel->peer->closed);
	close(inherited);
}

TEST(shm_channel, ends_learn_each_others_window_and_return_their_own)
{
	pair_open_unconnected();
	far.sia->holding = HOLDING_POOL;
	pair_connect();
	CU_ASSERT(near.channel->link.flow.peer_window == WINDOW_MIN);
	CU_ASSERT(far.channel->link.flow.peer_window == WINDOW_MAX);
	CU_ASSERT(far.channel->peer->version == VERSION_LATEST);
	MUST(dat_ep_free(near.rig.ep));
	CU_ASSERT(!near.sia->holding);
}

/* Its socket stays readable for good, so its mover would never sleep. */
TEST(shm_channel, end_that_outlives_its_peer_is_neither_watched_nor_polled)
{
	pair_open();
	POST(&near, OP_SEND);
	side_wake(&far);
	MUST(dat_ep_free(near.rig.ep));
	side_wake(&far);
	CU_ASSERT(!far.channel->link.socket.poller);
	CU_ASSERT(!list_linked(&far.channel->link.polling.active));
	POST(&far, OP_RECEIVE);
	CU_ASSERT(side_completion(&far) == DAT_DTO_SUCCESS);
}

TEST(shm_channel, close_keeps_no_descriptor_or_segment)
{
	pair_open_unconnected();

	const int descriptors = count_descriptors();

	pair_connect();
	MUST(dat_ep_free(near.rig.ep));
	CU_ASSERT(count_mappings("/memfd:dapple") == 1);
	MUST(dat_ep_free(far.rig.ep));
	CU_ASSERT(!count_mappings("/memfd:dapple") && count_descriptors() == descriptors);
}
