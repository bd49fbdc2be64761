// SPDX-License-Identifier: BSD-2-Clause
#include "test/faults/faults.h"

/* Freed objects rest before they are used again, and malloc keeps a little. */
#define RESIDENT_SLACK_KIB 1024

uint64_t fault_count(const char *variable, uint64_t usual)
{
	const char *text = getenv(variable);

	return text ? strtoull(text, NULL, 10) : usual;
}

uint64_t soak_time(void)
{
	return fault_count("FAULTS_SECONDS", 3) * SECOND;
}

void soak_report(uint64_t count, const char *things, uint64_t bytes)
{
	const char *path = getenv("FAULTS_REPORT");
	FILE *out = path ? fopen(path, "ae") : NULL;

	if (!out)
		return;
	fprintf(out, "%s: %llu %s, %llu MiB verified\n", settings.ia_name,
		(unsigned long long)count, things, (unsigned long long)(bytes / MIB));
	fclose(out);
}

uint64_t mix(uint64_t value)
{
	uint64_t mixed;

	pattern_fill(&mixed, sizeof(mixed), value);
	return mixed;
}

void fault_command(const char *variable)
{
	const char *command = getenv(variable);

	if (!command)
		role_skip("%s is not set", variable);
	expect_eq(system(command), 0);
}

/* There the active end has no port. */
bool is_in_shared_memory(DAT_EP_HANDLE ep)
{
	DAT_EP_PARAM param;

	must(dat_ep_query(ep, DAT_EP_FIELD_ALL, &param));
	return !param.local_port_qual || !param.remote_port_qual;
}

void spin_for(uint64_t microseconds)
{
	for (const uint64_t end = now() + microseconds; now() < end;)
		;
}

void expect_rest(void)
{
	const uint32_t rest = 400 * MILLISECOND;
	const uint64_t before = processor_time(CLOCK_PROCESS_CPUTIME_ID);

	usleep(rest);
	expect_le(processor_time(CLOCK_PROCESS_CPUTIME_ID) - before, rest / 4);
}

static int64_t resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128] = "";

	expect(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtoll(line + strcspn(line, " "), NULL, 10) * sysconf(_SC_PAGESIZE) / 1024;
}

struct usage usage_now(void)
{
	return (struct usage){ count_entries(DESCRIPTORS, NULL), count_entries(TASKS, NULL),
			       resident_kib() };
}

void expect_flat(struct usage before)
{
	/* A socket lingers, and a joined thread stays in /proc, for a moment. */
	expect_eventually(usage_now().descriptors <= before.descriptors);
	expect_eventually(usage_now().threads <= before.threads);
	if (!SANITIZED) /* a sanitizer keeps what is freed */
		expect_le(usage_now().resident_kib - before.resident_kib, RESIDENT_SLACK_KIB);
}
