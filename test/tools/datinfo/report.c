// SPDX-License-Identifier: BSD-2-Clause
/* The findings, for people or as JSON. Each is printed as soon as it is known. */
#include <stdarg.h>
#include <string.h>

#include "test/tools/datinfo/info.h"
#include "test/tools/support/escape.h"

static bool json, listing_entries;
static const char *separator = "";

struct limit {
	const char *name;
	long long value;
};

static void print_limits(const struct finding *finding)
{
	const DAT_IA_ATTR *ia = &finding->ia;
	const struct limit limits[] = {
		{ "max_eps", ia->max_eps },
		{ "max_dto_per_ep", ia->max_dto_per_ep },
		{ "max_evd_qlen", ia->max_evd_qlen },
		{ "max_iov_segments_per_dto", ia->max_iov_segments_per_dto },
		{ "max_iov_segments_per_rdma_read", ia->max_iov_segments_per_rdma_read },
		{ "max_message_size", ia->max_message_size },
		{ "max_rdma_read_per_ep_out", ia->max_rdma_read_per_ep_out },
		{ "max_lmrs", ia->max_lmrs },
		{ "max_rmrs", ia->max_rmrs },
		{ "max_recv_per_srq", ia->max_recv_per_srq },
		{ "max_private_data_size", finding->private_data_max },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		if (json)
			printf("%s\"%s\": %lld", i ? ", " : "", limits[i].name, limits[i].value);
		else
			printf("  %-25s %lld\n", limits[i].name, limits[i].value);
	}
}

static void print_cause(enum cause cause, const char *problem, const char *own_cure)
{
	const char *cure = *own_cure ? own_cure : cause_cure(cause);

	if (!json) {
		printf("  %-26s%s\n  %-26s%s\n", "Problem", problem, "What to do", cure);
		return;
	}
	json_member(stdout, "problem", problem);
	json_member(stdout, "cure", cure);
	printf("\"cause\": \"%s\"", cause_name(cause));
}

void report_begin(bool as_json, const char *path)
{
	json = as_json;
	if (!json) {
		printf("dat.conf: %s\n", path ? path : "none");
		return;
	}
	putchar('{');
	json_member(stdout, "conf", path ? path : "");
	fputs("\"problems\": [", stdout);
}

void report_problem(enum cause cause, const char *format, ...)
{
	char problem[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(problem, sizeof(problem), format, args);
	va_end(args);
	if (json)
		printf("%s\n  {", separator);
	print_cause(cause, problem, "");
	if (json)
		putchar('}');
	separator = ",";
}

static void begin_entries(void)
{
	if (!json || listing_entries)
		return;
	fputs("], \"entries\": [", stdout);
	listing_entries = true;
	separator = "";
}

/* DAPL's providers name their device in place of the IA. */
static const char *device_of(const struct finding *finding)
{
	for (size_t i = 0; i < finding->attribute_count; i++)
		if (!strcmp(finding->attributes[i].name, "DAPPLE_DEVICE"))
			return finding->attributes[i].value;
	return finding->ia.adapter_name;
}

static void print_json_entry(const struct conf_entry *entry, const struct finding *finding)
{
	printf("%s\n  {", separator);
	separator = ",";
	json_member(stdout, "name", entry->name);
	json_member(stdout, "library", entry->library);
	json_member(stdout, "parameters", entry->parameters);
	if (finding->opens) {
		json_member(stdout, "provider", finding->provider);
		json_member(stdout, "adapter", device_of(finding));
		json_member(stdout, "address", finding->address.text);
		fputs("\"limits\": {", stdout);
		print_limits(finding);
		fputs("}, \"features\": {", stdout);
		for (size_t i = 0; i < finding->attribute_count; i++) {
			fputs(i ? ", " : "", stdout);
			json_string(stdout, finding->attributes[i].name);
			fputs(": ", stdout);
			json_string(stdout, finding->attributes[i].value);
		}
		fputs("}, ", stdout);
	}
	printf("\"line\": %u, \"works\": %s", entry->line, finding->works ? "true" : "false");
	if (finding->cause) {
		fputs(", ", stdout);
		print_cause(finding->cause, finding->problem, finding->cure);
	}
	putchar('}');
}

static void print_entry(const struct conf_entry *entry, const struct finding *finding)
{
	const char *verdict = finding->cause ? "works, but is limited" : "works";

	printf("\n%s: %s\n", entry->name, finding->works ? verdict : "does not work");
	printf("  %-26s%u: %s \"%s\"\n", "Line", entry->line, entry->library, entry->parameters);
	if (finding->cause)
		print_cause(finding->cause, finding->problem, finding->cure);
	if (!finding->opens)
		return;
	printf("  %-26s%s, on %s\n", "Provider", finding->provider, device_of(finding));
	printf("  %-26s%s\n", "Address", finding->address.text);
	print_limits(finding);
	for (size_t i = 0; i < finding->attribute_count; i++)
		printf("  %-25s %s\n", finding->attributes[i].name, finding->attributes[i].value);
}

void report_entry(const struct conf_entry *entry, const struct finding *finding)
{
	begin_entries();
	(json ? print_json_entry : print_entry)(entry, finding);
}

void report_end(bool healthy)
{
	begin_entries();
	if (json)
		printf("\n], \"healthy\": %s}\n", healthy ? "true" : "false");
}
