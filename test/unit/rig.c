// SPDX-License-Identifier: BSD-2-Clause
#include "test/unit/rig.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

static DAT_EVD_HANDLE new_evd(const struct rig *rig, DAT_EVD_FLAGS flags)
{
	DAT_EVD_HANDLE evd;

	MUST(dat_evd_create(rig->ia, 4 * RIG_DEPTH, DAT_HANDLE_NULL, flags, &evd));
	return evd;
}

void rig_open(struct rig *rig, const char *parameters)
{
	static uint8_t memory[RIG_MEMORY] __attribute__((aligned(8)));
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_PSP_HANDLE psp;
	char entry[256];

	snprintf(entry, sizeof(entry),
		 "soft u2.0 threadsafe default libdapple-soft.so.2 dapple.2.0 \"%s\"\n",
		 parameters);
	unit_use_conf(entry);
	*rig = (struct rig){ .memory = memset(memory, UNTOUCHED, sizeof(memory)) };
	MUST(dat_ia_open("soft", 8, &async_evd, &rig->ia));
	MUST(dat_pz_create(rig->ia, &rig->pz));
	rig->requests = new_evd(rig, DAT_EVD_CR_FLAG);
	rig->connections = new_evd(rig, DAT_EVD_CONNECTION_FLAG);
	rig->completions = new_evd(rig, DAT_EVD_DTO_FLAG);
	rig->key = rig_register(rig, rig->pz, RIG_MEMORY, EVERY_RIGHT);
	MUST(dat_psp_create_any(rig->ia, &rig->port, rig->requests, DAT_PSP_CONSUMER_FLAG, &psp));
}

uint32_t rig_register(const struct rig *rig, DAT_PZ_HANDLE pz, size_t length, unsigned privileges)
{
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT key;

	MUST(dat_lmr_create(rig->ia, DAT_MEM_TYPE_VIRTUAL,
			    (DAT_REGION_DESCRIPTION){ .for_va = rig->memory }, length, pz,
			    privileges, DAT_VA_TYPE_ZB, &lmr, &key, NULL, NULL, NULL));
	return key;
}

DAT_EP_HANDLE rig_new_ep(struct rig *rig)
{
	MUST(dat_ep_create(rig->ia, rig->pz, rig->completions, rig->completions, rig->connections,
			   NULL, &rig->ep));
	return rig->ep;
}

void rig_post_receive(const struct rig *rig, size_t offset, uint32_t length)
{
	DAT_LMR_TRIPLET segment = { offset, length, rig->key };

	MUST(dat_ep_post_recv(rig->ep, 1, &segment, (DAT_DTO_COOKIE){ .as_64 = offset }, 0));
}

void rig_post_send(const struct rig *rig, uint32_t length)
{
	MUST(dat_ep_post_send(rig->ep, 1, &(DAT_LMR_TRIPLET){ 0, length, rig->key },
			      (DAT_DTO_COOKIE){ 0 }, 0));
}

void connect_to_port(DAT_EP_HANDLE ep, DAT_CONN_QUAL port)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	MUST(dat_ep_connect(ep, (struct sockaddr *)&address, port, DAT_TIMEOUT_INFINITE, 0, NULL,
			    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
}

void rig_accept(struct rig *rig)
{
	const DAT_EVENT event = expect_next(rig->requests, DAT_CONNECTION_REQUEST_EVENT);

	MUST(dat_cr_accept(event.event_data.cr_arrival_event_data.cr_handle, rig_new_ep(rig), 0,
			   NULL));
}

DAT_EVENT expect_next(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;
	DAT_COUNT more;
	DAT_RETURN ret;

	/* libFuzzer's watchdog is a signal. */
	do
		ret = dat_evd_wait(evd, PATIENCE_MS * 1000, 1, &event, &more);
	while (DAT_GET_TYPE(ret) == DAT_INTERRUPTED_CALL);
	MUST(ret);
	REQUIRE(event.event_number == number);
	return event;
}

DAT_DTO_COMPLETION_EVENT_DATA next_completion(const struct rig *rig)
{
	return expect_next(rig->completions, DAT_DTO_COMPLETION_EVENT)
		.event_data.dto_completion_event_data;
}

bool is_empty(DAT_EVD_HANDLE evd)
{
	DAT_EVENT event;

	return dat_evd_dequeue(evd, &event) == DAT_QUEUE_EMPTY;
}

bool is_untouched(const struct rig *rig, size_t from, size_t to)
{
	while (from < to && rig->memory[from] == UNTOUCHED)
		from++;
	return from == to;
}
