/* SPDX-License-Identifier: BSD-2-Clause */
/* Opens, EVDs, CNOs and counters that find no descriptor or no memory left. */
#include <poll.h>

#include "test/conformance/cases/cases.h"

CASE(shortage, cno_descriptor, SIDE, ADVISED,
     "With no descriptor left, a CNO that needs one is refused, or has one that works.")
{
	struct pollfd ready = { .fd = -1, .events = POLLIN };
	DAT_CNO_HANDLE cno;

	leave_descriptors(0);

	const bool is_made = succeeds_or_lacks(dat_cno_fd_create(s->ia, &ready.fd, &cno));

	end_shortage();
	if (!is_made)
		must(dat_cno_fd_create(s->ia, &ready.fd, &cno));
	must(post_number(attached_evd(s, cno), 1));
	expect_eq(poll(&ready, 1, (int)(patience() / MILLISECOND)), 1);
}

static const struct {
	struct row row;
	bool at_creation;
} installs[] = { { ROW("create"), true }, { ROW("modify"), false } };

TABLE(shortage, first_agent, installs, SIDE, ADVISED,
      "With no memory left an IA's first agent is refused, or it is called. One that is installed later is called.")
{
	static struct agent_calls calls;
	const DAT_OS_WAIT_PROXY_AGENT agent = { &calls, count_call };
	DAT_CNO_HANDLE cno = cno_new(s);

	use_up_memory();

	const bool is_installed =
		succeeds_or_lacks(row->at_creation ? dat_cno_create(s->ia, agent, &cno)
						   : dat_cno_modify_agent(cno, agent));

	end_shortage();
	if (!is_installed)
		must(dat_cno_modify_agent(cno, agent));
	must(post_number(attached_evd(s, cno), 1));
	expect_eventually(calls.count == 1);
}

CASE(shortage, counter_reset, SIDE, ADVISED,
     "With no memory left a reset clears its counter, or is refused and leaves it.",
     .needs = COUNTERS)
{
	DAT_UINT64 value;

	post(s, RECV, .length = 8);
	use_up_memory();

	const bool is_reset =
		succeeds_or_lacks(dat_ib_query_counters(s->ep, DCNT_EP_POST_RECV, &value, true));

	end_shortage();
	must(dat_ib_query_counters(s->ep, DCNT_EP_POST_RECV, &value, false));
	expect_eq(value, !is_reset);
}

CASE(shortage, ep_without_evds, SIDE, ADVISED,
     "With no memory left an EP that lacks its EVDs is made or refused, and can be made afterwards.")
{
	const DAT_EP_ATTR attr = ep_attributes(s);
	DAT_EP_HANDLE ep;

	use_up_memory();
	if (succeeds_or_lacks(dat_ep_create(s->ia, s->pz, NULL, NULL, NULL, &attr, &ep)))
		must(dat_ep_free(ep));
	end_shortage();
	must(dat_ep_create(s->ia, s->pz, NULL, NULL, NULL, &attr, &ep));
	must(dat_ep_free(ep));
}

CASE(shortage, evd_overflow, SIDE, ADVISED,
     "An EVD that overflows with no memory left may lose events, but gives none twice or out of order.")
{
	uint64_t next = 0;
	DAT_EVENT event;

	s->recv_evd = evd_new(s, 2, DAT_EVD_DTO_FLAG);
	s->ep = ep_new(s);
	side_listen(s);
	start_connect(s, s->ep);
	must(dat_cr_reject(next_request(s), 0, NULL));
	expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
	use_up_memory();
	for (uint64_t i = 0; i < 9; i++)
		succeeds_or_lacks(try_post(s, RECV, .length = 8, .cookie = i));
	end_shortage();
	while (dat_evd_dequeue(s->recv_evd, &event) == DAT_SUCCESS) {
		const uint64_t cookie =
			event.event_data.dto_completion_event_data.user_cookie.as_64;

		expect_ge(cookie, next);
		next = cookie + 1;
	}
	expect_ge(next, 1);
}

CASE(shortage, open_without_memory, SIDE, ADVISED,
     "With no memory left, one open after another succeeds or fails, and leaves no descriptor behind.")
{
	const int before = count_entries(DESCRIPTORS, NULL);
	struct side second = { 0 };

	need_software(s, "rdma-core may crash when an allocation of its own fails");
	use_up_memory();
	/* More than a provider is likely to keep in stock. */
	for (int i = 0; i < 40; i++) {
		expect_status(side_try_open_ia(&second), DAT_SUCCESS, DAT_INSUFFICIENT_RESOURCES,
			      DAT_PROVIDER_NOT_FOUND);
		side_close(&second);
	}
	end_shortage();
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
	connect_to_self(s);
}
