// SPDX-License-Identifier: BSD-2-Clause
/* What the libraries say, and when they say nothing. */
#include <arpa/inet.h>

#include "test/faults/faults.h"

CASE(message, refused_connect, SIDE, RELIED_ON,
     "A refused connect says once where it went, and why it failed.")
{
	const DAT_CONN_QUAL port = free_qualifier(s);

	begin_capture();
	start_connect(s, s->ep);
	expect_connection(s, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	expect_said(text_format("%s:%llu", inet_ntoa(s->contact.address.ipv4.sin_addr),
				(unsigned long long)port)
			    .text);
	expect_said("connection refused: no service point listens there");
	expect_eq(lines_said(), 1);
}

CASE(message, expected_outcomes, PAIR, RELIED_ON,
     "A reject, a timed-out wait, a disconnect and a flush are silent.")
{
	DAT_EVENT event;
	DAT_COUNT more;

	begin_capture();

	DAT_CR_HANDLE cr = pair_request(s);

	if (s->active)
		expect_connection(s, DAT_CONNECTION_EVENT_PEER_REJECTED);
	else
		must(dat_cr_reject(cr, 0, NULL));
	must(dat_ep_reset(s->ep));
	pair_connect(s);
	post(s, RECV, .length = 8);
	expect_status(dat_evd_wait(s->recv_evd, MILLISECOND, 1, &event, &more),
		      DAT_TIMEOUT_EXPIRED);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	expect_flushed(s, RECV, 0);
	expect_clean_end(s);
	if (*said())
		role_fail("stderr", "nothing", said());
}

CASE(message, limits, CONNECTED, RELIED_ON,
     "Whatever is past a limit is refused, with its name and that limit.")
{
	DAT_EP_ATTR attr = ep_attributes(s);
	DAT_LMR_TRIPLET segments[SEGMENTS + 1] = { 0 };
	char data[1000] = "";
	DAT_HANDLE handle;

	begin_capture();
	s->contact = side_contact(s);
	expect_status(side_connect(s, ep_new(s), DAT_TIMEOUT_INFINITE, sizeof(data), data),
		      DAT_INVALID_PARAMETER);
	expect_said(text_format("private data cannot be 1000; it may be from 0 to %d",
				s->provider_attr.max_private_data_size)
			    .text);
	expect_status(try_post(s, SEND, .iov = segments, .segments = SEGMENTS + 1),
		      DAT_INVALID_PARAMETER);
	expect_said("segments on this EP cannot be 5; it may be from 0 to 4");
	attr.max_recv_dtos = s->ia_attr.max_dto_per_ep + 1;
	expect_status(ep_create(s, &attr, &handle), DAT_INVALID_PARAMETER);
	expect_said(text_format("max_recv_dtos cannot be %d; it may be from 0 to %d",
				attr.max_recv_dtos, attr.max_recv_dtos - 1)
			    .text);
	expect_status(dat_evd_create(s->ia, INT32_MAX, DAT_HANDLE_NULL, DAT_EVD_DTO_FLAG, &handle),
		      DAT_INSUFFICIENT_RESOURCES);
	expect_said(text_format("an EVD cannot be %d; it may be from 0 to %d", INT32_MAX,
				s->ia_attr.max_evd_qlen)
			    .text);
	peer_sync(s);
}

static void register_unmapped(const struct side *s)
{
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT key;

	expect_status(dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL,
				     (DAT_REGION_DESCRIPTION){ .for_va = (void *)4096 }, 12345,
				     s->pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, &key, NULL,
				     NULL, NULL),
		      DAT_INVALID_PARAMETER);
}

CASE(message, repeats, SIDE, RELIED_ON, "A flood of one error is cut short, and counted.")
{
	begin_capture();
	for (int i = 0; i < 50; i++)
		register_unmapped(s);
	expect_said("12345 bytes");
	expect_eq(lines_said(), 10);
	sleep(6);
	register_unmapped(s);
	expect_said("40 more like this were not shown");
}
