// SPDX-License-Identifier: BSD-2-Clause
/* Whether time and memory grow faster than the work: each load at a usual size, and at ten times
 * that. */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dat/common/compat.h"
#include "test/tools/support/adapter.h"
#include "test/tools/support/must.h"
#include "test/tools/support/tool.h"

#define PATIENCE_US 60000000

enum {
	RUNS = 5
};

static struct adapter adapter;
static DAT_PZ_HANDLE pz;
static DAT_EVD_HANDLE evd;
static DAT_LMR_TRIPLET segments[64];
static DAT_CONN_QUAL port;
static char memory[256];

static DAT_LMR_CONTEXT register_memory(void)
{
	DAT_LMR_CONTEXT key;
	DAT_LMR_HANDLE lmr;

	must(dat_lmr_create(adapter.ia, DAT_MEM_TYPE_VIRTUAL,
			    (DAT_REGION_DESCRIPTION){ .for_va = memory }, sizeof(memory), pz,
			    DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, &key, NULL, NULL, NULL));
	return key;
}

static void write_conf(int more_lines)
{
	FILE *file = fdopen(memfd_create("dat.conf", 0), "w");

	for (int line = 0; line <= more_lines; line++)
		fprintf(file,
			"ia%d u2.0 threadsafe default libdapple-soft.so.2 d.2.0 \"lo shm=off\" \"\"\n",
			line);
	fflush(file);
	setenv("DAT_OVERRIDE", text_format("/proc/self/fd/%d", fileno(file)).text, 1);
}

static void open_adapter(void)
{
	DAT_PSP_HANDLE psp;
	struct text error;

	/* Once a process has threads, the kernel takes milliseconds to grow its table of
	 * descriptors. */
	close(dup2(STDIN_FILENO, 1000));
	write_conf(0);
	if (!adapter_open(&adapter, "ia0", &error))
		errx(EXIT_FAILURE, "%s", error.text);
	must(dat_pz_create(adapter.ia, &pz));
	must(dat_evd_create(adapter.ia, 8, NULL, DAT_EVD_DEFAULT_FLAG & ~DAT_EVD_ASYNC_FLAG, &evd));
	must(dat_psp_create_any(adapter.ia, &port, evd, DAT_PSP_CONSUMER_FLAG, &psp));
	for (size_t i = 0; i < ARRAY_SIZE(segments); i++)
		segments[i] =
			(DAT_LMR_TRIPLET){ (uintptr_t)memory, sizeof(memory), register_memory() };
}

static DAT_EVENT_DATA next(DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;
	DAT_COUNT more;

	must(dat_evd_wait(evd, PATIENCE_US, 1, &event, &more));
	if (event.event_number != number)
		errx(EXIT_FAILURE, "unexpected %s", describe_event(&event).text);
	return event.event_data;
}

static void connect_pair(DAT_EP_HANDLE ends[2], int depth, int width, int data_size)
{
	const DAT_EP_ATTR attr = { .max_recv_dtos = depth,
				   .max_request_dtos = depth,
				   .max_recv_iov = width,
				   .max_request_iov = width };

	for (int end = 0; end < 2; end++)
		must(dat_ep_create(adapter.ia, pz, evd, evd, evd, &attr, &ends[end]));
	must(dat_ep_connect(ends[0], adapter.ia_attr.ia_address_ptr, port, PATIENCE_US, data_size,
			    memory, DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
	must(dat_cr_accept(next(DAT_CONNECTION_REQUEST_EVENT).cr_arrival_event_data.cr_handle,
			   ends[1], data_size, memory));
	next(DAT_CONNECTION_EVENT_ESTABLISHED);
	next(DAT_CONNECTION_EVENT_ESTABLISHED);
}

static void transfer(int depth, int width)
{
	const DAT_DTO_COOKIE cookie = { 0 };
	DAT_EP_HANDLE ends[2];

	must(dat_evd_resize(evd, 2 * depth));
	connect_pair(ends, depth, width, 0);
	for (int i = 0; i < depth; i++)
		must(dat_ep_post_recv(ends[1], width, segments, cookie, 0));
	for (int i = 0; i < depth; i++)
		must(dat_ep_post_send(ends[0], width, segments, cookie, 0));
	for (int i = 0; i < 2 * depth; i++)
		next(DAT_DTO_COMPLETION_EVENT);
}

static void load_conf(int lines)
{
	DAT_COUNT count;

	write_conf(lines);
	dat_registry_list_providers(0, &count, NULL);
	if (count <= lines)
		errx(EXIT_FAILURE, "only %d entries were read", count);
}

static void load_private_data(int size)
{
	DAT_EP_HANDLE ends[2];

	for (int i = 0; i < 100; i++)
		connect_pair(ends, 1, 1, size);
}

static void load_segments(int width)
{
	transfer(5000, width);
}

static void load_queues(int depth)
{
	transfer(depth, 1);
}

static void load_registrations(int count)
{
	while (count--)
		register_memory();
}

/* The good client comes last, so the silent ones have all been let in before it is served. */
static void load_handshakes(int count)
{
	const struct sockaddr_in address = { AF_INET, htons((uint16_t)port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	DAT_EP_HANDLE ends[2];

	while (count--)
		if (connect(socket(AF_INET, SOCK_STREAM, 0), (const struct sockaddr *)&address,
			    sizeof(address)))
			err(EXIT_FAILURE, "connect");
	connect_pair(ends, 1, 1, 0);
}

static const struct load {
	const char *name;
	int usual;
	void (*run)(int size);
} loads[] = {
	{ "lines of dat.conf", 2000, load_conf },
	{ "bytes of private data", 25, load_private_data },
	{ "segments", 6, load_segments },
	{ "queue length", 50000, load_queues },
	{ "registrations", 10000, load_registrations },
	{ "unfinished handshakes", 25, load_handshakes },
};

struct cost {
	uint64_t ns;
	long kib;
};

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

/* The quickest of some runs, each in a new process. */
static struct cost measure(const struct load *load, int size)
{
	struct cost *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct cost best = { .ns = UINT64_MAX };

	for (int run = 0, status = 0; run < RUNS; run++) {
		if (!fork()) {
			if (load->run != load_conf)
				open_adapter();

			const struct cost before = { clock_ns(), peak_kib() };

			load->run(size);
			*shared = (struct cost){ clock_ns() - before.ns, peak_kib() - before.kib };
			_exit(EXIT_SUCCESS);
		}
		if (wait(&status) < 0 || status)
			errx(EXIT_FAILURE, "%s: a run has failed", load->name);
		if (shared->ns < best.ns)
			best = *shared;
	}
	return best;
}

int main(void)
{
	setbuf(stdout, NULL);
	printf("%-24s%8s%12s%20s\n", "Ten times the", "Usual", "Time, times", "Memory, KiB");
	for (const struct load *load = loads; load < loads + ARRAY_SIZE(loads); load++) {
		const struct cost usual = measure(load, load->usual),
				  tenfold = measure(load, 10 * load->usual);

		printf("%-24s%8d%12.1f%10ld to %6ld\n", load->name, load->usual,
		       (double)tenfold.ns / (double)usual.ns, usual.kib, tenfold.kib);
	}
	return EXIT_SUCCESS;
}
