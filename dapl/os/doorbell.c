// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/doorbell.h"

#include <string.h>
#include <sys/un.h>

#include "dapl/os/socket.h"

/* The name is abstract, so it goes with its socket. */
static struct sockaddr_un address_of(uint64_t name)
{
	static const char prefix[] = "\0dapple/bell/";
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	memcpy(mempcpy(address.sun_path, prefix, sizeof(prefix) - 1), &name, sizeof(name));
	return address;
}

void doorbell_open(struct doorbell *doorbell)
{
	doorbell->name = (uint64_t)getpid() << 40 ^ (uint64_t)clock_now();
	doorbell->fd = socket_create(AF_UNIX, SOCK_DGRAM);

	const struct sockaddr_un address = address_of(doorbell->name);

	if (doorbell->fd >= 0 && bind(doorbell->fd, (const void *)&address, sizeof(address)))
		fd_close(&doorbell->fd);
}

void doorbell_ring(const struct doorbell *own, uint64_t name)
{
	struct sockaddr_un address = address_of(name);

	socket_send_message(own->fd, &(struct msghdr){ &address, .msg_namelen = sizeof(address) });
}

void doorbell_clear(const struct doorbell *doorbell)
{
	socket_receive(doorbell->fd, NULL, 0, 0);
}
