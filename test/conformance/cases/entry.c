/* SPDX-License-Identifier: BSD-2-Clause */
/* What only the author of dat.conf knows, and so gives on the command line. */
#include <netdb.h>

#include "test/conformance/cases/cases.h"
#include "test/conformance/harness/identity.h"

enum {
	DIFFERENCES_SHOWN = 20 /* a failure's text has a limit */
};

/* The IA's address, or NULL if that is the wanted one. */
static const char *other_host(const struct side *s, const char *wanted)
{
	static char text[NI_MAXHOST];
	const struct contact own = side_contact(s);
	struct contact contact = own;

	if (contact_set_host(&contact, wanted) &&
	    !memcmp(&contact.address.ipv6, &own.address.ipv6, sizeof(own.address.ipv6)))
		return NULL;
	return getnameinfo(&own.address.any, sizeof(own.address), text, sizeof(text), NULL, 0,
			   NI_NUMERICHOST)
		       ? "no IP address"
		       : text;
}

#define EP_DEFAULT(field)                         \
	{                                         \
		"ep." #field, param.ep_attr.field \
	}

/* Of an EP that is made without attributes. */
static const char *ep_default(const struct side *s, const char *name)
{
	static struct text value;
	DAT_EP_PARAM param;
	DAT_EP_HANDLE ep;

	must(ep_create(s, NULL, &ep));
	must(dat_ep_query(ep, DAT_EP_FIELD_ALL, &param));

	const struct {
		const char *name;
		DAT_COUNT value;
	} defaults[] = { EP_DEFAULT(max_recv_dtos),	EP_DEFAULT(max_request_dtos),
			 EP_DEFAULT(max_recv_iov),	EP_DEFAULT(max_request_iov),
			 EP_DEFAULT(max_rdma_read_in),	EP_DEFAULT(max_rdma_read_out),
			 EP_DEFAULT(max_rdma_read_iov), EP_DEFAULT(max_rdma_write_iov) };

	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
		value = text_format("%d", defaults[i].value);
		if (!strcmp(name, defaults[i].name))
			return value.text;
	}
	return NULL;
}

static const char *attribute(const struct side *s, const char *name)
{
	const struct facts *reported = &identity->attributes;
	const char *value = provider_attribute(&s->provider_attr, name);

	for (size_t i = 0; !value && i < reported->count; i++)
		if (!strcmp(reported->list[i].name, name))
			value = reported->list[i].value;
	return value || strncmp(name, "ep.", strlen("ep.")) != 0 ? value : ep_default(s, name);
}

/* What the IA has under that name, or NULL if that is the wanted value. */
static const char *other_value(const struct side *s, const char *name, const char *wanted)
{
	if (!strcmp(name, "address"))
		return other_host(s, wanted);

	const char *value = attribute(s, name);

	if (!value)
		return "no such attribute";
	return strcmp(value, wanted) ? value : NULL;
}

static void append(char **list, const char *item)
{
	char *former = *list;

	expect(asprintf(list, "%s%s%s", former ? former : "", former ? ", " : "", item) >= 0);
	free(former);
}

CASE(ia, as_expected, SIDE, ADVISED,
     "The IA has the address and the attributes that its entry is meant to give it.")
{
	if (!settings.expected)
		role_skip("say what the IA must have with --expect");

	char *items = strdupa(settings.expected);
	static char *names, *wanted, *actual;
	unsigned differences = 0;

	for (char *value; (value = strsep(&items, ","));) {
		const char *name = strsep(&value, "=");
		const char *other = other_value(s, name, value);

		if (!other || ++differences > DIFFERENCES_SHOWN)
			continue;
		append(&names, name);
		append(&wanted, value);
		append(&actual, other);
	}
	if (differences > DIFFERENCES_SHOWN)
		append(&names, text_format("and %u more", differences - DIFFERENCES_SHOWN).text);
	CHECK(differences ? role_fail(names, wanted, actual) : role_check_passed());
}

static void fail_to_open_each(void)
{
	char *names = strdupa(settings.unopenable);

	for (char *name; (name = strsep(&names, ","));) {
		DAT_EVD_HANDLE async_evd = DAT_HANDLE_NULL;
		DAT_IA_HANDLE ia;
		const DAT_RETURN status = open_by_name(name, &async_evd, &ia);

		CHECK((void)check_status(text_format("the open of %s", name).text, status,
					 ANY_OF(DAT_PROVIDER_NOT_FOUND, DAT_INVALID_PARAMETER,
						DAT_INVALID_ADDRESS)));
	}
}

CASE(ia, after_failed_opens, NONE, RELIED_ON,
     "Entries with no device or with bad parameters fail to open, and leave nothing behind that hinders the next.",
     .cites = "open-mpi")
{
	if (!settings.unopenable)
		role_skip("name entries that cannot be opened with --unopenable");

	static struct side second;
	DAT_COUNT count;
	DAT_PROVIDER_INFO *entries;
	char *names = strdupa(settings.unopenable);

	/* A name that is misspelt would fail to open too. */
	must(adapter_list(&entries, &count));
	for (const char *name; (name = strsep(&names, ","));) {
		DAT_COUNT at = 0;

		while (at < count && strcmp(entries[at].ia_name, name) != 0)
			at++;
		if (at == count)
			role_fail("--unopenable", "entries of dat.conf",
				  text_format("there is none named %s", name).text);
	}
	free(entries);
	/* Libraries under a provider keep some things from their first use on. */
	fail_to_open_each();
	use_everything(s);
	side_close(s);

	const int descriptors = count_entries(DESCRIPTORS, NULL);

	fail_to_open_each();
	expect_eventually(count_entries(DESCRIPTORS, NULL) <= descriptors);
	/* Nor do they disturb an entry that is open. */
	use_everything(s);
	fail_to_open_each();
	side_open(&second);
	expect(!strcmp(second.ia_attr.adapter_name, s->ia_attr.adapter_name));
	connect_to_self(&second);
	side_close(&second);
}
