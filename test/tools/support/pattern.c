/* SPDX-License-Identifier: BSD-2-Clause */
/* Little-endian words that start at a hash of the seed and rise by a fixed odd step. */
#include "test/tools/support/pattern.h"

#include <endian.h>
#include <string.h>

#define STEP UINT64_C(0x9e3779b97f4a7c15)
#define WORD sizeof(uint64_t)

/* The SplitMix64 mixer, so that neighbouring seeds give unrelated patterns. */
static uint64_t first_word(uint64_t seed)
{
	uint64_t word = seed + STEP;

	word = (word ^ word >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	word = (word ^ word >> 27) * UINT64_C(0x94d049bb133111eb);
	return word ^ word >> 31;
}

uint8_t pattern_byte(uint64_t seed, size_t offset)
{
	return (uint8_t)((first_word(seed) + offset / WORD * STEP) >> (offset % WORD * 8));
}

void pattern_fill(void *buffer, size_t length, uint64_t seed)
{
	uint8_t *bytes = buffer;
	size_t at = 0;

	for (uint64_t word = first_word(seed); length - at >= WORD; at += WORD, word += STEP) {
		uint64_t stored = htole64(word);

		memcpy(bytes + at, &stored, WORD);
	}
	for (; at < length; at++)
		bytes[at] = pattern_byte(seed, at);
}

bool pattern_verify(const void *buffer, size_t length, uint64_t seed, size_t *wrong_offset)
{
	const uint8_t *bytes = buffer;
	size_t at = 0;

	for (uint64_t word = first_word(seed); length - at >= WORD; at += WORD, word += STEP) {
		uint64_t stored;

		memcpy(&stored, bytes + at, WORD);
		if (le64toh(stored) != word)
			break;
	}
	while (at < length && bytes[at] == pattern_byte(seed, at))
		at++;
	if (at < length && wrong_offset)
		*wrong_offset = at;
	return at == length;
}
