// SPDX-License-Identifier: BSD-2-Clause
/*
 * The least of a provider, to test the registry. Like DAPL 2.1.10's, it does not link libdat2.
 * An IA's adapter_name is its parameters. With "refuse" it does not register, with "dead" it does
 * not open, and with "stall" its init signals SIGUSR1 and never returns.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <dat2/dat_ib_extensions.h>
#include <dat2/dat_registry.h>

#include "dat/common/util.h"

#ifdef POSE_AS_OURS
const int dapple_provider_is_thread_safe = 1;
#endif

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters);
void dat_provider_fini(const DAT_PROVIDER_INFO *info);

static struct adapter {
	DAT_PROVIDER table;
	DAT_PROVIDER_INFO info;
	char parameters[DAT_NAME_MAX_LENGTH];
} adapters[8];

struct ia {
	struct adapter *adapter;
};

static struct adapter *find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(adapters); i++)
		if (!strcmp(adapters[i].info.ia_name, name))
			return &adapters[i];
	abort();
}

static DAT_RETURN ia_open(DAT_NAME_PTR name, DAT_COUNT qlen, DAT_EVD_HANDLE *evd,
			  DAT_IA_HANDLE *out)
{
	struct adapter *adapter = find(name);
	struct ia *ia = strcmp(adapter->parameters, "dead") ? malloc(sizeof(*ia)) : NULL;

	(void)qlen, (void)evd;
	if (!ia)
		return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_DEVICE);
	ia->adapter = adapter;
	*out = ia;
	return DAT_SUCCESS;
}

static DAT_RETURN ia_close(DAT_IA_HANDLE ia, DAT_CLOSE_FLAGS flags)
{
	if (flags == DAT_CLOSE_GRACEFUL_FLAG)
		return DAT_ERROR(DAT_INVALID_STATE, DAT_INVALID_STATE_IA_IN_USE);
	free(ia);
	return DAT_SUCCESS;
}

/* Gives the IA's number in place of an EVD. */
static DAT_RETURN ia_query(DAT_IA_HANDLE handle, DAT_EVD_HANDLE *evd, DAT_IA_ATTR_MASK ia_mask,
			   DAT_IA_ATTR *attr, DAT_PROVIDER_ATTR_MASK provider_mask,
			   DAT_PROVIDER_ATTR *provider_attr)
{
	const struct ia *ia = handle;

	(void)ia_mask, (void)provider_mask, (void)provider_attr;
	memcpy(attr->adapter_name, ia->adapter->parameters, DAT_NAME_MAX_LENGTH);
	return dats_get_ia_handle(handle, evd);
}

static DAT_RETURN get_handle_type(DAT_HANDLE handle, DAT_HANDLE_TYPE *type)
{
	*type = handle_is_pointer(handle) ? DAT_HANDLE_TYPE_IA : DAT_HANDLE_TYPE_EXTENSION_BASE;
	return DAT_SUCCESS;
}

/* An IA is related to the one that its parameters name. */
static DAT_RETURN ia_related(DAT_IA_HANDLE handle, DAT_NAME_PTR other, DAT_BOOLEAN *related)
{
	const struct ia *ia = handle;

	*related = strcmp(ia->adapter->parameters, other) ? DAT_FALSE : DAT_TRUE;
	return DAT_SUCCESS;
}

static DAT_RETURN extension(DAT_HANDLE handle, DAT_EXTENDED_OP op, va_list args)
{
	if (op == DAT_IB_OPEN_QUERY_OP)
		return ia_open(handle, 0, NULL, va_arg(args, DAT_IA_HANDLE *));
	if (op == DAT_IB_CLOSE_QUERY_OP)
		return ia_close(handle, DAT_CLOSE_ABRUPT_FLAG);
	return get_handle_type(handle, va_arg(args, DAT_HANDLE_TYPE *));
}

void dat_provider_init(const DAT_PROVIDER_INFO *info, const char *parameters)
{
	if (!strcmp(parameters, "refuse"))
		return;
	if (!strcmp(parameters, "stall"))
		for (kill(getpid(), SIGUSR1);;)
			pause();

	struct adapter *adapter = find("");

	adapter->info = *info;
	snprintf(adapter->parameters, sizeof(adapter->parameters), "%s", parameters);
	adapter->table = (DAT_PROVIDER){
		.device_name = adapter->info.ia_name,
		.ia_open_func = ia_open,
		.ia_close_func = ia_close,
		.ia_query_func = ia_query,
		.get_handle_type_func = get_handle_type,
		.ia_ha_related_func = ia_related,
		.handle_extendedop_func = extension,
	};
	dat_registry_add_provider(&adapter->table, info);
}

void dat_provider_fini(const DAT_PROVIDER_INFO *info)
{
	struct adapter *adapter = find(info->ia_name);

	if (dat_registry_remove_provider(&adapter->table, info) != DAT_SUCCESS)
		abort();
	adapter->info.ia_name[0] = '\0';
}
