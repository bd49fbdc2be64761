// SPDX-License-Identifier: BSD-2-Clause
/*
 * A stream after its EP has let go of it. Closing a socket that has unread input resets it, and
 * drops what is unsent: messages that have completed, and a Terminate. So the stream finishes its
 * frame, shuts down, and discards input until the peer has closed too. If the IA or the process
 * ends first, the kernel goes on sending, and is kept from seeing the input that would make it
 * stop. A kernel that refuses that has us wait for the peer instead, for up to peer_timeout.
 */
#include <errno.h>
#include <poll.h>

#include "dapl/os/peer.h"
#include "dapl/soft/tcp/stream.h"
#include "dat/common/log.h"

/* For the peer to close once it has everything, and at the close of the IA. */
#define LINGER_TIME (2 * SECONDS)
#define ACKNOWLEDGEMENT_LOOK (50 * MILLISECONDS)
#define DISCARD_SIZE ((size_t)64 << 20)

static int undelivered(const struct stream *stream)
{
	return MAX(socket_unacknowledged(stream_fd(stream)) - stream->output_ended, 0) +
	       (int)(stream->spill.size - stream->spill.done);
}

/* With MSG_TRUNC nothing is copied to the buffer. */
static void discard_input(struct stream *stream)
{
	static char never_written[INPUT_SIZE];
	ssize_t count = INPUT_SIZE;

	for (size_t left = DISCARD_SIZE; left && !stream->input_ended && count == INPUT_SIZE;
	     left -= INPUT_SIZE) {
		count = socket_receive(stream_fd(stream), never_written, INPUT_SIZE, MSG_TRUNC);
		stream->input_ended = !count || (count < 0 && errno != EAGAIN);
	}
}

/* A peer that is stopped may take any time. One that is gone gives the socket an error. */
static void linger_expired(struct timer *timer)
{
	struct stream *stream = container_of(timer, struct stream, linger_timer);

	if (!stream->error && !stream->input_ended && undelivered(stream)) {
		timer_start(&stream_ia(stream)->timers, timer, LINGER_TIME, linger_expired);
		return;
	}
	discard_input(stream);
	stream_free(stream);
}

static void linger_ready(struct watch *watch, uint32_t events)
{
	struct stream *stream = stream_watched(watch);

	(void)events;
	if (!stream->output_ended && stream_flush(stream)) {
		shutdown(watch->fd, SHUT_WR);
		stream->output_ended = true;
	}
	discard_input(stream);

	const uint32_t wanted =
		(stream->input_ended ? 0U : EPOLLIN) | (stream->output_ended ? 0U : EPOLLOUT);

	if (!wanted ||
	    socket_watch(&stream->link.socket, &stream_ia(stream)->poller, wanted, linger_ready))
		stream_free(stream);
}

void stream_say_goodbye(struct link *link)
{
	struct stream *stream = stream_of(link);

	stream_read(stream);
	if (!link->flow.paced || link->fault)
		return;
	stream_send_own(stream, notice_of(NOTICE_ACTED, link->flow.acted));
	stream_send_own(stream, notice_of(NOTICE_GOODBYE, link->flow.completed));
	stream->said_goodbye = true;
	if (stream->resets_at_death && !stream->error)
		stream_reset_at_death(stream, false);
}

/* An exit resets a socket that has unread input. That drops what has not left. */
static bool has_unsent(struct stream *stream)
{
	return !stream->error && !stream->input_ended &&
	       (!stream_flush(stream) || socket_unsent(stream_fd(stream)) > stream->output_ended);
}

/* False if input could still make the kernel drop what it has yet to send. */
static bool leave_to_kernel(struct stream *stream)
{
	bool is_safe = true;

	/* A later destructor may still use a link, which must then be able to hear. */
	if (stream->link.ep ? has_unsent(stream) : undelivered(stream)) {
		silence_prepare_orphan(stream);
		is_safe = socket_ignore_payloads(stream_fd(stream));
	}
	/* The peer may be waiting for us in the same way. */
	if (stream->link.ep)
		stream_read(stream);
	else
		discard_input(stream);
	return is_safe || !has_unsent(stream);
}

bool stream_may_go(struct link *link, int64_t deadline)
{
	struct stream *stream = stream_of(link);
	const struct ia *ia = stream_ia(stream);
	const int64_t overtime = clock_now() - deadline;

	if (overtime < 0 && has_unsent(stream))
		return false;
	if ((overtime < 0 && link->ep) || leave_to_kernel(stream))
		return true;
	if (overtime < ia->peer_timeout * SECONDS)
		return false;
	log_warn("%s: %s has not taken its messages in %d s; they are lost if it sends first",
		 ia_name(ia), peer_describe(stream_fd(stream)).text, ia->peer_timeout);
	return true;
}

bool tcp_lingering_may_go(struct soft_ia *sia, int64_t deadline)
{
	bool may_go = true;

	list_for_each(struct stream, stream, &sia->tcp.lingering, lingering)
		may_go &= stream_may_go(&stream->link, deadline);
	return may_go;
}

void stream_close(struct link *link)
{
	struct stream *stream = stream_of(link);

	timer_stop(engine_timers(link->engine), &stream->rtr_timer);
	silence_end_watchdog(stream);
	if (!link->established) {
		stream_free(stream);
		return;
	}
	if (stream->resets_at_death && !stream->error)
		stream_reset_at_death(stream, false);
	stream_send_terminate(stream);
	list_append(&link->sia->tcp.lingering, &stream->lingering);
	timer_start(&link->sia->ia.timers, &stream->linger_timer, LINGER_TIME, linger_expired);
	linger_ready(&stream->link.socket.watch, 0);
}

static bool any_undelivered(const struct list *lingering)
{
	list_for_each(const struct stream, stream, lingering, lingering)
		if (undelivered(stream))
			return true;
	return false;
}

void tcp_ia_init(struct tcp_ia *tcp)
{
	list_init(&tcp->lingering);
}

void tcp_ia_fini(struct soft_ia *sia)
{
	const int64_t deadline = clock_now() + LINGER_TIME;
	struct pollfd poller = { .fd = sia->ia.poller.fd, .events = POLLIN };

	while ((clock_now() < deadline && any_undelivered(&sia->tcp.lingering)) ||
	       !tcp_lingering_may_go(sia, deadline)) {
		/* An acknowledgement wakes nobody, and a stopped peer's kernel sends no more. */
		fds_await(&poller, 1, ACKNOWLEDGEMENT_LOOK, NULL);
		poller_dispatch(&sia->ia.poller);
	}
	list_for_each(struct stream, stream, &sia->tcp.lingering, lingering)
		stream_free(stream);
}
