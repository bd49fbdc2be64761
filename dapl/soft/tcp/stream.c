// SPDX-License-Identifier: BSD-2-Clause
/* An established stream: what it waits for, and how it ends. */
#include "dapl/soft/tcp/stream.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>

/* MPA has the initiator send first. One that has no such rule has settled in by now. */
#define GAG_TIME (200 * MILLISECONDS)
#define PROBE_INTERVAL (500 * MILLISECONDS)

bool tcp_ia_init(struct tcp_ia *shared)
{
	list_init(&shared->lingering);
	shared->batch = batch_new();
	shared->input = malloc(CARRY_SIZE + INPUT_SIZE);
	return shared->batch && shared->input;
}

void tcp_ia_fini(struct soft_ia *sia)
{
	streams_finish_lingering(sia);
	free(sia->tcp.batch);
	free(sia->tcp.input);
}

void stream_note_error(struct stream *stream, int error)
{
	if (error == EFAULT && stream->link.ep)
		link_fail(&stream->link, FAULT_LOCAL_BUFFER);
	/* EPIPE is a reset that came after the peer's orderly close. */
	if (!stream->error && error != EPIPE)
		stream->error = error;
	stream->output_ended = true;
	stream->blocked = false;
}

static void describe_end(const struct stream *stream, enum ep_input *input, const char **reason)
{
	const bool is_cut = stream->input_ended && (stream->carried || stream->open.size);

	/* When both ends disconnect, an adapter that has closed answers our marker with a reset. */
	const bool crossed = stream->error == ECONNRESET && stream->link.draining &&
			     !queue_count(&stream->link.ep->requests);

	*input = (stream->error && !crossed) || is_cut ? EP_FAILED : EP_CLOSED;
	*reason = NULL;
	if (stream->error && stream->error != ECONNRESET)
		*reason = failure_describe(DAT_DTO_ERR_TRANSPORT);
	else if (*input == EP_FAILED)
		*reason = fault_describe(FAULT_CUT);
}

/* The last thing that a caller does with the stream. One that is draining still sends the rest. */
static void conclude(struct stream *stream)
{
	struct link *link = &stream->link;
	const char *reason;
	enum ep_input input;

	stream_update(stream);
	if (likely(!stream->input_ended) || (link->draining && stream->blocked))
		return;
	progress_forget(&link->sia->progress, link);
	describe_end(stream, &input, &reason);
	if (input == EP_CLOSED)
		outbound_waive_receipts(link);
	link_end(link, input, reason);
}

void stream_abandon(struct stream *stream, int error)
{
	stream_note_error(stream, error);
	stream->input_ended = true;
	conclude(stream);
}

static bool receive(struct link *link)
{
	struct stream *stream = stream_of(link);
	const bool came = stream_read(stream);

	conclude(stream);
	return came;
}

static void stream_ready(struct watch *watch, uint32_t events)
{
	struct stream *stream = stream_watched(watch);

	if (stream->blocked && (events & (EPOLLOUT | EPOLLERR | EPOLLHUP))) {
		stream->blocked = false;
		stream->link.sia->progress.idleness = 0;
		stream_transmit(&stream->link);
	}
	if (!(events & ~(uint32_t)EPOLLOUT)) {
		conclude(stream);
		return;
	}
	if (inbound_is_full(&stream->link) && (events & (EPOLLRDHUP | EPOLLERR | EPOLLHUP)) &&
	    !stream->hung_up) {
		const char *reason;
		enum ep_input input;

		stream->hung_up = true;
		if (events & EPOLLERR)
			stream_note_error(stream, socket_get(watch->fd, SOL_SOCKET, SO_ERROR));
		describe_end(stream, &input, &reason);
		link_end_after_grace(&stream->link, input, reason);
	}
	receive(&stream->link);
}

/* A peer's close waits behind the data that we are not reading. Its kernel answers this. */
static void probe(struct timer *timer)
{
	struct stream *stream = container_of(timer, struct stream, timer);

	if (inbound_is_full(&stream->link) && !stream->blocked &&
	    stream->link.cursor.stage == STAGE_BETWEEN)
		stream_send_empty_write(stream);
	stream_update(stream);
}

static int watch_traffic(struct stream *stream)
{
	uint32_t events = stream->blocked ? EPOLLOUT : 0;

	if (likely(stream_wants_input(stream))) {
		events |= EPOLLIN;
	} else if (!stream->input_ended && !stream->link.fault && !stream->hung_up) {
		events |= EPOLLRDHUP;
		if (!timer_running(&stream->timer))
			timer_start(&stream_ia(stream)->timers, &stream->timer, PROBE_INTERVAL,
				    probe);
	}
	if (likely(events == stream->socket.events && stream->socket.watch.ready == stream_ready))
		return 0;
	return socket_watch(&stream->socket, &stream->link.sia->progress.traffic, events,
			    stream_ready);
}

void stream_update(struct stream *stream)
{
	if (watch_traffic(stream))
		link_fail(&stream->link, FAULT_NO_MEMORY);
}

static void resume(struct link *link)
{
	stream_update(stream_of(link));
}

/* Setting this again sends what is waiting. */
static void uncork(struct link *link)
{
	socket_set(stream_fd(stream_of(link)), IPPROTO_TCP, TCP_NODELAY, true);
}

static void finish(struct link *link)
{
	stream_of(link)->finishing = true;
}

static void ungag(struct timer *timer)
{
	struct stream *stream = container_of(timer, struct stream, timer);

	stream->gagged = false;
	stream_transmit(&stream->link);
}

/* An adapter wants each frame within one TCP segment. A peer like us does not care. */
static uint32_t largest_payload(const struct stream *stream)
{
	enum {
		SEGMENT_MIN = 536
	};
	const int segment = socket_get(stream_fd(stream), IPPROTO_TCP, TCP_MAXSEG);
	const size_t room =
		(size_t)MAX(segment, SEGMENT_MIN) - sizeof(struct untagged_header) - CRC_SIZE;

	return stream->link.extended ? PAYLOAD_MAX : MIN((uint32_t)room & ~3U, PAYLOAD_MAX);
}

int stream_start(struct stream *stream)
{
	stream->established = true;
	stream->carried = 0;
	stream->payload_max = largest_payload(stream);
	silence_guard_traffic(stream);
	if (stream->gagged)
		timer_start(&stream_ia(stream)->timers, &stream->timer, GAG_TIME, ungag);
	return watch_traffic(stream);
}

static const struct link_ops stream_ops = {
	.transmit = stream_transmit,
	.uncork = uncork,
	.receive = receive,
	.resume = resume,
	.finish = finish,
	.accept = stream_accept,
	.reject = stream_reject,
	.close = stream_close,
};

struct stream *stream_new(struct soft_ia *sia, int fd)
{
	struct stream *stream = fd < 0 ? NULL : calloc(1, sizeof(*stream));

	if (!stream) {
		fd_close(&fd);
		return NULL;
	}
	link_init(&stream->link, &stream_ops, sia);
	stream->socket.watch.fd = fd;
	socket_set(fd, IPPROTO_TCP, TCP_NODELAY, true);
	silence_guard_handshake(stream);
	return stream;
}

void stream_free(struct stream *stream)
{
	pending_leave(&stream->pending);
	timer_stop(&stream_ia(stream)->timers, &stream->timer);
	timer_stop(&stream_ia(stream)->timers, &stream->watchdog);
	list_remove(&stream->lingering);
	socket_close(&stream->socket);
	free(stream->spill.bytes);
	free(stream);
}
