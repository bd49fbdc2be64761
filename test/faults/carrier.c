// SPDX-License-Identifier: BSD-2-Clause
/* Which carrier of the software provider a connection gets. */
#include "test/faults/faults.h"

enum {
	ROUNDS = 300,
	HEAD_START_US = 150 /* the most that either end gets */
};

CASE(carrier, racing_listener, PAIR, RELIED_ON,
     "A connect that races with the start of its listener gets the same carrier as any other.")
{
	pair_connect(s);

	const bool is_shared = is_in_shared_memory(s->ep);

	for (uint64_t round = 0; round < ROUNDS; round++) {
		pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
		must(dat_ep_reset(s->ep));
		if (!s->active)
			must(dat_psp_free(s->psp));
		peer_sync(s);
		spin_for(mix(2 * round + s->active) % HEAD_START_US);
		if (s->active)
			start_connect(s, s->ep);
		else
			must(listen_on(s, s->contact.qualifier));
		pair_accept(s, s->active ? DAT_HANDLE_NULL : next_request(s));
		expect_eq(is_in_shared_memory(s->ep), is_shared);
	}
}
