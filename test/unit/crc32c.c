// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/tcp/crc32c.h"

#include <string.h>

#include "test/unit/unit.h"

/* The first three are from RFC 3720, appendix B.4. */
TEST(crc32c, known_values)
{
	uint8_t bytes[32] = { 0 };

	CU_ASSERT(crc32c_portable(0, bytes, sizeof(bytes)) == 0x8a9136aa);
	memset(bytes, 0xff, sizeof(bytes));
	CU_ASSERT(crc32c_portable(0, bytes, sizeof(bytes)) == 0x62a8ab43);
	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)i;
	CU_ASSERT(crc32c_portable(0, bytes, sizeof(bytes)) == 0x46dd794e);
	CU_ASSERT(crc32c_portable(0, "123456789", 9) == 0xe3069283);
}

TEST(crc32c, fastest_agrees_at_any_length_and_split)
{
	static uint8_t bytes[8192];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)unit_random(256);
	for (uint32_t size = 0; size < sizeof(bytes) - 8; size++) {
		const uint8_t *start = bytes + unit_random(8);
		const uint32_t split = unit_random(size + 1);

		CU_ASSERT(crc32c(crc32c(0, start, split), start + split, size - split) ==
			  crc32c_portable(0, start, size));
	}
}
