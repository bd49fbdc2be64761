/* SPDX-License-Identifier: BSD-2-Clause */
/* What the fuzzers of scm and ucm share. */
#ifndef TEST_FUZZ_CM_H
#define TEST_FUZZ_CM_H

#include <stdlib.h>
#include <string.h>

#include "dapl/verbs/cm/message.h"
#include "test/fuzz/fuzz.h"

/* Whatever has been parsed can be written again, and then reads the same. */
static inline void check_round_trip(const struct cm_message *message)
{
	uint8_t bytes[CM_MESSAGE_MAX];
	struct cm_message again;

	REQUIRE(message->size <= sizeof(message->data));
	REQUIRE(cm_parse_datagram(bytes, cm_message_encode(message, CM_HEADER_SIZE, bytes),
				  &again));
	REQUIRE(again.op == message->op && again.lid == message->lid && again.qpn == message->qpn);
	REQUIRE(!memcmp(&again.source, &message->source, sizeof(again.source)));
	REQUIRE(!memcmp(&again.destination, &message->destination, sizeof(again.destination)));
	REQUIRE(!memcmp(again.gid, message->gid, sizeof(again.gid)));
	REQUIRE(again.size <= message->size && !memcmp(again.data, message->data, again.size));
}

#endif
