// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/strict.h"
#include "dapl/verbs/verbs.h"

#define SETTING(member) offsetof(struct verbs_ia, options.member)

/* One that only DAPL's variable sets. */
#define VARIABLE(name, member, initial, lowest, highest)             \
	{                                                            \
		"", SETTING(member), initial, lowest, highest, NULL, \
		{                                                    \
			"DAPL_" name                                 \
		}                                                    \
	}
#define AN_HOUR_IN_MS 3600000

static const char *const managers[] = { "rdmacm", "scm", "ucm", NULL };

static const struct option options[] = {
	{ "cm", SETTING(cm), UNSET, 0, 0, managers, { NULL } },
	{ "replaces", SETTING(replaces), CM_RDMACM, 0, 0, managers, { NULL } },
	{ "gid", SETTING(gid_index), UNSET, 0, UINT8_MAX, NULL, { NULL } },
	{ "mtu", SETTING(mtu), UNSET, 256, 4096, NULL, { "DAPL_IB_MTU" } },
	{ "pkey", SETTING(pkey), 0, 0, UINT16_MAX, NULL, { "DAPL_IB_PKEY" } },
	{ "tos", SETTING(type_of_service), UNSET, 0, 255, NULL, { "DAPL_CM_TOS", "DAPL_TCLASS" } },
	{ "sl", SETTING(service_level), UNSET, 0, 15, NULL, { "DAPL_IB_SL" } },
	{ "retry", SETTING(retry_count), 7, 0, 7, NULL, { "DAPL_ACK_RETRY" } },
	{ "rnr_retry", SETTING(rnr_retry_count), RETRY_FOR_EVER, 0, 7, NULL, { "DAPL_RNR_RETRY" } },
	{ "ack_timeout", SETTING(ack_timeout), UNSET, 0, 31, NULL, { "DAPL_ACK_TIMER" } },
	/* 0.64 ms. With rdma_cm's choice, a send waits 655 ms for a barely late receive. */
	{ "rnr_timer", SETTING(rnr_timer), 12, 0, 31, NULL, { "DAPL_RNR_TIMER" } },
	{ "resolve_ms",
	  SETTING(resolve_timeout_ms),
	  4000,
	  1,
	  600000,
	  NULL,
	  { "DAPL_CM_ROUTE_TIMEOUT_MS", "DAPL_CM_ARP_TIMEOUT_MS" } },
	{ "inline", SETTING(inline_size), 200, 0, INLINE_MAX, NULL, { "DAPL_MAX_INLINE" } },
	PEER_TIMEOUT_OPTION,
	STRICT_OPTION,
	VARIABLE("GLOBAL_ROUTING", global_routing, 0, 0, INT32_MAX),
	VARIABLE("HOP_LIMIT", hop_limit, UINT8_MAX, 0, UINT8_MAX),
	VARIABLE("WR_MAX", depth, INT32_MAX, 1, INT32_MAX),
	VARIABLE("UCM_REP_TIME", ucm.reply_time, UNSET, 1, AN_HOUR_IN_MS),
	VARIABLE("UCM_RTU_TIME", ucm.rtu_time, UNSET, 1, AN_HOUR_IN_MS),
	VARIABLE("UCM_RETRY", ucm.sends, 10, 1, UINT8_MAX),
	VARIABLE("UCM_DREP_TIME", ucm.drep_time, 200, 1, AN_HOUR_IN_MS),
	/* DAPL's one is too few where datagrams are lost: the peer would not be told. */
	VARIABLE("UCM_DREQ_RETRY", ucm.dreq_resends, 6, 0, UINT8_MAX),
	VARIABLE("UCM_WAIT_TIME", ucm.wait_time, 60000, 0, AN_HOUR_IN_MS),
	VARIABLE("UCM_QP_SIZE", ucm.queue_length, UNSET, 1, INT32_MAX),
	VARIABLE("NETWORK_PROCESS_NUM", ucm.processes, UNSET, 1, INT32_MAX),
	VARIABLE("NETWORK_NODES", ucm.nodes, 64, 1, INT32_MAX),
	VARIABLE("NETWORK_PPN", ucm.processes_per_node, 16, 1, INT32_MAX),
	VARIABLE("NETWORK_TRESHOLD", ucm.large_job, 1024, 0, INT32_MAX),
	{ .key = NULL },
};

static void forking(struct ia *ia)
{
	mr_warn_of_fork(ia);
	cm_forking(ia);
}

const struct transport transport = {
	.name = "Dapple verbs",
	.object_size = {
		[DAT_HANDLE_TYPE_IA] = sizeof(struct verbs_ia),
		[DAT_HANDLE_TYPE_PZ] = sizeof(struct verbs_pz),
		[DAT_HANDLE_TYPE_LMR] = sizeof(struct verbs_lmr),
		[DAT_HANDLE_TYPE_RMR] = sizeof(struct verbs_rmr),
		[DAT_HANDLE_TYPE_EVD] = sizeof(struct verbs_evd),
		[DAT_HANDLE_TYPE_CNO] = sizeof(struct verbs_cno),
		[DAT_HANDLE_TYPE_PSP] = sizeof(struct verbs_sp),
		[DAT_HANDLE_TYPE_RSP] = sizeof(struct verbs_sp),
		[DAT_HANDLE_TYPE_CSP] = sizeof(struct verbs_sp),
		[DAT_HANDLE_TYPE_CR] = sizeof(struct cr),
		[DAT_HANDLE_TYPE_EP] = sizeof(struct verbs_ep),
		[DAT_HANDLE_TYPE_SRQ] = sizeof(struct verbs_srq),
		[OBJECT_TYPE_LOOKUP] = sizeof(struct lookup),
	},
	.options = options,

	.ia_open = device_open,
	.ia_lingers = cm_lingers,
	.ia_close = device_close,
	.ia_forking = forking,
	.ia_exiting = cm_exiting,

	.pz_init = pd_alloc,
	.pz_fini = pd_free,
	.lmr_init = mr_register,
	.lmr_fini = mr_deregister,
	.rmr_revoke = window_revoke,

	.evd_init = cq_create,
	.evd_fini = cq_destroy,
	.evd_changed = channel_adjust,
	.evd_poll = cq_drain,
	.cno_init = cno_poller_create,
	.cno_fini = cno_poller_destroy,
	.cno_poll = cno_poller_dispatch,
	.wait_arm = channel_borrow,
	.wait_end = channel_return,

	.sp_listen = cm_listen,
	.sp_close = cm_stop_listening,
	.ep_connect = cm_connect,
	.ep_accept = cm_accept,
	.ep_confirm_accept = cm_confirm_accept,
	.reject = cm_reject,
	.ep_drain = qp_drain,
	.ep_close = cm_close,
	.ep_sync = qp_sync,

	.lookup_connect = cm_look_up,
	.lookup_accept = cm_accept_lookup,
	.lookup_close = cm_close_lookup,
	.ah_free = ah_release,
	.post_datagram = datagram_post,

	.srq_init = shared_queue_create,
	.srq_fini = shared_queue_destroy,
	.srq_resize = shared_queue_resize,
	.srq_available = shared_queue_available,
	.srq_arm = shared_queue_arm,

	.post_send = post_send,
	.post_write = post_write,
	.post_receive = post_receive,
	.srq_post_receive = shared_queue_post,
	.dequeue = cq_dequeue,
	.post_request = post_request,
	.post_bind = window_bind,
};
