// SPDX-License-Identifier: BSD-2-Clause
/* Finding a file again. A failure only costs the provider its fastest path, so no case sees one. */
#include "dapl/os/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dapl/os/backing.h"
#include "dat/common/compat.h"
#include "test/unit/unit.h"

static struct file_id id_of(int fd)
{
	struct stat status;

	REQUIRE(!fstat(fd, &status));
	return (struct file_id){ status.st_dev, status.st_ino };
}

static void expect_found(struct file_id id, const char *path, unsigned expected_risks)
{
	unsigned risks = ~0U;
	int fd = file_find(id, path, &risks);

	CU_ASSERT(file_ids_match(id_of(fd), id) && fd_is_owned(fd));
	CU_ASSERT(fcntl(fd, F_GETFL) & O_PATH);
	CU_ASSERT_EQUAL(risks, expected_risks);
	fd_close(&fd);
}

TEST(files, only_a_regular_one_has_an_id)
{
	const int fd = memfd_create("file", 0);

	CU_ASSERT(file_ids_match(file_id_of(fd), id_of(fd)));
	CU_ASSERT_EQUAL(file_id_of(open(".", O_RDONLY)).inode, 0);
	CU_ASSERT_EQUAL(file_id_of(-1).inode, 0);
}

TEST(files, found_by_a_path_that_still_leads_there)
{
	const int fd = creat("file", 0600);
	const struct file_id id = id_of(fd);
	unsigned risks = file_risks(fd);

	close(fd);
	expect_found(id, "file", risks);
	REQUIRE(!rename("file", "moved") && creat("file", 0600) >= 0);

	const int lowest = dup(STDERR_FILENO);

	close(lowest);
	CU_ASSERT_EQUAL(file_find(id, "file", &risks), -1);
	/* Each descriptor of the search has been closed. */
	CU_ASSERT_EQUAL(dup(STDERR_FILENO), lowest);
}

/* The kernel's table of descriptors grows in powers of two. */
TEST(files, found_by_any_descriptor_of_the_programs)
{
	static const int numbers[] = { 0, 63, 64, 255 };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		const int made = memfd_create("file", MFD_ALLOW_SEALING);
		const struct file_id id = id_of(made);
		unsigned risks;

		REQUIRE(!fcntl(made, F_ADD_SEALS, F_SEAL_SHRINK) && fd_own(made) == made);
		CU_ASSERT_EQUAL(file_find(id, "absent", &risks), -1);
		REQUIRE(dup2(made, numbers[i]) == numbers[i]);
		expect_found(id, "absent", 0);
	}
}
