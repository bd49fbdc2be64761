// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/sys.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dat/common/log.h"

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
