/* SPDX-License-Identifier: BSD-2-Clause */
/* Orderings that ThreadSanitizer cannot see for itself. In any other build these are nothing. */
#ifndef DAT_COMMON_TSAN_H
#define DAT_COMMON_TSAN_H

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>

#define tsan_acquire(address) __tsan_acquire(address)
#define tsan_release(address) __tsan_release(address)
#else
#define tsan_acquire(address) ((void)0)
#define tsan_release(address) ((void)0)
#endif

#endif
