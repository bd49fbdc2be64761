// SPDX-License-Identifier: BSD-2-Clause
/* Verified random traffic with one peer after another, each of which is killed at a random time. */
#include <sys/wait.h>

#include "test/faults/faults.h"

#define SLOT (300 * KIB)

enum {
	WINDOW = 8
};

/* Each has a slot for every step under way. The shelf never changes, and has one. */
enum area {
	OUTBOX,
	INBOX,
	TARGET,
	FETCHED,
	SHELF,
};

/* A step is a send, a read from the peer's shelf, or a write that is then read back. */
struct step {
	enum op op;
	size_t length;
	uint64_t seed;
};

struct traffic {
	struct side *side;
	uint64_t seed, peer_seed;
	uint64_t started, finished; /* our steps */
	uint64_t posts, completions;
	uint64_t receives, peer_step; /* the step of the peer's next send */
	unsigned receives_posted;
	bool request_failed, receive_failed;
	uint64_t bytes;
};

/* Most are small, so that every size class gets its share. */
static struct step step_of(uint64_t stream, uint64_t number)
{
	const uint64_t seed = mix(stream + number), limit = SLOT >> (seed >> 8) % 16;

	return (struct step){ SEND + (seed & 0xff) % 3, 1 + (seed >> 16) % (limit - 1), seed };
}

static size_t slot_at(enum area area, uint64_t number)
{
	return (area * (size_t)WINDOW + number % WINDOW) * SLOT;
}

static uint8_t *bytes_at(const struct traffic *traffic, enum area area, uint64_t number)
{
	return traffic->side->buffer->bytes + slot_at(area, number);
}

static void post_request(struct traffic *traffic, enum op op, size_t near, size_t far,
			 size_t length)
{
	const struct side *s = traffic->side;
	DAT_RMR_TRIPLET remote = { s->remote.virtual_address + far, (DAT_SEG_LENGTH)length,
				   s->remote.rmr_context };

	post(s, op, .offset = near, .length = length, .remote = &remote,
	     .cookie = traffic->posts++);
}

static void start_step(struct traffic *traffic)
{
	const uint64_t number = traffic->started++;
	const struct step step = step_of(traffic->seed, number);

	bytes_at(traffic, FETCHED, number)[step.length] = BLANK;
	if (step.op != READ) {
		pattern_fill(bytes_at(traffic, OUTBOX, number), step.length, step.seed);
		post_request(traffic, step.op, slot_at(OUTBOX, number), slot_at(TARGET, number),
			     step.length);
	}
	if (step.op != SEND)
		post_request(traffic, READ, slot_at(FETCHED, number),
			     step.op == READ ? slot_at(SHELF, 0) : slot_at(TARGET, number),
			     step.length);
}

static void on_request_done(struct traffic *traffic, const DAT_DTO_COMPLETION_EVENT_DATA *done)
{
	const struct step step = step_of(traffic->seed, traffic->finished);
	const uint8_t *fetched = bytes_at(traffic, FETCHED, traffic->finished);

	expect_eq(done->user_cookie.as_64, traffic->completions++);
	expect(done->status != DAT_DTO_SUCCESS || !traffic->request_failed);
	traffic->request_failed = done->status != DAT_DTO_SUCCESS;
	if (traffic->request_failed || done->operation == DAT_DTO_RDMA_WRITE)
		return;
	if (step.op != SEND)
		expect_pattern(fetched, step.length, step.op == READ ? 0 : step.seed);
	expect_blank(fetched + step.length, 1);
	traffic->finished++;
	traffic->bytes += step.length;
}

static void post_receive(struct traffic *traffic, uint64_t number)
{
	post(traffic->side, RECV, .offset = slot_at(INBOX, number), .length = SLOT,
	     .cookie = number);
	traffic->receives_posted++;
}

static void on_receive_done(struct traffic *traffic, const DAT_DTO_COMPLETION_EVENT_DATA *done)
{
	const uint64_t number = traffic->receives++;
	struct step step;

	traffic->receives_posted--;
	expect_eq(done->user_cookie.as_64, number);
	expect(done->status != DAT_DTO_SUCCESS || !traffic->receive_failed);
	traffic->receive_failed = done->status != DAT_DTO_SUCCESS;
	if (traffic->receive_failed)
		return;
	do
		step = step_of(traffic->peer_seed, traffic->peer_step++);
	while (step.op != SEND);
	expect_eq(done->transfered_length, step.length);
	expect_pattern(bytes_at(traffic, INBOX, number), step.length, step.seed);
	traffic->bytes += step.length;
	post_receive(traffic, number + WINDOW);
}

/* Now and then this end makes no call for a while, so that its IA's thread takes over. */
static void take_turn(struct traffic *traffic)
{
	while (!traffic->request_failed && traffic->started - traffic->finished < WINDOW)
		start_step(traffic);
	if (mix(traffic->posts + traffic->receives + traffic->seed) % 512 == 0)
		usleep(2 * MILLISECOND);

	const DAT_EVENT event = expect_event(traffic->side->recv_evd, DAT_DTO_COMPLETION_EVENT);
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event.event_data.dto_completion_event_data;

	if (done->operation == DAT_DTO_RECEIVE)
		on_receive_done(traffic, done);
	else
		on_request_done(traffic, done);
}

static void prepare(struct side *s)
{
	side_open(s);
	s->recv_evd = s->request_evd;
	must(ep_relink(s));
	side_grow_buffer(s, slot_at(SHELF, 1));
	pattern_fill(s->buffer->bytes + slot_at(SHELF, 0), SLOT, 0);
}

static DAT_RMR_TRIPLET own_memory(const struct side *s)
{
	return (DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes, 0, s->buffer->rmr_context };
}

static struct traffic begin_traffic(struct side *s, uint64_t seed, uint64_t peer_seed)
{
	struct traffic traffic = { .side = s, .seed = seed, .peer_seed = peer_seed };

	for (uint64_t i = 0; i < WINDOW; i++)
		post_receive(&traffic, i);
	return traffic;
}

static noreturn void be_victim(struct contact survivor, DAT_RMR_TRIPLET its_memory, uint64_t seed)
{
	struct side victim = { 0 };

	prepare(&victim);
	victim.contact = survivor;
	victim.remote = its_memory;

	DAT_RMR_TRIPLET memory = own_memory(&victim);
	struct traffic traffic = begin_traffic(&victim, ~seed, seed);

	must(side_connect(&victim, victim.ep, DAT_TIMEOUT_INFINITE, sizeof(memory), &memory));
	expect_established(&victim);
	for (;;) {
		take_turn(&traffic);
		expect(!traffic.request_failed && !traffic.receive_failed);
	}
}

/* Gives the bytes that this end has verified. */
static uint64_t outlive_one(struct side *s, uint64_t seed)
{
	const pid_t victim = fork();
	DAT_CR_PARAM param;

	if (!victim)
		be_victim(s->contact, own_memory(s), seed);
	expect(victim > 0);

	DAT_CR_HANDLE cr = next_request(s);
	struct traffic traffic = begin_traffic(s, seed, ~seed);
	/* Most lives are short, as the end is what is most likely to go wrong. */
	const uint64_t doom = now() + mix(seed) % (800 * (uint64_t)MILLISECOND >> mix(~seed) % 12);

	must(dat_cr_query(cr, DAT_CR_FIELD_ALL, &param));
	memcpy(&s->remote, param.private_data, sizeof(s->remote));
	must(dat_cr_accept(cr, s->ep, 0, NULL));
	expect_established(s);
	while (now() < doom && !traffic.request_failed)
		take_turn(&traffic);
	expect(!traffic.request_failed && !traffic.receive_failed);
	kill(victim, SIGKILL);
	while (traffic.receives_posted || traffic.completions != traffic.posts)
		take_turn(&traffic);

	expect_eq(child_status(victim), SIGKILL);
	expect_closed(s);
	expect_empty(s->conn_evd);
	expect_empty(s->recv_evd);
	must(dat_ep_reset(s->ep));
	return traffic.bytes;
}

CASE(soak, random_kills, NONE, RELIED_ON,
     "Under random traffic and kills nothing is lost, repeated, misplaced or leaked.")
{
	const uint64_t end = now() + soak_time();
	uint64_t kills = 0, bytes = 0;
	struct usage before = { 0 };

	prepare(s);
	feature_require(s, LATE_RECEIVE);
	side_listen(s);
	do {
		bytes += outlive_one(s, mix(settings.seed) + (kills << 32));
		if (!kills++)
			before = usage_now();
	} while (now() < end);
	expect_ge(bytes, 1);
	/* The first round need not have touched the buffers for held messages and for TCP. */
	before.resident_kib += 4096;
	expect_flat(before);
	soak_report(kills, "kills", bytes);
}
