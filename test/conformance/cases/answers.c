/* SPDX-License-Identifier: BSD-2-Clause */
/* Two ends that answer each other within microseconds, which one thread can do even on a busy host.
 */
#include "test/conformance/cases/cases.h"

enum {
	RUNS = 4,
	ROUNDS = 50,
	CONNECTIONS_MAX = 2,
	SOURCE = 64, /* the offset of what is written; each connection's flag is at its number */
};

/* Gives how many completions it has taken on the way. */
static size_t poll_once(const struct side *s)
{
	DAT_EVENT event;

	if (dat_evd_dequeue(s->request_evd, &event) != DAT_SUCCESS)
		return 0;
	check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS));
	return 1;
}

struct talker {
	struct side *side;
	DAT_EP_HANDLE eps[CONNECTIONS_MAX]; /* on the same EVDs */
	size_t connections, outstanding;
};

static void connect_talkers(struct talker *asker, struct talker *answerer)
{
	struct side *s = asker->side, *other = answerer->side;

	side_open(other);
	side_listen(other);
	s->contact = other->contact;
	for (size_t i = 0; i < asker->connections; i++) {
		asker->eps[i] = s->ep = ep_new(s);
		answerer->eps[i] = other->ep = ep_new(other);
		start_connect(s, s->ep);
		must(side_accept(other, next_request(other), other->ep, 0, NULL));
		expect_established(s);
		expect_established(other);
	}
	s->remote =
		(DAT_RMR_TRIPLET){ (uintptr_t)other->buffer->bytes, 1, other->buffer->rmr_context };
	other->remote = (DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes, 1, s->buffer->rmr_context };
	for (size_t i = 0; i < 256; i++)
		s->buffer->bytes[SOURCE + i] = other->buffer->bytes[SOURCE + i] = (uint8_t)i;
}

/* Takes completions until no more than that many are outstanding. */
static void collect(struct talker *talker, size_t left, DAT_DTO_COMPLETION_STATUS also_allowed)
{
	for (; talker->outstanding > left; talker->outstanding--) {
		const DAT_EVENT event =
			expect_event(talker->side->request_evd, DAT_DTO_COMPLETION_EVENT);
		const DAT_DTO_COMPLETION_EVENT_DATA *done =
			&event.event_data.dto_completion_event_data;

		check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS, also_allowed));
		expect_eq(done->user_cookie.as_64, 0);
		expect(done->ep_handle == talker->eps[0] ||
		       done->ep_handle == talker->eps[talker->connections - 1]);
		if (done->status == DAT_DTO_SUCCESS)
			expect_eq(done->transfered_length, 1);
	}
}

/* Writes on each connection, and returns the moment that all have landed. */
static void say(struct talker *from, struct talker *to, uint8_t word)
{
	DAT_LMR_TRIPLET source = segment(from->side->buffer, SOURCE + word, 1);
	const uint64_t deadline = now() + patience();

	collect(from, from->side->depth - 1U, DAT_DTO_SUCCESS);
	for (size_t i = 0; i < from->connections; i++, from->outstanding++)
		post(from->side, WRITE, .ep = from->eps[i], .iov = &source, .segments = 1,
		     .offset = i, .length = 1);
	for (size_t i = 0; i < from->connections; i++) {
		while (__atomic_load_n(to->side->buffer->bytes + i, __ATOMIC_ACQUIRE) != word) {
			from->outstanding -= poll_once(from->side);
			to->outstanding -= poll_once(to->side);
			if (now() > deadline)
				role_fail("a write", "to land", "it did not");
		}
	}
}

static void do_nothing(struct side *s)
{
	(void)s;
}

static void go_on_polling(struct side *s)
{
	for (int i = 0; i < 100; i++)
		expect_empty(s->recv_evd);
}

static void drain(struct side *s)
{
	must(dat_ep_disconnect(s->ep, DAT_CLOSE_GRACEFUL_FLAG));
}

static void disconnect(struct side *s)
{
	side_leave(s, EXIT_BY_DISCONNECT);
}

static void free_ep(struct side *s)
{
	must(dat_ep_free(s->ep));
	go_on_polling(s);
}

/* These have no part in the talk: an EVD in use, and a connected EP on the answerer's EVDs. */
static DAT_EVD_HANDLE other_evd;
static DAT_EP_HANDLE other_ep;

static void add_bystanders(struct side *s)
{
	struct side neighbour = *s;

	other_evd = side_beside(s).request_evd;
	other_ep = neighbour.ep = ep_new(s);
	connect_to_self(&neighbour);
}

static void free_other_ep(struct side *s)
{
	(void)s;
	must(dat_ep_free(other_ep));
}

static void join_evds(struct side *s)
{
	struct side both = *s;

	both.request_evd = other_evd;
	ep_new(&both);
}

static const struct sequel {
	struct row row;
	void (*then)(struct side *s);
	bool ends_it, has_bystanders;
} sequels[] = {
	{ ROW("silence"), do_nothing, false },
	{ ROW("polling"), go_on_polling, false },
	{ ROW("disconnect"), drain, true },
	{ ROW("abrupt_disconnect"), disconnect, true },
	{ ROW("ep_free"), free_ep, true },
	{ ROW("other_ep_free"), free_other_ep, .has_bystanders = true },
	{ ROW("evds_joined"), join_evds, .has_bystanders = true },
};

static void converse(struct side *s, size_t connections, const struct sequel *sequel)
{
	static struct side other;
	struct talker asker = { s, .connections = connections },
		      answerer = { &other, .connections = connections };
	const bool may_flush = sequel->ends_it && !confirms_at_close(s);
	uint8_t word = 0;

	connect_talkers(&asker, &answerer);
	if (sequel->has_bystanders)
		add_bystanders(&other);
	for (int run = 0; run < (sequel->ends_it || sequel->has_bystanders ? 1 : RUNS); run++) {
		for (int round = 0; round < ROUNDS; round++) {
			say(&asker, &answerer, ++word);
			say(&answerer, &asker, word);
		}
		say(&asker, &answerer, ++word);
		sequel->then(&other);
		collect(&asker, 0, may_flush ? DAT_DTO_ERR_FLUSHED : DAT_DTO_SUCCESS);
	}
	if (sequel->ends_it)
		expect_closed(s);
	side_close(&other);
}

TABLE(stream, quick_answers, sequels, SIDE, RELIED_ON,
      "After a run of writes that were each answered at once, one that is not completes too, whatever its target does next.",
      .cites = "open-mpi netpipe")
{
	converse(s, 1, row);
}

CASE(stream, quick_answers_on_two, SIDE, RELIED_ON,
     "After runs of quickly answered writes on two connections that share their EVDs, the unanswered write of each completes.",
     .cites = "open-mpi")
{
	converse(s, 2, &sequels[0]);
}
