/* SPDX-License-Identifier: BSD-2-Clause */
/* What the command line chose, and the clock by which its time limits run. */
#ifndef CONFORMANCE_SETTINGS_H
#define CONFORMANCE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "test/conformance/harness/catalog.h"

enum {
	EXIT_CASES_FAILED = 1,
	EXIT_CANNOT_RUN = 2
};

enum {
	MILLISECOND = 1000,
	SECOND = 1000000
};

enum {
	DEFAULT_PORT = 15829,
	DEFAULT_SEED = 1,
	MAX_TIMEOUT_SCALE = 100
};

struct settings {
	const char *program;
	char *ia_name;
	const char *unreachable;
	const char *expected, *unopenable; /* lists, with commas */
	bool mapped, is_one_sided;
	uint32_t peer_timeout, send_window; /* 0 if not known */
	double timeout_scale;
	unsigned int jobs;
	uint64_t rounds, seed; /* each round has the next seed */
	bool list_only, stop_on_failure;
	bool lists_requirements;
	bool known_must_fail;
	const char *known_failures;	     /* the last such file */
	const char *old_report, *new_report; /* to compare */

	/* For a run between two ends. */
	bool is_server;
	const char *server_host;
	uint16_t port;

	const struct test_case **chosen;
	size_t chosen_count;
};

/* Fixed while a case runs. */
extern struct settings settings;

/* Exits if the command line is bad, or asks only for help. */
void settings_parse(int argc, char **argv);

/* The options that say what the provider promises, each after a space. */
struct text settings_claims(void);

static inline bool has_two_ends(void)
{
	return settings.is_server || settings.server_host;
}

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
enum {
	QUIET_TIME = 50 * MILLISECOND
};

#endif
