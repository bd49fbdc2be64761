/* SPDX-License-Identifier: BSD-2-Clause */
/* One dat.conf entry served by this library. Never freed: stale handles lead to its table. */
#ifndef DAPL_CORE_PROVIDER_H
#define DAPL_CORE_PROVIDER_H

#include "dapl/core/object.h"

struct provider {
	DAT_PROVIDER table;
	DAT_PROVIDER_INFO info;
	atomic_bool registered;
	struct provider *older;
	char parameters[];
};

struct provider *provider_find(const char *name);
void provider_be_strict(struct provider *provider);

static inline struct provider *provider_of(const struct object *object)
{
	return container_of(object->provider, struct provider, table);
}

#endif
