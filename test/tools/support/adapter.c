/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/tools/support/adapter.h"

#include <stdlib.h>
#include <string.h>

#define ASYNC_EVD_LENGTH 16
#define FIRST_LIST_LENGTH 64

const char *provider_attribute(const DAT_PROVIDER_ATTR *attr, const char *name)
{
	for (DAT_COUNT i = 0; i < attr->num_provider_specific_attr; i++) {
		const DAT_NAMED_ATTR *named = &attr->provider_specific_attr[i];

		if (named->name && strcmp(named->name, name) == 0)
			return named->value;
	}
	return NULL;
}

bool provider_supports(const DAT_PROVIDER_ATTR *attr, const char *name)
{
	const char *value = provider_attribute(attr, name);

	return value && strcmp(value, "TRUE") == 0;
}

static DAT_RETURN list_at_most(DAT_COUNT room, DAT_PROVIDER_INFO **entries, DAT_COUNT *count)
{
	DAT_PROVIDER_INFO *list = calloc((size_t)room, sizeof(*list));
	DAT_PROVIDER_INFO **slots = calloc((size_t)room, sizeof(DAT_PROVIDER_INFO *));
	DAT_RETURN ret = DAT_CLASS_ERROR | DAT_INSUFFICIENT_RESOURCES | DAT_RESOURCE_MEMORY;

	*count = 0;
	if (list && slots) {
		for (DAT_COUNT i = 0; i < room; i++)
			slots[i] = &list[i];
		ret = dat_registry_list_providers(room, count, slots);
	}
	free(slots);
	*entries = list;
	return ret;
}

DAT_RETURN adapter_list(DAT_PROVIDER_INFO **entries, DAT_COUNT *count)
{
	/* Registries differ in what they say of a list that is too short: grow until it is not
	 * full. */
	for (DAT_COUNT room = FIRST_LIST_LENGTH;; room *= 2) {
		DAT_RETURN ret = list_at_most(room, entries, count);

		if (ret == DAT_SUCCESS && *count < room)
			return ret;
		free(*entries);
		*entries = NULL;
		if (*count < room)
			return ret;
	}
}

static bool open_named(struct adapter *adapter, const char *name, struct text *error)
{
	memset(adapter, 0, sizeof(*adapter));
	if (strlen(name) >= sizeof(adapter->name)) {
		*error = text_format("an IA name has at most %zu characters",
				     sizeof(adapter->name) - 1);
		return false;
	}
	memcpy(adapter->name, name, strlen(name) + 1);

	const char *call = "dat_ia_open";
	DAT_RETURN ret =
		dat_ia_open(adapter->name, ASYNC_EVD_LENGTH, &adapter->async_evd, &adapter->ia);

	if (ret == DAT_SUCCESS) {
		call = "dat_ia_query";
		ret = dat_ia_query(adapter->ia, NULL, DAT_IA_FIELD_ALL, &adapter->ia_attr,
				   DAT_PROVIDER_FIELD_ALL, &adapter->provider_attr);
		if (ret == DAT_SUCCESS)
			return true;
		dat_ia_close(adapter->ia, DAT_CLOSE_ABRUPT_FLAG);
	}
	*error = text_format("%s of \"%s\": %s", call, name, describe_status(ret).text);
	memset(adapter, 0, sizeof(*adapter));
	return false;
}

static bool open_first(struct adapter *adapter, struct text *error)
{
	DAT_PROVIDER_INFO *entries;
	DAT_COUNT count;
	DAT_RETURN ret = adapter_list(&entries, &count);
	struct text last = { "it has no entries" };
	bool opened = false;

	memset(adapter, 0, sizeof(*adapter));
	if (ret != DAT_SUCCESS) {
		*error = text_format("dat_registry_list_providers: %s", describe_status(ret).text);
		return false;
	}
	for (DAT_COUNT i = 0; i < count && !opened; i++)
		opened = open_named(adapter, entries[i].ia_name, &last);
	free(entries);
	if (!opened)
		*error = text_format("no IA in dat.conf opens: %s", last.text);
	return opened;
}

bool adapter_open(struct adapter *adapter, const char *name, struct text *error)
{
	return name ? open_named(adapter, name, error) : open_first(adapter, error);
}
