// SPDX-License-Identifier: BSD-2-Clause
/* Trying one entry. A provider that crashes or hangs takes only the probe's process with it. */
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dat/common/compat.h"
#include "test/tools/datinfo/info.h"
#include "test/tools/support/adapter.h"
#include "test/tools/support/tool.h"

#define PATIENCE_SECONDS 30
/* Without the first hardly any program runs, and MPI jobs need more than the second. */
#define LEAST_MEMORY ((size_t)1 << 20)
#define AMPLE_MEMORY ((size_t)64 << 20)

static void print_field(FILE *out, const char *text, bool always_quoted)
{
	const bool quoted = always_quoted || text[strcspn(text, " \t#\"\\")];

	fputs(quoted ? "\"" : "", out);
	for (; *text; text++)
		fprintf(out, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
	fputs(quoted ? "\"" : "", out);
}

void print_conf_line(FILE *out, const struct conf_entry *entry)
{
	print_field(out, entry->name, false);
	fprintf(out, " u%u.%u %sthreadsafe default ", entry->major, entry->minor,
		entry->thread_safe ? "" : "non");
	print_field(out, entry->library, false);
	fputs(" dapple.2.0 ", out);
	print_field(out, entry->parameters, true);
	fputs(" \"\"\n", out);
}

/* A dat.conf with one entry, for the registry of the probe's process. */
struct own_conf {
	FILE *file;
	struct text path;
	bool is_named;
};

/* A container may have no directory to write in, and a chroot no /proc. */
static struct own_conf own_conf_write(const struct conf_entry *entry)
{
	const char *directory = getenv("TMPDIR");
	struct own_conf conf = { .is_named = access("/proc/self/fd", X_OK) != 0 };

	conf.path = text_format("%s/datinfo.XXXXXX", directory && *directory ? directory : "/tmp");
	conf.file =
		fdopen(conf.is_named ? mkstemp(conf.path.text) : memfd_create("dat.conf", 0), "w");
	if (!conf.file)
		err(EXIT_USAGE, "cannot write a dat.conf for %s", entry->name);
	if (!conf.is_named)
		conf.path = text_format("/proc/self/fd/%d", fileno(conf.file));
	print_conf_line(conf.file, entry);
	return conf;
}

static void own_conf_remove(const struct own_conf *conf)
{
	fclose(conf->file);
	if (conf->is_named)
		unlink(conf->path.text);
}

static void use_only(const struct own_conf *conf)
{
	setenv("DAT_OVERRIDE", conf->path.text, true);
	setenv("DAPPLE_LOG", "warn", true);
	setenv("DAPPLE_LOG_TO", "stderr", true);
	setenv("DAPPLE_LOG_TIME", "off", true);
}

static void describe(const struct adapter *adapter, struct finding *finding)
{
	const DAT_PROVIDER_ATTR *provider = &adapter->provider_attr;

	finding->ia = adapter->ia_attr;
	finding->address = describe_address(adapter->ia_attr.ia_address_ptr);
	finding->private_data_max = provider->max_private_data_size;
	SET_TEXT(finding->provider, "%s", provider->provider_name);
	for (DAT_COUNT i = 0; i < MIN(provider->num_provider_specific_attr, ATTRIBUTES_MAX); i++) {
		const DAT_NAMED_ATTR *named = &provider->provider_specific_attr[i];

		if (!named->name || !named->value)
			continue;

		struct attribute *attribute = &finding->attributes[finding->attribute_count++];

		SET_TEXT(attribute->name, "%s", named->name);
		SET_TEXT(attribute->value, "%s", named->value);
	}
}

static bool can_register(const struct adapter *adapter, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	DAT_LMR_CONTEXT local_key;
	DAT_RMR_CONTEXT remote_key;
	DAT_VADDR address;
	DAT_VLEN length;
	DAT_LMR_HANDLE lmr;
	DAT_PZ_HANDLE pz;

	return memory != MAP_FAILED && dat_pz_create(adapter->ia, &pz) == DAT_SUCCESS &&
	       dat_lmr_create(adapter->ia, DAT_MEM_TYPE_VIRTUAL,
			      (DAT_REGION_DESCRIPTION){ .for_va = memory }, size, pz,
			      DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &lmr, &local_key, &remote_key,
			      &length, &address) == DAT_SUCCESS &&
	       dat_lmr_free(lmr) == DAT_SUCCESS;
}

/* False if there is no limit to blame. */
static bool blame_memory_limit(struct finding *finding, const char *failure)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur > 2 * AMPLE_MEMORY)
		return false;
	finding->cause = CAUSE_LOCKED_MEMORY;
	SET_TEXT(finding->problem, "%s: the locked-memory limit, ulimit -l, is %llu KiB", failure,
		 (unsigned long long)limit.rlim_cur / 1024);
	return true;
}

/* A child reads its parent, which a ptrace policy forbids as it does between any two peers. */
static int try_cross_memory(void)
{
	static char byte;
	const struct iovec place = { &byte, 1 };
	const pid_t parent = getpid(), child = fork();
	int status = 0;

	if (!child)
		_exit(process_vm_readv(parent, &place, 1, &place, 1, 0) == 1 ? 0 : errno);
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(EXIT_USAGE, "cannot try the cross-memory calls");
	return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

static bool uses_cross_memory(const struct adapter *adapter, const struct conf_entry *entry)
{
	const char *fabric = provider_attribute(&adapter->provider_attr, "DAPPLE_FABRIC");

	return fabric && !strcmp(fabric, "software") && !strcasestr(entry->parameters, "shm=off") &&
	       !strcasestr(entry->parameters, "shm=ring");
}

static void examine(const struct conf_entry *entry, struct finding *finding)
{
	struct adapter adapter;
	struct text error;

	if (!adapter_open(&adapter, entry->name, &error)) {
		SET_TEXT(finding->problem, "%s", error.text);
		return;
	}
	describe(&adapter, finding);
	finding->opens = true;
	finding->works = can_register(&adapter, LEAST_MEMORY);
	if (!finding->works)
		blame_memory_limit(finding, "not even 1 MiB can be registered");
	else if (!can_register(&adapter, AMPLE_MEMORY))
		blame_memory_limit(finding, "64 MiB cannot be registered");

	const int refusal = uses_cross_memory(&adapter, entry) ? try_cross_memory() : 0;

	if (refusal) {
		finding->cause = CAUSE_CROSS_MEMORY;
		SET_TEXT(finding->problem, "cross-memory calls are forbidden: %s",
			 strerror(refusal));
	}
}

/* Leaves out what a message says of the process, and of the dat.conf that was made for it. */
static const char *gist_of(const char *line, const struct own_conf *conf)
{
	const char *rest = strstr(line, conf->path.text);

	if (!rest && !strncmp(line, "dapple[", 7))
		rest = line;
	rest = rest ? strstr(rest, ": ") : NULL;
	return rest ? rest + 2 : line;
}

static void explain_from(FILE *said, const struct own_conf *conf, struct finding *finding)
{
	char line[sizeof(finding->problem) / 2], all[sizeof(finding->problem)] = "";

	rewind(said);
	while (fgets(line, sizeof(line), said)) {
		const size_t used = strlen(all);

		line[strcspn(line, "\n")] = '\0';
		snprintf(all + used, sizeof(all) - used, "%s%s", used ? "; " : "",
			 gist_of(line, conf));
	}
	if (finding->works) {
		const char *warning = strstr(all, "other hosts are unlikely to reach");

		if (warning) {
			finding->cause = CAUSE_UNREACHABLE;
			SET_TEXT(finding->problem, "%s", warning);
		}
		return;
	}
	if (*all)
		SET_TEXT(finding->problem, "%s", all);
	diagnose(finding);
	/* An adapter's queues are locked memory too. */
	if (finding->cause == CAUSE_PROVIDER && strstr(all, strerror(ENOMEM)))
		blame_memory_limit(finding, "the device's queues cannot be made");
}

const struct finding *probe(const struct conf_entry *entry)
{
	static struct finding *finding;
	FILE *said = fdopen(memfd_create("messages", 0), "r");
	int status;

	if (!finding)
		finding = mmap(NULL, sizeof(*finding), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (!said || finding == MAP_FAILED)
		err(EXIT_USAGE, "cannot try %s", entry->name);
	memset(finding, 0, sizeof(*finding));

	const struct own_conf conf = own_conf_write(entry);

	fflush(NULL);

	const pid_t child = fork();

	if (!child) {
		dup2(fileno(said), STDOUT_FILENO);
		dup2(fileno(said), STDERR_FILENO);
		alarm(PATIENCE_SECONDS);
		use_only(&conf);
		examine(entry, finding);
		fflush(stdout);
		_exit(EXIT_SUCCESS);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(EXIT_USAGE, "cannot try %s", entry->name);
	if (WIFSIGNALED(status)) {
		finding->works = false;
		finding->cause = CAUSE_PROVIDER;
		SET_TEXT(finding->problem, "the provider %s (%s)",
			 WTERMSIG(status) == SIGALRM ? "hangs" : "crashes",
			 strsignal(WTERMSIG(status)));
	} else if (finding->works || !finding->cause) {
		explain_from(said, &conf, finding);
	}
	own_conf_remove(&conf);
	fclose(said);
	return finding;
}
