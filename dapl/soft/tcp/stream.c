// SPDX-License-Identifier: BSD-2-Clause
/* An established stream: what it waits for, and how it ends. */
#include "dapl/soft/tcp/stream.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>

bool tcp_buffers_init(struct tcp_buffers *buffers)
{
	buffers->batch = batch_new();
	buffers->input = alloc_lines(CARRY_SIZE + BULK_INPUT_SIZE);
	return buffers->batch && buffers->input;
}

void tcp_buffers_fini(struct tcp_buffers *buffers)
{
	free(buffers->batch);
	free(buffers->input);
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

void stream_reset_at_death(struct stream *stream, bool resets)
{
	stream->resets_at_death = resets;
	setsockopt(stream_fd(stream), SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = resets },
		   sizeof(struct linger));
}

/* Why the end of the input was no orderly one, or NULL. */
static const char *failure_at_end(const struct stream *stream)
{
	const struct link *link = &stream->link;
	/* When both ends disconnect, an adapter that has closed answers our probe with a reset. */
	const bool crossed = !link->peer.closes_in_order && link->life.state != LIFE_OPEN &&
			     !queue_count(&link->ep->requests);

	if (stream->error && stream->error != ECONNRESET)
		return failure_describe(DAT_DTO_ERR_TRANSPORT);
	if (stream->carried || stream->open.size ||
	    (stream->error && !crossed && !life_heard_goodbye(link)))
		return fault_describe(FAULT_CUT);
	return NULL;
}

/*
 * A process that dies with input unread or held sends a reset. So a plain FIN shows that all which
 * it has acknowledged was taken in, though not that it was placed: too little for a write, or for a
 * graceful disconnect.
 */
static bool fin_confirms_sends(const struct stream *stream)
{
	const struct link *link = &stream->link;

	return link->life.state == LIFE_OPEN && !link->life.peer_said_goodbye && !stream->error &&
	       !socket_unacknowledged(stream_fd(stream));
}

/* A peer that takes no notices shuts down its half first, and still gets the rest of a drain. */
static void conclude(struct stream *stream)
{
	struct link *link = &stream->link;

	stream_update(stream);
	if (likely(!stream->input_ended) ||
	    (!link->flow.paced && link->life.state == LIFE_DRAINING && stream->blocked))
		return;
	engine_forget(link);
	if (fin_confirms_sends(stream))
		flow_confirm(link, link->flow.completed);
	life_peer_gone(link, failure_at_end(stream));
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
		engine_note_traffic(&stream->link);
		stream_transmit(&stream->link);
	}
	if (!(events & ~(uint32_t)EPOLLOUT)) {
		conclude(stream);
		return;
	}
	stream->hung_up |= (events & (EPOLLRDHUP | EPOLLERR | EPOLLHUP)) != 0;
	receive(&stream->link);
}

static int watch_traffic(struct stream *stream)
{
	uint32_t events = stream->blocked ? EPOLLOUT : 0;

	if (likely(stream_wants_input(stream)))
		events |= EPOLLIN;
	else if (!stream->input_ended && !stream->link.fault)
		events |= EPOLLRDHUP;
	if (likely(events == stream->link.socket.events &&
		   stream->link.socket.watch.ready == stream_ready))
		return 0;
	return engine_watch(&stream->link, events, stream_ready);
}

void stream_update(struct stream *stream)
{
	const bool holds = stream->link.unexpected_size && !stream->said_goodbye;

	/* See fin_confirms_sends(). */
	if (unlikely(holds != stream->resets_at_death) && !stream->error)
		stream_reset_at_death(stream, holds);
	if (watch_traffic(stream))
		link_fail(&stream->link, FAULT_NO_MEMORY);
}

static void resume(struct link *link)
{
	stream_update(stream_of(link));
}

static void finish(struct link *link)
{
	stream_of(link)->finishing = true;
}

int stream_start(struct stream *stream)
{
	stream->carried = 0;
	stream_fit_frames(stream);
	silence_guard_traffic(stream);
	return watch_traffic(stream);
}

const struct link_ops stream_ops = {
	.name = "tcp",
	.answers_can_reset = true,
	.transmit = stream_transmit,
	.transmit_or_cork = stream_transmit_or_cork,
	.uncork = stream_uncork,
	.receive = receive,
	.resume = resume,
	.finish = finish,
	.say_goodbye = stream_say_goodbye,
	.may_go = stream_may_go,
	.accept = stream_accept,
	.reject = stream_reject,
	.close = stream_close,
};

struct stream *stream_new(struct soft_ia *sia, int fd)
{
	struct stream *stream = fd < 0 ? NULL : alloc_zeroed_lines(sizeof(*stream));

	if (!stream) {
		fd_close(&fd);
		return NULL;
	}
	link_init(&stream->link, &stream_ops, sia);
	stream->link.socket.watch.fd = fd;
	socket_set(fd, IPPROTO_TCP, TCP_NODELAY, true);
	silence_guard_handshake(stream);
	return stream;
}

void stream_free(struct stream *stream)
{
	pending_leave(&stream->pending);
	timer_stop(&stream_ia(stream)->timers, &stream->linger_timer);
	list_remove(&stream->lingering);
	socket_close(&stream->link.socket);
	flow_close(&stream->link);
	reserve_free(&stream->link.sia->reserve, stream->spill.bytes);
	free(stream);
}
