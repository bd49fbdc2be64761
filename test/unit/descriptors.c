// SPDX-License-Identifier: BSD-2-Clause
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "dapl/os/sys.h"
#include "test/unit/unit.h"

static bool is_open(int fd)
{
	return fcntl(fd, F_GETFD) >= 0;
}

TEST(descriptors, a_child_closes_just_ours)
{
	enum {
		FIRST = 20,
		END = 200
	};
	const int model = open("/dev/null", O_RDONLY | O_CLOEXEC);
	bool ours[END] = { false };

	for (int round = 0; round < 20; round++) {
		for (int fd = FIRST; fd < END; fd++) {
			REQUIRE(dup2(model, fd) == fd);
			ours[fd] = unit_random(2);
			if (ours[fd] || unit_random(2))
				REQUIRE(fd_own(fd) == fd);
			if (!ours[fd])
				fd_disown(fd);
		}
		for (int fd = FIRST; fd < END; fd++)
			REQUIRE(fd_is_owned(fd) == ours[fd]);
		fds_lock();
		fds_close_in_child();
		for (int fd = FIRST; fd < END; fd++)
			CU_ASSERT(is_open(fd) == !ours[fd] && !fd_is_owned(fd));
	}
}

TEST(descriptors, none_is_a_standard_one)
{
	const int model = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 10);

	for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
		close(standard);

		const int given = OWN_NEW_FD(dup(model)), taken = fd_own(dup(model));
		const bool stays_closed = !is_open(standard);

		dup2(model, standard);
		CU_ASSERT(stays_closed && given > STDERR_FILENO && taken > STDERR_FILENO);
		CU_ASSERT(fd_is_owned(given) && fd_is_owned(taken) && !fd_is_owned(standard));
		CU_ASSERT(fcntl(taken, F_GETFD) == FD_CLOEXEC);
		/* Only a number that is kept from the start is safe from a stray write. */
		CU_ASSERT(fcntl(given, F_GETFD) == 0);
	}
}

TEST(descriptors, errno_survives)
{
	int fd = bell_create();

	close(fd);
	errno = EDOM;
	fd_close(&fd);
	CU_ASSERT(errno == EDOM && fd == -1);
	CU_ASSERT(OWN_NEW_FD(open("absent", O_RDONLY | O_CLOEXEC)) == -1 && errno == ENOENT);
}
