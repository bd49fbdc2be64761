/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/conformance/harness/identity.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "test/conformance/harness/runner.h"
#include "test/tools/support/escape.h"

struct identity *identity;

static void note(struct facts *facts, const char *name, const char *value)
{
	if (facts->count == FACTS_MAX || !name || !value)
		return;

	struct fact *fact = &facts->list[facts->count++];

	snprintf(fact->name, sizeof(fact->name), "%.*s", FACT_SIZE - 1, name);
	snprintf(fact->value, sizeof(fact->value), "%.*s", FACT_SIZE - 1, value);
}

#define NOTE_NUMBER(attr, field) \
	note(&identity->attributes, #field, text_format("%lld", (long long)(attr)->field).text)

static void note_attributes(const DAT_IA_ATTR *ia, const DAT_PROVIDER_ATTR *provider)
{
	NOTE_NUMBER(ia, max_eps);
	NOTE_NUMBER(ia, max_dto_per_ep);
	NOTE_NUMBER(ia, max_evd_qlen);
	NOTE_NUMBER(ia, max_iov_segments_per_dto);
	NOTE_NUMBER(ia, max_iov_segments_per_rdma_read);
	NOTE_NUMBER(ia, max_iov_segments_per_rdma_write);
	NOTE_NUMBER(ia, max_rdma_read_per_ep_in);
	NOTE_NUMBER(ia, max_rdma_read_per_ep_out);
	NOTE_NUMBER(ia, max_message_size);
	NOTE_NUMBER(ia, max_rdma_size);
	NOTE_NUMBER(ia, max_rmrs);
	NOTE_NUMBER(ia, max_srqs);
	NOTE_NUMBER(ia, zb_supported);
	NOTE_NUMBER(provider, max_private_data_size);
	NOTE_NUMBER(provider, completion_flags_supported);
	NOTE_NUMBER(provider, rmr_scope_supported);
	NOTE_NUMBER(provider, srq_ep_pz_difference_supported);
	NOTE_NUMBER(provider, ep_creator);
	NOTE_NUMBER(provider, is_thread_safe);
	for (DAT_COUNT i = 0; i < provider->num_provider_specific_attr; i++)
		note(&identity->attributes, provider->provider_specific_attr[i].name,
		     provider->provider_specific_attr[i].value);
}

static void probe_body(struct side *s, const struct test_case *test)
{
	const DAT_PROVIDER_ATTR *provider = &s->provider_attr;
	struct facts *header = &identity->header;

	(void)test;
	CHECK(side_open_ia(s));

	const struct text name =
		text_format("%.64s %u.%u", provider->provider_name,
			    provider->provider_version_major, provider->provider_version_minor);
	const char *strict = provider_attribute(provider, "DAPPLE_STRICT");
	const struct text claims = settings_claims();

	identity->contact = side_contact(s);
	identity->active_is_lenient = strict && !strcmp(strict, "FALSE");
	identity->passive_is_lenient = identity->active_is_lenient;
	snprintf(identity->summary, sizeof(identity->summary), "%.40s, %.80s", settings.ia_name,
		 name.text);
	note(header, "datconform", PACKAGE_VERSION);
	note(header, "ia", settings.ia_name);
	note(header, "provider", name.text);
	note(header, "api",
	     text_format("%u.%u", provider->dapl_version_major, provider->dapl_version_minor).text);
	note(header, "address", describe_address(&identity->contact.address.any).text);
	if (*claims.text)
		note(header, "claims", claims.text + 1);
	note_attributes(&s->ia_attr, provider);
}

static void as_it_is(FILE *out, char letter)
{
	fputc(letter, out);
}

static bool probe_done(const struct result *result)
{
	if (result->verdict == VERDICT_PASS)
		return true;
	warnx("cannot open and close IA '%s':", settings.ia_name);
	print_escaped(stderr, result->detail, as_it_is);
	print_escaped(stderr, result->output, as_it_is);
	exit(EXIT_CANNOT_RUN);
}

void identity_probe(void)
{
	static const struct family family = { .name = "probe", .body = probe_body };
	static const struct test_case probe = { .name = "probe", .family = &family };
	const struct test_case *test = &probe;

	identity = mmap(NULL, sizeof(*identity), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	if (identity == MAP_FAILED)
		err(EXIT_CANNOT_RUN, "cannot probe the IA");
	roles_prepare();
	runner_run(&test, 1, probe_done);
	if (!has_two_ends())
		note(&identity->header, "peer", "the same IA");
}

void identity_note_peer(const char *summary, bool is_lenient)
{
	note(&identity->header, "peer",
	     text_format("%s, at %s", summary,
			 settings.is_server ? "the client" : settings.server_host)
		     .text);
	if (settings.is_server)
		identity->active_is_lenient = is_lenient;
	else
		identity->passive_is_lenient = is_lenient;
}
