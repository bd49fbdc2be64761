/* SPDX-License-Identifier: BSD-2-Clause */
/* The life of one process of a case, and how it tells the runner what it found. */
#ifndef CONFORMANCE_ROLE_H
#define CONFORMANCE_ROLE_H

#include <stdatomic.h>
#include <stdnoreturn.h>

#include "test/conformance/harness/catalog.h"

enum role_state {
	ROLE_RUNNING,
	ROLE_PASSED,
	ROLE_DIED_ON_PURPOSE,
	ROLE_FAILED,
	ROLE_SKIPPED,
	ROLE_ABANDONED, /* by the other role, whose record says why */
};

/* Only a failure in the case's own body says that its rule is broken. */
enum phase {
	PHASE_RULE,
	PHASE_SET_UP,
	PHASE_TEARDOWN,
};

const char *phase_name(enum phase phase);

/* Shared with the runner, so that it outlives a crash. */
struct role_record {
	enum role_state state;
	enum phase phase;
	atomic_bool has_own_check;
	uint64_t failed_at;   /* 0 unless a check failed */
	double timeout_scale; /* if the case has raised it */
	int line;	      /* the last of the case's body that was reached */
	char helper[128];     /* where it has got to since */
	char crash[256];      /* the instruction that raised a fatal signal */
	char detail[4096];
};

/* Once, before any role is started. */
void roles_prepare(void);
/* `link` is a stream socket to the other role, or -1. */
noreturn void role_run(const struct test_case *test, bool active, int link,
		       struct role_record *record);

/* The rest is for a running case, and may be called from any of its threads. */
void role_reached(const char *file, const char *function, int line);
void role_checks(const char *file);
enum level role_level(void);
void role_check_passed(void);
noreturn void role_fail(const char *what, const char *expected, const char *actual);
noreturn void role_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));
noreturn void role_abandoned(void);

/* Raises --timeout-scale to at least that, for this case. */
void role_allow_time(double scale);

/* However the process ends from now on, the role has passed. */
void role_expect_death(void);
/* End the process with everything still open; the role has passed. */
noreturn void role_kill_self(void);
noreturn void role_exit(void);

#endif
