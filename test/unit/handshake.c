// SPDX-License-Identifier: BSD-2-Clause
/* What each end of MPA's handshake makes of the other's flags, read depths and private data. */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test/unit/talk.h"

enum {
	CRC = 0x40,
	REJECT = 0x20,
	ENHANCED = 0x10,
	FLAGS_AT = 16,
	START_SIZE = 20,
	DATA_MAX = 256,
	DEFAULT_ORD = 8,
	BOTH_RTRS = RTR_WRITE | RTR_READ,
	NOTICES_ORD = VERSIONED_ORD | LATEST << 1,
};

static int listener;
static DAT_CONN_QUAL port;

/* With revision 2 and ENHANCED, the depths of an adapter come ahead of the data. */
static void begin_start(const char *kind, uint8_t flags, uint8_t revision, uint16_t data_size)
{
	const bool has_depths = revision == 2 && (flags & ENHANCED);

	said.size = (size_t)snprintf((char *)said.bytes, START_SIZE, "MPA ID %s Frame", kind);
	frame_put(&said, 1, flags);
	frame_put(&said, 1, revision);
	frame_put(&said, 2, data_size + (has_depths ? 4 : 0));
	if (has_depths)
		frame_put(&said, 4, (uint32_t)(PEER_TO_PEER | 8) << 16 | RTR_WRITE | 8);
	frame_fill(&said, data_size);
}

static void say_start(const char *kind, uint8_t flags, uint8_t revision, uint16_t data_size)
{
	begin_start(kind, flags, revision, data_size);
	raw_send(peer, said.bytes, said.size);
}

/* Gives its flags. */
static uint8_t hear_start(void)
{
	REQUIRE(raw_receive(peer, heard.bytes, START_SIZE));
	heard.size = frame_get(&heard, START_SIZE - 2, 2);
	REQUIRE(!heard.size || raw_receive(peer, heard.bytes + START_SIZE, heard.size));
	return heard.bytes[FLAGS_AT];
}

static DAT_CR_HANDLE next_request(DAT_CR_PARAM *param)
{
	DAT_CR_HANDLE cr = expect_next(rig.requests, DAT_CONNECTION_REQUEST_EVENT)
				   .event_data.cr_arrival_event_data.cr_handle;

	MUST(dat_cr_query(cr, DAT_CR_FIELD_ALL, param));
	return cr;
}

static bool is_filler(const uint8_t *bytes, DAT_COUNT size)
{
	return bytes[0] == FILLER && !memcmp(bytes, bytes + 1, (size_t)size - 1);
}

TEST(handshake, listener_answers_the_depths_of_the_request)
{
	static const struct depths pairs[][2] = {
		{ { PEER_TO_PEER | 3, RTR_WRITE | 5 }, { PEER_TO_PEER | 5, RTR_WRITE | 3 } },
		{ { PEER_TO_PEER | 3, BOTH_RTRS | 5 }, { PEER_TO_PEER | 5, RTR_WRITE | 3 } },
		{ { PEER_TO_PEER | 3, 5 }, { PEER_TO_PEER | 5, RTR_WRITE | 3 } },
		{ { 3, BOTH_RTRS | 5 }, { 5, 3 } },
		{ { 100, 300 }, { 300, DEFAULT_ORD } },
		/* There is always room for the read that ends a drain. */
		{ { 0, 0 }, { 1, 0 } },
		/* Each lacks one of the signs of an initiator that takes notices. */
		{ { EXTENDED_IRD, BOTH_RTRS | 5 }, { EXTENDED_IRD, DEFAULT_ORD } },
		{ { PEER_TO_PEER | EXTENDED_IRD, RTR_READ | 5 },
		  { PEER_TO_PEER | EXTENDED_IRD, RTR_READ | DEFAULT_ORD } },
	};

	rig_open(&rig, "lo");
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		struct depths depths = pairs[i][0];

		raw_request(&rig, &depths);
		CU_ASSERT(depths.ird == pairs[i][1].ird && depths.ord == pairs[i][1].ord);
	}
}

TEST(handshake, ep_of_the_provider_mirrors_the_depths)
{
	static const struct {
		struct depths request;
		DAT_COUNT in, out;
	} mirrors[] = {
		{ { PEER_TO_PEER | 3, RTR_WRITE | 5 }, 5, 3 },
		{ { EXTENDED_IRD, 20 }, 20, DEFAULT_ORD },
		{ { 0x3fff, 0x3fff }, DEFAULT_ORD, DEFAULT_ORD },
	};
	DAT_CR_PARAM request;
	DAT_EP_PARAM ep;

	rig_open(&rig, "lo");
	MUST(dat_psp_create_any(rig.ia, &port, rig.requests, DAT_PSP_PROVIDER_FLAG,
				&(DAT_PSP_HANDLE){ 0 }));
	for (size_t i = 0; i < ARRAY_SIZE(mirrors); i++) {
		raw_send_start(raw_dial(port), "Req", mirrors[i].request);
		next_request(&request);
		MUST(dat_ep_query(request.local_ep_handle, DAT_EP_FIELD_ALL, &ep));
		CU_ASSERT(ep.ep_attr.max_rdma_read_in == mirrors[i].in &&
			  ep.ep_attr.max_rdma_read_out == mirrors[i].out);
	}
}

TEST(handshake, request_has_depths_only_if_enhanced_and_of_revision_2)
{
	DAT_CR_PARAM request;

	rig_open(&rig, "lo");
	for (int form = 0; form < 4; form++) {
		const uint8_t flags = form & 1 ? ENHANCED : 0, revision = form & 2 ? 2 : 1;
		const bool has_depths = flags && revision == 2;

		peer = raw_dial(rig.port);
		say_start("Req", flags, revision, DATA_MAX);

		DAT_CR_HANDLE cr = next_request(&request);

		CU_ASSERT(request.private_data_size == DATA_MAX &&
			  is_filler(request.private_data, DATA_MAX));
		MUST(dat_cr_accept(cr, rig_new_ep(&rig), 3, "yes"));
		CU_ASSERT(hear_start() == (has_depths ? ENHANCED : 0));
		CU_ASSERT(heard.bytes[FLAGS_AT + 1] == revision);
		CU_ASSERT(heard.size == (has_depths ? 7 : 3) &&
			  !memcmp(heard.bytes + START_SIZE + heard.size - 3, "yes", 3));
	}
}

TEST(handshake, request_with_too_much_data_is_rejected)
{
	/* The second is the most that MPA allows. */
	static const uint16_t sizes[] = { DATA_MAX + 1, 512 - 4 };

	rig_open(&rig, "lo");
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		peer = raw_dial(rig.port);
		say_start("Req", ENHANCED, 2, sizes[i]);
		CU_ASSERT(hear_start() == (ENHANCED | REJECT) && raw_is_closed(peer));
	}
	CU_ASSERT(is_empty(rig.requests));
}

static void agree_on_crc(uint8_t theirs, uint8_t agreed)
{
	raw_uses_crc = agreed;
	peer = raw_dial(rig.port);
	say_start("Req", theirs, 1, 0);
	rig_accept(&rig);
	CU_ASSERT(hear_start() == agreed);
	listener = raw_listen(&port);
	get_called(listener, port);
	hear_start();
	say_start("Rep", ENHANCED | theirs, 2, 0);
	hear_frame(RDMA_WRITE);
}

TEST(handshake, crc_is_on_if_the_peer_wants_it)
{
	rig_open(&rig, "lo crc=off");
	agree_on_crc(0, 0);
	agree_on_crc(CRC, CRC);
}

TEST(handshake, crc_is_on_if_we_want_it)
{
	rig_open(&rig, "lo crc=on");
	agree_on_crc(0, CRC);
}

TEST(handshake, requester_that_leaves_fails_the_accept)
{
	DAT_CR_PARAM request;

	rig_open(&rig, "lo");
	for (int resets = 0; resets <= 1; resets++) {
		peer = raw_get_accepted(&rig);
		if (resets)
			reset_connection();
		else
			close(peer);
		expect_end(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	}
	/* This one sends no first frame, so the accept must look for itself. */
	peer = raw_dial(rig.port);
	say_start("Req", 0, 1, 0);

	DAT_CR_HANDLE cr = next_request(&request);
	const int fd = far_end();

	close(peer);
	REQUIRE(!raw_is_silent(fd, PATIENCE_MS));
	MUST(dat_cr_accept(cr, rig_new_ep(&rig), 0, NULL));
	expect_end(DAT_CONNECTION_EVENT_ACCEPT_COMPLETION_ERROR);
	CU_ASSERT(is_empty(rig.connections));
}

TEST(handshake, responder_speaks_after_a_first_frame_that_comes_in_pieces)
{
	rig_open(&rig, "lo");
	peer = raw_get_accepted(&rig);
	frame_begin_tagged(&said, TAGGED | LAST, RDMA_WRITE, rig.key, 0);
	frame_fill(&said, 4000);
	frame_seal(&said);
	raw_send(peer, said.bytes, said.size - 1);
	expect_end(DAT_CONNECTION_EVENT_ESTABLISHED);
	post(SEND, 8, 0);
	CU_ASSERT(is_quiet());
	raw_send(peer, said.bytes + said.size - 1, 1);
	hear_frame(SEND);
}

static void await_calls(void)
{
	listener = raw_listen(&port);
	rig_open(&rig, "lo shm=off crc=on");
}

static void take_call(void)
{
	get_called(listener, port);
	hear_start();
}

TEST(handshake, first_frame_follows_the_reply)
{
	static const struct {
		struct depths reply;
		uint8_t opcode;
		uint32_t stag; /* of a write */
	} firsts[] = {
		{ { 1, 1 }, RDMA_WRITE, 1 },
		{ { 1, RTR_READ | 1 }, RDMA_WRITE, 1 },
		{ { PEER_TO_PEER | 1, BOTH_RTRS | 1 }, RDMA_WRITE, 1 },
		{ { PEER_TO_PEER | 1, RTR_READ | 1 }, READ_REQUEST, 0 },
		{ { EXTENDED_IRD, NOTICES_ORD }, RDMA_WRITE, NOTICE_STAG + HELLO },
		/* Each lacks one of the signs of a responder that takes notices. */
		{ { 1, NOTICES_ORD }, RDMA_WRITE, 1 },
		{ { EXTENDED_IRD, LATEST << 1 }, RDMA_WRITE, 1 },
		{ { EXTENDED_IRD, VERSIONED_ORD | 1 << 1 }, RDMA_WRITE, 1 },
	};

	await_calls();
	for (size_t i = 0; i < ARRAY_SIZE(firsts); i++) {
		take_call();
		CU_ASSERT(frame_get(&heard, START_SIZE, 2) == (PEER_TO_PEER | EXTENDED_IRD) &&
			  frame_get(&heard, START_SIZE + 2, 2) == (BOTH_RTRS | DEFAULT_ORD));
		raw_send_start(peer, "Rep", firsts[i].reply);
		hear_frame(firsts[i].opcode);
		CU_ASSERT((heard.bytes[2] & LAST) && frame_get(&heard, 4, 4) == firsts[i].stag);
		expect_end(DAT_CONNECTION_EVENT_ESTABLISHED);
	}
}

TEST(handshake, frames_to_an_adapter_fit_its_segments)
{
	await_calls();
	REQUIRE(!setsockopt(listener, IPPROTO_TCP, TCP_MAXSEG, &(int){ 1001 }, sizeof(int)));
	take_call();
	say_start("Rep", ENHANCED, 2, 0);
	hear_frame(RDMA_WRITE);
	expect_end(DAT_CONNECTION_EVENT_ESTABLISHED);
	post(SEND, 4000, 0);
	hear_frame(SEND);

	int segment;

	REQUIRE(!getsockopt(far_end(), IPPROTO_TCP, TCP_MAXSEG, &segment,
			    &(socklen_t){ sizeof(segment) }));
	CU_ASSERT(heard.size + -heard.size % 4 + 4 <= (size_t)segment);
}

TEST(handshake, initiators_qualifier_is_its_port)
{
	struct sockaddr_in address = { 0 };
	DAT_EP_PARAM param;

	await_calls();
	take_call();
	REQUIRE(!getpeername(peer, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }));
	MUST(dat_ep_query(rig.ep, DAT_EP_FIELD_ALL, &param));
	CU_ASSERT(param.local_port_qual == ntohs(address.sin_port));
}

/* A listener whose backlog is full drops the SYN. */
TEST(handshake, host_that_does_not_answer_is_unreachable_after_the_timeout)
{
	await_calls();
	REQUIRE(!listen(listener, 0));
	raw_dial(port);
	REQUIRE(!raw_is_silent(listener, PATIENCE_MS));
	connect_to_port(rig_new_ep(&rig), port);
	CU_ASSERT(is_empty(rig.connections));

	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	MUST(dat_ep_connect(rig_new_ep(&rig), (struct sockaddr *)&address, port, 1000, 0, NULL,
			    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
	CU_ASSERT(expect_next(rig.connections, DAT_CONNECTION_EVENT_UNREACHABLE)
			  .event_data.connect_event_data.ep_handle == rig.ep);
}

TEST(handshake, initiator_keeps_to_the_window_of_the_reply)
{
	await_calls();
	for (uint16_t wide = 0; wide <= 1; wide++) {
		take_call();
		raw_send_start(peer, "Rep", (struct depths){ EXTENDED_IRD, NOTICES_ORD | wide });
		hear(HELLO);
		expect_end(DAT_CONNECTION_EVENT_ESTABLISHED);
		post(SEND, SMALL_WINDOW / 2, 0);
		post(SEND, 8, 0);
		hear_message(SEND);
		/* The write is an ask. */
		hear_frame(wide ? SEND : RDMA_WRITE);
		CU_ASSERT(next_status() == DAT_DTO_SUCCESS);
	}
}

TEST(handshake, reply_may_come_in_pieces_with_a_frame_behind_it)
{
	static struct frame reply;

	await_calls();
	take_call();
	rig_post_receive(&rig, 0, 8);
	begin_start("Rep", ENHANCED, 2, DATA_MAX);
	reply = said;
	begin_message(LAST, SEND, 0);
	frame_fill(&said, 8);
	frame_seal(&said);
	memcpy(reply.bytes + reply.size, said.bytes, said.size);
	for (size_t i = 0; i < START_SIZE + 2; i++) {
		raw_send(peer, reply.bytes + i, 1);
		settle();
	}
	raw_send(peer, reply.bytes + START_SIZE + 2, reply.size + said.size - START_SIZE - 2);

	const DAT_CONNECTION_EVENT_DATA event =
		expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED)
			.event_data.connect_event_data;

	CU_ASSERT(event.private_data_size == DATA_MAX && is_filler(event.private_data, DATA_MAX));
	CU_ASSERT(next_completion(&rig).transfered_length == 8);
}

TEST(handshake, reply_with_too_much_data_is_terminated)
{
	await_calls();
	take_call();
	say_start("Rep", ENHANCED, 2, DATA_MAX + 1);
	CU_ASSERT(raw_receive_terminate(peer, &heard) == 0x2005 && raw_is_closed(peer));
	expect_end(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

TEST(handshake, rejection_need_not_have_depths)
{
	await_calls();
	take_call();
	begin_start("Rep", REJECT, 2, 0);
	said.bytes[FLAGS_AT] |= ENHANCED;
	raw_send(peer, said.bytes, said.size);
	expect_end(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
	CU_ASSERT(!strstr(unit_stderr(), "iWARP"));
}

TEST(handshake, listener_that_only_closes_is_tried_three_times)
{
	await_calls();
	for (int resets = 0; resets <= 1; resets++) {
		connect_to_port(rig_new_ep(&rig), port);
		for (int tries = 1; tries <= 3; tries++) {
			peer = accept(listener, NULL, NULL);
			CU_ASSERT(hear_start() == (tries < 3 ? CRC | ENHANCED : CRC));
			if (resets)
				reset_connection();
			else
				close(peer);
		}
		expect_end(DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
		CU_ASSERT(raw_is_silent(listener, 0));
	}
}

static bool listens_at_bind;
static int local_listener;

/* Stands in for the C library's bind(), which a connect calls just before it sends its SYN. */
int bind_and_listen(int fd, const void *address, socklen_t size) __asm__("bind");

int bind_and_listen(int fd, const void *address, socklen_t size)
{
	if (listens_at_bind) {
		listens_at_bind = false;
		local_listener = raw_listen_shared_memory(port);
	}
	return (int)syscall(SYS_bind, fd, address, size);
}

TEST(handshake, local_listener_that_starts_before_the_syn_is_found)
{
	listener = raw_listen(&port);
	rig_open(&rig, "lo");
	listens_at_bind = true;
	get_called(listener, port);
	REQUIRE(!listens_at_bind);
	CU_ASSERT(!raw_is_silent(local_listener, 0));
	CU_ASSERT(raw_is_closed(peer));
}
