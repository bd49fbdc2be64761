/* SPDX-License-Identifier: BSD-2-Clause */
/* The registry, as a consumer sees it. */
#include <dat2/dat_registry.h>

#include "test/conformance/cases/cases.h"

static DAT_PROVIDER_INFO *list_entries(DAT_COUNT *count)
{
	DAT_PROVIDER_INFO *entries;

	must(adapter_list(&entries, count));
	expect_ge(*count, 1);
	return entries;
}

CASE(registry, lists_the_ia, NONE, REQUIRED,
     "The list of providers has the IA, with API version 2.",
     .cites = "registry_list_providers.lists")
{
	DAT_COUNT count;
	DAT_PROVIDER_INFO *entries = list_entries(&count);
	bool listed = false;

	for (DAT_COUNT i = 0; i < count; i++)
		listed |= !strcmp(entries[i].ia_name, settings.ia_name) &&
			  entries[i].dapl_version_major == 2;
	expect(listed);
	free(entries);
}

CASE(registry, short_list, NONE, RELIED_ON,
     "A list with room for one entry gets the first, and nothing is written past it.",
     .cites = "open-mpi")
{
	DAT_COUNT count;
	DAT_PROVIDER_INFO *entries = list_entries(&count), first = { 0 }, beyond;
	DAT_PROVIDER_INFO *list[] = { &first, &beyond };

	memset(&beyond, BLANK, sizeof(beyond));
	expect_status(dat_registry_list_providers(1, &count, list), DAT_SUCCESS,
		      DAT_INVALID_PARAMETER);
	expect(!strcmp(first.ia_name, entries[0].ia_name));
	expect_blank((uint8_t *)&beyond, sizeof(beyond));
	free(entries);
}

CASE(registry, list_null_count, NONE, REQUIRED,
     "Listing providers with a null count gives INVALID_PARAMETER.",
     .cites = "registry_list_providers.parameter")
{
	DAT_PROVIDER_INFO entry, *list[] = { &entry };

	expect_status(dat_registry_list_providers(1, NULL, list), DAT_INVALID_PARAMETER);
}

CASE(registry, unknown_name, NONE, REQUIRED, "Opening an unknown name gives PROVIDER_NOT_FOUND.",
     .cites = "ia_open.unknown")
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	expect_status(open_by_name("datconform-no-such-ia", &async_evd, &ia),
		      DAT_PROVIDER_NOT_FOUND);
}

CASE(registry, unknown_version, NONE, REQUIRED,
     "Opening an IA under an API version that it lacks gives PROVIDER_NOT_FOUND.",
     .cites = "ia_open.unknown")
{
	DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
	DAT_IA_HANDLE ia;

	expect_status(dat_ia_openv(settings.ia_name, 8, &async_evd, &ia, 9, 0, DAT_FALSE),
		      DAT_PROVIDER_NOT_FOUND);
}

CASE(registry, strerror, NONE, REQUIRED, "Every type of status has a message of its own.",
     .cites = "strerror.messages")
{
	enum {
		TYPE_SHIFT = 16,
		TYPES = (DAT_INTERRUPTED_CALL >> TYPE_SHIFT) + 1
	};
	const char *major[TYPES], *minor;

	for (uint32_t type = 0; type < TYPES; type++) {
		must(dat_strerror(type ? DAT_CLASS_ERROR | type << TYPE_SHIFT : 0, &major[type],
				  &minor));
		expect(major[type] && major[type][0]);
		for (uint32_t earlier = 0; earlier < type; earlier++)
			expect(strcmp(major[type], major[earlier]) != 0);
	}
}

CASE(registry, strerror_unknown, NONE, REQUIRED,
     "Asking for the message of a value that is no status gives INVALID_PARAMETER.",
     .cites = "strerror.unknown")
{
	const char *major, *minor;

	expect_status(dat_strerror(DAT_CLASS_ERROR | 0x0abc0000, &major, &minor),
		      DAT_INVALID_PARAMETER);
}

CASE(registry, related, NONE, HEADERS,
     "Two names that exist have a relationship, and an unknown one is refused.")
{
	DAT_HA_RELATIONSHIP relationship = (DAT_HA_RELATIONSHIP)99;

	must(dat_registry_providers_related(settings.ia_name, settings.ia_name, &relationship));
	expect_le(relationship, DAT_HA_CONFLICTING);
	expect_status(dat_registry_providers_related(settings.ia_name, "datconform-no-such-ia",
						     &relationship),
		      DAT_PROVIDER_NOT_FOUND, DAT_INVALID_PARAMETER);
}

CASE(registry, related_when_open, SIDE, HEADERS,
     "An open IA whose provider has no high availability takes over from no other.")
{
	DAT_HA_RELATIONSHIP relationship = DAT_HA_CONFLICTING;

	if (s->provider_attr.ha_supported)
		role_skip("the provider has high availability");
	must(dat_registry_providers_related(settings.ia_name, settings.ia_name, &relationship));
	expect(relationship == DAT_HA_FALSE || relationship == DAT_HA_UNKNOWN);
}

static int opens;

static DAT_RETURN count_open(DAT_NAME_PTR name, DAT_COUNT length, DAT_EVD_HANDLE *evd,
			     DAT_IA_HANDLE *ia)
{
	(void)name, (void)length, (void)evd, (void)ia;
	opens++;
	return DAT_ERROR(DAT_INSUFFICIENT_RESOURCES, DAT_NO_SUBTYPE);
}

static DAT_PROVIDER_INFO own_info = { "datconform-own", DAT_VERSION_MAJOR, DAT_VERSION_MINOR,
				      DAT_FALSE };
static const DAT_PROVIDER own_table = { .device_name = own_info.ia_name,
					.ia_open_func = count_open };

static DAT_RETURN open_own(void)
{
	return open_by_name(own_info.ia_name, &(DAT_EVD_HANDLE){ NULL }, &(DAT_IA_HANDLE){ NULL });
}

CASE(registry, add, NONE, REQUIRED,
     "A provider that adds its name gets the opens of it, and cannot add it twice.",
     .cites = "registry_add_provider.adds registry_add_provider.twice")
{
	must(dat_registry_add_provider(&own_table, &own_info));
	expect_status(dat_registry_add_provider(&own_table, &own_info),
		      DAT_PROVIDER_ALREADY_REGISTERED);
	expect_status(open_own(), DAT_INSUFFICIENT_RESOURCES);
	expect_eq(opens, 1);
}

CASE(registry, remove, NONE, REQUIRED,
     "A provider that removes its name gets no more opens, and cannot remove it twice.",
     .cites = "registry_remove_provider.removes registry_remove_provider.unknown")
{
	must(dat_registry_add_provider(&own_table, &own_info));
	must(dat_registry_remove_provider(&own_table, &own_info));
	expect_status(open_own(), DAT_PROVIDER_NOT_FOUND);
	expect_status(dat_registry_remove_provider(&own_table, &own_info), DAT_INVALID_PARAMETER,
		      DAT_PROVIDER_NOT_FOUND);
}
