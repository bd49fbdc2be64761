/* SPDX-License-Identifier: BSD-2-Clause */
/* Stretches of registered memory, and copies to and from them. */
#ifndef DAPL_SOFT_SPAN_H
#define DAPL_SOFT_SPAN_H

#include <string.h>
#include <sys/uio.h>

#include "dapl/soft/keys.h"

/* Receivers spin on a flag in this many last bytes of a message, and clear it at once. */
#define TAIL_SIZE 8U

struct span {
	unsigned count;
	struct region *region; /* of the last part, where that is registered memory */
	struct iovec parts[SEGMENTS_MAX + 1]; /* the last is for a reader's own buffer */
};

static inline void span_set(struct span *span, void *memory, size_t length)
{
	span->count = length != 0;
	span->parts[0] = (struct iovec){ memory, length };
}

/* For a stretch that has been checked. False if it has lost its memory. */
static inline bool span_of_region(struct span *span, struct key_cache *keys, struct region *region,
				  uint64_t address, uint32_t length, bool for_writing)
{
	char *memory = region_at(region, address);

	span->region = region;
	span_set(span, memory, length);
	return region_is_backed(keys, region, memory, length, for_writing);
}

/* Finds a stretch of a work's buffer. False if a segment on the way has lost its key or memory. */
bool span_of_work(struct span *span, struct key_cache *keys, const struct pz *pz, unsigned rights,
		  const struct work *work, uint32_t offset, uint32_t length);
void span_gather(const struct span *span, void *to);
/* These copy in the manner of place(): out of a span of that length, and into one. */
void span_gather_in_place(const struct span *span, char *to, size_t length);
void span_place(const struct span *span, const void *from, size_t length);

/* Told of a bound on the length, GCC would use rep movs, which is slow to start. */
static ALWAYS_INLINE void copy_bytes(void *to, const void *from, size_t length)
{
	__asm__("" : "+r"(length));
	memcpy(to, from, length);
}

#ifdef __SANITIZE_THREAD__
/* TSan knows no fences. It is told of a release on each byte that may be a flag... */
static inline void release_tail(char *tail, size_t size)
{
	for (size_t i = 0; i < size; i++)
		tsan_release(tail + i);
}

/* ...and not of the store, which the receiver's acquiring load is meant to race with. */
#define UNSEEN_BY_TSAN __attribute__((no_sanitize_thread, noinline, unused))
#else
#define release_tail(tail, size) atomic_thread_fence(memory_order_release)
#define UNSEEN_BY_TSAN ALWAYS_INLINE
#endif

/* memcpy() may store a byte twice. This is one store. */
#define STORE_ONCE(type, to, from)                                                     \
	do {                                                                           \
		typedef __typeof__(type) __attribute__((aligned(1), may_alias)) loose; \
		const type value_ = *(const loose *)(from);                            \
		release_tail(to, sizeof(type));                                        \
		*(volatile loose *)(to) = value_;                                      \
	} while (0)

/* Copies so that the tail becomes visible after all that precedes it, and is stored once. */
static UNSEEN_BY_TSAN void place(char *to, const char *from, size_t length)
{
	if (likely(length >= TAIL_SIZE)) {
		const size_t body = length - TAIL_SIZE;

		if (body)
			copy_bytes(to, from, body);
		STORE_ONCE(uint64_t, to + body, from + body);
		return;
	}
	if (length & 1)
		STORE_ONCE(uint8_t, to, from);
	if (length & 2)
		STORE_ONCE(uint16_t, to + (length & 1), from + (length & 1));
	if (length & 4)
		STORE_ONCE(uint32_t, to + (length & 3), from + (length & 3));
}

#endif
