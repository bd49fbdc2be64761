/* SPDX-License-Identifier: BSD-2-Clause */
/* iWARP on the wire: MPA (RFC 5044, 6581), DDP (5041) and RDMAP (5040, 7306). All big-endian. */
#ifndef DAPL_SOFT_TCP_WIRE_H
#define DAPL_SOFT_TCP_WIRE_H

#include "dapl/soft/link.h"

#define PACKED __attribute__((packed, may_alias))

/* The request and the reply that start a connection. */
#define MPA_REQUEST_KEY "MPA ID Req Frame"
#define MPA_REPLY_KEY "MPA ID Rep Frame"

enum mpa_flag {
	MPA_MARKERS = 0x80,
	MPA_CRC = 0x40,
	MPA_REJECT = 0x20,
	MPA_ENHANCED = 0x10, /* the private data begins with struct mpa_depths */
};

struct mpa_start {
	char key[16];
	uint8_t flags, revision;
	uint16_t private_data_size;
} PACKED;

/* How many reads an end will take and make, each under two flags. */
struct mpa_depths {
	uint16_t ird, ord;
} PACKED;

enum {
	MPA_REVISION = 2,
	MPA_PRIVATE_DATA_MAX = 512,
	MPA_DEPTH_MASK = 0x3fff,
	MPA_PEER_TO_PEER = 0x8000, /* the initiator's first frame says that it is ready */
	MPA_RTR_WRITE = 0x8000,
	MPA_RTR_READ = 0x4000,
	/*
	 * RFC 7306 leaves its negotiation to others, and there is no field for it. An end that has
	 * it offers to take this many reads. No adapter does, nor can one echo it.
	 */
	MPA_DEPTH_OF_EXTENDED = 0x3da7,
	/*
	 * Such an initiator also takes notices if it offers a read as its RTR. A responder that
	 * does says so by an ORD of this form, with its latest version and whether it has the
	 * larger window.
	 */
	MPA_ORD_OF_VERSIONED = 0x3d00,
	MPA_ORD_VERSION_MASK = 0xfe,
	MPA_ORD_VERSION_SHIFT = 1,
	MPA_ORD_WIDE_WINDOW = 0x01,
	MPA_DEPTH_LEFT_TO_CONSUMER = 0x3fff,
};

/* A frame is a header, a payload, padding to a multiple of four, and a CRC. */
struct frame_start {
	uint16_t length; /* from the next field to the end of the payload */
	uint8_t ddp, rdmap;
} PACKED;

enum {
	DDP_TAGGED = 0x80,
	DDP_LAST = 0x40,
	DDP_VERSION_MASK = 0x03,
	DDP_VERSION = 0x01,
	RDMAP_VERSION_MASK = 0xc0,
	RDMAP_VERSION = 0x40,
	RDMAP_OPCODE_MASK = 0x0f,
};

enum opcode {
	OPCODE_WRITE,
	OPCODE_READ,
	OPCODE_READ_RESPONSE,
	OPCODE_SEND,
	OPCODE_SEND_INVALIDATE,
	OPCODE_SEND_SOLICITED,
	OPCODE_SEND_SOLICITED_INVALIDATE,
	OPCODE_TERMINATE,
	OPCODE_IMMEDIATE,
	OPCODE_IMMEDIATE_SOLICITED,
	OPCODE_ATOMIC,
	OPCODE_ATOMIC_RESPONSE,
	OPCODES,
};

/* Untagged messages are numbered from 1 in each of these. */
enum ddp_queue {
	QUEUE_SEND,
	QUEUE_FETCH,
	QUEUE_TERMINATE,
	QUEUE_ATOMIC_RESPONSE,
	QUEUES,
	QUEUE_NONE = QUEUES, /* tagged */
};

struct tagged_header {
	struct frame_start start;
	uint32_t stag;
	uint64_t address;
} PACKED;

struct untagged_header {
	struct frame_start start;
	uint32_t invalidate_stag;
	uint32_t queue, msn, offset;
} PACKED;

/* These follow an untagged header. */
struct read_body {
	uint32_t sink_stag;
	uint64_t sink_address;
	uint32_t length;
	uint32_t stag;
	uint64_t address;
} PACKED;

/* The eight bytes are ours to define. */
struct immediate_body {
	uint32_t data, written;
} PACKED;

enum atomic_code {
	ATOMIC_FETCH_ADD = 0,
	ATOMIC_COMPARE_SWAP = 2,
	ATOMIC_CODE_MASK = 0xf,
};

struct atomic_body {
	uint32_t code, id, stag;
	uint64_t address, operand, operand_mask, compare, compare_mask;
} PACKED;

struct atomic_response_body {
	uint32_t id;
	uint64_t original;
} PACKED;

/* The header of the frame at fault may follow, from its length on. */
struct terminate_body {
	uint8_t kind; /* the layer, and its type of error */
	uint8_t code;
	uint8_t contents;
	uint8_t reserved;
} PACKED;

#define LENGTH_SIZE sizeof(uint16_t)
#define CRC_SIZE sizeof(uint32_t)
#define TRAILER_MAX (3 + CRC_SIZE)
#define HEADER_MAX (sizeof(struct untagged_header) + sizeof(struct atomic_body))
#define TERMINATE_MAX (sizeof(struct untagged_header) + sizeof(struct terminate_body) + HEADER_MAX)
/* The most that keeps any frame within RFC 5044's 64,768 bytes, in whole cache lines. */
#define PAYLOAD_MAX 64704U
/* A notice is an empty write, whose STag is this plus its kind. */
#define NOTICE_STAG 0xda9e0000U

struct msns {
	uint32_t finished[QUEUES];
};

static inline size_t padding_after(size_t size)
{
	return -size % sizeof(uint32_t);
}

/* The whole size of the frame that begins with these LENGTH_SIZE bytes. */
static inline size_t frame_size(const uint8_t *frame)
{
	const size_t size = LENGTH_SIZE + (size_t)(frame[0] << 8 | frame[1]);

	return size + padding_after(size) + CRC_SIZE;
}

/* Writes the header, numbered by the msns, which it advances. Returns its size. */
size_t header_encode(uint8_t out[HEADER_MAX], const struct fragment *fragment, struct msns *msns);
/*
 * Reads the header of a frame, of which there must be all or at least an untagged header's worth.
 * A frame without a payload must be whole. A Terminate gives one of FAULT_REMOTE_*.
 */
enum fault header_decode(const uint8_t *frame, size_t available, struct msns *msns,
			 struct fragment *fragment, size_t *header_size);
/* The header of a fragment that has come, but for its reserved fields. Returns its size. */
size_t header_recreate(uint8_t out[HEADER_MAX], const struct fragment *fragment);
/*
 * Writes a Terminate up to its padding, and returns its size; 0 if the fault has none. It quotes
 * what it can from the start of the frame at fault.
 */
size_t terminate_encode(uint8_t out[TERMINATE_MAX], enum fault fault, const uint8_t *culprit,
			size_t culprit_size);

static inline void notice_decode(struct fragment *fragment)
{
	if (!fragment->length && fragment->verb == VERB_WRITE &&
	    fragment->key - NOTICE_STAG < NOTICES)
		*fragment = notice_of(fragment->key - NOTICE_STAG, fragment->address);
}

/* For a frame with this size and CRC so far. The first returns the trailer's size. */
size_t trailer_encode(uint8_t out[TRAILER_MAX], size_t size, bool with_crc, uint32_t crc);
bool trailer_matches(const uint8_t *trailer, size_t size, uint32_t crc);

#endif
