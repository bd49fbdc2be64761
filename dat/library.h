/* SPDX-License-Identifier: BSD-2-Clause */
/* Provider libraries. Once loaded they stay mapped, since stale handles point into them. */
#ifndef DAT_LIBRARY_H
#define DAT_LIBRARY_H

#include <stdbool.h>

#include <dat2/dat_registry.h>

struct library {
	DAT_PROVIDER_INIT_FUNC init; /* either may be NULL */
	DAT_PROVIDER_FINI_FUNC fini;
	bool is_ours; /* so it is thread-safe whatever dat.conf says, and explains its failures */
	const char *option; /* goes before the entry's adapter parameters */
};

/* Returns NULL, or the reason for failing, which lasts until the next call. */
const char *library_load(struct library *library, const char *name);
void library_init(const struct library *library, const DAT_PROVIDER_INFO *info,
		  const char *parameters);

#endif
