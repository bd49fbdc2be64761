// SPDX-License-Identifier: BSD-2-Clause
/* Framing the link's fragments, and sending many of them with each system call. */
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "dapl/soft/tcp/crc32c.h"
#include "dapl/soft/tcp/stream.h"

/* Up to here, a copy is cheaper than a part of its own. */
#define GATHER_MAX 2048U
#define FRAME_MAX (HEADER_MAX + PAYLOAD_MAX + TRAILER_MAX)
/* What the socket does not take is framed again, and with a CRC that costs. */
#define BATCH_SIZE ((size_t)2 << 20)
#define BATCH_SIZE_WITH_CRC ((size_t)256 << 10)

enum {
	SEGMENT_MIN = 536,
	BATCHES_PER_TURN = 2,
	BATCH_FRAMES = 512,
	BATCH_PARTS = 512,
	BATCH_OWN_BYTES = 320 << 10,
};

/* The state of the output after one frame. */
struct mark {
	size_t end;
	struct cursor cursor;
	struct msns msns;
};

struct batch {
	size_t size, own_size;
	unsigned frames, part_count;
	struct mark marks[BATCH_FRAMES];
	struct iovec parts[BATCH_PARTS];
	uint8_t own[BATCH_OWN_BYTES]; /* headers, trailers and copies */
};

struct batch *batch_new(void)
{
	return malloc(sizeof(struct batch));
}

static void batch_add(struct batch *batch, void *bytes, size_t size)
{
	struct iovec *next = &batch->parts[batch->part_count];

	batch->size += size;
	if (batch->part_count && (char *)next[-1].iov_base + next[-1].iov_len == bytes) {
		next[-1].iov_len += size;
	} else {
		*next = (struct iovec){ bytes, size };
		batch->part_count++;
	}
}

static void batch_add_own(struct batch *batch, size_t size)
{
	batch_add(batch, batch->own + batch->own_size, size);
	batch->own_size += size;
}

static void batch_add_frame(struct batch *batch, const struct fragment *fragment,
			    const struct span *payload, struct msns *msns, bool with_crc)
{
	uint8_t *header = batch->own + batch->own_size;
	const size_t header_size = header_encode(header, fragment, msns);
	/* Memory that a peer reads may change at any time, between its CRC and its sending too. */
	const bool copies = fragment->length <= GATHER_MAX ||
			    (with_crc && fragment->verb == VERB_READ_RESPONSE);
	const size_t own_size = header_size + (copies ? fragment->length : 0);

	if (copies)
		span_gather(payload, header + header_size);
	batch_add_own(batch, own_size);

	uint32_t crc = with_crc ? crc32c(0, header, own_size) : 0;

	for (unsigned i = 0; !copies && i < payload->count; i++) {
		const struct iovec *part = &payload->parts[i];

		batch_add(batch, part->iov_base, part->iov_len);
		if (with_crc)
			crc = crc32c(crc, part->iov_base, part->iov_len);
	}
	batch_add_own(batch, trailer_encode(batch->own + batch->own_size,
					    header_size + fragment->length, with_crc, crc));
}

static bool batch_has_room(const struct batch *batch, bool with_crc)
{
	return batch->size < (with_crc ? BATCH_SIZE_WITH_CRC : BATCH_SIZE) &&
	       batch->frames < BATCH_FRAMES &&
	       batch->part_count + SEGMENTS_MAX + 2 <= BATCH_PARTS &&
	       batch->own_size + FRAME_MAX <= BATCH_OWN_BYTES;
}

/* Runs the mark ahead of the stream. True if the batch is full, so that more may follow. */
static bool batch_fill(struct batch *batch, struct stream *stream, struct mark *ahead)
{
	struct fragment fragment;
	struct span payload;

	batch->size = 0;
	batch->own_size = 0;
	batch->frames = 0;
	batch->part_count = 0;
	while (outbound_next(&stream->link, &ahead->cursor, stream->payload_max, &fragment,
			     &payload)) {
		batch_add_frame(batch, &fragment, &payload, &ahead->msns, stream->with_crc);
		ahead->end = batch->size;
		batch->marks[batch->frames++] = *ahead;
		if (!batch_has_room(batch, stream->with_crc))
			return true;
	}
	return false;
}

/* Turns the result of a send into the bytes that went. */
static size_t bytes_sent(struct stream *stream, ssize_t result, size_t size)
{
	if (unlikely(!timer_running(&stream->watchdog)) && stream->link.ep)
		silence_start_watchdog(stream);
	if (result < 0 && errno != EAGAIN && errno != ENOBUFS && errno != ENOMEM)
		stream_note_error(stream, errno);
	else
		stream->blocked = (size_t)result != size;
	return (size_t)MAX(result, 0);
}

static size_t batch_send(struct batch *batch, struct stream *stream)
{
	const struct msghdr message = { .msg_iov = batch->parts, .msg_iovlen = batch->part_count };

	if (!batch->size)
		return 0;
	return bytes_sent(stream,
			  batch->part_count == 1
				  ? socket_send(stream_fd(stream), batch->own, batch->size,
						stream->more_follows ? MSG_MORE : 0)
				  : socket_send_message(stream_fd(stream), &message),
			  batch->size);
}

/* Makes room at the end of the spill. Without memory the stream cannot go on. */
static uint8_t *spill_extend(struct stream *stream, size_t size)
{
	struct spill *spill = &stream->spill;
	struct reserve *reserve = &stream->link.sia->reserve;
	uint8_t *bytes = reserve_alloc(reserve, spill->size + size);

	if (!bytes) {
		stream_note_error(stream, ENOMEM);
		if (stream->link.ep)
			link_fail(&stream->link, FAULT_NO_MEMORY);
		return NULL;
	}
	if (spill->size)
		memcpy(bytes, spill->bytes, spill->size);
	reserve_free(reserve, spill->bytes);
	spill->bytes = bytes;
	spill->size += size;
	return bytes + spill->size - size;
}

static void spill_from_batch(struct stream *stream, const struct batch *batch, size_t skip,
			     size_t size)
{
	uint8_t *to = spill_extend(stream, size);

	for (const struct iovec *part = batch->parts; to && size; part++) {
		const size_t skipped = MIN(skip, part->iov_len);
		const size_t taken = MIN(size, part->iov_len - skipped);

		to = mempcpy(to, (const char *)part->iov_base + skipped, taken);
		skip -= skipped;
		size -= taken;
	}
}

bool stream_flush(struct stream *stream)
{
	struct spill *spill = &stream->spill;
	const size_t size = spill->size - spill->done;

	if (stream->output_ended)
		return !size;
	if (size)
		spill->done += bytes_sent(
			stream, socket_send(stream_fd(stream), spill->bytes + spill->done, size, 0),
			size);
	if (spill->done != spill->size)
		return false;
	reserve_free(&stream->link.sia->reserve, spill->bytes);
	*spill = (struct spill){ 0 };
	return true;
}

static void advance_to(struct stream *stream, const struct mark *mark)
{
	stream->link.cursor = mark->cursor;
	stream->sent = mark->msns;
}

/* Keeps the frames that went, and the rest of one that went in part. The others are dropped. */
static void keep_what_went(struct stream *stream, const struct batch *batch, size_t sent)
{
	const struct mark *mark = batch->marks;
	size_t whole = 0;

	for (; mark->end <= sent; mark++)
		whole = mark->end;
	if (whole) {
		advance_to(stream, mark - 1);
		outbound_sent(&stream->link);
	}
	if (sent != whole) {
		spill_from_batch(stream, batch, sent, mark->end - sent);
		advance_to(stream, mark);
	}
}

void stream_fit_frames(struct stream *stream)
{
	stream->payload_max = PAYLOAD_MAX;
	if (stream->link.peer.takes_large_frames)
		return;

	const int segment = socket_get(stream_fd(stream), IPPROTO_TCP, TCP_MAXSEG);
	const size_t room =
		(size_t)MAX(segment, SEGMENT_MIN) - sizeof(struct untagged_header) - CRC_SIZE;

	stream->payload_max = MIN((uint32_t)room & ~3U, PAYLOAD_MAX);
}

static void send_batches(struct stream *stream)
{
	struct batch *batch = engine_tcp_buffers(stream->link.engine)->batch;

	for (size_t total = 0; total < BATCHES_PER_TURN * BATCH_SIZE; total += batch->size) {
		struct mark ahead = { 0, stream->link.cursor, stream->sent };
		const bool more = batch_fill(batch, stream, &ahead);
		const size_t sent = batch_send(batch, stream);

		if (batch->size > SEGMENT_MIN)
			stream_fit_frames(stream);
		if (sent != batch->size) {
			keep_what_went(stream, batch, sent);
			return;
		}
		advance_to(stream, &ahead);
		outbound_sent(&stream->link);

		/* Having sent these may make a drain's end due, or the refusal of a response. */
		const bool is_done =
			stream->link.life.state == LIFE_OPEN && !outbound_owes(&stream->link);

		if (!more && likely(is_done || !ahead.end))
			return;
	}
	stream->blocked = true;
}

void stream_transmit(struct link *link)
{
	struct stream *stream = stream_of(link);

	if (!stream->blocked && !stream->awaiting_rtr && !stream->output_ended) {
		if (unlikely(stream->spill.size) && stream_flush(stream))
			outbound_sent(link);
		if (likely(!stream->spill.size))
			send_batches(stream);
		if (unlikely(stream->finishing) && !stream->blocked) {
			shutdown(stream_fd(stream), SHUT_WR);
			stream->output_ended = true;
		}
	}
	stream_update(stream);
}

/*
 * While the caller has completions left to collect, the requests of a burst share system calls too.
 */
bool stream_transmit_or_cork(struct link *link, uint32_t length, unsigned polls, int64_t gap)
{
	struct stream *stream = stream_of(link);
	const struct work_queue *requests = &link->ep->requests;
	const bool corks = burst_add(&stream->burst, length, polls, gap);

	stream->has_deferred = corks && evd_count(requests->evd) && queue_is_open(requests);
	stream->more_follows = corks;
	if (!stream->has_deferred)
		stream_transmit(link);
	stream->more_follows = false;
	return corks;
}

bool stream_uncork(struct link *link, enum uncork_reason reason, unsigned polls)
{
	struct stream *stream = stream_of(link);

	if (reason == UNCORK_POLLED && !stream->has_deferred && burst_survives_poll(polls))
		return false;
	if (stream->has_deferred && reason != UNCORK_CLOSING)
		stream_transmit(link);
	stream->has_deferred = false;
	/* Setting this again sends what is waiting. */
	socket_set(stream_fd(stream), IPPROTO_TCP, TCP_NODELAY, true);
	burst_end(&stream->burst, reason == UNCORK_ABANDONED);
	return true;
}

static void send_own_frame(struct stream *stream, uint8_t *frame, size_t size)
{
	if (!size || stream->output_ended)
		return;
	size += trailer_encode(frame + size, size, stream->with_crc, crc32c(0, frame, size));

	uint8_t *to = spill_extend(stream, size);

	if (to) {
		memcpy(to, frame, size);
		stream_flush(stream);
	}
}

void stream_send_own(struct stream *stream, struct fragment fragment)
{
	uint8_t frame[HEADER_MAX + TRAILER_MAX];

	send_own_frame(stream, frame, header_encode(frame, &fragment, &stream->sent));
}

void stream_send_terminate(struct stream *stream)
{
	const struct link *link = &stream->link;
	uint8_t frame[TERMINATE_MAX + TRAILER_MAX], header[HEADER_MAX];
	const uint8_t *culprit = link->has_culprit ? header : stream->carry;
	const size_t size =
		link->has_culprit ? header_recreate(header, &link->culprit) : stream->quoted;

	send_own_frame(stream, frame, terminate_encode(frame, link->fault, culprit, size));
}
