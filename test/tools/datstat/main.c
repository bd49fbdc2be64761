/* SPDX-License-Identifier: BSD-2-Clause */
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/tools/datstat/stat.h"

/* Long enough to tell what is stuck from what is only busy. */
#define SINGLE_REPORT_MS 500
#define INTERVAL_MAX_SECONDS 86400

static const char usage[] =
	"Usage: datstat [OPTION]... [PID]\n"
	"Show the IAs and connections of a running DAT program, or of all, and what looks stuck.\n"
	"\n"
	"  -i, --interval SECONDS  report again and again, with rates\n"
	"  -n, --count N           stop after N reports\n"
	"      --json              print each report as one line of JSON\n"
	"  -h, --help              print this text\n"
	"      --version           print the version\n"
	"\n"
	"Exit status: 0 if it found an IA, 1 if not, 2 for a usage error.\n";

struct options {
	uint64_t pid, interval, count;
	bool as_json;
};

static uint64_t number_from(const char *what, const char *text, uint64_t max)
{
	uint64_t value;

	if (!parse_number(what, text, 1, max, &value))
		exit(EXIT_USAGE);
	return value;
}

static struct options options_parse(int argc, char **argv)
{
	static const struct option known[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'n' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	struct options options = { 0 };

	for (int option; (option = getopt_long(argc, argv, "i:n:h", known, NULL)) != -1;) {
		switch (option) {
		case 'i':
			options.interval = number_from("--interval", optarg, INTERVAL_MAX_SECONDS);
			break;
		case 'n':
			options.count = number_from("--count", optarg, UINT32_MAX);
			break;
		case 'j':
			options.as_json = true;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		case 'V':
			print_version("datstat");
			exit(EXIT_SUCCESS);
		default:
			errx(EXIT_USAGE, "see datstat --help");
		}
	}
	if (argc - optind > 1)
		errx(EXIT_USAGE, "give at most one PID");
	if (optind < argc)
		options.pid = number_from("PID", argv[optind], INT32_MAX);
	if (options.count && !options.interval)
		options.interval = 1;
	if (!options.count)
		options.count = options.interval ? UINT64_MAX : 1;
	return options;
}

static void explain_absence(pid_t pid, const struct sample *sample)
{
	if (!pid)
		warnx("no process%s has a Dapple IA open in this network namespace",
		      geteuid() ? " of this user" : "");
	else if (sample->was_refused)
		warnx("process %d is another user's; only that user or root may ask it", pid);
	else if (access(text_format("/proc/%d", pid).text, F_OK))
		warnx("there is no process %d", pid);
	else
		warnx("process %d has no Dapple IA open", pid);
}

int main(int argc, char **argv)
{
	const struct options options = options_parse(argc, argv);
	const pid_t pid = (pid_t)options.pid;

	if (pid)
		enter_network_of(pid);

	struct sample before = sample_take(pid, NULL);
	bool found = false;

	for (uint64_t done = 0; done < options.count; done++) {
		if (before.count || options.interval)
			sleep_ms(options.interval ? options.interval * 1000 : SINGLE_REPORT_MS);

		const struct sample now = sample_take(pid, &before);

		if (options.as_json)
			report_json(&now);
		else
			report_text(&now, options.interval);
		if (fflush(stdout))
			err(EXIT_USAGE, "cannot write the report");
		if (!now.count)
			explain_absence(pid, &now);
		found |= now.count != 0;
		sample_free(&before);
		before = now;
		if (pid && !now.count)
			break;
	}
	sample_free(&before);
	return found ? EXIT_SUCCESS : EXIT_FAILURE;
}
