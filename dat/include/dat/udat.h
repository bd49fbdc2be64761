/* SPDX-License-Identifier: BSD-2-Clause */
/* The DAT 1.2 API, for source that was written to it. Link with -ldat; it runs on libdat2. */
#ifndef DAT_UDAT_H
#define DAT_UDAT_H

#include <dat/dat12.h>

/* Programs choose between the two APIs by these. */
#undef DAT_VERSION_MAJOR
#undef DAT_VERSION_MINOR
#define DAT_VERSION_MAJOR 1
#define DAT_VERSION_MINOR 2

#define DAT_LMR_TRIPLET DAT12_LMR_TRIPLET
#define dat_lmr_triplet dat12_lmr_triplet
#define DAT_RMR_TRIPLET DAT12_RMR_TRIPLET
#define dat_rmr_triplet dat12_rmr_triplet
#define DAT_RMR_PARAM DAT12_RMR_PARAM
#define dat_rmr_param dat12_rmr_param
#define DAT_CNO_PARAM DAT12_CNO_PARAM
#define dat_cno_param dat12_cno_param

#define dat_ia_openv dat12_ia_openv
#define dat_lmr_create dat12_lmr_create
#define dat_lmr_sync_rdma_read dat12_lmr_sync_rdma_read
#define dat_lmr_sync_rdma_write dat12_lmr_sync_rdma_write
#define dat_rmr_bind dat12_rmr_bind
#define dat_rmr_query dat12_rmr_query
#define dat_cno_query dat12_cno_query
#define dat_cr_reject dat12_cr_reject
#define dat_ep_post_send dat12_ep_post_send
#define dat_ep_post_recv dat12_ep_post_recv
#define dat_ep_post_rdma_read dat12_ep_post_rdma_read
#define dat_ep_post_rdma_write dat12_ep_post_rdma_write
#define dat_srq_post_recv dat12_srq_post_recv

#define DAT_CNO_FIELD_AGENT DAT_CNO_FIELD_PROXY_TYPE
/* No provider of DAT 2.0 reports it. */
#define DAT_PZ_SAME ((DAT_PZ_SUPPORT)2)

#endif
