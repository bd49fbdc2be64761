// SPDX-License-Identifier: BSD-2-Clause
/* What RFC 5040, 5044, 6581 and 7306 demand beyond the framing, as a peer on TCP sees it. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/unit/raw_peer.h"

enum {
	QUIET_MS = 50,
	QUOTE = UNTAGGED_HEADER + 4, /* in a Terminate */
	HAS_HEADER = 0xc0,
	HAS_READ_BODY = 0x20,
};

static struct rig rig;
static struct frame frame, answer;

static void post_read(uint32_t length)
{
	MUST(dat_ep_post_rdma_read(rig.ep, 1, &(DAT_LMR_TRIPLET){ 0, length, rig.key },
				   (DAT_DTO_COOKIE){ 0 }, &(DAT_RMR_TRIPLET){ 0, length, 5 }, 0));
}

static void expect_frame(int fd, uint8_t opcode)
{
	REQUIRE(raw_receive_frame(fd, &answer) && answer.bytes[3] == opcode);
}

static void answer_read(int fd, size_t length)
{
	frame_begin_tagged(&frame, TAGGED | LAST, READ_RESPONSE,
			   (uint32_t)frame_get(&answer, UNTAGGED_HEADER, 4), 0);
	frame_fill(&frame, length);
	raw_send_frame(fd, &frame);
}

static void expect_refusal(int fd, uint16_t code)
{
	raw_send_frame(fd, &frame);
	CU_ASSERT(raw_receive_terminate(fd, &answer) == code);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_BROKEN);
}

static void begin_immediate(uint32_t written)
{
	rig_post_receive(&rig, 0, 64);
	frame_begin_untagged(&frame, UNTAGGED | LAST, IMMEDIATE, 0, 1, 0);
	frame_put(&frame, 4, 77);
	frame_put(&frame, 4, written);
}

TEST(rfc, extensions_are_not_served_without_agreement)
{
	rig_open(&rig, "lo");

	int fd = raw_establish(&rig);

	begin_immediate(0);
	expect_refusal(fd, 0x0206);
	CU_ASSERT(next_completion(&rig).status != DAT_DTO_SUCCESS);
	fd = raw_establish(&rig);
	frame_begin_atomic(&frame, 1, 0, rig.key, 0);
	expect_refusal(fd, 0x0206);
	CU_ASSERT(is_untouched(&rig, 0, RIG_MEMORY));
}

TEST(rfc, immediate_data_has_the_length_of_its_write)
{
	rig_open(&rig, "lo");
	for (uint32_t really = 0; really <= 100; really += 100) {
		const int fd = raw_establish_extended(&rig);

		frame_begin_tagged(&frame, TAGGED | LAST, RDMA_WRITE, rig.key, 0);
		frame_fill(&frame, really);
		raw_send_frame(fd, &frame);
		begin_immediate(1432778632);
		expect_refusal(fd, 0x0207);
		CU_ASSERT(next_completion(&rig).status != DAT_DTO_SUCCESS);
	}
}

TEST(rfc, read_does_not_see_a_later_atomic)
{
	rig_open(&rig, "lo");

	const int fd = raw_establish_extended(&rig);

	frame_begin_read(&frame, 1, rig.key, 0, 8);
	frame_seal(&frame);
	frame_begin_atomic(&answer, 2, 0, rig.key, 0);
	frame_seal(&answer);
	memcpy(frame.bytes + frame.size, answer.bytes, answer.size);
	raw_send(fd, frame.bytes, frame.size + answer.size);
	expect_frame(fd, READ_RESPONSE);
	CU_ASSERT(answer.bytes[TAGGED_HEADER] == UNTOUCHED);
	expect_frame(fd, ATOMIC_RESPONSE);
	CU_ASSERT(!is_untouched(&rig, 0, 8));
}

static void expect_drain_without_read(int fd)
{
	rig_post_send(&rig, 8);
	MUST(dat_ep_disconnect(rig.ep, DAT_CLOSE_GRACEFUL_FLAG));
	expect_frame(fd, SEND);
	CU_ASSERT(raw_is_closed(fd));
	close(fd);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_DISCONNECTED);
}

TEST(rfc, no_read_to_a_peer_that_takes_none)
{
	rig_open(&rig, "lo");
	expect_drain_without_read(
		raw_establish_with(&rig, (struct depths){ PEER_TO_PEER, RTR_WRITE }));
}

TEST(rfc, no_read_from_an_ep_that_makes_none)
{
	rig_open(&rig, "lo");

	const int fd = raw_dial(rig.port);

	raw_send_start(fd, "Req", (struct depths){ PEER_TO_PEER | 8, RTR_WRITE });
	MUST(dat_ep_modify(rig_new_ep(&rig), DAT_EP_FIELD_EP_ATTR_MAX_RDMA_READ_OUT,
			   &(DAT_EP_PARAM){ 0 }));

	const DAT_EVENT request = expect_next(rig.requests, DAT_CONNECTION_REQUEST_EVENT);

	MUST(dat_cr_accept(request.event_data.cr_arrival_event_data.cr_handle, rig.ep, 0, NULL));
	raw_receive_start(fd, "Rep");
	raw_send_ready(fd);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_drain_without_read(fd);
}

TEST(rfc, reads_keep_to_the_ord_between_dapple_ends)
{
	DAT_EP_PARAM param;

	rig_open(&rig, "lo");

	const int fd = raw_establish_extended(&rig);

	MUST(dat_ep_query(rig.ep, DAT_EP_FIELD_ALL, &param));
	for (int i = 0; i <= param.ep_attr.max_rdma_read_out; i++)
		post_read(8);
	for (int i = 0; i < param.ep_attr.max_rdma_read_out; i++)
		expect_frame(fd, READ_REQUEST);
	CU_ASSERT(raw_is_silent(fd, QUIET_MS));
	answer_read(fd, 8);
	expect_frame(fd, READ_REQUEST);
}

TEST(rfc, terminate_quotes_the_header_as_it_came)
{
	static const struct {
		size_t at;
		uint8_t byte;
		uint16_t code;
	} flaws[] = {
		{ 2, LAST, 0x1206 }, /* DDP's version */
		{ 3, 0x81, 0x0205 }, /* RDMAP's */
		{ 3, 0x4f, 0x0206 }, /* the opcode */
		{ 11, 9, 0x1201 },   /* the queue */
		{ 15, 9, 0x1203 },   /* the MSN */
	};

	rig_open(&rig, "lo");
	for (size_t i = 0; i < ARRAY_SIZE(flaws); i++) {
		const int fd = raw_establish(&rig);

		frame_begin_read(&frame, 1, rig.key, 16, 8);
		frame.bytes[flaws[i].at] = flaws[i].byte;

		const bool is_read = (frame.bytes[3] & 0xf) == (READ_REQUEST & 0xf);
		const size_t size = is_read ? frame.size : UNTAGGED_HEADER;

		expect_refusal(fd, flaws[i].code);
		CU_ASSERT(answer.bytes[QUOTE - 2] == (HAS_HEADER | (is_read ? HAS_READ_BODY : 0)));
		CU_ASSERT(answer.size == QUOTE + size &&
			  !memcmp(answer.bytes + QUOTE, frame.bytes, size));
	}
}

/* Gives the longest ULPDU of a large message. */
static size_t receive_large_message(int fd)
{
	size_t longest = 0;

	rig_post_send(&rig, RIG_MEMORY);
	do {
		expect_frame(fd, SEND);
		longest = MAX(longest, answer.size - 2);
	} while (!(answer.bytes[2] & LAST));
	return longest;
}

TEST(rfc, frames_keep_to_the_largest_ulpdu)
{
	rig_open(&rig, "lo");
	CU_ASSERT(receive_large_message(raw_establish_extended(&rig)) <= 64768);
}

/* On loopback, TCP begins with segments of half of the peer's first window. */
TEST(rfc, frames_follow_the_segment_size)
{
	rig_open(&rig, "lo");

	const int fd = raw_establish(&rig);

	rig_post_send(&rig, RIG_MEMORY / 16);
	expect_frame(fd, SEND);

	const size_t first = answer.size;

	while (!(answer.bytes[2] & LAST))
		expect_frame(fd, SEND);
	receive_large_message(fd);
	CU_ASSERT(receive_large_message(fd) > first);
}

TEST(rfc, responder_waits_for_a_whole_frame)
{
	rig_open(&rig, "lo");

	const int fd = raw_get_accepted(&rig);

	frame_begin_tagged(&frame, TAGGED | LAST, RDMA_WRITE, 0, 0);
	frame_seal(&frame);
	raw_send(fd, frame.bytes, 1);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	rig_post_send(&rig, 8);
	CU_ASSERT(raw_is_silent(fd, 400));
	raw_send(fd, frame.bytes + 1, frame.size - 1);
	expect_frame(fd, SEND);
}

TEST(rfc, ird_left_to_the_consumer_is_echoed)
{
	struct depths depths = { 0x3fff, 4 };

	rig_open(&rig, "lo");
	raw_request(&rig, &depths);
	CU_ASSERT(depths.ord == 0x3fff);
}

TEST(rfc, peers_ird_reaches_the_consumer)
{
	DAT_EP_PARAM param;

	rig_open(&rig, "lo");
	raw_establish_with(&rig, (struct depths){ PEER_TO_PEER | 3, RTR_WRITE | 1 });
	MUST(dat_ep_query(rig.ep, DAT_EP_FIELD_ALL, &param));
	CU_ASSERT(param.ep_attr.max_rdma_read_out == 3);
}

TEST(rfc, responder_takes_a_read_as_rtr)
{
	struct depths depths = { PEER_TO_PEER | 8, RTR_READ | 8 };

	rig_open(&rig, "lo");

	const int fd = raw_request(&rig, &depths);

	CU_ASSERT(depths.ord == (RTR_READ | 8));
	frame_begin_read(&frame, 1, 0, 0, 0);
	raw_send_frame(fd, &frame);
	expect_frame(fd, READ_RESPONSE);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
}

static int take_request(int listener)
{
	const int fd = accept(listener, NULL, NULL);

	CU_ASSERT(raw_receive_start(fd, "Req").ord & RTR_READ);
	return fd;
}

/* Has the rig connect to us, and reads its request. */
static int get_dialled(int *listener)
{
	DAT_CONN_QUAL port;

	*listener = raw_listen(&port);
	rig_open(&rig, "lo shm=off crc=on");
	connect_to_port(rig_new_ep(&rig), port);
	return take_request(*listener);
}

TEST(rfc, initiator_sends_a_read_as_rtr)
{
	const int fd = get_dialled(&(int){ 0 });

	raw_send_start(fd, "Rep", (struct depths){ PEER_TO_PEER | 1, RTR_READ | 1 });
	expect_frame(fd, READ_REQUEST);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	post_read(8);
	CU_ASSERT(raw_is_silent(fd, QUIET_MS));
	answer_read(fd, 0);
	expect_frame(fd, READ_REQUEST);
	answer_read(fd, 8);
	CU_ASSERT(next_completion(&rig).status == DAT_DTO_SUCCESS && rig.memory[7] == FILLER);
}

TEST(rfc, no_matching_rtr_is_code_7)
{
	const int fd = get_dialled(&(int){ 0 });

	raw_send_start(fd, "Rep", (struct depths){ PEER_TO_PEER | 1, 1 });
	CU_ASSERT(raw_receive_terminate(fd, &answer) == 0x2007);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

TEST(rfc, reply_that_cannot_be_met_is_code_5)
{
	static const char with_markers[] = "MPA ID Rep Frame\xd0\x02\x00\x04\x80\x01\x80\x01";
	const int fd = get_dialled(&(int){ 0 });

	raw_send(fd, with_markers, sizeof(with_markers) - 1);
	CU_ASSERT(raw_receive_terminate(fd, &answer) == 0x2005);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_NON_PEER_REJECTED);
}

TEST(rfc, listener_of_revision_1_is_reached)
{
	char request[20];
	int listener;

	close(get_dialled(&listener));
	close(take_request(listener));

	const int fd = accept(listener, NULL, NULL);

	REQUIRE(fd >= 0 && raw_receive(fd, request, sizeof(request)));
	CU_ASSERT(!memcmp(request, "MPA ID Req Frame\x40\x01\x00\x00", sizeof(request)));
	raw_send(fd, "MPA ID Rep Frame\x40\x01\x00\x00", sizeof(request));
	expect_next(rig.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
}
