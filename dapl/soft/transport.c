// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/core/strict.h"
#include "dapl/soft/soft.h"
#include "dat/common/log.h"

#define SETTING(member) offsetof(struct soft_ia, options.member)

static const char *const shm_uses[] = { "off", "on", "ring", "direct", NULL };
static const char *const own_all[] = { "own", "all", NULL };
static const char *const off_on_auto[] = { "off", "on", "auto", NULL };

static const struct option options[] = {
	{ "shm", SETTING(shared_memory), SHM_ON, 0, 0, shm_uses, { NULL } },
	{ "crc", SETTING(crc), SETTING_AUTO, 0, 0, off_on_auto, { NULL } },
	{ "spin_us", SETTING(spin_us), 30, 0, 1000000, NULL, { NULL } },
	{ "listen", SETTING(listens_everywhere), false, 0, 0, own_all, { NULL } },
	PEER_TIMEOUT_OPTION,
	STRICT_OPTION,
	{ .key = NULL },
};

/* Returns 0 or an errno. */
static int listen_locally(struct soft_sp *ssp, uint16_t port)
{
	struct ia *ia = ssp->sp.obj.ia;
	const union address local = address_with_port(&ia->address, port);

	if (ssp->has_shm || !port || !soft_ia(ia)->options.shared_memory)
		return 0;

	const int error = shm_listen(&ssp->shm, &ssp->sp, &local);

	ssp->has_shm = !error;
	return error;
}

static DAT_RETURN start_listening(struct sp *sp)
{
	struct soft_sp *ssp = container_of(sp, struct soft_sp, sp);
	union address local = sp_ip_address(sp, LOWEST_PORT);

	if (soft_ia(sp->obj.ia)->options.listens_everywhere)
		local = address_with_port(&(union address){ .v6.sin6_family = local.any.sa_family },
					  address_port(&local));
	/* Before the port opens, or a client that is already trying would take TCP. */
	listen_locally(ssp, address_port(&local));

	int error = tcp_listen(&ssp->tcp, sp, &local);

	if (error) {
		if (ssp->has_shm)
			listener_close(&ssp->shm);
		return listen_failure(error, &local);
	}
	if (sp->any)
		sp->qualifier = address_port(&local);
	/* Only now is the port known, and known to be ours. */
	error = listen_locally(ssp, address_port(&local));
	if (error)
		log_info("%s: peers on this host will reach %s by TCP: %s", ia_name(sp->obj.ia),
			 address_describe(&local).text, strerror(error));
	return DAT_SUCCESS;
}

static void stop_listening(struct sp *sp)
{
	struct soft_sp *ssp = container_of(sp, struct soft_sp, sp);

	if (ssp->has_shm)
		listener_close(&ssp->shm);
	listener_close(&ssp->tcp);
}

const struct transport transport = {
	.name = "Dapple software",
	.object_size = {
		[DAT_HANDLE_TYPE_IA] = sizeof(struct soft_ia),
		[DAT_HANDLE_TYPE_PZ] = sizeof(struct pz),
		[DAT_HANDLE_TYPE_LMR] = sizeof(struct soft_lmr),
		[DAT_HANDLE_TYPE_RMR] = sizeof(struct soft_rmr),
		[DAT_HANDLE_TYPE_EVD] = sizeof(struct evd),
		[DAT_HANDLE_TYPE_CNO] = sizeof(struct cno),
		[DAT_HANDLE_TYPE_PSP] = sizeof(struct soft_sp),
		[DAT_HANDLE_TYPE_RSP] = sizeof(struct soft_sp),
		[DAT_HANDLE_TYPE_CSP] = sizeof(struct soft_sp),
		[DAT_HANDLE_TYPE_CR] = sizeof(struct cr),
		[DAT_HANDLE_TYPE_EP] = sizeof(struct soft_ep),
		[DAT_HANDLE_TYPE_SRQ] = sizeof(struct soft_srq),
	},
	.options = options,

	.ia_open = adapter_open,
	.ia_close = adapter_close,
	.ia_exiting = links_exiting,
	.fence = links_fence,
	.share_lock = engines_share_lock,

	.lmr_init = memory_register,
	.lmr_fini = memory_deregister,
	.rmr_revoke = window_revoke,

	.evd_fini = engines_forget_evd,
	.evd_poll = engine_poll_evd,
	.cno_poll = engine_poll_cno,
	.wait_arm = engine_wait_arm,
	.wait_end = engine_wait_end,

	.sp_listen = start_listening,
	.sp_close = stop_listening,
	.ep_connect = link_connect,
	.ep_accept = link_accept,
	.reject = link_reject,
	.ep_drain = link_drain,
	.ep_close = link_close,
	.ep_sync = engine_sync_ep,
	.ep_waiting_messages = link_waiting_messages,

	.srq_init = shared_queue_create,
	.srq_fini = shared_queue_destroy,
	.srq_resize = shared_queue_resize,
	.srq_available = shared_queue_available,

	.post_send = post_send,
	.post_write = post_write,
	.post_receive = post_receive,
	.srq_post_receive = shared_queue_post,
	.dequeue = engine_dequeue,
	.post_request = post_request,
	.post_bind = window_bind,
};
