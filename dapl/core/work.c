// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/work.h"

#include <stdlib.h>
#include <string.h>

bool queue_would_fit(const struct work_queue *queue, uint32_t depth, uint32_t max_segments)
{
	for (uint32_t at = queue_head(queue); at != queue_tail(queue); at++)
		if (queue_at(queue, at)->count > max_segments)
			return false;
	return queue_count(queue) <= depth;
}

bool queue_reserve(struct work_queue *queue, uint32_t depth, uint32_t max_segments)
{
	struct work_queue grown = {
		.stride = MAX(queue->stride, (uint32_t)work_size(MAX(max_segments, 1))),
		.mask = MAX(queue->mask, power_of_two_at_least(depth) - 1),
	};

	if (grown.stride == queue->stride && grown.mask == queue->mask)
		return true;
	grown.ring = alloc_lines(((size_t)grown.mask + 1) * grown.stride);
	if (!grown.ring)
		return false;
	for (uint32_t at = queue_head(queue); at != queue_tail(queue); at++)
		memcpy(queue_at(&grown, at), queue_at(queue, at), queue->stride);
	free(queue->ring);
	queue->ring = grown.ring;
	queue->stride = grown.stride;
	queue->mask = grown.mask;
	return true;
}

void queue_release(struct work_queue *queue)
{
	free(queue->ring);
	queue->ring = NULL;
}
