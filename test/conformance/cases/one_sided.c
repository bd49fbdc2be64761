/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Keys that go on working while their owner is stopped, whatever has come before. Atomics show
 * that best, as software can do them by itself only in memory that it has mapped.
 */
#include "test/conformance/cases/cases.h"

/* A word of the passive role's, with an LMR of its own. */
struct word {
	struct region region;
	DAT_RMR_TRIPLET remote;
	uint64_t value;
};

/* For both roles: the passive one registers that many words, all in one new file. */
static void offer_words(struct side *s, struct word *words, size_t count)
{
	const size_t size = sizeof(words->value);
	const int fd = s->active ? -1 : memory_file(count * size);
	uint8_t *memory = s->active ? NULL : map_file(fd, count * size);

	for (size_t i = 0; i < count; i++) {
		words[i] = (struct word){ .region.size = size };
		if (memory) {
			words[i].region.bytes = memory + i * size;
			region_register(s, &words[i].region, s->pz, ATOMIC_RIGHTS);
		}
		pair_expose(s, &words[i].region);
		words[i].remote = s->remote;
	}
	if (memory)
		close(fd);
}

/* For both roles: the one access that lets the target check the key. It needs no answer. */
static void introduce(const struct side *s, struct word *word)
{
	if (s->active) {
		word->value = word->remote.rmr_context;
		memcpy(s->buffer->bytes + 8, &word->value, 8);
		post(s, WRITE, .offset = 8, .length = 8, .remote = &word->remote,
		     .flags = DAT_COMPLETION_SUPPRESS_FLAG);
	}
	pair_run(s, SEND);
}

/* For both roles. */
static void expect_served(const struct side *s, struct word **words, size_t count)
{
	pair_pause(s, !s->active, GOES_ON);
	for (size_t i = 0; s->active && i < count; i++) {
		post(s, FETCH_ADD, .length = 8, .remote = &words[i]->remote, .operand = 1);
		expect_done(s, FETCH_ADD, 0, 8);
		expect_bytes(s->buffer->bytes, &words[i]->value, 8);
		words[i]->value++;
	}
	if (s->active)
		end_pause(s);
}

static void free_word(const struct side *s, const struct word *word)
{
	if (!s->active)
		must(dat_lmr_free(word->region.lmr));
}

/* These get two words of one file, and the second must outlast what they do. */
static void free_neighbour(struct side *s, struct word words[2])
{
	free_word(s, &words[0]);
}

static void close_other_connection(struct side *s, struct word words[2])
{
	struct side other = *s;

	other.ep = ep_new(s);
	pair_connect(&other);
	introduce(&other, &words[1]);
	pair_disconnect(&other, DAT_CLOSE_ABRUPT_FLAG);
	must(dat_ep_free(other.ep));
}

/* Software then gives back some of the memory that the two ends share. */
static void work_and_rest(struct side *s, struct word words[2])
{
	struct side reversed = *s;

	(void)words;
	reversed.active = !s->active;
	pair_transfer(s, SEND, .length = BUFFER_SIZE);
	pair_transfer(&reversed, SEND, .length = BUFFER_SIZE);
	usleep(1100 * MILLISECOND);
}

static const struct {
	struct row row;
	void (*happen)(struct side *s, struct word words[2]);
} events[] = { { ROW("neighbour_freed"), free_neighbour },
	       { ROW("other_connection_closed"), close_other_connection },
	       { ROW("rest"), work_and_rest } };

TABLE(atomic, served_after, events, CONNECTED, ADVISED,
      "A key that has been used once works while its owner is stopped, whatever has become of other keys and connections.",
      .needs = ATOMICS)
{
	struct word words[2];

	need_one_sided(s);
	offer_words(s, words, ARRAY_SIZE(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		introduce(s, &words[i]);
	row->happen(s, words);
	expect_served(s, &(struct word *){ &words[1] }, 1);
}

CASE(atomic, served_after_many_files, CONNECTED, ADVISED,
     "A file is served while its owner is stopped, however many files have been registered and freed before it.",
     .needs = ATOMICS)
{
	/* Software keeps a descriptor for each file, up to a sixteenth of the limit. */
	const size_t limit = 320, files = limit / 8;
	struct word word;

	need_one_sided(s);
	set_limit(RLIMIT_NOFILE, limit);
	for (size_t i = 0; i < files; i++) {
		offer_words(s, &word, 1);
		free_word(s, &word);
	}
	offer_words(s, &word, 1);
	end_shortage();
	introduce(s, &word);
	expect_served(s, &(struct word *){ &word }, 1);
}

enum {
	/* A provider may sort the keys that it remembers by their low bits, and have so few places.
	 */
	GROUPS = 16,
	PLACES = 4,
	RIVALS = 3 * PLACES,
};

/* For both roles: finds words whose keys are of one group. Only the active one's choice counts. */
static void find_rivals(struct side *s, struct word *rivals[RIVALS])
{
	static struct word words[GROUPS * RIVALS];
	size_t count = 0;

	need_at_least(s->ia_attr.max_lmrs, 2 * ARRAY_SIZE(words), "LMRs");
	offer_words(s, words, ARRAY_SIZE(words));
	for (uint32_t group = 0; count < RIVALS; group++) {
		count = 0;
		for (size_t i = 0; i < ARRAY_SIZE(words) && count < RIVALS; i++)
			if (words[i].remote.rmr_context % GROUPS == group)
				rivals[count++] = &words[i];
	}
}

CASE(atomic, served_among_many_keys, CONNECTED, ADVISED,
     "Any four keys work while their owner is stopped, and after those the latest that has been used. None leaves a mapping behind.",
     .needs = ATOMICS)
{
	struct word *rivals[RIVALS];

	need_one_sided(s);
	find_rivals(s, rivals);

	const size_t before = count_mappings(getpid(), "/memfd:mapped");

	for (size_t i = 0; i < PLACES; i++)
		introduce(s, rivals[i]);
	expect_served(s, rivals, PLACES);
	for (size_t i = PLACES; i < RIVALS; i++) {
		introduce(s, rivals[i]);
		expect_served(s, &rivals[i], 1);
	}
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	expect_eventually(count_mappings(getpid(), "/memfd:mapped") <= before);
}
