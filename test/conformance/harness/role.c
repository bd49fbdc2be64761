/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/role.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <CUnit/CUnit.h>

#include "dat/common/compat.h"
#include "test/conformance/fixture/peer.h"

/* Guards CUnit and the record. The thread that ends the role keeps it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct role_record *own_record;
static const struct test_case *own_case;
static struct side side;
/* Under the lock. A thread may still make checks then, which CUnit would answer by aborting. */
static bool body_has_ended;

/* A case's children share its record. What they meet once it has failed is only a consequence. */
static void lock_record(void)
{
	pthread_mutex_lock(&lock);
	if (own_record->state == ROLE_FAILED)
		_exit(EXIT_FAILURE);
}

const char *phase_name(enum phase phase)
{
	return phase == PHASE_SET_UP ? "set-up" : phase == PHASE_TEARDOWN ? "teardown" : "the rule";
}

static bool is_fixture(const char *file)
{
	return strstr(file, "conformance/fixture/");
}

void role_checks(const char *file)
{
	if (!is_fixture(file))
		own_record->has_own_check = true;
}

void role_reached(const char *file, const char *function, int line)
{
	static const char body[] = "_body";
	const size_t length = strlen(function);

	/* A line of the fixture would not tell the reader how far the case got. */
	if (is_fixture(file))
		return;
	lock_record();
	if (length > strlen(body) && !strcmp(function + length - strlen(body), body)) {
		own_record->line = line;
		own_record->helper[0] = '\0';
	} else {
		snprintf(own_record->helper, sizeof(own_record->helper), "%s(), line %d", function,
			 line);
	}
	pthread_mutex_unlock(&lock);
}

enum level role_level(void)
{
	return own_case->level;
}

void role_check_passed(void)
{
	pthread_mutex_lock(&lock);
	if (!body_has_ended)
		CU_PASS("expectation");
	pthread_mutex_unlock(&lock);
}

static noreturn void stop(enum role_state state)
{
	own_record->state = state;
	_exit(EXIT_FAILURE);
}

/* CUnit's fatal assertions jump within the main thread, and any thread can fail: so just exit. */
void role_fail(const char *what, const char *expected, const char *actual)
{
	lock_record();
	own_record->failed_at = now();
	if (!body_has_ended)
		CU_assertImplementation(CU_FALSE, 0, what, own_case->name, "", CU_FALSE);
	own_record->state = ROLE_FAILED;

	FILE *out = fmemopen(own_record->detail, sizeof(own_record->detail) - 1, "w");

	if (out) {
		setbuf(out, NULL); /* a broken provider may crash or hang in the drain */
		fprintf(out, "check:    %s\nexpected: %s\nactual:   %s\n", what, expected, actual);
		side_drain(&side, out);
	}
	stop(ROLE_FAILED);
}

void role_skip(const char *format, ...)
{
	va_list arguments;

	pthread_mutex_lock(&lock);
	va_start(arguments, format);
	vsnprintf(own_record->detail, sizeof(own_record->detail), format, arguments);
	va_end(arguments);
	stop(ROLE_SKIPPED);
}

void role_abandoned(void)
{
	pthread_mutex_lock(&lock);
	stop(ROLE_ABANDONED);
}

void role_allow_time(double scale)
{
	settings.timeout_scale = MAX(settings.timeout_scale, scale);
	own_record->timeout_scale = settings.timeout_scale;
}

void role_expect_death(void)
{
	own_record->state = ROLE_DIED_ON_PURPOSE;
}

void role_kill_self(void)
{
	role_expect_death();
	raise(SIGKILL);
	abort();
}

void role_exit(void)
{
	own_record->state = ROLE_PASSED;
	exit(EXIT_SUCCESS);
}

static void run_body(void)
{
	enum setup setup = own_case->family->setup;

	own_record->phase = PHASE_SET_UP;
	if (setup != SETUP_NONE) {
		side_open(&side);
		feature_require(&side, own_case->needs);
	}
	if (case_has_peer(own_case))
		pair_agree_limits(&side);
	if (setup == SETUP_CONNECTED)
		pair_connect(&side);
	own_record->phase = PHASE_RULE;
	own_case->family->body(&side, own_case);
	if (case_has_peer(own_case))
		peer_finish(&side);
	regions_check_guards(side.regions);
	own_record->phase = PHASE_TEARDOWN;
	side_close(&side);
	pthread_mutex_lock(&lock);
	body_has_ended = true;
	pthread_mutex_unlock(&lock);
}

/* NOLINTBEGIN(bugprone-signal-handler): the process is dying, and the runner has a time limit. */
static void note_crash(int number)
{
	/* This handler, the kernel's return from it, and what was interrupted. */
	void *frames[3];
	Dl_info place;

	if (backtrace(frames, ARRAY_SIZE(frames)) == ARRAY_SIZE(frames) &&
	    dladdr(frames[2], &place))
		snprintf(own_record->crash, sizeof(own_record->crash), ", at %s+%#tx",
			 file_name_of(place.dli_fname),
			 (char *)frames[2] - (char *)place.dli_fbase);
	raise(number);
}
/* NOLINTEND(bugprone-signal-handler) */

void roles_prepare(void)
{
	void *frame;

	/* The first call loads a library, which is no job for a handler. */
	backtrace(&frame, 1);
}

/* A sanitizer's own handlers stay. */
static void watch_for_crashes(void)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE };
	const struct sigaction noting = { .sa_handler = note_crash, .sa_flags = (int)SA_RESETHAND };
	struct sigaction former;

	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (!sigaction(fatal[i], NULL, &former) && former.sa_handler == SIG_DFL)
			sigaction(fatal[i], &noting, NULL);
}

void role_run(const struct test_case *test, bool active, int link, struct role_record *record)
{
	own_record = record;
	own_case = test;
	side.active = active;
	side.link = link;
	watch_for_crashes();

	CU_pSuite suite = CU_initialize_registry() == CUE_SUCCESS
				  ? CU_add_suite(test->family->name, NULL, NULL)
				  : NULL;
	CU_pTest unit = suite ? CU_add_test(suite, test->name, run_body) : NULL;

	if (!unit || CU_run_test(suite, unit) != CUE_SUCCESS || CU_get_number_of_failures()) {
		snprintf(record->detail, sizeof(record->detail), "CUnit: %s\n", CU_get_error_msg());
		stop(ROLE_FAILED);
	}
	CU_cleanup_registry();
	role_exit();
}
