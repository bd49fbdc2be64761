/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/tools/support/json_reader.h"

#include <ctype.h>

enum {
	DEPTH_MAX = 32
};

void json_refuse(struct json_reader *reader, const char *problem)
{
	if (!reader->problem)
		reader->problem = problem;
}

static int peek(struct json_reader *reader)
{
	int letter = EOF;

	while (!reader->problem && isspace(letter = getc(reader->file)))
		reader->line += letter == '\n';
	if (letter == EOF)
		json_refuse(reader, "it ends too soon");
	return ungetc(letter, reader->file);
}

static bool take(struct json_reader *reader, char letter)
{
	return peek(reader) == letter && getc(reader->file) != EOF;
}

static void require(struct json_reader *reader, char letter)
{
	if (!take(reader, letter))
		json_refuse(reader, "something else was expected here");
}

void json_enter(struct json_reader *reader, char bracket)
{
	require(reader, bracket);
	reader->is_first = true;
	if (++reader->depth > DEPTH_MAX)
		json_refuse(reader, "it is nested too deeply");
}

static bool next(struct json_reader *reader, char closing)
{
	const bool has_ended = take(reader, closing);

	if (!has_ended && !reader->is_first)
		require(reader, ',');
	reader->is_first = false;
	reader->depth -= has_ended;
	return !has_ended && !reader->problem;
}

bool json_next_member(struct json_reader *reader, char *key, size_t size)
{
	if (!next(reader, '}'))
		return false;
	json_read_string(reader, key, size);
	require(reader, ':');
	return !reader->problem;
}

bool json_next_element(struct json_reader *reader)
{
	return next(reader, ']');
}

void json_read_string(struct json_reader *reader, char *text, size_t size)
{
	size_t length = 0;

	require(reader, '"');
	for (bool is_escaped = false; !reader->problem;) {
		const int letter = getc(reader->file);

		if (letter == '"' && !is_escaped)
			break;
		if (letter == EOF || letter == '\n')
			json_refuse(reader, "a string has no end");
		if (length + 1 < size)
			text[length++] = (char)letter;
		is_escaped = letter == '\\' && !is_escaped;
	}
	text[length] = '\0';
}

/* NOLINTNEXTLINE(misc-no-recursion): json_enter() bounds it. */
void json_skip(struct json_reader *reader)
{
	const int first = peek(reader);
	char text[64];

	if (first == '"') {
		json_read_string(reader, text, sizeof(text));
	} else if (first == '{' || first == '[') {
		json_enter(reader, (char)first);
		while (first == '{' ? json_next_member(reader, text, sizeof(text))
				    : json_next_element(reader))
			json_skip(reader);
	} else if (!reader->problem && fscanf(reader->file, "%63[-+.0-9a-zE]", text) != 1) {
		json_refuse(reader, "a value was expected here");
	}
}

void json_finish(struct json_reader *reader)
{
	char letter;

	if (fscanf(reader->file, " %c", &letter) == 1)
		json_refuse(reader, "more follows its end");
}
