// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/shm/view.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "dapl/core/memory.h"
#include "dat/common/compat.h"

struct opening {
	struct view *view;
	pid_t peer;
	struct source source;
	uint64_t length;
	bool writable;
	unsigned risks;
	int error;
};

static int open_formatted(int flags, const char *format, ...) PRINTF_LIKE(2, 3);

static int open_formatted(int flags, const char *format, ...)
{
	char path[64];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags);
}

/* It is really opened only once it is known to be the file that was meant. */
static int open_peers_file(const struct opening *opening)
{
	const int path =
		open_formatted(O_PATH, "/proc/%d/fd/%d", opening->peer, opening->source.number);

	if (path < 0)
		return path;
	errno = ESTALE;
	if (!opening->source.id.inode || !file_ids_match(file_id_of(path), opening->source.id))
		return -1;
	return open_formatted((opening->writable ? O_RDWR : O_RDONLY) | O_NONBLOCK,
			      "/proc/thread-self/fd/%d", path);
}

static int map_file(struct opening *opening)
{
	const int fd = open_peers_file(opening);
	struct view *view = opening->view;
	struct statfs system;
	struct stat status;

	if (fd < 0 || fstatfs(fd, &system))
		return errno;
	/* It is measured after its seals have been read, so that a sealed one is long enough. */
	opening->risks = file_risks(fd);
	if (fstat(fd, &status))
		return errno;

	const uint64_t page = (uint32_t)system.f_type == HUGETLBFS_MAGIC ? (uint64_t)system.f_bsize
									 : (uint64_t)getpagesize();
	const uint64_t lead = opening->source.offset % page;

	if (!range_within(opening->source.offset, opening->length, 0,
			  ((uint64_t)status.st_size + page - 1) / page * page))
		return ERANGE;
	view->mapping_size = (lead + opening->length + page - 1) / page * page;
	view->mapping =
		mmap(NULL, view->mapping_size, PROT_READ | (opening->writable ? PROT_WRITE : 0),
		     MAP_SHARED, fd, (off_t)(opening->source.offset - lead));
	if (view->mapping == MAP_FAILED)
		return errno;
	madvise(view->mapping, view->mapping_size, MADV_DONTFORK);
	view->memory = (char *)view->mapping + lead;
	return 0;
}

/*
 * Closing a file releases the record locks that were taken on it through the same table of
 * descriptors. So this thread has an empty table of its own, which goes when the thread does.
 */
static void *map_file_apart(void *argument)
{
	struct opening *opening = argument;

	opening->error =
		syscall(SYS_close_range, 0U, ~0U, CLOSE_RANGE_UNSHARE) ? errno : map_file(opening);
	return NULL;
}

static int map_descriptor(struct opening *opening)
{
	const int cancel_state = cancellation_disable();
	pthread_t thread;
	const int error = thread_spawn(&thread, map_file_apart, opening);

	if (!error)
		pthread_join(thread, NULL);
	cancellation_restore(cancel_state);
	return error ? error : opening->error;
}

static int attach_segment(const struct opening *opening)
{
	const struct source *source = &opening->source;
	struct view *view = opening->view;
	struct shmid_ds status;

	if (!source->id.inode || !file_ids_match(source->id, ipc_namespace_id()))
		return EXDEV;
	if (shmctl(source->number, IPC_STAT, &status))
		return errno;
	if (!range_within(source->offset, opening->length, 0, status.shm_segsz))
		return ERANGE;
	view->mapping = shmat(source->number, NULL, opening->writable ? 0 : SHM_RDONLY);
	if (view->mapping == MAP_FAILED)
		return errno;
	madvise(view->mapping, status.shm_segsz, MADV_DONTFORK);
	view->memory = (char *)view->mapping + source->offset;
	return 0;
}

int view_open(struct view *view, pid_t peer, struct source source, uint64_t length, bool writable)
{
	struct opening opening = { view, peer, source, length, writable, 0, 0 };

	*view = (struct view){ 0 };

	const int error = source.kind == SOURCE_SYSTEM_V ? attach_segment(&opening)
							 : map_descriptor(&opening);

	if (error || !opening.risks)
		return error;
	view->backing = backing_new(opening.risks, view->memory, length);
	if (view->backing)
		return 0;
	view_close(view);
	return ENOMEM;
}

void view_close(struct view *view)
{
	if (view->memory && view->mapping_size)
		munmap(view->mapping, view->mapping_size);
	else if (view->memory)
		shmdt(view->mapping);
	free(view->backing);
	*view = (struct view){ 0 };
}
