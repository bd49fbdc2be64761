/* SPDX-License-Identifier: BSD-2-Clause */
/* Kept for programs that include it: there are no vendor additions. */
#ifndef _UDAT_VENDOR_SPECIFIC_H_
#define _UDAT_VENDOR_SPECIFIC_H_ /* NOLINT(bugprone-reserved-identifier) */

#include <dat2/dat_vendor_specific.h>

#endif
