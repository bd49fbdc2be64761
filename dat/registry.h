/* SPDX-License-Identifier: BSD-2-Clause */
/* What the process knows: the entries of dat.conf, and the providers that have registered. */
#ifndef DAT_REGISTRY_H
#define DAT_REGISTRY_H

#include <stdatomic.h>
#include <string.h>

#include "dat/conf.h"
#include "dat/library.h"

/* One call of dat_registry_add_provider. Only users changes while it is in use. */
struct registration {
	_Atomic(struct registration *) next;
	const DAT_PROVIDER *provider;
	DAT_PROVIDER_INFO info;
	const struct conf_entry *entry; /* NULL, with library empty, if it registered unasked */
	struct library library;
	unsigned users; /* open IAs, and opens under way */
};

struct registry {
	struct conf conf;
	char *path;				      /* NULL until dat.conf has been read */
	char problem[512];			      /* why it has not */
	_Atomic(struct registration *) registrations; /* oldest first */
};

/*
 * The lock is held over a provider's init and fini, which call back, so it is recursive. It is
 * not held over an IA's open or close.
 */
struct registry *registry_lock(void);
void registry_unlock(void);

/* The rest need the lock. */

/* Reads dat.conf, unless that has been done. */
void registry_read_conf(void);
struct registration *registry_find(const DAT_PROVIDER_INFO *info);

/* Visits the listed entries of dat.conf, then the providers that registered without one. */
void registry_for_each_listed(void (*visit)(void *context, const DAT_PROVIDER_INFO *info),
			      void *context);

/* Drops a user. After the last one, a provider that the registry started is stopped. */
void registry_release(struct registration *registration);

DAT_PROVIDER_INFO entry_info(const struct conf_entry *entry);

static inline bool is_ia_name(const char *name)
{
	return name && strnlen(name, DAT_NAME_MAX_LENGTH) < DAT_NAME_MAX_LENGTH;
}

#endif
