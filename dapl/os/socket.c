// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/socket.h"

#include <linux/filter.h>

/* A filter's result is the length to keep, and TCP always keeps its header. */
bool socket_ignore_payloads(int fd)
{
	const struct sock_fprog program = { 1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 1) };

	return !setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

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
