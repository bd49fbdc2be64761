/* SPDX-License-Identifier: BSD-2-Clause */
/* datconform: judges a DAT 2.0 provider through the public API. */
#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "test/conformance/harness/compare.h"
#include "test/conformance/harness/ends.h"
#include "test/conformance/harness/identity.h"
#include "test/conformance/harness/standing.h"

static void list_cases(void)
{
	for (size_t i = 0; i < settings.chosen_count; i++) {
		const struct test_case *test = settings.chosen[i];

		printf("%s\t%s\t%s", test->name, level_name(test->level), test->rule);
		for (enum feature feature = 1; feature <= test->needs; feature <<= 1)
			if (test->needs & feature)
				printf(" Needs %s.", feature_name(feature));
		printf("\t%s\n", test->cites);
	}
}

/* For what needs no provider. */
static int print_only(void)
{
	int status = EXIT_SUCCESS;

	report_decline();
	if (settings.old_report)
		status = compare_reports(settings.old_report, settings.new_report);
	else if (settings.list_only)
		list_cases();
	else
		requirements_print(stdout, NULL);
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_CANNOT_RUN, "cannot write the list");
	return status;
}

static void run_rounds(bool (*run)(const struct test_case *const *, size_t, result_handler *))
{
	for (uint64_t round = 0; round < settings.rounds; round++, settings.seed++)
		if (!run(settings.chosen, settings.chosen_count, report_result))
			return;
}

/* Some cases hold dozens of connections, and the provider is not to blame if it cannot. */
static void check_descriptor_limit(void)
{
	const rlim_t enough = 512;
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur < enough)
		warnx("cases may fail for lack of descriptors; raise ulimit -n from %llu to %llu",
		      (unsigned long long)limit.rlim_cur, (unsigned long long)enough);
}

int main(int argc, char **argv)
{
	settings_parse(argc, argv);
	if (settings.list_only || settings.old_report || !settings.ia_name)
		return print_only();
	check_descriptor_limit();
	identity_probe();
	report_begin(settings.is_server ? 0 : settings.rounds * settings.chosen_count);
	if (settings.is_server) {
		ends_serve(&identity->contact.address.any, report_result);
	} else if (settings.server_host) {
		ends_connect();
		run_rounds(ends_run);
		ends_finish();
	} else {
		run_rounds(runner_run);
	}
	return report_end();
}
