// SPDX-License-Identifier: BSD-2-Clause
/* The grammar of dat.conf; doc/configuration.md has it in words. */
#include "dat/conf.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "dat/common/compat.h"

enum field {
	FIELD_NAME,
	FIELD_API,
	FIELD_THREADS,
	FIELD_DEFAULT,
	FIELD_LIBRARY,
	FIELD_VERSION,
	FIELD_PARAMETERS,
	FIELD_PLATFORM, /* optional, unused */
	FIELD_COUNT,
};

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DOS_END_OF_FILE '\x1a'

struct scanner {
	const char *at;
	const char *end;
	char *out; /* where the next field's text goes */
	unsigned line;
};

/* One line, with its continuations. */
struct record {
	const char *fields[FIELD_COUNT];
	size_t count;	   /* may exceed FIELD_COUNT */
	char problem[200]; /* the first one found, or empty */
};

static PRINTF_LIKE(2, 3) void spoil(struct record *record, const char *format, ...)
{
	va_list args;

	if (record->problem[0])
		return;
	va_start(args, format);
	vsnprintf(record->problem, sizeof(record->problem), format, args);
	va_end(args);
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\f' || c == '\v' || c == DOS_END_OF_FILE;
}

static bool at_line_end(const struct scanner *scanner)
{
	return scanner->at == scanner->end || *scanner->at == '\n' || *scanner->at == '\r';
}

static bool skip_text(struct scanner *scanner, const char *text)
{
	const size_t length = strlen(text);

	if ((size_t)(scanner->end - scanner->at) < length || memcmp(scanner->at, text, length) != 0)
		return false;
	scanner->at += length;
	return true;
}

static void skip_blanks(struct scanner *scanner)
{
	while (!at_line_end(scanner) && is_blank(*scanner->at))
		scanner->at++;
}

static void next_line(struct scanner *scanner)
{
	while (!at_line_end(scanner))
		scanner->at++;
	skip_text(scanner, "\r");
	skip_text(scanner, "\n");
	scanner->line++;
}

static bool at_continuation(struct scanner ahead)
{
	if (!skip_text(&ahead, "\\"))
		return false;
	skip_blanks(&ahead);
	return at_line_end(&ahead);
}

static void copy_byte(struct scanner *scanner, struct record *record)
{
	const uint8_t byte = (uint8_t)*scanner->at++;

	if ((byte < ' ' && byte != '\t') || byte == 0x7f)
		spoil(record, "control character 0x%02x; dat.conf must be plain text", byte);
	*scanner->out++ = (char)byte;
}

/* Takes one character from a string. A byte that starts no UTF-8 sequence stands for itself. */
static uint32_t take_character(const char **text)
{
	const uint8_t *bytes = (const uint8_t *)(*text)++;
	const int tail = (bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t character = bytes[0] & (0x3fU >> tail);

	for (int i = 1; i <= tail; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return bytes[0];
		character = character << 6 | (bytes[i] & 0x3fU);
	}
	*text += tail;
	return tail ? character : bytes[0];
}

/* What word processors and web pages put in place of a quote or a space. */
static bool is_typographic(uint32_t character)
{
	static const struct {
		uint32_t first, last;
	} ranges[] = {
		{ 0x91, 0x94 }, /* quotes in Windows-1252 */
		{ 0xa0, 0xa0 },	    { 0xab, 0xab },	{ 0xbb, 0xbb },	    { 0x2000, 0x200f },
		{ 0x2018, 0x201f }, { 0x2028, 0x2033 }, { 0x205f, 0x2060 }, { 0x3000, 0x3000 },
		{ 0xfeff, 0xfeff }, { 0xff02, 0xff02 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		if (character >= ranges[i].first && character <= ranges[i].last)
			return true;
	return false;
}

static void scan_word(struct scanner *scanner, struct record *record)
{
	const char *const word = scanner->out;

	while (!at_line_end(scanner) && !is_blank(*scanner->at) && *scanner->at != '#')
		copy_byte(scanner, record);
	*scanner->out++ = '\0';

	for (const char *rest = word; *rest;) {
		const uint32_t character = take_character(&rest);

		if (is_typographic(character))
			spoil(record,
			      "typographic quote or space (U+%04X); retype it as \" or a plain space",
			      character);
	}
	if (word[0] == '\'')
		spoil(record, "single quotes do not group a field; use \"");
	if (strchr(word, '"'))
		spoil(record, "a quote inside '%.60s'; quotes go around a whole field", word);
}

static void scan_quoted(struct scanner *scanner, struct record *record)
{
	while (!skip_text(scanner, "\"")) {
		if (at_line_end(scanner)) {
			spoil(record, "a quote is not closed");
			break;
		}
		if (skip_text(scanner, "\\\"") || skip_text(scanner, "\\\\"))
			*scanner->out++ = scanner->at[-1];
		else
			copy_byte(scanner, record);
	}
	*scanner->out++ = '\0';
}

static void scan_record(struct scanner *scanner, struct record *record)
{
	/* On any line, since files get concatenated. */
	while (skip_text(scanner, UTF8_BYTE_ORDER_MARK))
		;
	for (skip_blanks(scanner); !at_line_end(scanner) && *scanner->at != '#';
	     skip_blanks(scanner)) {
		if (at_continuation(*scanner)) {
			/* A full entry must not swallow the next one. */
			if (record->count >= FIELD_COUNT)
				break;
			next_line(scanner);
			continue;
		}
		if (record->count < FIELD_COUNT)
			record->fields[record->count] = scanner->out;
		record->count++;
		if (skip_text(scanner, "\""))
			scan_quoted(scanner, record);
		else
			scan_word(scanner, record);
	}
	next_line(scanner);
}

/* Returns what follows the number, or NULL if there is no number or it is too large. */
static const char *parse_number(const char *text, uint32_t *number)
{
	const size_t digits = strspn(text, "0123456789");

	if (!digits || digits > 9)
		return NULL;
	*number = (uint32_t)strtoul(text, NULL, 10);
	return text + digits;
}

static bool parse_version(const char *text, uint32_t *major, uint32_t *minor)
{
	text = parse_number(text, major);
	if (!text || *text != '.')
		return false;
	text = parse_number(text + 1, minor);
	return text && !*text;
}

/* The value is unused, but a wrong form betrays a missing or extra field before it. */
static bool is_provider_version(const char *text)
{
	const char *dot = strchr(text, '.');
	uint32_t major, minor;

	return dot && dot != text && parse_version(dot + 1, &major, &minor);
}

/* True for the keyword, false for "non" and the keyword. */
static bool parse_choice(struct record *record, enum field field, const char *keyword)
{
	const char *text = record->fields[field];
	const bool negated = !strncasecmp(text, "non", 3);

	if (strcasecmp(negated ? text + 3 : text, keyword) != 0)
		spoil(record, "field %d is '%.60s', not %s or non%s", field + 1, text, keyword,
		      keyword);
	return !negated;
}

static void parse_entry(struct record *record, struct conf_entry *entry)
{
	if (record->count < FIELD_PLATFORM) {
		spoil(record,
		      "only %zu of the 7 or 8 fields of an entry; to continue a line, end it with ' \\'",
		      record->count);
		return;
	}
	if (record->count > FIELD_COUNT)
		spoil(record,
		      "%zu fields, but an entry has 7 or 8; put quotes around a field with spaces",
		      record->count);

	const char *api = record->fields[FIELD_API];
	const bool user_space = *api == 'u' || *api == 'U';
	const bool kernel = *api == 'k' || *api == 'K';

	entry->name = record->fields[FIELD_NAME];
	entry->library = record->fields[FIELD_LIBRARY];
	entry->parameters = record->fields[FIELD_PARAMETERS];
	if (!*entry->name || strlen(entry->name) >= DAT_NAME_MAX_LENGTH)
		spoil(record, "the IA name has %zu bytes, not 1 to %d", strlen(entry->name),
		      DAT_NAME_MAX_LENGTH - 1);
	if (!(user_space || kernel) || !parse_version(api + 1, &entry->major, &entry->minor))
		spoil(record, "field 2 is '%.60s', not an API version such as u2.0", api);
	entry->thread_safe = parse_choice(record, FIELD_THREADS, "threadsafe");
	entry->for_kernel = kernel;
	entry->usable = parse_choice(record, FIELD_DEFAULT, "default") && user_space;
	if (!*entry->library)
		spoil(record, "field 5, the library, is empty");
	if (!is_provider_version(record->fields[FIELD_VERSION]))
		spoil(record, "field 6 is '%.60s', not a provider version such as dapple.2.0",
		      record->fields[FIELD_VERSION]);
}

static bool append(struct conf *conf, const struct conf_entry *entry)
{
	/* The capacity is the next power of two. */
	if (!(conf->count & (conf->count - 1))) {
		struct conf_entry *grown =
			reallocarray(conf->entries, MAX(2 * conf->count, 1), sizeof(*grown));

		if (!grown)
			return false;
		conf->entries = grown;
	}
	conf->entries[conf->count++] = *entry;
	return true;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_identity(const struct conf_entry *a, const struct conf_entry *b)
{
	int order = COMPARE(a->usable, b->usable);

	order = order ? order : COMPARE(a->major, b->major);
	order = order ? order : COMPARE(a->minor, b->minor);
	order = order ? order : COMPARE(a->thread_safe, b->thread_safe);
	return order ? order : strcmp(a->name, b->name);
}

static int by_line(const void *first, const void *second)
{
	const struct conf_entry *a = first, *b = second;

	return COMPARE(a->line, b->line);
}

static int by_identity_then_line(const void *first, const void *second)
{
	const int order = compare_identity(first, second);

	return order ? order : by_line(first, second);
}

/* Sorting brings repeats together without comparing every pair. */
static void mark_listed(struct conf *conf)
{
	struct conf_entry *entries = conf->entries;

	if (!conf->count)
		return;
	qsort(entries, conf->count, sizeof(*entries), by_identity_then_line);
	for (size_t i = 0; i < conf->count; i++)
		entries[i].listed =
			entries[i].usable && (!i || compare_identity(&entries[i - 1], &entries[i]));
	qsort(entries, conf->count, sizeof(*entries), by_line);
}

static bool parse_text(struct conf *conf, const char *text, size_t length, conf_complaint *complain,
		       void *context)
{
	/* A field's terminator takes the place of a quote, or of the byte that ends the word. */
	conf->strings = malloc(length + 1);
	if (!conf->strings)
		return false;

	struct scanner scanner = {
		.at = text, .end = text + length, .out = conf->strings, .line = 1
	};

	while (scanner.at < scanner.end) {
		struct conf_entry entry = { .line = scanner.line };
		struct record record = { 0 };

		scan_record(&scanner, &record);
		if (!record.count)
			continue;
		parse_entry(&record, &entry);
		if (record.problem[0])
			complain(context, entry.line, record.problem);
		else if (!append(conf, &entry))
			return false;
	}
	mark_listed(conf);
	return true;
}

int conf_parse(struct conf *conf, const void *bytes, size_t size, conf_complaint *complain,
	       void *context)
{
	size_t length;
	char *text = conf_decode(bytes, size, &length);

	*conf = (struct conf){ 0 };
	if (!text)
		return errno == EINVAL ? EILSEQ : errno; /* libc lacks the converter */

	const bool parsed = parse_text(conf, text, length, complain, context);

	free(text);
	if (!parsed)
		conf_free(conf);
	return parsed ? 0 : ENOMEM;
}

void conf_free(struct conf *conf)
{
	free(conf->entries);
	free(conf->strings);
	*conf = (struct conf){ 0 };
}
