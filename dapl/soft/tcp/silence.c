// SPDX-License-Identifier: BSD-2-Clause
/*
 * Noticing a peer that has fallen silent. The kernel's keepalive does that while nothing is being
 * sent. Its timeout for data would also end a connection whose peer is only stopped, or has no
 * receive posted, so after the handshake a timer of our own takes that part.
 */
#include <errno.h>
#include <limits.h>
#include <netinet/tcp.h>

#include "dapl/soft/tcp/stream.h"

/* Since Linux 6.15. It also bounds the time between probes of a closed window. */
#ifndef TCP_RTO_MAX_MS
#define TCP_RTO_MAX_MS 44
#endif
#define RTO_MAX_CEILING_MS 120000
#define WATCHDOG_PERIOD_MAX (1 * SECONDS)

/* The rest of the peer timeout is left for the timers' slack. */
static int silence_limit_ms(const struct stream *stream)
{
	return stream_ia(stream)->peer_timeout * 800;
}

void silence_guard_handshake(const struct stream *stream)
{
	const int fd = stream_fd(stream), timeout = stream_ia(stream)->peer_timeout;
	const int idle = timeout / 3, interval = MAX(timeout / 10, 1);

	socket_set(fd, IPPROTO_TCP, TCP_KEEPIDLE, idle);
	socket_set(fd, IPPROTO_TCP, TCP_KEEPINTVL, interval);
	socket_set(fd, IPPROTO_TCP, TCP_KEEPCNT,
		   (silence_limit_ms(stream) / 1000 - idle) / interval);
	socket_set(fd, SOL_SOCKET, SO_KEEPALIVE, true);
	socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, silence_limit_ms(stream));
}

void silence_guard_traffic(const struct stream *stream)
{
	const int fd = stream_fd(stream);

	socket_set(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
	socket_set(fd, IPPROTO_TCP, TCP_RTO_MAX_MS,
		   MIN(stream_ia(stream)->peer_timeout * 1000 / 3, RTO_MAX_CEILING_MS));
}

static bool peer_is_silent(const struct stream *stream)
{
	struct tcp_info info;
	socklen_t size = sizeof(info);

	/* Probes of a closed window may be minutes apart, and one may just be on its way. */
	return !getsockopt(stream_fd(stream), IPPROTO_TCP, TCP_INFO, &info, &size) &&
	       (info.tcpi_retransmits || info.tcpi_probes > 1) &&
	       MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv) >=
		       (uint32_t)silence_limit_ms(stream);
}

/* Or tcp_retries2 could end it before peer_timeout does. This also stops the keepalive's count. */
static void outlast_retries(struct stream *stream, bool outlasts)
{
	if (outlasts != stream->outlasts_retries)
		socket_set(stream_fd(stream), IPPROTO_TCP, TCP_USER_TIMEOUT,
			   outlasts ? INT_MAX : 0);
	stream->outlasts_retries = outlasts;
}

static void watchdog_expired(struct timer *timer)
{
	struct stream *stream = container_of(timer, struct stream, watchdog);
	const bool has_unacknowledged = !stream->error && socket_unacknowledged(stream_fd(stream));

	outlast_retries(stream, has_unacknowledged);
	if (!has_unacknowledged)
		return;
	if (!peer_is_silent(stream)) {
		silence_start_watchdog(stream);
		return;
	}
	/* What has been flushed must not arrive when the network is back. */
	stream_reset_at_death(stream, true);
	stream_abandon(stream, ETIMEDOUT);
}

void silence_start_watchdog(struct stream *stream)
{
	struct ia *ia = stream_ia(stream);

	timer_start(engine_timers(stream->link.engine), &stream->watchdog,
		    MIN(ia->peer_timeout * SECONDS / 10, WATCHDOG_PERIOD_MAX), watchdog_expired);
}

void silence_end_watchdog(struct stream *stream)
{
	timer_stop(engine_timers(stream->link.engine), &stream->watchdog);
	outlast_retries(stream, false);
}

/* The kernel gives up on a closed socket once its probes of a closed window are that far apart. */
void silence_prepare_orphan(const struct stream *stream)
{
	socket_set(stream_fd(stream), IPPROTO_TCP, TCP_RTO_MAX_MS, RTO_MAX_CEILING_MS);
}
