/* SPDX-License-Identifier: BSD-2-Clause */
/* Two ends that answer each other within microseconds, which one thread can do even on a busy host.
 */
#include "test/conformance/cases/cases.h"

enum {
	RUNS = 4,
	ROUNDS = 50,
	SOURCE = 64, /* the offset of what is written; the flag is at 0 */
};

static void connect_sides(struct side *s, struct side *other)
{
	side_open(other);
	side_listen(other);
	s->contact = other->contact;
	start_connect(s, s->ep);
	must(side_accept(other, next_request(other), other->ep, 0, NULL));
	expect_established(s);
	expect_established(other);
	s->remote =
		(DAT_RMR_TRIPLET){ (uintptr_t)other->buffer->bytes, 1, other->buffer->rmr_context };
	other->remote = (DAT_RMR_TRIPLET){ (uintptr_t)s->buffer->bytes, 1, s->buffer->rmr_context };
}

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
	size_t outstanding;
};

/* Returns the moment that the write has landed. */
static void say(struct talker *from, struct talker *to, uint8_t word)
{
	DAT_LMR_TRIPLET source = segment(from->side->buffer, SOURCE + word, 1);
	const uint64_t deadline = now() + patience();

	for (; from->outstanding >= from->side->depth; from->outstanding--)
		expect_done(from->side, WRITE, 0, 1);
	post(from->side, WRITE, .iov = &source, .segments = 1, .length = 1);
	from->outstanding++;
	while (__atomic_load_n(to->side->buffer->bytes, __ATOMIC_ACQUIRE) != word) {
		from->outstanding -= poll_once(from->side);
		to->outstanding -= poll_once(to->side);
		if (now() > deadline)
			role_fail("a write", "to land", "it did not");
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

static void free_ep(struct side *s)
{
	must(dat_ep_free(s->ep));
	go_on_polling(s);
}

static const struct {
	struct row row;
	void (*then)(struct side *s);
	bool ends_it;
} sequels[] = {
	{ ROW("silence"), do_nothing, false },
	{ ROW("polling"), go_on_polling, false },
	{ ROW("disconnect"), drain, true },
	{ ROW("ep_free"), free_ep, true },
};

TABLE(stream, quick_answers, sequels, SIDE, RELIED_ON,
      "After a run of writes that were each answered at once, one that is not completes too, whatever its target does next.",
      .cites = "open-mpi netpipe")
{
	static struct side other;
	struct talker asker = { s, 0 }, answerer = { &other, 0 };
	uint8_t word = 0;

	connect_sides(s, &other);
	for (size_t i = 0; i < 256; i++)
		s->buffer->bytes[SOURCE + i] = other.buffer->bytes[SOURCE + i] = (uint8_t)i;
	for (int run = 0; run < (row->ends_it ? 1 : RUNS); run++) {
		for (int round = 0; round < ROUNDS; round++) {
			say(&asker, &answerer, ++word);
			say(&answerer, &asker, word);
		}
		say(&asker, &answerer, ++word);
		row->then(&other);
		for (; asker.outstanding; asker.outstanding--)
			expect_end(s, WRITE, 0, DAT_DTO_SUCCESS,
				   row->ends_it ? DAT_DTO_ERR_FLUSHED : DAT_DTO_SUCCESS);
	}
	if (row->ends_it)
		expect_closed(s);
	side_close(&other);
}
