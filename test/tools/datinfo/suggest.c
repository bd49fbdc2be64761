// SPDX-License-Identifier: BSD-2-Clause
/* The entries that this host could have. Each is tried, and one that fails becomes a comment. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "test/tools/datinfo/info.h"

#define DEVICES "/sys/class/infiniband/"
/* DAPL's names begin so, and job scripts hard-code them. */
#define CUSTOMARY "ofa-v2-"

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

/* The first line of a file about a device, or nothing. */
static struct text read_attribute(const char *device, const char *file)
{
	FILE *stream = fopen(text_format(DEVICES "%s/%s", device, file).text, "re");
	struct text line = { "" };

	if (stream && fgets(line.text, sizeof(line.text), stream))
		line.text[strcspn(line.text, "\n")] = '\0';
	if (stream)
		fclose(stream);
	return line;
}

static void suggest_own_name(const char *device, const char *port)
{
	suggest_entry(text_format("dapple-%s-%s", device, port).text, VERBS,
		      text_format("%s %s", device, port).text);
}

static void suggest_interface(const char *interface)
{
	suggest_entry(text_format(CUSTOMARY "%s", interface).text, VERBS,
		      text_format("%s 0", interface).text);
}

/* An IPoIB interface belongs to the port's adapter, and numbers that port from 0. */
static void suggest_ipoib(const char *device, const char *port)
{
	glob_t interfaces;

	if (glob(text_format(DEVICES "%s/device/net/*", device).text, 0, NULL, &interfaces))
		return;
	for (size_t i = 0; i < interfaces.gl_pathc; i++) {
		const char *name = file_name_of(interfaces.gl_pathv[i]);
		const struct text number =
			read_attribute(device, text_format("device/net/%s/dev_port", name).text);

		if (strtol(number.text, NULL, 10) + 1 == strtol(port, NULL, 10))
			suggest_interface(name);
	}
	globfree(&interfaces);
}

static void suggest_customary_names(const char *device, const char *port)
{
	static const struct {
		const char *suffix, *wire;
	} forms[] = { { "", "scm" }, { "s", "scm" }, { "u", "ucm" } };
	const bool iwarp = strstr(read_attribute(device, "node_type").text, "RNIC");
	const struct text interface =
		read_attribute(device, text_format("ports/%s/gid_attrs/ndevs/0", port).text);

	for (size_t i = 0; i < ARRAY_SIZE(forms) && !iwarp; i++)
		suggest_entry(text_format(CUSTOMARY "%s-%s%s", device, port, forms[i].suffix).text,
			      VERBS, text_format("%s %s cm=%s", device, port, forms[i].wire).text);
	if (*interface.text)
		suggest_interface(interface.text);
	else
		suggest_ipoib(device, port);
}

static void for_each_port(void (*visit)(const char *device, const char *port))
{
	glob_t ports;

	if (glob(DEVICES "*/ports/*", 0, NULL, &ports))
		return;
	for (size_t i = 0; i < ports.gl_pathc; i++) {
		const char *path = ports.gl_pathv[i] + strlen(DEVICES);

		visit(text_format("%.*s", (int)strcspn(path, "/"), path).text, file_name_of(path));
	}
	globfree(&ports);
}

bool suggest(void)
{
	bool any = suggest_entry("dapple-verbs", VERBS, "");

	for_each_port(suggest_own_name);
	for_each_port(suggest_customary_names);
	any |= suggest_entry("dapple-net", SOFT, "");
	any |= suggest_entry("dapple-local", SOFT, "lo");
	any |= suggest_entry("dapple-tcp", SOFT, "lo shm=off");
	return any;
}
