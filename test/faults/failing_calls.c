// SPDX-License-Identifier: BSD-2-Clause
/*
 * Usage: failing-calls IA [verbs]
 *
 * Sets up every kind of object and a connection, again and again, each time in a new process and
 * with the next allocation or system call failing. That must give an error or be survived. The
 * next set-up must then work, and the process must hold no more than one that met no failure.
 *
 * With "verbs", each process has done one set-up before, as rdma-core looks for its drivers only
 * once; and rdma-core's own allocations do not fail, as it then leaks or crashes by itself.
 */
#include <dirent.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "test/faults/interpose.h"
#include "test/tools/support/describe.h"
#include "test/tools/support/tool.h"

#define PATIENCE_US 20000000
#define TRY(call)                          \
	do {                               \
		if ((call) != DAT_SUCCESS) \
			return false;      \
	} while (0)

struct objects {
	DAT_IA_HANDLE ia;
	DAT_PZ_HANDLE pz;
	DAT_EVD_HANDLE evd;
	DAT_SRQ_HANDLE srq;
	DAT_EP_HANDLE active, passive;
	DAT_LMR_TRIPLET segment;
};

/* Shared with each child. */
static struct outcome {
	struct failure failure;
	bool worked;
	long blocks, descriptors, threads;
} * outcome;

static bool make_objects(struct objects *o)
{
	static char memory[64];
	DAT_SRQ_ATTR srq_attr = { 4, 1, 0 };
	DAT_EP_PARAM param;
	DAT_CNO_HANDLE cno;
	DAT_LMR_HANDLE lmr;
	DAT_RMR_HANDLE rmr;
	DAT_FD fd;

	o->segment = (DAT_LMR_TRIPLET){ (uintptr_t)memory, sizeof(memory), 0 };
	TRY(dat_pz_create(o->ia, &o->pz));
	TRY(dat_lmr_create(o->ia, DAT_MEM_TYPE_VIRTUAL,
			   (DAT_REGION_DESCRIPTION){ .for_va = memory }, sizeof(memory), o->pz,
			   DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, &o->segment.lmr_context,
			   NULL, NULL, NULL));
	TRY(dat_rmr_create(o->pz, &rmr));
	TRY(dat_cno_fd_create(o->ia, &fd, &cno));
	TRY(dat_evd_create(o->ia, 16, cno, DAT_EVD_DEFAULT_FLAG & ~DAT_EVD_ASYNC_FLAG, &o->evd));
	TRY(dat_evd_resize(o->evd, 300));
	TRY(dat_srq_create(o->ia, o->pz, &srq_attr, &o->srq));
	TRY(dat_srq_post_recv(o->srq, 1, &o->segment, (DAT_DTO_COOKIE){ 0 }));
	TRY(dat_ep_create(o->ia, o->pz, o->evd, o->evd, o->evd, NULL, &o->active));
	TRY(dat_ep_query(o->active, DAT_EP_FIELD_ALL, &param));
	param.ep_attr.max_request_dtos *= 2;
	TRY(dat_ep_modify(o->active, DAT_EP_FIELD_EP_ATTR_MAX_REQUEST_DTOS, &param));
	TRY(dat_ep_create_with_srq(o->ia, o->pz, o->evd, o->evd, o->evd, o->srq, &param.ep_attr,
				   &o->passive));
	return true;
}

/* Whatever has failed, something must come of a connect or a post. */
static bool next_is(const struct objects *o, DAT_EVENT_NUMBER number, DAT_EVENT *event)
{
	DAT_COUNT more;
	const DAT_RETURN status = dat_evd_wait(o->evd, PATIENCE_US, 1, event, &more);

	if (DAT_GET_TYPE(status) == DAT_TIMEOUT_EXPIRED)
		errx(EXIT_FAILURE, "no event came");
	return status == DAT_SUCCESS && event->event_number == number;
}

static bool connect_and_send(struct objects *o)
{
	DAT_IA_ATTR attr;
	DAT_CONN_QUAL port;
	DAT_PSP_HANDLE psp;
	DAT_EVENT event;

	TRY(dat_ia_query(o->ia, NULL, DAT_IA_FIELD_ALL, &attr, 0, NULL));
	TRY(dat_psp_create_any(o->ia, &port, o->evd, DAT_PSP_CONSUMER_FLAG, &psp));
	TRY(dat_ep_connect(o->active, attr.ia_address_ptr, port, DAT_TIMEOUT_INFINITE, 0, NULL,
			   DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
	if (!next_is(o, DAT_CONNECTION_REQUEST_EVENT, &event))
		return false;
	TRY(dat_cr_accept(event.event_data.cr_arrival_event_data.cr_handle, o->passive, 0, NULL));
	for (int end = 0; end < 2; end++)
		if (!next_is(o, DAT_CONNECTION_EVENT_ESTABLISHED, &event))
			return false;
	TRY(dat_ep_post_send(o->active, 1, &o->segment, (DAT_DTO_COOKIE){ 0 },
			     DAT_COMPLETION_SUPPRESS_FLAG));
	return next_is(o, DAT_DTO_COMPLETION_EVENT, &event) &&
	       event.event_data.dto_completion_event_data.status == DAT_DTO_SUCCESS;
}

static bool set_up_and_close(char *name, unsigned failing_call)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	struct objects objects = { 0 };

	interpose_fail_call(failing_call, &outcome->failure);

	const bool opened = dat_ia_open(name, 8, &async_evd, &objects.ia) == DAT_SUCCESS;
	const bool worked = opened && make_objects(&objects) && connect_and_send(&objects);

	interpose_fail_call(0, NULL);
	if (opened && dat_ia_close(objects.ia, DAT_CLOSE_ABRUPT_FLAG) != DAT_SUCCESS)
		errx(EXIT_FAILURE, "the IA does not close");
	return worked;
}

static long count_entries(const char *path)
{
	DIR *directory = opendir(path);
	long count = 0;

	if (!directory)
		err(EXIT_FAILURE, "%s", path);
	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static _Noreturn void run_child(char *name, unsigned failing_call)
{
	alarm(60);
	if (interpose_spares_others)
		set_up_and_close(name, 0);
	outcome->worked = set_up_and_close(name, failing_call);
	if (!set_up_and_close(name, 0))
		errx(EXIT_FAILURE, "the next set-up failed too");
	/* A joined thread stays in /proc for a moment. */
	for (int tries = 0;
	     (outcome->threads = count_entries("/proc/self/task") - 2) > 1 && tries < 1000; tries++)
		sleep_ms(1);
	outcome->descriptors = count_entries("/proc/self/fd");
	outcome->blocks = interpose_live_blocks();
	_exit(EXIT_SUCCESS);
}

/* Gives the child's wait status. */
static int run(char *name, unsigned failing_call)
{
	int status = -1;

	*outcome = (struct outcome){ 0 };

	const pid_t child = fork();

	if (!child)
		run_child(name, failing_call);
	waitpid(child, &status, 0);
	return status;
}

int main(int argc, char **argv)
{
	unsigned passed = 0, failed = 0, refused = 0;

	if (argc < 2)
		errx(EXIT_USAGE, "usage: failing-calls IA [verbs]");
	interpose_spares_others = argc > 2;
	/* A buffer would count as a block of every later child. */
	setbuf(stdout, NULL);
	outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (outcome == MAP_FAILED || run(argv[1], 0) || !outcome->worked)
		errx(EXIT_FAILURE, "the set-up fails by itself");

	const struct outcome usual = *outcome;

	for (unsigned number = 1;; number++) {
		const int status = run(argv[1], number);

		if (!outcome->failure.call && !status)
			break;
		refused += !outcome->worked;
		/*
		 * What rdma-core keeps after a failure that it has got over by itself is its own.
		 */
		if (outcome->worked && !strcmp(outcome->failure.caller, "libibverbs.so.1"))
			outcome->blocks = usual.blocks;
		if (!status && outcome->blocks <= usual.blocks &&
		    outcome->descriptors <= usual.descriptors && outcome->threads == 1) {
			passed++;
			continue;
		}
		failed++;
		printf("FAIL call %u (%s in %s): wait status %#x; %ld blocks, %ld descriptors and %ld threads more\n",
		       number, outcome->failure.call, outcome->failure.caller, (unsigned)status,
		       outcome->blocks - usual.blocks, outcome->descriptors - usual.descriptors,
		       outcome->threads - 1);
	}
	printf("%u calls were made to fail, and %u of those gave an error; %u went wrong\n",
	       passed + failed, refused, failed);
	return failed || !refused;
}
