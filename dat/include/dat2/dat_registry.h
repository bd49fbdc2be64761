/* SPDX-License-Identifier: BSD-2-Clause */
/* How a provider makes itself known to the registry. */
#ifndef _DAT_REGISTRY_H_
#define _DAT_REGISTRY_H_ /* NOLINT(bugprone-reserved-identifier) */

#include <dat2/udat_redirection.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * A provider library exports these two. Before an entry of dat.conf is opened, the registry calls
 * init with its adapter parameters, and init calls dat_registry_add_provider. After the last
 * close it calls fini, which calls dat_registry_remove_provider.
 */
typedef void (*DAT_PROVIDER_INIT_FUNC)(const DAT_PROVIDER_INFO *info, const char *parameters);
typedef void (*DAT_PROVIDER_FINI_FUNC)(const DAT_PROVIDER_INFO *info);
#define DAT_PROVIDER_INIT_FUNC_NAME dat_provider_init
#define DAT_PROVIDER_FINI_FUNC_NAME dat_provider_fini
#define DAT_PROVIDER_INIT_FUNC_STR "dat_provider_init"
#define DAT_PROVIDER_FINI_FUNC_STR "dat_provider_fini"

/* Makes an IA name available. The table must stay in place until it is removed. */
DAT_RETURN dat_registry_add_provider(const DAT_PROVIDER *provider, const DAT_PROVIDER_INFO *info);

/* Fails with DAT_PROVIDER_IN_USE while the IA is open. */
DAT_RETURN dat_registry_remove_provider(const DAT_PROVIDER *provider,
					const DAT_PROVIDER_INFO *info);

typedef enum dat_ha_relationship {
	DAT_HA_FALSE,
	DAT_HA_TRUE,
	DAT_HA_UNKNOWN,	    /* no provider could tell */
	DAT_HA_CONFLICTING, /* the two providers disagree */
	DAT_HA_EXTENSION_BASE
} DAT_HA_RELATIONSHIP;

/* Says whether two IAs are paths to the same fabric. Providers are asked through open IAs. */
DAT_RETURN dat_registry_providers_related(DAT_NAME_PTR first_name, DAT_NAME_PTR second_name,
					  OUT DAT_HA_RELATIONSHIP *relationship);

#ifdef __cplusplus
}
#endif

#endif
