/* SPDX-License-Identifier: BSD-2-Clause */
/* The clock, sleeping and errno. Unless noted, nothing here is a cancellation point. */
#ifndef DAPL_OS_SYS_H
#define DAPL_OS_SYS_H

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

#include "dapl/os/descriptors.h"

/* Times are nanoseconds on the monotonic clock. */
#define MICROSECONDS INT64_C(1000)
#define MILLISECONDS INT64_C(1000000)
#define SECONDS INT64_C(1000000000)
#define NEVER INT64_MAX
/* For a thread that nothing can wake, between two looks. */
#define NAP (1 * MILLISECONDS)

enum {
	/*
	 * Processors fetch cache lines in pairs, so what two threads write is kept this far apart.
	 */
	LINE_PAIR = 128
};

static inline int64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECONDS + now.tv_nsec;
}

/* A cheaper clock for short intervals, with one to five ticks in a nanosecond. */
static inline uint64_t ticks_now(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return (uint64_t)clock_now();
#endif
}

static inline struct timespec timespec_from(int64_t time)
{
	return (struct timespec){ .tv_sec = time / SECONDS, .tv_nsec = time % SECONDS };
}

static inline uint32_t power_of_two_at_least(uint32_t value)
{
	return value <= 1 ? 1 : UINT32_C(1) << (32 - __builtin_clz(value - 1));
}

static inline void prefetch_for_writing(const void *line)
{
#ifdef __x86_64__
	/* The builtin gives a prefetch for reading, unless the build names a processor. */
	__asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
	__builtin_prefetch(line, 1);
#endif
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

void sleep_for(int64_t time);
/*
 * Between looks at what another thread must do first. It spins and then sleeps: a real-time caller
 * that only yielded would keep the other thread from running.
 */
void back_off(unsigned tries);

/* Memory that shares no cache line with another thread's, for free(). */
void *alloc_lines(size_t size);
void *alloc_zeroed_lines(size_t size);

/* ASan is not told when a cancellation leaves a frame, and would later trip over its poison. */
#define LEFT_BY_CANCELLATION __attribute__((no_sanitize_address))

/* Around code that holds a lock and calls another library. Returns the state to restore. */
static inline int cancellation_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

static inline void cancellation_restore(int state)
{
	pthread_setcancelstate(state, NULL);
}

/*
 * ppoll(), which is a point of cancellation. False if a signal came. With ulimit -n below the
 * count, as in a sandbox, it naps and then calls every descriptor ready.
 */
bool fds_await(struct pollfd *fds, size_t count, int64_t timeout, const sigset_t *signal_mask);

/* A bell is an eventfd: readable from a signal until the next clear. */
int bell_create(void);
void bell_signal(int bell);
void bell_clear(int bell);

/* Logs "cannot <action>: <cause>", with the cure where there is one, and returns the status. */
DAT_RETURN system_failure(int error, const char *action_format, ...) PRINTF_LIKE(2, 3) COLD;

#endif
