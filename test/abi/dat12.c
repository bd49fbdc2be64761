// SPDX-License-Identifier: BSD-2-Clause
/*
 * A program in DAT 1.2, in the part of C that C++ shares. It uses every call that differs from 2.0.
 */
#include <dat/udat.h>
#include <dat/dat.h>
#include <dat/dat_error.h>

#include <stdlib.h>
#include <string.h>

#if DAT_VERSION_MAJOR != 1 || DAT_VERSION_MINOR != 2
#error Programs choose their signatures by the version.
#endif

#define EXPECT(condition) ((condition) ? (void)0 : give_up(__LINE__, #condition))
#define MUST(call) EXPECT((call) == DAT_SUCCESS)
#define REFUSED(call) EXPECT(DAT_GET_TYPE(call) == DAT_INVALID_PARAMETER)
#define PATIENCE 20000000
/* Cut to 32 bits, this would be a good length. */
#define TOO_LONG (((DAT_VLEN)1 << 32) + 4)

static char memory[64] = "abcdefgh";
static DAT_IA_HANDLE ia;
static DAT_PZ_HANDLE pz;
static DAT_EVD_HANDLE evd;
static DAT_EP_HANDLE active, passive;
static DAT_SRQ_HANDLE srq;
static DAT_LMR_CONTEXT local_key;
static DAT_DTO_COOKIE cookie;

static __attribute__((noreturn)) void give_up(int line, const char *condition)
{
	fprintf(stderr, "line %d: %s\n", line, condition);
	exit(EXIT_FAILURE);
}

static DAT_EVENT_DATA next(DAT_EVENT_NUMBER number)
{
	DAT_EVENT event;
	DAT_COUNT more;

	MUST(dat_evd_wait(evd, PATIENCE, 1, &event, &more));
	EXPECT(event.event_number == number);
	return event.event_data;
}

static void completes(DAT_VLEN length)
{
	const DAT_DTO_COMPLETION_EVENT_DATA done =
		next(DAT_DTO_COMPLETION_EVENT).dto_completion_event_data;

	EXPECT(done.status == DAT_DTO_SUCCESS && done.transfered_length == length);
}

/* By position, which is what depends on the order of the members. */
static DAT_LMR_TRIPLET local(size_t offset, DAT_VLEN length)
{
	const struct dat_lmr_triplet triplet = { local_key, 0xdead, (uintptr_t)memory + offset,
						 length };

	return triplet;
}

static DAT_CR_HANDLE request(DAT_CONN_QUAL port)
{
	DAT_IA_ATTR attr;

	MUST(dat_ia_query(ia, NULL, DAT_IA_ALL, &attr, 0, NULL));
	MUST(dat_ep_connect(active, attr.ia_address_ptr, port, PATIENCE, 0, NULL,
			    DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG));
	return next(DAT_CONNECTION_REQUEST_EVENT).cr_arrival_event_data.cr_handle;
}

static void set_up(char *name)
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_SRQ_ATTR srq_attr = { 4, 1, 0 };
	DAT_REGION_DESCRIPTION region;
	DAT_LMR_HANDLE lmr;
	DAT_PSP_HANDLE psp;
	DAT_CONN_QUAL port;
	DAT_EP_PARAM param;
	DAT_VLEN length;

	region.for_va = memory;
	MUST(dat_ia_open(name, 8, &async_evd, &ia));
	MUST(dat_pz_create(ia, &pz));
	MUST(dat_lmr_create(ia, DAT_MEM_TYPE_VIRTUAL, region, sizeof(memory), pz,
			    DAT_MEM_PRIV_ALL_FLAG, &lmr, &local_key, NULL, &length, NULL));
	EXPECT(length >= sizeof(memory));
	MUST(dat_evd_create(ia, 16, NULL,
			    (DAT_EVD_FLAGS)(DAT_EVD_DEFAULT_FLAG & ~DAT_EVD_ASYNC_FLAG), &evd));
	MUST(dat_srq_create(ia, pz, &srq_attr, &srq));
	MUST(dat_ep_create(ia, pz, evd, evd, evd, NULL, &active));
	MUST(dat_ep_query(active, DAT_EP_FIELD_ALL, &param));
	MUST(dat_ep_create_with_srq(ia, pz, evd, evd, evd, srq, &param.ep_attr, &passive));
	MUST(dat_psp_create_any(ia, &port, evd, DAT_PSP_CONSUMER_FLAG, &psp));

	MUST(dat_cr_reject(request(port)));
	next(DAT_CONNECTION_EVENT_PEER_REJECTED);
	MUST(dat_ep_reset(active));
	MUST(dat_cr_accept(request(port), passive, 0, NULL));
	next(DAT_CONNECTION_EVENT_ESTABLISHED);
	next(DAT_CONNECTION_EVENT_ESTABLISHED);
}

static void messages(void)
{
	DAT_LMR_TRIPLET halves[2], sink = local(8, 8);

	halves[0] = local(4, 4);
	halves[1] = local(0, 4);
	MUST(dat_srq_post_recv(srq, 1, &sink, cookie));
	MUST(dat_ep_post_send(active, 2, halves, cookie, DAT_COMPLETION_SUPPRESS_FLAG));
	completes(8);
	sink = local(16, 8);
	MUST(dat_ep_post_recv(active, 1, &sink, cookie, DAT_COMPLETION_DEFAULT_FLAG));
	MUST(dat_ep_post_send(passive, 1, halves, cookie, DAT_COMPLETION_SUPPRESS_FLAG));
	completes(4);
	EXPECT(!strcmp(memory, "abcdefghefghabcdefgh"));
	MUST(dat_lmr_sync_rdma_read(ia, halves, 2));
	MUST(dat_lmr_sync_rdma_write(ia, halves, 2));

	halves[1].segment_length = TOO_LONG;
	REFUSED(dat_ep_post_send(active, 2, halves, cookie, DAT_COMPLETION_DEFAULT_FLAG));
	REFUSED(dat_ep_post_recv(active, 2, halves, cookie, DAT_COMPLETION_DEFAULT_FLAG));
	REFUSED(dat_srq_post_recv(srq, 1, &halves[1], cookie));
	REFUSED(dat_lmr_sync_rdma_read(ia, halves, 2));
	REFUSED(dat_lmr_sync_rdma_write(ia, halves, 2));
	REFUSED(dat_ep_post_send(active, 1, NULL, cookie, DAT_COMPLETION_DEFAULT_FLAG));
	REFUSED(dat_ep_post_send(active, -1, halves, cookie, DAT_COMPLETION_DEFAULT_FLAG));
	REFUSED(dat_ep_post_send(active, 1 << 20, halves, cookie, DAT_COMPLETION_DEFAULT_FLAG));
}

static void rdma(void)
{
	DAT_LMR_TRIPLET range = local(32, 8), source = local(0, 4), sink = local(48, 4),
			huge = local(0, TOO_LONG);
	DAT_RMR_TRIPLET remote = { 0, 0xdead, 0, 4 };
	DAT_RMR_PARAM param;
	DAT_RMR_HANDLE rmr;

	MUST(dat_rmr_create(pz, &rmr));
	MUST(dat_rmr_bind(rmr, &range, DAT_MEM_PRIV_ALL_FLAG, passive, cookie,
			  DAT_COMPLETION_DEFAULT_FLAG, &remote.rmr_context));
	next(DAT_RMR_BIND_COMPLETION_EVENT);
	MUST(dat_rmr_query(rmr, DAT_RMR_FIELD_ALL, &param));
	EXPECT(param.pz_handle == pz && param.rmr_context == remote.rmr_context);
	EXPECT(param.lmr_triplet.lmr_context == local_key && param.lmr_triplet.segment_length == 8);

	remote.target_address = param.lmr_triplet.virtual_address;
	MUST(dat_ep_post_rdma_write(active, 1, &source, cookie, &remote,
				    DAT_COMPLETION_SUPPRESS_FLAG));
	MUST(dat_ep_post_rdma_read(active, 1, &sink, cookie, &remote, DAT_COMPLETION_DEFAULT_FLAG));
	completes(4);
	EXPECT(!strcmp(memory + 32, "abcd") && !strcmp(memory + 48, "abcd"));

	REFUSED(dat_rmr_bind(rmr, &huge, DAT_MEM_PRIV_ALL_FLAG, passive, cookie,
			     DAT_COMPLETION_DEFAULT_FLAG, NULL));
	REFUSED(dat_ep_post_rdma_write(active, 1, &huge, cookie, &remote,
				       DAT_COMPLETION_DEFAULT_FLAG));
	REFUSED(dat_ep_post_rdma_write(active, 1, &source, cookie, NULL,
				       DAT_COMPLETION_DEFAULT_FLAG));
	remote.segment_length = TOO_LONG;
	REFUSED(dat_ep_post_rdma_read(active, 1, &sink, cookie, &remote,
				      DAT_COMPLETION_DEFAULT_FLAG));
}

static void agent(DAT_PVOID data, DAT_EVD_HANDLE source)
{
	(void)data;
	(void)source;
}

static void notification(void)
{
	const DAT_OS_WAIT_PROXY_AGENT proxy = { memory, agent };
	DAT_CNO_HANDLE cno;
	DAT_CNO_PARAM param;

	MUST(dat_cno_create(ia, proxy, &cno));
	MUST(dat_cno_query(cno, DAT_CNO_FIELD_AGENT, &param));
	EXPECT(param.agent.instance_data == memory && param.agent.proxy_agent_func == agent);
}

int main(int argc, char **argv)
{
	DAT_EVENT event;

	EXPECT(argc == 2 && sizeof(DAT_LMR_TRIPLET) == 24 && sizeof(DAT_RMR_TRIPLET) == 24);
	set_up(argv[1]);
	messages();
	rdma();
	notification();
	EXPECT(DAT_GET_TYPE(dat_evd_dequeue(evd, &event)) == DAT_QUEUE_EMPTY);
	MUST(dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG));
	return EXIT_SUCCESS;
}
