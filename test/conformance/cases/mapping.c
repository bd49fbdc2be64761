/* SPDX-License-Identifier: BSD-2-Clause */
/* Every kind of memory that a process can map, used again and again through one key. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "dat/common/compat.h"
#include "test/conformance/cases/cases.h"

/* Each kind is two halves, so that a transfer can cross from one mapping to another. */
#define HALF (640 * KIB)
#define SIZE (2 * HALF)
#define HUGE_PAGE (2 * MIB)
#define MARGIN ((size_t)1000)

static void map_anonymous(uint8_t *at)
{
	map_at(at, SIZE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void map_sealed(uint8_t *at)
{
	const int fd = memory_file(SIZE);

	expect_eq(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	map_at(at, SIZE, MAP_SHARED, fd, 0);
}

static void map_closed(uint8_t *at)
{
	const int fd = memory_file(SIZE);

	map_at(at, SIZE, MAP_SHARED, fd, 0);
	close(fd);
}

static void map_at_offset(uint8_t *at)
{
	map_at(at, SIZE, MAP_SHARED, memory_file(2 * SIZE), HALF);
}

static void map_through(uint8_t *at, int number)
{
	const int fd = memory_file(SIZE);

	expect_eq(dup2(fd, number), number);
	close(fd);
	map_at(at, SIZE, MAP_SHARED, number, 0);
}

static void map_through_first(uint8_t *at)
{
	map_through(at, STDIN_FILENO);
}

/* The kernel's table of descriptors then ends with this one. */
static void map_through_last(uint8_t *at)
{
	need_descriptors(512);
	map_through(at, 511);
}

static void map_private(uint8_t *at)
{
	map_at(at, SIZE, MAP_PRIVATE, memory_file(SIZE), 0);
}

static void map_swapped(uint8_t *at)
{
	const int fd = memory_file(2 * SIZE);

	map_at(at, HALF, MAP_SHARED, fd, HALF);
	map_at(at + HALF, HALF, MAP_SHARED, fd, 0);
}

/* The offsets run on, as if it were one file. */
static void map_two_files(uint8_t *at)
{
	map_at(at, HALF, MAP_SHARED, memory_file(SIZE), 0);
	map_at(at + HALF, HALF, MAP_SHARED, memory_file(SIZE), HALF);
}

static void map_half(uint8_t *at)
{
	map_at(at, HALF, MAP_SHARED, memory_file(SIZE), 0);
}

/* The kernel lists the halves apart. */
static void map_split(uint8_t *at)
{
	map_at_offset(at);
	expect_eq(madvise(at + HALF, HALF, MADV_RANDOM), 0);
}

static void map_half_private(uint8_t *at)
{
	const int fd = memory_file(SIZE);

	map_at(at, HALF, MAP_SHARED, fd, 0);
	map_at(at + HALF, HALF, MAP_PRIVATE, fd, HALF);
}

static void map_sparse(uint8_t *at)
{
	map_at(at, SIZE, MAP_SHARED,
	       with_size(open("/dev/shm", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), SIZE), 0);
}

static struct text path;

/* A provider can find this one by its name alone, until it is registered. */
static void map_by_name(uint8_t *at, const char *prefix)
{
	path = text_format("%sdatconform-XXXXXX", prefix);

	const int fd = with_size(mkostemp(path.text, O_CLOEXEC), SIZE);

	map_at(at, SIZE, MAP_SHARED, fd, 0);
	close(fd);
}

static void map_named(uint8_t *at)
{
	map_by_name(at, "/dev/shm/");
}

static void map_spaced(uint8_t *at)
{
	map_by_name(at, "/dev/shm/a file of ");
}

static void map_on_disk(uint8_t *at)
{
	map_by_name(at, "/var/tmp/");
}

/* The name under which the kernel lists a file that has been removed is another file's. */
static void map_renamed(uint8_t *at)
{
	struct text first = text_format("/dev/shm/datconform-XXXXXX");
	const int fd = with_size(mkostemp(first.text, O_CLOEXEC), SIZE);

	unlink(first.text);
	map_at(at, SIZE, MAP_SHARED, fd, 0);
	path = text_format("%s (deleted)", first.text);
	close(with_size(open(path.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), SIZE));
}

static void map_huge(uint8_t *at)
{
	const int fd = memfd_create("mapped", MFD_CLOEXEC | MFD_HUGETLB);

	if (ftruncate(fd, HUGE_PAGE) ||
	    mmap(at, HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) != at)
		role_skip("this host has no huge page of 2 MiB to spare");
}

static void attach(uint8_t *at, size_t size)
{
	const int id = shmget(IPC_PRIVATE, size, 0600);

	if (id < 0)
		role_skip("this host makes no System V segment: %s", strerror(errno));

	const void *attached = shmat(id, at, SHM_REMAP);

	shmctl(id, IPC_RMID, NULL);
	expect_same(attached, at);
}

static void attach_segment(uint8_t *at)
{
	attach(at, SIZE);
}

/* The offsets run on, as if it were one segment, and the first is long enough for that. */
static void attach_two(uint8_t *at)
{
	uint8_t *const other = map_fresh(SIZE);

	attach(at, SIZE);
	attach(other, SIZE);
	expect(mremap(other + HALF, HALF, HALF, MREMAP_MAYMOVE | MREMAP_FIXED, at + HALF) ==
	       at + HALF);
}

/* Each role's first segment then has the same id. */
static void attach_apart(uint8_t *at)
{
	if (unshare(CLONE_NEWIPC))
		role_skip("no IPC namespace can be made: %s", strerror(errno));
	attach_segment(at);
}

static const struct kind {
	struct row row;
	void (*map)(uint8_t *at);
} kinds[] = {
	{ ROW("shared_anonymous"), map_anonymous }, { ROW("sealed_file"), map_sealed },
	{ ROW("closed_file"), map_closed },	    { ROW("file_at_offset"), map_at_offset },
	{ ROW("private_file"), map_private },	    { ROW("swapped_halves"), map_swapped },
	{ ROW("two_files"), map_two_files },	    { ROW("half_a_file"), map_half },
	{ ROW("sparse_file"), map_sparse },	    { ROW("system_v"), attach_segment },
	{ ROW("named_file"), map_named },	    { ROW("system_v_apart"), attach_apart },
	{ ROW("half_private"), map_half_private },  { ROW("two_segments"), attach_two },
};

/* Gives a part of such memory, which begins and ends within a page. */
static struct region map_region(void (*map)(uint8_t *at))
{
	uint8_t *memory = map_fresh(2 * HUGE_PAGE);

	memory += -(uintptr_t)memory % HUGE_PAGE;
	map(memory);
	return (struct region){ .bytes = memory + MARGIN, .size = SIZE - 2 * MARGIN };
}

static void forget_name(void)
{
	if (*path.text)
		unlink(path.text);
	*path.text = '\0';
}

/* Both roles register that as their buffer. */
static void use_kind(struct side *s, void (*map)(uint8_t *at), DAT_MEM_PRIV_FLAGS rights)
{
	static struct region region;

	region = map_region(map);
	region_register(s, &region, s->pz, rights);
	forget_name();
	s->buffer = &region;
	pair_expose(s, &region);
}

TABLE(lmr, mapped, kinds, CONNECTED, RELIED_ON,
      "Transfers reach the very memory that was registered, whatever is mapped there.",
      .cites = "any-program")
{
	use_kind(s, row->map, DAT_MEM_PRIV_ALL_FLAG);

	const size_t size = s->buffer->size;
	const struct work places[] = {
		{ .offset = 0, .length = 8 },
		{ .offset = size - 5, .length = 5 },
		{ .offset = HALF - 3001, .length = 4000 },
		{ .offset = HALF - 30001, .length = 60000 },
		{ .offset = 0, .length = size },
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		for (enum op op = SEND; op <= READ; op++)
			pair_transfer(s, op, .offset = places[i].offset,
				      .length = places[i].length);
	must(dat_lmr_free(s->buffer->lmr));
}

CASE(lmr, private_after_mapped, CONNECTED, ADVISED,
     "Transfers reach private memory that is registered after a file has been, and leave the file alone.")
{
	struct region file = map_region(map_sealed);

	memset(file.bytes, BLANK, file.size);
	s->buffer = region_new(s, 4 * KIB, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	region_register(s, &file, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	region_register(s, s->buffer, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	pair_expose(s, s->buffer);
	for (int round = 0; round < 4; round++)
		pair_transfer(s, WRITE, .length = 2000);
	expect_blank(file.bytes, file.size);
}

CASE(lmr, mapped_again_and_again, CONNECTED, ADVISED,
     "Writes to a peer's file do not each leave a mapping behind, of which a process may have only so many.")
{
	const size_t writes = 200;

	use_kind(s, map_sealed, DAT_MEM_PRIV_ALL_FLAG);
	use_key(s, WRITE, 3);

	const size_t before = count_mappings(getpid(), "");

	use_key(s, WRITE, writes);
	expect_le(count_mappings(getpid(), ""), before + writes / 4);
}

static const struct {
	struct row row;
	void (*map)(uint8_t *at);
	const char *listed_as;
} lent[] = { { ROW("file"), map_sealed, "/memfd:mapped" },
	     { ROW("system_v"), attach_segment, "/SYSV" } };

MATRIX(lmr, peer_lets_go, lent, release_calls, CONNECTED, ADVISED,
       "A peer that makes no call does not keep memory mapped, and so in being, once it can no longer reach it.")
{
	use_kind(s, row->map, DAT_MEM_PRIV_ALL_FLAG);

	const size_t before = count_mappings(getpid(), row->listed_as);

	use_key(s, WRITE, 3);
	if (!s->active) {
		usleep(QUIET_TIME);
		must(try_release(s, s->buffer, column->kind));
	}
	peer_sync(s);
	expect_eventually(count_mappings(getpid(), row->listed_as) <= before);
	peer_sync(s);
}

TABLE(lmr, child_lets_go, lent, CONNECTED, ADVISED,
      "A forked child does not keep mapped, and so in being, what its parent shares with a peer.")
{
	pair_need_software(s, "only software maps a peer's memory");
	use_kind(s, row->map, DAT_MEM_PRIV_ALL_FLAG);

	const size_t own = count_mappings(getpid(), row->listed_as);

	use_key(s, WRITE, 3);

	const pid_t child = fork();

	/* It lives until it is killed, or the other role is done. */
	if (!child)
		_exit(poll(&(struct pollfd){ .fd = s->link, .events = POLLRDHUP }, 1, -1) < 0);
	expect(child > 0);

	const size_t inherited = count_mappings(child, row->listed_as),
		     segments = count_mappings(child, "dapple (deleted)");

	kill(child, SIGKILL);
	child_status(child);
	expect_le(inherited, own);
	expect_eq(segments, 0);
	peer_sync(s);
}

CASE(process, connections_leave_no_mapping, PAIR, ADVISED,
     "Connections and IAs that have served a file, and have gone, leave no shared memory mapped.")
{
	size_t before = 0;

	pair_need_software(s, "only software maps a peer's memory");
	for (int round = 0; round < 4; round++) {
		pair_connect(s);
		use_kind(s, map_sealed, DAT_MEM_PRIV_ALL_FLAG);
		use_key(s, WRITE, 3);

		const struct region file = *s->buffer;

		side_close(s);
		expect_eq(munmap(file.bytes - MARGIN, SIZE), 0);
		/* A provider may keep something from the first use on. */
		before = round ? before : count_mappings(getpid(), "/memfd:");
		expect_eventually(count_mappings(getpid(), "/memfd:") <= before);
		side_open(s);
	}
}

CASE(process, mapping_keeps_cancel_state, CONNECTED, ADVISED,
     "A thread can still be cancelled after its posts have reached a peer's file.")
{
	int state;

	use_kind(s, map_sealed, DAT_MEM_PRIV_ALL_FLAG);
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
	use_key(s, WRITE, 3);
	pthread_setcancelstate(state, &state);
	expect_eq(state, PTHREAD_CANCEL_ENABLE);
}

TABLE(atomic, mapped, kinds, CONNECTED, HEADERS,
      "Each of a series of atomics acts on the very word that was registered, whatever is mapped there.",
      .needs = ATOMICS)
{
	use_kind(s, row->map, ATOMIC_RIGHTS);

	const uint64_t *word = (void *)(s->buffer->bytes + HALF);

	for (uint64_t value = 0; s->active && value < 30; value += 10) {
		post(s, FETCH_ADD, .offset = HALF, .length = 8, .operand = 3);
		expect_done(s, FETCH_ADD, 0, 8);
		expect_eq(*word, value);
		for (uint64_t guess = value + 2; guess <= value + 3; guess++) {
			post(s, CMP_SWAP, .offset = HALF, .length = 8, .compare = guess,
			     .operand = value + 10);
			expect_done(s, CMP_SWAP, 0, 8);
			expect_eq(*word, value + 3);
		}
	}
	pair_run(s, SEND);
	expect_eq(*word, s->active ? 23 : 30);
}

/* Those that another process can find. */
static const struct kind files[] = {
	{ ROW("sealed_file"), map_sealed },
	{ ROW("file_at_offset"), map_at_offset },
	{ ROW("sparse_file"), map_sparse },
	{ ROW("system_v"), attach_segment },
	{ ROW("named_file"), map_named },
	{ ROW("on_disk"), map_on_disk },
	{ ROW("huge_pages"), map_huge },
	{ ROW("split_mapping"), map_split },
	{ ROW("name_taken"), map_renamed },
	{ ROW("first_descriptor"), map_through_first },
	{ ROW("last_descriptor"), map_through_last },
	{ ROW("name_with_spaces"), map_spaced },
};

static void expect_atomic(const struct side *s, enum op op, uint64_t operand, uint64_t compare,
			  uint64_t original)
{
	post(s, op, .length = 8, .operand = operand, .compare = compare);
	expect_done(s, op, 0, 8);
	expect_bytes(s->buffer->bytes, &original, sizeof(original));
}

static void use_stopped_target(const struct side *s, bool has_atomics, bool reads)
{
	const size_t size = s->buffer->size;
	/* The last word lies in two segments. */
	DAT_LMR_TRIPLET parts[] = { segment(s->buffer, 0, size - 3),
				    segment(s->buffer, size - 3, 3) };
	const bool scatters = feature_is_offered(s, SCATTERED_READ);

	memset(s->buffer->bytes, 0, 8);
	post(s, WRITE, .length = 8);
	expect_done(s, WRITE, 0, 8);
	if (has_atomics) {
		expect_atomic(s, FETCH_ADD, 5, 0, 0);
		expect_atomic(s, CMP_SWAP, 9, 4, 5);
		expect_atomic(s, CMP_SWAP, 7, 5, 5);
		expect_atomic(s, FETCH_ADD, 0, 0, 7);
	}
	pattern_fill(s->buffer->bytes, size, 1);
	for (enum op op = WRITE; op <= (reads ? READ : WRITE); op++) {
		post(s, op, .iov = scatters ? parts : NULL, .segments = 2, .length = size);
		expect_done(s, op, 0, size);
		if (op == WRITE && reads)
			memset(s->buffer->bytes, 0, size);
	}
}

TABLE(lmr, served_while_stopped, files, CONNECTED, ADVISED,
      "Writes, reads and atomics with a key that has been in use complete while the memory's owner is stopped.")
{
	need_one_sided(s);

	const bool has_atomics = pair_least(s, feature_is_offered(s, ATOMICS));
	const bool reads = serves_reads_unseen(s);

	use_kind(s, row->map, has_atomics ? ATOMIC_RIGHTS : DAT_MEM_PRIV_ALL_FLAG);
	use_key(s, WRITE, 3);
	pair_pause(s, !s->active, GOES_ON);
	if (s->active) {
		use_stopped_target(s, has_atomics, reads);
		end_pause(s);
	}
	peer_sync(s);
	expect_pattern(s->buffer->bytes, s->buffer->size, 1);
	expect_eq(s->buffer->bytes[-1] | s->buffer->bytes[s->buffer->size], 0);
}

CASE(lmr, megabytes_while_stopped, CONNECTED, ADVISED,
     "Writes that are a few bytes off a megabyte, where a provider may cut them, complete while the file's owner is stopped.")
{
	static const size_t lengths[] = { MIB - 8, MIB - 1, MIB + 1, MIB + 7, MIB + 8, MIB + 9 };

	need_one_sided(s);
	use_kind(s, map_sealed, DAT_MEM_PRIV_ALL_FLAG);
	use_key(s, WRITE, 3);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		memset(s->buffer->bytes, s->active ? 0 : BLANK, s->buffer->size);
		pair_pause(s, !s->active, GOES_ON);
		if (s->active) {
			pattern_fill(s->buffer->bytes, lengths[i], i);
			post(s, WRITE, .length = lengths[i]);
			expect_done(s, WRITE, 0, lengths[i]);
			end_pause(s);
		}
		pair_run(s, SEND);
		expect_pattern(s->buffer->bytes, lengths[i], i);
		if (!s->active)
			expect_blank(s->buffer->bytes + lengths[i], s->buffer->size - lengths[i]);
	}
}

TABLE(lmr, mapped_leaks_nothing, kinds, SIDE, ADVISED,
      "LMRs that have come and gone hold no descriptor, whatever was mapped there.")
{
	struct region region = map_region(row->map);
	int before = 0;

	/* A provider may keep something from the first use on. */
	for (int round = 0; round < 4; round++) {
		region_register(s, &region, s->pz,
				round % 2 ? DAT_MEM_PRIV_LOCAL_READ_FLAG : DAT_MEM_PRIV_ALL_FLAG);
		forget_name();
		must(dat_lmr_free(region.lmr));
		before = round ? before : count_entries(DESCRIPTORS, NULL);
	}
	expect_le(count_entries(DESCRIPTORS, NULL), before);
}

CASE(process, close_returns_files, NONE, REQUIRED,
     "Closing an IA gives back the descriptors that it took for memory in files.",
     .cites = "ia_close.no_leak")
{
	struct region region = map_region(map_sealed);
	int before = 0;

	for (int round = 0; round < 3; round++) {
		side_open(s);
		region_register(s, &region, s->pz, DAT_MEM_PRIV_ALL_FLAG);
		side_close(s);
		before = round ? before : count_entries(DESCRIPTORS, NULL);
	}
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= before);
}
