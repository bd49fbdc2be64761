/* SPDX-License-Identifier: BSD-2-Clause */
/* The report as one page, which needs no script and no other file. */
#include <stdlib.h>
#include <string.h>

#include "test/conformance/harness/causes.h"
#include "test/conformance/harness/identity.h"
#include "test/conformance/harness/standing.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<style>\n"
	"body { font: 15px/1.45 system-ui, sans-serif; color: #1f2328; background: #fff;\n"
	"  max-width: 66em; margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere }\n"
	"h2 { border-bottom: 1px solid #d0d7de; margin-top: 1.4em }\n"
	"table { border-collapse: collapse; margin: .4em 0 }\n"
	"th, td { text-align: left; vertical-align: top; padding: .15em 1em .15em 0 }\n"
	"th { font-weight: normal; color: #59636e }\n"
	"summary { cursor: pointer; padding: .15em 0 }\n"
	"details details, details table { margin-left: 1.2em }\n"
	"pre { background: #f6f8fa; padding: .7em; white-space: pre-wrap }\n"
	"b { font-size: 85%; border-radius: .8em; padding: .1em .6em; white-space: nowrap;\n"
	"  background: #eaeef2 }\n"
	".passed { background: #c9f2d2 } .failed { background: #ffcecb }\n"
	".error, .departure, .known { background: #fae9a6 }\n"
	"</style>\n";

static void print_badge(FILE *out, enum standing standing, size_t count)
{
	fprintf(out, "<b class=\"%s\">%s%s</b> ", standing_name(standing),
		count ? text_format("%zu ", count).text : "", standing_name(standing));
}

static void print_badges(FILE *out, const size_t counts[STANDINGS])
{
	for (enum standing standing = STANDINGS; standing-- > 0;)
		if (counts[standing])
			print_badge(out, standing, counts[standing]);
}

static void print_facts(FILE *out, const struct facts *facts)
{
	fputs("<table>\n", out);
	for (size_t i = 0; i < facts->count; i++) {
		markup_print(out, "<tr><th>", facts->list[i].name, "");
		markup_print(out, "<td>", facts->list[i].value, "\n");
	}
	fputs("</table>\n", out);
}

static size_t count_requirements(const struct run *run, size_t first, size_t end,
				 size_t counts[STANDINGS])
{
	memset(counts, 0, STANDINGS * sizeof(*counts));
	for (size_t i = first; i < end; i++)
		counts[requirement_standing(&requirements[i], run)]++;
	return counts[STANDING_FAILED] + counts[STANDING_ERROR];
}

static void print_totals(FILE *out, const struct run *run)
{
	size_t counts[STANDINGS] = { 0 }, statements = 0;

	for (size_t i = 0; i < run->count; i++)
		counts[result_standing(&run->results[i])]++;
	fprintf(out, "<table><tr><th>%s<td>", settings.rounds > 1 ? "Runs of cases" : "Cases");
	print_badges(out, counts);
	while (requirements[statements].section != NO_PAGE)
		statements++;
	count_requirements(run, 0, statements, counts);
	fputs("<tr><th>Requirements<td>", out);
	print_badges(out, counts);
	fputs("</table>\n", out);
}

static void print_failures(FILE *out, const struct run *run)
{
	size_t count;
	struct cause *causes = causes_of(run, &count);

	fprintf(out, "<h2>Failures by cause</h2>\n%s", count ? "" : "<p>There are none.\n");
	for (size_t i = 0; i < count; i++) {
		const char *state = i ? "" : " open";

		fprintf(out, "<details%s><summary><b class=\"failed\">%zu %s</b> ", state,
			causes[i].cases, causes[i].cases == 1 ? "case" : "cases");
		markup_print(out, "<code>", causes[i].text, "</code></summary>\n");
		state = " open";
		for (size_t at = 0; at < run->count; at++) {
			const struct result *result = &run->results[at];

			if (!is_example_of(run, result, causes[i].text))
				continue;
			fprintf(out, "<details%s><summary>%s</summary>", state, result->test->name);
			markup_print(out, "<pre>", failure_story(result), "</pre></details>\n");
			state = "";
		}
		fputs("</details>\n", out);
	}
	free(causes);
}

static void print_case(FILE *out, const struct result *result)
{
	fputs("<tr><td>", out);
	print_badge(out, result_standing(result), 0);
	markup_print(out, "<td>", result->test->name, "");
	if (result->verdict == VERDICT_SKIP)
		markup_print(out, "<td>", skip_reason(result), "\n");
	else if (result->known_cause)
		markup_print(out, "<td>but listed as a known failure: ", result->known_cause, "\n");
	else
		fputs("<td>\n", out);
}

static void print_requirement(FILE *out, const struct run *run,
			      const struct requirement *requirement)
{
	fprintf(out, "<details id=\"%s\"><summary>", requirement->id);
	print_badge(out, requirement_standing(requirement, run), 0);
	markup_print(out, "", requirement->text, "</summary>\n");
	fprintf(out, "<table><tr><th colspan=\"3\"><code>%s</code>", requirement->id);
	if (requirement->section != NO_PAGE)
		fprintf(out, ", from the section %s.", section_name(requirement->section));
	markup_print(out, " ", requirement->reason ? requirement->reason : "", "\n");
	for (size_t i = 0; i < run->count; i++)
		if (case_cites(run->results[i].test, requirement))
			print_case(out, &run->results[i]);
	fputs("</table></details>\n", out);
}

static void print_pages(FILE *out, const struct run *run)
{
	fputs("<h2>Requirements by page</h2>\n", out);
	for (size_t first = 0, end = 0; first < requirement_count; first = end) {
		const struct text page = requirement_page(&requirements[first]);
		size_t counts[STANDINGS];

		while (end < requirement_count &&
		       !strcmp(requirement_page(&requirements[end]).text, page.text))
			end++;
		fprintf(out, "<details%s><summary>%s ",
			count_requirements(run, first, end, counts) ? " open" : "",
			requirements[first].section == NO_PAGE ? "Beyond the pages" : page.text);
		print_badges(out, counts);
		fputs("</summary>\n", out);
		for (size_t i = first; i < end; i++)
			print_requirement(out, run, &requirements[i]);
		fputs("</details>\n", out);
	}
}

static void html_end(FILE *out, const struct run *run)
{
	fputs(head, out);
	markup_print(out, "<title>datconform: ", settings.ia_name, "</title>\n");
	markup_print(out, "<h1>DAT conformance of ", settings.ia_name, "</h1>\n");
	print_totals(out, run);
	print_facts(out, &identity->header);
	fputs("<details><summary>Attributes</summary>\n", out);
	print_facts(out, &identity->attributes);
	fputs("</details>\n", out);
	print_failures(out, run);
	print_pages(out, run);
	fputs("</html>\n", out);
}

const struct report_format html_report = { .end = html_end };
