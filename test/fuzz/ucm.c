// SPDX-License-Identifier: BSD-2-Clause
/* Any bytes as a datagram to a ucm manager. */
#include "test/fuzz/cm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cm_message message;

	if (!cm_parse_datagram(data, size, &message))
		return 0;
	REQUIRE(CM_HEADER_SIZE + (size_t)message.size <= size);
	REQUIRE(!memcmp(message.data, data + CM_HEADER_SIZE, message.size));
	REQUIRE(!message.data_too_long || cm_message_objection(&message));
	check_round_trip(&message);
	return 0;
}
