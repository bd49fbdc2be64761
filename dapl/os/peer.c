// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/peer.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define USUAL_OVERFLOW_UID 65534

static unsigned long long read_number(const char *path, int position)
{
	FILE *file = fopen(path, "rce");
	char line[64] = "", *at = line;
	unsigned long long number = 0;

	if (file && fgets(line, sizeof(line), file))
		while (position-- >= 0)
			number = strtoull(at, &at, 10);
	if (file)
		fclose(file);
	return number;
}

/* In a user namespace, all who have no id there are shown with the same one. */
static bool names_one_user(uid_t uid)
{
	static _Atomic uid_t overflow_uid;

	if (!overflow_uid) {
		const uid_t setting = (uid_t)read_number("/proc/sys/kernel/overflowuid", 0);

		overflow_uid = setting ? setting : USUAL_OVERFLOW_UID;
	}
	return uid != overflow_uid || read_number("/proc/self/uid_map", 2) == UINT32_MAX;
}

static struct ucred credentials_of(int fd)
{
	struct ucred peer = { .uid = (uid_t)-1 };
	socklen_t size = sizeof(peer);

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer;
}

bool peer_is_user(int fd, uid_t uid)
{
	return credentials_of(fd).uid == uid && names_one_user(uid);
}

pid_t peer_process(int fd)
{
	return credentials_of(fd).pid;
}

struct address_text peer_describe(int fd)
{
	union address address = { .v6 = { 0 } };
	socklen_t size = sizeof(address);

	if (getpeername(fd, &address.any, &size))
		return (struct address_text){ "a peer that has gone" };
	if (address.any.sa_family == AF_UNIX)
		return address_text_with_pid((struct address_text){ "a peer on this host" },
					     peer_process(fd));
	return address_describe(&address);
}
