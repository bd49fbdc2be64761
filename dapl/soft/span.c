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

		if (!region_is_backed(keys, span->region, memory, part,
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

void span_gather_in_place(const struct span *span, char *to, size_t length)
{
	const size_t tail_size = MIN(length, TAIL_SIZE);
	size_t body_left = length - tail_size, gathered = 0;
	char tail[TAIL_SIZE];

	for (unsigned i = 0; i < span->count; i++) {
		const struct iovec *part = &span->parts[i];
		const size_t body = MIN(part->iov_len, body_left);

		to = mempcpy(to, part->iov_base, body);
		memcpy(tail + gathered, (char *)part->iov_base + body, part->iov_len - body);
		body_left -= body;
		gathered += part->iov_len - body;
	}
	place(to, tail, gathered);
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
