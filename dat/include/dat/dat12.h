/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What DAT 1.2 has in another shape than 2.0. Programs include <dat/udat.h>, which has the names.
 */
#ifndef DAT_DAT12_H
#define DAT_DAT12_H

#include <dat2/udat.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A call refuses a segment_length of 4 GiB or more, with DAT_INVALID_PARAMETER. */
typedef struct dat12_lmr_triplet {
	DAT_LMR_CONTEXT lmr_context;
	DAT_UINT32 pad;
	DAT_VADDR virtual_address;
	DAT_VLEN segment_length;
} DAT12_LMR_TRIPLET;

typedef struct dat12_rmr_triplet {
	DAT_RMR_CONTEXT rmr_context;
	DAT_UINT32 pad;
	DAT_VADDR target_address;
	DAT_VLEN segment_length;
} DAT12_RMR_TRIPLET;

typedef struct dat12_rmr_param {
	DAT_IA_HANDLE ia_handle;
	DAT_PZ_HANDLE pz_handle;
	DAT12_LMR_TRIPLET lmr_triplet;
	DAT_MEM_PRIV_FLAGS mem_priv;
	DAT_RMR_CONTEXT rmr_context;
} DAT12_RMR_PARAM;

typedef struct dat12_cno_param {
	DAT_IA_HANDLE ia_handle;
	DAT_OS_WAIT_PROXY_AGENT agent;
} DAT12_CNO_PARAM;

/* A request for version 1.x opens the 2.0 entry of that name. */
DAT_RETURN dat12_ia_openv(DAT_NAME_PTR name, DAT_COUNT async_evd_min_qlen,
			  INOUT DAT_EVD_HANDLE *async_evd, OUT DAT_IA_HANDLE *ia, DAT_UINT32 major,
			  DAT_UINT32 minor, DAT_BOOLEAN thread_safe);

DAT_RETURN dat12_lmr_create(DAT_IA_HANDLE ia, DAT_MEM_TYPE mem_type, DAT_REGION_DESCRIPTION region,
			    DAT_VLEN length, DAT_PZ_HANDLE pz, DAT_MEM_PRIV_FLAGS privileges,
			    OUT DAT_LMR_HANDLE *lmr, OUT DAT_LMR_CONTEXT *lmr_context,
			    OUT DAT_RMR_CONTEXT *rmr_context, OUT DAT_VLEN *registered_length,
			    OUT DAT_VADDR *registered_address);
DAT_RETURN dat12_lmr_sync_rdma_read(DAT_IA_HANDLE ia, const DAT12_LMR_TRIPLET *segments,
				    DAT_VLEN num_segments);
DAT_RETURN dat12_lmr_sync_rdma_write(DAT_IA_HANDLE ia, const DAT12_LMR_TRIPLET *segments,
				     DAT_VLEN num_segments);
DAT_RETURN dat12_rmr_bind(DAT_RMR_HANDLE rmr, const DAT12_LMR_TRIPLET *range,
			  DAT_MEM_PRIV_FLAGS privileges, DAT_EP_HANDLE ep, DAT_RMR_COOKIE cookie,
			  DAT_COMPLETION_FLAGS flags, OUT DAT_RMR_CONTEXT *rmr_context);
DAT_RETURN dat12_rmr_query(DAT_RMR_HANDLE rmr, DAT_RMR_PARAM_MASK mask, OUT DAT12_RMR_PARAM *param);
DAT_RETURN dat12_cno_query(DAT_CNO_HANDLE cno, DAT_CNO_PARAM_MASK mask, OUT DAT12_CNO_PARAM *param);
DAT_RETURN dat12_cr_reject(DAT_CR_HANDLE cr);

DAT_RETURN dat12_ep_post_send(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
			      const DAT12_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
			      DAT_COMPLETION_FLAGS flags);
DAT_RETURN dat12_ep_post_recv(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
			      const DAT12_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
			      DAT_COMPLETION_FLAGS flags);
DAT_RETURN dat12_ep_post_rdma_read(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				   const DAT12_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				   const DAT12_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags);
DAT_RETURN dat12_ep_post_rdma_write(DAT_EP_HANDLE ep, DAT_COUNT num_segments,
				    const DAT12_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie,
				    const DAT12_RMR_TRIPLET *remote, DAT_COMPLETION_FLAGS flags);
DAT_RETURN dat12_srq_post_recv(DAT_SRQ_HANDLE srq, DAT_COUNT num_segments,
			       const DAT12_LMR_TRIPLET *local_iov, DAT_DTO_COOKIE cookie);

#ifdef __cplusplus
}
#endif

#endif
