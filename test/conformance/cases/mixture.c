/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Random bursts of every kind of request, from empty to long, whose receives come one at a time.
 * So the case knows at each step how far the target can have come, and ends the connection there.
 */
#include "test/conformance/cases/cases.h"

enum {
	STEPS_MAX = 16,
	WORD = sizeof(uint64_t),
	/* More than a provider is likely to hold for a receive. */
	ROOM = 1536 << 10,
	REPLY_MAX = 100000, /* of the requests that go the other way, past that room */
	CONNECTIONS = 6,
	BURSTS = 3,
};

/* Both roles draw the same. The bytes of a step are at the same offset in both buffers. */
struct step {
	struct work work;
	bool binds; /* in place of that work */
	uint32_t seed;
};

struct burst {
	struct step steps[STEPS_MAX];
	size_t count;
	size_t reached;	  /* the first message that has no receive, or else the count */
	size_t completed; /* the steps that the initiator knows to have succeeded */
};

static struct {
	enum op ops[CMP_SWAP];
	size_t count;
	bool is_software;
	DAT_SRQ_HANDLE srq;
} means;

static void agree_means(struct side *s)
{
	const bool has_atomics = pair_least(s, feature_is_offered(s, ATOMICS));
	const bool has_immediate = pair_least(s, feature_is_offered(s, IMMEDIATE_DATA));

	for (enum op op = SEND; op <= CMP_SWAP; op++)
		if (op < WRITE_IMMED || (op == WRITE_IMMED ? has_immediate : has_atomics))
			means.ops[means.count++] = op;
	means.is_software = pair_least(s, fabric_is(s, "software"));
	s->buffer = region_new(s, ROOM + REPLY_MAX, s->pz,
			       has_atomics ? ATOMIC_RIGHTS : DAT_MEM_PRIV_ALL_FLAG);
}

static bool is_message(const struct step *step)
{
	return !step->binds && (step->work.op == SEND || step->work.op == WRITE_IMMED);
}

static bool is_atomic(const struct step *step)
{
	return step->work.op >= FETCH_ADD;
}

static bool is_suppressed(const struct step *step)
{
	return step->work.flags & DAT_COMPLETION_SUPPRESS_FLAG;
}

static size_t draw_length(size_t room)
{
	static const size_t limits[] = { 0, 0, 48, 48, 9000, 70000, 700000 };
	const size_t limit = limits[below(ARRAY_SIZE(limits))];

	return below(MIN(limit, room) + 1);
}

static void draw_step(struct step *step, size_t room, DAT_COMPLETION_FLAGS flags)
{
	struct work *work = &step->work;

	/* An adapter may carry out a bind twice if it has to repeat what is around it. */
	step->binds = !below(12) && means.is_software;
	step->seed = (uint32_t)below(UINT32_MAX);
	work->op = step->binds ? SEND : means.ops[below(means.count)];
	if (is_atomic(step))
		work->length = WORD;
	else if (!step->binds)
		work->length = draw_length(room);
	work->immediate = step->seed;
	work->compare = step->seed;
	work->operand = work->op == FETCH_ADD ? 1 : work->compare + 1;
	if (!below(3))
		work->flags |= flags & DAT_COMPLETION_SUPPRESS_FLAG;
	if (!below(8))
		work->flags |= flags & DAT_COMPLETION_BARRIER_FENCE_FLAG;
}

static void prepare_memory(const struct side *s, const struct step *step)
{
	uint8_t *bytes = s->buffer->bytes + step->work.offset;

	if (is_atomic(step) && !s->active)
		memcpy(bytes, &step->work.compare, WORD);
	else if (!is_atomic(step) && is_source(s, step->work.op))
		pattern_fill(bytes, step->work.length, step->seed);
	else
		memset(bytes, BLANK, step->work.length);
}

static void post_step(const struct side *s, const struct step *step)
{
	if (step->binds)
		must(try_bind(s,
			      &(struct binding){ .rmr = rmr_new(s), .flags = step->work.flags }));
	else
		must(post_work(s, s->ep, &step->work));
}

static void skip_to_message(struct burst *burst)
{
	while (burst->reached < burst->count && !is_message(&burst->steps[burst->reached]))
		burst->reached++;
}

/* The last step is an empty send with an event, so that both roles learn when all is done. */
static void start_burst(const struct side *s, struct burst *burst, DAT_COMPLETION_FLAGS flags)
{
	*burst = (struct burst){ .count = 2 + below(MIN((size_t)STEPS_MAX, (size_t)s->depth) - 1) };
	for (size_t i = 0, offset = 0; i < burst->count; i++) {
		struct step *step = &burst->steps[i];

		step->work = (struct work){ SEND, .offset = offset, .cookie = i };
		if (i + 1 < burst->count)
			draw_step(step, ROOM - offset - (STEPS_MAX - i) * WORD, flags);
		step->work.no_iov = !step->work.length;
		offset += (step->work.length + WORD - 1) / WORD * WORD;
		prepare_memory(s, step);
	}
	skip_to_message(burst);
	peer_sync(s);
	for (size_t i = 0; s->active && i < burst->count; i++)
		post_step(s, &burst->steps[i]);
	peer_sync(s);
}

/* Gives whether the step has succeeded, and checks that the event is its own. */
static bool judge_completion(const struct step *step, const DAT_EVENT *event)
{
	const DAT_DTO_COMPLETION_EVENT_DATA *done = &event->event_data.dto_completion_event_data;

	expect_eq(event->event_number == DAT_RMR_BIND_COMPLETION_EVENT, step->binds);
	if (step->binds)
		return event->event_data.rmr_completion_event_data.status == DAT_DTO_SUCCESS;
	expect_eq(done->user_cookie.as_64, step->work.cookie);
	check_dto_status(event, ANY_OF(DAT_DTO_SUCCESS, CONNECTION_ERRORS));
	if (done->status == DAT_DTO_SUCCESS)
		expect_eq(done->transfered_length, step->work.length);
	return done->status == DAT_DTO_SUCCESS;
}

static bool await_completion(const struct side *s, const struct step *step)
{
	const DAT_EVENT event = expect_event(s->request_evd, DAT_DTO_COMPLETION_EVENT,
					     DAT_IB_DTO_EVENT, DAT_RMR_BIND_COMPLETION_EVENT);

	return judge_completion(step, &event);
}

/* All that is ahead of the waiting message completes. Behind it, only what needs no answer may. */
static void collect_so_far(const struct side *s, struct burst *burst)
{
	DAT_EVENT event;

	for (; burst->completed < burst->reached; burst->completed++)
		expect(is_suppressed(&burst->steps[burst->completed]) ||
		       await_completion(s, &burst->steps[burst->completed]));
	for (size_t i = burst->completed; i < burst->count; i++) {
		const struct step *step = &burst->steps[i];

		if (is_suppressed(step))
			continue;
		if (dat_evd_dequeue(s->request_evd, &event) != DAT_SUCCESS)
			return;
		expect(judge_completion(step, &event));
		expect(step->binds || is_message(step) ||
		       (step->work.op == WRITE && !step->work.length));
		burst->completed = i + 1;
	}
}

static void expect_rest_untouched(const struct side *s, const struct burst *burst)
{
	for (size_t i = burst->reached + 1; i < burst->count; i++) {
		const struct step *step = &burst->steps[i];
		const uint8_t *bytes = s->buffer->bytes + step->work.offset;

		if (is_atomic(step))
			expect_bytes(bytes, &step->work.compare, WORD);
		else if (step->work.op != READ)
			expect_blank(bytes, MIN(step->work.length, (size_t)100));
	}
}

/* Posts the receive of the waiting message. Gives false if that is flushed. */
static bool receive(const struct side *s, const struct step *step)
{
	const struct work *work = &step->work;
	DAT_LMR_TRIPLET iov = segment(s->buffer, work->offset, MAX(work->length, (size_t)1));

	if (means.srq)
		must(dat_srq_post_recv(means.srq, 1, &iov,
				       (DAT_DTO_COOKIE){ .as_64 = work->cookie }));
	else
		post(s, RECV, .iov = &iov, .segments = 1, .cookie = work->cookie);

	const DAT_EVENT event =
		expect_event(s->recv_evd, DAT_DTO_COMPLETION_EVENT, DAT_IB_DTO_EVENT);

	if (!judge_completion(step, &event))
		return false;
	expect_eq(event.event_number != DAT_DTO_COMPLETION_EVENT, work->op == WRITE_IMMED);
	return true;
}

static void pass_message(struct burst *burst)
{
	burst->reached++;
	skip_to_message(burst);
}

/* For both roles: goes on until the waiting message is that step or a later one. */
static void advance(const struct side *s, struct burst *burst, size_t goal)
{
	for (;; pass_message(burst)) {
		/* Its answer has to pass what waits, and gives that the time to arrive. */
		const struct work reply = { below(2) ? READ : WRITE, .offset = ROOM,
					    .length = 1 + draw_length(REPLY_MAX - 1) };

		collect_by_polling(below(2));
		if (below(2) && !s->active) {
			must(post_work(s, s->ep, &reply));
			expect_done(s, reply.op, 0, reply.length);
		}
		peer_sync(s);
		if (s->active)
			collect_so_far(s, burst);
		else
			expect_rest_untouched(s, burst);
		peer_sync(s);
		if (burst->reached >= goal)
			return;
		expect(s->active || receive(s, &burst->steps[burst->reached]));
	}
}

static void expect_effects(const struct side *s, const struct burst *burst, size_t count)
{
	/* This also orders what follows after the work of a provider's thread. */
	expect_empty(s->recv_evd);
	expect_empty(s->request_evd);
	for (const struct step *step = burst->steps; step < burst->steps + count; step++) {
		const uint8_t *bytes = s->buffer->bytes + step->work.offset;
		const uint64_t word = step->work.compare + !s->active;

		if (is_atomic(step))
			expect_bytes(bytes, &word, WORD);
		else
			expect_pattern(bytes, step->work.length, step->seed);
	}
}

static const struct ending {
	struct row row;
	bool by_initiator;
	DAT_CLOSE_FLAGS how;
} endings[] = {
	{ ROW("initiator_drains"), true, DAT_CLOSE_GRACEFUL_FLAG },
	{ ROW("initiator_drains_to_srq", .needs = SRQS), true, DAT_CLOSE_GRACEFUL_FLAG },
	{ ROW("initiator_leaves"), true, DAT_CLOSE_ABRUPT_FLAG },
	{ ROW("target_drains"), false, DAT_CLOSE_GRACEFUL_FLAG },
	{ ROW("target_leaves"), false, DAT_CLOSE_ABRUPT_FLAG },
};

/* For both roles. Each collects what is left, and learns how far the other has come. */
static void wind_up(const struct side *s, struct burst *burst, bool receives)
{
	while (!s->active && receives && burst->reached < burst->count &&
	       receive(s, &burst->steps[burst->reached]))
		pass_message(burst);
	for (size_t i = burst->completed; s->active && i < burst->count; i++)
		if (await_completion(s, &burst->steps[i]))
			expect_eq(burst->completed++, i);
	if (s->active)
		burst->reached = peer_swap(s, burst->completed);
	else
		burst->completed = peer_swap(s, burst->reached);
}

static void end_midway(const struct side *s, struct burst *burst, const struct ending *ending)
{
	const bool is_graceful = ending->how == DAT_CLOSE_GRACEFUL_FLAG;
	const bool receives = ending->by_initiator || is_graceful;

	advance(s, burst, below(burst->count + 1));
	if (s->active == ending->by_initiator)
		must(dat_ep_disconnect(s->ep, ending->how));
	peer_sync(s);
	usleep((useconds_t)below(2) * MILLISECOND);
	wind_up(s, burst, receives);

	const bool has_lost = burst->completed > burst->reached, is_broken = ends_broken(s);

	expect(!has_lost || !receives);
	if (s->active && has_lost)
		expect(is_broken);
	else if (means.is_software)
		expect(!is_broken);
	if (ending->by_initiator && is_graceful)
		expect_eq(burst->completed, burst->count);
	expect_effects(s, burst, MIN(burst->completed, burst->reached));
}

TABLE(model, mixture, endings, PAIR, ADVISED,
      "Among random requests of every kind and size, all that is ahead of a message with no receive completes, and nothing behind it takes effect. At a disconnect, a success is lost only with BROKEN.",
      .needs = LATE_RECEIVE | WRITE_PLACED)
{
	static struct burst burst;

	role_allow_time(2);
	agree_means(s);
	if (row->row.needs & SRQS)
		means.srq = srq_new(s, 1);
	for (int connection = 0; connection < CONNECTIONS; connection++) {
		s->ep = means.srq && !s->active ? ep_on_srq(s, means.srq) : ep_new(s);
		pair_connect(s);
		for (size_t left = below(BURSTS); left; left--) {
			start_burst(s, &burst, s->provider_attr.completion_flags_supported);
			advance(s, &burst, burst.count);
			expect_effects(s, &burst, burst.count);
		}
		/* An adapter may not know the fate of a suppressed request. */
		start_burst(s, &burst, 0);
		end_midway(s, &burst, row);
		must(dat_ep_free(s->ep));
	}
}
