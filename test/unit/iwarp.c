// SPDX-License-Identifier: BSD-2-Clause
/* What the software provider makes of a peer's frames, good and bad. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/unit/raw_peer.h"

enum {
	WINDOW = 4096, /* the length of the flawed keys, and of a receive */
	LARGE = 60000,
};

enum key_kind {
	GOOD_KEY,
	UNKNOWN_KEY,
	OTHER_ZONE,
	NO_RIGHTS,
	KEY_KINDS
};

static struct rig rig;
static struct frame frame;

static const struct bad_frame {
	const char *name;
	uint16_t terminate; /* the layer, the type of error and its code */
	uint8_t ddp, rdmap;
	uint32_t length;
	uint64_t address; /* or the offset in the message */
	enum key_kind key;
	uint32_t queue, skipped; /* message numbers */
} bad_frames[] = {
	{ "write, unknown key", 0x1100, TAGGED, RDMA_WRITE, 8, 0, UNKNOWN_KEY, 0, 0 },
	{ "long write, unknown key", 0x1100, TAGGED, RDMA_WRITE, LARGE, 0, UNKNOWN_KEY, 0, 0 },
	{ "write, other zone", 0x1102, TAGGED, RDMA_WRITE, 8, 0, OTHER_ZONE, 0, 0 },
	{ "write, no right", 0x0102, TAGGED, RDMA_WRITE, 8, 0, NO_RIGHTS, 0, 0 },
	{ "write past the end", 0x1101, TAGGED, RDMA_WRITE, 8, WINDOW - 7, GOOD_KEY, 0, 0 },
	{ "long write past the end", 0x1101, TAGGED, RDMA_WRITE, LARGE, 0, GOOD_KEY, 0, 0 },
	{ "write that wraps", 0x1101, TAGGED, RDMA_WRITE, 8, UINT64_MAX - 3, GOOD_KEY, 0, 0 },
	{ "read, unknown key", 0x0100, UNTAGGED, READ_REQUEST, 8, 0, UNKNOWN_KEY, 0, 0 },
	{ "read, other zone", 0x0103, UNTAGGED, READ_REQUEST, 8, 0, OTHER_ZONE, 0, 0 },
	{ "read, no right", 0x0102, UNTAGGED, READ_REQUEST, 8, 0, NO_RIGHTS, 0, 0 },
	{ "read past the end", 0x0101, UNTAGGED, READ_REQUEST, UINT32_MAX, 1, GOOD_KEY, 0, 0 },
	{ "atomic, no right", 0x0102, UNTAGGED, ATOMIC_REQUEST, 0, 0, NO_RIGHTS, 0, 0 },
	{ "atomic past the end", 0x0101, UNTAGGED, ATOMIC_REQUEST, 0, WINDOW, GOOD_KEY, 0, 0 },
	{ "misaligned atomic", 0x0207, UNTAGGED, ATOMIC_REQUEST, 0, 4, GOOD_KEY, 0, 0 },
	{ "unknown atomic", 0x0206, UNTAGGED, ATOMIC_REQUEST, 5, 0, GOOD_KEY, 0, 0 },
	{ "send too long", 0x1205, UNTAGGED, SEND, WINDOW + 1, 0, GOOD_KEY, 0, 0 },
	{ "send far too long", 0x1205, UNTAGGED, SEND, LARGE, 0, GOOD_KEY, 0, 0 },
	{ "send at an offset", 0x1204, UNTAGGED, SEND, 8, 8, GOOD_KEY, 0, 0 },
	{ "send to a wrong queue", 0x1201, UNTAGGED, SEND, 8, 0, GOOD_KEY, 9, 0 },
	{ "send out of sequence", 0x1203, UNTAGGED, SEND, 8, 0, GOOD_KEY, 0, 1 },
	{ "invalidation of no key", 0x0109, UNTAGGED, SEND_INVALIDATE, 8, 0, GOOD_KEY, 0, 0 },
	{ "the same, solicited", 0x0109, UNTAGGED, SEND_SOLICITED_INVALIDATE, 8, 0, GOOD_KEY, 0,
	  0 },
	{ "unasked response", 0x0207, TAGGED, READ_RESPONSE, 8, 0, GOOD_KEY, 0, 0 },
	{ "unasked atomic response", 0x0207, UNTAGGED, ATOMIC_RESPONSE, 12, 0, GOOD_KEY, 3, 0 },
	{ "short atomic response", 0x02ff, UNTAGGED, ATOMIC_RESPONSE, 4, 0, GOOD_KEY, 3, 0 },
	{ "long atomic response", 0x02ff, UNTAGGED, ATOMIC_RESPONSE, LARGE, 0, GOOD_KEY, 3, 0 },
	{ "tagged send", 0x0206, TAGGED, SEND, 8, 0, GOOD_KEY, 0, 0 },
	{ "unknown operation", 0x0206, UNTAGGED, 0x4f, 8, 0, GOOD_KEY, 0, 0 },
	{ "tagged, DDP version 2", 0x1104, 0x82, RDMA_WRITE, 8, 0, GOOD_KEY, 0, 0 },
	{ "untagged, DDP version 0", 0x1206, 0x00, SEND, 8, 0, GOOD_KEY, 0, 0 },
	{ "RDMAP version 2", 0x0205, UNTAGGED, 0x83, 8, 0, GOOD_KEY, 0, 0 },
};

static void build(const struct bad_frame *bad, uint32_t key)
{
	if (bad->rdmap == READ_REQUEST) {
		frame_begin_read(&frame, 1, key, bad->address, bad->length);
	} else if (bad->rdmap == ATOMIC_REQUEST) {
		frame_begin_atomic(&frame, 1, bad->length, key, bad->address);
	} else {
		if (bad->ddp & 0x80)
			frame_begin_tagged(&frame, bad->ddp | LAST, bad->rdmap, key, bad->address);
		else
			frame_begin_untagged(&frame, bad->ddp | LAST, bad->rdmap, bad->queue,
					     1 + bad->skipped, (uint32_t)bad->address);
		frame_fill(&frame, bad->length);
	}
}

static void expect_broken(void)
{
	CU_ASSERT(next_completion(&rig).status != DAT_DTO_SUCCESS);
	expect_next(rig.connections, DAT_CONNECTION_EVENT_BROKEN);
	CU_ASSERT(is_empty(rig.completions) && is_empty(rig.connections));
}

static void expect_terminate(int fd, const char *name, uint16_t code)
{
	const uint16_t found = raw_receive_terminate(fd, &frame);

	if (found != code)
		printf("    %s: Terminate %#06x, not %#06x\n", name, found, code);
	CU_ASSERT(found == code);
	CU_ASSERT(raw_is_closed(fd));
	close(fd);
	expect_broken();
}

static int establish_with_receive(uint32_t length)
{
	const int fd = raw_establish(&rig);

	rig_post_receive(&rig, 0, length);
	return fd;
}

static void expect_response(int fd, uint32_t length, uint8_t byte)
{
	for (uint32_t done = 0; done < length; done += frame.size - TAGGED_HEADER) {
		REQUIRE(raw_receive_frame(fd, &frame) && frame.bytes[3] == READ_RESPONSE);
		CU_ASSERT(frame_get(&frame, 4, 4) == SINK && frame_get(&frame, 8, 8) == done);
		CU_ASSERT(frame.bytes[TAGGED_HEADER] == byte &&
			  frame.bytes[frame.size - 1] == byte);
	}
	CU_ASSERT(frame.bytes[2] & LAST);
}

TEST(iwarp, bad_frames_end_one_connection)
{
	DAT_PZ_HANDLE other_zone;

	rig_open(&rig, "lo");
	MUST(dat_pz_create(rig.ia, &other_zone));

	const uint32_t keys[KEY_KINDS] = {
		[GOOD_KEY] = rig_register(&rig, rig.pz, WINDOW, EVERY_RIGHT),
		[UNKNOWN_KEY] = ~rig.key,
		[OTHER_ZONE] = rig_register(&rig, other_zone, WINDOW, EVERY_RIGHT),
		[NO_RIGHTS] = rig_register(&rig, rig.pz, WINDOW, DAT_MEM_PRIV_LOCAL_WRITE_FLAG),
	};
	const int bystander = raw_establish(&rig);

	for (size_t i = 0; i < ARRAY_SIZE(bad_frames); i++) {
		const int fd = raw_establish_extended(&rig);

		rig_post_receive(&rig, 0, WINDOW);
		build(&bad_frames[i], keys[bad_frames[i].key]);
		raw_send_frame(fd, &frame);
		expect_terminate(fd, bad_frames[i].name, bad_frames[i].terminate);
		REQUIRE(is_untouched(&rig, 0, RIG_MEMORY));
	}
	frame_begin_read(&frame, 1, rig.key, 0, 8);
	raw_send_frame(bystander, &frame);
	expect_response(bystander, 8, UNTOUCHED);
}

TEST(iwarp, frames_shorter_than_a_header)
{
	rig_open(&rig, "lo");
	for (size_t size = 2; size < UNTAGGED_HEADER; size++) {
		const int fd = establish_with_receive(WINDOW);

		frame_begin_untagged(&frame, UNTAGGED | LAST, SEND, 0, 1, 0);
		frame.size = size;
		raw_send_frame(fd, &frame);
		expect_terminate(fd, "short frame", 0x02ff);
		/* It has no header to quote. */
		CU_ASSERT(frame.size == UNTAGGED_HEADER + 4);
	}
}

TEST(iwarp, bad_crc_spares_the_tail)
{
	static const uint32_t lengths[] = { 8, 1001, LARGE };

	rig_open(&rig, "lo");
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		const int fd = establish_with_receive(LARGE);

		frame_begin_untagged(&frame, UNTAGGED | LAST, SEND, 0, 1, 0);
		frame_fill(&frame, lengths[i]);
		frame_seal(&frame);
		frame.bytes[UNTAGGED_HEADER] ^= 1;
		raw_send(fd, frame.bytes, frame.size);
		expect_terminate(fd, "bad CRC", 0x2002);
		CU_ASSERT(is_untouched(&rig, lengths[i] - 8, RIG_MEMORY));
	}
}

TEST(iwarp, cut_frame_is_no_message)
{
	static const size_t cuts[] = { 1, UNTAGGED_HEADER, LARGE / 2, UNTAGGED_HEADER + LARGE };

	rig_open(&rig, "lo");
	for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
		const int fd = establish_with_receive(LARGE);

		frame_begin_untagged(&frame, UNTAGGED | LAST, SEND, 0, 1, 0);
		frame_fill(&frame, LARGE);
		frame_seal(&frame);
		raw_send(fd, frame.bytes, cuts[i]);
		close(fd);
		expect_broken();
		CU_ASSERT(is_untouched(&rig, LARGE - 8, RIG_MEMORY));
	}
}

static const struct bad_response {
	uint32_t key_change, length;
	uint64_t address;
} bad_responses[] = { { 1, 100, 0 }, { 0, 101, 0 }, { 0, 99, 0 }, { 0, 100, 1 }, { 0, LARGE, 0 } };

TEST(iwarp, response_must_match_its_read)
{
	rig_open(&rig, "lo");
	for (size_t i = 0; i < ARRAY_SIZE(bad_responses); i++) {
		const struct bad_response *bad = &bad_responses[i];
		const int fd = raw_establish(&rig);

		MUST(dat_ep_post_rdma_read(rig.ep, 1, &(DAT_LMR_TRIPLET){ 0, 100, rig.key },
					   (DAT_DTO_COOKIE){ 0 }, &(DAT_RMR_TRIPLET){ 0, 100, 5 },
					   0));
		REQUIRE(raw_receive_frame(fd, &frame) && frame.bytes[3] == READ_REQUEST);
		frame_begin_tagged(&frame, TAGGED | LAST, READ_RESPONSE,
				   (uint32_t)frame_get(&frame, UNTAGGED_HEADER, 4) +
					   bad->key_change,
				   frame_get(&frame, UNTAGGED_HEADER + 4, 8) + bad->address);
		frame_fill(&frame, bad->length);
		raw_send_frame(fd, &frame);
		expect_terminate(fd, "bad response", 0x0207);
		CU_ASSERT(is_untouched(&rig, 0, RIG_MEMORY));
	}
}

/* Each piece is read on its own, as a dequeue makes progress. */
static void send_in_pieces(int fd)
{
	frame_seal(&frame);
	for (size_t done = 0, piece; done < frame.size; done += piece) {
		piece = 1 + unit_random(1U << unit_random(15));
		piece = MIN(piece, frame.size - done);
		CU_ASSERT(is_empty(rig.completions));
		raw_send(fd, frame.bytes + done, piece);
	}
}

static bool is_filled(size_t from, size_t to)
{
	return rig.memory[from] == FILLER &&
	       !memcmp(rig.memory + from, rig.memory + from + 1, to - from - 1);
}

static void split_the_stream(void)
{
	rig_open(&rig, "lo");

	const int fd = raw_establish(&rig);
	const size_t half = RIG_MEMORY / 2;

	for (uint32_t number = 1; number <= 200; number++) {
		const uint32_t first = unit_random(1U << unit_random(16));
		const uint32_t length = first + 1 + unit_random(1U << unit_random(16));

		memset(rig.memory, UNTOUCHED, RIG_MEMORY);
		rig_post_receive(&rig, 3, length);
		frame_begin_tagged(&frame, TAGGED | LAST, RDMA_WRITE, rig.key, half);
		frame_fill(&frame, length - first);
		send_in_pieces(fd);
		frame_begin_untagged(&frame, UNTAGGED, SEND, 0, number, 0);
		frame_fill(&frame, first);
		send_in_pieces(fd);
		frame_begin_untagged(&frame, UNTAGGED | LAST, SEND, 0, number, first);
		frame_fill(&frame, length - first);
		send_in_pieces(fd);
		CU_ASSERT(next_completion(&rig).transfered_length == length);
		CU_ASSERT(is_filled(3, 3 + length) && is_filled(half, half + length - first));
		CU_ASSERT(is_untouched(&rig, 0, 3) && is_untouched(&rig, 3 + length, half) &&
			  is_untouched(&rig, half + length - first, RIG_MEMORY));
		frame_begin_read(&frame, number, rig.key, 3, length);
		send_in_pieces(fd);
		expect_response(fd, length, FILLER);
	}
}

TEST(iwarp, any_split_of_the_stream)
{
	split_the_stream();
}

/* Payloads then go from the socket straight to their place. */
TEST(iwarp, any_split_without_crcs)
{
	raw_uses_crc = false;
	split_the_stream();
}

TEST(iwarp, noise_lands_nowhere)
{
	rig_open(&rig, "lo");
	for (int round = 0; round < 200; round++) {
		const int fd = establish_with_receive(WINDOW);

		/* A sound length, version and CRC get the noise past the first checks. */
		frame_begin_tagged(&frame, (unit_random(4) << 6) | UNTAGGED, 0x40 | unit_random(16),
				   unit_random(UINT32_MAX), unit_random(3));
		for (uint32_t size = unit_random(80); size; size--)
			frame_put(&frame, 1, unit_random(2) ? unit_random(256) : 0);
		raw_send_frame(fd, &frame);
		close(fd);
		next_completion(&rig);
		CU_ASSERT(is_untouched(&rig, WINDOW, RIG_MEMORY));
		MUST(dat_ep_free(rig.ep));
		while (!is_empty(rig.connections))
			;
	}
}

/* Sends messages until the socket stays full, and returns how many went whole. */
static uint32_t flood(int fd, size_t *part_sent)
{
	struct pollfd room = { .fd = fd, .events = POLLOUT };

	for (uint32_t count = 0;; count++) {
		REQUIRE(count < (64 << 20) / LARGE);
		frame_begin_untagged(&frame, UNTAGGED | LAST, SEND, 0, count + 1, 0);
		frame_put(&frame, 4, count);
		frame_fill(&frame, LARGE - 4);
		frame_seal(&frame);
		for (*part_sent = 0; *part_sent < frame.size;) {
			if (!poll(&room, 1, 300))
				return count;

			const ssize_t sent = send(fd, frame.bytes + *part_sent,
						  frame.size - *part_sent, MSG_DONTWAIT);

			REQUIRE(sent > 0 || errno == EAGAIN);
			*part_sent += MAX(sent, 0);
		}
	}
}

TEST(iwarp, held_sends_stop_the_sender_and_lose_nothing)
{
	size_t part_sent;

	rig_open(&rig, "lo");

	const int fd = raw_establish(&rig);
	const uint32_t count = flood(fd, &part_sent);

	CU_ASSERT(is_empty(rig.connections) && is_empty(rig.completions));
	for (uint32_t i = 0; i <= count; i++) {
		if (i == count)
			raw_send(fd, frame.bytes + part_sent, frame.size - part_sent);
		rig_post_receive(&rig, 0, LARGE);
		CU_ASSERT(next_completion(&rig).transfered_length == LARGE);
		CU_ASSERT((rig.memory[2] << 8 | rig.memory[3]) == (int)i && is_filled(4, LARGE));
	}
}

TEST(iwarp, extensions_need_agreement)
{
	rig_open(&rig, "lo");
	raw_establish(&rig);
	CU_ASSERT(DAT_GET_TYPE(dat_ib_post_fetch_and_add(
			  rig.ep, 1, (&(DAT_LMR_TRIPLET){ 0, 8, rig.key }), (DAT_DTO_COOKIE){ 0 },
			  (&(DAT_RMR_TRIPLET){ 0, 8, 5 }), 0)) == DAT_MODEL_NOT_SUPPORTED);
	CU_ASSERT(strstr(unit_stderr(), "has not agreed") != NULL);
}
