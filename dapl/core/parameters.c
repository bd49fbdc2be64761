// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/parameters.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "dat/common/log.h"

#define BLANKS " \t"

static bool parse_in_base(const char *text, int base, int lowest, int highest, int *out)
{
	char *end;

	errno = 0;
	const long value = strtol(text, &end, base);

	if (errno || end == text || *end || value < lowest || value > highest)
		return false;
	*out = (int)value;
	return true;
}

static bool parse_number(const char *text, int lowest, int highest, int *out)
{
	return parse_in_base(text, strncasecmp(text, "0x", 2) ? 10 : 16, lowest, highest, out);
}

static int *option_value(const struct option *option, void *settings)
{
	return (void *)((char *)settings + option->offset);
}

static bool option_set(const char *ia_name, const struct option *option, const char *value,
		       void *settings)
{
	char allowed[128] = "";

	if (!option->words) {
		if (parse_number(value, option->lowest, option->highest,
				 option_value(option, settings)))
			return true;
		snprintf(allowed, sizeof(allowed), "a number from %d to %d", option->lowest,
			 option->highest);
	}
	for (int i = 0; option->words && option->words[i]; i++) {
		if (!strcasecmp(value, option->words[i])) {
			*option_value(option, settings) = i;
			return true;
		}
		word_list_add(allowed, sizeof(allowed), option->words[i]);
	}
	log_print(NULL, LOG_LEVEL_ERROR, "%s: bad value \"%s\" for %s; it takes %s", ia_name, value,
		  option->key, allowed);
	return false;
}

static bool parse_option(const char *ia_name, char *word, const struct option *options,
			 void *settings)
{
	char *value = strchr(word, '=');
	char known[256] = "";

	*value++ = '\0';
	for (const struct option *option = options; option->key; option++) {
		if (!*option->key)
			continue;
		if (!strcasecmp(word, option->key))
			return option_set(ia_name, option, value, settings);
		word_list_add(known, sizeof(known), option->key);
	}
	log_print(NULL, LOG_LEVEL_ERROR, "%s: unknown option \"%s\"; the options are %s", ia_name,
		  word, known);
	return false;
}

/* DAPL took any value, so a bad one must not fail the open. */
static void apply_variables(const char *ia_name, const struct option *option, void *settings)
{
	for (size_t i = 0; i < ARRAY_SIZE(option->variables) && option->variables[i]; i++) {
		const char *name = option->variables[i], *text = secure_getenv(name);

		if (!text || !*text)
			continue;
		if (parse_in_base(text, 0, option->lowest, option->highest,
				  option_value(option, settings))) {
			log_info("%s: %s=%d, from %s", ia_name,
				 *option->key ? option->key : "a setting",
				 *option_value(option, settings), name);
			return;
		}
		log_warn("%s: ignoring %s=%.40s; it takes a number from %d to %d", ia_name, name,
			 text, option->lowest, option->highest);
	}
}

bool parameters_parse(const char *ia_name, const char *text, const struct option *options,
		      void *settings, struct parameters *out)
{
	int plain_words = 0;

	*out = (struct parameters){ 0 };
	for (const struct option *option = options; option->key; option++)
		*option_value(option, settings) = option->initial;

	for (text += strspn(text, BLANKS); *text; text += strspn(text, BLANKS)) {
		const size_t length = strcspn(text, BLANKS);
		char word[sizeof(out->name)];

		if (length >= sizeof(word)) {
			log_print(NULL, LOG_LEVEL_ERROR,
				  "%s: a word of the adapter parameters is over %zu bytes long",
				  ia_name, sizeof(word) - 1);
			return false;
		}
		memcpy(word, text, length);
		word[length] = '\0';
		text += length;

		if (strchr(word, '=')) {
			if (!parse_option(ia_name, word, options, settings))
				return false;
		} else if (++plain_words == 1) {
			memcpy(out->name, word, length + 1);
		} else if (plain_words > 2 || !parse_number(word, 0, UINT8_MAX, &out->number)) {
			log_print(
				NULL, LOG_LEVEL_ERROR,
				"%s: unexpected \"%s\" in the adapter parameters; write \"name [port] [key=value ...]\"",
				ia_name, word);
			return false;
		}
	}
	for (const struct option *option = options; option->key; option++)
		apply_variables(ia_name, option, settings);
	return true;
}
