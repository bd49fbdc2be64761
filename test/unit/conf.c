// SPDX-License-Identifier: BSD-2-Clause
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dat/conf.h"
#include "test/unit/unit.h"

#define TAIL " u2.0 nonthreadsafe default lib.so p.2.0 "
#define ENTRY(name) name TAIL "\"eth0 0\" \"\""

struct reading {
	struct conf conf;
	unsigned complaints, first_line, last_line;
	char problem[256];
};

static void note(void *context, unsigned line, const char *problem)
{
	struct reading *reading = context;

	CU_ASSERT(line > reading->last_line); /* one message a line */
	reading->last_line = line;
	if (reading->complaints++)
		return;
	reading->first_line = line;
	snprintf(reading->problem, sizeof(reading->problem), "%s", problem);
}

static struct reading parse(const void *bytes, size_t size)
{
	struct reading reading = { 0 };

	REQUIRE(!conf_parse(&reading.conf, bytes, size, note, &reading));
	return reading;
}

/* Frees the reading. */
static void expect(const char *label, struct reading *reading, const char *names, unsigned line)
{
	char listed[1024] = "";
	size_t length = 0;

	for (size_t i = 0; i < reading->conf.count && length < sizeof(listed); i++)
		if (reading->conf.entries[i].listed)
			length += snprintf(listed + length, sizeof(listed) - length, ",%s",
					   reading->conf.entries[i].name);

	const bool right = !strcmp(length ? listed + 1 : "-", names) && reading->first_line == line;

	if (!right)
		printf("    %s: listed %s; line %u: %s\n", label, listed, reading->first_line,
		       reading->problem);
	CU_ASSERT(right);
	conf_free(&reading->conf);
}

TEST(conf, sample_files)
{
	FILE *table = fopen(SAMPLES "/expected.tsv", "r");
	char file[64], names[256], line[16], path[1024];
	unsigned files = 0;

	REQUIRE(table && fscanf(table, "%*[^\n]") == 0);
	for (; fscanf(table, "%63s %255s %15s %*[^\n]", file, names, line) == 3; files++) {
		struct reading reading = { 0 };

		snprintf(path, sizeof(path), SAMPLES "/%s", file);
		CU_ASSERT(!conf_read(&reading.conf, path, note, &reading));
		CU_ASSERT(reading.complaints <= (strcmp(file, "wrapped-line.conf") ? 1U : 2U));
		expect(file, &reading, names, strtoul(line, NULL, 10));
	}
	CU_ASSERT(files >= 24);
	fclose(table);
}

#define BYTES(literal) literal, sizeof(literal) - 1

TEST(conf, other_ways_to_write_it)
{
	static const struct {
		const char *text;
		size_t size;
	} cases[] = {
		{ BYTES("# old Mac\r" ENTRY("a") "\r" ENTRY("b") "\r") },
		{ BYTES(ENTRY("a") "\n\xef\xbb\xbf" ENTRY("b")) },
		{ BYTES(ENTRY("a") "\r\n" ENTRY("b") "\r\n\x1a") },
		{ BYTES("a \\ \r\n" TAIL "\"\"\r\n" ENTRY("b")) },
		{ BYTES(ENTRY("a") " \\\n" ENTRY("b") " \\") },
		{ BYTES(ENTRY("a") " # \x93\xc2\xa0\n"
				   "b" TAIL "\"\xe2\x80\x9c\"") },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct reading reading = parse(cases[i].text, cases[i].size);

		expect(cases[i].text, &reading, "a,b", 0);
	}
}

#define BETWEEN(line) BYTES(ENTRY("a") "\n" line "\n" ENTRY("b"))

TEST(conf, broken_lines_name_their_fault)
{
	static const struct {
		const char *text;
		size_t size;
		const char *problem;
	} cases[] = {
		{ BETWEEN(ENTRY("x\0y")), "0x00" },
		{ BETWEEN(ENTRY("\"\"")), "name has 0 bytes" },
		{ BETWEEN(ENTRY("x\xc2\xa0")), "U+00A0" },
		{ BETWEEN("x" TAIL "\x93lo\x94"), "U+0093" },
		{ BETWEEN("x" TAIL "'lo' ''"), "single quotes" },
		{ BETWEEN("x" TAIL "eth0 0\""), "quote inside" },
		{ BETWEEN("x" TAIL "\"lo\\"), "not closed" },
		{ BETWEEN("x" TAIL "\\\n1 2 3"), "9 fields" },
		{ BETWEEN("x u2.0"), "only 2" },
		{ BETWEEN("x 2.0 threadsafe default l p.2.0 lo"), "field 2" },
		{ BETWEEN("x u4294967298.0 threadsafe default l p.2.0 lo"), "field 2" },
		{ BETWEEN("x u2.0 safe default l p.2.0 lo"), "field 3" },
		{ BETWEEN("x u2.0 threadsafe default \"\" p.2.0 lo"), "field 5" },
		{ BETWEEN("x u2.0 threadsafe default p.2.0 \"eth0 0\" \"\""), "field 6" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct reading reading = parse(cases[i].text, cases[i].size);

		CU_ASSERT(reading.complaints == 1 && strstr(reading.problem, cases[i].problem));
		expect(cases[i].problem, &reading, "a,b", 2);
	}
}

TEST(conf, wide_encodings)
{
	static const uint_least16_t text[] =
		u"\ufeff" ENTRY("ab\u00e9\u20ac") "\r\nbad\r\n" ENTRY("b");
	static const uint_least16_t astral[] = u"\ufeff" ENTRY("\U0001f600");

	for (unsigned form = 0; form < 8; form++) {
		const size_t width = form & 1 ? 4 : 2, first = form & 2 ? 1 : 0;
		uint8_t bytes[2 * sizeof(text)];
		size_t size = 0;

		for (size_t i = first; text[i]; i++)
			for (size_t byte = 0; byte < width; byte++)
				bytes[size++] = (uint32_t)text[i] >>
						8 * (form & 4 ? width - 1 - byte : byte);

		struct reading reading = parse(bytes, size);

		expect("wide", &reading, "ab\xc3\xa9\xe2\x82\xac,b", 2);
	}
	struct reading reading = parse(astral, sizeof(astral) - sizeof(*astral));

	expect("surrogates", &reading, "\xf0\x9f\x98\x80", 0);
}

TEST(conf, damaged_wide_text)
{
	uint16_t text[] = u"# ??\na u2.0 threadsafe default l d.2.0 \"\"\n#?";

	/* Halves of surrogate pairs, the last of them at the very end. */
	text[2] = 0xdc00;
	text[3] = text[ARRAY_SIZE(text) - 2] = 0xd800;

	struct reading reading = parse(text, sizeof(text) - sizeof(*text));

	expect("lone surrogates", &reading, "a", 0);
}

TEST(conf, longest_name)
{
	for (int length = DAT_NAME_MAX_LENGTH - 1; length <= DAT_NAME_MAX_LENGTH; length++) {
		char text[512];
		struct reading reading = parse(text, sprintf(text, ENTRY("%0*d"), length, 0));

		CU_ASSERT(reading.conf.count == (length < DAT_NAME_MAX_LENGTH));
		conf_free(&reading.conf);
	}
}

TEST(conf, many_entries)
{
	const size_t names = 50000;
	FILE *file = fopen("big", "w");
	struct reading reading = { 0 };
	size_t right = 0;

	REQUIRE(file);
	for (size_t i = 0; i < 2 * names; i++)
		fprintf(file, ENTRY("ia%zu") "\n", i % names);
	fclose(file);
	CU_ASSERT(!conf_read(&reading.conf, "big", note, &reading));
	for (size_t i = 0; i < reading.conf.count; i++)
		right += reading.conf.entries[i].line == i + 1 &&
			 reading.conf.entries[i].listed == (i < names);
	CU_ASSERT(right == 2 * names);
	conf_free(&reading.conf);
	CU_ASSERT(conf_read(&reading.conf, "/dev/zero", note, &reading) == EFBIG);
}

/* Any parameters survive quoting, whatever the line before them holds. */
TEST(conf, property_a_line_spoils_only_itself)
{
	static const char alphabet[] = "ab \t\"\"\\#'.0\xc3\xa9\xe2\x80\x9c";

	for (int round = 0; round < 5000; round++) {
		char text[512], parameters[32] = "";
		char *end = stpcpy(text, ENTRY("a") "\n");

		for (uint32_t left = unit_random(60); left; left--)
			*end++ = (char)(unit_random(8) ? alphabet[unit_random(sizeof(alphabet))]
						       : (char)(14 + unit_random(242)));
		end = stpcpy(end, "x\nb" TAIL "\"");
		for (uint32_t i = 0, length = unit_random(sizeof(parameters)); i < length; i++) {
			parameters[i] = alphabet[unit_random(sizeof(alphabet) - 1)];
			if (strchr("\"\\", parameters[i]))
				*end++ = '\\';
			*end++ = parameters[i];
		}
		*end++ = '"';

		struct reading reading = parse(text, end - text);

		REQUIRE(reading.conf.count == 2);
		CU_ASSERT_STRING_EQUAL(reading.conf.entries[1].parameters, parameters);
		expect("random", &reading, "a,b", reading.complaints ? 2 : 0);
	}
}
