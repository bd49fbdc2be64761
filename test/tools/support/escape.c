/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/tools/support/escape.h"

#include <ctype.h>
#include <string.h>

void print_escaped(FILE *out, const char *text, void (*escape)(FILE *out, char letter))
{
	for (; *text; text++) {
		char letters[sizeof("\\xff")] = { *text };

		if (!isprint((unsigned char)*text) && *text != '\n' && *text != '\t')
			snprintf(letters, sizeof(letters), "\\x%02x", (unsigned char)*text);
		for (const char *letter = letters; *letter; letter++)
			escape(out, *letter);
	}
}

static void line_letter(FILE *out, char letter)
{
	fputc(letter == '\n' ? ' ' : letter, out);
}

void print_on_one_line(FILE *out, const char *text)
{
	print_escaped(out, text, line_letter);
}

static void markup_letter(FILE *out, char letter)
{
	fprintf(out, strchr("<>&\"'", letter) ? "&#%d;" : "%c", letter);
}

void markup_print(FILE *out, const char *before, const char *text, const char *after)
{
	fputs(before, out);
	print_escaped(out, text, markup_letter);
	fputs(after, out);
}

static void json_letter(FILE *out, char letter)
{
	if (letter == '\n' || letter == '\t')
		fputs(letter == '\n' ? "\\n" : "\\t", out);
	else
		fprintf(out, strchr("\"\\", letter) ? "\\%c" : "%c", letter);
}

void json_string(FILE *out, const char *text)
{
	fputc('"', out);
	print_escaped(out, text, json_letter);
	fputc('"', out);
}

void json_member(FILE *out, const char *name, const char *text)
{
	fprintf(out, "\"%s\": ", name);
	json_string(out, text);
	fputs(", ", out);
}
