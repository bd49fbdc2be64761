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

/* A peer that could shrink the file could make us fault. */
#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

static_assert(sizeof(struct cell) == LINE, "a small message is one cache line");

struct segment *segment_map(int fd)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &status) ||
	    status.st_size != sizeof(struct segment)) {
		errno = EPROTO;
		return NULL;
	}

	void *memory =
		mmap(NULL, sizeof(struct segment), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, sizeof(struct segment), MADV_DONTFORK);
	return memory;
}

struct segment *segment_create(int *fd)
{
	struct segment *segment = NULL;
	struct rlimit file_size;

	/* Past ulimit -f, ftruncate() would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &file_size) && file_size.rlim_cur < sizeof(*segment)) {
		errno = EFBIG;
		return NULL;
	}
	*fd = OWN_NEW_FD(memfd_create("dapple", MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (*fd >= 0 && !ftruncate(*fd, sizeof(*segment)) && !fcntl(*fd, F_ADD_SEALS, SEALS))
		segment = segment_map(*fd);
	if (!segment)
		fd_close(fd);
	return segment;
}

void segment_unmap(struct segment *segment)
{
	if (segment)
		munmap(segment, sizeof(*segment));
}
