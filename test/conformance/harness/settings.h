/* SPDX-License-Identifier: BSD-2-Clause */
/* What the command line chose, and the clock by which its time limits run. */
#ifndef CONFORMANCE_SETTINGS_H
#define CONFORMANCE_SETTINGS_H

#include <stdint.h>
#include <time.h>

enum {
	EXIT_CASES_FAILED = 1,
	EXIT_CANNOT_RUN = 2
};
enum {
	MILLISECOND = 1000,
	SECOND = 1000000
};

struct settings {
	const char *program;
	char *ia_name;
	const char *unreachable;
	double timeout_scale;
	unsigned int jobs;
};

/* Fixed before the first case starts. */
extern struct settings settings;

/* Times are in microseconds, as DAT's are. */
static inline uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec / 1000;
}

static inline uint32_t scaled(uint32_t time)
{
	return (uint32_t)(time * settings.timeout_scale);
}

/* How long to wait for what must happen. */
static inline uint32_t patience(void)
{
	return scaled(5 * SECOND);
}

/* How long to watch for what must not. */
#define QUIET_TIME (50 * MILLISECOND)

#endif
