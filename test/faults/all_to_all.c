// SPDX-License-Identifier: BSD-2-Clause
/* The memory of processes on one host that each talk to every other. */
#include <sys/mman.h>
#include <sys/prctl.h>

#include "test/faults/faults.h"

enum {
	RANKS_MAX = 128,
	ROUNDS = 40,
};

static struct {
	pthread_barrier_t all;
	struct contact contacts[RANKS_MAX];
	_Atomic int64_t growth_kib;
} * job;

/* Each page counts once, however many processes have it. */
static int64_t proportional_kib(void)
{
	FILE *file = fopen("/proc/self/smaps_rollup", "re");
	int64_t kib = 0;

	for (char line[256]; !kib && fgets(line, sizeof(line), file);)
		if (!strncmp(line, "Pss:", 4))
			kib = strtol(line + 4, NULL, 10);
	fclose(file);
	return kib;
}

static void connect_all(struct side *s, DAT_EP_HANDLE *eps, uint64_t rank, uint64_t peers)
{
	for (uint64_t i = 0; i < peers; i++) {
		eps[i] = ep_new(s);
		s->contact = job->contacts[i];
		if (i < rank)
			start_connect(s, eps[i]);
		else
			must(dat_cr_accept(next_request(s), eps[i], 0, NULL));
	}
	for (uint64_t i = 0; i < peers; i++)
		expect_event(s->conn_evd, DAT_CONNECTION_EVENT_ESTABLISHED);
}

static noreturn void be_rank(struct side *s, uint64_t rank, uint64_t peers, size_t size)
{
	DAT_EP_HANDLE eps[RANKS_MAX];

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	side_open(s);
	side_grow_buffer(s, 2 * size);
	pattern_fill(s->buffer->bytes + size, size, 1);
	side_listen(s);
	job->contacts[rank] = s->contact;
	pthread_barrier_wait(&job->all);
	job->growth_kib -= proportional_kib();
	pthread_barrier_wait(&job->all);
	connect_all(s, eps, rank, peers);
	for (int round = 0; round < ROUNDS; round++) {
		for (uint64_t i = 0; i < peers; i++)
			post(s, RECV, .ep = eps[i], .length = size);
		pthread_barrier_wait(&job->all);
		for (uint64_t i = 0; i < peers; i++)
			post(s, SEND, .ep = eps[i], .offset = size, .length = size,
			     .flags = DAT_COMPLETION_SUPPRESS_FLAG);
		for (uint64_t i = 0; i < peers; i++) {
			const DAT_EVENT event = expect_event(s->recv_evd, DAT_DTO_COMPLETION_EVENT);

			check_dto_status(&event, ANY_OF(DAT_DTO_SUCCESS));
		}
	}
	expect_pattern(s->buffer->bytes, size, 1);
	job->growth_kib += proportional_kib();
	pthread_barrier_wait(&job->all);
	_exit(EXIT_SUCCESS);
}

static const struct {
	struct row row;
	size_t size;
} sizes[] = { { ROW("16k"), 16 * KIB }, { ROW("100k"), 100 * KIB } };

TABLE(sharing, all_to_all, sizes, NONE, RELIED_ON,
      "While each of 32 processes sends to every other, it grows by at most 4 MiB; of 128, by 8 MiB.")
{
	const uint64_t ranks = fault_count("FAULTS_RANKS", 32);
	pthread_barrierattr_t across;
	pid_t children[RANKS_MAX];

	if (SANITIZED)
		role_skip("a sanitizer needs memory of its own");
	expect_le(ranks, RANKS_MAX);
	job = mmap(NULL, sizeof(*job), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pthread_barrierattr_init(&across);
	pthread_barrierattr_setpshared(&across, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&job->all, &across, (unsigned)ranks);
	for (uint64_t rank = 0; rank < ranks; rank++) {
		children[rank] = fork();
		if (!children[rank])
			be_rank(s, rank, ranks - 1, row->size);
	}
	for (uint64_t rank = 0; rank < ranks; rank++)
		expect_eq(child_status(children[rank]), 0);

	const int64_t each = job->growth_kib / (int64_t)MAX(ranks, 1);

	soak_report((uint64_t)each, "KiB for each process", ranks * row->size);
	expect_le(each, (ranks <= 32 ? 4 : 8) * KIB);
}
