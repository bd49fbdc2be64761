/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/causes.h"

#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "test/conformance/harness/settings.h"

enum {
	SHORT_NUMBER = 2
};

/* A point between digits joins them, as in an IP address. */
static bool is_in_word(const char *text, size_t at, size_t length)
{
	if (text[at] == '.')
		return at && at + 1 < length && isdigit((unsigned char)text[at - 1]) &&
		       isdigit((unsigned char)text[at + 1]);
	return isalnum((unsigned char)text[at]) || text[at] == '_';
}

/* Addresses, cookies and lengths differ between failures that are one. */
static void print_without_numbers(FILE *out, const char *text, size_t length)
{
	for (size_t at = 0, word; at < length; at += word) {
		for (word = 0; at + word < length && is_in_word(text, at + word, length);)
			word++;
		word = MAX(word, 1);
		if (isdigit((unsigned char)text[at]) && word > SHORT_NUMBER)
			fputc('N', out);
		else
			fwrite(text + at, 1, word, out);
	}
}

/* The first line with that label, or NULL. */
static const char *line_of(const char *detail, const char *label, size_t *length)
{
	for (const char *line = detail; *line; line += *line == '\n') {
		if (!strncmp(line, label, strlen(label))) {
			line += strlen(label);
			line += strspn(line, " ");
			*length = strcspn(line, "\n");
			return line;
		}
		line += strcspn(line, "\n");
	}
	return NULL;
}

char *cause_of(const struct result *result)
{
	size_t size, check_length = 0, actual_length = 0;
	const char *check = line_of(result->detail, "check:", &check_length);
	const char *actual = line_of(result->detail, "actual:", &actual_length);
	char *text;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		err(EXIT_CANNOT_RUN, "cannot keep the results");
	if (result->phase != PHASE_RULE)
		fprintf(out, "in %s, ", phase_name(result->phase));
	if (check) {
		fprintf(out, "%.*s: ", (int)check_length, check);
		print_without_numbers(out, actual, actual_length);
	} else {
		/* A crash is known by its address in the library. */
		fprintf(out, "%.*s", (int)actual_length, actual ? actual : "");
	}
	fclose(out);
	return text;
}

static bool fails_by(const struct result *result, const char *cause)
{
	return result->verdict == VERDICT_FAIL && !strcmp(result->cause, cause);
}

bool is_example_of(const struct run *run, const struct result *result, const char *cause)
{
	if (!fails_by(result, cause))
		return false;
	for (const struct result *earlier = run->results; earlier < result; earlier++)
		if (earlier->test == result->test && fails_by(earlier, cause))
			return false;
	return true;
}

static int commonest_first(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return a->cases != b->cases ? (a->cases < b->cases) - (a->cases > b->cases)
				    : strcmp(a->text, b->text);
}

struct cause *causes_of(const struct run *run, size_t *count)
{
	struct cause *causes = calloc(run->totals.failed + 1, sizeof(*causes));

	if (!causes)
		err(EXIT_CANNOT_RUN, "cannot group the failures");
	*count = 0;
	for (size_t i = 0; i < run->count; i++) {
		const struct result *result = &run->results[i];
		size_t at = 0;

		if (!is_example_of(run, result, result->cause))
			continue;
		while (at < *count && strcmp(causes[at].text, result->cause) != 0)
			at++;
		*count += at == *count;
		causes[at].text = result->cause;
		causes[at].cases++;
	}
	qsort(causes, *count, sizeof(*causes), commonest_first);
	return causes;
}
