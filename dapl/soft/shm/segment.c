// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/shm/segment.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "dapl/os/sys.h"
#include "dat/common/compat.h"

/* A peer that could shrink the file could make us fault. */
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

static_assert(sizeof(struct cell) == LINE, "a small message is one cache line");

static void *sealed_map(int fd, size_t size)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &status) ||
	    status.st_size != (off_t)size) {
		errno = EPROTO;
		return NULL;
	}

	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTFORK);
	return memory;
}

void *sealed_create(const char *name, size_t size, int *fd)
{
	void *memory = NULL;
	struct rlimit file_size;

	/* Past ulimit -f, ftruncate() would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &file_size) && file_size.rlim_cur < size) {
		errno = EFBIG;
		return NULL;
	}
	*fd = OWN_NEW_FD(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (*fd >= 0 && !ftruncate(*fd, (off_t)size) && !fcntl(*fd, F_ADD_SEALS, SEALS))
		memory = sealed_map(*fd, size);
	if (!memory)
		fd_close(fd);
	return memory;
}

struct segment *segment_map(int fd)
{
	return sealed_map(fd, sizeof(struct segment));
}

void segment_unmap(struct segment *segment)
{
	if (segment)
		munmap(segment, sizeof(*segment));
}
