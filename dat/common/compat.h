/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What glibc 2.17, musl, old kernel headers or an old compiler lack. A program that is built with
 * these still uses all that the running kernel has.
 */
#ifndef DAT_COMMON_COMPAT_H
#define DAT_COMMON_COMPAT_H

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef F_ADD_SEALS
#define F_ADD_SEALS 1033
#define F_GET_SEALS 1034
#define F_SEAL_SEAL 1
#define F_SEAL_SHRINK 2
#define F_SEAL_GROW 4
#endif
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif
#ifndef IP_BIND_ADDRESS_NO_PORT
#define IP_BIND_ADDRESS_NO_PORT 24
#endif
#ifndef TCP_NOTSENT_LOWAT
#define TCP_NOTSENT_LOWAT 25
#endif
#ifndef MFD_HUGETLB
#define MFD_HUGETLB 4U
#endif
#ifndef S_BLKSIZE
#define S_BLKSIZE 512
#endif
#ifndef CLOSE_RANGE_UNSHARE
#define CLOSE_RANGE_UNSHARE 2U
#endif

#ifndef SYS_close_range
#define SYS_close_range 436
#endif
/* Older calls have a number for each processor. With -1 they fail, as on a kernel without them. */
#if !defined(SYS_statx) && defined(__x86_64__)
#define SYS_statx 332
#elif !defined(SYS_statx)
#define SYS_statx (-1)
#endif
#ifndef SYS_membarrier
#define SYS_membarrier (-1)
#endif

#ifndef STATX_INO
#define STATX_TYPE 0x001U
#define STATX_INO 0x100U

struct statx {
	uint8_t before_mode[28];
	uint16_t stx_mode;
	uint64_t stx_ino;
	uint8_t before_device[96];
	uint32_t stx_dev_major, stx_dev_minor;
	uint8_t rest[112];
};
#endif
#ifndef AT_STATX_DONT_SYNC
#define AT_STATX_DONT_SYNC 0x4000
#endif

#ifdef HAVE_GETRANDOM
#include <sys/random.h>
#else
#define GRND_NONBLOCK 1U
#define getrandom(bytes, size, flags) syscall(SYS_getrandom, bytes, size, flags)
#endif

#ifndef HAVE_MEMFD_CREATE
#define MFD_CLOEXEC 1U
#define MFD_ALLOW_SEALING 2U
#define memfd_create(name, flags) ((int)syscall(SYS_memfd_create, name, flags))
#endif

#ifndef HAVE_GETTID
#define gettid() ((pid_t)syscall(SYS_gettid))
#endif

#ifndef HAVE_REALLOCARRAY
static inline void *reallocarray(void *memory, size_t count, size_t size)
{
	if (!__builtin_mul_overflow(count, size, &size))
		return realloc(memory, size);
	errno = ENOMEM;
	return NULL;
}
#endif

#ifdef HAVE_BACKTRACE
#include <execinfo.h>
#else
static inline int backtrace(void **frames, int size)
{
	(void)frames;
	(void)size;
	return 0;
}
#endif

/* Differs between threads, and takes one instruction where the compiler allows. */
static inline void *this_thread(void)
{
#if defined(HAVE_BUILTIN_THREAD_POINTER)
	return __builtin_thread_pointer();
#elif defined(__x86_64__)
	void *thread;

	__asm__("mov %%fs:0, %0" : "=r"(thread));
	return thread;
#else
	return (void *)pthread_self();
#endif
}

/* Writes the directory of a loaded library, in up to PATH_MAX bytes. Returns 0 on success. */
#if HAVE_DECL_RTLD_DI_ORIGIN
#define library_origin(handle, directory) dlinfo(handle, RTLD_DI_ORIGIN, directory)
#else
#include <link.h>
#include <string.h>

static inline int library_origin(void *handle, char *directory)
{
	struct link_map *map;

	if (dlinfo(handle, RTLD_DI_LINKMAP, &map) || !realpath(map->l_name, directory))
		return -1;
	*strrchr(directory, '/') = '\0';
	return 0;
}
#endif

#endif
