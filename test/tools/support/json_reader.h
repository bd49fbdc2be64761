/* SPDX-License-Identifier: BSD-2-Clause */
/* Walks the JSON that the tools write, so that they need no library to read it back. */
#ifndef TEST_TOOLS_SUPPORT_JSON_READER_H
#define TEST_TOOLS_SUPPORT_JSON_READER_H

#include <stdbool.h>
#include <stdio.h>

/* After the first problem, nothing more is read and every loop ends. */
struct json_reader {
	FILE *file;
	unsigned int line, depth;
	bool is_first; /* nothing of the object or array has been read yet */
	const char *problem;
};

void json_refuse(struct json_reader *reader, const char *problem);
/* Takes the bracket that opens an object or an array. */
void json_enter(struct json_reader *reader, char bracket);
/* These go to the next value, which the caller must read or skip; or else leave what was entered.
 */
bool json_next_member(struct json_reader *reader, char *key, size_t size);
bool json_next_element(struct json_reader *reader);
/* Keeps as much as fits, with escapes as they are written. */
void json_read_string(struct json_reader *reader, char *text, size_t size);
void json_skip(struct json_reader *reader);
/* Nothing more may follow. */
void json_finish(struct json_reader *reader);

#endif
