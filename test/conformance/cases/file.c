/* SPDX-License-Identifier: BSD-2-Clause */
/* Mapped files, of which a touch past the end, or of a hole that has no room, raises SIGBUS. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "dat/common/compat.h"
#include "test/conformance/cases/cases.h"

#define KEPT (64 * KIB)

static const struct short_file {
	struct row row;
	size_t size;
	bool is_cut_later, is_anonymous;
} files[] = {
	{ ROW("small"), 128 * KIB },
	{ ROW("large"), MIB },
	{ ROW("truncated"), MIB, .is_cut_later = true },
	{ ROW("grown_anonymous"), MIB, .is_anonymous = true },
};

/* Shared anonymous memory is a file too, which does not grow with its mapping. */
static uint8_t *map_and_grow(size_t size)
{
	void *memory = mmap(NULL, KEPT, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	memory = mremap(memory, KEPT, size, MREMAP_MAYMOVE);
	expect(memory != MAP_FAILED);
	return memory;
}

static void offer_short_file(const struct side *s, struct region *region,
			     const struct short_file *file)
{
	const int fd = memory_file(file->is_cut_later ? region->size : KEPT);

	region->bytes =
		file->is_anonymous ? map_and_grow(region->size) : map_file(fd, region->size);
	if (dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL,
			   (DAT_REGION_DESCRIPTION){ .for_va = region->bytes }, region->size, s->pz,
			   DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &region->lmr,
			   &region->lmr_context, &region->rmr_context, NULL, NULL) != DAT_SUCCESS) {
		expect(!file->is_cut_later);
		region->size = 0;
	}
	expect_eq(ftruncate(fd, KEPT), 0);
	close(fd);
}

MATRIX(lmr, past_end_of_file, files, accesses, CONNECTED, RELIED_ON,
       "Memory past the end of its file fails the registration or the transfer, or is pinned. Nobody dies.",
       .cites = "any-program")
{
	struct region region = { .size = row->size };

	if (!s->active)
		offer_short_file(s, &region, row);
	pair_expose(s, &region);
	if (s->active && s->remote.segment_length) {
		s->remote.virtual_address += KEPT;
		post(s, column->op, .length = 8);
		post(s, READ, .offset = 8, .length = 8, .cookie = 1);
		for (uint64_t i = 0; i < 2; i++)
			expect_end(s, READ, i, DAT_DTO_SUCCESS, DAT_DTO_ERR_REMOTE_ACCESS,
				   CONNECTION_ERRORS);
	}
	expect_eq(peer_swap(s, true), true);
}

/* Neither is so short that a provider would copy it inline. */
static const struct {
	struct row row;
	size_t length;
} lengths[] = { { ROW("small"), 4000 }, { ROW("large"), 300 * KIB } };

/* For both roles: the one that has such memory makes it its buffer. */
static void use_memory(struct side *s, uint8_t *memory, size_t size)
{
	const DAT_MEM_PRIV_FLAGS rights =
		feature_is_offered(s, ATOMICS) ? ATOMIC_RIGHTS : DAT_MEM_PRIV_ALL_FLAG;
	static struct region region;

	if (memory) {
		region = (struct region){ .size = size };
		region.bytes = memory;
		region_register(s, &region, s->pz, rights);
	}
	s->buffer = memory ? &region : region_new(s, size, s->pz, rights);
	pair_expose(s, s->buffer);
}

static void use_file(struct side *s, int fd, size_t size)
{
	use_memory(s, fd >= 0 ? map_file(fd, size) : NULL, size);
}

/* For both roles. Gives whether the transfer succeeded at both ends. */
static bool access_at(const struct side *s, enum op op, size_t offset, size_t length)
{
	bool is_whole = true;

	if (!s->active && op == SEND)
		post(s, RECV, .offset = offset, .length = length);
	peer_sync(s);
	/* A provider may trust its last look at the file for a moment. */
	usleep(MILLISECOND);
	if (s->active)
		post(s, op, .offset = offset, .length = length);
	if (s->active || op == SEND)
		is_whole = expect_end(s, s->active ? op : RECV, 0, TRANSFER_ENDS);
	return pair_least(s, is_whole);
}

/* The same, and a send then shows the target that it has landed. */
static bool transfer_at(const struct side *s, enum op op, size_t offset, size_t length)
{
	if (!access_at(s, op, offset, length))
		return false;
	pair_run(s, SEND, .offset = length);
	return true;
}

/* For both roles. What is left of the file goes on working, and what is gone is refused or pinned.
 */
static void use_cut_file(struct side *s, const struct buffer_kind *kind, size_t length)
{
	const size_t kept = MIB;
	const int fd = s->active == kind->at_initiator ? memory_file(2 * kept) : -1;
	/* A long transfer begins in what is left. */
	const size_t offset = kept + 8 - length;

	use_file(s, fd, 2 * kept);
	for (int round = 0; round < 3; round++)
		expect(transfer_at(s, kind->op, offset, length));
	if (is_source(s, kind->op))
		pattern_fill(s->buffer->bytes + offset, length, 1);
	if (fd >= 0)
		expect_eq(ftruncate(fd, (off_t)kept), 0);
	expect(transfer_at(s, kind->op, 0, length));
	if (!transfer_at(s, kind->op, offset, length))
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	else if (fd < 0 && kind->op != FETCH_ADD)
		expect_pattern(s->buffer->bytes + offset, length, 1);
}

MATRIX(lmr, file_cut, buffer_kinds, lengths, CONNECTED, ADVISED,
       "If a file shrinks under a buffer that has been in use, a transfer moves the right bytes, or fails and breaks the connection. Nobody dies.",
       .needs = WRITE_PLACED)
{
	use_cut_file(s, row, column->length);
}

CASE(atomic, file_cut, CONNECTED, ADVISED,
     "If a file shrinks under an atomic's word, the atomic succeeds, or fails and breaks the connection. Nobody dies.",
     .needs = ATOMICS)
{
	use_cut_file(s, &(struct buffer_kind){ .op = FETCH_ADD }, 8);
}

TABLE(lmr, file_cut_and_sealed, accesses, CONNECTED, ADVISED,
      "A seal against shrinking that comes after the cut does not make what is gone safe to touch. Nobody dies.",
      .needs = WRITE_PLACED)
{
	const size_t length = 2000, kept = MIB - pair_least(s, (size_t)getpagesize());
	const int fd = s->active ? -1 : memory_file(MIB);

	use_file(s, fd, MIB);
	if (fd >= 0) {
		expect_eq(ftruncate(fd, (off_t)kept), 0);
		expect_eq(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
	}
	for (int round = 0; round < 3; round++)
		expect(transfer_at(s, row->op, 0, length));
	if (!transfer_at(s, row->op, kept, length))
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

/* Each maps a file of some pages, and gives that. */
static int lay_file(uint8_t *at, size_t size)
{
	const int fd = memory_file(size);

	map_at(at, size, MAP_SHARED, fd, 0);
	return fd;
}

static int lay_unnamed(uint8_t *at, size_t size, const char *directory)
{
	const int fd = with_size(open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), size);

	map_at(at, size, MAP_SHARED, fd, 0);
	return fd;
}

static int lay_on_disk(uint8_t *at, size_t size)
{
	return lay_unnamed(at, size, "/var/tmp");
}

static int lay_in_memory(uint8_t *at, size_t size)
{
	return lay_unnamed(at, size, "/dev/shm");
}

static int lay_for_writing(uint8_t *at, size_t size)
{
	const int fd = lay_file(at, size);

	expect_eq(mprotect(at, size, PROT_WRITE), 0);
	return fd;
}

/* What lies before it cannot shrink. */
static int lay_behind_sealed(uint8_t *at, size_t size)
{
	const size_t page = (size_t)getpagesize();

	expect_eq(fcntl(lay_file(at - page, page), F_ADD_SEALS, F_SEAL_SHRINK), 0);
	return lay_file(at, size);
}

enum {
	PAGES = 4
};

enum twist {
	PLAIN,
	REGISTERED_BEFORE,
	NO_PROC
};

/* A region of that many pages, of which the file has some. The rest is private. */
static const struct layout {
	struct row row;
	int (*lay)(uint8_t *at, size_t size);
	size_t first, count;
	enum twist twist;
} layouts[] = {
	{ ROW("first_page"), lay_file, 0, 1, PLAIN },
	{ ROW("inner_page"), lay_file, 2, 1, PLAIN },
	{ ROW("last_page"), lay_file, PAGES - 1, 1, PLAIN },
	{ ROW("behind_sealed"), lay_behind_sealed, 1, PAGES - 1, PLAIN },
	{ ROW("on_disk"), lay_on_disk, 0, PAGES, PLAIN },
	{ ROW("posix"), lay_in_memory, 0, PAGES, PLAIN },
	{ ROW("write_only"), lay_for_writing, 0, PAGES, PLAIN },
	{ ROW("second_lmr"), lay_file, 0, PAGES, REGISTERED_BEFORE },
	{ ROW("without_proc"), lay_file, 0, PAGES, NO_PROC },
};

static void hide_proc(struct side *s)
{
	if (SANITIZED)
		role_skip("a sanitizer needs /proc");
	side_close(s);
	mount_small_disk("/proc");
	side_open(s);
}

MATRIX(lmr, page_cut, layouts, accesses, PAIR, ADVISED,
       "Wherever a region has a page that its file then loses, an access that ends before it succeeds. One that touches it succeeds, or fails and breaks the connection. Nobody dies.",
       .needs = WRITE_PLACED)
{
	/* The region has only one byte of its first page, and one of its last. */
	const size_t page = peer_swap(s, (size_t)getpagesize()), size = (PAGES - 2) * page + 2;
	const size_t lost = row->first + row->count - 1, kept = lost ? (lost - 1) * page + 1 : 0;
	uint8_t *memory = NULL;
	int fd = -1;

	if (page != (size_t)getpagesize())
		role_skip("the two hosts have pages of different sizes");
	if (row->lay == lay_on_disk && !pair_least(s, fabric_is(s, "software")))
		role_skip("the kernel may refuse to pin a file on a disk");
	if (row->lay == lay_for_writing && !pair_least(s, fabric_is(s, "software")))
		role_skip("the kernel may refuse to pin memory that is mapped only for writing");
	if (!s->active) {
		if (row->twist == NO_PROC)
			hide_proc(s);
		memory = map_fresh(PAGES * page);
		fd = row->lay(memory + row->first * page, row->count * page);
		memory += page - 1;
	}
	pair_connect(s);
	if (row->twist == REGISTERED_BEFORE)
		use_memory(s, memory, 1);
	use_memory(s, memory, size);
	for (int round = 0; round < 3; round++)
		expect(access_at(s, column->op, 0, size));
	if (fd >= 0)
		expect_eq(ftruncate(fd, (off_t)((row->count - 1) * page)), 0);
	if (kept)
		expect(access_at(s, column->op, 0, kept));
	if (!access_at(s, column->op, 0, size))
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

static const struct {
	struct row row;
	size_t lead; /* the bytes of private memory before the file's */
} short_regions[] = { { ROW("within_page"), 0 }, { ROW("across_pages"), 8 } };

MATRIX(lmr, short_region_cut, short_regions, accesses, CONNECTED, ADVISED,
       "An access to a region of a few bytes, whose file has lost them, succeeds, or fails and breaks the connection. Nobody dies.",
       .needs = WRITE_PLACED)
{
	const size_t page = (size_t)getpagesize(), size = 16;
	uint8_t *const memory = s->active ? NULL : map_fresh(2 * page);
	const int fd = memory ? lay_file(memory + page, page) : -1;

	use_memory(s, memory ? memory + page - row->lead : NULL, size);
	expect(access_at(s, column->op, 0, size));
	if (fd >= 0)
		expect_eq(ftruncate(fd, 0), 0);
	if (!access_at(s, column->op, 0, size))
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

CASE(lmr, mixed_protections_cut, CONNECTED, ADVISED,
     "In software, a read of a write-only page and a read-only one that its file has lost fails, and breaks the connection. Nobody dies.")
{
	const size_t page = (size_t)getpagesize();
	struct region region = { .size = 16 };

	pair_need_software(s,
			   "the kernel may refuse to pin memory that is mapped only for writing");

	uint8_t *const memory = map_fresh(2 * page);
	const int fd = lay_file(memory + page, page);

	expect_eq(mprotect(memory, page, PROT_WRITE), 0);
	expect_eq(mprotect(memory + page, page, PROT_READ), 0);
	region.bytes = memory + page - region.size / 2;
	region_register(s, &region, s->pz, DAT_MEM_PRIV_READ_FLAG);
	pair_expose(s, &region);
	expect(access_at(s, READ, 0, region.size));
	expect_eq(ftruncate(fd, 0), 0);
	expect(!access_at(s, READ, 0, region.size));
	expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
}

static int new_file(void)
{
	return open("/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
}

static void fill_disk(void)
{
	static const char page[4096];

	for (const int fd = new_file(); write(fd, page, sizeof(page)) > 0;)
		;
}

static blkcnt_t blocks_of(int fd)
{
	struct stat status;

	expect_eq(fstat(fd, &status), 0);
	return status.st_blocks;
}

static void use_full_disk(struct side *s, const struct buffer_kind *kind, size_t length)
{
	const bool owns = s->active == kind->at_initiator;

	if (owns)
		mount_small_disk("/tmp");

	const int fd = owns ? with_size(new_file(), MIB) : -1;

	use_file(s, fd, MIB);
	for (int round = 0; round < 3; round++)
		expect(transfer_at(s, kind->op, MIB / 2 - length, length));
	if (owns)
		fill_disk();
	if (!transfer_at(s, kind->op, MIB / 2, length))
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	else if (owns)
		expect_eq(blocks_of(fd) * S_BLKSIZE, MIB);
}

TABLE(lmr, full_disk, buffer_kinds, CONNECTED, ADVISED,
      "A transfer at a hole of a file on a full disk fails and breaks the connection, unless the registration has filled the hole. Nobody dies.",
      .needs = WRITE_PLACED)
{
	use_full_disk(s, row, 2000);
}

CASE(atomic, full_disk, CONNECTED, ADVISED,
     "An atomic at a hole of a file on a full disk fails and breaks the connection, unless the registration has filled the hole. Nobody dies.",
     .needs = ATOMICS)
{
	use_full_disk(s, &(struct buffer_kind){ .op = FETCH_ADD }, 8);
}

/* The hole is one page, among others that have their room and have been in use. */
static const struct {
	struct row row;
	size_t hole, before, after; /* the transfer has that many pages around it */
	bool grows;
} holes[] = {
	{ ROW("at_start"), 70, 0, 2, false },
	{ ROW("within"), 64, 2, 2, false },
	{ ROW("at_end"), 33, 2, 0, false },
	{ ROW("file_has_grown"), 70, 1, 1, true },
};

MATRIX(lmr, lone_hole, holes, accesses, CONNECTED, ADVISED,
       "On a full disk, accesses beside a file's only hole succeed. One that touches a byte of it fails and breaks the connection, unless the registration has filled the hole. Nobody dies.",
       .needs = WRITE_PLACED)
{
	const size_t page = 4 * KIB, size = 100 * page, lead = 1000;
	const size_t start = row->hole * page - lead, end = start + page;
	const size_t from = row->before ? start - row->before * page : end - 1;
	const size_t to = row->after ? end + row->after * page : start + 1;
	uint8_t *memory = NULL;
	int fd = -1;

	if (!pair_least(s, (size_t)getpagesize() == page))
		role_skip("the disk is too small for this host's pages");
	if (!s->active) {
		mount_small_disk("/tmp");
		fd = with_size(new_file(), row->hole * page);
		expect_eq(fallocate(fd, 0, 0, (off_t)(row->hole * page)), 0);
		memory = map_file(fd, lead + size) + lead;
	}
	if (row->grows)
		use_memory(s, memory, start);
	if (fd >= 0)
		expect_eq(fallocate(fd, 0, (off_t)(lead + end), (off_t)(size - end)), 0);
	use_memory(s, memory, size);
	if (fd >= 0)
		fill_disk();
	for (int round = 0; round < 2; round++) {
		expect(access_at(s, column->op, 0, start));
		expect(access_at(s, column->op, end, size - end));
	}
	if (!access_at(s, column->op, from, to - from))
		expect_connection(s, DAT_CONNECTION_EVENT_BROKEN);
	else if (fd >= 0)
		expect_ge(blocks_of(fd) * S_BLKSIZE, lead + size);
}
