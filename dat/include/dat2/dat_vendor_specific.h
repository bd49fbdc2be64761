/* SPDX-License-Identifier: BSD-2-Clause */
/* Kept for programs that include it: there are no vendor additions. */
#ifndef _DAT_VENDOR_SPECIFIC_H_
#define _DAT_VENDOR_SPECIFIC_H_ /* NOLINT(bugprone-reserved-identifier) */

#endif
