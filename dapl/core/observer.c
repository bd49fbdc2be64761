// SPDX-License-Identifier: BSD-2-Clause
/* The socket at which datstat asks. The IA's thread serves it, and never waits for a client. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>

#include "dapl/core/ia.h"
#include "dapl/os/peer.h"
#include "dapl/os/socket.h"
#include "dat/common/log.h"

/* It stays pending until it has its answer, which limits its time and the number of its kind. */
struct client {
	struct pending pending;
	struct socket socket;
	char *answer;
	size_t size, sent;
};

static void drop(struct pending *pending)
{
	struct client *client = container_of(pending, struct client, pending);

	pending_leave(pending);
	socket_close(&client->socket);
	free(client->answer);
	free(client);
}

static void send_answer(struct watch *watch, uint32_t events)
{
	struct client *client = container_of(watch, struct client, socket.watch);
	const ssize_t count = socket_send(watch->fd, client->answer + client->sent,
					  client->size - client->sent, 0);

	(void)events;
	client->sent += (size_t)MAX(count, 0);
	if (client->sent == client->size || (count < 0 && errno != EAGAIN))
		drop(&client->pending);
}

/* A client that only wanted to know whose socket this is hangs up without a request. */
static void take_request(struct watch *watch, uint32_t events)
{
	struct client *client = container_of(watch, struct client, socket.watch);
	struct ia *ia = client->pending.listener->owner;
	char request;

	(void)events;
	if (socket_receive(watch->fd, &request, sizeof(request), 0) > 0)
		client->answer = snapshot_take(ia, &client->size);
	if (!client->answer || socket_watch(&client->socket, &ia->poller, EPOLLOUT, send_answer))
		drop(&client->pending);
}

static void take_client(struct listener *listener, int fd)
{
	const bool is_allowed = peer_is_user(fd, geteuid()) || peer_is_user(fd, 0);
	struct client *client = is_allowed ? calloc(1, sizeof(*client)) : NULL;

	if (!client) {
		fd_close(&fd);
		return;
	}
	client->socket.watch.fd = fd;
	pending_enter(&client->pending, listener, fd, drop);
	if (socket_watch(&client->socket, listener->poller, EPOLLIN, take_request))
		drop(&client->pending);
}

void observer_start(struct ia *ia)
{
	struct observer *observer = &ia->observer;
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	/* The time keeps the name from being known, and so taken, in advance. */
	const int length = snprintf(name.sun_path + 1, sizeof(name.sun_path) - 1,
				    SNAPSHOT_SOCKET_PREFIX "%d/%lld.%u", getpid(),
				    (long long)clock_now(), ia->obj.serial);

	observer->listener = (struct listener){
		.poller = &ia->poller, .timers = &ia->timers, .owner = ia, .accept = take_client
	};

	const int error = listener_open(
		&observer->listener, SOCK_STREAM, (struct sockaddr *)&name,
		(socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length));

	observer->listens = !error;
	if (error)
		log_info("%s: datstat will not see this IA: %s", ia_name(ia), strerror(error));
}

void observer_stop(struct ia *ia)
{
	if (ia->observer.listens)
		listener_close(&ia->observer.listener);
	ia->observer.listens = false;
}
