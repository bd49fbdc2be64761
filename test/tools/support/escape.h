/* SPDX-License-Identifier: BSD-2-Clause */
/* Printing text that comes from elsewhere, as ASCII. */
#ifndef TEST_TOOLS_SUPPORT_ESCAPE_H
#define TEST_TOOLS_SUPPORT_ESCAPE_H

#include <stdio.h>

/* Other bytes become \xNN. Each letter then goes through the format's own escape. */
void print_escaped(FILE *out, const char *text, void (*escape)(FILE *out, char letter));

void print_on_one_line(FILE *out, const char *text);

/* Text for XML or HTML, between two pieces of markup. */
void markup_print(FILE *out, const char *before, const char *text, const char *after);

void json_string(FILE *out, const char *text);
/* Prints "name": "text", and a comma. */
void json_member(FILE *out, const char *name, const char *text);

#endif
