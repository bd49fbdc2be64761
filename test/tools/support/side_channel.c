/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/tools/support/side_channel.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "test/tools/support/tool.h"

#define SOCKET_TYPE (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)
#define BACKLOG 8
#define POLL_SLICE_MS 100
#define CONNECT_TIMEOUT_MS 10000
#define REFUSED_PATIENCE_NS (5 * NS_PER_SECOND)
#define REFUSED_PAUSE_MS 50

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Like the system calls around it, sets errno on failure. */
static bool await(int fd, short events, int timeout_ms)
{
	struct pollfd watch = { .fd = fd, .events = events };
	uint64_t start = clock_ns();

	while (!interrupts_seen()) {
		int ready = poll(&watch, 1, POLL_SLICE_MS);

		if (ready > 0)
			return true;
		if (ready < 0 && errno != EINTR)
			return false;
		if (timeout_ms >= 0 && clock_ns() - start >= (uint64_t)timeout_ms * NS_PER_MS) {
			errno = ETIMEDOUT;
			return false;
		}
	}
	errno = EINTR;
	return false;
}

static int abandon(int fd)
{
	int cause = errno;

	close(fd);
	errno = cause;
	return -1;
}

static bool is_loopback(const union address *address)
{
	if (address->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
	return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static int listen_on(union address address, uint16_t port)
{
	const int on = 1;
	const int off = 0;
	int fd = socket(address.any.sa_family, SOCKET_TYPE, 0);

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (address.any.sa_family == AF_INET6) {
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
		address.v6.sin6_port = htons(port);
	} else {
		address.v4.sin_port = htons(port);
	}
	if (bind(fd, &address.any, sizeof(address)) != 0 || listen(fd, BACKLOG) != 0)
		return abandon(fd);
	return fd;
}

int side_channel_listen(const struct sockaddr *ia_address, uint16_t port, struct text *error)
{
	union address own = { 0 };
	int fd;

	memcpy(&own, ia_address,
	       ia_address->sa_family == AF_INET6 ? sizeof(own.v6) : sizeof(own.v4));
	if (is_loopback(&own)) {
		fd = listen_on(own, port);
	} else {
		fd = listen_on((union address){ .v6.sin6_family = AF_INET6 }, port);
		if (fd < 0 && errno == EAFNOSUPPORT)
			fd = listen_on((union address){ .v4.sin_family = AF_INET }, port);
	}
	if (fd < 0)
		*error = text_format("listening on TCP port %u: %s", port, strerror(errno));
	return fd;
}

int side_channel_accept(int listener, struct text *error)
{
	while (await(listener, POLLIN, SIDE_CHANNEL_FOREVER)) {
		int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (fd >= 0)
			return fd;
		if (errno != EAGAIN && errno != ECONNABORTED)
			break;
	}
	*error = text_format("waiting for a client: %s", strerror(errno));
	return -1;
}

static int connect_to(const struct addrinfo *target)
{
	int fd = socket(target->ai_family, SOCKET_TYPE, 0);
	int cause;
	socklen_t size = sizeof(cause);

	if (fd < 0)
		return -1;
	if (connect(fd, target->ai_addr, target->ai_addrlen) != 0 && errno != EINPROGRESS)
		return abandon(fd);
	if (!await(fd, POLLOUT, CONNECT_TIMEOUT_MS) ||
	    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size) != 0)
		return abandon(fd);
	errno = cause;
	return cause ? abandon(fd) : fd;
}

/* Debian gives a host's own name 127.0.1.1, while a server on loopback is at 127.0.0.1. */
static int connect_to_host(const struct addrinfo *target)
{
	union address address = { 0 };
	struct addrinfo other = *target;
	const int fd = connect_to(target);

	memcpy(&address, target->ai_addr, MIN(target->ai_addrlen, sizeof(address)));
	if (fd >= 0 || target->ai_family != AF_INET || !is_loopback(&address))
		return fd;
	address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	other.ai_addr = &address.any;
	return connect_to(&other);
}

/* A refusal outranks other errors, since it alone is worth another try. */
static int connect_to_any(const struct addrinfo *targets, int *cause)
{
	*cause = 0;
	for (const struct addrinfo *target = targets; target; target = target->ai_next) {
		int fd = connect_to_host(target);

		if (fd >= 0)
			return fd;
		if (*cause != ECONNREFUSED)
			*cause = errno;
	}
	return -1;
}

int side_channel_connect(const char *host, uint16_t port, struct text *error)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct addrinfo *targets;
	int cause = getaddrinfo(host, text_format("%u", port).text, &hints, &targets);

	if (cause) {
		*error = text_format("looking up \"%s\": %s", host, gai_strerror(cause));
		return -1;
	}

	uint64_t give_up = clock_ns() + REFUSED_PATIENCE_NS;
	int fd;

	do
		fd = connect_to_any(targets, &cause);
	while (fd < 0 && cause == ECONNREFUSED && clock_ns() < give_up &&
	       sleep_ms(REFUSED_PAUSE_MS));
	freeaddrinfo(targets);
	if (fd < 0)
		*error = text_format("connecting to %s, TCP port %u: %s", host, port,
				     strerror(cause));
	return fd;
}

bool side_channel_send(int fd, const void *data, size_t length, struct text *error)
{
	for (size_t done = 0; done < length;) {
		ssize_t sent = send(fd, (const char *)data + done, length - done, MSG_NOSIGNAL);

		if (sent >= 0) {
			done += (size_t)sent;
		} else if (errno != EAGAIN || !await(fd, POLLOUT, SIDE_CHANNEL_FOREVER)) {
			*error = text_format("sending on the side channel: %s", strerror(errno));
			return false;
		}
	}
	return true;
}

bool side_channel_receive(int fd, void *data, size_t length, int timeout_ms, struct text *error)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = recv(fd, (char *)data + done, length - done, 0);

		if (got > 0) {
			done += (size_t)got;
		} else if (got == 0 || errno != EAGAIN || !await(fd, POLLIN, timeout_ms)) {
			*error = text_format("receiving on the side channel: %s",
					     got ? strerror(errno) : "the peer closed it");
			return false;
		}
	}
	return true;
}
