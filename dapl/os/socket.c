// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/socket.h"

void socket_unwatch(struct socket *socket)
{
	if (socket->poller)
		poller_remove(socket->poller, &socket->watch);
	socket->poller = NULL;
	socket->events = 0;
}

int socket_watch(struct socket *socket, struct poller *poller, uint32_t events,
		 void (*ready)(struct watch *watch, uint32_t events))
{
	if (poller != socket->poller || !events)
		socket_unwatch(socket);
	socket->watch.ready = ready;
	if (events == socket->events)
		return 0;
	if (socket->poller) {
		poller_change(poller, &socket->watch, events);
	} else {
		const int error = poller_add(poller, &socket->watch, events);

		if (error)
			return error;
	}
	socket->poller = poller;
	socket->events = events;
	return 0;
}

void socket_close(struct socket *socket)
{
	socket_unwatch(socket);
	fd_close(&socket->watch.fd);
}
