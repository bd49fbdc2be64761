// SPDX-License-Identifier: BSD-2-Clause
#include "test/faults/interpose.h"

#include <dlfcn.h>
#include <errno.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_cm.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "dat/common/util.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_pvalloc(size_t size);
void __libc_free(void *block);
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_long countdown, live_blocks;
static struct failure *failure;
bool interpose_spares_others;

void interpose_fail_call(unsigned number, struct failure *note)
{
	if (number)
		failure = note;
	countdown = number;
}

long interpose_live_blocks(void)
{
	return live_blocks;
}

#define fails(name, error) fails_for(__builtin_return_address(0), name, error)

static bool fails_for(const void *caller, const char *name, int error)
{
	Dl_info library;

	if (countdown <= 0 || !dladdr(caller, &library))
		return false;

	const char *file = file_name_of(library.dli_fname);
	const bool is_command = !strcmp(name, "ioctl") || !strcmp(name, "write");

	if ((interpose_spares_others && !is_command && strncmp(file, "libda", 5) != 0) ||
	    --countdown)
		return false;
	failure->call = name;
	snprintf(failure->caller, sizeof(failure->caller), "%s", file);
	errno = error;
	return true;
}

static void *counted(void *block)
{
	live_blocks += block != NULL;
	return block;
}

/* Each has a name of its own in C, and libc's in the symbol table. */
#define INTERPOSE(type, name, ...)                          \
	type interposed_##name(__VA_ARGS__) __asm__(#name); \
	type interposed_##name(__VA_ARGS__)

INTERPOSE(void *, malloc, size_t size)
{
	return fails("malloc", ENOMEM) ? NULL : counted(__libc_malloc(size));
}

INTERPOSE(void *, calloc, size_t count, size_t size)
{
	return fails("calloc", ENOMEM) ? NULL : counted(__libc_calloc(count, size));
}

INTERPOSE(void *, aligned_alloc, size_t alignment, size_t size)
{
	return fails("aligned_alloc", ENOMEM) ? NULL : counted(__libc_memalign(alignment, size));
}

INTERPOSE(int, posix_memalign, void **out, size_t alignment, size_t size)
{
	*out = fails("posix_memalign", ENOMEM) ? NULL : counted(__libc_memalign(alignment, size));
	return *out ? 0 : ENOMEM;
}

INTERPOSE(void *, pvalloc, size_t size)
{
	return fails("pvalloc", ENOMEM) ? NULL : counted(__libc_pvalloc(size));
}

INTERPOSE(void *, realloc, void *block, size_t size)
{
	if (!block)
		return interposed_malloc(size);
	live_blocks -= !size;
	return size && fails("realloc", ENOMEM) ? NULL : __libc_realloc(block, size);
}

INTERPOSE(void, free, void *block)
{
	live_blocks -= block != NULL;
	__libc_free(block);
}

/* All of these take and return words, so one shape serves. */
#define WORDS long a, long b, long c, long d, long e, long f, long g
#define FORWARD(name)                                            \
	static long (*_Atomic real)(WORDS);                      \
	if (!real)                                               \
		real = (long (*)(WORDS))dlsym(RTLD_NEXT, #name); \
	return real(a, b, c, d, e, f, g)

#define FALLIBLE_IF(condition, name, error, result)     \
	INTERPOSE(long, name, WORDS)                    \
	{                                               \
		if ((condition) && fails(#name, error)) \
			return result;                  \
		FORWARD(name);                          \
	}
#define FALLIBLE(name, error) FALLIBLE_IF(true, name, error, -1)

#define EPOLL_ADD 1

FALLIBLE(bind, ENOMEM)
FALLIBLE(epoll_create1, EMFILE)
FALLIBLE(eventfd, EMFILE)
FALLIBLE(ftruncate, ENOSPC)
FALLIBLE(getifaddrs, ENOBUFS)
FALLIBLE(listen, ENOMEM)
FALLIBLE(memfd_create, EMFILE)
FALLIBLE(mmap, ENOMEM)
FALLIBLE(open, EMFILE)
FALLIBLE(socket, EMFILE)
FALLIBLE(timerfd_create, EMFILE)
FALLIBLE_IF(true, fopen, EMFILE, 0)
FALLIBLE_IF(true, pthread_create, EAGAIN, EAGAIN)
FALLIBLE_IF((int)b == EPOLL_ADD, epoll_ctl, ENOSPC, -1)
FALLIBLE_IF(a == SYS_accept4 || a == SYS_connect || a == SYS_sendmsg || a == SYS_getrandom ||
		    a == SYS_membarrier,
	    syscall, ENOBUFS, -1)

/* rdma-core's commands to the kernel. One that destroys something is no part of a set-up. */
static bool is_destructive_ioctl(long request, const struct ib_uverbs_ioctl_hdr *header)
{
	return (unsigned)request == RDMA_VERBS_IOCTL && header->object_id == UVERBS_OBJECT_CQ &&
	       header->method_id == UVERBS_METHOD_CQ_DESTROY;
}

FALLIBLE_IF(!is_destructive_ioctl(b, (void *)c), ioctl, ENOMEM, -1)
FALLIBLE_IF(c >= (long)sizeof(struct rdma_ucm_cmd_hdr) &&
		    ((struct rdma_ucm_cmd_hdr *)b)->cmd != RDMA_USER_CM_CMD_DESTROY_ID,
	    write, ENOMEM, -1)
