// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/os/lock.h"
#include "dat/common/log.h"
#include "dat/common/tsan.h"

/* The kernel's default ceiling on descriptor numbers. Untouched pages of the map cost nothing. */
#define OWNED_FD_LIMIT (1 << 20)
#define WORD_BITS 64

static _Atomic uint64_t owned_fds[OWNED_FD_LIMIT / WORD_BITS];
/* Innermost. A fork holds it, so that the child's map says what the child has. */
static struct lock owned_fds_lock;

void fds_lock(void)
{
	lock_acquire(&owned_fds_lock);
}

void fds_unlock(void)
{
	lock_release(&owned_fds_lock);
}

int fd_own(int fd)
{
	if (fd >= 0 && fd < OWNED_FD_LIMIT)
		owned_fds[fd / WORD_BITS] |= UINT64_C(1) << (fd % WORD_BITS);
	return fd;
}

int fd_own_and_unlock(int fd)
{
	fd_own(fd);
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

void sleep_for(int64_t time)
{
	const struct timespec length = timespec_from(time);
	const int saved_errno = errno;

	syscall(SYS_nanosleep, &length, NULL);
	errno = saved_errno;
}

void back_off(unsigned tries)
{
	enum {
		SPINS = 200,
		SHORT_SLEEPS = 50
	};

	if (tries < SPINS)
		cpu_relax();
	else
		sleep_for(tries < SPINS + SHORT_SLEEPS ? 20 * MICROSECONDS : NAP);
}

void *alloc_lines(size_t size)
{
	return aligned_alloc(LINE_PAIR, (size + LINE_PAIR - 1) / LINE_PAIR * LINE_PAIR);
}

void *alloc_zeroed_lines(size_t size)
{
	void *memory = alloc_lines(size);

	return memory ? memset(memory, 0, size) : NULL;
}

LEFT_BY_CANCELLATION bool fds_await(struct pollfd *fds, size_t count, int64_t timeout,
				    const sigset_t *signal_mask)
{
	struct timespec limit = timespec_from(timeout);

	if (ppoll(fds, count, timeout == NEVER ? NULL : &limit, signal_mask) >= 0)
		return true;
	if (errno == EINTR)
		return false;
	for (size_t i = 0; i < count; i++)
		fds[i].revents = fds[i].fd < 0 ? 0 : POLLIN;
	limit = timespec_from(MIN(timeout, NAP));
	return ppoll(NULL, 0, &limit, signal_mask) >= 0;
}

int bell_create(void)
{
	return OWN_NEW_FD(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
}

void bell_signal(int bell)
{
	const uint64_t one = 1;

	syscall(SYS_write, bell, &one, sizeof(one));
}

void bell_clear(int bell)
{
	uint64_t rings;

	syscall(SYS_read, bell, &rings, sizeof(rings));
}

static DAT_RETURN status_from_errno(int error)
{
	switch (error) {
	case ENOMEM:
	case ENOBUFS:
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
	case EMFILE:
	case ENFILE:
	case ENOSPC:
	case EAGAIN:
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE);
	case EINVAL:
	case EFAULT:
		return DAT_ERROR(DAT_INVALID_PARAMETER, DAT_NO_SUBTYPE);
	case EPERM:
	case EACCES:
		return DAT_ERROR(DAT_PRIVILEGES_VIOLATION, DAT_NO_SUBTYPE);
	case EOPNOTSUPP:
	case ENOSYS:
		return DAT_ERROR(DAT_MODEL_NOT_SUPPORTED, DAT_NO_SUBTYPE);
	case EADDRINUSE:
		return DAT_ERROR(DAT_CONN_QUAL_IN_USE, DAT_NO_SUBTYPE);
	case EADDRNOTAVAIL:
	case ENETUNREACH:
	case EHOSTUNREACH:
		return DAT_ERROR(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNREACHABLE);
	case EAFNOSUPPORT:
		return DAT_ERROR(DAT_INVALID_ADDRESS, DAT_INVALID_ADDRESS_UNSUPPORTED);
	case EBUSY:
		return DAT_ERROR(DAT_INVALID_STATE, DAT_NO_SUBTYPE);
	default:
		return DAT_ERROR(DAT_INTERNAL_ERROR, DAT_NO_SUBTYPE);
	}
}

DAT_RETURN system_failure(int error, const char *action_format, ...)
{
	char action[512];
	char cure[96] = "";
	struct rlimit limit;
	va_list args;

	va_start(args, action_format);
	vsnprintf(action, sizeof(action), action_format, args);
	va_end(args);
	if (error == EMFILE && !getrlimit(RLIMIT_NOFILE, &limit))
		snprintf(cure, sizeof(cure), "; raise ulimit -n, now %llu",
			 (unsigned long long)limit.rlim_cur);
	log_error("cannot %s: %s%s", action, strerror(error), cure);
	return status_from_errno(error);
}
