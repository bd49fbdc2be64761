// SPDX-License-Identifier: BSD-2-Clause
#include "test/faults/faults.h"

#include <errno.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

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

void enter_own_network(void)
{
	if (unshare(CLONE_NEWNET))
		role_skip("no network namespace can be made: %s", strerror(errno));
	set_loopback(true);
}

void set_loopback(bool up)
{
	const int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = up ? IFF_UP : 0 };

	expect_eq(ioctl(fd, SIOCSIFFLAGS, &request), 0);
	close(fd);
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

int child_status(pid_t child)
{
	int status = -1;

	expect(child > 0);
	expect_eventually(waitpid(child, &status, WNOHANG) == child);
	return status;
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
