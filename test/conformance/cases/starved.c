/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A program that polls on every processor at a real-time priority leaves none to the provider's
 * threads. These would otherwise make up for whatever a poll neglects.
 */
#include "test/conformance/cases/cases.h"

enum {
	LINKS_MAX = 10,
	BURST = 12,
	HALF = 2 << 20 /* of the buffer: sources lie in the first, and sinks in the second */
};

/* Both ends of every connection complete on one EVD, which is both of the side's. */
static DAT_EP_HANDLE ends[LINKS_MAX][2];
static DAT_CNO_HANDLE cno;

static bool by_dequeue(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	return dat_evd_dequeue(evd, event) == DAT_SUCCESS;
}

static bool by_wait(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	return dat_evd_wait(evd, 0, 1, event, &(DAT_COUNT){ 0 }) == DAT_SUCCESS;
}

/* One trigger may stand for several events. */
static bool by_trigger(DAT_EVD_HANDLE evd, DAT_EVENT *event)
{
	static bool may_have_more;

	may_have_more = (may_have_more || dat_cno_wait(cno, 0, &evd) == DAT_SUCCESS) &&
			by_dequeue(evd, event);
	return may_have_more;
}

static const struct means {
	struct row row;
	bool (*take)(DAT_EVD_HANDLE evd, DAT_EVENT *event);
	enum {
		NO_CNO,
		PLAIN_CNO,
		CNO_WITH_FD
	} cno;
} means[] = { { ROW("dequeue"), by_dequeue, NO_CNO },
	      { ROW("wait"), by_wait, NO_CNO },
	      { ROW("dequeue_with_cno"), by_dequeue, PLAIN_CNO },
	      { ROW("cno"), by_trigger, PLAIN_CNO },
	      { ROW("cno_fd"), by_trigger, CNO_WITH_FD } };

static void collect(const struct side *s, const struct means *row, size_t count)
{
	for (const uint64_t deadline = now() + patience(); count;) {
		DAT_EVENT event;

		if (row->take(s->recv_evd, &event)) {
			CHECK(check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS)));
			count--;
		} else if (now() > deadline) {
			role_fail("polling for completions", "all of them", "some are missing");
		}
	}
}

/* That many requests from one end, with no poll between them. */
static void move(struct side *s, const struct means *row, size_t link, int from, enum op op,
		 size_t length, size_t count)
{
	static uint64_t seed;
	const size_t local = op == READ ? HALF : 0;
	DAT_RMR_TRIPLET remote = { (uintptr_t)s->buffer->bytes + (HALF - local), HALF,
				   s->buffer->rmr_context };

	pattern_fill(s->buffer->bytes, count * length, ++seed);
	for (size_t i = 0; op == SEND && i < count; i++)
		post(s, RECV, .ep = ends[link][!from], .offset = HALF + i * length,
		     .length = length);
	for (size_t i = 0; i < count; i++) {
		remote.segment_length = (DAT_SEG_LENGTH)length;
		post(s, op, .ep = ends[link][from], .offset = local + i * length, .length = length,
		     .remote = &remote);
		remote.virtual_address += length;
	}
	collect(s, row, op == SEND ? 2 * count : count);
	expect_pattern(s->buffer->bytes + HALF, count * length, seed);
}

static void converse(struct side *s, const struct means *row, size_t link)
{
	for (enum op op = SEND; op <= READ; op++) {
		/* A provider may come to expect an answer, or more of the same. */
		for (int turn = 0; turn < 16; turn++)
			move(s, row, link, turn % 2, op, 8, 1);
		for (int turn = 0; turn < 4; turn++)
			move(s, row, link, 0, op, 8, MIN(BURST, s->depth));
		if (!link)
			move(s, row, link, 1, op, HALF, 1);
	}
}

static void poll_in_vain(const struct side *s, const struct means *row, int polls)
{
	for (DAT_EVENT event; polls--;)
		expect(!row->take(s->recv_evd, &event));
}

static const struct {
	struct row row;
	size_t links;
	int earlier_polls;
} pasts[] = { { ROW("idle"), 1, 0 },
	      { ROW("polled"), 1, 5000 },
	      { ROW("crowd"), LINKS_MAX, 5000 } };

MATRIX(evd, polling_suffices, means, pasts, SIDE, ADVISED,
       "In software, polling alone completes every kind of transfer while the provider's threads get no processor.")
{
	struct side own = *s;

	need_software(s, "an adapter needs no thread to move data");
	own.recv_evd = own.request_evd = evd_new(s, 2 * BURST, DAT_EVD_DTO_FLAG);
	if (row->cno == CNO_WITH_FD)
		must(dat_cno_fd_create(s->ia, &(DAT_FD){ -1 }, &cno));
	else if (row->cno == PLAIN_CNO)
		cno = cno_new(s);
	must(dat_evd_modify_cno(own.recv_evd, cno));
	side_grow_buffer(&own, 2 * (size_t)HALF);
	for (size_t link = 0; link < column->links; link++) {
		own.ep = ends[link][0] = ep_new(&own);
		ends[link][1] = connect_to_self(&own);
		/* The thread may have a part in the first transfer each way. */
		for (int from = 0; from < 2; from++)
			move(&own, row, link, from, SEND, 8, 1);
	}
	if (column->earlier_polls)
		poll_in_vain(&own, row, column->earlier_polls);
	else
		usleep(QUIET_TIME);

	const int starver = starve_other_threads();

	for (size_t link = 0; link < column->links; link++) {
		/* So that a provider stops watching the links that are idle. */
		poll_in_vain(&own, row, 5000);
		converse(&own, row, link);
	}
	feed_other_threads(starver);
}
