// SPDX-License-Identifier: BSD-2-Clause
/* The files that an IA offers its peers, and mapping what a peer names without trusting it. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "dat/common/compat.h"
#include "test/unit/interrupt.h"
#include "test/unit/pair.h"

/* The memory has three pages, and is mapped once under that name. */
static void check_views(struct source source, char *memory, const char *name)
{
	const uint64_t page = (uint64_t)getpagesize();
	const struct {
		uint64_t offset, length;
		int error;
	} rows[] = {
		{ 0, 3 * page, 0 },	     { 2 * page - 1, 2, 0 },	{ 3 * page - 1, 1, 0 },
		{ 3 * page - 1, 2, ERANGE }, { 1, UINT64_MAX, ERANGE },
	};
	const int zeros = open("/dev/zero", O_RDONLY);
	struct view view;
	int cancel_state;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(rows); i++) {
		const uint64_t length = rows[i / 2].length;
		const bool writable = i % 2;

		source.offset = rows[i / 2].offset;
		REQUIRE(view_open(&view, getpid(), source, length, writable) == rows[i / 2].error);
		if (!rows[i / 2].error) {
			memory[source.offset + length - 1] = (char)(i + 1);
			CU_ASSERT(view.memory[length - 1] == (char)(i + 1));
			CU_ASSERT((read(zeros, view.memory, 1) == 1) == writable);
		}
		view_close(&view);
		CU_ASSERT(!view.memory && count_mappings(name) == 1);
	}
	source.offset = 0;
	source.id.inode++;
	CU_ASSERT(view_open(&view, getpid(), source, 1, false) && !view.memory);
	pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancel_state);
	CU_ASSERT(cancel_state == PTHREAD_CANCEL_ENABLE);
}

TEST(shm_view, of_a_file_keeps_to_its_pages_and_its_identity)
{
	const size_t size = 3 * (size_t)getpagesize();
	const int fd = memfd_create("viewed", 0), device = open("/dev/zero", O_RDWR);
	struct view view;

	need_private_descriptors();
	REQUIRE(!ftruncate(fd, (off_t)size - 1));
	check_views((struct source){ SOURCE_DESCRIPTOR, fd, 0, file_id_of(fd) },
		    mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), "/memfd:viewed");
	CU_ASSERT(view_open(&view, getpid(),
			    (struct source){ SOURCE_DESCRIPTOR, device, 0, file_id_of(device) }, 1,
			    false) == ESTALE);
	CU_ASSERT(view_open(&view, getpid(), (struct source){ SOURCE_DESCRIPTOR, .number = -1 }, 1,
			    false) == ENOENT);
}

TEST(shm_view, of_a_system_v_segment_keeps_to_its_size_and_its_namespace)
{
	const int id = shmget(IPC_PRIVATE, 3 * (size_t)getpagesize(), 0600);
	char *memory = shmat(id, NULL, 0);
	struct origin origin;

	shmctl(id, IPC_RMID, NULL);
	if (memory == MAP_FAILED || !ipc_namespace_id().inode)
		unit_skip("there is no System V memory here");
	REQUIRE(!mapping_check(&(struct address_space){ -1, -1 }, memory + 1, 1, true, &origin));
	CU_ASSERT(origin.source.kind == SOURCE_SYSTEM_V && origin.source.offset == 1 &&
		  !origin.risks);
	check_views(origin.source, memory, "/SYSV");
}

TEST(shm_view, segment_is_mapped_only_if_it_is_sealed_at_its_size)
{
	static const int all = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;
	const struct {
		int seals, excess;
	} rows[] = { { all, 0 }, { all, -1 }, { all, 1 }, { all & ~F_SEAL_SHRINK, 0 }, { 0, 0 } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		const int fd = memfd_create("segment", MFD_ALLOW_SEALING);

		REQUIRE(!ftruncate(fd, (off_t)sizeof(struct segment) + rows[i].excess));
		REQUIRE(!fcntl(fd, F_ADD_SEALS, rows[i].seals));
		errno = 0;

		struct segment *segment = segment_map(fd);

		CU_ASSERT(i ? !segment && errno == EPROTO : segment != NULL);
		segment_unmap(segment);
	}
	CU_ASSERT(!count_mappings("/memfd:segment"));

	/* This kind of file has no seals at all. */
	const int plain = open("plain", O_RDWR | O_CREAT, 0600);

	CU_ASSERT(!ftruncate(plain, sizeof(struct segment)) && !segment_map(plain));
}

TEST(shm_view, limit_on_file_size_gives_an_error_and_no_signal)
{
	const struct rlimit limit = { 1 << 20, 1 << 20 };
	int fd;

	REQUIRE(!setrlimit(RLIMIT_FSIZE, &limit));
	CU_ASSERT(sealed_create("exact", limit.rlim_cur, &fd) != NULL);
	CU_ASSERT(!sealed_create("beyond", limit.rlim_cur + 1, &fd) && errno == EFBIG);
}

static const struct region *far_region(void)
{
	return &((struct soft_lmr *)far.lmr)->region;
}

TEST(shm_view, file_is_held_once_and_while_a_peer_may_need_it)
{
	pair_open_unconnected();

	const struct file_id id = file_id_of(side_share_memory(&far, 0));
	const int held = far_region()->source.number, descriptors = count_descriptors();
	DAT_LMR_HANDLE lmrs[3] = { far.lmr };

	for (size_t i = 1; i < ARRAY_SIZE(lmrs); i++) {
		side_register(&far, 1, i == 1 ? EVERY_RIGHT : DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
		lmrs[i] = far.lmr;
		CU_ASSERT(far_region()->source.kind == (i == 1 ? SOURCE_DESCRIPTOR : SOURCE_NONE));
		CU_ASSERT(far_region()->backing && far_region()->backing->risks == RISK_SHRINKS);
	}
	for (size_t i = ARRAY_SIZE(lmrs); i--;) {
		CU_ASSERT(file_ids_match(file_id_of(held), id) &&
			  count_descriptors() == descriptors);
		MUST(dat_lmr_free(lmrs[i]));
	}
	side_register(&far, 1, DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
	CU_ASSERT(count_descriptors() == descriptors - 1 && !far.sia->shm.file_count);
}

TEST(shm_view, files_get_only_a_share_of_the_descriptors)
{
	const struct rlimit limit = { 128, 128 };

	pair_open_unconnected();
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &limit));
	do
		close(side_share_memory(&far, 0));
	while (far_region()->source.kind);

	const int descriptors = count_descriptors();

	close(side_share_memory(&far, 0));
	CU_ASSERT(count_descriptors() == descriptors && descriptors < 100);
	CU_ASSERT(far.sia->shm.file_count && far_region()->backing);
}

TEST(shm_view, registration_that_gets_no_key_lets_go_of_its_file)
{
	DAT_LMR_CONTEXT key;

	pair_open_unconnected();
	side_share_memory(&far, 0);
	MUST(dat_lmr_free(far.lmr));
	far.sia->keys.random_left = 0;
	fail_call(SYS_getrandom, ENOSYS);
	CU_ASSERT(dat_lmr_create(far.rig.ia, DAT_MEM_TYPE_VIRTUAL,
				 (DAT_REGION_DESCRIPTION){ .for_va = far.rig.memory }, 1,
				 far.rig.pz, EVERY_RIGHT, DAT_VA_TYPE_ZB, &far.lmr, &key, NULL,
				 NULL, NULL) != DAT_SUCCESS);
	CU_ASSERT(interrupts_are_done() && !far.sia->shm.file_count);
}
