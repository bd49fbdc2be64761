// SPDX-License-Identifier: BSD-2-Clause
/*
 * Any bytes from a TCP peer. The first byte of an input says whether the rest follows a good
 * handshake without CRCs, whether that agrees on notices, and where the rest is split in two.
 */
#include <string.h>

#include "test/fuzz/target.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	target_open("lo shm=off");
	return 0;
}

static void shake_hands(int fd, bool with_notices)
{
	/* With the read depth that offers RFC 7306. */
	char request[] = "MPA ID Req Frame\x10\x02\x00\x04\xbd\xa7\x80\x08";

	if (with_notices)
		request[sizeof(request) - 3] |= RTR_READ >> 8;
	raw_send(fd, request, sizeof(request) - 1);
	rig_accept(&target);
	raw_send_ready(fd);
	expect_next(target.connections, DAT_CONNECTION_EVENT_ESTABLISHED);
	target_fetch();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t stream[1 << 16];

	if (!size-- || size > sizeof(stream))
		return 0;

	const size_t split = MIN(size, (size_t)data[0] / 2);
	const int fd = raw_dial(target.port);

	target_insert_key(memcpy(stream, data + 1, size), size, true);
	if (data[0] & 1)
		shake_hands(fd, data[0] & 2);
	send(fd, stream, split, MSG_NOSIGNAL);
	target_poll();
	send(fd, stream + split, size - split, MSG_NOSIGNAL);
	target_serve(fd);
	return 0;
}
