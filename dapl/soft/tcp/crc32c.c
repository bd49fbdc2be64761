// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/tcp/crc32c.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

#if defined(__x86_64__)
#include <nmmintrin.h>
#define WITH_CRC_INSTRUCTION __attribute__((target("sse4.2")))
#define HAS_CRC_INSTRUCTION() (__builtin_cpu_init(), __builtin_cpu_supports("sse4.2"))
#define CRC_WORD(state, word) ((uint32_t)_mm_crc32_u64(state, word))
#define CRC_BYTE(state, byte) _mm_crc32_u8(state, byte)
#elif defined(__aarch64__)
#include <sys/auxv.h>
#define HAS_CRC_INSTRUCTION() (getauxval(AT_HWCAP) & HWCAP_CRC32)
#ifdef __clang__
#define WITH_CRC_INSTRUCTION __attribute__((target("crc")))
#define CRC_WORD(state, word) __builtin_arm_crc32cd(state, word)
#define CRC_BYTE(state, byte) __builtin_arm_crc32cb(state, byte)
#else
#define WITH_CRC_INSTRUCTION __attribute__((target("+crc")))
#define CRC_WORD(state, word) __builtin_aarch64_crc32cx(state, word)
#define CRC_BYTE(state, byte) __builtin_aarch64_crc32cb(state, byte)
#endif
#endif

#define POLYNOMIAL 0x82f63b78U /* reflected */
#define WORD sizeof(uint64_t)

/* What a byte adds to the state when so many bytes follow it. */
static uint32_t by_distance[WORD][256];

static uint64_t load_word(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return le64toh(word);
}

static uint32_t step_byte(uint32_t state, uint8_t byte)
{
	return state >> 8 ^ by_distance[0][(uint8_t)state ^ byte];
}

uint32_t crc32c_portable(uint32_t crc, const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint32_t state = ~crc;

	for (; size >= WORD; size -= WORD, next += WORD) {
		const uint64_t word = load_word(next) ^ state;

		state = 0;
		for (unsigned i = 0; i < WORD; i++)
			state ^= by_distance[WORD - 1 - i][(uint8_t)(word >> 8 * i)];
	}
	while (size--)
		state = step_byte(state, *next++);
	return ~state;
}

static uint32_t (*best)(uint32_t crc, const void *bytes, size_t size) = crc32c_portable;

#ifdef WITH_CRC_INSTRUCTION
/* The instruction takes three cycles and can start in each, so three lanes run side by side. */
#define LANE ((size_t)448)

/* What each byte of a state comes to after a lane of zeros. */
static uint32_t past_lane[sizeof(uint32_t)][256];

static uint32_t skip_lane(uint32_t state)
{
	return past_lane[0][(uint8_t)state] ^ past_lane[1][(uint8_t)(state >> 8)] ^
	       past_lane[2][(uint8_t)(state >> 16)] ^ past_lane[3][state >> 24];
}

static WITH_CRC_INSTRUCTION uint32_t by_instruction(uint32_t crc, const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint32_t state = ~crc;

	for (; size >= 3 * LANE; size -= 3 * LANE, next += 3 * LANE) {
		uint32_t second = 0, third = 0;

		for (size_t at = 0; at < LANE; at += WORD) {
			state = CRC_WORD(state, load_word(next + at));
			second = CRC_WORD(second, load_word(next + LANE + at));
			third = CRC_WORD(third, load_word(next + 2 * LANE + at));
		}
		state = skip_lane(skip_lane(state) ^ second) ^ third;
	}
	for (; size >= WORD; size -= WORD, next += WORD)
		state = CRC_WORD(state, load_word(next));
	while (size--)
		state = CRC_BYTE(state, *next++);
	return ~state;
}

static WITH_CRC_INSTRUCTION void use_instruction(void)
{
	for (unsigned i = 0; i < sizeof(uint32_t); i++) {
		for (uint32_t byte = 0; byte < 256; byte++) {
			uint32_t state = byte << 8 * i;

			for (size_t at = 0; at < LANE; at += WORD)
				state = CRC_WORD(state, 0);
			past_lane[i][byte] = state;
		}
	}
	best = by_instruction;
}
#endif

static __attribute__((constructor)) void make_tables(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t state = byte;

		for (int bit = 0; bit < 8; bit++)
			state = state >> 1 ^ (state & 1 ? POLYNOMIAL : 0);
		by_distance[0][byte] = state;
	}
	for (unsigned distance = 1; distance < WORD; distance++)
		for (unsigned byte = 0; byte < 256; byte++)
			by_distance[distance][byte] = step_byte(by_distance[distance - 1][byte], 0);
#ifdef WITH_CRC_INSTRUCTION
	if (HAS_CRC_INSTRUCTION())
		use_instruction();
#endif
}

uint32_t crc32c(uint32_t crc, const void *bytes, size_t size)
{
	return best(crc, bytes, size);
}
