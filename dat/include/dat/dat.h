/* SPDX-License-Identifier: BSD-2-Clause */
/* A part of DAT 1.2 that some programs name themselves. */
#include <dat/udat.h>
