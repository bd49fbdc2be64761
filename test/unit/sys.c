// SPDX-License-Identifier: BSD-2-Clause
/* What is said of a failed call, and a wait that the kernel refuses. */
#include "dapl/os/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#include "test/unit/unit.h"

TEST(sys, only_a_lack_of_descriptors_names_ulimit)
{
	CU_ASSERT_EQUAL(DAT_GET_TYPE(system_failure(EMFILE, "try")), DAT_INSUFFICIENT_RESOURCES);
	CU_ASSERT_PTR_NOT_NULL(strstr(unit_stderr(), "raise ulimit -n"));
	CU_ASSERT_EQUAL(DAT_GET_TYPE(system_failure(EACCES, "try")), DAT_PRIVILEGES_VIOLATION);
	CU_ASSERT_PTR_NULL(strstr(unit_stderr(), "ulimit"));
}

TEST(sys, a_refused_wait_calls_each_descriptor_ready)
{
	const int bell = bell_create();
	struct pollfd fds[] = { { bell, POLLIN, 0 }, { -1, POLLIN, 0 }, { .fd = 0 } };
	struct rlimit limit;

	CU_ASSERT(fds_await(fds, 2, 0, NULL) && !fds[0].revents);
	REQUIRE(!getrlimit(RLIMIT_NOFILE, &limit));
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1, limit.rlim_max }));
	CU_ASSERT(fds_await(fds, 2, NEVER, NULL));
	REQUIRE(!setrlimit(RLIMIT_NOFILE, &limit));
	CU_ASSERT(fds[0].revents == POLLIN && !fds[1].revents && !fds[2].revents);
}
