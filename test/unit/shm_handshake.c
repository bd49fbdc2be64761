// SPDX-License-Identifier: BSD-2-Clause
/* The request that sets up a channel, from a client that the test plays. */
#include <arpa/inet.h>

#include "test/unit/pair.h"
#include "test/unit/raw_peer.h"

/* As on the wire. */
struct request_message {
	union address address;
	uint32_t accepted, size;
	uint8_t data[REJECTION_MAX];
};

static void send_request(int fd, const struct request_message *request, size_t size,
			 bool brings_segment)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
				  .cmsg_level = SOL_SOCKET,
				  .cmsg_type = SCM_RIGHTS } };
	const struct msghdr header = { .msg_iov = &(struct iovec){ (void *)request, size },
				       .msg_iovlen = 1,
				       .msg_control = &control,
				       .msg_controllen = brings_segment ? sizeof(control) : 0 };
	int file;

	segment_unmap(sealed_create("dapple", sizeof(struct segment), &file));
	memcpy(CMSG_DATA(&control.header), &file, sizeof(file));
	REQUIRE(sendmsg(fd, &header, 0) == (ssize_t)size);
	fd_close(&file);
}

/* Returns how many clients have yet to send their requests. */
static unsigned serve_clients(void)
{
	IA_SCOPE(&far);

	while (poller_dispatch(&ia->poller))
		;
	return list_first(&ia->objects[DAT_HANDLE_TYPE_PSP], struct soft_sp, sp.obj.link)
		->shm.pending_count;
}

TEST(shm_handshake, request_with_any_one_flaw_is_dropped_and_leaves_nothing_behind)
{
	static const struct {
		int family;
		uint32_t accepted, size;
		int excess;
		bool brings_segment;
	} rows[] = {
		{ AF_INET, 1, PRIVATE_DATA_MAX, 0, true }, /* the one that has none */
		{ AF_INET, 1, PRIVATE_DATA_MAX + 1, 0, true },
		{ AF_INET, 0, 0, 0, true },
		{ AF_UNIX, 1, 0, 0, true },
		{ AF_INET, 1, 0, -1, true },
		{ AF_INET, 1, 0, 1, true },
		{ AF_INET, 1, 0, 0, false },
	};

	pair_open_unconnected();

	const int descriptors = count_descriptors();

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct request_message request[2] = { { near.sia->ia.address, rows[i].accepted,
							.size = rows[i].size } };
		const int fd = raw_dial_shared_memory(far.rig.port);
		DAT_EVENT event;

		/* The listener must wait for a client that is slow to speak. */
		CU_ASSERT(serve_clients() == 1);
		request->address.any.sa_family = (sa_family_t)rows[i].family;
		send_request(fd, request, sizeof(*request) + (size_t)rows[i].excess,
			     rows[i].brings_segment);
		CU_ASSERT(!serve_clients());
		if (!i) {
			event = expect_next(far.rig.requests, DAT_CONNECTION_REQUEST_EVENT);
			/* Whatever follows a request waits until that has been answered. */
			REQUIRE(!shutdown(fd, SHUT_WR));
			serve_clients();
			MUST(dat_cr_reject(event.event_data.cr_arrival_event_data.cr_handle, 0,
					   NULL));
			CU_ASSERT(recv(fd, request, sizeof(request), 0) == sizeof(*request));
			CU_ASSERT(!request->accepted);
		}
		CU_ASSERT(!recv(fd, request, 1, MSG_DONTWAIT) && is_empty(far.rig.requests));
		close(fd);
		CU_ASSERT(count_descriptors() == descriptors && !count_mappings("/memfd:dapple"));
	}
}
