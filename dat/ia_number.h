/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Consumers know an IA by a small number, as under DAPL 2.1.10's registry, so a closed IA is
 * recognised without touching its memory.
 */
#ifndef DAT_IA_NUMBER_H
#define DAT_IA_NUMBER_H

#include "dat/common/util.h"

enum {
	IA_NUMBER_SLOTS = 4096
}; /* IAs open at once */

struct registration;

/* These two take no lock, and return NULL for what is not an open IA. */
DAT_IA_HANDLE ia_from_number(DAT_HANDLE number);
DAT_HANDLE ia_to_number(DAT_IA_HANDLE ia);

/* The rest need the registry lock. */

/* Returns NULL if every slot is taken. */
DAT_HANDLE ia_number_new(DAT_IA_HANDLE ia, struct registration *owner);

/* Returns the owner, or NULL if the IA is not open or another thread is closing it. */
struct registration *ia_number_begin_close(DAT_HANDLE number);
void ia_number_end_close(DAT_HANDLE number, bool closed);

/* Returns one of the owner's IAs that is not being closed, or NULL. */
DAT_IA_HANDLE ia_owned_by(const struct registration *owner);

#endif
