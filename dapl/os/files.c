// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "dapl/os/backing.h"
#include "dat/common/compat.h"

struct file_id file_id_of(int fd)
{
	struct statx status;

	if (syscall(SYS_statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO,
		    &status) ||
	    !S_ISREG(status.stx_mode))
		return (struct file_id){ 0 };
	return (struct file_id){ makedev(status.stx_dev_major, status.stx_dev_minor),
				 status.stx_ino };
}

struct file_id ipc_namespace_id(void)
{
	struct stat status;

	return stat("/proc/thread-self/ns/ipc", &status)
		       ? (struct file_id){ 0 }
		       : (struct file_id){ status.st_dev, status.st_ino };
}

static int open_if_same(const char *path, struct file_id id)
{
	int fd = OWN_NEW_FD(open(path, O_PATH | O_CLOEXEC));

	if (fd >= 0 && !file_ids_match(file_id_of(fd), id))
		fd_close(&fd);
	return fd;
}

/* Every open descriptor is below this. */
static int descriptor_table_size(void)
{
	static const char field[] = "FDSize:";
	FILE *status = fopen("/proc/thread-self/status", "rce");
	char line[128];
	int size = 0;

	while (status && !size && fgets(line, sizeof(line), status))
		if (!strncmp(line, field, strlen(field)))
			size = (int)strtol(line + strlen(field), NULL, 10);
	if (status)
		fclose(status);
	return size;
}

int file_find(struct file_id id, const char *path, unsigned *risks)
{
	int fd = open_if_same(path, id);
	const int bound = fd < 0 ? descriptor_table_size() : 0;

	if (fd >= 0)
		*risks = file_risks(fd);
	/* Passing over our own makes the search independent of the number of connections. */
	for (int theirs = 0; fd < 0 && theirs < bound; theirs++) {
		char name[sizeof("/proc/thread-self/fd/2147483647")];

		if (fd_is_owned(theirs) || !file_ids_match(file_id_of(theirs), id))
			continue;
		snprintf(name, sizeof(name), "/proc/thread-self/fd/%d", theirs);
		*risks = file_risks(theirs);
		fd = open_if_same(name, id);
	}
	return fd;
}
