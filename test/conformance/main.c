/* SPDX-License-Identifier: BSD-2-Clause */
/* datconform: judges a DAT 2.0 provider through the public API. */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "test/conformance/fixture/expect.h"
#include "test/conformance/fixture/side.h"
#include "test/conformance/harness/ends.h"
#include "test/conformance/harness/report.h"

/* Shared with the process of the probe. */
static struct contact *own_contact;

static int list_cases(void)
{
	for (size_t i = 0; i < settings.chosen_count; i++) {
		const struct test_case *test = settings.chosen[i];

		printf("%s\t%s\t%s", test->name, level_name(test->level), test->rule);
		for (enum feature feature = 1; feature <= test->needs; feature <<= 1)
			if (test->needs & feature)
				printf(" Needs %s.", feature_name(feature));
		putchar('\n');
	}
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_CANNOT_RUN, "cannot write the list");
	return EXIT_SUCCESS;
}

static void probe_body(struct side *s, const struct test_case *test)
{
	(void)test;
	side_open_ia(s);
	*own_contact = side_contact(s);
}

static void as_it_is(FILE *out, char letter)
{
	fputc(letter, out);
}

static bool probe_done(const struct result *result)
{
	if (result->verdict == VERDICT_PASS)
		return true;
	warnx("cannot open and close IA '%s':", settings.ia_name);
	print_escaped(stderr, result->detail, as_it_is);
	print_escaped(stderr, result->output, as_it_is);
	exit(EXIT_CANNOT_RUN);
}

/* In a process of its own, like a case: the runner never loads the provider. */
static void probe_adapter(void)
{
	static const struct family family = { .name = "probe", .body = probe_body };
	static const struct test_case probe = { .name = "probe", .family = &family };
	const struct test_case *test = &probe;

	own_contact = mmap(NULL, sizeof(*own_contact), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (own_contact == MAP_FAILED)
		err(EXIT_CANNOT_RUN, "cannot probe the IA");
	runner_run(&test, 1, probe_done);
}

static void run_rounds(bool (*run)(const struct test_case *const *, size_t, result_handler *))
{
	for (uint64_t round = 0; round < settings.rounds; round++, settings.seed++)
		if (!run(settings.chosen, settings.chosen_count, report_result))
			return;
}

int main(int argc, char **argv)
{
	settings_parse(argc, argv);
	if (settings.list_only)
		return list_cases();
	probe_adapter();
	report_begin(settings.is_server ? 0 : settings.rounds * settings.chosen_count);
	if (settings.is_server) {
		ends_serve(&own_contact->address.any, report_result);
	} else if (settings.server_host) {
		ends_connect();
		run_rounds(ends_run);
		ends_finish();
	} else {
		run_rounds(runner_run);
	}
	return report_end();
}
