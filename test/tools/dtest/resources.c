/* SPDX-License-Identifier: BSD-2-Clause */
/* Making and releasing DAT objects and buffers. */
#include <stdlib.h>
#include <string.h>

#include "test/tools/dtest/dtest.h"

#define REQUEST_DEPTH 256
#define READ_DEPTH 4 /* what a classic peer asks for */
#define SHORT_EVD_LENGTH 16
#define BUFFER_ALIGNMENT 4096
/* Writes in flight each need a slot of their own, or the later would hide the earlier. */
#define SLOT_BUDGET (256U << 10)
#define MAX_SLOTS 64U

static bool ia_is_listed(const char *name)
{
	DAT_PROVIDER_INFO *entries;
	DAT_COUNT count;
	bool listed = false;

	if (adapter_list(&entries, &count) != DAT_SUCCESS)
		return false;
	for (DAT_COUNT i = 0; i < count; i++)
		listed |= strcmp(entries[i].ia_name, name) == 0;
	free(entries);
	return listed;
}

static bool open_ia(struct run *run)
{
	struct adapter *adapter = &run->adapter;
	bool try_servers =
		!run->server && !run->options.ia_name && ia_is_listed(run->server_ia_name);
	struct text error;

	run->call_start_ns = clock_ns();
	if (!(try_servers && adapter_open(adapter, run->server_ia_name, &error)) &&
	    !adapter_open(adapter, run->options.ia_name, &error))
		return fail(run, "%s", error.text);
	finish_call(run, "dat_ia_open", DAT_SUCCESS);
	printf("dtest %s on %s, address %s\n", run->server ? "server" : "client", adapter->name,
	       describe_address(adapter->ia_attr.ia_address_ptr).text);

	if (!provider_supports(&adapter->provider_attr, "DAT_IB_IMMED_DATA"))
		run->plan.lacks_immediate = true;
	if (!provider_supports(&adapter->provider_attr, "DAT_IB_RDMA_READ"))
		run->plan.lacks_read = true;
	run->request_depth = adapter->ia_attr.max_dto_per_ep < REQUEST_DEPTH
				     ? (uint32_t)adapter->ia_attr.max_dto_per_ep
				     : REQUEST_DEPTH;
	return true;
}

static bool buffer_create(struct run *run, struct buffer *buffer, size_t size,
			  DAT_MEM_PRIV_FLAGS privileges)
{
	DAT_REGION_DESCRIPTION region;
	DAT_VLEN registered_size;
	DAT_VADDR registered_address;

	if (posix_memalign(&region.for_va, BUFFER_ALIGNMENT, size) != 0)
		return fail(run, "posix_memalign: no memory for a buffer of %zu bytes", size);
	buffer->bytes = memset(region.for_va, 0, size);
	return CALL(run, dat_lmr_create, run->adapter.ia, DAT_MEM_TYPE_VIRTUAL, region, size,
		    run->pz, privileges, DAT_VA_TYPE_VA, &buffer->lmr, &buffer->lmr_context,
		    &buffer->rmr_context, &registered_size, &registered_address);
}

static bool message_buffer_create(struct run *run, struct buffer *buffer, size_t size)
{
	return buffer_create(run, buffer, size,
			     DAT_MEM_PRIV_LOCAL_READ_FLAG | DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
}

static bool evd_create(struct run *run, DAT_EVD_HANDLE *evd, DAT_EVD_FLAGS flags, uint32_t length)
{
	return CALL(run, dat_evd_create, run->adapter.ia, (DAT_COUNT)length,
		    flags == DAT_EVD_DTO_FLAG ? run->cno : DAT_HANDLE_NULL, flags, evd);
}

bool resources_create(struct run *run)
{
	if (!open_ia(run) || !CALL(run, dat_pz_create, run->adapter.ia, &run->pz))
		return false;
	if (run->options.use_cno &&
	    !CALL(run, dat_cno_create, run->adapter.ia, DAT_OS_WAIT_PROXY_AGENT_NULL, &run->cno))
		return false;
	if (run->server && !evd_create(run, &run->cr_evd, DAT_EVD_CR_FLAG, SHORT_EVD_LENGTH))
		return false;
	/* When a connection breaks, even suppressed requests complete: there is room for all. */
	return evd_create(run, &run->connection_evd, DAT_EVD_CONNECTION_FLAG, SHORT_EVD_LENGTH) &&
	       evd_create(run, &run->receive_evd, DAT_EVD_DTO_FLAG, SHORT_EVD_LENGTH) &&
	       evd_create(run, &run->request_evd, DAT_EVD_DTO_FLAG, run->request_depth) &&
	       message_buffer_create(run, &run->control, sizeof(struct control_message) * 2);
}

static bool endpoint_discard(struct run *run)
{
	DAT_EVENT flushed;

	while (dat_evd_dequeue(run->receive_evd, &flushed) == DAT_SUCCESS)
		continue;
	if (!CALL(run, dat_ep_free, run->ep))
		return false;
	run->ep = DAT_HANDLE_NULL;
	while (dat_evd_dequeue(run->receive_evd, &flushed) == DAT_SUCCESS)
		continue;
	run->receives_completed = run->receives_posted;
	return true;
}

/* Replaces the EP of a refused attempt. The new one is ready for the peer's first message. */
bool endpoint_create(struct run *run)
{
	DAT_EP_ATTR attr = {
		.service_type = DAT_SERVICE_TYPE_RC,
		.max_message_size = run->adapter.ia_attr.max_message_size,
		.max_rdma_size = run->adapter.ia_attr.max_rdma_size,
		.max_recv_dtos = 2 * RECEIVE_DEPTH,
		.max_request_dtos = (DAT_COUNT)run->request_depth,
		.max_recv_iov = 1,
		.max_request_iov = 1,
		.max_rdma_read_in = READ_DEPTH,
		.max_rdma_read_out = READ_DEPTH,
		.max_rdma_read_iov = 1,
		.max_rdma_write_iov = 1,
	};

	return (!run->ep || endpoint_discard(run)) &&
	       CALL(run, dat_ep_create, run->adapter.ia, run->pz, run->receive_evd,
		    run->request_evd, run->connection_evd, &attr, &run->ep) &&
	       receive_post(run, &run->control, sizeof(struct control_message));
}

static void choose_slots(struct run *run)
{
	const struct plan *plan = &run->plan;

	run->slot_size = plan->size;
	run->slot_count = 1;
	if (plan->mode != MODE_WRITE_PINGPONG) {
		while (!run->classic_peer && run->slot_count < MAX_SLOTS &&
		       plan->size <= SLOT_BUDGET / (run->slot_count * 2))
			run->slot_count *= 2;
	} else if (plan->sweep_step == 0) {
		/* The sweep ends at the first power of two that reaches the size. */
		for (run->slot_size = 1; run->slot_size < plan->size;)
			run->slot_size *= 2;
	}
}

bool buffers_create(struct run *run)
{
	choose_slots(run);

	size_t size = (size_t)run->slot_count * run->slot_size;

	/* iWARP places the answer to a read as a remote write, so the local slots allow it. */
	return buffer_create(run, &run->local, size, DAT_MEM_PRIV_ALL_FLAG) &&
	       buffer_create(run, &run->exposed, size, DAT_MEM_PRIV_ALL_FLAG) &&
	       message_buffer_create(run, &run->inbox, inbox_size(run));
}

#define RELEASE(run, function, handle) ((void)(!(handle) || CALL(run, function, handle)))

void resources_release(struct run *run)
{
	struct buffer *buffers[] = { &run->control, &run->inbox, &run->local, &run->exposed, NULL };

	RELEASE(run, dat_ep_free, run->ep);
	RELEASE(run, dat_psp_free, run->psp);
	for (struct buffer **buffer = buffers; *buffer; buffer++)
		RELEASE(run, dat_lmr_free, (*buffer)->lmr);
	RELEASE(run, dat_evd_free, run->request_evd);
	RELEASE(run, dat_evd_free, run->receive_evd);
	RELEASE(run, dat_evd_free, run->connection_evd);
	RELEASE(run, dat_evd_free, run->cr_evd);
	RELEASE(run, dat_cno_free, run->cno);
	RELEASE(run, dat_pz_free, run->pz);
	/* Abrupt, since another client's request may still be pending. */
	if (run->adapter.ia)
		CALL(run, dat_ia_close, run->adapter.ia, DAT_CLOSE_ABRUPT_FLAG);
	for (struct buffer **buffer = buffers; *buffer; buffer++)
		free((*buffer)->bytes);
}
