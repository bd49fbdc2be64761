// SPDX-License-Identifier: BSD-2-Clause
/* Windows editors and shells save text as UTF-16. The parser sees only single bytes. */
#include "dat/conf.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK 0xfeff
#define REPLACEMENT "\xef\xbf\xbd"

struct encoding {
	const char *name;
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
		{ "UTF-32LE", 4, false },
		{ "UTF-32BE", 4, true },
		{ "UTF-16LE", 2, false },
		{ "UTF-16BE", 2, true },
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

/* A damaged character costs only its own line, and in a comment not even that. */
static char *convert(iconv_t converter, char *out, size_t room, char *in, size_t left, size_t width)
{
	while (iconv(converter, &in, &left, &out, &room) == (size_t)-1 && left >= width) {
		out = mempcpy(out, REPLACEMENT, strlen(REPLACEMENT));
		room -= strlen(REPLACEMENT);
		in += width;
		left -= width;
	}
	/* Half a character: a NUL gets its line reported. */
	if (left)
		*out++ = '\0';
	return out;
}

char *conf_decode(const void *bytes, size_t size, size_t *length)
{
	const struct encoding *encoding = wide_encoding(bytes, size);
	const size_t room = size + size / 2 + 1; /* two bytes become three at most */
	char *text = malloc(room);

	*length = size;
	if (!text || !encoding)
		return text && size ? memcpy(text, bytes, size) : text;

	iconv_t converter = iconv_open("UTF-8", encoding->name);

	if (converter == (iconv_t)-1) {
		free(text);
		return NULL;
	}
	*length = (size_t)(convert(converter, text, room, (char *)(uintptr_t)bytes, size,
				   encoding->width) -
			   text);
	iconv_close(converter);
	return text;
}
