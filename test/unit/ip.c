// SPDX-License-Identifier: BSD-2-Clause
/* The ports and the reject header on which both ends, and DAPL, must agree. */
#include "dapl/ip/ip.h"

#include <string.h>

#include "test/unit/unit.h"

TEST(ip, ports_of_qualifiers)
{
	static const struct {
		DAT_CONN_QUAL qualifier;
		uint16_t port;
	} rows[] = { { 0, 33534 },     { 1023, 34557 },	 { 1024, 1024 },  { 65535, 65535 },
		     { 65536, 35068 }, { 96002, 65534 }, { 96003, 33534 } };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		CU_ASSERT_EQUAL(qualifier_to_port(rows[i].qualifier, 1024), rows[i].port);
}

TEST(ip, only_a_consumers_reject_has_the_header)
{
	uint8_t buffer[REJECTION_MAX];
	const struct private_data sent =
		rejection_encode(buffer, &(struct private_data){ "no", 2 });

	CU_ASSERT(sent.size == 6 && !memcmp(sent.bytes, "\2\0\2\0no", 6));
	CU_ASSERT_EQUAL(rejection_encode(buffer, NULL).size, 0);
}
