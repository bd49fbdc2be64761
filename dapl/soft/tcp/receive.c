// SPDX-License-Identifier: BSD-2-Clause
/*
 * From the socket to fragments. Small frames come many at a time into the IA's buffer. A frame
 * that is not all there is opened, and the rest of its payload then goes straight to its place,
 * but for the tail, which lands last. With a CRC everything goes through the buffer: the sum must
 * be of the bytes that came, and anyone may store to their place meanwhile.
 */
#include <errno.h>

#include "dapl/soft/tcp/crc32c.h"
#include "dapl/soft/tcp/stream.h"

/* Enough to finish a frame and to open the next, with little of its payload. */
#define BULK_LOOKAHEAD ((size_t)128)
#define BULK_MIN (16U << 10)

enum {
	READS_PER_TURN = 32
};

static bool header_is_sound(struct stream *stream, const uint8_t *frame, size_t available,
			    struct fragment *fragment, size_t *header_size)
{
	const enum fault fault =
		header_decode(frame, available, &stream->received, fragment, header_size);

	if (likely(!fault)) {
		if (stream->link.flow.paced)
			notice_decode(fragment);
		return true;
	}
	if (fault >= FAULT_REMOTE_ACCESS) {
		link_hear_refusal(&stream->link, fault);
		return false;
	}
	/* No more is parsed, so the carry is free. */
	stream->quoted = MIN(available, HEADER_MAX);
	memcpy(stream->carry, frame, stream->quoted);
	link_refuse(&stream->link, fault, NULL);
	return false;
}

/* The bytes end a frame of this size, up to its padding, and are followed by its trailer. */
static bool crc_is_sound(struct stream *stream, uint32_t crc, const uint8_t *bytes, size_t count,
			 size_t size)
{
	if (!stream->with_crc || trailer_matches(bytes + count, size, crc32c(crc, bytes, count)))
		return true;
	link_refuse(&stream->link, FAULT_CRC, NULL);
	return false;
}

static uint32_t body_left(const struct open_frame *open)
{
	return open->size ? open->fragment.length - TAIL_SIZE - open->placed : 0;
}

/* These take what they can of the bytes, and return how many; 0 if they need more. */
static size_t parse_new_frame(struct stream *stream, const uint8_t *bytes, size_t available)
{
	struct open_frame *open = &stream->open;
	size_t header_size;

	if (available < LENGTH_SIZE)
		return 0;

	const size_t size = frame_size(bytes);

	if (size <= available) {
		const size_t covered = size - CRC_SIZE;

		if (crc_is_sound(stream, 0, bytes, covered, covered) &&
		    header_is_sound(stream, bytes, available, &open->fragment, &header_size) &&
		    inbound_deliver(&stream->link, &open->fragment, bytes + header_size))
			stream->awaiting_rtr = false;
		stream->expects_bulk = size >= BULK_MIN;
		return size;
	}
	if (size <= CARRY_SIZE || available < sizeof(struct untagged_header))
		return 0;
	if (!header_is_sound(stream, bytes, available, &open->fragment, &header_size) ||
	    !inbound_begin(&stream->link, &open->fragment))
		return available;
	open->size = header_size + open->fragment.length;
	open->placed = 0;
	open->crc = stream->with_crc ? crc32c(0, bytes, header_size) : 0;
	stream->expects_bulk = size >= BULK_MIN || (stream->expects_bulk && open->fragment.last);
	return header_size;
}

static size_t parse_body(struct stream *stream, const uint8_t *bytes, size_t available)
{
	struct open_frame *open = &stream->open;
	const uint32_t count = (uint32_t)MIN(available, body_left(open));
	struct span span;

	if (inbound_locate(&stream->link, &open->fragment, open->placed, count, &span))
		span_place(&span, bytes, count);
	if (stream->with_crc)
		open->crc = crc32c(open->crc, bytes, count);
	open->placed += count;
	return count;
}

static size_t parse_tail(struct stream *stream, const uint8_t *bytes, size_t available)
{
	struct open_frame *open = &stream->open;
	const size_t size = TAIL_SIZE + padding_after(open->size) + CRC_SIZE;

	if (available < size)
		return 0;
	if (crc_is_sound(stream, open->crc, bytes, TAIL_SIZE, open->size) &&
	    inbound_end(&stream->link, &open->fragment, bytes, TAIL_SIZE))
		stream->awaiting_rtr = false;
	open->size = 0;
	return size;
}

static void parse(struct stream *stream, const uint8_t *bytes, size_t available)
{
	size_t taken = 1;

	for (; available && taken; bytes += taken, available -= taken) {
		if (unlikely(stream->link.fault))
			return;
		if (!stream->open.size)
			taken = parse_new_frame(stream, bytes, available);
		else if (body_left(&stream->open))
			taken = parse_body(stream, bytes, available);
		else
			taken = parse_tail(stream, bytes, available);
	}
	if (unlikely(stream->link.fault))
		return;
	stream->carried = available;
	if (available)
		memcpy(stream->carry, bytes, available);
}

static size_t buffered_size(const struct stream *stream)
{
	if (!stream->expects_bulk)
		return INPUT_SIZE;
	return stream->with_crc ? BULK_INPUT_SIZE : BULK_LOOKAHEAD;
}

/* These return the bytes read, or -1 with errno; *drained tells that there were no more. */
static ssize_t read_buffered(struct stream *stream, bool *drained)
{
	uint8_t *input = engine_tcp_buffers(stream->link.engine)->input + CARRY_SIZE;
	const size_t size = buffered_size(stream);
	const ssize_t count = socket_receive(stream_fd(stream), input, size, 0);

	if (count <= 0)
		return count;
	*drained = (size_t)count < size;
	if (stream->carried)
		memcpy(input - stream->carried, stream->carry, stream->carried);
	parse(stream, input - stream->carried, stream->carried + (size_t)count);
	return count;
}

static ssize_t read_in_place(struct stream *stream, bool *drained)
{
	uint8_t *input = engine_tcp_buffers(stream->link.engine)->input;
	struct open_frame *open = &stream->open;
	const uint32_t body = body_left(open);
	const size_t lookahead = buffered_size(stream);
	struct span span;

	if (!inbound_locate(&stream->link, &open->fragment, open->placed, body, &span)) {
		errno = EAGAIN;
		return -1;
	}
	span.parts[span.count] = (struct iovec){ input, lookahead };

	struct msghdr message = { .msg_iov = span.parts, .msg_iovlen = span.count + 1 };
	const ssize_t count = socket_receive_message(stream_fd(stream), &message);

	if (count <= 0)
		return count;

	const uint32_t placed = (uint32_t)MIN((size_t)count, body);

	*drained = (size_t)count < body + lookahead;
	open->placed += placed;
	parse(stream, input, (size_t)count - placed);
	return count;
}

bool stream_read(struct stream *stream)
{
	bool came = false, drained = false;

	for (int reads = 0; reads < READS_PER_TURN && !drained && stream_wants_input(stream);
	     reads++) {
		const ssize_t count = body_left(&stream->open) && !stream->with_crc
					      ? read_in_place(stream, &drained)
					      : read_buffered(stream, &drained);

		if (count < 0 && errno == EAGAIN)
			break;
		if (count < 0)
			stream_note_error(stream, errno);
		stream->input_ended = count <= 0;
		came = true;
	}
	if (came) {
		engine_note_traffic(&stream->link);
		outbound_respond(&stream->link);
	}
	return came;
}
