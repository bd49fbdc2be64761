/* SPDX-License-Identifier: BSD-2-Clause */
/* Faults that show only after much use: small leaks, deep queues and busy agents. */
#include <fcntl.h>
#include <sched.h>

#include "test/conformance/cases/cases.h"

static void make_and_free(struct side *s, DAT_HANDLE_TYPE type)
{
	/* An adapter has nothing to do with software events. */
	DAT_HANDLE handle =
		type == DAT_HANDLE_TYPE_EVD ? evd_new(s, 8, DAT_EVD_DTO_FLAG) : object_new(s, type);

	must(object_free(handle, type));
}

CASE(cno, fd_is_closed, SIDE, ADVISED, "The descriptor of a CNO is closed when that is freed.")
{
	DAT_CNO_HANDLE cno;
	DAT_FD fd;

	must(dat_cno_fd_create(s->ia, &fd, &cno));
	expect_ge(fcntl(fd, F_GETFD), 0);
	must(dat_cno_free(cno));
	expect_eq(fcntl(fd, F_GETFD), -1);
}

CASE(handle, frees_leak_nothing, SIDE, ADVISED,
     "Objects that have been freed hold no descriptor while their IA stays open.")
{
	static const DAT_HANDLE_TYPE types[] = { DAT_HANDLE_TYPE_PZ,  DAT_HANDLE_TYPE_LMR,
						 DAT_HANDLE_TYPE_EVD, DAT_HANDLE_TYPE_CNO,
						 DAT_HANDLE_TYPE_EP,  DAT_HANDLE_TYPE_PSP };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		/* A provider may keep some things from their first use on. */
		make_and_free(s, types[i]);

		const int before = count_entries(DESCRIPTORS, NULL);

		for (int round = 0; round < 8; round++)
			make_and_free(s, types[i]);
		expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
	}
}

CASE(handle, stays_invalid, SIDE, ADVISED,
     "A freed handle is not given out again before 256 more of its kind have been freed, however many were before it.")
{
	DAT_CNO_HANDLE freed[600];
	size_t count = 0;

	/* The last 300 are kept, which uses up what the provider has in stock. */
	for (size_t i = 0; i < ARRAY_SIZE(freed) + 300; i++) {
		DAT_CNO_HANDLE cno = cno_new(s);
		size_t age = 0;

		while (age < count && freed[count - 1 - age] != cno)
			age++;
		expect(age == count || age >= 256);
		if (count < ARRAY_SIZE(freed)) {
			must(dat_cno_free(cno));
			freed[count++] = cno;
		}
	}
}

CASE(lmr, many_files, SIDE, ADVISED,
     "LMRs in more files than a process may have open leave it most of its descriptors.")
{
	static struct region regions[200];
	const int before = count_entries(DESCRIPTORS, NULL), room = (int)ARRAY_SIZE(regions) / 2;

	need_at_least(s->ia_attr.max_lmrs, 2 * ARRAY_SIZE(regions), "LMRs");
	set_limit(RLIMIT_NOFILE, (rlim_t)before + (rlim_t)room);
	for (struct region *region = regions; region < regions + ARRAY_SIZE(regions); region++) {
		region->size = 4 * KIB;

		const int fd = memory_file(region->size);

		region->bytes = map_file(fd, region->size);
		region_register(s, region, s->pz, DAT_MEM_PRIV_ALL_FLAG);
		close(fd);
	}
	end_shortage();
	expect_le(count_entries(DESCRIPTORS, NULL), before + room / 2);
}

CASE(process, hindered_connects_leak_nothing, PAIR, ADVISED,
     "Connections that were made under a low ulimit -f, which keeps them from sharing memory, hold no descriptor once they have gone.")
{
	set_limit(RLIMIT_FSIZE, 64 * KIB);
	cycle_connection(s);

	const int before = count_entries(DESCRIPTORS, NULL);

	for (int round = 0; round < 8; round++)
		cycle_connection(s);
	end_shortage();
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
}

CASE(stream, deepest_queue, PAIR, ADVISED,
     "Thousands of writes behind a long read all succeed, though their initiator is stopped for a while.")
{
	const size_t length = 4 * LONG;

	pair_deepen(s, 20000);
	side_grow_buffer(s, length + s->depth);
	pair_connect(s);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		pattern_fill(s->buffer->bytes, s->depth - 1U, 1);
		post(s, READ, .offset = s->depth, .length = length);
		post_many(s, WRITE, s->depth - 1U, 1);
		end_pause(s);
		stop_self(4 * (uint64_t)QUIET_TIME, SIGCONT);
		expect_done(s, READ, 0, length);
		expect_many_done(s, WRITE, s->depth - 1U, 1);
	}
	pair_run(s, SEND);
	expect_pattern(s->buffer->bytes, s->depth - 1U, 1);
}

static void call_agents(struct side *s, uintptr_t index)
{
	static struct agent_calls calls[THREADS];
	DAT_CNO_HANDLE cno = cno_new(s);
	DAT_EVD_HANDLE evd = attached_evd(s, cno);

	for (int round = 0; round < 1000; round++) {
		const uint64_t end = now() + patience();

		must(dat_cno_modify_agent(cno,
					  (DAT_OS_WAIT_PROXY_AGENT){ &calls[index], count_call }));
		must(post_number(evd, index));
		while (calls[index].count == round && now() < end)
			sched_yield();
		expect_eq(calls[index].count, round + 1);
		expect_trigger(cno, evd);
		expect_number(evd, index);
	}
}

CASE(cno, busy_agents, SIDE, ADVISED,
     "The agents of CNOs that threads trigger at once are each called once for each trigger.")
{
	in_threads(s, call_agents);
}
