// SPDX-License-Identifier: BSD-2-Clause
/* Messages that come in parts, or before their receive. */
#include <unistd.h>

#include "test/unit/talk.h"

enum {
	LENGTH = 4000,
	LARGE = 60000,
	BAD_OFFSET = 0x1204,
	BAD_IMMEDIATE = 0x0207,
};

static void say_part(uint8_t ddp, uint32_t offset)
{
	begin_message(ddp, SEND, offset);
	frame_fill(&said, 8);
	say();
}

static void say_part_of_write(uint8_t ddp, uint64_t address)
{
	frame_begin_tagged(&said, TAGGED | ddp, RDMA_WRITE, rig.key, address);
	frame_fill(&said, 8);
	say();
}

TEST(holding, requests_wait_behind_a_message_and_responses_do_not)
{
	meet(ADAPTER);
	post(READ_REQUEST, 8, 0);
	hear_frame(READ_REQUEST);
	say_send(8);
	say_write(16, 8);
	say_read(rig.key, 16, 8);
	say_response(LAST, 0, 8);
	CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
	CU_ASSERT(is_quiet() && is_untouched(&rig, 8, RIG_MEMORY));
	rig_post_receive(&rig, 8, 8);
	hear_frame(READ_RESPONSE);
	CU_ASSERT(heard.bytes[TAGGED_HEADER] == FILLER);
}

TEST(holding, receive_may_be_posted_in_the_middle_of_a_frame)
{
	for (int crc = 0; crc <= 1; crc++) {
		const size_t offset = (size_t)crc * LENGTH;

		raw_uses_crc = crc;
		meet(ADAPTER);
		begin_message(LAST, SEND, 0);
		frame_fill(&said, LENGTH);
		frame_seal(&said);
		raw_send(peer, said.bytes, LENGTH / 2);
		settle();
		rig_post_receive(&rig, offset, LENGTH);
		raw_send(peer, said.bytes + LENGTH / 2, said.size - LENGTH / 2);
		CU_ASSERT(next_completion(&rig).transfered_length == LENGTH);
		for (size_t i = 0; i < LENGTH; i++)
			REQUIRE(rig.memory[offset + i] == FILLER);
	}
}

TEST(holding, message_is_checked_when_its_receive_comes)
{
	meet(ADAPTER);
	say_part(0, 0);
	say_part(LAST, 8);
	say_write(100, 8);
	settle();
	rig_post_receive(&rig, 0, 15);
	expect_terminate(0x1205);
	CU_ASSERT(next_status() == DAT_DTO_ERR_LOCAL_LENGTH && is_untouched(&rig, 8, RIG_MEMORY));
}

TEST(holding, immediate_data_reports_all_parts_of_its_own_write)
{
	meet(FIRST_RELEASE);
	say_write(0, 100);
	say_part_of_write(0, 0);
	say_part_of_write(LAST, 8);
	say_immediate(16);
	rig_post_receive(&rig, 0, 0);
	CU_ASSERT(expect_next(rig.completions, (DAT_EVENT_NUMBER)DAT_IB_DTO_EVENT)
			  .event_data.dto_completion_event_data.transfered_length == 16);
	/* That write has been reported. */
	say_immediate(16);
	expect_terminate(BAD_IMMEDIATE);
}

TEST(holding, immediate_data_cannot_interrupt_a_message)
{
	meet(FIRST_RELEASE);
	say_part_of_write(0, 0);
	say_immediate(8);
	expect_terminate(BAD_IMMEDIATE);

	meet(FIRST_RELEASE);
	rig_post_receive(&rig, 0, 16);
	say_part(0, 0);
	say_immediate(0);
	expect_terminate(BAD_OFFSET);
}

static void say_sends(size_t total)
{
	for (size_t sent = 0; sent < total; sent += LARGE)
		say_send(LARGE);
}

/* Dapple goes past its window by one frame, and an adapter knows none. */
TEST(holding, response_is_heard_behind_a_full_window)
{
	for (enum peer_kind kind = ADAPTER; kind <= DAPPLE; kind++) {
		meet(kind);
		post(READ_REQUEST, 8, 0);
		hear_frame(READ_REQUEST);
		say_sends(kind == DAPPLE ? LARGE_WINDOW : 2 * LARGE_WINDOW);
		settle();
		say_response(LAST, 0, 8);
		CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
	}
}

TEST(holding, notice_is_heard_behind_a_full_window)
{
	meet(DAPPLE);
	say_sends(LARGE_WINDOW);
	settle();
	tell(ASK, 0);
	CU_ASSERT(hear(REPORT) == 0);
}

TEST(holding, close_is_noticed_although_reading_has_stopped)
{
	meet(ADAPTER);
	say_sends(LARGE_WINDOW);
	settle();
	say_send(8);
	shutdown(peer, SHUT_WR);
	CU_ASSERT(has_no_event());
	do
		rig_post_receive(&rig, 0, LARGE);
	while (next_completion(&rig).transfered_length == LARGE);
	expect_end(DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST(holding, messages_outlive_their_sender)
{
	for (enum peer_kind kind = ADAPTER; kind <= DAPPLE; kind++) {
		meet(kind);
		say_send(1);
		say_send(2);
		close(peer);
		for (uint32_t length = 1; length <= 2; length++) {
			CU_ASSERT(is_empty(rig.connections));
			rig_post_receive(&rig, 0, 8);
			CU_ASSERT(next_completion(&rig).transfered_length == length);
		}
		expect_end(DAT_CONNECTION_EVENT_DISCONNECTED);
	}
}

TEST(holding, adapter_is_told_that_its_message_was_dropped)
{
	meet(ADAPTER);
	say_send(8);
	settle();
	MUST(dat_ep_free(rig.ep));
	CU_ASSERT(raw_receive_terminate(peer, &heard) == 0x1202 && raw_is_closed(peer));
}

/* The sender takes a plain FIN to mean that its messages were received. */
TEST(holding, death_resets_only_while_a_message_is_held)
{
	meet(DAPPLE);
	CU_ASSERT(!death_would_reset());
	say_send(8);
	settle();
	CU_ASSERT(death_would_reset());
	rig_post_receive(&rig, 0, 8);
	CU_ASSERT(!death_would_reset());
}
