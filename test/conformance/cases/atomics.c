/* SPDX-License-Identifier: BSD-2-Clause */
/* Fetch-and-add and compare-and-swap. */
#include "test/conformance/cases/cases.h"

#define START UINT64_C(0x01020304fffffff0)

enum {
	WORD = sizeof(uint64_t)
};

/* Gives the side's buffer as words, the first of which is the target. */
static uint64_t *prepare_words(struct side *s, DAT_MEM_PRIV_FLAGS rights)
{
	s->buffer = region_new(s, BUFFER_SIZE, s->pz, rights);

	uint64_t *words = (void *)s->buffer->bytes;

	if (!s->active)
		words[0] = START;
	pair_expose(s, s->buffer);
	return words;
}

static const struct {
	struct row row;
	enum op op;
	uint64_t operand, compare, result;
} operations[] = {
	{ ROW("add"), FETCH_ADD, 0x20, 0, START + 0x20 },
	{ ROW("add_wrapping"), FETCH_ADD, UINT64_MAX, 0, START - 1 },
	{ ROW("swap"), CMP_SWAP, UINT64_C(0x8877665544332211), START,
	  UINT64_C(0x8877665544332211) },
	{ ROW("swap_low_differs"), CMP_SWAP, 5, START + 1, START },
	{ ROW("swap_high_differs"), CMP_SWAP, 5, (uint32_t)START, START },
};

TABLE(atomic, result, operations, CONNECTED, HEADERS,
      "An atomic acts on one 64-bit word in host order, and returns its former value.",
      .needs = ATOMICS)
{
	uint64_t *words = prepare_words(s, ATOMIC_RIGHTS);

	if (s->active) {
		post(s, row->op, .length = WORD, .operand = row->operand, .compare = row->compare,
		     .cookie = 9);
		expect_eq(expect_done(s, row->op, 9, WORD)
				  .event_data.dto_completion_event_data.operation,
			  row->op == FETCH_ADD ? DAT_IB_DTO_FETCH_ADD : DAT_IB_DTO_CMP_SWAP);
	}
	pair_run(s, SEND, .offset = 1000);
	expect_eq(words[0], s->active ? START : row->result);
	expect_blank(s->buffer->bytes + WORD, WORD);
}

static const struct request_kind atomics[] = { { ROW("add"), FETCH_ADD },
					       { ROW("swap"), CMP_SWAP } };

TABLE(atomic, wakes_waiter, atomics, CONNECTED, HEADERS,
      "An atomic's completion wakes a thread that is blocked on its EVD.", .needs = ATOMICS)
{
	struct waiter waiter = { .evd = s->request_evd };
	const uint64_t *words = prepare_words(s, ATOMIC_RIGHTS);

	if (!s->active)
		return;
	waiter_start(&waiter);
	post(s, row->op, .length = WORD);
	must(waiter_join(&waiter));
	expect_eq(waiter.event.event_number, DAT_IB_DTO_EVENT);
	expect_eq(words[0], START);
}

TABLE(atomic, needs_right, atomics, CONNECTED, HEADERS,
      "An atomic on memory without the REMOTE_ATOMIC right changes nothing, and ends the connection.",
      .needs = ATOMICS)
{
	const uint64_t *words = prepare_words(s, s->active ? ATOMIC_RIGHTS : DAT_MEM_PRIV_ALL_FLAG);

	pair_expect_refusal(s, row->op, WORD, words, WORD);
}

CASE(atomic, past_end, CONNECTED, HEADERS,
     "An atomic outside its key's range changes nothing, and ends the connection.",
     .needs = ATOMICS)
{
	prepare_words(s, ATOMIC_RIGHTS);
	s->remote.virtual_address += BUFFER_SIZE;
	pair_expect_refusal(s, FETCH_ADD, WORD, s->buffer->bytes + BUFFER_SIZE, WORD);
}

TABLE(atomic, suppressed, atomics, CONNECTED, HEADERS,
      "SUPPRESS hides an atomic's success, and not its flush.", .needs = ATOMICS)
{
	const uint64_t *words = prepare_words(s, ATOMIC_RIGHTS);

	if (s->active)
		post(s, row->op, .length = WORD, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
	pair_run(s, SEND, .offset = 1000);
	expect_eq(words[0], START);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	post(s, row->op, .length = WORD, .cookie = 4, .flags = DAT_COMPLETION_SUPPRESS_FLAG);
	expect_flushed(s, row->op, 4);
}

CASE(atomic, right_after_write, CONNECTED, HEADERS,
     "A key that has served writes and reads is still refused to an atomic, if it lacks that right.",
     .needs = ATOMICS)
{
	const uint64_t *words = prepare_words(s, s->active ? ATOMIC_RIGHTS : DAT_MEM_PRIV_ALL_FLAG);

	for (enum op op = WRITE; op <= READ; op++)
		pair_transfer(s, op, .offset = 1000, .length = 1000);
	pair_expect_refusal(s, FETCH_ADD, WORD, words, WORD);
}

CASE(atomic, misaligned, CONNECTED, HEADERS,
     "An atomic on an unaligned word fails, and changes nothing.", .needs = ATOMICS)
{
	prepare_words(s, ATOMIC_RIGHTS);
	s->remote.virtual_address += WORD + 4;
	if (s->active && expect_status(try_post(s, FETCH_ADD, .length = WORD, .operand = 1),
				       DAT_SUCCESS, DAT_INVALID_PARAMETER))
		expect_end(s, FETCH_ADD, 0, DAT_DTO_ERR_REMOTE_ACCESS, CONNECTION_ERRORS);
	peer_sync(s);
	expect_blank(s->buffer->bytes + WORD, 2 * (size_t)WORD);
}

CASE(atomic, refused_at_post, CONNECTED, ADVISED,
     "Software refuses an atomic on an unaligned word, or with no room for its result, at the post. The connection goes on.",
     .needs = ATOMICS)
{
	pair_need_software(s, "an adapter checks them later");
	prepare_words(s, ATOMIC_RIGHTS);
	expect_status(try_post(s, FETCH_ADD, .length = WORD - 1), DAT_LENGTH_ERROR,
		      DAT_INVALID_PARAMETER);
	s->remote.virtual_address += WORD / 2;
	expect_status(try_post(s, CMP_SWAP, .length = WORD), DAT_INVALID_PARAMETER);
	expect_quiet(s->conn_evd);
	peer_sync(s);
}

CASE(atomic, short_result, CONNECTED, HEADERS,
     "An atomic with no room for its result is refused, or fails.", .needs = ATOMICS)
{
	prepare_words(s, ATOMIC_RIGHTS);
	if (!s->active)
		return;
	if (expect_status(try_post(s, FETCH_ADD, .length = WORD - 1), DAT_SUCCESS, DAT_LENGTH_ERROR,
			  DAT_INVALID_PARAMETER))
		expect_end(s, FETCH_ADD, 0, DAT_DTO_ERR_LOCAL_LENGTH, DAT_DTO_ERR_LOCAL_PROTECTION,
			   CONNECTION_ERRORS);
	expect_blank(s->buffer->bytes + WORD - 1, 1);
}

CASE(atomic, in_order, CONNECTED, HEADERS,
     "An atomic sees an earlier write, and many on one EP take effect and complete in order.",
     .needs = ATOMICS)
{
	uint64_t *words = prepare_words(s, ATOMIC_RIGHTS);

	if (!s->active)
		return;
	words[0] = 100;
	post(s, WRITE, .length = WORD);
	for (size_t i = 1; i < s->depth; i++)
		post(s, FETCH_ADD, .offset = i * WORD, .length = WORD, .operand = 1, .cookie = i,
		     .remote = &s->remote);
	expect_done(s, WRITE, 0, WORD);
	for (size_t i = 1; i < s->depth; i++) {
		expect_done(s, FETCH_ADD, i, WORD);
		expect_eq(words[i], 99 + i);
	}
}

enum {
	ROUNDS = 20
};

CASE(atomic, across_connections, CONNECTED, HEADERS,
     "Additions to one word from two processes at once lose nothing.", .needs = ATOMICS)
{
	const uint64_t *words = prepare_words(s, ATOMIC_RIGHTS);
	const uint64_t per_role = (uint64_t)ROUNDS * s->depth;
	uint64_t sum = 0;

	if (!s->active) {
		s->ep = ep_new(s);
		connect_to_self(s);
		s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)words, WORD, s->buffer->rmr_context };
	}
	peer_sync(s);
	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = 1; i <= s->depth; i++)
			post(s, FETCH_ADD, .offset = i * WORD, .length = WORD, .operand = 1,
			     .cookie = i, .remote = &s->remote);
		for (size_t i = 1; i <= s->depth; i++) {
			expect_done(s, FETCH_ADD, i, WORD);
			sum += words[i] - START;
		}
	}
	/* Each former value was seen once. */
	expect_eq(sum + peer_swap(s, sum), per_role * (2 * per_role - 1));
}

TABLE(atomic, behind_read, atomics, CONNECTED, HEADERS,
      "An atomic behind a long read of its word completes, and with a fence the read has the former value.",
      .needs = ATOMICS)
{
	const size_t size = 3 * MIB, last = size / WORD - 1;

	s->buffer = region_new(s, size + WORD, s->pz, ATOMIC_RIGHTS);

	uint64_t *words = (void *)s->buffer->bytes;

	words[last] = START;
	pair_expose(s, s->buffer);
	s->remote.virtual_address += last * WORD;
	for (uint64_t fenced = 0; s->active && fenced < 2; fenced++) {
		DAT_RMR_TRIPLET all = { s->remote.virtual_address - last * WORD,
					(DAT_SEG_LENGTH)size, s->remote.rmr_context };
		const uint64_t former = START + fenced;

		post(s, READ, .length = size, .remote = &all);
		post(s, row->op, .offset = size, .length = WORD, .remote = &s->remote, .cookie = 1,
		     .compare = former, .operand = row->op == FETCH_ADD ? 1 : former + 1,
		     .flags = fenced ? DAT_COMPLETION_BARRIER_FENCE_FLAG : 0);
		expect_done(s, READ, 0, size);
		expect_done(s, row->op, 1, WORD);
		expect_eq(words[last + 1], former);
		expect(words[last] == former || (!fenced && words[last] == former + 1));
	}
}

TABLE(atomic, arrives_with_read, atomics, CONNECTED, HEADERS,
      "An atomic that reaches its target together with a long read completes, though nothing follows it. Under RFC 7306, the read does not see it.",
      .needs = ATOMICS)
{
	s->buffer = region_new(s, LONG + WORD, s->pz, ATOMIC_RIGHTS);

	/* The last that is read. The atomic's result follows it. */
	uint64_t *word = (void *)(s->buffer->bytes + LONG - WORD);
	const uint64_t changed = row->op == FETCH_ADD ? START + 1 : 1;
	const bool keeps_order = pair_least(s, fabric_is(s, "iWARP") || fabric_is(s, "software"));

	*word = s->active ? 0 : START;
	pair_expose(s, s->buffer);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		DAT_LMR_TRIPLET result = segment(s->buffer, LONG, WORD);

		post(s, READ, .length = LONG);
		post(s, row->op, .iov = &result, .segments = 1, .offset = LONG - WORD,
		     .length = WORD, .cookie = 1, .compare = START, .operand = 1);
		end_pause(s);
		expect_done(s, READ, 0, LONG);
		expect_done(s, row->op, 1, WORD);
		expect_eq(word[1], START);
		expect(*word == START || (!keeps_order && *word == changed));
	}
	pair_run(s, SEND);
	if (!s->active)
		expect_eq(*word, changed);
}

CASE(atomic, misaligned_in_memory, CONNECTED, HEADERS,
     "An atomic at an aligned offset of a zero-based LMR is refused if its word is not aligned in memory.",
     .needs = ATOMICS | ZERO_BASED)
{
	struct region odd = { .size = 64 };
	uint8_t *memory = s->buffer->bytes + 4;

	must(dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ memory },
			    odd.size, s->pz, ATOMIC_RIGHTS, DAT_VA_TYPE_ZB, &odd.lmr,
			    &odd.lmr_context, &odd.rmr_context, NULL, NULL));
	pair_expose(s, &odd);
	use_key(s, READ, 3);
	pair_expect_refusal(s, FETCH_ADD, 8, s->buffer->bytes, odd.size);
}
