/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/tools/support/tool.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "dat/common/compat.h"

/* Another thread may take the signal, so a sleeper looks at the count this often. */
#define SLEEP_SLICE_MS 50

static atomic_int interrupt_count;

static bool parse_scaled(const char *text, const char *suffixes, uint64_t *value)
{
	char *end;

	if (!isdigit((unsigned char)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, 10);
	if (errno)
		return false;
	if (!*end)
		return true;

	const char *suffix = strchr(suffixes, toupper((unsigned char)*end));

	return suffix && !end[1] &&
	       !__builtin_mul_overflow(*value, UINT64_C(1024) << (10 * (suffix - suffixes)), value);
}

static bool parse_in_range(const char *option, const char *text, const char *suffixes, uint64_t min,
			   uint64_t max, uint64_t *value)
{
	uint64_t parsed;

	if (parse_scaled(text, suffixes, &parsed) && parsed >= min && parsed <= max) {
		*value = parsed;
		return true;
	}
	fprintf(stderr, "%s: %s needs a %s from %" PRIu64 " to %" PRIu64 ", not \"%s\"\n",
		program_invocation_short_name, option,
		*suffixes ? "size in bytes (K, M or G may follow)" : "whole number", min, max,
		text);
	return false;
}

bool parse_number(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	return parse_in_range(option, text, "", min, max, value);
}

bool parse_size(const char *option, const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	return parse_in_range(option, text, "KMG", min, max, value);
}

uint64_t clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static void count_interrupt(int signal_number)
{
	(void)signal_number;
	atomic_fetch_add(&interrupt_count, 1);
}

void interrupts_catch(void)
{
	const struct sigaction action = { .sa_handler = count_interrupt };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

int interrupts_seen(void)
{
	return atomic_load_explicit(&interrupt_count, memory_order_relaxed);
}

bool sleep_ms(uint64_t milliseconds)
{
	uint64_t end = clock_ns() + milliseconds * NS_PER_MS;

	for (uint64_t now = clock_ns(); now < end && !interrupts_seen(); now = clock_ns()) {
		uint64_t left = (end - now + NS_PER_MS - 1) / NS_PER_MS;

		poll(NULL, 0, left < SLEEP_SLICE_MS ? (int)left : SLEEP_SLICE_MS);
	}
	return !interrupts_seen();
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET((size_t)cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(EXIT_FAILURE, "cannot run on processor %d", cpu);
}

void *alloc_mappable(size_t size, int *fd)
{
	*fd = memfd_create("buffer", MFD_CLOEXEC);

	void *memory = ftruncate(*fd, (off_t)size)
			       ? MAP_FAILED
			       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

void print_version(const char *tool)
{
	printf("%s (%s) %s\n", tool, PACKAGE_NAME, PACKAGE_VERSION);
}
