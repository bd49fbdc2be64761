/* SPDX-License-Identifier: BSD-2-Clause */
/* The ways in which a connection goes wrong. */
#ifndef DAPL_SOFT_FAULT_H
#define DAPL_SOFT_FAULT_H

#include "dapl/soft/keys.h"

enum fault {
	FAULT_NONE,
	/* The peer's access was denied. Each four are in the order of enum denial. */
	FAULT_WRITE_KEY,
	FAULT_WRITE_ZONE,
	FAULT_WRITE_RIGHTS,
	FAULT_WRITE_BOUNDS,
	FAULT_FETCH_KEY,
	FAULT_FETCH_ZONE,
	FAULT_FETCH_RIGHTS,
	FAULT_FETCH_BOUNDS,
	/* The peer asked for something else that cannot be done. */
	FAULT_TOO_LONG,
	FAULT_NO_RECEIVE,
	FAULT_INVALIDATE,
	FAULT_MISALIGNED,
	FAULT_TOO_MANY_FETCHES,
	/* The peer broke the protocol. */
	FAULT_OFFSET,
	FAULT_RESPONSE,
	FAULT_SEQUENCE,
	FAULT_QUEUE,
	FAULT_OPCODE,
	FAULT_MALFORMED,
	FAULT_TAGGED_VERSION,
	FAULT_UNTAGGED_VERSION,
	FAULT_RDMAP_VERSION,
	FAULT_CRC,
	FAULT_IMMEDIATE,
	FAULT_NO_RTR,
	/* This end. */
	FAULT_LOCAL_BUFFER,
	FAULT_NO_MEMORY,
	FAULT_HANDSHAKE,
	/* The peer has reported a fault, or is gone. */
	FAULT_REMOTE_ACCESS,
	FAULT_REMOTE_RECEIVE,
	FAULT_REMOTE_OTHER,
	FAULT_CUT,
	FAULTS,
};

static inline enum fault fault_of_denial(enum denial denial, bool is_write)
{
	return denial ? (is_write ? FAULT_WRITE_KEY : FAULT_FETCH_KEY) + denial - DENIAL_KEY
		      : FAULT_NONE;
}

const char *fault_describe(enum fault fault);

#endif
