// SPDX-License-Identifier: BSD-2-Clause
/* Opening a software IA, and what it can do. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "dapl/soft/soft.h"

enum {
	OBJECTS_MAX = 1 << 20,
	KEYS_MAX = 1 << 22,
	DEPTH_MAX = 1 << 20,
	/* For programs that ask: the largest that InfiniBand has. Frames here are larger. */
	MTU = 4096,
};

#define TRANSFER_MAX (UINT32_C(1) << 31)

static void describe(struct ia *ia)
{
	ia->attr = (DAT_IA_ATTR){
		.vendor_name = "Dapple",
		.max_eps = OBJECTS_MAX,
		.max_dto_per_ep = DEPTH_MAX,
		.max_rdma_read_per_ep_in = FETCHES_MAX,
		.max_rdma_read_per_ep_out = FETCHES_MAX,
		.max_evds = OBJECTS_MAX,
		.max_iov_segments_per_dto = SEGMENTS_MAX,
		.max_lmrs = KEYS_MAX,
		.max_lmr_block_size = UINT32_MAX,
		.max_pzs = OBJECTS_MAX,
		.max_message_size = TRANSFER_MAX,
		.max_rdma_size = TRANSFER_MAX,
		.max_rmrs = KEYS_MAX,
		.max_srqs = OBJECTS_MAX,
		.max_ep_per_srq = OBJECTS_MAX,
		.max_recv_per_srq = DEPTH_MAX,
		.max_iov_segments_per_rdma_read = SEGMENTS_MAX,
		.max_iov_segments_per_rdma_write = SEGMENTS_MAX,
		.max_rdma_read_in = FETCHES_MAX * OBJECTS_MAX,
		.max_rdma_read_out = FETCHES_MAX * OBJECTS_MAX,
		.max_rdma_read_per_ep_in_guaranteed = DAT_TRUE,
		.max_rdma_read_per_ep_out_guaranteed = DAT_TRUE,
		.zb_supported = DAT_TRUE,
	};
	ia->features = (struct features){
		.fabric = "software",
		.mtu = MTU,
		.private_data_max = PRIVATE_DATA_MAX,
		.srq_segments_max = SEGMENTS_MAX,
		.immediate_data = true,
		.atomics = true,
		.ep_scoped_rmrs = true,
		.invalidate = true,
		.srq_growth = true,
		.srq_in_other_pz = true,
		.device = "dapple-soft",
		.solicited_wait = true,
		.late_receive = true,
		.write_placed = true,
	};
}

DAT_RETURN adapter_open(struct ia *ia, const struct parameters *parameters)
{
	struct soft_ia *sia = soft_ia(ia);
	const DAT_RETURN ret = address_choose(ia, parameters->name);

	if (ret != DAT_SUCCESS)
		return ret;
	ia->addressing = &ip_addressing;
	describe(ia);
	address_space_open(&sia->address_space);
	tcp_ia_init(&sia->tcp);
	shm_ia_init(sia);
	/* With one processor, nothing can arrive while a waiter spins. */
	if (sysconf(_SC_NPROCESSORS_ONLN) > 1)
		ia->spin_time = sia->options.spin_us * MICROSECONDS;

	int error = nested_poller_init(&sia->handshakes, &ia->poller);

	if (!keys_init(&sia->keys) || !reserve_init(&sia->reserve))
		error = ENOMEM;
	if (!error)
		error = engines_init(sia);
	if (!error)
		return DAT_SUCCESS;
	adapter_close(ia);
	return system_failure(error, "open %s", ia_name(ia));
}

void adapter_close(struct ia *ia)
{
	struct soft_ia *sia = soft_ia(ia);

	tcp_ia_fini(sia);
	shm_ia_fini(sia);
	nested_poller_fini(&sia->handshakes, &ia->poller);
	engines_fini(sia);
	keys_fini(&sia->keys);
	reserve_fini(&sia->reserve);
	address_space_close(&sia->address_space);
}
