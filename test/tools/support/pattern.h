/* SPDX-License-Identifier: BSD-2-Clause */
/* Seeded test data. It is the same on every host, and a shifted or stale copy does not match. */
#ifndef TEST_TOOLS_SUPPORT_PATTERN_H
#define TEST_TOOLS_SUPPORT_PATTERN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void pattern_fill(void *buffer, size_t length, uint64_t seed);

/* On a mismatch, sets *wrong_offset (which may be null) to the first byte that differs. */
bool pattern_verify(const void *buffer, size_t length, uint64_t seed, size_t *wrong_offset);

/* What pattern_fill() puts at an offset, whatever the length. */
uint8_t pattern_byte(uint64_t seed, size_t offset);

#endif
