// SPDX-License-Identifier: BSD-2-Clause
/*
 * The shortest complete DAT program: it connects to itself, and moves a greeting by RDMA write.
 *
 *   cc hello.c $(pkg-config --cflags --libs dat2) -o hello && ./hello dapple-local
 */
#define _GNU_SOURCE 1 /* NOLINT(bugprone-reserved-identifier): for memfd_create() */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <dat2/udat.h>

#ifndef MFD_CLOEXEC /* before glibc 2.27 */
#define MFD_CLOEXEC 1
#define memfd_create(name, flags) (int)syscall(SYS_memfd_create, name, flags)
#endif

#define FIVE_SECONDS 5000000

#define MUST(call) must(call, #call)

static void must(DAT_RETURN status, const char *call)
{
	const char *type, *subtype;

	if (status == DAT_SUCCESS)
		return;
	dat_strerror(status, &type, &subtype);
	errx(EXIT_FAILURE, "%s: %s %s", call, type, subtype);
}

static DAT_EVENT_DATA await(DAT_EVD_HANDLE evd, DAT_EVENT_NUMBER expected)
{
	DAT_EVENT event;
	DAT_COUNT more;

	MUST(dat_evd_wait(evd, FIVE_SECONDS, 1, &event, &more));
	if (event.event_number != expected)
		errx(EXIT_FAILURE, "event %#x came in place of %#x", event.event_number, expected);
	if (expected == DAT_DTO_COMPLETION_EVENT &&
	    event.event_data.dto_completion_event_data.status != DAT_DTO_SUCCESS)
		errx(EXIT_FAILURE, "a transfer failed");
	return event.event_data;
}

struct memory {
	char source[32], target[32];
};

/* Any memory will do. A peer on this host can map this kind, which is the fastest way in. */
static void *allocate(size_t size)
{
	const int fd = memfd_create("buffer", MFD_CLOEXEC);
	const int failed = ftruncate(fd, (off_t)size);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (failed || memory == MAP_FAILED)
		err(EXIT_FAILURE, "cannot allocate memory");
	return memory;
}

int main(int argc, char **argv)
{
	/* 1. Open the adapter. */
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;
	DAT_IA_ATTR attr;

	MUST(dat_ia_open(argc > 1 ? argv[1] : "dapple-local", 8, &async_evd, &ia));
	MUST(dat_ia_query(ia, NULL, DAT_IA_FIELD_IA_ADDRESS_PTR, &attr, 0, NULL));

	/* 2. Register memory. */
	struct memory *memory = allocate(sizeof(*memory));
	DAT_PZ_HANDLE pz;
	DAT_LMR_HANDLE lmr;
	DAT_LMR_CONTEXT local_key;
	DAT_RMR_CONTEXT remote_key;

	MUST(dat_pz_create(ia, &pz));
	MUST(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, (DAT_REGION_DESCRIPTION){ .for_va = memory },
			    sizeof(*memory), pz, DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr,
			    &local_key, &remote_key, NULL, NULL));

	/* 3. Make two endpoints, and a queue for their events. */
	DAT_EVD_HANDLE evd;
	DAT_EP_HANDLE client, server;

	MUST(dat_evd_create(ia, 8, DAT_HANDLE_NULL,
			    DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG | DAT_EVD_DTO_FLAG, &evd));
	MUST(dat_ep_create(ia, pz, evd, evd, evd, NULL, &client));
	MUST(dat_ep_create(ia, pz, evd, evd, evd, NULL, &server));

	/* 4. Listen, connect and accept. */
	DAT_CONN_QUAL port;
	DAT_PSP_HANDLE psp;

	MUST(dat_psp_create_any(ia, &port, evd, DAT_PSP_CONSUMER_FLAG, &psp));
	MUST(dat_ep_connect(client, attr.ia_address_ptr, port, FIVE_SECONDS, 0, NULL,
			    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));

	const DAT_EVENT_DATA request = await(evd, DAT_CONNECTION_REQUEST_EVENT);

	MUST(dat_cr_accept(request.cr_arrival_event_data.cr_handle, server, 0, NULL));
	await(evd, DAT_CONNECTION_EVENT_ESTABLISHED);
	await(evd, DAT_CONNECTION_EVENT_ESTABLISHED);

	/* 5. Write. The target gets no event for that, so an empty message follows. */
	DAT_LMR_TRIPLET from = { (uintptr_t)memory->source, sizeof(memory->source), local_key };
	const DAT_RMR_TRIPLET to = { (uintptr_t)memory->target, sizeof(memory->target),
				     remote_key };
	const DAT_DTO_COOKIE cookie = { 0 };

	*memory = (struct memory){ .source = "Hello, RDMA" };
	MUST(dat_ep_post_recv(server, 0, NULL, cookie, DAT_COMPLETION_DEFAULT_FLAG));
	MUST(dat_ep_post_rdma_write(client, 1, &from, cookie, &to, DAT_COMPLETION_SUPPRESS_FLAG));
	MUST(dat_ep_post_send(client, 0, NULL, cookie, DAT_COMPLETION_SUPPRESS_FLAG));
	await(evd, DAT_DTO_COMPLETION_EVENT);
	puts(memory->target);

	/* 6. An abrupt close frees everything. */
	MUST(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	return EXIT_SUCCESS;
}
