// SPDX-License-Identifier: BSD-2-Clause
/*
 * Any request for a link in shared memory, and any contents of its segment. An input is a byte that
 * says what is wrong with the descriptor, the request's length, its start, and then the cells.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dapl/soft/shm/segment.h"
#include "test/fuzz/target.h"

enum flaw {
	FLAW_MISSING = 1,
	FLAW_UNSEALED = 2,
	FLAW_SHORT = 4,
	FLAW_DOUBLED = 8,
	/* The cells' stamps, and what the end says of itself, come from the input too. */
	FLAW_WILD = 16,
};

struct header {
	uint8_t flaws;
	uint8_t excess; /* over the right length, plus 128 */
	uint8_t request[38];
};

/* An address, two words, and the most that a reject carries. */
#define REQUEST_SIZE (28 + 8 + 260)

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	(void)argv;
	target_open("lo");
	return 0;
}

static void fill_segment(int fd, unsigned flaws, const uint8_t *data, size_t size)
{
	static struct cell cells[CELLS];
	const size_t used = MIN(size, sizeof(cells));

	target_insert_key(memcpy(cells, data, used), used, false);
	for (uint32_t i = 0; !(flaws & FLAW_WILD) && i < used / sizeof(*cells); i++)
		cells[i].stamp = i + 1;
	REQUIRE(pwrite(fd, cells, used, offsetof(struct segment, cells)) >= 0);
	if (flaws & FLAW_WILD)
		REQUIRE(pwrite(fd, data, MIN(size, sizeof(struct end)), 0) >= 0);
	REQUIRE(!ftruncate(fd, (off_t)sizeof(struct segment) - (flaws & FLAW_SHORT ? 4096 : 0)));
	if (!(flaws & FLAW_UNSEALED))
		REQUIRE(!fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL));
}

static void send_request(int fd, const struct header *header, int segment)
{
	const int descriptors[] = { segment, segment };
	const size_t size = header->flaws & FLAW_DOUBLED ? sizeof(descriptors) : sizeof(segment);
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(descriptors))];
	} room = { .header = { CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS } };
	uint8_t request[2 * REQUEST_SIZE] = { 0 };
	const struct msghdr message = {
		.msg_iov = &(struct iovec){ request, REQUEST_SIZE + header->excess - 128 },
		.msg_iovlen = 1,
		.msg_control = &room,
		.msg_controllen = header->flaws & FLAW_MISSING ? 0 : CMSG_SPACE(size),
	};

	memcpy(request, header->request, sizeof(header->request));
	memcpy(CMSG_DATA(&room.header), descriptors, size);
	REQUIRE(sendmsg(fd, &message, 0) > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct header *header = (const void *)data;

	if (size < sizeof(*header))
		return 0;

	const int segment = memfd_create("fuzz", MFD_ALLOW_SEALING);
	const int fd = raw_dial_shared_memory(target.port);

	fill_segment(segment, header->flaws, data + sizeof(*header), size - sizeof(*header));
	send_request(fd, header, segment);
	close(segment);
	target_serve(fd);
	return 0;
}
