/* SPDX-License-Identifier: BSD-2-Clause */
/* The counters of the IB extensions, worked out on demand from what the objects keep anyway. */
#ifndef DAPL_CORE_COUNTERS_H
#define DAPL_CORE_COUNTERS_H

#include <dat2/udat.h>

/* A counter's number may be the object's DCNT_*_ALL_COUNTERS. */
DAT_RETURN counters_query(DAT_HANDLE handle, int counter, DAT_UINT64 *out, int reset);
DAT_RETURN counters_print(DAT_HANDLE handle, int counter, int reset);

#endif
