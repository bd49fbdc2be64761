/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The memory that the two ends of a link share: for each, a ring of cells that it writes and the
 * other reads, a ring of payloads beside that, and what it tells the other of itself.
 */
#ifndef DAPL_SOFT_SHM_SEGMENT_H
#define DAPL_SOFT_SHM_SEGMENT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#include "dapl/os/files.h"

enum {
	CELLS = 256,
	CELL_BODY = 40,
	DATA_SIZE = 512 << 10,
	DATA_SIZE_FIRST = 16 << 10, /* the part of that which is in use at first */
	/* Small enough for the two ends to copy one message at the same time. */
	CHUNK = 32 << 10,
	GRANTS = 64,
	GRANT_WAYS = 4, /* the slots that one key may have */
	LINE = 64,
	/* Processors fetch lines in pairs. */
	APART = 2 * LINE,
};

enum cell_flag {
	CELL_LAST = 1,
	CELL_SOLICITED = 2,
	CELL_INVALIDATES = 4,
	CELL_RENDEZVOUS = 8, /* the body holds a descriptor in place of the payload */
};

/* A fragment. Its payload is in the body if it fits, and else in the ring of data. */
struct cell {
	_Atomic uint32_t stamp; /* written last: the cell's number, counted from 1 */
	uint8_t verb, flags;
	uint16_t length;
	uint32_t acted; /* the low half of the sender's, so a receipt rides on any traffic */
	uint32_t key;
	uint64_t address;
	union {
		uint8_t body[CELL_BODY]; /* or the particulars of a fragment that has no payload */
		uint32_t position;	 /* in the ring of data */
	};
};

/* What a key opens. It is valid while the key stays in its slot. */
struct grant {
	uint64_t rights, base, length;
	uint64_t memory;      /* for a cross-memory call */
	struct source source; /* for a mapping */
};

/* Where the payload of a rendezvous is. */
struct descriptor {
	uint64_t memory;
	char tail[8];
	uint32_t key, length;
};

/* In order. The sender sets OPEN and the three about its push, and the receiver the others. */
enum rendezvous_state {
	RENDEZVOUS_OPEN,
	RENDEZVOUS_INVITED,
	RENDEZVOUS_PUSHING,
	RENDEZVOUS_PUSHED,
	RENDEZVOUS_NOT_PUSHED,
	RENDEZVOUS_TAKEN,
	RENDEZVOUS_DECLINED,
};

/* The one rendezvous that an end may have open. */
struct rendezvous {
	_Atomic uint32_t state;
	_Atomic uint32_t key; /* of the payload; 0 once it is withdrawn */
	uint32_t landing_key;
	struct iovec landing;
};

/* What an end wants a signal for. */
enum interest {
	INTEREST_INPUT = 1,
	INTEREST_ROOM = 2,
	INTEREST_WHILE_POLLING = 4, /* it is awake, so it will take its share of a large copy */
	INTEREST_RECEIPTS = 8,
};

struct end {
	/* Seldom written. The peer clears the interest when it signals. */
	_Alignas(APART) _Atomic uint32_t interest;
	_Atomic uint32_t unfenced; /* it looks at the peer's interest without a fence */
	_Atomic uint32_t closed, fault;
	_Atomic uint32_t window; /* at the start */
	_Atomic uint32_t
		goodbye_cell;	    /* the number of the next cell at a close or an exit, from 1 */
	_Atomic uint64_t completed; /* by then */
	_Atomic uint64_t canary;    /* see direct.c */
	_Atomic uint32_t version;   /* the latest enum wire_version that it knows */
	_Atomic uint32_t takes_rendezvous;
	_Atomic uint32_t places_tails; /* so a direct write leaves its tail to the ring */
	_Atomic uint32_t offers_mappings;
	_Atomic uint64_t doorbell;	      /* of its engine */
	struct source presence;		      /* see sources.c; set before it offers mappings */
	_Atomic uint32_t reads_out, reads_in; /* of the active end's EP */

	/* How much of the peer's rings it has taken. */
	_Alignas(APART) _Atomic uint32_t cells_taken;
	_Atomic uint32_t data_taken;
	_Atomic uint64_t acted; /* as in struct flow; it outlives a process that is killed */

	_Alignas(APART) _Atomic uint32_t
		copying;	   /* with this key of the peer's, by a cross-memory call */
	_Atomic uint32_t touching; /* the same, through a mapping */
	struct iovec
		reach[2]; /* the kernel reads these here, so the peer can shut them until then */
	_Alignas(APART) struct rendezvous rendezvous;
	_Alignas(APART) _Atomic uint32_t granted[GRANTS]; /* the key in each slot, or 0 */
};

/* The first of each pair is the active end's. Pages that are never touched cost nothing. */
struct segment {
	struct end ends[2];
	_Alignas(4096) struct cell cells[2][CELLS];
	struct grant grants[2][GRANTS];
	uint8_t data[2][DATA_SIZE + CHUNK];
};

static inline uint32_t grant_first_slot(uint32_t key)
{
	return key * GRANT_WAYS % GRANTS;
}

/* GRANTS if the end has not granted that key. */
static inline uint32_t grant_slot(const struct end *end, uint32_t key)
{
	const uint32_t first = grant_first_slot(key);

	for (uint32_t slot = first; key && slot < first + GRANT_WAYS; slot++)
		if (atomic_load_explicit(&end->granted[slot], memory_order_acquire) == key)
			return slot;
	return GRANTS;
}

/* These return NULL with errno set. The first gives memory of a fixed size, and its descriptor. */
void *sealed_create(const char *name, size_t size, int *fd);
struct segment *segment_map(int fd);
void segment_unmap(struct segment *segment);

#endif
