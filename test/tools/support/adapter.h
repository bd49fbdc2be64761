/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding, opening and asking about an IA. */
#ifndef TEST_TOOLS_SUPPORT_ADAPTER_H
#define TEST_TOOLS_SUPPORT_ADAPTER_H

#include <stdbool.h>

#include <dat2/udat.h>

#include "test/tools/support/describe.h"

struct adapter {
	char name[DAT_NAME_MAX_LENGTH];
	DAT_IA_HANDLE ia;
	DAT_EVD_HANDLE async_evd;
	DAT_IA_ATTR ia_attr;
	DAT_PROVIDER_ATTR provider_attr;
};

/* The value of a named attribute, or null. */
const char *provider_attribute(const DAT_PROVIDER_ATTR *attr, const char *name);

/* Whether a named attribute is there and is "TRUE". */
bool provider_supports(const DAT_PROVIDER_ATTR *attr, const char *name);

/* The entries of dat.conf in file order. The caller frees *entries. */
DAT_RETURN adapter_list(DAT_PROVIDER_INFO **entries, DAT_COUNT *count);

/*
 * Opens and queries the named IA or, given a null name, the first that opens. On failure *error
 * names the call that failed and adapter->ia is null. Close it with dat_ia_close().
 */
bool adapter_open(struct adapter *adapter, const char *name, struct text *error);

#endif
