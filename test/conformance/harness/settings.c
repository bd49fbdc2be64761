/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/settings.h"

#include <err.h>
#include <fnmatch.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "test/conformance/harness/known.h"
#include "test/conformance/harness/report.h"
#include "test/tools/support/tool.h"

enum {
	MAX_JOBS = 64,
	MAX_PEER_TIMEOUT = 120,
	MAX_ROUNDS = 1000000,
	MIN_SEND_WINDOW = 64 << 10,
	MAX_SEND_WINDOW = 2 << 20
};

enum long_option {
	REPEAT = 256,
	SEED,
	TIMEOUT_SCALE,
	KNOWN_FAILURES,
	KNOWN_MUST_FAIL,
	LEVEL,
	REQUIREMENTS,
	COMPARE,
	HTML,
	UNREACHABLE,
	EXPECT,
	UNOPENABLE,
	MAPPED,
	ONE_SIDED,
	PEER_TIMEOUT,
	SEND_WINDOW,
	JUNIT,
	TAP,
	JSON,
	SERVER,
	CLIENT,
	PORT,
	SHOW_VERSION
};

static unsigned int chosen_levels; /* a bit for each; none means all */

struct settings settings = {
	.timeout_scale = 1,
	.jobs = 1,
	.rounds = 1,
	.seed = DEFAULT_SEED,
	.port = DEFAULT_PORT,
};

static const char usage[] =
	"Usage: datconform -P IA [OPTION]...\n"
	"Check that a DAT 2.0 provider behaves as the specification and real programs expect.\n"
	"\n"
	"  -P, --provider IA          the interface adapter to judge, as dat.conf names it\n"
	"  -l, --list                 print each case's name, level, rule and citations; run nothing\n"
	"      --requirements         print each requirement and its cases; with -P, run them\n"
	"                             first, and give its verdict\n"
	"      --level LEVEL,...      only the cases of those levels: required, optional, headers,\n"
	"                             relied-on or advised\n"
	"  -f, --filter GLOB,...      only the cases that match, such as 'evd.*,transfer.size.*';\n"
	"                             a GLOB that starts with ! takes cases out again\n"
	"  -j, --jobs N               run N cases at a time (1)\n"
	"  -x, --stop-on-failure      end the run at the first failure\n"
	"      --repeat N             run them all N times, each time with the next seed\n"
	"      --seed N               for the random cases (1)\n"
	"      --timeout-scale N      multiply every time limit by N, for slow machines\n"
	"      --known-failures FILE  count the failures listed there as skipped; each line is\n"
	"                             a case's name or a glob, then the cause\n"
	"      --fail-on-known-pass   count a known failure that passes as failed\n"
	"      --unreachable ADDRESS  an address that no host has, for a case that connects to it\n"
	"      --expect NAME=VALUE,...\n"
	"                             the attributes, or the address, that the IA must have\n"
	"      --unopenable IA,...    entries of dat.conf that must fail to open, and leave no trace\n"
	"      --mapped               put the buffers in shared memory, which a peer could map\n"
	"      --one-sided            demand that memory is served while its owner is stopped\n"
	"      --peer-timeout SECONDS the time within which the provider gives up on a silent peer\n"
	"      --send-window BYTES    how much may be sent, and complete, before it has a receive\n"
	"\n"
	"Reports. With - as the FILE one goes to stdout, and the text for people to stderr.\n"
	"      --junit FILE\n"
	"      --tap FILE\n"
	"      --json FILE\n"
	"      --html FILE            one page, by requirement and by cause\n"
	"      --compare OLD NEW      say what was fixed and what broke between two JSON reports\n"
	"\n"
	"Between two hosts or two providers. Only the cases with two sides run, one at a time.\n"
	"Give --one-sided, --peer-timeout and --send-window to both ends.\n"
	"      --server               be the passive side of what one client chooses to run\n"
	"      --client HOST          be the active side\n"
	"      --port N               the TCP port on which they meet (15829)\n"
	"\n"
	"  -h, --help                 print this text\n"
	"      --version              print the version\n"
	"\n"
	"Exit status: 0 if no case failed, 1 if some did, 2 if the suite could not run.\n";

static const struct option options[] = {
	{ "provider", required_argument, NULL, 'P' },
	{ "list", no_argument, NULL, 'l' },
	{ "filter", required_argument, NULL, 'f' },
	{ "jobs", required_argument, NULL, 'j' },
	{ "stop-on-failure", no_argument, NULL, 'x' },
	{ "repeat", required_argument, NULL, REPEAT },
	{ "seed", required_argument, NULL, SEED },
	{ "timeout-scale", required_argument, NULL, TIMEOUT_SCALE },
	{ "known-failures", required_argument, NULL, KNOWN_FAILURES },
	{ "fail-on-known-pass", no_argument, NULL, KNOWN_MUST_FAIL },
	{ "level", required_argument, NULL, LEVEL },
	{ "requirements", no_argument, NULL, REQUIREMENTS },
	{ "compare", required_argument, NULL, COMPARE },
	{ "html", required_argument, NULL, HTML },
	{ "unreachable", required_argument, NULL, UNREACHABLE },
	{ "expect", required_argument, NULL, EXPECT },
	{ "unopenable", required_argument, NULL, UNOPENABLE },
	{ "mapped", no_argument, NULL, MAPPED },
	{ "one-sided", no_argument, NULL, ONE_SIDED },
	{ "peer-timeout", required_argument, NULL, PEER_TIMEOUT },
	{ "send-window", required_argument, NULL, SEND_WINDOW },
	{ "junit", required_argument, NULL, JUNIT },
	{ "tap", required_argument, NULL, TAP },
	{ "json", required_argument, NULL, JSON },
	{ "server", no_argument, NULL, SERVER },
	{ "client", required_argument, NULL, CLIENT },
	{ "port", required_argument, NULL, PORT },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, SHOW_VERSION },
	{ 0 },
};

static uint64_t number(const char *option, uint64_t least, uint64_t most)
{
	uint64_t value;

	if (!parse_number(option, optarg, least, most, &value))
		exit(EXIT_CANNOT_RUN);
	return value;
}

static double timeout_scale(void)
{
	char *end;
	double value = strtod(optarg, &end);

	if (*end || !(value >= 0.1 && value <= MAX_TIMEOUT_SCALE))
		errx(EXIT_CANNOT_RUN, "--timeout-scale needs a number from 0.1 to %d, not \"%s\"",
		     MAX_TIMEOUT_SCALE, optarg);
	return value;
}

/* Gives the option's argument, each item of which must match the glob. */
static const char *list_of(const char *option, const char *earlier, const char *glob,
			   const char *what)
{
	char *copy = strdupa(optarg);

	if (earlier)
		errx(EXIT_CANNOT_RUN, "give %s once, with commas between its items", option);
	for (const char *item; (item = strsep(&copy, ","));)
		if (fnmatch(glob, item, 0))
			errx(EXIT_CANNOT_RUN, "each item of %s must be %s, not \"%s\"", option,
			     what, item);
	return optarg;
}

/* Until choose_cases(), settings.chosen has a place for every case. */
static void apply_filter(const char *globs)
{
	size_t count;
	const struct test_case *cases = catalog_cases(&count);
	char *copy = strdupa(globs);

	for (const char *glob; (glob = strsep(&copy, ","));) {
		size_t before = settings.chosen_count;

		for (size_t i = 0; i < count; i++) {
			if (!fnmatch(glob + (*glob == '!'), cases[i].name, 0)) {
				settings.chosen[i] = *glob == '!' ? NULL : &cases[i];
				settings.chosen_count++;
			}
		}
		if (settings.chosen_count == before)
			errx(EXIT_CANNOT_RUN, "no case matches '%s'; see --list", glob);
	}
}

static void choose_levels(const char *names)
{
	char *copy = strdupa(names);

	for (const char *name; (name = strsep(&copy, ","));) {
		enum level level = REQUIRED;

		while (level < LEVELS && strcmp(name, level_name(level)) != 0)
			level++;
		if (level == LEVELS)
			errx(EXIT_CANNOT_RUN, "there is no level '%s'; see --help", name);
		chosen_levels |= 1U << level;
	}
}

static bool is_wanted(const struct test_case *test)
{
	return test && (!has_two_ends() || case_has_peer(test)) &&
	       (!chosen_levels || (chosen_levels & 1U << test->level));
}

/* An option that only one case heeds brings that case with it, whatever else is chosen. */
static bool is_called_for(const struct test_case *test)
{
	return (settings.expected && !strcmp(test->name, "ia.as_expected")) ||
	       (settings.unopenable && !strcmp(test->name, "ia.after_failed_opens"));
}

static void choose_cases(void)
{
	size_t count;
	const struct test_case *cases = catalog_cases(&count);

	if (!settings.chosen_count)
		apply_filter("*");
	settings.chosen_count = 0;
	for (size_t i = 0; i < count; i++)
		if (is_wanted(settings.chosen[i]) || is_called_for(&cases[i]))
			settings.chosen[settings.chosen_count++] = &cases[i];
	if (!settings.chosen_count)
		errx(EXIT_CANNOT_RUN,
		     has_two_ends() ? "none of those cases has two sides; see --list --server"
				    : "the filter leaves no case");
}

static void apply_option(int option)
{
	switch (option) {
	case 'P':
		settings.ia_name = optarg;
		break;
	case 'l':
		settings.list_only = true;
		break;
	case 'f':
		apply_filter(optarg);
		break;
	case 'j':
		settings.jobs = (unsigned int)number("--jobs", 1, MAX_JOBS);
		break;
	case 'x':
		settings.stop_on_failure = true;
		break;
	case REPEAT:
		settings.rounds = number("--repeat", 1, MAX_ROUNDS);
		break;
	case SEED:
		settings.seed = number("--seed", 0, UINT64_MAX);
		break;
	case TIMEOUT_SCALE:
		settings.timeout_scale = timeout_scale();
		break;
	case KNOWN_FAILURES:
		known_failures_load(optarg);
		report_spare(optarg);
		settings.known_failures = optarg;
		break;
	case KNOWN_MUST_FAIL:
		settings.known_must_fail = true;
		break;
	case LEVEL:
		choose_levels(optarg);
		break;
	case REQUIREMENTS:
		settings.lists_requirements = true;
		break;
	case COMPARE:
		settings.old_report = optarg;
		break;
	case HTML:
		report_add(&html_report, optarg);
		break;
	case UNREACHABLE:
		settings.unreachable = optarg;
		break;
	case EXPECT:
		settings.expected = list_of("--expect", settings.expected, "?*=*", "NAME=VALUE");
		break;
	case UNOPENABLE:
		settings.unopenable = list_of("--unopenable", settings.unopenable, "?*", "a name");
		break;
	case MAPPED:
		settings.mapped = true;
		break;
	case ONE_SIDED:
		settings.is_one_sided = true;
		break;
	case PEER_TIMEOUT:
		settings.peer_timeout =
			(uint32_t)number("--peer-timeout", 1, MAX_PEER_TIMEOUT) * SECOND;
		break;
	case SEND_WINDOW:
		settings.send_window =
			(uint32_t)number("--send-window", MIN_SEND_WINDOW, MAX_SEND_WINDOW);
		break;
	case JUNIT:
	case TAP:
	case JSON:
		report_add(option == JUNIT ? &junit_report
			   : option == TAP ? &tap_report
					   : &json_report,
			   optarg);
		break;
	case SERVER:
		settings.is_server = true;
		break;
	case CLIENT:
		settings.server_host = optarg;
		break;
	case PORT:
		settings.port = (uint16_t)number("--port", 1, UINT16_MAX);
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case SHOW_VERSION:
		print_version("datconform");
		exit(EXIT_SUCCESS);
	default:
		errx(EXIT_CANNOT_RUN, "see --help");
	}
}

/* Not errors, as releases have accepted them. */
static void warn_of_idle_options(void)
{
	if (settings.known_must_fail && !settings.known_failures)
		warnx("--fail-on-known-pass does nothing without --known-failures");
	if (settings.port != DEFAULT_PORT && !has_two_ends())
		warnx("--port does nothing without --server or --client");
	if (settings.old_report && (settings.chosen_count || chosen_levels))
		warnx("--compare takes all the cases of the reports, whatever --filter and --level say");
}

void settings_parse(int argc, char **argv)
{
	size_t count;

	catalog_cases(&count);
	settings.program = argv[0];
	settings.chosen = calloc(count, sizeof(const struct test_case *));
	if (!settings.chosen)
		err(EXIT_CANNOT_RUN, "cannot list the cases");
	for (int option; (option = getopt_long(argc, argv, "P:lf:j:xh", options, NULL)) != -1;)
		apply_option(option);
	if (settings.old_report && optind == argc)
		errx(EXIT_CANNOT_RUN, "--compare needs two JSON reports, the older first");
	if (settings.old_report)
		settings.new_report = argv[optind++];
	if (optind < argc)
		errx(EXIT_CANNOT_RUN, "unexpected argument '%s'; see --help", argv[optind]);
	if (!settings.ia_name && !settings.list_only && !settings.lists_requirements &&
	    !settings.old_report)
		errx(EXIT_CANNOT_RUN, "name the interface adapter to judge with -P; see --help");
	if (settings.is_server && settings.server_host)
		errx(EXIT_CANNOT_RUN, "one end is --server, and the other --client");
	if (settings.is_server && (settings.chosen_count || chosen_levels || settings.rounds > 1 ||
				   settings.seed != DEFAULT_SEED))
		errx(EXIT_CANNOT_RUN,
		     "give --filter, --level, --repeat and --seed to the client, which chooses the cases");
	if (settings.lists_requirements && !settings.ia_name &&
	    (settings.chosen_count || chosen_levels))
		errx(EXIT_CANNOT_RUN,
		     "--filter and --level choose the cases to run, so with --requirements they need -P");
	if (has_two_ends() && (settings.expected || settings.unopenable))
		errx(EXIT_CANNOT_RUN,
		     "--expect and --unopenable are for a run with no --server or --client");
	warn_of_idle_options();
	choose_cases();
}

struct text settings_claims(void)
{
	const struct text timeout =
		text_format(" --peer-timeout %" PRIu32, settings.peer_timeout / SECOND);
	const struct text window = text_format(" --send-window %" PRIu32, settings.send_window);

	return text_format("%s%s%s", settings.is_one_sided ? " --one-sided" : "",
			   settings.peer_timeout ? timeout.text : "",
			   settings.send_window ? window.text : "");
}
