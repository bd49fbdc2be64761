// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/soft/listener.h"

#include <errno.h>
#include <limits.h>

#include "dapl/soft/socket.h"
#include "dat/common/log.h"

#define GUEST_TIME (10 * SECONDS)
/* When there is no room, a guest that has had this long makes way. */
#define GUEST_TIME_WHEN_CROWDED (250 * MILLISECONDS)
#define PAUSE (50 * MILLISECONDS)

enum {
	GUESTS_MAX = 256,
	ACCEPTS_PER_ROUND = 64
};

static struct ia *ia_of(const struct listener *listener)
{
	return listener->sp->obj.ia;
}

static void guest_expired(struct timer *timer)
{
	struct guest *guest = container_of(timer, struct guest, timer);

	log_info("%s: dropping a client of qualifier %llu that sent no request",
		 ia_name(ia_of(guest->listener)),
		 (unsigned long long)guest->listener->sp->qualifier);
	guest->dismiss(guest);
}

void guest_enter(struct guest *guest, struct listener *listener,
		 void (*dismiss)(struct guest *guest))
{
	guest->listener = listener;
	guest->dismiss = dismiss;
	list_append(&listener->guests, &guest->link);
	listener->guest_count++;
	timer_start(&ia_of(listener)->timers, &guest->timer, GUEST_TIME, guest_expired);
}

void guest_leave(struct guest *guest)
{
	if (!guest->listener)
		return;
	timer_stop(&ia_of(guest->listener)->timers, &guest->timer);
	list_remove(&guest->link);
	guest->listener->guest_count--;
	guest->listener = NULL;
}

static void pause_ended(struct timer *timer)
{
	struct listener *listener = container_of(timer, struct listener, pause);

	poller_change(&ia_of(listener)->poller, &listener->watch, EPOLLIN);
}

/* Meanwhile the kernel's backlog keeps those who come. */
static void take_pause(struct listener *listener)
{
	poller_change(&ia_of(listener)->poller, &listener->watch, 0);
	timer_start(&ia_of(listener)->timers, &listener->pause, PAUSE, pause_ended);
}

static bool make_room(struct listener *listener)
{
	if (listener->guest_count < GUESTS_MAX)
		return true;

	struct guest *oldest = list_first(&listener->guests, struct guest, link);

	if (oldest->timer.deadline - clock_now() > GUEST_TIME - GUEST_TIME_WHEN_CROWDED)
		return false;
	guest_expired(&oldest->timer);
	return true;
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
			listener->welcome(listener, fd);
		} else if (errno != ECONNABORTED) {
			if (errno != EAGAIN) {
				system_failure(errno, "accept a connection yet");
				take_pause(listener);
			}
			return;
		}
	}
}

int listener_open(struct listener *listener, struct sp *sp, int type,
		  const struct sockaddr *address, socklen_t size,
		  void (*welcome)(struct listener *listener, int fd))
{
	const int fd = socket_create(address->sa_family, type);
	int error;

	*listener =
		(struct listener){ .watch = { fd, listener_ready }, .sp = sp, .welcome = welcome };
	list_init(&listener->guests);
	if (fd < 0)
		return errno;
	socket_set(fd, SOL_SOCKET, SO_REUSEADDR, true);
	if (bind(fd, address, size) || listen(fd, INT_MAX))
		error = errno;
	else
		error = poller_add(&ia_of(listener)->poller, &listener->watch, EPOLLIN);
	if (error)
		fd_close(&listener->watch.fd);
	return error;
}

void listener_close(struct listener *listener)
{
	list_for_each(struct guest, guest, &listener->guests, link)
		guest->dismiss(guest);
	timer_stop(&ia_of(listener)->timers, &listener->pause);
	poller_remove(&ia_of(listener)->poller, &listener->watch);
	/* A child between fork() and its closing of our descriptors would keep the port. */
	shutdown(listener->watch.fd, SHUT_RDWR);
	fd_close(&listener->watch.fd);
}
