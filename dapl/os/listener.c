// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/listener.h"

#include <errno.h>
#include <limits.h>

#include "dapl/os/peer.h"
#include "dapl/os/socket.h"
#include "dat/common/log.h"

#define PENDING_TIME (10 * SECONDS)
/* When there is no room, a connection that has had this long makes way. */
#define PENDING_TIME_WHEN_CROWDED (250 * MILLISECONDS)
#define PAUSE (50 * MILLISECONDS)

enum {
	PENDING_MAX = 256,
	ACCEPTS_PER_ROUND = 64
};

static void pending_expired(struct timer *timer)
{
	struct pending *pending = container_of(timer, struct pending, timer);

	log_info("dropping %s, a client that sent no request", peer_describe(pending->fd).text);
	pending->drop(pending);
}

void pending_enter(struct pending *pending, struct listener *listener, int fd,
		   void (*drop)(struct pending *pending))
{
	pending->listener = listener;
	pending->fd = fd;
	pending->drop = drop;
	list_append(&listener->pending, &pending->link);
	listener->pending_count++;
	timer_start(listener->timers, &pending->timer, PENDING_TIME, pending_expired);
}

void pending_leave(struct pending *pending)
{
	if (!pending->listener)
		return;
	timer_stop(pending->listener->timers, &pending->timer);
	list_remove(&pending->link);
	pending->listener->pending_count--;
	pending->listener = NULL;
}

static void pause_ended(struct timer *timer)
{
	struct listener *listener = container_of(timer, struct listener, pause);

	poller_change(listener->poller, &listener->watch, EPOLLIN);
}

/* Meanwhile the kernel's backlog keeps those who come. */
static void take_pause(struct listener *listener)
{
	poller_change(listener->poller, &listener->watch, 0);
	timer_start(listener->timers, &listener->pause, PAUSE, pause_ended);
}

static bool make_room(struct listener *listener)
{
	if (listener->pending_count < PENDING_MAX)
		return true;

	struct pending *oldest = list_first(&listener->pending, struct pending, link);

	if (oldest->timer.deadline - clock_now() > PENDING_TIME - PENDING_TIME_WHEN_CROWDED)
		return false;
	pending_expired(&oldest->timer);
	return true;
}

/* accept(2) passes on the errors of the one connection, after which the next is worth a try. */
static bool concerns_one_client(int error)
{
	static const int errors[] = { ECONNABORTED, EINTR,	 EPROTO,   ENETDOWN,
				      ENOPROTOOPT,  EHOSTDOWN,	 ENONET,   EHOSTUNREACH,
				      EOPNOTSUPP,   ENETUNREACH, ETIMEDOUT };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (error == errors[i])
			return true;
	return false;
}

static void listener_ready(struct watch *watch, uint32_t events)
{
	struct listener *listener = container_of(watch, struct listener, watch);

	(void)events;
	for (int round = 0; round < ACCEPTS_PER_ROUND; round++) {
		if (!make_room(listener)) {
			take_pause(listener);
			return;
		}

		const int fd = socket_accept(watch->fd);

		if (fd >= 0) {
			listener->accept(listener, fd);
		} else if (!concerns_one_client(errno)) {
			/* EMFILE comes also when nobody waits. If somebody does, we are called
			 * again. */
			if (errno != EAGAIN && !round) {
				system_failure(errno, "accept a connection yet");
				take_pause(listener);
			}
			return;
		}
	}
}

int listener_open(struct listener *listener, int type, const struct sockaddr *address,
		  socklen_t size)
{
	const int fd = socket_create(address->sa_family, type);
	int error;

	listener->watch = (struct watch){ fd, listener_ready };
	list_init(&listener->pending);
	if (fd < 0)
		return errno;
	socket_set(fd, SOL_SOCKET, SO_REUSEADDR, true);
	if (bind(fd, address, size) || listen(fd, INT_MAX))
		error = errno;
	else
		error = poller_add(listener->poller, &listener->watch, EPOLLIN);
	if (error)
		fd_close(&listener->watch.fd);
	return error;
}

int listener_open_tcp(struct listener *listener, union address *address)
{
	socklen_t size = address_size(address);
	const int error = listener_open(listener, SOCK_STREAM, &address->any, size);

	if (!error)
		getsockname(listener->watch.fd, &address->any, &size);
	return error;
}

void listener_close(struct listener *listener)
{
	list_for_each(struct pending, pending, &listener->pending, link)
		pending->drop(pending);
	timer_stop(listener->timers, &listener->pause);
	poller_remove(listener->poller, &listener->watch);
	/* A child between fork() and its closing of our descriptors would keep the port. */
	shutdown(listener->watch.fd, SHUT_RDWR);
	fd_close(&listener->watch.fd);
}
