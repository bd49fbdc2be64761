// SPDX-License-Identifier: BSD-2-Clause
/* What the unit tests' helpers need of their runner. */
#include "test/fuzz/fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>

void unit_abandon(const char *file, int line, const char *condition)
{
	printf("%s:%d: %s\n", file, line, condition);
	fflush(stdout);
	abort();
}

void unit_use_conf(const char *text)
{
	const int fd = memfd_create("dat.conf", 0);
	char path[64];

	REQUIRE(dprintf(fd, "%s", text) > 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	setenv("DAT_OVERRIDE", path, 1);
}
