// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/span.h"

bool span_of_work(struct span *span, struct key_cache *keys, const struct pz *pz, unsigned rights,
		  const struct work *work, uint32_t offset, uint32_t length)
{
	span->count = 0;
	for (const DAT_LMR_TRIPLET *segment = work->segments; length; segment++) {
		if (offset >= segment->segment_length) {
			offset -= segment->segment_length;
			continue;
		}

		const uint32_t part = MIN(length, segment->segment_length - offset);

		span->region = segment_region(keys, pz, rights, segment);
		if (!span->region)
			return false;

		char *memory = region_at(span->region, segment->virtual_address + offset);

		if (!region_is_backed(span->region, memory, part,
				      rights & DAT_MEM_PRIV_LOCAL_WRITE_FLAG))
			return false;
		span->parts[span->count++] = (struct iovec){ memory, part };
		length -= part;
		offset = 0;
	}
	return true;
}

void span_gather(const struct span *span, void *to)
{
	for (unsigned i = 0; i < span->count; i++)
		to = mempcpy(to, span->parts[i].iov_base, span->parts[i].iov_len);
}

void span_place(const struct span *span, const void *from, size_t length)
{
	const char *next = from;

	for (unsigned i = 0; i < span->count; i++) {
		const struct iovec *part = &span->parts[i];

		length -= part->iov_len;
		if (length < TAIL_SIZE)
			place(part->iov_base, next, part->iov_len);
		else
			memcpy(part->iov_base, next, part->iov_len);
		next += part->iov_len;
	}
}
