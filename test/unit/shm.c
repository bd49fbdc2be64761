// SPDX-License-Identifier: BSD-2-Clause
/* The shared-memory link. Both ends are here, and the test plays a faulty peer in the segment. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "test/unit/pair.h"
#include "test/unit/raw_peer.h"

enum {
	/* The two rigs share their memory. The target's part lies below this. */
	SOURCE = RIG_MEMORY / 2,
	LENGTH = 1000,
	SETTLE_US = 20000,
};

static struct rig initiator, target;
static struct segment *shared;

static struct segment *find_segment(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	uintptr_t start = 0;
	char line[512];

	REQUIRE(maps);
	while (!start && fgets(line, sizeof(line), maps))
		if (strstr(line, "/memfd:dapple"))
			start = strtoul(line, NULL, 16);
	fclose(maps);
	return (struct segment *)start;
}

static void connect_rigs(void)
{
	connect_to_port(rig_new_ep(&initiator), target.port);
	rig_accept(&target);
	expect_next(initiator.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	expect_next(target.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	shared = find_segment();
	REQUIRE(shared);
}

static void open_rigs_with(const char *parameters)
{
	rig_open(&initiator, parameters);
	rig_open(&target, parameters);
	memset(initiator.memory + SOURCE, FILLER, LENGTH);
	connect_rigs();
}

static void open_rigs(void)
{
	open_rigs_with("lo");
}

static void send_bytes(uint32_t length)
{
	DAT_LMR_TRIPLET segment = { SOURCE, length, initiator.key };

	MUST(dat_ep_post_send(initiator.ep, 1, &segment, (DAT_DTO_COOKIE){ 0 }, 0));
	next_completion(&initiator);
}

static void write_with(uint32_t key, uint64_t address, DAT_COMPLETION_FLAGS flags)
{
	DAT_LMR_TRIPLET segment = { SOURCE, LENGTH, initiator.key };

	MUST(dat_ep_post_rdma_write(initiator.ep, 1, &segment, (DAT_DTO_COOKIE){ 0 },
				    &(DAT_RMR_TRIPLET){ address, LENGTH, key }, flags));
}

static void write_at(uint32_t key, uint64_t address)
{
	write_with(key, address, DAT_COMPLETION_SUPPRESS_FLAG);
}

static uint32_t register_start(const struct rig *rig, size_t length, DAT_LMR_HANDLE *lmr)
{
	DAT_LMR_CONTEXT key;

	MUST(dat_lmr_create(rig->ia, DAT_MEM_TYPE_VIRTUAL,
			    (DAT_REGION_DESCRIPTION){ .for_va = rig->memory }, length, rig->pz,
			    EVERY_RIGHT, DAT_VA_TYPE_ZB, lmr, &key, NULL, NULL, NULL));
	return key;
}

static void await_settling(uint32_t cells)
{
	for (int naps = 0; shared->ends[1].cells_taken != cells; naps++) {
		REQUIRE(naps < PATIENCE_MS);
		usleep(1000);
	}
}

/*
 * Registers the first two lengths of the target's memory, and writes until that is done directly.
 */
static uint32_t earn_grant(DAT_LMR_HANDLE *lmr)
{
	const uint32_t key = register_start(&target, (size_t)2 * LENGTH, lmr);

	need_cross_memory();
	for (uint32_t cell = 0;; cell++) {
		REQUIRE(cell < CELLS);
		write_at(key, 0);
		await_settling(cell + !!shared->cells[0][cell].stamp);
		if (shared->cells[0][cell].length != LENGTH)
			return key;
		usleep(SETTLE_US);
	}
}

static void expect_break(size_t untouched_from)
{
	expect_next(target.connections, DAT_CONNECTION_EVENT_BROKEN);
	expect_next(initiator.connections, DAT_CONNECTION_EVENT_BROKEN);
	CU_ASSERT(is_untouched(&target, untouched_from, SOURCE));
}

TEST(shm, direct_write_keeps_to_the_bounds)
{
	DAT_LMR_HANDLE lmr;

	open_rigs();

	const uint32_t key = earn_grant(&lmr);

	CU_ASSERT(!memcmp(target.memory, initiator.memory + SOURCE, LENGTH));
	write_at(key, LENGTH + 1);
	expect_break(LENGTH);
}

static const struct cell *latest_cell(void)
{
	return &shared->cells[0][shared->ends[1].cells_taken - 1];
}

TEST(shm, direct_write_leaves_its_tail_to_a_target_that_asks)
{
	DAT_LMR_HANDLE lmr;

	open_rigs();
	shared->ends[1].places_tails = true;
	earn_grant(&lmr);
	CU_ASSERT(latest_cell()->length == 8 && latest_cell()->address == LENGTH - 8);
}

static bool kernel_copies_words_whole(void)
{
#ifdef __x86_64__
	return system("grep -qw fsrm /proc/cpuinfo");
#else
	return false;
#endif
}

TEST(shm, target_asks_for_tails_where_the_kernel_may_store_twice)
{
	open_rigs();
	CU_ASSERT(shared->ends[1].places_tails == !kernel_copies_words_whole());
}

TEST(shm, option_lets_a_direct_write_store_its_tail)
{
	DAT_LMR_HANDLE lmr;

#ifndef __x86_64__
	unit_skip("only x86-64 keeps the order of the kernel's stores");
#endif
	open_rigs_with("lo shm=direct");
	earn_grant(&lmr);
	CU_ASSERT(latest_cell()->length == LENGTH);
}

TEST(shm, freed_key_is_no_longer_granted)
{
	DAT_LMR_HANDLE lmr;

	open_rigs();

	const uint32_t key = earn_grant(&lmr);

	MUST(dat_lmr_free(lmr));
	write_at(key, LENGTH);
	expect_break(LENGTH);
}

TEST(shm, refused_write_is_the_one_that_fails)
{
	open_rigs();
	write_with(target.key, 0, 0);
	write_with(target.key, RIG_MEMORY, 0);
	CU_ASSERT(next_completion(&initiator).status == DAT_DTO_SUCCESS);
	CU_ASSERT(next_completion(&initiator).status == DAT_DTO_ERR_REMOTE_ACCESS);
	expect_break(LENGTH);
}

/* A peer that never leaves its copy, though it is in no call, has yet to make that. */
TEST(shm, free_shuts_a_copy_that_has_not_begun)
{
	DAT_LMR_HANDLE lmr;

	open_rigs();
	shared->ends[0].copying = earn_grant(&lmr);
	REQUIRE(shared->ends[0].reach[1].iov_len);
	CU_ASSERT(dat_lmr_free(lmr) == DAT_SUCCESS);
	CU_ASSERT(!shared->ends[0].reach[1].iov_len);
}

TEST(shm, large_message_is_one_rendezvous)
{
	need_cross_memory();
	open_rigs();
	for (size_t i = SOURCE; i < RIG_MEMORY; i++)
		initiator.memory[i] = (uint8_t)unit_random(256);
	rig_post_receive(&target, 0, SOURCE);
	send_bytes(SOURCE - 1);
	CU_ASSERT(next_completion(&target).transfered_length == SOURCE - 1);
	CU_ASSERT(!memcmp(target.memory, initiator.memory + SOURCE, SOURCE - 1));
	CU_ASSERT(is_untouched(&target, SOURCE - 1, SOURCE) && !shared->cells[0][1].stamp);
}

TEST(shm, freeing_the_source_of_a_rendezvous_fails_its_send)
{
	DAT_LMR_TRIPLET segment = { .segment_length = SOURCE };
	DAT_LMR_HANDLE lmr;

	open_rigs();
	/* With no bell, the sleeping target takes nothing. */
	usleep(SETTLE_US);
	shared->ends[1].interest = 0;
	segment.lmr_context = register_start(&initiator, SOURCE, &lmr);
	MUST(dat_ep_post_send(initiator.ep, 1, &segment, (DAT_DTO_COOKIE){ 0 }, 0));
	while (shared->ends[0].rendezvous.key != segment.lmr_context)
		REQUIRE(is_empty(initiator.completions));
	MUST(dat_lmr_free(lmr));
	CU_ASSERT(next_completion(&initiator).status == DAT_DTO_ERR_LOCAL_PROTECTION);
	expect_break(0);
}

TEST(shm, bad_cells_end_the_connection)
{
	static const struct cell cells[] = {
		{ .verb = UINT8_MAX, .flags = CELL_LAST },
		{ .flags = CELL_LAST, .length = CHUNK + 1 },
		{ .flags = CELL_LAST, .length = UINT16_MAX },
		{ .flags = CELL_LAST | CELL_RENDEZVOUS, .body = { [20] = 1, [23] = 1 } },
	};

	open_rigs();
	for (size_t i = 0; i < ARRAY_SIZE(cells); i++) {
		rig_post_receive(&target, 0, 0);
		rig_post_receive(&target, 0, SOURCE);
		memcpy(&shared->cells[0][1], &cells[i], sizeof(cells[i]));
		shared->cells[0][1].stamp = 2;
		send_bytes(0);
		expect_break(0);
		CU_ASSERT(next_completion(&target).status == DAT_DTO_SUCCESS);
		CU_ASSERT(next_completion(&target).status == DAT_DTO_ERR_FLUSHED);
		MUST(dat_ep_free(initiator.ep));
		MUST(dat_ep_free(target.ep));
		CU_ASSERT(!find_segment());
		connect_rigs();
	}
}

TEST(shm, one_evd_serves_both_links)
{
	static struct frame frame;

	open_rigs();
	rig_post_receive(&target, 0, LENGTH);

	const int remote = raw_establish(&target);

	rig_post_receive(&target, LENGTH, LENGTH);
	frame_begin_untagged(&frame, UNTAGGED | LAST, SEND, 0, 1, 0);
	frame_fill(&frame, 3);
	raw_send_frame(remote, &frame);
	CU_ASSERT(next_completion(&target).transfered_length == 3);
	send_bytes(LENGTH);
	CU_ASSERT(next_completion(&target).transfered_length == LENGTH);
	CU_ASSERT(target.memory[LENGTH - 1] == FILLER && target.memory[LENGTH + 2] == FILLER);
}

/* With no signal to come, only the target's own poll can serve them. */
TEST(shm, one_poll_serves_all_reads_that_wait)
{
	enum {
		READS = 8
	};

	open_rigs_with("lo shm=ring");
	rig_post_receive(&target, 0, LENGTH);
	send_bytes(8);
	next_completion(&target);
	for (int round = 0; round < 3; round++) {
		usleep(SETTLE_US);
		shared->ends[1].interest = 0;
		for (int i = 0; i < READS; i++)
			MUST(dat_ep_post_rdma_read(
				initiator.ep, 1, &(DAT_LMR_TRIPLET){ SOURCE, 8, initiator.key },
				(DAT_DTO_COOKIE){ 0 }, &(DAT_RMR_TRIPLET){ 0, 8, target.key }, 0));
		CU_ASSERT(is_empty(target.completions));
		CU_ASSERT(shared->cells[1][(round + 1) * READS - 1].stamp != 0);
		for (int i = 0; i < READS; i++)
			next_completion(&initiator);
	}
}

/* With no signal asked for, the target looks as if its consumer were polling. */
TEST(shm, initiator_that_polls_in_vain_nudges)
{
	struct sockaddr_un address = { AF_UNIX, "\0dapple/bell/" };
	const uint64_t name = (uint64_t)getpid();
	const int doorbell = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);

	memcpy(address.sun_path + 1 + strlen(address.sun_path + 1), &name, sizeof(name));
	REQUIRE(!bind(doorbell, (struct sockaddr *)&address, sizeof(address)));
	open_rigs();
	usleep(SETTLE_US);
	shared->ends[1].interest = 0;
	shared->ends[1].doorbell = name;
	write_with(target.key, 0, 0);
	for (int polls = 0; recv(doorbell, NULL, 0, 0) < 0; polls++)
		REQUIRE(polls < 100000 && is_empty(initiator.completions));
	CU_ASSERT(is_untouched(&target, 0, LENGTH));
}

TEST(shm, receipt_rides_on_a_cell)
{
	open_rigs();
	usleep(SETTLE_US);
	shared->ends[1].interest = 0;
	write_with(target.key, 0, 0);
	shared->cells[1][0] = (struct cell){ .verb = VERB_WRITE,
					     .flags = CELL_LAST,
					     .acted = LENGTH + MESSAGE_CHARGE };
	shared->cells[1][0].stamp = 1;
	shared->ends[1].doorbell = 0;
	for (int polls = 0; is_empty(initiator.completions); polls++)
		REQUIRE(polls < 100000);
	CU_ASSERT(!shared->ends[1].acted);
}

static bool ring_has_grown(void)
{
	const size_t page = (size_t)getpagesize();
	const uintptr_t beyond = (uintptr_t)shared->data[0] + DATA_SIZE_FIRST + page - 1;
	unsigned char is_resident;

	REQUIRE(!mincore((void *)(beyond / page * page), 1, &is_resident));
	return is_resident & 1;
}

TEST(shm, ring_grows_with_its_traffic_and_shrinks_after)
{
	open_rigs_with("lo shm=ring");
	for (int round = 0; round < 2; round++) {
		for (size_t i = SOURCE; i < RIG_MEMORY; i++)
			initiator.memory[i] = (uint8_t)unit_random(256);
		rig_post_receive(&target, 0, SOURCE);
		send_bytes(SOURCE);
		next_completion(&target);
		CU_ASSERT(!memcmp(target.memory, initiator.memory + SOURCE, SOURCE));
		CU_ASSERT(ring_has_grown());
		for (int naps = 0; ring_has_grown(); naps++) {
			REQUIRE(naps < PATIENCE_MS);
			usleep(1000);
		}
	}
}

TEST(shm, idle_connection_sleeps)
{
	struct rusage before, after;
	int tries = 0;

	open_rigs();
	rig_post_receive(&target, 0, LENGTH);
	send_bytes(LENGTH);
	while (is_empty(target.completions))
		;
	/* The one switch is our own sleep. A thread that spins shows in the processor time. */
	do {
		getrusage(RUSAGE_SELF, &before);
		usleep(10 * SETTLE_US);
		getrusage(RUSAGE_SELF, &after);
	} while (after.ru_nvcsw - before.ru_nvcsw > 1 && ++tries < 10);
	CU_ASSERT(tries < 10);
	CU_ASSERT(after.ru_utime.tv_sec == before.ru_utime.tv_sec
			  ? after.ru_utime.tv_usec - before.ru_utime.tv_usec < SETTLE_US
			  : after.ru_utime.tv_usec < SETTLE_US);
}

/* An end stops wanting room at any time, also just as its peer has decided to ring for that. */
TEST(shm, cleared_interest_is_always_rung_for)
{
	open_rigs();

	_Atomic uint32_t *interest = &shared->ends[0].interest;

	for (uint32_t cells = 1; cells <= 500; cells++) {
		MUST(dat_ep_post_rdma_write(initiator.ep, 0, NULL, (DAT_DTO_COOKIE){ 0 },
					    &(DAT_RMR_TRIPLET){ .rmr_context = target.key },
					    DAT_COMPLETION_SUPPRESS_FLAG));
		for (int after = 0; after < 200; after += shared->ends[1].cells_taken == cells) {
			uint32_t seen = *interest;

			if (seen)
				atomic_compare_exchange_strong(interest, &seen,
							       seen ^ INTEREST_ROOM);
		}
		/* The bell makes the initiator's thread arm again. */
		for (int naps = 0; !*interest; naps++) {
			REQUIRE(naps < 10 * PATIENCE_MS);
			usleep(100);
		}
	}
	CU_ASSERT(is_empty(initiator.connections));
}

TEST(shm, foreign_greetings_never_become_requests)
{
	static const char zeros[1024];

	rig_open(&target, "lo");
	for (size_t size = 1; size <= sizeof(zeros); size++) {
		const int fd = raw_dial_shared_memory(target.port);

		raw_send(fd, zeros, size);
		CU_ASSERT(raw_is_closed(fd));
		close(fd);
	}
	CU_ASSERT(is_empty(target.requests));
}
