// SPDX-License-Identifier: BSD-2-Clause
/* Telling a peer that is gone from one that is only stopped. */
#include <linux/filter.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "test/unit/talk.h"

static int option(int level, int name)
{
	int value;

	REQUIRE(!getsockopt(far_end(), level, name, &value, &(socklen_t){ sizeof(value) }));
	return value;
}

static void expect_limits_within(int timeout)
{
	char parameters[32];

	snprintf(parameters, sizeof(parameters), "lo peer_timeout=%d", timeout);
	rig_open(&rig, parameters);
	peer = raw_get_accepted(&rig);

	const int handshake = option(IPPROTO_TCP, TCP_USER_TIMEOUT) / 1000;

	CU_ASSERT(handshake >= timeout / 2 && handshake < timeout);
	raw_send_ready(peer);
	expect_end(DAT_CONNECTION_EVENT_ESTABLISHED);

	const int idle = option(IPPROTO_TCP, TCP_KEEPIDLE) +
			 option(IPPROTO_TCP, TCP_KEEPINTVL) * option(IPPROTO_TCP, TCP_KEEPCNT);

	CU_ASSERT(option(SOL_SOCKET, SO_KEEPALIVE) && idle >= timeout / 2 && idle < timeout);
	/* That would end a connection whose peer is only stopped. */
	CU_ASSERT(option(IPPROTO_TCP, TCP_USER_TIMEOUT) == 0);
}

TEST(silence, kernel_keeps_to_the_shortest_peer_timeout)
{
	expect_limits_within(3);
}

TEST(silence, kernel_keeps_to_the_longest_peer_timeout)
{
	expect_limits_within(86400);
}

static void stop_with_a_send_coming(void)
{
	meet(ADAPTER);
	choke();
	post(SEND, RIG_MEMORY, 0);
}

/* The three share one wait, which is also longer than a closed stream lingers for its peer's FIN.
 */
TEST(silence, cut_peer_is_given_up_and_stopped_ones_are_not)
{
	const struct sock_fprog drop_all = { 1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0) };

	rig_open(&rig, "lo peer_timeout=3");
	stop_with_a_send_coming();
	MUST(dat_ep_free(rig.ep));

	const int left_behind = peer;

	stop_with_a_send_coming();

	const int stopped = peer;

	meet(ADAPTER);
	if (setsockopt(peer, SOL_SOCKET, SO_ATTACH_FILTER, &drop_all, sizeof(drop_all)))
		unit_skip("the kernel allows no filter on a TCP socket");
	post(SEND, 8, 0);
	CU_ASSERT(expect_next(rig.connections, DAT_CONNECTION_EVENT_BROKEN)
			  .event_data.connect_event_data.ep_handle == rig.ep);

	peer = stopped;
	CU_ASSERT(hear_message(SEND) == RIG_MEMORY && is_empty(rig.connections));
	peer = left_behind;
	say_send(8);
	while (raw_receive_frame(peer, &heard))
		CU_ASSERT(heard.bytes[3] == SEND);
}
