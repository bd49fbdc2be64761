/* SPDX-License-Identifier: BSD-2-Clause */
/* Why the registry passes over an entry, and what would serve in its place. */
#include <err.h>
#include <string.h>

#include "test/tools/datinfo/info.h"
#include "test/tools/support/tool.h"

/* A provider of another version cannot be loaded, so the line needs another library too. */
static void advise_twin(const struct conf_entry *entry, struct finding *finding)
{
	const struct text by_scm = text_format("%s cm=scm", entry->parameters);
	struct conf_entry twin = { .name = entry->name,
				   .library = VERBS,
				   .parameters = strstr(entry->library, "scm") ? by_scm.text
									       : entry->parameters,
				   .major = DAT_VERSION_MAJOR,
				   .minor = DAT_VERSION_MINOR };
	bool works = probe(&twin)->works;

	if (!works) {
		twin.library = SOFT;
		twin.parameters = entry->parameters;
		works = probe(&twin)->works;
	}
	if (!works)
		twin.parameters = "";

	FILE *cure = fmemopen(finding->cure, sizeof(finding->cure) - 1, "w");

	if (!cure)
		err(EXIT_USAGE, NULL);
	if (!strcmp(twin.library, SOFT))
		fputs("No RDMA device fits it, but the software provider can serve the name. ",
		      cure);
	fputs("Add this line: ", cure);
	print_conf_line(cure, &twin);
	fclose(cure);
	finding->cure[strcspn(finding->cure, "\n")] = '\0';
}

const struct finding *explain_unused(const struct conf_entry *entry)
{
	static struct finding finding;

	finding = (struct finding){ .cause = CAUSE_NOT_USED };
	if (entry->for_kernel)
		SET_TEXT(finding.problem, "the entry is for the kernel's DAT, not for programs");
	else if (entry->major != DAT_VERSION_MAJOR)
		SET_TEXT(finding.problem,
			 "the entry is for DAT %u.%u, and libdat2 serves only DAT 2", entry->major,
			 entry->minor);
	else
		SET_TEXT(finding.problem, "the entry is nondefault, so no program gets it");
	if (entry->for_kernel || entry->major != DAT_VERSION_MAJOR)
		advise_twin(entry, &finding);
	return &finding;
}
