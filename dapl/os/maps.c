// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/maps.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

#include "dapl/os/sys.h"

/* The kernel's struct procmap_query, which older headers lack. */
struct query {
	uint64_t size, query_flags, address;
	uint64_t start, end, flags, page_size, offset, inode;
	uint32_t major, minor, name_size, build_id_size;
	uint64_t name, build_id;
};

#define QUERY_MAPPING _IOWR('f', 17, struct query)

enum query_flag {
	QUERY_READABLE = 0x01,
	QUERY_WRITABLE = 0x02,
	QUERY_SHARED = 0x08,
	QUERY_COVERING_OR_NEXT = 0x10,
};

static char *next_field(char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

/* The fields are the range, the permissions, an offset, a device, an inode and a name. */
static struct mapping parse(char *line)
{
	struct mapping mapping;
	char *at;

	mapping.start = strtoumax(line, &at, 16);
	mapping.end = strtoumax(at + 1, &at, 16);
	at = next_field(at);
	mapping.readable = at[0] == 'r';
	mapping.writable = at[1] == 'w';
	mapping.shared = at[3] == 's';
	mapping.offset = strtoumax(next_field(at), &at, 16);

	/* musl's makedev() evaluates its arguments twice. */
	const unsigned major = (unsigned)strtoul(at, &at, 16);
	const unsigned minor = (unsigned)strtoul(at + 1, &at, 16);

	mapping.file.device = makedev(major, minor);
	mapping.file.inode = strtoumax(at, &at, 10);
	at[strcspn(at, "\n")] = '\0';
	mapping.name = next_field(at);
	return mapping;
}

bool mappings_visit(bool (*visit)(const struct mapping *mapping, void *context), void *context)
{
	/* "c": no cancellation point, as a lock may be held. */
	FILE *maps = fopen("/proc/thread-self/maps", "rce");
	bool wants_more = true, is_empty = true;
	char *line = NULL;
	size_t size = 0;

	/* Before Linux 3.17 there is only this, which is empty once the first thread has ended. */
	if (!maps && errno == ENOENT)
		maps = fopen("/proc/self/maps", "rce");
	if (!maps)
		return false;
	while (wants_more && getline(&line, &size, maps) > 0) {
		const struct mapping mapping = parse(line);

		is_empty = false;
		wants_more = visit(&mapping, context);
	}

	const bool was_read = !wants_more || (feof(maps) && !is_empty);

	free(line);
	fclose(maps);
	return was_read;
}

static bool ask(int fd, uintptr_t address, struct query *query, char name[PATH_MAX])
{
	*name = '\0';
	*query = (struct query){ .size = sizeof(*query),
				 .query_flags = QUERY_COVERING_OR_NEXT,
				 .address = address,
				 .name_size = PATH_MAX,
				 .name = (uintptr_t)name };
	return !ioctl(fd, QUERY_MAPPING, query);
}

int mappings_open(void)
{
	int fd = OWN_NEW_FD(open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC));
	struct query query;
	char name[PATH_MAX];

	if (fd >= 0 && !ask(fd, 0, &query, name))
		fd_close(&fd);
	return fd;
}

bool mappings_visit_from(int fd, uintptr_t address,
			 bool (*visit)(const struct mapping *mapping, void *context), void *context)
{
	struct query query;
	char name[PATH_MAX];

	for (; ask(fd, address, &query, name); address = query.end) {
		const struct mapping mapping = {
			.start = query.start,
			.end = query.end,
			.readable = query.flags & QUERY_READABLE,
			.writable = query.flags & QUERY_WRITABLE,
			.shared = query.flags & QUERY_SHARED,
			.file = { makedev(query.major, query.minor), query.inode },
			.offset = query.offset,
			.name = name,
		};

		if (!visit(&mapping, context))
			return true;
	}
	return errno == ENOENT;
}
