// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/fault.h"

const char *fault_describe(enum fault fault)
{
	static const char *const texts[FAULTS] = {
		[FAULT_WRITE_KEY] = "the peer wrote with a key that is unknown here, or freed",
		[FAULT_WRITE_ZONE] = "the peer wrote with the key of another PZ or EP",
		[FAULT_WRITE_RIGHTS] =
			"the peer wrote to memory that lacks the remote write privilege",
		[FAULT_WRITE_BOUNDS] = "the peer wrote outside the range of its key",
		[FAULT_FETCH_KEY] =
			"the peer's read or atomic had a key that is unknown here, or freed",
		[FAULT_FETCH_ZONE] = "the peer's read or atomic had the key of another PZ or EP",
		[FAULT_FETCH_RIGHTS] =
			"the peer's read or atomic named memory that lacks the privilege",
		[FAULT_FETCH_BOUNDS] = "the peer's read or atomic was outside the range of its key",
		[FAULT_TOO_LONG] = "a message was longer than its receive; post larger receives",
		[FAULT_NO_RECEIVE] = "no receive was posted for a message",
		[FAULT_INVALIDATE] =
			"the peer tried to invalidate a key that is not an RMR's of this EP",
		[FAULT_MISALIGNED] = "the peer's atomic was not on an aligned 64-bit word",
		[FAULT_TOO_MANY_FETCHES] = "the peer had more reads under way than was agreed",
		[FAULT_OFFSET] = "the peer sent a part of a message at the wrong offset",
		[FAULT_RESPONSE] = "the peer sent a response that matches no request",
		[FAULT_SEQUENCE] = "the peer sent a message out of sequence",
		[FAULT_QUEUE] = "the peer sent a message to the wrong queue",
		[FAULT_OPCODE] = "the peer sent an unknown operation",
		[FAULT_MALFORMED] = "the peer sent a frame of the wrong size",
		[FAULT_TAGGED_VERSION] = "the peer sent a tagged frame of an unknown DDP version",
		[FAULT_UNTAGGED_VERSION] =
			"the peer sent an untagged frame of an unknown DDP version",
		[FAULT_RDMAP_VERSION] = "the peer sent a frame of an unknown RDMAP version",
		[FAULT_CRC] = "a frame failed its CRC; suspect the network or an adapter",
		[FAULT_IMMEDIATE] = "the peer's immediate data does not match the write before it",
		[FAULT_NO_RTR] =
			"the peer takes neither an empty write nor an empty read as the sign to begin",
		[FAULT_HANDSHAKE] = "this end could not finish the handshake",
		[FAULT_LOCAL_BUFFER] =
			"a buffer's LMR was freed, or its memory is gone: unmapped, or of a file that is cut short or on a full disk",
		[FAULT_NO_MEMORY] = "out of memory",
		[FAULT_REMOTE_ACCESS] =
			"the peer refused the key, range or rights of an RDMA operation",
		[FAULT_REMOTE_RECEIVE] =
			"the peer had no receive posted, or one that was too short",
		[FAULT_REMOTE_OTHER] = "the peer reported an error; see its log",
		[FAULT_CUT] = "the peer went away without disconnecting; it may have died",
	};

	return texts[fault];
}
