// SPDX-License-Identifier: BSD-2-Clause
/*
 * Each row names what it imitates: U: is a file under rdma-core's providers/, and K: one under
 * Linux's drivers/infiniband/. A typical value is one that firmware or timing decides.
 */
#include "test/adapters/profiles.h"

#define ROW_NAME(name) #name,
const char *const row_names[] = { ROWS(ROW_NAME) COUNTERS(ROW_NAME) 0 };

#define TYPICAL ", typical"
#define MLX5_QUERY "K:hw/mlx5/main.c mlx5_ib_query_device"
#define MLX4_QUERY "K:hw/mlx4/main.c mlx4_ib_query_device"
#define BNXT_QUERY "K:hw/bnxt_re/ib_verbs.c bnxt_re_query_device"
#define IRDMA_QUERY "K:hw/irdma/verbs.c irdma_query_device"
#define HNS_QUERY "K:hw/hns/hns_roce_main.c hns_roce_query_device"
#define CXGB4_QUERY "K:hw/cxgb4/provider.c c4iw_query_device"

static const struct setting mlx5[] = {
	{ ROW_resolve_timeouts, 1, "K:core/sa_query.c send_mad" },
	{ ROW_max_qp_wr, 32768, MLX5_QUERY " of older kernels" TYPICAL },
	{ ROW_max_sge, 30, MLX5_QUERY TYPICAL },
	{ ROW_max_sge_rd, 30, MLX5_QUERY },
	{ ROW_max_srq_wr, 32767, MLX5_QUERY TYPICAL },
	{ ROW_reads_in, 16, MLX5_QUERY TYPICAL },
	{ ROW_reads_out, 16, MLX5_QUERY TYPICAL },
	{ ROW_no_srq_resize, 1, "K:hw/mlx5/srq.c mlx5_ib_modify_srq" },
	{ ROW_sq_bytes, 2 << 20, "U:mlx5/verbs.c mlx5_calc_sq_size" TYPICAL },
	{ ROW_window_bytes, 1UL << 31, "U:mlx5/qp.c set_bind_wr" },
	{ ROW_window_range, 1, "U:mlx5/qp.c set_bind_wr" },
	{ ROW_erase_completions, 1, "U:mlx5/cq.c __mlx5_cq_clean" },
	{ ROW_lazy_send_slots, 1, "U:mlx5/qp.c mlx5_wq_overflow" },
	{ ROW_scatter_to_cqe, 1, "U:mlx5/cq.c handle_responder" },
	{ ROW_empty_segment, EMPTY_ON_SRQ, "U:mlx5/srq.c mlx5_post_srq_recv" },
	{ ROW_late_last_wqe, 20, "K:hw/mlx5/qp.c mlx5_ib_qp_event" TYPICAL },
	{ 0 },
};

static const struct setting mlx4[] = {
	{ ROW_resolve_timeouts, 1, "K:core/sa_query.c send_mad" },
	{ ROW_infiniband, 1, "K:hw/mlx4/main.c mlx4_ib_port_link_layer" },
	{ ROW_max_qp_wr, 16351, MLX4_QUERY TYPICAL },
	{ ROW_max_sge, 32, MLX4_QUERY TYPICAL },
	{ ROW_max_send_sge, 30,
	  "K:hw/mlx4/qp.c set_user_sq_size, if firmware has slots of 512 bytes" },
	{ ROW_max_sge_rd, 30, MLX4_QUERY },
	{ ROW_max_srq_wr, 16383, MLX4_QUERY TYPICAL },
	{ ROW_reads_in, 16, MLX4_QUERY TYPICAL },
	{ ROW_reads_out, 128, MLX4_QUERY TYPICAL },
	{ ROW_no_srq_resize, 1, "K:hw/mlx4/srq.c mlx4_ib_modify_srq" },
	{ ROW_inline_room, 448, "U:mlx4/qp.c mlx4_set_sq_sizes, with those slots" },
	{ ROW_window_range, 1, "U:mlx4/qp.c set_bind_seg" },
	{ ROW_erase_completions, 1, "U:mlx4/cq.c __mlx4_cq_clean" },
	{ ROW_lazy_send_slots, 1, "U:mlx4/qp.c wq_overflow" },
	{ ROW_empty_segment, EMPTY_ON_SRQ | EMPTY_ON_QP, "U:mlx4/qp.c mlx4_post_recv" },
	{ ROW_lost_disconnect, 30, "K:core/cm.c cm_destroy_id" },
	{ 0 },
};

static const struct setting bnxt_re[] = {
	{ ROW_max_qp_wr, 65405, BNXT_QUERY TYPICAL },
	{ ROW_max_sge, 6, BNXT_QUERY },
	{ ROW_max_sge_rd, 6, BNXT_QUERY },
	{ ROW_max_srq_sge, 6, BNXT_QUERY },
	{ ROW_reads_in, 126, BNXT_QUERY TYPICAL },
	{ ROW_reads_out, 126, BNXT_QUERY TYPICAL },
	{ ROW_no_res_rd_atom, 1, BNXT_QUERY },
	{ ROW_no_atomics, 1, BNXT_QUERY ", where PCIe has none" },
	{ ROW_no_srq_resize, 1, "K:hw/bnxt_re/ib_verbs.c bnxt_re_modify_srq" },
	{ ROW_inline_room, 96, "U:bnxt_re/verbs.c bnxt_re_check_qp_limits" },
	{ ROW_inline_keeps_errno, 1, "U:bnxt_re/verbs.c bnxt_re_create_qp" },
	{ ROW_inline_rounding, 16, "U:bnxt_re/verbs.c bnxt_re_calc_inline_len of release 50" },
	{ ROW_phantom_windows, 1, "U:bnxt_re/main.h bnxt_re_ibv_to_bnxt_wr_opcd; " BNXT_QUERY },
	{ ROW_slow_cq_resize, 100, "U:bnxt_re/verbs.c bnxt_re_resize_cq" },
	{ ROW_erase_completions, 1, "U:bnxt_re/verbs.c bnxt_re_cleanup_cq" },
	{ ROW_lazy_send_slots, 1, "U:bnxt_re/verbs.c bnxt_re_post_send" },
	{ ROW_flush_from_last_polled, 1, "U:bnxt_re/verbs.c bnxt_re_poll_flush_wcs" },
	{ 0 },
};

/* clang-format off */
#define E810_SETTINGS \
	{ ROW_max_qp_wr, 4063, IRDMA_QUERY }, \
	{ ROW_max_sge, 13, IRDMA_QUERY }, \
	{ ROW_max_sge_rd, 13, IRDMA_QUERY }, \
	{ ROW_max_cqe, 1048574, IRDMA_QUERY }, \
	{ ROW_reads_in, 127, IRDMA_QUERY }, \
	{ ROW_reads_out, 255, IRDMA_QUERY }, \
	{ ROW_no_res_rd_atom, 1, IRDMA_QUERY }, \
	{ ROW_no_srq, 1, IRDMA_QUERY }, \
	{ ROW_inline_room, 101, "U:irdma/uverbs.c irdma_ucreate_qp" }, \
	{ ROW_erase_completions, 1, "U:irdma/uverbs.c irdma_clean_cqes" }, \
	{ ROW_lazy_send_slots, 1, "U:irdma/uk.c irdma_qp_get_next_send_wqe" }
/* clang-format on */

static const struct setting irdma_roce[] = {
	E810_SETTINGS,
	{ ROW_no_atomics, 1, IRDMA_QUERY },
	{ ROW_no_type_2_flag, 1, IRDMA_QUERY },
	{ ROW_window_range, 1, "U:irdma/uverbs.c irdma_ubind_mw" },
	{ 0 },
};

/* An E810 has windows here too, but siw has none to lend. */
static const struct setting irdma_iwarp[] = {
	E810_SETTINGS,
	{ ROW_inline_first_segment, 1, "U:irdma/uverbs.c irdma_upost_send of release 43" },
	{ ROW_no_segment, 1, "U:irdma/uk.c irdma_uk_post_receive" },
	{ ROW_clean_empty_read, 1, "U:irdma/uk.c irdma_uk_rdma_read" },
	{ ROW_refusal_is_reset, 1, "K:hw/irdma/cm.c irdma_event_connect_error" },
	{ ROW_slow_close, 10, "K:hw/irdma/cm.c irdma_cm_disconn_true" TYPICAL },
	{ ROW_stop_resets, 1, "K:hw/irdma/verbs.c irdma_modify_qp" },
	{ 0 },
};

static const struct setting hns[] = {
	{ ROW_max_qp_wr, 32768, HNS_QUERY TYPICAL },
	{ ROW_max_srq_wr, 32768, HNS_QUERY TYPICAL },
	{ ROW_no_res_rd_atom, 1, HNS_QUERY },
	{ ROW_no_windows, 1, HNS_QUERY },
	{ ROW_no_srq_resize, 1, "K:hw/hns/hns_roce_hw_v2.c hns_roce_v2_modify_srq" },
	{ ROW_inline_room, 32, "U:hns/hns_roce_u.h HNS_ROCE_MAX_INLINE_DATA_LEN of release 28" },
	{ ROW_inline_cut, 1, "U:hns/hns_roce_u_verbs.c get_max_inline_data" },
	{ ROW_fixed_cq, 1, "U:hns/hns_roce_u.c hns_common_ops" },
	{ ROW_erase_completions, 1, "U:hns/hns_roce_u_hw_v2.c __hns_roce_v2_cq_clean" },
	{ ROW_lazy_send_slots, 1, "U:hns/hns_roce_u_hw_v2.c hns_roce_v2_wq_overflow" },
	{ 0 },
};

static const struct setting cxgb4[] = {
	{ ROW_max_qp_wr, 8190, CXGB4_QUERY TYPICAL },
	{ ROW_max_sge, 4, CXGB4_QUERY },
	{ ROW_max_sge_rd, 1, CXGB4_QUERY },
	{ ROW_max_cqe, 65518, CXGB4_QUERY },
	{ ROW_max_srq_wr, 8190, CXGB4_QUERY TYPICAL },
	{ ROW_max_srq_sge, 4, CXGB4_QUERY },
	{ ROW_reads_in, 32, CXGB4_QUERY TYPICAL },
	{ ROW_reads_out, 32, CXGB4_QUERY TYPICAL },
	{ ROW_no_srq_resize, 1, "K:hw/cxgb4/qp.c c4iw_modify_srq" },
	{ ROW_negative_errno, 1, "U:cxgb4/qp.c c4iw_post_send" },
	{ ROW_fixed_cq, 1, "U:cxgb4/dev.c c4iw_ctx_common_ops" },
	{ ROW_erase_completions, 1, "U:cxgb4/cq.c c4iw_poll_cq_one" },
	{ ROW_lazy_send_slots, 1, "U:cxgb4/t4.h t4_sq_avail" },
	{ ROW_empty_segment, EMPTY_IN_READ, "U:cxgb4/qp.c build_rdma_read" },
	{ ROW_no_segment, 1, "U:cxgb4/qp.c build_rdma_read" },
	{ ROW_clean_empty_read, 1, "U:cxgb4/qp.c build_rdma_read" },
	{ ROW_refusal_is_reset, 1, "K:hw/cxgb4/cm.c status2errno" },
	{ ROW_closed_post_einval, 10, "K:hw/cxgb4/cm.c peer_close" TYPICAL },
	{ ROW_slow_close, 10, "K:hw/cxgb4/cm.c close_con_rpl" TYPICAL },
	{ ROW_destroy_waits, 1, "K:hw/cxgb4/qp.c c4iw_destroy_qp" },
	{ 0 },
};

const struct profile profiles[] = {
	{ "mlx5", false, "ConnectX-4 and later", mlx5 },
	{ "mlx4", false, "ConnectX-3", mlx4 },
	{ "bnxt_re", false, "Broadcom", bnxt_re },
	{ "irdma-roce", false, "Intel E810, RoCE", irdma_roce },
	{ "hns", false, "HiSilicon", hns },
	{ "irdma-iwarp", true, "Intel E810, iWARP, with rdma-core 43.0 or older", irdma_iwarp },
	{ "cxgb4", true, "Chelsio", cxgb4 },
	{ 0 },
};

/* These would slow or break whole runs, so a test asks for them. The values are examples. */
const struct setting settings_in_no_profile[] = {
	{ ROW_fork_unsafe, 1, "libibverbs/memory.c ibv_is_fork_initialized, before Linux 5.12" },
	{ ROW_last_wqe_flush, 1, "U:mlx5/cq.c __mlx5_cq_clean" },
	{ ROW_slow_connect, 200, "K:core/iwpm_util.c iwpm_wait_complete_req" },
	{ ROW_slow_accept, 200, "K:hw/irdma/cm.c irdma_accept" },
	{ 0 },
};
