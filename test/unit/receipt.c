// SPDX-License-Identifier: BSD-2-Clause
/* The empty read that shows a write to be in place, as a peer on TCP sees it. */
#include <unistd.h>

#include "test/unit/talk.h"

enum {
	LENGTH = 100
};

static void write_to_peer(DAT_COMPLETION_FLAGS flags)
{
	post(RDMA_WRITE, LENGTH, flags);
	hear_frame(RDMA_WRITE);
}

static void leave_a_write_waiting(void)
{
	meet(FIRST_RELEASE);
	write_to_peer(0);
	hear_frame(READ_REQUEST);
	CU_ASSERT(frame_get(&heard, READ_LENGTH_AT, 4) == 0);
	CU_ASSERT(is_empty(rig.completions));
}

TEST(receipt, completes_the_write)
{
	leave_a_write_waiting();
	say_response(LAST, 0, 0);

	const DAT_DTO_COMPLETION_EVENT_DATA done = next_completion(&rig);

	CU_ASSERT(done.status == DAT_DTO_SUCCESS && done.transfered_length == LENGTH);
}

TEST(receipt, with_data_spares_the_source)
{
	leave_a_write_waiting();
	say_response(LAST, 0, LENGTH);
	CU_ASSERT(next_completion(&rig).status != DAT_DTO_SUCCESS);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_BROKEN);
	CU_ASSERT(is_untouched(&rig, 0, RIG_MEMORY));
}

TEST(receipt, orderly_close_does_not_stand_in)
{
	leave_a_write_waiting();
	close(peer);
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_ERR_FLUSHED);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST(receipt, nor_does_a_reset)
{
	leave_a_write_waiting();
	reset_connection();
	CU_ASSERT(next_completion(&rig).status != DAT_DTO_SUCCESS);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_BROKEN);
}

TEST(receipt, none_for_a_suppressed_write)
{
	meet(FIRST_RELEASE);
	write_to_peer(DAT_COMPLETION_SUPPRESS_FLAG);
	write_to_peer(DAT_COMPLETION_SUPPRESS_FLAG);
	CU_ASSERT(is_empty(rig.completions));
}

TEST(receipt, none_from_an_adapter)
{
	meet(ADAPTER);
	write_to_peer(0);
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_SUCCESS);
	write_to_peer(0);
}
