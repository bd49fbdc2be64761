/* SPDX-License-Identifier: BSD-2-Clause */
/* Protection zones and local memory regions. */
#include "dat/common/compat.h"
#include "test/conformance/cases/cases.h"

#include <sys/mman.h>

CASE(pz, query, SIDE, REQUIRED, "A query returns the PZ's IA, as the consumer holds it.",
     .cites = "pz_query.fields")
{
	DAT_PZ_PARAM param = { 0 };

	must(dat_pz_query(s->pz, DAT_PZ_FIELD_ALL, &param));
	expect_same(param.ia_handle, s->ia);
}

CASE(pz, free_under_ep, SIDE, REQUIRED, "Freeing a PZ gives INVALID_STATE while an EP is in it.",
     .cites = "pz_free.ep")
{
	must(dat_lmr_free(s->buffer->lmr));
	expect_status(dat_pz_free(s->pz), DAT_INVALID_STATE);
	must(dat_ep_free(s->ep));
	must(dat_pz_free(s->pz));
}

CASE(pz, free_under_lmr, SIDE, REQUIRED, "Freeing a PZ gives INVALID_STATE while an LMR is in it.",
     .cites = "pz_free.lmr")
{
	must(dat_ep_free(s->ep));
	expect_status(dat_pz_free(s->pz), DAT_INVALID_STATE);
	must(dat_lmr_free(s->buffer->lmr));
	must(dat_pz_free(s->pz));
}

CASE(pz, handle_not_reused, SIDE, ADVISED, "A freed handle's value is not given out again at once.")
{
	DAT_PZ_HANDLE freed = pz_new(s);

	must(dat_pz_free(freed));
	expect(pz_new(s) != freed);
}

static const struct {
	struct row row;
	DAT_MEM_PRIV_FLAGS rights;
} rights[] = {
	{ ROW("local_read"), DAT_MEM_PRIV_LOCAL_READ_FLAG },
	{ ROW("local_write"), DAT_MEM_PRIV_LOCAL_WRITE_FLAG },
	{ ROW("read"), DAT_MEM_PRIV_READ_FLAG },
	{ ROW("write"), DAT_MEM_PRIV_WRITE_FLAG },
};

TABLE(lmr, query, rights, SIDE, REQUIRED,
      "A query returns what the LMR was made with and what its creation gave.",
      .cites = "lmr_query.fields lmr_create.virtual")
{
	const struct region *region = region_new(s, 1000, s->pz, row->rights);
	DAT_LMR_PARAM param;

	memset(&param, BLANK, sizeof(param));
	must(dat_lmr_query(region->lmr, DAT_LMR_FIELD_ALL, &param));
	expect_same(param.ia_handle, s->ia);
	expect_same(param.pz_handle, s->pz);
	expect_same(param.region_desc.for_va, region->bytes);
	expect_eq(param.mem_type, DAT_MEM_TYPE_VIRTUAL);
	expect_eq(param.va_type, DAT_VA_TYPE_VA);
	expect_eq(param.length, region->size);
	expect_eq(param.mem_priv, row->rights);
	expect_eq(param.lmr_context, region->lmr_context);
	expect_eq(param.rmr_context, region->rmr_context);
	expect_le(param.registered_address, (uintptr_t)region->bytes);
	expect_ge(param.registered_address + param.registered_size,
		  (uintptr_t)region->bytes + region->size);
}

CASE(lmr, null_outputs, SIDE, RELIED_ON,
     "The remote key, size and address that creation gives may be declined with null.",
     .cites = "any-program")
{
	DAT_REGION_DESCRIPTION where = { .for_va = s->buffer->bytes };
	DAT_LMR_CONTEXT context;
	DAT_LMR_HANDLE lmr;

	must(dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL, where, 64, s->pz, DAT_MEM_PRIV_ALL_FLAG,
			    DAT_VA_TYPE_VA, &lmr, &context, NULL, NULL, NULL));
	must(dat_lmr_free(lmr));
}

/* Moves data into and out of a part of the memory, as the side's buffer for the time being. */
static void use_memory(struct side *s, uint8_t *bytes, size_t size)
{
	struct region region = { .bytes = bytes, .size = size }, *usual = s->buffer;

	region_register(s, &region, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	s->buffer = &region;
	pair_expose(s, &region);
	pair_transfer(s, WRITE, .offset = 128, .length = size - 256);
	pair_transfer(s, READ, .offset = 128, .length = size - 256);
	must(dat_lmr_free(region.lmr));
	s->buffer = usual;
	pair_expose(s, usual);
}

CASE(lmr, overlapping, CONNECTED, RELIED_ON,
     "Memory is registered twice or in unaligned parts, and freeing one LMR spares the other.",
     .cites = "open-mpi mvapich2")
{
	use_memory(s, s->buffer->bytes, BUFFER_SIZE);
	use_memory(s, s->buffer->bytes + 4093, 5001);
	pair_transfer(s, WRITE, .length = BUFFER_SIZE);
}

CASE(lmr, stack_and_static, CONNECTED, RELIED_ON, "Stack and static memory can be registered.",
     .cites = "any-program")
{
	static uint8_t fixed[5000];
	uint8_t automatic[5000];

	use_memory(s, fixed, sizeof(fixed));
	use_memory(s, automatic, sizeof(automatic));
}

CASE(lmr, remapped, CONNECTED, RELIED_ON,
     "Memory that is mapped anew and registered at the same address is new memory.",
     .cites = "open-mpi mvapich2")
{
	void *address = NULL;

	for (int round = 0; round < 2; round++) {
		address = mmap(address, BUFFER_SIZE, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
		expect(address != MAP_FAILED);
		use_memory(s, address, BUFFER_SIZE);
	}
	munmap(address, BUFFER_SIZE);
}

CASE(lmr, read_only_memory, CONNECTED, RELIED_ON,
     "Read-only memory is registered with read rights, and sent from.", .cites = "any-program")
{
	static const uint8_t constant[2000] = { 1, 2, 3 };
	struct region region = { .bytes = (uint8_t *)constant, .size = sizeof(constant) };

	region_register(s, &region, s->pz, DAT_MEM_PRIV_READ_FLAG);

	DAT_LMR_TRIPLET iov = segment(&region, 0, region.size);

	pair_run(s, SEND, .iov = &iov, .segments = 1, .length = region.size);
	if (!s->active)
		expect_bytes(s->buffer->bytes, constant, sizeof(constant));
}

CASE(lmr, free_under_receives, CONNECTED, RELIED_ON,
     "An LMR is freed while receives into it are still posted.", .cites = "mvapich2")
{
	post_many(s, RECV, s->depth, 64);
	must(dat_lmr_free(s->buffer->lmr));
}

static struct region register_as(const struct side *s, DAT_MEM_TYPE type,
				 DAT_REGION_DESCRIPTION where, DAT_VLEN length, DAT_VA_TYPE va_type)
{
	struct region region = { .bytes = s->buffer->bytes, .size = s->buffer->size };
	DAT_LMR_PARAM param;

	must(dat_lmr_create(s->ia, type, where, length, s->pz, DAT_MEM_PRIV_ALL_FLAG, va_type,
			    &region.lmr, &region.lmr_context, &region.rmr_context,
			    &param.registered_size, &param.registered_address));
	must(dat_lmr_query(region.lmr, DAT_LMR_FIELD_ALL, &param));
	expect_eq(param.mem_type, type);
	expect_eq(param.va_type, va_type);
	expect_same(param.region_desc.for_va, where.for_va);
	expect_ge(param.registered_size, region.size);
	return region;
}

static void use_region(struct side *s, struct region region)
{
	struct region *usual = s->buffer;

	s->buffer = &region;
	pair_expose(s, &region);
	pair_transfer(s, WRITE, .length = region.size);
	pair_transfer(s, READ, .length = region.size);
	s->buffer = usual;
}

CASE(lmr, of_an_lmr, CONNECTED, REQUIRED,
     "An LMR made from another has its memory, whatever the length given, with rights and a life of its own.",
     .cites = "lmr_create.of_lmr lmr_free.memory_stays")
{
	s->buffer = region_new(s, 5000, pz_new(s), DAT_MEM_PRIV_WRITE_FLAG);

	struct region region = register_as(
		s, DAT_MEM_TYPE_LMR, (DAT_REGION_DESCRIPTION){ .for_lmr_handle = s->buffer->lmr },
		1, DAT_VA_TYPE_VA);

	must(dat_lmr_free(s->buffer->lmr));
	use_region(s, region);
}

/* Makes new shared memory the side's buffer, and registers it under that cookie. */
static struct region register_shared(struct side *s, char (*cookie)[DAT_LMR_COOKIE_SIZE])
{
	static struct region shared = { .size = BUFFER_SIZE };
	const size_t margin = (size_t)getpagesize();
	uint8_t *memory = mmap(NULL, BUFFER_SIZE + 2 * margin, PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	expect(memory != MAP_FAILED);
	shared.bytes = memory + margin;
	s->buffer = &shared;
	return register_as(
		s, DAT_MEM_TYPE_SHARED_VIRTUAL,
		(DAT_REGION_DESCRIPTION){ .for_shared_memory = { shared.bytes, cookie } },
		BUFFER_SIZE, DAT_VA_TYPE_VA);
}

CASE(lmr, shared_virtual, CONNECTED, REQUIRED, "Memory is registered as shared, under a cookie.",
     .cites = "lmr_create.shared")
{
	char cookie[DAT_LMR_COOKIE_SIZE];

	snprintf(cookie, sizeof(cookie), "%-*d", DAT_LMR_COOKIE_SIZE - 1, getpid());
	use_region(s, register_shared(s, &cookie));
}

CASE(lmr, whole_cookie, CONNECTED, REQUIRED,
     "Cookies that differ only after a zero byte name different memory.",
     .cites = "lmr_create.cookie")
{
	char cookies[2][DAT_LMR_COOKIE_SIZE] = { 0 };
	struct region regions[2];

	for (int i = 0; i < 2; i++) {
		snprintf(cookies[i], sizeof(cookies[i]), "%d", getpid());
		cookies[i][DAT_LMR_COOKIE_SIZE - 1] = (char)i;
		regions[i] = register_shared(s, &cookies[i]);
	}
	use_region(s, regions[0]);
	use_region(s, regions[1]);
}

CASE(lmr, zero_based, CONNECTED, HEADERS,
     "In a zero-based LMR, local and remote addresses are offsets.", .needs = ZERO_BASED)
{
	struct region region =
		register_as(s, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ s->buffer->bytes },
			    BUFFER_SIZE, DAT_VA_TYPE_ZB);
	DAT_LMR_TRIPLET iov = { 100, 1000, region.lmr_context };

	region.bytes = NULL;
	pair_expose(s, &region);
	for (enum op op = SEND; op <= READ; op++)
		pair_transfer(s, op, .iov = &iov, .segments = 1, .offset = 100, .length = 1000);
}

CASE(lmr, sync, CONNECTED, REQUIRED,
     "The sync calls accept parts of LMRs, and keep their contents.",
     .cites = "lmr_sync_rdma_read.visible lmr_sync_rdma_write.visible")
{
	DAT_LMR_TRIPLET parts[] = { segment(s->buffer, 0, 1000),
				    segment(region_new(s, 10, pz_new(s), DAT_MEM_PRIV_ALL_FLAG), 1,
					    9) };

	pattern_fill(s->buffer->bytes, 1000, s->active);
	must(dat_lmr_sync_rdma_read(s->ia, parts, ARRAY_SIZE(parts)));
	pair_run(s, READ, .length = 1000);
	must(dat_lmr_sync_rdma_write(s->ia, parts, ARRAY_SIZE(parts)));
	expect_pattern(s->buffer->bytes, 1000, false);
}

CASE(lmr, local_read_unenforced, CONNECTED, RELIED_ON, "A send needs no local read right.",
     .cites = "any-program", .needs = LENIENCY)
{
	s->buffer = region_new(s, 5000, s->pz, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	pair_transfer(s, SEND, .length = 5000);
}

static const struct {
	struct row row;
	size_t size;
	int protection;
} unusable[] = {
	{ ROW("read_only"), 8 * KIB, PROT_READ },
	{ ROW("large_read_only"), 2 * MIB, PROT_READ },
	{ ROW("inaccessible"), 8 * KIB, PROT_NONE },
	{ ROW("unmapped"), 2 * MIB, -1 },
};

static void expect_refused(const struct side *s, void *memory, size_t size,
			   DAT_MEM_PRIV_FLAGS wanted)
{
	DAT_LMR_CONTEXT key;
	DAT_LMR_HANDLE lmr;

	expect_status(dat_lmr_create(s->ia, DAT_MEM_TYPE_VIRTUAL,
				     (DAT_REGION_DESCRIPTION){ memory }, size, s->pz, wanted,
				     DAT_VA_TYPE_VA, &lmr, &key, NULL, NULL, NULL),
		      DAT_INVALID_PARAMETER, DAT_INSUFFICIENT_RESOURCES, DAT_PRIVILEGES_VIOLATION);
}

TABLE(lmr, unusable, unusable, SIDE, RELIED_ON,
      "Memory whose last page cannot be written is refused the write rights.",
      .cites = "any-program")
{
	size_t page = (size_t)getpagesize(), size = (row->size + page) / page * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(memory != MAP_FAILED);
	expect_eq(row->protection < 0 ? munmap(memory + size - page, page)
				      : mprotect(memory + size - page, page, row->protection),
		  0);
	expect_refused(s, memory, size, DAT_MEM_PRIV_ALL_FLAG);
}

CASE(lmr, hole_within, SIDE, RELIED_ON, "Memory with an unmapped page in its middle is refused.",
     .cites = "any-program")
{
	char *memory =
		mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(memory != MAP_FAILED);
	expect_eq(munmap(memory + MIB, 1), 0);
	expect_refused(s, memory, 2 * MIB, DAT_MEM_PRIV_ALL_FLAG);
}

CASE(lmr, without_proc, NONE, ADVISED,
     "Where /proc is not mounted, memory can be registered and used, and a hole in it is still refused.")
{
	uint8_t *memory = map_file(memory_file(MIB), MIB);
	struct region target = { .bytes = memory + 1, .size = MIB / 2 - 1 };

	if (SANITIZED)
		role_skip("a sanitizer needs /proc");
	mount_small_disk("/proc");
	side_open(s);
	region_register(s, &target, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	connect_to_self(s);
	expect_eq(munmap(memory + MIB / 2, 1), 0);
	expect_refused(s, target.bytes, MIB - 1, DAT_MEM_PRIV_ALL_FLAG);
	s->remote = (DAT_RMR_TRIPLET){ (uintptr_t)target.bytes, KIB, target.rmr_context };
	pattern_fill(target.bytes, KIB, 1);
	post(s, READ, .length = KIB);
	expect_done(s, READ, 0, KIB);
	expect_pattern(s->buffer->bytes, KIB, 1);
}

CASE(lmr, above_all_mappings, SIDE, RELIED_ON,
     "Addresses near the top of the address space, where nothing is mapped, are refused.",
     .cites = "any-program")
{
	expect_refused(s, (void *)(UINTPTR_MAX - 64 * MIB + 1), MIB, DAT_MEM_PRIV_ALL_FLAG);
}

CASE(lmr, unreadable, SIDE, RELIED_ON,
     "Memory that cannot be read is refused even the read rights.", .cites = "any-program")
{
	void *memory = mmap(NULL, MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(memory != MAP_FAILED);
	expect_refused(s, memory, MIB, DAT_MEM_PRIV_READ_FLAG);
}

CASE(lmr, beyond_its_file, SIDE, ADVISED,
     "A mapping that runs past the end of its file is refused at once.")
{
	const int fd = memfd_create("short", MFD_CLOEXEC);

	expect_eq(ftruncate(fd, MIB / 2), 0);

	void *memory = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	expect(memory != MAP_FAILED);
	expect_refused(s, memory, MIB, DAT_MEM_PRIV_ALL_FLAG);
}

CASE(lmr, low_address, SIDE, ADVISED,
     "Memory that is longer than its address is high can be registered.")
{
	void *const wanted = (void *)(128 * KIB);
	struct region region = { .size = 256 * KIB };

	region.bytes = mmap(wanted, region.size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (region.bytes != wanted)
		role_skip("this host gives no memory at so low an address");
	region_register(s, &region, s->pz, DAT_MEM_PRIV_ALL_FLAG);
	must(dat_lmr_free(region.lmr));
}
