// SPDX-License-Identifier: BSD-2-Clause
/* From posted requests to frames. Two Dapple ends would agree on a mistake that they share. */
#include <string.h>
#include <sys/socket.h>

#include "test/unit/talk.h"

#define SOLICITED DAT_COMPLETION_SOLICITED_WAIT_FLAG
#define FENCE DAT_COMPLETION_BARRIER_FENCE_FLAG

enum {
	LENGTH = 8,
	BYTES = 0x01010101,
};

/* The words are those that follow the opcode. */
static void expect_words(uint8_t opcode, const uint32_t *words)
{
	hear_frame(opcode);
	CU_ASSERT(heard.bytes[2] & LAST);
	for (size_t at = 4; at < heard.size; at += 4)
		CU_ASSERT(frame_get(&heard, at, 4) == *words++);
}

TEST(request, frames_are_those_of_the_rfcs)
{
	static const struct {
		uint8_t posted, opcode;
		DAT_COMPLETION_FLAGS flags;
		uint32_t words[17];
	} requests[] = {
		{ SEND, SEND, 0, { 0, 0, 1, 0, BYTES, BYTES } },
		{ SEND, SEND_SOLICITED, SOLICITED, { 0, 0, 2, 0, BYTES, BYTES } },
		{ SEND_INVALIDATE, SEND_INVALIDATE, 0, { REMOTE_KEY, 0, 3, 0, BYTES, BYTES } },
		{ SEND_INVALIDATE,
		  SEND_SOLICITED_INVALIDATE,
		  SOLICITED,
		  { REMOTE_KEY, 0, 4, 0, BYTES, BYTES } },
		{ IMMEDIATE, IMMEDIATE, 0, { 0, 0, 5, 0, POSTED_DATA, LENGTH } },
		{ IMMEDIATE, IMMEDIATE_SOLICITED, SOLICITED, { 0, 0, 6, 0, POSTED_DATA, LENGTH } },
		{ READ_REQUEST, READ_REQUEST, 0, { 0, 1, 1, 0, 1, 0, 0, LENGTH, REMOTE_KEY } },
		{ ATOMIC_REQUEST,
		  ATOMIC_REQUEST,
		  0,
		  { 0, 1, 2, 0, 0, 1, REMOTE_KEY, 0, 0, 0, POSTED_DATA, 0, 0, 0, 0, ~0U, ~0U } },
	};

	meet(FIRST_RELEASE);
	memset(rig.memory, 1, LENGTH);
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		post(requests[i].posted, LENGTH, requests[i].flags);
		if (requests[i].posted == IMMEDIATE)
			expect_words(RDMA_WRITE, (uint32_t[]){ REMOTE_KEY, 0, 0, BYTES, BYTES });
		expect_words(requests[i].opcode, requests[i].words);
	}
}

/* A target may spin on them, so they must land together. */
TEST(request, last_8_bytes_share_a_frame)
{
	meet(FIRST_RELEASE);
	post(SEND, RIG_MEMORY, 0);
	hear_frame(SEND);

	const uint32_t most = (uint32_t)heard.size - UNTAGGED_HEADER;

	meet(FIRST_RELEASE);
	for (uint32_t length = most; length <= most + 8; length++) {
		post(SEND, length, 0);
		CU_ASSERT(hear_message(SEND) == length && heard.size >= UNTAGGED_HEADER + 8);
	}
}

TEST(request, frame_may_leave_in_many_pieces)
{
	meet(FIRST_RELEASE);
	REQUIRE(!setsockopt(far_end(), SOL_SOCKET, SO_SNDBUF, &(int){ 1 }, sizeof(int)));
	post(SEND, RIG_MEMORY / 8, 0);
	CU_ASSERT(hear_message(SEND) == RIG_MEMORY / 8 && next_status() == DAT_DTO_SUCCESS);
}

TEST(request, buffer_that_is_freed_early_takes_the_blame)
{
	static const uint8_t opcodes[] = { SEND, READ_REQUEST, ATOMIC_REQUEST };

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		meet(FIRST_RELEASE);
		post(READ_REQUEST, 0, 0);
		hear_frame(READ_REQUEST);

		DAT_LMR_HANDLE lmr = register_again(&rig.key);

		post(opcodes[i], LENGTH, FENCE);
		MUST(dat_lmr_free(lmr));
		register_again(&rig.key);
		say_response(LAST, 0, 0);
		if (opcodes[i] != SEND)
			hear_frame(opcodes[i]);
		if (opcodes[i] == READ_REQUEST)
			say_response(LAST, 0, LENGTH);
		if (opcodes[i] == ATOMIC_REQUEST)
			say_atomic_response(1, 0);
		expect_terminate(0);
		CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
		CU_ASSERT(next_status() == DAT_DTO_ERR_LOCAL_PROTECTION);
	}
	CU_ASSERT(is_untouched(&rig, 0, RIG_MEMORY));
}

enum {
	DEPTH = 2000,
	SEGMENTS = 64,
};

static void meet_with_deep_queue(void)
{
	const DAT_EP_PARAM param = { .ep_attr = { .max_request_dtos = DEPTH + 1,
						  .max_request_iov = SEGMENTS } };

	rig_open(&rig, "lo");
	MUST(dat_ep_modify(rig_new_ep(&rig),
			   DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS |
				   DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_IOV,
			   &param));
	peer = raw_dial(rig.port);
	raw_send_start(peer, "Req", (struct depths){ PEER_TO_PEER | EXTENDED_IRD, RTR_WRITE });
	MUST(dat_cr_accept(expect_next(rig.requests, DAT_CONNECTION_REQUEST_EVENT)
				   .event_data.cr_arrival_event_data.cr_handle,
			   rig.ep, 0, NULL));
	raw_receive_start(peer, "Rep");
	raw_send_ready(peer);
	expect_end(DAT_CONNECTION_EVENT_ESTABLISHED);
}

/* Each shape exhausts something else that is gathered for a system call: frames, copies, parts. */
TEST(request, many_that_fall_due_at_once_come_whole)
{
	static const struct {
		int messages, segments;
		uint32_t size;
	} shapes[] = { { DEPTH, 1, 1 }, { 600, 1, 2000 }, { 100, SEGMENTS, 40 } };
	DAT_LMR_TRIPLET segments[SEGMENTS];

	raw_uses_crc = false;
	meet_with_deep_queue();
	for (size_t i = 0; i < RIG_MEMORY; i++)
		rig.memory[i] = (uint8_t)unit_random(256);
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		const size_t size = shapes[i].size, count = shapes[i].segments;

		post(READ_REQUEST, 0, 0);
		hear_frame(READ_REQUEST);
		for (int message = 0; message < shapes[i].messages; message++) {
			for (size_t j = 0; j < count; j++)
				segments[j] =
					(DAT_LMR_TRIPLET){ message + 2 * j * size, size, rig.key };
			MUST(dat_ep_post_send(rig.ep, (DAT_COUNT)count, segments,
					      (DAT_DTO_COOKIE){ 0 },
					      FENCE | DAT_COMPLETION_SUPPRESS_FLAG));
		}
		say_response(LAST, 0, 0);
		for (int message = 0; message < shapes[i].messages; message++) {
			REQUIRE(hear_message(SEND) == count * size);
			for (size_t j = 0; j < count; j++)
				REQUIRE(!memcmp(heard.bytes + UNTAGGED_HEADER + j * size,
						rig.memory + message + 2 * j * size, size));
		}
		CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
	}
}
