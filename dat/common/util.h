/* SPDX-License-Identifier: BSD-2-Clause */
/* Small helpers for the registry, the providers and the tools. */
#ifndef DAT_COMMON_UTIL_H
#define DAT_COMMON_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <dat2/udat.h>

#define DAT_ERROR(type, subtype) ((DAT_RETURN)(DAT_CLASS_ERROR | (type) | (subtype)))

#define EXPORT __attribute__((visibility("default")))
#define COLD __attribute__((cold, noinline))
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* The same pointer, but no address that follows from it is kept in a register across a call. */
static ALWAYS_INLINE void *afresh(void *pointer)
{
	__asm__ volatile("" : "+r"(pointer));
	return pointer;
}

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* As GNU's basename(). That of other libcs may change its argument. */
static inline const char *file_name_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Registries hand out numbers below this for IAs; no object has such an address. */
#define HANDLE_NUMBER_LIMIT 65536U

static inline bool handle_is_pointer(DAT_HANDLE handle)
{
	return (uintptr_t)handle >= HANDLE_NUMBER_LIMIT;
}

/* Turns the number of an IA into the provider's pointer, and that pointer into the number. */
DAT_RETURN dats_get_ia_handle(DAT_IA_HANDLE handle, DAT_IA_HANDLE *other_form);

#endif
