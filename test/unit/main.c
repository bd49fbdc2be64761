// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/unit.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CUnit/TestRun.h>

enum {
	TIMEOUT_SECONDS = 60,
	EXIT_SKIPPED = 77
};

enum verdict {
	PASSED,
	FAILED,
	SKIPPED,
	VERDICTS
};

static int stderr_reader = -1;

void unit_add(const char *suite_name, const char *name, CU_TestFunc test)
{
	REQUIRE(CU_registry_initialized() || CU_initialize_registry() == CUE_SUCCESS);

	CU_pSuite suite = CU_get_suite(suite_name);

	REQUIRE(CU_add_test(suite ? suite : CU_add_suite(suite_name, NULL, NULL), name, test));
}

void unit_abandon(const char *file, int line, const char *condition)
{
	printf("    %s:%d: %s\n", file, line, condition);
	exit(EXIT_FAILURE);
}

void unit_skip(const char *reason)
{
	printf("SKIP %s.%s: %s\n", CU_get_current_suite()->pName, CU_get_current_test()->pName,
	       reason);
	exit(EXIT_SKIPPED);
}

const char *unit_stderr(void)
{
	static char text[1 << 16];
	const ssize_t length = read(stderr_reader, text, sizeof(text) - 1);

	text[MAX(length, 0)] = '\0';
	return text;
}

void unit_use_conf(const char *text)
{
	FILE *file = fopen("dat.conf", "w");

	REQUIRE(file && fputs(text, file) >= 0 && !fclose(file));
	setenv("DAT_OVERRIDE", "dat.conf", 1);
}

size_t count_lines(const char *text)
{
	size_t lines = 0;

	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}

int count_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	REQUIRE(directory);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

uint32_t unit_random(uint32_t limit)
{
	static unsigned short state[3] = { 1, 2, 3 };

	return (uint32_t)nrand48(state) % limit;
}

static _Noreturn void run_in_child(CU_pSuite suite, CU_pTest test, const char *directory,
				   int stderr_writer)
{
	REQUIRE(!chdir(directory) && dup2(stderr_writer, STDERR_FILENO) >= 0);
	unsetenv("DAPPLE_LOG");
	alarm(TIMEOUT_SECONDS);
	CU_run_test(suite, test);
	for (CU_pFailureRecord failure = CU_get_failure_list(); failure; failure = failure->pNext)
		printf("    %s:%u: %s\n", failure->strFileName, failure->uiLineNumber,
		       failure->strCondition);
	REQUIRE(CU_get_number_of_asserts() > 0);
	exit(CU_get_number_of_failures() ? EXIT_FAILURE : EXIT_SUCCESS);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static enum verdict judge(CU_pSuite suite, CU_pTest test, int status)
{
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED)
		return SKIPPED;
	if (WIFSIGNALED(status))
		printf("    %s\n", strsignal(WTERMSIG(status)));
	if (status && !lseek(stderr_reader, 0, SEEK_SET))
		printf("%.4000s\n", unit_stderr());
	printf("%s %s.%s\n", status ? "FAIL" : "PASS", suite->pName, test->pName);
	return status ? FAILED : PASSED;
}

static enum verdict run(CU_pSuite suite, CU_pTest test)
{
	const char *temporary = getenv("TMPDIR");
	char directory[512], log[600];
	int status;

	snprintf(directory, sizeof(directory), "%s/dapple-unit-XXXXXX",
		 temporary ? temporary : "/tmp");
	REQUIRE(mkdtemp(directory));
	snprintf(log, sizeof(log), "%s/stderr", directory);

	const int stderr_writer = creat(log, 0600);

	stderr_reader = open(log, O_RDONLY);

	const pid_t child = fork();

	if (!child)
		run_in_child(suite, test, directory, stderr_writer);
	REQUIRE(child > 0 && waitpid(child, &status, 0) == child);

	const enum verdict verdict = judge(suite, test, status);

	close(stderr_writer);
	close(stderr_reader);
	nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	return verdict;
}

int main(int argc, char **argv)
{
	unsigned counts[VERDICTS] = { 0 };

	if (argc > 2 || (argc == 2 && !CU_get_suite(argv[1]))) {
		fprintf(stderr, "Usage: %s [SUITE]\n", argv[0]);
		return 2;
	}
	setlinebuf(stdout);
	for (CU_pSuite suite = CU_get_registry()->pSuite; suite; suite = suite->pNext) {
		if (argc == 2 && strcmp(argv[1], suite->pName) != 0)
			continue;
		for (CU_pTest test = suite->pTest; test; test = test->pNext)
			counts[run(suite, test)]++;
	}
	printf("%u passed, %u failed, %u skipped\n", counts[PASSED], counts[FAILED],
	       counts[SKIPPED]);
	CU_cleanup_registry();
	return counts[FAILED] || !counts[PASSED];
}
