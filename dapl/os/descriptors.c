// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "dapl/os/lock.h"
#include "dat/common/tsan.h"

/* The kernel's default ceiling on descriptor numbers. Untouched pages of the map cost nothing. */
#define OWNED_FD_LIMIT (1 << 20)
#define WORD_BITS 64
#define STANDARD_FDS 3

static _Atomic uint64_t owned_fds[OWNED_FD_LIMIT / WORD_BITS];
/* Innermost. A fork holds it, so that the child's map says what the child has. */
static struct lock owned_fds_lock;
/* Under that lock: what holds the numbers that the program has closed. */
static int placeholders[STANDARD_FDS], placeholder_count;

void fds_lock(void)
{
	lock_acquire(&owned_fds_lock);
}

/* A placeholder refuses reads and writes with EBADF, just as the closed descriptor did. */
void fds_lock_for_new(void)
{
	struct pollfd standard[STANDARD_FDS] = { { .fd = 0 }, { .fd = 1 }, { .fd = 2 } };

	fds_lock();
	syscall(SYS_ppoll, standard, STANDARD_FDS, &(struct timespec){ 0 }, NULL, 0);
	for (int i = 0; i < STANDARD_FDS; i++)
		if (standard[i].revents & POLLNVAL)
			placeholders[placeholder_count++] =
				(int)syscall(SYS_openat, AT_FDCWD, "/", O_PATH | O_CLOEXEC);
}

void fds_unlock(void)
{
	const int saved_errno = errno;

	while (placeholder_count)
		syscall(SYS_close, placeholders[--placeholder_count]);
	lock_release(&owned_fds_lock);
	errno = saved_errno;
}

int fd_own(int fd)
{
	const int moved =
		fd >= 0 && fd < STANDARD_FDS ? fcntl(fd, F_DUPFD_CLOEXEC, STANDARD_FDS) : -1;

	if (moved >= 0) {
		syscall(SYS_close, fd);
		fd = moved;
	}
	if (fd >= 0 && fd < OWNED_FD_LIMIT)
		owned_fds[fd / WORD_BITS] |= UINT64_C(1) << (fd % WORD_BITS);
	return fd;
}

int fd_own_and_unlock(int fd)
{
	fd = fd_own(fd);
	fds_unlock();
	return fd;
}

void fd_disown(int fd)
{
	if (fd >= 0 && fd < OWNED_FD_LIMIT)
		owned_fds[fd / WORD_BITS] &= ~(UINT64_C(1) << (fd % WORD_BITS));
}

bool fd_is_owned(int fd)
{
	return fd < OWNED_FD_LIMIT && (owned_fds[fd / WORD_BITS] >> (fd % WORD_BITS) & 1);
}

void fd_close(int *fd)
{
	if (*fd < 0)
		return;

	const int saved_errno = errno;

	fds_lock();
	fd_disown(*fd);
	tsan_forget_fd(*fd);
	syscall(SYS_close, *fd);
	fds_unlock();
	*fd = -1;
	errno = saved_errno;
}

void fds_close_in_child(void)
{
	owned_fds_lock = (struct lock){ 0 };
	for (int word = 0; word < (int)ARRAY_SIZE(owned_fds); word++) {
		while (owned_fds[word]) {
			int fd = word * WORD_BITS + __builtin_ctzll(owned_fds[word]);

			fd_close(&fd);
		}
	}
}

int fd_set_nonblocking(int fd)
{
	const int flags = fcntl(fd, F_GETFL);

	return flags < 0 ? flags : fcntl(fd, F_SETFL, flags | O_NONBLOCK);
}
