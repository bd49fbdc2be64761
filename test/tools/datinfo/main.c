// SPDX-License-Identifier: BSD-2-Clause
#include <err.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "test/tools/datinfo/info.h"
#include "test/tools/support/tool.h"

static const char usage[] =
	"Usage: datinfo [--json] [IA]...\n"
	"       datinfo --suggest\n"
	"Try the entries of dat.conf, or those so named. Show what each can do, or why it cannot.\n"
	"\n"
	"      --json      print JSON\n"
	"      --suggest   print the dat.conf lines that work on this host\n"
	"  -h, --help      print this text\n"
	"      --version   print the version\n"
	"\n"
	"Exit status: 0 if each IA that was named works or, with none named, if any does;\n"
	"1 if not; 2 for a usage error.\n";

struct survey {
	const char *path;
	struct conf conf;
	char **names; /* ends with NULL */
	bool *works;  /* for each name */
};

static void report_broken_line(void *context, unsigned line, const char *problem)
{
	(void)context;
	report_problem(CAUSE_BROKEN_LINE, "line %u is ignored: %s", line, problem);
}

static bool read_conf(struct survey *survey)
{
	const int error =
		survey->path ? conf_read(&survey->conf, survey->path, report_broken_line, NULL) : 0;

	if (!survey->path)
		report_problem(CAUSE_NO_CONF, "there is no %s", conf_search_path);
	else if (error)
		report_problem(CAUSE_NO_CONF, "cannot read %s: %s", survey->path, strerror(error));
	else if (!survey->conf.count)
		report_problem(CAUSE_NO_CONF, "%s has no entries", survey->path);
	return survey->conf.count;
}

static void report_if_unknown(const struct conf *conf, const char *name)
{
	char known[2048] = "";

	for (const struct conf_entry *entry = conf->entries; entry < conf->entries + conf->count;
	     entry++) {
		const size_t used = strlen(known);

		if (!strcmp(entry->name, name))
			return;
		if (entry->listed)
			snprintf(known + used, sizeof(known) - used, " %s", entry->name);
	}
	report_problem(CAUSE_UNKNOWN_NAME, "there is no IA \"%.300s\"; the names are:%s", name,
		       known);
}

static const struct finding *examine_entry(const struct conf_entry *entry)
{
	return entry->usable && entry->major == DAT_VERSION_MAJOR ? probe(entry)
								  : explain_unused(entry);
}

/* Gives whether it was asked for, and works. */
static bool survey_entry(const struct survey *survey, const struct conf_entry *entry)
{
	bool is_wanted = !*survey->names;

	for (size_t i = 0; survey->names[i]; i++)
		is_wanted |= !strcmp(survey->names[i], entry->name);
	if (!is_wanted)
		return false;

	const struct finding *finding = examine_entry(entry);

	report_entry(entry, finding);
	for (size_t i = 0; survey->names[i]; i++)
		survey->works[i] |= finding->works && !strcmp(survey->names[i], entry->name);
	return finding->works;
}

static bool run_survey(struct survey *survey)
{
	bool healthy = false;

	if (!read_conf(survey))
		return false;
	for (size_t i = 0; survey->names[i]; i++)
		report_if_unknown(&survey->conf, survey->names[i]);
	for (size_t i = 0; i < survey->conf.count; i++)
		healthy |= survey_entry(survey, &survey->conf.entries[i]);
	for (size_t i = 0; survey->names[i]; i++)
		healthy &= survey->works[i];
	return healthy;
}

static bool report_on(char **names, size_t count, bool as_json)
{
	struct survey survey = { .path = conf_find(),
				 .names = names,
				 .works = calloc(count + 1, sizeof(bool)) };

	if (!survey.works)
		err(EXIT_USAGE, NULL);
	report_begin(as_json, survey.path);

	const bool healthy = run_survey(&survey);

	report_end(healthy);
	conf_free(&survey.conf);
	free(survey.works);
	return healthy;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "suggest", no_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	bool as_json = false, suggests = false;

	for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
		switch (option) {
		case 'j':
			as_json = true;
			break;
		case 's':
			suggests = true;
			break;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		case 'V':
			print_version("datinfo");
			return EXIT_SUCCESS;
		default:
			errx(EXIT_USAGE, "see datinfo --help");
		}
	}
	if (suggests && (as_json || optind < argc))
		errx(EXIT_USAGE, "--suggest takes no other option and no IA");

	const bool healthy =
		suggests ? suggest() : report_on(argv + optind, (size_t)(argc - optind), as_json);

	if (fflush(stdout) || ferror(stdout))
		err(EXIT_USAGE, "cannot write the report");
	return healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}
