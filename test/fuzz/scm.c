// SPDX-License-Identifier: BSD-2-Clause
/* Any bytes on an scm socket, arriving one by one. */
#include "test/fuzz/cm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t arrived = 0; arrived <= MIN(size, CM_MESSAGE_MAX + 1); arrived++) {
		/* A copy of just that size, so that reading on is a fault. */
		uint8_t *bytes = malloc(MAX(arrived, 1));
		struct cm_message message;

		REQUIRE(bytes);
		memcpy(bytes, data, arrived);

		const enum cm_parsing result = cm_parse_stream(bytes, arrived, &message);

		/* The provider's buffer ends there. */
		REQUIRE(arrived <= CM_MESSAGE_MAX || result == CM_MALFORMED);
		if (result == CM_COMPLETE) {
			REQUIRE(!message.data_too_long && message.op <= CM_REJ_CM);
			REQUIRE(!memcmp(message.data, bytes + arrived - message.size,
					message.size));
			check_round_trip(&message);
		}
		free(bytes);
	}
	return 0;
}
