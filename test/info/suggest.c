// SPDX-License-Identifier: BSD-2-Clause
/* The entries that this host could have. Each is tried, and one that fails becomes a comment. */
#include <glob.h>
#include <string.h>

#include "test/info/info.h"

#define VERBS "libdapple-verbs.so.2"
#define SOFT "libdapple-soft.so.2"
#define DEVICES "/sys/class/infiniband/"

static bool suggest_entry(const char *name, const char *library, const char *parameters)
{
	const struct conf_entry entry = { .name = name,
					  .library = library,
					  .parameters = parameters,
					  .major = DAT_VERSION_MAJOR,
					  .minor = DAT_VERSION_MINOR };
	const struct finding *finding = probe(&entry);

	if (finding->cause)
		printf("# %s: %s\n", name, finding->problem);
	if (finding->opens)
		print_conf_line(stdout, &entry);
	return finding->opens;
}

static void suggest_ports(void)
{
	glob_t ports;

	if (glob(DEVICES "*/ports/*", 0, NULL, &ports))
		return;
	for (size_t i = 0; i < ports.gl_pathc; i++) {
		const char *device = ports.gl_pathv[i] + strlen(DEVICES), *port = basename(device);
		const int length = (int)strcspn(device, "/");

		suggest_entry(text_format("dapple-%.*s-%s", length, device, port).text, VERBS,
			      text_format("%.*s %s", length, device, port).text);
	}
	globfree(&ports);
}

bool suggest(void)
{
	bool any = suggest_entry("dapple-verbs", VERBS, "");

	suggest_ports();
	any |= suggest_entry("dapple-net", SOFT, "");
	any |= suggest_entry("dapple-local", SOFT, "lo");
	any |= suggest_entry("dapple-tcp", SOFT, "lo shm=off");
	return any;
}
