/* SPDX-License-Identifier: BSD-2-Clause */
/* The version of DAT that a program asks for. */
#ifndef _UDAT_CONFIG_H_
#define _UDAT_CONFIG_H_ /* NOLINT(bugprone-reserved-identifier) */

#define DAT_VERSION_MAJOR 2
#define DAT_VERSION_MINOR 0

/* Predefine as DAT_TRUE to make dat_ia_open insist on a thread-safe provider. */
#ifndef DAT_THREADSAFE
#define DAT_THREADSAFE DAT_FALSE
#endif

/* Extensions are part of the ABI and cannot be turned off. */
#ifndef DAT_EXTENSIONS
#define DAT_EXTENSIONS 1
#endif

#endif
