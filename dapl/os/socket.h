/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Socket calls that never block, raise no SIGPIPE and, unlike libc's, are no points of
 * cancellation: they are made with a lock held.
 */
#ifndef DAPL_OS_SOCKET_H
#define DAPL_OS_SOCKET_H

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dapl/os/poller.h"
#include "dapl/os/sys.h"

static inline int socket_create(int family, int type)
{
	return OWN_NEW_FD(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

static inline int socket_accept(int fd)
{
	return OWN_NEW_FD((int)syscall(SYS_accept4, fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

static inline int socket_connect(int fd, const struct sockaddr *address, socklen_t size)
{
	return (int)syscall(SYS_connect, fd, address, size);
}

static inline void socket_set(int fd, int level, int option, int value)
{
	setsockopt(fd, level, option, &value, sizeof(value));
}

static inline int socket_get(int fd, int level, int option)
{
	socklen_t size = sizeof(int);
	int value = 0;

	getsockopt(fd, level, option, &value, &size);
	return value;
}

/* The bytes that the peer's kernel has yet to acknowledge. A FIN counts as one. */
static inline int socket_unacknowledged(int fd)
{
	int count = 0;

	ioctl(fd, SIOCOUTQ, &count);
	return count;
}

/* Those of them that have not even left. */
static inline int socket_unsent(int fd)
{
	int count = 0;

	ioctl(fd, SIOCOUTQNSD, &count);
	return count;
}

/*
 * From now on, the payload of what comes is dropped unseen. Acknowledgements still count. False if
 * the kernel refuses, as newer ones do without CAP_NET_ADMIN.
 */
bool socket_ignore_payloads(int fd);

static inline ssize_t socket_send(int fd, const void *bytes, size_t size, int flags)
{
	return syscall(SYS_sendto, fd, bytes, size, MSG_NOSIGNAL | flags, NULL, 0);
}

static inline ssize_t socket_receive(int fd, void *bytes, size_t size, int flags)
{
	return syscall(SYS_recvfrom, fd, bytes, size, flags, NULL, NULL);
}

static inline ssize_t socket_send_message(int fd, const struct msghdr *message)
{
	return syscall(SYS_sendmsg, fd, message, MSG_NOSIGNAL);
}

static inline ssize_t socket_receive_message(int fd, struct msghdr *message)
{
	return syscall(SYS_recvmsg, fd, message, MSG_CMSG_CLOEXEC);
}

/* A socket that moves between pollers, and is in none while nothing is wanted of it. */
struct socket {
	struct watch watch;
	struct poller *poller;
	uint32_t events;
};

/* Returns 0 or an errno. */
int socket_watch(struct socket *socket, struct poller *poller, uint32_t events,
		 void (*ready)(struct watch *watch, uint32_t events));
void socket_unwatch(struct socket *socket);
void socket_close(struct socket *socket);

#endif
