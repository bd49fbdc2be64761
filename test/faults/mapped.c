// SPDX-License-Identifier: BSD-2-Clause
/* Registered memory that the peer maps. The passive role is the target. */
#include <fcntl.h>
#include <linux/ptrace.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "test/faults/faults.h"

#define EVERY_RIGHT (DAT_MEM_PRIV_ALL_FLAG | DAT_IB_MEM_PRIV_REMOTE_ATOMIC)
#define FILE_NAME "target-memory"

enum {
	/* A region begins and ends in the middle of a page, and takes several turns to copy. */
	LEAD = 3 * 4096 + 64,
	SIZE = (3 << 20) + 8,
	FILE_SIZE = 4 << 20,
};

static struct region target;
static pid_t peer_pid;
static int file = -1;

/* The first access shows the target that the key is known, and the second maps it. */
static void warm_up(struct side *s, enum op op)
{
	for (int i = 0; s->active && i < 2; i++) {
		post(s, op, .length = 8);
		expect_done(s, op, 0, 8);
		usleep(10 * MILLISECOND);
	}
	peer_sync(s);
}

static void expose(struct side *s, DAT_MEM_PRIV_FLAGS rights)
{
	peer_pid = (pid_t)peer_swap(s, (uint64_t)getpid());
	if (s->active) {
		side_grow_buffer(s, SIZE);
	} else {
		file = memfd_create(FILE_NAME, 0);
		expect_eq(ftruncate(file, FILE_SIZE), 0);

		uint8_t *memory =
			mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

		expect(memory != MAP_FAILED);
		target = (struct region){ .bytes = memory + LEAD, .size = SIZE };
		region_register(s, &target, s->pz, rights);
	}
	pair_expose(s, s->active ? s->buffer : &target);
	warm_up(s, rights & DAT_MEM_PRIV_REMOTE_WRITE_FLAG ? WRITE : READ);
}

static bool is_mapped_here(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	bool found = false;

	for (char line[512]; !found && fgets(line, sizeof(line), maps);)
		found = strstr(line, FILE_NAME);
	fclose(maps);
	return found;
}

enum flaw {
	NO_FLAW,
	KEY_FREED,
	FILE_CUT,
};

static const struct {
	struct row row;
	enum op op;
	DAT_MEM_PRIV_FLAGS rights;
	int offset;
	enum flaw flaw;
} refusals[] = {
	{ ROW("write_before_start"), WRITE, EVERY_RIGHT, -1, NO_FLAW },
	{ ROW("write_past_end"), WRITE, EVERY_RIGHT, SIZE - 7, NO_FLAW },
	{ ROW("read_past_end"), READ, EVERY_RIGHT, SIZE - 7, NO_FLAW },
	{ ROW("no_write_right"), WRITE, DAT_MEM_PRIV_REMOTE_READ_FLAG, 64, NO_FLAW },
	{ ROW("no_read_right"), READ, DAT_MEM_PRIV_REMOTE_WRITE_FLAG, 64, NO_FLAW },
	{ ROW("no_atomic_right"), FETCH_ADD, DAT_MEM_PRIV_ALL_FLAG, 64, NO_FLAW },
	{ ROW("freed_key"), WRITE, EVERY_RIGHT, 64, KEY_FREED },
	{ ROW("write_to_cut_file"), WRITE, EVERY_RIGHT, SIZE - 8, FILE_CUT },
	{ ROW("read_of_cut_file"), READ, EVERY_RIGHT, SIZE - 8, FILE_CUT },
};

TABLE(mapped, refuses, refusals, CONNECTED, RELIED_ON,
      "A key that has been mapped opens no more than any other, and a file that shrinks kills nobody.")
{
	static const uint8_t zeros[8];

	expose(s, row->rights);
	expect(is_mapped_here());
	peer_sync(s);
	if (!s->active && row->flaw == KEY_FREED)
		must(dat_lmr_free(target.lmr));
	if (!s->active && row->flaw == FILE_CUT)
		expect_eq(ftruncate(file, FILE_SIZE / 2), 0);
	peer_sync(s);
	if (s->active) {
		memset(s->buffer->bytes, 1, 8);
		s->remote.virtual_address += (DAT_VADDR)row->offset;
		post(s, row->op, .length = 8, .operand = 1);
		expect_end(s, row->op, 0, DAT_DTO_ERR_REMOTE_ACCESS, CONNECTION_ERRORS);
	}
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	if (!s->active && row->flaw != FILE_CUT)
		expect_bytes(target.bytes + row->offset, zeros, row->offset < 0 ? 1 : 8);
}

CASE(mapped, free_ends_peers_mapping, CONNECTED, RELIED_ON,
     "Once an LMR is freed, a peer that makes no call lets go of its memory.")
{
	expose(s, EVERY_RIGHT);
	expect(is_mapped_here());
	peer_sync(s);
	if (s->active)
		expect_eventually(!is_mapped_here());
	else
		must(dat_lmr_free(target.lmr));
	peer_sync(s);
}

static int open_targets_file(struct side *s)
{
	const int number = (int)peer_swap(s, (uint64_t)file);

	return s->active ? open(text_format("/proc/%d/fd/%d", peer_pid, number).text, O_RDWR)
			 : file;
}

static pid_t ia_thread;

static bool note_if_ia_thread(int id)
{
	FILE *comm = fopen(text_format(TASKS "/%d/comm", id).text, "re");
	char name[16];
	const bool is_it = fgets(name, sizeof(name), comm) && !strcmp(name, "dapple\n");

	fclose(comm);
	ia_thread = is_it ? id : ia_thread;
	return is_it;
}

CASE(mapped, ia_thread_starved, CONNECTED, RELIED_ON,
     "Memory is served while its owner is stopped, even if the IA's thread has not run since the registration.")
{
	expect_eventually(count_entries(TASKS, note_if_ia_thread) == 1);

	const pid_t starved = (pid_t)peer_swap(s, (uint64_t)ia_thread);

	/* By then it sleeps, and holds no lock. */
	usleep(scaled(QUIET_TIME));
	if (s->active)
		seize(starved, 0);
	peer_sync(s);
	expose(s, EVERY_RIGHT);
	pair_pause(s, !s->active, GOES_ON);
	if (!s->active)
		return;
	post(s, WRITE, .length = 8);
	expect_done(s, WRITE, 0, 8);
	expect_eq(trace(PTRACE_DETACH, starved, 0, NULL), 0);
	end_pause(s);
}

CASE(mapped, keeps_record_locks, CONNECTED, RELIED_ON,
     "Neither end loses its record locks on a file that is registered, mapped and freed.")
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = s->active, .l_len = 1 };

	expose(s, EVERY_RIGHT);
	file = open_targets_file(s);
	expect_eq(fcntl(file, F_SETLK, &lock), 0);
	if (!s->active) {
		must(dat_lmr_free(target.lmr));
		region_register(s, &target, s->pz, EVERY_RIGHT);
	}
	pair_expose(s, s->active ? s->buffer : &target);
	warm_up(s, WRITE);
	expect(is_mapped_here());
	peer_sync(s);
	pair_disconnect(s, DAT_CLOSE_GRACEFUL_FLAG);
	/* To the other kind of lock, our own is a conflict. */
	expect_eq(fcntl(file, F_OFD_GETLK, &lock), 0);
	expect_eq(lock.l_type, F_WRLCK);
}

CASE(mapped, more_keys_than_grants, CONNECTED, RELIED_ON,
     "Each of many keys opens its own part of one file, which costs one descriptor.")
{
	enum {
		KEYS = 200,
		PART = 1000
	};
	static DAT_RMR_TRIPLET parts[KEYS];

	expose(s, EVERY_RIGHT);

	const int descriptors = usage_now().descriptors;

	for (size_t i = 0; i < KEYS; i++) {
		struct region part = { .size = PART };

		if (!s->active) {
			part.bytes = target.bytes + i * PART;
			region_register(s, &part, s->pz, EVERY_RIGHT);
		}
		pair_expose(s, s->active ? s->buffer : &part);
		parts[i] = s->remote;
	}
	for (size_t i = 0; s->active && i < 9 * (size_t)KEYS; i++) {
		DAT_LMR_TRIPLET source = segment(s->buffer, i / 3 % KEYS * PART, PART);

		if (i % (3 * (size_t)KEYS) == 0)
			pattern_fill(s->buffer->bytes, (size_t)KEYS * PART, i / KEYS / 3);
		post(s, WRITE, .iov = &source, .segments = 1, .length = PART,
		     .remote = &parts[i / 3 % KEYS]);
		expect_done(s, WRITE, 0, PART);
	}
	peer_sync(s);
	if (!s->active) {
		/* A call orders what the provider's thread wrote before this thread's reads. */
		expect_empty(s->recv_evd);
		expect_pattern(target.bytes, (size_t)KEYS * PART, 2);
		expect_le(usage_now().descriptors, descriptors);
	}
}

enum departure {
	KILLED,
	EXECS,
};

static const struct {
	struct row row;
	enum departure how;
} departures[] = { { ROW("kill"), KILLED }, { ROW("exec"), EXECS } };

/* A child that the library is not told of keeps the sockets open, so no event gives it away. */
static noreturn void be_departing_target(struct side *s, enum departure how)
{
	side_open(s);
	pair_connect(s);
	expose(s, EVERY_RIGHT);
	open_targets_file(s);
	peer_sync(s);
	if (!syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L))
		_exit((int)read(s->link, &(char){ 0 }, 1));
	if (how == EXECS)
		execlp("true", "true", NULL);
	raise(SIGKILL);
	abort();
}

TABLE(mapped, no_byte_after, departures, NONE, RELIED_ON,
      "A file outlives its owner, but its key does not.")
{
	uint64_t word = 1;
	int links[2];

	expect_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, links), 0);

	const pid_t child = fork();

	s->link = links[!child];
	s->active = child;
	close(links[s->active]);
	if (!child)
		be_departing_target(s, row->how);
	side_open(s);
	pair_connect(s);
	expose(s, EVERY_RIGHT);
	file = open_targets_file(s);
	peer_sync(s);
	child_status(child);
	post(s, WRITE, .offset = 64, .length = 8);
	expect_quiet(s->request_evd);
	close(s->link);
	s->link = -1;
	expect_flushed(s, WRITE, 0);
	expect_eq(pread(file, &word, sizeof(word), LEAD + 64), sizeof(word));
	expect_eq(word, 0);
}

static void *source_page;

static void stop_in_copy(int signal_number)
{
	(void)signal_number;
	raise(SIGSTOP);
	/* NOLINTNEXTLINE(bugprone-signal-handler): it is a bare system call. */
	mprotect(source_page, 1, PROT_READ);
}

TABLE(mapped, stopped_peer_refuses, release_calls, CONNECTED, RELIED_ON,
      "A free or a close says so, and fails, while a peer is stopped in the middle of a store.")
{
	expose(s, EVERY_RIGHT);
	if (s->active) {
		struct region source = { .size = 64 };

		source.bytes = source_page =
			mmap(NULL, source.size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		region_register(s, &source, s->pz, DAT_MEM_PRIV_LOCAL_READ_FLAG);
		mprotect(source_page, 1, PROT_NONE);
		signal(SIGSEGV, stop_in_copy);
		post(s, WRITE, .iov = (DAT_LMR_TRIPLET[]){ segment(&source, 0, 64) }, .segments = 1,
		     .length = 64);
		peer_sync(s);
		return;
	}
	await_stop(peer_pid);
	begin_capture();
	expect_status(try_release(s, &target, row->kind), DAT_INVALID_STATE);
	expect_said("is stopped or blocked inside a copy");
	kill(peer_pid, SIGCONT);
	peer_sync(s);
	must(try_release(s, &target, row->kind));
}
