// SPDX-License-Identifier: BSD-2-Clause
#include "test/fuzz/target.h"

#include <endian.h>
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

enum {
	GUARD = 4096,
	EXPOSED = 256 << 10,
	RECEIVE = 4096
};

struct rig target;

static uint32_t exposed_key;
static unsigned outstanding;
/* The kernel writes here too, where ASan does not see it. */
static _Alignas(8) uint8_t memory[GUARD + EXPOSED + GUARD];

void target_open(const char *parameters)
{
	DAT_LMR_HANDLE lmr;

	rig_open(&target, parameters);
	MUST(dat_lmr_create(target.ia, DAT_MEM_TYPE_VIRTUAL,
			    (DAT_REGION_DESCRIPTION){ .for_va = memory + GUARD }, EXPOSED,
			    target.pz, EVERY_RIGHT, DAT_VA_TYPE_ZB, &lmr, &exposed_key, NULL, NULL,
			    NULL));
}

void target_insert_key(uint8_t *bytes, size_t size, bool big_endian)
{
	const uint32_t key = big_endian ? htobe32(exposed_key) : htole32(exposed_key);

	for (uint8_t *at; (at = memmem(bytes, size, "KEY!", sizeof(key)));)
		memcpy(at, &key, sizeof(key));
}

static void post_receive(void)
{
	DAT_LMR_TRIPLET halves[] = { { 0, RECEIVE / 2, exposed_key },
				     { EXPOSED - RECEIVE / 2, RECEIVE / 2, exposed_key } };

	MUST(dat_ep_post_recv(target.ep, 2, halves, (DAT_DTO_COOKIE){ .as_64 = RECEIVE }, 0));
	outstanding++;
}

void target_fetch(void)
{
	DAT_LMR_TRIPLET sink = { EXPOSED - 8, 8, exposed_key };
	const DAT_RMR_TRIPLET source = { 0, 8, 1 };
	const DAT_DTO_COOKIE cookie = { .as_64 = 8 };

	MUST(dat_ep_post_rdma_read(target.ep, 1, &sink, cookie, &source, 0));
	MUST(dat_ib_post_fetch_and_add(target.ep, 1, &sink, cookie, &source, 0));
	outstanding += 2;
}

static void take_completions(bool reposts)
{
	DAT_EVENT event;

	while (dat_evd_dequeue(target.completions, &event) == DAT_SUCCESS) {
		const DAT_DTO_COMPLETION_EVENT_DATA *done =
			&event.event_data.dto_completion_event_data;

		REQUIRE(outstanding--);
		if (done->status != DAT_DTO_SUCCESS || done->user_cookie.as_64 != RECEIVE)
			continue;
		/* With immediate data, the length is that of the write. */
		REQUIRE(done->transfered_length <= RECEIVE ||
			event.event_number != DAT_DTO_COMPLETION_EVENT);
		if (reposts)
			post_receive();
	}
}

void target_poll(void)
{
	take_completions(true);
}

/* Drops what the target has sent. */
static bool has_hung_up(int fd)
{
	static char dropped[1 << 16];
	const ssize_t count = recv(fd, dropped, sizeof(dropped), MSG_DONTWAIT);

	return !count || (count < 0 && errno != EAGAIN);
}

static bool accept_unless_dropped(int fd)
{
	DAT_EVENT event;

	while (dat_evd_dequeue(target.requests, &event) != DAT_SUCCESS) {
		if (has_hung_up(fd))
			return false;
		sched_yield();
	}
	MUST(dat_cr_accept(event.event_data.cr_arrival_event_data.cr_handle, rig_new_ep(&target), 0,
			   NULL));
	return true;
}

static void await_end(int fd)
{
	DAT_EVENT event;

	post_receive();
	while (dat_evd_dequeue(target.connections, &event) != DAT_SUCCESS ||
	       event.event_number == DAT_CONNECTION_EVENT_ESTABLISHED) {
		take_completions(true);
		has_hung_up(fd);
		sched_yield();
	}
	take_completions(false);
	REQUIRE(!outstanding && is_empty(target.connections));
	MUST(dat_ep_free(target.ep));
	target.ep = DAT_HANDLE_NULL;
}

void target_serve(int fd)
{
	static const uint8_t zeros[GUARD];

	shutdown(fd, SHUT_WR);
	if (target.ep || accept_unless_dropped(fd))
		await_end(fd);
	/* A reset leaves no port waiting. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = true },
		   sizeof(struct linger));
	close(fd);
	REQUIRE(!memcmp(memory, zeros, GUARD) && !memcmp(memory + GUARD + EXPOSED, zeros, GUARD));
}
