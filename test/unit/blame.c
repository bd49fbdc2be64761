// SPDX-License-Identifier: BSD-2-Clause
/* Which request a refusal falls on. A requester takes it to mean the oldest that is unanswered. */
#include <string.h>

#include "test/unit/talk.h"

enum {
	BAD_FETCH_KEY = 0x0100,
	BAD_WRITE_KEY = 0x1100,
	TOO_LONG = 0x1205,
	OTHER_ERROR = 0x0207,
	QUOTE = UNTAGGED_HEADER + 4,
};

TEST(blame, status_follows_the_terminate_and_the_request)
{
	static const struct {
		uint32_t opcode;
		uint32_t length; /* a send this long stops at the window */
		uint16_t code;
		DAT_DTO_COMPLETION_STATUS status;
	} refusals[] = {
		{ READ_REQUEST, 8, BAD_FETCH_KEY, DAT_DTO_ERR_REMOTE_ACCESS },
		{ READ_REQUEST, 8, TOO_LONG, DAT_DTO_ERR_FLUSHED },
		{ READ_REQUEST, 8, OTHER_ERROR, DAT_DTO_ERR_FLUSHED },
		{ ATOMIC_REQUEST, 8, BAD_FETCH_KEY, DAT_DTO_ERR_REMOTE_ACCESS },
		{ RDMA_WRITE, 8, BAD_WRITE_KEY, DAT_DTO_ERR_REMOTE_ACCESS },
		{ SEND, RIG_MEMORY, TOO_LONG, DAT_DTO_ERR_REMOTE_RESPONDER },
		{ SEND, RIG_MEMORY, BAD_WRITE_KEY, DAT_DTO_ERR_FLUSHED },
		{ SEND, RIG_MEMORY, OTHER_ERROR, DAT_DTO_ERR_FLUSHED },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		meet(DAPPLE);
		post(refusals[i].opcode, refusals[i].length, 0);
		post(READ_REQUEST, 8, 0);
		hear_frame(refusals[i].opcode);
		say_terminate(refusals[i].code);
		CU_ASSERT(next_status() == refusals[i].status);
		CU_ASSERT(next_status() == DAT_DTO_ERR_FLUSHED);
		expect_end(DAT_CONNECTION_EVENT_BROKEN);
	}
}

TEST(blame, request_that_has_not_begun_is_spared)
{
	for (int sends = 0; sends <= 1; sends++) {
		/* After the peer's end, nothing more goes out. */
		meet(DAPPLE);
		tell(END, 0);
		hear(ACTED);
		post(sends ? SEND : READ_REQUEST, 8, 0);
		say_terminate(sends ? TOO_LONG : BAD_FETCH_KEY);
		CU_ASSERT(next_status() == DAT_DTO_ERR_FLUSHED);
		expect_end(DAT_CONNECTION_EVENT_BROKEN);
	}
}

TEST(blame, terminate_is_not_answered)
{
	meet(ADAPTER);
	say_terminate(BAD_FETCH_KEY);
	CU_ASSERT(raw_is_closed(peer));
	expect_end(DAT_CONNECTION_EVENT_BROKEN);
}

TEST(blame, earlier_reads_are_answered_and_later_requests_ignored)
{
	static struct frame refused;

	meet(FIRST_RELEASE);
	/* They wait behind this, and are then acted on in one go. */
	say_send(0);
	say_read(rig.key, 0, 8);
	say_read(rig.key, 0, 100);
	say_read(~rig.key, 0, 8);
	refused = said;
	say_write(0, 8);
	say_read(rig.key, 0, 8);
	settle();
	rig_post_receive(&rig, 0, 8);
	post(SEND, 8, 0);
	CU_ASSERT(hear_message(READ_RESPONSE) == 8);
	CU_ASSERT(hear_message(READ_RESPONSE) == 100);
	expect_terminate(BAD_FETCH_KEY);
	CU_ASSERT(heard.size == QUOTE + refused.size - 4 &&
		  !memcmp(heard.bytes + QUOTE, refused.bytes, refused.size - 4));
	CU_ASSERT(is_untouched(&rig, 0, RIG_MEMORY));
}

TEST(blame, key_freed_under_a_frame_stops_its_write)
{
	enum {
		LENGTH = 4000,
		PART = 1000
	};
	DAT_LMR_CONTEXT key;

	for (int crc = 0; crc <= 1; crc++) {
		raw_uses_crc = crc;
		meet(ADAPTER);

		DAT_LMR_HANDLE lmr = register_again(&key);

		frame_begin_tagged(&said, TAGGED | LAST, RDMA_WRITE, key, 0);
		frame_fill(&said, LENGTH);
		frame_seal(&said);
		raw_send(peer, said.bytes, PART);
		settle();
		MUST(dat_lmr_free(lmr));
		raw_send(peer, said.bytes + PART, said.size - PART);
		expect_terminate(BAD_WRITE_KEY);
		CU_ASSERT(is_untouched(&rig, PART, RIG_MEMORY));
	}
}

/* The refusal is found while frames are gathered, of which the socket may take only some. */
TEST(blame, key_freed_under_a_queued_read_spares_the_read_ahead)
{
	DAT_LMR_CONTEXT key;

	raw_uses_crc = false;
	meet(ADAPTER);
	choke();

	DAT_LMR_HANDLE lmr = register_again(&key);

	say_read(rig.key, 0, RIG_MEMORY);
	say_read(key, 0, 8);
	settle();
	MUST(dat_lmr_free(lmr));
	CU_ASSERT(hear_message(READ_RESPONSE) == RIG_MEMORY);
	expect_terminate(BAD_FETCH_KEY);
}

TEST(blame, peer_that_takes_no_response_cannot_put_off_its_refusal)
{
	meet(ADAPTER);
	choke();
	say_read(rig.key, 0, RIG_MEMORY);
	say_read(~rig.key, 0, 8);
	expect_end(DAT_CONNECTION_EVENT_BROKEN);
	CU_ASSERT(strstr(unit_stderr(), "key that is unknown") != NULL);
}
