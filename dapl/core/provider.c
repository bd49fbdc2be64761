// SPDX-License-Identifier: BSD-2-Clause
/* The library's face to a registry, ours or DAPL's. */
#include "dapl/core/provider.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "dapl/core/api.h"
#include "dapl/core/process.h"
#include "dapl/core/ia.h"
#include "dapl/core/guard.h"
#include "dapl/core/trace.h"
#include "dat/common/log.h"

EXPORT void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters);
EXPORT void dat_provider_fini(const DAT_PROVIDER_INFO *info);

/* Tells our registry that a "nonthreadsafe" entry may serve thread-safe requests too. */
EXPORT const int dapple_provider_is_thread_safe = 1;

static const DAT_PROVIDER core_table = {
	.ia_open_func = ia_open,
	.ia_query_func = ia_query,
	.ia_close_func = ia_close,
	.ia_ha_related_func = ia_ha_related,
	.set_consumer_context_func = object_set_context,
	.get_consumer_context_func = object_get_context,
	.get_handle_type_func = object_get_type,
	.pz_create_func = pz_create,
	.pz_query_func = pz_query,
	.pz_free_func = pz_free,
	.lmr_create_func = lmr_create,
	.lmr_query_func = lmr_query,
	.lmr_free_func = lmr_free,
	.lmr_sync_rdma_read_func = lmr_sync,
	.lmr_sync_rdma_write_func = lmr_sync,
	.rmr_create_func = rmr_create,
	.rmr_create_for_ep_func = rmr_create_for_ep,
	.rmr_query_func = rmr_query,
	.rmr_bind_func = rmr_bind,
	.rmr_free_func = rmr_free,
	.evd_create_func = evd_create,
	.evd_query_func = evd_query,
	.evd_modify_cno_func = evd_modify_cno,
	.evd_enable_func = evd_enable,
	.evd_disable_func = evd_disable,
	.evd_set_unwaitable_func = evd_set_unwaitable,
	.evd_clear_unwaitable_func = evd_clear_unwaitable,
	.evd_resize_func = evd_resize,
	.evd_post_se_func = evd_post_se,
	.evd_wait_func = evd_wait,
	.evd_free_func = evd_free,
	.cno_create_func = cno_create,
	.cno_fd_create_func = cno_fd_create,
	.cno_modify_agent_func = cno_modify_agent,
	.cno_query_func = cno_query,
	.cno_wait_func = cno_wait,
	.cno_trigger_func = cno_trigger,
	.cno_free_func = cno_free,
	.psp_create_func = psp_create,
	.psp_create_any_func = psp_create_any,
	.psp_query_func = psp_query,
	.psp_free_func = psp_free,
	.rsp_create_func = rsp_create,
	.rsp_query_func = rsp_query,
	.rsp_free_func = rsp_free,
	.csp_create_func = csp_create,
	.csp_query_func = csp_query,
	.csp_free_func = csp_free,
	.cr_query_func = cr_query,
	.cr_accept_func = cr_accept,
	.cr_reject_func = cr_reject,
	.cr_handoff_func = cr_handoff,
	.ep_create_func = ep_create,
	.ep_create_with_srq_func = ep_create_with_srq,
	.ep_query_func = ep_query,
	.ep_modify_func = ep_modify,
	.ep_get_status_func = ep_get_status,
	.ep_recv_query_func = ep_recv_query,
	.ep_set_watermark_func = ep_set_watermark,
	.ep_free_func = ep_free,
	.ep_connect_func = ep_connect,
	.ep_dup_connect_func = ep_dup_connect,
	.ep_common_connect_func = ep_common_connect,
	.ep_disconnect_func = ep_disconnect,
	.ep_reset_func = ep_reset,
	.ep_post_send_with_invalidate_func = ep_post_send_with_invalidate,
	.ep_post_rdma_read_func = ep_post_rdma_read,
	.ep_post_rdma_read_to_rmr_func = ep_post_rdma_read_to_rmr,
	.srq_create_func = srq_create,
	.srq_query_func = srq_query,
	.srq_resize_func = srq_resize,
	.srq_set_lw_func = srq_set_lw,
	.srq_free_func = srq_free,
	.handle_extendedop_func = extension_op,
};

static struct lock providers_lock; /* for adding: the list is read without it */
static struct provider *_Atomic newest;

/* A provider is added by one last store, so the child finds the list whole. */
void providers_renew_lock_in_child(void)
{
	providers_lock = (struct lock){ 0 };
}

static bool same_entry(const DAT_PROVIDER_INFO *a, const DAT_PROVIDER_INFO *b)
{
	return !strcmp(a->ia_name, b->ia_name) && a->dapl_version_major == b->dapl_version_major &&
	       a->dapl_version_minor == b->dapl_version_minor &&
	       a->is_thread_safe == b->is_thread_safe;
}

static struct provider *provider_new(const DAT_PROVIDER_INFO *info, const char *parameters)
{
	const size_t parameters_size = strlen(parameters) + 1;
	struct provider *provider = calloc(1, sizeof(*provider) + parameters_size);

	if (!provider)
		return NULL;
	provider->info = *info;
	memcpy(provider->parameters, parameters, parameters_size);
	provider->table = core_table;
	provider->table.device_name = provider->info.ia_name;
	provider->table.ep_post_send_func = transport.post_send;
	provider->table.ep_post_rdma_write_func = transport.post_write;
	provider->table.ep_post_recv_func = transport.post_receive;
	provider->table.srq_post_recv_func = transport.srq_post_receive;
	provider->table.evd_dequeue_func = transport.dequeue;
	if (log_enabled(LOG_LEVEL_TRACE)) {
		guard_posts(&provider->table);
		trace_events(&provider->table);
	}
	provider->older = newest;
	newest = provider;
	return provider;
}

/* DAPL's registry calls this again each time an IA is opened after the last one closed. */
void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters)
{
	if (!parameters)
		parameters = "";

	lock_acquire(&providers_lock);
	struct provider *provider = newest;

	while (provider &&
	       !(same_entry(&provider->info, info) && !strcmp(provider->parameters, parameters)))
		provider = provider->older;
	if (!provider)
		provider = provider_new(info, parameters);
	lock_release(&providers_lock);

	if (!provider)
		system_failure(ENOMEM, "register %s", info->ia_name);
	else if (dat_registry_add_provider(&provider->table, &provider->info) == DAT_SUCCESS)
		provider->registered = true;
}

void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
	for (struct provider *provider = newest; provider; provider = provider->older)
		if (same_entry(&provider->info, info) &&
		    atomic_exchange(&provider->registered, false))
			dat_registry_remove_provider(&provider->table, &provider->info);
}

void provider_be_strict(struct provider *provider)
{
	lock_acquire(&providers_lock);
	guard_posts(&provider->table);
	lock_release(&providers_lock);
}

/* Entries may share a name. Our registry says which it means by passing its device_name. */
struct provider *provider_find(const char *name)
{
	struct provider *match = NULL;

	for (struct provider *provider = newest; provider; provider = provider->older) {
		if (provider->table.device_name == name)
			return provider;
		if (!match && provider->registered && !strcmp(provider->info.ia_name, name))
			match = provider;
	}
	return match;
}
