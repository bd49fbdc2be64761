// SPDX-License-Identifier: BSD-2-Clause
/* The rows in force, read from the environment on first use, and their hits. */
#include <stdatomic.h>
#include <string.h>

#include "test/adapters/shim.h"

static atomic_bool loaded;
static bool any_row;
static unsigned long values[ROW_COUNT];
static atomic_ulong hits[ROWS_AND_COUNTERS];
static char *only_device;

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static int row_named(const char *name, int count)
{
	for (int row = 0; row < count; row++)
		if (!strcmp(name, row_names[row]))
			return row;
	fatal("there is no row", name);
}

static void load_profile(const char *name)
{
	const struct profile *profile = profiles;

	while (profile->name && strcmp(profile->name, name) != 0)
		profile++;
	if (!profile->name)
		fatal("there is no profile", name);
	for (const struct setting *setting = profile->settings; setting->source; setting++)
		values[setting->row] = setting->value;
}

static void load_rows(const char *text)
{
	char *copy = strdup(text), *rest = copy, *value, *end;

	while ((value = strsep(&rest, ","))) {
		if (!*value)
			continue;

		const char *name = strsep(&value, "=");
		const int row = row_named(name, ROW_COUNT);

		if (value)
			values[row] = strtoul(value, &end, 0);
		if (!value || end == value || *end)
			fatal("a number is needed for the row", name);
	}
	free(copy);
}

static void load(void)
{
	if (loaded)
		return;

	LOCK_SCOPE();
	const char *profile = variable("ADAPTER_PROFILE"), *rows = variable("ADAPTER_ROWS");
	const char *device = variable("ADAPTER_DEVICE");

	if (loaded)
		return;
	memset(values, 0, sizeof(values));
	if (profile)
		load_profile(profile);
	if (rows)
		load_rows(rows);
	any_row = profile || rows;
	free(only_device);
	only_device = device ? strdup(device) : NULL;
	loaded = true;
}

void settings_forget(void)
{
	loaded = false;
	for (int row = 0; row < ROWS_AND_COUNTERS; row++)
		hits[row] = 0;
}

/* With no device, says whether every device is covered. */
bool settings_cover(struct ibv_device *device)
{
	load();
	return any_row && (!only_device || (device && !strcmp(device->name, only_device)));
}

unsigned long row_value(enum row row)
{
	load();
	return values[row];
}

void row_hit(enum row row)
{
	hits[row]++;
}

bool row_applies(enum row row)
{
	if (row_value(row))
		row_hit(row);
	return row_value(row);
}

bool row_exceeded(enum row row, unsigned long amount)
{
	return amount > row_value(row) && row_applies(row);
}

EXPORT unsigned long adapter_hits(const char *name)
{
	return hits[row_named(name, ROWS_AND_COUNTERS)];
}
