// SPDX-License-Identifier: BSD-2-Clause
/* Any bytes as dat.conf. */
#include "dat/conf.h"

#include <string.h>

#include "test/fuzz/fuzz.h"

static void complain(void *last_line, unsigned line, const char *problem)
{
	unsigned *last = last_line;

	REQUIRE(line > *last && *problem && !strchr(problem, '\n'));
	*last = line;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	unsigned last_complaint = 0;
	struct conf conf;

	REQUIRE(!conf_parse(&conf, data, size, complain, &last_complaint));
	for (size_t i = 0; i < conf.count; i++) {
		const struct conf_entry *entry = &conf.entries[i];

		REQUIRE(*entry->name && strlen(entry->name) < DAT_NAME_MAX_LENGTH);
		REQUIRE(strlen(entry->library) + strlen(entry->parameters) <= 2 * size);
		REQUIRE(entry->usable || !entry->listed);
		REQUIRE(!i || entry->line > entry[-1].line);
	}
	conf_free(&conf);
	return 0;
}
