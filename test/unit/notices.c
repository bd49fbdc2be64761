// SPDX-License-Identifier: BSD-2-Clause
/* The notices between two Dapple ends on TCP. Their bytes are fixed here, for later releases to
 * meet. */
#include <sys/socket.h>
#include <unistd.h>

#include "test/unit/talk.h"

static void drain_one_send(void)
{
	meet(DAPPLE);
	rig_post_send(&rig, 8);
	MUST(dat_ep_disconnect(rig.ep, DAT_CLOSE_GRACEFUL_FLAG));
	hear(DRAINING);
	CU_ASSERT(hear(END) == 8 + CHARGE);
}

TEST(notice, responder_offers_its_version_and_window)
{
	CU_ASSERT(meet(DAPPLE).ord == (RTR_WRITE | 0x3d00 | LATEST << 1 | WIDE_WINDOW));
}

TEST(notice, graceful_disconnect_needs_the_peers_word)
{
	drain_one_send();
	tell(ACTED, 8 + CHARGE);
	tell(END, 0);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST(notice, goodbye_short_of_the_end_is_broken)
{
	drain_one_send();
	tell(ACTED, 8 + CHARGE - 1);
	tell(GOODBYE, 0);
	close(peer);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_BROKEN);
}

TEST(notice, close_says_what_was_acted_on)
{
	meet(DAPPLE);
	rig_post_receive(&rig, 0, 8);
	say_send(8);
	say_send(8);
	next_completion(&rig);
	MUST(dat_ep_free(rig.ep));
	CU_ASSERT(hear(ACTED) == 8 + CHARGE);
	CU_ASSERT(hear(GOODBYE) == 0);
}

TEST(notice, sender_stops_at_the_window)
{
	meet(DAPPLE);
	rig_post_send(&rig, RIG_MEMORY);
	while (!hear(ASK))
		tell(REPORT, 0);
	CU_ASSERT(raw_is_silent(peer, 50) && is_empty(rig.completions));
	tell(WINDOW, 4 * (uint64_t)RIG_MEMORY);
	tell(REPORT, 0);
	while (raw_receive_frame(peer, &heard) &&
	       !(heard.bytes[3] == SEND && (heard.bytes[2] & LAST)))
		;
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_SUCCESS);
}

TEST(notice, peer_cannot_confirm_what_was_not_sent)
{
	meet(DAPPLE);
	rig_post_send(&rig, RIG_MEMORY);
	hear(ASK);
	tell(ACTED, UINT64_MAX);
	tell(GOODBYE, 0);
	shutdown(peer, SHUT_WR);
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_ERR_FLUSHED);
}

/* The peer has our word that nothing more is to be delivered, and may close at any time. */
TEST(notice, send_after_yielding_needs_the_peers_word)
{
	meet(DAPPLE);
	tell(DRAINING, 0);
	tell(END, 0);
	hear(ACTED);
	CU_ASSERT(hear(END) == 0);
	rig_post_send(&rig, 8);
	MUST(dat_ep_disconnect(rig.ep, DAT_CLOSE_GRACEFUL_FLAG));
	hear(DRAINING);
	tell(GOODBYE, 0);
	shutdown(peer, SHUT_WR);
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_ERR_FLUSHED);
}

TEST(notice, initiator_chooses_the_version_that_both_know)
{
	DAT_CONN_QUAL port;
	const int listener = raw_listen(&port);

	rig_open(&rig, "lo shm=off crc=on");
	get_called(listener, port);
	raw_receive_start(peer, "Req");
	raw_send_start(peer, "Rep",
		       (struct depths){ PEER_TO_PEER | EXTENDED_IRD,
					RTR_WRITE | VERSIONED_ORD | (LATEST + 5) << 1 });
	CU_ASSERT(hear(HELLO) == ((uint64_t)LATEST << 32 | 1 << 20));
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
}

TEST(notice, unknown_kind_is_passed_over)
{
	meet(DAPPLE);
	tell(HELLO + 1, 1);
	tell(ASK, 0);
	CU_ASSERT(hear(REPORT) == 0);
}
