// SPDX-License-Identifier: BSD-2-Clause
#include "test/faults/endings/plot.h"

#include <sys/mman.h>

const struct step *nth_send(const struct script *script, unsigned number)
{
	for (const struct step *step = script->steps; step < script->steps + script->count; step++)
		if (step->op == SEND && !number--)
			return step;
	return NULL;
}

size_t receive_length(const struct end *end, unsigned number)
{
	const struct step *send = nth_send(&end->peer->script, number);

	return send ? send->length : SMALL;
}

static uint64_t digest_add(uint64_t digest, const uint8_t *bytes, size_t length)
{
	for (const uint64_t *word = (const void *)bytes; (const uint8_t *)word < bytes + length;
	     word++)
		digest = digest * 1000003 + *word;
	return digest;
}

uint64_t memory_digest(const struct end *end)
{
	const struct script *own = &end->script, *peers = &end->peer->script;
	uint64_t digest = 0;

	for (unsigned i = 0; i < end->record.receives_posted; i++)
		digest = digest_add(digest, slot(end, INBOX, i), receive_length(end, i));
	for (unsigned i = 0; i < peers->count; i++)
		if (peers->steps[i].op == WRITE)
			digest = digest_add(digest, slot(end, TARGET, i), peers->steps[i].length);
	for (unsigned i = 0; i < own->count; i++)
		if (own->steps[i].op == READ)
			digest = digest_add(digest, slot(end, FETCHED, i), own->steps[i].length);
	return digest;
}

static void *map_shared(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	expect(memory != MAP_FAILED);
	return memory;
}

static size_t longest_step(const struct script *script)
{
	size_t longest = SMALL;

	for (unsigned i = 0; i < script->count; i++)
		longest = MAX(longest, script->steps[i].length);
	return longest;
}

static void fill_sources(const struct end *end)
{
	for (unsigned i = 0; i < end->script.count; i++) {
		const struct step *step = &end->script.steps[i];

		pattern_fill(step->op == READ ? slot(end->peer, SHELF, i) : slot(end, OUTBOX, i),
			     step->length, step->seed);
	}
}

static pid_t start(struct end *end)
{
	const pid_t pid = fork();

	if (!pid)
		end_play(end);
	return pid;
}

static void await_exit(const struct end *end, pid_t pid)
{
	const bool is_killed = end->script.ending == KILL || end->script.ending == STOP_AND_KILL;

	expect_eq(child_status(pid), is_killed ? SIGKILL : 0);
}

uint64_t plot_run(const struct script *active, const struct script *passive)
{
	struct end *ends = map_shared(2 * sizeof(*ends));
	const size_t slot_size = (MAX(longest_step(active), longest_step(passive)) + 63) / 64 * 64;
	const bool cuts = active->ending == CUT || passive->ending == CUT;
	uint64_t bytes = 0;
	int files[2] = { -1, -1 };
	pid_t pids[2];

	if (cuts)
		enter_own_network();
	for (int i = 0; i < 2; i++) {
		ends[i] = (struct end){ .script = i ? *passive : *active,
					.peer = &ends[!i],
					.active = !i,
					.slot_size = slot_size };
		ends[i].memory = settings.mapped ? alloc_mappable(memory_size(&ends[i]), &files[i])
						 : map_shared(memory_size(&ends[i]));
		expect(ends[i].memory != NULL);
	}
	for (int i = 0; i < 2; i++)
		fill_sources(&ends[i]);
	for (int i = 0; i < 2; i++)
		pids[i] = start(&ends[i]);
	for (int i = 0; settings.mapped && i < 2; i++)
		close(files[i]);
	for (int i = 0; i < 2; i++)
		await_exit(&ends[i], pids[i]);
	if (cuts)
		set_loopback(true);
	for (int i = 0; i < 2; i++)
		bytes += oracle_judge(&ends[i]);
	for (int i = 0; i < 2; i++)
		munmap(ends[i].memory, memory_size(&ends[i]));
	munmap(ends, 2 * sizeof(*ends));
	return bytes;
}
