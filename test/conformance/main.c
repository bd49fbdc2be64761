/* SPDX-License-Identifier: BSD-2-Clause */
/* datconform: judges a DAT 2.0 provider through the public API. */
#include <err.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "test/conformance/fixture/expect.h"
#include "test/conformance/fixture/side.h"
#include "test/conformance/harness/known.h"
#include "test/conformance/harness/report.h"

enum {
	MAX_JOBS = 64,
	MAX_TIMEOUT_SCALE = 100
};

struct settings settings = { .timeout_scale = 1, .jobs = 1 };

static const char usage[] =
	"Usage: datconform -P IA [OPTION]...\n"
	"Check that a DAT 2.0 provider behaves as the specification and real programs expect.\n"
	"\n"
	"  -P, --provider IA        the interface adapter to judge, as dat.conf names it\n"
	"  -l, --list               print each case's name, level and rule; run nothing\n"
	"  -f, --filter GLOB,...    only the cases that match, such as 'evd.*,send.size.*'\n"
	"  -j, --jobs N             run N cases at a time (default 1)\n"
	"      --timeout-scale N    multiply every time limit by N, for slow machines\n"
	"      --known-failures FILE\n"
	"                           count the failures listed there as skipped; each line\n"
	"                           is a case's name or a glob, then the cause\n"
	"      --unreachable ADDRESS\n"
	"                           an address that no host has, for a case that connects to it\n"
	"  -h, --help               print this text\n"
	"      --version            print the version\n"
	"\n"
	"Exit status: 0 if no case failed, 1 if some did, 2 if the suite could not run.\n";

struct selection {
	const struct test_case *cases;
	size_t count;
	bool *matched; /* for each case, by some filter */
	bool filtered, list_only;
};

static void apply_filter(struct selection *selection, const char *globs)
{
	char *copy = strdupa(globs);

	selection->filtered = true;
	for (const char *glob; (glob = strsep(&copy, ","));) {
		bool any = false;

		for (size_t i = 0; i < selection->count; i++)
			if (!fnmatch(glob, selection->cases[i].name, 0))
				any = selection->matched[i] = true;
		if (!any)
			errx(EXIT_CANNOT_RUN, "no case matches '%s'; see --list", glob);
	}
}

static double parse_number(const char *option, const char *text, double least, double most)
{
	char *end;
	double value = strtod(text, &end);

	if (*end || !(value >= least && value <= most))
		errx(EXIT_CANNOT_RUN, "%s takes a number from %g to %g, not '%s'", option, least,
		     most, text);
	return value;
}

static void parse_options(int argc, char **argv, struct selection *selection)
{
	enum {
		TIMEOUT_SCALE = 256,
		KNOWN_FAILURES,
		UNREACHABLE,
		SHOW_VERSION
	};
	static const struct option options[] = {
		{ "provider", required_argument, NULL, 'P' },
		{ "list", no_argument, NULL, 'l' },
		{ "filter", required_argument, NULL, 'f' },
		{ "jobs", required_argument, NULL, 'j' },
		{ "timeout-scale", required_argument, NULL, TIMEOUT_SCALE },
		{ "known-failures", required_argument, NULL, KNOWN_FAILURES },
		{ "unreachable", required_argument, NULL, UNREACHABLE },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, SHOW_VERSION },
		{ 0 },
	};

	settings.program = argv[0];
	for (int option; (option = getopt_long(argc, argv, "P:lf:j:h", options, NULL)) != -1;) {
		switch (option) {
		case 'P':
			settings.ia_name = optarg;
			break;
		case 'l':
			selection->list_only = true;
			break;
		case 'f':
			apply_filter(selection, optarg);
			break;
		case 'j':
			settings.jobs = (unsigned int)parse_number("--jobs", optarg, 1, MAX_JOBS);
			break;
		case TIMEOUT_SCALE:
			settings.timeout_scale =
				parse_number("--timeout-scale", optarg, 0.1, MAX_TIMEOUT_SCALE);
			break;
		case KNOWN_FAILURES:
			known_failures_load(optarg);
			break;
		case UNREACHABLE:
			settings.unreachable = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		case SHOW_VERSION:
			puts("datconform (" PACKAGE_NAME ") " PACKAGE_VERSION);
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_CANNOT_RUN, "see --help");
		}
	}
	if (optind < argc)
		errx(EXIT_CANNOT_RUN, "unexpected argument '%s'; see --help", argv[optind]);
	if (!settings.ia_name && !selection->list_only)
		errx(EXIT_CANNOT_RUN, "name the interface adapter to judge with -P; see --help");
}

static void list_case(const struct test_case *test)
{
	printf("%s\t%s\t%s", test->name, level_name(test->level), test->rule);
	for (enum feature feature = 1; feature <= test->needs; feature <<= 1)
		if (test->needs & feature)
			printf(" Needs %s.", feature_name(feature));
	putchar('\n');
}

static void probe_body(struct side *s, const struct test_case *test)
{
	(void)test;
	side_open_ia(s);
}

static void probe_done(struct result *result, void *context)
{
	(void)context;
	if (result->verdict == VERDICT_PASS)
		return;
	warnx("cannot open and close IA '%s':", settings.ia_name);
	text_print_evidence(stderr, result);
	exit(EXIT_CANNOT_RUN);
}

/* In a process of its own, like a case: the runner never loads the provider. */
static void probe_adapter(void)
{
	static const struct family family = { .name = "probe", .body = probe_body };
	static const struct test_case probe = { .name = "probe", .family = &family };
	const struct test_case *test = &probe;

	runner_run(&test, 1, probe_done, NULL);
}

static void case_done(struct result *result, void *context)
{
	struct totals *totals = context;

	if (result->verdict != VERDICT_SKIP)
		result->known_cause = known_failure_cause(result->test->name);
	if (result->verdict == VERDICT_FAIL && result->known_cause)
		result->verdict = VERDICT_SKIP;
	totals->passed += result->verdict == VERDICT_PASS;
	totals->failed += result->verdict == VERDICT_FAIL;
	totals->skipped += result->verdict == VERDICT_SKIP;
	text_report.result(stdout, result);
}

int main(int argc, char **argv)
{
	size_t total, count = 0;
	const struct test_case *cases = catalog_cases(&total), *chosen[total];
	bool matched[total];
	struct selection selection = { .cases = cases, .count = total, .matched = matched };
	struct totals totals = { 0 };

	memset(matched, 0, sizeof(matched));
	parse_options(argc, argv, &selection);
	for (size_t i = 0; i < total; i++)
		if (matched[i] || !selection.filtered)
			chosen[count++] = &cases[i];

	if (selection.list_only) {
		for (size_t i = 0; i < count; i++)
			list_case(chosen[i]);
	} else {
		probe_adapter();
		runner_run(chosen, count, case_done, &totals);
		text_report.end(stdout, &totals);
	}
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_CANNOT_RUN, "cannot write the report");
	return totals.failed ? EXIT_CASES_FAILED : EXIT_SUCCESS;
}
