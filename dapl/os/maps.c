// SPDX-License-Identifier: BSD-2-Clause
#include "dapl/os/maps.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *next_field(char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

/* The fields are the range, the permissions, an offset, a device, an inode and a name. */
static struct mapping parse(char *line)
{
	struct mapping mapping;
	char *at;

	mapping.start = strtoumax(line, &at, 16);
	mapping.end = strtoumax(at + 1, &at, 16);
	at = next_field(at);
	mapping.readable = at[0] == 'r';
	mapping.writable = at[1] == 'w';
	mapping.shared = at[3] == 's';
	at = next_field(next_field(next_field(at)));
	mapping.has_file = *at != '0';
	mapping.name = next_field(at);
	return mapping;
}

bool mappings_visit(bool (*visit)(const struct mapping *mapping, void *context), void *context)
{
	/* "c": no cancellation point, as a lock may be held. */
	FILE *maps = fopen("/proc/thread-self/maps", "rce");
	bool wants_more = true;
	char *line = NULL;
	size_t size = 0;

	if (!maps)
		return false;
	while (wants_more && getline(&line, &size, maps) > 0) {
		const struct mapping mapping = parse(line);

		wants_more = visit(&mapping, context);
	}

	const bool was_read = !wants_more || feof(maps);

	free(line);
	fclose(maps);
	return was_read;
}
