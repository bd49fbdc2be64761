// SPDX-License-Identifier: BSD-2-Clause
/* Windows editors and shells save text as UTF-16. The parser sees only single bytes. */
#include "dat/conf.h"

#include <stdlib.h>
#include <string.h>

enum {
	BYTE_ORDER_MARK = 0xfeff,
	REPLACEMENT = 0xfffd,
	HIGH_SURROGATE = 0xd800,
	LOW_SURROGATE = 0xdc00,
	SURROGATE_BITS = 10,
	FIRST_SUPPLEMENTARY = 0x10000,
	LAST_CHARACTER = 0x10ffff,
};

struct encoding {
	size_t width;
	bool big_endian;
};

static uint32_t unit_at(const uint8_t *bytes, const struct encoding *encoding)
{
	uint32_t unit = 0;

	for (size_t i = 0; i < encoding->width; i++)
		unit = unit << 8 | bytes[encoding->big_endian ? i : encoding->width - 1 - i];
	return unit;
}

static bool is_ascii(uint32_t unit)
{
	return unit > 0 && unit < 0x80;
}

/* Wide text starts with a byte order mark, or else with two ASCII characters. */
static const struct encoding *wide_encoding(const uint8_t *bytes, size_t size)
{
	static const struct encoding wide[] = {
		{ 4, false }, { 4, true }, { 2, false }, { 2, true }
	};

	for (const struct encoding *guess = wide; guess < wide + ARRAY_SIZE(wide); guess++) {
		if (size < guess->width)
			continue;
		const uint32_t first = unit_at(bytes, guess);

		if (first == BYTE_ORDER_MARK || (size >= 2 * guess->width && is_ascii(first) &&
						 is_ascii(unit_at(bytes + guess->width, guess))))
			return guess;
	}
	return NULL;
}

static char *put_utf8(char *out, uint32_t character)
{
	static const uint8_t lead[] = { 0x00, 0xc0, 0xe0, 0xf0 };
	int tail = (character >= 0x80) + (character >= 0x800) + (character >= FIRST_SUPPLEMENTARY);

	*out++ = (char)(lead[tail] | character >> 6 * tail);
	while (tail--)
		*out++ = (char)(0x80 | (character >> 6 * tail & 0x3f));
	return out;
}

static bool is_surrogate(uint32_t unit, uint32_t half)
{
	return unit >> SURROGATE_BITS == half >> SURROGATE_BITS;
}

static char *put_wide_text(char *out, const uint8_t *bytes, size_t size,
			   const struct encoding *encoding)
{
	const size_t width = encoding->width;

	for (size_t at = 0; at + width <= size; at += width) {
		uint32_t character = unit_at(bytes + at, encoding);
		const uint32_t next =
			at + 2 * width <= size ? unit_at(bytes + at + width, encoding) : 0;

		if (is_surrogate(character, HIGH_SURROGATE) && is_surrogate(next, LOW_SURROGATE)) {
			character = FIRST_SUPPLEMENTARY +
				    ((character - HIGH_SURROGATE) << SURROGATE_BITS) +
				    (next - LOW_SURROGATE);
			at += width;
		}
		out = put_utf8(out, character <= LAST_CHARACTER ? character : REPLACEMENT);
	}
	/* Half a character: a NUL gets its line reported. */
	if (size % width)
		*out++ = '\0';
	return out;
}

char *conf_decode(const void *bytes, size_t size, size_t *length)
{
	const struct encoding *encoding = wide_encoding(bytes, size);
	char *text = malloc(size + size / 2 + 1); /* two bytes become three at most */

	if (!text)
		return NULL;
	*length = size;
	if (encoding)
		*length = (size_t)(put_wide_text(text, bytes, size, encoding) - text);
	else if (size)
		memcpy(text, bytes, size);
	return text;
}
