// SPDX-License-Identifier: BSD-2-Clause
/* The empty read that shows a write to be in place, as a peer on TCP sees it. */
#include <sys/socket.h>
#include <unistd.h>

#include "test/unit/raw_peer.h"

enum {
	LENGTH = 100,
	READ_LENGTH_AT = UNTAGGED_HEADER + 12,
};

static struct rig rig;
static struct frame frame;

static void expect_frame(int fd, uint8_t opcode)
{
	REQUIRE(raw_receive_frame(fd, &frame) && frame.bytes[3] == opcode);
}

static void write_to(int fd, DAT_COMPLETION_FLAGS flags)
{
	MUST(dat_ep_post_rdma_write(rig.ep, 1, &(DAT_LMR_TRIPLET){ 0, LENGTH, rig.key },
				    (DAT_DTO_COOKIE){ 0 }, &(DAT_RMR_TRIPLET){ 0, LENGTH, 5 },
				    flags));
	expect_frame(fd, RDMA_WRITE);
}

static int leave_a_write_waiting(void)
{
	rig_open(&rig, "lo");

	const int fd = raw_establish_extended(&rig);

	write_to(fd, 0);
	expect_frame(fd, READ_REQUEST);
	CU_ASSERT(frame_get(&frame, READ_LENGTH_AT, 4) == 0);
	CU_ASSERT(is_empty(rig.completions));
	return fd;
}

static void answer(int fd, size_t length)
{
	frame_begin_tagged(&frame, TAGGED | LAST, READ_RESPONSE,
			   (uint32_t)frame_get(&frame, UNTAGGED_HEADER, 4), 0);
	frame_fill(&frame, length);
	raw_send_frame(fd, &frame);
}

TEST(receipt, completes_the_write)
{
	answer(leave_a_write_waiting(), 0);

	const DAT_DTO_COMPLETION_EVENT_DATA done = next_completion(&rig);

	CU_ASSERT(done.status == DAT_DTO_SUCCESS && done.transfered_length == LENGTH);
}

TEST(receipt, with_data_spares_the_source)
{
	answer(leave_a_write_waiting(), LENGTH);
	CU_ASSERT(next_completion(&rig).status != DAT_DTO_SUCCESS);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_BROKEN);
	CU_ASSERT(is_untouched(&rig, 0, RIG_MEMORY));
}

TEST(receipt, orderly_close_does_not_stand_in)
{
	close(leave_a_write_waiting());
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_ERR_FLUSHED);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST(receipt, nor_does_a_reset)
{
	const int fd = leave_a_write_waiting();

	REQUIRE(!setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = true },
			    sizeof(struct linger)));
	close(fd);
	CU_ASSERT(next_completion(&rig).status != DAT_DTO_SUCCESS);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_BROKEN);
}

TEST(receipt, none_for_a_suppressed_write)
{
	rig_open(&rig, "lo");

	const int fd = raw_establish_extended(&rig);

	write_to(fd, DAT_COMPLETION_SUPPRESS_FLAG);
	write_to(fd, DAT_COMPLETION_SUPPRESS_FLAG);
	CU_ASSERT(is_empty(rig.completions));
}

TEST(receipt, none_from_an_adapter)
{
	rig_open(&rig, "lo");

	const int fd = raw_establish(&rig);

	write_to(fd, 0);
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_SUCCESS);
	write_to(fd, 0);
}
