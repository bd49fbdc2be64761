/* SPDX-License-Identifier: BSD-2-Clause */
/* Orderings that ThreadSanitizer cannot see for itself. */
#ifndef DAT_COMMON_TSAN_H
#define DAT_COMMON_TSAN_H

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>

#define tsan_acquire(address) __tsan_acquire(address)
#define tsan_release(address) __tsan_release(address)

void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
void __sanitizer_syscall_pre_impl_close(long fd);

/* Before a close that TSan does not intercept, or it would see a race in the number's next use. */
static inline void tsan_forget_fd(int fd)
{
	AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
	__sanitizer_syscall_pre_impl_close(fd);
	AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

/* TSan refuses fences. */
#define full_fence() ((void)atomic_exchange(&(atomic_int){ 0 }, 1))
#define acquire_fence() full_fence()
#else
#define tsan_acquire(address) ((void)0)
#define tsan_release(address) ((void)0)
#define tsan_forget_fd(fd) ((void)0)
#define full_fence() atomic_thread_fence(memory_order_seq_cst)
#define acquire_fence() atomic_thread_fence(memory_order_acquire)
#endif

#endif
